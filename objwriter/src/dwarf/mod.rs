//! DWARF 2 to 5, whole or split.
//!
//! Workers encode entries, lists and line programs into a [`Batch`]. Whatever only the whole module
//! knows (the codes of abbreviations, the numbers of files and strings, where other entries lie) is
//! left as a hole, so joining the batches is copying and filling holes.
//!
//! The entries of a batch are *trees*. A tree has an [`EntryId`] by which others refer to it, and
//! names its parent. Which batch holds a shared tree, and every number that workers hand out,
//! depends on who came first. So no output shows them: the merge places trees, and numbers
//! everything, in the order in which the code refers to them.

mod abbreviations;
mod address_ranges;
mod entries;
mod expression;
mod info;
mod interner;
mod lines;
mod lists;
mod macros;
mod names;
mod placement;
mod record;
mod tables;
mod units;

pub use entries::{EntryWriter, Tree, TreeKind};
pub use expression::Expression;
pub use gimli::constants;
pub use interner::Interner;
pub use lines::{File, Place, Row};
pub use macros::Macro;
pub use names::NameIndex;
pub use units::{Unit, add_sections};

use crate::{Architecture, SymbolId};
use entries::WrittenTree;
use record::Record;

const ADDRESS_SIZE: u8 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub architecture: Architecture,
    /// From 2 to 5.
    pub version: u16,
    /// For assembly text: distances in the code are differences of labels, not numbers.
    pub is_symbolic: bool,
    /// Entries go to `.dwo` sections, which have no relocations.
    pub is_split: bool,
    pub name_index: Option<NameIndex>,
    /// Whether `.debug_aranges` says which unit each address belongs to.
    pub has_address_ranges: bool,
}

impl Format {
    /// Whether entries name strings and addresses by their positions in tables.
    fn is_indexed(self) -> bool {
        self.version >= 5 || self.is_split
    }
}

/// Names a tree. Each source entity has two: one that describes it in the abstract, and one with
/// its code or storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryId(u32);

impl EntryId {
    /// Entities must be numbered densely.
    pub fn of_entity(number: u32) -> Self {
        Self(2 * number)
    }

    /// Where there is no concrete tree, this stands for the abstract one.
    pub fn concrete(self) -> Self {
        Self(self.0 | 1)
    }

    fn in_the_abstract(self) -> Self {
        Self(self.0 & !1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StringId(u32);

/// What all workers share.
pub struct Pools {
    pub format: Format,
    strings: Interner<Box<[u8]>>,
    shapes: Interner<Box<[u16]>>,
}

impl Pools {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            strings: Interner::default(),
            shapes: Interner::default(),
        }
    }

    /// None if `text` is empty.
    pub fn string(&self, text: &[u8]) -> Option<StringId> {
        (!text.is_empty()).then(|| StringId(self.strings.number(text, |text| text.into())))
    }
}

/// What one job adds to the debug sections.
#[derive(Debug, Default)]
pub struct Batch {
    unit: u32,
    entries: Record,
    trees: Vec<WrittenTree>,
    /// Trees that the unit has even if nothing refers to them.
    roots: Vec<EntryId>,
    /// Each further name for a tree, and the tree.
    aliases: Vec<(EntryId, EntryId)>,
    macros: Record,
    code: Option<Code>,
}

/// The function to which the addresses in a batch belong.
#[derive(Debug)]
struct Code {
    symbol: SymbolId,
    size: u32,
    lines: Record,
}
