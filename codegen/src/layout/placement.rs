//! Orders the blocks so that the hottest edges fall through.
//!
//! Edges join blocks into chains, the most valuable edge first. A jump that falls through
//! disappears, while a conditional branch is merely not taken, so its edges count for less. This
//! rotates a loop that ends in a jump:
//!
//! ```text
//! head: branch exit; body; jump head  =>  jump head; body; head: branch body
//! ```
//!
//! Chains keep to the order of the source, with the cold ones last. Sorting the edges is the only
//! step that is not linear.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use super::jump_target;
use crate::Context;
use crate::analysis::Structure;
use crate::machine::MachineFunction;

/// What an edge of a conditional branch is worth, beside a jump that runs as often.
const CONDITIONAL_SHARE: f32 = 0.5;
/// A chain is cold if none of its blocks runs this often for each call.
const COLD_FREQUENCY: f32 = 0.02;
/// A block is aligned only if it runs this often for each call.
const ALIGNED_FREQUENCY: f32 = 4.0;
/// A block is aligned only if backward branches make up this share of its entries.
const ALIGNED_BACKWARD_SHARE: f32 = 0.8;

/// An edge that could fall through.
struct Candidate {
    /// How much that would save. It is never negative.
    value: f32,
    source: BlockId,
    target: BlockId,
}

impl Candidate {
    /// Puts greater values first, and breaks ties by the blocks. Positive floats are ordered like
    /// their bits, and one number is quicker to compare than three.
    fn sort_key(&self) -> u128 {
        u128::from(!self.value.to_bits()) << 64
            | u128::from(self.source.0) << 32
            | u128::from(self.target.0)
    }
}

/// A block's place in its chain.
#[derive(Clone, Copy)]
struct Link {
    next: Option<BlockId>,
    is_first: bool,
    /// For the first and the last block of a chain: its other end.
    other_end: BlockId,
}

#[derive(Default)]
pub struct Placer {
    candidates: Vec<Candidate>,
    links: IndexVec<BlockId, Link>,
    positions: IndexVec<BlockId, usize>,
    cold: Vec<BlockId>,
}

impl Placer {
    /// Also drops unreachable blocks, and leaves `structure` up to date.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        structure: &mut Structure,
        context: &Context,
    ) {
        if function.layout.len() == 1 && function.blocks[BlockId::ENTRY].successors.is_empty() {
            return;
        }
        structure.compute(function);
        self.collect_candidates(function, structure, context);
        self.form_chains(function);
        self.remove_unreachable(function, structure);
        self.arrange(function, structure);
        if !context.attributes.optimize_for_size && !context.attributes.is_cold {
            self.align_loops(function, structure, context.target.loop_alignment_log2());
        }
    }

    fn collect_candidates(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        let jump_opcode = context.target.jump_opcode();
        self.candidates.clear();
        for &source in structure.order() {
            if jump_target(function, source, jump_opcode).is_none() {
                continue;
            }
            let successors = function.blocks[source].successors.iter();
            let edges = successors.filter(|edge| edge.kind == EdgeKind::Normal);
            let is_conditional = edges.clone().count() > 1;
            let share = if is_conditional {
                CONDITIONAL_SHARE
            } else {
                1.0
            };
            for edge in edges {
                // A loop that ends in a conditional branch needs no rotation.
                if !(is_conditional && closes_loop(function, structure, source, edge.target)) {
                    self.candidates.push(Candidate {
                        value: structure.frequencies[source] * edge.probability * share,
                        source,
                        target: edge.target,
                    });
                }
            }
        }
        self.candidates.sort_unstable_by_key(Candidate::sort_key);
    }

    /// Takes each candidate that leads from the end of one chain to the start of another.
    fn form_chains(&mut self, function: &MachineFunction) {
        let alone = |block| Link {
            next: None,
            is_first: true,
            other_end: block,
        };
        self.links.clear();
        self.links.raw.extend(function.blocks.indices().map(alone));
        for &Candidate { source, target, .. } in &self.candidates {
            let tail = self.links[source];
            let head = self.links[target];
            if tail.next.is_none() && head.is_first && tail.other_end != target {
                self.links[source].next = Some(target);
                self.links[target].is_first = false;
                self.links[tail.other_end].other_end = head.other_end;
                self.links[head.other_end].other_end = tail.other_end;
            }
        }
    }

    /// Empties the unreachable blocks. One whose address is taken stays, as a cold block.
    fn remove_unreachable(&mut self, function: &mut MachineFunction, structure: &Structure) {
        self.cold.clear();
        for &id in &function.layout {
            if !structure.flow.is_reachable(id) {
                let block = &mut function.blocks[id];
                block.instructions = Default::default();
                block.successors.clear();
                if block.label.is_some() {
                    self.cold.push(id);
                }
            }
        }
    }

    fn arrange(&mut self, function: &mut MachineFunction, structure: &Structure) {
        let is_cold = |block| structure.frequencies[block] < COLD_FREQUENCY;
        function.layout.clear();
        for &first in structure.order() {
            if !self.links[first].is_first {
                continue;
            }
            let chain = std::iter::successors(Some(first), |&block| self.links[block].next);
            if chain.clone().all(is_cold) {
                self.cold.extend(chain);
            } else {
                function.layout.extend(chain);
            }
        }
        function.layout.append(&mut self.cold);
    }

    /// Aligns the blocks that are mostly entered by a hot backward branch, so that the padding
    /// seldom runs.
    fn align_loops(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        alignment_log2: u8,
    ) {
        self.positions.reset(function.blocks.len(), 0);
        for (position, &block) in function.layout.iter().enumerate() {
            self.positions[block] = position;
        }
        for &block in structure.order() {
            let frequency = structure.frequencies[block];
            if frequency < ALIGNED_FREQUENCY || structure.loops.innermost(block).is_none() {
                continue;
            }
            let edges = structure.incoming(block).iter();
            let backward_frequency: f32 = edges
                .filter(|edge| self.positions[edge.source] >= self.positions[block])
                .map(|&edge| structure.edge_frequency(function, edge))
                .sum();
            if backward_frequency >= ALIGNED_BACKWARD_SHARE * frequency {
                function.blocks[block].alignment_log2 = alignment_log2;
            }
        }
    }
}

/// Whether an edge leads back to the header of a loop: directly, or from an exit test through one
/// last block.
fn closes_loop(
    function: &MachineFunction,
    structure: &Structure,
    source: BlockId,
    target: BlockId,
) -> bool {
    let loops = &structure.loops;
    let around = |header| {
        loops
            .headed_by(header)
            .filter(|&id| loops.contains(id, source))
    };
    let exits = |id| {
        function.blocks[source]
            .successors
            .iter()
            .any(|it| !loops.contains(id, it.target))
    };
    around(target).is_some()
        || matches!(&function.blocks[target].successors[..], [only] if around(only.target).is_some_and(exits))
            && structure.incoming(target).len() == 1
}
