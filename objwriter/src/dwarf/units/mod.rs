//! Joins the batches of a module into compile units.

mod split;

use std::ops::Range;

use gimli::constants::{self as dw, DwAt, DwForm, DwTag, DwUt};

use super::abbreviations::{Abbreviations, Variant};
use super::info::InfoWriter;
use super::lines::{self, FileNumbers};
use super::macros::MacroWriter;
use super::names::{self, Name};
use super::pieces::Gatherer;
use super::placement::{NONE, Placement, Size};
use super::record::{Hole, List, Record, push_string};
use super::tables::{LIST_HEADER, SHORT_HEADER, Section, Tables, push_list_header};
use super::{ADDRESS_SIZE, Batch, Code, File, Format, NameIndex, Pools, address_ranges};
use crate::leb128::push_unsigned;
use crate::model::Table;
use crate::{Crew, FixupKind, Label, Object};

#[derive(Debug)]
pub struct Unit<'a> {
    pub file: u32,
    pub producer: &'a [u8],
    pub language: u16,
    /// Where a debugger finds the split sections. A split module has only one unit.
    pub split_name: &'a [u8],
}

/// What the batches of a unit hold besides entries.
#[derive(Clone, Default)]
struct Contents<'a> {
    functions: Vec<&'a Code>,
    macros: Vec<&'a Record>,
}

/// What the indexes need to know of a unit. For a split unit they refer to its skeleton.
pub(super) struct WrittenUnit<'a> {
    section: Label,
    offset: usize,
    pub size: u32,
    pub functions: &'a [&'a Code],
    pub names: Vec<Name<'a>>,
}

impl WrittenUnit<'_> {
    pub fn refer(&self, table: &mut Table) {
        table.push_address(FixupKind::Absolute32, self.section, self.offset);
    }
}

/// `batches` are in source order. Units that have nothing to say are left out.
pub fn add_sections(
    object: &mut Object,
    pools: &mut Pools,
    files: &[File],
    units: &[Unit],
    batches: &[&Batch],
    crew: Crew,
) {
    let placement = Placement::new(batches, units.len() as u32, crew);
    let mut contents = vec![Contents::default(); units.len()];
    for batch in batches {
        let Contents { functions, macros } = &mut contents[batch.unit as usize];
        functions.extend(&batch.code);
        macros.extend(Some(&batch.macros).filter(|record| !record.bytes.is_empty()));
    }
    let is_kept = |&number: &usize| {
        placement.nodes[number].first_child != NONE || !contents[number].macros.is_empty()
    };
    let kept: Vec<_> = (0..units.len()).filter(is_kept).collect();
    if kept.is_empty() {
        return;
    }
    let gatherer = Gatherer::new(&placement);
    let mut writer = UnitWriter::new(object, pools, files, &gatherer, crew);
    let range_offsets: Vec<_> = contents
        .iter()
        .map(|contents| writer.write_ranges(&contents.functions))
        .collect();
    for number in kept {
        writer.write_unit(
            object,
            number as u32,
            &units[number],
            &contents[number],
            range_offsets[number],
        );
    }
    writer.add_indexes(object);
    writer.finish(object);
}

/// The entry of a compile unit, while it still takes attributes.
struct Root {
    shape: Vec<u16>,
    values: Table,
}

impl Root {
    fn new(tag: DwTag, has_children: bool) -> Self {
        Self {
            shape: vec![tag.0, has_children.into()],
            values: Table::default(),
        }
    }

    fn add(&mut self, name: DwAt, form: DwForm) -> &mut Table {
        self.shape.extend([name.0, form.0]);
        &mut self.values
    }

    fn string(&mut self, name: DwAt, text: &[u8]) {
        if !text.is_empty() {
            push_string(&mut self.add(name, dw::DW_FORM_string).bytes, text);
        }
    }

    fn offset(&mut self, name: DwAt, section: &Section, position: usize) {
        section.refer(self.add(name, dw::DW_FORM_sec_offset), position);
    }

    fn write(self, table: &mut Table, abbreviations: &mut Abbreviations) {
        push_unsigned(
            &mut table.bytes,
            abbreviations.add(&self.shape, Variant::default()).into(),
        );
        table.append(self.values);
    }
}

struct UnitWriter<'a> {
    crew: Crew<'a>,
    format: Format,
    entries: InfoWriter<'a>,
    abbreviations: Section,
    lines: Section,
    /// The section for the unit's own ranges, if the other lists are split off.
    skeleton_ranges: Option<Section>,
    macros: MacroWriter,
    written: Vec<WrittenUnit<'a>>,
}

