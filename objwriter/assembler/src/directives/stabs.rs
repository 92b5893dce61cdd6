//! Debug information in the stabs format: the directives, and the entries that `--gstabs` adds.
//!
//! A table is a section of 12-byte entries and a section of their strings. Its first entry names the
//! source, and holds the number of the others and the size of the strings.

use rcc_objwriter::SectionKind;

use crate::sections::Section;
use crate::source::Origin;
use crate::{Assembler, Cursor, Expression, Infix, Result};

const STANDARD_TABLE: &[u8] = b".stab";
const ENTRY_BYTES: u8 = 12;
const SHT_STRTAB: u32 = 3;

// The types of entry that the assembler makes itself.
const FUNCTION: u8 = 0x24;
const LINE: u8 = 0x44;
const SOURCE: u8 = 0x64;
const TYPE: u8 = 0x80;
const INCLUDED_SOURCE: u8 = 0x84;

/// How much `--gstabs` and `--gstabs+` say of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StabsDialect {
    Plain,
    /// It also names the folder of the compilation.
    Gnu,
}

#[derive(Default)]
struct Entry<'a> {
    text: &'a [u8],
    kind: u8,
    other: u8,
    description: u16,
    value: Expression,
}

/// The chunks of a table.
#[derive(Clone, Copy)]
struct Table<'a> {
    name: &'a [u8],
    entries: u32,
    strings: u32,
}

#[derive(Default)]
pub struct Stabs<'a> {
    tables: Vec<Table<'a>>,
    /// The file and the line that were described last.
    latest: (&'a [u8], u32),
    /// The start of the open `.func`.
    function: Option<Expression>,
    has_void_type: bool,
}

impl<'a> Assembler<'a> {
    /// Carries out `.stabs`, `.stabn`, `.stabd` or `.xstabs`, whose `name` is without its dot.
    pub(super) fn stab(&mut self, name: &[u8], cursor: &mut Cursor<'a>) -> Result<()> {
        let mut leading_string = |is_present: bool| match is_present {
            true => self.assignee(cursor).map(Some),
            false => Ok(None),
        };
        let table = leading_string(name == b"xstabs")?.unwrap_or(STANDARD_TABLE);
        let text = leading_string(name.ends_with(b"stabs"))?.unwrap_or_default();
        let kind = self.constant(cursor)? as u8;
        cursor.expect(b',')?;
        let other = self.constant(cursor)? as u8;
        cursor.expect(b',')?;
        let description = self.constant(cursor)?;
        if !matches!(description >> u16::BITS, 0 | -1) {
            self.warn(format!("the description {description:#x} is too large"));
        }
        let value = if name == b"stabd" {
            self.here()
        } else {
            cursor.expect(b',')?;
            self.expression(cursor)?
        };
        let description = description as u16;
        self.add_stab(
            table,
            Entry {
                text,
                kind,
                other,
                description,
                value,
            },
        );
        Ok(())
    }

    fn add_stab(&mut self, table: &'a [u8], entry: Entry) {
        let resumed = (self.sections.current, self.sections.previous);
        let known = self.stabs.tables.iter().find(|known| known.name == table);
        let table = known
            .copied()
            .unwrap_or_else(|| self.open_stab_table(table));
        self.push_stab(table, entry);
        (self.sections.current, self.sections.previous) = resumed;
    }

