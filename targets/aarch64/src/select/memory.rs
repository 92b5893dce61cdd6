//! Addressing modes, and the other operands of instructions that touch memory.

use rcc_codegen::machine::{Modifier, Operand};
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::ordered;
use rcc_codegen::target::class_of;
use rcc_ir::{Type, Value};

use super::operands::word_extension;
use super::symbols::has_page;
use crate::features::AVOID_LDAPUR;
use crate::instructions::immediates::{Extend, addend, is_offset, is_unscaled_offset};
use crate::instructions::*;
use crate::lower::atomics::strength;
use crate::registers::SP;

/// A memory operand for `1 << size` bytes at `pointer`.
pub fn address(selector: &mut Selector, pointer: Value, size: u8) -> Memory {
    let (base, offset) = selector.split_offset(pointer, |offset| is_offset(offset, size));
    if selector.node(base).opcode.is_floating() {
        // Frame lowering copes with any offset from a slot.
        if let Some((frame, start)) = selector.frame_base(base)
            && (matches!(frame, Operand::Slot(_)) || is_offset(start + offset, size))
        {
            return memory_at(frame, start + offset);
        }
        if offset == 0 && is_aligned_symbol(selector, base, size) {
            let symbol = selector.symbol(base, Modifier::Direct);
            return [
                selector.compute(ADRP, class_of(Type::POINTER), &[symbol]),
                Operand::None,
                symbol,
            ];
        }
        // Neighbouring accesses can then share the symbol's own address.
        let addend = selector.node(base).immediate();
        if offset == 0 && has_page(selector, base) && is_offset(addend, size) {
            let symbol = selector.symbol_without_offset(base);
            return memory_at(
                selector.compute(ADDRESS, class_of(Type::POINTER), &[symbol]),
                addend,
            );
        }
    } else if offset == 0
        && let Some(anchored) = from_anchor(selector, pointer, size)
    {
        return anchored;
    } else if offset == 0
        && !selector.is_used_with_offset(base)
        && let Some((base, index)) = selector.split_index(base)
    {
        let base = selector.operand(base);
        let (index, shift) = selector.split_shift(index, |by| by == size.into());
        return indexed(selector, base, index, shift);
    }
    memory_at(selector.operand(base), offset)
}

/// Splits an offset that is too large or misaligned into a round part, which neighbours can share,
/// and a rest.
///
/// `ldr x0, [x1, #0x12348]  =>  add x8, x1, #0x12000; ldr x0, [x8, #0x348]`
fn from_anchor(selector: &mut Selector, pointer: Value, size: u8) -> Option<Memory> {
    let (base, offset) = selector.split_offset(pointer, |offset| offset > 0);
    let anchors = [offset & !0xfff, offset & (!0xff | ((1 << size) - 1))];
    let anchor = anchors.into_iter().find(|&anchor| {
        anchor > 0 && addend(anchor).is_some() && is_offset(offset - anchor, size)
    })?;
    let inputs = [selector.operand(base), Operand::Immediate(anchor)];
    Some(memory_at(
        selector.compute(ADDXri, class_of(Type::POINTER), &inputs),
        offset - anchor,
    ))
}

/// Whether the low bits of a symbol's address can be the scaled offset of an access.
fn is_aligned_symbol(selector: &Selector, address: Value, size: u8) -> bool {
    let node = selector.node(address);
    has_page(selector, address) && {
        let alignment = selector.context.module.symbols[node.symbol()]
            .alignment
            .max(1);
        (i64::from(alignment) | node.immediate()).trailing_zeros() >= size.into()
    }
}

pub fn indexed(selector: &mut Selector, base: Operand, index: Value, shift: i64) -> Memory {
    let (index, extend) = word_extension(selector, index).unwrap_or((index, Extend::Nothing));
    [
        base,
        selector.operand(index),
        Operand::Immediate(extend.shifted(shift)),
    ]
}

/// Whether an address gains nothing from an addressing mode.
pub fn is_register_address(selector: &Selector, pointer: Value) -> bool {
    selector.as_sum(pointer).is_none() && !selector.node(pointer).opcode.is_floating()
}

/// Whether an address adds a constant that `ldapur` and `stlur` can hold.
pub fn has_short_offset(selector: &Selector, pointer: Value) -> bool {
    short_offset(selector, pointer) != 0
}

pub fn short_offset(selector: &Selector, pointer: Value) -> i64 {
    selector.split_offset(pointer, is_unscaled_offset).1
}

pub fn short_base(selector: &mut Selector, pointer: Value) -> Operand {
    let (base, _) = selector.split_offset(pointer, is_unscaled_offset);
    selector.operand(base)
}

pub fn prefers_ldapur(selector: &Selector, _load: Value) -> bool {
    selector.context.target.features() & AVOID_LDAPUR == 0
}

pub fn frame_base(selector: &mut Selector, address: Value) -> Operand {
    let slot = selector.node(address);
    selector
        .frame_base(address)
        .map_or_else(|| Operand::Slot(slot.slot()), |(base, _)| base)
}

/// Where the return address lies in the frame record at `frame`.
pub fn return_address(selector: &mut Selector, frame: Value) -> Memory {
    memory_at(selector.operand(frame), 8)
}

/// Whether an atomic access has this [`strength`].
pub fn orders(selector: &Selector, access: Value, wanted: usize) -> bool {
    strength(selector.node(access).access().ordering) == wanted
}

pub fn set_stack_pointer(selector: &mut Selector, pointer: Value) {
    let operands = [Operand::defined(SP), selector.operand(pointer)];
    selector.emit(MOVSP, &operands);
}

pub fn unordered(selector: &Selector, access: Value) -> bool {
    !ordered(selector, access)
}

/// Locality 0 streams through the first cache level; 1 to 3 keep the line in levels 3 to 1.
pub fn prefetch_kind(selector: &Selector, prefetch: Value) -> i64 {
    let detail = i64::from(selector.node(prefetch).detail);
    let locality = detail & 3;
    let is_write = detail >> 2;
    let policy = if locality == 0 {
        1
    } else {
        (3 - locality) << 1
    };
    is_write << 4 | policy
}

pub fn update_position(selector: &Selector, node: Value) -> i64 {
    let update = selector.node(node).access().update;
    let position = UPDATES.iter().position(|&(known, _)| known == update);
    position.expect("the legalizer expands the others") as i64
}
