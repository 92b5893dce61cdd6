//! Decides where each variable is at each point: a priority queue of bundles, with eviction and
//! splitting. No code changes until all is decided (`rewrite.rs`).
//!
//! Tuples are placed first (`tuples.rs`). Then each bundle in the queue tries these steps in turn:
//!
//! 1. It takes a free register, preferring one that saves a move.
//! 2. It evicts lighter bundles, which go back into the queue.
//! 3. It waits until the other variables have had their turn.
//! 4. It is split by regions (`regions.rs`). What remains is split into clusters of uses, and those
//!    at last into single uses (`spill.rs`).
//!
//! The loop ends because a bundle evicts only lighter ones, is evicted only a few times before it
//! is split, and descends from a bounded number of splits. Region splitting, the only step that is
//! not about linear, also has a budget. Every other step costs the length of a bundle, and the
//! analysis of intervals bounds the sum of those lengths: a variable that it has bound to memory
//! never enters the queue as a whole, but only as clusters of uses that lie close together.

use smallvec::SmallVec;

use super::queue::Queue;
use crate::Error;
use crate::allocate::bundles::{Access, BundleId, Bundles, Problem, Stage};
use crate::allocate::out_of_registers;
use crate::allocate::regions::Regions;
use crate::allocate::spill::Spiller;
use crate::analysis::Range;
use crate::machine::{Effects, MachineFunction, Register};
use crate::trace::{count, trace};

/// What the first use of a callee-saved register costs, in instructions for each call of the
/// function.
pub const SAVE_COST: f32 = 1.5;
/// A bundle that costs less than this to spill takes no new callee-saved register as a whole. That
/// is more than `SAVE_COST`, since a split often serves most of its uses without one.
const LEAST_COST_WORTH_SAVING: f32 = 2.75;
/// What a reload or a store costs for its bytes alone.
const SIZE_COST: f32 = 0.1;
/// A whole variable that has been evicted this often is split.
const MAX_EVICTIONS: u8 = 4;
/// How many bundles one bundle may evict at a time.
const MAX_VICTIMS: usize = 10;
/// A bundle that descends from this many region splits is not split by regions again.
const MAX_GENERATIONS: u8 = 8;
/// Only bundles of earlier generations may clear a register in their loops before they are split.
const GENERATIONS_THAT_MAKE_ROOM: u8 = 3;
/// The budget of region splitting: so many steps for each point of the function, and some more.
const SPLIT_STEPS_PER_POINT: usize = 8;
const SPLIT_STEPS_AT_LEAST: usize = 10_000;

pub(super) type Victims = SmallVec<[BundleId; 8]>;

#[derive(Default)]
pub(super) struct Assigner {
    pub bundles: Bundles,
    queue: Queue,
    regions: Regions,
    spiller: Spiller,
    /// What is left of the budget of region splitting.
    pub split_steps: usize,
    /// A buffer for `make_room`.
    pub loop_ranges: Vec<Range>,
}

impl Assigner {
    pub fn run(&mut self, function: &mut MachineFunction, problem: &Problem) -> Result<(), Error> {
        let end = problem.intervals.numbering.end();
        self.bundles.build(function, problem);
        self.spiller.reset(end);
        self.split_steps = SPLIT_STEPS_AT_LEAST + SPLIT_STEPS_PER_POINT * end.0 as usize;

        let mut tuples = std::mem::take(&mut self.bundles.tuples);
        tuples.place_all(&mut self.bundles, problem)?;
        self.bundles.tuples = tuples;

        self.fill_queue(function, problem);
        self.queue.start();
        while let Some(id) = self.queue.pop() {
            let known = self.bundles.all.len();
            self.place(id, function, problem)?;
            self.enqueue_from(known, problem);
        }
        Ok(())
    }

    /// Enqueues the variables that no tuple has given a register.
    fn fill_queue(&mut self, function: &mut MachineFunction, problem: &Problem) {
        self.queue.clear();
        for id in self.bundles.all.indices() {
            let bundle = &self.bundles.all[id];
            if bundle.register.is_some() {
                continue;
            }
            if self.is_better_rematerialized(id) {
                self.spiller.spill(id, &mut self.bundles, function, problem);
            } else if problem.is_memory_bound(bundle.variable) {
                let known = self.bundles.all.len();
                self.spiller
                    .cluster(id, &mut self.bundles, function, problem);
                self.enqueue_from(known, problem);
            } else {
                self.queue.push(id, &self.bundles, problem);
            }
        }
    }

    /// Enqueues the bundles after the first `known` that have no register yet.
    #[inline]
    fn enqueue_from(&mut self, known: usize, problem: &Problem) {
        for id in (known as u32..self.bundles.all.len() as u32).map(BundleId) {
            if self.bundles.all[id].register.is_none() {
                self.queue.push(id, &self.bundles, problem);
            }
        }
    }

    /// Whether the bundle is a cheap constant that is only copied, so that each copy may as well
    /// compute it.
    fn is_better_rematerialized(&self, id: BundleId) -> bool {
        let remat = self.bundles.variable_of(id).remat;
        let needs_register = Access::READS | Access::NEEDS_REGISTER;
        let mut uses = self.bundles.uses_of(id).iter();
        remat.is_some_and(|definition| definition.has(Effects::CHEAP))
            && !uses.any(|used| used.access.contains(needs_register))
    }

