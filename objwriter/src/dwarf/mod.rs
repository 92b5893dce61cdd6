//! Writes DWARF 2 to 5, whole or split.
//!
//! Workers encode entries, lists and line programs into a [`Batch`]. Some things are known only for
//! the whole module: the codes of abbreviations, the numbers of files and strings, and where other
//! entries lie. A batch leaves a *hole* for each, so joining the batches is only copying and
//! filling holes.
//!
//! The entries of a batch form *trees*. A tree has an [`EntryId`] by which others refer to it, and
//! names its parent. Which batch holds a shared tree depends on which worker came first, and so
//! does every number that workers hand out. No output may show them, so the merge places the trees
//! in the order in which the code refers to them, and numbers everything as it is written.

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
mod pieces;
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
    /// The version of DWARF, from 2 to 5.
    pub version: u16,
    /// Whether distances in the code are differences of labels, as assembly text needs, and not
    /// numbers.
    pub is_symbolic: bool,
    /// Whether entries go to `.dwo` sections, which have no relocations.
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

/// Names a tree. Each source entity has two ids: one for its abstract tree, and one for the
/// concrete tree with its code or storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryId(u32);

impl EntryId {
    /// Entities must be numbered densely.
    pub fn of_entity(number: u32) -> Self {
        Self(2 * number)
    }

    /// The id of the entity's concrete tree. If it has none, a reference to this leads to the
    /// abstract tree.
    pub fn concrete(self) -> Self {
        Self(self.0 | 1)
    }

    fn abstract_id(self) -> Self {
        Self(self.0 & !1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StringId(u32);

/// The tables of strings and shapes that all workers share.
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

    /// Interns a string. Gives None if it is empty.
    pub fn string(&self, text: &[u8]) -> Option<StringId> {
        (!text.is_empty()).then(|| StringId(self.strings.number(text, |text| text.into())))
    }
}

/// What one function or unit adds to the debug sections.
#[derive(Debug, Default)]
pub struct Batch {
    unit: u32,
    entries: Record,
    trees: Vec<WrittenTree>,
    /// Trees that the unit has even if nothing refers to them.
    roots: Vec<EntryId>,
    /// Pairs of an alias and the tree that it stands for.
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
