//! The directive `.reloc`, which states a relocation outright.

use rcc_objwriter::FixupKind;

use crate::sections::{Fixup, Patch, Place};
use crate::{Assembler, Cursor, Expression, Result, lossy};

impl<'a> Assembler<'a> {
    pub(super) fn relocation(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let at = self.expression(cursor)?;
        cursor.expect(b',')?;
        let name = cursor.word();
        let known = [("BFD_RELOC_NONE", 0)]
            .iter()
            .chain(self.dialect.relocations)
            .find(|(known, _)| known.as_bytes() == name);
        let &(_, code) = known.ok_or_else(|| format!("unknown relocation `{}'", lossy(name)))?;
        let value = if cursor.eat(b',') {
            self.expression(cursor)?
        } else {
            Expression::default()
        };
        let fixup = Fixup {
            place: self.sections.place(),
            patch: Patch::Field(FixupKind::Elf { code, size: 0 }),
            value,
            origin: self.source.origin(),
        };
        match self.stated_place(at, fixup.place) {
            Ok(place) => self.sections.fixups.push(Fixup { place, ..fixup }),
            Err(_) => self.sections.unplaced.push((at, fixup)),
        }
        Ok(())
    }

    /// Places the relocations that were stated before their labels.
    pub(crate) fn place_relocations(&mut self) {
        for (at, fixup) in std::mem::take(&mut self.sections.unplaced) {
            match self.stated_place(at, fixup.place) {
                Ok(place) => self.sections.fixups.push(Fixup { place, ..fixup }),
                Err(problem) => self.report(fixup.origin, true, problem),
            }
        }
    }

    /// A plain number counts from the start of the section in which the directive stands.
    fn stated_place(&self, at: Expression, directive: Place) -> Result<Place> {
        let at = self.simplify(at);
        let (base, addend) = if at.constant().is_some() {
            let section = self.sections.chunks[directive.chunk as usize].section;
            let start = Place {
                chunk: self.sections.all[section].chunks[0].1,
                offset: 0,
                fragments_before: 0,
            };
            (start, 0)
        } else {
            at.symbol()
                .and_then(|symbol| self.symbols[symbol].state.place())
                .ok_or("the place of a relocation must be a label or a number")?
        };
        let offset = at
            .addend
            .saturating_add(addend)
            .saturating_add(base.offset.into());
        let offset = u32::try_from(offset).map_err(|_| "the place is outside the section")?;
        Ok(Place { offset, ..base })
    }
}
