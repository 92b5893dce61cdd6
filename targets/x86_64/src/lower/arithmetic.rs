//! Integer vector arithmetic that SSE2 has only for some lane widths.

use super::{has, native};
use crate::features::{AVX2, SSE41, SSE42};
use rcc_codegen::legalize::Legalizer;
use rcc_codegen::legalize::is_wide_vector;
use rcc_codegen::machine::MachineOpcode;
use rcc_ir::{Condition, Extension, Node, Opcode, Type, Value};

use crate::instructions::*;

/// The instructions that shift words, doublewords and quadwords by one amount; then those that
/// shift doublewords and quadwords each by its own, on 128 and on 256 bits.
fn shifts(opcode: Opcode) -> (&'static [MachineOpcode], &'static [[MachineOpcode; 2]]) {
    match opcode {
        Opcode::Shl => (
            &[PSLLWrr, PSLLDrr, PSLLQrr],
            &[[PSLLVDrr_V, PSLLVDrr_Y], [PSLLVQrr_V, PSLLVQrr_Y]],
        ),
        Opcode::LShr => (
            &[PSRLWrr, PSRLDrr, PSRLQrr],
            &[[PSRLVDrr_V, PSRLVDrr_Y], [PSRLVQrr_V, PSRLVQrr_Y]],
        ),
        _ => (&[PSRAWrr, PSRADrr], &[[PSRAVDrr_V, PSRAVDrr_Y]]),
    }
}

/// Shifts all lanes by an `i32`, which may exceed their width.
pub fn shift_all(
    legalizer: &mut Legalizer,
    ty: Type,
    value: Value,
    count: Value,
    opcode: Opcode,
) -> Value {
    let Some(count) = legalizer.constant_of(count) else {
        let count = legalizer.native(MOVDxr, Type::V2I64, &[count], 0);
        return native(
            legalizer,
            shifts(opcode).0[ty.element_bits().ilog2() as usize - 4],
            ty,
            &[value, count],
        );
    };
    let most = ty.element_bits() - u32::from(opcode == Opcode::AShr);
    legalizer.with_constant(opcode, value, most.min(count as u32))
}

/// No instruction shifts bytes, or quadwords arithmetically. Before AVX2, all lanes must move by
/// one amount.
pub fn shift(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let [value, amount, _] = node.words;
    let ty = node.ty;
    let bits = node.ty.element_bits();
    if node.opcode == Opcode::AShr && matches!(bits, 8 | 64) {
        let sign = legalizer.sign_bit(ty);
        let [shifted, sign] =
            [value, sign].map(|bits| legalizer.binary(Opcode::LShr, bits, amount));
        let flipped = legalizer.binary(Opcode::Xor, shifted, sign);
        return Some(legalizer.binary(Opcode::Sub, flipped, sign));
    }
    match legalizer.constant_of(amount) {
        Some(count) if bits == 8 => {
            let words = legalizer.bitcast(Type::I16.vector(ty.lanes() / 2), value);
            let shifted = legalizer.with_constant(node.opcode, words, count);
            let bytes = legalizer.bitcast(ty, shifted);
            Some(legalizer.with_constant(
                Opcode::And,
                bytes,
                if node.opcode == Opcode::Shl {
                    0xff << count
                } else {
                    0xff >> count
                },
            ))
        }
        Some(_) => Some(legalizer.append(node)),
        None if bits >= 32 && has(legalizer, AVX2) => {
            let opcode =
                shifts(node.opcode).1[usize::from(bits == 64)][usize::from(is_wide_vector(ty))];
            Some(legalizer.native(opcode, ty, &[value, amount], 0))
        }
        None if bits >= 16 && super::shuffle::is_broadcast(legalizer, amount) => {
            let lane = legalizer.lane(amount, 0);
            let count = legalizer.resize(lane, Type::I32, Extension::Zero);
            Some(shift_all(legalizer, ty, value, count, node.opcode))
        }
        None if has(legalizer, AVX2) => Some(shift_as_doublewords(legalizer, node)),
        None => None,
    }
}

