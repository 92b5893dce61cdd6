//! Division by a constant, as multiplication by its reciprocal (after Granlund and Montgomery,
//! 1994).

use rcc_ir::{Builder, Extension, Flags, Node, Opcode, Type, Value, low_bits};

use super::Simplify;

/// `x * multiplier >> (bits + shift)` is a quotient. The multiplier may need one bit more than
/// `bits`.
#[derive(Clone, Copy)]
struct Reciprocal {
    multiplier: u128,
    shift: u32,
}

impl Reciprocal {
    /// The one with the least shift that is right for every `x` of `significant` bits.
    fn of(divisor: u64, bits: u32, significant: u32) -> Self {
        let divisor = u128::from(divisor);
        let attempt = |shift: u32| {
            let all_ones = u128::MAX >> (128 - bits - shift);
            let multiplier = all_ones / divisor + 1;
            let error = multiplier.wrapping_mul(divisor) & all_ones;
            (error <= 1 << (bits + shift - significant)).then_some(Self { multiplier, shift })
        };
        (0..=bits)
            .find_map(attempt)
            .expect("a shift of the divisor's width always serves")
    }
}

/// The number that gives 1, modulo 2 to the 64, if it is multiplied by `odd`.
pub fn modular_inverse(odd: u64) -> u64 {
    // An odd number is its own inverse in three bits, and each step of Newton's method doubles
    // that.
    const STEPS: usize = 5;
    (0..STEPS).fold(odd, |guess, _| {
        guess.wrapping_mul(2_u64.wrapping_sub(guess.wrapping_mul(odd)))
    })
}

/// Rewrites a division or a remainder whose second operand is `constant`.
pub fn by_constant(builder: &mut impl Simplify, node: Node, constant: i64) -> Option<Value> {
    let dividend = node.operand(0);
    let is_signed = matches!(node.opcode, Opcode::SDiv | Opcode::SRem)
        && (constant < 0 || !builder.is_non_negative(dividend));
    let divisor = if is_signed {
        constant.unsigned_abs()
    } else {
        constant as u64 & low_bits(node.ty.element_bits())
    };
    // Only scalable vectors have the upper halves of products of 64-bit lanes.
    let can_multiply =
        !node.ty.is_vector() || node.ty.is_scalable() || node.ty.element_bits() < u64::BITS;
    if divisor == 0 || !can_multiply && !divisor.is_power_of_two() {
        return None;
    }
    if matches!(node.opcode, Opcode::URem | Opcode::SRem) {
        // x % 8  =>  x & 7
        return Some(if divisor.is_power_of_two() && !is_signed {
            builder.with_constant(Opcode::And, dividend, (divisor - 1) as i64)
        } else {
            builder.remainder_by_division(node)
        });
    }
    // The wide lanes of scalable vectors have a shift that rounds towards zero.
    let has_shift = node.ty.is_scalable() && node.ty.element_bits() >= u32::BITS;
    if has_shift
        && is_signed
        && constant > 2
        && divisor.is_power_of_two()
        && !node.flags.contains(Flags::EXACT)
    {
        return None;
    }
    let quotient = if divisor == 1 {
        dividend
    } else if node.flags.contains(Flags::EXACT) {
        divide_exactly(
            builder,
            dividend,
            divisor,
            Extension::of_signedness(is_signed),
        )
    } else if is_signed {
        divide_signed(builder, dividend, divisor)
    } else {
        divide_unsigned(builder, dividend, divisor)
    };
    Some(if is_signed && constant < 0 {
        builder.negate(quotient)
    } else {
        quotient
    })
}

/// x / 12  =>  (x >> 2) * inverse(3), if nothing remains.
fn divide_exactly(
    builder: &mut impl Simplify,
    dividend: Value,
    divisor: u64,
    extension: Extension,
) -> Value {
    let twos = divisor.trailing_zeros();
    let shifted = builder.with_constant(extension.shift_right(), dividend, twos);
    builder.with_constant(
        Opcode::Mul,
        shifted,
        modular_inverse(divisor >> twos) as i64,
    )
}

