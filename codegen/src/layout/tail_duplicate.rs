//! Replaces a jump that placement could not remove by a copy of the small block that it leads to.
//!
//! ```text
//! a: ...; jump c    c: pop; ret  =>  a: ...; pop; ret
//! ```
//!
//! That saves the jump. A computed goto also gains a branch of its own for each predecessor, which
//! predicts far better.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use super::jump_target;
use crate::Context;
use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode};

/// An ordinary block is copied only if it has at most this many instructions before its branches.
const MAX_TINY: usize = 3;
/// The same limit for a block that ends in a computed goto.
const MAX_DISPATCH: usize = 16;
/// A branch is lopsided if one of its edges has this probability.
const LOPSIDED: f32 = 0.6;
/// A tiny block is copied only for a jump that runs this often for each call.
const LEAST_FREQUENCY: f32 = 0.4;
/// Bounds the edges that the copies of computed gotos add to a function.
const MAX_NEW_EDGES: usize = 1 << 17;

#[derive(Default)]
pub struct TailDuplicator {
    predecessor_counts: IndexVec<BlockId, u32>,
    /// How many edges the copies have added to the function.
    new_edges: usize,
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
        let predecessor_count = |block| structure.incoming(block).len() as u32;
        self.predecessor_counts.clear();
        self.predecessor_counts
            .raw
            .extend(function.blocks.indices().map(predecessor_count));
        self.new_edges = 0;
        for position in 0..function.layout.len() {
            if let Some(target) = self.block_to_copy(function, position, structure, jump_opcode) {
                self.copy(function, function.layout[position], target);
            }
        }
        let is_kept = |block: BlockId| {
            block == BlockId::ENTRY
                || self.predecessor_counts[block] > 0
                || function.blocks[block].label.is_some()
        };
        function.layout.retain(|&block| is_kept(block));
    }

    /// The block whose copy should replace the jump that ends the block at `position`, if any.
    fn block_to_copy(
        &self,
        function: &MachineFunction,
        position: usize,
        structure: &Structure,
        jump_opcode: MachineOpcode,
    ) -> Option<BlockId> {
        let block = function.layout[position];
        let target = jump_target(function, block, jump_opcode)?;
        if target == block || function.blocks[block].successors.len() != 1 {
            return None;
        }
        let size = function.first_terminator(target);
        let successors = &function.blocks[target].successors;
        let kind = successors
            .first()
            .map_or(EdgeKind::Normal, |edge| edge.kind);
        let is_worthwhile = match kind {
            EdgeKind::Indirect => size <= MAX_DISPATCH && self.new_edges < MAX_NEW_EDGES,
            EdgeKind::Normal => {
                size <= MAX_TINY
                    && function.layout.get(position + 1) != Some(&target)
                    && structure.frequencies[block] >= LEAST_FREQUENCY
                    && (successors.is_empty() || saves_jump(function, target, jump_opcode))
            }
            EdgeKind::Unwind => false,
        };
        // The edges are looked at last, since a block may have very many of them, and as many
        // jumps to it.
        let is_copied = is_worthwhile
            && is_copyable(function, block, target)
            && successors.iter().all(|edge| edge.kind == kind);
        is_copied.then_some(target)
    }

    /// Puts the code and the edges of `target` in place of the jump at the end of `block`.
    fn copy(&mut self, function: &mut MachineFunction, block: BlockId, target: BlockId) {
        self.code.clear();
        self.code.extend_from_slice(function.code(block));
        self.code.pop();
        for position in function.blocks[target].instructions.range() {
            self.code
                .push(function.duplicate(function.instructions[position]));
        }
        function.set_code(block, &self.code);
        let successors = function.blocks[target].successors.clone();
        for edge in &successors {
            self.predecessor_counts[edge.target] += 1;
        }
        self.new_edges += successors.len();
        function.blocks[block].successors = successors;
        self.predecessor_counts[target] -= 1;
    }
}

/// Whether `target` ends in a conditional branch so lopsided that a copy seldom reaches the jump
/// after it.
fn saves_jump(function: &MachineFunction, target: BlockId, jump_opcode: MachineOpcode) -> bool {
    let successors = &function.blocks[target].successors;
    jump_target(function, target, jump_opcode).is_some()
        && successors.len() == 2
        && successors.iter().any(|edge| edge.probability >= LOPSIDED)
}

fn is_copyable(function: &MachineFunction, block: BlockId, target: BlockId) -> bool {
    let ends_in_lone_jump = function.first_terminator(block) + 1 == function.code(block).len();
    let code = function.code(target);
    ends_in_lone_jump
        && target != function.frame.save_point
        && code
            .last()
            .is_some_and(|last| last.has(Effects::NO_FALL_THROUGH))
        && !code.iter().any(must_stay_single)
}

/// Calls and ordered instructions are not worth their size, and inline assembly may define labels.
fn must_stay_single(instruction: &Instruction) -> bool {
    instruction.has(Effects::CALL | Effects::ORDERED) && !instruction.has(Effects::TERMINATOR)
        || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
}
