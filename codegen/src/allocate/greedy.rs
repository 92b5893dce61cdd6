//! The optimising allocator: a priority queue of pieces, with eviction and splitting.
//!
//! Whole variables go first, the long ones before the local ones. A piece takes a free register,
//! preferring those of its partners; or evicts lighter pieces; or waits until the other variables
//! have had their turn and is then split: by regions (`regions.rs`), what remains into clusters of
//! uses, and at last into single uses (`spill.rs`). No code changes until all is decided
//! (`rewrite.rs`).
//!
//! It ends because a piece evicts only lighter ones, is evicted only a few times before it is
//! split, and descends from a bounded number of splits. Region splitting, the only step that is not
//! about linear, also has a budget. Every other step costs the length of a piece, and the analysis
//! of intervals bounds the sum of those: what it has bound to memory never enters the queue as a
//! whole, but only as clusters of uses that lie close together.

mod room;

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::coalesce::Coalescer;
use super::editor::Editor;
use super::out_of_registers;
use super::pieces::{Access, Piece, PieceId, Pieces, Problem, Stage};
use super::regions::Regions;
use super::rewrite::Rewriter;
use super::spill::Spiller;
use crate::analysis::{Intervals, Range, Structure};
use crate::inspect::list_intervals;
use crate::machine::{Effects, MachineFunction, Register, RegisterSet, Virtual};
use crate::trace::{count, trace};
use crate::{Context, Error};

/// What the first use of a callee-saved register costs, in instructions for each call of the
/// function.
pub(super) const SAVE_COST: f32 = 1.5;
const MAX_EVICTIONS: u8 = 4;
const MAX_GENERATIONS: u8 = 8;
const SPLIT_STEPS_PER_POINT: usize = 8;
const SPLIT_STEPS_AT_LEAST: usize = 10_000;

type Victims = SmallVec<[PieceId; 8]>;

/// Its methods are passes, to be run in order with no change to the code in between.
#[derive(Default)]
pub struct GreedyAllocator {
    pub(super) intervals: Intervals,
    coalescer: Coalescer,
    assigner: Assigner,
    rewriter: Rewriter,
}

impl GreedyAllocator {
    pub fn find_intervals(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        self.intervals
            .compute(function, structure, context.target.descriptions());
        trace!(
            INTERVALS,
            "{}",
            list_intervals(
                "before coalescing",
                function,
                structure,
                &self.intervals,
                context
            )
        );
    }

    pub fn coalesce(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        self.coalescer.run(
            function,
            structure,
            &mut self.intervals,
            context.target.descriptions(),
        );
        trace!(
            INTERVALS,
            "{}",
            list_intervals(
                "after coalescing",
                function,
                structure,
                &self.intervals,
                context
            )
        );
    }

    /// The registers of each variable that has several, its leader first.
    pub fn joined(&self) -> Vec<Vec<Virtual>> {
        self.coalescer.joined()
    }

    /// Stands for the two passes before `allocate`, given what `joined` said after them.
    pub fn restore(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        joined: &[Vec<Virtual>],
        context: &Context,
    ) -> Result<(), Error> {
        self.find_intervals(function, structure, context);
        let descriptions = context.target.descriptions();
        let outcome = self.coalescer.restore(
            function,
            structure,
            &mut self.intervals,
            joined,
            descriptions,
        );
        if outcome.is_ok() || !self.intervals.is_crowded {
            return outcome;
        }
        // A file may list any joins that exact intervals allow.
        self.intervals
            .compute_exactly(function, structure, descriptions);
        self.coalescer.restore(
            function,
            structure,
            &mut self.intervals,
            joined,
            descriptions,
        )
    }

    /// Decides where each variable is at each point, and then rewrites the code.
    pub fn allocate(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        editor: &mut Editor,
        context: &Context,
    ) -> Result<(), Error> {
        let problem = Problem::new(
            function,
            structure,
            &self.intervals,
            &self.coalescer,
            context,
        );
        self.assigner.run(function, &problem)?;
        trace!(ASSIGNMENT, "{}", self.chart(function, context));
        editor.begin(context);
        self.rewriter
            .run(function, &self.assigner.pieces, &problem, editor)
    }

    pub(super) fn pieces(&self) -> &Pieces {
        &self.assigner.pieces
    }
}

#[derive(Default)]
struct Assigner {
    pieces: Pieces,
    /// Priorities, with the piece in the low half.
    queue: BinaryHeap<u64>,
    regions: Regions,
    spiller: Spiller,
    split_steps: usize,
    loop_ranges: Vec<Range>,
}

