//! Prologues and epilogues: pushes below the return address, then one adjustment of the stack
//! pointer.
//!
//! A *depth* is a distance below the stack pointer's value before the call. The few conventions
//! that preserve vector registers have them stored just below the pushes.

use rcc_codegen::machine::{
    Bank, Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Register, RegisterSet,
};
use rcc_codegen::target::{CallingConvention, CodeBuilder, FramePlan, FrameShape, Frames, Guards};
use rcc_ir::StackProbe;
use rcc_objwriter::UnwindStep;
use smallvec::SmallVec;

use crate::features::{AVX, AVX512F, CLEARS_UPPER_HALVES, X87};
use crate::instructions::*;
use crate::registers::{AVX512_REGISTERS, FILE, RAX, RBP, RSP, VECTORS, dwarf_number};
use crate::{X86, peephole};

/// The bytes below the stack pointer that signal handlers leave alone.
const RED_ZONE: i64 = 128;
/// The size of a return address, and of a push.
const WORD: i64 = 8;
/// The frame pointer points at its own saved value, which follows the return address.
const FRAME_POINTER_DEPTH: i64 = 2 * WORD;
/// The largest negative displacement that fits a byte.
const SHORT_REACH: i64 = 128;
/// More pages than this are probed in a loop.
const UNROLLED_PROBES: i64 = 4;
const XMM_BYTES: u8 = 16;
const X87_REGISTERS: i64 = 8;

/// The registers to push, each with the depth at which it lands.
fn pushes(shape: &FrameShape) -> SmallVec<[(Register, i64); 6]> {
    let frame_pointer = shape.has_frame_pointer.then_some(RBP);
    let registers = frame_pointer
        .into_iter()
        .chain((shape.saved - VECTORS).iter());
    registers.zip((2 * WORD..).step_by(WORD as usize)).collect()
}

/// The depth after the pushes.
fn pushed_depth(shape: &FrameShape) -> i64 {
    let count = (shape.saved - VECTORS).len() as i64 + i64::from(shape.has_frame_pointer);
    WORD + WORD * count
}

/// The depth at which the saved registers end.
fn saved_depth(shape: &FrameShape) -> i64 {
    let count = (shape.saved & VECTORS).len() as i64;
    pushed_depth(shape) + count * i64::from(shape.convention.saved_vector_bytes)
}

fn on_stack(offset: i64) -> Memory {
    memory_at(Operand::used(RSP), offset)
}

/// Each saved vector register, with its address.
fn vector_saves(shape: &FrameShape, plan: &FramePlan) -> impl Iterator<Item = (Register, Memory)> {
    let (base, base_depth) = if shape.has_frame_pointer {
        (RBP, FRAME_POINTER_DEPTH)
    } else {
        (RSP, plan.stack_depth)
    };
    let offsets =
        (base_depth - saved_depth(shape)..).step_by(shape.convention.saved_vector_bytes.into());
    let addresses = offsets.map(move |offset| memory_at(Operand::used(base), offset));
    (shape.saved & VECTORS).iter().zip(addresses)
}

fn saves_wide_vectors(convention: &CallingConvention) -> bool {
    convention.saved_vector_bytes > XMM_BYTES
}

/// Applies an operation with an immediate to the stack pointer.
fn update_stack_pointer(code: &mut CodeBuilder, opcode: MachineOpcode, value: i64) {
    let value = Operand::Immediate(value);
    code.emit(opcode, &[Operand::defined(RSP), Operand::used(RSP), value]);
}

/// Moves the stack pointer between two depths, and keeps the unwinder informed.
fn adjust(code: &mut CodeBuilder, shape: &FrameShape, opcode: MachineOpcode, from: i64, to: i64) {
    if from != to {
        update_stack_pointer(code, opcode, (to - from).abs());
        note_depth(code, shape, to);
    }
}

/// Tells the unwinder the depth of the stack pointer, unless it goes by the frame pointer.
fn note_depth(code: &mut CodeBuilder, shape: &FrameShape, depth: i64) {
    if !shape.has_frame_pointer {
        code.unwind(UnwindStep::FrameOffset(depth));
    }
}

