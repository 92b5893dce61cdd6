//! `.debug_line`: a header for each unit, and a sequence of rows for each function.

use gimli::constants::{self as dw, DwForm, DwLnct};
use rustc_hash::FxHashMap;

use super::Format;
use super::record::{Hole, Record, push_string};
use crate::FixupKind;
use crate::leb128::{push_signed, push_unsigned};
use crate::model::Table;

const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
/// How many operands each standard opcode has. The special opcodes follow them.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u8 = OPERAND_COUNTS.len() as u8 + 1;
/// An address step up to this size still fits 16 bits if an assembler picks longer encodings than
/// rcc.
const MAX_SYMBOLIC_STEP: u32 = 0x2000;

/// A source file. Everything else names a file by its position in the list given to `add_sections`.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub directory: &'a [u8],
    pub name: &'a [u8],
    pub md5: Option<[u8; 16]>,
    /// Its text, if that is to be embedded.
    pub source: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub discriminator: u32,
}

/// The code from `offset` up to the next row comes from `place`.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub offset: u32,
    pub place: Place,
    /// Whether a debugger should stop here.
    pub is_statement: bool,
    pub ends_prologue: bool,
}

pub fn encode_sequence(format: Format, rows: &[Row], size: u32) -> Record {
    let mut record = Record {
        bytes: Vec::with_capacity(24 + 6 * rows.len()),
        holes: Vec::new(),
    };
    set_address(&mut record, 0);
    let mut offset = 0;
    let mut file = None;
    let mut line = 1;
    let mut column = 0;
    let mut was_statement = true;
    for &Row {
        place,
        is_statement,
        ends_prologue,
        offset: next_offset,
    } in rows
    {
        if file != Some(place.file) {
            record.bytes.push(dw::DW_LNS_set_file.0);
            record.push_hole(Hole::File(place.file));
        }
        if column != place.column {
            record.bytes.push(dw::DW_LNS_set_column.0);
            record.push_unsigned(place.column);
        }
        if place.discriminator != 0 {
            set_discriminator(&mut record, place.discriminator);
        }
        if std::mem::replace(&mut was_statement, is_statement) != is_statement {
            record.bytes.push(dw::DW_LNS_negate_stmt.0);
        }
        if ends_prologue {
            record.bytes.push(dw::DW_LNS_set_prologue_end.0);
        }
        let step = advance_by_label(&mut record, format, offset, next_offset);
        push_row(&mut record, step, i64::from(place.line) - i64::from(line));
        offset = next_offset;
        file = Some(place.file);
        line = place.line;
        column = place.column;
    }
    let step = advance_by_label(&mut record, format, offset, size);
    advance(&mut record, step);
    record.bytes.extend([0, 1, dw::DW_LNE_end_sequence.0]);
    record
}

fn set_discriminator(record: &mut Record, discriminator: u32) {
    // The size counts the opcode and the bytes of the LEB128 number.
    let size = 1 + (discriminator.ilog2() / 7 + 1);
    record
        .bytes
        .extend([0, size as u8, dw::DW_LNE_set_discriminator.0]);
    record.push_unsigned(discriminator);
}

fn set_address(record: &mut Record, offset: u32) {
    record.bytes.extend([0, 9, dw::DW_LNE_set_address.0]);
    record.push_hole(Hole::Address(offset));
}

/// Advances the address if the format asks for labels. Returns the step that remains to be made.
#[inline]
fn advance_by_label(record: &mut Record, format: Format, from: u32, to: u32) -> u32 {
    if !format.is_symbolic || from == to {
        return to - from;
    }
    if to - from <= MAX_SYMBOLIC_STEP {
        record.bytes.push(dw::DW_LNS_fixed_advance_pc.0);
        record.push_distance(format, FixupKind::Absolute16, from, to);
    } else {
        set_address(record, to);
    }
    0
}

fn advance(record: &mut Record, step: u32) {
    if step != 0 {
        record.bytes.push(dw::DW_LNS_advance_pc.0);
        record.push_unsigned(step);
    }
}

/// Advances the address and the line, and ends the row, with one special opcode where that reaches.
#[inline]
fn push_row(record: &mut Record, step: u32, mut line_step: i64) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&line_step) {
        record.bytes.push(dw::DW_LNS_advance_line.0);
        push_signed(&mut record.bytes, line_step);
        line_step = 0;
    }
    let in_place = i64::from(OPCODE_BASE) + line_step - LINE_BASE;
    let opcode = u8::try_from(in_place + LINE_RANGE * i64::from(step)).unwrap_or_else(|_| {
        advance(record, step);
        in_place as u8
    });
    record.bytes.push(opcode);
}

/// Numbers the files that a unit mentions.
pub struct FileNumbers<'a> {
    first: u32,
    files: &'a [File<'a>],
    numbers: Vec<Option<u32>>,
    by_path: FxHashMap<Vec<u8>, u32>,
    listed: Vec<File<'a>>,
}

