//! The functions that rules call.

use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value};

use super::{MAX_DEPTH, Simplify};

/// A constant is sign-extended to this type, and so arithmetic on constants does not wrap.
pub type Number = i128;

/// Targets take masks of up to this many bits, the sign included, as immediates.
const IMMEDIATE_BITS: u32 = 32;

// Numbers.

/// The low `count` bits.
#[inline]
pub fn mask(count: Number) -> Number {
    rcc_ir::low_bits(count as u32).into()
}

/// The low `bits` of `number`, read as an unsigned number.
#[inline]
pub fn unsigned(number: Number, bits: Number) -> Number {
    number & mask(bits)
}

/// The amount by which a funnel shift of this width moves.
pub fn modulo(amount: Number, bits: Number) -> Number {
    (unsigned(amount, bits) as u64 % bits as u64).into()
}

#[inline]
pub fn min(first: Number, second: Number) -> Number {
    first.min(second)
}

#[inline]
pub fn is_power_of_two(number: Number) -> bool {
    number > 0 && number & (number - 1) == 0
}

#[inline]
pub fn trailing_zeros(number: Number) -> Number {
    number.trailing_zeros().into()
}

#[inline]
pub fn odd_part(number: Number) -> Number {
    number.wrapping_shr(number.trailing_zeros())
}

// Predicates.

#[inline]
pub fn inverse(predicate: Condition) -> Condition {
    predicate.inverse()
}

#[inline]
pub fn as_unsigned(predicate: Condition) -> Condition {
    predicate.unsigned()
}

#[inline]
pub fn is_signed(predicate: Condition) -> bool {
    predicate.is_signed()
}

// The shape of values.

#[inline]
pub fn is_scalar_integer(ty: Type) -> bool {
    ty.word_bits().is_some()
}

#[inline]
pub fn has_integer_lanes(ty: Type) -> bool {
    ty.lane_bits().is_some()
}

#[inline]
pub fn width(builder: &impl Simplify, value: Value) -> Number {
    builder.ty(value).element_bits().into()
}

#[inline]
pub fn half(builder: &impl Simplify, value: Value) -> Number {
    width(builder, value) / 2
}

#[inline]
pub fn is_phi(builder: &impl Simplify, value: Value) -> bool {
    builder.node(value).opcode == Opcode::Phi
}

#[inline]
pub fn is_constant(builder: &impl Simplify, value: Value) -> bool {
    builder.constant_of(value).is_some()
}

/// Whether `value` lies in the same block as the node that is being simplified.
#[inline]
pub fn is_local(builder: &impl Simplify, value: Value) -> bool {
    builder.cursor().is_local(value)
}

// Facts.

/// Whether `value` is known to have none of these bits.
#[inline]
pub fn is_clear(builder: &impl Simplify, value: Value, bits: Number) -> bool {
    builder.known(value).ones & bits as u64 == 0
}

#[inline]
pub fn is_boolean(builder: &impl Simplify, value: Value) -> bool {
    builder.known(value).ones <= 1
}

/// Whether `value` is 0 or -1.
#[inline]
pub fn is_mask(builder: &impl Simplify, value: Value) -> bool {
    builder.is_extended(value, 1, Extension::Sign)
}

#[inline]
pub fn is_non_negative(builder: &impl Simplify, value: Value) -> bool {
    builder.is_non_negative(value)
}

#[inline]
pub fn is_sign_extended(builder: &impl Simplify, value: Value, bits: Number) -> bool {
    builder.is_extended(value, bits as u32, Extension::Sign)
}

// Effort, and what the target can do.

/// A rule that leads to itself again on an operand must ask this, or be for optimising only.
#[inline]
pub fn may_look_deeper(builder: &impl Simplify) -> bool {
    builder.simplifier().depth < MAX_DEPTH
}

#[inline]
pub fn is_optimizing(builder: &impl Simplify) -> bool {
    builder.simplifier().is_optimizing && may_look_deeper(builder)
}

/// Whether `value` is as wide as an address.
#[inline]
pub fn is_address(builder: &impl Simplify, value: Value) -> bool {
    builder.ty(value).bits() == builder.simplifier().costs.address_bits
}

/// Whether an address can add this offset to a base and an index.
#[inline]
pub fn is_indexed_offset(builder: &impl Simplify, _base: Value, offset: Number) -> bool {
    offset.unsigned_abs() <= builder.simplifier().costs.indexed_offset_limit.into()
}

/// Whether an address can shift an index by this amount, which is not zero.
#[inline]
pub fn is_index_shift(builder: &impl Simplify, _index: Value, amount: Number) -> bool {
    (1..=builder.simplifier().costs.index_shift_limit.into()).contains(&amount)
}

/// Whether it pays to shift the mask of a field of `value` up, and not the field. It does not if
/// one instruction extracts the field, if an address does the shift, or if the mask grows too
/// large.
pub fn moves_field(builder: &impl Simplify, value: Value, field: Number, up: Number) -> bool {
    let costs = &builder.simplifier().costs;
    let room = Number::from(builder.ty(value).bits().min(IMMEDIATE_BITS)) - 1 - up;
    builder.is_legalized()
        && !costs.extracts_fields
        && up > costs.index_shift_limit.into()
        && room > 0
        && (1..=mask(room)).contains(&field)
}

/// Whether one instruction can sign-extend the low `bits` of `value`.
#[inline]
pub fn has_sign_extension(builder: &impl Simplify, value: Value, bits: Number) -> bool {
    (1..width(builder, value)).contains(&bits)
        && builder.simplifier().costs.sign_extensions >> bits & 1 != 0
}

/// Whether registers hold integers of half the width of `value`.
#[inline]
pub fn has_halves(builder: &impl Simplify, value: Value) -> bool {
    let bits = builder.ty(value).bits();
    builder.is_legalized() && bits.is_multiple_of(2) && builder.is_legal(Type::integer(bits / 2))
}

#[inline]
pub fn has_predicate(builder: &impl Simplify, compared: Value, predicate: Condition) -> bool {
    builder.has_condition(predicate, builder.ty(compared))
}

// Algorithms.

/// A simpler value that agrees with `value` in these bits.
#[inline]
pub fn demanded(builder: &impl Simplify, value: Value, bits: Number) -> Option<Value> {
    let simpler = super::demanded::strip(builder, value, bits as u64);
    (simpler != value).then_some(simpler)
}

pub fn divide_by_constant(
    builder: &mut impl Simplify,
    node: Node,
    divisor: Number,
) -> Option<Value> {
    super::division::by_constant(builder, node, divisor as i64)
}
