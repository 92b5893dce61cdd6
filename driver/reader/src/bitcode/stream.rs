//! The container of bitcode: nested blocks of records, each a code and a list of numbers.
//!
//! A block states its length, so it can be skipped, or read by another thread. Every length is checked against the
//! bits that remain in its block, so no record holds more numbers than the input has bits.

use std::sync::Arc;

use super::bits::Bits;
use super::corrupt;
use super::record::Record;
use crate::error::{Result, error};

/// The identifiers that every block has. Those of its abbreviations follow.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

/// The record in the block of shared abbreviations that says which block they are for.
const CHOOSE_BLOCK: u32 = 1;

#[derive(Clone, Copy)]
enum Scalar {
    Literal(u64),
    Fixed(u8),
    Variable(u8),
    Character,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
}

#[derive(Clone)]
struct Abbreviation {
    code: Scalar,
    operands: Box<[Scalar]>,
    tail: Tail,
}

type Abbreviations = Arc<Vec<Abbreviation>>;

/// The abbreviations with which each kind of block starts.
#[derive(Clone, Default)]
pub struct SharedAbbreviations([Abbreviations; 32]);

/// Where a block lies, in bits.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub id: u32,
    width: u8,
    pub start: usize,
    pub end: usize,
}

pub enum Item {
    Record,
    /// It has been skipped.
    Block(Extent),
    End,
}

/// A position in a block.
#[derive(Clone, Default)]
pub struct Block<'a> {
    pub bits: Bits<'a>,
    pub end: usize,
    width: u8,
    abbreviations: Abbreviations,
}

impl<'a> Block<'a> {
    /// The whole file, after its four bytes of magic.
    pub fn outermost(bytes: &'a [u8]) -> Self {
        Self { bits: Bits { bytes, position: 32 }, end: bytes.len() * 8, width: 2, abbreviations: Arc::default() }
    }

    pub fn enter(bytes: &'a [u8], shared: &SharedAbbreviations, extent: Extent) -> Self {
        let abbreviations = shared.0.get(extent.id as usize).cloned().unwrap_or_default();
        Self { bits: Bits { bytes, position: extent.start }, end: extent.end, width: extent.width, abbreviations }
    }

    #[inline]
    pub fn next(&mut self, record: &mut Record) -> Result<Item> {
        self.next_item::<true>(record)
    }

    /// Gives false at the end. Inner blocks are skipped.
    pub fn next_record(&mut self, record: &mut Record) -> Result<bool> {
        self.next_record_or_head::<true>(record)
    }

    /// The same, but it may leave out a record's array.
    pub fn next_head(&mut self, record: &mut Record) -> Result<bool> {
        self.next_record_or_head::<false>(record)
    }

