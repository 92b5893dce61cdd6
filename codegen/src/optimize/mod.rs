//! Passes over machine SSA, before allocation.

mod crowding;
mod cse;
mod dead_code;
mod delay;
mod flags;
mod hoist;
mod sink;

pub use crowding::LoadDelayer;
pub use cse::CommonSubexpressions;
pub use dead_code::DeadCode;
pub use delay::Delayer;
pub use flags::reuse_flags;
pub use hoist::Hoister;
pub use sink::Sinker;

use crate::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, Role, Virtual,
};

/// Whether the first instruction of `code` writes flags that a later one reads. The search ends at
/// the next writer.
#[inline]
fn sets_needed_flags(code: &[Instruction]) -> bool {
    let mut touching = code[1..]
        .iter()
        .filter(|later| later.has(Effects::READS_FLAGS | Effects::WRITES_FLAGS));
    code[0].has(Effects::WRITES_FLAGS)
        && touching
            .next()
            .is_some_and(|next| next.has(Effects::READS_FLAGS))
}

/// The operands from the first result on. Inline assembly names its statement before them.
#[inline]
fn results_and_inputs(function: &MachineFunction, instruction: Instruction) -> &[Operand] {
    let first = usize::from(instruction.opcode == MachineOpcode::INLINE_ASSEMBLY);
    &function.operands(instruction)[first..]
}

#[inline]
fn first_result(function: &MachineFunction, instruction: Instruction) -> Option<Virtual> {
    results_and_inputs(function, instruction)
        .first()?
        .virtual_def()
}

/// The only result of `instruction`, if it has no effects beyond `tolerated` and is bound to no
/// physical register.
#[inline]
fn movable_result(
    function: &MachineFunction,
    instruction: Instruction,
    tolerated: Effects,
) -> Option<Virtual> {
    if !(tolerated | Effects::CHEAP).contains(instruction.effects)
        || instruction.opcode == MachineOpcode::UNDEFINED
    {
        return None;
    }
    let (first, rest) = results_and_inputs(function, instruction).split_first()?;
    let is_input = |operand: &Operand| match *operand {
        Operand::Register(register, Role::Use | Role::Tied(_)) => !register.is_tracked_physical(),
        Operand::Register(..) | Operand::Clobbers(_) => false,
        _ => true,
    };
    first.virtual_def().filter(|_| rest.iter().all(is_input))
}

/// Whether two instructions with one result each compute the same from the same operands.
fn compute_the_same(function: &MachineFunction, first: Instruction, second: Instruction) -> bool {
    let class =
        |instruction| first_result(function, instruction).map(|result| function.classes[result]);
    first.opcode == second.opcode
        && results_and_inputs(function, first)[1..] == results_and_inputs(function, second)[1..]
        && class(first) == class(second)
        && (first.opcode != MachineOpcode::INLINE_ASSEMBLY
            || have_same_text(function, first, second))
}

/// Whether two statements of inline assembly have the same template and constraints.
fn have_same_text(function: &MachineFunction, first: Instruction, second: Instruction) -> bool {
    let text = |instruction| {
        let Operand::Immediate(index) = function.operands(instruction)[0] else {
            return None;
        };
        let statement = &function.assembly[index as usize];
        Some((&statement.template, statement.is_intel, &statement.operands))
    };
    text(first) == text(second)
}

/// The virtual registers that `instruction` reads.
fn inputs(function: &MachineFunction, instruction: Instruction) -> impl Iterator<Item = Virtual> {
    function
        .operands(instruction)
        .iter()
        .filter_map(|operand| operand.virtual_use())
}
