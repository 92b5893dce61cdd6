//! Sections and their drafts.

use rcc_objwriter::{FixupKind, SectionFlags, SectionHeader, SectionKind};
use rustc_hash::FxHashMap;

use crate::literals::Literal;
use crate::mapping::Mapping;
use crate::source::Origin;
use crate::symbols::SymbolIndex;
use crate::{Expression, Result, WriteNoOperations, WritePadding};

/// Offsets within a section are 32 bits wide, and need room to grow.
pub const MAX_SECTION_SIZE: u64 = if cfg!(fuzzing) {
    1 << 22
} else {
    (1 << 32) - (1 << 28)
};

/// A point in a draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub chunk: u32,
    pub offset: u32,
    pub fragments_before: u32,
}

/// One encoding of a branch. Its field is in its last bytes, and counts from its end.
#[derive(Clone, Copy, Debug)]
pub struct BranchForm {
    pub bytes: [u8; 8],
    pub length: u8,
    pub kind: FixupKind,
}

/// A field of an instruction that is to be filled with `value`.
#[derive(Clone, Copy, Debug)]
pub struct InstructionFixup {
    /// The offset from the start of the instruction.
    pub offset: u8,
    pub kind: FixupKind,
    pub value: Expression,
}

impl InstructionFixup {
    #[inline]
    pub fn new(offset: usize, kind: FixupKind, value: Expression) -> Self {
        Self {
            offset: offset as u8,
            kind,
            value,
        }
    }
}

/// Bytes to repeat, least significant first. Those beyond the eighth copy its sign.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    pub bits: u64,
    pub size: u8,
}

impl Pattern {
    pub const ZERO: Self = Self { bits: 0, size: 1 };

    pub fn write(self, bytes: &mut Vec<u8>, length: usize) {
        match self.size {
            1 => bytes.resize(bytes.len() + length, self.bits as u8),
            size => bytes.extend(
                i128::from(self.bits as i64).to_le_bytes()[..size.into()]
                    .iter()
                    .cycle()
                    .take(length),
            ),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Filler {
    Pattern(Pattern),
    NoOperations {
        longest: u8,
        write: WriteNoOperations,
    },
}

/// The contents of a fragment, whose size is not known yet. Only a branch takes room in the draft.
#[derive(Clone, Copy, Debug)]
pub enum Content {
    Branch {
        target: Expression,
        short: BranchForm,
        long: BranchForm,
    },
    /// Without a pattern, code is padded with instructions.
    Padding {
        alignment: u32,
        most: u32,
        pattern: Option<Pattern>,
        write_code: WritePadding,
    },
    /// No-operations that keep the code up to `end` from crossing a boundary or ending at one.
    /// Without an end there are none.
    Boundary {
        boundary: u32,
        end: Option<Place>,
        write_code: WritePadding,
    },
    Leb {
        value: Expression,
        is_signed: bool,
    },
    Repeat {
        count: Expression,
        filler: Filler,
    },
    Advance {
        to: Expression,
        pattern: Pattern,
    },
}

pub struct Fragment {
    pub offset: u32,
    pub content: Content,
    pub origin: Origin,
}

/// Encodes an instruction, once the constant in it is known.
pub type DeferredEncoder = Box<dyn Fn(i64) -> Result<Vec<u8>>>;

#[derive(Clone, Copy)]
pub enum Patch {
    Field(FixupKind),
    /// A position in `Sections::deferred`.
    Instruction(u32),
}

pub struct Fixup {
    pub place: Place,
    pub patch: Patch,
    pub value: Expression,
    pub origin: Origin,
}

/// The draft of one subsection.
#[derive(Default)]
pub struct Chunk {
    pub section: usize,
    pub bytes: Vec<u8>,
    /// The size of the zeros that a section without contents has in place of bytes.
    pub reserved: u32,
    pub fragments: Vec<Fragment>,
    /// The offsets at which fills of known size end. See `Chunk::offset_in_run`.
    pub fill_ends: Vec<u32>,
    /// Where the last whole instruction ends, if branches are being padded.
    pub instruction_end: u32,
    /// The constants that are waiting for a literal pool.
    pub literals: Vec<Literal>,
    /// The sizes of literal that it has had. They are powers of two, so this is a bit set.
    pub literal_sizes: u8,
}

pub struct Section<'a> {
    pub name: &'a [u8],
    pub header: SectionHeader<'a>,
    /// The group's signature, and whether it is a comdat.
    pub group: Option<(SymbolIndex, bool)>,
    pub linked_to: Option<SymbolIndex>,
    pub alignment: u64,
    pub mapping: Mapping,
    /// The chunk of each subsection, in order of number.
    pub chunks: Vec<(i64, u32)>,
}

/// What tells sections apart: the name, group, linked symbol and unique number.
type Key<'a> = (
    &'a [u8],
    Option<SymbolIndex>,
    Option<SymbolIndex>,
    Option<u32>,
);

#[derive(Default)]
pub struct Sections<'a> {
    pub all: Vec<Section<'a>>,
    pub chunks: Vec<Chunk>,
    pub fixups: Vec<Fixup>,
    /// The fixups of `.reloc` whose places are not known yet, each with what stands for its place.
    pub unplaced: Vec<(Expression, Fixup)>,
    pub deferred: Vec<DeferredEncoder>,
    /// The chunks that have had literals. A chunk is listed again for its first literal of each
    /// size.
    pub pools: Vec<u32>,
    by_key: FxHashMap<Key<'a>, usize>,
    pub current: u32,
    pub previous: u32,
    pub stack: Vec<(u32, u32)>,
    /// The chunk of the absolute section, once that exists, and the location in it.
    pub absolute_chunk: Option<u32>,
    pub absolute_offset: i64,
}

