//! Removes instructions that set the flags to what they hold already.
//!
//! Selection never keeps the flags: it redoes a compare for each user, and passes a carry through a
//! register. Where nothing in between writes the flags, neither is needed.
//!
//! ```text
//! cmp a, b; cmov x; cmp a, b; cmov y  =>  cmp a, b; cmov x; cmov y
//! add a, b; c = setb; bt c, 0; adc    =>  add a, b; c = setb; adc
//! ```
//!
//! The boolean then dies, unless something else uses it. The work is linear.

use std::ops::Range;

use rcc_ir::BlockId;

use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand};
use crate::target::Machine;

const FLAGS: Effects = Effects::READS_FLAGS.union(Effects::WRITES_FLAGS);
/// The flags are not kept across more instructions than this.
const REACH: usize = 24;

pub fn reuse_flags(function: &mut MachineFunction, machine: &dyn Machine) {
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        // Only what follows a reader can be a repeat, and something must read that in turn.
        let mut readers = function
            .code(block)
            .iter()
            .filter(|it| it.has(Effects::READS_FLAGS));
        if readers.nth(1).is_some() {
            rewrite(function, block, machine);
        }
    }
}

fn rewrite(function: &mut MachineFunction, block: BlockId, machine: &dyn Machine) {
    let Range { start, end } = function.blocks[block].instructions.range();
    // The kept instructions that have set the flags, and whether anything has read them since.
    let mut setters = start..start;
    let mut are_read = false;
    let mut kept = start;
    let mut position = start;
    while position < end {
        let instruction = function.instructions[position];
        if are_read && instruction.effects == Effects::WRITES_FLAGS && kept - setters.end <= REACH {
            let code = &function.instructions;
            if machine.is_idle_carry(function, &code[setters.end..kept], instruction) {
                position += 1;
                continue;
            }
            if repeats(function, &code[setters.clone()], &code[position..end]) {
                for earlier in setters.clone() {
                    if let Some(copy) = copy_of_result(function, earlier, position) {
                        function.instructions[kept] = copy;
                        kept += 1;
                    }
                    position += 1;
                }
                continue;
            }
        }
        if may_write_flags(instruction) {
            let goes_on = instruction.has(Effects::READS_FLAGS) && setters.end == kept;
            setters = if goes_on { setters.start } else { kept }..kept + 1;
            are_read = false;
        } else {
            are_read |= instruction.has(Effects::READS_FLAGS);
        }
        function.instructions[kept] = instruction;
        kept += 1;
        position += 1;
    }
    function.blocks[block].instructions.end = kept as u32;
}

#[inline]
fn may_write_flags(instruction: Instruction) -> bool {
    instruction.has(Effects::WRITES_FLAGS | Effects::CALL)
        || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
}

/// Whether `code` starts by doing what `setters` did.
fn repeats(function: &MachineFunction, setters: &[Instruction], code: &[Instruction]) -> bool {
    let is_alike = |(position, (first, second)): (usize, (&Operand, &Operand))| {
        let are_results = first.virtual_def().is_some() && second.virtual_def().is_some();
        let is_fixed = first.register().is_some_and(|it| it.is_tracked_physical());
        position == 0 && are_results || first == second && !is_fixed
    };
    let is_repeat = |(&first, &second): (&Instruction, &Instruction)| {
        let operands = function
            .operands(first)
            .iter()
            .zip(function.operands(second));
        first.opcode == second.opcode
            && first.opcode != MachineOpcode::INLINE_ASSEMBLY
            && FLAGS.contains(first.effects | second.effects)
            && operands.enumerate().all(is_alike)
    };
    (1..=code.len()).contains(&setters.len()) && setters.iter().zip(code).all(is_repeat)
}

/// Gives the result of the instruction at `repeat`, if it has one, from that at `earlier`.
fn copy_of_result(
    function: &mut MachineFunction,
    earlier: usize,
    repeat: usize,
) -> Option<Instruction> {
    let [earlier, repeat] = [earlier, repeat].map(|position| function.instructions[position]);
    let [from, to] = [earlier, repeat].map(|it| super::first_result(function, it));
    let operands = [Operand::defined(to?), Operand::used(from?)];
    Some(function.build(
        MachineOpcode::COPY,
        Effects::empty(),
        &operands,
        repeat.location,
    ))
}
