//! Reads the fields of SVE and SME, and says what such a field expects.

use rcc_codegen::machine::{Operand, Register};

use super::{Fitted, require};
use crate::assemble::Rows;
use crate::assemble::items::Item;
use crate::assemble::scalable::ScalableItem;
use crate::assemble::words::Word;
use crate::instructions::scalable::{
    self, FIRST_SELECTOR, Index, Notation, Numbers, Registers, Scalable, Tile, is_scalable,
};
use crate::instructions::{Kind, immediate, row};
use crate::registers::{SP, ZR, number};

/// The pattern that stands for every element.
const ALL: i64 = 31;

pub fn keyword(notation: Notation, word: &Word) -> Option<i64> {
    let is_word = |name: &&str| !name.is_empty() && name.as_bytes() == word.text();
    Some(notation.names().iter().position(is_word)? as i64)
}

impl Fitted<'_> {
    /// Reads the items of one field, and sets its machine operands.
    #[inline(never)]
    pub(super) fn scalable(&mut self, kind: Scalable) -> Option<()> {
        let operand = match kind {
            Scalable::Register(registers) => Operand::used(self.one_of(registers)?),
            Scalable::Repeated { letter, suffix } => {
                let register = self.register(letter, suffix, SP)?;
                return require(self.operands[0].register() == Some(register));
            }
            Scalable::Copy { .. } => return Some(()),
            Scalable::List { suffix, count } => Operand::used(self.vector_list(suffix, count)?),
            Scalable::Base { suffix: wanted } => self.take_scalable(|item| match item {
                ScalableItem::Base(base, suffix) if suffix == wanted => Some(Operand::used(base)),
                _ => None,
            })?,
            Scalable::Index(index) => Operand::used(self.index(index)?),
            Scalable::Number(numbers, notation) => {
                let value = self.written_as(notation)?;
                Operand::Immediate(numbers.contains(value).then_some(value)?)
            }
            Scalable::Either(first, second) => {
                let value = self.float()?;
                require([first, second].map(f64::to_bits).contains(&(value as u64)))?;
                Operand::Immediate(value)
            }
            Scalable::ShiftedByte { bits, is_signed } => {
                let (byte, shift) = self.shifted_byte(bits, is_signed)?;
                self.put(Operand::Immediate(byte));
                Operand::Immediate(shift.into())
            }
            Scalable::Logical { bits, usage } => {
                let value = self.number()?;
                scalable::logical(value, bits, usage).map(|_| Operand::Immediate(value))?
            }
            Scalable::Tile(tile) => Operand::Immediate(self.tile(tile)?.into()),
            Scalable::Selection { mask, .. } => {
                let (selector, offset) = self.selection(Numbers::unsigned(mask))?;
                self.put(Operand::used(selector));
                Operand::Immediate(offset)
            }
            Scalable::RepeatedOffset { position } => {
                let offset = self.number().unwrap_or(0);
                self.is_in_vectors();
                require(offset == immediate(self.operands[usize::from(position)]))?;
                return self.closing("]");
            }
            Scalable::TileSet => self.take_scalable(|item| match item {
                ScalableItem::TileSet(set) => Some(Operand::Immediate(set.into())),
                _ => None,
            })?,
        };
        self.put(operand);
        Some(())
    }

    fn take_scalable<T>(&mut self, convert: impl FnOnce(ScalableItem) -> Option<T>) -> Option<T> {
        self.take(|item| match *item {
            Item::Scalable(item) => convert(item),
            _ => None,
        })
    }

    fn one_of(&mut self, registers: Registers) -> Option<Register> {
        let register = match self.register(registers.letter, registers.suffix, SP) {
            None if registers.may_be_bare => self.register(registers.letter, "", SP),
            found => found,
        };
        register.filter(|&register| number(register) < registers.count.into())
    }

    /// A list of one vector needs no braces.
    fn vector_list(&mut self, suffix: &str, length: u8) -> Option<Register> {
        self.take(|item| match *item {
            Item::List {
                first,
                shape,
                count,
            } if (shape, count) == (suffix, length) => Some(first),
            Item::Register(named, shape) if (named.letter, shape, 1) == (b'z', suffix, length) => {
                Some(named.register)
            }
            _ => None,
        })
    }

    fn index(&mut self, index: Index) -> Option<Register> {
        let register = self.take(|item| match (*item, index.element) {
            (Item::Register(named, _), None) if named.letter == b'x' => Some(named.register),
            (Item::Register(named, shape), Some(element)) if named.letter == b'z' => {
                (shape.as_bytes() == [b'.', element]).then_some(named.register)
            }
            _ => None,
        });
        let register = match register {
            Some(register) => {
                // GNU as lets an optional index go without its shift.
                let is_modified = match self.modifier() {
                    None => index.modifier == "lsl" && (index.shift == 0 || index.is_optional),
                    Some(("lsl", None)) => false,
                    Some((name, amount)) => {
                        name == index.modifier && amount.unwrap_or(0) == index.shift.into()
                    }
                };
                is_modified.then_some(register)?
            }
            None => self
                .number()
                .is_none_or(|offset| offset == 0)
                .then_some(ZR)?,
        };
        require(register != SP && (register != ZR || index.is_optional))?;
        self.closing("]").map(|()| register)
    }

    /// Takes `mul vl`, if it is next.
    fn is_in_vectors(&mut self) -> bool {
        self.take(|item| require(matches!(item, Item::Modifier("mul vl", _))))
            .is_some()
    }

    fn written_as(&mut self, notation: Notation) -> Option<i64> {
        match notation {
            Notation::Plain => self.number(),
            Notation::Lane => self.lane(i64::MAX),
            Notation::Bytes | Notation::Vectors => {
                let offset = self.number().unwrap_or(0);
                require(notation == Notation::Bytes || self.is_in_vectors() || offset == 0)?;
                self.closing("]").map(|()| offset)
            }
            Notation::Multiplier => self.shift("mul").or(Some(1)),
            Notation::Pattern if self.rest.is_empty() => Some(ALL),
            Notation::Pattern | Notation::Prefetch => self.take(|item| match item {
                Item::Keyword(word) => keyword(notation, word),
                Item::Number(value) => Some(*value),
                _ => None,
            }),
        }
    }

    /// Gives a byte and its shift. The text may leave the shift to be inferred.
    fn shifted_byte(&mut self, bits: u8, is_signed: bool) -> Option<(i64, u8)> {
        let written = self.number()?;
        let (value, shift) = match self.shift("lsl").unwrap_or(0) {
            0 if written != 0 && written % 256 == 0 => (written, 8),
            0 => (written, 0),
            8 => (written.checked_mul(256)?, 8),
            _ => return None,
        };
        scalable::shifted_byte(value, shift, bits, is_signed).map(|byte| (byte, shift))
    }

    fn tile(&mut self, tile: Tile) -> Option<u8> {
        self.take_scalable(|item| match item {
            ScalableItem::Tile {
                number,
                view,
                suffix,
                is_listed,
            } if (view, suffix, is_listed) == (tile.view, tile.suffix, tile.is_listed) => {
                (number < tile.count).then_some(number)
            }
            _ => None,
        })
    }

    fn selection(&mut self, offsets: Numbers) -> Option<(Register, i64)> {
        let selectors = FIRST_SELECTOR..FIRST_SELECTOR + 4;
        self.take_scalable(|item| match item {
            ScalableItem::Selection(selector, offset) => {
                require(selectors.contains(&selector.0) && offsets.contains(offset))?;
                Some((selector, offset))
            }
            _ => None,
        })
    }
}

/// Says what would fit at the item `furthest`, where the best of these rows gave up. Only scalable
/// rows are described.
#[cold]
pub fn advice(rows: Rows, items: &[Item], furthest: usize) -> String {
    /// A longer list would not help.
    const MAX_CHOICES: usize = 6;
    let mut choices = Vec::new();
    for &opcode in rows.iter().filter(|&&opcode| is_scalable(opcode)) {
        let mut fitted = Fitted {
            operands: [Operand::None; _],
            fixup: None,
            rest: items,
            position: 0,
        };
        let mut start = 0;
        let unfit = row(opcode).fields.iter().find(|field| {
            start = items.len() - fitted.rest.len();
            fitted.field(field).is_none()
        });
        let choice = unfit.and_then(|field| expectation(field.kind));
        choices.extend(choice.filter(|choice| start == furthest && !choices.contains(choice)));
    }
    match choices.len() {
        1..=MAX_CHOICES => format!(": expected {}", choices.join("; or ")),
        _ => String::new(),
    }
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
