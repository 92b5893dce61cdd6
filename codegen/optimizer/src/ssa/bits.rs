//! Takes values apart and puts them together as their bytes lie in memory, least significant first.

use rcc_ir::{Builder, Extension, Opcode, Type, Value};

/// The value of type `ty` that lies at `start`, given the values that overlap it and where each of
/// those starts. Bytes that none of them defines may be anything.
pub fn join(
    builder: &mut impl Builder,
    ty: Type,
    start: u64,
    parts: impl Iterator<Item = (u64, Value)>,
) -> Value {
    let whole = Type::integer(8 * ty.bytes());
    let mut joined = None;
    for (offset, part) in parts {
        let part_type = builder.ty(part);
        if builder.is_undefined(part) {
            continue;
        }
        if offset == start && part_type.bits() == ty.bits() {
            return builder.bitcast(ty, part);
        }
        let bits = builder.bitcast(Type::integer(part_type.bits()), part);
        let bits = builder.resize(bits, Type::integer(8 * part_type.bytes()), Extension::Zero);
        let bits = shift(builder, Opcode::LShr, bits, start.saturating_sub(offset));
        let bits = builder.resize(bits, whole, Extension::Zero);
        let bits = shift(builder, Opcode::Shl, bits, offset.saturating_sub(start));
        joined = Some(joined.map_or(bits, |low| builder.binary(Opcode::Or, low, bits)));
    }
    let Some(joined) = joined else {
        return builder.undefined(ty);
    };
    let bits = builder.resize(joined, Type::integer(ty.bits()), Extension::Zero);
    builder.bitcast(ty, bits)
}

fn shift(builder: &mut impl Builder, opcode: Opcode, value: Value, bytes: u64) -> Value {
    match bytes {
        0 => value,
        _ => builder.with_constant(opcode, value, 8 * bytes as i64),
    }
}

/// The value of type `ty` that has `byte` in each of its bytes.
pub fn repeat(builder: &mut impl Builder, ty: Type, byte: Value) -> Value {
    const ONES: u64 = 0x0101_0101_0101_0101;
    if let Some(bits) = builder.constant_of(byte) {
        return builder.wide_constant(ty, |_| {
            let pattern = ONES * u64::from(bits as u8);
            pattern & rcc_ir::low_bits(ty.element_bits())
        });
    }
    let whole = Type::integer(ty.bits());
    let ones = builder.wide_constant(whole, |_| ONES);
    let wide = builder.resize(byte, whole, Extension::Zero);
    let pattern = builder.binary(Opcode::Mul, wide, ones);
    builder.bitcast(ty, pattern)
}
