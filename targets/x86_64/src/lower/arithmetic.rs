//! Integer vector arithmetic that SSE2 has only for some lane widths.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Condition, Node, Opcode, Type, Value};

use super::{has, native};
use crate::features::{SSE41, SSE42};
use crate::instructions::*;

/// The averages of unsigned lanes, rounded up.
pub fn average(builder: &mut dyn LegalBuilder, ty: Type, left: Value, right: Value) -> Value {
    let opcode = if ty.element() == Type::I8 {
        PAVGBrr
    } else {
        PAVGWrr
    };
    native(builder, opcode, ty, &[left, right])
}

/// Multiplies signed words, and adds neighbouring products.
pub fn multiply_pairs(
    builder: &mut dyn LegalBuilder,
    ty: Type,
    left: Value,
    right: Value,
) -> Value {
    native(builder, PMADDWDrr, ty, &[left, right])
}

/// Gives -1 for each negative lane, and 0 for the others.
pub fn signs_of_quadwords(builder: &mut dyn LegalBuilder, quadwords: Value) -> Value {
    let ty = builder.ty(quadwords);
    let count = 2 * ty.lanes();
    let halves = builder.bitcast(Type::I32.vector(count), quadwords);
    let upper = builder.shuffle(halves, halves, (0..count).map(|lane| lane | 1));
    let signs = builder.sign_mask(upper);
    builder.bitcast(ty, signs)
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
    if node.condition() == Condition::SGT && builder.constant_of(node.operand(0)) == Some(0) {
        return signs_of_quadwords(builder, node.operand(1));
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
