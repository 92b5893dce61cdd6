//! The control flow of a machine function: order, dominators, loops, and how often each block runs.

use std::ops::Range;

use rcc_ir::{BlockId, ControlFlow, Dominators, EdgeKind, IndexVec};

use super::loops::Loops;
use super::{Groups, LoopId};
use crate::machine::{MachineFunction, Successor};

/// How likely a branch is to leave its loop, when nothing better is known.
const EXIT_PROBABILITY: f32 = 0.04;
/// No loop is taken to run more often for each entry.
const MAX_TRIPS: f32 = 256.0;
/// Keeps frequencies positive, since they are divided by.
const MIN_FREQUENCY: f32 = 1e-9;
/// A block that runs in a smaller share of the calls is rare.
const RARE_FREQUENCY: f32 = 0.3;
/// A probability of leaving a loop that lies in this range looks like a mere guess: for a branch
/// with two successors, and for one with more.
const GUESSES_OF_BRANCH: Range<f32> = 0.29..0.71;
const GUESSES_OF_SWITCH: Range<f32> = 0.1..0.71;
/// A block with this rigidity has an edge that cannot be split. One indirect edge alone can be,
/// since its label can pass to the new block.
const RIGID: u8 = 2;

/// An edge, seen from its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incoming {
    pub source: BlockId,
    /// Its position among the successors of `source`.
    pub position: u32,
}

impl Incoming {
    #[inline]
    pub fn edge(self, function: &MachineFunction) -> &Successor {
        &function.blocks[self.source].successors[self.position as usize]
    }
}

#[derive(Default)]
pub struct Structure {
    pub flow: ControlFlow,
    pub dominators: Dominators,
    pub loops: Loops,
    /// If some cycle has several entries: the loops, and such cycles too.
    cycles: Option<Box<Loops>>,
    /// How often each block runs for one call of the function.
    pub frequencies: IndexVec<BlockId, f32>,
    incoming: Groups<BlockId, Incoming>,
    /// For each block: how far the edges into it go towards `RIGID`.
    rigidity: IndexVec<BlockId, u8>,
    /// How often the header of each loop runs for one entry.
    trips: IndexVec<LoopId, f32>,
}

impl Structure {
    /// Analyses `function`. It also makes its loop exits unlikely, where their probabilities look
    /// like mere guesses, and marks its rare blocks.
    pub fn compute(&mut self, function: &mut MachineFunction) {
        self.find_shape(function);
        for &source in self.flow.reverse_postorder() {
            if let Some(id) = self.cycles().innermost(source) {
                discourage_exits(&mut function.blocks[source].successors, |target| {
                    !self.cycles().contains(id, target)
                });
            }
        }
        self.find_frequencies(function);
        for (block, &frequency) in function.blocks.raw.iter_mut().zip(&self.frequencies.raw) {
            block.is_rare = frequency < RARE_FREQUENCY;
        }
    }

    /// Finds what `compute` found, from the function that it left.
    pub fn describe(&mut self, function: &MachineFunction) {
        self.find_shape(function);
        self.find_frequencies(function);
    }

    fn find_shape(&mut self, function: &MachineFunction) {
        let block_count = function.blocks.len();
        self.flow.compute(block_count, |block| {
            function.blocks[block]
                .successors
                .iter()
                .map(|edge| edge.target)
        });
        self.dominators.compute(&self.flow);
        self.loops
            .compute(block_count, &self.flow, |latch, header| {
                self.dominators.dominates(header, latch)
            });
        let retreats = |source, target| self.flow.position(target) <= self.flow.position(source);
        let mut is_irreducible = false;
        self.rigidity.reset(block_count, 0);
        for &source in self.flow.reverse_postorder() {
            for (edge, position) in function.blocks[source].successors.iter().zip(0..) {
                self.incoming
                    .add(edge.target, Incoming { source, position });
                is_irreducible |= retreats(source, edge.target)
                    && !self.dominators.dominates(edge.target, source);
                let weight = match edge.kind {
                    EdgeKind::Normal => 0,
                    EdgeKind::Indirect => 1,
                    EdgeKind::Unwind => RIGID,
                };
                self.rigidity[edge.target] = self.rigidity[edge.target].saturating_add(weight);
            }
        }
        self.incoming.group(block_count);
        self.cycles = is_irreducible.then(Box::default);
        if let Some(cycles) = &mut self.cycles {
            cycles.compute(block_count, &self.flow, retreats);
        }
    }

