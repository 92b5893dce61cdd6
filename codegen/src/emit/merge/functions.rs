//! Adds a function's code, what goes before it, and its unwind information.

use rcc_ir::{Initializer, SymbolId};
use rcc_objwriter::{
    self as obj, Atom, Definition, Fixup, FrameOptions, Label, Pointer, SectionHeader, SectionId,
};

use super::{Merged, Merger, fault};
use crate::emit::Code;
use crate::emit::symbols::Auxiliary;
use crate::encoded::object_id;

impl<'a> Merger<'a> {
    pub(super) fn add_function(&mut self, id: SymbolId, code: &'a Code) -> Merged {
        let function = object_id(id);
        let auxiliaries = code
            .auxiliaries
            .iter()
            .map(|&auxiliary| self.auxiliary(auxiliary, code));
        let auxiliaries = auxiliaries.collect::<Merged<Vec<_>>>()?;
        let first_auxiliary = self.module.symbols.len();
        let fixups = code.fixups.iter().map(|&fixup| {
            match (fixup.target.symbol().0 as usize).checked_sub(first_auxiliary) {
                Some(position) => Fixup {
                    target: Label::Symbol(auxiliaries[position]),
                    ..fixup
                },
                None => fixup,
            }
        });
        let section = self.section(self.placement.function(id, code.section_prefix), Some(id));
        let has_prefix = code.prefix.is_some() || code.patch_distance.is_some();
        let alignment = if has_prefix {
            self.add_prefix(section, id, code)?
        } else {
            1 << code.alignment_log2
        };
        let atom = Atom::new(Some(function), alignment, &code.bytes);
        self.object.append(
            section,
            Atom {
                listing: code.listing.as_deref(),
                ..atom
            },
            fixups,
        )?;
        for &(label, offset) in &code.labels {
            self.object.symbol_mut(object_id(label)).definition =
                Definition::Code { function, offset };
        }
        self.add_unwind(id, code)
    }

    fn add_unwind(&mut self, id: SymbolId, code: &Code) -> Merged {
        let mut options = FrameOptions {
            uses_second_key: code.uses_second_key,
            ..FrameOptions::default()
        };
        if let Some(handlers) = &code.handlers {
            let routine = self.auxiliary(Auxiliary::Personality(handlers.personality), code)?;
            let table = self.auxiliary(Auxiliary::Handlers(id), code)?;
            options.personality = Some(Pointer {
                encoding: obj::INDIRECT_ENCODING,
                target: routine,
            });
            options.language_data = Some(Pointer {
                encoding: obj::TABLE_ENCODING,
                target: table,
            });
        }
        if let Some(program) = &code.unwind {
            self.frames
                .add_function(options, object_id(id), code.bytes.len() as u32, program);
        }
        Ok(())
    }

    /// Writes the data and the padding that lie before a function. Returns the alignment that its
    /// code is left with.
    fn add_prefix(&mut self, section: SectionId, id: SymbolId, code: &Code) -> Merged<u64> {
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
            for _ in (0..distance).step_by(unit) {
                (self.format.write_padding)(&mut bytes, unit);
            }
            self.list_patch(id, distance)?;
        }
        self.object.append(
            section,
            Atom::new(None, 1 << code.alignment_log2, &bytes),
            fixups,
        )?;
        Ok(unit as u64)
    }

    /// Lists where a function's padding starts, for tools that patch it.
    fn list_patch(&mut self, id: SymbolId, distance: u32) -> Merged {
        let attributes = &self.module.attributes[self.module.symbols[id].attributes];
        let stated = attributes.instrumentation.patch_section;
        let list = self.section(
            SectionHeader::patchable_entry(object_id(id), stated),
            Some(id),
        );
        self.add_address(
            list,
            None,
            Label::Code(object_id(id), 0),
            -i64::from(distance),
        )
    }
}
