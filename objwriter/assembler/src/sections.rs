//! Sections and their drafts, and the ways of appending to the current one.

use rcc_objwriter::{FixupKind, SectionFlags, SectionHeader, SectionKind};
use rustc_hash::FxHashMap;

use crate::source::Origin;
use crate::symbols::{State, SymbolIndex};
use crate::{Assembler, Expression, Result};

/// Offsets within a section are 32 bits wide, and need room to grow.
pub const LARGEST_SECTION: u64 = if cfg!(fuzzing) { 1 << 22 } else { (1 << 32) - (1 << 28) };

/// A point in a draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub chunk: u32,
    pub offset: u32,
    pub fragments_before: u32,
}

/// One encoding of a branch. Its field is its last bytes, and counts from its end.
#[derive(Clone, Copy, Debug)]
pub struct BranchForm {
    pub bytes: [u8; 8],
    pub length: u8,
    pub kind: FixupKind,
}

/// A field of an instruction that awaits `value`.
#[derive(Clone, Copy, Debug)]
pub struct InstructionFixup {
    /// From the start of the instruction.
    pub offset: u8,
    pub kind: FixupKind,
    pub value: Expression,
}

/// Bytes to repeat, least significant first.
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
            size => bytes.extend(self.bits.to_le_bytes()[..size.into()].iter().cycle().take(length)),
        }
    }
}

/// Something whose size is open. Only a branch takes room in the draft.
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
    },
    Leb {
        value: Expression,
        is_signed: bool,
    },
    Repeat {
        count: Expression,
        pattern: Pattern,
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
pub type Deferred = Box<dyn Fn(i64) -> Result<Vec<u8>>>;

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
    /// A section without contents has a size and no bytes.
    pub reserved: u32,
    pub fragments: Vec<Fragment>,
    /// Constants that await a pool, with their sizes and labels.
    pub literals: Vec<(Expression, u8, SymbolIndex)>,
    holds_code: Option<bool>,
}

pub struct Section<'a> {
    pub header: SectionHeader<'a>,
    /// The group's signature, and whether it is a comdat.
    pub group: Option<(SymbolIndex, bool)>,
    pub linked_to: Option<SymbolIndex>,
    pub alignment: u32,
    /// The chunk of each subsection, in order of number.
    pub chunks: Vec<(i64, u32)>,
}

/// What tells sections apart: the name, group, linked symbol and unique number.
type Key<'a> = (&'a [u8], Option<SymbolIndex>, Option<SymbolIndex>, Option<u32>);

#[derive(Default)]
pub struct Sections<'a> {
    pub all: Vec<Section<'a>>,
    pub chunks: Vec<Chunk>,
    pub fixups: Vec<Fixup>,
    pub deferred: Vec<Deferred>,
    by_key: FxHashMap<Key<'a>, usize>,
    pub current: u32,
    pub previous: u32,
    pub stack: Vec<(u32, u32)>,
}

impl<'a> Section<'a> {
    pub fn new(header: SectionHeader<'a>) -> Self {
        Self { header, group: None, linked_to: None, alignment: 1, chunks: Vec::new() }
    }
}

impl<'a> Sections<'a> {
    pub fn new() -> Self {
        let mut sections = Self::default();
        for name in [".text", ".data", ".bss"] {
            sections.switch_to_named(name, 0);
        }
        (sections.current, sections.previous) = (0, 0);
        sections
    }

    /// The section that `wanted`, of this name, describes; it is made if need be.
    pub fn find(&mut self, name: &'a [u8], wanted: Section<'a>) -> usize {
        let key = (name, wanted.group.map(|(signature, _)| signature), wanted.linked_to, wanted.header.unique);
        *self.by_key.entry(key).or_insert_with(|| {
            self.all.push(wanted);
            self.all.len() - 1
        })
    }

    pub fn switch_to_named(&mut self, name: &'a str, subsection: i64) {
        let section = self.find(name.as_bytes(), Section::new(SectionHeader::named(name, SectionFlags::empty())));
        self.switch(section, subsection);
    }

