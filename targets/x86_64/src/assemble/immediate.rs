//! Which numbers an immediate takes, and what they become.
//!
//! As in GNU as, a number is first read in the size of the operation, so that `0xffff` is -1 to an
//! operation on words. It may then be too large for a field of that size, and is truncated with a
//! warning. A field that is narrower than the operation refuses what it cannot hold.

use rcc_assembler::Expression;

use super::fit::Query;
use super::prefixes::Group;
use super::register::Class;
use crate::instructions::{Row, UnstatedSize};

/// The size of the operation, as far as the text tells it.
fn operation_bytes(query: &Query) -> u8 {
    let Query {
        mnemonic,
        instruction,
        settings,
    } = *query;
    let of_memory = || {
        instruction
            .addresses()
            .find_map(|address| address.bytes)
            .or(instruction.immediate_bytes)
    };
    let of_register = || {
        instruction
            .registers()
            .find_map(|register| match register.class {
                Class::Integer(bytes) => Some(bytes),
                Class::HighByte | Class::ByteWithRex => Some(1),
                _ => None,
            })
    };
    let of_mode = || match instruction.prefixes.get(Group::Operand) {
        Some(_) => settings.mode.other_operand_bytes(),
        None if instruction.registers().next().is_some() => settings.mode.address_bytes().max(4),
        None => settings.mode.address_bytes(),
    };
    mnemonic
        .suffix_bytes
        .or_else(of_register)
        .or_else(of_memory)
        .unwrap_or_else(of_mode)
}

/// The number that is to be encoded.
#[inline]
pub fn narrowed(query: &Query, number: i64) -> i64 {
    if i8::try_from(number).is_ok() {
        return number;
    }
    let number = query.settings.wrapped(number);
    match operation_bytes(query) {
        ..=2 if let Ok(bits) = u16::try_from(number) => (bits as i16).into(),
        ..=4 if let Ok(bits) = u32::try_from(number) => (bits as i32).into(),
        _ => number,
    }
}

/// Whether the processor extends the sign of an immediate of `bytes` to 64 bits.
#[inline]
pub fn is_sign_extended(row: &Row, bytes: u8) -> bool {
    let form = &row.form;
    bytes == 4
        && (form.is_wide || form.unstated_size == UnstatedSize::OfStack && form.operand_bytes == 0)
}

#[inline]
pub fn fits(query: &Query, row: &Row, bytes: u8, value: Expression) -> bool {
    let Some(number) = value.constant() else {
        let needs_eight = value
            .operator
            .is_some_and(|operator| operator.kinds[0].is_none());
        return !needs_eight || bytes == 8;
    };
    // These are the field's sign bit and all the bits above it.
    match narrowed(query, number) >> (8 * bytes - 1) {
        0 | -1 => true,
        1 => !is_sign_extended(row, bytes),
        _ => operation_bytes(query) <= bytes,
    }
}

/// Whether a field loses more of the number than its sign.
pub fn is_truncated(number: i64, bytes: u8) -> bool {
    bytes < 8 && number.unsigned_abs() >> (8 * bytes) != 0
}
