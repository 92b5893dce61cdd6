//! Prologues, epilogues and the addresses of slots.
//!
//! The saved registers lie together, with the frame record lowest. The body goes above them if it
//! may: then one store with writeback usually makes the whole frame, and slots have positive
//! offsets from the frame pointer, which reach much further than negative ones.
//!
//! A *depth* is a distance below the stack pointer's value on entry.

mod scalable;

use rcc_codegen::machine::{
    Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet,
};
use rcc_codegen::target::{CodeBuilder, FramePlan, FrameShape, Frames, STACK_ALIGNMENT};
use rcc_ir::{Signing, StackProbe};
use rcc_objwriter::UnwindStep;
use smallvec::SmallVec;

use crate::features::FIX_835769;
use crate::instructions::immediates::{is_offset, is_pair_offset, is_unscaled_offset};
use crate::instructions::*;
use crate::registers::{SCRATCH, SP, X18, X29, X30, ZR, dwarf_number, is_predicate, is_vector};
use crate::{AArch64, peephole};

/// A function may leave this much of the stack untouched when it calls.
const UNPROBED_BYTES: i64 = 1024;
/// More pages than this are probed in a loop.
const UNROLLED_PROBES: i64 = 4;

const INTEGER_BYTES: i64 = 8;
const VECTOR_BYTES: i64 = 16;

/// The number of `bti c` as a `hint`.
const CALL_TARGET: i64 = 34;
/// The number of `bti j`.
const JUMP_TARGET: i64 = 36;
/// The number of `paciasp`.
const SIGN: i64 = 25;
/// The number of `autiasp`.
const AUTHENTICATE: i64 = 29;
/// Added to one of the last two, this gives the hint that uses key B.
const SECOND_KEY: i64 = 2;

/// One or two registers of a bank, saved by one instruction.
struct Save {
    registers: SmallVec<[Register; 2]>,
    /// The distance from the lowest saved register.
    offset: i64,
    /// The size of each register.
    bytes: i64,
}

/// The instructions that can do a save, and undo it.
struct Transfers {
    store: MachineOpcode,
    push: MachineOpcode,
    load: MachineOpcode,
    pop: MachineOpcode,
}

impl Save {
    fn transfers(&self) -> Transfers {
        let [store, push, load, pop] = match (is_vector(self.registers[0]), self.registers.len()) {
            (false, 1) => [STRX, STRXpre, LDRX, LDRXpost],
            (false, _) => [STPX, STPXpre, LDPX, LDPXpost],
            (true, 1) if self.bytes == VECTOR_BYTES => [STRQ, STRQpre, LDRQ, LDRQpost],
            (true, _) if self.bytes == VECTOR_BYTES => [STPQ, STPQpre, LDPQ, LDPQpost],
            (true, 1) => [STRD, STRDpre, LDRD, LDRDpost],
            (true, _) => [STPD, STPDpre, LDPD, LDPDpost],
        };
        Transfers {
            store,
            push,
            load,
            pop,
        }
    }

    /// Whether a push or a pop of these registers can move the stack pointer so far.
    fn can_move_stack(&self, bytes: i64) -> bool {
        if self.registers.len() == 2 {
            is_pair_offset(bytes, 3)
        } else {
            is_unscaled_offset(bytes)
        }
    }

    fn transfer(&self, code: &mut CodeBuilder, opcode: MachineOpcode) {
        let mut operands: SmallVec<[Operand; 4]> =
            self.registers.iter().copied().map(Operand::used).collect();
        operands.push(Operand::used(SP));
        // A single register has an empty index where a pair has its second register.
        operands.resize(3, Operand::None);
        operands.push(Operand::Immediate(self.offset));
        code.emit(opcode, &operands);
    }

    /// Pushes the registers if `bytes` is negative, and otherwise pops them.
    fn transfer_moving_stack(&self, code: &mut CodeBuilder, bytes: i64) {
        let Transfers {
            store,
            push,
            load,
            pop,
        } = self.transfers();
        if self.can_move_stack(bytes.abs()) {
            let registers = self.registers.iter().copied().chain([SP, SP]);
            let mut operands: SmallVec<[Operand; 5]> = registers.map(Operand::used).collect();
            operands.push(Operand::Immediate(bytes));
            code.emit(if bytes < 0 { push } else { pop }, &operands);
        } else if bytes < 0 {
            add(code, SP, SP, bytes);
            self.transfer(code, store);
        } else {
            self.transfer(code, load);
            add(code, SP, SP, bytes);
        }
    }
}

