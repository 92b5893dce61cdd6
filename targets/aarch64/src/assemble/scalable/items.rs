//! Splits the operands of a scalable instruction into items. Scalars, numbers and modifiers are
//! left to the ordinary parser.

use rcc_assembler::{Cursor, Result};
use rcc_codegen::machine::Register;

use crate::assemble::items::{Item, Parser};
use crate::assemble::words::NamedRegister;
use crate::instructions::scalable::{Scalable, is_scalable};
use crate::instructions::{Kind, row};
use crate::registers::{FIRST_TILE, ZR, number};

/// What only these instructions have. Their registers, lists and lanes are ordinary items.
#[derive(Clone, Copy, Debug)]
pub enum ScalableItem {
    /// An opening bracket and the vector after it.
    Base(Register, &'static str),
    /// A tile, or without a suffix the whole array.
    Tile {
        number: u8,
        view: Option<u8>,
        suffix: &'static str,
        is_listed: bool,
    },
    /// `[w12, 3]`
    Selection(Register, i64),
    /// A bit for each tile of doublewords that a list covers.
    TileSet(u8),
}

/// Splits a word before its point.
fn split_suffix(word: &[u8]) -> (&[u8], &[u8]) {
    let point = word.iter().position(|&byte| byte == b'.');
    word.split_at(point.unwrap_or(word.len()))
}

/// The suffix in lower case, if it is the size of an element or is empty.
fn element(suffix: &[u8]) -> Option<&'static str> {
    Some(match suffix {
        [] => "",
        [_, b'b' | b'B'] => ".b",
        [_, b'h' | b'H'] => ".h",
        [_, b's' | b'S'] => ".s",
        [_, b'd' | b'D'] => ".d",
        [_, b'q' | b'Q'] => ".q",
        _ => return None,
    })
}

/// The tiles of doublewords that a tile overlaps.
fn covered_tiles(number: u8, suffix: &str) -> Option<u8> {
    let (count, first) = match suffix {
        "" | ".b" => (1, 0b1111_1111),
        ".h" => (2, 0b0101_0101),
        ".s" => (4, 0b0001_0001),
        ".d" => (8, 0b0000_0001),
        _ => return None,
    };
    (number < count).then(|| first << number)
}

impl Parser<'_, '_> {
    /// Turns to the scalable rows of the mnemonic, if the next word is where one of them has its
    /// first operand that no ordinary row could take.
    pub fn turns_scalable(&mut self) -> bool {
        if is_scalable(self.rows[0]) {
            return false;
        }
        let position = self.items.len();
        let word = { *self.cursor }.word();
        let is_field = word.len() > 4 && word[..4].eq_ignore_ascii_case(b"svcr");
        let name = split_suffix(word).0;
        let is_register = name.eq_ignore_ascii_case(b"za")
            || (self.aliases.register(name)).is_some_and(NamedRegister::is_scalable);
        if !is_field && !is_register {
            return false;
        }
        let starts_here = |&opcode: &_| {
            let mut kinds = row(opcode).fields.iter().map(|field| field.kind);
            let first = kinds.position(|kind| match kind {
                Kind::Fixed(text) => word.eq_ignore_ascii_case(text.as_bytes()),
                Kind::Scalable(Scalable::Register(_) | Scalable::Tile(_)) => is_register,
                _ => false,
            });
            first == Some(position)
        };
        let rows = super::rows_of(row(self.rows[0]).mnemonic.as_bytes());
        let rows = rows.filter(|rows| rows.iter().any(starts_here));
        rows.inspect(|rows| self.rows = rows).is_some()
    }

