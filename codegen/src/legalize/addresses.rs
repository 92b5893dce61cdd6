//! The addresses of symbols and stack slots.
//!
//! A slot that needs more alignment than the ABI gives the stack is made larger, and its address is
//! rounded.

use rcc_ir::{Builder, Function, IndexVec, Inserter, Node, Opcode, Slot, SlotId, Value};

use super::Legalizer;
use crate::Context;
use crate::target::STACK_ALIGNMENT;

/// Every target's relocations can add this much to a symbol.
const LARGEST_SYMBOL_OFFSET: u64 = (1 << 20) - 1;
/// Offsets into the frame stay below this, so that adding a slot's own cannot overflow 32 bits.
const FRAME_OFFSET_LIMIT: u64 = 1 << 30;

pub fn make_room_for_alignment(function: &mut Function) {
    for slot in &mut function.slots.raw {
        let slack = slot.alignment.saturating_sub(STACK_ALIGNMENT);
        slot.size = slot.size.saturating_add(slack.into());
        slot.alignment -= slack;
    }
}

/// Whether a floating address can have this offset.
#[inline]
pub fn takes_offset(address: &Node, offset: i64, context: &Context) -> bool {
    match address.opcode {
        Opcode::SlotAddress | Opcode::IncomingAddress | Opcode::OutgoingAddress => {
            offset.unsigned_abs() < FRAME_OFFSET_LIMIT
        }
        Opcode::SymbolAddress => {
            offset as u64 <= LARGEST_SYMBOL_OFFSET && context.is_near(address.symbol())
        }
        _ => false,
    }
}

impl Legalizer<'_> {
    /// A floating node of `input`, or the arithmetic that it needs.
    #[inline]
    pub(super) fn legalize_floating(&mut self, node: Node, input: &Function) -> Value {
        let offset = node.immediate();
        let slack = match node.opcode {
            Opcode::SymbolAddress if offset != 0 => 0,
            Opcode::SlotAddress
                if let Some((base, offsets)) = &self.relocated_slots
                    && let Some(start) = offsets[node.slot()] =>
            {
                return self.offset(*base, start.wrapping_add(offset));
            }
            Opcode::SlotAddress => input.slots[node.slot()]
                .alignment
                .saturating_sub(STACK_ALIGNMENT),
            _ => return self.append(node),
        };
        if slack == 0 && takes_offset(&node, offset, &self.context) {
            return self.append(node);
        }
        // slot + offset  =>  ((slot + slack) & -alignment) + offset
        let mut base = self.append(node.with_immediate(slack.into()));
        if slack > 0 {
            base = self.with_constant(Opcode::And, base, -i64::from(slack + STACK_ALIGNMENT));
        }
        self.offset(base, offset)
    }

    /// Makes each slot of the input that has an offset lie that far from `base`.
    pub fn relocate_slots(&mut self, base: Value, offsets: IndexVec<SlotId, Option<i64>>) {
        self.relocated_slots = Some((base, offsets));
    }

    /// The alignment of `stack_memory`. Only vectors are worth realigning a frame for.
    pub fn memory_alignment(&self) -> u32 {
        match self.actions.has_vectors() {
            true => STACK_ALIGNMENT,
            false => self.context.stack_alignment().min(STACK_ALIGNMENT),
        }
    }

    /// The address of new stack memory.
    pub fn stack_memory(&mut self, bytes: u32) -> Value {
        let alignment = self.memory_alignment();
        let slot = self
            .function_mut()
            .slots
            .push(Slot::new(bytes.into(), alignment));
        self.append(Node::address(Opcode::SlotAddress, slot.0, 0))
    }

    /// The least multiple of `alignment` that is not below `value`.
    pub fn round_up(&mut self, value: Value, alignment: u32) -> Value {
        let raised = self.offset(value, alignment - 1);
        self.with_constant(Opcode::And, raised, -i64::from(alignment))
    }
}
