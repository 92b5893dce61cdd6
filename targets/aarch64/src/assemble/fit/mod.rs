//! Whether items fit the fields of a row. Every range is checked here, so the encoder sees only
//! what it can hold.

mod advice;
mod constants;
mod scalable;

use std::ops::Range;

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register};

use super::items::Item;
use super::scalable::ScalableItem;
use super::words::NamedRegister;
use super::{Fixup, Rows};
use crate::instructions::immediates::{self, Extend};
use crate::instructions::keywords::Keyword;
use crate::instructions::{Field, Kind, row};
use crate::registers::{SP, ZR, after, number};

pub use self::constants::keyword;

/// A load of a lane of four vectors has this many machine operands, and no row has more.
const MAX_OPERANDS: usize = 10;

/// The machine operands of a row, as far as they are read.
pub struct Fitted<'i> {
    pub operands: [Operand; MAX_OPERANDS],
    pub fixup: Fixup,
    /// The name of a system register or operation, which may need an extension of its own.
    pub keyword: Option<&'static Keyword>,
    /// The items that are yet to be read.
    rest: &'i [Item],
    /// The position of the next operand.
    position: usize,
}

/// Why no row fits.
struct Misfit {
    /// The item at which the row that came furthest gave up.
    furthest: usize,
    /// The field at which the last row gave up, unless it had too few.
    field: Option<&'static Field>,
}

impl<'i> Fitted<'i> {
    #[inline]
    pub fn new(items: &'i [Item]) -> Self {
        Self {
            operands: [Operand::None; _],
            fixup: None,
            keyword: None,
            rest: items,
            position: 0,
        }
    }

    /// Reads the items as the first row that they fit.
    #[inline]
    pub fn first_fit(&mut self, rows: Rows) -> Result<MachineOpcode, String> {
        let items = self.rest;
        self.search(rows)
            .map_err(|misfit| explanation(rows, items, misfit.furthest))
    }

    /// This is the only caller of `field`, which is therefore inlined with all that it calls.
    #[inline(never)]
    fn search(&mut self, rows: &[MachineOpcode]) -> Result<MachineOpcode, Misfit> {
        let items = self.rest;
        let mut least_left = items.len();
        let mut field = None;
        for &opcode in rows {
            self.rest = items;
            let mut left = items.len();
            field = row(opcode).fields.iter().find(|field| {
                left = self.rest.len();
                self.field(field).is_none()
            });
            match field {
                None if self.rest.is_empty() => return Ok(opcode),
                None => left = self.rest.len(),
                Some(_) => {}
            }
            least_left = least_left.min(left);
            self.fixup = None;
            self.keyword = None;
        }
        let furthest = items.len() - least_left;
        Err(Misfit { furthest, field })
    }
}

#[cold]
fn explanation(rows: Rows, items: &[Item], furthest: usize) -> String {
    let problem = match items.get(furthest) {
        None => "too few operands".into(),
        Some(item) => format!(
            "{} at operand {}",
            complaint(item),
            operand_number(&items[..=furthest])
        ),
    };
    problem + &advice::advice(rows, items, furthest)
}

fn complaint(item: &Item) -> &'static str {
    match item {
        Item::Register(..) | Item::List { .. } => "unexpected or mismatched register",
        Item::Lane(_) => "unexpected or out-of-range lane",
        Item::Base(_) | Item::Closing(_) | Item::Scalable(ScalableItem::Base(..)) => {
            "invalid addressing mode or offset"
        }
        Item::Scalable(_) => "unexpected or out-of-range tile or slice",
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
        Item::Base(_) | Item::Scalable(ScalableItem::Base(..)) => {
            !std::mem::replace(&mut is_in_brackets, true)
        }
        Item::Closing(_) => !std::mem::take(&mut is_in_brackets),
        Item::Lane(_) | Item::Suffix(_) | Item::Modifier(..) => false,
        Item::Scalable(ScalableItem::Selection(..)) => false,
        _ => !is_in_brackets,
    };
    items.iter().filter(starts_operand).count()
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

impl Fitted<'_> {
    /// Takes the next item, if `convert` accepts it.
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
        self.take(|item| match *item {
            Item::Number(value) => Some(value),
            _ => None,
        })
    }

    fn number_in(&mut self, range: Range<i64>) -> Option<i64> {
        self.number().filter(|value| range.contains(value))
    }

    fn lane(&mut self, count: i64) -> Option<i64> {
        self.take(|item| match *item {
            Item::Lane(index @ 0..) => (index < count).then_some(index),
            _ => None,
        })
    }

    fn modifier(&mut self) -> Option<(&'static str, Option<i64>)> {
        self.take(|item| match *item {
            Item::Modifier(name, amount) => Some((name, amount)),
            _ => None,
        })
    }

    fn shift(&mut self, wanted: &str) -> Option<i64> {
        self.take(|item| match *item {
            Item::Modifier(name, amount) => amount.filter(|_| name == wanted),
            _ => None,
        })
    }

    fn closing(&mut self, wanted: &str) -> Option<()> {
        self.take(|item| require(matches!(*item, Item::Closing(text) if text == wanted)))
    }

    fn base(&mut self) -> Option<Register> {
        self.take(|item| match *item {
            Item::Base(register) => Some(register),
            _ => None,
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

    /// Reads the items of one field, and sets its machine operands.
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
            Kind::Distinct(before, after) => Operand::used(self.distinct(before, after)?),
            Kind::Octet => Operand::used(self.octet()?),
            Kind::Pair(letter) => Operand::used(self.pair(letter.as_bytes()[0])?),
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
            Kind::Scalable(kind) => return self.scalable(kind),
            kind => Operand::Immediate(self.constant(kind)?),
        };
        self.put(operand);
        Some(())
    }

    /// Takes an even register and the next, and gives the first.
    fn pair(&mut self, letter: u8) -> Option<Register> {
        let first = self.register(letter, "", SP)?;
        require(number(first).is_multiple_of(2))?;
        require(self.register(letter, "", SP)? == after(first))?;
        Some(first)
    }

    /// Whether an earlier field of the row holds this register.
    fn has_named(&self, register: Register) -> bool {
        let mut earlier = self.operands[..self.position].iter();
        earlier.any(|operand| operand.register() == Some(register))
    }

    fn distinct(&mut self, before: &str, after: &str) -> Option<Register> {
        let register = match before {
            "x" => self.register(b'x', "", SP)?,
            _ => self.base()?,
        };
        if !after.is_empty() {
            require(number(register) != number(ZR))?;
            self.closing(after)?;
        }
        (!self.has_named(register)).then_some(register)
    }

    fn octet(&mut self) -> Option<Register> {
        let first = self.register(b'x', "", SP)?;
        (number(first).is_multiple_of(2) && number(first) + 8 <= number(ZR)).then_some(first)
    }

    /// A base register that may have no offset but zero.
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

    /// Sets the base and the index of a memory operand, and gives its last part.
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
}

/// The number that stands for an extension.
fn extension(name: &str) -> Option<i64> {
    Extend::FULL_NAMES
        .iter()
        .position(|&known| known == name)
        .map(|option| option as i64)
}
