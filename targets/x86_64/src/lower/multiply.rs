//! Products of integer vectors, for the lane widths that have no instruction.

use rcc_codegen::legalize::Legalizer;
use rcc_ir::{Extension, Node, Opcode, Type, Value};

use super::{has, native};
use crate::features::SSE41;
use crate::instructions::*;

pub fn low(legalizer: &mut Legalizer, node: Node) -> Value {
    let [left, right, _] = node.words;
    match node.ty.element_bits() {
        8 => multiply_bytes(legalizer, left, right),
        32 => multiply_doublewords(legalizer, node),
        _ => multiply_quadwords(legalizer, [left, right]),
    }
}

/// The even and the odd bytes are multiplied as words, each where it lies.
fn multiply_bytes(legalizer: &mut Legalizer, left: Value, right: Value) -> Value {
    let ty = legalizer.ty(left);
    let [left, right] =
        [left, right].map(|factor| legalizer.bitcast(Type::I16.vector(ty.lanes() / 2), factor));
    let lowered = legalizer.with_constant(Opcode::LShr, left, 8);
    let raised = legalizer.with_constant(Opcode::And, right, 0xff00);
    let [even, odd] = [(left, right), (lowered, raised)]
        .map(|(left, right)| legalizer.binary(Opcode::Mul, left, right));
    let even = legalizer.with_constant(Opcode::And, even, 0xff);
    let words = legalizer.binary(Opcode::Or, even, odd);
    legalizer.bitcast(ty, words)
}

/// If `quadwords` are the extension of their lower halves, a value with the same lower halves.
fn lower_halves(legalizer: &Legalizer, quadwords: Value, extension: Extension) -> Option<Value> {
    let (node, operand) = (legalizer.node(quadwords), |value, opcode| {
        legalizer.split_constant(value, opcode)
    });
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
        // As `shift` leaves an arithmetic shift by 32.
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

fn multiply_quadwords(legalizer: &mut Legalizer, factors: [Value; 2]) -> Value {
    let ty = legalizer.ty(factors[0]);
    if let [Some(left), Some(right)] =
        factors.map(|factor| lower_halves(legalizer, factor, Extension::Sign))
        && has(legalizer, SSE41)
    {
        return native(legalizer, PMULDQrr, ty, &[left, right]);
    }
    let short = factors.map(|factor| lower_halves(legalizer, factor, Extension::Zero));
    let lower = [0, 1].map(|index| short[index].unwrap_or(factors[index]));
    let mut crossed = legalizer.constant(ty, 0);
    for index in (0..2).filter(|&index| short[index].is_none()) {
        let upper = legalizer.with_constant(Opcode::LShr, factors[index], 32);
        let product = native(legalizer, PMULUDQrr, ty, &[lower[1 - index], upper]);
        crossed = legalizer.binary(Opcode::Add, crossed, product);
    }
    let low = native(legalizer, PMULUDQrr, ty, &lower);
    let high = legalizer.with_constant(Opcode::Shl, crossed, 32);
    legalizer.binary(Opcode::Add, low, high)
}

/// The 16-bit lanes of which `value` is the sign extension, each followed by any other lane.
fn as_words(legalizer: &Legalizer, value: Value) -> Option<Value> {
    let fits = legalizer
        .constant_of(value)
        .is_some_and(|bits| i16::try_from(bits).is_ok());
    let node = legalizer.node(value);
    let is_extension = node.opcode == Opcode::SExtLow
        || legalizer
            .split_constant(value, Opcode::AShr)
            .is_some_and(|(_, amount)| amount >= 16);
    (fits || is_extension).then_some(value)
}

fn multiply_doublewords(legalizer: &mut Legalizer, node: Node) -> Value {
    let [left, right, _] = node.words;
    let ty = node.ty;
    let factor = legalizer.constant_of(right).filter(|&factor| factor > 2);
    for (opcode, excess) in [(Opcode::Add, 1), (Opcode::Sub, -1)] {
        if let Some(power) = factor
            .map(|factor| factor - excess)
            .filter(|power| power.count_ones() == 1)
        {
            let shifted = legalizer.with_constant(Opcode::Shl, left, power.ilog2());
            return legalizer.binary(opcode, shifted, left);
        }
    }
    if let Some((left, right)) = as_words(legalizer, left).zip(as_words(legalizer, right)) {
        // With one factor's upper words cleared, each pair of products is just one.
        let right = match legalizer.split_constant(right, Opcode::AShr) {
            Some((words, 16)) => legalizer.with_constant(Opcode::LShr, words, 16),
            _ => legalizer.with_constant(Opcode::And, right, 0xffff),
        };
        return native(legalizer, PMADDWDrr, ty, &[left, right]);
    }
    if has(legalizer, SSE41) {
        return legalizer.append(node);
    }
    let odd = [left, right].map(|factor| legalizer.shuffle(factor, factor, [1, 1, 3, 3]));
    let [even, odd] =
        [[left, right], odd].map(|factors| legalizer.native(PMULUDQrr, ty, &factors, 0));
    let gathered = legalizer.shuffle(even, odd, [0, 2, 4, 6]);
    legalizer.shuffle(gathered, gathered, [0, 2, 1, 3])
}

/// The upper halves of the products of doublewords.
pub fn high(legalizer: &mut Legalizer, node: Node) -> Value {
    let [left, right, _] = node.words;
    let ty = node.ty;
    let count = node.ty.lanes();
    let is_signed = node.opcode == Opcode::SMulHigh;
    let opcode = if is_signed && has(legalizer, SSE41) {
        PMULDQrr
    } else {
        PMULUDQrr
    };
    let odd = [left, right].map(|factor| match legalizer.constant_of(factor) {
        Some(_) => factor,
        None => legalizer.shuffle(factor, factor, (0..count).map(|lane| lane | 1)),
    });
    let [even, odd] = [[left, right], odd].map(|factors| native(legalizer, opcode, ty, &factors));
    let lowered = legalizer.shuffle(even, even, (0..count).map(|lane| lane | 1));
    let mut high = legalizer.shuffle(lowered, odd, (0..count).map(|lane| lane + lane % 2 * count));
    if is_signed && opcode == PMULUDQrr {
        // Read as unsigned, a negative factor has added the other to the upper half.
        for (factor, other) in [(left, right), (right, left)] {
            let sign = legalizer.sign_mask(factor);
            let excess = legalizer.binary(Opcode::And, other, sign);
            high = legalizer.binary(Opcode::Sub, high, excess);
        }
    }
    high
}
