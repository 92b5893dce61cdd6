//! The part of a target that gives a function its frame and finishes its code.

use rcc_ir::Hardening;

use super::{CallingConvention, CodeBuilder};
use crate::machine::{Instruction, MachineFunction, Operand, Register, RegisterSet};

/// The alignment of the stack pointer at a call, in the ABIs of all targets.
pub const STACK_ALIGNMENT: u32 = 16;

/// What a function needs of its frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameShape {
    pub convention: &'static CallingConvention,
    pub hardening: Hardening,
    /// The callee-saved registers that it writes.
    pub saved: RegisterSet,
    /// The size of the slots and outgoing arguments, whose start must have the stack's alignment.
    pub body_bytes: i64,
    /// Whether the body must lie below the saved registers: it starts with outgoing arguments, or
    /// ends with a guard.
    pub is_body_lowest: bool,
    /// If it has one, the frame counts as dynamic, and its body has no outgoing arguments.
    pub scalable_area: Option<ScalableArea>,
    /// The alignment of the stack pointer at calls.
    pub alignment: u32,
    /// The alignment to which the prologue rounds the stack pointer down, if it must. There is a
    /// frame pointer then, and a base pointer too if the frame is dynamic.
    pub realignment: Option<u32>,
    /// Only the processor calls the function, and the flags may be in any state then.
    pub handles_interrupts: bool,
    pub has_calls: bool,
    pub has_frame_pointer: bool,
    pub is_dynamic: bool,
    pub may_use_red_zone: bool,
    /// How many of its results are of type `f80`, in registers.
    pub extended_results: u8,
}

/// What lies below the rest of a frame, and so at a known distance from the frame pointer: saved
/// scalable registers, then scalable slots, and then the outgoing arguments.
#[derive(Clone, Copy, Debug)]
pub struct ScalableArea {
    pub saved: RegisterSet,
    /// The size of those registers and of the slots, if `vscale` is 1.
    pub bytes: i64,
    pub outgoing_bytes: i64,
}

/// Where a target puts things, as distances below the stack pointer's value at the call.
#[derive(Clone, Copy, Debug)]
pub struct FramePlan {
    /// The depth of the stack pointer after the prologue.
    pub stack_depth: i64,
    pub frame_pointer_depth: i64,
    /// The depth at which the body starts.
    pub body_depth: i64,
}

pub trait Frames {
    /// Turns the registers of a bank that is a stack into positions on that stack. It is called
    /// just before the frame is laid out, and only if the function has such registers.
    fn stackify(&self, _function: &mut MachineFunction) {}

    /// Adds what must precede calls and returns, once registers are allocated.
    fn prepare_exits(&self, _function: &mut MachineFunction, _convention: &CallingConvention) {}

    /// The largest offset below the frame pointer that has a short encoding, if slots lie there
    /// and that register makes the better base.
    fn reach_below_frame_pointer(&self) -> Option<i64> {
        None
    }

    /// Why the target cannot make such a frame, if it cannot.
    fn refusal(&self, shape: &FrameShape) -> Option<&'static str>;

    fn plan_frame(&self, shape: &FrameShape) -> FramePlan;

    fn prologue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan);

    /// Emits the code that goes before a return or a tail call.
    fn epilogue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan);

    /// Moves the stack pointer up by `bytes`, outside the frame. A return address on the stack goes
    /// with it.
    fn shift_stack(&self, code: &mut CodeBuilder, bytes: i64);

    /// Lets indirect calls, or else indirect jumps, land here.
    fn mark_branch_target(&self, code: &mut CodeBuilder, is_called: bool);

    fn clear_register(&self, code: &mut CodeBuilder, register: Register);

    /// The allocatable registers that `clear_unallocated_registers` zeroes too.
    fn cleared_together(&self) -> RegisterSet {
        RegisterSet::EMPTY
    }

    /// Zeroes the registers that a call may destroy and that `clear_register` cannot reach, but for
    /// any results.
    fn clear_unallocated_registers(&self, _code: &mut CodeBuilder, _shape: &FrameShape) {}

    /// Keeps finished code clear of the processor faults that the features name.
    fn work_around_errata(&self, _function: &mut MachineFunction) {}

    /// Emits a call that disturbs no register, or an instruction of the same size that does nothing
    /// if there is no `tracer`. Returns false if the target has no such calls.
    fn call_tracer(&self, _code: &mut CodeBuilder, _tracer: Option<Operand>) -> bool {
        false
    }

    /// Emits the shortest instruction that does nothing.
    fn pad(&self, code: &mut CodeBuilder);

    /// Puts `base + offset` for the `Slot` operand at `position`, and appends whatever must then
    /// precede `instruction`.
    fn resolve_slot(
        &self,
        code: &mut CodeBuilder,
        instruction: Instruction,
        position: usize,
        base: Register,
        offset: i64,
    );

    /// The same for a scalable slot, which lies at `base + offset + scaled_offset * vscale`.
    fn resolve_scalable_slot(
        &self,
        _code: &mut CodeBuilder,
        _instruction: Instruction,
        _position: usize,
        _base: Register,
        [_offset, _scaled_offset]: [i64; 2],
    ) {
        unreachable!("the target has refused the scalable area")
    }

    /// Makes the target's own rewrites of finished code. This does not run at `-O0`.
    fn peephole(&self, function: &mut MachineFunction, attributes: &rcc_ir::Attributes);
}
