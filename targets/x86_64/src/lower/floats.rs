//! Fused multiply-add, and conversions that change the width of a float or a lane.

use rcc_codegen::target::{LegalBuilder, is_wide_vector};
use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value, Values};

use super::has;
use crate::features::{AVX512DQ, F16C};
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

/// uitofp(x)  =>  sitofp(x >> 16) * 65536 + sitofp(x & 0xffff), in which only the sum is rounded.
pub fn unsigned_to_singles(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let [high, low] = [(Opcode::LShr, 16), (Opcode::And, 0xffff)].map(|(opcode, constant)| {
        let half = builder.with_constant(opcode, node.operand(0), constant);
        builder.unary(Opcode::SiToFp, node.ty, half)
    });
    let raised = builder.with_constant(Opcode::FMul, high, 65536_f32.to_bits());
    builder.binary(Opcode::FAdd, raised, low)
}

/// Converts between vectors of doubles and of integers, of any length. Only signed doublewords have
/// instructions.
pub fn convert_doubles(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let source = node.operand(0);
    let is_to_float = node.ty.is_float();
    let integers = if is_to_float {
        builder.ty(source)
    } else {
        node.ty
    };
    let is_signed = matches!(node.opcode, Opcode::SiToFp | Opcode::FpToSi);
    if integers.element_bits() == 64
        && has(builder, AVX512DQ)
        && builder.actions().has_predicates(node.ty)
    {
        return Some(builder.append(node));
    }
    if integers.element_bits() + u32::from(!is_signed) > 32 {
        return None;
    }
    Some(if is_to_float {
        integers_to_doubles(builder, source, Extension::of_signedness(is_signed))
    } else {
        doubles_to_integers(builder, source, integers)
    })
}

fn integers_to_doubles(
    builder: &mut dyn LegalBuilder,
    source: Value,
    extension: Extension,
) -> Value {
    let doubles = builder.ty(source).with_element(Type::F64);
    let part = builder.actions().part_type(doubles);
    let doublewords = doubles.with_element(Type::I32);
    let extended = builder.resize(source, doublewords, extension);
    if extended != source && builder.actions().has_predicates(part) {
        return builder.unary(Opcode::SiToFp, doubles, extended);
    }
    let sources = builder.narrow_parts(extended);
    let convert = |start| {
        let lanes = builder.lanes_from(&sources, start, part.lanes());
        super::native(builder, CVTDQ2PDrr, part, &[lanes])
    };
    let parts: Values = (0..doubles.lanes())
        .step_by(part.lanes() as usize)
        .map(convert)
        .collect();
    builder.join(doubles, &parts)
}

fn doubles_to_integers(builder: &mut dyn LegalBuilder, source: Value, integers: Type) -> Value {
    let part = builder.actions().part_type(builder.ty(source));
    let doublewords = integers.with_element(Type::I32);
    if doublewords != integers && builder.actions().has_predicates(part) {
        let converted = builder.unary(Opcode::FpToSi, doublewords, source);
        return builder.resize(converted, integers, Extension::Any);
    }
    let opcode = if is_wide_vector(part) {
        CVTTPD2DQrr_Y
    } else {
        CVTTPD2DQrr
    };
    let mut parts = builder.parts(source);
    parts
        .iter_mut()
        .for_each(|part| *part = builder.native(opcode, Type::V4I32, &[*part], 0));
    if !is_wide_vector(part) {
        parts = parts
            .chunks(2)
            .map(|pair| builder.shuffle(pair[0], pair[pair.len() - 1], [0, 1, 4, 5]))
            .collect();
    }
    let converted = builder.join_narrow(doublewords, &parts);
    builder.resize(converted, integers, Extension::Any)
}
