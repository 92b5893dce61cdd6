//! Single lanes of scalable vectors, and vectors that are made from scalars.

use rcc_ir::{
    Builder, Condition, Extension, Inserter, LaneTest, Node, Opcode, Type, Value, Values,
};

use super::conversions::packed;
use crate::legalize::Legalizer;
use crate::target::{ScalableLayout, VECTOR_BITS, narrow_type, promoted_type, recast};

impl Legalizer<'_> {
    pub(super) fn splat_scalable(&mut self, ty: Type, scalar: Value) -> Value {
        if let Some(bits) = self.constant_of(scalar) {
            return self.constant(ty, bits);
        }
        if ty.element() == Type::I1 {
            let first = self.constant(Type::I64, 0);
            let limit = self.resize(scalar, Type::I64, Extension::Sign);
            return self.lanes_below(ty, [first, limit]);
        }
        let ScalableLayout { part, count, .. } = ScalableLayout::of(ty);
        let splat = if ty.is_float() && self.actions.is_legal(ty.element()) {
            Node::new(Opcode::Splat, packed(ty), [scalar])
        } else {
            let bits = self.bits_of(scalar);
            let word = self.resize(bits, promoted_type(part.element()), Extension::Any);
            Node::new(Opcode::Splat, part, [word])
        };
        let register = self.append(splat);
        let register = self.view(register, part);
        self.join_scalable(ty, &Values::from_elem(register, count))
    }

    /// Makes each part of a vector from the number of its first lane.
    fn make_parts(
        &mut self,
        ty: Type,
        mut make: impl FnMut(&mut Self, Type, Value) -> Value,
    ) -> Value {
        let ScalableLayout { part, count, .. } = ScalableLayout::of(ty);
        let parts = (0..count as u32).map(|position| {
            let first = self.vscale(position * part.lanes());
            make(self, part, first)
        });
        let parts: Values = parts.collect();
        self.join_scalable(ty, &parts)
    }

    pub(super) fn number_lanes(&mut self, ty: Type) -> Value {
        if ty.element() == Type::I1 {
            let bytes = self.steps(ty.with_element(Type::I8));
            return self.resize(bytes, ty, Extension::Any);
        }
        self.make_parts(ty, |this, part, first| {
            let steps = this.append(Node::new(Opcode::Steps, part, []));
            if this.constant_of(first) == Some(0) {
                return steps;
            }
            let first = this.resize(first, part.element(), Extension::Any);
            let firsts = this.splat(part, first);
            this.binary(Opcode::Add, steps, firsts)
        })
    }

    pub(super) fn lanes_below(&mut self, ty: Type, bounds: [Value; 2]) -> Value {
        let is_whole = self.ty(bounds[0]) == Type::I32 && ScalableLayout::of(ty).count == 1;
        let word = if is_whole { Type::I32 } else { Type::I64 };
        let [start, limit] = bounds.map(|bound| self.resize(bound, word, Extension::Zero));
        self.make_parts(ty, |this, part, first| {
            let first = match (this.constant_of(start), this.constant_of(first)) {
                (_, Some(0)) => start,
                (Some(0), _) => first,
                _ => this.binary(Opcode::UAddSat, start, first),
            };
            this.append(Node::new(Opcode::ActiveLanes, part, [first, limit]))
        })
    }

    /// The mask that tells the lanes of `ty` from any padding.
    pub(super) fn own_lanes(&mut self, ty: Type) -> Value {
        let mask = ty.with_element(Type::I1);
        if !ScalableLayout::of(ty).is_padded {
            return self.constant(mask, -1);
        }
        let bounds = [0, ty.lanes()].map(|lanes| self.vscale(lanes));
        self.lanes_below(mask, bounds)
    }

    pub(super) fn extract_scalable_lane(&mut self, node: Node) -> Value {
        let [vector, index] = node.operands();
        let ty = self.ty(vector);
        let known = self.constant_of(index).map(|index| index as u64);
        if ty.element() == Type::I1 {
            let first = self.scalable_parts(vector)[0];
            if known == Some(0) {
                return self.test_lanes(first, LaneTest::First);
            }
            let bytes = self.resize(vector, ty.with_element(Type::I8), Extension::Zero);
            let byte = self.lane_at(bytes, index);
            return self.resize(byte, Type::I1, Extension::Any);
        }
        let parts = self.scalable_parts(vector);
        let part = self.ty(parts[0]);
        let lane = match known.filter(|&index| index < part.lanes().into()) {
            Some(index) if ty.is_float() && self.actions.is_legal(ty.element()) => {
                let low = recast(self, parts[0], narrow_type(ty));
                return self.lane(
                    low,
                    index as u32 * (VECTOR_BITS / part.lanes() / ty.element_bits()),
                );
            }
            Some(index) => {
                let low = recast(self, parts[0], narrow_type(part));
                self.lane(low, index as u32)
            }
            None => self.lane_among(&parts, index),
        };
        let bits = self.resize(lane, node.ty.as_integer(), Extension::Any);
        self.bitcast(node.ty, bits)
    }

    /// Each part gives a lane, and the last that starts early enough has the right one.
    fn lane_among(&mut self, parts: &[Value], index: Value) -> Value {
        let ty = self.ty(parts[0]);
        let mut chosen = self.scalable_result("lane", &[parts[0], index], ty.element());
        for (position, &part) in (1..).zip(&parts[1..]) {
            let first = self.vscale(position * ty.lanes());
            let within = self.binary(Opcode::Sub, index, first);
            let lane = self.scalable_result("lane", &[part, within], ty.element());
            let is_reached = self.compare(Condition::UGE, index, first);
            chosen = self.select(is_reached, lane, chosen);
        }
        chosen
    }

    /// `insert(v, x, i)  =>  steps == i ? x : v`
    pub(super) fn insert_scalable_lane(&mut self, node: Node) -> Value {
        let [vector, scalar, index] = node.operands();
        let all = self.splat(node.ty, scalar);
        if self.is_undefined(vector) {
            return all;
        }
        let ScalableLayout { part, count, .. } = ScalableLayout::of(node.ty);
        let bits = VECTOR_BITS / part.lanes();
        let number = Type::integer(if count == 1 {
            bits
        } else {
            bits.max(Type::I16.bits())
        });
        let numbers = node.ty.with_element(number);
        let steps = self.steps(numbers);
        let index = self.resize(index, number, Extension::Any);
        let indices = self.splat(numbers, index);
        let is_chosen = self.compare(Condition::EQ, steps, indices);
        self.select(is_chosen, all, vector)
    }
}
