//! Encodes and prints the operands of SVE and SME.

use std::fmt::{self, Write};

use rcc_codegen::machine::Operand;

use super::encode::place;
use crate::instructions::scalable::{self, FIRST_SELECTOR, Index, Notation, Numbers, Scalable};
use crate::instructions::{Field, immediate};
use crate::registers::{ZR, number};

/// The number of an operand that its row makes a register.
fn register(operand: Operand) -> u32 {
    number(operand.register().expect("the operand is a register"))
}

/// The bits of one field, given all the operands of its instruction.
#[inline(never)]
pub fn encode(kind: Scalable, field: &Field, operands: &[Operand]) -> u32 {
    let parts = &operands[field.position.into()..];
    let bits = match kind {
        Scalable::Register(_)
        | Scalable::List { .. }
        | Scalable::Base { .. }
        | Scalable::Index(_) => register(parts[0]),
        Scalable::Copy { position } => register(operands[usize::from(position)]),
        Scalable::Repeated { .. } | Scalable::RepeatedOffset { .. } => 0,
        Scalable::Number(numbers, _) => numbers.encode(immediate(parts[0])),
        Scalable::Either(_, second) => u32::from(immediate(parts[0]) as u64 == second.to_bits()),
        Scalable::ShiftedByte { .. } => {
            u32::from(immediate(parts[1]) != 0) << 8 | u32::from(immediate(parts[0]) as u8)
        }
        Scalable::Logical { bits, usage } => scalable::logical(immediate(parts[0]), bits, usage)
            .expect("an immediate is chosen to fit its field"),
        Scalable::Tile(_) | Scalable::TileSet => immediate(parts[0]) as u32,
        Scalable::Selection { mask, .. } => {
            let offset = Numbers::unsigned(mask).encode(immediate(parts[1]));
            return place(register(parts[0]) - FIRST_SELECTOR, field.place) | offset;
        }
    };
    place(bits, field.place)
}

/// Whether a comma or a tab comes before such an operand.
pub fn is_separate(kind: Scalable) -> bool {
    !matches!(
        kind,
        Scalable::Copy { .. } | Scalable::Number(_, Notation::Lane) | Scalable::Selection { .. }
    )
}

/// Writes one field, given all the operands of its instruction.
pub fn print(
    kind: Scalable,
    field: &Field,
    operands: &[Operand],
    text: &mut String,
) -> fmt::Result {
    let parts = &operands[field.position.into()..];
    match kind {
        Scalable::Register(registers) => name(registers.letter, parts[0], registers.suffix, text),
        Scalable::Repeated { letter, suffix } => name(letter, operands[0], suffix, text),
        Scalable::Copy { .. } => Ok(()),
        Scalable::List { suffix, count } => {
            let member = |index| format!("z{}{suffix}", (register(parts[0]) + index) % 32);
            let members: Vec<_> = (0..count.into()).map(member).collect();
            write!(text, "{{ {} }}", members.join(", "))
        }
        Scalable::Base { suffix } => write!(text, "[z{}{suffix}", register(parts[0])),
        Scalable::Index(index) => print_index(index, parts[0], text),
        Scalable::Number(_, notation) => print_number(notation, immediate(parts[0]), text),
        Scalable::Either(..) => write!(text, "#{:?}", f64::from_bits(immediate(parts[0]) as u64)),
        Scalable::ShiftedByte { .. } => match [parts[0], parts[1]].map(immediate) {
            [byte, 0] => write!(text, "#{byte}"),
            [byte, shift] => write!(text, "#{byte}, lsl #{shift}"),
        },
        Scalable::Logical { bits, .. } => {
            let element = immediate(parts[0]) as u64 & u64::MAX >> (64 - bits);
            write!(text, "#{element:#x}")
        }
        Scalable::Tile(tile) if tile.suffix.is_empty() => text.write_str("za"),
        Scalable::Tile(tile) => {
            let opening = if tile.is_listed { "{" } else { "" };
            write!(text, "{opening}za{}", immediate(parts[0]))?;
            text.extend(tile.view.map(char::from));
            text.write_str(tile.suffix)
        }
        Scalable::Selection { closing, .. } => {
            let offset = immediate(parts[1]);
            write!(text, "[w{}, {offset}]{closing}", register(parts[0]))
        }
        Scalable::RepeatedOffset { position } => {
            let offset = immediate(operands[usize::from(position)]);
            print_number(Notation::Vectors, offset, text)
        }
        Scalable::TileSet => {
            let tiles = (0..8).filter(|tile| immediate(parts[0]) >> tile & 1 != 0);
            let names: Vec<_> = tiles.map(|tile| format!("za{tile}.d")).collect();
            write!(text, "{{{}}}", names.join(", "))
        }
    }
}

fn name(letter: u8, operand: Operand, suffix: &str, text: &mut String) -> fmt::Result {
    let letter = char::from(letter);
    match operand.register() {
        Some(ZR) => write!(text, "{letter}zr"),
        _ => write!(text, "{letter}{}{suffix}", register(operand)),
    }
}

fn print_index(index: Index, operand: Operand, text: &mut String) -> fmt::Result {
    match index.element {
        Some(element) => write!(text, "z{}.{}", register(operand), char::from(element))?,
        None => name(b'x', operand, "", text)?,
    }
    match (index.modifier, index.shift) {
        ("lsl", 0) => write!(text, "]"),
        (extension, 0) => write!(text, ", {extension}]"),
        (modifier, shift) => write!(text, ", {modifier} #{shift}]"),
    }
}

fn print_number(notation: Notation, value: i64, text: &mut String) -> fmt::Result {
    match notation {
        Notation::Lane => write!(text, "[{value}]"),
        Notation::Bytes => write!(text, "#{value}]"),
        Notation::Vectors => write!(text, "#{value}, mul vl]"),
        Notation::Multiplier => write!(text, "mul #{value}"),
        Notation::Plain | Notation::Pattern | Notation::Prefetch => {
            match notation.names().get(value as usize) {
                Some(name) if !name.is_empty() => text.write_str(name),
                _ => write!(text, "#{value}"),
            }
        }
    }
}
