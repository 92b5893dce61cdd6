//! Divisions that can be shared, narrowed or avoided.

use rcc_ir::{BlockId, Condition, Extension, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;
use crate::legalize::combine::{inverse, low_bits};

/// How far apart the quotient and the remainder of one division may lie.
const DIVISION_REACH: usize = 16;

impl Legalizer<'_> {
    /// Lets a quotient and a remainder share one division.
    pub(in crate::legalize) fn copy_division(&mut self, block: BlockId, value: Value) -> Value {
        let input = self.input;
        let node = self.input.nodes[value];
        if !self.optimize
            || !matches!(node.ty, Type::I32 | Type::I64)
            || input.constant(node.words[1]).is_some()
        {
            return self.copy_node(node);
        }
        let [divide, reduce] = match node.opcode {
            Opcode::UDiv | Opcode::URem => [Opcode::UDiv, Opcode::URem],
            _ => [Opcode::SDiv, Opcode::SRem],
        };
        let [dividend, divisor] = [0, 1].map(|index| self.mapped(node.words[index]));
        let wanted = if node.opcode == divide {
            reduce
        } else {
            divide
        };
        let is_partner = |other: &Value| {
            input.nodes[*other].opcode == wanted && input.nodes[*other].words == node.words
        };
        let quotient = match self
            .idioms
            .quotient
            .take_if(|(partner, _)| *partner == value)
        {
            Some((_, quotient)) => quotient,
            None => {
                let mut later = (value.0..input.blocks[block].nodes.end)
                    .take(DIVISION_REACH)
                    .map(Value);
                let Some(partner) = later.find(is_partner) else {
                    return self.divide(node.opcode, dividend, divisor);
                };
                let quotient = self.divide(divide, dividend, divisor);
                self.idioms.quotient = Some((partner, quotient));
                quotient
            }
        };
        if node.opcode == divide {
            return quotient;
        }
        let product = self.binary(Opcode::Mul, quotient, divisor);
        self.binary(Opcode::Sub, dividend, product)
    }

    fn divide(&mut self, opcode: Opcode, dividend: Value, divisor: Value) -> Value {
        let narrow = |this: &mut Self| {
            let [dividend, divisor] =
                [dividend, divisor].map(|it| this.resize(it, Type::I32, Extension::Any));
            let is_quotient = matches!(opcode, Opcode::UDiv | Opcode::SDiv);
            let result = this.binary(
                if is_quotient {
                    Opcode::UDiv
                } else {
                    Opcode::URem
                },
                dividend,
                divisor,
            );
            this.resize(result, Type::I64, Extension::Zero)
        };
        let attributes = self.context.attributes;
        if self.ty(dividend) != Type::I64
            || !self.actions.bypasses_division
            || attributes.optimize_for_size
            || attributes.is_cold
            || self
                .constant_of(dividend)
                .is_some_and(|bits| u32::try_from(bits).is_err())
        {
            return self.binary(opcode, dividend, divisor);
        }
        let both = self.binary(Opcode::Or, dividend, divisor);
        if self.is_extended(both, 32, Extension::Zero) {
            return narrow(self);
        }
        let upper = self.with_constant(Opcode::LShr, both, 32);
        let is_wide = self.compare_with(Condition::NE, upper, 0);
        self.choose(is_wide, [1, 2], |this, is_wide| {
            if is_wide {
                this.binary(opcode, dividend, divisor)
            } else {
                narrow(this)
            }
        })
    }

    /// Multiplying by the inverse of a constant divisor maps its multiples, and nothing else, to
    /// the smallest numbers.
    pub(super) fn test_divisibility(
        &mut self,
        remainder: Node,
        condition: Condition,
    ) -> Option<Value> {
        let divisor = self
            .input
            .constant(remainder.words[1])
            .filter(|&divisor| divisor > 0)? as u64;
        if divisor.is_power_of_two() || !matches!(remainder.ty, Type::I32 | Type::I64) {
            return None;
        }
        let all = low_bits(remainder.ty.bits());
        let twos = divisor.trailing_zeros();
        let (bias, most) = match (remainder.opcode, all / 2 / divisor) {
            (Opcode::SRem, positive_multiples) => {
                (positive_multiples << twos, 2 * positive_multiples)
            }
            _ => (0, all / divisor),
        };
        let dividend = self.mapped(remainder.words[0]);
        let product = self.with_constant(Opcode::Mul, dividend, inverse(divisor >> twos) as i64);
        let mut rank = self.offset(product, bias as i64);
        if twos > 0 {
            rank = self.with_constant(Opcode::RotateRight, rank, twos);
        }
        let condition = if condition == Condition::EQ {
            Condition::ULE
        } else {
            Condition::UGT
        };
        Some(self.compare_with(condition, rank, most as i64))
    }
}