/// Lowers the stack pointer between two depths. With probes, less than a page is left untouched, so
/// that a call's push is a probe too.
fn allocate(code: &mut CodeBuilder, shape: &FrameShape, mut depth: i64, to: i64) {
    let pages = (to - depth) / StackProbe::INTERVAL;
    match shape.hardening.probe {
        Some(StackProbe::Routine(name)) if pages > 0 => {
            return allocate_by_routine(code, shape, name, depth, to);
        }
        Some(_) if pages > UNROLLED_PROBES => {
            let bytes = pages * StackProbe::INTERVAL;
            probe_in_loop(code, shape, depth, bytes);
            depth += bytes;
        }
        Some(_) => {
            for _ in 0..pages {
                adjust(code, shape, SUB64ri, depth, depth + StackProbe::INTERVAL);
                code.emit(MOV64mi, &to_memory(on_stack(0), Operand::Immediate(0)));
                depth += StackProbe::INTERVAL;
            }
        }
        None => {}
    }
    adjust(code, shape, SUB64ri, depth, to);
}

/// Lowers the stack pointer from `depth` by whole pages. While it moves, the unwinder goes by the
/// register that holds its final value.
fn probe_in_loop(code: &mut CodeBuilder, shape: &FrameShape, depth: i64, bytes: i64) {
    let limit = shape.convention.scratch;
    code.emit(
        LEA64,
        &from_memory(Operand::defined(limit), on_stack(-bytes)),
    );
    if !shape.has_frame_pointer {
        code.unwind(UnwindStep::DefineFrame {
            register: dwarf_number(limit),
            offset: depth + bytes,
        });
    }
    code.emit(PROBELOOP, &[Operand::used(limit)]);
    if !shape.has_frame_pointer {
        code.unwind(UnwindStep::FrameRegister(dwarf_number(RSP)));
    }
}

/// The routine takes the size in `rax`, which may hold an argument, and only touches the pages.
fn allocate_by_routine(
    code: &mut CodeBuilder,
    shape: &FrameShape,
    name: &'static str,
    depth: i64,
    to: i64,
) {
    let routine = code.function.runtime_operand(name, Modifier::Plt);
    let rest = to - depth - WORD;
    code.emit(PUSH, &[Operand::used(RAX)]);
    note_depth(code, shape, depth + WORD);
    code.emit(MOV32ri, &[Operand::defined(RAX), Operand::Immediate(rest)]);
    code.emit(CALL, &[routine]);
    adjust(code, shape, SUB64ri, depth + WORD, to);
    code.emit(MOV64rm, &from_memory(Operand::defined(RAX), on_stack(rest)));
}

impl X86 {
    /// The store and the load with which a convention saves a vector register.
    fn vector_moves(&self, convention: &CallingConvention) -> [MachineOpcode; 2] {
        if saves_wide_vectors(convention) {
            [MOVUPSmr_Y, MOVUPSrm_Y]
        } else {
            [self.form_of(MOVUPSmr), self.form_of(MOVUPSrm)]
        }
    }
}

impl Frames for X86 {
    fn reach_below_frame_pointer(&self) -> Option<i64> {
        Some(SHORT_REACH)
    }

