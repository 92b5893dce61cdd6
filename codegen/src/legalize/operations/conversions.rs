//! Expansions of unsigned and saturating conversions between scalar integers and floats.

use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

impl Legalizer<'_> {
    pub(super) fn expand_conversion(&mut self, node: Node) -> Value {
        let source = node.operand(0);
        let ty = node.ty;
        match node.opcode {
            Opcode::UiToFp if self.ty(source) == Type::I32 => {
                let extended = self.resize(source, Type::I64, Extension::Zero);
                self.unary(Opcode::SiToFp, ty, extended)
            }
            Opcode::UiToFp if ty == Type::F64 && self.may_convert_by_exponents() => {
                let empty = self.undefined(Type::V2I64);
                let vector = self.with_lane(empty, 0, source);
                let doubles = self.unary(Opcode::UiToFp, Type::V2F64, vector);
                self.lane(doubles, 0)
            }
            Opcode::UiToFp => self.unsigned_to_float(source, ty),
            Opcode::FpToUi if ty == Type::I32 => {
                let signed = self.unary(Opcode::FpToSi, Type::I64, source);
                self.resize(signed, ty, Extension::Any)
            }
            Opcode::FpToUi => self.float_to_unsigned(source),
            _ => self.convert_saturating(node),
        }
    }

    /// uitofp(x)  =>  x < 0 ? 2 * sitofp(x >> 1 | x & 1) : sitofp(x)
    fn unsigned_to_float(&mut self, source: Value, ty: Type) -> Value {
        let is_large = self.compare_with(Condition::SLT, source, 0);
        if ty == Type::F80 {
            let direct = self.unary(Opcode::SiToFp, ty, source);
            let correction = self.power_of_two(ty, 64, false);
            let large = self.binary(Opcode::FAdd, direct, correction);
            return self.select(is_large, large, direct);
        }
        self.choose(is_large, [1, 2], |this, is_large| {
            if !is_large {
                return this.unary(Opcode::SiToFp, ty, source);
            }
            // Halved, with the lost bit kept sticky so that rounding comes out the same.
            let half = this.with_constant(Opcode::LShr, source, 1);
            let lost = this.with_constant(Opcode::And, source, 1);
            let sticky = this.binary(Opcode::Or, half, lost);
            let half = this.unary(Opcode::SiToFp, ty, sticky);
            this.binary(Opcode::FAdd, half, half)
        })
    }

    /// fptoui(x)  =>  x >= 2^63 ? fptosi(x - 2^63) ^ 2^63 : fptosi(x)
    fn float_to_unsigned(&mut self, source: Value) -> Value {
        let boundary = self.power_of_two(self.ty(source), 63, false);
        let is_large = self.compare(Condition::FOGE, source, boundary);
        if self.context.attributes.has_strict_floats {
            // Only one conversion is made, so that no other can raise an exception.
            let zero = self.constant(self.ty(source), 0);
            let top = self.resize(is_large, Type::I64, Extension::Zero);
            let bias = self.select(is_large, boundary, zero);
            let reduced = self.binary(Opcode::FSub, source, bias);
            let low = self.unary(Opcode::FpToSi, Type::I64, reduced);
            let top = self.with_constant(Opcode::Shl, top, 63);
            return self.binary(Opcode::Xor, low, top);
        }
        let excess = self.binary(Opcode::FSub, source, boundary);
        let [small, excess] =
            [source, excess].map(|float| self.unary(Opcode::FpToSi, Type::I64, float));
        let large = self.with_constant(Opcode::Xor, excess, i64::MIN);
        self.select(is_large, large, small)
    }

    /// fptosi_sat(x)  =>  x is NaN ? 0 : x >= upper ? most : x <= lower ? least : fptosi(x)
    fn convert_saturating(&mut self, node: Node) -> Value {
        let source = node.operand(0);
        let ty = node.ty;
        let bits = node.ty.bits();
        let float = self.ty(source);
        let is_signed = node.opcode == Opcode::FpToSiSat;
        let value_bits = bits - u32::from(is_signed);
        let plain = if is_signed {
            Opcode::FpToSi
        } else {
            Opcode::FpToUi
        };
        let converted = self.unary(plain, ty, source);
        let least = self.bit_range(ty, value_bits, bits);
        let most = self.bit_range(ty, 0, value_bits);
        let lower = if is_signed {
            self.power_of_two(float, value_bits, true)
        } else {
            self.constant(float, 0)
        };
        let upper = self.power_of_two(float, value_bits, false);
        let zero = self.constant(ty, 0);
        let limits = [
            (Condition::FOLE, lower, least),
            (Condition::FOGE, upper, most),
            (Condition::FUNO, source, zero),
        ];
        limits
            .into_iter()
            .fold(converted, |result, (condition, bound, limit)| {
                let is_beyond = self.compare(condition, source, bound);
                self.select(is_beyond, limit, result)
            })
    }
}