impl<'a> UnitWriter<'a> {
    fn new(
        object: &mut Object,
        pools: &'a mut Pools,
        files: &'a [File],
        gatherer: &'a Gatherer,
        crew: Crew<'a>,
    ) -> Self {
        let format = pools.format;
        let mut info = Section::new(object, "info", format.is_split);
        let Size { bytes, holes } = gatherer.placement.size;
        info.table.bytes.reserve(bytes + 4 * holes);
        info.table.fixups.reserve(holes);
        let mut tables = Tables::new(object, format, pools.strings.keys());
        tables.reserve_strings();
        let abbreviations = Abbreviations::new(format.version, pools.shapes.keys());
        Self {
            crew,
            format,
            entries: InfoWriter::new(
                gatherer,
                info,
                abbreviations,
                tables,
                FileNumbers::new(format, files),
            ),
            abbreviations: Section::new(object, "abbrev", format.is_split),
            lines: Section::new(object, "line", false),
            skeleton_ranges: (format.is_split && format.version >= 5)
                .then(|| Section::new(object, "rnglists", false)),
            macros: MacroWriter::new(object, format),
            written: Vec::new(),
        }
    }

    fn write_unit(
        &mut self,
        object: &mut Object,
        number: u32,
        unit: &Unit,
        own: &'a Contents,
        ranges: Option<usize>,
    ) {
        self.entries.files.begin_unit(unit.file);
        let mut root = self.begin_root(dw::DW_TAG_compile_unit, true, unit);
        self.describe_source(&mut root, unit);
        if !own.macros.is_empty() {
            root.offset(
                self.macros.attribute(),
                &self.macros.section,
                self.macros.section.table.bytes.len(),
            );
            self.write_macros(object, &own.macros);
        }
        let (section, bytes) = match self.format.is_split {
            true => self.write_split(object, root, unit, ranges),
            false => self.write_whole(number, root, ranges),
        };
        let names = std::mem::take(&mut self.entries.names);
        let size = bytes.len() as u32;
        self.written.push(WrittenUnit {
            section,
            offset: bytes.start,
            size,
            functions: &own.functions,
            names,
        });
        self.write_lines(&own.functions);
    }

    /// In split units of version 4, the identifier that pairs a unit with its skeleton is the first
    /// attribute.
    fn begin_root(&self, tag: DwTag, has_children: bool, unit: &Unit) -> Root {
        let mut root = Root::new(tag, has_children);
        match self.format {
            Format {
                is_split: false, ..
            } => {}
            Format { version: 5.., .. } => root.string(dw::DW_AT_dwo_name, unit.split_name),
            _ => {
                root.add(dw::DW_AT_GNU_dwo_id, dw::DW_FORM_data8)
                    .bytes
                    .extend([0; 8]);
                root.string(dw::DW_AT_GNU_dwo_name, unit.split_name);
            }
        }
        root
    }

    fn write_macros(&mut self, object: &mut Object, macros: &[&Record]) {
        let InfoWriter { files, tables, .. } = &mut self.entries;
        if !self.format.is_split {
            return self.macros.write(macros, &self.lines, files, tables);
        }
        // Split macros name their files through a line table of their own. Its list of files starts
        // like the unit's.
        let mut own_files = Section::new(object, "line", true);
        self.macros.write(macros, &own_files, files, tables);
        own_files
            .table
            .push_with_length(|table| lines::push_header(table, self.format, files.listed()));
        own_files.add_to(object);
    }

    /// Writes the ranges of a unit's functions. Returns the offset of the list, or None if there is
    /// no code.
    fn write_ranges(&mut self, functions: &[&Code]) -> Option<usize> {
        functions.first()?;
        let is_version5 = self.format.version >= 5;
        let shared = &mut self.entries.tables.lists[List::Ranges as usize].section;
        let table = &mut self.skeleton_ranges.as_mut().unwrap_or(shared).table;
        let write_list = |table: &mut Table| {
            for function in functions {
                table
                    .bytes
                    .extend(is_version5.then_some(dw::DW_RLE_start_end.0));
                for offset in [0, function.size] {
                    table.push_address(
                        FixupKind::Absolute64,
                        Label::Code(function.symbol, offset),
                        0,
                    );
                }
            }
            table.bytes.extend_from_slice(if is_version5 {
                &[dw::DW_RLE_end_of_list.0]
            } else {
                &[0; 16]
            });
        };
        let start = table.bytes.len();
        if !is_version5 {
            write_list(table);
            return Some(start);
        }
        table.push_with_length(|table| {
            push_list_header(table, 0);
            write_list(table);
        });
        Some(start + LIST_HEADER)
    }

    fn describe_source(&self, root: &mut Root, unit: &Unit) {
        root.string(dw::DW_AT_producer, unit.producer);
        root.add(dw::DW_AT_language, dw::DW_FORM_data2)
            .bytes
            .extend(unit.language.to_le_bytes());
        root.string(dw::DW_AT_name, self.entries.files.own().name);
    }

