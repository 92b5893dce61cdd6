//! Lets branches bypass blocks that only jump, and removes those blocks.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use super::jump_target;
use crate::machine::{Effects, MachineFunction, Redirector};
use crate::target::Machine;

#[derive(Default)]
pub struct JumpThreader {
    /// Where control that reaches each block goes on to do something.
    destinations: IndexVec<BlockId, BlockId>,
    redirector: Redirector,
}

impl JumpThreader {
    pub fn run(&mut self, function: &mut MachineFunction, machine: &dyn Machine) {
        let jump_opcode = machine.jump_opcode();
        self.destinations.clear();
        self.destinations.raw.extend(function.blocks.indices());
        for &block in function
            .layout
            .iter()
            .skip(1)
            .filter(|&&block| function.code(block).len() == 1)
        {
            if let Some(target) = jump_target(function, block, jump_opcode) {
                // In a cycle of such blocks, the last one finds itself, and stays.
                self.destinations[block] = self.find(target);
            }
        }
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let mut is_changed = false;
            for index in 0..function.blocks[block].successors.len() {
                let edge = function.blocks[block].successors[index];
                let destination = self.find(edge.target);
                if destination != edge.target && edge.kind == EdgeKind::Normal {
                    self.redirector
                        .redirect(function, block, edge.target, destination);
                    function.blocks[block].successors[index].target = destination;
                    is_changed = true;
                }
            }
            if is_changed {
                merge_edges(function, block);
                drop_idle_branches(function, block, jump_target(function, block, jump_opcode));
            }
        }
        self.redirector.finish(function);
    }

    fn find(&mut self, mut block: BlockId) -> BlockId {
        while self.destinations[block] != block {
            self.destinations[block] = self.destinations[self.destinations[block]];
            block = self.destinations[block];
        }
        block
    }
}

fn merge_edges(function: &mut MachineFunction, block: BlockId) {
    let successors = &mut function.blocks[block].successors;
    successors.sort_by_key(|edge| edge.target);
    successors.dedup_by(|later, kept| {
        let is_repeat = later.target == kept.target;
        if is_repeat {
            kept.probability += later.probability;
            kept.kind = if later.kind == EdgeKind::Normal {
                kept.kind
            } else {
                later.kind
            };
        }
        is_repeat
    });
}

/// Removes conditional branches that lead where the jump after them does.
fn drop_idle_branches(function: &mut MachineFunction, block: BlockId, target: Option<BlockId>) {
    while let [.., branch, jump] = *function.code(block)
        && target.is_some()
        && branch.has(Effects::TERMINATOR)
        && function.branch_target(branch) == target
    {
        let code = &mut function.blocks[block].instructions;
        code.end -= 1;
        function.instructions[code.end as usize - 1] = jump;
    }
}