    fn open_stab_table(&mut self, name: &'a [u8]) -> Table<'a> {
        let mut entries = Section::new(name);
        entries.header.entry_size = ENTRY_BYTES.into();
        entries.alignment = 4;
        let entries = self.sections.find(entries);
        let mut strings = Section::new(self.arena.alloc_slice_copy(&[name, b"str"].concat()));
        strings.header.kind = SectionKind::Other(SHT_STRTAB);
        let strings = self.sections.find(strings);
        self.sections.switch(strings, 0);
        self.sections.all[entries].linked_to = self.here().symbol();
        self.data().push(0);
        self.sections.switch(entries, 0);
        let table = Table {
            name,
            entries: self.sections.current,
            strings: self.sections.previous,
        };
        self.stabs.tables.push(table);
        let text = match self.symbols.source_name {
            b"" => self.source.file_name(self.source.origin()),
            stated => stated,
        };
        self.push_stab(
            table,
            Entry {
                text,
                ..Entry::default()
            },
        );
        table
    }

    fn push_stab(&mut self, table: Table, entry: Entry) {
        let strings = &mut self.sections.chunks[table.strings as usize].bytes;
        let mut text_offset = 0;
        if !entry.text.is_empty() {
            text_offset = strings.len() as i64;
            strings.extend(entry.text.iter().chain(&[0]));
        }
        self.sections.current = table.entries;
        self.put(text_offset, 4);
        self.data().extend([entry.kind, entry.other]);
        self.data().extend(entry.description.to_le_bytes());
        self.put(entry.value, 4);
    }

    /// Fills in the first entry of each table.
    pub(crate) fn close_stab_tables(&mut self) {
        for table in &self.stabs.tables {
            let string_bytes = self.sections.chunks[table.strings as usize].size();
            let entries = &mut self.sections.chunks[table.entries as usize].bytes;
            let others = (entries.len() / usize::from(ENTRY_BYTES) - 1) as u16;
            entries[6..8].copy_from_slice(&others.to_le_bytes());
            entries[8..12].copy_from_slice(&string_bytes.to_le_bytes());
        }
    }

    fn describe_by_stab(&mut self, text: &[u8], kind: u8, line: u32, value: Expression) {
        let entry = Entry {
            text,
            kind,
            other: 0,
            description: line as u16,
            value,
        };
        self.add_stab(STANDARD_TABLE, entry);
    }

    /// Describes a source that is about to be read.
    pub(crate) fn begin_source_stabs(&mut self, name: &'a [u8]) {
        let start = self.here();
        if self.options.stabs == Some(StabsDialect::Gnu) {
            let mut folder = self.compilation_folder();
            *folder.last_mut().expect("a path ends in a zero") = b'/';
            self.describe_by_stab(&folder, SOURCE, 0, start);
        }
        self.describe_by_stab(name, SOURCE, 0, start);
        self.stabs.latest = (name, 0);
    }

    /// Describes the line of the instruction that starts here.
    #[cold]
    pub(crate) fn add_line_stab(&mut self, origin: Origin) {
        let file = self.source.file_name(origin);
        let earlier = std::mem::replace(&mut self.stabs.latest, (file, origin.line));
        if earlier == self.stabs.latest {
            return;
        }
        let mut address = self.here();
        if earlier.0 != file {
            self.describe_by_stab(file, INCLUDED_SOURCE, 0, address);
        }
        if let Some(start) = self.stabs.function {
            address = self.combine(Infix::Subtract, address, start);
        }
        self.describe_by_stab(b"", LINE, origin.line, address);
    }

    /// Carries out `.func name[, label]`, which only concerns `--gstabs`.
    pub(super) fn begin_function(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let name = self.name(cursor)?;
        let label = if cursor.eat(b',') {
            self.name(cursor)?
        } else {
            name
        };
        if self.options.stabs.is_none() {
            return Ok(());
        }
        let start = self.symbols.named(label);
        self.symbols[start].is_referenced = true;
        if self.stabs.function.replace(start.into()).is_some() {
            return Err("`.endfunc' is missing for the previous `.func'".into());
        }
        if !std::mem::replace(&mut self.stabs.has_void_type, true) {
            self.describe_by_stab(b"void:t1=1", TYPE, 0, 0.into());
        }
        let next_line = self.source.origin().line.wrapping_add(1);
        self.describe_by_stab(&[name, b":F1"].concat(), FUNCTION, next_line, start.into());
        Ok(())
    }

    pub(super) fn end_function(&mut self) -> Result<()> {
        if self.options.stabs.is_some() {
            let start = self
                .stabs
                .function
                .take()
                .ok_or("`.endfunc' without `.func'")?;
            let end = self.here();
            let size = self.combine(Infix::Subtract, end, start);
            self.describe_by_stab(b"", FUNCTION, 0, size);
        }
        Ok(())
    }
}
