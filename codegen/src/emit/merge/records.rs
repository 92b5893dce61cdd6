//! Writes a function's [`Records`]: what lies before its code, and its entries in other sections.

use rcc_ir::{AddressList, CodeModel, Initializer, SymbolId};
use rcc_objwriter::{
    self as obj, Atom, Fixup, FixupKind, Label, List, SectionHeader, SectionId, leb128,
};

use super::{Merged, Merger, fault};
use crate::emit::records::Records;
use crate::encoded::object_id;

/// A function's size as LEB128 takes this many bytes, since in text only the assembler knows it.
const COMPACT_SIZE_BYTES: u8 = 5;

/// The entries that one function has in a list.
#[derive(Default)]
struct Entries {
    bytes: Vec<u8>,
    fixups: Vec<Fixup>,
}

impl Entries {
    fn push_address(&mut self, kind: FixupKind, target: Label) -> &mut Fixup {
        let fixup = Fixup::new(self.bytes.len() as u64, kind, target);
        self.bytes.resize(self.bytes.len() + kind.size(), 0);
        self.fixups.push_mut(fixup)
    }

    fn push_numbers(&mut self, list: &AddressList) {
        for &(number, size) in &list.numbers {
            if list.is_compact && size > 1 {
                leb128::push_unsigned(&mut self.bytes, number);
            } else {
                self.bytes.extend(&number.to_le_bytes()[..size.into()]);
            }
        }
    }
}

impl<'a> Merger<'a> {
    /// Writes what lies before a function. Returns the alignment that its code is left with.
    pub(super) fn add_prefix(
        &mut self,
        section: SectionId,
        id: SymbolId,
        records: &Records,
        mut alignment: u64,
    ) -> Merged<u64> {
        let unit = 1 << self.format.instruction_alignment_log2;
        let padding = records.patch_distance.unwrap_or(0) as usize;
        let mut next_alignment = || std::mem::replace(&mut alignment, unit as u64);
        if let Some(Initializer {
            bytes, addresses, ..
        }) = records.prefix.clone()
        {
            if !bytes.len().is_multiple_of(unit) {
                return Err(fault(
                    id,
                    "prefix data must keep the instructions after it aligned",
                ));
            }
            let fixups = self.data_fixups(id, addresses)?;
            self.object
                .append(section, Atom::new(None, next_alignment(), &bytes), fixups)?;
        }
        let header = &records.type_header;
        if self.module.type_checks.are_enabled && self.format.runs_type_headers {
            let alignment = next_alignment();
            let used = header.len() + padding;
            let mut bytes = self.no_operations(used.next_multiple_of(alignment as usize) - used);
            bytes.extend(header);
            let symbol = (!header.is_empty()).then(|| self.header_symbol(id));
            self.object
                .append(section, Atom::new(symbol, alignment, &bytes), [])?;
        } else if !header.is_empty() {
            self.object
                .append(section, Atom::new(None, next_alignment(), header), [])?;
        }
        if padding > 0 {
            let bytes = self.no_operations(padding);
            self.object
                .append(section, Atom::new(None, next_alignment(), &bytes), [])?;
        }
        Ok(alignment)
    }

    /// Tools that patch the padding expect the shortest instructions.
    fn no_operations(&self, length: usize) -> Vec<u8> {
        let unit = 1 << self.format.instruction_alignment_log2;
        let mut bytes = Vec::new();
        for _ in (0..length).step_by(unit) {
            (self.format.write_padding)(&mut bytes, unit);
        }
        bytes
    }

    /// A name for the header, so that tools which check all code see a function there.
    fn header_symbol(&mut self, id: SymbolId) -> obj::SymbolId {
        let function = self.object.symbol(object_id(id));
        let binding = match function.binding {
            obj::Binding::Temporary => obj::Binding::Local,
            other => other,
        };
        let name = [b"__cfi_", &*function.name].concat().into();
        self.object.add_symbol(obj::Symbol {
            name,
            binding,
            kind: obj::SymbolKind::Function,
            ..obj::Symbol::default()
        })
    }

    pub(super) fn add_to_lists(&mut self, id: SymbolId, records: &Records, size: u32) -> Merged {
        let at = |offset| Label::Code(object_id(id), offset);
        if let Some(distance) = records.patch_distance {
            let attributes = &self.module.attributes[self.module.symbols[id].attributes];
            let list = attributes
                .instrumentation
                .patch_section
                .map_or(List::Patches, List::Named);
            let section = self.list_section(list, id);
            self.add_address(section, None, at(0), -i64::from(distance))?;
        }
        if let Some(offset) = records.tracer_call {
            let section = self.list_section(List::TracerCalls, id);
            self.add_address(section, None, at(offset), 0)?;
        }
        let mut traps = Entries::default();
        for &offset in &records.type_traps {
            traps.push_address(FixupKind::Relative32, at(offset));
        }
        self.add_entries(List::TypeTraps, id, traps)?;
        if let Some(bytes) = records.stack_bytes {
            let mut entry = Entries::default();
            entry.push_address(FixupKind::Absolute64, at(0));
            leb128::push_unsigned(&mut entry.bytes, bytes);
            self.add_entries(List::StackSizes, id, entry)?;
        }
        self.add_to_named_lists(id, records, size)
    }

    /// Fills the sections that `!pcsections` names.
    fn add_to_named_lists(&mut self, id: SymbolId, records: &Records, size: u32) -> Merged {
        let at = |offset| Label::Code(object_id(id), offset);
        let distance = match self.placement.options.code_model {
            CodeModel::Medium | CodeModel::Large => FixupKind::Relative64,
            _ => FixupKind::Relative32,
        };
        for list in &records.own_lists {
            let size_kind = match list.is_compact {
                true => FixupKind::PaddedLeb128 {
                    size: COMPACT_SIZE_BYTES,
                },
                false => FixupKind::Absolute32,
            };
            let mut entry = Entries::default();
            entry.push_address(distance, at(0));
            entry.push_address(size_kind, at(size)).minus = Some(at(0));
            entry.push_numbers(list);
            self.add_entries(List::Named(list.section), id, entry)?;
        }
        for list in records
            .instruction_lists
            .iter()
            .filter(|_| !records.listed.is_empty())
        {
            let mut entries = Entries::default();
            for &offset in &records.listed {
                entries.push_address(distance, at(offset));
            }
            entries.push_numbers(list);
            self.add_entries(List::Named(list.section), id, entries)?;
        }
        Ok(())
    }

    fn list_section(&mut self, list: List<'a>, function: SymbolId) -> SectionId {
        self.section(
            SectionHeader::list(list, object_id(function)),
            Some(function),
        )
    }

    fn add_entries(&mut self, list: List<'a>, function: SymbolId, entries: Entries) -> Merged {
        if entries.bytes.is_empty() {
            return Ok(());
        }
        let section = self.list_section(list, function);
        self.object
            .append(section, Atom::new(None, 1, &entries.bytes), entries.fixups)
    }
}
