//! The sections that entries refer to. All units share one table of each kind.

use super::expression::INDEX_SIZE;
use super::record::{Hole, List, push_string};
use super::{ADDRESS_SIZE, Format};
use crate::leb128::{fill_unsigned, push_unsigned};
use crate::model::Table;
use crate::{Fixup, FixupKind, Label, Object, SectionFlags, SectionHeader, Symbol, SymbolId};

/// The size of the headers of `.debug_addr` and `.debug_str_offsets` in version 5.
pub const SHORT_HEADER: usize = 8;
/// The size of the headers of `.debug_rnglists` and `.debug_loclists`.
pub const LIST_HEADER: usize = 12;
const UNNUMBERED: u32 = u32::MAX;

/// A debug section under construction.
pub struct Section {
    name: String,
    start: SymbolId,
    pub table: Table,
}

impl Section {
    pub fn new(object: &mut Object, stem: &str, is_split: bool) -> Self {
        let name = format!(".debug_{stem}{}", if is_split { ".dwo" } else { "" });
        let start = object.add_symbol(Symbol::temporary(format!(".L{}", &name[1..])));
        Self {
            name,
            start,
            table: Table {
                symbol: Some(start),
                ..Table::default()
            },
        }
    }

    /// Appends to `table` the offset that a position in this section has after linking.
    pub fn refer(&self, table: &mut Table, position: usize) {
        if self.name.ends_with(".dwo") {
            table.bytes.extend((position as u32).to_le_bytes());
        } else {
            table.push_address(FixupKind::Absolute32, self.label(), position);
        }
    }

    pub fn label(&self) -> Label {
        Label::Symbol(self.start)
    }

    pub fn add_to(self, object: &mut Object) {
        let flags = if self.name.ends_with(".dwo") {
            SectionFlags::EXCLUDED
        } else {
            SectionFlags::empty()
        };
        let header = match &self.name[..] {
            _ if self.table.bytes.is_empty() => return,
            ".debug_str" => {
                SectionHeader::new(self.name.into_bytes(), SectionFlags::STRINGS).mergeable(1)
            }
            _ => SectionHeader::new(self.name.into_bytes(), flags),
        };
        object.add_table(header, 1, self.table);
    }
}

/// Lists of one kind. In version 5 a table of their offsets precedes them.
pub struct Lists {
    pub section: Section,
    pub contents: Table,
    pub offsets: Vec<u32>,
}

impl Lists {
    fn new(object: &mut Object, stem: &str, is_split: bool) -> Self {
        Self {
            section: Section::new(object, stem, is_split),
            contents: Table::default(),
            offsets: Vec::new(),
        }
    }

    fn add_to(mut self, object: &mut Object, format: Format) {
        if format.version < 5 {
            self.section.table.append(self.contents);
        } else {
            self.section.table.push_with_length(|table| {
                push_list_header(table, self.offsets.len() as u32);
                let size = 4 * self.offsets.len() as u32;
                table.bytes.extend(
                    self.offsets
                        .iter()
                        .flat_map(|offset| (size + offset).to_le_bytes()),
                );
                table.append(self.contents);
            });
        }
        self.section.add_to(object);
    }
}

/// Appends the header of a table of lists, except for its length.
pub fn push_list_header(table: &mut Table, offset_count: u32) {
    let version = 5;
    let segment_size = 0;
    table.bytes.extend([version, 0, ADDRESS_SIZE, segment_size]);
    table.bytes.extend(offset_count.to_le_bytes());
}

pub struct Tables<'a> {
    pub format: Format,
    /// The lists of each kind, indexed by `List`.
    pub lists: [Lists; 2],
    pub addresses: Section,
    /// The last function whose start was added to the addresses, and its index there.
    function_address: Option<(SymbolId, u32)>,
    pub strings: Section,
    pub string_offsets: Section,
    texts: Vec<&'a [u8]>,
    /// For each string that has been written: its index if the format has indices, or else its
    /// offset.
    string_numbers: Vec<u32>,
    string_count: u32,
}

impl<'a> Tables<'a> {
    pub fn new(object: &mut Object, format: Format, texts: Vec<&'a [u8]>) -> Self {
        let Format {
            version, is_split, ..
        } = format;
        let lists = match version {
            5.. => [
                Lists::new(object, "rnglists", is_split),
                Lists::new(object, "loclists", is_split),
            ],
            _ => [
                Lists::new(object, "ranges", false),
                Lists::new(object, "loc", is_split),
            ],
        };
        let mut addresses = Section::new(object, "addr", false);
        let mut string_offsets = Section::new(object, "str_offsets", is_split);
        if version >= 5 {
            // Each header is a length to be filled in, the version, and two bytes of sizes or
            // padding.
            addresses
                .table
                .bytes
                .extend([0, 0, 0, 0, 5, 0, ADDRESS_SIZE, 0]);
            string_offsets.table.bytes.extend([0, 0, 0, 0, 5, 0, 0, 0]);
        }
        let strings = Section::new(object, "str", is_split);
        let string_numbers = vec![UNNUMBERED; texts.len()];
        let function_address = None;
        let string_count = 0;
        Self {
            format,
            lists,
            addresses,
            function_address,
            strings,
            string_offsets,
            texts,
            string_numbers,
            string_count,
        }
    }