/// x / d  =>  high(x * m) >> s
fn divide_unsigned(builder: &mut impl Simplify, dividend: Value, divisor: u64) -> Value {
    if divisor.is_power_of_two() {
        return builder.with_constant(Opcode::LShr, dividend, divisor.ilog2());
    }
    let bits = builder.ty(dividend).element_bits();
    let significant = builder.known(dividend).width().clamp(1, bits);
    let reciprocal = Reciprocal::of(divisor, bits, significant);
    if reciprocal.multiplier >> bits == 0 {
        return multiply_high(builder, dividend, reciprocal, Extension::Zero);
    }
    // x / 14  =>  (x >> 1) / 7, whose smaller dividend needs a smaller multiplier.
    let twos = divisor.trailing_zeros();
    if twos > 0 {
        let shifted = builder.with_constant(Opcode::LShr, dividend, twos);
        return divide_unsigned(builder, shifted, divisor >> twos);
    }
    // x / 7  =>  (((x - h) >> 1) + h) >> (s - 1), where h is high(x * m). The multiplier's extra
    // bit adds the dividend once more, and halving first keeps that sum in range.
    let low_part = Reciprocal {
        multiplier: reciprocal.multiplier & u128::from(low_bits(bits)),
        shift: 0,
    };
    let high = multiply_high(builder, dividend, low_part, Extension::Zero);
    let difference = builder.binary(Opcode::Sub, dividend, high);
    let half = builder.with_constant(Opcode::LShr, difference, 1);
    let sum = builder.binary(Opcode::Add, half, high);
    builder.with_constant(Opcode::LShr, sum, reciprocal.shift - 1)
}

fn divide_signed(builder: &mut impl Simplify, dividend: Value, divisor: u64) -> Value {
    let bits = builder.ty(dividend).element_bits();
    // x / 8  =>  (x + (x < 0 ? 7 : 0)) >> 3
    if divisor.is_power_of_two() {
        let sign = match divisor {
            2 => dividend,
            _ => builder.sign_mask(dividend),
        };
        let bias = builder.with_constant(Opcode::LShr, sign, bits - divisor.ilog2());
        let biased = builder.binary(Opcode::Add, dividend, bias);
        return builder.with_constant(Opcode::AShr, biased, divisor.ilog2());
    }
    // x / d  =>  (high(x * m) >> s) + (x < 0)
    let reciprocal = Reciprocal::of(divisor, bits, bits - 1);
    let floor = multiply_high(builder, dividend, reciprocal, Extension::Sign);
    let is_negative = builder.with_constant(Opcode::LShr, dividend, bits - 1);
    builder.binary(Opcode::Add, floor, is_negative)
}

/// The upper half of the product of `value` and an unsigned multiplier, shifted right.
fn multiply_high(
    builder: &mut impl Simplify,
    value: Value,
    Reciprocal { multiplier, shift }: Reciprocal,
    extension: Extension,
) -> Value {
    let ty = builder.ty(value);
    let bits = ty.element_bits();
    let doubled = Type::integer(2 * bits);
    if !ty.is_vector() && builder.is_legal(doubled) {
        let extended = builder.resize(value, doubled, extension);
        let product = builder.with_constant(Opcode::Mul, extended, multiplier as i64);
        let shifted = builder.with_constant(extension.shift_right(), product, bits + shift);
        return builder.resize(shifted, ty, extension);
    }
    let mut high = builder.with_constant(extension.multiply_high(), value, multiplier as i64);
    // A signed multiplication has read a multiplier with its top bit set as a negative number.
    if extension == Extension::Sign && multiplier >> (bits - 1) != 0 {
        high = builder.binary(Opcode::Add, high, value);
    }
    builder.with_constant(extension.shift_right(), high, shift)
}
