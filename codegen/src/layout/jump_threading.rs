//! Lets branches bypass blocks that only jump. Block placement then removes those blocks.
//!
//! ```text
//! a: branch b    b: jump c  =>  a: branch c
//! ```
//!
//! Runs of such blocks are followed with path halving, so the work is nearly linear.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use super::jump_target;
use crate::machine::{Effects, MachineFunction, Redirector};
use crate::target::Machine;

#[derive(Default)]
pub struct JumpThreader {
    /// A forest: each block that only jumps points towards the block where the jumps end.
    destinations: IndexVec<BlockId, BlockId>,
    redirector: Redirector,
}

impl JumpThreader {
    pub fn run(&mut self, function: &mut MachineFunction, machine: &dyn Machine) {
        let jump_opcode = machine.jump_opcode();
        self.destinations.clear();
        self.destinations.raw.extend(function.blocks.indices());
        for &block in function.layout.iter().skip(1) {
            if function.code(block).len() == 1
                && let Some(target) = jump_target(function, block, jump_opcode)
            {
                // In a cycle of such blocks, the last one finds itself, and stays.
                self.destinations[block] = self.find(target);
            }
        }
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            if self.redirect_edges(function, block) {
                merge_edges(function, block);
                if let Some(target) = jump_target(function, block, jump_opcode) {
                    drop_idle_branches(function, block, target);
                }
            }
        }
        self.redirector.finish(function);
    }

    /// Returns whether any edge of `block` has changed.
    fn redirect_edges(&mut self, function: &mut MachineFunction, block: BlockId) -> bool {
        let mut is_changed = false;
        for position in 0..function.blocks[block].successors.len() {
            let edge = function.blocks[block].successors[position];
            let destination = self.find(edge.target);
            if destination != edge.target && edge.kind == EdgeKind::Normal {
                self.redirector
                    .redirect(function, block, edge.target, destination);
                function.blocks[block].successors[position].target = destination;
                is_changed = true;
            }
        }
        is_changed
    }

    /// The block in which the jumps from `block` end.
    fn find(&mut self, mut block: BlockId) -> BlockId {
        while self.destinations[block] != block {
            self.destinations[block] = self.destinations[self.destinations[block]];
            block = self.destinations[block];
        }
        block
    }
}

/// Makes one edge of those that now have the same target.
fn merge_edges(function: &mut MachineFunction, block: BlockId) {
    let successors = &mut function.blocks[block].successors;
    successors.sort_by_key(|edge| edge.target);
    successors.dedup_by(|later, kept| {
        let is_repeat = later.target == kept.target;
        if is_repeat {
            kept.probability += later.probability;
            if later.kind != EdgeKind::Normal {
                kept.kind = later.kind;
            }
        }
        is_repeat
    });
}

/// Removes conditional branches that lead where the jump after them does.
///
/// `branch a; jump a  =>  jump a`
fn drop_idle_branches(function: &mut MachineFunction, block: BlockId, target: BlockId) {
    while let [.., branch, jump] = *function.code(block)
        && branch.has(Effects::TERMINATOR)
        && function.branch_target(branch) == Some(target)
    {
        let code = &mut function.blocks[block].instructions;
        code.end -= 1;
        function.instructions[code.end as usize - 1] = jump;
    }
}
