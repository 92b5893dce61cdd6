//! Fills in the fixups whose value is known, and turns the rest into relocations.

use object::elf;

use crate::model::Section;

use crate::{
    Architecture, Binding, Crew, Definition, Error, Field, Fixup, FixupKind, Label, Object,
    SectionFlags, SectionId, SymbolId, SymbolKind, Task,
};

/// Neighbouring sections are resolved together until they have this many fixups.
const FIXUPS_PER_TASK: usize = 1 << 14;

/// What is taken out of a section, so that it can change while other threads read the object.
struct Contents {
    section: SectionId,
    bytes: Vec<u8>,
    fixups: Vec<Fixup>,
    relocations: Result<Vec<Relocation>, Box<Error>>,
}

/// What a relocation is relative to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Anchor {
    Symbol(SymbolId),
    Section(SectionId),
    /// Nothing: the addend is the whole address.
    Zero,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub elf_type: u32,
    pub anchor: Anchor,
    pub addend: i64,
}

impl Relocation {
    /// The size of the field of an i386 relocation, which holds its addend.
    fn addend_bytes(&self) -> usize {
        match self.elf_type {
            elf::R_386_NONE | elf::R_386_TLS_DESC_CALL => 0,
            elf::R_386_8 | elf::R_386_PC8 => 1,
            elf::R_386_16 | elf::R_386_PC16 => 2,
            _ => 4,
        }
    }

    /// Adds the addend to what its field holds in `contents`.
    fn store_addend(&self, contents: &mut [u8]) -> Result<(), &'static str> {
        let size = self.addend_bytes();
        let rest = contents.get_mut(self.offset as usize..);
        let field = rest.and_then(|rest| rest.get_mut(..size));
        let field = field.ok_or("lies outside its section")?;
        let mut earlier = [0; 8];
        earlier[..size].copy_from_slice(field);
        let sum = i64::from_le_bytes(earlier).wrapping_add(self.addend);
        field.copy_from_slice(&sum.to_le_bytes()[..size]);
        Ok(())
    }
}

enum Outcome {
    /// The value is known, and fits the field.
    Value(Field, i64),
    Relocation(Relocation),
}

impl Outcome {
    #[inline]
    fn known(kind: FixupKind, value: i64) -> Result<Self, &'static str> {
        let field = kind.field().ok_or("cannot be a difference")?;
        if field.holds(value) {
            Ok(Self::Value(field, value))
        } else {
            Err("is out of range")
        }
    }

    /// Writes what belongs in the `contents` of the fixup's section, and returns what is left for
    /// the linker.
    #[inline]
    fn write(
        self,
        architecture: Architecture,
        fixup: &Fixup,
        contents: &mut [u8],
    ) -> Result<Option<Relocation>, &'static str> {
        match self {
            Self::Relocation(relocation) => {
                if architecture.has_implicit_addends() {
                    relocation.store_addend(contents)?;
                }
                Ok(Some(relocation))
            }
            Self::Value(field, value) => {
                let written = field.write(&mut contents[fixup.offset as usize..], value);
                written.expect("the range has been checked");
                Ok(None)
            }
        }
    }
}

