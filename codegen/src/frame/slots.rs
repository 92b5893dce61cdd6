//! Gives each slot its offset in the body of the frame.

use rcc_ir::{Risk, SlotId, Type};

use super::FrameLowering;
use crate::machine::{Bank, Class, Frame, FrameSlot, MachineFunction, RegisterSet, SlotKind};
use crate::target::{CallingConvention, STACK_ALIGNMENT, ScalableArea};
use crate::{Context, Error};

/// A scaled offset is a multiple of the size of a predicate.
const LEAST_SCALED_STEP: u32 = 2;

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
        outgoing_bytes: u32,
        is_below_base: bool,
    ) -> Result<i64, Error> {
        let slots = &function.frame.slots;
        self.order.retain(|&slot| {
            !matches!(slots[slot].kind, SlotKind::Incoming(_)) && !slots[slot].is_scalable
        });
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
        self.assign_offsets(function, outgoing_bytes)
    }

    /// Places the scalable slots, and takes the registers out of `saved` that are saved whole
    /// beside them. Gives None if there are neither.
    pub(super) fn place_scalable_area(
        &mut self,
        frame: &Frame,
        context: &Context,
        convention: &CallingConvention,
        saved: &mut RegisterSet,
    ) -> Result<Option<ScalableArea>, Error> {
        let file = context.target.registers();
        let mut whole = RegisterSet::EMPTY;
        if convention.saved_vector_bytes >= Class::SCALABLE {
            whole = *saved - file.bank(Bank::INTEGER).registers();
            *saved = *saved - whole;
        }
        let size = |register| file.bank(file.bank_of(register)).widest_bytes() & !Class::SCALABLE;
        let mut end: u64 = whole.iter().map(|register| u64::from(size(register))).sum();
        for &slot in self
            .order
            .iter()
            .filter(|&&slot| frame.slots[slot].is_scalable)
        {
            let FrameSlot {
                size, alignment, ..
            } = frame.slots[slot];
            end = end
                .saturating_add(size)
                .min(LARGEST_FRAME)
                .next_multiple_of(alignment.max(LEAST_SCALED_STEP).into());
            self.offsets[slot] = Some(-(end as i64));
        }
        if end * u64::from(Type::MAX_VSCALE) > LARGEST_FRAME {
            return Err(Error("the stack frame may be larger than 2 GiB".into()));
        }
        if end > 0 && !context.target.actions().has_scalable_vectors() {
            return Err(Error(
                "a scalable frame needs the feature 'sve', which is not enabled".into(),
            ));
        }
        let [bytes, outgoing_bytes] = [end, frame.outgoing_bytes.into()]
            .map(|it| it.next_multiple_of(STACK_ALIGNMENT.into()) as i64);
        Ok((end > 0).then_some(ScalableArea {
            saved: whole,
            bytes,
            outgoing_bytes,
        }))
    }

    fn assign_offsets(
        &mut self,
        function: &MachineFunction,
        outgoing_bytes: u32,
    ) -> Result<i64, Error> {
        let slots = &function.frame.slots;
        let mut end = u64::from(outgoing_bytes);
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
