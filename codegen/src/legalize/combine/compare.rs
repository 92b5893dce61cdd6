//! Simplifies compares and selects.

use rcc_ir::{Condition, Extension, Node, Opcode, Type, Value};

use super::known::low_bits;
use crate::legalize::Legalizer;

impl Legalizer<'_> {
    pub(super) fn combine_compare(&mut self, node: &mut Node) -> Option<Value> {
        if node.ty.is_vector() {
            return None;
        }
        if self.put_constant_second(node) {
            *node = node.with_condition(node.condition().swapped());
        }
        let ([left, right, _], condition) = (node.words, node.condition());
        let constant = self.constant_of(right);
        if let (Some(left), Some(right)) = (self.constant_of(left), constant) {
            let order = if condition.is_signed() { left.cmp(&right) } else { (left as u64).cmp(&(right as u64)) };
            return Some(self.truth(node.ty, condition.holds_for(Some(order))));
        }
        let is_boolean = self.ty(left) == Type::I32 && self.known(left).ones == 1;
        let (condition, constant) = match (condition, constant) {
            (Condition::NE, Some(0)) | (Condition::EQ, Some(1)) if is_boolean => return Some(left),
            (Condition::EQ, Some(0)) if is_boolean && let Some(inverse) = self.inverse_of(left) => {
                return Some(inverse);
            }
            // Zero is the cheapest constant to compare with.
            (Condition::SGT, Some(-1)) => (Condition::SGE, 0),
            (Condition::SLT, Some(1)) => (Condition::SLE, 0),
            (Condition::UGT, Some(0)) => (Condition::NE, 0),
            (Condition::ULT, Some(1)) => (Condition::EQ, 0),
            _ => (condition, constant?),
        };
        *node = node.with_condition(condition);
        node.words[1] = self.constant(self.ty(left), constant);
        if constant == 0 { self.compare_sign_of_narrow(left, condition) } else { None }
    }

    /// Tests the sign bit of a narrow register where it lies, instead of extending it.
    fn compare_sign_of_narrow(&mut self, value: Value, condition: Condition) -> Option<Value> {
        let node = self.node(value);
        let test = match condition {
            _ if node.opcode != Opcode::SExtInPlace || node.detail == 32 || !self.optimize => return None,
            Condition::SLT => Condition::NE,
            Condition::SGE => Condition::EQ,
            _ => return None,
        };
        let sign = self.with_constant(Opcode::And, node.words[0], 1_i64 << (node.detail - 1));
        let holds = self.compare_with(test, sign, 0);
        Some(self.promoted(holds, Extension::Zero))
    }

    /// The opposite of a scalar compare, if the target has it.
    pub(super) fn inverse_of(&mut self, boolean: Value) -> Option<Value> {
        let node = self.node(boolean);
        let is_compare = matches!(node.opcode, Opcode::ICmp | Opcode::FCmp) && !node.ty.is_vector();
        let inverse = node.condition().inverse();
        (is_compare && self.actions.has_condition(inverse, self.ty(node.words[0])))
            .then(|| self.append(node.with_condition(inverse)))
    }

    pub(super) fn combine_select(&mut self, node: &mut Node) -> Option<Value> {
        let ([condition, if_true, if_false], ty) = (node.words, node.ty);
        if let Some(constant) = self.constant_of(condition) {
            return Some(if constant != 0 { if_true } else { if_false });
        }
        if if_true == if_false {
            return Some(if_true);
        }
        if ty.is_vector() || !ty.is_integer() {
            return None;
        }
        let is_boolean = |value| ty == Type::I32 && self.known(value).ones == 1;
        match (self.constant_of(if_true), self.constant_of(if_false)) {
            (Some(high), Some(low)) if (high.wrapping_sub(low) as u64 & low_bits(ty.bits())) == 1 => {
                let step = self.resize(condition, ty, Extension::Zero);
                Some(self.with_constant(Opcode::Add, step, low))
            }
            (None, Some(0)) if is_boolean(if_true) => Some(self.binary(Opcode::And, condition, if_true)),
            (Some(1), None) if is_boolean(if_false) => Some(self.binary(Opcode::Or, condition, if_false)),
            _ => None,
        }
    }
}