    /// Reads all the remaining operands.
    pub fn scalable_operands(&mut self) -> Result<()> {
        if self.cursor.is_at_end() {
            return Ok(());
        }
        loop {
            match self.cursor.peek() {
                Some(b'[') => self.scalable_address()?,
                Some(b'{') => self.scalable_list()?,
                _ => self.scalable_simple()?,
            }
            if !self.cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    /// Takes a vector or a predicate, and the size of its elements, if one is next.
    fn scalable_register(&mut self) -> Option<(NamedRegister, &'static str)> {
        let mut ahead = *self.cursor;
        let (name, suffix) = split_suffix(ahead.word());
        let named = self.aliases.register(name)?;
        let suffix = element(suffix).filter(|_| matches!(named.letter, b'z' | b'p'))?;
        *self.cursor = ahead;
        Some((named, suffix))
    }

    /// Takes a tile or the array, if one is next.
    fn tile(&mut self, is_listed: bool) -> Option<ScalableItem> {
        let mut ahead = *self.cursor;
        let (name, suffix) = split_suffix(ahead.word());
        let suffix = element(suffix)?;
        let (number, view) = if name.eq_ignore_ascii_case(b"za") {
            suffix.is_empty().then_some((0, None))?
        } else {
            let named = self.aliases.register(name)?;
            let view = named.tile_view().filter(|_| !suffix.is_empty())?;
            ((named.register.0 - FIRST_TILE) as u8, view)
        };
        *self.cursor = ahead;
        Some(ScalableItem::Tile {
            number,
            view,
            suffix,
            is_listed,
        })
    }

    fn scalable_simple(&mut self) -> Result<()> {
        if self.cursor.peek() == Some(b'#') {
            return self.simple();
        }
        if let Some((named, mut suffix)) = self.scalable_register() {
            if named.letter == b'p' && suffix.is_empty() && self.cursor.eat(b'/') {
                suffix = predication(self.cursor)?;
            }
            self.items.push(Item::Register(named, suffix));
            return match named.letter {
                b'p' => self.selection(),
                _ => self.scalable_lane(),
            };
        }
        if let Some(tile) = self.tile(false) {
            self.items.push(Item::Scalable(tile));
            return self.selection();
        }
        if self.multiplier()? {
            return Ok(());
        }
        self.simple()
    }

    fn scalable_lane(&mut self) -> Result<()> {
        if !self.cursor.eat(b'[') {
            return Ok(());
        }
        let index = self.assembler.constant(self.cursor)?;
        self.items.push(Item::Lane(index));
        self.cursor.expect(b']')
    }

    /// Reads `[w12, 3]`, if a bracket is next.
    fn selection(&mut self) -> Result<()> {
        if !self.cursor.eat(b'[') {
            return Ok(());
        }
        let selector = self.register().filter(|(named, _)| named.letter == b'w');
        let (selector, _) = selector.ok_or("a slice is selected by one of w12 to w15")?;
        self.cursor.expect(b',')?;
        self.cursor.eat(b'#');
        let offset = self.assembler.constant(self.cursor)?;
        let selection = ScalableItem::Selection(selector.register, offset);
        self.items.push(Item::Scalable(selection));
        self.cursor.expect(b']')
    }

    /// Takes `mul vl` or `mul #3`. These follow a pattern or an offset, so `mul3` is a pattern
    /// only if it does not.
    fn multiplier(&mut self) -> Result<bool> {
        let mut ahead = *self.cursor;
        let word = ahead.take_while(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let is_expected = matches!(
            self.items.last(),
            Some(Item::Keyword(_) | Item::Number(_) | Item::Unknown(_))
        );
        if !is_expected || !word.eq_ignore_ascii_case(b"mul") {
            return Ok(false);
        }
        *self.cursor = ahead;
        let item = if self.cursor.eat_word("vl") {
            Item::Modifier("mul vl", None)
        } else {
            self.cursor.eat(b'#');
            Item::Modifier("mul", Some(self.assembler.constant(self.cursor)?))
        };
        self.items.push(item);
        Ok(true)
    }

    fn scalable_address(&mut self) -> Result<()> {
        self.cursor.advance(1);
        let scalar = self.register().map(|(named, _)| (named, ""));
        let base = match scalar.or_else(|| self.scalable_register()) {
            Some((base, _)) if base.letter == b'x' && base.register != ZR => {
                Item::Base(base.register)
            }
            Some((base, suffix)) if base.letter == b'z' => {
                Item::Scalable(ScalableItem::Base(base.register, suffix))
            }
            _ => {
                return Err(
                    "the base of an address must be a 64-bit register, sp or a vector".into(),
                );
            }
        };
        self.items.push(base);
        while self.cursor.eat(b',') {
            self.scalable_simple()?;
        }
        self.items.push(Item::Closing("]"));
        self.cursor.expect(b']')
    }

    fn scalable_list(&mut self) -> Result<()> {
        self.cursor.advance(1);
        match self.tile(true) {
            Some(slice @ ScalableItem::Tile { view: Some(_), .. }) => {
                self.items.push(Item::Scalable(slice));
                self.selection()?;
            }
            None if self.cursor.peek() != Some(b'}') => self.vector_list()?,
            first => self.tile_set(first)?,
        }
        self.cursor.expect(b'}')
    }

    fn listed_vector(&mut self) -> Result<(Register, &'static str)> {
        match self.scalable_register() {
            Some((named, suffix)) if named.letter == b'z' => Ok((named.register, suffix)),
            _ => Err(self.cursor.expected("a scalable vector or a tile")),
        }
    }

    fn vector_list(&mut self) -> Result<()> {
        let (first, shape) = self.listed_vector()?;
        let mut count = 1;
        while let Some(separator @ (b',' | b'-')) = self.cursor.peek() {
            self.cursor.advance(1);
            let (next, suffix) = self.listed_vector()?;
            let length = (number(next).wrapping_sub(number(first)) % 32 + 1) as u8;
            let follows = match separator {
                b',' => length == count + 1 && suffix == shape,
                _ => length >= count && (suffix == shape || suffix.is_empty()),
            };
            if !follows {
                return Err("a list must have consecutive registers of one shape".into());
            }
            count = length;
        }
        self.items.push(Item::List {
            first,
            shape,
            count,
        });
        Ok(())
    }

    fn tile_set(&mut self, first: Option<ScalableItem>) -> Result<()> {
        let covered = |tile| match tile {
            Some(ScalableItem::Tile {
                number,
                view: None,
                suffix,
                ..
            }) => covered_tiles(number, suffix),
            _ => None,
        };
        let covered = |tile| covered(tile).ok_or("expected za, or a tile from za0.b to za7.d");
        let mut set = 0;
        if first.is_some() {
            set = covered(first)?;
            while self.cursor.eat(b',') {
                set |= covered(self.tile(true))?;
            }
        }
        self.items.push(Item::Scalable(ScalableItem::TileSet(set)));
        Ok(())
    }
}

/// Reads what follows the slash of a predicate.
fn predication(cursor: &mut Cursor<'_>) -> Result<&'static str> {
    if cursor.eat_word("m") {
        Ok("/m")
    } else if cursor.eat_word("z") {
        Ok("/z")
    } else {
        Err(cursor.expected("`m' or `z'"))
    }
}