fn shift_as_doublewords(legalizer: &mut Legalizer, node: Node) -> Value {
    let ty = node.ty.with_element(Type::I32);
    let extension = if node.opcode == Opcode::AShr {
        Extension::Sign
    } else {
        Extension::Zero
    };
    let value = legalizer.resize(node.words[0], ty, extension);
    let amount = legalizer.resize(node.words[1], ty, Extension::Zero);
    let shifted = legalizer.binary(node.opcode, value, amount);
    legalizer.resize(shifted, node.ty, Extension::Any)
}

/// A rotation by whole bytes is a shuffle.
pub fn rotate(legalizer: &mut Legalizer, node: Node) -> Value {
    let [value, amount, _] = node.words;
    let size = node.ty.element().bytes();
    let is_left = node.opcode == Opcode::RotateLeft;
    let Some(bits) = legalizer.constant_of(amount).filter(|bits| bits % 8 == 0) else {
        let funnel = if is_left {
            Opcode::FunnelLeft
        } else {
            Opcode::FunnelRight
        };
        return legalizer.emit(Node::new(funnel, node.ty, [value, value, amount]));
    };
    let steps = (if is_left { -(bits / 8) } else { bits / 8 }) as u32 % size;
    let bytes = legalizer.bitcast(Type::I8.vector(node.ty.bytes()), value);
    let rotated = legalizer.shuffle(
        bytes,
        bytes,
        (0..node.ty.bytes()).map(|byte| byte / size * size + (byte + steps) % size),
    );
    legalizer.bitcast(node.ty, rotated)
}

/// Without an instruction, compares the halves as doublewords, and lets the upper one decide unless
/// it ties.
pub fn compare_quadwords(legalizer: &mut Legalizer, node: Node) -> Value {
    if has(
        legalizer,
        if node.condition() == Condition::EQ {
            SSE41
        } else {
            SSE42
        },
    ) {
        return legalizer.append(node);
    }
    let ty = Type::V4I32;
    let mut operands = [0, 1].map(|index| legalizer.bitcast(ty, node.words[index]));
    let compare = |legalizer: &mut Legalizer, condition, operands| {
        legalizer.emit(Node::new(Opcode::ICmp, ty, operands).with_condition(condition))
    };
    let equal = compare(legalizer, Condition::EQ, operands);
    let result = if node.condition() == Condition::EQ {
        let swapped = legalizer.shuffle(equal, equal, [1, 0, 3, 2]);
        legalizer.binary(Opcode::And, equal, swapped)
    } else {
        let lower_signs =
            legalizer.vector_of(ty, |lane| if lane % 2 == 0 { i32::MIN.into() } else { 0 });
        operands = operands.map(|operand| legalizer.binary(Opcode::Xor, operand, lower_signs));
        let greater = compare(legalizer, Condition::SGT, operands);
        let [tie, upper] =
            [equal, greater].map(|halves| legalizer.shuffle(halves, halves, [1, 1, 3, 3]));
        let lower = legalizer.shuffle(greater, greater, [0, 0, 2, 2]);
        let decided_below = legalizer.binary(Opcode::And, tie, lower);
        legalizer.binary(Opcode::Or, decided_below, upper)
    };
    legalizer.bitcast(node.ty, result)
}

pub fn sign_extend(legalizer: &mut Legalizer, node: Node) -> Value {
    let source = node.words[0];
    let count = node.ty.lanes();
    let start = if node.opcode == Opcode::SExtLow {
        0
    } else {
        count
    };
    if has(legalizer, SSE41) {
        let upper = legalizer.lanes_from(&[source], start, count);
        return legalizer.unary(Opcode::SExtLow, node.ty, upper);
    }
    let doubled = legalizer.shuffle(source, source, (0..2 * count).map(|lane| start + lane / 2));
    let doubled = legalizer.bitcast(node.ty, doubled);
    if is_mask(legalizer, source, 3) {
        return doubled;
    }
    legalizer.with_constant(Opcode::AShr, doubled, node.ty.element_bits() / 2)
}

