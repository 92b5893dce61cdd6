//! Takes address arithmetic apart, so that targets can choose an addressing mode.
//!
//! A constant offset is folded from any block, which moves the addition to its uses. An index is
//! folded only where that lets the sum disappear.

use rcc_ir::{Opcode, Risk, SlotId, Value};

use super::Selector;
use super::uses::UseKinds;
use crate::SymbolAccess;
use crate::machine::{FrameSlot, Modifier, Operand, Reference, SlotKind};

/// The size and the alignment of the scratch slot.
const SCRATCH_BYTES: u32 = 16;

impl Selector<'_> {
    /// The operands of `value` if it adds them: an `Or` of disjoint bits does.
    #[inline]
    pub fn as_sum(&self, value: Value) -> Option<(Value, Value)> {
        self.node(value).as_sum().map(Into::into)
    }

    /// Splits a constant off `address`, if `fits` accepts it.
    #[inline]
    pub fn split_offset(&self, address: Value, fits: impl Fn(i64) -> bool) -> (Value, i64) {
        // The next value of an induction variable replaces its base, which folding would keep
        // alive. In a short loop the step can instead wait until the base has had its last use.
        let is_step = |base| {
            self.usage(address).kinds.contains(UseKinds::ON_EDGE)
                && self.node(base).opcode == Opcode::Phi
                && !(self.usage(base).count > 1 && self.is_in_tight_loop())
        };
        let sum = self.as_sum(address).filter(|&(base, _)| !is_step(base));
        let split = sum.and_then(|(base, offset)| Some((base, self.function.constant(offset)?)));
        split
            .filter(|&(_, offset)| fits(offset))
            .unwrap_or((address, 0))
    }

    /// Splits `address` into a base and an index, if nothing else needs their sum.
    #[inline]
    pub fn split_index(&self, address: Value) -> Option<(Value, Value)> {
        self.as_sum(address)
            .filter(|_| !self.usage(address).kinds.contains(UseKinds::VALUE))
            .map(|(first, second)| self.base_first(first, second))
    }

    /// Whether some user adds a constant to `address`.
    #[inline]
    pub fn is_used_with_offset(&self, address: Value) -> bool {
        self.usage(address).kinds.contains(UseKinds::WITH_OFFSET)
    }

    /// Orders two addends so that the one which looks like an index comes second.
    pub fn base_first(&self, first: Value, second: Value) -> (Value, Value) {
        // The higher its rank, the more of an operand an index can absorb.
        let rank = |value| match self.node(value).opcode {
            Opcode::SlotAddress | Opcode::IncomingAddress => 0,
            Opcode::Shl => 3,
            Opcode::SExt | Opcode::ZExt => 2,
            _ => 1,
        };
        if rank(first) > rank(second) {
            (second, first)
        } else {
            (first, second)
        }
    }

    /// Splits a left shift by a constant off `index`, if `fits` accepts the amount.
    #[inline]
    pub fn split_shift(&self, index: Value, fits: impl Fn(i64) -> bool) -> (Value, i64) {
        let split = self.function.split_constant(index, Opcode::Shl);
        split
            .filter(|&(_, amount)| fits(amount))
            .unwrap_or((index, 0))
    }

    /// The base operand and offset of `address`, if it lies at a fixed place in the stack frame.
    #[inline]
    pub fn frame_base(&mut self, address: Value) -> Option<(Operand, i64)> {
        let node = *self.node(address);
        let base = match node.opcode {
            Opcode::SlotAddress if !self.function.slots[node.slot()].is_scalable => {
                Operand::Slot(node.slot())
            }
            Opcode::IncomingAddress => Operand::Slot(self.incoming_slot()),
            Opcode::OutgoingAddress => Operand::used(self.convention.stack_pointer),
            _ => return None,
        };
        Some((base, node.immediate()))
    }

    fn incoming_slot(&mut self) -> SlotId {
        *self
            .incoming
            .get_or_insert_with(|| self.machine.frame.slots.push(FrameSlot::INCOMING))
    }

    /// Memory that the instructions of one rule may use among themselves.
    pub fn scratch_slot(&mut self) -> Operand {
        let slot = FrameSlot {
            size: SCRATCH_BYTES.into(),
            is_scalable: false,
            alignment: SCRATCH_BYTES,
            kind: SlotKind::Local(Risk::None),
        };
        Operand::Slot(
            *self
                .scratch
                .get_or_insert_with(|| self.machine.frame.slots.push(slot)),
        )
    }

    /// Whether `address` is that of a symbol which code can reach without the GOT.
    #[inline]
    pub fn is_near_symbol(&self, address: Value) -> bool {
        let node = self.node(address);
        node.opcode == Opcode::SymbolAddress && self.context.is_near(node.symbol())
    }

    /// The access to a `SymbolAddress` or a `RuntimeAddress`.
    #[inline]
    pub fn access(&self, address: Value) -> SymbolAccess {
        let node = self.node(address);
        match node.opcode {
            Opcode::RuntimeAddress => self.context.runtime_access(),
            _ => self.context.access(node.symbol()),
        }
    }

    pub fn symbol_without_offset(&self, address: Value) -> Operand {
        let reference = Reference::Symbol(self.node(address).symbol());
        Operand::Address {
            reference,
            modifier: Modifier::Direct,
            addend: 0,
        }
    }

    /// The operand for a `SymbolAddress` or `RuntimeAddress`.
    pub fn symbol(&self, address: Value, modifier: Modifier) -> Operand {
        let node = self.node(address);
        let reference = match node.opcode {
            Opcode::RuntimeAddress => Reference::Runtime(node.data()),
            _ => Reference::Symbol(node.symbol()),
        };
        Operand::Address {
            reference,
            modifier,
            addend: node.immediate() as i32,
        }
    }
}
