//! Copies the placed trees to `.debug_info`, and fills their holes.

use super::abbreviations::{Abbreviations, Variant};
use super::lines::FileNumbers;
use super::names::Name;
use super::placement::{NONE, Placement};
use super::record::{Hole, List};
use super::tables::{Section, Tables};
use crate::leb128::push_unsigned;
use crate::{FixupKind, SymbolId};

/// How much of a node has been written.
struct Cursor {
    node: u32,
    hole: u32,
    byte: u32,
    /// The first of its children that may still have to be written.
    child: u32,
}

/// A field that is waiting for the offset of a node.
enum Reference {
    /// A reference within the unit that starts at `base`.
    Near { position: u32, base: u32 },
    /// A reference to another unit, whose offset is the addend of a fixup.
    Far { fixup: u32 },
}

pub struct InfoWriter<'a> {
    placement: &'a Placement<'a>,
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
    /// The forward references, each with the node that it leads to.
    references: Vec<(Reference, u32)>,
    unit: u32,
    unit_start: u32,
}

impl<'a> InfoWriter<'a> {
    pub fn new(
        placement: &'a Placement<'a>,
        info: Section,
        abbreviations: Abbreviations<'a>,
        tables: Tables<'a>,
        files: FileNumbers<'a>,
    ) -> Self {
        let offsets = vec![NONE; placement.nodes.len()];
        let references = Vec::with_capacity(placement.size.holes);
        Self {
            placement,
            info,
            abbreviations,
            tables,
            files,
            names: Default::default(),
            entry: Default::default(),
            offsets,
            references,
            unit: 0,
            unit_start: 0,
        }
    }

    /// Writes the children of a unit whose header is at `start`.
    pub fn write_children(&mut self, unit: u32, start: usize) {
        self.unit = unit;
        self.unit_start = start as u32;
        let nodes = &self.placement.nodes;
        let mut stack = vec![Cursor {
            node: unit,
            hole: 0,
            byte: 0,
            child: nodes[unit as usize].first_child,
        }];
        while let Some(cursor) = stack.last_mut() {
            let inner = if cursor.node == unit {
                None
            } else {
                self.copy(cursor)
            };
            if let Some(node) = inner.or_else(|| self.next_child(cursor)) {
                let (batch, written) = self.placement.contents(node);
                let hole = written.holes.start;
                let child = nodes[node as usize].first_child;
                self.offsets[node as usize] = self.info.table.bytes.len() as u32;
                stack.push(Cursor {
                    node,
                    hole,
                    byte: batch.entries.holes[hole as usize].0,
                    child,
                });
                continue;
            }
            let node = cursor.node;
            if node == unit
                || nodes[node as usize].first_child != NONE
                || self.placement.contents(node).1.has_children
            {
                self.info.table.bytes.push(0);
            }
            stack.pop();
        }
    }

    fn next_child(&self, cursor: &mut Cursor) -> Option<u32> {
        while *self.offsets.get(cursor.child as usize)? != NONE {
            cursor.child = self.placement.nodes[cursor.child as usize].next;
        }
        Some(cursor.child)
    }

