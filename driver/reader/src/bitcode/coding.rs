//! Decodes records. A record is either a plain list of numbers, or has a form that an abbreviation
//! defines.
//!
//! Every length is checked against the bits that remain in its block, so no record holds more
//! numbers than the input has bits.

use std::sync::Arc;

use super::bits::{Bits, Window};
use super::corrupt;
use super::record::Record;
use crate::error::{Error, Result};

/// The abbreviation id of a plain record. The ids of defined abbreviations follow it.
pub const UNABBREVIATED: u64 = 3;
/// How many numbers of a list are kept when only the head of a record is wanted.
const HEAD_OPERANDS: usize = 8;

/// The encoding of one number: a literal, a fixed width, a variable width or a six-bit character.
/// The same code reads all of them, with one rarely taken branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scalar {
    width: u8,
    mask: u64,
    /// This is ORed into the bits that are read. For a literal, it is the whole value.
    base: u64,
    /// If this bit is set in the result, more work is needed: further chunks follow, or the number
    /// stands for a character.
    escape: u64,
}

impl Scalar {
    const PLAIN: Self = Self::variable(6);
    const CHARACTER: Self = Self {
        base: 64,
        escape: 64,
        ..Self::fixed(6)
    };

    const fn literal(base: u64) -> Self {
        Self {
            base,
            ..Self::fixed(0)
        }
    }

    const fn fixed(width: u8) -> Self {
        Self {
            width,
            mask: (1 << width) - 1,
            base: 0,
            escape: 0,
        }
    }

    const fn variable(width: u8) -> Self {
        Self {
            escape: 1 << (width - 1),
            ..Self::fixed(width)
        }
    }

