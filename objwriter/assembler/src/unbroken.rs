//! Stretches of code that padding keeps from crossing a boundary or ending at one.

use crate::Assembler;
use crate::sections::{Content, Place};

/// Instructions with room for padding before them.
#[derive(Clone, Copy, Debug)]
pub struct Unbroken {
    start: Place,
    end: Place,
}

impl Assembler<'_> {
    /// Whether padding may come next. It may not after data or a lone prefix, which can be the
    /// first bytes of the next instruction. This relies on `end_instruction`.
    pub fn may_pad_instruction(&mut self) -> bool {
        let chunk = self.sections.chunk();
        chunk.instruction_end == chunk.size() && !self.sections.is_absolute()
    }

    /// Notes that a whole instruction has been emitted, and adds it to `unbroken`.
    pub fn end_instruction(&mut self, unbroken: Option<&mut Unbroken>) {
        let end = self.sections.place();
        self.sections.chunk().instruction_end = end.offset;
        if let Some(unbroken) = unbroken {
            unbroken.end = end;
        }
    }

    /// Makes room for padding before the next instruction. It stays empty unless `end_unbroken`
    /// follows.
    pub fn begin_unbroken(&mut self, boundary: u32) -> Unbroken {
        // The padding belongs to the line of the instruction.
        self.note_line();
        let start = self.sections.place();
        self.add_fragment(Content::Boundary {
            boundary,
            end: None,
            write_code: self.write_padding,
        });
        Unbroken { start, end: start }
    }

    /// Whether nothing has been emitted since the instructions of `unbroken`.
    pub fn directly_follows(&self, unbroken: Unbroken) -> bool {
        self.sections.place() == unbroken.end
    }

    /// Asks for the padding, and aligns the section so that it has its effect.
    pub fn end_unbroken(&mut self, unbroken: Unbroken) {
        let fragment =
            &mut self.sections.chunk().fragments[unbroken.start.fragments_before as usize];
        let Content::Boundary { boundary, end, .. } = &mut fragment.content else {
            unreachable!("the stretch starts with room for padding");
        };
        *end = Some(unbroken.end);
        let boundary = u64::from(*boundary);
        let section = self.sections.section();
        section.alignment = section.alignment.max(boundary);
    }
}
