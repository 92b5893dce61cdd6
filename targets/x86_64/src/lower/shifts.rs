//! Shifts and rotations of vectors.
//!
//! No instruction shifts bytes, and before AVX-512 none shifts quadwords arithmetically. Before
//! AVX2, all lanes must move by one amount.

use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{ANY_LANE, Builder, Condition, Extension, Node, Opcode, Type, Value};
use smallvec::SmallVec;

use super::has;
use crate::features::{AVX2, SSE42};
use crate::instructions::*;

/// How many operations are looked through to see that all lanes are the same.
const BROADCAST_DEPTH: u32 = 3;

/// The instruction that shifts all lanes of this width by one amount.
fn uniform_shift(opcode: Opcode, ty: Type) -> MachineOpcode {
    let legacy = match (opcode, ty.element_bits()) {
        (Opcode::Shl, 16) => PSLLWrr,
        (Opcode::Shl, 32) => PSLLDrr,
        (Opcode::Shl, _) => PSLLQrr,
        (Opcode::LShr, 16) => PSRLWrr,
        (Opcode::LShr, 32) => PSRLDrr,
        (Opcode::LShr, _) => PSRLQrr,
        (_, 16) => PSRAWrr,
        (_, 32) => PSRADrr,
        _ => return [PSRAQrr_V, PSRAQrr_Y, PSRAQrr_Z][(ty.bits() / 128).ilog2() as usize],
    };
    super::sized(legacy, ty)
}

/// The instruction that shifts each lane of `ty` by an amount of its own.
#[rustfmt::skip]
fn variable_shift(opcode: Opcode, ty: Type) -> MachineOpcode {
    let by_width = match (opcode, ty.element_bits()) {
        (Opcode::Shl, 16)  => [PSLLVWrr_V, PSLLVWrr_Y, PSLLVWrr_Z],
        (Opcode::Shl, 32)  => [PSLLVDrr_V, PSLLVDrr_Y, PSLLVDrr_Z],
        (Opcode::Shl, _)   => [PSLLVQrr_V, PSLLVQrr_Y, PSLLVQrr_Z],
        (Opcode::LShr, 16) => [PSRLVWrr_V, PSRLVWrr_Y, PSRLVWrr_Z],
        (Opcode::LShr, 32) => [PSRLVDrr_V, PSRLVDrr_Y, PSRLVDrr_Z],
        (Opcode::LShr, _)  => [PSRLVQrr_V, PSRLVQrr_Y, PSRLVQrr_Z],
        (_, 16)            => [PSRAVWrr_V, PSRAVWrr_Y, PSRAVWrr_Z],
        (_, 32)            => [PSRAVDrr_V, PSRAVDrr_Y, PSRAVDrr_Z],
        (_, _)             => [PSRAVQrr_V, PSRAVQrr_Y, PSRAVQrr_Z],
    };
    by_width[(ty.bits() / 128).ilog2() as usize]
}

/// Shifts all lanes by an `i32`, which may exceed their width.
pub fn shift_all(
    builder: &mut dyn LegalBuilder,
    ty: Type,
    value: Value,
    count: Value,
    opcode: Opcode,
) -> Value {
    let Some(count) = builder.constant_of(count) else {
        let count = builder.native(MOVDxr, Type::V2I64, &[count], 0);
        return builder.native(uniform_shift(opcode, ty), ty, &[value, count], 0);
    };
    let most = ty.element_bits() - 1;
    // A node's shift by the whole width would be poison.
    match count as u32 {
        count if count > most && opcode != Opcode::AShr => builder.constant(ty, 0),
        count => builder.with_constant(opcode, value, count.min(most)),
    }
}

pub fn lower(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let [value, amount] = node.operands();
    let ty = node.ty;
    let bits = ty.element_bits();
    let has_avx512 = builder.actions().has_predicates(ty);
    let is_constant = builder.constant_of(amount).is_some();
    let is_uniform = is_broadcast(builder, amount, BROADCAST_DEPTH);
    let lacks_sign = bits == 8 && is_uniform || bits == 64 && !has_avx512;
    Some(match bits {
        _ if node.opcode == Opcode::AShr && lacks_sign => shift_with_sign(builder, node),
        8 if is_uniform => shift_bytes(builder, node),
        _ if is_constant => builder.append(node),
        32 | 64 if has(builder, AVX2) => shift_each(builder, node),
        16 if has_avx512 => shift_each(builder, node),
        _ if is_uniform => {
            let count = first_lane(builder, amount);
            shift_all(builder, ty, value, count, node.opcode)
        }
        _ if let Some(result) = shift_by_constants(builder, node) => result,
        8 if has_avx512 => shift_as_words(builder, node),
        16 if has(builder, AVX2) => shift_words_in_pairs(builder, node),
        32 => shift_doublewords(builder, node),
        64 => shift_quadwords(builder, node),
        _ => return None,
    })
}

