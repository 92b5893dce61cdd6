//! The part of a target that takes IR to machine instructions and gives them a frame.

use rcc_ir::{Node, Value};

use super::{Actions, CallingConvention};
use crate::frame::{FramePlan, FrameShape};
use crate::legalize::Legalizer;
use crate::machine::{CodeBuilder, Instruction, MachineFunction, MachineOpcode, Operand, Register};
use crate::select::{Patterns, Selector};

/// Where the address of a callee lies.
#[derive(Clone, Copy)]
pub enum Callee {
    At(Value),
    /// In the GOT entry of this symbol or runtime address.
    InGot(Value),
}

pub trait Lowering {
    fn actions(&self) -> &Actions;

    /// Rewrites a node whose action is `Custom` and whose types are legal. `None` asks for the
    /// generic expansion.
    fn lower_custom(&self, legalizer: &mut Legalizer, node: Node) -> Option<Value>;

    fn patterns(&self) -> &'static Patterns;

    /// The enabled features, as the bits that instruction rows name.
    fn features(&self) -> u64;

    /// That of C.
    fn convention(&self) -> &'static CallingConvention;

    fn other_conventions(&self) -> &'static [(rcc_ir::Convention, &'static CallingConvention)];

    /// Those that the features take from the allocator.
    fn reserved_registers(&self) -> crate::machine::RegisterSet {
        crate::machine::RegisterSet::EMPTY
    }

    /// The parts of a memory operand that addresses `base` itself.
    fn plain_address(&self, base: Operand, parts: &mut Vec<Operand>);

    /// The call that reads its callee from `address`, if there is one, and the parts of its memory
    /// operand.
    fn call_through_memory(
        &self,
        _selector: &mut Selector,
        _address: Callee,
    ) -> Option<(MachineOpcode, [Operand; 4])> {
        None
    }

    /// Replaces selected instructions by forms that the enabled features offer.
    fn upgrade(&self, _function: &mut MachineFunction) {}
}

pub trait Frames {
    /// Adds what must precede calls and returns, once registers are allocated.
    fn prepare_exits(&self, _function: &mut MachineFunction, _convention: &CallingConvention) {}

    /// If slots lie below the frame pointer, and it makes the better base: the largest offset with
    /// a short encoding.
    fn reach_below_frame_pointer(&self) -> Option<i64> {
        None
    }

    fn plan_frame(&self, shape: &FrameShape) -> FramePlan;

    fn prologue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan);

    /// Goes before a return or a tail call.
    fn epilogue(&self, code: &mut CodeBuilder, shape: &FrameShape, plan: &FramePlan);

    /// Moves the stack pointer up by `bytes`, outside the frame. A return address on the stack goes
    /// with it.
    fn shift_stack(&self, code: &mut CodeBuilder, bytes: i64);

    /// Lets indirect calls, or else indirect jumps, land here.
    fn mark_branch_target(&self, code: &mut CodeBuilder, is_called: bool);

    fn clear_register(&self, code: &mut CodeBuilder, register: Register);

    /// Zeroes the registers that a call may destroy and that the allocator does not know, but for
    /// any results.
    fn clear_unallocated_registers(&self, _code: &mut CodeBuilder, _shape: &FrameShape) {}

    /// Keeps finished code clear of the processor faults that the features name.
    fn work_around_errata(&self, _function: &mut MachineFunction) {}

    /// The shortest instruction that does nothing.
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

    /// The target's own last pass, over finished code. It does not run at `-O0`.
    fn polish(&self, function: &mut MachineFunction, attributes: &rcc_ir::Attributes);
}
