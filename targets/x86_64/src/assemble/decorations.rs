//! AVX-512's masks, broadcasts and rounding modes, and which of them a row allows.

use rcc_assembler::{Cursor, Result, lossy};

use super::operand::{Instruction, Written};
use super::register::Class;
use crate::emit::vex::{Decorations, Rounding};
use crate::instructions::{Kind, Row, Scheme};

/// The value of `Form::length` for 512 bits.
const FULL_LENGTH: u8 = 2;

/// Reads any words in braces. Returns whether there were some.
#[inline]
pub fn read(cursor: &mut Cursor, instruction: &mut Instruction) -> Result<bool> {
    let found = cursor.peek() == Some(b'{');
    while cursor.eat(b'{') {
        read_word(cursor, instruction)?;
    }
    Ok(found)
}

fn read_word(cursor: &mut Cursor, instruction: &mut Instruction) -> Result<()> {
    const MODES: [&str; 4] = ["rn-sae", "rd-sae", "ru-sae", "rz-sae"];
    let text = lossy(cursor.take_while(|byte| byte != b'}'));
    let text = text.trim().trim_start_matches('%').to_lowercase();
    let decorations = &mut instruction.decorations;
    let is_repeated = match (text.as_bytes(), MODES.iter().position(|mode| *mode == text)) {
        (_, Some(mode)) => decorations
            .rounding
            .replace(Rounding::Mode(mode as u8))
            .is_some(),
        (b"sae", _) => decorations.rounding.replace(Rounding::Quiet).is_some(),
        (b"z", _) => std::mem::replace(&mut decorations.zeroes, true),
        ([b'k', number @ b'1'..=b'7'], _) => {
            std::mem::replace(&mut decorations.mask, number - b'0') != 0
        }
        ([b'1', b't', b'o', ..], _) if let Ok(count) = text[3..].parse() => {
            decorations.broadcasts = true;
            instruction.broadcast_count.replace(count).is_some()
        }
        _ => return Err(format!("unknown vector operation: `{{{text}}}'")),
    };
    if is_repeated {
        return Err(format!("duplicated `{{{text}}}'"));
    }
    instruction.is_decorated = true;
    cursor.expect(b'}')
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
