//! Debug data with holes for what a worker cannot know.

use super::{EntryId, Format};
use crate::leb128::push_unsigned;
use crate::model::Table;
use crate::{FixupKind, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Ranges,
    Locations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// Starts an entry. It is filled with the code of the abbreviation for this shape.
    Entry(u32),
    Reference(EntryId),
    /// A reference to the entry that starts right after it.
    NextEntry,
    /// Makes sure that this tree is written. If it is a child of the current tree, it goes here.
    Child(EntryId),
    String(u32),
    /// Takes no room, and lists the latest entry in the index of names.
    Name {
        text: u32,
        is_external: bool,
    },
    /// The number that the unit gives to this file.
    File(u32),
    /// The address of this offset in the function.
    Address(u32),
    /// The position of that address in `.debug_addr`.
    AddressIndex(u32),
    /// The distance between two offsets in the function.
    Distance {
        kind: FixupKind,
        from: u32,
        to: u32,
    },
    /// A symbol's address, or its offset among thread-locals. In a split unit it is the position of
    /// that in `.debug_addr`.
    Symbol {
        symbol: SymbolId,
        kind: FixupKind,
    },
    /// A reference to the list that follows, up to `EndList`. The list itself goes to another
    /// section.
    BeginList(List),
    EndList,
}

/// Bytes with holes between them. The holes take no room in `bytes`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<H = Hole> {
    pub bytes: Vec<u8>,
    /// The holes with their positions in `bytes`, in ascending order.
    pub holes: Vec<(u32, H)>,
}

impl<H> Default for Record<H> {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            holes: Vec::new(),
        }
    }
}

impl<H> Record<H> {
    #[inline]
    pub fn push_hole(&mut self, hole: H) {
        self.holes.push((self.bytes.len() as u32, hole));
    }
}

impl Record {
    #[inline]
    pub fn push_distance(&mut self, format: Format, kind: FixupKind, from: u32, to: u32) {
        match kind {
            _ if format.is_symbolic && from != to => {
                self.push_hole(Hole::Distance { kind, from, to })
            }
            FixupKind::PaddedLeb128 { .. } => self.push_unsigned(to - from),
            _ => self
                .bytes
                .extend_from_slice(&u64::from(to - from).to_le_bytes()[..kind.size()]),
        }
    }

    #[inline]
    pub fn push_unsigned(&mut self, value: u32) {
        push_unsigned(&mut self.bytes, value.into());
    }

    #[inline]
    pub fn append(&mut self, other: &Self) {
        let start = self.bytes.len() as u32;
        self.holes.extend(
            other
                .holes
                .iter()
                .map(|&(position, hole)| (start + position, hole)),
        );
        self.bytes.extend_from_slice(&other.bytes);
    }

    /// Appends the bytes to `table`, and lets `fill` append what belongs in each hole.
    pub fn copy_to(&self, table: &mut Table, mut fill: impl FnMut(&mut Table, Hole)) {
        let mut copied = 0;
        for &(position, hole) in &self.holes {
            table
                .bytes
                .extend_from_slice(&self.bytes[copied..position as usize]);
            copied = position as usize;
            fill(table, hole);
        }
        table.bytes.extend_from_slice(&self.bytes[copied..]);
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.holes.clear();
    }
}

/// Appends a string and a zero byte. A string that holds a zero byte is cut off there.
pub fn push_string(bytes: &mut Vec<u8>, string: &[u8]) {
    let length = if string.contains(&0) {
        string.iter().take_while(|&&byte| byte != 0).count()
    } else {
        string.len()
    };
    bytes.extend_from_slice(&string[..length]);
    bytes.push(0);
}