    #[inline(always)]
    fn read(&self, window: &mut Window) -> u64 {
        let first = window.take(self.width) & self.mask | self.base;
        if first & self.escape == 0 {
            return first;
        }
        if self.base != 0 {
            return b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
                [first as usize % 64]
                .into();
        }
        let mut value = first ^ self.escape;
        let mut shift = 0;
        loop {
            let chunk = window.take(self.width);
            shift += u32::from(self.width - 1);
            value |= (chunk & (self.escape - 1)).wrapping_shl(shift);
            if chunk & self.escape == 0 || shift >= u64::BITS {
                return value;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
}

/// The numbers of the encodings in the definition of an abbreviation.
mod encoding {
    pub const FIXED: u64 = 1;
    pub const VARIABLE: u64 = 2;
    pub const ARRAY: u64 = 3;
    pub const CHARACTER: u64 = 4;
    pub const BLOB: u64 = 5;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Abbreviation {
    code: Scalar,
    operands: Box<[Scalar]>,
    tail: Tail,
}

pub type Abbreviations = Arc<Vec<Abbreviation>>;

impl Abbreviation {
    pub fn read(bits: &mut Bits) -> Result<Self> {
        /// Literals take no bits, so without a limit a small file could take very long to read.
        const MAX_PARTS: u64 = 256;
        use encoding::{ARRAY, BLOB, CHARACTER, FIXED, VARIABLE};

        let invalid = |bits: &Bits| corrupt(bits.offset(), "an abbreviation is invalid");
        let count = bits.variable(5);
        let mut is_array = false;
        let mut scalars = Vec::with_capacity(count.min(MAX_PARTS) as usize);
        let mut tail = Tail::None;
        for following in (0..count.min(MAX_PARTS)).rev() {
            let is_literal = bits.fixed(1) == 1;
            let encoding = (!is_literal).then(|| bits.fixed(3));
            let width = if matches!(encoding, Some(FIXED | VARIABLE)) {
                bits.variable(5)
            } else {
                0
            };
            match (encoding, width) {
                (None, _) => scalars.push(Scalar::literal(bits.variable(8))),
                (Some(FIXED | VARIABLE), 0) => scalars.push(Scalar::literal(0)),
                (Some(FIXED), ..=32) => scalars.push(Scalar::fixed(width as u8)),
                (Some(VARIABLE), 2..=32) => scalars.push(Scalar::variable(width as u8)),
                (Some(ARRAY), _) if following == 1 => is_array = true,
                (Some(CHARACTER), _) => scalars.push(Scalar::CHARACTER),
                (Some(BLOB), _) if following == 0 && !is_array => tail = Tail::Blob,
                _ => return Err(invalid(bits)),
            }
        }
        if is_array && let Some(element) = scalars.pop() {
            tail = Tail::Array(element);
        }
        match scalars.split_first().filter(|_| count <= MAX_PARTS) {
            Some((&code, operands)) => Ok(Self {
                code,
                operands: operands.into(),
                tail,
            }),
            None => Err(invalid(bits)),
        }
    }
}

/// All that is needed to decode any record of one block.
#[derive(Clone, Default)]
pub struct Coding {
    /// The end of the block, in bits.
    pub end: usize,
    /// The width of an abbreviation id, in bits.
    pub width: u8,
    pub abbreviations: Abbreviations,
}

impl Coding {
    /// Reads a record that a scan of the block has found.
    pub fn record_at(&self, bytes: &[u8], position: usize, record: &mut Record) -> Result {
        let mut bits = Bits {
            bytes,
            position: position.min(self.end),
        };
        record.position = bits.position;
        let id = bits.fixed(self.width);
        self.read_record::<true>(&mut bits, id, record)
    }

    /// Returns the code of the record at `position`, its number of operands, and an iterator that
    /// reads the operands lazily.
    pub fn operands_at(
        &self,
        bytes: &[u8],
        position: usize,
    ) -> Result<(u32, usize, impl Iterator<Item = u64>)> {
        let mut bits = Bits {
            bytes,
            position: position.min(self.end),
        };
        let (code, fixed, tail) = match bits.fixed(self.width) {
            UNABBREVIATED => (Scalar::PLAIN, &[][..], Tail::Array(Scalar::PLAIN)),
            id => self
                .abbreviation(id, bits.offset())
                .map(|it| (it.code, &*it.operands, it.tail))?,
        };
        let mut window = Window::at(bits);
        let code = code.read(&mut window) as u32;
        let head: Vec<u64> = fixed
            .iter()
            .map(|scalar| scalar.read(&mut window))
            .collect();
        let (length, element) = match tail {
            Tail::Array(element) => (self.length(&mut window, 1)?, element),
            Tail::None | Tail::Blob => (0, Scalar::PLAIN),
        };
        let array = (0..length).map(move |_| element.read(&mut window));
        Ok((code, head.len() + length, head.into_iter().chain(array)))
    }

    /// Reads only the code of the record at `position`.
    pub fn code_at(&self, bytes: &[u8], position: usize) -> Result<u32> {
        let mut bits = Bits {
            bytes,
            position: position.min(self.end),
        };
        match bits.fixed(self.width) {
            UNABBREVIATED => Ok(bits.variable(6) as u32),
            id => Ok(self
                .abbreviation(id, bits.offset())?
                .code
                .read(&mut Window::at(bits)) as u32),
        }
    }

    #[inline(always)]
    fn abbreviation(&self, id: u64, offset: usize) -> Result<&Abbreviation> {
        let found = self
            .abbreviations
            .get(id.wrapping_sub(UNABBREVIATED + 1) as usize);
        found.ok_or_else(|| corrupt(offset, "a record has an abbreviation that is never defined"))
    }

    /// Reads the record whose abbreviation id has just been taken. Unless `WHOLE` is set, long
    /// lists of operands are cut short.
    #[inline(always)]
    pub fn read_record<const WHOLE: bool>(
        &self,
        bits: &mut Bits,
        id: u64,
        record: &mut Record,
    ) -> Result {
        record.operands.clear();
        record.taken = 0;
        let mut window = Window::at(*bits);
        let tail = if id == UNABBREVIATED {
            record.code = Scalar::PLAIN.read(&mut window) as u32;
            let count = self.length(&mut window, 6)?;
            let kept = if WHOLE {
                count
            } else {
                count.min(HEAD_OPERANDS)
            };
            read_list(&mut window, kept, &mut record.operands, |_| &Scalar::PLAIN);
            for _ in kept..count {
                _ = Scalar::PLAIN.read(&mut window);
            }
            &Tail::None
        } else {
            let Abbreviation {
                code,
                operands,
                tail,
            } = self.abbreviation(id, record.offset())?;
            record.code = code.read(&mut window) as u32;
            read_list(
                &mut window,
                operands.len(),
                &mut record.operands,
                |position| &operands[position],
            );
            tail
        };
        *bits = window.bits();
        if !matches!(tail, Tail::None) {
            bits.position = self.read_tail::<WHOLE>(*bits, tail, record)?;
        }
        if bits.position > self.end {
            Err(overrun(bits.offset()))
        } else {
            Ok(())
        }
    }

    /// Reads the array or blob at the end of a record, and returns the position after it.
    #[inline(never)]
    fn read_tail<const WHOLE: bool>(
        &self,
        bits: Bits,
        tail: &Tail,
        record: &mut Record,
    ) -> Result<usize> {
        let mut window = Window::at(bits);
        match *tail {
            Tail::None => Ok(bits.position),
            Tail::Array(Scalar {
                width, escape: 0, ..
            }) if !WHOLE => {
                Ok(self.length(&mut window, width)? * usize::from(width) + window.bits().position)
            }
            Tail::Array(element) => {
                let count = self.length(&mut window, 1)?;
                let kept = if WHOLE {
                    count
                } else {
                    count.min(HEAD_OPERANDS)
                };
                read_list(&mut window, kept, &mut record.operands, |_| &element);
                for _ in kept..count {
                    _ = element.read(&mut window);
                }
                Ok(window.bits().position)
            }
            Tail::Blob => {
                let length = self.length(&mut window, 8)?;
                let start = window.bits().position.next_multiple_of(32);
                record.blob = start / 8..start / 8 + length;
                Ok((start + length * 8).next_multiple_of(32))
            }
        }
    }

    /// Takes the length of a list whose items have at least `width` bits.
    #[inline(always)]
    fn length(&self, window: &mut Window, width: u8) -> Result<usize> {
        let length = Scalar::PLAIN.read(window);
        let bits = window.bits();
        let fits = length.saturating_mul(width.max(1).into())
            <= self.end.saturating_sub(bits.position) as u64;
        if fits {
            Ok(length as usize)
        } else {
            Err(overrun(bits.offset()))
        }
    }
}

#[inline(always)]
fn read_list<'s>(
    window: &mut Window,
    count: usize,
    operands: &mut Vec<u64>,
    scalar: impl Fn(usize) -> &'s Scalar,
) {
    /// Zeroing this many operands at once costs less than checking the capacity before each push.
    const SHORT: usize = 8;
    let start = operands.len();
    if count <= SHORT {
        operands.extend_from_slice(&[0; SHORT]);
        operands.truncate(start + count);
    } else {
        operands.resize(start + count, 0);
    }
    for (position, operand) in operands[start..start + count].iter_mut().enumerate() {
        *operand = scalar(position).read(window);
    }
}

#[cold]
fn overrun(offset: usize) -> Box<Error> {
    corrupt(offset, "a record runs past the end of its block")
}