impl Object<'_> {
    /// Where this object's definition of `symbol` lies.
    #[inline]
    pub(crate) fn locate(&self, mut symbol: SymbolId) -> Option<(SectionId, i64)> {
        let mut total = 0i64;
        loop {
            let (base, offset) = match self.symbol(symbol).definition {
                Definition::Atom { section, offset } => {
                    return Some((section, total.wrapping_add(offset as i64)));
                }
                Definition::Code { function, offset } => (function, offset.into()),
                Definition::Alias { target, offset } => (target, offset),
                _ => return None,
            };
            symbol = base;
            total = total.wrapping_add(offset);
        }
    }

    #[inline]
    fn locate_label(&self, label: Label) -> Option<(SectionId, i64)> {
        let (section, start) = self.locate(label.symbol())?;
        Some((
            section,
            if let Label::Code(_, offset) = label {
                start + i64::from(offset)
            } else {
                start
            },
        ))
    }

    /// Checks that a fixup in `section` can be filled in or left to the linker. All symbols must be
    /// defined by now.
    pub fn check_fixup(&self, section: SectionId, fixup: &Fixup) -> Result<(), &'static str> {
        self.evaluate(section, fixup).map(drop)
    }

    /// The bytes that a section will have in the file, if its fixups are sound.
    pub fn preview(&self, id: SectionId) -> Vec<u8> {
        let section = &self.sections[id.0 as usize];
        let mut bytes = section.bytes.clone();
        for fixup in &section.fixups {
            let outcome = self.evaluate(id, fixup);
            let _ = outcome.and_then(|it| it.write(self.architecture, fixup, &mut bytes));
        }
        bytes
    }

    /// Returns the relocations of each section.
    pub(crate) fn resolve(&mut self, crew: Crew) -> Result<Vec<Vec<Relocation>>, Error> {
        let take = |(section, number): (&mut Section, u32)| Contents {
            section: SectionId(number),
            bytes: std::mem::take(&mut section.bytes),
            fixups: std::mem::take(&mut section.fixups),
            relocations: Ok(Vec::new()),
        };
        let mut all: Vec<_> = self.sections.iter_mut().zip(0..).map(take).collect();
        let mut count = 0;
        let shares = all.split_inclusive_mut(|contents| {
            count = count % FIXUPS_PER_TASK + contents.fixups.len();
            count >= FIXUPS_PER_TASK
        });
        let resolve = |contents: &mut Contents| self.resolve_section(contents);
        let tasks =
            shares.map(|share| Box::new(move || share.iter_mut().for_each(resolve)) as Task);
        crew(tasks.collect());
        let put_back = |(contents, section): (Contents, &mut Section)| {
            section.bytes = contents.bytes;
            contents.relocations.map_err(|error| *error)
        };
        all.into_iter()
            .zip(&mut self.sections)
            .map(put_back)
            .collect()
    }

    /// Fills in what [`Self::resolve`] does, but keeps the fixups.
    pub(crate) fn fill_known(&mut self) -> Result<(), Error> {
        for index in 0..self.sections.len() {
            let mut bytes = std::mem::take(&mut self.sections[index].bytes);
            for fixup in &self.sections[index].fixups {
                let outcome = self.resolve_fixup(SectionId(index as u32), fixup, &mut bytes);
                outcome.map_err(|error| *error)?;
            }
            self.sections[index].bytes = bytes;
        }
        Ok(())
    }

    /// The relocations reuse the allocation of the fixups.
    fn resolve_section(&self, contents: &mut Contents) {
        let fixups = std::mem::take(&mut contents.fixups).into_iter();
        let resolve = |fixup| self.resolve_fixup(contents.section, &fixup, &mut contents.bytes);
        contents.relocations = fixups.map(resolve).filter_map(Result::transpose).collect();
    }

    #[inline]
    fn resolve_fixup(
        &self,
        section: SectionId,
        fixup: &Fixup,
        bytes: &mut [u8],
    ) -> Result<Option<Relocation>, Box<Error>> {
        self.evaluate(section, fixup)
            .and_then(|outcome| outcome.write(self.architecture, fixup, bytes))
            .map_err(|problem| self.fault(section, fixup, problem).into())
    }

    #[cold]
    fn fault(&self, section: SectionId, fixup: &Fixup, problem: &str) -> Error {
        let extent = self.sections[section.0 as usize]
            .extents
            .iter()
            .find(|extent| fixup.offset < extent.end);
        let name = self.symbol(fixup.target.symbol()).display_name();
        Error {
            symbol: extent.and_then(|extent| extent.symbol),
            message: format!("a reference to '{name}' {problem}"),
        }
    }

    #[inline]
    fn evaluate(&self, here: SectionId, fixup: &Fixup) -> Result<Outcome, &'static str> {
        let mut fixup = *fixup;
        let symbol = self.symbol(fixup.target.symbol());
        let is_code = matches!(fixup.target, Label::Code(..));
        let place = self
            .locate_label(fixup.target)
            .filter(|_| is_code || symbol.kind != SymbolKind::IndirectFunction);
        if place.is_none()
            && symbol.binding.is_local()
            && symbol.definition == Definition::Undefined
        {
            return Err("names a local symbol that is never defined");
        }

        if let Some(minus) = fixup.minus
            && self.symbol(minus.symbol()).definition != Definition::Absolute(0)
        {
            let (base_section, base) = self
                .locate_label(minus)
                .ok_or("subtracts a symbol that is not defined here")?;
            if let Some((section, at)) = place
                && section == base_section
                && (is_code || symbol.binding != Binding::Weak)
            {
                return Outcome::known(
                    fixup.kind,
                    fixup.addend.wrapping_add(at.wrapping_sub(base)),
                );
            }
            if base_section != here {
                return Err("subtracts a symbol of another section");
            }
            // target - base  =>  (target - here) + (here - base)
            fixup.kind = fixup.kind.to_relative().ok_or("cannot be a difference")?;
            fixup.addend = fixup
                .addend
                .wrapping_add(fixup.offset as i64)
                .wrapping_sub(base);
        }

        // The linker may pick another definition of a symbol that is not local.
        let is_near_jump = |section| {
            fixup.kind == FixupKind::X86Jump32
                && section == here
                && symbol.binding == Binding::Global
        };
        let final_place = place
            .filter(|&(section, _)| is_code || symbol.binding.is_local() || is_near_jump(section));
        if let Some((section, at)) = final_place
            && section == here
            && fixup.kind.is_distance()
        {
            let distance = at.wrapping_sub(fixup.offset as i64);
            return Outcome::known(fixup.kind, fixup.addend.wrapping_add(distance));
        }
        let by_section =
            final_place.filter(|&place| is_code || !self.must_name_symbol(&fixup, here, place));
        self.relocation(&fixup, by_section).map(Outcome::Relocation)
    }

    /// Whether a fixup in `here` must name its target, although that has its final place in
    /// `section`. As in GNU as, a difference keeps its symbol even if it subtracts zero.
    #[inline]
    fn must_name_symbol(
        &self,
        fixup: &Fixup,
        here: SectionId,
        (section, at): (SectionId, i64),
    ) -> bool {
        let binding = self.symbol(fixup.target.symbol()).binding;
        let header = &self.sections[section.0 as usize].header;
        // If the linker discards a group, a name lets it report what was referred to.
        let enters_group =
            header.group.is_some() && section != here && binding != Binding::Temporary;
        // The linker finds an entry of a mergeable section by its offset, which an addend would
        // falsify.
        let is_x86_64 = matches!(self.architecture, Architecture::X86_64 | Architecture::X32);
        let is_x86_distance = is_x86_64 && fixup.kind.is_distance();
        let has_addend = fixup.addend != 0
            || fixup.minus.is_some()
            || is_x86_distance
            || fixup.kind == FixupKind::I386GotOffset;
        // GNU as always asks for the GOT entry of the section, which is right only at its start.
        let shares_entry =
            at == 0 && self.architecture == Architecture::AArch64 && fixup.kind.size() > 0;
        fixup.kind.needs_symbol(self.architecture, binding) && !shares_entry
            || enters_group
            || header.flags.contains(SectionFlags::THREAD_LOCAL)
            || header.flags.contains(SectionFlags::MERGEABLE) && has_addend
    }

    /// The relocation for a fixup. It is relative to a section if `by_section` gives the target's
    /// place.
    #[inline]
    fn relocation(
        &self,
        fixup: &Fixup,
        by_section: Option<(SectionId, i64)>,
    ) -> Result<Relocation, &'static str> {
        let symbol = self.symbol(fixup.target.symbol());
        let mut kind = fixup.kind;
        let mut anchor = Anchor::Symbol(fixup.target.symbol());
        let mut addend = fixup.addend;
        if let Some((section, at)) = by_section {
            anchor = Anchor::Section(section);
            addend = addend.wrapping_add(at);
            // As in GNU as, a difference keeps its PLT entry.
            if fixup.minus.is_none() {
                kind = kind.without_plt();
            }
        }
        if let Definition::Absolute(value) = symbol.definition
            && (symbol.binding == Binding::Temporary || value == 0)
        {
            anchor = Anchor::Zero;
            addend = addend.wrapping_add(value);
        }
        let elf_type = kind
            .elf_type(self.architecture)
            .ok_or("has a size that no relocation can fill")?;
        let addend_bits = if self.architecture.has_implicit_addends() && kind.size() > 0 {
            8 * kind.size() as u32
        } else {
            8 * u32::from(self.architecture.address_bytes())
        };
        if !matches!(addend.unbounded_shr(addend_bits), 0 | -1) {
            return Err("is out of range");
        }
        Ok(Relocation {
            offset: fixup.offset,
            elf_type,
            anchor,
            addend,
        })
    }
}