impl<'a> FileNumbers<'a> {
    pub fn new(format: Format, files: &'a [File<'a>]) -> Self {
        let numbers = vec![None; files.len()];
        let by_path = FxHashMap::default();
        let listed = Vec::new();
        Self {
            first: (format.version < 5).into(),
            files,
            numbers,
            by_path,
            listed,
        }
    }

    pub fn begin_unit(&mut self, own: u32) {
        self.numbers.fill(None);
        self.by_path.clear();
        self.listed.clear();
        self.number(own);
    }

    pub fn own(&self) -> File<'a> {
        self.listed[0]
    }

    pub fn listed(&self) -> &[File<'a>] {
        &self.listed
    }

    #[inline]
    pub fn number(&mut self, file: u32) -> u32 {
        *self.numbers[file as usize].get_or_insert_with(|| {
            // Front ends describe one file in several ways, so files are merged by their paths.
            let file = self.files[file as usize];
            let own_directory = self.listed.first().unwrap_or(&file).directory;
            let is_absolute = file.name.starts_with(b"/");
            let directory = if is_absolute || file.directory.is_empty() {
                own_directory
            } else {
                file.directory
            };
            let path = if is_absolute {
                file.name.to_vec()
            } else {
                [directory, file.name].join(&b'/')
            };
            *self.by_path.entry(path).or_insert_with(|| {
                self.listed.push(File { directory, ..file });
                self.first + self.listed.len() as u32 - 1
            })
        })
    }
}

/// `files` are in the order of their numbers, and the first is that of the unit itself.
pub fn push_header(table: &mut Table, format: Format, files: &[File]) {
    table.bytes.extend(format.version.to_le_bytes());
    if format.version >= 5 {
        let address_size = 8;
        let segment_size = 0;
        table.bytes.extend([address_size, segment_size]);
    }
    table.push_with_length(|Table { bytes, .. }| {
        let instruction_size = 1;
        let operations_per_instruction = 1;
        let starts_as_statement = 1;
        bytes.push(instruction_size);
        bytes.extend((format.version >= 4).then_some(operations_per_instruction));
        bytes.push(starts_as_statement);
        bytes.extend([LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE]);
        bytes.extend(OPERAND_COUNTS);
        let (directories, numbered) = number_directories(files);
        if format.version >= 5 {
            push_version5_lists(bytes, &directories, &numbered);
        } else {
            push_version4_lists(bytes, &directories, &numbered);
        }
    });
}

/// Returns the directories, with the unit's own first, and each file with the number of its
/// directory.
fn number_directories<'a>(files: &[File<'a>]) -> (Vec<&'a [u8]>, Vec<(File<'a>, u64)>) {
    let mut directories = vec![files[0].directory];
    let mut numbers = FxHashMap::from_iter([(files[0].directory, 0)]);
    let mut number = |directory| {
        *numbers.entry(directory).or_insert_with(|| {
            directories.push(directory);
            directories.len() as u64 - 1
        })
    };
    let numbered = files
        .iter()
        .map(|&file| (file, number(file.directory)))
        .collect();
    (directories, numbered)
}

fn push_file(bytes: &mut Vec<u8>, file: &File, directory: u64) {
    // An empty name would end the list.
    push_string(
        bytes,
        if matches!(file.name, [] | [0, ..]) {
            b"<unknown>"
        } else {
            file.name
        },
    );
    push_unsigned(bytes, directory);
}

fn push_version4_lists(bytes: &mut Vec<u8>, directories: &[&[u8]], files: &[(File, u64)]) {
    for directory in directories[1..].iter() {
        push_string(bytes, directory);
    }
    bytes.push(0);
    for (file, directory) in files {
        push_file(bytes, file, *directory);
        let unknown_time = 0;
        let unknown_size = 0;
        bytes.extend([unknown_time, unknown_size]);
    }
    bytes.push(0);
}

fn push_version5_lists(bytes: &mut Vec<u8>, directories: &[&[u8]], files: &[(File, u64)]) {
    const PATH: (DwLnct, DwForm) = (dw::DW_LNCT_path, dw::DW_FORM_string);
    push_fields(bytes, &[PATH], directories.len());
    for directory in directories.iter() {
        push_string(bytes, directory);
    }

    let has_checksums = files.iter().all(|(file, _)| file.md5.is_some());
    let has_sources = files.iter().any(|(file, _)| !file.source.is_empty());
    let mut fields = vec![PATH, (dw::DW_LNCT_directory_index, dw::DW_FORM_udata)];
    fields.extend(has_checksums.then_some((dw::DW_LNCT_MD5, dw::DW_FORM_data16)));
    fields.extend(has_sources.then_some((dw::DW_LNCT_LLVM_source, dw::DW_FORM_string)));
    push_fields(bytes, &fields, files.len());
    for (file, directory) in files {
        push_file(bytes, file, *directory);
        bytes.extend(file.md5.iter().flatten().filter(|_| has_checksums));
        if has_sources {
            push_string(bytes, file.source);
        }
    }
}

/// Writes which fields each entry of a list has, and how many entries there are.
fn push_fields(bytes: &mut Vec<u8>, fields: &[(DwLnct, DwForm)], entry_count: usize) {
    bytes.push(fields.len() as u8);
    for (content, form) in fields {
        push_unsigned(bytes, content.0.into());
        push_unsigned(bytes, form.0.into());
    }
    push_unsigned(bytes, entry_count as u64);
}
