//! Prologues, epilogues and the addresses of slots.
//!
//! The saved registers lie together, with the frame record lowest. The body goes above them if it
//! may: then one store with writeback usually makes the whole frame, and slots have positive
//! offsets from the frame pointer, which reach much further than negative ones.

use rcc_codegen::machine::{
    Instruction, MachineFunction, MachineOpcode, Operand, Register, RegisterSet,
};
use rcc_codegen::target::{CodeBuilder, FramePlan, FrameShape, Frames, STACK_ALIGNMENT};
use rcc_ir::{Signing, StackProbe};
use rcc_objwriter::UnwindStep;
use smallvec::SmallVec;

use crate::instructions::immediates::{is_offset, is_pair_offset, is_unscaled_offset};
use crate::instructions::*;
use crate::registers::{SCRATCH, SP, X29, X30, ZR, dwarf_number, is_vector};
use crate::{AArch64, peephole};

/// A function may leave this much of the stack untouched when it calls.
const UNPROBED_BYTES: i64 = 1024;
/// More pages than this are probed in a loop.
const UNROLLED_PROBES: i64 = 4;

/// Numbers of `hint`: `bti c` and `bti j`; then `paciasp` and `autiasp`, which are two less than
/// those for key B.
const CALL_TARGET: i64 = 34;
const JUMP_TARGET: i64 = 36;
const SIGN: i64 = 25;
const AUTHENTICATE: i64 = 29;
/// `DW_CFA_AARCH64_negate_ra_state`.
const TOGGLE_SIGNED: UnwindStep = UnwindStep::Raw(0x2d);

/// One or two registers of a bank, saved by one instruction.
struct Save {
    registers: SmallVec<[Register; 2]>,
    /// From the lowest saved register.
    offset: i64,
    /// Of each register.
    bytes: i64,
}

impl Save {
    /// The plain store, the store that pushes, the plain load and the load that pops.
    fn opcodes(&self) -> [MachineOpcode; 4] {
        match (is_vector(self.registers[0]), self.registers.len()) {
            (false, 1) => [STRX, STRXpre, LDRX, LDRXpost],
            (false, _) => [STPX, STPXpre, LDPX, LDPXpost],
            (true, 1) if self.bytes == 16 => [STRQ, STRQpre, LDRQ, LDRQpost],
            (true, _) if self.bytes == 16 => [STPQ, STPQpre, LDPQ, LDPQpost],
            (true, 1) => [STRD, STRDpre, LDRD, LDRDpost],
            (true, _) => [STPD, STPDpre, LDPD, LDPDpost],
        }
    }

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
        operands.resize(3, Operand::None);
        operands.push(Operand::Immediate(self.offset));
        code.emit(opcode, &operands);
    }

    /// A push if `bytes` is negative, else a pop.
    fn transfer_moving_stack(&self, code: &mut CodeBuilder, bytes: i64) {
        let [store, push, load, pop] = self.opcodes();
        if !self.can_move_stack(bytes.abs()) {
            if bytes < 0 {
                add(code, SP, SP, bytes);
                return self.transfer(code, store);
            }
            self.transfer(code, load);
            return add(code, SP, SP, bytes);
        }
        let opcode = if bytes < 0 { push } else { pop };
        let registers = self
            .registers
            .iter()
            .copied()
            .chain([SP, SP])
            .map(Operand::used);
        code.emit(
            opcode,
            &registers
                .chain([Operand::Immediate(bytes)])
                .collect::<SmallVec<[Operand; 5]>>(),
        );
    }
}

