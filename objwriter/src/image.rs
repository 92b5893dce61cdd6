//! The contents of a file, in pieces. Large sections are written from where they were built.

use std::io::{self, Write};

use object::pod::bytes_of_slice;

/// A shorter piece is cheaper to copy than to write by itself.
const LEAST_PIECE: usize = 16 << 10;
/// The room that is made at a time for the short pieces.
const TAIL_CAPACITY: usize = 128 << 10;

#[derive(Debug)]
enum Piece {
    Bytes(Vec<u8>),
    /// Each word is in the byte order of the file.
    Words(Vec<u64>),
}

impl Piece {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Words(words) => bytes_of_slice(words),
        }
    }
}

#[derive(Debug, Default)]
pub struct Image {
    pieces: Vec<Piece>,
    length_of_pieces: usize,
    /// What follows the pieces.
    tail: Vec<u8>,
}

impl From<Vec<u8>> for Image {
    fn from(tail: Vec<u8>) -> Self {
        Self {
            tail,
            ..Self::default()
        }
    }
}

impl Image {
    pub fn write_to(&self, mut sink: impl Write) -> io::Result<()> {
        let mut pieces = self.pieces.iter().map(Piece::bytes);
        pieces.try_for_each(|bytes| sink.write_all(bytes))?;
        sink.write_all(&self.tail)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        if self.pieces.is_empty() {
            return self.tail;
        }
        let mut bytes = Vec::with_capacity(self.length_of_pieces + self.tail.len());
        for piece in self.pieces {
            bytes.extend_from_slice(piece.bytes());
        }
        bytes.extend(self.tail);
        bytes
    }

    /// The offset of the next byte.
    pub(crate) fn end(&self) -> u64 {
        (self.length_of_pieces + self.tail.len()) as u64
    }

    /// A list to append to, which does not move while it gains up to `room` bytes.
    pub(crate) fn tail(&mut self, room: usize) -> &mut Vec<u8> {
        if self.tail.capacity() - self.tail.len() < room {
            self.seal_tail();
            self.tail.reserve_exact(room.max(TAIL_CAPACITY));
        }
        &mut self.tail
    }

    /// Appends zeros up to a multiple of `alignment`, and returns that.
    pub(crate) fn align(&mut self, alignment: u64) -> u64 {
        let end = self.end().next_multiple_of(alignment.max(1));
        let count = (end - self.end()) as usize;
        self.tail(count).extend(std::iter::repeat_n(0, count));
        end
    }

    pub(crate) fn push_bytes(&mut self, bytes: Vec<u8>) {
        self.push(Piece::Bytes(bytes));
    }

    pub(crate) fn push_words(&mut self, words: Vec<u64>) {
        self.push(Piece::Words(words));
    }

    /// Replaces the first bytes, which must have been appended together.
    pub(crate) fn overwrite_start(&mut self, start: &[u8]) {
        let first = match self.pieces.first_mut() {
            Some(Piece::Bytes(bytes)) => bytes,
            _ => &mut self.tail,
        };
        first[..start.len()].copy_from_slice(start);
    }

    fn push(&mut self, piece: Piece) {
        let bytes = piece.bytes();
        if bytes.len() < LEAST_PIECE {
            return self.tail(bytes.len()).extend_from_slice(bytes);
        }
        self.seal_tail();
        self.length_of_pieces += bytes.len();
        self.pieces.push(piece);
    }

    fn seal_tail(&mut self) {
        if !self.tail.is_empty() {
            self.length_of_pieces += self.tail.len();
            self.tail.shrink_to_fit();
            self.pieces
                .push(Piece::Bytes(std::mem::take(&mut self.tail)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_size_come_out_in_order() {
        let mut image = Image::default();
        let mut expected = Vec::new();
        let sizes = [8, LEAST_PIECE, 0, 24, TAIL_CAPACITY, LEAST_PIECE - 8];
        for (size, mark) in sizes.into_iter().cycle().zip(1..100u8) {
            match mark % 5 {
                0 => image.push_words(vec![u64::from_ne_bytes([mark; 8]); size / 8]),
                _ => image.push_bytes(vec![mark; size]),
            }
            expected.extend(vec![mark; size]);
            expected.resize(expected.len().next_multiple_of(16), 0);
            assert_eq!(image.align(16), expected.len() as u64);
        }
        image.overwrite_start(b"head");
        expected[..4].copy_from_slice(b"head");
        let mut written = Vec::new();
        image.write_to(&mut written).unwrap();
        assert!(written == expected && image.into_bytes() == expected);
    }
}
