//! Moves each instruction to the coldest place that still dominates its uses.
//!
//! ```text
//! x = a + 1; branch b, c    c: use x  =>  branch b, c    c: x = a + 1; use x
//! ```
//!
//! One walk runs backwards through the function, so the final places of an instruction's users are
//! known when it is reached, and whole expressions sink together. The place is the top of a block
//! on the dominator path to the uses, or an edge whose phis are the only users, which is then
//! split. An instruction never enters a loop. Only one with at most one input goes further than a
//! direct successor, since that cannot raise the register pressure; a load does not either, and
//! passes no store. The flags are dead at the top of every block.

mod reasons;
mod steps;

use rcc_ir::{BlockId, EdgeKind, IndexVec};
use rustc_hash::{FxHashMap, FxHashSet};

use self::reasons::Decision;
use self::steps::Feed;
use super::{first_result, inputs, movable_result};
use crate::Context;
use crate::analysis::{Incoming, Structure};
use crate::machine::{Effects, Instruction, MachineFunction, Redirector, Virtual};
use crate::trace::{count, is_traced};

/// A place must run less than this share as often as the instruction does now.
const LEAST_GAIN: f32 = 0.97;
/// Splitting an edge usually adds a jump to it.
const SPLIT_FACTOR: f32 = 1.8;
/// How many blocks above the uses are considered.
const MAX_CLIMB: usize = 16;
/// An edge is likely if it has this probability.
const LIKELY: f32 = 0.8;

/// A block, or one of the edges that leave it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Spot {
    block: BlockId,
    /// A position among the block's successors.
    edge: Option<u32>,
}

impl From<BlockId> for Spot {
    fn from(block: BlockId) -> Self {
        Self { block, edge: None }
    }
}

#[derive(Default)]
pub struct Sinker {
    /// The lowest spot that dominates the uses seen so far.
    uses: IndexVec<Virtual, Option<Spot>>,
    /// For the registers that a back edge passes to a phi: how they do so.
    feeds: FxHashMap<Virtual, Feed>,
    /// The instructions that move, with users before the instructions that they depend on.
    sunk: Vec<(Spot, Instruction)>,
    /// The edges that will be split.
    split: FxHashSet<Spot>,
    redirector: Redirector,
    code: Vec<Instruction>,
}

