//! Addressing modes: base + index × scale + displacement, for memory operands and for `lea`.

use rcc_codegen::machine::{Modifier, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{constant, pooled, unsigned};
use rcc_codegen::select::table::Callee;
use rcc_ir::{Opcode, Value};

use super::POINTER;
use crate::instructions::{MOV64rm, Memory, memory_at};
use crate::registers::FS;

/// Leaves room for the offset of a stack slot.
fn fits_displacement(offset: i64) -> bool {
    offset.unsigned_abs() < 1 << 30
}

fn is_scale(amount: i64) -> bool {
    (1..=3).contains(&amount)
}

pub fn from_next_instruction(symbol: Operand) -> Memory {
    [Operand::None, Operand::None, Operand::Immediate(1), symbol]
}

fn compose(selector: &mut Selector, base: Value, index: Option<Value>, offset: i64) -> Memory {
    let (base, start) = selector
        .frame_base(base)
        .unwrap_or_else(|| (selector.operand(base), 0));
    let Some(index) = index else {
        return memory_at(base, start + offset);
    };
    let (index, shift) = selector.split_shift(index, is_scale);
    [
        base,
        selector.operand(index),
        Operand::Immediate(1 << shift),
        Operand::Immediate(start + offset),
    ]
}

pub fn address(selector: &mut Selector, pointer: Value) -> Memory {
    if selector.is_near_symbol(pointer) {
        return relative(selector, pointer, Modifier::Direct);
    }
    let (rest, offset) = selector.split_offset(pointer, fits_displacement);
    match selector.split_index(rest) {
        Some((base, index)) => compose(selector, base, Some(index), offset),
        None => compose(selector, rest, None, offset),
    }
}

/// The parts of a sum that one `lea` computes: base, index and displacement.
fn sum_parts(selector: &Selector, sum: Value) -> (Option<Value>, Option<Value>, i64) {
    let [left, right, _] = selector.node(sum).words;
    let small = |value| {
        selector
            .function
            .constant(value)
            .filter(|&offset| fits_displacement(offset))
    };
    let absorbed = |value| {
        selector
            .as_sum(value)
            .filter(|_| selector.can_absorb(value))
    };
    let with_offset =
        |value| absorbed(value).and_then(|(base, offset)| Some((base, small(offset)?)));
    let (first, second, offset) = match (small(right), with_offset(left), with_offset(right)) {
        (Some(offset), ..) => match absorbed(left) {
            Some((first, second)) => (first, second, offset),
            None if is_scaled(selector, left) => return (None, Some(left), offset),
            None => return (Some(left), None, offset),
        },
        (_, Some((first, offset)), _) => (first, right, offset),
        (_, _, Some((second, offset))) => (left, second, offset),
        _ => (left, right, 0),
    };
    let (base, index) = selector.base_first(first, second);
    (Some(base), Some(index), offset)
}

fn is_scaled(selector: &Selector, index: Value) -> bool {
    selector.split_shift(index, is_scale).1 != 0
}

/// Whether `lea` does more for this sum than `add` would.
pub fn suits_lea(selector: &Selector, sum: Value) -> bool {
    let (base, Some(index), offset) = sum_parts(selector, sum) else {
        return false;
    };
    let is_in_frame = base.is_some_and(|base| selector.node(base).opcode == Opcode::SlotAddress);
    let absorbs_shift =
        is_scaled(selector, index) && (base.is_some() || selector.can_absorb(index));
    !constant(selector, index) && (absorbs_shift || is_in_frame || base.is_some() && offset != 0)
}

pub fn sum(selector: &mut Selector, sum: Value) -> Memory {
    match sum_parts(selector, sum) {
        (Some(base), index, offset) => compose(selector, base, index, offset),
        (None, index, offset) => {
            let (index, shift) =
                selector.split_shift(index.expect("a sum has a base or an index"), is_scale);
            [
                Operand::None,
                selector.operand(index),
                Operand::Immediate(1 << shift),
                Operand::Immediate(offset),
            ]
        }
    }
}

/// `value` times 3, 5 or 9.
pub fn multiple(selector: &mut Selector, value: Value, factor: i64) -> Memory {
    let register = selector.operand(value);
    [
        register,
        register,
        Operand::Immediate(factor - 1),
        Operand::Immediate(0),
    ]
}

/// Which byte holds the lowest set bit of a constant.
fn lowest_byte(selector: &Selector, mask: Value) -> u32 {
    unsigned(selector, mask).trailing_zeros() % 64 / 8
}

/// Whether `mask` is a constant whose bits all lie in one of the bytes that `load` reads.
pub fn in_one_byte(selector: &Selector, mask: Value, load: Value) -> bool {
    let size = u32::from(selector.node(load).access().narrow_bytes);
    constant(selector, mask)
        && byte_mask(selector, mask) as u64 <= 0xff
        && (size == 0 || lowest_byte(selector, mask) < size)
}

pub fn byte_mask(selector: &Selector, mask: Value) -> i64 {
    (unsigned(selector, mask) >> (8 * lowest_byte(selector, mask))) as i64
}

pub fn byte_address(selector: &mut Selector, pointer: Value, mask: Value) -> Memory {
    displaced(selector, pointer, lowest_byte(selector, mask) as i32)
}

pub fn displaced(selector: &mut Selector, pointer: Value, bytes: i32) -> Memory {
    let mut memory = address(selector, pointer);
    match &mut memory[3] {
        Operand::Immediate(offset) => *offset += i64::from(bytes),
        Operand::Address { addend, .. } => *addend += bytes,
        _ => unreachable!("an address has a displacement"),
    }
    memory
}

pub fn relative(selector: &Selector, symbol: Value, modifier: Modifier) -> Memory {
    from_next_instruction(selector.symbol(symbol, modifier))
}

pub fn callee_address(selector: &mut Selector, callee: Callee) -> Memory {
    match callee {
        Callee::At(pointer) => address(selector, pointer),
        Callee::InGot(symbol) => relative(selector, symbol, Modifier::Got),
    }
}

pub fn pool(selector: &mut Selector, constant: Value) -> Memory {
    from_next_instruction(pooled(selector, constant))
}

pub fn scratch(selector: &mut Selector, offset: i64) -> Memory {
    memory_at(selector.scratch_slot(), offset)
}

pub fn return_slot(selector: &mut Selector, frame: Value) -> Memory {
    memory_at(selector.operand(frame), 8)
}

/// Where the thread's segment holds its own address.
pub fn thread_pointer(_: &Selector) -> Memory {
    memory_at(Operand::used(FS), 0)
}

pub fn thread_offset(selector: &mut Selector, symbol: Value) -> Memory {
    let base = selector.compute(MOV64rm, POINTER, &thread_pointer(selector));
    [
        base,
        Operand::None,
        Operand::Immediate(1),
        selector.symbol(symbol, Modifier::ThreadOffset),
    ]
}
