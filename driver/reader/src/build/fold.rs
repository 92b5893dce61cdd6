//! Evaluates a constant expression in a variable's initializer, where no code can compute it.
//!
//! LLVM folds what it can while it builds a constant, so its own output seldom needs this, but text
//! that a front end or a person wrote does. An expression that depends on an address is left as it
//! is, unless the answer is the same wherever the symbol lies. An undefined operand counts as zero.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use rcc_ir::{Condition, Linkage, Module, Opcode, SymbolId, SymbolKind, Type};
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, FloatConvert};

use super::floats::with_format;
use crate::module::{Constant, Form, SourceType, fit_limbs};

/// Folds a scalar or a vector as far as possible.
pub fn fold(constant: &Constant, module: &Module) -> Constant {
    let ty = constant.ty;
    let fold_all = |parts: &[Constant]| {
        parts
            .iter()
            .map(|part| fold(part, module))
            .collect::<Vec<_>>()
    };
    match &constant.form {
        Form::Elements(lanes) => Constant {
            ty,
            form: Form::Elements(fold_all(lanes)),
        },
        Form::Operation(opcode, operands) => {
            let operands = fold_all(operands);
            let folded = match opcode {
                Opcode::Bitcast => reinterpret(&operands[0], ty),
                Opcode::ExtractLane | Opcode::InsertLane | Opcode::Shuffle => {
                    move_lanes(*opcode, &operands, ty)
                }
                _ => by_lanes(&operands, ty, |operands, ty| {
                    operate(*opcode, operands, ty, module)
                }),
            };
            folded.unwrap_or(Constant {
                ty,
                form: Form::Operation(*opcode, operands),
            })
        }
        Form::Comparison(condition, operands) => {
            let test = |operands: &[Constant], ty| {
                let holds = compare(*condition, &operands[0], &operands[1], module)?;
                Some(Constant::integer(ty, holds.into()))
            };
            by_lanes(&fold_all(operands), ty, test).unwrap_or_else(|| constant.clone())
        }
        _ => constant.clone(),
    }
}

/// Applies `scalar` to the operands, or to each of their lanes.
fn by_lanes(
    operands: &[Constant],
    ty: SourceType,
    scalar: impl Fn(&[Constant], SourceType) -> Option<Constant>,
) -> Option<Constant> {
    if !ty.lowered().is_vector() {
        return scalar(operands, ty);
    }
    from_lanes(ty, |index| {
        let lanes: Option<Vec<_>> = operands.iter().map(|operand| operand.lane(index)).collect();
        scalar(&lanes?, ty.vector(0))
    })
}

fn from_lanes(ty: SourceType, lane: impl Fn(usize) -> Option<Constant>) -> Option<Constant> {
    let lanes: Option<Vec<_>> = (0..ty.lowered().lanes() as usize).map(lane).collect();
    Some(Constant {
        ty,
        form: Form::Elements(lanes?),
    })
}

fn move_lanes(opcode: Opcode, operands: &[Constant], ty: SourceType) -> Option<Constant> {
    let count = operands[0].ty.lowered().lanes() as usize;
    // An index beyond the lanes gives poison, for which any lane will do.
    let position = |index: &Constant| Some(usize::try_from(unsigned(index)?).unwrap_or(0));
    match (opcode, operands) {
        (Opcode::ExtractLane, [vector, index]) => vector.lane(position(index)? % count),
        (Opcode::InsertLane, [vector, new, index]) => {
            let replaced = position(index)?;
            from_lanes(ty, |index| {
                if index == replaced {
                    Some(new.clone())
                } else {
                    vector.lane(index)
                }
            })
        }
        (_, [first, second, mask]) => from_lanes(ty, |index| {
            let chosen = position(&mask.lane(index)?)?;
            if chosen < count {
                first.lane(chosen)
            } else {
                second.lane(chosen % count)
            }
        }),
        _ => None,
    }
}

fn reinterpret(source: &Constant, ty: SourceType) -> Option<Constant> {
    let [from, to] = [source.ty, ty].map(SourceType::lowered);
    let mut bits = BigInt::ZERO;
    for index in (0..from.lanes().max(1) as usize).rev() {
        bits = (bits << from.element_bits()) | unsigned(&source.lane(index)?)?;
    }
    let lane = |index: usize| {
        Some(literal(
            ty.vector(0),
            &bits >> (index * to.element_bits() as usize),
        ))
    };
    if to.is_vector() {
        from_lanes(ty, lane)
    } else {
        lane(0)
    }
}

/// Folds an operation on scalars. If it involves an address, it stays an operation, for the linker
/// to finish.
fn operate(
    opcode: Opcode,
    operands: &[Constant],
    ty: SourceType,
    module: &Module,
) -> Option<Constant> {
    let number = match (opcode, operands) {
        (Opcode::Select, [condition, yes, no]) => {
            return Some(if unsigned(condition)? == BigInt::ZERO {
                no.clone()
            } else {
                yes.clone()
            });
        }
        (
            Opcode::And,
            [
                Constant {
                    form: Form::Address(symbol, offset),
                    ..
                },
                mask,
            ],
        ) => {
            let alignment = BigInt::from(module.symbols[*symbol].alignment);
            unsigned(mask)
                .filter(|mask| *mask < alignment)
                .map(|mask| mask & BigInt::from(*offset))
        }
        (_, [operand]) => convert(opcode, operand, ty.lowered()),
        (_, [left, right]) => arithmetic(opcode, left, right),
        _ => None,
    };
    Some(match (number, operands) {
        (Some(number), _) => literal(ty, number),
        (None, [left, right]) => left.clone().combine(opcode, right.clone()),
        (None, _) => Constant {
            ty,
            form: Form::Operation(opcode, operands.to_vec()),
        },
    })
}

