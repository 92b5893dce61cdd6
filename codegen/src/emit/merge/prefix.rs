//! What goes before a function's code.

use rcc_ir::{Initializer, SymbolId};
use rcc_objwriter::{Atom, Fixup, FixupKind, Label, SectionFlags, SectionHeader, SectionId};

use super::{Merged, Merger, fault};
use crate::emit::Code;
use crate::encoded::object_id;

impl Merger<'_> {
    /// Writes the data and the padding that lie before a function. Returns the alignment that its
    /// code is left with.
    pub(super) fn add_prefix(
        &mut self,
        section: SectionId,
        id: SymbolId,
        code: &Code,
    ) -> Merged<u64> {
        let unit = 1 << self.format.instruction_alignment_log2;
        let Initializer {
            mut bytes,
            addresses,
            ..
        } = code.prefix.as_deref().cloned().unwrap_or_default();
        let fixups = self.data_fixups(id, addresses)?;
        if !bytes.len().is_multiple_of(unit) {
            return Err(fault(
                id,
                "prefix data must keep the instructions after it aligned",
            ));
        }
        if let Some(distance) = code.patch_distance {
            (0..distance)
                .step_by(unit)
                .for_each(|_| (self.format.write_padding)(&mut bytes, unit));
            self.list_patch(id, distance)?;
        }
        self.object.append(
            section,
            Atom::new(None, 1 << code.alignment_log2, &bytes),
            fixups,
        )?;
        Ok(unit as u64)
    }

    /// Notes where a function's padding starts. The entry goes when the linker drops the function.
    fn list_patch(&mut self, id: SymbolId, distance: u32) -> Merged {
        let stated = self.module.attributes[self.module.symbols[id].attributes]
            .instrumentation
            .patch_section;
        let flags = SectionFlags::DATA | SectionFlags::LINK_ORDER;
        let header = SectionHeader::named(stated.unwrap_or("__patchable_function_entries"), flags);
        let list = self.section(
            SectionHeader {
                linked_to: Some(object_id(id)),
                ..header
            },
            Some(id),
        );
        let function = Fixup::new(0, FixupKind::Absolute64, Label::Code(object_id(id), 0));
        self.object.append(
            list,
            Atom::new(None, 8, &[0; 8]),
            [Fixup {
                addend: -i64::from(distance),
                ..function
            }],
        )
    }
}
