//! Integer vector arithmetic that SSE2 has only for some lane widths.

use super::{has, native};
use crate::features::{AVX2, SSE41, SSE42};
use rcc_codegen::legalize::Legalizer;
use rcc_codegen::legalize::is_wide_vector;
use rcc_codegen::machine::MachineOpcode;
use rcc_ir::{Condition, Extension, Node, Opcode, Type, Value};

use crate::instructions::*;

pub fn multiply(legalizer: &mut Legalizer, node: Node) -> Value {
    let [left, right, _] = node.words;
    match node.ty.element_bits() {
        8 => multiply_bytes(legalizer, left, right),
        32 => multiply_doublewords(legalizer, node),
        _ => multiply_quadwords(legalizer, [left, right]),
    }
}

/// The even and the odd bytes are multiplied as words, each where it lies.
fn multiply_bytes(legalizer: &mut Legalizer, left: Value, right: Value) -> Value {
    let ty = legalizer.ty(left);
    let [left, right] = [left, right].map(|factor| legalizer.bitcast(Type::I16.vector(ty.lanes() / 2), factor));
    let (lowered, raised) =
        (legalizer.with_constant(Opcode::LShr, left, 8), legalizer.with_constant(Opcode::And, right, 0xff00));
    let [even, odd] =
        [(left, right), (lowered, raised)].map(|(left, right)| legalizer.binary(Opcode::Mul, left, right));
    let even = legalizer.with_constant(Opcode::And, even, 0xff);
    let words = legalizer.binary(Opcode::Or, even, odd);
    legalizer.bitcast(ty, words)
}

/// If `quadwords` are the extension of their lower halves, a value with the same lower halves.
fn lower_halves(legalizer: &Legalizer, quadwords: Value, extension: Extension) -> Option<Value> {
    let (node, operand) = (legalizer.node(quadwords), |value, opcode| legalizer.split_constant(value, opcode));
    let fits = |bits: i64| {
        if extension == Extension::Sign { i32::try_from(bits).is_ok() } else { u32::try_from(bits).is_ok() }
    };
    match (node.opcode, extension) {
        (Opcode::Constant, _) => fits(node.immediate()).then_some(quadwords),
        (Opcode::ZExtLow, Extension::Zero) | (Opcode::SExtLow, Extension::Sign) => Some(quadwords),
        (Opcode::And, Extension::Zero) => match operand(quadwords, Opcode::And)? {
            (source, 0xffff_ffff) => Some(source),
            (_, mask) => fits(mask).then_some(quadwords),
        },
        (Opcode::LShr, Extension::Zero) => (operand(quadwords, Opcode::LShr)?.1 >= 32).then_some(quadwords),
        // As `shift` leaves an arithmetic shift by 32.
        (Opcode::Add, Extension::Sign) => {
            let (flipped, -0x8000_0000) = operand(quadwords, Opcode::Add)? else { return None };
            let (shifted, 0x8000_0000) = operand(flipped, Opcode::Xor)? else { return None };
            let (raised, 32) = operand(shifted, Opcode::LShr)? else { return None };
            Some(operand(raised, Opcode::Shl).filter(|(_, amount)| *amount == 32).map_or(shifted, |(source, _)| source))
        }
        _ => None,
    }
}

fn multiply_quadwords(legalizer: &mut Legalizer, factors: [Value; 2]) -> Value {
    let ty = legalizer.ty(factors[0]);
    if let [Some(left), Some(right)] = factors.map(|factor| lower_halves(legalizer, factor, Extension::Sign))
        && has(legalizer, SSE41)
    {
        return native(legalizer, PMULDQrr, ty, &[left, right]);
    }
    let short = factors.map(|factor| lower_halves(legalizer, factor, Extension::Zero));
    let lower = [0, 1].map(|index| short[index].unwrap_or(factors[index]));
    let mut crossed = legalizer.constant(ty, 0);
    for index in (0..2).filter(|&index| short[index].is_none()) {
        let upper = legalizer.with_constant(Opcode::LShr, factors[index], 32);
        let product = native(legalizer, PMULUDQrr, ty, &[lower[1 - index], upper]);
        crossed = legalizer.binary(Opcode::Add, crossed, product);
    }
    let (low, high) = (native(legalizer, PMULUDQrr, ty, &lower), legalizer.with_constant(Opcode::Shl, crossed, 32));
    legalizer.binary(Opcode::Add, low, high)
}

