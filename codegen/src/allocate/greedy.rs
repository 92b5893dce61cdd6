//! The optimising allocator: a priority queue of bundles, with eviction and splitting.
//!
//! Whole variables go first, the long ones before the local ones. A bundle takes a free register,
//! preferring those of its hints; or evicts lighter bundles; or waits until the other variables
//! have had their turn and is then split: by regions (`regions.rs`), what remains into clusters of
//! uses, and at last into single uses (`spill.rs`). No code changes until all is decided
//! (`rewrite.rs`).
//!
//! It ends because a bundle evicts only lighter ones, is evicted only a few times before it is
//! split, and descends from a bounded number of splits. Region splitting, the only step that is not
//! about linear, also has a budget. Every other step costs the length of a bundle, and the analysis
//! of intervals bounds the sum of those: what it has bound to memory never enters the queue as a
//! whole, but only as clusters of uses that lie close together.

mod room;

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::bundles::{Access, Bundle, BundleId, Bundles, Problem, Stage};
use super::coalesce::Coalescer;
use super::editor::Editor;
use super::out_of_registers;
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

type Victims = SmallVec<[BundleId; 8]>;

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
            .run(function, &self.assigner.bundles, &problem, editor)
    }

    pub(super) fn bundles(&self) -> &Bundles {
        &self.assigner.bundles
    }
}

#[derive(Default)]
struct Assigner {
    bundles: Bundles,
    /// Priorities, with the bundle in the low half.
    queue: BinaryHeap<u64>,
    regions: Regions,
    spiller: Spiller,
    split_steps: usize,
    loop_ranges: Vec<Range>,
}

impl Assigner {
    fn run(&mut self, function: &mut MachineFunction, problem: &Problem) -> Result<(), Error> {
        let end = problem.intervals.numbering.end();
        self.bundles.build(function, problem);
        self.spiller.reset(end);
        self.split_steps = SPLIT_STEPS_AT_LEAST + SPLIT_STEPS_PER_POINT * end.0 as usize;
        self.queue.clear();
        let mut tuples = std::mem::take(&mut self.bundles.tuples);
        tuples.place_all(&mut self.bundles, problem)?;
        self.bundles.tuples = tuples;
        for id in self.bundles.all.indices() {
            if self.bundles.all[id].register.is_some() {
                continue;
            }
            if self.is_better_rematerialized(id) {
                self.spiller.spill(id, &mut self.bundles, function, problem);
            } else if problem.is_memory_bound(self.bundles.all[id].variable) {
                let known = self.bundles.all.len();
                self.spiller
                    .cluster(id, &mut self.bundles, function, problem);
                self.enqueue_from(known, problem);
            } else {
                self.enqueue(id, problem);
            }
        }
        while let Some(entry) = self.queue.pop() {
            let known = self.bundles.all.len();
            self.place(BundleId(!(entry as u32)), function, problem)?;
            self.enqueue_from(known, problem);
        }
        Ok(())
    }

    /// Enqueues the bundles after the first `known` that have no register yet.
    #[inline]
    fn enqueue_from(&mut self, known: usize, problem: &Problem) {
        for id in (known as u32..self.bundles.all.len() as u32).map(BundleId) {
            if self.bundles.all[id].register.is_none() {
                self.enqueue(id, problem);
            }
        }
    }

    /// Whether the bundle is a cheap constant that is only copied, so that each copy may as well
    /// compute it.
    fn is_better_rematerialized(&self, id: BundleId) -> bool {
        let remat = self.bundles.variables[self.bundles.all[id].variable].remat;
        let mut reads = self
            .bundles
            .uses_of(id)
            .iter()
            .filter(|used| used.access.contains(Access::READS));
        remat.is_some_and(|remat| remat.has(Effects::CHEAP))
            && reads.all(|used| !used.access.contains(Access::NEEDS_REGISTER))
    }

