//! Whether items fit the fields of a row. Every range is checked here, so the encoder sees only
//! what it can hold.

use std::ops::Range;

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register};

use super::items::Item;
use super::words::{NamedRegister, Word};
use super::{Fixup, Rows};
use crate::instructions::condition;
use crate::instructions::immediates::{self, Extend, Shift};
use crate::instructions::{Field, Kind, row};
use crate::registers::{SP, ZR, after, number};

/// A load of a lane of four vectors has this many machine operands, and no row has more.
const MAX_OPERANDS: usize = 10;

/// The machine operands of a row, as far as they are read.
pub struct Fitted<'i> {
    pub operands: [Operand; MAX_OPERANDS],
    pub fixup: Fixup,
    rest: &'i [Item],
    /// The position of the next operand.
    position: usize,
}

pub fn first_fit(rows: Rows, items: &[Item]) -> Result<(MachineOpcode, Fitted<'_>), String> {
    let mut fitted = Fitted {
        operands: [Operand::None; _],
        fixup: None,
        rest: items,
        position: 0,
    };
    let mut furthest = 0;
    for &opcode in rows {
        fitted.rest = items;
        fitted.fixup = None;
        let fields = row(opcode).fields;
        let fits = fields.iter().all(|field| {
            furthest = furthest.max(items.len() - fitted.rest.len());
            fitted.field(field).is_some()
        });
        if fits && fitted.rest.is_empty() {
            return Ok((opcode, fitted));
        } else if fits {
            furthest = furthest.max(items.len() - fitted.rest.len());
        }
    }
    Err(match items.get(furthest) {
        None => "too few operands".into(),
        Some(item) => format!(
            "{} at operand {}",
            complaint(item),
            operand_number(&items[..=furthest])
        ),
    })
}

fn complaint(item: &Item) -> &'static str {
    match item {
        Item::Register(..) | Item::List { .. } => "unexpected or mismatched register",
        Item::Lane(_) => "unexpected or out-of-range lane",
        Item::Base(_) | Item::Closing(_) => "invalid addressing mode or offset",
        Item::Number(_) | Item::Float(_) | Item::Unknown(_) => {
            "unexpected or out-of-range immediate"
        }
        Item::Address(..) => "unexpected address or relocation",
        Item::Modifier(..) => "invalid shift or extension",
        Item::Keyword(_) | Item::Suffix(_) => "unexpected name",
    }
}

/// The number of the operand to which the last of `items` belongs.
fn operand_number(items: &[Item]) -> usize {
    let mut is_in_brackets = false;
    let starts_operand = |item: &&Item| match item {
        Item::Base(_) => !std::mem::replace(&mut is_in_brackets, true),
        Item::Closing(_) => !std::mem::take(&mut is_in_brackets),
        Item::Lane(_) | Item::Suffix(_) | Item::Modifier(..) => false,
        _ => !is_in_brackets,
    };
    items.iter().filter(starts_operand).count()
}

