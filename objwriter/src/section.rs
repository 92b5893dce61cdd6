//! The names, kinds and flags of sections.

use std::borrow::Cow;

use object::elf;

use crate::GroupId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SectionKind {
    Data,
    /// A section of zeros, which takes no room in the file.
    Zeros,
    Note,
    InitArray,
    FiniArray,
    PreinitArray,
    /// An ELF type by number.
    Other(u32),
}

impl SectionKind {
    /// Its ELF type, and its name in assembly text.
    pub(crate) fn description(self) -> (u32, &'static str) {
        match self {
            Self::Data => (elf::SHT_PROGBITS, "progbits"),
            Self::Zeros => (elf::SHT_NOBITS, "nobits"),
            Self::Note => (elf::SHT_NOTE, "note"),
            Self::InitArray => (elf::SHT_INIT_ARRAY, "init_array"),
            Self::FiniArray => (elf::SHT_FINI_ARRAY, "fini_array"),
            Self::PreinitArray => (elf::SHT_PREINIT_ARRAY, "preinit_array"),
            Self::Other(code) => (code, "progbits"),
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct SectionFlags: u32 {
        const ALLOCATED = elf::SHF_ALLOC;
        const WRITABLE = elf::SHF_WRITE;
        const EXECUTABLE = elf::SHF_EXECINSTR;
        /// The linker may merge equal entries.
        const MERGEABLE = elf::SHF_MERGE;
        const STRINGS = elf::SHF_STRINGS;
        const THREAD_LOCAL = elf::SHF_TLS;
        /// The section survives the linker's garbage collection.
        const RETAINED = elf::SHF_GNU_RETAIN;
        const EXCLUDED = elf::SHF_EXCLUDE;
        /// The section is kept and ordered with that of `SectionHeader::linked_to`.
        const LINK_ORDER = elf::SHF_LINK_ORDER;
        const COMPRESSED = elf::SHF_COMPRESSED;
        /// On x86-64, it may lie more than 2 GiB from the code.
        const LARGE = 0x1000_0000;

        const CODE = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
        const DATA = elf::SHF_ALLOC | elf::SHF_WRITE;
        const THREAD_DATA = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_TLS;
    }
}

/// The sections whose name decides their kind and implies flags. The name may go on after a dot.
const CONVENTIONAL: &[(&str, SectionKind, SectionFlags)] = &[
    (".text", SectionKind::Data, SectionFlags::CODE),
    (".data", SectionKind::Data, SectionFlags::DATA),
    (".bss", SectionKind::Zeros, SectionFlags::DATA),
    (".tdata", SectionKind::Data, SectionFlags::THREAD_DATA),
    (".tbss", SectionKind::Zeros, SectionFlags::THREAD_DATA),
    (".init_array", SectionKind::InitArray, SectionFlags::DATA),
    (".fini_array", SectionKind::FiniArray, SectionFlags::DATA),
    (
        ".preinit_array",
        SectionKind::PreinitArray,
        SectionFlags::DATA,
    ),
    (".note.GNU-stack", SectionKind::Data, SectionFlags::empty()),
    (".note", SectionKind::Note, SectionFlags::empty()),
];

/// Atoms with equal headers share a section.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SectionHeader<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: SectionKind,
    pub flags: SectionFlags,
    /// The size of each entry of a mergeable section.
    pub entry_size: u32,
    pub group: Option<GroupId>,
    pub linked_to: Option<crate::SymbolId>,
    /// An id that tells apart sections that are otherwise alike.
    pub unique: Option<u32>,
}

impl<'a> SectionHeader<'a> {
    /// A header with `flags`, and with the kind and the further flags that its name implies.
    pub fn new(name: impl Into<Cow<'a, [u8]>>, flags: SectionFlags) -> Self {
        let name = name.into();
        let has_stem =
            |stem: &str| matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]));
        let (kind, implied) = CONVENTIONAL
            .iter()
            .find(|(stem, ..)| has_stem(stem))
            .map_or(
                (SectionKind::Data, SectionFlags::empty()),
                |&(_, kind, flags)| (kind, flags),
            );
        Self {
            name,
            kind,
            flags: flags | implied,
            entry_size: 0,
            group: None,
            linked_to: None,
            unique: None,
        }
    }

    pub fn named(name: &'a str, flags: SectionFlags) -> Self {
        Self::new(name.as_bytes(), flags)
    }

    pub fn mergeable(self, entry_size: u8) -> Self {
        Self {
            flags: self.flags | SectionFlags::MERGEABLE,
            entry_size: entry_size.into(),
            ..self
        }
    }
}
