//! The sections that describe a whole file to the linker and to people.

use rcc_objwriter::{Atom, Fixup, FixupKind, Label, SectionFlags, SectionHeader, SectionKind};

use super::{Merged, Merger};
use crate::emit::PRODUCER;
use crate::encoded::object_id;

/// `NT_GNU_PROPERTY_TYPE_0`.
const PROPERTY_NOTE: u32 = 5;

/// The types of the sections that LLVM's linker reads.
const LINKER_OPTIONS: SectionKind = SectionKind::Other(0x6fff_4c01);
const DEPENDENT_LIBRARIES: SectionKind = SectionKind::Other(0x6fff_4c04);
const CALL_GRAPH_PROFILE: SectionKind = SectionKind::Other(0x6fff_4c09);

impl<'a> Merger<'a> {
    pub(super) fn add_notes(&mut self) -> Merged {
        let module = self.module;
        module
            .producers
            .iter()
            .for_each(|producer| self.object.add_producer(producer));
        self.object.add_producer(PRODUCER.as_bytes());

        let strings = |name| SectionHeader::named(name, SectionFlags::STRINGS).mergeable(1);
        self.add_strings(strings(".GCC.command.line"), &[0], &module.command_lines)?;
        let libraries = SectionHeader {
            kind: DEPENDENT_LIBRARIES,
            ..strings(".deplibs")
        };
        self.add_strings(libraries, &[], &module.dependent_libraries)?;
        let options = SectionHeader::named(".linker-options", SectionFlags::EXCLUDED);
        self.add_strings(
            SectionHeader {
                kind: LINKER_OPTIONS,
                ..options
            },
            &[],
            &module.linker_options,
        )?;
        self.add_call_graph_profile()?;

        // This tells the linker that the stack need not be executable.
        self.section(
            SectionHeader::named(".note.GNU-stack", SectionFlags::empty()),
            None,
        );
        self.add_protections()
    }

    /// Adds a section that holds `opening` and then each string with a zero after it, unless there
    /// are no strings.
    fn add_strings(
        &mut self,
        header: SectionHeader<'a>,
        opening: &[u8],
        strings: &[Box<[u8]>],
    ) -> Merged {
        if strings.is_empty() {
            return Ok(());
        }
        let terminated = strings.iter().flat_map(|string| string.iter().chain(&[0]));
        let bytes: Vec<u8> = opening.iter().chain(terminated).copied().collect();
        let section = self.section(header, None);
        self.object.append(section, Atom::new(None, 1, &bytes), [])
    }

    /// Each entry is a count, with two relocations that only name the caller and the callee.
    fn add_call_graph_profile(&mut self) -> Merged {
        for call in &self.module.call_counts {
            // The linker checks the size of an entry, which text can state only for a mergeable
            // section.
            let header = SectionHeader::named(".llvm.call-graph-profile", SectionFlags::EXCLUDED)
                .mergeable(8);
            let section = self.section(
                SectionHeader {
                    kind: CALL_GRAPH_PROFILE,
                    ..header
                },
                None,
            );
            let ends = [call.caller, call.callee]
                .map(|it| Fixup::new(0, FixupKind::MENTION, Label::Symbol(object_id(it))));
            self.object
                .append(section, Atom::new(None, 1, &call.count.to_le_bytes()), ends)?;
        }
        Ok(())
    }

    fn add_protections(&mut self) -> Merged {
        if self.module.protections.is_empty() {
            return Ok(());
        }
        let header = [4, 16, PROPERTY_NOTE, u32::from_le_bytes(*b"GNU\0")];
        let property = [
            self.format.protections_property,
            4,
            self.module.protections.bits(),
            0,
        ];
        let bytes: Vec<u8> = header
            .into_iter()
            .chain(property)
            .flat_map(u32::to_le_bytes)
            .collect();
        let section = self.section(
            SectionHeader::named(".note.gnu.property", SectionFlags::ALLOCATED),
            None,
        );
        self.object.append(section, Atom::new(None, 8, &bytes), [])
    }
}
