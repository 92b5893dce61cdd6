//! Joins the batches of a module into units.
//!
//! A split unit has a skeleton in the object, which holds all that the linker must relocate or that leads to the rest.

use std::hash::BuildHasher;

use gimli::constants::{self as dw, DwAt, DwForm, DwTag, DwUt};
use rustc_hash::FxBuildHasher;

use super::abbreviations::{Abbreviations, Variant};
use super::info::InfoWriter;
use super::lines::{self, FileNumbers};
use super::placement::{NONE, Placement, Size};
use super::record::{Hole, List, push_string};
use super::tables::{LIST_HEADER, SHORT_HEADER, Section, Tables, push_list_header};
use super::{ADDRESS_SIZE, Batch, Code, File, Format, Pools};
use crate::leb128::push_unsigned;
use crate::model::Table;
use crate::{FixupKind, Label, Object};

#[derive(Debug)]
pub struct Unit<'a> {
    pub file: u32,
    pub producer: &'a [u8],
    pub language: u16,
    /// Where a debugger finds the split sections. A split module has only one unit.
    pub split_name: &'a [u8],
}

/// `batches` are in source order. Units that have nothing to say are left out.
pub fn add_sections(object: &mut Object, pools: &mut Pools, files: &[File], units: &[Unit], batches: &[&Batch]) {
    let (format, placement) = (pools.format, Placement::new(batches, units.len() as u32));
    if placement.nodes.len() == units.len() {
        return;
    }
    let mut functions = vec![Vec::new(); units.len()];
    batches.iter().for_each(|batch| functions[batch.unit as usize].extend(&batch.code));

    let (mut info, mut tables) =
        (Section::new(object, "info", format.is_split), Tables::new(object, format, pools.strings.keys()));
    let Size { bytes, holes } = placement.size;
    info.table.bytes.reserve(bytes + 4 * holes);
    info.table.fixups.reserve(holes);
    tables.reserve_strings();
    let (abbreviations, files) = (Abbreviations::new(pools.shapes.keys()), FileNumbers::new(format, files));
    let mut writer = UnitWriter {
        format,
        entries: InfoWriter::new(&placement, info, abbreviations, tables, files),
        abbreviations: Section::new(object, "abbrev", format.is_split),
        lines: Section::new(object, "line", false),
        skeleton_ranges: (format.is_split && format.version >= 5).then(|| Section::new(object, "rnglists", false)),
    };
    let range_offsets: Vec<_> = functions.iter().map(|functions| writer.write_ranges(functions)).collect();
    for (number, unit) in units.iter().enumerate().filter(|&(number, _)| placement.nodes[number].first_child != NONE) {
        writer.entries.files.begin_unit(unit.file);
        if format.is_split {
            writer.write_split(object, unit, range_offsets[number]);
        } else {
            writer.write_whole(number as u32, unit, range_offsets[number]);
        }
        writer.write_lines(&functions[number]);
    }
    writer.finish(object);
}

/// The entry of a unit, while it takes attributes.
struct Root {
    shape: Vec<u16>,
    values: Table,
}

impl Root {
    fn new(tag: DwTag, has_children: bool) -> Self {
        Self { shape: vec![tag.0, has_children.into()], values: Table::default() }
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
        push_unsigned(&mut table.bytes, abbreviations.add(&self.shape, Variant::default()).into());
        table.append(self.values);
    }
}

struct UnitWriter<'a> {
    format: Format,
    entries: InfoWriter<'a>,
    abbreviations: Section,
    lines: Section,
    /// Where the ranges of the unit go if the other lists are split off.
    skeleton_ranges: Option<Section>,
}

