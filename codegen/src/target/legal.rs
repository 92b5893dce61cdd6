//! The types that registers hold, numbered so that tables can be dense.

use rcc_ir::Type;

use crate::machine::{Bank, Class};

/// Every type that some target keeps in a register, and `VOID` for nodes without a value.
pub const REGISTER_TYPES: [Type; 42] = [
    Type::VOID,
    Type::I32,
    Type::I64,
    Type::F32,
    Type::F64,
    Type::F80,
    Type::F128,
    Type::V16I8,
    Type::V8I16,
    Type::V4I32,
    Type::V2I64,
    Type::V4F32,
    Type::V2F64,
    Type::V32I8,
    Type::V16I16,
    Type::V8I32,
    Type::V4I64,
    Type::V8F32,
    Type::V4F64,
    Type::V64I8,
    Type::V32I16,
    Type::V16I32,
    Type::V8I64,
    Type::V16F32,
    Type::V8F64,
    Type::V2I1,
    Type::V4I1,
    Type::V8I1,
    Type::V16I1,
    Type::V32I1,
    Type::V64I1,
    Type::NXV16I8,
    Type::NXV8I16,
    Type::NXV4I32,
    Type::NXV2I64,
    Type::NXV8F16,
    Type::NXV4F32,
    Type::NXV2F64,
    Type::NXV16I1,
    Type::NXV8I1,
    Type::NXV4I1,
    Type::NXV2I1,
];

/// Only some processors have the types from here on, such as *wide* vectors of more than `VECTOR_BITS`.
pub const FIRST_WIDE_COLUMN: usize = 13;
/// The types from here on are scalable.
pub const FIRST_SCALABLE_COLUMN: usize = 31;

/// The width of the vector registers that every target has.
pub const VECTOR_BITS: u32 = 128;

const BUCKET_BITS: u32 = 8;

const fn bucket(ty: Type, multiplier: u32) -> usize {
    (ty.code().wrapping_mul(multiplier) >> (32 - BUCKET_BITS)) as usize
}

/// A perfect hash of `REGISTER_TYPES`: its multiplier, and each bucket's type with its position.
const PERFECT_HASH: (u32, [(Type, u8); 1 << BUCKET_BITS]) = {
    let mut multiplier: u32 = 1;
    'search: loop {
        multiplier = multiplier.wrapping_mul(0x9e37_79b1);
        let mut buckets = [(Type::VOID, 0); 1 << BUCKET_BITS];
        let mut position = 1;
        while position < REGISTER_TYPES.len() {
            let index = bucket(REGISTER_TYPES[position], multiplier);
            if index == 0 || buckets[index].1 != 0 {
                continue 'search;
            }
            buckets[index] = (REGISTER_TYPES[position], position as u8);
            position += 1;
        }
        break (multiplier, buckets);
    }
};

/// The position of `ty` in `REGISTER_TYPES`.
#[inline]
pub const fn type_column(ty: Type) -> Option<usize> {
    const BUCKETS: &[(Type, u8)] = &PERFECT_HASH.1;
    let (found, position) = BUCKETS[bucket(ty, PERFECT_HASH.0)];
    if found.code() == ty.code() {
        Some(position as usize)
    } else {
        None
    }
}

/// The class of the registers that hold a legal type.
#[inline]
pub fn class_of(ty: Type) -> Class {
    if matches!(ty, Type::I32 | Type::I64) {
        return Class {
            bank: Bank::INTEGER,
            bytes: (ty.element_bits() / 8) as u8,
        };
    }
    let bank = if ty.is_integer() && !ty.is_vector() {
        Bank::INTEGER
    } else {
        Bank::VECTOR
    };
    if ty.is_scalable() {
        let is_predicate = ty.element() == Type::I1;
        let bytes = if is_predicate {
            Class::SCALABLE_PREDICATE_BYTES
        } else {
            Class::SCALABLE_VECTOR_BYTES
        };
        return Class { bank, bytes };
    }
    // No target moves less than two bytes of a predicate.
    Class {
        bank,
        bytes: ty.bytes().next_power_of_two().max(2) as u8,
    }
}
