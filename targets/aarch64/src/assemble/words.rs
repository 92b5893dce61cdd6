//! The names of registers, and those that `.req` adds.

use rcc_assembler::{Assembler, Cursor, Result, lossy};
use rcc_codegen::machine::Register;
use rustc_hash::FxHashMap;

use crate::registers::{FIRST_PREDICATE, FIRST_TILE, FIRST_VECTOR, SP, X29, X30, ZR};

/// A short word in lower case.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    bytes: [u8; 23],
    length: u8,
}

impl Word {
    pub fn new(text: &[u8]) -> Option<Self> {
        let mut bytes = [0; 23];
        bytes.get_mut(..text.len())?.copy_from_slice(text);
        bytes.make_ascii_lowercase();
        Some(Self {
            bytes,
            length: text.len() as u8,
        })
    }

    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

/// A register, and the letter that gives its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedRegister {
    pub letter: u8,
    pub register: Register,
}

// These stand in for the letters of a tile, and of its horizontal and vertical slices.
const TILE: u8 = b'T';
const ROWS: u8 = b'H';
const COLUMNS: u8 = b'V';

impl NamedRegister {
    /// Whether it belongs to SVE or SME. Other instructions take its name for a symbol.
    #[inline]
    pub fn is_scalable(self) -> bool {
        self.letter == b'z' || (FIRST_PREDICATE..ZR.0).contains(&self.register.0)
    }

    /// If it is a tile, any `h` or `v` that ends its name.
    pub fn tile_view(self) -> Option<Option<u8>> {
        match self.letter {
            TILE => Some(None),
            ROWS | COLUMNS => Some(Some(self.letter.to_ascii_lowercase())),
            _ => None,
        }
    }
}

/// A name from `za0` to `za15v`.
fn tile(name: &[u8]) -> Option<NamedRegister> {
    let (letter, digits) = match name {
        [b'z' | b'Z', b'a' | b'A', rest @ ..] => match rest {
            [digits @ .., b'h' | b'H'] => (ROWS, digits),
            [digits @ .., b'v' | b'V'] => (COLUMNS, digits),
            digits => (TILE, digits),
        },
        _ => return None,
    };
    let number = match *digits {
        [ones @ b'0'..=b'9'] => ones - b'0',
        [b'1', ones @ b'0'..=b'5'] => 10 + (ones - b'0'),
        _ => return None,
    };
    let register = Register(FIRST_TILE + u32::from(number));
    Some(NamedRegister { letter, register })
}

const SPECIAL_NAMES: [(&str, u8, Register); 8] = [
    ("sp", b'x', SP),
    ("wsp", b'w', SP),
    ("xzr", b'x', ZR),
    ("wzr", b'w', ZR),
    ("fp", b'x', X29),
    ("lr", b'x', X30),
    ("ip0", b'x', Register(16)),
    ("ip1", b'x', Register(17)),
];

#[inline]
fn built_in(name: &[u8]) -> Option<NamedRegister> {
    let number = match *name {
        [_, ones @ b'0'..=b'9'] => ones - b'0',
        [_, tens @ b'1'..=b'3', ones @ b'0'..=b'9'] => (tens - b'0') * 10 + (ones - b'0'),
        _ => {
            let special = SPECIAL_NAMES
                .iter()
                .find(|(known, ..)| name.eq_ignore_ascii_case(known.as_bytes()));
            let special = special.map(|&(_, letter, register)| NamedRegister { letter, register });
            return special.or_else(|| tile(name));
        }
    };
    let letter = name[0].to_ascii_lowercase();
    let first = match letter {
        b'w' | b'x' if number < 31 => 0,
        b'b' | b'h' | b's' | b'd' | b'q' | b'v' | b'z' if number < 32 => FIRST_VECTOR,
        b'p' if number < 16 => FIRST_PREDICATE,
        _ => return None,
    };
    Some(NamedRegister {
        letter,
        register: Register(first + u32::from(number)),
    })
}

/// The names that `.req` has defined, in lower case.
#[derive(Default)]
pub struct Aliases(FxHashMap<Vec<u8>, NamedRegister>);

impl Aliases {
    #[inline]
    pub fn register(&self, name: &[u8]) -> Option<NamedRegister> {
        built_in(name).or_else(|| {
            if self.0.is_empty() {
                None
            } else {
                self.0.get(&name.to_ascii_lowercase()).copied()
            }
        })
    }

    pub fn define(
        &mut self,
        assembler: &mut Assembler<'_>,
        name: &[u8],
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        let target = cursor.word();
        let target = self
            .register(target)
            .ok_or_else(|| format!("unknown register `{}'", lossy(target)))?;
        match self.register(name) {
            None => drop(self.0.insert(name.to_vec(), target)),
            Some(known) if known == target => {}
            Some(_) => assembler.warn(format!(
                "ignoring redefinition of register `{}'",
                lossy(name)
            )),
        }
        Ok(())
    }

    pub fn remove(&mut self, assembler: &mut Assembler<'_>, name: &[u8]) {
        if self.0.remove(&name.to_ascii_lowercase()).is_none() {
            assembler.warn(format!("`{}' is not a register alias", lossy(name)));
        }
    }
}
