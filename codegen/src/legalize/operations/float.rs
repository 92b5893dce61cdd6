//! Expansions of float operations that need no rounding of their own.

use rcc_ir::{Builder, Condition, Flags, Inserter, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

/// The position of the exponent field, which runs up to the sign bit.
pub fn exponent_start(ty: Type) -> u32 {
    match ty.element() {
        Type::BF16 => 7,
        Type::F16 => 10,
        Type::F32 => 23,
        Type::F64 => 52,
        Type::F80 => 64,
        _ => 112,
    }
}

pub fn exponent_bias(ty: Type) -> u32 {
    (1 << (ty.element_bits() - exponent_start(ty) - 2)) - 1
}

impl Legalizer<'_> {
    /// 2 to the power `exponent`, or infinity if the type cannot hold that.
    pub(in crate::legalize) fn power_of_two(
        &mut self,
        ty: Type,
        exponent: u32,
        is_negative: bool,
    ) -> Value {
        let biased = u128::from((exponent + exponent_bias(ty)).min(2 * exponent_bias(ty) + 1));
        let integer_bit = u128::from(ty == Type::F80) << 63;
        let bits = u128::from(is_negative) << (ty.element_bits() - 1)
            | biased << exponent_start(ty)
            | integer_bit;
        self.wide_constant(ty, |limb| (bits >> (64 * limb)) as u64)
    }

    pub(super) fn expand_float(&mut self, node: Node) -> Value {
        let ty = node.ty;
        match node.opcode {
            Opcode::FMulAdd if self.actions.has(Opcode::Fma, ty) => {
                self.emit(node.with_opcode(Opcode::Fma))
            }
            Opcode::FMulAdd => {
                let [left, right, addend] = node.operands();
                let product = self.binary(Opcode::FMul, left, right);
                self.binary(Opcode::FAdd, product, addend)
            }
            Opcode::FNeg | Opcode::FAbs | Opcode::CopySign => {
                let bits = self.change_sign(node);
                self.bitcast(ty, bits)
            }
            Opcode::IsFloatClass => self.test_class(node.operand(0), node.data()),
            // Compares would raise an exception for a quiet NaN.
            Opcode::MinNum | Opcode::MaxNum
                if self.context.attributes.has_strict_floats && !ty.is_vector() =>
            {
                self.call_library(node)
            }
            _ => self.expand_extremum(node),
        }
    }

    fn magnitude_bits(&mut self, float: Value) -> Value {
        let bits = self.bits_of(float);
        let mask = self.bit_range(self.ty(bits), 0, self.ty(bits).element_bits() - 1);
        self.binary(Opcode::And, bits, mask)
    }

    /// fneg(x)  =>  x ^ sign;  fabs(x)  =>  x & !sign;  copysign(x, y)  =>  x & !sign | y & sign
    fn change_sign(&mut self, node: Node) -> Value {
        let sign = self.sign_bit(node.ty.as_integer());
        if node.opcode == Opcode::FNeg {
            let bits = self.bits_of(node.operand(0));
            return self.binary(Opcode::Xor, bits, sign);
        }
        let magnitude = self.magnitude_bits(node.operand(0));
        if node.opcode == Opcode::FAbs {
            return magnitude;
        }
        let donor = self.bits_of(node.operand(1));
        let sign = self.binary(Opcode::And, donor, sign);
        self.binary(Opcode::Or, magnitude, sign)
    }

    /// min(x, y)  =>  x < y ? x : y, followed by the operation's own rules for NaN and for zeros.
    fn expand_extremum(&mut self, node: Node) -> Value {
        let [mut left, mut right] = node.operands();
        if self.constant_of(left).is_some() {
            (left, right) = (right, left);
        }
        let is_minimum = matches!(node.opcode, Opcode::MinNum | Opcode::Minimum);
        let keeps_left = self.compare(
            if is_minimum {
                Condition::FOLT
            } else {
                Condition::FOGT
            },
            left,
            right,
        );
        let ordered = self.select(keeps_left, left, right);
        if matches!(node.opcode, Opcode::MinNum | Opcode::MaxNum) {
            let is_number = |bits: i64| match node.ty.element() {
                Type::F32 => !f32::from_bits(bits as u32).is_nan(),
                element => element == Type::F64 && !f64::from_bits(bits as u64).is_nan(),
            };
            if node.flags.contains(Flags::NO_NANS) || self.constant_of(right).is_some_and(is_number)
            {
                return ordered;
            }
            let right_is_nan = self.compare(Condition::FUNO, right, right);
            return self.select(right_is_nan, left, ordered);
        }
        // Equal operands differ at most in the sign of zero.
        let [left_bits, right_bits] = [left, right].map(|float| self.bits_of(float));
        let merged = self.binary(
            if is_minimum { Opcode::Or } else { Opcode::And },
            left_bits,
            right_bits,
        );
        let merged = self.bitcast(node.ty, merged);
        let are_equal = self.compare(Condition::FOEQ, left, right);
        let number = self.select(are_equal, merged, ordered);
        let has_nan = self.compare(Condition::FUNO, left, right);
        let nan = self.binary(Opcode::FAdd, left, right);
        self.select(has_nan, nan, number)
    }

    /// `classes` has these bits: signalling NaN, quiet NaN, then infinity, normal, subnormal and
    /// zero for negative values, and the same four in reverse for positive ones.
    fn test_class(&mut self, float: Value, classes: u32) -> Value {
        let ty = self.ty(float).as_integer();
        let start = exponent_start(self.ty(float));
        let bits = self.bits_of(float);
        let magnitude = self.magnitude_bits(float);
        let fraction_end = if ty.element_bits() == 80 { 63 } else { start };
        let end = ty.element_bits() - 1;
        let infinity = self.bit_range(ty, fraction_end, end);
        // The least magnitude of each class, from zero upwards.
        let least = [
            self.constant(ty, 0),
            self.constant(ty, 1),
            self.bit_range(ty, start, start + 1),
            infinity,
            self.with_constant(Opcode::Or, infinity, 1),
            self.bit_range(ty, fraction_end - 1, end),
            self.sign_bit(ty),
        ];
        let mut result = self.constant(ty.with_element(Type::I1), 0);
        for (class, (negative, positive)) in [(5, 6), (4, 7), (3, 8), (2, 9), (0, 0), (1, 1)]
            .into_iter()
            .enumerate()
        {
            let sign_test = match (classes >> negative & 1, classes >> positive & 1) {
                (0, 0) => continue,
                (0, _) => self.compare_with(Condition::SGE, bits, 0),
                (_, 0) => self.compare_with(Condition::SLT, bits, 0),
                _ => self.constant(self.ty(result), -1),
            };
            let above = self.compare(Condition::UGE, magnitude, least[class]);
            let below = self.compare(Condition::ULT, magnitude, least[class + 1]);
            let within = self.binary(Opcode::And, above, below);
            let matches = self.binary(Opcode::And, within, sign_test);
            result = self.binary(Opcode::Or, result, matches);
        }
        result
    }
}
