//! Simplifies compares and selects.

use rcc_ir::{Condition, Extension, Flags, Node, Opcode, Type, Value};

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
        let [left, right, _] = node.words;
        let condition = node.condition();
        let constant = self.constant_of(right);
        node.flags.set(
            Flags::AS_NARROW_AS_LOADS,
            !condition.is_signed() && self.fit_loads(left, right),
        );
        if let (Some(left), Some(right)) = (self.constant_of(left), constant) {
            let order = if condition.is_signed() {
                left.cmp(&right)
            } else {
                (left as u64).cmp(&(right as u64))
            };
            return Some(self.truth(node.ty, condition.holds_for(Some(order))));
        }
        if let Some(narrower) = constant
            .filter(|_| self.optimize)
            .and_then(|it| self.compare_word(left, condition, it))
        {
            return Some(self.promoted(narrower, Extension::Zero));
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
        if constant == 0 {
            self.compare_sign_of_narrow(left, condition)
        } else {
            None
        }
    }

    fn fit_loads(&self, left: Value, right: Value) -> bool {
        let width = self.known(left).width().max(self.known(right).width());
        let fits = |node: Node| {
            node.opcode != Opcode::Load || width <= 8 * u32::from(node.access().narrow_bytes)
        };
        width <= 16 && fits(self.node(left)) && fits(self.node(right))
    }

    /// Simplifies a compare of 64 bits that asks about the low 32, or whether those are all that
    /// there is.
    fn compare_word(&mut self, value: Value, condition: Condition, constant: i64) -> Option<Value> {
        const WORD: i64 = 1 << 32;
        if self.ty(value) != Type::I64 {
            return None;
        }
        let (source, fits) = match (self.split_constant(value, Opcode::Add), condition, constant) {
            (Some((source, 0x8000_0000)), Condition::ULT, WORD) => (source, true),
            (Some((source, 0x8000_0000)), Condition::UGT, 0xffff_ffff) => (source, false),
            (Some((source, -0x8000_0000)), Condition::ULT, -0x1_0000_0000) => (source, false),
            (Some((source, -0x8000_0000)), Condition::UGT, -0x1_0000_0001) => (source, true),
            _ => {
                let (source, 0xffff_ffff) = self.split_constant(value, Opcode::And)? else {
                    return None;
                };
                let word = (!condition.is_signed() && (0..WORD).contains(&constant))
                    .then(|| self.unary(Opcode::Trunc, Type::I32, source))?;
                return Some(self.compare_with(condition, word, constant));
            }
        };
        let extended = self.extend_in_place(source, 32, Extension::Sign);
        Some(self.compare(
            if fits { Condition::EQ } else { Condition::NE },
            source,
            extended,
        ))
    }

    /// Tests the sign bit of a narrow register where it lies, instead of extending it.
    fn compare_sign_of_narrow(&mut self, value: Value, condition: Condition) -> Option<Value> {
        let node = self.node(value);
        let test = match condition {
            _ if node.opcode != Opcode::SExtInPlace || node.detail == 32 || !self.optimize => {
                return None;
            }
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
        let [condition, if_true, if_false] = node.words;
        let ty = node.ty;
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
            (Some(high), Some(low))
                if (high.wrapping_sub(low) as u64 & low_bits(ty.bits())) == 1 =>
            {
                let step = self.resize(condition, ty, Extension::Zero);
                Some(self.with_constant(Opcode::Add, step, low))
            }
            (None, Some(0)) if is_boolean(if_true) => {
                Some(self.binary(Opcode::And, condition, if_true))
            }
            (Some(1), None) if is_boolean(if_false) => {
                Some(self.binary(Opcode::Or, condition, if_false))
            }
            _ => None,
        }
    }
}
