//! What goes before a function's code, and the notes that describe a whole file.

use rcc_ir::SymbolId;
use rcc_objwriter::{Fixup, FixupKind, Label, Piece, SectionFlags, SectionHeader, SectionId};

use super::{Merged, Merger, data_fixups, fault};
use crate::emit::Code;
use crate::emit::symbols::object_id;

/// `NT_GNU_PROPERTY_TYPE_0`.
const PROPERTY_NOTE: u32 = 5;

impl Merger<'_> {
    /// Writes the data and the padding that lie before a function. Returns the alignment that its code is left with.
    pub(super) fn add_prefix(&mut self, section: SectionId, id: SymbolId, code: &Code) -> Merged<u64> {
        let unit = 1 << self.format.instruction_alignment_log2;
        let (mut bytes, fixups) = match &code.prefix {
            Some(prefix) => (prefix.bytes.clone(), data_fixups(id, prefix)?),
            None => Default::default(),
        };
        if !bytes.len().is_multiple_of(unit) {
            return Err(fault(id, "prefix data must keep the instructions after it aligned"));
        }
        if let Some(distance) = code.patch_distance {
            (0..distance).step_by(unit).for_each(|_| (self.format.write_padding)(&mut bytes, unit));
            let list = self.section(SectionHeader::named("__patchable_function_entries", SectionFlags::DATA), Some(id));
            let start = Fixup::new(0, FixupKind::Absolute64, Label::Symbol(object_id(id)));
            self.object.append(
                list,
                Piece::new(None, 8, &[0; 8]),
                [Fixup { addend: -i64::from(distance), ..start }],
            )?;
        }
        self.object.append(section, Piece::new(None, 1 << code.alignment_log2, &bytes), fixups)?;
        Ok(unit as u64)
    }

    /// Names the producers and the protections, and tells the linker that the stack need not be executable.
    pub(super) fn add_notes(&mut self) -> Merged {
        self.module.producers.iter().for_each(|producer| self.object.add_producer(producer));
        self.section(SectionHeader::named(".note.GNU-stack", SectionFlags::empty()), None);
        if self.module.protections.is_empty() {
            return Ok(());
        }
        let header = [4, 16, PROPERTY_NOTE, u32::from_le_bytes(*b"GNU\0")];
        let property = [self.format.protections_property, 4, self.module.protections.bits(), 0];
        let bytes: Vec<u8> = header.into_iter().chain(property).flat_map(u32::to_le_bytes).collect();
        let section = self.section(SectionHeader::named(".note.gnu.property", SectionFlags::ALLOCATED), None);
        self.object.append(section, Piece::new(None, 8, &bytes), [])
    }
}
