//! The names of registers, whichever the syntax.

use rcc_assembler::{Assembler, Cursor, Result, lossy};

use super::settings::{Mode, Settings};
use crate::instructions::Bank;
use crate::registers::SEGMENT_NAMES;

// The numbers of the integer registers that some instructions imply or forbid.
pub const PORT: u8 = 2;
pub const BASE: u8 = 3;
pub const STACK_POINTER: u8 = 4;
pub const FRAME_POINTER: u8 = 5;
pub const SOURCE: u8 = 6;
pub const DESTINATION: u8 = 7;

/// No register has a longer name than `xmm31`.
const LONGEST_NAME: usize = 5;

/// The kind of a register. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Integer(u8),
    /// `ah`, `ch`, `dh` or `bh`.
    HighByte,
    /// `axl`, `cxl`, `dxl` or `bxl`: a low byte that asks for a REX prefix.
    ByteWithRex,
    InstructionPointer(u8),
    /// `eiz` or `riz`, which asks for a SIB byte without an index.
    NoIndex(u8),
    Vector(u8),
    Special(Bank),
}

/// A register as the text names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    pub class: Class,
    pub number: u8,
}

impl Named {
    pub const fn integer(number: u8, bytes: u8) -> Self {
        Self {
            class: Class::Integer(bytes),
            number,
        }
    }

    pub fn needs_64_bit_mode(self) -> bool {
        match self.class {
            Class::Integer(1) => self.number >= 4,
            Class::Integer(8) | Class::NoIndex(8) | Class::Special(Bank::Tile) => true,
            Class::ByteWithRex | Class::InstructionPointer(_) => true,
            Class::Special(Bank::Control) => false,
            _ => self.number >= 8,
        }
    }

    /// Whether the name is a register's under these settings.
    #[inline]
    fn exists(self, settings: &Settings) -> bool {
        let is_in_mode = match settings.mode {
            Mode::Bits64 => self.class != Class::Special(Bank::Test),
            _ => !self.needs_64_bit_mode(),
        };
        is_in_mode && (settings.has_no_index_names || !matches!(self.class, Class::NoIndex(_)))
    }
}

/// The register of a class of `count` whose number these digits spell.
fn numbered(digits: &[u8], class: Class, count: u8) -> Option<Named> {
    let number = match *digits {
        [units @ b'0'..=b'9'] => units - b'0',
        [tens @ b'1'..=b'3', units @ b'0'..=b'9'] => 10 * (tens - b'0') + units - b'0',
        _ => return None,
    };
    (number < count).then_some(Named { class, number })
}

/// `name` is in lower case.
#[inline]
pub fn named(name: &[u8]) -> Option<Named> {
    const WORDS: [[u8; 2]; 8] = [
        *b"ax", *b"cx", *b"dx", *b"bx", *b"sp", *b"bp", *b"si", *b"di",
    ];
    let word = |letters: [u8; 2], class| {
        Some(Named {
            class,
            number: WORDS.iter().position(|known| *known == letters)? as u8,
        })
    };
    let extended = |digits, bytes| {
        numbered(digits, Class::Integer(bytes), 16).filter(|register| register.number >= 8)
    };
    match *name {
        [b'r', b'0'..=b'9', .., suffix @ (b'b' | b'w' | b'd')] => extended(
            &name[1..name.len() - 1],
            1 << b"bwd".iter().position(|&known| known == suffix)?,
        ),
        [b'r', b'0'..=b'9', ..] => extended(&name[1..], 8),
        [size @ (b'r' | b'e'), b'i', last @ (b'p' | b'z')] => {
            let bytes = if size == b'r' { 8 } else { 4 };
            match last {
                b'p' => word(*b"ax", Class::InstructionPointer(bytes)),
                _ => word(*b"sp", Class::NoIndex(bytes)),
            }
        }
        [b'r', first, second] => word([first, second], Class::Integer(8)),
        [b'e', first, second] => word([first, second], Class::Integer(4)),
        [size @ b'x'..=b'z', b'm', b'm', ref digits @ ..] => {
            numbered(digits, Class::Vector(16 << (size - b'x')), 32)
        }
        [b'm', b'm', ref digits @ ..] => numbered(digits, Class::Special(Bank::Mmx), 8),
        [b't', b'm', b'm', ref digits @ ..] => numbered(digits, Class::Special(Bank::Tile), 8),
        [b'b', b'n', b'd', ref digits @ ..] => numbered(digits, Class::Special(Bank::Bound), 4),
        [b't', b'r', ref digits @ ..] => numbered(digits, Class::Special(Bank::Test), 8),
        [b'k', ref digits @ ..] => numbered(digits, Class::Special(Bank::Mask), 8),
        [b'c', b'r', ref digits @ ..] => numbered(digits, Class::Special(Bank::Control), 16),
        [b'd', b'r' | b'b', ref digits @ ..] => numbered(digits, Class::Special(Bank::Debug), 16),
        [b's', b't'] => Some(Named {
            class: Class::Special(Bank::Float),
            number: 0,
        }),
        [letter, b'l'] => word([letter, b'x'], Class::Integer(1)),
        [letter, b'h'] => word([letter, b'x'], Class::HighByte),
        [letter, b'x', b'l'] => word([letter, b'x'], Class::ByteWithRex),
        [first, second @ (b'p' | b'i'), b'l'] => word([first, second], Class::Integer(1)),
        [_, b's'] => {
            let number = SEGMENT_NAMES
                .iter()
                .position(|known| known.as_bytes() == name)? as u8;
            Some(Named {
                class: Class::Special(Bank::Segment),
                number,
            })
        }
        [first, second] => word([first, second], Class::Integer(2)),
        _ => None,
    }
}

/// Takes a register's name, in either case, if one is next.
#[inline]
pub fn take(cursor: &mut Cursor, settings: &Settings) -> Option<Named> {
    let mut ahead = *cursor;
    let word = ahead.word();
    let mut register = match named(word) {
        None if word.len() <= LONGEST_NAME => named(&word.to_ascii_lowercase())?,
        found => found?,
    };
    if !register.exists(settings) {
        return None;
    }
    if register.class == Class::Special(Bank::Float) && ahead.eat(b'(') {
        register = numbered(ahead.word(), register.class, 8).filter(|_| ahead.eat(b')'))?;
    }
    *cursor = ahead;
    Some(register)
}

/// Takes a register in any form that the settings allow: after `%`, bare, or by a name that was
/// assigned one.
#[inline]
pub fn take_operand<'a>(
    assembler: &Assembler<'a>,
    cursor: &mut Cursor<'a>,
    settings: &Settings,
) -> Result<Option<Named>> {
    let expect = |cursor: &mut Cursor| {
        take(cursor, settings)
            .ok_or_else(|| format!("bad register name `%{}'", lossy(cursor.word())))
    };
    if cursor.eat(b'%') {
        return expect(cursor).map(Some);
    }
    if settings.has_bare_registers
        && let Some(register) = take(cursor, settings)
    {
        return Ok(Some(register));
    }
    let alias = assembler.aliased_register(cursor);
    alias.map(|name| expect(&mut Cursor::new(name))).transpose()
}
