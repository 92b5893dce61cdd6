//! Reads the fields of SVE and SME.

use rcc_codegen::machine::{Operand, Register};

use super::{Fitted, require};
use crate::assemble::items::Item;
use crate::assemble::scalable::ScalableItem;
use crate::assemble::words::Word;
use crate::instructions::immediate;
use crate::instructions::scalable::{
    self, FIRST_SELECTOR, Index, Notation, Numbers, Registers, Scalable, Tile,
};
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
