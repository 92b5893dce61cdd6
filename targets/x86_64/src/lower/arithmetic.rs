//! Integer vector arithmetic that SSE2 has only for some lane widths.

use super::has;
use crate::features::{AVX2, SSE41, SSE42};
use rcc_codegen::machine::MachineOpcode;
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value};

use crate::instructions::*;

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
    let most = ty.element_bits() - u32::from(opcode == Opcode::AShr);
    builder.with_constant(opcode, value, most.min(count as u32))
}

/// No instruction shifts bytes, and before AVX-512 none shifts quadwords arithmetically. Before
/// AVX2, all lanes must move by one amount.
pub fn shift(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let [value, amount] = node.operands();
    let ty = node.ty;
    let bits = node.ty.element_bits();
    let has_avx512 = builder.actions().has_predicates(ty);
    // ashr(x, n)  =>  (x >> n ^ sign >> n) - (sign >> n)
    if node.opcode == Opcode::AShr && (bits == 8 || bits == 64 && !has_avx512) {
        let sign = builder.sign_bit(ty);
        let [shifted, sign] = [value, sign].map(|bits| builder.binary(Opcode::LShr, bits, amount));
        let flipped = builder.binary(Opcode::Xor, shifted, sign);
        return Some(builder.binary(Opcode::Sub, flipped, sign));
    }
    match builder.constant_of(amount) {
        Some(count) if bits == 8 => Some(shift_bytes(builder, node.opcode, value, count)),
        Some(_) => Some(builder.append(node)),
        None if bits >= 32 && has(builder, AVX2) || bits == 16 && has_avx512 => {
            let opcode = variable_shift(node.opcode, ty);
            Some(builder.native(opcode, ty, &[value, amount], 0))
        }
        None if bits >= 16 && super::shuffle::is_broadcast(builder, amount) => {
            let lane = builder.lane(amount, 0);
            let count = builder.resize(lane, Type::I32, Extension::Zero);
            Some(shift_all(builder, ty, value, count, node.opcode))
        }
        None if has_avx512 => Some(shift_as(builder, node, Type::I16)),
        None if has(builder, AVX2) => Some(shift_as(builder, node, Type::I32)),
        None => None,
    }
}

/// shl.i8(x, n)  =>  shl.i16(x, n) & 0xff << n
fn shift_bytes(builder: &mut dyn LegalBuilder, opcode: Opcode, value: Value, count: i64) -> Value {
    let ty = builder.ty(value);
    let words = builder.bitcast(Type::I16.vector(ty.lanes() / 2), value);
    let shifted = builder.with_constant(opcode, words, count);
    let bytes = builder.bitcast(ty, shifted);
    let kept = match opcode {
        Opcode::Shl => 0xff << count,
        _ => 0xff >> count,
    };
    builder.with_constant(Opcode::And, bytes, kept)
}

/// shl.i16(x, n)  =>  trunc(shl.i32(ext(x), ext(n)))
fn shift_as(builder: &mut dyn LegalBuilder, node: Node, lane: Type) -> Value {
    let ty = node.ty.with_element(lane);
    let extension = Extension::of_signedness(node.opcode == Opcode::AShr);
    let value = builder.resize(node.operand(0), ty, extension);
    let amount = builder.resize(node.operand(1), ty, Extension::Zero);
    let shifted = builder.binary(node.opcode, value, amount);
    builder.resize(shifted, node.ty, Extension::Any)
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

/// Without an instruction, compares the halves as doublewords, and lets the upper one decide unless
/// it ties.
pub fn compare_quadwords(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let feature = match node.condition() {
        Condition::EQ => SSE41,
        _ => SSE42,
    };
    if has(builder, feature) {
        return builder.append(node);
    }
    let ty = Type::V4I32;
    let mut operands = node
        .operands::<2>()
        .map(|operand| builder.bitcast(ty, operand));
    let compare = |builder: &mut dyn LegalBuilder, condition, operands| {
        builder.emit(Node::compare(condition, ty, operands))
    };
    let equal = compare(builder, Condition::EQ, operands);
    let result = if node.condition() == Condition::EQ {
        let swapped = builder.shuffle(equal, equal, [1, 0, 3, 2]);
        builder.binary(Opcode::And, equal, swapped)
    } else {
        let lower_signs =
            builder.vector_of(ty, |lane| if lane % 2 == 0 { i32::MIN.into() } else { 0 });
        operands = operands.map(|operand| builder.binary(Opcode::Xor, operand, lower_signs));
        let greater = compare(builder, Condition::SGT, operands);
        let [tie, upper] =
            [equal, greater].map(|halves| builder.shuffle(halves, halves, [1, 1, 3, 3]));
        let lower = builder.shuffle(greater, greater, [0, 0, 2, 2]);
        let decided_below = builder.binary(Opcode::And, tie, lower);
        builder.binary(Opcode::Or, decided_below, upper)
    };
    builder.bitcast(node.ty, result)
}