impl Sinker {
    /// Keeps `structure` up to date.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        structure: &mut Structure,
        context: &Context,
    ) {
        if structure.order().len() < 2 {
            return;
        }
        self.uses.reset(function.classes.len(), None);
        self.sunk.clear();
        self.split.clear();
        if !self.feeds.is_empty() {
            self.feeds = FxHashMap::default();
        }
        for &block in structure.order().iter().rev() {
            self.note_back_edge(function, block, structure);
            self.note_arguments(function, block, structure);
            self.walk(function, block, structure, context);
        }
        count("machine-sink", "instructions sunk", self.sunk.len());
        self.insert_sunk(function, context);
        if !self.split.is_empty() {
            self.redirector.finish(function);
            structure.compute(function);
        }
    }

    /// Puts the sunk instructions at the tops of their blocks, and makes blocks of edges.
    fn insert_sunk(&mut self, function: &mut MachineFunction, context: &Context) {
        self.sunk.reverse();
        self.sunk.sort_by_key(|&(spot, _)| spot);
        for group in self.sunk.chunk_by(|a, b| a.0 == b.0) {
            let Spot { block, edge } = group[0].0;
            let block = edge.map_or(block, |position| {
                self.redirector.split_edge(
                    function,
                    block,
                    position as usize,
                    |function, to, location| context.target.jump(function, to, location),
                )
            });
            self.code.clear();
            self.code
                .extend(group.iter().map(|&(_, instruction)| instruction));
            self.code.extend_from_slice(function.code(block));
            function.set_code(block, &self.code);
        }
    }

    /// Counts the arguments of phis as uses on their edges, where those can hold code.
    fn note_arguments(
        &mut self,
        function: &MachineFunction,
        block: BlockId,
        structure: &Structure,
    ) {
        let successors = &function.blocks[block].successors;
        for (edge, position) in successors.iter().zip(0..) {
            let can_split =
                edge.kind == EdgeKind::Normal || !structure.has_rigid_entry(edge.target);
            let spot = Spot {
                block,
                edge: (successors.len() > 1 && can_split).then_some(position),
            };
            for &argument in function.arguments(edge) {
                self.note_use(argument, spot, structure);
            }
        }
    }

    /// Takes the instructions that should sink out of `block`, and notes the uses of all.
    fn walk(
        &mut self,
        function: &mut MachineFunction,
        block: BlockId,
        structure: &Structure,
        context: &Context,
    ) {
        let is_traced = is_traced!(SINKING);
        let span = function.blocks[block].instructions;
        let mut first_kept = span.end;
        let mut are_flags_live = false;
        let mut tolerated = Effects::LOADS | Effects::TRAPS;
        for position in span.range().rev() {
            let instruction = function.instructions[position];
            tolerated.set(Effects::WRITES_FLAGS, !are_flags_live);
            let destination = if let Some(result) = first_result(function, instruction)
                && let Some(uses) = self.uses[result]
                && uses != block.into()
                && movable_result(function, instruction, tolerated).is_some()
            {
                match self.place_step(function, instruction, result, uses) {
                    Some(decided) => decided,
                    None => self.destination(function, instruction, block, uses, structure),
                }
            } else {
                None
            };
            if is_traced {
                let decision = Decision {
                    instruction,
                    home: block,
                    tolerated,
                    destination,
                };
                self.explain(decision, function, structure, context);
            }
            if let Some(spot) = destination {
                self.sunk.push((spot, crate::debug::displace(instruction)));
                self.split.extend(spot.edge.map(|_| spot));
            } else {
                first_kept -= 1;
                function.instructions[first_kept as usize] = instruction;
                are_flags_live = instruction.flags_live_before(are_flags_live);
                if instruction.has(Effects::STORES | Effects::ORDERED | Effects::CALL) {
                    tolerated.remove(Effects::LOADS);
                }
            }
            let spot = destination.unwrap_or(block.into());
            inputs(function, instruction).for_each(|input| self.note_use(input, spot, structure));
        }
        function.blocks[block].instructions.start = first_kept;
    }

    #[inline]
    fn note_use(&mut self, register: Virtual, spot: Spot, structure: &Structure) {
        self.uses[register] = Some(match self.uses[register] {
            Some(known) if known != spot => {
                structure.dominators.common(known.block, spot.block).into()
            }
            _ => spot,
        });
    }

    /// The coldest spot between `home` and `uses` that may take the instruction, if that gains
    /// enough.
    fn destination(
        &self,
        function: &MachineFunction,
        instruction: Instruction,
        home: BlockId,
        uses: Spot,
        structure: &Structure,
    ) -> Option<Spot> {
        let must_stay_near = must_stay_near(function, instruction);
        let enters_no_loop = |block| {
            structure
                .loops
                .innermost(block)
                .is_none_or(|id| structure.loops.contains(id, home))
        };
        let mut best = None;
        let mut limit = structure.frequencies[home] * LEAST_GAIN;
        if let Some(position) = uses.edge
            && (uses.block == home || (!must_stay_near && enters_no_loop(uses.block)))
        {
            let factor = if self.split.contains(&uses) {
                1.0
            } else {
                SPLIT_FACTOR
            };
            let edge = Incoming {
                source: uses.block,
                position,
            };
            let cost = factor * structure.edge_frequency(function, edge);
            if cost < limit
                || (uses.block == home && joins_for_free(function, instruction, uses, structure))
            {
                best = Some(uses);
                limit = cost.min(limit);
            }
        }
        let path = std::iter::successors(Some(uses.block), |&block| {
            structure.dominators.parent(block)
        });
        for block in path.take_while(|&block| block != home).take(MAX_CLIMB) {
            let is_near = || matches!(structure.incoming(block), [only] if only.source == home);
            if structure.frequencies[block] < limit
                && (!must_stay_near || is_near())
                && enters_no_loop(block)
            {
                best = Some(block.into());
                limit = structure.frequencies[block] * LEAST_GAIN;
            }
        }
        best
    }
}

/// Whether the instruction may go no further than a direct successor.
fn must_stay_near(function: &MachineFunction, instruction: Instruction) -> bool {
    instruction.has(Effects::LOADS) || inputs(function, instruction).count() > 1
}

/// Whether a constant should go on a likely forward edge. The other way is out of line and jumps
/// back anyway, and the phi's register stays free for longer.
fn joins_for_free(
    function: &MachineFunction,
    instruction: Instruction,
    spot: Spot,
    structure: &Structure,
) -> bool {
    let Some(position) = spot.edge else {
        return false;
    };
    let edge = &function.blocks[spot.block].successors[position as usize];
    let all_entries = structure.frequencies[edge.target];
    let other_entries = all_entries - structure.frequencies[spot.block] * edge.probability;
    edge.probability >= LIKELY
        && other_entries < all_entries * (1.0 - LIKELY)
        && structure.loops.headed_by(edge.target).is_none()
        && function.is_rematerializable(instruction)
}
