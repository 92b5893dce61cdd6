//! Register operands that an instruction shifts, extends or replaces by zero as it reads them.

use rcc_codegen::machine::Operand;
use rcc_codegen::select::Selector;
use rcc_codegen::select::guards::{flagged, shift_amount, within};
use rcc_ir::{Flags, Opcode, Type, Value};

use crate::instructions::immediates::{Extend, Shift};
use crate::registers::ZR;

/// The value in a register, which for the constant 0 is the zero register.
pub fn or_zero(selector: &mut Selector, value: Value) -> Operand {
    if selector.function.constant(value) == Some(0) {
        Operand::used(ZR)
    } else {
        selector.operand(value)
    }
}

pub fn contracts(selector: &Selector, value: Value) -> bool {
    flagged(selector, value, Flags::ALLOW_CONTRACTION)
}

pub fn upper_half_unused(selector: &Selector, root: Value) -> bool {
    selector.is_upper_half_unused(root)
}

/// Whether a value is the result of arithmetic, which is never a signalling NaN.
pub fn quiet(selector: &Selector, value: Value) -> bool {
    use Opcode::*;
    matches!(
        selector.node(value).opcode,
        FAdd | FSub | FMul | FDiv | Fma | FpExt | FpTrunc | SiToFp | UiToFp
    )
}

/// The shift operand that stands for a shift by a constant.
pub fn shift(selector: &Selector, value: Value) -> i64 {
    let node = selector.node(value);
    let kind = match node.opcode {
        Opcode::Shl => Shift::Left,
        Opcode::LShr => Shift::Right,
        Opcode::RotateRight => Shift::Rotate,
        _ => Shift::ArithmeticRight,
    };
    kind.by(shift_amount(selector, node.operand(1)))
}

/// Whether the load can do the extension that is its only user.
fn is_lone_load(selector: &Selector, value: Value) -> bool {
    selector.node(value).opcode == Opcode::Load && selector.has_one_use(value)
}

/// The source and the kind of an extension within one register, if nothing else needs its result.
fn extension_in_place(selector: &Selector, value: Value) -> Option<(Value, Extend)> {
    let node = selector.node(value);
    let extend = match node.opcode {
        Opcode::And => match selector.function.constant(node.operand(1))? {
            0xff => Extend::UnsignedByte,
            0xffff => Extend::UnsignedHalf,
            0xffff_ffff => Extend::UnsignedWord,
            _ => return None,
        },
        Opcode::SExtInPlace if !is_lone_load(selector, node.operand(0)) => match node.detail {
            8 => Extend::SignedByte,
            16 => Extend::SignedHalf,
            32 => Extend::SignedWord,
            _ => return None,
        },
        _ => return None,
    };
    selector
        .has_one_use(value)
        .then_some((node.operand(0), extend))
}

/// The source and the kind of an extension from 32 bits that would cost an instruction.
#[inline]
pub fn word_extension(selector: &Selector, value: Value) -> Option<(Value, Extend)> {
    let node = selector.node(value);
    let source = || node.operand(0);
    match node.opcode {
        Opcode::SExt if !is_lone_load(selector, source()) => Some((source(), Extend::SignedWord)),
        Opcode::ZExt if selector.same_register_source(value).is_none() => {
            Some((source(), Extend::UnsignedWord))
        }
        Opcode::And | Opcode::SExtInPlace if node.ty == Type::I64 => {
            extension_in_place(selector, value)
                .filter(|(_, extend)| matches!(extend, Extend::SignedWord | Extend::UnsignedWord))
        }
        _ => None,
    }
}

#[inline]
fn any_extension(selector: &Selector, value: Value) -> Option<(Value, Extend)> {
    let node = selector.node(value);
    let inner = match node.opcode {
        Opcode::And | Opcode::SExtInPlace => return extension_in_place(selector, value),
        Opcode::SExt => Opcode::SExtInPlace,
        Opcode::ZExt => Opcode::And,
        _ => return None,
    };
    let narrower = (selector.node(node.operand(0)).opcode == inner)
        .then(|| extension_in_place(selector, node.operand(0)));
    narrower
        .flatten()
        .or_else(|| word_extension(selector, value))
}

/// Whether an arithmetic instruction can do this extension as it reads its operand.
pub fn extends(selector: &Selector, value: Value) -> bool {
    any_extension(selector, value).is_some()
}

pub fn unextended(selector: &mut Selector, value: Value) -> Operand {
    let (source, _) = any_extension(selector, value).expect("the rule has checked this");
    selector.operand(source)
}

/// The extension operand for a value that `extends`, or a left shift of one.
pub fn extension(selector: &Selector, value: Value) -> i64 {
    let (value, amount) = selector.split_shift(value, |_| true);
    any_extension(selector, value)
        .expect("the rule has checked this")
        .1
        .shifted(amount)
}

/// A register that agrees with `value` in its low 32 bits.
pub fn low_word(selector: &mut Selector, value: Value) -> Operand {
    selector.operand(word_extension(selector, value).map_or(value, |(source, _)| source))
}

/// Whether an `i64` is the sign extension of its low 32 bits.
pub fn signed_word(selector: &Selector, value: Value) -> bool {
    let node = selector.node(value);
    match node.opcode {
        Opcode::SExt => true,
        Opcode::SExtInPlace => node.detail <= 32,
        Opcode::AShr => within(selector, node.operand(1), 32, 63),
        _ => within(selector, value, i32::MIN.into(), i32::MAX.into()),
    }
}

/// Whether an `i64` is the zero extension of its low 32 bits.
pub fn unsigned_word(selector: &Selector, value: Value) -> bool {
    let node = selector.node(value);
    match node.opcode {
        Opcode::ZExt => true,
        Opcode::And => within(selector, node.operand(1), 0, u32::MAX.into()),
        Opcode::LShr => within(selector, node.operand(1), 32, 63),
        _ => within(selector, value, 0, u32::MAX.into()),
    }
}

pub fn phi(selector: &Selector, value: Value) -> bool {
    selector.node(value).opcode == Opcode::Phi
}

/// Whether a constant has just this many low bits set.
pub fn low_mask(selector: &Selector, value: Value, bits: u32) -> bool {
    selector.function.constant(value) == Some((1 << bits) - 1)
}

/// Whether two constant amounts add up to the width of a lane.
pub fn complements(selector: &Selector, amount: Value, other: Value) -> bool {
    let bits = i64::from(selector.node(amount).ty.element_bits());
    let both = selector
        .function
        .constant(amount)
        .zip(selector.function.constant(other));
    both.is_some_and(|(amount, other)| (1..bits).contains(&amount) && other == bits - amount)
}

/// Whether adding `half` rounds a shift by `amount`, which is a constant of at most `most`.
pub fn rounded_by(selector: &Selector, amount: Value, half: Value, most: i64) -> bool {
    let amount = selector
        .function
        .constant(amount)
        .filter(|it| (1..=most).contains(it));
    amount.is_some_and(|amount| selector.function.constant(half) == Some(1 << (amount - 1)))
}
