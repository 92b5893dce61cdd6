//! Clears a register in the loops that use a bundle most, so that its split finds one there.

use smallvec::SmallVec;

use super::{Assigner, Victims};
use crate::allocate::bundles::{BundleId, Problem, Stage};
use crate::analysis::{LoopId, Range};
use crate::machine::RegisterSet;

impl Assigner {
    pub(super) fn hottest_loops(
        &self,
        id: BundleId,
        problem: &Problem,
    ) -> impl Iterator<Item = LoopId> + use<> {
        const COUNT: usize = 4;
        let mut totals = SmallVec::<[(LoopId, f32); 8]>::new();
        for used in self.bundles.uses_of(id) {
            let Some(inner) = problem
                .structure
                .loops
                .innermost(problem.intervals.numbering.block(used.extent.start))
            else {
                continue;
            };
            match totals
                .iter_mut()
                .rev()
                .take(COUNT)
                .find(|(known, _)| *known == inner)
            {
                Some((_, total)) => *total += used.frequency,
                None => totals.push((inner, used.frequency)),
            }
        }
        totals.sort_by(|a, b| b.1.total_cmp(&a.1));
        totals.into_iter().take(COUNT).map(|(inner, _)| inner)
    }

    /// If no register is free for the bundle throughout the loop, evicts bundles that the loop has
    /// much less use for.
    ///
    /// Weights cannot see this, being averages over the whole length of a bundle.
    pub(super) fn make_room(&mut self, id: BundleId, hot: LoopId, problem: &Problem) {
        const MAX_VICTIMS: usize = 6;
        const MARGIN: f32 = 0.7;
        let bundles = &self.bundles;
        let loops = &problem.structure.loops;
        let numbering = &problem.intervals.numbering;
        let class = problem.coalescer.class(bundles.all[id].variable);
        let registers = problem.allocatable.of(class.bank);
        let extent = numbering.extent(loops.blocks(hot));
        let mut steps =
            find_ranges_in_loop(bundles.ranges_of(id), hot, problem, &mut self.loop_ranges);
        let candidates = if bundles
            .occupancy
            .free(&self.loop_ranges, class, registers)
            .is_empty()
        {
            bundles
                .occupancy
                .evictable(&self.loop_ranges, class, registers)
        } else {
            RegisterSet::EMPTY
        };
        let mut cost_in_loop = |bundle: BundleId| -> f32 {
            let can_remat = bundles.variables[bundles.all[bundle].variable]
                .remat
                .is_some();
            let uses = bundles.uses_of(bundle);
            let onward = &uses[uses.partition_point(|used| used.extent.start < extent.start)..];
            let near = onward
                .iter()
                .take_while(|used| used.extent.start < extent.end)
                .inspect(|_| steps += 1);
            let inside =
                near.filter(|used| loops.contains(hot, numbering.block(used.extent.start)));
            inside.map(|used| used.cost(can_remat)).sum()
        };
        let header = loops.all[hot].header;
        let entries = problem
            .structure
            .dominators
            .parent(header)
            .map_or(0.0, |above| problem.structure.frequencies[above]);
        let mut limit = cost_in_loop(id) * MARGIN;
        let mut best = Victims::new();
        for register in problem.allocatable.in_order(class.bank, candidates) {
            let mut victims = Victims::new();
            let mut cost = 0.0;
            let is_possible = bundles
                .occupancy
                .all_owners(register, &self.loop_ranges, |owner| {
                    if !victims.contains(&owner) {
                        victims.push(owner);
                        cost += cost_in_loop(owner) + entries;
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
        // These steps are far cheaper than those of a region.
        self.split_steps = self.split_steps.saturating_sub(steps / 16);
        best.into_iter()
            .for_each(|victim| self.evict(victim, true, problem));
    }
}

/// Puts the parts of `ranges` that lie in the loop into `found`. Returns how many blocks it has
/// looked at.
fn find_ranges_in_loop(
    ranges: &[Range],
    id: LoopId,
    problem: &Problem,
    found: &mut Vec<Range>,
) -> usize {
    let loops = &problem.structure.loops;
    let numbering = &problem.intervals.numbering;
    let extent = numbering.extent(loops.blocks(id));
    let mut steps = 0;
    let onward = ranges[ranges.partition_point(|range| range.end <= extent.start)..].iter();
    let near = onward
        .take_while(|range| range.start < extent.end)
        .map(|range| range.within(extent));
    let parts = near
        .flat_map(|range| numbering.by_block(range))
        .inspect(|_| steps += 1);
    found.clear();
    parts
        .filter(|&(block, _)| loops.contains(id, block))
        .for_each(|(_, part)| match found.last_mut() {
            Some(last) if last.end == part.start => last.end = part.end,
            _ => found.push(part),
        });
    steps
}
