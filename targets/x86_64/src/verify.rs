//! Which operands the fields of a row can take. Selection makes no others, but machine IR may have
//! been edited.

use std::ops::Range;

use rcc_assembler::ExtensionSet;
use rcc_codegen::machine::{MachineOpcode, Modifier, Operand};

use crate::instructions::{
    Bank, CONDITION_NAMES, FINDGOT, Kind, Row, SELECT80, evex, immediate, row, x87_conditional_move,
};
use crate::registers::{FS, GS, K1, RSP, SEGMENT_NAMES, ST0, ST7};

// The numbers of the registers that the compiler may name.
const INTEGERS: Range<u32> = 0..16;
const VECTORS: Range<u32> = 16..48;
const MASKS: Range<u32> = 48..56;

pub fn takes(opcode: MachineOpcode, operands: &[Operand], enabled: ExtensionSet) -> bool {
    if !row(opcode).is_pseudo && evex::is_needed(opcode, operands) {
        let further = evex::decorations(opcode, operands);
        if !evex::evex_row(opcode, enabled).is_some_and(|long| has_room_for(long, further)) {
            return false;
        }
    }
    // Its temporary becomes an index.
    if opcode == FINDGOT && operands[1].register() == Some(RSP) {
        return false;
    }
    if let (SELECT80, &[_, _, _, Operand::Immediate(condition), ..]) = (opcode, operands)
        && x87_conditional_move(condition).is_none()
    {
        return false;
    }
    row(opcode)
        .fields
        .iter()
        .all(|field| fits(field.kind, &operands[field.position.into()..]))
}

/// Whether an EVEX row can express these decorations.
fn has_room_for(long: &Row, decorations: &[Operand]) -> bool {
    let Some((&bits, masking)) = decorations.split_first() else {
        return true;
    };
    let form = &long.form;
    let allowed = [
        (evex::ZEROES, !masking.is_empty()),
        (evex::BROADCASTS, form.broadcasts),
        (evex::QUIET, form.may_be_quiet),
        (evex::ROUNDS, form.rounds),
    ];
    let has_right_masking = match *masking {
        [] => true,
        [mask] => is_among(mask, K1.0..MASKS.end),
        [mask, others] => is_among(mask, K1.0..MASKS.end) && is_among(others, VECTORS),
        _ => false,
    };
    has_right_masking
        && (masking.is_empty() || !form.is_unmasked)
        && allowed
            .iter()
            .all(|&(bit, is_allowed)| is_allowed || immediate(bits) & bit == 0)
}

fn fits(kind: Kind, parts: &[Operand]) -> bool {
    match (kind, parts) {
        (Kind::Fixed(_), _) => true,
        (Kind::Integer(_) | Kind::IndirectRegister(_), &[register, ..])
        | (Kind::IntegerOrMemory(..), &[register, _, Operand::None, ..]) => {
            is_among(register, INTEGERS)
        }
        (Kind::Vector(_), &[register, ..])
        | (Kind::VectorOrMemory(..), &[register, _, Operand::None, ..]) => {
            is_among(register, VECTORS)
        }
        (
            Kind::Memory(_)
            | Kind::IndirectMemory(_)
            | Kind::IntegerOrMemory(..)
            | Kind::VectorOrMemory(..),
            _,
        ) => is_address(parts, INTEGERS),
        (Kind::Gathered(..), _) => parts[1] != Operand::None && is_address(parts, VECTORS),
        (Kind::Special(Bank::Segment), &[register, ..]) => {
            is_among(register, 0..SEGMENT_NAMES.len() as u32)
        }
        (Kind::Special(Bank::Mask), &[register, ..]) => is_among(register, MASKS),
        (Kind::Special(_), &[register, ..]) => is_among(register, 0..8),
        (Kind::FlatStackRegister, &[register, ..]) => is_among(register, ST0.0..ST7.0 + 1),
        (Kind::StackPosition, [Operand::Immediate(0..8), ..]) => true,
        (Kind::Condition, &[Operand::Immediate(code), ..]) => {
            (code as usize) < CONDITION_NAMES.len()
        }
        (Kind::Immediate(_), [Operand::Immediate(_), ..]) => true,
        (Kind::Immediate(bytes), [Operand::Address { modifier, .. }, ..]) => match modifier {
            Modifier::Absolute => bytes >= 4,
            Modifier::GotOffset | Modifier::GotEntryOffset | Modifier::GotDistance => bytes == 8,
            _ => false,
        },
        (Kind::Label, [Operand::Block(_) | Operand::Address { .. }, ..]) => true,
        _ => false,
    }
}

/// Whether the operand is a register among `numbers`, or a virtual one that may become so.
fn is_among(operand: Operand, numbers: Range<u32>) -> bool {
    operand
        .register()
        .is_some_and(|register| register.as_virtual().is_some() || numbers.contains(&register.0))
}

/// Whether the parts make an address that can be encoded, with any index among `indices`.
fn is_address(parts: &[Operand], indices: Range<u32>) -> bool {
    let [
        base,
        index,
        Operand::Immediate(1 | 2 | 4 | 8),
        displacement,
        ..,
    ] = *parts
    else {
        return false;
    };
    let has_index = index != Operand::None;
    let has_right_base = match (base, displacement) {
        (
            Operand::Slot(_) | Operand::None | Operand::Register(FS | GS, _),
            Operand::Immediate(_),
        ) => true,
        (
            Operand::None,
            Operand::Address {
                modifier: Modifier::Absolute,
                ..
            },
        ) => has_index,
        (Operand::None, _) => !has_index,
        _ => is_among(base, INTEGERS),
    };
    let has_right_displacement = match displacement {
        Operand::Immediate(offset) => i32::try_from(offset).is_ok(),
        _ => matches!(displacement, Operand::Address { .. } | Operand::Block(_)),
    };
    has_right_base
        && has_right_displacement
        && (!has_index || is_among(index, indices) && index.register() != Some(RSP))
}
