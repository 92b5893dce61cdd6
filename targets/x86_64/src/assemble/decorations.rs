//! Which of AVX-512's masks, broadcasts and rounding modes a row allows.

use super::operand::{Instruction, Written};
use super::register::Class;
use crate::emit::vex::{Decorations, Rounding};
use crate::instructions::{Field, Kind, Row, Scheme};

/// The value of `Form::length` for 512 bits.
const FULL_LENGTH: u8 = 2;

/// Whether the row allows what was written in braces.
#[inline]
pub fn allows(row: &Row, instruction: &Instruction) -> bool {
    let decorations = instruction.decorations;
    if row.form.scheme != Scheme::Evex {
        return decorations == Decorations::default();
    }
    let has_memory = instruction
        .operands
        .iter()
        .any(|operand| matches!(operand, Written::Memory(_)));
    allows_mask(row, instruction)
        && (!decorations.broadcasts || row.form.broadcasts && has_memory)
        && decorations
            .rounding
            .is_none_or(|rounding| !has_memory && allows_rounding(row, rounding))
}

/// A gather or a scatter must have a mask. Only a vector register can have its other lanes zeroed.
fn allows_mask(row: &Row, instruction: &Instruction) -> bool {
    let Decorations { mask, zeroes, .. } = instruction.decorations;
    let is_gather = row
        .fields
        .iter()
        .any(|field| matches!(field.kind, Kind::Gathered(..)));
    if mask == 0 {
        return !is_gather && !zeroes;
    }
    let writes_vector = match instruction.operands.first() {
        Some(Written::Register(register)) => matches!(register.class, Class::Vector(_)),
        _ => false,
    };
    !row.form.is_unmasked && (!zeroes || writes_vector && !is_gather)
}

/// The mode takes the bits of the vector length, so the length must go without saying.
fn allows_rounding(row: &Row, rounding: Rounding) -> bool {
    let form = &row.form;
    let is_narrow = |field: &Field| {
        matches!(
            field.kind,
            Kind::VectorOrMemory(16, ..16) | Kind::IntegerOrMemory(..)
        )
    };
    let is_scalar = row.fields.iter().any(is_narrow) && !form.broadcasts;
    let has_control = match rounding {
        Rounding::Quiet => form.may_be_quiet,
        Rounding::Mode(_) => form.rounds,
    };
    has_control && (form.length == FULL_LENGTH || is_scalar)
}
