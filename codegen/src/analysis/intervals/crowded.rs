//! Intervals for a function in which very many values are live at once.
//!
//! The total length of exact intervals is the number of values times the size of the function at
//! worst, and finding and allocating them costs as much. But where far more values are live than
//! there are registers, most must lie in memory anyway. So the values that would gain most from a
//! register are traced first, until the budget is spent. Each later one is traced only if that
//! proves cheap, and is otherwise *memory-bound*: its interval is a single segment that covers all
//! points at which it may be live, and it is in a register only around its uses.
//!
//! The worst case is the budget, which is linear in the function, and a sort of the values.

use rcc_ir::{BlockId, IndexVec};
use smallvec::smallvec;

use super::{Intervals, Segment};
use crate::analysis::{Point, Range, Structure};
use crate::machine::{MachineFunction, Virtual};
use crate::trace::count;

/// What each value may cost once the budget is spent, in points.
const SHORT_LIFE: u64 = 512;

impl Intervals {
    /// Replaces whatever intervals have been traced so far.
    #[cold]
    pub(super) fn trace_best(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        mut budget: u64,
    ) {
        self.live_in.reset(function.blocks.len(), None);
        let cycle_ends = self.find_cycle_ends(structure);
        for value in self.rank(function, structure) {
            let allowance = budget + SHORT_LIFE;
            let cost = self.trace(value, structure, allowance);
            budget = budget.saturating_sub(cost);
            if cost > allowance {
                self.bind_to_memory(value, &cycle_ends);
            }
        }
    }

    /// Orders the defined values by how often they are used, divided by the distance from their
    /// definition to their last use. The best comes first.
    fn rank(&self, function: &MachineFunction, structure: &Structure) -> Vec<Virtual> {
        let mut weights = IndexVec::<Virtual, f32>::default();
        weights.reset(self.values.len(), 0.0);
        for &block in structure.order() {
            let operands = function
                .code(block)
                .iter()
                .flat_map(|&instruction| function.operands(instruction));
            let mentioned = operands.filter_map(|operand| Some(operand.as_virtual()?.0));
            let arguments = function.blocks[block]
                .successors
                .iter()
                .flat_map(|edge| function.arguments(edge));
            for value in mentioned.chain(arguments.copied()) {
                weights[value] += structure.frequencies[block];
            }
        }
        let mut ranked: Vec<_> = self
            .values
            .indices()
            .filter(|&value| self.values[value].local.len() > 0)
            .collect();
        for &value in &ranked {
            weights[value] /=
                Range::new(self.values[value].local.start, self.last_use(value)).len() as f32;
        }
        ranked.sort_by(|&first, &second| weights[second].total_cmp(&weights[first]));
        ranked
    }

    /// The end of the use that comes last in the order of the blocks.
    fn last_use(&self, value: Virtual) -> Point {
        let known = &self.values[value];
        let uses = std::iter::successors(known.last_distant_use, |&it| {
            self.distant_uses[it as usize].previous
        });
        uses.map(|position| self.distant_uses[position as usize].end)
            .fold(known.local.end, Point::max)
    }

    /// For each block, a point from which on no path leads back to that block or to any before it.
    fn find_cycle_ends(&self, structure: &Structure) -> IndexVec<BlockId, Point> {
        let mut ends = IndexVec::default();
        ends.reset(structure.frequencies.len(), Point(0));
        let mut rest = structure.order();
        while !rest.is_empty() {
            // A run of blocks grows until it holds the source of every backward edge into it.
            let mut length = 0;
            let mut end = self.numbering.range(rest[0]).end;
            while let Some(&block) = rest
                .get(length)
                .filter(|&&block| self.numbering.range(block).start < end)
            {
                let sources = structure.flow.predecessors(block).iter();
                end = sources
                    .map(|&source| self.numbering.range(source).end)
                    .fold(end, Point::max);
                length += 1;
            }
            rest[..length].iter().for_each(|&block| ends[block] = end);
            rest = &rest[length..];
        }
        ends
    }

    /// A value that stays in its block keeps its exact interval, which the phis of rigid entries
    /// need to be joined.
    fn bind_to_memory(&mut self, value: Virtual, cycle_ends: &IndexVec<BlockId, Point>) {
        let mut range = self.values[value].local;
        if self.values[value].last_distant_use.is_some() {
            range.end = cycle_ends[self.numbering.block(self.last_use(value).previous())];
        }
        self.segments[value] = smallvec![Segment { range, value }];
        self.values[value].is_memory_bound = true;
        count("liveintervals", "values bound to memory", 1);
    }
}