impl Assigner {
    fn run(&mut self, function: &mut MachineFunction, problem: &Problem) -> Result<(), Error> {
        let end = problem.intervals.numbering.end();
        self.pieces.build(function, problem);
        self.spiller.reset(end);
        self.split_steps = SPLIT_STEPS_AT_LEAST + SPLIT_STEPS_PER_POINT * end.0 as usize;
        self.queue.clear();
        for id in self.pieces.all.indices() {
            if self.is_better_redone(id) {
                self.spiller.spill(id, &mut self.pieces, function, problem);
            } else if problem.is_memory_bound(self.pieces.all[id].variable) {
                let known = self.pieces.all.len();
                self.spiller
                    .cluster(id, &mut self.pieces, function, problem);
                self.enqueue_from(known, problem);
            } else {
                self.enqueue(id, problem);
            }
        }
        while let Some(entry) = self.queue.pop() {
            let known = self.pieces.all.len();
            self.place(PieceId(!(entry as u32)), function, problem)?;
            self.enqueue_from(known, problem);
        }
        Ok(())
    }

    /// Enqueues the pieces after the first `known` that have no register yet.
    #[inline]
    fn enqueue_from(&mut self, known: usize, problem: &Problem) {
        for id in (known as u32..self.pieces.all.len() as u32).map(PieceId) {
            if self.pieces.all[id].register.is_none() {
                self.enqueue(id, problem);
            }
        }
    }

    /// Whether the piece is a cheap constant that is only copied, so that each copy may as well
    /// compute it.
    fn is_better_redone(&self, id: PieceId) -> bool {
        let recipe = self.pieces.variables[self.pieces.all[id].variable].recipe;
        let mut reads = self
            .pieces
            .uses_of(id)
            .iter()
            .filter(|used| used.access.contains(Access::READS));
        recipe.is_some_and(|recipe| recipe.has(Effects::CHEAP))
            && reads.all(|used| !used.access.contains(Access::NEEDS_REGISTER))
    }

    fn enqueue(&mut self, id: PieceId, problem: &Problem) {
        const KEY_BITS: u32 = 29;
        const MAX_KEY: u32 = (1 << KEY_BITS) - 1;
        let piece = &self.pieces.all[id];
        let ranges = self.pieces.ranges_of(id);
        // Positive floats are ordered like their bits.
        let by_cost = piece.cost.to_bits() >> (31 - KEY_BITS);
        let (tier, key) = match piece.stage {
            Stage::Minimal => (7, 0),
            Stage::Fresh => {
                let numbering = &problem.intervals.numbering;
                let is_local = matches!(ranges, [only] if only.end < numbering.range(numbering.block(only.start)).end);
                let is_hinted = self
                    .pieces
                    .uses_of(id)
                    .iter()
                    .any(|used| used.partners[0].is_tracked_physical());
                let key = if is_local {
                    MAX_KEY.saturating_sub(ranges[0].start.0)
                } else {
                    ranges.iter().map(|range| range.len()).sum()
                };
                (3 + u32::from(!is_local) + 2 * u32::from(is_hinted), key)
            }
            Stage::Cluster => (2, by_cost),
            Stage::Splittable | Stage::Remainder => (1, by_cost),
        };
        self.queue
            .push(u64::from(tier << KEY_BITS | key.min(MAX_KEY)) << 32 | u64::from(!id.0));
    }

    fn place(
        &mut self,
        id: PieceId,
        function: &mut MachineFunction,
        problem: &Problem,
    ) -> Result<(), Error> {
        let Piece {
            stage, generation, ..
        } = self.pieces.all[id];
        if stage != Stage::Remainder {
            let may_evict = stage != Stage::Splittable;
            let free = self.free_register(id, problem);
            if let Some(register) =
                free.or_else(|| may_evict.then(|| self.evict_for(id, problem)).flatten())
            {
                trace!(
                    ASSIGNMENT,
                    "assigning ${} to {}",
                    problem.allocatable.file.name(register),
                    self.pieces.describe(id)
                );
                self.pieces.assign(id, register);
                return Ok(());
            }
        }
        trace!(
            ASSIGNMENT,
            "no register for {}: {}",
            self.pieces.describe(id),
            stage.remedy()
        );
        match stage {
            Stage::Fresh => {
                self.pieces.all[id].stage = Stage::Splittable;
                self.enqueue(id, problem);
            }
            Stage::Splittable | Stage::Remainder => {
                if generation >= MAX_GENERATIONS || !self.split_by_regions(id, function, problem) {
                    self.spiller
                        .cluster(id, &mut self.pieces, function, problem);
                }
            }
            Stage::Cluster => self.spiller.spill(id, &mut self.pieces, function, problem),
            Stage::Minimal => return Err(out_of_registers()),
        }
        Ok(())
    }

    fn free_register(&self, id: PieceId, problem: &Problem) -> Option<Register> {
        let piece = &self.pieces.all[id];
        let ranges = self.pieces.ranges_of(id);
        let class = problem.coalescer.class(piece.variable);
        let free = self
            .pieces
            .occupancy
            .free(ranges, class, problem.allocatable.of(class.bank));
        if free.is_empty() {
            return None;
        }
        let paid = free & self.pieces.paid;
        if paid.is_empty()
            && piece.cost < SAVE_COST
            && ranges
                .iter()
                .any(|&range| self.pieces.occupancy.crosses_call(range))
        {
            return None;
        }
        let among = if paid.is_empty() { free } else { paid };
        self.pieces
            .best_hint(id, among)
            .or_else(|| problem.allocatable.in_order(class.bank, among).next())
    }