fn arithmetic(opcode: Opcode, left: &Constant, right: &Constant) -> Option<BigInt> {
    let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem | Opcode::AShr);
    let value = if is_signed { signed } else { unsigned };
    // A shift by the width or more gives poison, so any amount will do.
    let amount = u32::try_from(unsigned(right)?)
        .ok()
        .filter(|&amount| amount < left.ty.lowered().bits())
        .unwrap_or(0);
    let left = value(left)?;
    let right = value(right)?;
    Some(match opcode {
        Opcode::Add => left + right,
        Opcode::Sub => left - right,
        Opcode::Mul => left * right,
        Opcode::UDiv | Opcode::SDiv if right != BigInt::ZERO => left / right,
        Opcode::URem | Opcode::SRem if right != BigInt::ZERO => left % right,
        Opcode::And => left & right,
        Opcode::Or => left | right,
        Opcode::Xor => left ^ right,
        Opcode::Shl => left << amount,
        Opcode::LShr | Opcode::AShr => left >> amount,
        _ => return None,
    })
}

fn convert(opcode: Opcode, operand: &Constant, to: Type) -> Option<BigInt> {
    Some(match opcode {
        Opcode::Trunc | Opcode::ZExt => unsigned(operand)?,
        Opcode::SExt => signed(operand)?,
        Opcode::FNeg => unsigned(operand)? ^ (BigInt::from(1) << (to.bits() - 1)),
        Opcode::FpToSi => quad(operand)?.to_i128(128).value.into(),
        Opcode::FpToUi => quad(operand)?.to_u128(128).value.into(),
        Opcode::SiToFp => {
            with_format!(to, To => To::from_i128(signed(operand)?.try_into().ok()?).value.to_bits())?.into()
        }
        Opcode::UiToFp => {
            with_format!(to, To => To::from_u128(unsigned(operand)?.try_into().ok()?).value.to_bits())?.into()
        }
        Opcode::FpExt | Opcode::FpTrunc => {
            with_format!(to, To => To::to_bits(quad(operand)?.convert(&mut false).value))?.into()
        }
        _ => return None,
    })
}

fn compare(
    condition: Condition,
    left: &Constant,
    right: &Constant,
    module: &Module,
) -> Option<bool> {
    let order = match (&left.form, &right.form) {
        _ if condition.is_float() => quad(left)?.partial_cmp(&quad(right)?),
        (Form::Address(..), _) | (_, Form::Address(..)) => {
            Some(order_addresses(condition, left, right, module)?)
        }
        _ if condition.is_signed() => Some(signed(left)?.cmp(&signed(right)?)),
        _ => Some(unsigned(left)?.cmp(&unsigned(right)?)),
    };
    Some(condition.holds_for(order))
}

/// Returns an ordering of two addresses that gives the right answer for `condition`, unless the
/// answer depends on where the linker puts them.
fn order_addresses(
    condition: Condition,
    left: &Constant,
    right: &Constant,
    module: &Module,
) -> Option<Ordering> {
    let is_never_null = |symbol: SymbolId| {
        let symbol = &module.symbols[symbol];
        !symbol.is_absolute && (symbol.is_defined || symbol.linkage != Linkage::Weak)
    };
    let is_distinct = |symbol: SymbolId| {
        let symbol = &module.symbols[symbol];
        let takes_space = symbol.kind == SymbolKind::Function
            || symbol.kind == SymbolKind::Variable && symbol.size > 0;
        takes_space && symbol.linkage != Linkage::Weak && !symbol.is_address_insignificant
    };
    match (&left.form, &right.form) {
        _ if condition.is_signed() => None,
        (Form::Address(first, here), Form::Address(second, there)) if first == second => {
            Some(here.cmp(there))
        }
        (&Form::Address(first, 0), &Form::Address(second, 0)) => {
            (condition.is_equality() && is_distinct(first) && is_distinct(second))
                .then_some(Ordering::Less)
        }
        (&Form::Address(symbol, _), _) if right.as_integer() == Some(0) => {
            is_never_null(symbol).then_some(Ordering::Greater)
        }
        (_, &Form::Address(symbol, _)) if left.as_integer() == Some(0) => {
            is_never_null(symbol).then_some(Ordering::Less)
        }
        _ => None,
    }
}

/// The bits of a scalar, as an unsigned number.
fn unsigned(scalar: &Constant) -> Option<BigInt> {
    match &scalar.form {
        Form::Zero | Form::Undefined => Some(BigInt::ZERO),
        Form::Bits(limbs) => {
            let bytes: Vec<u8> = limbs.iter().flat_map(|limb| limb.to_le_bytes()).collect();
            Some(BigInt::from_bytes_le(Sign::Plus, &bytes))
        }
        _ => None,
    }
}

fn signed(scalar: &Constant) -> Option<BigInt> {
    let width = scalar.ty.lowered().bits();
    let bits = unsigned(scalar)?;
    Some(if bits.bit(u64::from(width) - 1) {
        bits - (BigInt::from(1) << width)
    } else {
        bits
    })
}

/// Widens a float of any type to quadruple precision, which is exact.
fn quad(scalar: &Constant) -> Option<Quad> {
    let bits = unsigned(scalar)?.try_into().ok()?;
    with_format!(scalar.ty.lowered(), Source => Source::from_bits(bits).convert(&mut false).value)
}

/// Makes a scalar from the low bits of `number`.
fn literal(ty: SourceType, number: BigInt) -> Constant {
    let wrapped = number & ((BigInt::from(1) << ty.lowered().bits()) - 1u8);
    Constant {
        ty,
        form: Form::Bits(fit_limbs(
            wrapped.iter_u64_digits().collect(),
            ty.lowered(),
            0,
        )),
    }
}
