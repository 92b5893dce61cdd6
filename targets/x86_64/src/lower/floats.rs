//! Fused multiply-add, and conversions that change the width of a float.

use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value};

use super::has;
use crate::features::F16C;
use crate::instructions::*;

/// The first operand of `value`, if it has this opcode.
fn operand_of(builder: &dyn LegalBuilder, value: Value, opcode: Opcode) -> Option<Value> {
    let node = builder.node(value);
    (node.opcode == opcode).then(|| node.operand(0))
}

/// The float of which `value` is the negation, as `FNeg` has been expanded.
fn negation_of(builder: &dyn LegalBuilder, value: Value) -> Option<Value> {
    let ty = builder.ty(value);
    let vector = if ty.is_vector() {
        value
    } else {
        operand_of(builder, value, Opcode::ExtractLane)?
    };
    let (bits, mask) =
        builder.split_constant(operand_of(builder, vector, Opcode::Bitcast)?, Opcode::Xor)?;
    let source = operand_of(builder, bits, Opcode::Bitcast)
        .filter(|&source| builder.ty(source) == builder.ty(vector))?;
    if builder.ty(bits).element_bits() != ty.element_bits() || mask != -1 << (ty.element_bits() - 1)
    {
        return None;
    }
    let inserted = builder.node(source);
    let extracted = builder.node(value);
    match inserted.opcode {
        _ if ty.is_vector() => Some(source),
        Opcode::InsertLane
            if builder.constant_of(inserted.operand(2))
                == builder.constant_of(extracted.operand(1)) =>
        {
            Some(inserted.operand(1))
        }
        _ => None,
    }
}

/// The bits in the detail of an `Fma`, by which patterns choose among its four forms.
const NEGATED_PRODUCT: u16 = 1;
const NEGATED_ADDEND: u16 = 2;

/// fma(-a, b, c)  =>  fnmadd(a, b, c): moves negations into the node's detail.
pub fn fuse(builder: &mut dyn LegalBuilder, mut node: Node) -> Value {
    for (position, bit) in [NEGATED_PRODUCT, NEGATED_PRODUCT, NEGATED_ADDEND]
        .into_iter()
        .enumerate()
    {
        if let Some(positive) = negation_of(builder, node.operand(position)) {
            node.set_operand(position, positive);
            node.detail ^= bit;
        }
    }
    builder.append(node)
}

/// Whether a select takes the greater or the smaller of two floats, as one instruction can.
pub fn is_extremum(builder: &dyn LegalBuilder, select: Node) -> bool {
    let [mask, first, second] = select.operands();
    let test = builder.node(mask);
    test.opcode == Opcode::FCmp
        && test.condition() == Condition::FOGT
        && [[first, second], [second, first]]
            .iter()
            .any(|pair| *pair == test.operands())
}

/// Lowers `FpExt` or `FpTrunc` of a scalar.
pub fn resize(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    /// The immediate with which `vcvtps2ph` rounds in the current mode.
    const CURRENT_ROUNDING: u32 = 4;
    let source = node.operand(0);
    match (builder.ty(source), node.ty) {
        (Type::F32 | Type::F64 | Type::F80, Type::F32 | Type::F64 | Type::F80) => {
            builder.append(node)
        }
        (Type::F16, Type::F32) if has(builder, F16C) => {
            let bits = builder.bits_of(source);
            let word = builder.resize(bits, Type::I32, Extension::Zero);
            let register = builder.bitcast(Type::F32, word);
            let singles = builder.native(CVTPH2PSrr_V, Type::V4F32, &[register], 0);
            builder.lane(singles, 0)
        }
        (Type::F32, Type::F16) if has(builder, F16C) => {
            let halves = builder.native(CVTPS2PHrr_V, Type::V8I16, &[source], CURRENT_ROUNDING);
            let bits = builder.lane(halves, 0);
            builder.bitcast(Type::F16, bits)
        }
        _ => builder.call_library(node),
    }
}
