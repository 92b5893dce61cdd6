//! Indexes that let a debugger, or a linker that builds one for it, find a name without reading all
//! entries.

use std::collections::BTreeMap;

use gimli::constants::{self as dw, DwTag};
use rustc_hash::FxHashSet;

use super::record::push_string;
use super::tables::Section;
use super::units::WrittenUnit;
use crate::leb128::push_unsigned;
use crate::model::Table;
use crate::{FixupKind, Label, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameIndex {
    /// `.debug_names`, which lists plain names and linkage names, local ones included.
    Hashed,
    /// `.debug_pubnames` and `.debug_pubtypes`, which list qualified names, but no local types.
    Public,
    /// The same tables with the kind of each name, from which linkers build `.gdb_index`.
    Gnu,
}

pub struct Name<'a> {
    pub text: &'a [u8],
    /// The offset of its entry within the unit.
    pub offset: u32,
    pub tag: DwTag,
    pub is_external: bool,
}

/// The kinds of symbol in `.gdb_index`.
#[derive(Clone, Copy)]
enum Kind {
    Type = 1,
    Variable = 2,
    Function = 3,
}

impl Name<'_> {
    fn kind(&self) -> Kind {
        match self.tag {
            dw::DW_TAG_subprogram => Kind::Function,
            dw::DW_TAG_variable | dw::DW_TAG_enumerator => Kind::Variable,
            _ => Kind::Type,
        }
    }

    fn is_in_table_of_types(&self) -> bool {
        matches!(self.kind(), Kind::Type) && self.tag != dw::DW_TAG_namespace
    }

    /// The kind is in bits 4 to 6, and bit 7 marks a name that is not external.
    fn gnu_flags(&self) -> u8 {
        (self.kind() as u8) << 4 | u8::from(!self.is_external) << 7
    }
}

pub fn add_public_tables(object: &mut Object, index: NameIndex, units: &[WrittenUnit]) {
    const VERSION: u16 = 2;
    let is_gnu = index == NameIndex::Gnu;
    for (stem, has_types) in [("pubnames", false), ("pubtypes", true)] {
        let mut section = Section::new(
            object,
            &format!("{}{stem}", if is_gnu { "gnu_" } else { "" }),
            false,
        );
        for unit in units {
            section.table.push_with_length(|table| {
                table.bytes.extend(VERSION.to_le_bytes());
                unit.refer(table);
                table.bytes.extend(unit.size.to_le_bytes());
                let mut seen = FxHashSet::default();
                let own = unit
                    .names
                    .iter()
                    .filter(|name| name.is_in_table_of_types() == has_types);
                for name in own.filter(|name| seen.insert((name.text, name.tag))) {
                    table.bytes.extend(name.offset.to_le_bytes());
                    if is_gnu {
                        table.bytes.push(name.gnu_flags());
                    }
                    push_string(&mut table.bytes, name.text);
                }
                table.bytes.extend([0; 4]);
            });
        }
        section.add_to(object);
    }
}

/// The entries with one name, each with the number of its unit.
type Entries<'a> = Vec<(u32, &'a Name<'a>)>;

/// A name in the hash table.
struct Row<'a> {
    hash: u32,
    text: &'a [u8],
    entries: Entries<'a>,
}

