//! Lets each block fall into the next one where it can.

use crate::machine::{Effects, MachineFunction};
use crate::target::Machine;

/// Drops jumps to the next block, and inverts a branch to the next block so that the jump after it can go.
pub fn fall_through(function: &mut MachineFunction, machine: &dyn Machine) {
    let jump_opcode = machine.jump_opcode();
    for position in 1..function.layout.len() {
        let (block, next) = (function.layout[position - 1], function.layout[position]);
        let [rest @ .., jump] = function.code(block) else { continue };
        let Some(target) = function.branch_target(*jump).filter(|_| jump.opcode == jump_opcode) else { continue };
        if target != next {
            let Some(mut branch) = rest.last().copied() else { continue };
            if !branch.has(Effects::TERMINATOR) || function.branch_target(branch) != Some(next) {
                continue;
            }
            machine.invert_branch(function, &mut branch);
            function.retarget(branch, next, target);
            let end = function.blocks[block].instructions.end as usize;
            function.instructions[end - 2] = branch;
        }
        function.blocks[block].instructions.end -= 1;
    }
}
