//! Doubles and halves the width of integer lanes.

use super::has;
use crate::features::SSE41;
use rcc_codegen::target::LegalBuilder;
use rcc_ir::{Builder, Node, Opcode, Type, Value};

use crate::instructions::*;

/// How many operations are looked through to see that lanes are masks.
const MASK_DEPTH: u32 = 4;

/// sext(x)  =>  interleave(x, x) >> bits, before SSE4.1.
pub fn sign_extend(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let source = node.operand(0);
    let count = node.ty.lanes();
    let start = if node.opcode == Opcode::SExtLow {
        0
    } else {
        count
    };
    if has(builder, SSE41) {
        let upper = builder.lanes_from(&[source], start, count);
        return builder.unary(Opcode::SExtLow, node.ty, upper);
    }
    let doubled = builder.shuffle(source, source, (0..2 * count).map(|lane| start + lane / 2));
    let doubled = builder.bitcast(node.ty, doubled);
    if is_mask(builder, source, MASK_DEPTH - 1) {
        return doubled;
    }
    builder.with_constant(Opcode::AShr, doubled, node.ty.element_bits() / 2)
}

/// The vector of bytes of which each 16-bit lane of `cast` holds one, twice over.
fn doubled_lanes(builder: &dyn LegalBuilder, cast: Node) -> Option<Value> {
    let unpack = builder.node(cast.operand(0));
    let is_of_bytes =
        unpack.opcode == Opcode::Native && [PUNPCKLBWrr.0, PUNPCKHBWrr.0].contains(&unpack.detail);
    let &[first, second] = builder.operands(&unpack) else {
        return None;
    };
    (is_of_bytes && first == second && cast.ty == Type::V8I16 && builder.ty(first) == Type::V16I8)
        .then_some(first)
}

/// Whether each lane is known to be 0 or -1, looking this many operations deep.
fn is_mask(builder: &dyn LegalBuilder, value: Value, depth: u32) -> bool {
    let node = builder.node(value);
    let are_masks = |values: &[Value]| {
        depth > 0
            && values
                .iter()
                .all(|&value| is_mask(builder, value, depth - 1))
    };
    match node.opcode {
        Opcode::ICmp | Opcode::FCmp | Opcode::Undefined => true,
        Opcode::Constant => matches!(node.immediate(), 0 | -1),
        Opcode::And | Opcode::Or | Opcode::Xor | Opcode::LowHalf | Opcode::HighHalf => {
            are_masks(builder.operands(&node))
        }
        Opcode::Bitcast if let Some(source) = doubled_lanes(builder, node) => are_masks(&[source]),
        Opcode::Native if node.detail == PACKSSDWrr.0 => are_masks(builder.operands(&node)),
        _ => false,
    }
}

/// Whether each lane is known to be an unsigned number of this many bits.
fn fits(builder: &dyn LegalBuilder, value: Value, bits: u32) -> bool {
    let node = builder.node(value);
    let constant = || builder.constant_of(node.operand(1));
    match node.opcode {
        Opcode::LowHalf | Opcode::HighHalf => fits(builder, node.operand(0), bits),
        Opcode::And | Opcode::UMin => constant().is_some_and(|most| most >> bits == 0),
        Opcode::LShr => constant()
            .is_some_and(|amount| amount + i64::from(bits) >= node.ty.element_bits().into()),
        Opcode::Native if node.detail == PACKUSDWrr.0 => {
            let fits_whole = |&half: &Value| {
                builder.node(half).opcode != Opcode::Native && fits(builder, half, bits)
            };
            node.ty == Type::V8I16 && builder.operands(&node).iter().all(fits_whole)
        }
        _ => false,
    }
}

/// The packing instructions saturate, so lanes are first brought into range. A compare's lanes
/// already are.
pub fn narrow(builder: &mut dyn LegalBuilder, node: Node) -> Value {
    let mut halves = node.operands::<2>();
    let are_masks = halves
        .iter()
        .all(|&half| is_mask(builder, half, MASK_DEPTH));
    let has_one_source = builder.is_undefined(halves[1]);
    let opcode = match node.ty {
        Type::V16I8 if are_masks => PACKSSWBrr,
        Type::V16I8 => PACKUSWBrr,
        _ if !are_masks && has(builder, SSE41) => PACKUSDWrr,
        _ => PACKSSDWrr,
    };
    if !are_masks {
        let count = if has_one_source { 1 } else { 2 };
        for half in &mut halves[..count] {
            *half = bring_into_range(builder, *half, node.ty.element_bits(), opcode == PACKSSDWrr);
        }
    }
    builder.native(
        opcode,
        node.ty,
        &[halves[0], halves[usize::from(!has_one_source)]],
        0,
    )
}

/// Extends the low `bits` of each lane over the rest, so that packing does not saturate.
fn bring_into_range(
    builder: &mut dyn LegalBuilder,
    value: Value,
    bits: u32,
    is_signed: bool,
) -> Value {
    if fits(builder, value, bits - u32::from(is_signed)) {
        value
    } else if is_signed {
        let raised = builder.with_constant(Opcode::Shl, value, bits);
        builder.with_constant(Opcode::AShr, raised, bits)
    } else {
        builder.with_constant(Opcode::And, value, (1 << bits) - 1)
    }
}
