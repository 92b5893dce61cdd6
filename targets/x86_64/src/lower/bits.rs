//! Counts and reverses the bits of lanes, by looking up each half of a byte in a table.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Node, Opcode, Type, Value};

use super::{has, native};
use crate::features::SSSE3;
use crate::instructions::*;

/// The bytes of `vector`, if there are instructions for them.
fn as_bytes(builder: &mut dyn LegalBuilder, vector: Value) -> Option<Value> {
    let ty = Type::I8.vector(builder.ty(vector).bytes());
    builder
        .actions()
        .has(Opcode::Add, ty)
        .then(|| builder.bitcast(ty, vector))
}

/// An index whose sign is set gives zero. Otherwise only its low four bits matter.
fn look_up(builder: &mut dyn LegalBuilder, indices: Value, entry: impl Fn(u8) -> u32) -> Value {
    let ty = builder.ty(indices);
    let table = builder.vector_of(ty, |lane| entry(lane as u8 % 16).into());
    native(builder, PSHUFBrr, ty, &[table, indices])
}

fn nibbles(builder: &mut dyn LegalBuilder, bytes: Value) -> [Value; 2] {
    [(Opcode::And, 0xf), (Opcode::LShr, 4)]
        .map(|(opcode, constant)| builder.with_constant(opcode, bytes, constant))
}

pub fn count_ones(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let ty = node.ty;
    let Some(bytes) = as_bytes(builder, node.operand(0)) else {
        return Some(builder.halve(node));
    };
    if ty.element() == Type::I8 {
        return has(builder, SSSE3).then(|| {
            let [low, high] =
                nibbles(builder, bytes).map(|it| look_up(builder, it, u8::count_ones));
            builder.binary(Opcode::Add, low, high)
        });
    }
    let counts = builder.unary(Opcode::PopCount, builder.ty(bytes), bytes);
    if ty.element() == Type::I64 {
        let zero = builder.constant(ty, 0);
        return Some(native(builder, PSADBWrr, ty, &[counts, zero]));
    }
    let words = Type::I16.vector(ty.bytes() / 2);
    let pairs = if has(builder, SSSE3) {
        let ones = builder.constant(words, 0x101);
        native(builder, PMADDUBSWrr, words, &[counts, ones])
    } else {
        let counts = builder.bitcast(words, counts);
        let sums = builder.with_constant(Opcode::Mul, counts, 0x101);
        builder.with_constant(Opcode::LShr, sums, 8)
    };
    if ty == words {
        return Some(pairs);
    }
    let ones = builder.constant(words, 1);
    Some(native(builder, PMADDWDrr, ty, &[pairs, ones]))
}

/// Each nibble that is not zero proposes a count for its lane, and the least of those is right.
pub fn count_leading_zeros(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let Some(bytes) = as_bytes(builder, node.operand(0)) else {
        return builder.halve(node);
    };
    let (ty, size) = (builder.ty(bytes), node.ty.element().bytes());
    let count = |byte: u8| {
        if byte == 0 {
            8 * size
        } else {
            byte.leading_zeros()
        }
    };
    let upper = builder.with_constant(Opcode::LShr, bytes, 4);
    let low = look_up(builder, bytes, count);
    let high = look_up(builder, upper, |nibble| count(nibble << 4));
    let within = builder.binary(Opcode::UMin, low, high);
    let above = builder.vector_of(ty, |byte| (8 * (size - 1 - byte % size)).into());
    let mut least = builder.binary(Opcode::Add, within, above);
    // The zeros that are shifted in clear the lane's upper bytes.
    for step in 0..size.ilog2() {
        let lanes = builder.bitcast(node.ty, least);
        let lowered = builder.with_constant(Opcode::LShr, lanes, 8 << step);
        let lowered = builder.bitcast(ty, lowered);
        least = builder.binary(Opcode::UMin, least, lowered);
    }
    builder.bitcast(node.ty, least)
}

/// Reverses the bits of bytes.
pub fn reverse(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [low, high] = nibbles(builder, node.operand(0));
    let low = look_up(builder, low, |nibble| nibble.reverse_bits().into());
    let high = look_up(builder, high, |nibble| (nibble << 4).reverse_bits().into());
    builder.binary(Opcode::Or, low, high)
}
