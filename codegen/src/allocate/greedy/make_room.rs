//! Clears a register in the loops that use a bundle most, so that its split finds one there.
//!
//! Eviction by weight cannot do this, since a weight is an average over the whole length of a
//! bundle. A bundle that is heavy elsewhere may be of no use at all in the loop.

use smallvec::SmallVec;

use super::assign::{Assigner, Victims};
use crate::allocate::bundles::{BundleId, Bundles, Problem, Stage};
use crate::analysis::{LoopId, Range};

/// In how many loops a bundle may clear a register.
const MAX_LOOPS: usize = 4;
const MAX_VICTIMS: usize = 6;
/// The victims may cost at most this share of what the bundle gains in the loop.
const MAX_COST_SHARE: f32 = 0.7;
/// So many of the steps here cost as much as one step of region splitting.
const STEPS_PER_SPLIT_STEP: usize = 16;

/// One loop, and a count of the work that is spent on it.
struct HotLoop<'a> {
    id: LoopId,
    /// From the start of its first block to the end of its last.
    extent: Range,
    problem: &'a Problem<'a>,
    steps: usize,
}

impl Assigner {
    /// The innermost loops in which the bundle is used most often, hottest first.
    pub(super) fn hottest_loops(
        &self,
        id: BundleId,
        problem: &Problem,
    ) -> impl Iterator<Item = LoopId> + use<> {
        let mut totals = SmallVec::<[(LoopId, f32); 8]>::new();
        for used in self.bundles.uses_of(id) {
            let block = problem.intervals.numbering.block(used.extent.start);
            let Some(inner) = problem.structure.loops.innermost(block) else {
                continue;
            };
            // The uses are in order, so a loop that has been seen is among the latest.
            let mut latest = totals.iter_mut().rev().take(MAX_LOOPS);
            match latest.find(|(known, _)| *known == inner) {
                Some((_, total)) => *total += used.frequency,
                None => totals.push((inner, used.frequency)),
            }
        }
        totals.sort_by(|a, b| b.1.total_cmp(&a.1));
        totals.into_iter().take(MAX_LOOPS).map(|(inner, _)| inner)
    }

    /// If no register is free for the bundle throughout the loop, evicts bundles that the loop has
    /// much less use for.
    pub(super) fn make_room(&mut self, id: BundleId, hot: LoopId, problem: &Problem) {
        let blocks = problem.structure.loops.blocks(hot);
        let mut hot = HotLoop {
            id: hot,
            extent: problem.intervals.numbering.extent(blocks),
            problem,
            steps: 0,
        };
        hot.find_ranges(self.bundles.ranges_of(id), &mut self.loop_ranges);
        let victims = hot.choose_victims(id, &self.loop_ranges, &self.bundles);
        self.split_steps = self
            .split_steps
            .saturating_sub(hot.steps / STEPS_PER_SPLIT_STEP);
        for victim in victims {
            self.evict(victim, true, problem);
        }
    }
}

impl HotLoop<'_> {
    /// The cheapest bundles whose eviction frees a register for bundle `id` throughout `ranges`.
    /// There are none if a register is free already, or if all would cost too much.
    fn choose_victims(&mut self, id: BundleId, ranges: &[Range], bundles: &Bundles) -> Victims {
        let problem = self.problem;
        let class = problem.coalescer.class(bundles.all[id].variable);
        let registers = bundles.candidates(id, class.bank, problem);
        let mut limit = self.cost_of(id, bundles) * MAX_COST_SHARE;
        let mut best = Victims::new();
        if !bundles.occupancy.free(ranges, class, registers).is_empty() {
            return best;
        }
        let entries = self.entry_frequency();
        let candidates = bundles.occupancy.evictable(ranges, class, registers);
        for register in problem.allocatable.in_order(class.bank, candidates) {
            let mut victims = Victims::new();
            let mut cost = 0.0;
            let is_possible = bundles.occupancy.all_owners(register, ranges, |owner| {
                if !victims.contains(&owner) {
                    victims.push(owner);
                    // A victim also has to be reloaded once for each entry to the loop.
                    cost += self.cost_of(owner, bundles) + entries;
                }
                cost < limit
                    && victims.len() <= MAX_VICTIMS
                    && bundles.all[owner].stage != Stage::Minimal
            });
            if is_possible {
                limit = cost;
                best = victims;
            }
        }
        best
    }

    fn entry_frequency(&self) -> f32 {
        let structure = self.problem.structure;
        let above = structure
            .dominators
            .parent(structure.loops.all[self.id].header);
        above.map_or(0.0, |above| structure.frequencies[above])
    }

    /// How many more instructions run in the loop if the bundle is spilled there.
    fn cost_of(&mut self, bundle: BundleId, bundles: &Bundles) -> f32 {
        let loops = &self.problem.structure.loops;
        let numbering = &self.problem.intervals.numbering;
        let can_remat = bundles.variable_of(bundle).remat.is_some();
        let uses = bundles.uses_of(bundle);
        let first = uses.partition_point(|used| used.extent.start < self.extent.start);
        let mut cost = 0.0;
        for used in uses[first..]
            .iter()
            .take_while(|used| used.extent.start < self.extent.end)
        {
            self.steps += 1;
            if loops.contains(self.id, numbering.block(used.extent.start)) {
                cost += used.cost(can_remat);
            }
        }
        cost
    }

    /// Puts the parts of `ranges` that lie in the loop into `found`.
    fn find_ranges(&mut self, ranges: &[Range], found: &mut Vec<Range>) {
        let extent = self.extent;
        let numbering = &self.problem.intervals.numbering;
        let first = ranges.partition_point(|range| range.end <= extent.start);
        let near = ranges[first..]
            .iter()
            .take_while(|range| range.start < extent.end);
        found.clear();
        for (block, part) in near.flat_map(|range| numbering.by_block(range.within(extent))) {
            self.steps += 1;
            if !self.problem.structure.loops.contains(self.id, block) {
                continue;
            }
            match found.last_mut() {
                Some(last) if last.end == part.start => last.end = part.end,
                _ => found.push(part),
            }
        }
    }
}
