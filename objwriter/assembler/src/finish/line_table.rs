//! Writes `.debug_line`: one sequence for each section that has rows.

use gimli::constants as dw;
use rcc_objwriter::leb128::{push_signed, push_unsigned};
use rcc_objwriter::{Fixup, FixupKind, Label};

use super::{Contents, Writer};
use crate::directives::Row;
use crate::{Assembler, lossy};

const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
/// How many operands each standard opcode has.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL: i64 = OPERAND_COUNTS.len() as i64 + 1;

impl Assembler<'_> {
    pub(super) fn dwarf_version(&self) -> u16 {
        let has_file_zero = self.lines.files.first().is_some_and(Option::is_some);
        if has_file_zero {
            5
        } else {
            self.options.describe_source.unwrap_or(3)
        }
    }

    /// A path as debug information has it: with its prefix mapped, and ending in a zero byte.
    pub(super) fn mapped_path(&self, path: &[u8]) -> Vec<u8> {
        let mut map = self.options.prefix_map.iter().rev();
        let mapped = map.find_map(|(old, new)| {
            Some([new.as_bytes(), path.strip_prefix(old.as_bytes())?, b"\0"].concat())
        });
        mapped.unwrap_or_else(|| [path, b"\0"].concat())
    }

    pub(crate) fn compilation_folder(&self) -> Vec<u8> {
        match self.lines.files.first() {
            Some(Some(file)) if !file.folder.is_empty() => self.mapped_path(file.folder),
            _ => self.mapped_path(
                std::env::current_dir()
                    .unwrap_or_default()
                    .as_os_str()
                    .as_encoded_bytes(),
            ),
        }
    }

    fn write_file_table(&self, bytes: &mut Vec<u8>) {
        let is_modern = self.dwarf_version() >= 5;
        let files = &self.lines.files;
        let has_checksums = is_modern && files.iter().flatten().all(|file| file.md5.is_some());
        let mut folders = vec![self.compilation_folder()];
        let mut entries = Vec::new();
        // A number that the source has skipped gets the first file.
        let first = files.iter().flatten().next().copied().unwrap_or_default();
        for file in files.iter().skip(usize::from(!is_modern)) {
            let file = file.unwrap_or(first);
            self.write_file_name(file.folder, file.name, &mut folders, &mut entries);
            match file.md5 {
                Some(checksum) if has_checksums => entries.extend(checksum.to_be_bytes()),
                _ if is_modern => {}
                // The time and the size are unknown.
                _ => entries.extend([0, 0]),
            }
        }
        if !is_modern {
            return bytes.extend([&folders[1..].concat()[..], &[0], &entries, &[0]].concat());
        }
        let columns = [
            [dw::DW_LNCT_path.0 as u8, dw::DW_FORM_string.0 as u8],
            [
                dw::DW_LNCT_directory_index.0 as u8,
                dw::DW_FORM_udata.0 as u8,
            ],
            [dw::DW_LNCT_MD5.0 as u8, dw::DW_FORM_data16.0 as u8],
        ];
        let mut write_list = |columns: &[[u8; 2]], count: usize, rows: Vec<u8>| {
            bytes.push(columns.len() as u8);
            bytes.extend(columns.as_flattened());
            push_unsigned(bytes, count as u64);
            bytes.extend(rows);
        };
        write_list(&columns[..1], folders.len(), folders.concat());
        write_list(
            &columns[..2 + usize::from(has_checksums)],
            files.len(),
            entries,
        );
    }

    /// Appends a file's name and the number of its folder to `entries`. The folder is added to
    /// `folders` if it is new.
    fn write_file_name(
        &self,
        folder: &[u8],
        name: &[u8],
        folders: &mut Vec<Vec<u8>>,
        entries: &mut Vec<u8>,
    ) {
        let (folder, name) = match name.iter().rposition(|&byte| byte == b'/') {
            Some(slash @ 1..) if folder.is_empty() => (&name[..slash], &name[slash + 1..]),
            _ => (folder, name),
        };
        let mapped = if folder.is_empty() {
            folders[0].clone()
        } else {
            self.mapped_path(folder)
        };
        let index = folders
            .iter()
            .position(|known| *known == mapped)
            .unwrap_or_else(|| {
                folders.push(mapped);
                folders.len() - 1
            });
        entries.extend(self.mapped_path(if name.is_empty() { b"<unknown>" } else { name }));
        push_unsigned(entries, index as u64);
    }

    /// Appends the header of the line table, except for the table's length.
    fn write_line_header(&self, bytes: &mut Vec<u8>) {
        let version = self.dwarf_version();
        bytes.extend(version.to_le_bytes());
        if version >= 5 {
            let segment_size = 0;
            bytes.extend([self.address_size(), segment_size]);
        }
        bytes.extend([0; 4]);
        let start = bytes.len();
        let instruction_length = 1;
        let operations_per_instruction = 1;
        let starts_as_statement = 1;
        bytes.push(instruction_length);
        if version >= 4 {
            bytes.push(operations_per_instruction);
        }
        bytes.extend([
            starts_as_statement,
            LINE_BASE as u8,
            LINE_RANGE as u8,
            FIRST_SPECIAL as u8,
        ]);
        bytes.extend(OPERAND_COUNTS);
        self.write_file_table(bytes);
        close_length(bytes, start);
    }
}

