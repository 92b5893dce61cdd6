//! Writes an object as a relocatable ELF file, in one pass from front to back.
//!
//! String tables are not searched for common suffixes. With a section for each C++ function, that
//! took a fifth of all the serial work. Only a section and its relocations share a name.

mod class;
mod symbols;
mod writer;

use object::LittleEndian as LE;
use object::elf::{self, Rela64, SectionHeader64, Sym64};

use self::class::Class;
use self::writer::Writer;
use crate::model::Table;
use crate::resolve::Relocation;
use crate::{Binding, Error, Object, SectionFlags, SymbolKind};

/// For contents of at least this many bytes, it pays to avoid holding two copies.
const LARGE_CONTENTS: usize = 8 << 20;

#[derive(Clone, Debug)]
pub struct Files {
    pub main: Vec<u8>,
    /// The `.dwo` file, if one was asked for.
    pub split: Option<Vec<u8>>,
}

impl Object<'_> {
    /// If `splits`, the `.dwo` sections go to a file of their own.
    pub fn write_elf(mut self, splits: bool) -> Result<Files, Error> {
        self.check_names()?;
        self.add_comment();
        let mut relocations = self.resolve()?;
        let split = splits
            .then(|| self.split_off(&mut relocations)?.write_elf(false))
            .transpose()?;
        self.compress_debug_sections();
        // A list of relocations still occupies the larger allocation of its fixups.
        relocations
            .iter_mut()
            .filter(|list| size_of_val(&list[..]) >= LARGE_CONTENTS)
            .for_each(Vec::shrink_to_fit);
        let file = Vec::with_capacity(self.largest_file_size(&relocations));
        let contents = self
            .sections
            .iter_mut()
            .map(|section| std::mem::take(&mut section.bytes))
            .collect();
        Ok(Files {
            main: Writer::new(&self, &relocations, file).write(contents),
            split: split.map(|files| files.main),
        })
    }

    /// A zero byte would end a name early.
    fn check_names(&self) -> Result<(), Error> {
        let symbols = self.symbols.iter().map(|symbol| &*symbol.name);
        let sections = self.sections.iter().map(|section| &*section.header.name);
        let wrong = symbols
            .chain(sections)
            .chain([self.source_name])
            .find(|name| name.contains(&0));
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

    /// An upper bound on the size of the file. Reserving it means that the file never moves as it
    /// grows.
    fn largest_file_size(&self, relocations: &[Vec<Relocation>]) -> usize {
        /// A bound on what a section needs for headers, padding, marker symbols and entries in a
        /// group.
        const OVERHEAD: usize = 512;
        let sections = self
            .sections
            .iter()
            .map(|section| OVERHEAD + section.header.name.len() + section.bytes.len());
        let symbols = self
            .symbols
            .iter()
            .map(|symbol| size_of::<Sym64<LE>>() + size_of::<u32>() + symbol.name.len() + 1);
        let relocations = relocations
            .iter()
            .map(|list| list.len() * size_of::<Rela64<LE>>());
        let groups = self.groups.len() * (size_of::<SectionHeader64<LE>>() + size_of::<u32>());
        sections.chain(symbols).chain(relocations).sum::<usize>()
            + groups
            + self.source_name.len()
            + 2 * OVERHEAD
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

/// Appends to a table of names that begins at `start`. Returns the name's offset in it.
fn push_name(file: &mut Vec<u8>, start: usize, name: &[u8]) -> u32 {
    let offset = file.len() - start;
    file.extend_from_slice(name);
    file.push(0);
    offset as u32
}
