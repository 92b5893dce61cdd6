//! Copies the pieces of each unit to `.debug_info`, and fills their gaps.

use super::abbreviations::Abbreviations;
use super::lines::FileNumbers;
use super::names::Name;
use super::pieces::{Gap, Gatherer, PARTS_PER_PIECE, Piece};
use super::placement::NONE;
use super::record::{Hole, List};
use super::tables::{Section, Tables};
use crate::crew::{Crew, in_order};
use crate::leb128::push_unsigned;
use crate::model::Table;
use crate::{FixupKind, SymbolId};

/// What is left of a piece.
struct Rest<'a> {
    bytes: &'a [u8],
    copied: usize,
    gaps: &'a [(u32, Gap)],
}

impl Rest<'_> {
    /// Copies the bytes up to the next gap, and returns that.
    #[inline(always)]
    fn copy_to(&mut self, table: &mut Table) -> Option<Gap> {
        let next = self.gaps.split_off_first();
        let end = next.map_or(self.bytes.len(), |&(position, _)| position as usize);
        if self.copied < end {
            table.bytes.extend_from_slice(&self.bytes[self.copied..end]);
            self.copied = end;
        }
        next.map(|&(_, gap)| gap)
    }
}

/// A field that is waiting for the offset of a node.
enum Reference {
    /// A reference within the unit that starts at `base`.
    Near { position: u32, base: u32 },
    /// A reference to another unit, whose offset is the addend of a fixup.
    Far { fixup: u32 },
}

pub struct InfoWriter<'a> {
    gatherer: &'a Gatherer<'a>,
    pub info: Section,
    pub abbreviations: Abbreviations<'a>,
    pub tables: Tables<'a>,
    pub files: FileNumbers<'a>,
    /// The names that the entries of the current unit add to the index.
    pub names: Vec<Name<'a>>,
    /// The offset and the shape of the latest entry.
    entry: (u32, u32),
    /// The offset of each node, or `NONE` if it has not been written yet.
    offsets: Vec<u32>,
    /// The references that are still open, each with the node that it leads to.
    references: Vec<(Reference, u32)>,
    unit_start: u32,
    /// The function in which addresses lie.
    function: SymbolId,
}

impl<'a> InfoWriter<'a> {
    pub fn new(
        gatherer: &'a Gatherer<'a>,
        info: Section,
        abbreviations: Abbreviations<'a>,
        tables: Tables<'a>,
        files: FileNumbers<'a>,
    ) -> Self {
        let placement = gatherer.placement;
        let offsets = vec![NONE; placement.nodes.len()];
        let references = Vec::with_capacity(placement.size.holes);
        Self {
            gatherer,
            info,
            abbreviations,
            tables,
            files,
            names: Default::default(),
            entry: Default::default(),
            offsets,
            references,
            unit_start: 0,
            function: SymbolId(0),
        }
    }

    /// Writes the children of a unit whose header is at `start`.
    pub fn write_children(&mut self, unit: u32, start: usize, crew: Crew) {
        self.unit_start = start as u32;
        let gatherer = self.gatherer;
        let parts = gatherer.parts(unit);
        let gather = |parts| gatherer.gather(unit, parts);
        in_order(crew, parts.chunks(PARTS_PER_PIECE), gather, |piece| {
            self.write(&piece)
        });
    }

    fn write(&mut self, piece: &Piece) {
        let mut rest = Rest {
            bytes: &piece.bytes,
            copied: 0,
            gaps: &piece.holes,
        };
        while let Some(gap) = rest.copy_to(&mut self.info.table) {
            let table = &mut self.info.table;
            let position = table.bytes.len() as u32;
            match gap {
                Gap::Start(node) => self.offsets[node as usize] = position,
                Gap::Function(function) => self.function = function,
                Gap::Entry { shape, variant } => {
                    self.entry = (position, shape);
                    push_unsigned(
                        &mut table.bytes,
                        self.abbreviations.code(shape, variant).into(),
                    );
                }
                Gap::Near(target) => self.push_near_reference(target),
                Gap::Far(target) => self.push_far_reference(target),
                Gap::Plain(Hole::NextEntry) => table
                    .bytes
                    .extend((position + 4 - self.unit_start).to_le_bytes()),
                Gap::Plain(Hole::String(text)) => self.tables.push_string(table, text),
                Gap::Plain(Hole::Name { text, is_external }) => self.add_name(text, is_external),
                Gap::Plain(Hole::File(file)) => {
                    push_unsigned(&mut table.bytes, self.files.number(file).into())
                }
                Gap::Plain(Hole::BeginList(list)) => self.copy_list(list, &mut rest),
                Gap::Plain(hole) => self.tables.push_address(table, hole, self.function),
            }
        }
    }

    fn add_name(&mut self, text: u32, is_external: bool) {
        let (offset, shape) = self.entry;
        let tag = self.abbreviations.tag(shape);
        self.names.push(Name {
            text: self.tables.text(text),
            offset: offset - self.unit_start,
            tag,
            is_external,
        });
    }

    fn copy_list(&mut self, list: List, rest: &mut Rest) {
        self.tables.begin_list(&mut self.info.table, list);
        let mut contents = std::mem::take(&mut self.tables.lists[list as usize].contents);
        while let Some(Gap::Plain(hole)) = rest.copy_to(&mut contents)
            && hole != Hole::EndList
        {
            self.tables.push_address(&mut contents, hole, self.function);
        }
        self.tables.lists[list as usize].contents = contents;
    }

    fn push_near_reference(&mut self, target: u32) {
        let bytes = &mut self.info.table.bytes;
        let (position, base) = (bytes.len() as u32, self.unit_start);
        let offset = self.offsets[target as usize];
        bytes.extend(offset.wrapping_sub(base).to_le_bytes());
        if offset == NONE {
            self.references
                .push((Reference::Near { position, base }, target));
        }
    }

    fn push_far_reference(&mut self, target: u32) {
        let kind = match self.tables.format.version {
            2 => FixupKind::Absolute64,
            _ => FixupKind::Absolute32,
        };
        let start = self.info.label();
        let fixup = self.info.table.fixups.len() as u32;
        self.info.table.push_address(kind, start, 0);
        self.references.push((Reference::Far { fixup }, target));
    }

    /// Fills in the open references, once all units have been written.
    pub fn fill_references(&mut self) {
        let table = &mut self.info.table;
        for (reference, target) in self.references.drain(..) {
            let offset = self.offsets[target as usize];
            match reference {
                Reference::Near { position, base } => {
                    table.bytes[position as usize..][..4]
                        .copy_from_slice(&(offset - base).to_le_bytes());
                }
                Reference::Far { fixup } => table.fixups[fixup as usize].addend = offset.into(),
            }
        }
    }
}
