//! Tests on constants, and the making of float and vector ones.

use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{power_of_two, unsigned, within};
use rcc_ir::{Opcode, Value};
use smallvec::{SmallVec, smallvec};

use crate::instructions::*;

pub fn undefined(selector: &Selector, value: Value) -> bool {
    selector.node(value).opcode == Opcode::Undefined
}

pub fn below(selector: &Selector, value: Value, limit: i64) -> bool {
    within(selector, value, 0, limit - 1)
}

pub fn add_immediate(selector: &Selector, value: Value) -> bool {
    selector
        .function
        .constant(value)
        .and_then(immediates::addend)
        .is_some()
}

pub fn subtract_immediate(selector: &Selector, value: Value) -> bool {
    selector
        .function
        .constant(value)
        .and_then(|bits| immediates::addend(bits.wrapping_neg()))
        .is_some()
}

pub fn logical_immediate(selector: &Selector, value: Value) -> bool {
    let bits = selector.node(value).ty.element_bits();
    selector
        .function
        .constant(value)
        .and_then(|constant| immediates::logical(constant, bits))
        .is_some()
}

/// Whether the second operand of a node is no immediate that an addition could take. If it
/// is one, the rule that takes it as an immediate is better.
pub fn no_add_immediate(selector: &Selector, node: Value) -> bool {
    let second = selector.node(node).operand(1);
    !add_immediate(selector, second) && !subtract_immediate(selector, second)
}

pub fn no_logical_immediate(selector: &Selector, node: Value) -> bool {
    !logical_immediate(selector, selector.node(node).operand(1))
}

/// Whether a value is a constant with one bit set, whose position is in this range.
pub fn bit_within(selector: &Selector, value: Value, least: u32, most: u32) -> bool {
    power_of_two(selector, value)
        && (least..=most).contains(&unsigned(selector, value).trailing_zeros())
}

/// Whether a value is a positive constant that is `excess` more than a power of two.
pub fn beside_power_of_two(selector: &Selector, value: Value, excess: i64) -> bool {
    within(selector, value, 3, 1 << 30)
        && (selector.node(value).immediate() - excess).count_ones() == 1
}

pub fn nearest_log2(selector: &Selector, value: Value, excess: i64) -> i64 {
    (selector.node(value).immediate() - excess)
        .trailing_zeros()
        .into()
}

/// Whether a value is a float constant that no other float equals: neither a zero nor a NaN.
pub fn distinct(selector: &Selector, value: Value) -> bool {
    let bits = selector.node(value).ty.element_bits();
    selector
        .function
        .constant(value)
        .is_some_and(|float| f64::from_bits(immediates::as_double(float, bits) as u64).abs() > 0.0)
}

/// An instruction that makes a constant, and its immediates.
type Move = (MachineOpcode, SmallVec<[i64; 2]>);

fn define(selector: &mut Selector, (opcode, immediates): Move) {
    let mut operands: SmallVec<[Operand; 3]> = smallvec![Operand::defined(selector.result())];
    operands.extend(immediates.into_iter().map(Operand::Immediate));
    selector.emit(opcode, &operands);
}

/// Makes a scalar constant that is a float immediate.
pub fn float_constant(selector: &mut Selector, constant: Value) {
    let node = selector.node(constant);
    let instruction = match (node.immediate(), node.ty.bits()) {
        (0, _) => (MOVI_2D, smallvec![0]),
        (value, 32) => (FMOVSi, smallvec![immediates::as_double(value, 32)]),
        (value, bits) => (FMOVDi, smallvec![immediates::as_double(value, bits)]),
    };
    define(selector, instruction);
}

/// Makes a vector whose lanes are all one constant, by one instruction or else by a load.
pub fn splat_constant(selector: &mut Selector, constant: Value) {
    let lane_mask = u64::MAX >> (64 - selector.node(constant).ty.element_bits());
    let lowest_bit_of_each_lane = u64::MAX / lane_mask;
    match splat_move(unsigned(selector, constant) * lowest_bit_of_each_lane) {
        Some(instruction) => define(selector, instruction),
        None => {
            let operands = [
                Operand::defined(selector.result()),
                super::symbols::pool(selector, constant),
            ];
            selector.emit(POOLQ, &operands);
        }
    }
}

/// One instruction that puts `pattern` in both halves of a register.
fn splat_move(pattern: u64) -> Option<Move> {
    let repeats = |bits| pattern.rotate_left(bits) == pattern;
    if immediates::byte_mask(pattern as i64).is_some() {
        return Some((MOVI_2D, smallvec![pattern as i64]));
    }
    if repeats(8) {
        return Some((MOVI_16B, smallvec![pattern as i64 & 0xff]));
    }
    let shifted_bytes = [
        (MOVI_8H, 16, pattern),
        (MVNI_8H, 16, !pattern),
        (MOVI_4S, 32, pattern),
        (MVNI_4S, 32, !pattern),
    ];
    for (opcode, bits, value) in shifted_bytes {
        let lane = value & ((1 << bits) - 1);
        let position = value.trailing_zeros() / 8 * 8;
        if repeats(bits) && lane >> position <= 0xff {
            return Some((
                opcode,
                smallvec![(lane >> position) as i64, position.into()],
            ));
        }
    }
    let (opcode, bits) = if repeats(32) {
        (FMOV_4S, 32)
    } else {
        (FMOV_2D, 64)
    };
    let double = immediates::as_double(pattern as i64, bits);
    immediates::float(double).map(|_| (opcode, smallvec![double]))
}
