//! Describes an allocation for traces and for the chart of `rcc explain`.

use std::ops;

use super::bundles::{BundleId, Bundles, Stage};
use super::greedy::GreedyAllocator;
use crate::Context;
use crate::analysis::Range;
use crate::inspect::{RegisterMap, RegisterMapRow, SlotIndex};
use crate::machine::{MachineFunction, Virtual};

fn points(range: Range) -> ops::Range<u32> {
    range.start.0..range.end.0
}

impl GreedyAllocator {
    /// The map of the latest allocation. `original` is the function as it was before.
    pub fn register_map(&self, original: &MachineFunction, context: &Context) -> RegisterMap {
        let bundles = self.bundles();
        let numbering = &self.intervals.numbering;
        let variables = self.intervals.segments.indices();
        let mut rows: Vec<_> = variables
            .map(|variable| self.row_without_registers(variable))
            .collect();
        for (id, bundle) in bundles.all.iter() {
            if let Some(name) = bundle
                .register
                .map(|register| context.target.registers().name(register))
            {
                let ranges = bundles
                    .ranges_of(id)
                    .iter()
                    .map(|&range| (points(range), name));
                rows[bundle.variable.0 as usize].assigned.extend(ranges);
            }
        }
        rows.retain(|row| !row.live.is_empty());
        rows.iter_mut()
            .for_each(|row| row.assigned.sort_by_key(|(range, _)| range.start));
        rows.sort_by_key(|row| row.live[0].start);
        let mut blocks: Vec<_> = original
            .layout
            .iter()
            .map(|&block| (block, points(numbering.range(block))))
            .collect();
        blocks.retain(|(_, range)| !range.is_empty());
        blocks.sort_by_key(|(_, range)| range.start);
        RegisterMap { blocks, rows }
    }

    fn row_without_registers(&self, variable: Virtual) -> RegisterMapRow {
        let bundles = self.bundles();
        let known = bundles.variables[variable];
        let segments = self.intervals.segments[variable].iter();
        let mut values: Vec<_> = segments.map(|segment| segment.value).collect();
        values.sort_by_key(|&value| (value != variable, value));
        values.dedup();
        let ranges = bundles.ranges[known.ranges.range()].iter();
        let uses = bundles.uses.of(variable).iter();
        RegisterMapRow {
            values,
            live: ranges.copied().map(points).collect(),
            assigned: Vec::new(),
            slot: known.slot,
            uses: uses.map(|used| used.extent.start.0).collect(),
        }
    }
}

impl Bundles {
    pub(super) fn describe(&self, id: BundleId) -> String {
        let ranges = self
            .ranges_of(id)
            .iter()
            .map(|range| format!("[{},{})", SlotIndex(range.start), SlotIndex(range.end)));
        format!(
            "%{} {} of weight {:.2e}",
            self.all[id].variable.0,
            ranges.collect::<String>(),
            self.all[id].weight
        )
    }
}

impl Stage {
    /// What happens to a bundle that gets no register.
    pub(super) fn remedy(self) -> &'static str {
        match self {
            Self::Fresh => "it waits for the other variables",
            Self::Splittable | Self::Remainder => "it is split",
            Self::Cluster => "it is spilled",
            Self::Minimal => "there are too few",
        }
    }
}
