//! Which operands the fields of a row can take. Selection makes no others, but machine IR may have
//! been edited.

use rcc_codegen::machine::Operand::{Address, Block, Immediate, Register, Slot};
use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::target::Reach;

use crate::emit::relocations::find_relocation;
use crate::emit::{encode, expand};
use crate::instructions::immediates::{Extend, is_offset};
use crate::instructions::scalable::{Notation, Scalable, logical, shifted_byte};
use crate::instructions::*;

const MODERATE: u64 = 1 << 40;

pub fn takes(opcode: MachineOpcode, operands: &[Operand]) -> bool {
    if !row(opcode).is_pseudo {
        return real_row_takes(opcode, operands);
    }
    if opcode == OFFSET {
        return matches!(*operands, [_, Register(..) | Slot(_), Immediate(bytes), ..] if is_moderate(bytes));
    }
    let mut all_fit = true;
    can_expand(opcode, operands) && {
        expand::expand(opcode, operands, Reach::Short, |opcode, operands| {
            all_fit &= real_row_takes(opcode, operands)
        });
        all_fit
    }
}

/// An expansion of edited code may hand this any number as the opcode.
fn real_row_takes(opcode: MachineOpcode, operands: &[Operand]) -> bool {
    let is_real = opcode.0 >= MachineOpcode::FIRST_OF_TARGET
        && DESCRIPTIONS
            .get(usize::from(opcode.0))
            .is_some_and(|it| it.roles.len() <= operands.len())
        && !row(opcode).is_pseudo;
    is_real
        && row(opcode).fields.iter().all(|field| {
            fits(field, &operands[field.position.into()..])
                || is_scalable_slot(opcode, field, operands)
        })
}

/// Whether the field is the base of an access whose offset counts vectors, and has a slot.
fn is_scalable_slot(opcode: MachineOpcode, field: &Field, operands: &[Operand]) -> bool {
    let last = row(opcode).fields.last().map(|it| it.kind);
    matches!(field.kind, Kind::Register("[x", ""))
        && matches!(
            last,
            Some(Kind::Scalable(Scalable::Number(_, Notation::Vectors)))
        )
        && matches!(operands[usize::from(field.position)], Slot(_))
}

/// The passes know nothing of the array of SME.
fn fits_scalable(kind: Scalable, parts: &[Operand]) -> bool {
    match (kind, parts) {
        (Scalable::Repeated { .. } | Scalable::Copy { .. }, _) => true,
        (
            Scalable::Register(_)
            | Scalable::List { .. }
            | Scalable::Base { .. }
            | Scalable::Index(_),
            [Register(..), ..],
        ) => true,
        (Scalable::Number(numbers, _), &[Immediate(value), ..]) => numbers.contains(value),
        (Scalable::Either(first, second), &[Immediate(bits), ..]) => {
            [first, second].map(f64::to_bits).contains(&(bits as u64))
        }
        (
            Scalable::ShiftedByte { bits, is_signed },
            &[Immediate(byte @ -128..256), Immediate(shift @ (0 | 8)), ..],
        ) => shifted_byte(byte << shift, shift as u8, bits, is_signed) == Some(byte),
        (Scalable::Logical { bits, usage }, &[Immediate(value), ..]) => {
            logical(value, bits, usage).is_some()
        }
        _ => false,
    }
}

/// Whether a pseudo row can be expanded. This looks only at what the expansion reads. What it
/// passes on is checked where it arrives.
fn can_expand(opcode: MachineOpcode, operands: &[Operand]) -> bool {
    match (opcode, operands) {
        (CONSTW | CONSTX, _) => matches!(operands, [_, Immediate(_), ..]),
        (SWAPLOOP, _) => matches!(operands, [_, _, _, Immediate(0..4), ..]),
        (CASLOOP, _) => matches!(operands, [_, _, _, _, Immediate(0..4), ..]),
        (UPDATELOOP, [_, _, _, _, Immediate(operation), Immediate(0..4), ..]) => {
            (0..UPDATES.len() as i64).contains(operation)
        }
        (UPDATELOOP, _) => false,
        (ADDRESS | POOLS | POOLD | POOLQ, _) => {
            matches!(operands, [_, Address { .. } | Block(_), ..])
        }
        (TLSDESC | CHECKTAG, _) => matches!(operands, [Address { .. }, ..]),
        _ => {
            let mut untyped = row(opcode)
                .fields
                .iter()
                .filter(|field| matches!(field.kind, Kind::Fixed(_)));
            untyped.all(|field| matches!(operands[usize::from(field.position)], Immediate(_)))
        }
    }
}

/// Whether a number is so small that no sum or shift in an encoder overflows.
fn is_moderate(number: i64) -> bool {
    number.unsigned_abs() < MODERATE
}

fn fits(field: &Field, parts: &[Operand]) -> bool {
    use Kind::{
        ByteMask, Deposited, Extracted, Float, Halfword, High, InvertedLogical, Logical, Low, Page,
    };
    if let Kind::Scalable(kind) = field.kind {
        return fits_scalable(kind, parts);
    }
    match (field.kind, parts[0]) {
        (Kind::Memory(size), _) => is_address(size, parts),

        (
            Kind::Register(..)
            | Kind::RegisterOrStack(_)
            | Kind::Step
            | Kind::Pair(_)
            | Kind::Distinct(..)
            | Kind::Octet
            | Kind::List(..),
            operand,
        ) => {
            matches!(operand, Register(..))
        }
        (
            Kind::Target(_) | Kind::Unsigned(16) | Page | Low | High,
            target @ (Block(_) | Address { .. }),
        ) => find_relocation(field.kind, target).is_some(),
        (Page | Low | High, _) => false,
        (Extracted(_) | Deposited(_), _) if !matches!(parts[1], Immediate(1..=64)) => false,
        (kind, Immediate(value)) => {
            let is_bit_pattern = matches!(
                kind,
                Logical(_) | InvertedLogical(_) | Halfword { .. } | ByteMask | Float
            );
            (is_bit_pattern || is_moderate(value))
                && encode::constant(field, value, parts).is_some()
        }
        _ => false,
    }
}

fn is_address(size: u8, parts: &[Operand]) -> bool {
    match parts[..3] {
        [Slot(_), Operand::None, Immediate(offset)] => is_moderate(offset),
        [Register(..), Operand::None, Immediate(offset)] => is_offset(offset, size),
        [Register(..), Operand::None, low @ Address { .. }] => {
            find_relocation(Kind::Memory(size), low).is_some()
        }
        [Register(..), Register(..), Immediate(extend)] => {
            Extend::unpack(extend).0 < Extend::NAMES.len()
        }
        _ => false,
    }
}
