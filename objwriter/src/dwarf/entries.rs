//! The writer with which a worker encodes debug entries. An entry's attributes must precede its
//! children.

use std::ops::Range;

use gimli::constants::{self as dw, DwAt, DwForm, DwTag};
use rustc_hash::FxHashMap;

use super::record::{Hole, List, Record};
use super::{Batch, Code, EntryId, Expression, Format, Macro, Pools, Row, StringId, lines, lists};
use crate::leb128::{push_signed, push_unsigned};
use crate::{FixupKind, SymbolId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TreeKind {
    /// The tree is written once, if anything refers to it.
    #[default]
    Shared,
    /// The tree is written in each unit that needs it.
    Namespace,
    /// A static variable, which belongs both to the abstract and the concrete tree of its function.
    Static,
    /// The tree is always written, and in its home unit.
    Concrete,
}

#[derive(Clone, Copy, Debug)]
pub struct Tree {
    pub id: EntryId,
    pub kind: TreeKind,
    /// None if it is a child of the unit.
    pub parent: Option<EntryId>,
    /// The unit that it belongs in. Without one, it goes to the first unit that needs it.
    pub home: Option<u32>,
    /// The children of a parent are sorted by this.
    pub rank: u16,
}

impl Tree {
    pub fn new(id: EntryId, parent: Option<EntryId>) -> Self {
        Self {
            id,
            kind: TreeKind::Shared,
            parent,
            home: None,
            rank: u16::MAX,
        }
    }
}

/// A tree in a batch. Its first hole is that of its root, whose list of children is left open.
#[derive(Clone, Debug)]
pub(super) struct WrittenTree {
    pub tree: Tree,
    pub holes: Range<u32>,
    pub end: u32,
    pub has_children: bool,
}

impl WrittenTree {
    #[inline]
    pub fn holes_in<'a>(&self, batch: &'a Batch) -> &'a [(u32, Hole)] {
        &batch.entries.holes[self.holes.start as usize..self.holes.end as usize]
    }
}

pub struct EntryWriter<'a> {
    pools: &'a Pools,
    record: Record,
    trees: Vec<WrittenTree>,
    roots: Vec<EntryId>,
    aliases: Vec<(EntryId, EntryId)>,
    macros: Record,
    /// The shape of the entry that still takes attributes. It is empty if there is no such entry.
    shape: Vec<u16>,
    /// The position of that entry's hole, which will get the number of the shape.
    entry: usize,
    known_shapes: FxHashMap<Box<[u16]>, u32>,
}

impl<'a> EntryWriter<'a> {
    pub fn new(pools: &'a Pools) -> Self {
        Self {
            pools,
            record: Default::default(),
            trees: Default::default(),
            roots: Default::default(),
            aliases: Default::default(),
            macros: Default::default(),
            shape: Default::default(),
            entry: 0,
            known_shapes: Default::default(),
        }
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.pools.format
    }

    pub fn add_root(&mut self, id: EntryId) {
        self.roots.push(id);
    }

    /// Makes references to `alias` lead to a tree of this batch.
    pub fn add_alias(&mut self, alias: EntryId, tree: EntryId) {
        self.aliases.push((alias, tree));
    }

    /// Adds to the macros of the unit.
    pub fn add_macro(&mut self, step: Macro) {
        step.encode(self.pools, &mut self.macros);
    }

    /// Takes all that has been written.
    pub fn finish(&mut self, unit: u32) -> Batch {
        let trees = self.trees.drain(..).collect();
        let roots = self.roots.drain(..).collect();
        let aliases = std::mem::take(&mut self.aliases);
        let macros = std::mem::take(&mut self.macros);
        let batch = Batch {
            unit,
            entries: self.record.clone(),
            trees,
            roots,
            aliases,
            macros,
            code: None,
        };
        self.record.clear();
        batch
    }

    /// Takes all that has been written for a function. `rows` ascend from offset 0, and the code
    /// has `size` bytes, which must be at least one.
    pub fn finish_function(
        &mut self,
        unit: u32,
        symbol: SymbolId,
        size: u32,
        rows: &[Row],
    ) -> Batch {
        let lines = lines::encode_sequence(self.format(), rows, size);
        Batch {
            code: Some(Code {
                symbol,
                size,
                lines,
            }),
            ..self.finish(unit)
        }
    }

    /// Starts the root of a tree.
    pub fn open_tree(&mut self, tree: Tree, tag: DwTag) {
        let start = self.record.holes.len() as u32;
        self.trees.push(WrittenTree {
            tree,
            holes: start..start,
            end: 0,
            has_children: false,
        });
        self.open(tag);
    }

    pub fn close_tree(&mut self) {
        let has_children = self.shape.is_empty();
        self.end_attributes(false);
        let tree = self.trees.last_mut().expect("a tree is open");
        tree.holes.end = self.record.holes.len() as u32;
        tree.end = self.record.bytes.len() as u32;
        tree.has_children = has_children;
    }

    /// Starts a child of the open entry.
    #[inline]
    pub fn open(&mut self, tag: DwTag) {
        self.end_attributes(true);
        self.entry = self.record.holes.len();
        self.record.push_hole(Hole::Entry(0));
        self.shape.extend([tag.0, 0]);
    }

    #[inline]
    pub fn close(&mut self) {
        if self.shape.is_empty() {
            self.record.bytes.push(0)
        } else {
            self.end_attributes(false)
        }
    }