impl UnitWriter<'_> {
    /// Returns the offset of the list, if there is any code.
    fn write_ranges(&mut self, functions: &[&Code]) -> Option<usize> {
        functions.first()?;
        let is_tagged = self.format.version >= 5;
        let shared = &mut self.entries.tables.lists[List::Ranges as usize].section;
        let table = &mut self.skeleton_ranges.as_mut().unwrap_or(shared).table;
        let write_list = |table: &mut Table| {
            for function in functions {
                table.bytes.extend(is_tagged.then_some(dw::DW_RLE_start_end.0));
                for offset in [0, function.size] {
                    table.push_address(FixupKind::Absolute64, Label::Code(function.symbol, offset), 0);
                }
            }
            table.bytes.extend_from_slice(if is_tagged { &[dw::DW_RLE_end_of_list.0] } else { &[0; 16] });
        };
        let start = table.bytes.len();
        if !is_tagged {
            write_list(table);
            return Some(start);
        }
        table.push_measured(|table| {
            push_list_header(table, 0);
            write_list(table);
        });
        Some(start + LIST_HEADER)
    }

    fn describe_source(&self, root: &mut Root, unit: &Unit) {
        root.string(dw::DW_AT_producer, unit.producer);
        root.add(dw::DW_AT_language, dw::DW_FORM_data2).bytes.extend(unit.language.to_le_bytes());
        root.string(dw::DW_AT_name, self.entries.files.own().name);
    }

    fn describe_code(&self, root: &mut Root, ranges: Option<usize>) {
        let tables = &self.entries.tables;
        root.string(dw::DW_AT_comp_dir, self.entries.files.own().directory);
        root.offset(dw::DW_AT_stmt_list, &self.lines, self.lines.table.bytes.len());
        if self.format.version >= 5 {
            root.offset(dw::DW_AT_addr_base, &tables.addresses, SHORT_HEADER);
        }
        if let Some(offset) = ranges {
            root.add(dw::DW_AT_low_pc, dw::DW_FORM_addr).bytes.extend([0; ADDRESS_SIZE as usize]);
            let section = self.skeleton_ranges.as_ref().unwrap_or(&tables.lists[List::Ranges as usize].section);
            root.offset(dw::DW_AT_ranges, section, offset);
        }
    }

    fn write_whole(&mut self, number: u32, unit: &Unit, ranges: Option<usize>) {
        let mut root = Root::new(dw::DW_TAG_compile_unit, true);
        if self.format.version >= 5 {
            let tables = &self.entries.tables;
            root.offset(dw::DW_AT_str_offsets_base, &tables.string_offsets, SHORT_HEADER);
            for (name, lists) in [dw::DW_AT_rnglists_base, dw::DW_AT_loclists_base].into_iter().zip(&tables.lists) {
                root.offset(name, &lists.section, lists.section.table.bytes.len() + LIST_HEADER);
            }
        }
        self.describe_source(&mut root, unit);
        self.describe_code(&mut root, ranges);
        self.write_entries(number, dw::DW_UT_compile, root);
    }

    fn write_split(&mut self, object: &mut Object, unit: &Unit, ranges: Option<usize>) {
        let is_standard = self.format.version >= 5;
        let name = if is_standard { dw::DW_AT_dwo_name } else { dw::DW_AT_GNU_dwo_name };
        let begin = |tag, has_children| {
            let mut root = Root::new(tag, has_children);
            if !is_standard {
                root.add(dw::DW_AT_GNU_dwo_id, dw::DW_FORM_data8).bytes.extend([0; 8]);
            }
            root.string(name, unit.split_name);
            root
        };
        let mut root = begin(dw::DW_TAG_compile_unit, true);
        self.describe_source(&mut root, unit);
        self.write_entries(0, dw::DW_UT_split_compile, root);

        let mut root = begin(if is_standard { dw::DW_TAG_skeleton_unit } else { dw::DW_TAG_compile_unit }, false);
        self.describe_code(&mut root, ranges);
        let InfoWriter { info, tables, .. } = &mut self.entries;
        if !is_standard {
            root.offset(dw::DW_AT_GNU_addr_base, &tables.addresses, 0);
            if ranges.is_some() {
                root.offset(dw::DW_AT_GNU_ranges_base, &tables.lists[List::Ranges as usize].section, 0);
            }
        }
        let (mut skeleton, mut shapes) = (Section::new(object, "info", false), Section::new(object, "abbrev", false));
        let mut abbreviations = Abbreviations::new(Vec::new());
        skeleton.table.push_measured(|table| {
            push_header(table, self.format, dw::DW_UT_skeleton, &shapes);
            root.write(table, &mut abbreviations);
        });
        shapes.table.bytes = abbreviations.finish();

        // In both versions the identifier that pairs the halves lies here: in the header, or as the first attribute.
        let identifier = FxBuildHasher.hash_one((&info.table.bytes, &tables.strings.table.bytes)).to_le_bytes();
        [&mut skeleton, info].into_iter().for_each(|half| half.table.bytes[12..20].copy_from_slice(&identifier));
        [skeleton, shapes].into_iter().for_each(|section| section.add_to(object));
    }

    fn write_entries(&mut self, number: u32, kind: DwUt, root: Root) {
        let table = &mut self.entries.info.table;
        let start = table.bytes.len();
        table.bytes.extend([0; 4]);
        push_header(table, self.format, kind, &self.abbreviations);
        root.write(table, &mut self.entries.abbreviations);
        self.entries.write_children(number, start);
        self.entries.info.table.fill_length(start);
    }

    fn write_lines(&mut self, functions: &[&Code]) {
        let InfoWriter { files, tables, .. } = &mut self.entries;
        for &(_, hole) in functions.iter().flat_map(|function| &function.lines.holes) {
            if let Hole::File(file) = hole {
                files.number(file);
            }
        }
        self.lines.table.push_measured(|table| {
            lines::push_header(table, self.format, files.listed());
            for Code { symbol, lines, .. } in functions {
                let mut copied = 0;
                for &(position, hole) in &lines.holes {
                    table.bytes.extend_from_slice(&lines.bytes[copied..position as usize]);
                    copied = position as usize;
                    match hole {
                        Hole::File(file) => push_unsigned(&mut table.bytes, files.number(file).into()),
                        _ => tables.push_address(table, hole, *symbol),
                    }
                }
                table.bytes.extend_from_slice(&lines.bytes[copied..]);
            }
        });
    }

    fn finish(mut self, object: &mut Object) {
        self.entries.fill_references();
        let InfoWriter { info, abbreviations, tables, .. } = self.entries;
        self.abbreviations.table.bytes = abbreviations.finish();
        let sections = [self.abbreviations, info, self.lines].into_iter().chain(self.skeleton_ranges);
        sections.for_each(|section| section.add_to(object));
        tables.add_to(object);
    }
}

/// All of a unit's header but its length.
fn push_header(table: &mut Table, format: Format, kind: DwUt, abbreviations: &Section) {
    table.bytes.extend(format.version.to_le_bytes());
    if format.version >= 5 {
        table.bytes.extend([kind.0, ADDRESS_SIZE]);
        abbreviations.refer(table, 0);
        table.bytes.extend_from_slice(if format.is_split { &[0; 8] } else { &[] });
    } else {
        abbreviations.refer(table, 0);
        table.bytes.push(ADDRESS_SIZE);
    }
}
