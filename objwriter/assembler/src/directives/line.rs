//! `.file` and `.loc`, and the rows that describe a source which has neither.

use crate::cursor::parse_integer;
use crate::sections::Place;
use crate::symbols::State;
use crate::{Assembler, Cursor, Result, lossy};

const MAX_FILES: i64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RowFlags {
    pub is_not_statement: bool,
    pub begins_block: bool,
    pub ends_prologue: bool,
    pub begins_epilogue: bool,
    /// Whether its view number is zero even if it has the same address as the row before.
    pub resets_view: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub place: Place,
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub discriminator: u32,
    pub flags: RowFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceFile<'a> {
    pub folder: &'a [u8],
    pub name: &'a [u8],
    pub md5: Option<u128>,
}

#[derive(Default)]
pub struct Lines<'a> {
    /// The files, by their numbers.
    pub files: Vec<Option<SourceFile<'a>>>,
    pub rows: Vec<Row>,
    /// The row of the last `.loc`, which will take the address of the next instruction.
    pending: Option<Row>,
    column: u32,
    is_not_statement: bool,
    /// Whether the source numbers its own files.
    pub is_explicit: bool,
}

impl<'a> Assembler<'a> {
    pub(super) fn file(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        if cursor.peek() == Some(b'"') {
            self.symbols.source_name = self.string(cursor)?;
            return Ok(());
        }
        let number = Some(self.constant(cursor)?)
            .filter(|number| (0..MAX_FILES).contains(number))
            .ok_or("bad file number")? as usize;
        let mut file = SourceFile {
            name: self.string(cursor)?,
            ..SourceFile::default()
        };
        if cursor.peek() == Some(b'"') {
            file.folder = file.name;
            file.name = self.string(cursor)?;
        }
        if cursor.eat_word("md5") {
            file.md5 = Some(parse_integer(cursor.word()).ok_or("bad MD5 value")?);
        }
        if !self.lines.is_explicit {
            self.lines = Lines {
                is_explicit: true,
                ..Lines::default()
            };
        }
        let files = &mut self.lines.files;
        files.resize(files.len().max(number + 1), None);
        match files[number].replace(file) {
            Some(earlier) if earlier != file => {
                Err(format!("file table slot {number} is already occupied"))
            }
            _ => Ok(()),
        }
    }

    /// Reads an operand of `.loc`. These are separated only by blanks.
    #[inline]
    fn location_number(&mut self, cursor: &mut Cursor<'a>) -> Result<u32> {
        self.constant(cursor)?
            .try_into()
            .map_err(|_| "the number is out of range".into())
    }

    #[inline]
    pub(super) fn location(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        self.flush_location();
        let file = self.location_number(cursor)?;
        let line = self.location_number(cursor)?;
        if !self.lines.is_explicit
            || self
                .lines
                .files
                .get(file as usize)
                .is_none_or(Option::is_none)
        {
            return Err(format!("unassigned file number {file}"));
        }
        if cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            self.lines.column = self.location_number(cursor)?;
        }
        if (self.options.listing.as_ref()).is_some_and(|it| it.has_high_level_source) {
            self.list_high_level_source(file, line);
        }
        let place = self.sections.place();
        let column = self.lines.column;
        let mut row = Row {
            place,
            file,
            line,
            column,
            discriminator: 0,
            flags: RowFlags::default(),
        };
        let mut has_view = false;
        while !cursor.is_at_end() {
            match cursor.word() {
                b"view" => {
                    has_view = true;
                    row.flags.resets_view = self.view(cursor)?;
                }
                b"is_stmt" => self.lines.is_not_statement = self.location_number(cursor)? == 0,
                b"discriminator" => row.discriminator = self.location_number(cursor)?,
                b"prologue_end" => row.flags.ends_prologue = true,
                b"epilogue_begin" => row.flags.begins_epilogue = true,
                b"basic_block" => row.flags.begins_block = true,
                b"isa" if self.location_number(cursor)? == 0 => {}
                other => return Err(format!("unknown .loc sub-directive `{}'", lossy(other))),
            }
        }
        row.flags.is_not_statement = self.lines.is_not_statement;
        self.lines.pending = Some(row);
        if has_view {
            self.flush_location();
        }
        Ok(())
    }

    /// Reads the operand of `view`. Returns whether it forces a reset.
    fn view(&mut self, cursor: &mut Cursor<'a>) -> Result<bool> {
        let is_forced = cursor.eat(b'-');
        match cursor.word() {
            b"0" => Ok(is_forced),
            [] | [b'0'..=b'9', ..] => Err("a numeric view can only be zero".into()),
            name => self
                .define(name, State::View(self.lines.rows.len() as u32))
                .map(|_| false),
        }
    }

    #[inline]
    fn flush_location(&mut self) {
        if let Some(row) = self.lines.pending.take() {
            self.lines.rows.push(Row {
                place: self.sections.place(),
                ..row
            });
        }
    }

    /// Adds the row of the instruction that starts here, if it has one.
    #[inline]
    pub(crate) fn note_line(&mut self) {
        if self.options.stabs.is_some() {
            self.add_line_stab(self.source.origin());
        }
        if self.lines.is_explicit || self.options.describe_source.is_none() {
            return self.flush_location();
        }
        let origin = self.source.origin();
        let place = self.sections.place();
        let source = Some(SourceFile {
            name: self.source.file_name(origin),
            ..SourceFile::default()
        });
        let Lines { files, rows, .. } = &mut self.lines;
        files.resize(files.len().max(1), None);
        let file = files
            .iter()
            .rposition(|known| *known == source)
            .unwrap_or_else(|| {
                files.push(source);
                files.len() - 1
            }) as u32;
        if rows.last().is_none_or(|last| {
            (last.file, last.line, last.place.chunk) != (file, origin.line, place.chunk)
        }) {
            rows.push(Row {
                place,
                file,
                line: origin.line,
                column: 0,
                discriminator: 0,
                flags: RowFlags::default(),
            });
        }
    }
}