    /// Makes sure that a tree is written. If it is a child of the open tree, this also fixes its
    /// place among the root's children.
    pub fn child(&mut self, id: EntryId) {
        self.record.push_hole(Hole::Child(id));
    }

    fn end_attributes(&mut self, has_children: bool) {
        let [_, children, ..] = &mut self.shape[..] else {
            return;
        };
        *children = has_children.into();
        let number = self
            .known_shapes
            .get(&self.shape[..])
            .copied()
            .unwrap_or_else(|| {
                let number = self
                    .pools
                    .shapes
                    .number(&self.shape[..], |shape| shape.into());
                self.known_shapes.insert(self.shape[..].into(), number);
                number
            });
        self.record.holes[self.entry].1 = Hole::Entry(number);
        self.shape.clear();
    }

    #[inline]
    fn attribute(&mut self, name: DwAt, form: DwForm) -> &mut Record {
        debug_assert!(!self.shape.is_empty(), "attributes precede children");
        self.shape.extend([name.0, form.0]);
        &mut self.record
    }

    #[inline]
    pub fn flag(&mut self, name: DwAt, is_set: bool) {
        match self.format().version {
            _ if !is_set => {}
            4.. => _ = self.attribute(name, dw::DW_FORM_flag_present),
            _ => self.attribute(name, dw::DW_FORM_flag).bytes.push(1),
        }
    }

    /// Lists the entry that still takes attributes in the index of names.
    pub fn index_as(&mut self, StringId(text): StringId, is_external: bool) {
        self.record.push_hole(Hole::Name { text, is_external });
    }

    #[inline]
    pub fn unsigned(&mut self, name: DwAt, value: u64) {
        push_unsigned(&mut self.attribute(name, dw::DW_FORM_udata).bytes, value);
    }

    /// Writes an unsigned attribute, unless it is zero.
    #[inline]
    pub fn nonzero(&mut self, name: DwAt, value: u64) {
        if value != 0 {
            self.unsigned(name, value);
        }
    }

    pub fn signed(&mut self, name: DwAt, value: i64) {
        push_signed(&mut self.attribute(name, dw::DW_FORM_sdata).bytes, value);
    }

    pub fn block(&mut self, name: DwAt, bytes: &[u8]) {
        let record = self.attribute(name, dw::DW_FORM_block);
        record.push_unsigned(bytes.len() as u32);
        record.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn string(&mut self, name: DwAt, StringId(number): StringId) {
        let form = match self.format() {
            Format { version: 5.., .. } => dw::DW_FORM_strx,
            Format { is_split: true, .. } => dw::DW_FORM_GNU_str_index,
            _ => dw::DW_FORM_strp,
        };
        self.attribute(name, form).push_hole(Hole::String(number));
    }

    #[inline]
    pub fn file(&mut self, name: DwAt, file: u32) {
        self.attribute(name, dw::DW_FORM_udata)
            .push_hole(Hole::File(file));
    }

    #[inline]
    pub fn reference(&mut self, name: DwAt, target: EntryId) {
        self.attribute(name, dw::DW_FORM_ref4)
            .push_hole(Hole::Reference(target));
    }

    /// Writes a reference to the entry's first child. It must be the entry's last attribute.
    pub fn reference_to_first_child(&mut self, name: DwAt) {
        self.attribute(name, dw::DW_FORM_ref4)
            .push_hole(Hole::NextEntry);
    }

    pub fn expression(&mut self, name: DwAt, expression: &Expression) {
        let size = expression.size(self.format());
        let record = self.attribute(name, dw::DW_FORM_exprloc);
        record.push_unsigned(size as u32);
        record.append(&expression.0);
    }

    /// Writes the address of an offset in the function.
    pub fn address(&mut self, name: DwAt, offset: u32) {
        let (form, hole) = match self.format() {
            Format { version: 5.., .. } => (dw::DW_FORM_addrx, Hole::AddressIndex(offset)),
            Format { is_split: true, .. } => {
                (dw::DW_FORM_GNU_addr_index, Hole::AddressIndex(offset))
            }
            _ => (dw::DW_FORM_addr, Hole::Address(offset)),
        };
        self.attribute(name, form).push_hole(hole);
    }

    /// Writes the ranges of code that belong to the entry.
    pub fn ranges(&mut self, ranges: impl ExactSizeIterator<Item = Range<u32>> + Clone) {
        let format = self.format();
        if let (1, Some(Range { start, end })) = (ranges.len(), ranges.clone().next()) {
            self.address(dw::DW_AT_low_pc, start);
            if format.version < 4 {
                return self.address(dw::DW_AT_high_pc, end);
            }
            let record = self.attribute(dw::DW_AT_high_pc, dw::DW_FORM_data4);
            record.push_distance(format, FixupKind::Absolute32, start, end);
        } else {
            let record = self.attribute(dw::DW_AT_ranges, lists::form(format, List::Ranges));
            lists::push(
                record,
                format,
                List::Ranges,
                ranges.map(|range| (range, None)),
            );
        }
    }

    pub fn locations(&mut self, entries: &[(Range<u32>, Expression)]) {
        let format = self.format();
        let record = self.attribute(dw::DW_AT_location, lists::form(format, List::Locations));
        let entries = entries
            .iter()
            .map(|(range, expression)| (range.clone(), Some(expression)));
        lists::push(record, format, List::Locations, entries);
    }
}
