//! The absolute section, in which `.struct` and `.offset` lay out the fields of a structure.
//!
//! Its labels are constants, and it has no contents. Statements write to a draft as usual, and
//! after each one the draft is measured and emptied.

use crate::sections::{Content, Section};
use crate::symbols::State;
use crate::{Assembler, Cursor, Result};

impl<'a> Assembler<'a> {
    pub(super) fn enter_absolute_section(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let offset = self.optional_constant(cursor)?.unwrap_or(0);
        let section = self.sections.find(Section {
            name: b"*ABS*",
            ..Section::new(b".bss")
        });
        self.sections.switch(section, 0);
        self.sections.absolute_chunk = Some(self.sections.current);
        self.sections.absolute_offset = offset;
        Ok(())
    }

    /// What a label at the current location is.
    #[inline]
    pub(crate) fn state_of_label(&self) -> State {
        let place = self.sections.place();
        if !self.sections.is_absolute() {
            return State::Label(place);
        }
        let offset = self.sections.absolute_offset;
        State::Equated(offset.wrapping_add(place.offset.into()).into())
    }

    /// Advances the location by what the latest statement has emitted, and discards that.
    #[cold]
    pub(crate) fn drain_absolute_section(&mut self) -> Result<()> {
        let sections = &mut self.sections;
        let own = sections.current;
        let earlier = sections.fixups.iter().rposition(|it| it.place.chunk != own);
        let unfilled = sections
            .fixups
            .split_off(earlier.map_or(0, |last| last + 1));
        sections.section().alignment = 1;
        sections.section().mapping = Default::default();
        let draft = sections.chunk().take();
        let mut offset = sections.absolute_offset;
        for fragment in &draft.fragments {
            offset = match fragment.content {
                Content::Padding {
                    alignment, most, ..
                } => {
                    let padding = offset.wrapping_neg() & i64::from(alignment - 1);
                    offset.wrapping_add(if padding <= most.into() { padding } else { 0 })
                }
                Content::Advance { to, .. } if let Some(to) = to.constant() => to,
                _ => return Err("a size in the absolute section must be known now".into()),
            };
        }
        sections.absolute_offset = offset.wrapping_add(draft.size().into());
        if !unfilled.is_empty() || draft.bytes.iter().any(|&byte| byte != 0) {
            return Err("attempt to store a value in the absolute section".into());
        }
        Ok(())
    }
}