/// The vector of bytes of which each 16-bit lane of `cast` holds one, twice over.
fn doubled_lanes(legalizer: &Legalizer, cast: Node) -> Option<Value> {
    let unpack = legalizer.node(cast.words[0]);
    let is_of_bytes =
        unpack.opcode == Opcode::Native && [PUNPCKLBWrr.0, PUNPCKHBWrr.0].contains(&unpack.detail);
    let &[first, second] = legalizer.operands(&unpack) else {
        return None;
    };
    (is_of_bytes && first == second && cast.ty == Type::V8I16 && legalizer.ty(first) == Type::V16I8)
        .then_some(first)
}

/// Whether each lane is known to be 0 or -1, looking this many operations deep.
fn is_mask(legalizer: &Legalizer, value: Value, depth: u32) -> bool {
    let node = legalizer.node(value);
    let are_masks = |values: &[Value]| {
        depth > 0
            && values
                .iter()
                .all(|&value| is_mask(legalizer, value, depth - 1))
    };
    match node.opcode {
        Opcode::ICmp | Opcode::FCmp | Opcode::Undefined => true,
        Opcode::Constant => matches!(node.immediate(), 0 | -1),
        Opcode::And | Opcode::Or | Opcode::Xor | Opcode::LowHalf | Opcode::HighHalf => {
            are_masks(legalizer.operands(&node))
        }
        Opcode::Bitcast if let Some(source) = doubled_lanes(legalizer, node) => {
            are_masks(&[source])
        }
        Opcode::Native if node.detail == PACKSSDWrr.0 => are_masks(legalizer.operands(&node)),
        _ => false,
    }
}

/// Whether each lane is known to be an unsigned number of this many bits.
fn fits(legalizer: &Legalizer, value: Value, bits: u32) -> bool {
    let node = legalizer.node(value);
    let constant = || legalizer.constant_of(node.words[1]);
    match node.opcode {
        Opcode::LowHalf | Opcode::HighHalf => fits(legalizer, node.words[0], bits),
        Opcode::And | Opcode::UMin => constant().is_some_and(|most| most >> bits == 0),
        Opcode::LShr => constant()
            .is_some_and(|amount| amount + i64::from(bits) >= node.ty.element_bits().into()),
        Opcode::Native if node.detail == PACKUSDWrr.0 => {
            let fits_whole = |&half: &Value| {
                legalizer.node(half).opcode != Opcode::Native && fits(legalizer, half, bits)
            };
            node.ty == Type::V8I16 && legalizer.operands(&node).iter().all(fits_whole)
        }
        _ => false,
    }
}

/// The packing instructions saturate, so lanes are first brought into range. A compare's lanes
/// already are.
pub fn narrow(legalizer: &mut Legalizer, node: Node) -> Value {
    let mut halves = [node.words[0], node.words[1]];
    let are_masks = halves.iter().all(|&half| is_mask(legalizer, half, 4));
    let has_one_source = legalizer.is_undefined(halves[1]);
    let opcode = match node.ty {
        Type::V16I8 if are_masks => PACKSSWBrr,
        Type::V16I8 => PACKUSWBrr,
        _ if !are_masks && has(legalizer, SSE41) => PACKUSDWrr,
        _ => PACKSSDWrr,
    };
    for half in halves.iter_mut().take(if are_masks {
        0
    } else {
        2 - usize::from(has_one_source)
    }) {
        *half = if fits(
            legalizer,
            *half,
            node.ty.element_bits() - u32::from(opcode == PACKSSDWrr),
        ) {
            *half
        } else if opcode == PACKSSDWrr {
            let raised = legalizer.with_constant(Opcode::Shl, *half, 16);
            legalizer.with_constant(Opcode::AShr, raised, 16)
        } else {
            legalizer.with_constant(Opcode::And, *half, (1 << node.ty.element_bits()) - 1)
        };
    }
    legalizer.native(
        opcode,
        node.ty,
        &[halves[0], halves[usize::from(!has_one_source)]],
        0,
    )
}
