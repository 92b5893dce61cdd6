//! Conversions to `bfloat`, for which older runtimes have no routines.
//!
//! The value first becomes a `float` that is *rounded to odd*: cut short, with a low bit set if
//! anything was lost. Rounding that once more gives what rounding the exact value would.

use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value};

use crate::legalize::Legalizer;

/// How many of an integer's bits are kept: fewer than a `float` has, and more than a `bfloat`.
const KEPT_BITS: u32 = 16;
/// The bit that makes a `bfloat` NaN quiet.
const QUIET_BIT: i64 = 0x40;

impl Legalizer<'_> {
    pub(in crate::legalize) fn convert_to_bfloat(&mut self, node: Node) -> Value {
        let bits = match node.opcode {
            Opcode::FpTrunc => self.float_rounded_to_odd(node.operand(0)),
            opcode => self.integer_rounded_to_odd(node.operand(0), opcode == Opcode::SiToFp),
        };
        // Rounds to nearest, with ties to even: (bits + 0x7fff + (upper & 1)) >> 16.
        let upper = self.with_constant(Opcode::LShr, bits, 16);
        let is_odd = self.with_constant(Opcode::And, upper, 1);
        let nearly = self.offset(bits, 0x7fff);
        let raised = self.binary(Opcode::Add, nearly, is_odd);
        let rounded = self.with_constant(Opcode::LShr, raised, 16);
        let quiet = self.with_constant(Opcode::Or, upper, QUIET_BIT);
        let magnitude = self.with_constant(Opcode::And, bits, i32::MAX);
        let is_nan = self.compare_with(Condition::UGT, magnitude, f32::INFINITY.to_bits());
        let result = self.select(is_nan, quiet, rounded);
        let result = self.resize(result, Type::I16, Extension::Any);
        self.bitcast(Type::BF16, result)
    }

    fn float_rounded_to_odd(&mut self, exact: Value) -> Value {
        let ty = self.ty(exact);
        if ty == Type::F32 {
            return self.bits_of(exact);
        }
        let single = self.unary(Opcode::FpTrunc, Type::F32, exact);
        let bits = self.bits_of(single);
        let restored = self.unary(Opcode::FpExt, ty, single);
        let [restored, exact] = [restored, exact].map(|value| self.unary(Opcode::FAbs, ty, value));
        let [has_grown, is_inexact] = [Condition::FOGT, Condition::FONE].map(|condition| {
            let holds = self.compare(condition, restored, exact);
            self.resize(holds, Type::I32, Extension::Zero)
        });
        let cut = self.binary(Opcode::Sub, bits, has_grown);
        self.binary(Opcode::Or, cut, is_inexact)
    }

    fn integer_rounded_to_odd(&mut self, value: Value, is_signed: bool) -> Value {
        let ty = Type::integer(self.ty(value).bits().max(32));
        let value = self.resize(value, ty, Extension::of_signedness(is_signed));
        let magnitude = if is_signed {
            self.unary(Opcode::Abs, ty, value)
        } else {
            value
        };
        let zeros = self.unary(Opcode::LeadingZeros, ty, magnitude);
        let most = self.constant(ty, (ty.bits() - KEPT_BITS).into());
        let dropped = self.binary(Opcode::USubSat, most, zeros);
        let one = self.constant(ty, 1);
        let unit = self.binary(Opcode::Shl, one, dropped);
        let below = self.offset(unit, -1);
        // Any lost bit carries into the lowest that is kept.
        let lost = self.binary(Opcode::And, magnitude, below);
        let carried = self.binary(Opcode::Add, lost, below);
        let kept = self.not(below);
        let marked = self.binary(Opcode::Or, magnitude, carried);
        let odd = self.binary(Opcode::And, marked, kept);
        let single = self.unary(Opcode::UiToFp, Type::F32, odd);
        let bits = self.bits_of(single);
        if !is_signed {
            return bits;
        }
        let sign = self.sign_mask(value);
        let sign = self.resize(sign, Type::I32, Extension::Any);
        let sign = self.with_constant(Opcode::And, sign, i32::MIN);
        self.binary(Opcode::Or, bits, sign)
    }
}
