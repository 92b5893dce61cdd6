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
    let whole = builder
        .fits(quadwords, 32, extension)
        .then_some(quadwords)?;
    Some(before_extension(builder, whole, extension).unwrap_or(whole))
}

/// The value whose lower halves have been extended in place.
fn before_extension(
    builder: &dyn LegalBuilder,
    quadwords: Value,
    extension: Extension,
) -> Option<Value> {
    let after = |value, opcode, constant| {
        let (source, found) = builder.split_constant(value, opcode)?;
        (found == constant).then_some(source)
    };
    if extension == Extension::Zero {
        return after(quadwords, Opcode::And, 0xffff_ffff);
    }
    // An arithmetic shift by 32 is this, unless the target has it.
    let raised = after(quadwords, Opcode::AShr, 32).or_else(|| {
        let flipped = after(quadwords, Opcode::Add, -0x8000_0000)?;
        after(after(flipped, Opcode::Xor, 0x8000_0000)?, Opcode::LShr, 32)
    })?;
    after(raised, Opcode::Shl, 32)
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

/// Multiplies doublewords that are known to be small by instructions for words.
fn multiply_as_words(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let [mut left, mut right] = node.operands();
    let words = Type::I16.vector(2 * node.ty.lanes());
    let are_words = [left, right]
        .iter()
        .all(|&it| builder.fits(it, 16, Extension::Sign));
    if !are_words || !builder.actions().has(Opcode::Mul, words) {
        return None;
    }
    if builder.fits(left, 16, Extension::Zero) {
        (left, right) = (right, left);
    }
    // With one factor's upper words cleared, each pair of products is just one.
    let right = match builder.split_constant(right, Opcode::AShr) {
        Some((pairs, 16)) => builder.with_constant(Opcode::LShr, pairs, 16),
        _ => builder.with_constant(Opcode::And, right, 0xffff),
    };
    // The other factor's upper words then do not matter.
    let raised = builder
        .split_constant(left, Opcode::AShr)
        .filter(|it| it.1 == 16);
    let left = match raised.and_then(|it| builder.split_constant(it.0, Opcode::Shl)) {
        Some((pairs, 16)) => pairs,
        _ => left,
    };
    Some(native(builder, PMADDWDrr, node.ty, &[left, right]))
}

fn multiply_doublewords(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [left, right] = node.operands();
    let ty = node.ty;
    if let Some(product) = multiply_as_words(builder, node) {
        return product;
    }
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
    let mut high = builder.shuffle(
        even,
        odd,
        (0..count).map(|lane| (lane | 1) + lane % 2 * count),
    );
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
