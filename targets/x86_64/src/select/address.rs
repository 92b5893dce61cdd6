//! Addressing modes: base + index × scale + displacement, for memory operands and for `lea`.

use rcc_codegen::machine::{Modifier, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{constant, unsigned};
use rcc_codegen::select::table::Callee;
use rcc_ir::{Opcode, Segment, Value};

use super::symbols::short_displacement;
use crate::instructions::{Memory, memory_at};
use crate::registers::{FS, GS};

/// Offsets below this leave room in a displacement for the offset of a stack slot.
const OFFSET_LIMIT: u64 = 1 << 30;

pub fn fits_displacement(offset: i64) -> bool {
    offset.unsigned_abs() < OFFSET_LIMIT
}

/// Whether an index can be shifted by this amount.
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
    indexed(selector, base, index, start + offset)
}

/// `base + index + offset`, where a shift of the index becomes its scale.
fn indexed(selector: &mut Selector, base: Operand, index: Value, offset: i64) -> Memory {
    let (index, shift) = selector.split_shift(index, is_scale);
    [
        base,
        selector.operand(index),
        Operand::Immediate(1 << shift),
        Operand::Immediate(offset),
    ]
}

pub fn address(selector: &mut Selector, pointer: Value) -> Memory {
    if selector.is_near_symbol(pointer) {
        return relative(selector, pointer, Modifier::Direct);
    }
    let (rest, offset) = selector.split_offset(pointer, fits_displacement);
    match selector.split_index(rest) {
        Some((base, index)) if let Some(memory) = in_array(selector, [base, index], offset) => {
            memory
        }
        Some((base, index)) => compose(selector, base, Some(index), offset),
        None if selector.node(rest).opcode == Opcode::SegmentAddress => {
            in_segment(selector, rest, offset)
        }
        None => compose(selector, rest, None, offset),
    }
}

/// The address from which `load` reads.
pub fn loaded(selector: &mut Selector, load: Value) -> Memory {
    address(selector, selector.node(load).pointer())
}

/// `array(, %index, 8)`, if one of the addends is a symbol whose address is a 32-bit number.
#[inline]
fn in_array(selector: &mut Selector, [first, second]: [Value; 2], offset: i64) -> Option<Memory> {
    let array = |symbol, index| Some((short_displacement(selector, symbol, offset)?, index));
    let (array, index) = array(first, second).or_else(|| array(second, first))?;
    Some(match indexed(selector, Operand::None, index, 0) {
        [_, index, scale @ Operand::Immediate(1), _] => [index, Operand::None, scale, array],
        [base, index, scale, _] => [base, index, scale, array],
    })
}

/// The segment takes the place of the base, so all else goes in the index and the displacement.
#[cold]
fn in_segment(selector: &mut Selector, pointer: Value, offset: i64) -> Memory {
    let node = selector.node(pointer);
    let is_gs = node.detail == Segment::Gs as u16;
    let base = Operand::used(if is_gs { GS } else { FS });
    let fits = |more: i64| fits_displacement(more.saturating_add(offset));
    match selector.function.constant(node.operand(0)) {
        Some(number) if fits(number) => memory_at(base, number + offset),
        _ => {
            let (index, more) = selector.split_offset(node.operand(0), fits);
            indexed(selector, base, index, more + offset)
        }
    }
}

/// The parts of a sum that one `lea` computes. It has a base, an index, or both.
struct Terms {
    base: Option<Value>,
    index: Option<Value>,
    offset: i64,
}

fn terms(selector: &Selector, sum: Value) -> Terms {
    let [left, right] = selector.node(sum).operands();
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
    let of_two = |first, second, offset| {
        let (base, index) = selector.base_first(first, second);
        Terms {
            base: Some(base),
            index: Some(index),
            offset,
        }
    };
    if let Some(offset) = small(right) {
        match absorbed(left) {
            // (a + b) + 4
            Some((first, second)) => of_two(first, second, offset),
            // (a << 2) + 4
            None if is_scaled(selector, left) => Terms {
                base: None,
                index: Some(left),
                offset,
            },
            None => Terms {
                base: Some(left),
                index: None,
                offset,
            },
        }
    } else if let Some((first, offset)) = with_offset(left) {
        // (a + 4) + b
        of_two(first, right, offset)
    } else if let Some((second, offset)) = with_offset(right) {
        // a + (b + 4)
        of_two(left, second, offset)
    } else {
        of_two(left, right, 0)
    }
}

fn is_scaled(selector: &Selector, index: Value) -> bool {
    selector.split_shift(index, is_scale).1 != 0
}

/// Whether `lea` does more for this sum than `add` would.
pub fn suits_lea(selector: &Selector, sum: Value) -> bool {
    let Terms {
        base,
        index: Some(index),
        offset,
    } = terms(selector, sum)
    else {
        return false;
    };
    let is_in_frame = base.is_some_and(|base| selector.node(base).opcode == Opcode::SlotAddress);
    let absorbs_shift =
        is_scaled(selector, index) && (base.is_some() || selector.can_absorb(index));
    !constant(selector, index) && (absorbs_shift || is_in_frame || base.is_some() && offset != 0)
}

pub fn sum(selector: &mut Selector, sum: Value) -> Memory {
    let Terms {
        base,
        index,
        offset,
    } = terms(selector, sum);
    match base {
        Some(base) => compose(selector, base, index, offset),
        None => indexed(
            selector,
            Operand::None,
            index.expect("a sum has a base or an index"),
            offset,
        ),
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

/// A mask that is `in_one_byte`, moved down to that byte.
pub fn byte_mask(selector: &Selector, mask: Value) -> i64 {
    (unsigned(selector, mask) >> (8 * lowest_byte(selector, mask))) as i64
}

/// The address of the byte that such a mask tests.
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

/// The address of a symbol, relative to the next instruction.
pub fn relative(selector: &Selector, symbol: Value, modifier: Modifier) -> Memory {
    from_next_instruction(selector.symbol(symbol, modifier))
}

pub fn callee_address(selector: &mut Selector, callee: Callee) -> Memory {
    match callee {
        Callee::At(pointer) => address(selector, pointer),
        Callee::InGot(symbol) => relative(selector, symbol, Modifier::Got),
    }
}

pub fn scratch(selector: &mut Selector, offset: i64) -> Memory {
    memory_at(selector.scratch_slot(), offset)
}

/// Where the return address lies in the frame at `frame`.
pub fn return_slot(selector: &mut Selector, frame: Value) -> Memory {
    memory_at(selector.operand(frame), 8)
}