    fn describe_code(&self, root: &mut Root, ranges: Option<usize>) {
        let tables = &self.entries.tables;
        root.string(dw::DW_AT_comp_dir, self.entries.files.own().directory);
        root.offset(
            dw::DW_AT_stmt_list,
            &self.lines,
            self.lines.table.bytes.len(),
        );
        if self.format.version >= 5 {
            root.offset(dw::DW_AT_addr_base, &tables.addresses, SHORT_HEADER);
        }
        if matches!(
            self.format.name_index,
            Some(NameIndex::Public | NameIndex::Gnu)
        ) {
            root.add(dw::DW_AT_GNU_pubnames, dw::DW_FORM_flag)
                .bytes
                .push(1);
        }
        if let Some(offset) = ranges {
            root.add(dw::DW_AT_low_pc, dw::DW_FORM_addr)
                .bytes
                .extend([0; ADDRESS_SIZE as usize]);
            let section = self
                .skeleton_ranges
                .as_ref()
                .unwrap_or(&tables.lists[List::Ranges as usize].section);
            root.offset(dw::DW_AT_ranges, section, offset);
        }
    }

    /// Writes a unit that is not split. Returns its section and its range there.
    fn write_whole(
        &mut self,
        number: u32,
        mut root: Root,
        ranges: Option<usize>,
    ) -> (Label, Range<usize>) {
        if self.format.version >= 5 {
            let tables = &self.entries.tables;
            root.offset(
                dw::DW_AT_str_offsets_base,
                &tables.string_offsets,
                SHORT_HEADER,
            );
            for (name, lists) in [dw::DW_AT_rnglists_base, dw::DW_AT_loclists_base]
                .into_iter()
                .zip(&tables.lists)
            {
                root.offset(
                    name,
                    &lists.section,
                    lists.section.table.bytes.len() + LIST_HEADER,
                );
            }
        }
        self.describe_code(&mut root, ranges);
        let start = self.entries.info.table.bytes.len();
        self.write_entries(number, dw::DW_UT_compile, root);
        (
            self.entries.info.label(),
            start..self.entries.info.table.bytes.len(),
        )
    }

    fn write_entries(&mut self, number: u32, kind: DwUt, root: Root) {
        let table = &mut self.entries.info.table;
        let start = table.bytes.len();
        table.bytes.extend([0; 4]);
        push_header(table, self.format, kind, &self.abbreviations);
        root.write(table, &mut self.entries.abbreviations);
        self.entries.write_children(number, start, self.crew);
        self.entries.info.table.fill_length(start);
    }

    fn write_lines(&mut self, functions: &[&Code]) {
        let InfoWriter { files, tables, .. } = &mut self.entries;
        for &(_, hole) in functions.iter().flat_map(|function| &function.lines.holes) {
            if let Hole::File(file) = hole {
                files.number(file);
            }
        }
        self.lines.table.push_with_length(|table| {
            lines::push_header(table, self.format, files.listed());
            for Code { symbol, lines, .. } in functions {
                lines.copy_to(table, |table, hole| match hole {
                    Hole::File(file) => push_unsigned(&mut table.bytes, files.number(file).into()),
                    _ => tables.push_address(table, hole, *symbol),
                });
            }
        });
    }

    fn add_indexes(&mut self, object: &mut Object) {
        let tables = &mut self.entries.tables;
        if self.format.has_address_ranges {
            address_ranges::add_section(object, &self.written, tables);
        }
        match self.format.name_index {
            None => {}
            Some(NameIndex::Hashed) if self.format.is_split => {
                let mut strings = Section::new(object, "str", false);
                names::add_hashed_table(object, &self.written, &mut strings);
                strings.add_to(object);
            }
            Some(NameIndex::Hashed) => {
                names::add_hashed_table(object, &self.written, &mut tables.strings)
            }
            Some(index) => names::add_public_tables(object, index, &self.written),
        }
    }

    fn finish(mut self, object: &mut Object) {
        self.entries.fill_references();
        let InfoWriter {
            info,
            abbreviations,
            tables,
            ..
        } = self.entries;
        self.abbreviations.table.bytes = abbreviations.finish();
        let sections = [self.abbreviations, info, self.lines, self.macros.section]
            .into_iter()
            .chain(self.skeleton_ranges);
        for section in sections {
            section.add_to(object);
        }
        tables.add_to(object);
    }
}

/// Appends a unit's header, except for its length.
fn push_header(table: &mut Table, format: Format, kind: DwUt, abbreviations: &Section) {
    table.bytes.extend(format.version.to_le_bytes());
    if format.version >= 5 {
        table.bytes.extend([kind.0, ADDRESS_SIZE]);
        abbreviations.refer(table, 0);
        table
            .bytes
            .extend_from_slice(if format.is_split { &[0; 8] } else { &[] });
    } else {
        abbreviations.refer(table, 0);
        table.bytes.push(ADDRESS_SIZE);
    }
}
