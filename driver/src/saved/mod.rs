//! Files of machine IR, which `docs/machine-ir.md` specifies: a header, functions, and the module
//! that they came from.

mod code;
mod encodable;
mod header;

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
pub use code::SavedCode;
pub use header::header;
use rcc_codegen::machine_text::Version;

use crate::diagnostics::Diagnostic;
use crate::settings::Settings;

const OPENING: &str = "--- rcc machine IR, version ";
const VERSION: u32 = Version::CURRENT as u32;
const FUNCTION: &str = "---";
const TEXT: &str = "--- llvm";
const BITCODE: &str = "--- llvm bitcode";
const BASE64_LINE: usize = 120;

pub struct SavedFile<'a> {
    source: &'a [u8],
    version: Version,
    header: Range<usize>,
    functions: Vec<Range<usize>>,
    pub module: Cow<'a, [u8]>,
    module_start: usize,
}

/// Each line without the space around it, and its range including the line break.
fn lines(source: &[u8], within: Range<usize>) -> impl Iterator<Item = (&[u8], Range<usize>)> {
    source[within.clone()]
        .split_inclusive(|&byte| byte == b'\n')
        .scan(within.start, |start, line| {
            let range = *start..*start + line.len();
            *start = range.end;
            Some((
                line.strip_prefix("\u{feff}".as_bytes())
                    .unwrap_or(line)
                    .trim_ascii(),
                range,
            ))
        })
}

fn is_blank(line: &[u8]) -> bool {
    line.is_empty() || line.starts_with(b"#")
}

/// Whether `source` starts as machine IR does, be it rcc's or LLVM's.
pub fn is_machine_ir(source: &[u8]) -> bool {
    /// The search is limited because a module may be all on one line.
    const MAX_BYTES_SEARCHED: usize = 1 << 16;
    let first =
        lines(source, 0..source.len().min(MAX_BYTES_SEARCHED)).find(|(line, _)| !is_blank(line));
    first.is_some_and(|(line, _)| line.starts_with(FUNCTION.as_bytes()))
}

pub fn write(header: &str, functions: &[String], module: &[u8]) -> Vec<u8> {
    let mut text = format!("{OPENING}{VERSION}\n{header}");
    for function in functions.iter() {
        text.extend([FUNCTION, "\n", function]);
    }
    if !rcc_reader::is_bitcode(module) {
        return [text.as_bytes(), TEXT.as_bytes(), b"\n", module].concat();
    }
    text.extend([BITCODE, "\n"]);
    for bytes in module.chunks(BASE64_LINE / 4 * 3) {
        text.extend([&BASE64_STANDARD.encode(bytes), "\n"]);
    }
    text.into_bytes()
}

impl<'a> SavedFile<'a> {
    pub fn open(source: &'a [u8]) -> Result<Self, Diagnostic> {
        let mut lines = lines(source, 0..source.len()).filter(|(line, _)| !is_blank(line));
        let (opening, first) = lines.next().unwrap_or_default();
        let version =
            version_in(opening).map_err(|message| Diagnostic::at(first.start, message))?;
        let mut sections = Vec::new();
        let mut start = first.end;
        for (line, range) in lines.filter(|(line, _)| line.starts_with(FUNCTION.as_bytes())) {
            sections.push(start..range.start);
            start = range.end;
            let module = match str::from_utf8(line) {
                Ok(FUNCTION) => continue,
                Ok(TEXT) => Cow::Borrowed(&source[start..]),
                Ok(BITCODE) => Cow::Owned(
                    decode(&source[start..])
                        .ok_or(Diagnostic::at(start, "this is not base64".into()))?,
                ),
                _ => {
                    return Err(Diagnostic::at(
                        range.start,
                        format!("expected '{FUNCTION}', '{TEXT}' or '{BITCODE}'"),
                    ));
                }
            };
            return Ok(Self {
                source,
                version,
                header: sections.remove(0),
                functions: sections,
                module,
                module_start: start,
            });
        }
        Err(Diagnostic::at(
            source.len(),
            format!("expected a line '{TEXT}', and the module after it"),
        ))
    }

    /// Fills in the settings that the command line leaves open from the file's header.
    pub fn complete(&self, settings: &Settings) -> Result<Settings, Diagnostic> {
        let mut settings = settings.clone();
        for (line, range) in
            lines(self.source, self.header.clone()).filter(|(line, _)| !is_blank(line))
        {
            header::apply(&String::from_utf8_lossy(line), &mut settings)
                .map_err(|it| Diagnostic::at(range.start, it))?;
        }
        // People edit these files, so their code is always verified.
        settings.verify_machineinstrs = true;
        Ok(settings)
    }

    /// Turns an error's offset in the module into an offset in the file.
    pub fn relocate(&self, error: Diagnostic) -> Diagnostic {
        let is_text = matches!(self.module, Cow::Borrowed(_));
        let shift = |offset| self.module_start + if is_text { offset } else { 0 };
        if error.is_in_machine_ir {
            error
        } else {
            Diagnostic {
                offset: error.offset.map(shift),
                ..error
            }
        }
    }
}

/// Reads a file's first line.
fn version_in(opening: &[u8]) -> Result<Version, String> {
    let Some(digits) = opening.strip_prefix(OPENING.as_bytes()) else {
        return Err(format!(
            "this looks like LLVM's MIR, which rcc cannot read; rcc's machine IR starts with \
             '{OPENING}{VERSION}', and -stop-after writes it"
        ));
    };
    let is_stated = |&version: &Version| (version as u32).to_string().as_bytes() == digits;
    Version::ALL.into_iter().find(is_stated).ok_or_else(|| {
        format!(
            "this machine IR has format version {}, and this rcc reads only versions 1 to {VERSION}",
            digits.escape_ascii()
        )
    })
}

fn decode(text: &[u8]) -> Option<Vec<u8>> {
    BASE64_STANDARD
        .decode(
            text.iter()
                .copied()
                .filter(|byte| !byte.is_ascii_whitespace())
                .collect::<Vec<_>>(),
        )
        .ok()
}