/// Fills in the 32-bit length that precedes `start` with the number of bytes from there on.
fn close_length(bytes: &mut [u8], start: usize) {
    let length = (bytes.len() - start) as u32;
    bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

fn push_extended(bytes: &mut Vec<u8>, opcode: dw::DwLne, operand: &[u8]) {
    bytes.extend([0, operand.len() as u8 + 1, opcode.0].iter().chain(operand));
}

/// Sets the registers of the line program that differ from `before`, except for the address and the
/// line.
fn push_changes(bytes: &mut Vec<u8>, before: &Row, row: &Row) {
    for (opcode, old, new) in [
        (dw::DW_LNS_set_file, before.file, row.file),
        (dw::DW_LNS_set_column, before.column, row.column),
    ] {
        if old != new {
            bytes.push(opcode.0);
            push_unsigned(bytes, new.into());
        }
    }
    if row.discriminator != 0 {
        let mut operand = Vec::new();
        push_unsigned(&mut operand, row.discriminator.into());
        push_extended(bytes, dw::DW_LNE_set_discriminator, &operand);
    }
    let switches = [
        (
            dw::DW_LNS_negate_stmt,
            before.flags.is_not_statement != row.flags.is_not_statement,
        ),
        (dw::DW_LNS_set_basic_block, row.flags.begins_block),
        (dw::DW_LNS_set_prologue_end, row.flags.ends_prologue),
        (dw::DW_LNS_set_epilogue_begin, row.flags.begins_epilogue),
    ];
    bytes.extend(
        switches
            .iter()
            .filter(|(_, applies)| *applies)
            .map(|(opcode, _)| opcode.0),
    );
}

/// Advances the address and the line, and appends a row, in one byte if it can.
fn push_advance(bytes: &mut Vec<u8>, distance: u32, mut lines: i64) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&lines) {
        bytes.push(dw::DW_LNS_advance_line.0);
        push_signed(bytes, std::mem::take(&mut lines));
    }
    let in_place = FIRST_SPECIAL + lines - LINE_BASE;
    let special = u8::try_from(in_place + LINE_RANGE * i64::from(distance)).unwrap_or_else(|_| {
        bytes.push(dw::DW_LNS_advance_pc.0);
        push_unsigned(bytes, distance.into());
        in_place as u8
    });
    bytes.push(special);
}

impl Writer<'_, '_> {
    pub(super) fn write_line_table(&mut self) {
        let assembler = self.assembler;
        let Some(section) = assembler
            .sections
            .all
            .iter()
            .position(|section| lossy(&section.header.name) == ".debug_line")
        else {
            return;
        };
        if !assembler.needs_line_table() {
            return;
        }
        let mut table = std::mem::take(&mut self.contents[section]);
        table.bytes.extend([0; 4]);
        let start = table.bytes.len();
        assembler.write_line_header(&mut table.bytes);

        let mut by_section = vec![Vec::new(); self.contents.len()];
        let mut order = Vec::new();
        for row in &assembler.lines.rows {
            let section = self.layouts.section_of(row.place);
            order.extend(by_section[section].is_empty().then_some(section));
            by_section[section].push((self.layouts.offset(row.place), row));
        }
        for code in order {
            by_section[code].sort_by_key(|&(offset, _)| offset);
            self.write_sequence(&mut table, code, &by_section[code]);
        }
        close_length(&mut table.bytes, start);
        self.contents[section] = table;
    }

    fn write_sequence(
        &mut self,
        Contents { bytes, fixups }: &mut Contents,
        section: usize,
        rows: &[(u32, &Row)],
    ) {
        let mut before = Row {
            file: 1,
            line: 1,
            column: 0,
            flags: Default::default(),
            ..*rows[0].1
        };
        let mut address = None;
        for &(offset, row) in rows {
            push_changes(bytes, &before, row);
            // Setting the address, even to the same one, starts the count of views again.
            if address.is_none() || row.flags.resets_view && address == Some(offset) {
                let size = self.assembler.address_size();
                push_extended(bytes, dw::DW_LNE_set_address, &[0; 8][..size.into()]);
                fixups.push(Fixup::new(
                    bytes.len() as u64 - u64::from(size),
                    FixupKind::absolute(size).expect("addresses have a kind"),
                    Label::Symbol(self.label_at(section, offset.into())),
                ));
            }
            push_advance(
                bytes,
                offset - address.unwrap_or(offset),
                i64::from(row.line) - i64::from(before.line),
            );
            before = *row;
            address = Some(offset);
        }
        bytes.push(dw::DW_LNS_advance_pc.0);
        push_unsigned(
            bytes,
            (self.layouts.size(section) - address.unwrap_or(0)).into(),
        );
        push_extended(bytes, dw::DW_LNE_end_sequence, &[]);
    }
}
