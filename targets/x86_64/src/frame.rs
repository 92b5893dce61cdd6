//! Prologues and epilogues: pushes below the return address, then one adjustment of the stack
//! pointer.
//!
//! The few conventions that preserve vector registers have them stored just below the pushes.

use rcc_codegen::machine::{
    Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Register, RegisterSet,
};
use rcc_codegen::target::{
    CallingConvention, CodeBuilder, FramePlan, FrameShape, Frames, STACK_ALIGNMENT,
};
use rcc_ir::StackProbe;
use rcc_objwriter::UnwindStep;
use smallvec::SmallVec;

use crate::features::{AVX, AVX512F, CLEARS_UPPER_HALVES};
use crate::instructions::*;
use crate::registers::{RAX, RBP, RSP, XMM, dwarf_number};
use crate::{X86, peephole};

/// The bytes below the stack pointer that signal handlers leave alone.
const RED_ZONE: i64 = 128;
const FRAME_POINTER_DEPTH: i64 = 16;
/// More pages than this are probed in a loop.
const UNROLLED_PROBES: i64 = 4;
const VECTORS: RegisterSet = RegisterSet::of(&XMM);

/// The registers to push, each with the depth at which it lands.
fn pushes(shape: &FrameShape) -> SmallVec<[(Register, i64); 6]> {
    shape
        .has_frame_pointer
        .then_some(RBP)
        .into_iter()
        .chain((shape.saved - VECTORS).iter())
        .zip((16..).step_by(8))
        .collect()
}

fn pushed_depth(shape: &FrameShape) -> i64 {
    8 * (1 + (shape.saved - VECTORS).len() as i64 + i64::from(shape.has_frame_pointer))
}

/// Moves the stack pointer between two depths, and keeps the unwinder informed.
fn adjust(code: &mut CodeBuilder, shape: &FrameShape, opcode: MachineOpcode, from: i64, to: i64) {
    if from != to {
        code.emit(
            opcode,
            &[
                Operand::defined(RSP),
                Operand::used(RSP),
                Operand::Immediate((to - from).abs()),
            ],
        );
        note_depth(code, shape, to);
    }
}

fn note_depth(code: &mut CodeBuilder, shape: &FrameShape, depth: i64) {
    if !shape.has_frame_pointer {
        code.unwind(UnwindStep::FrameOffset(depth));
    }
}

fn aligned(depth: i64) -> i64 {
    (depth as u64).next_multiple_of(STACK_ALIGNMENT.into()) as i64
}

/// The depth at which the saved registers end.
fn saved_depth(shape: &FrameShape) -> i64 {
    pushed_depth(shape)
        + i64::from(shape.convention.saved_vector_bytes) * (shape.saved & VECTORS).len() as i64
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
    (shape.saved & VECTORS)
        .iter()
        .zip(offsets.map(move |offset| memory_at(Operand::used(base), offset)))
}

fn on_stack(offset: i64) -> Memory {
    memory_at(Operand::used(RSP), offset)
}

/// Lowers the stack pointer between two depths. Less than a page is left untouched, so that a
/// call's push is a probe.
fn allocate(code: &mut CodeBuilder, shape: &FrameShape, mut depth: i64, to: i64) {
    let pages = (to - depth) / StackProbe::INTERVAL;
    match shape.hardening.probe {
        Some(StackProbe::Routine(name)) if pages > 0 => {
            return allocate_by_routine(code, shape, name, depth, to);
        }
        Some(_) if pages > UNROLLED_PROBES => {
            let limit = shape.convention.scratch;
            let bytes = pages * StackProbe::INTERVAL;
            depth += bytes;
            code.emit(
                LEA64,
                &[&[Operand::defined(limit)], &on_stack(-bytes)[..]].concat(),
            );
            if !shape.has_frame_pointer {
                code.unwind(UnwindStep::DefineFrame {
                    register: dwarf_number(limit),
                    offset: depth,
                });
            }
            code.emit(PROBELOOP, &[Operand::used(limit)]);
            if !shape.has_frame_pointer {
                code.unwind(UnwindStep::FrameRegister(dwarf_number(RSP)));
            }
        }
        Some(_) => (0..pages).for_each(|_| {
            adjust(code, shape, SUB64ri, depth, depth + StackProbe::INTERVAL);
            code.emit(
                MOV64mi,
                &[&on_stack(0)[..], &[Operand::Immediate(0)]].concat(),
            );
            depth += StackProbe::INTERVAL;
        }),
        None => {}
    }
    adjust(code, shape, SUB64ri, depth, to);
}

