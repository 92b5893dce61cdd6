//! Numbers of any width, packed from the least significant bit of each byte.

/// How many bits one load surely gives.
const PEEKED_BITS: u8 = 57;

/// A position in bits. Reading beyond the end gives zeros, so a whole record needs only one check, afterwards.
#[derive(Clone, Copy, Default)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    pub position: usize,
}

impl Bits<'_> {
    /// In bytes, for errors.
    #[inline]
    pub fn offset(&self) -> usize {
        (self.position / 8).min(self.bytes.len())
    }

    /// At least the next [`PEEKED_BITS`].
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(&[a, b, c, d, e, f, g, h]) => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            _ => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    /// `width` is at most 32.
    #[inline(always)]
    pub fn fixed(&mut self, width: u8) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += usize::from(width);
        value
    }

    /// Chunks of `width` bits, from 2 to 32, whose top bit says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u8) -> u64 {
        let (more, mut word) = (1 << (width - 1), self.peek());
        let (mut value, mut shift, mut used) = (0, 0, 0);
        loop {
            value |= (word & (more - 1)).wrapping_shl(shift);
            (shift, used) = (shift + u32::from(width - 1), used + width);
            self.position += usize::from(width);
            if word & more == 0 || shift >= u64::BITS {
                return value;
            }
            (word, used) = if used + width > PEEKED_BITS { (self.peek(), 0) } else { (word >> width, used) };
        }
    }

    /// Six bits that stand for a character of a name.
    #[inline(always)]
    pub fn character(&mut self) -> u64 {
        b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[self.fixed(6) as usize].into()
    }

    #[inline]
    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// A number whose sign is in its lowest bit.
#[inline]
pub fn signed(encoded: u64) -> i64 {
    match encoded {
        1 => i64::MIN,
        _ if encoded & 1 == 0 => (encoded >> 1) as i64,
        _ => -((encoded >> 1) as i64),
    }
}
