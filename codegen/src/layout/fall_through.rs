//! Settles the branches at the end of each block, once the order of the blocks is known.

use rcc_ir::BlockId;

use super::jump_target;
use crate::machine::{Effects, MachineFunction};
use crate::target::Machine;

/// Drops jumps to the next block. A conditional branch changes places with the jump after it if
/// that lets the jump go, or else makes it the rarer way.
///
/// `branch-if c next; jump a  =>  branch-unless c a`
pub fn fall_through(function: &mut MachineFunction, machine: &dyn Machine) {
    let jump_opcode = machine.jump_opcode();
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let next = function.layout.get(position + 1).copied();
        let Some(mut target) = jump_target(function, block, jump_opcode) else {
            continue;
        };
        if let [.., mut branch, jump] = *function.code(block)
            && Some(target) != next
            && branch.has(Effects::TERMINATOR)
            && let Some(taken) = function.branch_target(branch)
            && (Some(taken) == next
                || probability(function, block, taken) < probability(function, block, target))
        {
            machine.invert_branch(function, &mut branch);
            function.retarget(branch, taken, target);
            function.retarget(jump, target, taken);
            function.instructions[function.blocks[block].instructions.end as usize - 2] = branch;
            target = taken;
        }
        if Some(target) == next {
            function.blocks[block].instructions.end -= 1;
        }
    }
}

fn probability(function: &MachineFunction, block: BlockId, target: BlockId) -> f32 {
    function.blocks[block]
        .successors
        .iter()
        .find(|edge| edge.target == target)
        .map_or(0.0, |edge| edge.probability)
}
