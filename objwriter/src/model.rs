//! An object under construction: its sections, and the atoms that they are made of.

use rustc_hash::FxHashMap;

use crate::{
    Architecture, Compression, Error, FixupKind, Listing, SectionFlags, SectionHeader, SectionKind,
};
use crate::{Definition, Fixup, Label, Symbol, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(pub(crate) u32);

/// A function, a variable or a table, ready to be appended to a section.
#[derive(Debug)]
pub struct Atom<'b> {
    /// This symbol becomes defined as the start of the atom, and takes its size.
    pub symbol: Option<SymbolId>,
    pub alignment: u64,
    pub bytes: &'b [u8],
    /// Zeros follow the bytes, up to this size.
    pub size: u64,
    /// What stands for the bytes in assembly text.
    pub listing: Option<Box<Listing>>,
}

impl<'b> Atom<'b> {
    pub fn new(symbol: Option<SymbolId>, alignment: u64, bytes: &'b [u8]) -> Self {
        Self {
            symbol,
            alignment,
            bytes,
            size: bytes.len() as u64,
            listing: None,
        }
    }
}

/// Where an atom lies in its section.
#[derive(Debug)]
pub(crate) struct Extent {
    pub symbol: Option<SymbolId>,
    pub alignment: u64,
    pub start: u64,
    pub end: u64,
    pub listing: Option<Box<Listing>>,
}

#[derive(Debug)]
pub(crate) struct Section<'a> {
    pub header: SectionHeader<'a>,
    pub alignment: u64,
    pub size: u64,
    /// This is empty for `SectionKind::Zeros`.
    pub bytes: Vec<u8>,
    /// The fixups, in order of offset.
    pub fixups: Vec<Fixup>,
    pub extents: Vec<Extent>,
}

impl Section<'_> {
    /// Extends the contents to `end`. Code is padded with instructions that do nothing.
    fn pad_to(
        &mut self,
        end: u64,
        architecture: Architecture,
        write_padding: fn(&mut Vec<u8>, usize),
    ) {
        if self.header.flags.contains(SectionFlags::EXECUTABLE) {
            // Data may have left the section at an offset where no instruction can start.
            let resume = self
                .size
                .next_multiple_of(architecture.instruction_alignment())
                .min(end);
            self.bytes.resize(resume as usize, 0);
            if end > resume {
                write_padding(&mut self.bytes, (end - resume) as usize);
            }
        }
        self.bytes.resize(end as usize, 0);
    }
}

/// Sections that the linker keeps or drops together.
#[derive(Debug)]
pub(crate) struct Group {
    pub signature: SymbolId,
    /// Whether the linker keeps only one group with this signature.
    pub is_comdat: bool,
}

#[derive(Debug)]
pub struct Object<'a> {
    pub(crate) architecture: Architecture,
    pub(crate) system: crate::System,
    pub(crate) source_name: &'a [u8],
    pub(crate) producers: Vec<&'a [u8]>,
    pub(crate) symbols: Vec<Symbol<'a>>,
    pub(crate) sections: Vec<Section<'a>>,
    pub(crate) groups: Vec<Group>,
    pub(crate) compression: Option<Compression>,
    /// Whether the caller adds the mapping symbols. Otherwise each executable section is marked as
    /// all code.
    pub(crate) has_mapping_symbols: bool,
    /// The sections that get a symbol even if no relocation needs one.
    pub(crate) listed_sections: Vec<SectionId>,
    by_header: FxHashMap<SectionHeader<'a>, SectionId>,
    write_padding: fn(&mut Vec<u8>, usize),
}

impl<'a> Object<'a> {
    /// Sections with contents are built in memory, and 32-bit relocations could not span a larger
    /// one.
    const MAX_CONTENTS: u64 = if cfg!(fuzzing) { 1 << 22 } else { 1 << 32 };

    /// `write_padding` appends instructions that do nothing.
    pub fn new(
        architecture: Architecture,
        source_name: &'a [u8],
        write_padding: fn(&mut Vec<u8>, usize),
    ) -> Self {
        Self {
            architecture,
            system: crate::System::default(),
            source_name,
            producers: Default::default(),
            symbols: Default::default(),
            sections: Default::default(),
            groups: Default::default(),
            compression: None,
            has_mapping_symbols: false,
            listed_sections: Vec::new(),
            by_header: Default::default(),
            write_padding,
        }
    }

    pub fn set_system(&mut self, system: crate::System) {
        self.system = system;
    }

    /// Has the debug sections of an ELF file compressed.
    pub fn set_compression(&mut self, compression: Option<Compression>) {
        self.compression = compression;
    }

    /// Leaves it to the caller to add the mapping symbols, which tell code from data.
    pub fn use_own_mapping_symbols(&mut self) {
        self.has_mapping_symbols = true;
    }

    /// Gives a section a symbol, even if no relocation needs one.
    pub fn list_section(&mut self, section: SectionId) {
        self.listed_sections.push(section);
    }

    /// Names a program that took part in making the object.
    pub fn add_producer(&mut self, name: &'a [u8]) {
        self.producers.push(name);
    }

