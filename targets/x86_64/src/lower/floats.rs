//! Fused multiply-add, and conversions that change the width of a float or a lane.

use rcc_codegen::legalize::{Legalizer, Values, is_wide_vector};
use rcc_ir::{Condition, Extension, Node, Opcode, Type, Value};

use super::has;
use crate::features::F16C;
use crate::instructions::*;

fn operand_of(legalizer: &Legalizer, value: Value, opcode: Opcode) -> Option<Value> {
    Some(legalizer.node(value))
        .filter(|node| node.opcode == opcode)
        .map(|node| node.words[0])
}

/// The float of which `value` is the negation, as `FNeg` has been expanded.
fn negation_of(legalizer: &Legalizer, value: Value) -> Option<Value> {
    let ty = legalizer.ty(value);
    let vector = if ty.is_vector() {
        value
    } else {
        operand_of(legalizer, value, Opcode::ExtractLane)?
    };
    let (bits, mask) =
        legalizer.split_constant(operand_of(legalizer, vector, Opcode::Bitcast)?, Opcode::Xor)?;
    let source = operand_of(legalizer, bits, Opcode::Bitcast)
        .filter(|&source| legalizer.ty(source) == legalizer.ty(vector))?;
    if legalizer.ty(bits).element_bits() != ty.element_bits()
        || mask != -1 << (ty.element_bits() - 1)
    {
        return None;
    }
    let inserted = legalizer.node(source);
    let extracted = legalizer.node(value);
    match inserted.opcode {
        _ if ty.is_vector() => Some(source),
        Opcode::InsertLane
            if legalizer.constant_of(inserted.words[2])
                == legalizer.constant_of(extracted.words[1]) =>
        {
            Some(inserted.words[1])
        }
        _ => None,
    }
}

/// Moves negations into the node's detail: 1 for the product, 2 for the addend.
pub fn fuse(legalizer: &mut Legalizer, mut node: Node) -> Value {
    for (operand, bit) in node.words.iter_mut().zip([1, 1, 2]) {
        if let Some(positive) = negation_of(legalizer, *operand) {
            *operand = positive;
            node.detail = node.detail ^ bit;
        }
    }
    legalizer.append(node)
}

/// Whether a select takes the greater or the smaller of two floats, as one instruction can.
pub fn is_extremum(legalizer: &Legalizer, select: Node) -> bool {
    let [mask, first, second] = select.words;
    let test = legalizer.node(select.words[0]);
    test.opcode == Opcode::FCmp
        && test.condition() == Condition::FOGT
        && [[first, second], [second, first]]
            .iter()
            .any(|pair| pair == legalizer.output.operands(mask))
}

/// `FpExt` or `FpTrunc` of a scalar.
pub fn resize(legalizer: &mut Legalizer, node: Node) -> Value {
    /// Rounds in the current mode.
    const AS_USUAL: u32 = 4;
    let source = node.words[0];
    match (legalizer.ty(source), node.ty) {
        (Type::F32 | Type::F64 | Type::F80, Type::F32 | Type::F64 | Type::F80) => {
            legalizer.append(node)
        }
        (Type::F16, Type::F32) if has(legalizer, F16C) => {
            let bits = legalizer.bits_of(source);
            let word = legalizer.resize(bits, Type::I32, Extension::Zero);
            let register = legalizer.bitcast(Type::F32, word);
            let singles = legalizer.native(CVTPH2PSrr_V, Type::V4F32, &[register], 0);
            legalizer.lane(singles, 0)
        }
        (Type::F32, Type::F16) if has(legalizer, F16C) => {
            let halves = legalizer.native(CVTPS2PHrr_V, Type::V8I16, &[source], AS_USUAL);
            let bits = legalizer.lane(halves, 0);
            legalizer.bitcast(Type::F16, bits)
        }
        _ => legalizer.call_library(node),
    }
}

/// Each half of a lane converts exactly, so only their sum is rounded.
pub fn unsigned_to_singles(legalizer: &mut Legalizer, node: Node) -> Value {
    let [high, low] = [(Opcode::LShr, 16), (Opcode::And, 0xffff)].map(|(opcode, constant)| {
        let half = legalizer.with_constant(opcode, node.words[0], constant);
        legalizer.unary(Opcode::SiToFp, node.ty, half)
    });
    let raised = legalizer.with_constant(Opcode::FMul, high, 65536_f32.to_bits());
    legalizer.binary(Opcode::FAdd, raised, low)
}

/// Between vectors of doubles and of integers, of any length. Only signed doublewords have
/// instructions.
pub fn convert_doubles(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let source = node.words[0];
    let is_to_float = node.ty.is_float();
    let (integers, doubles) = if is_to_float {
        (legalizer.ty(source), node.ty)
    } else {
        (node.ty, legalizer.ty(source))
    };
    let is_signed = matches!(node.opcode, Opcode::SiToFp | Opcode::FpToSi);
    if integers.element_bits() + u32::from(!is_signed) > 32 {
        return None;
    }
    let part = legalizer.part_type(doubles);
    let doublewords = integers.with_element(Type::I32);
    if is_to_float {
        let extended = legalizer.resize(
            source,
            doublewords,
            if is_signed {
                Extension::Sign
            } else {
                Extension::Zero
            },
        );
        let sources = legalizer.narrow_parts(extended);
        let convert = |start| {
            let lanes = legalizer.lanes_from(&sources, start, part.lanes());
            super::native(legalizer, CVTDQ2PDrr, part, &[lanes])
        };
        let parts: Values = (0..doubles.lanes())
            .step_by(part.lanes() as usize)
            .map(convert)
            .collect();
        return Some(legalizer.join(doubles, &parts));
    }
    let opcode = if is_wide_vector(part) {
        CVTTPD2DQrr_Y
    } else {
        CVTTPD2DQrr
    };
    let mut parts = legalizer.parts(source);
    parts
        .iter_mut()
        .for_each(|part| *part = legalizer.native(opcode, Type::V4I32, &[*part], 0));
    if !is_wide_vector(part) {
        parts = parts
            .chunks(2)
            .map(|pair| legalizer.shuffle(pair[0], pair[pair.len() - 1], [0, 1, 4, 5]))
            .collect();
    }
    let converted = legalizer.join_narrow(doublewords, &parts);
    Some(legalizer.resize(converted, integers, Extension::Any))
}