    fn enqueue(&mut self, id: BundleId, problem: &Problem) {
        const KEY_BITS: u32 = 29;
        const MAX_KEY: u32 = (1 << KEY_BITS) - 1;
        let bundle = &self.bundles.all[id];
        let ranges = self.bundles.ranges_of(id);
        // Positive floats are ordered like their bits.
        let by_cost = bundle.cost.to_bits() >> (31 - KEY_BITS);
        let (tier, key) = match bundle.stage {
            Stage::Minimal => (7, 0),
            Stage::Fresh => {
                let numbering = &problem.intervals.numbering;
                let is_local = matches!(ranges, [only] if only.end < numbering.range(numbering.block(only.start)).end);
                let is_hinted = self
                    .bundles
                    .uses_of(id)
                    .iter()
                    .any(|used| used.hints[0].is_tracked_physical());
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
        id: BundleId,
        function: &mut MachineFunction,
        problem: &Problem,
    ) -> Result<(), Error> {
        let Bundle {
            stage, generation, ..
        } = self.bundles.all[id];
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
                    self.bundles.describe(id)
                );
                self.bundles.assign(id, register);
                return Ok(());
            }
        }
        trace!(
            ASSIGNMENT,
            "no register for {}: {}",
            self.bundles.describe(id),
            stage.remedy()
        );
        match stage {
            Stage::Fresh => {
                self.bundles.all[id].stage = Stage::Splittable;
                self.enqueue(id, problem);
            }
            Stage::Splittable | Stage::Remainder => {
                if generation >= MAX_GENERATIONS || !self.split_by_regions(id, function, problem) {
                    self.spiller
                        .cluster(id, &mut self.bundles, function, problem);
                }
            }
            Stage::Cluster => self.spiller.spill(id, &mut self.bundles, function, problem),
            Stage::Minimal => return Err(out_of_registers()),
        }
        Ok(())
    }

    fn free_register(&self, id: BundleId, problem: &Problem) -> Option<Register> {
        let bundle = &self.bundles.all[id];
        let ranges = self.bundles.ranges_of(id);
        let class = problem.coalescer.class(bundle.variable);
        let free = self.bundles.occupancy.free(
            ranges,
            class,
            self.bundles.candidates(id, class.bank, problem),
        );
        if free.is_empty() {
            return None;
        }
        let paid = free & self.bundles.no_save_needed;
        if paid.is_empty()
            && bundle.cost < SAVE_COST
            && ranges
                .iter()
                .any(|&range| self.bundles.occupancy.crosses_call(range))
        {
            return None;
        }
        let among = if paid.is_empty() { free } else { paid };
        self.bundles
            .best_hint(id, among)
            .or_else(|| problem.allocatable.in_order(class.bank, among).next())
    }

    /// Frees the register whose heaviest bundle is lightest, if that is lighter than this one.
    fn evict_for(&mut self, id: BundleId, problem: &Problem) -> Option<Register> {
        const MAX_VICTIMS: usize = 10;
        let bundle = &self.bundles.all[id];
        let ranges = self.bundles.ranges_of(id);
        let class = problem.coalescer.class(bundle.variable);
        let candidates = self.bundles.occupancy.evictable(
            ranges,
            class,
            self.bundles.candidates(id, class.bank, problem) & self.bundles.no_save_needed,
        );
        let mut limit = bundle.weight;
        let mut best = None;
        for register in problem.allocatable.in_order(class.bank, candidates) {
            let mut victims = Victims::new();
            let mut heaviest = 0.0f32;
            let is_possible = self
                .bundles
                .occupancy
                .all_owners(register, ranges, |owner| {
                    heaviest = heaviest.max(self.bundles.all[owner].weight);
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

    fn evict(&mut self, id: BundleId, must_split: bool, problem: &Problem) {
        trace!(ASSIGNMENT, "evicting {}", self.bundles.describe(id));
        count("greedy", "evictions", 1);
        self.bundles.unassign(id);
        let bundle = &mut self.bundles.all[id];
        bundle.evictions = bundle.evictions.saturating_add(1);
        if bundle.stage == Stage::Fresh && (must_split || bundle.evictions >= MAX_EVICTIONS) {
            bundle.stage = Stage::Splittable;
        }
        self.enqueue(id, problem);
    }

    fn split_by_regions(
        &mut self,
        id: BundleId,
        function: &mut MachineFunction,
        problem: &Problem,
    ) -> bool {
        if self.split_steps == 0 || !self.is_worth_splitting(id) {
            return false;
        }
        if self.bundles.all[id].generation < 3 {
            for hot in self.hottest_loops(id, problem) {
                self.make_room(id, hot, problem);
            }
        }
        let is_split = self.regions.split(id, &mut self.bundles, function, problem);
        self.split_steps = self.split_steps.saturating_sub(self.regions.steps());
        if is_split {
            count("greedy", "splits by regions", 1);
            self.spiller.mark_split(
                self.bundles.all[id].variable,
                &mut self.bundles,
                function,
                problem,
            );
        }
        is_split
    }

    /// A long bundle with few and rare uses would take long to split, and tie a register up for
    /// little.
    fn is_worth_splitting(&self, id: BundleId) -> bool {
        const POINTS_PER_USE: f32 = 64.0;
        const POINTS_PER_COST: f32 = 256.0;
        /// Such as the state of an interpreter, whose loop looks far colder than it is.
        const HOT_COST: f32 = 12.0;
        let bundle = &self.bundles.all[id];
        let length: u32 = self
            .bundles
            .ranges_of(id)
            .iter()
            .map(|range| range.len())
            .sum();
        let is_dense = length as f32
            <= POINTS_PER_USE * bundle.uses.len() as f32 + POINTS_PER_COST * bundle.cost;
        bundle.uses.len() > 1 && (is_dense || bundle.cost >= HOT_COST)
    }
}

impl Bundles {
    /// The moves that each register would save the bundle, as far as its hints have registers.
    pub(super) fn hints(&self, id: BundleId, among: RegisterSet) -> SmallVec<[(Register, f32); 4]> {
        let mut hints = SmallVec::<[(Register, f32); 4]>::new();
        for used in self.uses_of(id) {
            for partner in used.hints {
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

    fn best_hint(&self, id: BundleId, among: RegisterSet) -> Option<Register> {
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