/// The stack pointer moves in up to three steps, each a multiple of its alignment.
struct Layout {
    saves: SmallVec<[Save; 10]>,
    above: i64,
    /// By the first save.
    pushed: i64,
    below: i64,
    body_depth: i64,
    is_signed: bool,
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
        let record = saved & RegisterSet::of(&[X29, X30]);
        let mut saves = SmallVec::<[Save; 10]>::new();
        let mut end = 0;
        for register in record.iter().chain((saved - record).iter()) {
            let bytes = if is_vector(register) {
                shape.convention.saved_vector_bytes.into()
            } else {
                8
            };
            end = if bytes == 16 { aligned(end) } else { end };
            match saves.last_mut() {
                Some(Save { registers, .. })
                    if registers.len() == 1 && is_vector(registers[0]) == is_vector(register) =>
                {
                    registers.push(register);
                }
                _ => saves.push(Save {
                    registers: SmallVec::from_elem(register, 1),
                    offset: end,
                    bytes,
                }),
            }
            end += bytes;
        }
        let is_signed = match shape.hardening.signing {
            Some(Signing::NonLeaf) => saved.contains(X30),
            other => other == Some(Signing::All),
        };
        let body = aligned(shape.body_bytes);
        let pushed = aligned(end);
        if shape.is_body_lowest || is_probed {
            Self {
                saves,
                above: 0,
                pushed,
                below: body,
                body_depth: pushed + body,
                is_signed,
            }
        } else if saves
            .first()
            .is_some_and(|first| first.can_move_stack(body + pushed))
        {
            Self {
                saves,
                above: 0,
                pushed: body + pushed,
                below: 0,
                body_depth: body,
                is_signed,
            }
        } else {
            Self {
                saves,
                above: body,
                pushed,
                below: 0,
                body_depth: body,
                is_signed,
            }
        }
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

/// `operation` is the hint for the first key.
fn toggle_signature(code: &mut CodeBuilder, shape: &FrameShape, operation: i64) {
    hint(
        code,
        operation + 2 * i64::from(shape.hardening.uses_second_key == Some(true)),
    );
    code.unwind(TOGGLE_SIGNED);
}

/// Lowers the stack pointer between two depths, probing if the function asks for it.
fn allocate(code: &mut CodeBuilder, shape: &FrameShape, mut depth: i64, to: i64) {
    let is_described = !shape.has_frame_pointer;
    let pages = shape
        .hardening
        .probe
        .map_or(0, |_| (to - depth) / StackProbe::INTERVAL);
    if pages > UNROLLED_PROBES {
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
        let step = shape
            .hardening
            .probe
            .map_or(to - depth, |_| StackProbe::INTERVAL.min(to - depth));
        depth += step;
        move_stack(code, -step, is_described.then_some(depth));
        if shape.hardening.probe.is_some() && step > UNPROBED_BYTES {
            code.emit(
                STRX,
                &[
                    Operand::used(ZR),
                    Operand::used(SP),
                    Operand::None,
                    Operand::Immediate(0),
                ],
            );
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

#[rustfmt::skip]
const PREDICATE_CLEARS: [MachineOpcode; 16] = [
    PFALSE0, PFALSE1, PFALSE2, PFALSE3, PFALSE4, PFALSE5, PFALSE6, PFALSE7,
    PFALSE8, PFALSE9, PFALSEa, PFALSEb, PFALSEc, PFALSEd, PFALSEe, PFALSEf,
];

impl Frames for AArch64 {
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
        if layout.is_signed {
            toggle_signature(code, shape, SIGN);
        }
        move_stack(code, -layout.above, Some(layout.above));
        if let [first, others @ ..] = &layout.saves[..] {
            first.transfer_moving_stack(code, -layout.pushed);
            code.unwind(UnwindStep::FrameOffset(layout.saves_depth()));
            others
                .iter()
                .for_each(|save| save.transfer(code, save.opcodes()[0]));
        }
        if shape.has_frame_pointer {
            add(code, X29, SP, 0);
            code.unwind(UnwindStep::FrameRegister(dwarf_number(X29)));
        }
        layout
            .saved_registers()
            .for_each(|(register, offset)| code.unwind(UnwindStep::Saved { register, offset }));
        allocate(code, shape, layout.saves_depth(), plan.stack_depth);
    }

    fn epilogue(&self, code: &mut CodeBuilder, shape: &FrameShape, _: &FramePlan) {
        let layout = Layout::of(shape);
        if shape.has_frame_pointer {
            if shape.is_dynamic || layout.below != 0 {
                add(code, SP, X29, 0);
            }
            code.unwind(UnwindStep::FrameRegister(dwarf_number(SP)));
        } else {
            move_stack(code, layout.below, Some(layout.saves_depth()));
        }
        if let [first, others @ ..] = &layout.saves[..] {
            others
                .iter()
                .rev()
                .for_each(|save| save.transfer(code, save.opcodes()[2]));
            first.transfer_moving_stack(code, layout.pushed);
            code.unwind(UnwindStep::FrameOffset(layout.above));
            layout
                .saved_registers()
                .for_each(|(register, _)| code.unwind(UnwindStep::Restored(register)));
        }
        move_stack(code, layout.above, Some(0));
        if layout.is_signed {
            toggle_signature(code, shape, AUTHENTICATE);
        }
    }

    fn shift_stack(&self, code: &mut CodeBuilder, bytes: i64) {
        add(code, SP, SP, bytes);
    }

    fn mark_branch_target(&self, code: &mut CodeBuilder, is_called: bool) {
        hint(code, if is_called { CALL_TARGET } else { JUMP_TARGET });
    }

    fn clear_register(&self, code: &mut CodeBuilder, register: Register) {
        let (opcode, zero) = if is_vector(register) {
            (MOVI_2D, Operand::Immediate(0))
        } else {
            (MOVXr, Operand::used(ZR))
        };
        code.emit(opcode, &[Operand::defined(register), zero]);
    }

    fn clear_unallocated_registers(&self, code: &mut CodeBuilder, _: &FrameShape) {
        if self.features & crate::features::SVE != 0 {
            PREDICATE_CLEARS
                .into_iter()
                .for_each(|opcode| code.emit(opcode, &[]));
        }
    }

    fn work_around_errata(&self, function: &mut MachineFunction) {
        if self.features & crate::features::FIX_835769 != 0 {
            crate::peephole::errata::separate_multiplies(function);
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
        let memory_size = |field: &Field| {
            if let Kind::Memory(size) = field.kind {
                Some(size)
            } else {
                None
            }
        };
        let size = row(instruction.opcode).fields.last().and_then(memory_size);
        let offset_position = position + if size.is_some() { 2 } else { 1 };
        let mut offset = offset + immediate(code.function.operands(instruction)[offset_position]);
        if let Some(size) = size.filter(|&size| !is_offset(offset, size)) {
            (base, offset) = (SCRATCH, approach(code, base, offset, size));
        }
        let operands = code.function.operands_mut(instruction);
        operands[position] = Operand::used(base);
        operands[offset_position] = Operand::Immediate(offset);
    }

    fn peephole(&self, function: &mut MachineFunction, _: &rcc_ir::Attributes) {
        peephole::run(function);
    }
}