    fn place(
        &mut self,
        id: BundleId,
        function: &mut MachineFunction,
        problem: &Problem,
    ) -> Result<(), Error> {
        let stage = self.bundles.all[id].stage;
        let register = match stage {
            Stage::Remainder => None,
            Stage::Splittable => self.free_register(id, problem),
            _ => self
                .free_register(id, problem)
                .or_else(|| self.evict_for(id, problem)),
        };
        if let Some(register) = register {
            let file = problem.allocatable.file;
            trace!(
                ASSIGNMENT,
                "assigning ${} to {}",
                file.name(register),
                self.bundles.describe(id)
            );
            self.bundles.assign(id, register);
            return Ok(());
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
                self.queue.push(id, &self.bundles, problem);
            }
            Stage::Splittable | Stage::Remainder => {
                if !self.split_by_regions(id, function, problem) {
                    self.spiller
                        .cluster(id, &mut self.bundles, function, problem);
                }
            }
            Stage::Cluster => self.spiller.spill(id, &mut self.bundles, function, problem),
            Stage::Minimal => return Err(out_of_registers()),
        }
        Ok(())
    }

    /// The best register that is free throughout the bundle. A callee-saved register that is not
    /// yet in use comes last, and a bundle that is cheaper to spill around its calls never takes
    /// one.
    fn free_register(&self, id: BundleId, problem: &Problem) -> Option<Register> {
        let bundles = &self.bundles;
        let bundle = &bundles.all[id];
        let ranges = bundles.ranges_of(id);
        let class = problem.coalescer.class(bundle.variable);
        let free =
            bundles
                .occupancy
                .free(ranges, class, bundles.candidates(id, class.bank, problem));
        if free.is_empty() {
            return None;
        }
        let mut among = free.within(&bundles.no_save_needed);
        if among.is_empty() {
            let spill_cost = bundle.cost + SIZE_COST * bundle.uses.len() as f32;
            let crosses_call = |&range: &Range| bundles.occupancy.crosses_call(range);
            if spill_cost < LEAST_COST_WORTH_SAVING && ranges.iter().any(crosses_call) {
                return None;
            }
            among = free;
        }
        let first_in_order = || problem.allocatable.in_order(class.bank, among).next();
        bundles.best_hint(id, among).or_else(first_in_order)
    }

    /// Frees the register whose heaviest bundle is lightest, if that is lighter than this bundle.
    fn evict_for(&mut self, id: BundleId, problem: &Problem) -> Option<Register> {
        let bundles = &self.bundles;
        let ranges = bundles.ranges_of(id);
        let class = problem.coalescer.class(bundles.all[id].variable);
        let usable = bundles
            .candidates(id, class.bank, problem)
            .within(&bundles.no_save_needed);
        let candidates = bundles.occupancy.evictable(ranges, class, usable);
        let mut limit = bundles.all[id].weight;
        let mut best = None;
        for register in problem.allocatable.in_order(class.bank, candidates) {
            let mut victims = Victims::new();
            let mut heaviest = 0.0f32;
            let is_possible = bundles.occupancy.all_owners(register, ranges, |owner| {
                heaviest = heaviest.max(bundles.all[owner].weight);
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
        for victim in victims {
            self.evict(victim, false, problem);
        }
        Some(register)
    }

    /// Puts a bundle back into the queue. With `must_split`, it may not evict others in its turn.
    pub fn evict(&mut self, id: BundleId, must_split: bool, problem: &Problem) {
        trace!(ASSIGNMENT, "evicting {}", self.bundles.describe(id));
        count("greedy", "evictions", 1);
        self.bundles.unassign(id);
        let bundle = &mut self.bundles.all[id];
        bundle.evictions = bundle.evictions.saturating_add(1);
        if bundle.stage == Stage::Fresh && (must_split || bundle.evictions >= MAX_EVICTIONS) {
            bundle.stage = Stage::Splittable;
        }
        self.queue.push(id, &self.bundles, problem);
    }

    /// Returns whether the bundle was split.
    fn split_by_regions(
        &mut self,
        id: BundleId,
        function: &mut MachineFunction,
        problem: &Problem,
    ) -> bool {
        let generation = self.bundles.all[id].generation;
        if generation >= MAX_GENERATIONS || self.split_steps == 0 || !self.is_worth_splitting(id) {
            return false;
        }
        if generation < GENERATIONS_THAT_MAKE_ROOM {
            for hot in self.hottest_loops(id, problem) {
                self.make_room(id, hot, problem);
            }
        }
        let is_split = self.regions.split(id, &mut self.bundles, function, problem);
        self.split_steps = self.split_steps.saturating_sub(self.regions.steps());
        if is_split {
            count("greedy", "splits by regions", 1);
            let variable = self.bundles.all[id].variable;
            self.spiller
                .mark_split(variable, &mut self.bundles, function, problem);
        }
        is_split
    }

    /// A long bundle with few and rare uses would take long to split, and would tie a register up
    /// for little gain.
    fn is_worth_splitting(&self, id: BundleId) -> bool {
        /// Each use, and each unit of cost, justifies splitting a bundle of so many points.
        const POINTS_PER_USE: f32 = 16.0;
        const POINTS_PER_COST: f32 = 256.0;
        /// A bundle that costs this much is split however long it is. An example is the state of an
        /// interpreter, whose loop looks far colder than it is.
        const HOT_COST: f32 = 12.0;
        let bundle = &self.bundles.all[id];
        let justified = POINTS_PER_USE * bundle.uses.len() as f32 + POINTS_PER_COST * bundle.cost;
        let is_dense = self.bundles.length_of(id) as f32 <= justified;
        bundle.uses.len() > 1 && (is_dense || bundle.cost >= HOT_COST)
    }
}
