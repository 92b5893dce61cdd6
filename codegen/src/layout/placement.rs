//! Orders the blocks so that the hottest edges fall through.
//!
//! Edges join blocks into chains, most valuable first. A jump that falls through disappears, while
//! a conditional branch is only not taken, so it counts for less. A loop that ends in a jump is
//! thereby rotated: its back edge falls through, and it is cut at a conditional branch. Chains keep
//! to the order of the source, with the cold ones last.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use super::jump_target;
use crate::Context;
use crate::analysis::Structure;
use crate::machine::MachineFunction;

const CONDITIONAL_SHARE: f32 = 0.5;
/// A chain is cold if none of its blocks runs this often for each call.
const COLD_FREQUENCY: f32 = 0.02;

#[derive(Clone, Copy)]
struct Link {
    next: Option<BlockId>,
    is_first: bool,
    /// For the first and the last block of a chain: its other end.
    other_end: BlockId,
}

#[derive(Default)]
pub struct Placer {
    /// With their values, which are positive and so ordered like their bits.
    edges: Vec<(f32, BlockId, BlockId)>,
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
        self.collect_edges(function, structure, context);
        self.form_chains(function);
        self.arrange(function, structure);
        if !context.attributes.optimize_for_size && !context.attributes.is_cold {
            self.align_loops(function, structure, context.target.loop_alignment_log2());
        }
    }

    fn collect_edges(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        let jump_opcode = context.target.jump_opcode();
        self.edges.clear();
        for &block in structure
            .order()
            .iter()
            .filter(|&&block| jump_target(function, block, jump_opcode).is_some())
        {
            let edges = function.blocks[block]
                .successors
                .iter()
                .filter(|edge| edge.kind == EdgeKind::Normal);
            let is_conditional = edges.clone().count() > 1;
            for edge in edges {
                let closes_loop = structure
                    .loops
                    .headed_by(edge.target)
                    .is_some_and(|id| structure.loops.contains(id, block));
                if !(is_conditional && closes_loop) {
                    let share = if is_conditional {
                        CONDITIONAL_SHARE
                    } else {
                        1.0
                    };
                    let value = structure.frequencies[block] * edge.probability * share;
                    self.edges.push((value, block, edge.target));
                }
            }
        }
        // One number is quicker to compare than three.
        self.edges.sort_unstable_by_key(|&(value, source, target)| {
            u128::from(!value.to_bits()) << 64 | u128::from(source.0) << 32 | u128::from(target.0)
        });
    }

    fn form_chains(&mut self, function: &MachineFunction) {
        self.links.clear();
        self.links
            .raw
            .extend(function.blocks.indices().map(|block| Link {
                next: None,
                is_first: true,
                other_end: block,
            }));
        for &(_, source, target) in &self.edges {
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

    fn arrange(&mut self, function: &mut MachineFunction, structure: &Structure) {
        self.cold.clear();
        for block in function
            .layout
            .drain(..)
            .filter(|&block| !structure.flow.is_reachable(block))
        {
            let unreachable = &mut function.blocks[block];
            unreachable.instructions = Default::default();
            unreachable.successors.clear();
            self.cold.extend(unreachable.label.map(|_| block));
        }
        for &first in structure
            .order()
            .iter()
            .filter(|&&block| self.links[block].is_first)
        {
            let chain = std::iter::successors(Some(first), |&block| self.links[block].next);
            let is_cold = chain
                .clone()
                .all(|block| structure.frequencies[block] < COLD_FREQUENCY);
            if is_cold {
                &mut self.cold
            } else {
                &mut function.layout
            }
            .extend(chain);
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
        const LEAST_FREQUENCY: f32 = 4.0;
        const LEAST_BACKWARD_SHARE: f32 = 0.8;
        self.positions.reset(function.blocks.len(), 0);
        function
            .layout
            .iter()
            .enumerate()
            .for_each(|(position, &block)| self.positions[block] = position);
        for &block in structure
            .order()
            .iter()
            .filter(|&&block| structure.frequencies[block] >= LEAST_FREQUENCY)
        {
            let backward = structure
                .incoming(block)
                .iter()
                .filter(|edge| self.positions[edge.source] >= self.positions[block]);
            let frequency: f32 = backward
                .map(|&edge| structure.edge_frequency(function, edge))
                .sum();
            if frequency >= LEAST_BACKWARD_SHARE * structure.frequencies[block]
                && structure.loops.innermost(block).is_some()
            {
                function.blocks[block].alignment_log2 = alignment_log2;
            }
        }
    }
}
