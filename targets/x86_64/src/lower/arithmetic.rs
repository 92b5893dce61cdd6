//! Integer vector arithmetic that SSE2 has only for some lane widths.

use rcc_codegen::legalize::Legalizer;
use rcc_ir::{Condition, Extension, Node, Opcode, Type, Value};

use crate::instructions::*;

pub fn multiply(legalizer: &mut Legalizer, node: Node) -> Value {
    let ([left, right, _], ty) = (node.words, node.ty);
    match ty {
        Type::V16I8 => {
            let [low, high] = [Opcode::ZExtLow, Opcode::ZExtHigh].map(|half| {
                let [left, right] = [left, right].map(|factor| legalizer.unary(half, Type::V8I16, factor));
                legalizer.binary(Opcode::Mul, left, right)
            });
            legalizer.emit(Node::new(Opcode::Narrow, ty, [low, high]))
        }
        Type::V4I32 => multiply_doublewords(legalizer, left, right),
        _ => {
            let [left_high, right_high] = [left, right].map(|factor| upper_halves(legalizer, factor));
            let mut crossed = legalizer.constant(ty, 0);
            for (low, high) in [(left, right_high), (right, left_high)] {
                if legalizer.constant_of(high) != Some(0) {
                    let product = legalizer.native(PMULUDQrr, ty, &[low, high], 0);
                    crossed = legalizer.binary(Opcode::Add, crossed, product);
                }
            }
            let (low, high) =
                (legalizer.native(PMULUDQrr, ty, &[left, right], 0), legalizer.with_constant(Opcode::Shl, crossed, 32));
            legalizer.binary(Opcode::Add, low, high)
        }
    }
}

fn upper_halves(legalizer: &mut Legalizer, quadwords: Value) -> Value {
    legalizer.with_constant(Opcode::LShr, quadwords, 32)
}

/// The 16-bit lanes of which `value` is the sign extension, each followed by any other lane.
fn as_words(legalizer: &Legalizer, value: Value) -> Option<Value> {
    let fits = legalizer.constant_of(value).is_some_and(|bits| i16::try_from(bits).is_ok());
    let is_extension = legalizer.split_constant(value, Opcode::AShr).is_some_and(|(_, amount)| amount >= 16);
    (fits || is_extension).then_some(value)
}

fn multiply_doublewords(legalizer: &mut Legalizer, left: Value, right: Value) -> Value {
    let ty = Type::V4I32;
    if let Some((left, right)) = as_words(legalizer, left).zip(as_words(legalizer, right)) {
        // With one factor's upper words cleared, each pair of products is just one.
        let right = match legalizer.split_constant(right, Opcode::AShr) {
            Some((words, 16)) => legalizer.with_constant(Opcode::LShr, words, 16),
            _ => legalizer.with_constant(Opcode::And, right, 0xffff),
        };
        return legalizer.native(PMADDWDrr, ty, &[left, right], 0);
    }
    let odd = [left, right].map(|factor| legalizer.shuffle(factor, factor, [1, 1, 3, 3]));
    let [even, odd] = [[left, right], odd].map(|factors| legalizer.native(PMULUDQrr, ty, &factors, 0));
    let gathered = legalizer.shuffle(even, odd, [0, 2, 4, 6]);
    legalizer.shuffle(gathered, gathered, [0, 2, 1, 3])
}

