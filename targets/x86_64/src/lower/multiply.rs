//! Products of integer vectors, for the lane widths that have no instruction.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Extension, Node, Opcode, Type, Value};

use super::{has, native};
use crate::features::{AVX512DQ, SSE41};
use crate::instructions::*;

pub fn low(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [left, right] = node.operands();
    match node.ty.element_bits() {
        8 => multiply_bytes(builder, left, right),
        32 => multiply_doublewords(builder, node),
        _ => multiply_quadwords(builder, node),
    }
}

/// The even and the odd bytes are multiplied as words, each where it lies.
fn multiply_bytes(builder: &mut dyn LegalBuilder, left: Value, right: Value) -> Value {
    let ty = builder.ty(left);
    let [left, right] =
        [left, right].map(|factor| builder.bitcast(Type::I16.vector(ty.lanes() / 2), factor));
    let lowered = builder.with_constant(Opcode::LShr, left, 8);
    let raised = builder.with_constant(Opcode::And, right, 0xff00);
    let [even, odd] = [(left, right), (lowered, raised)]
        .map(|(left, right)| builder.binary(Opcode::Mul, left, right));
    let even = builder.with_constant(Opcode::And, even, 0xff);
    let words = builder.binary(Opcode::Or, even, odd);
    builder.bitcast(ty, words)
}

/// If `quadwords` are the extension of their lower halves, a value with the same lower halves.
fn lower_halves(
    builder: &dyn LegalBuilder,
    quadwords: Value,
    extension: Extension,
) -> Option<Value> {
    let node = builder.node(quadwords);
    let operand = |value, opcode| builder.split_constant(value, opcode);
    let fits = |bits: i64| {
        if extension == Extension::Sign {
            i32::try_from(bits).is_ok()
        } else {
            u32::try_from(bits).is_ok()
        }
    };
    match (node.opcode, extension) {
        (Opcode::Constant, _) => fits(node.immediate()).then_some(quadwords),
        (Opcode::ZExtLow, Extension::Zero) | (Opcode::SExtLow, Extension::Sign) => Some(quadwords),
        (Opcode::And, Extension::Zero) => match operand(quadwords, Opcode::And)? {
            (source, 0xffff_ffff) => Some(source),
            (_, mask) => fits(mask).then_some(quadwords),
        },
        (Opcode::LShr, Extension::Zero) => {
            (operand(quadwords, Opcode::LShr)?.1 >= 32).then_some(quadwords)
        }
        // This is how `shift` has lowered an arithmetic shift by 32.
        (Opcode::Add, Extension::Sign) => {
            let (flipped, -0x8000_0000) = operand(quadwords, Opcode::Add)? else {
                return None;
            };
            let (shifted, 0x8000_0000) = operand(flipped, Opcode::Xor)? else {
                return None;
            };
            let (raised, 32) = operand(shifted, Opcode::LShr)? else {
                return None;
            };
            Some(
                operand(raised, Opcode::Shl)
                    .filter(|(_, amount)| *amount == 32)
                    .map_or(shifted, |(source, _)| source),
            )
        }
        _ => None,
    }
}

/// a * b  =>  low(a) * low(b) + ((high(a) * low(b) + low(a) * high(b)) << 32)
fn multiply_quadwords(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let ty = node.ty;
    let factors = node.operands::<2>();
    if let [Some(left), Some(right)] =
        factors.map(|factor| lower_halves(builder, factor, Extension::Sign))
        && has(builder, SSE41)
    {
        return native(builder, PMULDQrr, ty, &[left, right]);
    }
    let short = factors.map(|factor| lower_halves(builder, factor, Extension::Zero));
    if short.contains(&None) && has(builder, AVX512DQ) && builder.actions().has_predicates(ty) {
        return builder.append(node);
    }
    let lower = [0, 1].map(|index| short[index].unwrap_or(factors[index]));
    let mut crossed = builder.constant(ty, 0);
    for index in (0..2).filter(|&index| short[index].is_none()) {
        let upper = builder.with_constant(Opcode::LShr, factors[index], 32);
        let product = native(builder, PMULUDQrr, ty, &[lower[1 - index], upper]);
        crossed = builder.binary(Opcode::Add, crossed, product);
    }
    let low = native(builder, PMULUDQrr, ty, &lower);
    let high = builder.with_constant(Opcode::Shl, crossed, 32);
    builder.binary(Opcode::Add, low, high)
}