/// Whether all lanes of `value` are known to be the same, looking this many operations deep.
fn is_broadcast(builder: &dyn LegalBuilder, value: Value, depth: u32) -> bool {
    let node = builder.node(value);
    match node.opcode {
        Opcode::Splat | Opcode::Constant => true,
        Opcode::And | Opcode::Xor | Opcode::Add | Opcode::Sub => {
            depth > 0
                && node
                    .operands::<2>()
                    .iter()
                    .all(|&it| is_broadcast(builder, it, depth - 1))
        }
        Opcode::Native if node.detail == PSHUFDrr.0 => match node.ty.element_bits() {
            32 => node.data().is_multiple_of(0x55),
            64 => [0x44, 0xee].contains(&node.data()),
            _ => false,
        },
        _ => false,
    }
}

/// The first lane, as an `i32`.
fn first_lane(builder: &mut dyn LegalBuilder, vector: Value) -> Value {
    let lane = builder.lane(vector, 0);
    builder.resize(lane, Type::I32, Extension::Zero)
}

fn shift_each(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    builder.native(
        variable_shift(node.opcode, node.ty),
        node.ty,
        &node.operands::<2>(),
        0,
    )
}

/// ashr(x, n)  =>  (x >> n ^ sign >> n) - (sign >> n)
fn shift_with_sign(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [value, amount] = node.operands();
    let bits = node.ty.element_bits();
    let has_compare =
        (bits == 8 || has(builder, SSE42)) && !builder.actions().needs_predicates(node.ty);
    if builder.constant_of(amount) == Some((bits - 1).into()) {
        if has_compare {
            let zero = builder.constant(node.ty, 0);
            return builder.emit(Node::compare(Condition::SGT, node.ty, [zero, value]));
        }
        if bits == 64 {
            return super::arithmetic::signs_of_quadwords(builder, value);
        }
    }
    let sign = builder.sign_bit(node.ty);
    let [shifted, sign] = [value, sign].map(|bits| builder.binary(Opcode::LShr, bits, amount));
    let flipped = builder.binary(Opcode::Xor, shifted, sign);
    builder.binary(Opcode::Sub, flipped, sign)
}

/// shl.i8(x, n)  =>  shl.i16(x, n) & 0xff << n, if all lanes have the same `n`.
fn shift_bytes(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [value, amount] = node.operands();
    if node.opcode == Opcode::Shl && builder.constant_of(amount) == Some(1) {
        return builder.append(Node::new(Opcode::Add, node.ty, [value, value]));
    }
    let count = first_lane(builder, amount);
    let ty = Type::I16.vector(node.ty.lanes() / 2);
    let words = builder.bitcast(ty, value);
    let shifted = shift_all(builder, ty, words, count, node.opcode);
    let bytes = builder.bitcast(node.ty, shifted);
    let ones = builder.constant(Type::I32, 0xff);
    let kept = builder.binary(node.opcode, ones, count);
    let kept = builder.unary(Opcode::Splat, node.ty, kept);
    builder.binary(Opcode::And, bytes, kept)
}

/// If each lane has a constant amount: multiplies by powers of two, or blends a shift by each
/// amount.
fn shift_by_constants(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let [value, amount] = node.operands();
    let (ty, bits) = (node.ty, i64::from(node.ty.element_bits()));
    let listed = Some(builder.node(amount)).filter(|it| it.opcode == Opcode::VectorConstant)?;
    let amount_of = |&lane: &Value| builder.constant_of(lane).unwrap_or(1) & (bits - 1);
    let amounts: SmallVec<[i64; 16]> = builder.listed(&listed).iter().map(amount_of).collect();
    let mut distinct = amounts.clone();
    distinct.sort_unstable();
    distinct.dedup();
    if node.opcode == Opcode::Shl && (bits <= 16 || distinct.len() > 2) {
        let powers = builder.vector_of(ty, |lane| 1 << amounts[lane as usize]);
        return Some(builder.binary(Opcode::Mul, value, powers));
    }
    if node.opcode == Opcode::LShr && bits == 16 && distinct[0] > 0 {
        let powers = builder.vector_of(ty, |lane| 1 << (bits - amounts[lane as usize]));
        return Some(builder.binary(Opcode::UMulHigh, value, powers));
    }
    (distinct.len() <= 4).then(|| {
        let empty = builder.undefined(ty);
        distinct.iter().fold(empty, |result, &count| {
            let shifted = builder.with_constant(node.opcode, value, count);
            let source = |(lane, &own): (u32, &i64)| match own.cmp(&count) {
                std::cmp::Ordering::Less => lane,
                std::cmp::Ordering::Equal => lane + ty.lanes(),
                std::cmp::Ordering::Greater => ANY_LANE,
            };
            builder.shuffle(result, shifted, (0..).zip(&amounts).map(source))
        })
    })
}

