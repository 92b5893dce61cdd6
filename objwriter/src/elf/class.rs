//! The records whose layout differs between 32-bit and 64-bit files.

use object::LittleEndian as LE;
use object::elf::{self, Rel32, Rela32, Rela64, Sym32, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::{I32, U32};

use super::symbols::SymbolTable;
use crate::resolve::Relocation;
use crate::{Architecture, Image};

/// How the files of an architecture hold addresses and relocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Elf64,
    Elf32,
    /// The addend of a relocation lies in the field that it relocates.
    Elf32Rel,
}

impl Class {
    pub fn of(architecture: Architecture) -> Self {
        match architecture.address_bytes() {
            8 => Self::Elf64,
            _ if architecture.has_implicit_addends() => Self::Elf32Rel,
            _ => Self::Elf32,
        }
    }

    /// The size of an address, an offset or a size.
    pub fn word_bytes(self) -> u64 {
        if self == Self::Elf64 { 8 } else { 4 }
    }

    #[inline]
    pub fn push_word(self, file: &mut Vec<u8>, word: u64) {
        match self {
            Self::Elf64 => file.extend(word.to_le_bytes()),
            _ => file.extend((word as u32).to_le_bytes()),
        }
    }

    /// The value of `EI_CLASS`, and the sizes of the file header and of a section header.
    pub fn headers(self) -> (u8, usize, usize) {
        match self {
            Self::Elf64 => (
                elf::ELFCLASS64,
                size_of::<elf::FileHeader64<LE>>(),
                size_of::<elf::SectionHeader64<LE>>(),
            ),
            _ => (
                elf::ELFCLASS32,
                size_of::<elf::FileHeader32<LE>>(),
                size_of::<elf::SectionHeader32<LE>>(),
            ),
        }
    }

    /// The prefix of the name of a section of relocations, its type, and the size of an entry.
    pub fn relocation_section(self) -> (&'static [u8], u32, usize) {
        match self {
            Self::Elf64 => (b".rela", elf::SHT_RELA, size_of::<Rela64<LE>>()),
            Self::Elf32 => (b".rela", elf::SHT_RELA, size_of::<Rela32<LE>>()),
            Self::Elf32Rel => (b".rel", elf::SHT_REL, size_of::<Rel32<LE>>()),
        }
    }

    pub fn push_relocations(self, file: &mut Image, list: Vec<Relocation>, symbols: &SymbolTable) {
        if self == Self::Elf64 {
            // The entries take the place of the relocations in memory.
            let entry = |it: Relocation| {
                let info = u64::from(symbols.anchor(it.anchor)) << 32 | u64::from(it.elf_type);
                [it.offset, info, it.addend as u64].map(u64::to_le)
            };
            let entries: Vec<_> = list.into_iter().map(entry).collect();
            return file.push_words(entries.into_flattened());
        }
        let (.., size) = self.relocation_section();
        let bytes = file.tail(list.len() * size);
        for relocation in list {
            let symbol = symbols.anchor(relocation.anchor);
            let entry = Rela32 {
                r_offset: U32::new(LE, relocation.offset as u32),
                r_info: Rela32::r_info(LE, symbol, relocation.elf_type as u8),
                r_addend: I32::new(LE, relocation.addend as i32),
            };
            bytes.extend_from_slice(&bytes_of(&entry)[..size]);
        }
    }

    pub fn symbol_bytes(self) -> usize {
        match self {
            Self::Elf64 => size_of::<Sym64<LE>>(),
            _ => size_of::<Sym32<LE>>(),
        }
    }

    pub fn push_symbols(self, file: &mut Vec<u8>, symbols: &[Sym64<LE>]) {
        if self == Self::Elf64 {
            return file.extend_from_slice(bytes_of_slice(symbols));
        }
        for symbol in symbols {
            file.extend_from_slice(bytes_of(&Sym32 {
                st_name: symbol.st_name,
                st_value: U32::new(LE, symbol.st_value.get(LE) as u32),
                st_size: U32::new(LE, symbol.st_size.get(LE) as u32),
                st_info: symbol.st_info,
                st_other: symbol.st_other,
                st_shndx: symbol.st_shndx,
            }));
        }
    }
}
