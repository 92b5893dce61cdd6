//! Replaces a jump to a lone return, in a function or a part of one that has no frame, by the
//! return itself. That is no longer, and saves the jump.

use super::jump_target;
use crate::machine::{Effects, MachineFunction};
use crate::target::Machine;

pub fn copy_returns(function: &mut MachineFunction, machine: &dyn Machine) {
    let jump_opcode = machine.jump_opcode();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if function.blocks[block].successors.len() == 1
            && let Some(target) = jump_target(function, block, jump_opcode)
            && let [exit] = *function.code(target)
            && exit.has(Effects::RETURN)
            && !exit.has(Effects::CALL)
            && function.first_terminator(block) + 1 == function.code(block).len()
        {
            let last = function.blocks[block].instructions.end as usize - 1;
            function.instructions[last] = function.duplicate(exit);
            function.blocks[block].successors.clear();
        }
    }
}