    pub fn reserve_strings(&mut self) {
        self.strings
            .table
            .bytes
            .reserve(self.texts.iter().map(|text| text.len() + 1).sum());
        if self.format.is_indexed() {
            self.string_offsets.table.fixups.reserve(self.texts.len());
        }
    }

    pub fn text(&self, number: u32) -> &'a [u8] {
        self.texts[number as usize]
    }

    #[inline]
    pub fn push_string(&mut self, table: &mut Table, text: u32) {
        if self.string_numbers[text as usize] == UNNUMBERED {
            self.string_numbers[text as usize] = self.add_string(self.texts[text as usize]);
        }
        match self.string_numbers[text as usize] {
            index if self.format.is_indexed() => push_unsigned(&mut table.bytes, index.into()),
            offset => table.push_address(
                FixupKind::Absolute32,
                Label::Code(self.strings.start, offset),
                0,
            ),
        }
    }

    fn add_string(&mut self, text: &[u8]) -> u32 {
        let offset = self.strings.table.bytes.len() as u32;
        push_string(&mut self.strings.table.bytes, text);
        let offsets = &mut self.string_offsets.table;
        match self.format {
            Format { is_split: true, .. } => offsets.bytes.extend(offset.to_le_bytes()),
            Format { version: 5.., .. } => {
                offsets.push_address(
                    FixupKind::Absolute32,
                    Label::Code(self.strings.start, offset),
                    0,
                );
            }
            _ => return offset,
        }
        self.string_count += 1;
        self.string_count - 1
    }

    /// Appends to `table` a reference to the next list of a kind.
    pub fn begin_list(&mut self, table: &mut Table, list: List) {
        let Lists {
            section,
            contents,
            offsets,
        } = &mut self.lists[list as usize];
        let position = section.table.bytes.len() + contents.bytes.len();
        if self.format.version >= 5 {
            push_unsigned(&mut table.bytes, offsets.len() as u64);
            offsets.push(contents.bytes.len() as u32);
        } else if self.format.is_split {
            table.bytes.extend((position as u32).to_le_bytes());
        } else {
            section.refer(table, position);
        }
    }

    /// Fills a hole that stands for a place in the code of `function`, or for a symbol.
    #[inline]
    pub fn push_address(&mut self, table: &mut Table, hole: Hole, function: SymbolId) {
        let code = |offset| Label::Code(function, offset);
        match hole {
            Hole::Address(offset) => table.push_address(FixupKind::Absolute64, code(offset), 0),
            Hole::AddressIndex(offset) => {
                let known = self
                    .function_address
                    .filter(|&(owner, _)| owner == function && offset == 0);
                let index = known.map_or_else(
                    || self.add_address(FixupKind::Absolute64, code(offset)),
                    |it| it.1,
                );
                if offset == 0 {
                    self.function_address = Some((function, index));
                }
                push_unsigned(&mut table.bytes, index.into());
            }
            Hole::Distance { kind, from, to } => {
                let position = table.bytes.len();
                table.fixups.push(Fixup {
                    minus: Some(code(from)),
                    ..Fixup::new(position as u64, kind, code(to))
                });
                table.bytes.resize(position + kind.size(), 0);
            }
            Hole::Symbol { symbol, kind } if self.format.is_split => {
                let mut field = [0; INDEX_SIZE];
                fill_unsigned(&mut field, self.add_address(kind, Label::Symbol(symbol)));
                table.bytes.extend(field);
            }
            Hole::Symbol { symbol, kind } => table.push_address(kind, Label::Symbol(symbol), 0),
            _ => unreachable!("{hole:?} is no address"),
        }
    }

    fn add_address(&mut self, kind: FixupKind, label: Label) -> u32 {
        self.addresses.table.push_address(kind, label, 0);
        self.addresses.table.fixups.len() as u32 - 1
    }

    pub fn add_to(mut self, object: &mut Object) {
        if self.format.version >= 5 {
            self.addresses.table.fill_length(0);
            self.string_offsets.table.fill_length(0);
        } else if self.format.is_split {
            // The skeleton refers to the table, so it must not be empty.
            self.addresses
                .table
                .bytes
                .extend([0; ADDRESS_SIZE as usize]);
        }
        for lists in self.lists {
            lists.add_to(object, self.format);
        }
        for section in [self.addresses, self.string_offsets, self.strings] {
            section.add_to(object);
        }
    }
}
