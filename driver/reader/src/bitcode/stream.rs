//! The container of bitcode: nested blocks of records, each a code and a list of numbers.
//!
//! A block states its length, so it can be skipped, or read by another thread.

use std::sync::Arc;

use super::bits::Bits;
use super::coding::{Abbreviation, Abbreviations, Coding, UNABBREVIATED};
use super::corrupt;
use super::record::Record;
use crate::error::{Result, error};

/// The abbreviation ids that do not start a record.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;

/// In the block of shared abbreviations (LLVM's `BLOCKINFO`), this record says which kind of block
/// the following abbreviations are for.
const CHOOSE_BLOCK: u32 = 1;

/// The abbreviations with which each kind of block starts.
#[derive(Clone, Default)]
pub struct SharedAbbreviations([Abbreviations; 32]);

impl SharedAbbreviations {
    /// Makes a copy with reference counts of its own. If threads shared the counts, they would
    /// contend for them on entering every block.
    pub fn for_one_thread(&self) -> Self {
        Self(self.0.each_ref().map(|list| Arc::new(list.to_vec())))
    }
}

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
    /// An inner block, which has been skipped.
    Block(Extent),
    End,
}

/// A cursor in a block.
pub struct Block<'a> {
    pub bits: Bits<'a>,
    pub coding: Coding,
}

impl<'a> Block<'a> {
    /// The whole file, after its four bytes of magic.
    pub fn outermost(bytes: &'a [u8]) -> Self {
        Self {
            bits: Bits {
                bytes,
                position: 32,
            },
            coding: Coding {
                end: bytes.len() * 8,
                width: 2,
                ..Coding::default()
            },
        }
    }

    pub fn enter(bytes: &'a [u8], shared: &SharedAbbreviations, extent: Extent) -> Self {
        let abbreviations = shared
            .0
            .get(extent.id as usize)
            .cloned()
            .unwrap_or_default();
        Self {
            bits: Bits {
                bytes,
                position: extent.start,
            },
            coding: Coding {
                end: extent.end,
                width: extent.width,
                abbreviations,
            },
        }
    }

    #[inline(always)]
    pub fn next(&mut self, record: &mut Record) -> Result<Item> {
        self.next_item::<true>(record)
    }

    /// Reads the next record, skipping inner blocks. Returns false at the end of the block.
    pub fn next_record(&mut self, record: &mut Record) -> Result<bool> {
        self.next_record_or_head::<true>(record)
    }

    /// Like `next_record`, but may leave out the record's array, and all but its first few
    /// operands.
    pub fn next_head(&mut self, record: &mut Record) -> Result<bool> {
        self.next_record_or_head::<false>(record)
    }

    /// If the next item is a plain record whose code `should_skip` accepts, skips it and returns
    /// its position.
    #[inline]
    pub fn skip_plain_record(&mut self, should_skip: impl Fn(u32) -> bool) -> Option<usize> {
        let mut bits = self.bits;
        if bits.fixed(self.coding.width) != UNABBREVIATED || !should_skip(bits.variable(6) as u32) {
            return None;
        }
        let count = bits.variable(6) as usize;
        bits.skip_variables(count.min(self.coding.end.saturating_sub(bits.position)));
        (bits.position < self.coding.end).then(|| std::mem::replace(&mut self.bits, bits).position)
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
            let id = bits.fixed(self.coding.width);
            if id >= UNABBREVIATED {
                self.coding.read_record::<WHOLE>(&mut bits, id, record)?;
                self.bits.position = bits.position;
                return Ok(Item::Record);
            }
            self.bits.position = bits.position;
            match id {
                END_BLOCK => return self.finish().map(|()| Item::End),
                ENTER_BLOCK => return self.skip_block().map(Item::Block),
                _ => {
                    let abbreviation = Abbreviation::read(&mut self.bits)?;
                    Arc::make_mut(&mut self.coding.abbreviations).push(abbreviation);
                }
            }
        }
    }

    fn finish(&mut self) -> Result {
        self.bits.align();
        if self.bits.position != self.coding.end {
            return Err(corrupt(
                self.bits.offset(),
                "a block does not have the length that it states",
            ));
        }
        Ok(())
    }

    fn skip_block(&mut self) -> Result<Extent> {
        let id = self.bits.variable(8) as u32;
        let width = self.bits.variable(4);
        self.bits.align();
        let length = self.bits.fixed(32) as usize * 32;
        let start = self.bits.position;
        let end = self.bits.position + length;
        if end > self.coding.end && self.coding.end == self.bits.bytes.len() * 8 {
            return Err(error(
                self.bits.offset(),
                "truncated bitcode: a block runs past the end of the file",
            ));
        }
        if end > self.coding.end || !(2..=32).contains(&width) {
            return Err(corrupt(
                self.bits.offset(),
                "the header of a block is invalid",
            ));
        }
        self.bits.position = end;
        Ok(Extent {
            id,
            width: width as u8,
            start,
            end,
        })
    }

    /// Reads the block that defines abbreviations for others.
    pub fn read_shared(mut self, shared: &mut SharedAbbreviations) -> Result {
        let mut record = Record::default();
        let mut chosen = usize::MAX;
        loop {
            let mut ahead = self.bits;
            if ahead.fixed(self.coding.width) == DEFINE_ABBREVIATION {
                self.bits = ahead;
                let abbreviation = Abbreviation::read(&mut self.bits)?;
                if let Some(list) = shared.0.get_mut(chosen) {
                    Arc::make_mut(list).push(abbreviation.clone());
                }
            } else if !self.next_record(&mut record)? {
                return Ok(());
            } else if record.code == CHOOSE_BLOCK {
                chosen = record.get(0) as usize;
            }
        }
    }
}
