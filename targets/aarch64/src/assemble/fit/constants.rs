//! Reads the fields that hold a number or a keyword, and checks their ranges.

use rcc_codegen::machine::Operand;

use super::{Fitted, extension, require};
use crate::assemble::items::Item;
use crate::assemble::words::Word;
use crate::instructions::immediates::{self, Extend, Shift};
use crate::instructions::scalable::Scalable;
use crate::instructions::{Kind, condition};
use crate::registers::{SP, number};

/// The value of `word` in a field of this kind.
pub fn keyword(kind: Kind, word: &Word) -> Option<i64> {
    match kind {
        Kind::Condition => condition::by_any_name(word.text()),
        Kind::OppositeCondition => {
            condition::by_any_name(word.text()).filter(|&code| code <= condition::LE)
        }
        Kind::Named(names) => names.value(word.text()),
        Kind::Scalable(Scalable::Number(_, notation)) => super::scalable::keyword(notation, word),
        Kind::Fixed(text) => (text.as_bytes() == word.text()).then_some(0),
        _ => None,
    }
}

/// Whether `value`, signed or not, is a value of a register of this many bits.
fn fits_register(value: i64, bits: u8) -> bool {
    bits == 64 || matches!(value >> 32, 0 | -1)
}

impl Fitted<'_> {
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

    /// An extension and its shift. `plain` is the extension that `lsl`, or nothing, stands for
    /// beside the stack pointer.
    fn extend(&mut self, plain: Option<i64>) -> Option<i64> {
        let plain = plain.filter(|_| self.has_named(SP));
        let (option, amount) = match self.modifier() {
            None => (plain?, 0),
            Some(("lsl", amount)) => (plain?, amount?),
            Some((name, amount)) => (extension(name)?, amount.unwrap_or(0)),
        };
        (0..=4).contains(&amount).then_some(option << 3 | amount)
    }

    /// A shift, other than a rotation, of a register of this many bits.
    fn register_shift(&mut self, bits: u8) -> Option<i64> {
        let (name, amount) = self.modifier()?;
        let mut shifts = [Shift::Left, Shift::Right, Shift::ArithmeticRight].into_iter();
        let shift = shifts.find(|&shift| Shift::NAMES[shift as usize] == name)?;
        let amount = amount.filter(|amount| (0..bits.into()).contains(amount))?;
        Some(shift.by(amount))
    }

    /// A signed multiple of `1 << size`, and the text after it. Only before a plain bracket may it
    /// be left out.
    fn offset(&mut self, bits: u8, size: u8, closing: &str) -> Option<i64> {
        let offset = self.number().or((closing == "]").then_some(0))?;
        require(offset & ((1 << size) - 1) == 0)?;
        require(matches!(offset >> (size + bits - 1), 0 | -1))?;
        (closing.is_empty() || self.closing(closing).is_some()).then_some(offset)
    }

    pub(super) fn float(&mut self) -> Option<i64> {
        let value = self.take(|item| match *item {
            Item::Float(value) => Some(value),
            Item::Number(value) => Some(value as f64),
            _ => None,
        });
        Some(value?.to_bits() as i64)
    }

    fn keyword(&mut self, kind: Kind) -> Option<i64> {
        if let (Kind::Named(names), [Item::Keyword(word), ..]) = (kind, self.rest) {
            self.keyword = names.find(word.text());
        }
        self.take(|item| match item {
            Item::Keyword(word) => keyword(kind, word),
            _ => None,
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

    pub(super) fn constant(&mut self, kind: Kind) -> Option<i64> {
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
            Kind::Multiple { bits, size } => self
                .number_in(0..1 << (bits + size))
                .filter(|value| value % (1 << size) == 0),
            Kind::RightShift(bits) => self.number_in(1..(1 << bits) + 1),
            Kind::LeftShift(bits) => self.number_in(0..bits.into()),
            Kind::HighBit => self.number_in(32..64),
            Kind::Byte => self.number_in(-128..256).map(|value| value & 0xff),
            Kind::ByteMask => self
                .number()
                .filter(|&value| immediates::byte_mask(value).is_some()),
            // GNU as rounds the constant to single precision first.
            Kind::Float => self
                .float()
                .map(|bits| f64::from(f64::from_bits(bits as u64) as f32).to_bits() as i64)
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
            Kind::Shift(bits) => self.register_shift(bits),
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
            Kind::ConditionSuffix => self.take(|item| match *item {
                Item::Suffix(code) => Some(code),
                _ => None,
            }),
            Kind::Fixed(text) => self.fixed(text).map(|()| 0),
            Kind::Offset {
                bits,
                size,
                closing,
            } => self.offset(bits, size, closing),
            _ => unreachable!("{kind:?} is not a constant"),
        }
    }
}
