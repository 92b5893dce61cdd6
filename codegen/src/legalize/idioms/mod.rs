//! Input that is better compiled as something else.
//!
//! Combines see only legal nodes. What is here looks at the input, whose shapes legalization would
//! take apart. Nodes that a rewrite passes over have been copied too; selection drops them if
//! nothing else uses them.

mod division;
mod lanes;
mod narrowing;
mod routines;
mod selects;
mod strided;
mod truncation;

use rcc_ir::{Condition, Node, Opcode, Value};
use rustc_hash::FxHashMap;

use super::{Legalizer, Values};

/// What rewrites remember about earlier input values.
#[derive(Default)]
pub struct State {
    /// A later division, and the quotient that it can use.
    quotient: Option<(Value, Value)>,
    /// Vectors whose lanes are known to be small.
    narrowed: FxHashMap<Value, narrowing::Narrowed>,
    /// The latest load that was taken apart, and its fields.
    strided: Option<(Value, Values)>,
}

impl Legalizer<'_> {
    /// A better form of the input node `value`, if there is one.
    #[inline]
    pub(super) fn copy_idiom(&mut self, value: Value, node: &Node) -> Option<Value> {
        match node.opcode {
            Opcode::FMulAdd => self.subtract_product(node),
            Opcode::Load if node.ty.is_vector() => self.load_strided(value),
            Opcode::InsertLane => self.build_from_insertions(node),
            Opcode::Select if let Some(bounded) = self.bound_by_constant(node) => Some(bounded),
            Opcode::Shuffle => self.take_field(node),
            Opcode::Trunc if node.ty.is_vector() => self.truncate_lanes(node),
            _ if node.ty.is_vector() => self.compute_narrowly(value),
            Opcode::Store => self.store_strided(node),
            Opcode::ICmp => self.simplify_test(node),
            Opcode::Select => self.select_by_branch(value),
            Opcode::Reduce => self.sum_bytes(node),
            _ => None,
        }
    }

    /// The first operand and the constant second operand of an input value, if it has one of these
    /// opcodes.
    fn split_input(&self, value: Value, opcodes: &[Opcode]) -> Option<(Value, i64)> {
        let node = &self.input.nodes[value];
        opcodes
            .contains(&node.opcode)
            .then(|| Some((node.words[0], self.input.constant(node.words[1])?)))?
    }

    #[inline]
    fn simplify_test(&mut self, compare: &Node) -> Option<Value> {
        let tested = &self.input.nodes[compare.words[0]];
        let condition = compare.condition();
        let constant = || self.input.constant(compare.words[1]);
        match tested.opcode {
            Opcode::PopCount => self.test_single_bit(tested.words[0], condition, constant()?),
            Opcode::URem | Opcode::SRem if condition.is_equality() && constant() == Some(0) => {
                self.test_divisibility(*tested, condition)
            }
            _ => None,
        }
    }

    /// Whether there is one set bit, or more, needs no count of them.
    fn test_single_bit(&mut self, bits: Value, condition: Condition, count: i64) -> Option<Value> {
        let (opcode, condition) = match (condition, count) {
            (Condition::ULT, 2) => (Opcode::And, Condition::EQ),
            (Condition::UGT, 1) => (Opcode::And, Condition::NE),
            (Condition::EQ, 1) => (Opcode::Xor, Condition::UGT),
            (Condition::NE, 1) => (Opcode::Xor, Condition::ULE),
            _ => return None,
        };
        let bits = self.mapped(bits);
        let below = self.offset(bits, -1);
        let joined = self.binary(opcode, bits, below);
        let bound = if opcode == Opcode::Xor {
            below
        } else {
            self.constant(self.ty(bits), 0)
        };
        Some(self.compare(condition, joined, bound))
    }

    /// Where nothing is fused, a negated factor or addend turns the addition into a subtraction.
    fn subtract_product(&mut self, node: &Node) -> Option<Value> {
        let negated =
            (0..3).find(|&index| self.input.nodes[node.words[index]].opcode == Opcode::FNeg)?;
        if self.actions.has(Opcode::Fma, node.ty.element()) {
            return None;
        }
        let mut operands = node.words;
        operands[negated] = self.input.nodes[operands[negated]].words[0];
        let [left, right, addend] = operands.map(|operand| self.mapped(operand));
        let product = self.binary(Opcode::FMul, left, right);
        let [minuend, subtrahend] = if negated == 2 {
            [product, addend]
        } else {
            [addend, product]
        };
        Some(self.binary(Opcode::FSub, minuend, subtrahend))
    }
}