/// Only shifts of all lanes by one amount exist, and none for bytes or for arithmetic shifts of quadwords.
pub fn shift(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let ([value, amount, _], ty) = (node.words, node.ty);
    if node.opcode == Opcode::AShr && matches!(ty, Type::V16I8 | Type::V2I64) {
        let sign = legalizer.sign_bit(ty);
        let [shifted, sign] = [value, sign].map(|bits| legalizer.binary(Opcode::LShr, bits, amount));
        let flipped = legalizer.binary(Opcode::Xor, shifted, sign);
        return Some(legalizer.binary(Opcode::Sub, flipped, sign));
    }
    match legalizer.constant_of(amount) {
        Some(count) if ty == Type::V16I8 => {
            let words = legalizer.bitcast(Type::V8I16, value);
            let shifted = legalizer.with_constant(node.opcode, words, count);
            let bytes = legalizer.bitcast(ty, shifted);
            Some(legalizer.with_constant(
                Opcode::And,
                bytes,
                if node.opcode == Opcode::Shl { 0xff << count } else { 0xff >> count },
            ))
        }
        Some(_) => Some(legalizer.append(node)),
        None => {
            let opcode = match (node.opcode, ty) {
                (Opcode::Shl, Type::V8I16) => PSLLWrr,
                (Opcode::Shl, Type::V4I32) => PSLLDrr,
                (Opcode::Shl, Type::V2I64) => PSLLQrr,
                (Opcode::LShr, Type::V8I16) => PSRLWrr,
                (Opcode::LShr, Type::V4I32) => PSRLDrr,
                (Opcode::LShr, Type::V2I64) => PSRLQrr,
                (Opcode::AShr, Type::V8I16) => PSRAWrr,
                (Opcode::AShr, Type::V4I32) => PSRADrr,
                _ => return None,
            };
            super::shuffle::is_broadcast(legalizer, amount).then(|| {
                let lane = legalizer.lane(amount, 0);
                let scalar = legalizer.resize(lane, Type::I32, Extension::Zero);
                let count = legalizer.native(MOVDxr, Type::V2I64, &[scalar], 0);
                legalizer.native(opcode, ty, &[value, count], 0)
            })
        }
    }
}

/// Compares the halves as doublewords, and lets the upper one decide unless it ties.
pub fn compare_quadwords(legalizer: &mut Legalizer, node: Node) -> Value {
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
        let lower_signs = legalizer.vector_of(ty, |lane| if lane % 2 == 0 { i32::MIN.into() } else { 0 });
        operands = operands.map(|operand| legalizer.binary(Opcode::Xor, operand, lower_signs));
        let greater = compare(legalizer, Condition::SGT, operands);
        let [tie, upper] = [equal, greater].map(|halves| legalizer.shuffle(halves, halves, [1, 1, 3, 3]));
        let lower = legalizer.shuffle(greater, greater, [0, 0, 2, 2]);
        let decided_below = legalizer.binary(Opcode::And, tie, lower);
        legalizer.binary(Opcode::Or, decided_below, upper)
    };
    legalizer.bitcast(node.ty, result)
}

pub fn sign_extend(legalizer: &mut Legalizer, node: Node) -> Value {
    let (source, count) = (node.words[0], node.ty.lanes());
    let start = if node.opcode == Opcode::SExtLow { 0 } else { count };
    let doubled = legalizer.shuffle(source, source, (0..2 * count).map(|lane| start + lane / 2));
    let doubled = legalizer.bitcast(node.ty, doubled);
    legalizer.with_constant(Opcode::AShr, doubled, node.ty.element_bits() / 2)
}

/// The packing instructions saturate, so lanes are first brought into range. A compare's lanes already are.
pub fn narrow(legalizer: &mut Legalizer, node: Node) -> Value {
    let mut halves = [node.words[0], node.words[1]];
    let is_mask =
        |half: &Value| matches!(legalizer.node(*half).opcode, Opcode::ICmp | Opcode::FCmp | Opcode::Undefined);
    let (are_masks, has_one_source) = (halves.iter().all(is_mask), legalizer.is_undefined(halves[1]));
    for half in halves.iter_mut().take(if are_masks { 0 } else { 2 - usize::from(has_one_source) }) {
        *half = if node.ty == Type::V16I8 {
            legalizer.with_constant(Opcode::And, *half, 0xff)
        } else {
            let raised = legalizer.with_constant(Opcode::Shl, *half, 16);
            legalizer.with_constant(Opcode::AShr, raised, 16)
        };
    }
    let opcode = match node.ty {
        Type::V16I8 if are_masks => PACKSSWBrr,
        Type::V16I8 => PACKUSWBrr,
        _ => PACKSSDWrr,
    };
    legalizer.native(opcode, node.ty, &[halves[0], halves[usize::from(!has_one_source)]], 0)
}
