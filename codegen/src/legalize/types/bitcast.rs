//! Bitcasts that involve an illegal type. Those with no shorter way go through an integer of the same size.

use rcc_ir::{Extension, Node, Opcode, Type, Value};

use super::masks::is_mask;
use super::part_type;
use crate::legalize::{Legalizer, Values};
use crate::target::TypeAction;

impl Legalizer<'_> {
    pub(super) fn legalize_bitcast(&mut self, node: Node) -> Value {
        let (value, from, to) = (node.words[0], self.ty(node.words[0]), node.ty);
        if self.is_packed(from) && self.is_packed(to) {
            let parts: Values = self.parts(value).into_iter().map(|part| self.bitcast(part_type(to), part)).collect();
            return self.join(to, &parts);
        }
        let is_lane = |ty: Type| !ty.is_vector() && self.is_packed(ty.vector(1));
        if self.is_packed(from) && is_lane(to) {
            let single = self.bitcast(to.vector(1), value);
            return self.lane(single, 0);
        }
        if is_lane(from) && self.is_packed(to) {
            let single = self.build_vector(from.vector(1), &[value]);
            return self.bitcast(to, single);
        }
        if from.bits() > Type::MAX_BITS {
            return self.unsupported(node);
        }
        let integer = self.pack_into_integer(value);
        self.unpack_integer(to, integer)
    }

    fn pack_into_integer(&mut self, value: Value) -> Value {
        let from = self.ty(value);
        let ty = Type::integer(from.bits());
        match self.actions.type_action(from) {
            _ if from == ty => value,
            _ if is_mask(from) => self.mask_to_integer(value),
            TypeAction::Soften => self.softened(value),
            TypeAction::Scalarize => {
                let mut result = self.constant(ty, 0);
                for (position, lane) in (0..).zip(self.lanes(value)) {
                    let bits = self.bits_of(lane);
                    let extended = self.resize(bits, ty, Extension::Zero);
                    let placed = self.with_constant(Opcode::Shl, extended, position * from.element_bits());
                    result = self.binary(Opcode::Or, result, placed);
                }
                result
            }
            _ if !from.is_vector() && from.bits() <= 64 => self.bitcast(ty, value),
            _ => {
                let mut limbs = Values::new();
                for register in if from.is_vector() { self.parts(value) } else { Values::from_elem(value, 1) } {
                    let pair = self.bitcast(Type::V2I64, register);
                    limbs.extend(self.lanes(pair));
                }
                self.join_limbs(ty, &limbs)
            }
        }
    }

    fn unpack_integer(&mut self, to: Type, integer: Value) -> Value {
        match self.actions.type_action(to) {
            _ if to == self.ty(integer) => integer,
            TypeAction::Soften => self.wrap(to, integer),
            TypeAction::Scalarize | TypeAction::Promote => {
                let lane = |position: u32| {
                    let lowered = self.with_constant(Opcode::LShr, integer, position * to.element_bits());
                    let bits = self.resize(lowered, to.element().as_integer(), Extension::Any);
                    self.bitcast(to.element(), bits)
                };
                let lanes: Values = (0..to.lanes()).map(lane).collect();
                self.build_vector(to, &lanes)
            }
            _ if !to.is_vector() && to.bits() <= 64 => self.bitcast(to, integer),
            _ => {
                let limbs = self.limbs(integer, Extension::Any);
                let vector = self.build_vector(Type::I64.vector(limbs.len() as u32), &limbs);
                let ty = if to.is_vector() { part_type(to) } else { to };
                let parts: Values = self.parts(vector).into_iter().map(|part| self.bitcast(ty, part)).collect();
                self.join(to, &parts)
            }
        }
    }
}
