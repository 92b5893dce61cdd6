//! Folds the operations on constants that an optimised input no longer has, so that the legalizer's
//! simplifier need not.

use rcc_ir::{Builder, Function, Node, Opcode, Type, Value, low_bits};

use crate::simplify::evaluate;

/// How many operations may lie between a compare and a choice of constants.
const MAX_DEPTH: u32 = 4;

pub fn fold(builder: &mut impl Builder, node: &Node) -> Option<Value> {
    let mut numbers = [0; 3];
    let operands = node.fixed_operands();
    for (number, &operand) in numbers.iter_mut().zip(operands) {
        *number = builder.constant_of(operand)?;
    }
    let source = builder.ty(*operands.first()?);
    let bits = match source.word_bits() {
        _ if node.ty.is_vector() => return None,
        Some(width) => of_integers(node, width, numbers)?,
        None => of_floats(node, [0, 1].map(|it| float(source, numbers[it])))?,
    };
    Some(builder.constant(node.ty, bits))
}

/// The operands are sign-extended from `width`.
fn of_integers(node: &Node, width: u32, [left, right, third]: [i64; 3]) -> Option<i64> {
    use Opcode::*;
    let [low, other, amount] = [left, right, third].map(|it| it as u64 & low_bits(width));
    let spare = 64 - width;
    let signed = |exact: i128| i64::from(exact != exact << (64 + spare) >> (64 + spare));
    let unsigned = |exact: u128| i64::from(exact >> width != 0);
    let funnel =
        |lower: u64, down: u64| ((u128::from(low) << width | u128::from(lower)) >> down) as i64;
    let [wide_left, wide_right] = [left, right].map(i128::from);
    let size = u64::from(width);
    Some(match node.opcode {
        SMin => left.min(right),
        SMax => left.max(right),
        UMin => low.min(other) as i64,
        UMax => low.max(other) as i64,
        Abs => left.wrapping_abs(),
        UAddSat => low.saturating_add(other).min(low_bits(width)) as i64,
        USubSat => low.saturating_sub(other) as i64,
        PopCount => low.count_ones().into(),
        LeadingZeros => (low.leading_zeros() - spare).into(),
        TrailingZeros => low.trailing_zeros().min(width).into(),
        ByteSwap => (low.swap_bytes() >> spare) as i64,
        BitReverse => (low.reverse_bits() >> spare) as i64,
        RotateLeft => funnel(low, size - other % size),
        RotateRight => funnel(low, other % size),
        FunnelLeft => funnel(other, size - amount % size),
        FunnelRight => funnel(other, amount % size),
        SAddOverflows => signed(wide_left + wide_right),
        SSubOverflows => signed(wide_left - wide_right),
        SMulOverflows => signed(wide_left * wide_right),
        UAddOverflows => unsigned(u128::from(low) + u128::from(other)),
        USubOverflows => (low < other).into(),
        UMulOverflows => unsigned(u128::from(low) * u128::from(other)),
        // A larger number would be rounded twice.
        SiToFp if left.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 => {
            bits_of(node.ty, left as f64)?
        }
        UiToFp if low >> f64::MANTISSA_DIGITS == 0 => bits_of(node.ty, low as f64)?,
        _ => return None,
    })
}

/// A `double` has enough digits that one operation on `float`s is still rounded as if once.
fn of_floats(node: &Node, [left, right]: [Option<f64>; 2]) -> Option<i64> {
    use Opcode::*;
    let (left, right) = (left?, right?);
    let result = match node.opcode {
        FCmp => return Some(node.condition().holds_for(left.partial_cmp(&right)).into()),
        FpToSi => return node.ty.word_bits().map(|_| left as i64),
        FpToUi => return node.ty.word_bits().map(|_| left as u64 as i64),
        FAdd => left + right,
        FSub => left - right,
        FMul if left == 0.0 || right == 0.0 || left * right != 0.0 => left * right,
        FDiv if left == 0.0 || left / right != 0.0 => left / right,
        FNeg => -left,
        FAbs => left.abs(),
        FpExt | FpTrunc => left,
        _ => return None,
    };
    bits_of(node.ty, result)
}

/// Only normal numbers and zeros take part, since modes and processors differ on the others.
fn float(ty: Type, bits: i64) -> Option<f64> {
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits as u64);
    match ty {
        Type::F32 => (single.is_normal() || single == 0.0).then_some(single.into()),
        Type::F64 => (double.is_normal() || double == 0.0).then_some(double),
        _ => None,
    }
}

fn bits_of(ty: Type, number: f64) -> Option<i64> {
    let bits = match ty {
        Type::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits() as i64,
    };
    float(ty, bits).map(|_| bits)
}

/// `x / c  =>  x * (1 / c)`, if that is exact.
pub fn divide_exactly(builder: &mut impl Builder, quotient: &Node) -> Option<Value> {
    let divisor = float(quotient.ty, builder.constant_of(quotient.operand(1))?)?;
    let is_power_of_two = divisor.to_bits() & low_bits(f64::MANTISSA_DIGITS - 1) == 0;
    let inverse = bits_of(quotient.ty, divisor.recip()).filter(|_| is_power_of_two)?;
    let factor = builder.constant(quotient.ty, inverse);
    Some(builder.emit(quotient.with_opcode(Opcode::FMul).with_operand(1, factor)))
}

/// Replaces a compare that depends only on which of two constants a condition has chosen.
pub fn compare_choice(builder: &mut impl Builder, compare: &Node) -> Option<Value> {
    let (condition, outcomes) = choice(builder.function(), compare, MAX_DEPTH)?;
    Some(match outcomes {
        [first, second] if first == second => builder.constant(compare.ty, first),
        [_, 0] => condition,
        _ => builder.not(condition),
    })
}

/// The condition that decides a node, and its values if that holds and if not.
fn choice(function: &Function, node: &Node, depth: u32) -> Option<(Value, [i64; 2])> {
    let (&first, others) = node.fixed_operands().split_first()?;
    let constant = |position| function.constant(node.operand(position));
    if !node.opcode.is_pure() || !others.iter().all(|&it| function.constant(it).is_some()) {
        return None;
    } else if node.opcode == Opcode::Select {
        return node
            .ty
            .word_bits()
            .and(Some((first, [constant(1)?, constant(2)?])));
    }
    let (condition, inputs) = match function.ty(first) {
        Type::I1 => (first, [-1, 0]),
        _ => choice(function, &function.nodes[first], depth.checked_sub(1)?)?,
    };
    let result = |input| {
        evaluate(function, node, |it| {
            if it == first {
                Some(input)
            } else {
                function.constant(it)
            }
        })
    };
    Some((condition, [result(inputs[0])?, result(inputs[1])?]))
}
