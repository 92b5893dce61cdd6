//! Errors and warnings.

use std::fmt;

use crate::remarks::{Remark, SourcePosition};

/// Finding the line of each error takes a pass over the input, and nobody reads more than this
/// many.
pub const MAX_ERRORS: usize = 20;

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The message, for people to read. Its wording may change in any release.
    pub message: String,
    /// Where the cause lies, if the module is text and the cause has one place.
    pub position: Option<Position>,
    pub(crate) offset: Option<usize>,
    /// Whether the offset counts from the start of a machine IR file, and not from that of the
    /// module in it.
    pub(crate) is_in_machine_ir: bool,
    /// Where the cause lies in the program from which the module was made.
    pub(crate) source: Option<SourcePosition>,
}

/// A place in a module's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The line, counted from 1.
    pub line: usize,
    /// The column in bytes, counted from 1.
    pub column: usize,
}

/// Why a module was not compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// The first errors, in source order. There is at least one.
    pub diagnostics: Vec<Diagnostic>,
}

impl Diagnostic {
    pub(crate) fn general(message: String) -> Self {
        Self {
            message,
            position: None,
            offset: None,
            is_in_machine_ir: false,
            source: None,
        }
    }

    pub(crate) fn at(offset: usize, message: String) -> Self {
        Self {
            offset: Some(offset),
            ..Self::general(message)
        }
    }

    pub(crate) fn in_machine_ir(offset: usize, message: String) -> Self {
        Self {
            is_in_machine_ir: true,
            ..Self::at(offset, message)
        }
    }

    pub(crate) fn from_reader(error: rcc_reader::Error) -> Self {
        Self::at(error.offset, error.message)
    }

    pub(crate) fn from_remark(remark: &Remark) -> Self {
        Self {
            source: remark.source.clone(),
            ..Self::at(remark.offset, remark.text())
        }
    }

    pub(crate) fn locate(self, source: &[u8]) -> Self {
        let is_binary = rcc_reader::is_bitcode(source) || source.starts_with(b"\x7fELF");
        let position = self.offset.filter(|_| !is_binary).map(|offset| {
            let before = &source[..offset.min(source.len())];
            let line_start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
            // A carriage return ends a line too, unless a line feed follows it.
            let line_ends = memchr::memchr2_iter(b'\n', b'\r', before)
                .filter(|&end| !source[end..].starts_with(b"\r\n"));
            Position {
                line: line_ends.count() + 1,
                column: before.len() - line_start + 1,
            }
        });
        Self { position, ..self }
    }
}

impl Error {
    pub(crate) fn new(errors: Vec<Diagnostic>, source: &[u8]) -> Self {
        Self {
            diagnostics: errors
                .into_iter()
                .take(MAX_ERRORS)
                .map(|error| error.locate(source))
                .collect(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            _ if let Some(source) = &self.source => write!(out, "{source}: {}", self.message),
            Some(Position { line, column }) => write!(out, "{line}:{column}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(
            &self
                .diagnostics
                .iter()
                .map(Diagnostic::to_string)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}

impl std::error::Error for Error {}

/// Puts the name of a definition before a message about it.
pub fn name_in(module: &rcc_ir::Module, symbol: rcc_ir::SymbolId, message: &str) -> String {
    format!(
        "in '@{}': {message}",
        String::from_utf8_lossy(&module.symbols[symbol].name).escape_debug()
    )
}