/// The 16-bit lanes of which `value` is the sign extension, each followed by any other lane.
fn as_words(builder: &dyn LegalBuilder, value: Value) -> Option<Value> {
    let fits = builder
        .constant_of(value)
        .is_some_and(|bits| i16::try_from(bits).is_ok());
    let node = builder.node(value);
    let is_extension = node.opcode == Opcode::SExtLow
        || builder
            .split_constant(value, Opcode::AShr)
            .is_some_and(|(_, amount)| amount >= 16);
    (fits || is_extension).then_some(value)
}

fn multiply_doublewords(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [left, right] = node.operands();
    let ty = node.ty;
    let factor = builder.constant_of(right).filter(|&factor| factor > 2);
    // x * 9  =>  (x << 3) + x
    for (opcode, excess) in [(Opcode::Add, 1), (Opcode::Sub, -1)] {
        if let Some(power) = factor
            .map(|factor| factor - excess)
            .filter(|power| power.count_ones() == 1)
        {
            let shifted = builder.with_constant(Opcode::Shl, left, power.ilog2());
            return builder.binary(opcode, shifted, left);
        }
    }
    if let Some((left, right)) = as_words(builder, left).zip(as_words(builder, right))
        && builder
            .actions()
            .has(Opcode::Mul, Type::I16.vector(2 * ty.lanes()))
    {
        // With one factor's upper words cleared, each pair of products is just one.
        let right = match builder.split_constant(right, Opcode::AShr) {
            Some((words, 16)) => builder.with_constant(Opcode::LShr, words, 16),
            _ => builder.with_constant(Opcode::And, right, 0xffff),
        };
        return native(builder, PMADDWDrr, ty, &[left, right]);
    }
    if has(builder, SSE41) {
        return builder.append(node);
    }
    // SSE2 multiplies only the even lanes, so the odd ones take a second product.
    let odd = [left, right].map(|factor| builder.shuffle(factor, factor, [1, 1, 3, 3]));
    let [even, odd] =
        [[left, right], odd].map(|factors| builder.native(PMULUDQrr, ty, &factors, 0));
    let gathered = builder.shuffle(even, odd, [0, 2, 4, 6]);
    builder.shuffle(gathered, gathered, [0, 2, 1, 3])
}

/// The upper halves of the products of doublewords.
pub fn high(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [left, right] = node.operands();
    let ty = node.ty;
    let count = node.ty.lanes();
    let is_signed = node.opcode == Opcode::SMulHigh;
    let opcode = if is_signed && has(builder, SSE41) {
        PMULDQrr
    } else {
        PMULUDQrr
    };
    let odd = [left, right].map(|factor| match builder.constant_of(factor) {
        Some(_) => factor,
        None => builder.shuffle(factor, factor, (0..count).map(|lane| lane | 1)),
    });
    let [even, odd] = [[left, right], odd].map(|factors| native(builder, opcode, ty, &factors));
    let lowered = builder.shuffle(even, even, (0..count).map(|lane| lane | 1));
    let mut high = builder.shuffle(lowered, odd, (0..count).map(|lane| lane + lane % 2 * count));
    if is_signed && opcode == PMULUDQrr {
        // Read as unsigned, a negative factor has added the other to the upper half.
        for (factor, other) in [(left, right), (right, left)] {
            let sign = builder.sign_mask(factor);
            let excess = builder.binary(Opcode::And, other, sign);
            high = builder.binary(Opcode::Sub, high, excess);
        }
    }
    high
}