    /// Frees the register whose heaviest piece is lightest, if that is lighter than this one.
    fn evict_for(&mut self, id: PieceId, problem: &Problem) -> Option<Register> {
        const MAX_VICTIMS: usize = 10;
        let piece = &self.pieces.all[id];
        let ranges = self.pieces.ranges_of(id);
        let class = problem.coalescer.class(piece.variable);
        let candidates = self.pieces.occupancy.evictable(
            ranges,
            class,
            problem.allocatable.of(class.bank) & self.pieces.paid,
        );
        let mut limit = piece.weight;
        let mut best = None;
        for register in problem.allocatable.in_order(class.bank, candidates) {
            let mut victims = Victims::new();
            let mut heaviest = 0.0f32;
            let is_possible = self.pieces.occupancy.all_owners(register, ranges, |owner| {
                heaviest = heaviest.max(self.pieces.all[owner].weight);
                if !victims.contains(&owner) {
                    victims.push(owner);
                }
                heaviest < limit && victims.len() <= MAX_VICTIMS
            });
            if is_possible {
                limit = heaviest;
                best = Some((register, victims));
            }
        }
        let (register, victims) = best?;
        victims
            .into_iter()
            .for_each(|victim| self.evict(victim, false, problem));
        Some(register)
    }

    fn evict(&mut self, id: PieceId, must_split: bool, problem: &Problem) {
        trace!(ASSIGNMENT, "evicting {}", self.pieces.describe(id));
        count("greedy", "evictions", 1);
        self.pieces.unassign(id);
        let piece = &mut self.pieces.all[id];
        piece.evictions = piece.evictions.saturating_add(1);
        if piece.stage == Stage::Fresh && (must_split || piece.evictions >= MAX_EVICTIONS) {
            piece.stage = Stage::Splittable;
        }
        self.enqueue(id, problem);
    }

    fn split_by_regions(
        &mut self,
        id: PieceId,
        function: &mut MachineFunction,
        problem: &Problem,
    ) -> bool {
        if self.split_steps == 0 || !self.is_worth_splitting(id) {
            return false;
        }
        if self.pieces.all[id].generation < 3 {
            for hot in self.hottest_loops(id, problem) {
                self.make_room(id, hot, problem);
            }
        }
        let is_split = self.regions.split(id, &mut self.pieces, function, problem);
        self.split_steps = self.split_steps.saturating_sub(self.regions.steps());
        if is_split {
            count("greedy", "splits by regions", 1);
            self.spiller.leave_home(
                self.pieces.all[id].variable,
                &mut self.pieces,
                function,
                problem,
            );
        }
        is_split
    }

    /// A long piece with few and rare uses would take long to split, and tie a register up for
    /// little.
    fn is_worth_splitting(&self, id: PieceId) -> bool {
        const POINTS_PER_USE: f32 = 64.0;
        const POINTS_PER_COST: f32 = 256.0;
        /// Such as the state of an interpreter, whose loop looks far colder than it is.
        const HOT_COST: f32 = 12.0;
        let piece = &self.pieces.all[id];
        let length: u32 = self
            .pieces
            .ranges_of(id)
            .iter()
            .map(|range| range.len())
            .sum();
        let is_dense = length as f32
            <= POINTS_PER_USE * piece.uses.len() as f32 + POINTS_PER_COST * piece.cost;
        piece.uses.len() > 1 && (is_dense || piece.cost >= HOT_COST)
    }
}

impl Pieces {
    /// The moves that each register would save the piece, as far as its partners have registers.
    pub(super) fn hints(&self, id: PieceId, among: RegisterSet) -> SmallVec<[(Register, f32); 4]> {
        let mut hints = SmallVec::<[(Register, f32); 4]>::new();
        for used in self.uses_of(id) {
            for partner in used.partners {
                let register = partner
                    .as_virtual()
                    .map_or(Some(partner), |partner| self.variables[partner].register);
                let Some(register) = register.filter(|&register| among.contains(register)) else {
                    continue;
                };
                match hints.iter_mut().find(|(known, _)| *known == register) {
                    Some((_, total)) => *total += used.frequency,
                    None => hints.push((register, used.frequency)),
                }
            }
        }
        hints
    }

    fn best_hint(&self, id: PieceId, among: RegisterSet) -> Option<Register> {
        let best = self
            .hints(id, among)
            .into_iter()
            .rev()
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let sibling = self.variables[self.all[id].variable]
            .register
            .filter(|&register| among.contains(register));
        best.map(|(register, _)| register).or(sibling)
    }
}
