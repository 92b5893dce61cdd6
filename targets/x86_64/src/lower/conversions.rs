//! Converts between vectors of integers and of floats. Before AVX-512, only signed doublewords have
//! instructions, and those give the least number for any float that is out of range.

use rcc_codegen::target::{LegalBuilder, is_wide_vector};
use rcc_ir::{Builder, Condition, Extension, Node, Opcode, Type, Value, Values};

use super::has;
use crate::features::{AVX512DQ, SSE41};
use crate::instructions::*;

const SIGNED_LIMIT: f64 = (1_u64 << 31) as f64;

/// The operands of a conversion of doubles may have any length.
pub fn lower(builder: &mut dyn LegalBuilder, node: Node) -> Option<Value> {
    let source = node.operand(0);
    let (floats, integers) = match node.ty.is_float() {
        true => (node.ty, builder.ty(source)),
        false => (builder.ty(source), node.ty),
    };
    match node.opcode {
        _ if floats.element() == Type::F64 => convert_doubles(builder, node, integers),
        Opcode::UiToFp => Some(unsigned_to_singles(builder, node)),
        _ if builder.is_strict() => None,
        Opcode::FpToUi => Some(to_unsigned(builder, source)),
        Opcode::FpToSiSat => Some(saturate_signed(builder, node)),
        _ => Some(saturate_unsigned(builder, node)),
    }
}

fn float(builder: &mut dyn LegalBuilder, ty: Type, number: f64) -> Value {
    match ty.element() {
        Type::F32 => builder.constant(ty, (number as f32).to_bits().into()),
        _ => builder.constant(ty, number.to_bits() as i64),
    }
}

/// Converts each half of the integers exactly, so that only their sum is rounded.
fn unsigned_to_singles(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let source = node.operand(0);
    if builder.fits(source, 31, Extension::Zero) {
        return builder.unary(Opcode::SiToFp, node.ty, source);
    }
    let high = builder.with_constant(Opcode::LShr, source, 16);
    if has(builder, SSE41) && !builder.is_strict() && node.ty.bits() <= 256 {
        let [unit, high_unit] = [23, 39].map(|exponent| f64::from(exponent).exp2());
        let [low, high] = [(source, unit), (high, high_unit)]
            .map(|(half, base)| below_exponent(builder, half, base));
        let excess = float(builder, node.ty, unit + high_unit);
        let high = builder.binary(Opcode::FSub, high, excess);
        return builder.binary(Opcode::FAdd, low, high);
    }
    let low = builder.with_constant(Opcode::And, source, 0xffff);
    let [high, low] = [high, low].map(|half| builder.unary(Opcode::SiToFp, node.ty, half));
    let raised = builder.with_constant(Opcode::FMul, high, 65536_f32.to_bits());
    builder.binary(Opcode::FAdd, raised, low)
}

/// The singles that have the upper word of `base`, and the lower word of each doubleword.
fn below_exponent(builder: &mut dyn LegalBuilder, doublewords: Value, base: f64) -> Value {
    let singles = builder.ty(doublewords).with_element(Type::F32);
    let count = 2 * singles.lanes();
    let base = float(builder, singles, base);
    let [low, high] = [doublewords, base].map(|it| builder.bitcast(Type::I16.vector(count), it));
    let joined = builder.shuffle(low, high, (0..count).map(|lane| lane + lane % 2 * count));
    builder.bitcast(singles, joined)
}

/// Truncates floats to signed doublewords, or gives the least of those. A conversion of the IR
/// would be free to give anything.
fn truncate(builder: &mut dyn LegalBuilder, floats: Value) -> Value {
    let ty = builder.ty(floats);
    match ty.element() {
        Type::F32 => super::native(builder, CVTTPS2DQrr, ty.as_integer(), &[floats]),
        _ => truncate_doubles(builder, floats),
    }
}

