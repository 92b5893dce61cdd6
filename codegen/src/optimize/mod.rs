//! Passes over machine SSA, before allocation.

mod common;
mod dead_code;
mod delay;
mod hoist;
mod sink;

pub use common::CommonSubexpressions;
pub use dead_code::DeadCode;
pub use delay::Delayer;
pub use hoist::Hoister;
pub use sink::Sinker;

use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand, Role, Virtual};

/// Whether the first instruction of `code` writes flags that a later one reads. The search ends at the next writer.
#[inline]
fn sets_needed_flags(code: &[Instruction]) -> bool {
    let mut touching = code[1..].iter().filter(|later| later.has(Effects::READS_FLAGS | Effects::WRITES_FLAGS));
    code[0].has(Effects::WRITES_FLAGS) && touching.next().is_some_and(|next| next.has(Effects::READS_FLAGS))
}

/// The only result of `instruction`, if it has no effects beyond `tolerated` and is bound to no physical register.
#[inline]
fn movable_result(function: &MachineFunction, instruction: Instruction, tolerated: Effects) -> Option<Virtual> {
    if !(tolerated | Effects::CHEAP).contains(instruction.effects) || instruction.opcode == MachineOpcode::UNDEFINED {
        return None;
    }
    let (first, rest) = function.operands(instruction).split_first()?;
    let is_input = |operand: &Operand| match *operand {
        Operand::Register(register, Role::Use | Role::Tied(_)) => !register.is_tracked_physical(),
        Operand::Register(..) | Operand::Clobbers(_) => false,
        _ => true,
    };
    first.virtual_def().filter(|_| rest.iter().all(is_input))
}

/// Whether two instructions with one result each compute the same from the same operands.
fn compute_the_same(function: &MachineFunction, first: Instruction, second: Instruction) -> bool {
    let class = |instruction| function.operands(instruction)[0].virtual_def().map(|result| function.classes[result]);
    first.opcode == second.opcode
        && function.operands(first)[1..] == function.operands(second)[1..]
        && class(first) == class(second)
}

fn inputs(function: &MachineFunction, instruction: Instruction) -> impl Iterator<Item = Virtual> {
    function.operands(instruction).iter().filter_map(|operand| operand.virtual_use())
}
