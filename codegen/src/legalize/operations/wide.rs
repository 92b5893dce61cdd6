//! Division and float conversions of integers wider than a register. The runtime does them up to
//! 128 bits.

use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value, Values};

use super::float::{exponent_bias, exponent_start};
use crate::legalize::Legalizer;

impl Legalizer<'_> {
    pub(in crate::legalize) fn divide_wide(&mut self, node: Node) -> Value {
        let ty = node.ty;
        let is_signed = matches!(node.opcode, Opcode::SDiv | Opcode::SRem);
        let mut operands = node.operands();
        if ty.bits() <= 128 {
            let extension = Extension::of_signedness(is_signed);
            let operands = operands.map(|operand| self.resize(operand, Type::I128, extension));
            let result = self.call_library(Node::new(node.opcode, Type::I128, operands));
            return self.resize(result, ty, extension);
        }
        let signs = operands.map(|operand| {
            if is_signed {
                self.sign_mask(operand)
            } else {
                self.constant(ty, 0)
            }
        });
        operands = [0, 1].map(|index| self.apply_sign(operands[index], signs[index]));
        let (quotient, remainder) = self.long_division(operands[0], operands[1]);
        if matches!(node.opcode, Opcode::URem | Opcode::SRem) {
            return self.apply_sign(remainder, signs[0]);
        }
        let sign = self.binary(Opcode::Xor, signs[0], signs[1]);
        self.apply_sign(quotient, sign)
    }

    /// Negates `value` if `sign` is -1.
    pub(super) fn apply_sign(&mut self, value: Value, sign: Value) -> Value {
        let flipped = self.binary(Opcode::Xor, value, sign);
        self.binary(Opcode::Sub, flipped, sign)
    }

    /// A loop that moves one bit at a time from the dividend to the remainder, and a quotient bit
    /// into its place.
    fn long_division(&mut self, dividend: Value, divisor: Value) -> (Value, Value) {
        let ty = self.ty(dividend);
        let start = [
            dividend,
            self.constant(ty, 0),
            self.constant(Type::I32, ty.bits().into()),
        ];
        let end = self.repeat(&start, |this, state| {
            let [bits, remainder] =
                [state[0], state[1]].map(|value| this.with_constant(Opcode::Shl, value, 1));
            let next_bit = this.with_constant(Opcode::LShr, state[0], ty.bits() - 1);
            let remainder = this.binary(Opcode::Or, remainder, next_bit);
            let carried = this.compare_with(Condition::SLT, state[1], 0);
            let reaches = this.compare(Condition::UGE, remainder, divisor);
            let fits = this.binary(Opcode::Or, carried, reaches);
            let reduced = this.binary(Opcode::Sub, remainder, divisor);
            let quotient_bit = this.resize(fits, ty, Extension::Zero);
            let left = this.with_constant(Opcode::Sub, state[2], 1);
            let next = [
                this.binary(Opcode::Or, bits, quotient_bit),
                this.select(fits, reduced, remainder),
                left,
            ];
            (
                Values::from_slice(&next),
                this.compare_with(Condition::NE, left, 0),
            )
        });
        (end[0], end[1])
    }

    pub(in crate::legalize) fn wide_to_float(&mut self, node: Node) -> Value {
        let source = node.operand(0);
        let ty = self.ty(node.operand(0));
        let extension = Extension::of_signedness(node.opcode == Opcode::SiToFp);
        if ty.bits() <= 128 {
            let extended = self.resize(source, Type::I128, extension);
            return self.call_library(Node::new(node.opcode, node.ty, [extended]));
        }
        // Convert the top 127 significant bits, with any lower ones as a sticky bit, and scale the
        // result.
        let sign = if extension == Extension::Sign {
            self.sign_mask(source)
        } else {
            self.constant(ty, 0)
        };
        let magnitude = self.apply_sign(source, sign);
        let zeros = self.unary(Opcode::LeadingZeros, ty, magnitude);
        let most = self.constant(ty, (ty.bits() - 127).into());
        let dropped = self.binary(Opcode::USubSat, most, zeros);
        let top = self.binary(Opcode::LShr, magnitude, dropped);
        let restored = self.binary(Opcode::Shl, top, dropped);
        let is_inexact = self.compare(Condition::NE, restored, magnitude);
        let [top, sticky, sign] =
            [top, is_inexact, sign].map(|value| self.resize(value, Type::I128, Extension::Zero));
        let top = self.binary(Opcode::Or, top, sticky);
        let signed = self.apply_sign(top, sign);
        let float = self.unary(Opcode::SiToFp, node.ty, signed);
        let two = self.power_of_two(node.ty, 1, false);
        let exponent = self.resize(dropped, Type::I32, Extension::Zero);
        let scale = self.binary(Opcode::PowI, two, exponent);
        self.binary(Opcode::FMul, float, scale)
    }

    pub(in crate::legalize) fn float_to_wide(&mut self, node: Node) -> Value {
        let mut source = node.operand(0);
        let ty = node.ty;
        if ty.bits() <= 128 {
            let result = self.call_library(node.with_type(Type::I128));
            return self.resize(result, ty, Extension::Any);
        }
        // Every float fits `fp128`, whose significand is shifted into place.
        if self.ty(source) != Type::F128 {
            source = self.unary(Opcode::FpExt, Type::F128, source);
        }
        let bits = self.bits_of(source);
        let start = exponent_start(Type::F128);
        let bits = self.resize(bits, ty, Extension::Sign);
        let fraction_mask = self.bit_range(ty, 0, start);
        let hidden_bit = self.bit_range(ty, start, start + 1);
        let fraction = self.binary(Opcode::And, bits, fraction_mask);
        let significand = self.binary(Opcode::Or, fraction, hidden_bit);
        let upper = self.with_constant(Opcode::LShr, bits, start);
        let exponent = self.with_constant(Opcode::And, upper, 2 * exponent_bias(Type::F128) + 1);
        let unshifted = self.constant(ty, (exponent_bias(Type::F128) + start).into());
        let left = self.binary(Opcode::USubSat, exponent, unshifted);
        let right = self.binary(Opcode::USubSat, unshifted, exponent);
        let raised = self.binary(Opcode::Shl, significand, left);
        let right = self.with_constant(Opcode::UMin, right, start + 1);
        let magnitude = self.binary(Opcode::LShr, raised, right);
        let sign = self.sign_mask(bits);
        self.apply_sign(magnitude, sign)
    }
}