/// fptoui(x)  =>  fptosi(x) | (that is negative ? fptosi(x - 2^31) : 0)
fn to_unsigned(builder: &mut dyn LegalBuilder, floats: Value) -> Value {
    let ty = builder.ty(floats);
    let limit = float(builder, ty, SIGNED_LIMIT);
    let excess = builder.binary(Opcode::FSub, floats, limit);
    let [small, rest] = [floats, excess].map(|it| truncate(builder, it));
    let is_large = builder.sign_mask(small);
    let rest = builder.binary(Opcode::And, rest, is_large);
    builder.binary(Opcode::Or, small, rest)
}

/// Gives -1 for each single that is at least `limit`.
fn reaches(builder: &mut dyn LegalBuilder, singles: Value, limit: f64) -> Value {
    let ty = builder.ty(singles);
    let limit = float(builder, ty, limit);
    builder.emit(Node::compare(
        Condition::FOGE,
        ty.as_integer(),
        [singles, limit],
    ))
}

/// Inverting the least number gives the greatest.
fn saturate_signed(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let singles = node.operand(0);
    let is_large = reaches(builder, singles, SIGNED_LIMIT);
    let is_number = builder.emit(Node::compare(Condition::FORD, node.ty, [singles, singles]));
    let converted = truncate(builder, singles);
    let bounded = builder.binary(Opcode::Xor, converted, is_large);
    builder.binary(Opcode::And, bounded, is_number)
}

fn saturate_unsigned(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let singles = node.operand(0);
    let ty = builder.ty(singles);
    let zero = builder.constant(ty, 0);
    // The maximum is the second operand if the first is no number.
    let raised = super::native(builder, MAXPSrr, ty, &[singles, zero]);
    let is_large = reaches(builder, raised, 2.0 * SIGNED_LIMIT);
    let converted = to_unsigned(builder, raised);
    builder.binary(Opcode::Or, converted, is_large)
}

fn convert_doubles(builder: &mut dyn LegalBuilder, node: Node, integers: Type) -> Option<Value> {
    let source = node.operand(0);
    let extension =
        Extension::of_signedness(matches!(node.opcode, Opcode::SiToFp | Opcode::FpToSi));
    let is_short = integers.element_bits() + u32::from(extension == Extension::Zero) <= 32;
    let doublewords = integers.with_element(Type::I32);
    Some(match node.ty.is_float() {
        _ if integers.element() == Type::I64 => {
            let has_it = has(builder, AVX512DQ) && builder.actions().has_predicates(node.ty);
            has_it.then(|| builder.append(node))?
        }
        true if is_short => integers_to_doubles(builder, source, extension),
        false if is_short => {
            let part = builder.actions().part_type(builder.ty(source));
            let converted = match doublewords != integers && builder.actions().has_predicates(part)
            {
                true => builder.unary(Opcode::FpToSi, doublewords, source),
                false => truncate_doubles(builder, source),
            };
            builder.narrow_in_range(converted, integers, extension)
        }
        _ if builder.is_strict() => return None,
        true => {
            let quadwords = builder.resize(source, node.ty.as_integer(), extension);
            builder.unary(Opcode::UiToFp, node.ty, quadwords)
        }
        false => to_unsigned(builder, source),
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

fn truncate_doubles(builder: &mut dyn LegalBuilder, doubles: Value) -> Value {
    let ty = builder.ty(doubles);
    let mut parts = match builder.actions().part_type(ty).bits() {
        512 => builder.narrow_parts(doubles),
        _ => builder.parts(doubles),
    };
    let is_wide = is_wide_vector(builder.ty(parts[0]));
    let opcode = if is_wide { CVTTPD2DQrr_Y } else { CVTTPD2DQrr };
    for part in &mut parts {
        *part = builder.native(opcode, Type::V4I32, &[*part], 0);
    }
    if !is_wide {
        let join = |pair: &[Value]| match *pair {
            [low, high] => builder.shuffle(low, high, [0, 1, 4, 5]),
            _ => pair[0],
        };
        parts = parts.chunks(2).map(join).collect();
    }
    builder.join_narrow(ty.with_element(Type::I32), &parts)
}
