//! Places the stores of a split variable.
//!
//! Its slot must hold its value wherever it has no register. That is ensured in the cheaper of two
//! ways: *eagerly*, by a store after each definition, or *lazily*, by a store wherever a value that
//! may not have been stored yet leaves the registers.

use rcc_ir::BlockId;

use super::{Resolver, Site};
use crate::allocate::bundles::Access;
use crate::analysis::{Incoming, Point, Range};
use crate::machine::{Place, Virtual};

/// Lazy stores may run this share as often as eager ones. Where the two ways are about equal, the
/// eager one needs fewer instructions.
const LAZY_SHARE: f32 = 0.95;
/// A store on a critical edge needs a jump too.
const INSTRUCTIONS_ON_CRITICAL_EDGE: f32 = 2.0;

impl Resolver<'_> {
    pub(super) fn add_stores(&mut self, variable: Virtual, slot: Place) {
        let must_be_eager = self.problem.is_memory_bound(variable)
            || (self.has_rigid_entries && self.crosses_rigid_entry(variable));
        if must_be_eager || !self.store_lazily(variable, slot) {
            self.store_eagerly(variable, slot);
        }
    }

    fn crosses_rigid_entry(&self, variable: Virtual) -> bool {
        let numbering = &self.problem.intervals.numbering;
        let ranges = &self.bundles.ranges[self.bundles.variables[variable].ranges.range()];
        let mut parts = ranges.iter().flat_map(|&range| numbering.by_block(range));
        parts.any(|(block, part)| {
            part.start == numbering.range(block).start
                && self.problem.structure.has_rigid_entry(block)
        })
    }

    fn store_eagerly(&mut self, variable: Virtual, slot: Place) {
        self.found.stores_eagerly[variable] = true;
        for used in self.bundles.uses.of(variable) {
            let is_instruction_result =
                used.access & (Access::WRITES | Access::ON_EDGE) == Access::WRITES;
            if is_instruction_result && self.is_live_across(variable, used.extent.end) {
                self.move_at_gap(used.extent.end, variable, slot);
            }
        }
    }

    /// Whether the value before `point` is still needed at it, in the same block.
    fn is_live_across(&self, variable: Virtual, point: Point) -> bool {
        let intervals = self.problem.intervals;
        let block = intervals.numbering.block(point.previous());
        point < intervals.numbering.range(block).end
            && intervals.value_at(variable, point).is_some()
    }

    /// Follows each defined value until it leaves the registers, and stores it there. Returns
    /// false, having added nothing, if those stores would not run clearly less often than the
    /// definitions.
    fn store_lazily(&mut self, variable: Virtual, slot: Place) -> bool {
        let numbering = &self.problem.intervals.numbering;
        let mut allowance = LAZY_SHARE * self.queue_definitions(variable);
        let first_move = self.found.moves.len();
        let mut walked = Range::default();
        while let Some(start) = self.found.pending.pop() {
            if (walked.start..walked.end).contains(&start) {
                continue;
            }
            let block = numbering.block(start);
            let block_end = numbering.range(block).end;
            let end = self.end_of_registers(variable, Range::new(start, block_end));
            walked = Range::new(start, end);
            if end == block_end {
                allowance -= self.leave_block(variable, block, slot);
            } else if self.is_live_across(variable, end) {
                allowance -= self.problem.structure.frequencies[block];
                self.move_at_gap(end.gap(), variable, slot);
            }
            if allowance < 0.0 {
                self.found.moves.truncate(first_move);
                return false;
            }
        }
        true
    }

    /// Makes the definitions that write a register pending. Returns how often they run.
    fn queue_definitions(&mut self, variable: Virtual) -> f32 {
        let mut frequency = 0.0;
        self.found.pending.clear();
        for used in self.bundles.uses.of(variable).iter().rev() {
            let point = used.extent.end.previous();
            if used.access.contains(Access::WRITES)
                && self
                    .found
                    .locations
                    .register(self.bundles, variable, point)
                    .is_some()
            {
                frequency += used.frequency;
                self.found.pending.push(point);
            }
        }
        frequency
    }

    /// The first point of `range` at which the variable has no register, or else the range's end.
    fn end_of_registers(&self, variable: Virtual, range: Range) -> Point {
        let mut end = range.start;
        for run in self.found.locations.runs_from(variable, range.start) {
            if run.range.start > end || end >= range.end {
                break;
            }
            end = run.range.end;
        }
        end.min(range.end)
    }

    /// Follows a value that has not been stored along the edges out of `block`. Returns the cost of
    /// the stores on them.
    fn leave_block(&mut self, variable: Virtual, block: BlockId, slot: Place) -> f32 {
        let intervals = self.problem.intervals;
        let mut cost = 0.0;
        for (successor, position) in self.function.blocks[block].successors.iter().zip(0..) {
            let edge = Incoming {
                source: block,
                position,
            };
            let target = successor.target;
            let head = intervals.numbering.range(target).start;
            if intervals.value_at(variable, head).is_none()
                || !self.carries(variable, self.phi_at(variable, target), edge)
            {
                continue;
            }
            if self
                .found
                .locations
                .register(self.bundles, variable, head)
                .is_none()
            {
                let is_critical = matches!(self.site_of(edge), Site::Edge(..));
                let instructions = if is_critical {
                    INSTRUCTIONS_ON_CRITICAL_EDGE
                } else {
                    1.0
                };
                cost += instructions * self.problem.structure.edge_frequency(self.function, edge);
                self.move_on_edge(edge, variable, slot, self.problem.coalescer.class(variable));
            } else if self.found.visited[target].replace(variable) != Some(variable) {
                self.found.pending.push(head);
            }
        }
        cost
    }
}
