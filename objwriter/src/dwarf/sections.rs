//! Joins the records of functions into the debug sections.

use std::collections::hash_map::Entry;

use gimli::constants as dw;
use rustc_hash::FxHashMap;

use super::abbreviations::{self, Shape};
use super::entries::end_of_range_list;
use super::record::{FILE_NUMBER_SIZE, Hole, Record, push_string};
use super::{File, Format, Unit, lines};
use crate::leb128::fill_unsigned;
use crate::model::Table;
use crate::{Fixup, FixupKind, Label, Object, SectionFlags, SectionHeader, Symbol, SymbolId};

const ADDRESS_SIZE: u8 = 8;

/// Describes those of `units` that have functions.
pub fn add_sections(object: &mut Object, format: Format, files: &[File], units: &[Unit]) {
    let mut units = units.iter().filter(|unit| !unit.functions.is_empty()).peekable();
    if units.peek().is_none() {
        return;
    }
    let names = [".debug_abbrev", ".debug_line", if format.version < 5 { ".debug_ranges" } else { ".debug_rnglists" }];
    let starts = names.map(|name| object.add_symbol(Symbol::temporary(format!(".L{}", &name[1..]))));
    let [mut abbreviations, mut lines, mut ranges] =
        starts.map(|start| Table { symbol: Some(start), ..Table::default() });
    let [abbreviations_start, lines_start, ranges_start] = starts.map(Label::Symbol);
    abbreviations.bytes = abbreviations::table();

    let mut entries = Table::default();
    for unit in units {
        let mut writer = UnitWriter {
            format,
            unit,
            files,
            file_numbers: FxHashMap::default(),
            origins: FxHashMap::default(),
            abbreviations_start,
            lines_start,
            ranges_start,
        };
        let lines_offset = writer.write_lines(&mut lines);
        let range_offsets = writer.write_ranges(&mut ranges);
        writer.write_entries(&mut entries, lines_offset, &range_offsets);
    }
    for (name, table) in names.into_iter().zip([abbreviations, lines, ranges]).chain([(".debug_info", entries)]) {
        object.add_table(SectionHeader::named(name, SectionFlags::empty()), 1, table);
    }
}

struct UnitWriter<'a> {
    format: Format,
    unit: &'a Unit<'a>,
    files: &'a [File<'a>],
    file_numbers: FxHashMap<u32, u32>,
    /// By identity: the offset of the abstract entry in the unit.
    origins: FxHashMap<u32, u32>,
    abbreviations_start: Label,
    lines_start: Label,
    ranges_start: Label,
}