/// shl.i8(x, n)  =>  trunc(shl.i16(ext(x), ext(n)))
fn shift_as_words(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let ty = node.ty.with_element(Type::I16);
    let extension = Extension::of_signedness(node.opcode == Opcode::AShr);
    let value = builder.resize(node.operand(0), ty, extension);
    let amount = builder.resize(node.operand(1), ty, Extension::Zero);
    let shifted = builder.binary(node.opcode, value, amount);
    builder.resize(shifted, node.ty, Extension::Any)
}

/// The even and the odd words are shifted as doublewords, so that neither gains bits of the other.
fn shift_words_in_pairs(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let count = node.ty.lanes();
    let [pairs, amounts] = node
        .operands()
        .map(|it| builder.bitcast(Type::I32.vector(count / 2), it));
    let [even, odd] = match node.opcode {
        Opcode::Shl => [pairs, builder.with_constant(Opcode::And, pairs, -0x1_0000)],
        Opcode::LShr => [builder.with_constant(Opcode::And, pairs, 0xffff), pairs],
        _ => [builder.with_constant(Opcode::Shl, pairs, 16), pairs],
    };
    let even_amounts = builder.with_constant(Opcode::And, amounts, 0xffff);
    let mut even = builder.binary(node.opcode, even, even_amounts);
    if node.opcode == Opcode::AShr {
        even = builder.with_constant(Opcode::LShr, even, 16);
    }
    let odd_amounts = builder.with_constant(Opcode::LShr, amounts, 16);
    let odd = builder.binary(node.opcode, odd, odd_amounts);
    let [even, odd] = [even, odd].map(|it| builder.bitcast(node.ty, it));
    builder.shuffle(even, odd, (0..count).map(|lane| lane + lane % 2 * count))
}

/// Multiplies by a power of two that is made as a float, or shifts by each amount in turn.
fn shift_doublewords(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [value, amount] = node.operands();
    let ty = node.ty;
    // The conversion of 2 to the 31 raises an exception, though it gives the right bits.
    if node.opcode == Opcode::Shl && !builder.is_strict() {
        let exponent = builder.with_constant(Opcode::Shl, amount, f32::MANTISSA_DIGITS - 1);
        let float = builder.with_constant(Opcode::Add, exponent, 1_f32.to_bits());
        let power = builder.native(CVTTPS2DQrr, ty, &[float], 0);
        return builder.binary(Opcode::Mul, value, power);
    }
    // A count is a quadword. The upper word of each amount is zero, and fills that up.
    let upper = builder.shuffle(amount, amount, [2, 3, 2, 3]);
    let [first, second, third, fourth] =
        [(amount, 0x54), (amount, 0xfe), (upper, 0x54), (upper, 0xfe)].map(|(pair, words)| {
            let count = builder.native(PSHUFLWrr, ty, &[pair], words);
            builder.native(uniform_shift(node.opcode, ty), ty, &[value, count], 0)
        });
    let low = builder.shuffle(first, second, [0, 1, 4, 5]);
    let high = builder.shuffle(third, fourth, [2, 3, 6, 7]);
    builder.shuffle(low, high, [0, 3, 4, 7])
}

fn shift_quadwords(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [value, amount] = node.operands();
    let upper = builder.shuffle(amount, amount, [1, 1]);
    let opcode = uniform_shift(node.opcode, node.ty);
    let [low, high] =
        [amount, upper].map(|count| builder.native(opcode, node.ty, &[value, count], 0));
    builder.shuffle(low, high, [0, 3])
}

/// A rotation by whole bytes is a shuffle.
pub fn rotate(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [value, amount] = node.operands();
    let size = node.ty.element().bytes();
    let is_left = node.opcode == Opcode::RotateLeft;
    let Some(bits) = builder.constant_of(amount).filter(|bits| bits % 8 == 0) else {
        let funnel = if is_left {
            Opcode::FunnelLeft
        } else {
            Opcode::FunnelRight
        };
        return builder.emit(Node::new(funnel, node.ty, [value, value, amount]));
    };
    let steps = (if is_left { -(bits / 8) } else { bits / 8 }) as u32 % size;
    let bytes = builder.bitcast(Type::I8.vector(node.ty.bytes()), value);
    let rotated = builder.shuffle(
        bytes,
        bytes,
        (0..node.ty.bytes()).map(|byte| byte / size * size + (byte + steps) % size),
    );
    builder.bitcast(node.ty, rotated)
}
