//! The macros of a unit: `.debug_macro` in version 5, and `.debug_macinfo` before it.

use gimli::constants::{self as dw, DwAt};

use super::lines::FileNumbers;
use super::record::{Hole, Record, push_string};
use super::tables::{Section, Tables};
use super::{Format, Pools, StringId};
use crate::Object;
use crate::leb128::push_unsigned;

/// The flag in a version 5 header that says that the offset of the unit's line table follows.
const HAS_LINE_TABLE: u8 = 2;

/// A step of the preprocessor.
#[derive(Clone, Copy, Debug)]
pub enum Macro<'a> {
    /// `text` is the name, any parameters, a space and the body.
    Define {
        line: u32,
        text: &'a [u8],
    },
    Undefine {
        line: u32,
        name: &'a [u8],
    },
    /// `line` is that of the `#include`.
    StartFile {
        line: u32,
        file: u32,
    },
    EndFile,
}

impl Macro<'_> {
    /// The opcodes that `.debug_macro` and `.debug_macinfo` share mean the same in both.
    pub(super) fn encode(self, pools: &Pools, record: &mut Record) {
        let (line, text, [inline, indexed]) = match self {
            Self::Define { line, text } => {
                (line, text, [dw::DW_MACRO_define, dw::DW_MACRO_define_strx])
            }
            Self::Undefine { line, name } => {
                (line, name, [dw::DW_MACRO_undef, dw::DW_MACRO_undef_strx])
            }
            Self::StartFile { line, file } => {
                record.bytes.push(dw::DW_MACRO_start_file.0);
                record.push_unsigned(line);
                return record.push_hole(Hole::File(file));
            }
            Self::EndFile => return record.bytes.push(dw::DW_MACRO_end_file.0),
        };
        let pooled = if pools.format.version >= 5 {
            pools.string(text)
        } else {
            None
        };
        record.bytes.push(if pooled.is_some() {
            indexed.0
        } else {
            inline.0
        });
        record.push_unsigned(line);
        match pooled {
            Some(StringId(number)) => record.push_hole(Hole::String(number)),
            None => push_string(&mut record.bytes, text),
        }
    }
}

pub struct MacroWriter {
    format: Format,
    pub section: Section,
}

impl MacroWriter {
    pub fn new(object: &mut Object, format: Format) -> Self {
        let stem = if format.version >= 5 {
            "macro"
        } else {
            "macinfo"
        };
        Self {
            format,
            section: Section::new(object, stem, format.is_split),
        }
    }

    /// The attribute by which a unit refers to its macros.
    pub fn attribute(&self) -> DwAt {
        if self.format.version >= 5 {
            dw::DW_AT_macros
        } else {
            dw::DW_AT_macro_info
        }
    }

    /// The unit's line table must be the next to be appended to `lines`.
    pub fn write(
        &mut self,
        records: &[&Record],
        lines: &Section,
        files: &mut FileNumbers,
        tables: &mut Tables,
    ) {
        let table = &mut self.section.table;
        if self.format.version >= 5 {
            table.bytes.extend(self.format.version.to_le_bytes());
            table.bytes.push(HAS_LINE_TABLE);
            lines.refer(table, lines.table.bytes.len());
        }
        for record in records {
            record.copy_to(table, |table, hole| match hole {
                Hole::File(file) => push_unsigned(&mut table.bytes, files.number(file).into()),
                Hole::String(text) => tables.push_string(table, text),
                _ => unreachable!("macros have no {hole:?}"),
            });
        }
        table.bytes.push(0);
    }
}
