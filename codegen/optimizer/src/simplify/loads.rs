//! Replaces a word that is put together from adjacent narrow loads by one load.
//!
//! ```text
//! p[0] | p[1] << 8  =>  load16(p)
//! p[1] | p[0] << 8  =>  bswap(load16(p))
//! ```

use rcc_ir::{Access, Builder, Extension, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use super::Simplify;
use super::memory::Extent;

/// How many operations may lead from a load to the word.
const MAX_DEPTH: usize = 16;

/// One byte of what a load gives.
#[derive(Clone, Copy)]
struct LoadedByte {
    load: Value,
    byte: u32,
}

/// For an `Or` of disjoint bits.
#[inline]
pub fn merge(builder: &mut impl Simplify, word: &Node) -> Option<Value> {
    let [left, right] = word.operands();
    let ones = builder.known(left).ones | builder.known(right).ones;
    let is_whole = matches!(ones, 0xffff | 0xffff_ffff | u64::MAX);
    let simplifier = builder.simplifier();
    if !is_whole || !simplifier.is_optimizing || simplifier.costs.needs_alignment {
        return None;
    }
    load_word(builder, word, ones.count_ones() / 8)
}

fn load_word(builder: &mut impl Simplify, word: &Node, size: u32) -> Option<Value> {
    let mut bytes: SmallVec<[LoadedByte; 8]> = (0..size)
        .map(|byte| origin_of_byte(builder, *word, byte))
        .collect::<Option<_>>()?;
    let is_swapped = !are_consecutive(builder, &bytes);
    if is_swapped {
        bytes.reverse();
    }
    let earliest = bytes.iter().map(|byte| byte.load).min()?;
    if !are_consecutive(builder, &bytes) || !is_still_in_memory(builder, earliest) {
        return None;
    }
    let address = builder.offset(builder.node(bytes[0].load).pointer(), bytes[0].byte);
    let ty = Type::integer(8 * size);
    let mut loaded = builder.load(ty, address, Access::default());
    if is_swapped {
        loaded = builder.unary(Opcode::ByteSwap, ty, loaded);
    }
    Some(builder.resize(loaded, word.ty, Extension::Zero))
}

fn are_consecutive(builder: &impl Simplify, bytes: &[LoadedByte]) -> bool {
    let place = |it: &LoadedByte, step: u32| {
        let extent = Extent::of(builder, &builder.node(it.load));
        (
            extent.base,
            extent.offset.wrapping_add((it.byte + step).into()),
        )
    };
    bytes
        .windows(2)
        .all(|pair| place(&pair[0], 1) == place(&pair[1], 0))
}

/// Whether `load` and all later ones are plain, and would give the same if they were done now.
fn is_still_in_memory(builder: &mut impl Simplify, load: Value) -> bool {
    let simplifier = builder.simplifier_mut();
    simplifier.effects.update(&simplifier.cursor);
    simplifier.cursor.is_local(load) && simplifier.effects.none_since(load)
}

/// Follows one byte of `node` back to the load that it comes from.
fn origin_of_byte(builder: &impl Simplify, mut node: Node, mut byte: u32) -> Option<LoadedByte> {
    for _ in 0..MAX_DEPTH {
        let source;
        (source, byte) = operand_with_byte(builder, &node, byte)?;
        node = builder.node(source);
        if byte >= node.ty.bytes() {
            return None;
        }
        if node.opcode == Opcode::Load {
            let is_loaded = byte < builder.function().accessed_bytes(&node);
            return is_loaded.then_some(LoadedByte { load: source, byte });
        }
    }
    None
}

/// The operand that gives `node` this byte, and which of the operand's bytes that is.
fn operand_with_byte(builder: &impl Simplify, node: &Node, byte: u32) -> Option<(Value, u32)> {
    let shifted_bytes = || {
        let amount = builder.constant_of(node.operand(1))?;
        (amount % 8 == 0).then_some(amount as u32 / 8)
    };
    let has_byte = |position| builder.known(node.operand(position)).ones >> (8 * byte) & 0xff != 0;
    let (position, byte) = match node.opcode {
        Opcode::Or if !has_byte(0) => (1, byte),
        Opcode::Or if !has_byte(1) => (0, byte),
        Opcode::Shl => (0, byte.checked_sub(shifted_bytes()?)?),
        Opcode::LShr => (0, byte + shifted_bytes()?),
        Opcode::ByteSwap => (0, node.ty.bytes() - 1 - byte),
        Opcode::ZExt => (0, byte),
        _ => return None,
    };
    Some((node.operand(position), byte))
}
