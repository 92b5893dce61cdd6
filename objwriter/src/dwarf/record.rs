//! Debug data with holes for what a worker cannot know.

use super::Format;
use crate::FixupKind;
use crate::leb128::push_unsigned;

/// A file number is a LEB128 value padded to this size.
pub const FILE_NUMBER_SIZE: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Hole {
    /// The address of this offset in the function.
    Address(u32),
    /// The distance between two offsets in the function.
    Distance { kind: FixupKind, from: u32, to: u32 },
    /// The number that the unit gives to this file.
    File(u32),
    /// The offset in the unit of the abstract entry with this identity.
    Origin(u32),
    /// The section offset of this position in the function's range lists.
    Ranges(u32),
}

#[derive(Debug, Default)]
pub struct Record {
    pub bytes: Vec<u8>,
    /// In order of position.
    pub holes: Vec<(u32, Hole)>,
}

impl Record {
    #[inline]
    pub fn push_hole(&mut self, hole: Hole) {
        let size = match hole {
            Hole::Address(_) => 8,
            Hole::Distance { kind, .. } => kind.size(),
            Hole::File(_) => FILE_NUMBER_SIZE,
            Hole::Origin(_) | Hole::Ranges(_) => 4,
        };
        self.holes.push((self.bytes.len() as u32, hole));
        self.bytes.resize(self.bytes.len() + size, 0);
    }

    pub fn push_distance(&mut self, format: Format, kind: FixupKind, from: u32, to: u32) {
        if format.is_symbolic {
            self.push_hole(Hole::Distance { kind, from, to });
        } else {
            self.bytes.extend_from_slice(&u64::from(to - from).to_le_bytes()[..kind.size()]);
        }
    }

    #[inline]
    pub fn push_unsigned(&mut self, value: u32) {
        push_unsigned(&mut self.bytes, value.into());
    }
}

/// Appends a string that ends in a zero, and so ends at its first zero.
pub fn push_string(bytes: &mut Vec<u8>, string: &[u8]) {
    bytes.extend(string.iter().take_while(|&&byte| byte != 0));
    bytes.push(0);
}
