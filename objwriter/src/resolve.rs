//! Fills in the fixups whose value is known, and turns the rest into relocations.

use crate::{
    Architecture, Binding, Definition, Error, Field, Fixup, FixupKind, Label, Object, SectionFlags,
    SectionId, SymbolId, SymbolKind,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Anchor {
    Symbol(SymbolId),
    Section(SectionId),
    /// The addend is the whole address.
    Zero,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub elf_type: u32,
    pub anchor: Anchor,
    pub addend: i64,
}

enum Outcome {
    /// The field holds the value.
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
}

impl Object<'_> {
    /// Where this object's definition of `symbol` lies.
    #[inline]
    pub(crate) fn locate(&self, mut symbol: SymbolId) -> Option<(SectionId, i64)> {
        let mut total = 0i64;
        loop {
            let (base, offset) = match self.symbol(symbol).definition {
                Definition::Piece { section, offset } => {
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

    /// Whether a fixup in `section` can be filled in or left to the linker. All symbols must be
    /// defined by now.
    pub fn check_fixup(&self, section: SectionId, fixup: &Fixup) -> Result<(), &'static str> {
        self.evaluate(section, fixup).map(drop)
    }

    /// Returns the relocations of each section.
    pub(crate) fn resolve(&mut self) -> Result<Vec<Vec<Relocation>>, Error> {
        (0..self.sections.len())
            .map(|index| self.resolve_section(index))
            .collect()
    }

    /// Fills in what [`Self::resolve`] does, but keeps the fixups.
    pub(crate) fn fill_known(&mut self) -> Result<(), Error> {
        for index in 0..self.sections.len() {
            let fixups = std::mem::take(&mut self.sections[index].fixups);
            fixups
                .iter()
                .try_for_each(|fixup| self.resolve_fixup(index, fixup).map(drop))?;
            self.sections[index].fixups = fixups;
        }
        Ok(())
    }

    /// The relocations take over the memory of the fixups.
    fn resolve_section(&mut self, index: usize) -> Result<Vec<Relocation>, Error> {
        let fixups = std::mem::take(&mut self.sections[index].fixups);
        fixups
            .into_iter()
            .filter_map(|fixup| self.resolve_fixup(index, &fixup).transpose())
            .collect()
    }

    #[inline]
    fn resolve_fixup(
        &mut self,
        section: usize,
        fixup: &Fixup,
    ) -> Result<Option<Relocation>, Error> {
        match self
            .evaluate(SectionId(section as u32), fixup)
            .map_err(|problem| self.fault(section, fixup, problem))?
        {
            Outcome::Relocation(relocation) => Ok(Some(relocation)),
            Outcome::Value(field, value) => {
                let place = &mut self.sections[section].bytes[fixup.offset as usize..];
                field
                    .write(place, value)
                    .expect("the range has been checked");
                Ok(None)
            }
        }
    }

    #[cold]
    fn fault(&self, section: usize, fixup: &Fixup, problem: &str) -> Error {
        let extent = self.sections[section]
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
        let Fixup {
            offset,
            mut kind,
            target,
            minus,
            mut addend,
        } = *fixup;
        let symbol = self.symbol(target.symbol());
        let is_code = matches!(target, Label::Code(..));
        let place = self
            .locate_label(target)
            .filter(|_| is_code || symbol.kind != SymbolKind::IndirectFunction);
        if place.is_none()
            && symbol.binding.is_local()
            && symbol.definition == Definition::Undefined
        {
            return Err("names a local symbol that is never defined");
        }

        // Subtracting zero changes no value. But as in GNU as, a difference keeps its PLT entry and
        // its mergeable symbol.
        let is_difference = minus.is_some();
        if let Some(minus) =
            minus.filter(|minus| self.symbol(minus.symbol()).definition != Definition::Absolute(0))
        {
            let (base_section, base) = self
                .locate_label(minus)
                .ok_or("subtracts a symbol that is not defined here")?;
            match place {
                Some((section, at))
                    if section == base_section && (is_code || symbol.binding != Binding::Weak) =>
                {
                    return Outcome::known(kind, addend.wrapping_add(at.wrapping_sub(base)));
                }
                _ if base_section == here => {
                    kind = kind.to_relative().ok_or("cannot be a difference")?;
                    addend = addend.wrapping_add(offset as i64).wrapping_sub(base);
                }
                _ => return Err("subtracts a symbol of another section"),
            }
        }

        let mut anchor = Anchor::Symbol(target.symbol());
        let is_near_jump = |section| {
            kind == FixupKind::X86Jump32 && section == here && symbol.binding == Binding::Global
        };
        if let Some((section, at)) = place
            .filter(|&(section, _)| is_code || symbol.binding.is_local() || is_near_jump(section))
        {
            if section == here && kind.is_distance() {
                return Outcome::known(kind, addend.wrapping_add(at).wrapping_sub(offset as i64));
            }
            // The linker finds an entry of a mergeable section by its offset, which an addend would
            // falsify.
            let header = &self.sections[section.0 as usize].header;
            let flags = header.flags;
            // If the linker discards a group, a name lets it report what was referred to.
            let enters_group =
                header.group.is_some() && section != here && symbol.binding != Binding::Temporary;
            let is_x86_distance = kind.is_distance() && self.architecture == Architecture::X86_64;
            let needs_symbol = kind.needs_symbol(self.architecture, symbol.binding)
                || enters_group
                || flags.contains(SectionFlags::THREAD_LOCAL)
                || (flags.contains(SectionFlags::MERGEABLE)
                    && (addend != 0 || is_difference || is_x86_distance));
            if is_code || !needs_symbol {
                anchor = Anchor::Section(section);
                addend = addend.wrapping_add(at);
                kind = if is_difference {
                    kind
                } else {
                    kind.without_plt()
                };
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
        Ok(Outcome::Relocation(Relocation {
            offset,
            elf_type,
            anchor,
            addend,
        }))
    }
}