impl<'a> Section<'a> {
    /// A section with the kind and the flags that its name implies.
    pub fn new(name: &'a [u8]) -> Self {
        Self {
            name,
            header: implied_header(name),
            group: None,
            linked_to: None,
            alignment: 1,
            mapping: Mapping::default(),
            chunks: Vec::new(),
        }
    }

    #[inline]
    pub fn is_code(&self) -> bool {
        self.header.flags.contains(SectionFlags::EXECUTABLE)
    }
}

impl<'a> Sections<'a> {
    pub fn new() -> Self {
        let mut sections = Self::default();
        for name in [".text", ".data", ".bss"] {
            sections.switch_to_named(name, 0);
        }
        sections.current = 0;
        sections.previous = 0;
        sections
    }

    /// The section that `wanted` describes, which is created if it does not exist yet.
    pub fn find(&mut self, wanted: Section<'a>) -> usize {
        let key = (
            wanted.name,
            wanted.group.map(|(signature, _)| signature),
            wanted.linked_to,
            wanted.header.unique,
        );
        *self.by_key.entry(key).or_insert_with(|| {
            self.all.push(wanted);
            self.all.len() - 1
        })
    }

    pub fn switch_to_named(&mut self, name: &'a str, subsection: i64) {
        let section = self.find(Section::new(name.as_bytes()));
        self.switch(section, subsection);
    }

    pub fn switch(&mut self, section: usize, subsection: i64) {
        let chunks = &mut self.all[section].chunks;
        let position = chunks
            .binary_search_by_key(&subsection, |&(number, _)| number)
            .unwrap_or_else(|position| {
                chunks.insert(position, (subsection, self.chunks.len() as u32));
                self.chunks.push(Chunk {
                    section,
                    ..Chunk::default()
                });
                position
            });
        self.previous = std::mem::replace(&mut self.current, chunks[position].1);
    }

    #[inline]
    pub fn chunk(&mut self) -> &mut Chunk {
        &mut self.chunks[self.current as usize]
    }

    #[inline]
    pub fn section(&mut self) -> &mut Section<'a> {
        &mut self.all[self.chunks[self.current as usize].section]
    }

    #[inline]
    pub fn place(&self) -> Place {
        let chunk = &self.chunks[self.current as usize];
        Place {
            chunk: self.current,
            offset: chunk.size(),
            fragments_before: chunk.fragments.len() as u32,
        }
    }

    #[inline]
    pub fn is_absolute(&self) -> bool {
        self.absolute_chunk == Some(self.current)
    }

    /// Whether the current section is still empty.
    pub fn is_at_start(&self) -> bool {
        let section = &self.all[self.chunks[self.current as usize].section];
        section
            .chunks
            .iter()
            .all(|&(_, chunk)| self.chunks[chunk as usize].is_empty())
    }

    /// Whether the section of this name has anything in it.
    pub fn has_contents(&self, name: &[u8]) -> bool {
        self.chunks
            .iter()
            .any(|chunk| self.all[chunk.section].header.name == name && chunk.size() > 0)
    }
}

impl Chunk {
    #[inline]
    pub fn size(&self) -> u32 {
        self.bytes.len() as u32 + self.reserved
    }

    /// Takes all that the chunk holds.
    pub fn take(&mut self) -> Self {
        let section = self.section;
        std::mem::replace(
            self,
            Self {
                section,
                ..Self::default()
            },
        )
    }

    pub fn is_empty(&self) -> bool {
        self.size() == 0 && self.fragments.is_empty()
    }

    /// The distance to `place` from the end of the latest fragment or fill. GNU as uses this as the
    /// offset in a section that it has not laid out yet.
    pub fn offset_in_run(&self, place: Place) -> u32 {
        let after_fragment = self.fragments[..place.fragments_before as usize]
            .last()
            .map_or(0, |fragment| {
                let drafted = if let Content::Branch { short, .. } = fragment.content {
                    short.length
                } else {
                    0
                };
                fragment.offset + u32::from(drafted)
            });
        let fills = self.fill_ends.partition_point(|&end| end <= place.offset);
        place.offset
            - self.fill_ends[..fills]
                .last()
                .map_or(0, |&end| end)
                .max(after_fragment)
    }
}

/// The kind and the flags that go without saying for this name, including those that every ELF
/// writer knows.
pub fn implied_header(name: &[u8]) -> SectionHeader<'_> {
    let has_stem = |stem: &[u8]| matches!(name.strip_prefix(stem), Some([] | [b'.', ..]));
    let flags = match name {
        b".init" | b".fini" | b".plt" => SectionFlags::CODE,
        b".data1" | b".got" => SectionFlags::DATA,
        _ if name == b".rodata1" || has_stem(b".rodata") => SectionFlags::ALLOCATED,
        _ if has_stem(b".lrodata") => SectionFlags::ALLOCATED | SectionFlags::LARGE,
        _ if has_stem(b".ldata") || has_stem(b".lbss") => SectionFlags::DATA | SectionFlags::LARGE,
        _ => SectionFlags::empty(),
    };
    let header = SectionHeader::new(name, flags);
    if has_stem(b".lbss") {
        SectionHeader {
            kind: SectionKind::Zeros,
            ..header
        }
    } else {
        header
    }
}
