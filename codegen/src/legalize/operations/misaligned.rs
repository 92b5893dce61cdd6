//! Splits loads and stores for a target that faults on those which are not aligned to their size.

use rcc_ir::{Access, Builder, Extension, Inserter, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

impl Legalizer<'_> {
    /// Gives nothing if the access is aligned.
    #[inline(never)]
    pub(in crate::legalize) fn split_misaligned(&mut self, node: Node) -> Option<Value> {
        let bytes = self.function().accessed_bytes(&node);
        let unit = self.known_alignment(&node);
        if unit >= bytes {
            return None;
        }
        let ty = self.action_type(&node);
        let integer = Type::integer(ty.bits());
        let piece = Type::integer(8 * unit);
        let offsets = (0..bytes).step_by(unit as usize);
        let at = |this: &mut Self, offset: u32| {
            let address = this.offset(node.pointer(), offset);
            node.with_pointer(address)
                .with_access(Access::aligned(unit.into()))
        };
        if node.opcode == Opcode::Store {
            let bits = self.bitcast(integer, node.stored_value());
            for offset in offsets {
                let lowered = self.with_constant(Opcode::LShr, bits, 8 * offset);
                let value = self.resize(lowered, piece, Extension::Any);
                let store = at(self, offset).with_operand(0, value);
                self.emit(store);
            }
            return Some(bits);
        }
        let mut bits = self.constant(integer, 0);
        for offset in offsets {
            let load = at(self, offset).with_type(piece);
            let value = self.emit(load);
            let is_signed = offset + unit == bytes && node.access().extension == Extension::Sign;
            let extended = self.resize(value, integer, Extension::of_signedness(is_signed));
            let placed = self.with_constant(Opcode::Shl, extended, 8 * offset);
            bits = self.binary(Opcode::Or, bits, placed);
        }
        Some(self.bitcast(ty, bits))
    }

    /// An access to a slot may be better aligned than it says.
    fn known_alignment(&self, access: &Node) -> u32 {
        let stated = 1 << access.access().alignment_log2;
        let address = self.node(access.pointer());
        if address.opcode != Opcode::SlotAddress {
            return stated;
        }
        let of_slot = self.function().slots[address.slot()].alignment.max(1);
        stated.max(1 << (of_slot | address.immediate() as u32).trailing_zeros())
    }
}