impl<'a> UnitWriter<'a> {
    /// Numbers the files that the unit mentions, and returns them in that order.
    fn number_files(&mut self) -> Vec<File<'a>> {
        let records = self.unit.functions.iter().flat_map(|(_, function)| {
            [&function.lines, &function.entries].into_iter().chain(function.origins.iter().map(|(_, origin)| origin))
        });
        let mentions = records.flat_map(|record| &record.holes).filter_map(|&(_, hole)| match hole {
            Hole::File(file) => Some(file),
            _ => None,
        });
        let (mut listed, mut by_path) = (Vec::new(), FxHashMap::default());
        let own_directory = self.files[self.unit.file as usize].directory;
        for file in [self.unit.file].into_iter().chain(mentions) {
            self.file_numbers.entry(file).or_insert_with(|| {
                // Front ends describe one file in several ways.
                let file = self.files[file as usize];
                let is_absolute = file.name.starts_with(b"/");
                let directory = if is_absolute || file.directory.is_empty() { own_directory } else { file.directory };
                let path = if is_absolute { file.name.to_vec() } else { [directory, file.name].join(&b'/') };
                *by_path.entry(path).or_insert_with(|| {
                    listed.push(File { directory, ..file });
                    lines::first_file_number(self.format) + listed.len() as u32 - 1
                })
            });
        }
        listed
    }

    /// Returns the offset of the unit's line table.
    fn write_lines(&mut self, table: &mut Table) -> usize {
        let (start, files) = (table.bytes.len(), self.number_files());
        table.push_measured(|table| {
            lines::push_header(table, self.format, &files);
            for &(symbol, function) in &self.unit.functions {
                self.copy(table, &function.lines, symbol, 0);
            }
        });
        start
    }

    /// Returns the offset of the unit's own range list, and then that of each function's lists.
    fn write_ranges(&self, table: &mut Table) -> Vec<usize> {
        let is_tagged = self.format.version >= 5;
        let mut offsets = Vec::new();
        let mut write_lists = |table: &mut Table| {
            offsets.push(table.bytes.len());
            for &(symbol, function) in &self.unit.functions {
                table.bytes.extend(is_tagged.then_some(dw::DW_RLE_start_end.0));
                for offset in [0, function.size] {
                    table.push_address(FixupKind::Absolute64, Label::Code(symbol, offset), 0);
                }
            }
            table.bytes.extend_from_slice(end_of_range_list(self.format));
            for &(symbol, function) in &self.unit.functions {
                offsets.push(table.bytes.len());
                self.copy(table, &function.ranges, symbol, 0);
            }
        };
        if is_tagged {
            table.push_measured(|table| {
                let (segment_size, offset_count) = (0, [0; 4]);
                table.bytes.extend(self.format.version.to_le_bytes());
                table.bytes.extend([ADDRESS_SIZE, segment_size]);
                table.bytes.extend(offset_count);
                write_lists(table);
            });
        } else {
            write_lists(table);
        }
        offsets
    }

    fn write_entries(&mut self, table: &mut Table, lines_offset: usize, range_offsets: &[usize]) {
        let start = table.bytes.len();
        table.push_measured(|table| {
            self.write_unit_entry(table, lines_offset, range_offsets[0]);
            for (&(symbol, function), &ranges_offset) in self.unit.functions.iter().zip(&range_offsets[1..]) {
                for (identity, origin) in &function.origins {
                    if let Entry::Vacant(entry) = self.origins.entry(*identity) {
                        entry.insert((table.bytes.len() - start) as u32);
                        self.copy(table, origin, symbol, 0);
                    }
                }
                self.copy(table, &function.entries, symbol, ranges_offset);
            }
            table.bytes.push(0);
        });
    }

    fn write_unit_entry(&self, table: &mut Table, lines_offset: usize, ranges_offset: usize) {
        table.bytes.extend(self.format.version.to_le_bytes());
        if self.format.version >= 5 {
            table.bytes.extend([dw::DW_UT_compile.0, ADDRESS_SIZE]);
            table.push_address(FixupKind::Absolute32, self.abbreviations_start, 0);
        } else {
            table.push_address(FixupKind::Absolute32, self.abbreviations_start, 0);
            table.bytes.push(ADDRESS_SIZE);
        }
        let file = self.files[self.unit.file as usize];
        let has_directory = !file.directory.is_empty();
        table.bytes.push(if has_directory { Shape::UnitWithDirectory } else { Shape::Unit }.code(true));
        push_string(&mut table.bytes, self.unit.producer);
        table.bytes.extend(self.unit.language.to_le_bytes());
        push_string(&mut table.bytes, file.name);
        table.push_address(FixupKind::Absolute32, self.lines_start, lines_offset);
        let base_address = [0; ADDRESS_SIZE as usize];
        table.bytes.extend(base_address);
        table.push_address(FixupKind::Absolute32, self.ranges_start, ranges_offset);
        if has_directory {
            push_string(&mut table.bytes, file.directory);
        }
    }

    /// Appends a record of `function`, whose range lists are at `ranges_offset`, and fills its holes.
    fn copy(&self, table: &mut Table, record: &Record, function: SymbolId, ranges_offset: usize) {
        let start = table.bytes.len();
        table.bytes.extend_from_slice(&record.bytes);
        for &(position, hole) in &record.holes {
            let position = start + position as usize;
            let field = &mut table.bytes[position..];
            let fixup = |kind, target| Fixup::new(position as u64, kind, target);
            match hole {
                Hole::File(file) => fill_unsigned(&mut field[..FILE_NUMBER_SIZE], self.file_numbers[&file]),
                Hole::Origin(identity) => field[..4].copy_from_slice(&self.origins[&identity].to_le_bytes()),
                Hole::Address(offset) => table.fixups.push(fixup(FixupKind::Absolute64, Label::Code(function, offset))),
                Hole::Distance { kind, from, to } => {
                    let minus = Some(Label::Code(function, from));
                    table.fixups.push(Fixup { minus, ..fixup(kind, Label::Code(function, to)) });
                }
                Hole::Ranges(offset) => {
                    let addend = ranges_offset as i64 + i64::from(offset);
                    table.fixups.push(Fixup { addend, ..fixup(FixupKind::Absolute32, self.ranges_start) });
                }
            }
        }
    }
}
