//! The counts of `-stats`.

use crate::machine::{MachineFunction, MachineOpcode, SlotKind};
use crate::trace::{channel, count};

/// The counts that are taken before and after every pass, in the order of `CHANGES`.
pub struct Census([usize; 4]);

/// What a rise and a fall of each count are called.
const CHANGES: [[&str; 2]; 4] = [
    ["instructions added", "instructions removed"],
    ["copies added", "copies removed"],
    ["blocks added", "blocks removed"],
    ["spill slots added", "spill slots removed"],
];

impl Census {
    pub fn is_wanted() -> bool {
        tracing::enabled!(target: channel::STATISTICS, tracing::Level::INFO)
    }

    pub fn of(function: &MachineFunction) -> Self {
        let code = || {
            function
                .layout
                .iter()
                .flat_map(|&block| function.code(block))
        };
        let copies = code()
            .filter(|instruction| instruction.opcode == MachineOpcode::COPY)
            .count();
        let spill_slots = function
            .frame
            .slots
            .raw
            .iter()
            .filter(|slot| slot.kind == SlotKind::Spill)
            .count();
        Self([code().count(), copies, function.layout.len(), spill_slots])
    }

    pub fn report_changes(&self, pass: &'static str, function: &MachineFunction) {
        let changes = self.0.into_iter().zip(Self::of(function).0);
        for ((before, after), [added, removed]) in changes.zip(CHANGES) {
            let what = if after > before { added } else { removed };
            count(pass, what, after.abs_diff(before));
        }
    }
}
