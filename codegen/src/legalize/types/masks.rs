//! Vectors of `i1`, held as vectors of wider lanes that are 0 or -1.

use rcc_ir::{Builder, Condition, Extension, Flags, Inserter, Node, Opcode, Type, Value, Values};

use crate::legalize::Legalizer;
use crate::target::{default_mask_type, half_type, is_wide_vector};

pub fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::I1
}

impl Legalizer<'_> {
    /// The width of the lanes in which the first of `masks` that is not a constant is held.
    pub(super) fn mask_width(&self, masks: &[Value]) -> u32 {
        let holder = masks.iter().find_map(|&mask| self.node(mask).holder());
        let ty = holder.map_or(default_mask_type(self.ty(masks[0])), |it| self.ty(it));
        ty.element_bits()
    }

    /// The lanes of a vector of `i1`, sign-extended to `width` bits.
    pub(super) fn mask(&mut self, value: Value, width: u32) -> Value {
        let node = self.node(value);
        let ty = node.ty.with_element(Type::integer(width));
        match node.opcode {
            _ if let Some(holder) = node.holder() => self.resize_mask(holder, ty),
            _ if self.is_predicate(value) => self.predicate_in_lanes(value, ty),
            Opcode::Constant => self.constant(ty, node.immediate()),
            Opcode::VectorConstant => {
                let lanes: Vec<i64> = self
                    .function()
                    .list(node.span())
                    .iter()
                    .map(|&lane| self.constant_of(lane).unwrap_or(0))
                    .collect();
                self.vector_of(ty, |position| lanes[position as usize])
            }
            _ => self.constant(ty, 0),
        }
    }

    /// An inversion is done last, where a select can absorb it.
    fn resize_mask(&mut self, lanes: Value, ty: Type) -> Value {
        let source = self.ty(lanes);
        if source == ty || !self.actions.is_packed(source) {
            return self.resize(lanes, ty, Extension::Sign);
        }
        let parts = self.parts(lanes);
        let inverted = |&part: &Value| match self.split_constant(part, Opcode::Xor) {
            Some((inner, -1)) => Some(inner),
            _ => None,
        };
        let Some(inverses) = parts.iter().map(inverted).collect::<Option<Values>>() else {
            return self.resize(lanes, ty, Extension::Sign);
        };
        let inverse = self.join(source, &inverses);
        let resized = self.resize(inverse, ty, Extension::Sign);
        self.not(resized)
    }

    /// Rewrites a node whose result or first operand is a mask. It gives nothing for an operation
    /// that treats masks like any other vector.
    pub(super) fn legalize_mask(&mut self, node: Node) -> Option<Value> {
        use Opcode::*;
        if let Some(result) = self.legalize_predicate(node) {
            return Some(result);
        }
        let held = match node.opcode {
            And | Or | Xor | Shuffle => self.on_masks(node, &node.operands()),
            Add | Sub => self.on_masks(node.with_opcode(Xor), &node.operands()),
            Select if is_mask(node.ty) => {
                let [condition, arms @ ..] = node.operands::<3>();
                let width = self.mask_width(&arms);
                let [if_true, if_false] = arms.map(|mask| self.mask(mask, width));
                self.select(condition, if_true, if_false)
            }
            BuildVector => {
                let ty = default_mask_type(node.ty);
                let lanes = Values::from_slice(self.operands(&node));
                let lanes: Values = lanes
                    .iter()
                    .map(|&lane| self.resize(lane, ty.element(), Extension::Sign))
                    .collect();
                self.build_vector(ty, &lanes)
            }
            InsertLane => {
                let [vector, boolean, index] = node.operands();
                let mask = self.mask(vector, self.mask_width(&[vector]));
                let lane = self.resize(boolean, self.ty(mask).element(), Extension::Sign);
                self.emit(Node::new(InsertLane, self.ty(mask), [mask, lane, index]))
            }
            _ => return self.convert_mask(node),
        };
        Some(self.wrap(node.ty, held))
    }

    fn on_masks(&mut self, node: Node, masks: &[Value; 2]) -> Value {
        let width = self.mask_width(masks);
        let held = masks.map(|mask| self.mask(mask, width));
        let node = self.with_operands(node, &held);
        self.emit(
            node.with_type(node.ty.with_element(Type::integer(width)))
                .with_flags(Flags::empty()),
        )
    }

    fn convert_mask(&mut self, node: Node) -> Option<Value> {
        let source = node.operand(0);
        Some(match node.opcode {
            Opcode::Trunc => {
                let low_bit = self.with_constant(Opcode::And, source, 1);
                self.compare_with(Condition::NE, low_bit, 0)
            }
            Opcode::SExt => self.mask(source, node.ty.element_bits()),
            Opcode::ZExt => {
                let mask = self.mask(source, node.ty.element_bits());
                self.with_constant(Opcode::And, mask, 1)
            }
            Opcode::ExtractLane => {
                let mask = self.mask(source, self.mask_width(&[source]));
                let lane = self.emit(Node::new(
                    Opcode::ExtractLane,
                    self.ty(mask).element(),
                    [mask, node.operand(1)],
                ));
                self.unary(Opcode::Trunc, Type::I1, lane)
            }
            Opcode::Reduce => self.reduce_mask(node.reduction(), source),
            _ => return None,
        })
    }

    fn reduce_mask(&mut self, operation: Opcode, mask: Value) -> Value {
        let bits = self.mask_to_integer(mask);
        match operation {
            Opcode::And | Opcode::Mul | Opcode::UMin | Opcode::SMax => {
                self.compare_with(Condition::EQ, bits, -1)
            }
            Opcode::Or | Opcode::UMax | Opcode::SMin => self.compare_with(Condition::NE, bits, 0),
            _ => {
                let count = self.unary(Opcode::PopCount, self.ty(bits), bits);
                self.resize(count, Type::I1, Extension::Any)
            }
        }
    }

    /// Takes one bit from each lane of a mask, without vector registers.
    fn gather_bits(&mut self, mask: Value) -> Value {
        let ty = Type::integer(self.ty(mask).lanes());
        let mut result = self.constant(ty, 0);
        for (position, lane) in (0_u32..).zip(self.lanes(mask)) {
            let bit = self.resize(lane, ty, Extension::Zero);
            let placed = self.with_constant(Opcode::Shl, bit, position);
            result = self.binary(Opcode::Or, result, placed);
        }
        result
    }

    pub(super) fn mask_to_integer(&mut self, mask: Value) -> Value {
        let ty = Type::integer(self.ty(mask).lanes());
        let node = self.node(mask);
        if self.is_predicate(mask) {
            return self.bits_of_predicate(mask);
        }
        if node.opcode.is_floating() && ty.word_bits().is_some() {
            let lanes = self.lanes(mask);
            let bit = |&lane| self.constant_of(lane).unwrap_or(0) & 1;
            let bits = lanes.iter().rfold(0, |bits, lane| bits << 1 | bit(lane));
            return self.constant(ty, bits);
        }
        if !self.actions.has_vectors() {
            return self.gather_bits(mask);
        }
        let held = self.mask(mask, self.mask_width(&[mask]));
        let mut part = self.actions.part_type(self.ty(held));
        if self.actions.needs_predicates(part) && part.lanes() == ty.bits() {
            let predicate = self.predicate(mask);
            return self.mask_to_integer(predicate);
        }
        while is_wide_vector(part) && !self.actions.has(Opcode::LaneMask, part) {
            part = half_type(part);
        }
        let mut result = self.constant(ty, 0);
        for (index, part) in self
            .parts_of_width(held, part.bits())
            .into_iter()
            .enumerate()
        {
            let bits = self.unary(Opcode::LaneMask, Type::I32, part);
            let bits = self.resize(bits, ty, Extension::Zero);
            let placed =
                self.with_constant(Opcode::Shl, bits, index as u32 * self.ty(part).lanes());
            result = self.binary(Opcode::Or, result, placed);
        }
        result
    }
}
