//! The guards and operands of the rules for SVE.

use rcc_codegen::machine::{Class, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::replaces;
use rcc_codegen::target::class_of;
use rcc_ir::{Extension, LaneTest, Opcode, Type, Value};

use crate::features::SVE2;
use crate::instructions::condition::{LO, MI, NE};
use crate::instructions::immediates::as_double;
use crate::instructions::scalable::{ALL_LANES, Usage, logical, shifted_byte};
use crate::instructions::{CONSTX, PTRUE_B};
use crate::lower::predicates::{intrinsic_name, is_clean};
use crate::registers::PREDICATES;

const VECTOR_BYTES: i32 = 16;
/// An access to structures can be moved by fewer than this many of its own size.
const STRUCTURE_REACH: i32 = 8;

pub fn has_sve2(selector: &Selector, _: Value) -> bool {
    selector.features & SVE2 != 0
}

/// A predicate that governs every lane, whatever their size.
pub fn all(selector: &mut Selector) -> Operand {
    let class = Class {
        bank: PREDICATES,
        bytes: Class::SCALABLE_PREDICATE_BYTES,
    };
    selector.compute(PTRUE_B, class, &[Operand::Immediate(ALL_LANES)])
}

/// Accesses with lanes of all sizes share one predicate, if they leave none out.
pub fn governing(selector: &mut Selector, predicate: Value) -> Operand {
    match selector.function.constant(predicate) {
        Some(-1) => all(selector),
        _ => selector.operand(predicate),
    }
}

/// Whether a fused operation had better overwrite `factor` than `addend`.
pub fn spares(selector: &Selector, _: Value, factor: Value, addend: Value) -> bool {
    replaces(selector, factor, addend)
}

/// Whether a signed divisor is a power of two, and more than one.
pub fn divides_by_shift(selector: &Selector, divisor: Value) -> bool {
    selector
        .function
        .constant(divisor)
        .is_some_and(|it| it > 1 && it.count_ones() == 1)
}

/// Whether the factor of a `VScale` is `unit` times a number in this range.
pub fn multiple(selector: &Selector, vscale: Value, unit: i32, least: i32, most: i32) -> bool {
    let factor = selector.node(vscale).number();
    factor % unit == 0 && (least..=most).contains(&(factor / unit))
}

pub fn quotient(selector: &Selector, vscale: Value, unit: i32) -> i64 {
    (selector.node(vscale).number() / unit).into()
}

pub fn times(selector: &Selector, constant: Value, factor: i64) -> i64 {
    selector.node(constant).immediate() * factor
}

// Constants.

/// The byte and the shift that make the lanes of a constant, times `sign`.
fn byte_and_shift(
    selector: &Selector,
    constant: Value,
    sign: i64,
    is_signed: bool,
) -> Option<[Operand; 2]> {
    let value = selector.function.constant(constant)?.wrapping_mul(sign);
    let bits = selector.node(constant).ty.element_bits() as u8;
    let shifted = |shift| {
        Some([shifted_byte(value, shift, bits, is_signed)?, shift.into()].map(Operand::Immediate))
    };
    shifted(0).or_else(|| shifted(8))
}

pub fn lane_addend(selector: &Selector, constant: Value, sign: i64) -> bool {
    byte_and_shift(selector, constant, sign, false).is_some()
}

pub fn addend_parts(selector: &Selector, constant: Value, sign: i64) -> [Operand; 2] {
    byte_and_shift(selector, constant, sign, false).expect("the guard has accepted it")
}

pub fn lane_value(selector: &Selector, constant: Value) -> bool {
    byte_and_shift(selector, constant, 1, true).is_some()
}

pub fn value_parts(selector: &Selector, constant: Value) -> [Operand; 2] {
    byte_and_shift(selector, constant, 1, true).expect("the guard has accepted it")
}

pub fn zero_parts(_: &Selector) -> [Operand; 2] {
    [Operand::Immediate(0); 2]
}

/// Whether the lanes of a constant are a logical immediate.
pub fn lane_mask(selector: &Selector, constant: Value) -> bool {
    let bits = selector.node(constant).ty.element_bits() as u8;
    let value = selector.function.constant(constant);
    value.is_some_and(|value| logical(value, bits, Usage::Plain).is_some())
}

pub fn double(selector: &Selector, constant: Value) -> i64 {
    let node = selector.node(constant);
    as_double(node.immediate(), node.ty.element_bits())
}

// Tests of predicates.

/// Whether a `TestLanes` holds just if any bit of its predicate is set. Whatever has made that
/// predicate has then usually set the flags too.
pub fn tests_for_any(selector: &Selector, test: Value) -> bool {
    let node = selector.node(test);
    let [governing, tested] = node.operands().map(|it| selector.register_owner(it));
    let source = selector.node(tested);
    let is_prefix = source.opcode == Opcode::ActiveLanes
        || intrinsic_name(&super::INTRINSICS, source).is_some_and(|it| it.starts_with("whilel"));
    selector.function.constant(governing) == Some(-1)
        && selector.node(governing).ty.lanes() >= source.ty.lanes()
        && is_clean(&super::INTRINSICS, selector.function, tested)
        && (node.detail == LaneTest::Any as u16
            || node.detail == LaneTest::First as u16 && is_prefix)
}

pub fn lane_condition(selector: &Selector, test: Value) -> i64 {
    [NE, MI, LO][usize::from(selector.node(test).detail)]
}

// Memory.

/// The logarithm of the bytes that each lane of a `LoadLanes` or a `StoreLanes` has in memory.
fn lane_size(selector: &Selector, access: Value) -> u32 {
    let node = selector.node(access);
    let data = if node.opcode == Opcode::StoreLanes {
        selector.node(node.operand(2))
    } else {
        node
    };
    match node.access().narrow_bytes {
        0 => data.ty.element().bytes().ilog2(),
        bytes => bytes.ilog2(),
    }
}

pub fn extends_signs(selector: &Selector, load: Value, size: u32) -> bool {
    lane_size(selector, load) == size && selector.node(load).access().extension == Extension::Sign
}

pub fn moves_lanes(selector: &Selector, access: Value, size: u32) -> bool {
    lane_size(selector, access) == size && !extends_signs(selector, access, size)
}

fn base_and_index(selector: &Selector, pointer: Value) -> Option<(Value, Value)> {
    let (first, second) = selector.as_sum(pointer)?;
    Some(selector.base_first(first, second))
}

/// Whether an address is a base plus a number of lanes of `1 << size` bytes.
pub fn counts_lanes(selector: &Selector, pointer: Value, size: i64) -> bool {
    base_and_index(selector, pointer).is_some_and(|(_, index)| {
        match selector.function.constant(index) {
            Some(bytes) => bytes.trailing_zeros() >= size as u32,
            None if selector.node(index).opcode == Opcode::VScale => false,
            None => selector.split_shift(index, |shift| shift == size).1 == size,
        }
    })
}

pub fn lane_base(selector: &mut Selector, pointer: Value) -> Operand {
    let (base, _) = base_and_index(selector, pointer).expect("the guard has seen a sum");
    selector.operand(base)
}

pub fn lane_index(selector: &mut Selector, pointer: Value, size: i64) -> Operand {
    let (_, index) = base_and_index(selector, pointer).expect("the guard has seen a sum");
    match selector.function.constant(index) {
        Some(bytes) => selector.compute(
            CONSTX,
            class_of(Type::I64),
            &[Operand::Immediate(bytes >> size)],
        ),
        None => selector.operand(selector.split_shift(index, |shift| shift == size).0),
    }
}

/// Whether `ldr` and `str` should serve an address. They need no predicate, but take no index.
pub fn suits_registers(selector: &Selector, pointer: Value, size: i64) -> bool {
    !counts_lanes(selector, pointer, size) && !selector.context.target.actions().needs_alignment
}

/// Splits off a number of times `bytes * vscale`, which must be less than `reach`.
fn split_scaled(selector: &Selector, pointer: Value, bytes: i32, reach: i32) -> (Value, i64) {
    let is_scaled = |&(_, offset): &(Value, Value)| {
        selector.node(offset).opcode == Opcode::VScale
            && multiple(selector, offset, bytes, -reach, reach - 1)
    };
    let split = selector.as_sum(pointer).filter(is_scaled);
    split.map_or((pointer, 0), |(base, offset)| {
        (base, quotient(selector, offset, bytes))
    })
}

pub fn scaled_base(selector: &mut Selector, pointer: Value, bytes: i32, reach: i32) -> Operand {
    let (base, _) = split_scaled(selector, pointer, bytes, reach);
    let node = selector.node(base);
    match node.opcode {
        Opcode::SlotAddress
            if node.immediate() == 0 && selector.function.slots[node.slot()].is_scalable =>
        {
            Operand::Slot(node.slot())
        }
        _ => selector.operand(base),
    }
}

pub fn scaled_offset(selector: &Selector, pointer: Value, bytes: i32, reach: i32) -> i64 {
    split_scaled(selector, pointer, bytes, reach).1
}

pub fn structure_base(selector: &mut Selector, pointer: Value, count: i32) -> Operand {
    scaled_base(selector, pointer, count * VECTOR_BYTES, STRUCTURE_REACH)
}

pub fn structure_offset(selector: &Selector, pointer: Value, count: i32) -> i64 {
    i64::from(count) * scaled_offset(selector, pointer, count * VECTOR_BYTES, STRUCTURE_REACH)
}