    fn refusal(&self, shape: &FrameShape) -> Option<&'static str> {
        (shape.hardening.has_shadow_call_stack)
            .then_some("shadowcallstack is not supported on this target")
    }

    fn plan_frame(&self, shape: &FrameShape) -> FramePlan {
        let pushed = pushed_depth(shape);
        let body_end = saved_depth(shape) + shape.body_bytes;
        let body_depth = (body_end as u64).next_multiple_of(shape.alignment.into()) as i64;
        let needs_no_room = body_end == pushed && !shape.has_calls && !shape.is_dynamic;
        let fits_red_zone = shape.may_use_red_zone && body_depth - pushed <= RED_ZONE;
        FramePlan {
            stack_depth: if needs_no_room || fits_red_zone {
                pushed
            } else {
                body_depth
            },
            frame_pointer_depth: FRAME_POINTER_DEPTH,
            body_depth,
        }
    }

    fn prologue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan) {
        for (register, depth) in pushes(shape) {
            code.emit(PUSH, &[Operand::used(register)]);
            let is_frame_pointer = shape.has_frame_pointer && register == RBP;
            if is_frame_pointer || !shape.has_frame_pointer {
                code.unwind(UnwindStep::FrameOffset(depth));
            }
            code.unwind(UnwindStep::Saved {
                register: dwarf_number(register),
                offset: -depth,
            });
            if is_frame_pointer {
                code.emit(MOVSP, &[Operand::defined(RBP), Operand::used(RSP)]);
                code.unwind(UnwindStep::FrameRegister(dwarf_number(RBP)));
            }
        }
        allocate(code, shape, pushed_depth(shape), plan.stack_depth);
        if let Some(alignment) = shape.realignment {
            update_stack_pointer(code, AND64ri, -i64::from(alignment));
            if let Some(base) = shape.convention.base_pointer.filter(|_| shape.is_dynamic) {
                code.emit(MOVSP, &[Operand::defined(base), Operand::used(RSP)]);
            }
        }
        if shape.handles_interrupts {
            code.emit(CLD, &[]);
        }
        for (register, address) in vector_saves(shape, plan) {
            let [store, _] = self.vector_moves(shape.convention);
            code.emit(store, &to_memory(address, Operand::used(register)));
        }
    }

    fn epilogue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan) {
        for (register, address) in vector_saves(shape, plan) {
            let [_, load] = self.vector_moves(shape.convention);
            code.emit(load, &from_memory(Operand::defined(register), address));
        }
        if shape.is_dynamic || shape.realignment.is_some() {
            let offset = FRAME_POINTER_DEPTH - pushed_depth(shape);
            let last_push = memory_at(Operand::used(RBP), offset);
            code.emit(LEA64, &from_memory(Operand::defined(RSP), last_push));
        } else {
            adjust(code, shape, ADD64ri, plan.stack_depth, pushed_depth(shape));
        }
        for (register, depth) in pushes(shape).into_iter().rev() {
            code.emit(POP, &[Operand::defined(register)]);
            note_depth(code, shape, depth - WORD);
        }
        if shape.has_frame_pointer {
            code.unwind(UnwindStep::DefineFrame {
                register: dwarf_number(RSP),
                offset: WORD,
            });
        }
    }

    /// A push or a pop carries the return address along, and does one word of the shift.
    fn shift_stack(&self, code: &mut CodeBuilder, bytes: i64) {
        let rest = bytes.abs() - WORD;
        if bytes < 0 {
            update_stack_pointer(code, SUB64ri, rest);
            code.unwind(UnwindStep::FrameOffset(WORD + rest));
            code.emit(PUSHm, &on_stack(rest));
        } else {
            code.emit(POPm, &on_stack(rest));
            code.unwind(UnwindStep::FrameOffset(WORD + rest));
            update_stack_pointer(code, ADD64ri, rest);
        }
        code.unwind(UnwindStep::FrameOffset(WORD));
    }

    fn mark_branch_target(&self, code: &mut CodeBuilder, _: bool) {
        code.emit(ENDBR64, &[]);
    }

    fn clear_register(&self, code: &mut CodeBuilder, register: Register) {
        let opcode = match FILE.bank_of(register) {
            Bank::INTEGER => ZERO,
            Bank::VECTOR => self.form_of(VZERO),
            _ => KZERO,
        };
        code.emit(opcode, &[Operand::defined(register)]);
    }

    fn cleared_together(&self) -> RegisterSet {
        AVX512_REGISTERS
    }

    fn clear_unallocated_registers(&self, code: &mut CodeBuilder, shape: &FrameShape) {
        let count = X87_REGISTERS - i64::from(shape.extended_results);
        if self.features & X87 != 0 {
            code.emit(CLEARX87, &[Operand::Immediate(count)]);
        }
        if self.features & AVX512F != 0 {
            code.emit(CLEARAVX512, &[]);
        }
    }

    fn call_tracer(&self, code: &mut CodeBuilder, tracer: Option<Operand>) -> bool {
        code.emit(
            if tracer.is_some() { TRACE } else { NOTRACE },
            tracer.as_slice(),
        );
        true
    }

    fn pad(&self, code: &mut CodeBuilder) {
        code.emit(NOP, &[]);
    }

    fn resolve_slot(
        &self,
        code: &mut CodeBuilder,
        instruction: Instruction,
        position: usize,
        base: Register,
        offset: i64,
    ) {
        let operands = code.function.operands_mut(instruction);
        operands[position] = Operand::used(base);
        if let Operand::Immediate(displacement) = &mut operands[position + 3] {
            *displacement += offset;
        }
    }

    fn stackify(&self, function: &mut MachineFunction) {
        crate::x87::stackify(function);
    }

    fn prepare_exits(&self, function: &mut MachineFunction, convention: &CallingConvention) {
        let needed = AVX | CLEARS_UPPER_HALVES;
        if self.features & needed == needed && !saves_wide_vectors(convention) {
            peephole::avx::clear_upper_halves(function);
        }
    }

    fn peephole(&self, function: &mut MachineFunction, attributes: &rcc_ir::Attributes) {
        peephole::run(function);
        if self.branch_guards().is_empty() {
            peephole::dispatch::fold_loads(function);
        }
        if !attributes.optimize_for_size {
            peephole::break_false_dependencies(function, self.features);
        }
    }
}
