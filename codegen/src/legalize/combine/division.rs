//! Division by a constant, as multiplication by its reciprocal (after Granlund and Montgomery,
//! 1994).

use rcc_ir::{Extension, Flags, Node, Opcode, Type, Value};

use super::known::low_bits;
use crate::legalize::Legalizer;

/// The multiplier `m` and the least shift `s` such that `x * m >> (bits + s)` is `x / divisor` for
/// every `x` below 2 to the power `significant`. The multiplier may need one bit more than `bits`.
fn reciprocal(divisor: u64, bits: u32, significant: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let attempt = |shift: u32| {
        let multiplier = (u128::MAX >> (128 - bits - shift)) / divisor + 1;
        let error = multiplier.wrapping_mul(divisor) & u128::MAX >> (128 - bits - shift);
        (error <= 1 << (bits + shift - significant)).then_some((multiplier, shift))
    };
    (0..=bits)
        .find_map(attempt)
        .expect("a shift of the divisor's width always serves")
}

/// What gives 1, modulo 2 to the 64, if it is multiplied by `odd`. Newton's method finds it.
pub fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| {
        guess.wrapping_mul(2_u64.wrapping_sub(guess.wrapping_mul(odd)))
    })
}

impl Legalizer<'_> {
    pub(super) fn divide_by_constant(&mut self, node: Node, constant: i64) -> Option<Value> {
        let dividend = node.words[0];
        let bits = node.ty.element_bits();
        let is_signed = matches!(node.opcode, Opcode::SDiv | Opcode::SRem)
            && (constant < 0 || !self.is_non_negative(dividend));
        let divisor = if is_signed {
            constant.unsigned_abs()
        } else {
            constant as u64 & low_bits(bits)
        };
        let can_multiply = !node.ty.is_vector() || self.actions.has(Opcode::UMulHigh, node.ty);
        if divisor == 0 || !can_multiply && !divisor.is_power_of_two() {
            return None;
        }
        if matches!(node.opcode, Opcode::URem | Opcode::SRem) {
            return Some(match divisor.is_power_of_two() && !is_signed {
                true => self.with_constant(Opcode::And, dividend, (divisor - 1) as i64),
                false => self.remainder_by_division(node),
            });
        }
        let quotient = match is_signed {
            _ if divisor == 1 => dividend,
            _ if node.flags.contains(Flags::EXACT) => {
                self.divide_exactly(dividend, divisor, is_signed)
            }
            true => self.divide_signed(dividend, divisor),
            false => self.divide_unsigned(dividend, divisor),
        };
        Some(if is_signed && constant < 0 {
            self.negate(quotient)
        } else {
            quotient
        })
    }

    /// Multiplies by the inverse of the divisor's odd part.
    fn divide_exactly(&mut self, dividend: Value, divisor: u64, is_signed: bool) -> Value {
        let shifted = self.with_constant(
            if is_signed {
                Opcode::AShr
            } else {
                Opcode::LShr
            },
            dividend,
            divisor.trailing_zeros(),
        );
        self.with_constant(
            Opcode::Mul,
            shifted,
            inverse(divisor >> divisor.trailing_zeros()) as i64,
        )
    }

    fn divide_unsigned(&mut self, dividend: Value, divisor: u64) -> Value {
        if divisor.is_power_of_two() {
            return self.with_constant(Opcode::LShr, dividend, divisor.ilog2());
        }
        let bits = self.ty(dividend).element_bits();
        let (multiplier, shift) =
            reciprocal(divisor, bits, self.known(dividend).width().clamp(1, bits));
        if multiplier >> bits == 0 {
            return self.multiply_high(dividend, multiplier as u64, shift, Extension::Zero);
        }
        if divisor.is_multiple_of(2) {
            let shifted = self.with_constant(Opcode::LShr, dividend, divisor.trailing_zeros());
            return self.divide_unsigned(shifted, divisor >> divisor.trailing_zeros());
        }
        // The multiplier's extra bit adds the dividend once more; halving the sum first keeps it in
        // range.
        let high = self.multiply_high(
            dividend,
            multiplier as u64 & low_bits(bits),
            0,
            Extension::Zero,
        );
        let difference = self.binary(Opcode::Sub, dividend, high);
        let half = self.with_constant(Opcode::LShr, difference, 1);
        let sum = self.binary(Opcode::Add, half, high);
        self.with_constant(Opcode::LShr, sum, shift - 1)
    }

    fn divide_signed(&mut self, dividend: Value, divisor: u64) -> Value {
        let bits = self.ty(dividend).element_bits();
        if divisor.is_power_of_two() {
            let sign = if divisor == 2 {
                dividend
            } else {
                self.sign_mask(dividend)
            };
            let bias = self.with_constant(Opcode::LShr, sign, bits - divisor.ilog2());
            let biased = self.binary(Opcode::Add, dividend, bias);
            return self.with_constant(Opcode::AShr, biased, divisor.ilog2());
        }
        let (multiplier, shift) = reciprocal(divisor, bits, bits - 1);
        let floor = self.multiply_high(dividend, multiplier as u64, shift, Extension::Sign);
        let is_negative = self.with_constant(Opcode::LShr, dividend, bits - 1);
        self.binary(Opcode::Add, floor, is_negative)
    }

    /// The upper half of the product with an unsigned multiplier, shifted right.
    fn multiply_high(
        &mut self,
        value: Value,
        multiplier: u64,
        shift: u32,
        extension: Extension,
    ) -> Value {
        let is_signed = extension == Extension::Sign;
        let shift_right = if is_signed {
            Opcode::AShr
        } else {
            Opcode::LShr
        };
        if self.ty(value) == Type::I32 {
            let extended = self.resize(value, Type::I64, extension);
            let product = self.with_constant(Opcode::Mul, extended, multiplier as i64);
            let shifted = self.with_constant(shift_right, product, 32 + shift);
            return self.resize(shifted, Type::I32, extension);
        }
        let mut high = self.with_constant(
            if is_signed {
                Opcode::SMulHigh
            } else {
                Opcode::UMulHigh
            },
            value,
            multiplier as i64,
        );
        if is_signed && multiplier >> (self.ty(value).element_bits() - 1) != 0 {
            high = self.binary(Opcode::Add, high, value);
        }
        self.with_constant(shift_right, high, shift)
    }
}