/// The routine takes the size in `rax`, which may hold an argument, and only touches the pages.
fn allocate_by_routine(
    code: &mut CodeBuilder,
    shape: &FrameShape,
    name: &'static str,
    depth: i64,
    to: i64,
) {
    let reference = code.function.runtime(name);
    let rest = to - depth - 8;
    code.emit(PUSH, &[Operand::used(RAX)]);
    note_depth(code, shape, depth + 8);
    code.emit(MOV32ri, &[Operand::defined(RAX), Operand::Immediate(rest)]);
    code.emit(
        CALL,
        &[Operand::Address {
            reference,
            modifier: Modifier::Plt,
            addend: 0,
        }],
    );
    adjust(code, shape, SUB64ri, depth + 8, to);
    code.emit(
        MOV64rm,
        &[&[Operand::defined(RAX)], &on_stack(rest)[..]].concat(),
    );
}

impl Frames for X86 {
    fn reach_below_frame_pointer(&self) -> Option<i64> {
        Some(128)
    }

    fn plan_frame(&self, shape: &FrameShape) -> FramePlan {
        let pushed = pushed_depth(shape);
        let body_depth = aligned(saved_depth(shape) + shape.body_bytes);
        let is_unneeded = saved_depth(shape) + shape.body_bytes == pushed
            && !shape.has_calls
            && !shape.is_dynamic;
        let stays = is_unneeded || shape.may_use_red_zone && body_depth - pushed <= RED_ZONE;
        FramePlan {
            stack_depth: if stays { pushed } else { body_depth },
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
        if shape.is_realigned {
            code.emit(
                AND64ri,
                &[
                    Operand::defined(RSP),
                    Operand::used(RSP),
                    Operand::Immediate(-i64::from(STACK_ALIGNMENT)),
                ],
            );
        }
        for (register, address) in vector_saves(shape, plan) {
            code.emit(
                if shape.convention.saved_vector_bytes > 16 {
                    MOVUPSmr_Y
                } else {
                    self.form_of(MOVUPSmr)
                },
                &[&address[..], &[Operand::used(register)]].concat(),
            );
        }
    }

    fn epilogue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan) {
        for (register, address) in vector_saves(shape, plan) {
            code.emit(
                if shape.convention.saved_vector_bytes > 16 {
                    MOVUPSrm_Y
                } else {
                    self.form_of(MOVUPSrm)
                },
                &[&[Operand::defined(register)], &address[..]].concat(),
            );
        }
        if shape.is_dynamic || shape.is_realigned {
            let address = memory_at(
                Operand::used(RBP),
                FRAME_POINTER_DEPTH - pushed_depth(shape),
            );
            code.emit(LEA64, &[&[Operand::defined(RSP)], &address[..]].concat());
        } else {
            adjust(code, shape, ADD64ri, plan.stack_depth, pushed_depth(shape));
        }
        for (register, depth) in pushes(shape).into_iter().rev() {
            code.emit(POP, &[Operand::defined(register)]);
            note_depth(code, shape, depth - 8);
        }
        if shape.has_frame_pointer {
            code.unwind(UnwindStep::DefineFrame {
                register: dwarf_number(RSP),
                offset: 8,
            });
        }
    }

    fn shift_stack(&self, code: &mut CodeBuilder, bytes: i64) {
        let rest = bytes.abs() - 8;
        let step = |code: &mut CodeBuilder, opcode| {
            code.emit(
                opcode,
                &[
                    Operand::defined(RSP),
                    Operand::used(RSP),
                    Operand::Immediate(rest),
                ],
            );
        };
        if bytes < 0 {
            step(code, SUB64ri);
            code.unwind(UnwindStep::FrameOffset(8 + rest));
            code.emit(PUSHm, &on_stack(rest));
        } else {
            code.emit(POPm, &on_stack(rest));
            code.unwind(UnwindStep::FrameOffset(8 + rest));
            step(code, ADD64ri);
        }
        code.unwind(UnwindStep::FrameOffset(8));
    }

    fn mark_branch_target(&self, code: &mut CodeBuilder, _: bool) {
        code.emit(ENDBR64, &[]);
    }

    fn clear_register(&self, code: &mut CodeBuilder, register: Register) {
        code.emit(
            if VECTORS.contains(register) {
                self.form_of(VZERO)
            } else {
                ZERO
            },
            &[Operand::defined(register)],
        );
    }

    fn clear_unallocated_registers(&self, code: &mut CodeBuilder, shape: &FrameShape) {
        const X87_REGISTERS: i64 = 8;
        code.emit(
            CLEARX87,
            &[Operand::Immediate(
                X87_REGISTERS - i64::from(shape.extended_results),
            )],
        );
        if self.features & AVX512F != 0 {
            code.emit(CLEARAVX512, &[]);
        }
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
        if self.features & needed == needed && convention.saved_vector_bytes <= 16 {
            crate::peephole::avx::clear_upper_halves(function);
        }
    }

    fn peephole(&self, function: &mut MachineFunction, attributes: &rcc_ir::Attributes) {
        peephole::run(function);
        if !attributes.optimize_for_size && self.features & AVX == 0 {
            peephole::break_false_dependencies(function);
        }
    }
}
