//! An object under construction: symbols, and sections made of pieces.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::{
    Architecture, Compression, Error, FixupKind, Listing, SectionFlags, SectionHeader, SectionKind,
};

/// Symbols are numbered from 0, in the order in which they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(pub(crate) u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// Local, and in the symbol table only if a relocation cannot do without it. Its name starts
    /// with `.L`.
    #[default]
    Temporary,
    Local,
    Global,
    Weak,
    /// Global, and one for the whole process even across separately loaded libraries.
    Unique,
}

impl Binding {
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Self::Temporary | Self::Local)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Unknown,
    Function,
    Variable,
    ThreadLocal,
    IndirectFunction,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Internal,
    Protected,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Undefined,
    /// Names the piece that starts here.
    Piece {
        section: SectionId,
        offset: u64,
    },
    /// An instruction of a function, as `Label::Code` has it.
    Code {
        function: SymbolId,
        offset: u32,
    },
    /// Its target is no alias itself.
    Alias {
        target: SymbolId,
        offset: i64,
    },
    Common {
        alignment: u64,
    },
    /// A common symbol of x86-64's medium and large code models.
    LargeCommon {
        alignment: u64,
    },
    Absolute(i64),
    /// Undefined, and in the symbol table even if nothing refers to it.
    Declared,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub binding: Binding,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    pub definition: Definition,
    pub size: u64,
    /// An AArch64 function that preserves more registers than usual, so that the linker must not
    /// bind it lazily.
    pub is_variant_pcs: bool,
}

impl Symbol<'_> {
    pub fn temporary(name: String) -> Self {
        Self {
            name: name.into_bytes().into(),
            ..Self::default()
        }
    }

    pub(crate) fn display_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// Whichever definition the linker picks.
    Symbol(SymbolId),
    /// The instruction at this offset in this object's copy of a function, or the function's end.
    /// In assembly text it is a label of its own, since the assembler may pick other encodings. The
    /// last byte of an instruction, and an entry of a mergeable table, can be named so too.
    Code(SymbolId, u32),
}

impl Label {
    pub fn symbol(self) -> SymbolId {
        let (Self::Symbol(symbol) | Self::Code(symbol, _)) = self;
        symbol
    }
}

/// A field that awaits `target - minus + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub offset: u64,
    pub kind: FixupKind,
    pub target: Label,
    /// Only for the absolute kinds.
    pub minus: Option<Label>,
    pub addend: i64,
}

impl Fixup {
    pub fn new(offset: u64, kind: FixupKind, target: Label) -> Self {
        Self {
            offset,
            kind,
            target,
            minus: None,
            addend: 0,
        }
    }
}

/// A function, a variable or a table, ready to be appended to a section.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a, 'b> {
    /// Becomes defined as the start of the piece, and takes its size.
    pub symbol: Option<SymbolId>,
    pub alignment: u64,
    pub bytes: &'b [u8],
    /// Zeros follow the bytes, up to this size.
    pub size: u64,
    /// What stands for the bytes in assembly text.
    pub listing: Option<&'a Listing>,
}

impl<'b> Piece<'_, 'b> {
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

/// Where a piece went.
#[derive(Debug)]
pub(crate) struct Extent<'a> {
    pub symbol: Option<SymbolId>,
    pub alignment: u64,
    pub start: u64,
    pub end: u64,
    pub listing: Option<&'a Listing>,
}

#[derive(Debug)]
pub(crate) struct Section<'a> {
    pub header: SectionHeader<'a>,
    pub alignment: u64,
    pub size: u64,
    /// Empty for `SectionKind::Zeros`.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub fixups: Vec<Fixup>,
    pub extents: Vec<Extent<'a>>,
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
    pub(crate) source_name: &'a [u8],
    pub(crate) producers: Vec<&'a [u8]>,
    pub(crate) symbols: Vec<Symbol<'a>>,
    pub(crate) sections: Vec<Section<'a>>,
    pub(crate) groups: Vec<Group>,
    pub(crate) compression: Option<Compression>,
    /// Whether the symbols include the mapping symbols. Otherwise each executable section is marked
    /// as all code.
    pub(crate) has_mapping_symbols: bool,
    /// Those that have a symbol even if no relocation needs one.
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
        let (producers, symbols, sections, groups, by_header) = Default::default();
        Self {
            architecture,
            source_name,
            producers,
            symbols,
            sections,
            groups,
            compression: None,
            has_mapping_symbols: false,
            listed_sections: Vec::new(),
            by_header,
            write_padding,
        }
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

    /// The section with this header, which is made if need be.
    pub fn section(&mut self, header: SectionHeader<'a>) -> SectionId {
        *self.by_header.entry(header).or_insert_with_key(|header| {
            // Where sections are many, each holds one piece.
            let bytes = Vec::new();
            let fixups = Vec::new();
            let extents = Vec::with_capacity(1);
            self.sections.push(Section {
                header: header.clone(),
                alignment: 1,
                size: 0,
                bytes,
                fixups,
                extents,
            });
            SectionId(self.sections.len() as u32 - 1)
        })
    }

    /// Makes room for more contents, which saves copying them as the section grows.
    pub fn reserve(&mut self, section: SectionId, bytes: usize, fixups: usize) {
        let section = &mut self.sections[section.0 as usize];
        section.bytes.reserve(bytes);
        section.fixups.reserve(fixups);
    }

    /// The offsets of `fixups` ascend, and count from the start of the piece.
    pub fn append(
        &mut self,
        id: SectionId,
        piece: Piece<'a, '_>,
        fixups: impl IntoIterator<Item = Fixup>,
    ) -> Result<(), Error> {
        let Piece {
            symbol,
            alignment,
            bytes,
            size,
            listing,
        } = piece;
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
        if end
            > if has_contents {
                Self::MAX_CONTENTS
            } else {
                i64::MAX as u64
            }
        {
            return Err(fault(section, "is too large"));
        }
        section.fixups.extend(fixups.into_iter().map(|fixup| Fixup {
            offset: start + fixup.offset,
            ..fixup
        }));
        if has_contents {
            if section.header.flags.contains(SectionFlags::EXECUTABLE) {
                // Only data can leave the section at an offset where no instruction may start.
                let resume = section
                    .size
                    .next_multiple_of(self.architecture.instruction_alignment())
                    .min(start);
                section.bytes.resize(resume as usize, 0);
                if start > resume {
                    (self.write_padding)(&mut section.bytes, (start - resume) as usize);
                }
            }
            section.bytes.resize(start as usize, 0);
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
            symbol.definition = Definition::Piece {
                section: id,
                offset: start,
            };
            symbol.size = size;
        }
        Ok(())
    }

    /// Adds a section that is a single table, without copying it.
    pub(crate) fn add_table(&mut self, header: SectionHeader<'a>, alignment: u64, table: Table) {
        let Table {
            symbol,
            bytes,
            fixups,
        } = table;
        let size = bytes.len() as u64;
        if let Some(symbol) = symbol {
            let section = SectionId(self.sections.len() as u32);
            self.symbol_mut(symbol).definition = Definition::Piece { section, offset: 0 };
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
    }
}

/// The contents of a section that is built in one go.
#[derive(Debug, Default)]
pub(crate) struct Table {
    /// Names its start.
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
    pub fn push_measured(&mut self, contents: impl FnOnce(&mut Self)) {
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

    pub fn append(&mut self, other: Self) {
        let start = self.bytes.len() as u64;
        self.fixups
            .extend(other.fixups.into_iter().map(|fixup| Fixup {
                offset: start + fixup.offset,
                ..fixup
            }));
        self.bytes.extend(other.bytes);
    }
}