/// Adds `.debug_names`. The names go to `strings`, where the linker merges them with those that the
/// entries use.
pub fn add_hashed_table(object: &mut Object, units: &[WrittenUnit], strings: &mut Section) {
    const VERSION: u32 = 5;
    const NAMES_PER_BUCKET: usize = 2;
    let mut rows = rows_of(units);
    let bucket_count = rows.len().div_ceil(NAMES_PER_BUCKET).max(1) as u32;
    rows.sort_by_key(|row| (row.hash % bucket_count, row.hash));
    let mut buckets = vec![0; bucket_count as usize];
    for (position, row) in rows.iter().enumerate().rev() {
        buckets[(row.hash % bucket_count) as usize] = position as u32 + 1;
    }
    let mut pool = EntryPool::default();
    let entry_offsets: Vec<_> = rows.iter().map(|row| pool.add(&row.entries)).collect();
    let abbreviations = pool.abbreviations();

    let mut section = Section::new(object, "names", false);
    section.table.push_with_length(|table| {
        let type_units = 0;
        let augmentation_size = 0;
        push_words(
            table,
            [
                VERSION,
                units.len() as u32,
                type_units,
                type_units,
                bucket_count,
            ],
        );
        push_words(
            table,
            [
                rows.len() as u32,
                abbreviations.len() as u32,
                augmentation_size,
            ],
        );
        for unit in units.iter() {
            unit.refer(table);
        }
        push_words(table, buckets);
        push_words(table, rows.iter().map(|row| row.hash));
        for row in &rows {
            let text = Label::Code(strings.label().symbol(), strings.table.bytes.len() as u32);
            table.push_address(FixupKind::Absolute32, text, 0);
            push_string(&mut strings.table.bytes, row.text);
        }
        push_words(table, entry_offsets);
        table.bytes.extend(abbreviations);
        table.bytes.extend(pool.bytes);
    });
    section.add_to(object);
}

fn rows_of<'a>(units: &'a [WrittenUnit]) -> Vec<Row<'a>> {
    let mut by_text = BTreeMap::<_, Entries>::new();
    for (unit, number) in units.iter().zip(0..) {
        for name in unit.names.iter() {
            by_text.entry(name.text).or_default().push((number, name));
        }
    }
    by_text
        .into_iter()
        .map(|(text, entries)| Row {
            hash: hash(text),
            text,
            entries,
        })
        .collect()
}

fn push_words(table: &mut Table, words: impl IntoIterator<Item = u32>) {
    table
        .bytes
        .extend(words.into_iter().flat_map(u32::to_le_bytes));
}

/// Bernstein's hash of the name with its case folded, as section 7.33 of DWARF 5 prescribes.
fn hash(text: &[u8]) -> u32 {
    let folded: String = String::from_utf8_lossy(text)
        .chars()
        .map(fold_case)
        .collect();
    folded.bytes().fold(5381u32, |hash, byte| {
        hash.wrapping_mul(33).wrapping_add(byte.into())
    })
}

/// Going through upper case merges all the lower-case forms of a letter.
fn fold_case(letter: char) -> char {
    let mut capitals = letter.to_uppercase();
    let capital = if capitals.len() == 1 {
        capitals.next()
    } else {
        None
    };
    capital
        .unwrap_or(letter)
        .to_lowercase()
        .next()
        .unwrap_or(letter)
}

#[derive(Default)]
struct EntryPool {
    bytes: Vec<u8>,
    /// Each tag has an abbreviation, whose code is its position here plus one.
    tags: Vec<DwTag>,
}

impl EntryPool {
    /// Returns the offset of the list.
    fn add(&mut self, entries: &Entries) -> u32 {
        let start = self.bytes.len() as u32;
        for &(unit, name) in entries {
            let position = self
                .tags
                .iter()
                .position(|&tag| tag == name.tag)
                .unwrap_or_else(|| {
                    self.tags.push(name.tag);
                    self.tags.len() - 1
                });
            push_unsigned(&mut self.bytes, position as u64 + 1);
            self.bytes.extend(unit.to_le_bytes());
            self.bytes.extend(name.offset.to_le_bytes());
        }
        self.bytes.push(0);
        start
    }

    /// lld merges only tables whose fields have fixed sizes.
    fn abbreviations(&self) -> Vec<u8> {
        let fields = [
            dw::DW_IDX_compile_unit.0,
            dw::DW_FORM_data4.0,
            dw::DW_IDX_die_offset.0,
            dw::DW_FORM_ref4.0,
            0,
            0,
        ];
        let mut bytes = Vec::new();
        for (tag, code) in self.tags.iter().zip(1..) {
            for number in [code, tag.0].into_iter().chain(fields) {
                push_unsigned(&mut bytes, number.into());
            }
        }
        bytes.push(0);
        bytes
    }
}
