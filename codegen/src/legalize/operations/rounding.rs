//! Operations that libm has, but that a target's own rounding instructions can do as well.

use rcc_ir::{Builder, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

impl Legalizer<'_> {
    /// Gives nothing if the operation needs its routine.
    pub(super) fn round_in_line(&mut self, node: Node, operands: &[Value]) -> Option<Value> {
        let ty = self.ty(*operands.first()?);
        // The sequences below hold only in the default rounding mode, and may raise needless
        // exceptions.
        let may_truncate =
            self.actions.has(Opcode::FTrunc, ty) && !self.context.attributes.has_strict_floats;
        match (node.opcode, operands) {
            (Opcode::Round, &[value]) if may_truncate => Some(self.round_half_away(value)),
            (Opcode::FRem, &[dividend, divisor])
                if may_truncate && self.is_whole_power_of_two(divisor) =>
            {
                Some(self.remainder_by_power_of_two(dividend, divisor))
            }
            // lround(x)  =>  fptosi(round(x))
            (Opcode::Math, &[value])
                if self.rounds_to_integer(node) && self.actions.has(Opcode::Round, ty) =>
            {
                let rounded = self.unary(Opcode::Round, ty, value);
                Some(self.unary(Opcode::FpToSi, node.ty, rounded))
            }
            _ => None,
        }
    }

    fn rounds_to_integer(&self, math: Node) -> bool {
        matches!(self.function().name_in(&math), "lround" | "llround")
    }

    /// round(x)  =>  trunc(x + copysign(h, x)), where h is the largest float below one half. With
    /// one half itself, the sum for x = h would round up to 1.
    pub(super) fn round_half_away(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let half = if ty.element() == Type::F32 {
            0.5_f32.to_bits().into()
        } else {
            0.5_f64.to_bits() as i64
        };
        let almost_half = self.constant(ty, half - 1);
        let step = self.binary(Opcode::CopySign, almost_half, value);
        let stepped = self.binary(Opcode::FAdd, value, step);
        self.unary(Opcode::FTrunc, ty, stepped)
    }

    /// Whether a float is a constant of magnitude 1, 2, 4 and so on.
    fn is_whole_power_of_two(&self, value: Value) -> bool {
        let Some(bits) = self.constant_of(value) else {
            return false;
        };
        let number = if self.ty(value) == Type::F32 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits as u64)
        };
        let has_fraction = number.to_bits().trailing_zeros() < f64::MANTISSA_DIGITS - 1;
        number.is_finite() && number.abs() >= 1.0 && !has_fraction
    }

    /// frem(x, c)  =>  copysign(x - trunc(x / c) * c, x), in which no step has to round.
    fn remainder_by_power_of_two(&mut self, dividend: Value, divisor: Value) -> Value {
        let quotient = self.binary(Opcode::FDiv, dividend, divisor);
        let whole = self.unary(Opcode::FTrunc, self.ty(dividend), quotient);
        let multiple = self.binary(Opcode::FMul, whole, divisor);
        let remainder = self.binary(Opcode::FSub, dividend, multiple);
        self.binary(Opcode::CopySign, remainder, dividend)
    }
}
