//! A record, and taking its operands in order.

use std::ops::Range;

use super::corrupt;
use crate::error::Result;

#[derive(Default)]
pub struct Record {
    pub code: u32,
    pub operands: Vec<u64>,
    /// Where the record's blob lies in the file, in bytes.
    pub blob: Range<usize>,
    /// Where the record starts in the file, in bits.
    pub position: usize,
    /// How many operands [`Self::take`] has given.
    pub taken: usize,
}

impl Record {
    #[inline]
    pub fn offset(&self) -> usize {
        self.position / 8
    }

    /// Returns 0 if the record is too short, as those of older versions of LLVM are.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn take(&mut self) -> Result<u64> {
        let Some(&operand) = self.operands.get(self.taken) else {
            return Err(self.too_short());
        };
        self.taken += 1;
        Ok(operand)
    }

    /// Takes the next operand, or returns 0 if none is left.
    #[inline]
    pub fn take_optional(&mut self) -> u64 {
        self.taken += 1;
        self.get(self.taken - 1)
    }

    pub fn take_many(&mut self, count: u64) -> Result<&[u64]> {
        if count > self.rest().len() as u64 {
            return Err(self.too_short());
        }
        self.taken += count as usize;
        Ok(&self.operands[self.taken - count as usize..self.taken])
    }

    /// Skips a range of integers of `width` bits.
    pub fn skip_range(&mut self, width: u64) -> Result {
        let counts = if width > 64 { self.take()? } else { 2 };
        self.take_many((counts >> 32) + (counts & 0xffff_ffff))
            .map(drop)
    }

    #[inline]
    pub fn rest(&self) -> &[u64] {
        self.operands.get(self.taken..).unwrap_or_default()
    }

    #[cold]
    fn too_short(&self) -> Box<crate::Error> {
        corrupt(self.offset(), "a record is too short")
    }
}

/// Converts operands that hold one byte each into a string.
pub fn bytes_of(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&operand| operand as u8).collect()
}