/// The value of `word` in a field of this kind.
pub fn keyword(kind: Kind, word: &Word) -> Option<i64> {
    match kind {
        Kind::Condition => condition::by_name(word.text()),
        Kind::OppositeCondition => {
            condition::by_name(word.text()).filter(|&code| code <= condition::LE)
        }
        Kind::Named(names) => names.value(word.text()),
        Kind::Fixed(text) => (text.as_bytes() == word.text()).then_some(0),
        _ => None,
    }
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

/// Whether `value`, signed or not, is a value of a register of this many bits.
fn fits_register(value: i64, bits: u8) -> bool {
    bits == 64 || matches!(value >> 32, 0 | -1)
}

impl Fitted<'_> {
    #[inline]
    fn take<T>(&mut self, convert: impl FnOnce(&Item) -> Option<T>) -> Option<T> {
        let (first, rest) = self.rest.split_first()?;
        convert(first).inspect(|_| self.rest = rest)
    }

    #[inline]
    fn put(&mut self, operand: Operand) {
        self.operands[self.position] = operand;
        self.position += 1;
    }

    fn number(&mut self) -> Option<i64> {
        self.take(|item| {
            if let Item::Number(value) = *item {
                Some(value)
            } else {
                None
            }
        })
    }

    fn number_in(&mut self, range: Range<i64>) -> Option<i64> {
        self.number().filter(|value| range.contains(value))
    }

    fn lane(&mut self, count: i64) -> Option<i64> {
        self.take(|item| {
            if let Item::Lane(index @ 0..) = *item {
                (index < count).then_some(index)
            } else {
                None
            }
        })
    }

    fn modifier(&mut self) -> Option<(&'static str, Option<i64>)> {
        self.take(|item| {
            if let Item::Modifier(name, amount) = *item {
                Some((name, amount))
            } else {
                None
            }
        })
    }

    fn shift(&mut self, wanted: &str) -> Option<i64> {
        self.take(|item| {
            if let Item::Modifier(name, amount) = *item {
                amount.filter(|_| name == wanted)
            } else {
                None
            }
        })
    }

    fn closing(&mut self, wanted: &str) -> Option<()> {
        self.take(|item| require(matches!(*item, Item::Closing(text) if text == wanted)))
    }

    fn base(&mut self) -> Option<Register> {
        self.take(|item| {
            if let Item::Base(register) = *item {
                Some(register)
            } else {
                None
            }
        })
    }

    /// Register 31 may be written in only one of its two meanings, and `barred` is the other.
    #[inline]
    fn register(&mut self, wanted: u8, wanted_shape: &str, barred: Register) -> Option<Register> {
        self.take(|item| match *item {
            Item::Register(NamedRegister { letter, register }, shape) => {
                (letter == wanted && register != barred && shape.bytes().eq(wanted_shape.bytes()))
                    .then_some(register)
            }
            _ => None,
        })
    }

    #[inline]
    fn field(&mut self, field: &Field) -> Option<()> {
        self.position = field.position.into();
        let operand = match field.kind {
            Kind::Register(before, after) => Operand::used(match before.as_bytes() {
                [letter] => self.register(*letter, after, SP)?,
                _ => self.bracketed(after)?,
            }),
            Kind::RegisterOrStack(letter) => {
                Operand::used(self.register(letter.as_bytes()[0], "", ZR)?)
            }
            Kind::Step => Operand::used(
                self.register(b'x', "", SP)
                    .filter(|&register| register != ZR)?,
            ),
            Kind::Pair(letter) => {
                let letter = letter.as_bytes()[0];
                let first = self
                    .register(letter, "", SP)
                    .filter(|&first| number(first).is_multiple_of(2))?;
                require(self.register(letter, "", SP)? == after(first))
                    .map(|()| Operand::used(first))?
            }
            Kind::List(wanted, length) => self.take(|item| match *item {
                Item::List {
                    first,
                    shape,
                    count,
                } if (shape, count) == (wanted, length) => Some(Operand::used(first)),
                _ => None,
            })?,
            Kind::Target(_) | Kind::Page | Kind::Low | Kind::High => self.address(field.kind)?,
            Kind::Memory(size) => self.memory(size)?,
            kind => Operand::Immediate(self.constant(kind)?),
        };
        self.put(operand);
        Some(())
    }

    fn bracketed(&mut self, closing: &str) -> Option<Register> {
        let base = self.base()?;
        if !closing.is_empty() {
            require(self.number().is_none_or(|offset| offset == 0))?;
            self.closing(closing)?;
        }
        Some(base)
    }

    /// Notes the fixup, and gives an operand for which the encoder leaves the field empty.
    fn address(&mut self, kind: Kind) -> Option<Operand> {
        self.fixup = Some(self.take(|item| match *item {
            Item::Address(operator, target) => Some((operator.fixup(kind)?, target)),
            _ => None,
        })?);
        let (modifier, shift) = match kind {
            Kind::High => (Modifier::ThreadOffset, 12),
            _ => (Modifier::Direct, 0),
        };
        if matches!(kind, Kind::High | Kind::Low) {
            require(self.shift("lsl").is_none_or(|amount| amount == shift))?;
        }
        Some(Operand::Address {
            reference: Reference::Runtime(0),
            modifier,
            addend: 0,
        })
    }

    fn memory(&mut self, size: u8) -> Option<Operand> {
        let base = self.base()?;
        let (index, last) = match *self.rest.first()? {
            Item::Register(NamedRegister { letter, .. }, _) => {
                let index = self.register(letter, "", SP)?;
                (
                    Operand::used(index),
                    Operand::Immediate(self.index_extension(letter, size)?),
                )
            }
            Item::Address(..) => (Operand::None, self.address(Kind::Memory(size))?),
            _ => {
                let offset = Some(self.number().unwrap_or(0))
                    .filter(|&offset| immediates::is_offset(offset, size))?;
                (Operand::None, Operand::Immediate(offset))
            }
        };
        self.put(Operand::used(base));
        self.put(index);
        self.closing("]").map(|()| last)
    }

    fn index_extension(&mut self, letter: u8, size: u8) -> Option<i64> {
        let modifier = self.modifier();
        let option = match (letter, modifier) {
            (b'x', None | Some(("lsl", Some(_)))) => Extend::Nothing as i64,
            (b'x', Some((name @ "sxtx", _))) | (b'w', Some((name @ ("uxtw" | "sxtw"), _))) => {
                extension(name)?
            }
            _ => return None,
        };
        // For a byte, writing the shift of zero is what sets the bit that scales the index.
        let is_scaled = match modifier.and_then(|(_, amount)| amount) {
            Some(amount) if amount == size.into() => true,
            None | Some(0) => false,
            Some(_) => return None,
        };
        Some(option << 3 | i64::from(is_scaled))
    }

    /// A constant of `add`, with any shift applied.
    fn addend(&mut self) -> Option<i64> {
        let value = self.number()?;
        match self.shift("lsl") {
            None => Some(value),
            Some(amount @ (0 | 12))
                if value.unsigned_abs() < 0x1000 && (value, amount) != (0, 12) =>
            {
                Some(value << amount)
            }
            Some(_) => None,
        }
    }

    fn extend(&mut self, plain: Option<i64>) -> Option<i64> {
        let (option, amount) = match self.modifier() {
            None => (plain?, 0),
            Some(("lsl", amount)) => (plain?, amount?),
            Some((name, amount)) => (extension(name)?, amount.unwrap_or(0)),
        };
        (0..=4).contains(&amount).then_some(option << 3 | amount)
    }

    fn float(&mut self) -> Option<i64> {
        let value = self.take(|item| match *item {
            Item::Float(value) => Some(value),
            Item::Number(value) => Some(value as f64),
            _ => None,
        });
        Some(value?.to_bits() as i64)
    }

    fn keyword(&mut self, kind: Kind) -> Option<i64> {
        self.take(|item| {
            if let Item::Keyword(word) = item {
                keyword(kind, word)
            } else {
                None
            }
        })
    }

    fn fixed(&mut self, text: &'static str) -> Option<()> {
        match text.split_once('#') {
            None => self.keyword(Kind::Fixed(text)).map(drop),
            Some(("", "0.0")) => require(self.float()? == 0),
            Some(("", digits)) => require(digits.parse() == Ok(self.number()?)),
            Some((name, digits)) => require(digits.parse() == Ok(self.shift(name.trim_end())?)),
        }
    }

    fn constant(&mut self, kind: Kind) -> Option<i64> {
        let is_logical = |value, bits| {
            fits_register(value, bits) && immediates::logical(value, bits.into()).is_some()
        };
        match kind {
            Kind::Lane(bits) => self.lane(1 << bits),
            Kind::TopLane => self.lane(2).filter(|&index| index == 1),
            Kind::ListLane(size) => self.lane(16 >> size),
            Kind::FactorLane(size) => {
                // The index of a halfword takes the top bit of the register's field.
                let vector = self.operands[self.position - 1].register()?;
                self.lane(16 >> size)
                    .filter(|_| size > 1 || number(vector) < 16)
            }
            Kind::Unsigned(bits) => self.number_in(0..1 << bits),
            Kind::RightShift(bits) => self.number_in(1..(1 << bits) + 1),
            Kind::LeftShift(bits) => self.number_in(0..bits.into()),
            Kind::HighBit => self.number_in(32..64),
            Kind::Byte => self.number_in(-128..256).map(|value| value & 0xff),
            Kind::ByteMask => self
                .number()
                .filter(|&value| immediates::byte_mask(value).is_some()),
            Kind::Float => self
                .float()
                .filter(|&value| immediates::float(value).is_some()),
            Kind::Addend => self
                .addend()
                .filter(|&value| immediates::addend(value).is_some()),
            Kind::NegatedAddend => self
                .addend()
                .filter(|&value| immediates::addend(value.wrapping_neg()).is_some()),
            Kind::Logical(bits) => self.number().filter(|&value| is_logical(value, bits)),
            Kind::InvertedLogical(bits) => self.number().filter(|&value| is_logical(!value, bits)),
            Kind::Halfword { bits, is_inverted } => self.number().filter(|&value| {
                fits_register(value, bits)
                    && immediates::halfword(value, bits, is_inverted).is_some()
            }),
            Kind::Extracted(bits) | Kind::Deposited(bits) => {
                let start = self.number_in(0..bits.into())?;
                self.put(Operand::Immediate(start));
                self.number_in(1..i64::from(bits) - start + 1)
            }
            Kind::Shift(bits) => {
                let (name, amount) = self.modifier()?;
                let direction = Shift::NAMES[..Shift::Rotate as usize]
                    .iter()
                    .position(|&known| known == name)? as i64;
                amount
                    .filter(|amount| (0..bits.into()).contains(amount))
                    .map(|amount| direction << 6 | amount)
            }
            Kind::Rotation(bits) => self
                .shift("ror")
                .filter(|amount| (0..1 << bits).contains(amount)),
            Kind::Extend => self
                .extend(None)
                .filter(|extend| extend >> 3 & 3 != Extend::Nothing as i64),
            Kind::AnyExtend(plain) => self.extend(Some(plain as i64)),
            Kind::Position { step, bits } => {
                let amount = self.shift("lsl").unwrap_or(0);
                let step = i64::from(step);
                (amount % step == 0 && (0..step << bits).contains(&amount)).then_some(amount)
            }
            Kind::Condition | Kind::OppositeCondition => self.keyword(kind),
            Kind::Named(names) => self
                .keyword(kind)
                .or_else(|| self.number_in(0..names.numbers())),
            Kind::ConditionSuffix => self.take(|item| {
                if let Item::Suffix(code) = *item {
                    Some(code)
                } else {
                    None
                }
            }),
            Kind::Fixed(text) => self.fixed(text).map(|()| 0),
            Kind::Offset {
                bits,
                size,
                closing,
            } => {
                let offset = self.number().or((closing == "]").then_some(0))?;
                require(
                    offset & ((1 << size) - 1) == 0
                        && matches!(offset >> (size + bits - 1), 0 | -1),
                )?;
                (closing.is_empty() || self.closing(closing).is_some()).then_some(offset)
            }
            _ => unreachable!("{kind:?} is not a constant"),
        }
    }
}

fn extension(name: &str) -> Option<i64> {
    Extend::FULL_NAMES
        .iter()
        .position(|&known| known == name)
        .map(|option| option as i64)
}
