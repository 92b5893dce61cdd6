//! The values that the module numbers: its globals, and then its constants.
//!
//! Each member of an initializer is a constant of its own, and an entry for it would be several
//! times as large as its data. So only the first constants have entries. For the rest, a mark is
//! kept at intervals, and a constant is found by scanning from the mark before it. That takes a
//! binary search and at most `MARK_INTERVAL` short records.

use super::Tables;
use super::bits::Bits;
use super::record::Record;
use super::stream::Block;
use super::values::{ConstantScanner, Entry};

/// Only modules with large initializers have more constants than this.
const LISTED_CONSTANTS: usize = 1 << 17;
/// A new mark is made after this many constants, or after `MARK_DISTANCE` bits.
const MARK_INTERVAL: usize = 16;
const MARK_DISTANCE: usize = 1 << 12;

/// Where a scan can resume.
struct Mark {
    id: u32,
    type_id: u32,
    position: usize,
}

#[derive(Default)]
pub struct ModuleValues {
    /// The entries of all globals and of the first constants, by number.
    pub listed: Vec<Entry>,
    global_count: usize,
    marks: Vec<Mark>,
    count: usize,
}

impl ModuleValues {
    pub fn of_globals(count: usize) -> Self {
        Self {
            listed: vec![Entry::Unknown; count],
            global_count: count,
            marks: Vec::new(),
            count,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.count
    }

    /// Adds what `scanner` has just found at `position`.
    #[inline]
    pub fn add_constant(&mut self, entry: Entry, scanner: ConstantScanner, position: usize) {
        let id = self.count;
        self.count += 1;
        let is_near = |mark: &Mark| {
            id - (mark.id as usize) < MARK_INTERVAL && position - mark.position < MARK_DISTANCE
        };
        if id < self.global_count + LISTED_CONSTANTS {
            self.listed.push(entry);
        } else if !self.marks.last().is_some_and(is_near) {
            self.marks.push(Mark {
                id: id as u32,
                type_id: scanner.type_id,
                position,
            });
        }
    }
}

impl Tables<'_> {
    /// The entry of one of the module's constants that is not listed.
    #[cold]
    pub(super) fn find_constant(&self, id: usize) -> Entry {
        let marks = &self.values.marks;
        let Mark {
            id: first,
            type_id,
            position,
        } = marks[marks.partition_point(|mark| mark.id as usize <= id) - 1];
        let mut scanner = ConstantScanner::resume(type_id, &self.types);
        let mut block = Block {
            bits: Bits {
                bytes: self.bytes,
                position,
            },
            coding: self.constants.clone(),
        };
        let mut record = Record::default();
        // These records have been read once without error.
        let mut entries =
            std::iter::from_fn(|| scanner.next(&mut block, &mut record, &self.types).ok()?);
        entries.nth(id - first as usize).unwrap_or_default()
    }
}
