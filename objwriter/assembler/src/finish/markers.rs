//! Turns the marks of code and data into mapping symbols.

use rcc_objwriter::{Binding, Definition, SectionFlags, Symbol, SymbolKind};

use super::Writer;
use crate::mapping::Contents;
use crate::sections::{Content, Place};

impl Writer<'_, '_> {
    pub(super) fn add_mapping_symbols(&mut self, section: usize) {
        let architecture = self.assembler.dialect.architecture;
        let Some((code, data)) = architecture.code_marker().zip(architecture.data_marker()) else {
            return;
        };
        // On such a target, GNU as gives every section a symbol.
        self.object.list_section(self.section_ids[section]);
        let marks = self.marks_in(section);
        let flags = self.assembler.sections.all[section].header.flags;
        let end = self.layouts.size(section);
        for (position, &(offset, contents)) in marks.iter().enumerate() {
            // A mark that covers no bytes is left out.
            if offset != marks.get(position + 1).map_or(end, |next| next.0) {
                self.object.add_symbol(Symbol {
                    name: if contents == Contents::Code {
                        code
                    } else {
                        data
                    }
                    .into(),
                    binding: Binding::Local,
                    kind: if flags.contains(SectionFlags::THREAD_LOCAL) {
                        SymbolKind::ThreadLocal
                    } else {
                        SymbolKind::Unknown
                    },
                    definition: Definition::Atom {
                        section: self.section_ids[section],
                        offset: offset.into(),
                    },
                    ..Symbol::default()
                });
            }
        }
    }

    /// The marks of a section, in order of offset.
    fn marks_in(&self, section: usize) -> Vec<(u32, Contents)> {
        let drafts = &self.assembler.sections;
        let mut marks = drafts.all[section].mapping.marks.clone();
        // Padding in code starts with bytes of data, if it starts where no instruction can.
        let unit = self.assembler.dialect.architecture.instruction_alignment() as u32;
        let mut located = Vec::new();
        for &(number, index) in &drafts.all[section].chunks {
            for (fragment, fragments_before) in
                drafts.chunks[index as usize].fragments.iter().zip(0..)
            {
                let start = Place {
                    chunk: index,
                    offset: fragment.offset,
                    fragments_before,
                };
                let end = Place {
                    fragments_before: fragments_before + 1,
                    ..start
                };
                let from = self.layouts.offset(start);
                let to = self.layouts.offset(end);
                if matches!(fragment.content, Content::Padding { pattern: None, .. })
                    && !(to - from).is_multiple_of(unit)
                {
                    located.push((from, (number, fragments_before, 1), Contents::Data));
                    located.push((
                        from + (to - from) % unit,
                        (number, fragments_before, 2),
                        Contents::Code,
                    ));
                }
            }
            let own = marks.extract_if(.., |(place, _)| place.chunk == index);
            located.extend(own.map(|(place, contents)| {
                (
                    self.layouts.offset(place),
                    (number, place.fragments_before, 0),
                    contents,
                )
            }));
        }
        located.sort_by_key(|&(offset, order, _)| (offset, order));
        located
            .into_iter()
            .map(|(offset, _, contents)| (offset, contents))
            .collect()
    }
}