    /// Copies the rest of a tree, or stops at a child that must be written first.
    fn copy(&mut self, cursor: &mut Cursor) -> Option<u32> {
        let placement = self.placement;
        let (batch, written) = self.placement.contents(cursor.node);
        let bytes = &batch.entries.bytes;
        let holes = &batch.entries.holes[..written.holes.end as usize];
        let function = batch.code.as_ref().map_or(SymbolId(0), |code| code.symbol);
        while let Some(&(position, hole)) = holes.get(cursor.hole as usize) {
            let table = &mut self.info.table;
            table
                .bytes
                .extend_from_slice(&bytes[cursor.byte as usize..position as usize]);
            cursor.hole += 1;
            cursor.byte = position;
            match hole {
                Hole::Entry(shape) => {
                    let is_root = cursor.hole == written.holes.start + 1;
                    let gains_children = is_root && !written.has_children && cursor.child != NONE;
                    self.begin_entry(shape, gains_children, &holes[cursor.hole as usize..]);
                }
                Hole::Reference(id) => self.push_reference(placement.find(id, self.unit)),
                Hole::NextEntry => table
                    .bytes
                    .extend((table.bytes.len() as u32 + 4 - self.unit_start).to_le_bytes()),
                Hole::Child(id) => {
                    let child = placement.find(id, self.unit) as usize;
                    if placement.nodes[child].parent == cursor.node && self.offsets[child] == NONE {
                        return Some(child as u32);
                    }
                }
                Hole::String(text) => self.tables.push_string(table, text),
                Hole::Name { text, is_external } => self.add_name(text, is_external),
                Hole::File(file) => push_unsigned(&mut table.bytes, self.files.number(file).into()),
                Hole::BeginList(list) => self.copy_list(list, cursor, bytes, holes, function),
                _ => self.tables.push_address(table, hole, function),
            }
        }
        self.info
            .table
            .bytes
            .extend_from_slice(&bytes[cursor.byte as usize..written.end as usize]);
        cursor.byte = written.end;
        None
    }

    /// Writes the abbreviation code of an entry whose attributes start with `holes`.
    #[inline]
    fn begin_entry(&mut self, shape: u32, gains_children: bool, holes: &[(u32, Hole)]) {
        self.entry = (self.info.table.bytes.len() as u32, shape);
        let variant = Variant {
            gains_children,
            far_references: self.far_references(holes),
        };
        let code = self.abbreviations.code(shape, variant);
        push_unsigned(&mut self.info.table.bytes, code.into());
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

    fn copy_list(
        &mut self,
        list: List,
        cursor: &mut Cursor,
        bytes: &[u8],
        holes: &[(u32, Hole)],
        function: SymbolId,
    ) {
        self.tables.begin_list(&mut self.info.table, list);
        let mut contents = std::mem::take(&mut self.tables.lists[list as usize].contents);
        for &(position, hole) in &holes[cursor.hole as usize..] {
            contents
                .bytes
                .extend_from_slice(&bytes[cursor.byte as usize..position as usize]);
            cursor.hole += 1;
            cursor.byte = position;
            if hole == Hole::EndList {
                break;
            }
            self.tables.push_address(&mut contents, hole, function);
        }
        self.tables.lists[list as usize].contents = contents;
    }

    /// A bit for each reference of the entry whose attributes start with `holes`. It is set if the
    /// reference leads out of the unit.
    #[inline]
    fn far_references(&self, holes: &[(u32, Hole)]) -> u32 {
        let own = holes
            .iter()
            .take_while(|(_, hole)| !matches!(hole, Hole::Entry(_) | Hole::Child(_)));
        let targets = own.filter_map(|&(_, hole)| match hole {
            Hole::Reference(id) => Some(id),
            _ => None,
        });
        let is_far = |id| {
            self.placement.nodes[self.placement.find(id, self.unit) as usize].unit != self.unit
        };
        targets.zip(0..).fold(0, |mask, (id, position)| {
            mask | u32::from(is_far(id)) << position
        })
    }

    fn push_reference(&mut self, target: u32) {
        let start = self.info.label();
        let table = &mut self.info.table;
        let offset = self.offsets[target as usize];
        let reference = if self.placement.nodes[target as usize].unit == self.unit {
            table
                .bytes
                .extend(offset.wrapping_sub(self.unit_start).to_le_bytes());
            Reference::Near {
                position: table.bytes.len() as u32 - 4,
                base: self.unit_start,
            }
        } else {
            let kind = if self.tables.format.version == 2 {
                FixupKind::Absolute64
            } else {
                FixupKind::Absolute32
            };
            table.push_address(kind, start, offset as usize);
            Reference::Far {
                fixup: table.fixups.len() as u32 - 1,
            }
        };
        if offset == NONE {
            self.references.push((reference, target));
        }
    }

    /// Fills in the forward references, once all units have been written.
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