    /// The loops by which frequencies are guessed.
    fn cycles(&self) -> &Loops {
        self.cycles.as_deref().unwrap_or(&self.loops)
    }

    fn find_frequencies(&mut self, function: &MachineFunction) {
        let mut frequencies = std::mem::take(&mut self.frequencies);
        frequencies.reset(function.blocks.len(), 0.0);
        self.trips.reset(self.cycles().all.len(), 1.0);
        for id in self.cycles().all.indices() {
            let blocks = self.cycles().blocks(id);
            let returning = self.propagate(function, blocks, &mut frequencies);
            // A side entry of another loop must bring nothing into that.
            blocks.iter().for_each(|&block| frequencies[block] = 0.0);
            self.trips[id] = 1.0 / (1.0 - returning).max(1.0 / MAX_TRIPS);
        }
        self.propagate(function, self.order(), &mut frequencies);
        self.frequencies = frequencies;
    }

    /// Finds how often each of `blocks` runs if the first runs once. Returns how often control
    /// comes back to that.
    fn propagate(
        &self,
        function: &MachineFunction,
        blocks: &[BlockId],
        frequencies: &mut IndexVec<BlockId, f32>,
    ) -> f32 {
        let Some((&first, rest)) = blocks.split_first() else {
            return 0.0;
        };
        let arriving =
            |frequencies: &IndexVec<BlockId, f32>, block: BlockId, is_forward: bool| -> f32 {
                let edges = self.incoming(block).iter();
                edges
                    .filter(|edge| {
                        (self.flow.position(edge.source) < self.flow.position(block)) == is_forward
                    })
                    .map(|edge| frequencies[edge.source] * edge.edge(function).probability)
                    .sum()
            };
        frequencies[first] = 1.0;
        for &block in rest {
            let trips = self
                .cycles()
                .headed_by(block)
                .map_or(1.0, |id| self.trips[id]);
            frequencies[block] = (arriving(frequencies, block, true) * trips).max(MIN_FREQUENCY);
        }
        arriving(frequencies, first, false)
    }

    /// The reachable blocks, each before its successors except along back edges.
    #[inline]
    pub fn order(&self) -> &[BlockId] {
        self.flow.reverse_postorder()
    }

    #[inline]
    pub fn incoming(&self, block: BlockId) -> &[Incoming] {
        self.incoming.of(block)
    }

    #[inline]
    pub fn edge_frequency(&self, function: &MachineFunction, edge: Incoming) -> f32 {
        self.frequencies[edge.source] * edge.edge(function).probability
    }

    /// Whether some edge into `block` has no place for code of its own.
    #[inline]
    pub fn has_rigid_entry(&self, block: BlockId) -> bool {
        self.rigidity[block] >= RIGID
    }
}

fn discourage_exits(successors: &mut [Successor], is_exit: impl Fn(BlockId) -> bool) {
    let guesses = match successors.len() {
        0 | 1 => return,
        2 => GUESSES_OF_BRANCH,
        _ => GUESSES_OF_SWITCH,
    };
    let leaving: f32 = successors
        .iter()
        .filter(|edge| is_exit(edge.target))
        .map(|edge| edge.probability)
        .sum();
    if guesses.contains(&leaving) {
        for edge in successors {
            edge.probability *= if is_exit(edge.target) {
                EXIT_PROBABILITY / leaving
            } else {
                (1.0 - EXIT_PROBABILITY) / (1.0 - leaving)
            };
        }
    }
}
