//! Reads numbers of any width from a stream of bits, which starts at the lowest bit of each byte.

/// A load of eight bytes gives at least this many bits, wherever in a byte the position lies.
const PEEKED_BITS: u8 = 57;

/// A position in bits. Reading beyond the end gives zeros, so a whole record needs only one check,
/// afterwards.
#[derive(Clone, Copy, Default)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    pub position: usize,
}

impl Bits<'_> {
    /// The position in bytes, for error messages.
    #[inline]
    pub fn offset(&self) -> usize {
        (self.position / 8).min(self.bytes.len())
    }

    /// Returns at least the next [`PEEKED_BITS`] bits, without advancing.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(&[a, b, c, d, e, f, g, h]) => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            _ => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    /// Reads a number of `width` bits, which is at most 32.
    #[inline(always)]
    pub fn fixed(&mut self, width: u8) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += usize::from(width);
        value
    }

    /// Reads a number of variable width, which LLVM calls VBR. It comes in chunks of `width` bits,
    /// from 2 to 32, and the top bit of a chunk says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u8) -> u64 {
        let more = 1 << (width - 1);
        let mut word = self.peek();
        let mut value = 0;
        let mut shift = 0;
        let mut used = 0;
        loop {
            value |= (word & (more - 1)).wrapping_shl(shift);
            shift += u32::from(width - 1);
            used += width;
            self.position += usize::from(width);
            if word & more == 0 || shift >= u64::BITS {
                return value;
            }
            if used + width > PEEKED_BITS {
                word = self.peek();
                used = 0;
            } else {
                word >>= width;
            }
        }
    }

    /// Skips `count` VBR numbers with chunks of six bits, without working out their values.
    #[inline]
    pub fn skip_variables(&mut self, mut count: usize) {
        const CHUNKS: usize = PEEKED_BITS as usize / 6;
        /// The top bit of every chunk. It is clear in the last chunk of a number.
        const TOP_BITS: u64 = ((1 << (6 * CHUNKS)) - 1) / 63 * 32;
        while count > 0 {
            let mut last_chunks = !self.peek() & TOP_BITS;
            while last_chunks != 0 && count > 1 {
                last_chunks &= last_chunks - 1;
                count -= 1;
            }
            if last_chunks != 0 {
                self.position += last_chunks.trailing_zeros() as usize + 1;
                return;
            }
            self.position += 6 * CHUNKS;
        }
    }

    #[inline]
    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

/// Reads consecutive numbers from a buffered word, so that one load serves several of them.
pub struct Window<'a> {
    bytes: &'a [u8],
    word: u64,
    /// How many bits of the word are left, and the position after them.
    left: u32,
    end: usize,
}

impl<'a> Window<'a> {
    #[inline(always)]
    pub fn at(bits: Bits<'a>) -> Self {
        let end = bits.position + usize::from(PEEKED_BITS);
        Self {
            bytes: bits.bytes,
            word: bits.peek(),
            left: PEEKED_BITS.into(),
            end,
        }
    }

    #[inline(always)]
    pub fn bits(&self) -> Bits<'a> {
        Bits {
            bytes: self.bytes,
            position: self.end - self.left as usize,
        }
    }

    /// Advances by `width` bits, at most 32, and returns them as the low bits of the result. The
    /// caller must mask off the other bits.
    #[inline(always)]
    pub fn take(&mut self, width: u8) -> u64 {
        if self.left < width.into() {
            *self = Self::at(self.bits());
        }
        let word = self.word;
        self.word = word >> width;
        self.left -= u32::from(width);
        word
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes
        .get(start..)
        .unwrap_or_default()
        .iter()
        .rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Decodes a signed number, whose sign is stored in its lowest bit.
#[inline]
pub fn signed(encoded: u64) -> i64 {
    match encoded {
        1 => i64::MIN,
        _ if encoded & 1 == 0 => (encoded >> 1) as i64,
        _ => -((encoded >> 1) as i64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_numbers_ends_where_reading_them_does() {
        let bytes: Vec<u8> = (0..400_u32)
            .map(|index| (index.wrapping_mul(0x9e37_79b9) >> 13) as u8)
            .collect();
        for (position, count) in
            (0..64).flat_map(|position| (0..40).map(move |count| (position, count)))
        {
            let [mut reader, mut skipper] = [Bits {
                bytes: &bytes,
                position,
            }; 2];
            for _ in 0..count {
                _ = reader.variable(6);
            }
            skipper.skip_variables(count);
            assert_eq!(
                skipper.position, reader.position,
                "{count} numbers from bit {position}"
            );
        }
    }
}