/// The 16-bit lanes of which `value` is the sign extension, each followed by any other lane.
fn as_words(legalizer: &Legalizer, value: Value) -> Option<Value> {
    let fits = legalizer.constant_of(value).is_some_and(|bits| i16::try_from(bits).is_ok());
    let node = legalizer.node(value);
    let is_extension = node.opcode == Opcode::SExtLow
        || legalizer.split_constant(value, Opcode::AShr).is_some_and(|(_, amount)| amount >= 16);
    (fits || is_extension).then_some(value)
}

fn multiply_doublewords(legalizer: &mut Legalizer, node: Node) -> Value {
    let ([left, right, _], ty) = (node.words, node.ty);
    if let Some((left, right)) = as_words(legalizer, left).zip(as_words(legalizer, right)) {
        // With one factor's upper words cleared, each pair of products is just one.
        let right = match legalizer.split_constant(right, Opcode::AShr) {
            Some((words, 16)) => legalizer.with_constant(Opcode::LShr, words, 16),
            _ => legalizer.with_constant(Opcode::And, right, 0xffff),
        };
        return native(legalizer, PMADDWDrr, ty, &[left, right]);
    }
    if has(legalizer, SSE41) {
        return legalizer.append(node);
    }
    let odd = [left, right].map(|factor| legalizer.shuffle(factor, factor, [1, 1, 3, 3]));
    let [even, odd] = [[left, right], odd].map(|factors| legalizer.native(PMULUDQrr, ty, &factors, 0));
    let gathered = legalizer.shuffle(even, odd, [0, 2, 4, 6]);
    legalizer.shuffle(gathered, gathered, [0, 2, 1, 3])
}

/// The instructions that shift words, doublewords and quadwords by one amount; then those that shift doublewords and
/// quadwords each by its own, on 128 and on 256 bits.
fn shifts(opcode: Opcode) -> (&'static [MachineOpcode], &'static [[MachineOpcode; 2]]) {
    match opcode {
        Opcode::Shl => (&[PSLLWrr, PSLLDrr, PSLLQrr], &[[PSLLVDrr_V, PSLLVDrr_Y], [PSLLVQrr_V, PSLLVQrr_Y]]),
        Opcode::LShr => (&[PSRLWrr, PSRLDrr, PSRLQrr], &[[PSRLVDrr_V, PSRLVDrr_Y], [PSRLVQrr_V, PSRLVQrr_Y]]),
        _ => (&[PSRAWrr, PSRADrr], &[[PSRAVDrr_V, PSRAVDrr_Y]]),
    }
}

/// Shifts all lanes by an `i32`, which may exceed their width.
pub fn shift_all(legalizer: &mut Legalizer, ty: Type, value: Value, count: Value, opcode: Opcode) -> Value {
    let Some(count) = legalizer.constant_of(count) else {
        let count = legalizer.native(MOVDxr, Type::V2I64, &[count], 0);
        return native(legalizer, shifts(opcode).0[ty.element_bits().ilog2() as usize - 4], ty, &[value, count]);
    };
    let most = ty.element_bits() - u32::from(opcode == Opcode::AShr);
    legalizer.with_constant(opcode, value, most.min(count as u32))
}

