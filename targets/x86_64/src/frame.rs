//! Prologues and epilogues: pushes below the return address, then one adjustment of the stack pointer.

use rcc_codegen::frame::{FramePlan, FrameShape, STACK_ALIGNMENT};
use rcc_codegen::machine::{CodeBuilder, Instruction, MachineFunction, MachineOpcode, Operand, Register};
use rcc_codegen::target::Frames;
use rcc_objwriter::UnwindStep;
use smallvec::SmallVec;

use crate::instructions::*;
use crate::registers::{RBP, RSP, dwarf_number};
use crate::{X86, peephole};

/// The bytes below the stack pointer that signal handlers leave alone.
const RED_ZONE: i64 = 128;
const FRAME_POINTER_DEPTH: i64 = 16;

/// The registers to push, each with the depth at which it lands.
fn pushes(shape: &FrameShape) -> SmallVec<[(Register, i64); 6]> {
    shape.has_frame_pointer.then_some(RBP).into_iter().chain(shape.saved.iter()).zip((16..).step_by(8)).collect()
}

fn pushed_depth(shape: &FrameShape) -> i64 {
    8 * (1 + shape.saved.len() as i64 + i64::from(shape.has_frame_pointer))
}

/// Moves the stack pointer between two depths, and keeps the unwinder informed.
fn adjust(code: &mut CodeBuilder, shape: &FrameShape, opcode: MachineOpcode, from: i64, to: i64) {
    if from != to {
        code.emit(opcode, &[Operand::defined(RSP), Operand::used(RSP), Operand::Immediate((to - from).abs())]);
        note_depth(code, shape, to);
    }
}

fn note_depth(code: &mut CodeBuilder, shape: &FrameShape, depth: i64) {
    if !shape.has_frame_pointer {
        code.unwind(UnwindStep::FrameOffset(depth));
    }
}

impl Frames for X86 {
    fn plan_frame(&self, shape: &FrameShape) -> FramePlan {
        let pushed = pushed_depth(shape);
        let body_depth = ((pushed + shape.body_bytes) as u64).next_multiple_of(STACK_ALIGNMENT.into()) as i64;
        let is_unneeded = shape.body_bytes == 0 && !shape.has_calls && !shape.is_dynamic;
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
            code.unwind(UnwindStep::Saved { register: dwarf_number(register), offset: -depth });
            if is_frame_pointer {
                code.emit(MOVSP, &[Operand::defined(RBP), Operand::used(RSP)]);
                code.unwind(UnwindStep::FrameRegister(dwarf_number(RBP)));
            }
        }
        adjust(code, shape, SUB64ri, pushed_depth(shape), plan.stack_depth);
    }

    fn epilogue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan) {
        if shape.is_dynamic {
            let address = memory_at(Operand::used(RBP), FRAME_POINTER_DEPTH - pushed_depth(shape));
            code.emit(LEA64, &[&[Operand::defined(RSP)], &address[..]].concat());
        } else {
            adjust(code, shape, ADD64ri, plan.stack_depth, pushed_depth(shape));
        }
        for (register, depth) in pushes(shape).into_iter().rev() {
            code.emit(POP, &[Operand::defined(register)]);
            note_depth(code, shape, depth - 8);
        }
        if shape.has_frame_pointer {
            code.unwind(UnwindStep::DefineFrame { register: dwarf_number(RSP), offset: 8 });
        }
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
        code.code.push(instruction);
    }

    fn polish(&self, function: &mut MachineFunction) {
        peephole::run(function);
    }
}
