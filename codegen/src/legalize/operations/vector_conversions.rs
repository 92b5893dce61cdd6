//! Converts vectors of 64-bit integers to doubles, on a target that has no instruction for it.
//!
//! Bits that are put below the exponent of a power of two make a double that is greater by just
//! their value. That holds in any rounding mode, but a zero may come out as -0.

use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};
use rcc_optimizer::Simplify;

use super::float::exponent_start;
use crate::legalize::Legalizer;

const HALF_BITS: u32 = 32;

fn power_of_two(exponent: u32) -> f64 {
    2_f64.powi(exponent as i32)
}

impl Legalizer<'_> {
    pub(super) fn may_convert_by_exponents(&self) -> bool {
        self.actions.may_add_vectors && !self.context.attributes.has_strict_floats
    }

    /// Converts each half of the integers exactly, so that only their sum is rounded.
    pub(super) fn integers_to_doubles(&mut self, node: Node) -> Value {
        let source = node.operand(0);
        let fraction_bits = exponent_start(Type::F64);
        let unit = power_of_two(fraction_bits);
        if self.is_extended(source, fraction_bits, Extension::Zero) {
            return self.below_exponent(source, unit, unit);
        }
        let low = self.with_constant(Opcode::And, source, u32::MAX);
        let low = self.with_constant(Opcode::Or, low, unit.to_bits() as i64);
        let low = self.bitcast(node.ty, low);
        let high = self.with_constant(Opcode::LShr, source, HALF_BITS);
        // A signed number is made unsigned by adding 2 to the 63, which flips its sign.
        let bias = if node.opcode == Opcode::SiToFp {
            power_of_two(63)
        } else {
            0.0
        };
        let base = power_of_two(fraction_bits + HALF_BITS) + bias;
        let high = self.below_exponent(high, base, base + unit);
        self.binary(Opcode::FAdd, high, low)
    }

    /// Flips those bits of `base` that `bits` has, and subtracts `excess` from that double.
    fn below_exponent(&mut self, bits: Value, base: f64, excess: f64) -> Value {
        let ty = self.ty(bits).with_element(Type::F64);
        let joined = self.with_constant(Opcode::Xor, bits, base.to_bits() as i64);
        let doubles = self.bitcast(ty, joined);
        self.with_constant(Opcode::FSub, doubles, excess.to_bits() as i64)
    }
}
