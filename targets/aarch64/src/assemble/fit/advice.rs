//! Says what the fields of SVE and SME expect, for error messages.

use super::Fitted;
use crate::assemble::Rows;
use crate::assemble::items::Item;
use crate::instructions::Kind;
use crate::instructions::scalable::{Index, Notation, Numbers, Registers, Scalable, is_scalable};

/// Says what would fit at the item `furthest`, where the best of these rows gave up. Only scalable
/// rows are described.
pub fn advice(rows: Rows, items: &[Item], furthest: usize) -> String {
    /// A longer list would not help.
    const MAX_CHOICES: usize = 6;
    let is_constant = matches!(items.get(furthest), Some(Item::Number(_) | Item::Float(_)));
    let mut choices = Vec::new();
    for &opcode in rows.iter().filter(|&&opcode| is_scalable(opcode)) {
        let misfit = Fitted::new(items).search(&[opcode]).err();
        let misfit = misfit.filter(|misfit| misfit.furthest == furthest);
        let kind = misfit.and_then(|misfit| Some(misfit.field?.kind));
        let kind = kind.filter(|&kind| !is_constant || takes_constant(kind));
        let choice = kind.and_then(expectation);
        choices.extend(choice.filter(|choice| !choices.contains(choice)));
    }
    match choices.len() {
        1..=MAX_CHOICES => format!(": expected {}", choices.join("; or ")),
        _ => String::new(),
    }
}

fn takes_constant(kind: Kind) -> bool {
    use Scalable::{Either, Logical, Number, RepeatedOffset, ShiftedByte};
    matches!(
        kind,
        Kind::Unsigned(_)
            | Kind::Float
            | Kind::Fixed(_)
            | Kind::Scalable(
                Number(..)
                    | Either(..)
                    | ShiftedByte { .. }
                    | Logical { .. }
                    | RepeatedOffset { .. }
            )
    )
}

/// What a field of this kind takes.
fn expectation(kind: Kind) -> Option<String> {
    let kind = match kind {
        Kind::Scalable(kind) => kind,
        Kind::Register("[x", _) => return Some("an address with a scalar base".into()),
        Kind::Register(letter, "") => return Some(format!("{letter}N")),
        Kind::RegisterOrStack("w") => return Some("wN or wsp".into()),
        Kind::RegisterOrStack(_) => return Some("xN or sp".into()),
        Kind::Unsigned(bits) => Scalable::Number(Numbers::unsigned(!(!0 << bits)), Notation::Plain),
        Kind::Float => return Some("a floating-point constant that 8 bits can hold".into()),
        Kind::Fixed(text) => return Some(text.into()),
        _ => return None,
    };
    Some(match kind {
        Scalable::Register(Registers {
            letter,
            suffix,
            count,
            ..
        }) => {
            let letter = char::from(letter);
            format!("{letter}0{suffix} to {letter}{}{suffix}", count - 1)
        }
        Scalable::Repeated { letter, suffix } => {
            let letter = char::from(letter);
            format!("the register of operand 1 as {letter}N{suffix}")
        }
        Scalable::Copy { .. } => return None,
        Scalable::List { suffix, count } => format!("a list of {count} zN{suffix}"),
        Scalable::Base { suffix } => format!("an address with the base zN{suffix}"),
        Scalable::Index(index) => expected_index(index),
        Scalable::Number(numbers, notation) => expected_number(numbers, notation),
        Scalable::Either(first, second) => format!("{first:?} or {second:?}"),
        Scalable::ShiftedByte { bits, is_signed } => {
            let range = if is_signed { "-128 to 127" } else { "0 to 255" };
            let shift = if bits > 8 { ", or 256 times that" } else { "" };
            format!("{range}{shift}")
        }
        Scalable::Logical { .. } => "a logical immediate".into(),
        Scalable::Tile(tile) if tile.suffix.is_empty() => "za".into(),
        Scalable::Tile(tile) => {
            let view: String = tile.view.map(char::from).into_iter().collect();
            let braces = if tile.is_listed { " in braces" } else { "" };
            let suffix = tile.suffix;
            format!(
                "za0{view}{suffix} to za{}{view}{suffix}{braces}",
                tile.count - 1
            )
        }
        Scalable::Selection { mask, .. } => {
            let (_, greatest) = Numbers::unsigned(mask).limits();
            format!("[w12 to w15, 0 to {greatest}]")
        }
        Scalable::RepeatedOffset { .. } => "the offset of operand 1".into(),
        Scalable::TileSet => "a list of tiles".into(),
    })
}

fn expected_index(index: Index) -> String {
    let register = match index.element {
        Some(element) => format!("zN.{}", char::from(element)),
        None => "xN".into(),
    };
    match (index.modifier, index.shift) {
        ("lsl", 0) => register,
        (extension, 0) => format!("`{register}, {extension}'"),
        (modifier, shift) => format!("`{register}, {modifier} #{shift}'"),
    }
}

fn expected_number(numbers: Numbers, notation: Notation) -> String {
    let (least, greatest) = numbers.limits();
    let range = match numbers.step.abs() {
        1 => format!("{least} to {greatest}"),
        step => format!("{least} to {greatest} in steps of {step}"),
    };
    match notation {
        Notation::Plain | Notation::Bytes => range,
        Notation::Lane => format!("a lane from {range}"),
        Notation::Vectors => format!("{range} with `mul vl'"),
        Notation::Multiplier => format!("`mul' and {range}"),
        Notation::Pattern => format!("a pattern or {range}"),
        Notation::Prefetch => format!("a prefetch operation or {range}"),
    }
}