type Saves = SmallVec<[Save; 10]>;

/// Pairs the registers up, with the frame record first. Also returns the bytes that they take.
fn arrange_saves(saved: RegisterSet, vector_bytes: i64) -> (Saves, i64) {
    let record = saved & RegisterSet::of(&[X29, X30]);
    let mut saves = Saves::new();
    let mut end = 0;
    for register in record.iter().chain((saved - record).iter()) {
        let bytes = if is_vector(register) {
            vector_bytes
        } else {
            INTEGER_BYTES
        };
        if bytes == VECTOR_BYTES {
            end = aligned(end);
        }
        match saves.last_mut() {
            Some(Save { registers, .. })
                if registers.len() == 1 && is_vector(registers[0]) == is_vector(register) =>
            {
                registers.push(register)
            }
            _ => saves.push(Save {
                registers: SmallVec::from_elem(register, 1),
                offset: end,
                bytes,
            }),
        }
        end += bytes;
    }
    (saves, end)
}

/// The stack pointer moves in up to three steps, each a multiple of its alignment.
struct Layout {
    saves: Saves,
    /// The step before the saves.
    above: i64,
    /// The step that the first save makes.
    pushed: i64,
    /// The step after the saves.
    below: i64,
    body_depth: i64,
    /// Whether the return address is signed.
    is_signed: bool,
    /// Whether it is also kept on the shadow call stack.
    is_shadowed: bool,
}

fn aligned(bytes: i64) -> i64 {
    (bytes as u64).next_multiple_of(STACK_ALIGNMENT.into()) as i64
}

impl Layout {
    fn of(shape: &FrameShape) -> Self {
        let mut saved = shape.saved;
        // The stores of the saved registers make up for what the caller left unprobed.
        let is_probed = shape.hardening.probe.is_some() && shape.body_bytes > UNPROBED_BYTES;
        if shape.has_frame_pointer {
            saved |= RegisterSet::of(&[X29, X30]);
        } else if shape.has_calls || is_probed {
            saved.insert(X30);
        }
        let (saves, end) = arrange_saves(saved, shape.convention.saved_vector_bytes.into());
        let is_signed = match shape.hardening.signing {
            Some(Signing::NonLeaf) => saved.contains(X30),
            other => other == Some(Signing::All),
        };
        let body = aligned(shape.body_bytes);
        let mut layout = Self {
            saves,
            above: 0,
            pushed: aligned(end),
            below: 0,
            body_depth: body,
            is_signed,
            is_shadowed: shape.hardening.has_shadow_call_stack && saved.contains(X30),
        };
        let can_push_all = |first: &Save| first.can_move_stack(body + layout.pushed);
        if shape.is_body_lowest || is_probed {
            layout.below = body;
            layout.body_depth += layout.pushed;
        } else if layout.saves.first().is_some_and(can_push_all) {
            layout.pushed += body;
        } else {
            layout.above = body;
        }
        layout
    }

    fn saves_depth(&self) -> i64 {
        self.above + self.pushed
    }

    /// Each saved register, with its offset from the canonical frame address.
    fn saved_registers(&self) -> impl Iterator<Item = (u16, i64)> {
        self.saves.iter().flat_map(|save| {
            let offsets = (save.offset - self.saves_depth()..).step_by(save.bytes as usize);
            save.registers
                .iter()
                .map(|&register| dwarf_number(register))
                .zip(offsets)
        })
    }
}

fn add(code: &mut CodeBuilder, to: Register, base: Register, offset: i64) {
    code.emit(
        OFFSET,
        &[
            Operand::used(to),
            Operand::used(base),
            Operand::Immediate(offset),
        ],
    );
}

/// Moves the stack pointer by `bytes`, which leaves it at `depth` if the frame is described from
/// it.
fn move_stack(code: &mut CodeBuilder, bytes: i64, depth: Option<i64>) {
    if bytes != 0 {
        add(code, SP, SP, bytes);
        if let Some(depth) = depth {
            code.unwind(UnwindStep::FrameOffset(depth));
        }
    }
}

fn hint(code: &mut CodeBuilder, number: i64) {
    code.emit(HINT, &[Operand::Immediate(number)]);
}

