//! Notes where code and data begin within a section. AArch64 marks these places with the mapping
//! symbols `$x` and `$d`, which disassemblers and the linker's errata workarounds rely on. They are
//! put exactly where GNU as puts them.

use crate::Assembler;
use crate::sections::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Code,
    Data,
}

/// The marks of one section.
#[derive(Default)]
pub struct Mapping {
    latest: Option<Contents>,
    pub marks: Vec<(Place, Contents)>,
}

impl Assembler<'_> {
    #[inline]
    fn has_mapping_symbols(&self) -> bool {
        self.dialect.architecture.code_marker().is_some()
    }

    fn mark(&mut self, contents: Contents) {
        let place = self.sections.place();
        let mapping = &mut self.sections.section().mapping;
        if mapping.latest.replace(contents) != Some(contents) {
            mapping.marks.push((place, contents));
        }
    }

    /// Notes that data comes next. A section of nothing but data needs no mark.
    #[inline(always)]
    pub(crate) fn note_data(&mut self) {
        if self.has_mapping_symbols() {
            let section = self.sections.section();
            if section
                .mapping
                .latest
                .map_or(section.is_code(), |latest| latest == Contents::Code)
            {
                self.mark(Contents::Data);
            }
        }
    }

    /// Notes that a fill or padding comes next. That is marked in every section but those of debug
    /// information.
    pub(crate) fn note_filler(&mut self, contents: Contents) {
        if self.has_mapping_symbols() && !self.sections.section().header.name.starts_with(b".debug")
        {
            self.mark(contents);
        }
    }

    /// A subsection ends as if with padding.
    pub(crate) fn mark_ends_of_subsections(&mut self) {
        for section in 0..self.sections.all.len() {
            for position in 0..self.sections.all[section].chunks.len() {
                self.sections.current = self.sections.all[section].chunks[position].1;
                self.note_filler(if self.sections.all[section].is_code() {
                    Contents::Code
                } else {
                    Contents::Data
                });
            }
        }
    }

    /// A target with aligned instructions calls this before each one, and before the instruction
    /// uses the current location.
    #[inline]
    pub fn align_for_instruction(&mut self) {
        let alignment = self.dialect.architecture.instruction_alignment();
        let section = self.sections.section();
        section.alignment = section.alignment.max(alignment);
        match section.mapping.latest {
            Some(Contents::Code) => {}
            Some(Contents::Data) if section.is_code() => {
                self.align(alignment as u32, alignment as u32 - 1, None)
            }
            _ => self.begin_code(),
        }
    }

    fn begin_code(&mut self) {
        if !self.has_mapping_symbols() {
            return;
        }
        let start = Place {
            chunk: self.sections.section().chunks[0].1,
            offset: 0,
            fragments_before: 0,
        };
        if self.sections.section().mapping.latest.is_none() && self.sections.place() != start {
            self.sections
                .section()
                .mapping
                .marks
                .push((start, Contents::Data));
        }
        self.mark(Contents::Code);
    }
}