/// No instruction shifts bytes, or quadwords arithmetically. Before AVX2, all lanes must move by one amount.
pub fn shift(legalizer: &mut Legalizer, node: Node) -> Option<Value> {
    let ([value, amount, _], ty, bits) = (node.words, node.ty, node.ty.element_bits());
    if node.opcode == Opcode::AShr && matches!(bits, 8 | 64) {
        let sign = legalizer.sign_bit(ty);
        let [shifted, sign] = [value, sign].map(|bits| legalizer.binary(Opcode::LShr, bits, amount));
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
                if node.opcode == Opcode::Shl { 0xff << count } else { 0xff >> count },
            ))
        }
        Some(_) => Some(legalizer.append(node)),
        None if bits >= 32 && has(legalizer, AVX2) => {
            let opcode = shifts(node.opcode).1[usize::from(bits == 64)][usize::from(is_wide_vector(ty))];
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
    let extension = if node.opcode == Opcode::AShr { Extension::Sign } else { Extension::Zero };
    let (value, amount) =
        (legalizer.resize(node.words[0], ty, extension), legalizer.resize(node.words[1], ty, Extension::Zero));
    let shifted = legalizer.binary(node.opcode, value, amount);
    legalizer.resize(shifted, node.ty, Extension::Any)
}

/// Without an instruction, compares the halves as doublewords, and lets the upper one decide unless it ties.
pub fn compare_quadwords(legalizer: &mut Legalizer, node: Node) -> Value {
    if has(legalizer, if node.condition() == Condition::EQ { SSE41 } else { SSE42 }) {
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
    if has(legalizer, SSE41) {
        let upper = legalizer.lanes_from(&[source], start, count);
        return legalizer.unary(Opcode::SExtLow, node.ty, upper);
    }
    let doubled = legalizer.shuffle(source, source, (0..2 * count).map(|lane| start + lane / 2));
    let doubled = legalizer.bitcast(node.ty, doubled);
    legalizer.with_constant(Opcode::AShr, doubled, node.ty.element_bits() / 2)
}

/// Whether each lane is known to be 0 or -1, looking this many operations deep.
fn is_mask(legalizer: &Legalizer, value: Value, depth: u32) -> bool {
    let node = legalizer.node(value);
    let are_masks = |values: &[Value]| depth > 0 && values.iter().all(|&value| is_mask(legalizer, value, depth - 1));
    match node.opcode {
        Opcode::ICmp | Opcode::FCmp | Opcode::Undefined => true,
        Opcode::Constant => matches!(node.immediate(), 0 | -1),
        Opcode::And | Opcode::Or | Opcode::Xor | Opcode::LowHalf | Opcode::HighHalf => {
            are_masks(legalizer.operands(&node))
        }
        Opcode::Native if node.detail == PACKSSDWrr.0 => are_masks(legalizer.operands(&node)),
        _ => false,
    }
}

/// The packing instructions saturate, so lanes are first brought into range. A compare's lanes already are.
pub fn narrow(legalizer: &mut Legalizer, node: Node) -> Value {
    let mut halves = [node.words[0], node.words[1]];
    let (are_masks, has_one_source) =
        (halves.iter().all(|&half| is_mask(legalizer, half, 4)), legalizer.is_undefined(halves[1]));
    let opcode = match node.ty {
        Type::V16I8 if are_masks => PACKSSWBrr,
        Type::V16I8 => PACKUSWBrr,
        _ if !are_masks && has(legalizer, SSE41) => PACKUSDWrr,
        _ => PACKSSDWrr,
    };
    for half in halves.iter_mut().take(if are_masks { 0 } else { 2 - usize::from(has_one_source) }) {
        *half = if opcode == PACKSSDWrr {
            let raised = legalizer.with_constant(Opcode::Shl, *half, 16);
            legalizer.with_constant(Opcode::AShr, raised, 16)
        } else {
            legalizer.with_constant(Opcode::And, *half, (1 << node.ty.element_bits()) - 1)
        };
    }
    legalizer.native(opcode, node.ty, &[halves[0], halves[usize::from(!has_one_source)]], 0)
}
