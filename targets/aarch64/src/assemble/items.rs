//! Splits the operands of an instruction into items, without yet choosing a row.

use rcc_assembler::{Assembler, Cursor, Expression, Result, lossy};
use rcc_codegen::machine::Register;

use super::operators::{self, Operator};
use super::scalable::ScalableItem;
use super::words::{Aliases, NamedRegister, Word};
use super::{Rows, fit};
use crate::instructions::scalable::Scalable;
use crate::instructions::{Kind, row};
use crate::registers::{ZR, number};

#[derive(Clone, Copy, Debug)]
pub enum Item {
    /// A register, with its shape. That is `.4s` or the like for a vector, and otherwise empty.
    Register(NamedRegister, &'static str),
    List {
        first: Register,
        shape: &'static str,
        count: u8,
    },
    Lane(i64),
    /// An opening bracket and the register after it.
    Base(Register),
    /// `]`, `]!`, or `!` after a register.
    Closing(&'static str),
    Number(i64),
    Float(f64),
    /// A number that will be known by the end of the assembly.
    Unknown(Expression),
    Address(&'static Operator, Expression),
    /// A shift or an extension, and its amount.
    Modifier(&'static str, Option<i64>),
    Keyword(Word),
    /// The condition in a mnemonic.
    Suffix(i64),
    Scalable(ScalableItem),
}

pub type Items = Vec<Item>;

const MODIFIERS: [&str; 13] = [
    "lsl", "lsr", "asr", "ror", "msl", "uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw",
    "sxtx",
];

/// The shape of a vector, and what that means before the index of a lane.
type Shapes = (&'static str, &'static str);

const SHAPES: [Shapes; 15] = [
    (".16b", ".b"),
    (".8b", ".b"),
    (".4s", ".s"),
    (".2s", ".s"),
    (".2d", ".d"),
    (".1d", ".d"),
    (".8h", ".h"),
    (".4h", ".h"),
    (".b", ".b"),
    (".h", ".h"),
    (".s", ".s"),
    (".d", ".d"),
    (".4b", ".4b"),
    (".2h", ".2h"),
    (".1q", ".1q"),
];

pub struct Parser<'p, 'a> {
    pub assembler: &'p mut Assembler<'a>,
    pub cursor: &'p mut Cursor<'a>,
    pub aliases: &'p Aliases,
    pub rows: Rows,
    pub items: &'p mut Items,
}

impl Parser<'_, '_> {
    pub fn operands(&mut self) -> Result<()> {
        if self.cursor.is_at_end() {
            return Ok(());
        }
        loop {
            match self.cursor.peek() {
                Some(b'[') => self.memory()?,
                Some(b'{') => self.list()?,
                Some(b'=') => self.literal()?,
                _ if self.is_at_label() => self.label()?,
                _ => self.simple()?,
            }
            if self.cursor.eat(b',') {
                continue;
            }
            if !self.cursor.eat(b'!') {
                return Ok(());
            }
            self.items.push(Item::Closing("!"));
            if !self.cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    /// Whether a row takes a label here. A label may have the name of a register.
    fn is_at_label(&self) -> bool {
        let position = self.items.len();
        let is_label = |kind| matches!(kind, Kind::Target(_) | Kind::Page);
        let takes_label = |opcode| {
            row(opcode)
                .fields
                .get(position)
                .is_some_and(|field| is_label(field.kind))
        };
        // Rows with labels come last among those of their mnemonic.
        self.rows.iter().rev().take(2).copied().any(takes_label)
    }

    fn label(&mut self) -> Result<()> {
        self.cursor.eat(b'#');
        let operator = self.operator()?.unwrap_or(&operators::PLAIN);
        let target = self.assembler.expression(self.cursor)?;
        self.items.push(Item::Address(operator, target));
        Ok(())
    }

    /// Reads `=value`, which stands for the address of that value in the next literal pool.
    fn literal(&mut self) -> Result<()> {
        let mnemonic = row(self.rows[0]).mnemonic;
        let letter = match self.items[..] {
            [Item::Register(register, _)] => Some(register.letter),
            _ => None,
        };
        let size = match (mnemonic, letter) {
            ("ldrsw", _) if self.items.len() == 1 => 4,
            ("ldr", Some(b'w' | b's')) => 4,
            ("ldr", Some(b'x' | b'd')) => 8,
            ("ldr", Some(b'q')) => 16,
            _ => return Err("only a load of 4, 8 or 16 bytes can take `=value'".into()),
        };
        self.cursor.advance(1);
        self.cursor.eat(b'#');
        let value = self.assembler.wide_number(self.cursor)?;
        self.items.push(Item::Address(
            &operators::PLAIN,
            self.assembler.literal(value, size),
        ));
        Ok(())
    }

    fn operator(&mut self) -> Result<Option<&'static Operator>> {
        if !self.cursor.eat(b':') {
            return Ok(None);
        }
        let name = self.cursor.word();
        self.cursor.expect(b':')?;
        operators::by_name(name)
            .map(Some)
            .ok_or_else(|| format!("unknown relocation `:{}:'", lossy(name)))
    }

    fn memory(&mut self) -> Result<()> {
        self.cursor.advance(1);
        match self.register() {
            Some((base, _)) if base.letter == b'x' && base.register != ZR => {
                self.items.push(Item::Base(base.register))
            }
            _ => return Err("the base of an address must be a 64-bit register or sp".into()),
        }
        while self.cursor.eat(b',') {
            self.simple()?;
        }
        self.cursor.expect(b']')?;
        let closing = if self.cursor.eat(b'!') { "]!" } else { "]" };
        self.items.push(Item::Closing(closing));
        Ok(())
    }

    fn list(&mut self) -> Result<()> {
        self.cursor.advance(1);
        let (first, shapes) = self.vector()?;
        let mut count = 1;
        while let Some(separator @ (b',' | b'-')) = self.cursor.peek() {
            self.cursor.advance(1);
            let (next, next_shapes) = self.vector()?;
            let length = (number(next).wrapping_sub(number(first)) % 32 + 1) as u8;
            let has_lanes = |(whole, of_lane): Shapes| whole != of_lane;
            let follows = match separator {
                b',' => next_shapes == shapes && length == count + 1,
                // GNU as lets a range end in another shape, and takes that of its start.
                _ => has_lanes(next_shapes) == has_lanes(shapes) && length >= count,
            };
            if !follows {
                return Err("a list must have consecutive registers of one shape".into());
            }
            count = length;
        }
        self.cursor.expect(b'}')?;
        self.with_lane((shapes.0, shapes.0), |shape| Item::List {
            first,
            shape,
            count,
        })
    }

    fn vector(&mut self) -> Result<(Register, Shapes)> {
        let vector = self.register().filter(|(named, _)| named.letter == b'v');
        vector
            .map(|(named, shapes)| (named.register, shapes))
            .ok_or_else(|| "expected a vector register".into())
    }

    /// Takes a register and its entry of `SHAPES`, if one is next.
    #[inline]
    pub fn register(&mut self) -> Option<(NamedRegister, Shapes)> {
        let mut ahead = *self.cursor;
        let word = ahead.word();
        let (name, shape) = word.split_at(
            word.iter()
                .position(|&byte| byte == b'.')
                .unwrap_or(word.len()),
        );
        let named = self.aliases.register(name)?;
        let shapes = match named.letter {
            // A vector of packed indices has no shape.
            b'v' if shape.is_empty() && ahead.peek() == Some(b'[') => ("", ""),
            b'v' => *SHAPES
                .iter()
                .find(|(known, _)| shape.eq_ignore_ascii_case(known.as_bytes()))?,
            b'z' | b'p' | b'A'..=b'Z' => return None,
            _ => shape.is_empty().then_some(("", ""))?,
        };
        *self.cursor = ahead;
        Some((named, shapes))
    }

    /// Adds the item that `item` makes of a shape, and the index of a lane if one follows.
    #[inline]
    fn with_lane(
        &mut self,
        (whole, of_lane): Shapes,
        item: impl Fn(&'static str) -> Item,
    ) -> Result<()> {
        if !self.cursor.eat(b'[') {
            self.items.push(item(whole));
            return Ok(());
        }
        self.items.extend([
            item(of_lane),
            Item::Lane(self.assembler.constant(self.cursor)?),
        ]);
        self.cursor.expect(b']')
    }

    /// An operand without brackets or braces around it.
    pub fn simple(&mut self) -> Result<()> {
        if self
            .cursor
            .peek()
            .is_some_and(|byte| !matches!(byte, b'#' | b':' | b'-' | b'0'..=b'9'))
        {
            if let Some((named, shapes)) = self.register() {
                return self.with_lane(shapes, |shape| Item::Register(named, shape));
            }
            if self.items.len() < 2 && self.turns_scalable() {
                return self.scalable_operands();
            }
            if self.modifier()? || self.keyword() {
                return Ok(());
            }
        }
        self.cursor.eat(b'#');
        let item = match self.float() {
            Some(value) => Item::Float(value),
            None => match (self.operator()?, self.assembler.expression(self.cursor)?) {
                (Some(operator), value) => Item::Address(operator, value),
                (None, value) => value.constant().map_or(Item::Unknown(value), Item::Number),
            },
        };
        self.items.push(item);
        Ok(())
    }

    fn modifier(&mut self) -> Result<bool> {
        let mut ahead = *self.cursor;
        let word = ahead.take_while(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let Some(name) = MODIFIERS
            .iter()
            .find(|known| word.eq_ignore_ascii_case(known.as_bytes()))
        else {
            return Ok(false);
        };
        *self.cursor = ahead;
        let has_amount =
            self.cursor.eat(b'#') || !matches!(self.cursor.peek(), None | Some(b',' | b']'));
        let amount = has_amount
            .then(|| self.assembler.constant(self.cursor))
            .transpose()?;
        self.items.push(Item::Modifier(name, amount));
        Ok(true)
    }

    /// Takes a word that means something to one of the rows. Any other is a symbol.
    fn keyword(&mut self) -> bool {
        let mut ahead = *self.cursor;
        let mut fields = self.rows.iter().flat_map(|&opcode| row(opcode).fields);
        let word = Word::new(ahead.word())
            .filter(|word| fields.any(|field| fit::keyword(field.kind, word).is_some()));
        let Some(word) = word else { return false };
        *self.cursor = ahead;
        self.items.push(Item::Keyword(word));
        true
    }

    /// Takes a decimal number with a point or an exponent, or any number that stands for a float.
    fn float(&mut self) -> Option<f64> {
        if row(self.rows[0]).mnemonic.starts_with('f')
            && let Some(value) = self.float_operand()
        {
            return Some(value);
        }
        let mut ahead = *self.cursor;
        let text =
            ahead.take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'));
        let has_point = text.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
        let value = str::from_utf8(has_point.then_some(text)?)
            .ok()?
            .parse()
            .ok()?;
        *self.cursor = ahead;
        Some(value)
    }

    /// Where the rows take a float, digits are decimal even after a zero, and a hexadecimal number
    /// gives the bits of a `float` or, beside 64-bit elements, of a `double`.
    #[inline(never)]
    fn float_operand(&mut self) -> Option<f64> {
        let mut fields = self.rows.iter().flat_map(|&opcode| row(opcode).fields);
        fields.find(|field| {
            matches!(
                field.kind,
                Kind::Float | Kind::Scalable(Scalable::Either { .. })
            )
        })?;
        let is_double = matches!(
            self.items.first(),
            Some(Item::Register(named, shape)) if named.letter == b'd' || shape.ends_with('d')
        );
        let mut ahead = *self.cursor;
        let sign = if ahead.eat(b'-') { -1.0 } else { 1.0 };
        let text = str::from_utf8(ahead.item()).ok()?;
        let value = match text.strip_prefix("0x") {
            Some(digits) if is_double => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
            Some(digits) => f32::from_bits(u32::from_str_radix(digits, 16).ok()?).into(),
            None => text.parse().ok().filter(|value: &f64| value.is_finite())?,
        };
        *self.cursor = ahead;
        Some(sign * value)
    }
}
