//! Bitcasts that involve an illegal type. Those with no shorter way go through an integer of the
//! same size.

use std::ops::Range;

use rcc_ir::{Access, Builder, Extension, Node, Opcode, Type, Value, Values};

use super::masks::is_mask;
use crate::legalize::Legalizer;
use crate::target::{TypeAction, is_soft_vector};

/// The limbs that a lane touches when its vector is an integer, their type as one integer, and its
/// first bit in that.
fn limbs_of_lane(vector: Type, position: u32) -> (Range<usize>, Type, u32) {
    let start = position * vector.element_bits();
    let first = start / 64;
    let end = (start + vector.element_bits()).div_ceil(64);
    (
        first as usize..end as usize,
        Type::integer((64 * (end - first)).min(Type::MAX_BITS)),
        start % 64,
    )
}

impl Legalizer<'_> {
    pub(super) fn legalize_bitcast(&mut self, node: Node) -> Value {
        let value = node.operand(0);
        let from = self.ty(node.operand(0));
        let to = node.ty;
        if self.actions.is_packed(from) && self.actions.is_packed(to) {
            let parts: Values = self
                .parts(value)
                .into_iter()
                .map(|part| self.bitcast(self.actions.part_type(to), part))
                .collect();
            return self.join(to, &parts);
        }
        if let Some(soft) = [from, to].into_iter().find(|&ty| is_soft_vector(ty)) {
            if ![from, to].contains(&soft.as_integer()) {
                let bits = self.bitcast(soft.as_integer(), value);
                return self.bitcast(to, bits);
            }
            return self.bitcast_soft_lanes(to, value);
        }
        let is_lane = |ty: Type| !ty.is_vector() && self.actions.is_packed(ty.vector(1));
        if self.actions.is_packed(from) && is_lane(to) {
            let single = self.bitcast(to.vector(1), value);
            return self.lane(single, 0);
        }
        if is_lane(from) && self.actions.is_packed(to) {
            let single = self.build_vector(from.vector(1), &[value]);
            return self.bitcast(to, single);
        }
        if from.bits() > Type::MAX_BITS {
            return self.unsupported(node);
        }
        let integer = self.pack_into_integer(value);
        self.unpack_integer(to, integer)
    }

    /// Turns 16-bit floats into integers, or the reverse.
    fn bitcast_soft_lanes(&mut self, to: Type, value: Value) -> Value {
        if let Some(&bits) = self.soft_origins.get(&value) {
            return bits;
        }
        let mut lanes = self.lanes(value);
        for lane in &mut lanes {
            *lane = self.bitcast(to.element(), *lane);
        }
        let result = self.build_vector(to, &lanes);
        // An older node or a constant may also serve blocks that `value` does not reach.
        if to.is_float() && result.0 > value.0 && !self.node(result).opcode.is_floating() {
            self.soft_origins.insert(result, value);
        }
        result
    }

    fn pack_into_integer(&mut self, value: Value) -> Value {
        let from = self.ty(value);
        let ty = Type::integer(from.bits());
        match self.actions.type_action(from) {
            _ if from == ty => value,
            _ if is_mask(from) => self.mask_to_integer(value),
            TypeAction::Soften => self.softened(value),
            TypeAction::Scalarize => {
                let mut limbs =
                    Values::from_elem(self.constant(Type::I64, 0), ty.bits().div_ceil(64) as usize);
                for (position, lane) in (0..).zip(self.lanes(value)) {
                    let (range, window, shift) = limbs_of_lane(from, position);
                    let bits = self.bits_of(lane);
                    let extended = self.resize(bits, window, Extension::Zero);
                    let placed = self.with_constant(Opcode::Shl, extended, shift);
                    for (limb, piece) in limbs[range]
                        .iter_mut()
                        .zip(self.limbs(placed, Extension::Any))
                    {
                        *limb = self.binary(Opcode::Or, *limb, piece);
                    }
                }
                self.join_limbs(ty, &limbs)
            }
            _ if !from.is_vector() && from.bits() <= 64 => self.bitcast(ty, value),
            _ if !self.actions.has_vectors() => self.through_memory(ty, value),
            _ => {
                let mut limbs = Values::new();
                for register in if from.is_vector() {
                    self.narrow_parts(value)
                } else {
                    Values::from_elem(value, 1)
                } {
                    let pair = self.bitcast(Type::V2I64, register);
                    limbs.extend(self.lanes(pair));
                }
                self.join_limbs(ty, &limbs)
            }
        }
    }

    fn through_memory(&mut self, to: Type, value: Value) -> Value {
        let memory = self.stack_memory(to.bytes());
        self.store(value, memory, Access::default());
        self.load(to, memory, Access::default())
    }

    fn unpack_integer(&mut self, to: Type, integer: Value) -> Value {
        match self.actions.type_action(to) {
            _ if to == self.ty(integer) => integer,
            _ if self.actions.holds_predicate(to) => self.predicate_of_bits(to, integer),
            TypeAction::Soften => self.wrap(to, integer),
            TypeAction::Scalarize | TypeAction::Promote => {
                let limbs = self.limbs(integer, Extension::Any);
                let lane = |position: u32| {
                    let (range, window, shift) = limbs_of_lane(to, position);
                    let covering = self.join(window, &limbs[range]);
                    let lowered = self.with_constant(Opcode::LShr, covering, shift);
                    let bits = self.resize(lowered, to.element().as_integer(), Extension::Any);
                    self.bitcast(to.element(), bits)
                };
                let lanes: Values = (0..to.lanes()).map(lane).collect();
                self.build_vector(to, &lanes)
            }
            _ if !to.is_vector() && to.bits() <= 64 => self.bitcast(to, integer),
            _ if !self.actions.has_vectors() => self.through_memory(to, integer),
            _ => {
                let limbs = self.limbs(integer, Extension::Any);
                let vector = self.build_vector(Type::I64.vector(limbs.len() as u32), &limbs);
                let ty = if to.is_vector() {
                    self.actions.part_type(to)
                } else {
                    to
                };
                let parts: Values = self
                    .parts(vector)
                    .into_iter()
                    .map(|part| self.bitcast(ty, part))
                    .collect();
                self.join(to, &parts)
            }
        }
    }
}