    #[inline(always)]
    fn next_record_or_head<const WHOLE: bool>(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            match self.next_item::<WHOLE>(record)? {
                Item::Record => return Ok(true),
                Item::Block(_) => {}
                Item::End => return Ok(false),
            }
        }
    }

    #[inline(always)]
    fn next_item<const WHOLE: bool>(&mut self, record: &mut Record) -> Result<Item> {
        loop {
            let mut bits = self.bits;
            record.position = bits.position;
            let id = bits.fixed(self.width);
            if id >= UNABBREVIATED {
                self.read_record::<WHOLE>(&mut bits, id, record)?;
                self.bits.position = bits.position;
                return Ok(Item::Record);
            }
            self.bits.position = bits.position;
            match id {
                END_BLOCK => return self.finish().map(|()| Item::End),
                ENTER_BLOCK => return self.skip_block().map(Item::Block),
                _ => {
                    let abbreviation = self.read_abbreviation()?;
                    Arc::make_mut(&mut self.abbreviations).push(abbreviation);
                }
            }
        }
    }

    /// Reads a record that this block has gone past.
    pub fn record_at(&self, position: usize, record: &mut Record) -> Result {
        let mut bits = Bits { position: position.min(self.end), ..self.bits };
        record.position = bits.position;
        let id = bits.fixed(self.width);
        self.read_record::<true>(&mut bits, id, record)
    }

    /// The code of such a record.
    pub fn code_at(&self, position: usize) -> Result<u32> {
        let mut bits = Bits { position: position.min(self.end), ..self.bits };
        match bits.fixed(self.width) {
            UNABBREVIATED => Ok(bits.variable(6) as u32),
            id => Ok(read_scalar(&mut bits, self.abbreviation(id)?.code) as u32),
        }
    }

    #[inline(always)]
    fn abbreviation(&self, id: u64) -> Result<&Abbreviation> {
        let found = self.abbreviations.get(id.wrapping_sub(UNABBREVIATED + 1) as usize);
        found.ok_or_else(|| corrupt(self.bits.offset(), "a record has an abbreviation that is never defined"))
    }

    #[inline(always)]
    fn read_record<const WHOLE: bool>(&self, bits: &mut Bits, id: u64, record: &mut Record) -> Result {
        record.operands.clear();
        record.taken = 0;
        if id == UNABBREVIATED {
            record.code = bits.variable(6) as u32;
            let count = self.length(bits, 6)?;
            record.operands.extend((0..count).map(|_| bits.variable(6)));
        } else {
            let abbreviation = self.abbreviation(id)?;
            record.code = read_scalar(bits, abbreviation.code) as u32;
            record.operands.extend(abbreviation.operands.iter().map(|&scalar| read_scalar(bits, scalar)));
            match abbreviation.tail {
                Tail::None => {}
                Tail::Array(Scalar::Fixed(width)) if !WHOLE => bits.position += self.length(bits, width)? * usize::from(width),
                Tail::Array(element) => {
                    let count = self.length(bits, 1)?;
                    record.operands.extend((0..count).map(|_| read_scalar(bits, element)));
                }
                Tail::Blob => {
                    let length = self.length(bits, 8)?;
                    bits.align();
                    record.blob = bits.position / 8..bits.position / 8 + length;
                    bits.position += length * 8;
                    bits.align();
                }
            }
        }
        if bits.position > self.end { Err(self.overrun()) } else { Ok(()) }
    }

    /// Takes the length of a list whose items have at least `width` bits.
    #[inline(always)]
    fn length(&self, bits: &mut Bits, width: u8) -> Result<usize> {
        let length = bits.variable(6);
        let fits = length.saturating_mul(width.into()) <= self.end.saturating_sub(bits.position) as u64;
        if fits { Ok(length as usize) } else { Err(self.overrun()) }
    }

    #[cold]
    fn overrun(&self) -> Box<crate::Error> {
        corrupt(self.bits.offset(), "a record runs past the end of its block")
    }

    fn finish(&mut self) -> Result {
        self.bits.align();
        if self.bits.position != self.end {
            return Err(corrupt(self.bits.offset(), "a block does not have the length that it states"));
        }
        Ok(())
    }

    fn skip_block(&mut self) -> Result<Extent> {
        let (id, width) = (self.bits.variable(8) as u32, self.bits.variable(4));
        self.bits.align();
        let length = self.bits.fixed(32) as usize * 32;
        let (start, end) = (self.bits.position, self.bits.position + length);
        if end > self.end && self.end == self.bits.bytes.len() * 8 {
            return Err(error(self.bits.offset(), "truncated bitcode: a block runs past the end of the file"));
        }
        if end > self.end || !(2..=32).contains(&width) {
            return Err(corrupt(self.bits.offset(), "the header of a block is invalid"));
        }
        self.bits.position = end;
        Ok(Extent { id, width: width as u8, start, end })
    }

    fn read_abbreviation(&mut self) -> Result<Abbreviation> {
        /// Literals take no bits, so a longer list of them could make a small file slow to read.
        const MAX_PARTS: u64 = 256;
        let invalid = |bits: &Bits| corrupt(bits.offset(), "an abbreviation is invalid");
        let (bits, mut scalars, mut tail) = (&mut self.bits, Vec::new(), Tail::None);
        let (count, mut is_array) = (bits.variable(5), false);
        for following in (0..count.min(MAX_PARTS)).rev() {
            let encoding = if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) };
            let width = if matches!(encoding, Some(1 | 2)) { bits.variable(5) } else { 0 };
            match (encoding, width) {
                (None, _) => scalars.push(Scalar::Literal(bits.variable(8))),
                (Some(1 | 2), 0) => scalars.push(Scalar::Literal(0)),
                (Some(1), ..=32) => scalars.push(Scalar::Fixed(width as u8)),
                (Some(2), 2..=32) => scalars.push(Scalar::Variable(width as u8)),
                (Some(3), _) if following == 1 => is_array = true,
                (Some(4), _) => scalars.push(Scalar::Character),
                (Some(5), _) if following == 0 && !is_array => tail = Tail::Blob,
                _ => return Err(invalid(bits)),
            }
        }
        if is_array && let Some(element) = scalars.pop() {
            tail = Tail::Array(element);
        }
        match scalars.split_first().filter(|_| count <= MAX_PARTS) {
            Some((&code, operands)) => Ok(Abbreviation { code, operands: operands.into(), tail }),
            None => Err(invalid(bits)),
        }
    }

    /// Reads the block that defines abbreviations for others.
    pub fn read_shared(mut self, shared: &mut SharedAbbreviations) -> Result {
        let (mut record, mut chosen) = (Record::default(), usize::MAX);
        loop {
            let mut ahead = self.bits;
            if ahead.fixed(self.width) == DEFINE_ABBREVIATION {
                self.bits = ahead;
                let abbreviation = self.read_abbreviation()?;
                shared.0.get_mut(chosen).into_iter().for_each(|list| Arc::make_mut(list).push(abbreviation.clone()));
            } else if !self.next_record(&mut record)? {
                return Ok(());
            } else if record.code == CHOOSE_BLOCK {
                chosen = record.get(0) as usize;
            }
        }
    }
}

#[inline(always)]
fn read_scalar(bits: &mut Bits, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::Literal(value) => value,
        Scalar::Fixed(width) => bits.fixed(width),
        Scalar::Variable(width) => bits.variable(width),
        Scalar::Character => bits.character(),
    }
}
