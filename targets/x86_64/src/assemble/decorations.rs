//! AVX-512's masks, broadcasts and rounding modes, and which of them a row allows.

use std::mem::replace;

use rcc_assembler::{Assembler, Cursor, Result, lossy};

use super::operand::{Instruction, Written};
use super::register::{self, Class};
use super::settings::Settings;
use crate::emit::vex::{Decorations, ROUNDING_NAMES, Rounding};
use crate::instructions::{Bank, Kind, Row, Scheme};

/// The value of `Form::length` for 512 bits.
const FULL_LENGTH: u8 = 2;

/// Reads any words in braces, which belong to the operand before them. Returns whether there were
/// some.
#[inline]
pub fn read<'a>(
    assembler: &Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
    settings: &Settings,
) -> Result<bool> {
    if cursor.peek() != Some(b'{') {
        return Ok(false);
    }
    let before = instruction.decorations;
    while cursor.eat(b'{') {
        if !read_word(assembler, cursor, instruction, settings)? {
            return Err("a vector operation is given twice".into());
        }
        cursor.expect(b'}')?;
    }
    let after = instruction.decorations;
    let is_destination = match settings.is_intel {
        true => instruction.operands.len() == 1,
        false => cursor.is_at_end(),
    };
    if (after.mask, after.zeroes) != (before.mask, before.zeroes) && !is_destination {
        return Err("only the destination can have a mask".into());
    }
    if after.broadcasts != before.broadcasts
        && !matches!(instruction.operands.last(), Some(Written::Memory(_)))
    {
        return Err("only memory can be broadcast".into());
    }
    instruction.is_decorated = true;
    Ok(true)
}

/// Returns whether the word is the first of its kind.
fn read_word<'a>(
    assembler: &Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
    settings: &Settings,
) -> Result<bool> {
    let decorations = &mut instruction.decorations;
    if let Some(mask) = register::take_operand(assembler, cursor, settings)? {
        if mask.class != Class::Special(Bank::Mask) || mask.number == 0 {
            return Err("a mask must be one of k1 to k7".into());
        }
        return Ok(replace(&mut decorations.mask, mask.number) == 0);
    }
    let text = lossy(cursor.take_while(|byte| byte != b'}'))
        .trim()
        .to_lowercase();
    let rounding = match (&*text, ROUNDING_NAMES.iter().position(|mode| *mode == text)) {
        (_, Some(mode)) => Rounding::Mode(mode as u8),
        ("sae", _) => Rounding::Quiet,
        ("z", _) => return Ok(!replace(&mut decorations.zeroes, true)),
        _ if let Some(Ok(count)) = text.strip_prefix("1to").map(str::parse) => {
            decorations.broadcasts = true;
            return Ok(instruction.broadcast_count.replace(count).is_none());
        }
        _ => return Err(format!("unknown vector operation: `{{{text}}}'")),
    };
    Ok(decorations.rounding.replace(rounding).is_none())
}

/// Whether the row allows what was written in braces.
#[inline]
pub fn allows(row: &Row, instruction: &Instruction) -> bool {
    let decorations = instruction.decorations;
    if row.form.scheme != Scheme::Evex {
        return !instruction.is_decorated && !decorations.broadcasts;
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
    let has_control = match rounding {
        Rounding::Quiet => form.may_be_quiet,
        Rounding::Mode(_) => form.rounds,
    };
    has_control && (form.length == FULL_LENGTH || form.has_one_length)
}