/// Signs or authenticates the return address. `operation` is the hint for the first key.
fn toggle_signature(code: &mut CodeBuilder, shape: &FrameShape, operation: i64) {
    let uses_second_key = shape.hardening.uses_second_key == Some(true);
    hint(
        code,
        operation + if uses_second_key { SECOND_KEY } else { 0 },
    );
    code.unwind(UnwindStep::TOGGLE_SIGNING);
}

fn push_on_shadow_stack(code: &mut CodeBuilder) {
    /// The unwind step "the caller's x18 has the value of the expression x18 - 8".
    const WAS_LOWER: [u8; 5] = [0x16, 18, 2, 0x82, 0x78];
    code.emit(
        STRXpost,
        &[
            fixed(X30),
            fixed(X18),
            fixed(X18),
            Operand::Immediate(INTEGER_BYTES),
        ],
    );
    for byte in WAS_LOWER {
        code.unwind(UnwindStep::Raw(byte));
    }
}

fn pop_from_shadow_stack(code: &mut CodeBuilder) {
    code.emit(
        LDRXpre,
        &[
            fixed(X30),
            fixed(X18),
            fixed(X18),
            Operand::Immediate(-INTEGER_BYTES),
        ],
    );
    code.unwind(UnwindStep::Restored(dwarf_number(X18)));
}

/// Lowers the stack pointer between two depths, probing if the function asks for it.
fn allocate(code: &mut CodeBuilder, shape: &FrameShape, mut depth: i64, to: i64) {
    let is_described = !shape.has_frame_pointer;
    let has_probes = shape.hardening.probe.is_some();
    let pages = (to - depth) / StackProbe::INTERVAL;
    if has_probes && pages > UNROLLED_PROBES {
        depth += pages * StackProbe::INTERVAL;
        add(code, SCRATCH, SP, -pages * StackProbe::INTERVAL);
        if is_described {
            code.unwind(UnwindStep::DefineFrame {
                register: dwarf_number(SCRATCH),
                offset: depth,
            });
        }
        code.emit(PROBELOOP, &[Operand::used(SCRATCH)]);
        if is_described {
            code.unwind(UnwindStep::FrameRegister(dwarf_number(SP)));
        }
    }
    while depth < to {
        let rest = to - depth;
        let step = if has_probes {
            rest.min(StackProbe::INTERVAL)
        } else {
            rest
        };
        depth += step;
        move_stack(code, -step, is_described.then_some(depth));
        if has_probes && step > UNPROBED_BYTES {
            let top = memory_at(Operand::used(SP), 0);
            code.emit(STRX, &access(Operand::used(ZR), top));
        }
    }
}

/// Brings the scratch register within reach of an access at `base + offset`, and returns the offset
/// from there.
#[cold]
fn approach(code: &mut CodeBuilder, base: Register, offset: i64, size: u8) -> i64 {
    let low = Some(offset & 0xfff)
        .filter(|&low| is_offset(low, size))
        .unwrap_or(0);
    add(code, SCRATCH, base, offset - low);
    low
}