    /// Makes room for this many more symbols, and for sections that each hold one of them.
    pub fn reserve_symbols(&mut self, symbols: usize, sections: usize) {
        self.symbols.reserve(symbols);
        self.sections.reserve(sections);
        self.by_header.reserve(sections);
    }

    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    pub fn symbol(&self, symbol: SymbolId) -> &Symbol<'a> {
        &self.symbols[symbol.0 as usize]
    }

    pub fn symbol_mut(&mut self, symbol: SymbolId) -> &mut Symbol<'a> {
        &mut self.symbols[symbol.0 as usize]
    }

    /// A signature that is local and undefined serves only to name the group.
    pub fn add_group(&mut self, signature: SymbolId, is_comdat: bool) -> GroupId {
        self.groups.push(Group {
            signature,
            is_comdat,
        });
        GroupId(self.groups.len() as u32 - 1)
    }

    /// The section with this header, which is created if it does not exist yet.
    pub fn section(&mut self, header: SectionHeader<'a>) -> SectionId {
        *self.by_header.entry(header).or_insert_with_key(|header| {
            self.sections.push(Section {
                header: header.clone(),
                alignment: 1,
                size: 0,
                bytes: Vec::new(),
                fixups: Vec::new(),
                // Where sections are many, each holds only one atom.
                extents: Vec::with_capacity(1),
            });
            SectionId(self.sections.len() as u32 - 1)
        })
    }

    /// Appends an atom to a section. The offsets of `fixups` ascend, and count from the start of
    /// the atom.
    pub fn append(
        &mut self,
        id: SectionId,
        atom: Atom,
        fixups: impl IntoIterator<Item = Fixup>,
    ) -> Result<(), Error> {
        let Atom {
            symbol,
            alignment,
            bytes,
            size,
            listing,
        } = atom;
        let section = &mut self.sections[id.0 as usize];
        let has_contents = section.header.kind != SectionKind::Zeros;
        let fault = |section: &Section, problem: &str| {
            let name = String::from_utf8_lossy(&section.header.name);
            Error {
                symbol,
                message: format!("section '{name}' {problem}"),
            }
        };
        let start = section.size.next_multiple_of(alignment);
        let end = start.saturating_add(size);
        let limit = if has_contents {
            Self::MAX_CONTENTS
        } else {
            i64::MAX as u64
        };
        if end > limit {
            return Err(fault(section, "is too large"));
        }
        section.fixups.extend(fixups.into_iter().map(|fixup| Fixup {
            offset: start + fixup.offset,
            ..fixup
        }));
        if has_contents {
            section.pad_to(start, self.architecture, self.write_padding);
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(end as usize, 0);
        } else if !section.fixups.is_empty() || bytes.iter().any(|&byte| byte != 0) {
            return Err(fault(section, "can hold only zeros"));
        }
        section.size = end;
        section.alignment = section.alignment.max(alignment);
        section.extents.push(Extent {
            symbol,
            alignment,
            start,
            end,
            listing,
        });
        if let Some(symbol) = symbol {
            let symbol = self.symbol_mut(symbol);
            symbol.definition = Definition::Atom {
                section: id,
                offset: start,
            };
            symbol.size = size;
        }
        Ok(())
    }

    /// Adds a section that is a single table, without copying it.
    pub(crate) fn add_table(
        &mut self,
        header: SectionHeader<'a>,
        alignment: u64,
        table: Table,
    ) -> SectionId {
        let Table {
            symbol,
            bytes,
            fixups,
        } = table;
        let size = bytes.len() as u64;
        let section = SectionId(self.sections.len() as u32);
        if let Some(symbol) = symbol {
            self.symbol_mut(symbol).definition = Definition::Atom { section, offset: 0 };
        }
        let extents = vec![Extent {
            symbol,
            alignment,
            start: 0,
            end: size,
            listing: None,
        }];
        self.sections.push(Section {
            header,
            alignment,
            size,
            bytes,
            fixups,
            extents,
        });
        section
    }
}

/// The contents of a section that is built in one go.
#[derive(Debug, Default)]
pub(crate) struct Table {
    /// The symbol that names its start.
    pub symbol: Option<SymbolId>,
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
}

impl Table {
    /// Appends a field that holds `target + addend`.
    pub fn push_address(&mut self, kind: FixupKind, target: Label, addend: usize) {
        self.fixups.push(Fixup {
            addend: addend as i64,
            ..Fixup::new(self.bytes.len() as u64, kind, target)
        });
        self.bytes.resize(self.bytes.len() + kind.size(), 0);
    }

    /// Appends a 32-bit length, and then what `contents` appends, which the length measures.
    pub fn push_with_length(&mut self, contents: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        self.bytes.extend([0; 4]);
        contents(self);
        self.fill_length(start);
    }

    /// Makes the 32 bits at `position` the length of all that follows them.
    pub fn fill_length(&mut self, position: usize) {
        let length = (self.bytes.len() - position - 4) as u32;
        self.bytes[position..][..4].copy_from_slice(&length.to_le_bytes());
    }

    pub fn append(&mut self, mut other: Self) {
        let start = self.bytes.len() as u64;
        other.fixups.iter_mut().for_each(|it| it.offset += start);
        if self.fixups.is_empty() {
            self.fixups = other.fixups;
        } else {
            self.fixups.extend(other.fixups);
        }
        self.bytes.extend(other.bytes);
    }
}
