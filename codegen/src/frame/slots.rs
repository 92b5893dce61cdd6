//! Gives each slot its offset in the body of the frame.

use rcc_ir::{Risk, SlotId};

use super::FrameLowering;
use crate::Error;
use crate::machine::{MachineFunction, SlotKind};

/// Offsets within a frame must fit a 32-bit displacement.
const LARGEST_FRAME: u64 = (1 << 31) - (1 << 16);
/// In the order of slots, a smaller one counts as this large.
const LEAST_COUNTED_BYTES: u64 = 8;
/// Sparseness is bytes for each use, in these fractions of a byte.
const SPARSENESS_SCALE: u64 = 64;

impl FrameLowering {
    /// Returns the size of the body. `is_below_base` says that the slots are reached downwards from
    /// the frame pointer, so that the highest have the shortest offsets.
    pub(super) fn place_slots(
        &mut self,
        function: &MachineFunction,
        is_below_base: bool,
    ) -> Result<i64, Error> {
        let slots = &function.frame.slots;
        self.order
            .retain(|&slot| !matches!(slots[slot].kind, SlotKind::Incoming(_)));
        let risk = |slot: SlotId| {
            if let SlotKind::Local(risk) = slots[slot].kind {
                risk
            } else {
                Risk::None
            }
        };
        let sparseness = |slot: SlotId| {
            slots[slot]
                .size
                .max(LEAST_COUNTED_BYTES)
                .saturating_mul(SPARSENESS_SCALE)
                / u64::from(self.use_counts[slot])
        };
        // Slots of about the same density go by alignment, which leaves few gaps.
        self.order.sort_by_cached_key(|&slot| {
            (
                risk(slot),
                sparseness(slot).checked_ilog2(),
                slots[slot].alignment,
                sparseness(slot),
            )
        });
        if is_below_base && self.order.iter().all(|&slot| risk(slot) == Risk::None) {
            self.order.reverse();
        }
        self.assign_offsets(function)
    }

    fn assign_offsets(&mut self, function: &MachineFunction) -> Result<i64, Error> {
        let slots = &function.frame.slots;
        let mut end = u64::from(function.frame.outgoing_bytes);
        for &slot in &self.order {
            end = end.next_multiple_of(slots[slot].alignment.max(1).into());
            self.offsets[slot] = Some(end as i64);
            end = end.saturating_add(slots[slot].size.max(1));
            if end > LARGEST_FRAME {
                return Err(Error("the stack frame is larger than 2 GiB".into()));
            }
        }
        Ok(end as i64)
    }
}