impl Frames for AArch64 {
    fn refusal(&self, shape: &FrameShape) -> Option<&'static str> {
        if shape.realignment.is_some() || shape.alignment > STACK_ALIGNMENT {
            return Some("a stack alignment above 16 is not supported on this target");
        }
        let lacks_register = shape.hardening.has_shadow_call_stack && !self.reserved.contains(X18);
        lacks_register.then_some("shadowcallstack needs the feature 'reserve-x18'")
    }

    fn plan_frame(&self, shape: &FrameShape) -> FramePlan {
        let layout = Layout::of(shape);
        let frame_pointer_depth = layout.saves_depth();
        FramePlan {
            stack_depth: frame_pointer_depth + layout.below,
            frame_pointer_depth,
            body_depth: layout.body_depth,
        }
    }

    fn prologue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan) {
        let layout = Layout::of(shape);
        if layout.is_shadowed {
            push_on_shadow_stack(code);
        }
        if layout.is_signed {
            toggle_signature(code, shape, SIGN);
        }
        move_stack(code, -layout.above, Some(layout.above));
        if let [first, others @ ..] = &layout.saves[..] {
            first.transfer_moving_stack(code, -layout.pushed);
            code.unwind(UnwindStep::FrameOffset(layout.saves_depth()));
            for save in others {
                save.transfer(code, save.transfers().store);
            }
        }
        if shape.has_frame_pointer {
            add(code, X29, SP, 0);
            code.unwind(UnwindStep::FrameRegister(dwarf_number(X29)));
        }
        for (register, offset) in layout.saved_registers() {
            code.unwind(UnwindStep::Saved { register, offset });
        }
        allocate(code, shape, layout.saves_depth(), plan.stack_depth);
        if let Some(area) = &shape.scalable_area {
            scalable::open(code, shape, area, &layout);
        }
    }

    fn epilogue(&self, code: &mut CodeBuilder, shape: &FrameShape, _: &FramePlan) {
        let layout = Layout::of(shape);
        if let Some(area) = &shape.scalable_area {
            scalable::close(code, area, &layout);
        }
        if shape.has_frame_pointer {
            if shape.is_dynamic || layout.below != 0 {
                add(code, SP, X29, 0);
            }
            code.unwind(UnwindStep::FrameRegister(dwarf_number(SP)));
        } else {
            move_stack(code, layout.below, Some(layout.saves_depth()));
        }
        if let [first, others @ ..] = &layout.saves[..] {
            for save in others.iter().rev() {
                save.transfer(code, save.transfers().load);
            }
            first.transfer_moving_stack(code, layout.pushed);
            code.unwind(UnwindStep::FrameOffset(layout.above));
            for (register, _) in layout.saved_registers() {
                code.unwind(UnwindStep::Restored(register));
            }
        }
        move_stack(code, layout.above, Some(0));
        if layout.is_signed {
            toggle_signature(code, shape, AUTHENTICATE);
        }
        if layout.is_shadowed {
            pop_from_shadow_stack(code);
        }
    }

    fn shift_stack(&self, code: &mut CodeBuilder, bytes: i64) {
        add(code, SP, SP, bytes);
    }

    fn mark_branch_target(&self, code: &mut CodeBuilder, is_called: bool) {
        hint(code, if is_called { CALL_TARGET } else { JUMP_TARGET });
    }

    fn clear_register(&self, code: &mut CodeBuilder, register: Register) {
        if is_predicate(register) {
            return code.emit(PFALSE, &[Operand::defined(register)]);
        }
        let (opcode, zero) = if is_vector(register) {
            (MOVI_2D, Operand::Immediate(0))
        } else {
            (MOVXr, Operand::used(ZR))
        };
        code.emit(opcode, &[Operand::defined(register), zero]);
    }

    fn work_around_errata(&self, function: &mut MachineFunction) {
        if self.features & FIX_835769 != 0 {
            peephole::errata::separate_multiplies(function);
        }
    }

    fn pad(&self, code: &mut CodeBuilder) {
        code.emit(A_nop, &[]);
    }

    fn resolve_slot(
        &self,
        code: &mut CodeBuilder,
        instruction: Instruction,
        position: usize,
        mut base: Register,
        offset: i64,
    ) {
        if instruction.opcode == MachineOpcode::INLINE_ASSEMBLY {
            return crate::inline_assembly::resolve_slot(code, instruction, position, base, offset);
        }
        // The slot is the base of a memory operand, or else of a sum.
        let size = match row(instruction.opcode).fields {
            &[
                ..,
                Field {
                    kind: Kind::Memory(size),
                    ..
                },
            ] => Some(size),
            _ => None,
        };
        let offset_position = position + if size.is_some() { 2 } else { 1 };
        let mut offset = offset + immediate(code.function.operands(instruction)[offset_position]);
        if let Some(size) = size.filter(|&size| !is_offset(offset, size)) {
            offset = approach(code, base, offset, size);
            base = SCRATCH;
        }
        let operands = code.function.operands_mut(instruction);
        operands[position] = Operand::used(base);
        operands[offset_position] = Operand::Immediate(offset);
    }

    fn resolve_scalable_slot(
        &self,
        code: &mut CodeBuilder,
        instruction: Instruction,
        position: usize,
        base: Register,
        offsets: [i64; 2],
    ) {
        if !scalable::resolve_slot(code, instruction, position, base, offsets) {
            self.resolve_slot(code, instruction, position, SCRATCH, 0);
        }
    }

    fn peephole(&self, function: &mut MachineFunction, _: &rcc_ir::Attributes) {
        peephole::run(function, self.actions.needs_alignment);
    }
}