    pub fn switch(&mut self, section: usize, subsection: i64) {
        let chunks = &mut self.all[section].chunks;
        let position = chunks.binary_search_by_key(&subsection, |&(number, _)| number).unwrap_or_else(|position| {
            chunks.insert(position, (subsection, self.chunks.len() as u32));
            self.chunks.push(Chunk { section, ..Chunk::default() });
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
        Place { chunk: self.current, offset: chunk.size(), fragments_before: chunk.fragments.len() as u32 }
    }

    /// Whether the section of this name has anything in it.
    pub fn has_contents(&self, name: &[u8]) -> bool {
        self.chunks.iter().any(|chunk| self.all[chunk.section].header.name == name && chunk.size() > 0)
    }
}

impl Chunk {
    #[inline]
    pub fn size(&self) -> u32 {
        self.bytes.len() as u32 + self.reserved
    }
}

impl Assembler<'_> {
    /// Some targets mark where code and data begin within a section of code.
    #[inline]
    fn note_contents(&mut self, is_code: bool) {
        let before = self.sections.chunk().holds_code.replace(is_code);
        if before != Some(is_code) && self.sections.section().header.flags.contains(SectionFlags::EXECUTABLE) {
            let architecture = self.dialect.architecture;
            let marker = if is_code { architecture.code_marker() } else { architecture.data_marker() };
            if let Some(name) =
                marker.filter(|_| before.is_some() || !is_code || self.sections.section().chunks.len() > 1)
            {
                self.symbols.add(name, State::Label(self.sections.place()));
            }
        }
    }

    /// The bytes of the current draft, to which data may be appended.
    #[inline]
    pub(crate) fn data(&mut self) -> &mut Vec<u8> {
        self.note_contents(false);
        &mut self.sections.chunk().bytes
    }

    #[inline]
    fn begin_instruction(&mut self) {
        let alignment = self.dialect.architecture.instruction_alignment() as u32;
        match self.sections.chunk().holds_code {
            Some(true) => {}
            Some(false) => self.align(alignment, alignment - 1, Some(Pattern::ZERO)),
            // Padding would hide the distance from a label just before.
            None => self.sections.section().alignment = self.sections.section().alignment.max(alignment),
        }
        self.note_contents(true);
        self.note_line();
    }

    #[inline]
    pub fn emit_instruction(&mut self, bytes: &[u8], fixups: &[InstructionFixup]) {
        self.begin_instruction();
        for fixup in fixups {
            self.add_fixup(fixup.offset, Patch::Field(fixup.kind), fixup.value);
        }
        self.sections.chunk().bytes.extend_from_slice(bytes);
    }

    /// Emits an instruction of `size` bytes that holds a constant which is not known yet.
    pub fn emit_deferred(&mut self, size: usize, value: Expression, encode: impl Fn(i64) -> Result<Vec<u8>> + 'static) {
        self.begin_instruction();
        self.add_fixup(0, Patch::Instruction(self.sections.deferred.len() as u32), value);
        self.sections.deferred.push(Box::new(encode));
        Pattern::ZERO.write(&mut self.sections.chunk().bytes, size);
    }

    /// Emits whichever form of a branch reaches `target`.
    pub fn emit_branch(&mut self, target: Expression, short: BranchForm, long: BranchForm) {
        self.begin_instruction();
        self.add_fragment(Content::Branch { target, short, long });
        self.sections.chunk().bytes.extend_from_slice(&short.bytes[..short.length.into()]);
    }

    #[inline]
    pub(crate) fn add_fixup(&mut self, ahead: u8, patch: Patch, value: Expression) {
        let mut place = self.sections.place();
        place.offset += u32::from(ahead);
        self.sections.fixups.push(Fixup { place, patch, value, origin: self.source.origin() });
    }

    pub(crate) fn add_fragment(&mut self, content: Content) {
        let (origin, chunk) = (self.source.origin(), self.sections.chunk());
        chunk.fragments.push(Fragment { offset: chunk.size(), content, origin });
    }

    /// Emits a value of up to eight bytes.
    #[inline]
    pub fn emit_value(&mut self, value: Expression, size: u8) -> Result<()> {
        let kind = match value.operator {
            Some(operator) => operator.kind(size.into())?,
            None => FixupKind::absolute(size).ok_or("no relocation has this size")?,
        };
        let known = value.constant().unwrap_or_else(|| {
            self.add_fixup(0, Patch::Field(kind), value);
            0
        });
        if size < 8 && !matches!(known >> (8 * size), 0 | -1) {
            self.warn(format!("value {known:#x} truncated to {size} bytes"));
        }
        let bytes = self.data();
        bytes.extend_from_slice(&known.to_le_bytes());
        bytes.truncate(bytes.len() - usize::from(8 - size));
        Ok(())
    }

    pub(crate) fn repeat(&mut self, count: Expression, pattern: Pattern) -> Result<()> {
        let Some(count) = count.constant() else {
            self.note_contents(false);
            self.add_fragment(Content::Repeat { count, pattern });
            return Ok(());
        };
        let length = (count.max(0) as u64).saturating_mul(pattern.size.into());
        if length > LARGEST_SECTION.saturating_sub(self.sections.chunk().size().into()) {
            return Err("the section is too large".into());
        }
        if self.sections.section().header.kind == SectionKind::Zeros && pattern.bits == 0 {
            self.sections.chunk().reserved += length as u32;
        } else if length > 0 {
            pattern.write(self.data(), length as usize);
        }
        Ok(())
    }

    pub(crate) fn align(&mut self, alignment: u32, most: u32, pattern: Option<Pattern>) {
        let section = self.sections.section();
        section.alignment = section.alignment.max(alignment);
        let (first_subsection, is_code) = (section.chunks[0], section.header.flags.contains(SectionFlags::EXECUTABLE));
        let place = self.sections.place();
        let gap = place.offset.wrapping_neg() & (alignment - 1);
        // Where the offset is known, so is the padding, and distances across it stay known too.
        let is_placed = !self.is_alone && place.fragments_before == 0 && first_subsection == (0, place.chunk);
        let is_settled = is_placed && (gap == 0 || !is_code);
        if is_settled && pattern.is_none() {
            let _ = self.repeat(i64::from(if gap <= most { gap } else { 0 }).into(), Pattern::ZERO);
        } else if alignment > 1 && !(is_settled && gap == 0) {
            self.add_fragment(Content::Padding { alignment, most, pattern });
        }
    }

    pub(crate) fn advance_to(&mut self, to: Expression, filler: u64) -> Result<()> {
        let (here, pattern) = (self.here(), Pattern { bits: filler, size: 1 });
        match self.combine("-", to, here)?.constant() {
            Some(..0) => Err("attempt to move .org backwards".into()),
            Some(distance) => self.repeat(distance.into(), pattern),
            None => {
                self.add_fragment(Content::Advance { to, pattern });
                Ok(())
            }
        }
    }

    /// The address of a copy of `value` in the next literal pool.
    pub fn literal(&mut self, value: Expression, size: u8) -> Expression {
        let is_same = |&&(other, bytes, _): &&(Expression, u8, _)| {
            (other.base, other.addend, bytes) == (value.base, value.addend, size)
        };
        if let Some(&(_, _, label)) = self.sections.chunk().literals.iter().rev().take(1024).find(is_same) {
            return label.into();
        }
        let label = self.symbols.add(b"", State::Undefined);
        self.sections.chunk().literals.push((value, size, label));
        label.into()
    }

    pub(crate) fn emit_literal_pool(&mut self) -> Result<()> {
        let mut literals = std::mem::take(&mut self.sections.chunk().literals);
        literals.sort_by_key(|&(_, size, _)| size);
        for (value, size, label) in literals {
            self.align(size.into(), size.into(), Some(Pattern::ZERO));
            self.symbols[label].state = State::Label(self.sections.place());
            self.emit_value(value, size)?;
        }
        Ok(())
    }
}
