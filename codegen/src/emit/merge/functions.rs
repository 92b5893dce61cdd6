//! Adds a function's code, the thunks that it calls, and its unwind information.

use rcc_ir::SymbolId;
use rcc_objwriter::{
    self as obj, Atom, Contents, Definition, Fixup, FrameOptions, Label, Pointer, SectionHeader,
};

use super::{Merged, Merger};
use crate::emit::Code;
use crate::emit::symbols::Auxiliary;
use crate::emit::thunks::Thunk;
use crate::encoded::object_id;

impl<'a> Merger<'a> {
    pub(super) fn add_function(&mut self, id: SymbolId, code: &mut Code) -> Merged {
        let function = object_id(id);
        self.runs_stack |= code.makes_trampolines;
        self.batches.extend(code.debug.take().map(|batch| *batch));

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
        let mut alignment = 1 << code.alignment_log2;
        if let Some(records) = &code.records {
            alignment = self.add_prefix(section, id, records, alignment)?;
        }
        let atom = Atom::new(Some(function), alignment, &code.bytes);
        self.object.append(
            section,
            Atom {
                listing: code.listing.take(),
                ..atom
            },
            fixups,
        )?;
        for &(label, offset) in &code.labels {
            self.object.symbol_mut(object_id(label)).definition =
                Definition::Code { function, offset };
        }
        if let Some(records) = &code.records {
            self.add_to_lists(id, records, code.bytes.len() as u32)?;
        }
        for thunk in std::mem::take(&mut code.thunks) {
            self.add_thunk(thunk, code)?;
        }
        self.add_unwind(id, code)
    }

    /// Does nothing if the thunk is there already, or if the module defines it.
    fn add_thunk(&mut self, thunk: Thunk, caller: &Code) -> Merged {
        let id = self.auxiliary(Auxiliary::Runtime(thunk.name), caller)?;
        let is_of_module = self
            .module
            .symbols
            .raw
            .get(id.0 as usize)
            .is_some_and(|it| it.is_defined);
        let symbol = self.object.symbol_mut(id);
        if is_of_module || symbol.kind == obj::SymbolKind::Function {
            return Ok(());
        }
        symbol.kind = obj::SymbolKind::Function;
        let is_shared = thunk.place.is_shared;
        (symbol.binding, symbol.visibility) = match is_shared {
            true => (obj::Binding::Weak, obj::Visibility::Hidden),
            false => (obj::Binding::Local, obj::Visibility::Default),
        };
        let mut fixups = Vec::new();
        for &(fixup, routine) in &thunk.fixups {
            let target = Label::Symbol(self.auxiliary(Auxiliary::Runtime(routine), caller)?);
            fixups.push(Fixup {
                addend: fixup.bias.into(),
                ..Fixup::new(fixup.offset.into(), fixup.kind, target)
            });
        }
        let suffix = thunk.place.section_prefix.unwrap_or(thunk.name);
        let header = SectionHeader {
            group: is_shared.then(|| self.object.add_group(id, true)),
            ..SectionHeader::standard(Contents::Code).subsection(suffix.as_bytes())
        };
        let section = self.object.section(header);
        let atom = Atom {
            listing: Some(thunk.listing.into()),
            ..Atom::new(Some(id), 1 << thunk.place.alignment_log2, &thunk.bytes)
        };
        self.object.append(section, atom, fixups)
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
        self.frames.serve(code.unwinder);
        if let Some(program) = &code.unwind {
            self.frames
                .add_function(options, object_id(id), code.bytes.len() as u32, program);
        }
        Ok(())
    }
}
