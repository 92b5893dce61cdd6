//! Replaces a jump that placement could not remove by a copy of the small block that it leads to.
//!
//! That saves the jump. A computed goto also gains a branch of its own for each predecessor, which
//! predicts far better.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use super::jump_target;
use crate::Context;
use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode};

/// Limits on the instructions of a block, not counting its terminators.
const MAX_TINY: usize = 3;
const MAX_DISPATCH: usize = 16;
/// A tiny block is copied only for a jump that runs this often for each call.
const LEAST_FREQUENCY: f32 = 0.4;
/// Bounds the edges that the copies of computed gotos add to a function.
const MAX_NEW_EDGES: usize = 1 << 17;

#[derive(Default)]
pub struct TailDuplicator {
    predecessor_counts: IndexVec<BlockId, u32>,
    code: Vec<Instruction>,
}

impl TailDuplicator {
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        if context.attributes.optimize_for_size || function.layout.len() < 3 {
            return;
        }
        let jump_opcode = context.target.jump_opcode();
        self.predecessor_counts.clear();
        self.predecessor_counts.raw.extend(
            function
                .blocks
                .indices()
                .map(|block| structure.incoming(block).len() as u32),
        );
        let mut new_edges = 0;
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let target =
                jump_target(function, block, jump_opcode).filter(|&target| target != block);
            let Some(target) = target.filter(|_| function.blocks[block].successors.len() == 1)
            else {
                continue;
            };
            let size = function.first_terminator(target);
            let successors = &function.blocks[target].successors;
            let kind = successors
                .first()
                .map_or(EdgeKind::Normal, |edge| edge.kind);
            let is_worthwhile = match kind {
                EdgeKind::Indirect => size <= MAX_DISPATCH && new_edges < MAX_NEW_EDGES,
                EdgeKind::Normal => {
                    size <= MAX_TINY
                        && function.layout.get(position + 1) != Some(&target)
                        && structure.frequencies[block] >= LEAST_FREQUENCY
                        && (successors.is_empty() || saves_jump(function, target, context))
                }
                EdgeKind::Unwind => false,
            };
            // The edges are looked at last, since a block may have very many of them, and as many
            // jumps to it.
            if is_worthwhile
                && is_copyable(function, block, target)
                && successors.iter().all(|edge| edge.kind == kind)
            {
                new_edges += successors.len();
                self.copy(function, block, target);
            }
        }
        let is_kept = |block: BlockId| {
            block == BlockId::ENTRY
                || self.predecessor_counts[block] > 0
                || function.blocks[block].label.is_some()
        };
        function.layout.retain(|&block| is_kept(block));
    }

    fn copy(&mut self, function: &mut MachineFunction, block: BlockId, target: BlockId) {
        self.code.clear();
        self.code.extend_from_slice(function.code(block));
        self.code.pop();
        for position in function.blocks[target].instructions.range() {
            self.code
                .push(function.duplicate(function.instructions[position]));
        }
        function.set_code(block, &self.code);
        function.blocks[block].successors = function.blocks[target].successors.clone();
        function.blocks[block]
            .successors
            .iter()
            .for_each(|edge| self.predecessor_counts[edge.target] += 1);
        self.predecessor_counts[target] -= 1;
    }
}

/// Whether `target` ends in a conditional branch so lopsided that a copy seldom reaches the jump
/// after it.
fn saves_jump(function: &MachineFunction, target: BlockId, context: &Context) -> bool {
    const LEAST_PROBABILITY: f32 = 0.6;
    let successors = &function.blocks[target].successors;
    jump_target(function, target, context.target.jump_opcode()).is_some()
        && successors.len() == 2
        && successors
            .iter()
            .any(|edge| edge.probability >= LEAST_PROBABILITY)
}

fn is_copyable(function: &MachineFunction, block: BlockId, target: BlockId) -> bool {
    let ends_in_lone_jump = function.first_terminator(block) + 1 == function.code(block).len();
    let code = function.code(target);
    ends_in_lone_jump
        && target != function.frame.save_point
        && code
            .last()
            .is_some_and(|last| last.has(Effects::NO_FALL_THROUGH))
        && !code.iter().any(|instruction| {
            // Inline assembly may define labels.
            instruction.has(Effects::CALL | Effects::ORDERED)
                && !instruction.has(Effects::TERMINATOR)
                || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
        })
}
