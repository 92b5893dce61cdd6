//! Writes an object as a relocatable ELF file, in one pass from front to back.
//!
//! String tables are not searched for common suffixes. With a section for each C++ function, that
//! took a fifth of all the serial work. Only a section and its relocations share a name.

mod class;
mod symbols;
mod writer;

use object::elf;

use self::class::Class;
use self::writer::Writer;
use crate::model::Table;
use crate::resolve::Relocation;
use crate::{Binding, Crew, Error, Image, Object, SectionFlags, SymbolKind};

#[derive(Debug)]
pub struct Files {
    pub main: Image,
    /// The `.dwo` file, if one was asked for.
    pub split: Option<Vec<u8>>,
}

impl Object<'_> {
    /// If `splits`, the `.dwo` sections go to a file of their own.
    pub fn write_elf(mut self, splits: bool, crew: Crew) -> Result<Files, Error> {
        self.check_names()?;
        self.add_comment();
        let mut relocations = self.resolve(crew)?;
        let split = splits
            .then(|| self.split_off(&mut relocations)?.write_elf(false, crew))
            .transpose()?;
        self.compress_debug_sections();
        let contents = self
            .sections
            .iter_mut()
            .map(|section| std::mem::take(&mut section.bytes))
            .collect();
        Ok(Files {
            main: Writer::new(&self, &relocations).write(contents, relocations),
            split: split.map(|files| files.main.into_bytes()),
        })
    }

    /// A zero byte would end a name early.
    fn check_names(&self) -> Result<(), Error> {
        let symbols = self.symbols.iter().map(|symbol| &*symbol.name);
        let sections = self.sections.iter().map(|section| &*section.header.name);
        let wrong = symbols
            .chain(sections)
            .chain([self.source_name])
            .find(|name| memchr::memchr(0, name).is_some());
        let fault = |name: &[u8]| format!("the name '{}' holds a zero byte", name.escape_ascii());
        wrong.map_or(Ok(()), |name| {
            Err(Error {
                symbol: None,
                message: fault(name),
            })
        })
    }

    fn add_comment(&mut self) {
        if !self.producers.is_empty() {
            let bytes = [&[0], &*self.producers.join(&0), &[0]].concat();
            let header =
                crate::SectionHeader::named(".comment", SectionFlags::STRINGS).mergeable(1);
            self.add_table(
                header,
                1,
                Table {
                    bytes,
                    ..Table::default()
                },
            );
        }
    }

    fn uses_gnu_extensions(&self) -> bool {
        self.symbols
            .iter()
            .any(|it| it.kind == SymbolKind::IndirectFunction || it.binding == Binding::Unique)
            || self
                .sections
                .iter()
                .any(|section| section.header.flags.contains(SectionFlags::RETAINED))
    }
}

/// The numbers of the section headers. The groups come first, then each section with its
/// relocations, and then the tables.
struct Numbering {
    sections: Vec<u32>,
    symbol_table: u32,
}

impl Numbering {
    fn new(object: &Object, relocations: &[Vec<Relocation>]) -> Self {
        let mut next = Self::group(object.groups.len());
        let number = |list: &Vec<_>| {
            let after = next + 1 + u32::from(!list.is_empty());
            std::mem::replace(&mut next, after)
        };
        Self {
            sections: relocations.iter().map(number).collect(),
            symbol_table: next,
        }
    }

    fn group(position: usize) -> u32 {
        1 + position as u32
    }
}

/// The number of a section, if it fits a 16-bit field.
fn short_number(number: u32) -> Option<u16> {
    (number < elf::SHN_LORESERVE.into()).then_some(number as u16)
}

/// Appends to a table of names. Returns the name's offset in it.
fn push_name(table: &mut Vec<u8>, name: &[u8]) -> u32 {
    let offset = table.len();
    table.extend_from_slice(name);
    table.push(0);
    offset as u32
}
