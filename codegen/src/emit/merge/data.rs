//! Adds variables and the lists of constructors, and turns the addresses in data into fixups.

use rcc_ir::{DataAddress, Initializer, Linkage, Module, Structor, SymbolId, SymbolKind};
use rcc_objwriter::{
    self as obj, Architecture, Atom, Contents, Definition, Fixup, FixupKind, Label, SectionHeader,
};

use super::{Merged, Merger, fault};

use crate::emit::placement::is_zero;
use crate::emit::symbols::template_name;
use crate::encoded::object_id;

impl<'a> Merger<'a> {
    pub(super) fn add_variable(&mut self, id: SymbolId, initializer: Initializer) -> Merged {
        let symbol = &self.module.symbols[id];
        let alignment = symbol.alignment.max(1).into();
        if symbol.thread_local.is_some() && self.module.emulates_thread_locals {
            return self.add_emulation_record(id, initializer);
        }
        if symbol.linkage == Linkage::Common
            && symbol.thread_local.is_none()
            && symbol.section.is_none()
        {
            let common = self.object.symbol_mut(object_id(id));
            common.definition = Definition::Common { alignment };
            common.size = symbol.size.max(1);
            return Ok(());
        }
        let header = self.placement.variable(id, &initializer);
        let fixups = self.data_fixups(id, initializer.addresses)?;
        // A mergeable section must be made of whole entries.
        let alignment = alignment.max(header.entry_size.into());
        let section = self.section(header, Some(id));
        let atom = Atom {
            size: symbol.size,
            ..Atom::new(Some(object_id(id)), alignment, &initializer.bytes)
        };
        self.object.append(section, atom, fixups)
    }

    /// The runtime allocates each instance by the size and the alignment in this record, and fills
    /// it from the template unless it is all zeros. The third word is the runtime's own.
    fn add_emulation_record(&mut self, id: SymbolId, initializer: Initializer) -> Merged {
        const WORD: u64 = 8;
        let symbol = &self.module.symbols[id];
        let alignment = symbol.alignment.max(1).into();
        let mut fixup = None;
        if !is_zero(&initializer) {
            let template = self
                .object
                .add_symbol(obj::Symbol::temporary(template_name(id)));
            let section = self.section(self.placement.template(id, &initializer), Some(id));
            let atom = Atom {
                size: symbol.size,
                ..Atom::new(Some(template), alignment, &initializer.bytes)
            };
            let fixups = self.data_fixups(id, initializer.addresses)?;
            self.object.append(section, atom, fixups)?;
            fixup = Some(Fixup::new(
                3 * WORD,
                FixupKind::Absolute64,
                Label::Symbol(template),
            ));
        }
        let words = [symbol.size, alignment, 0, 0].map(u64::to_le_bytes);
        let section = self.section(self.placement.emulation_record(id), Some(id));
        self.object.append(
            section,
            Atom::new(Some(object_id(id)), WORD, words.as_flattened()),
            fixup,
        )
    }

    pub(super) fn add_structors(&mut self, contents: Contents, structors: &[Structor]) -> Merged {
        for structor in structors {
            // The object that defines the key also runs its constructor.
            if structor
                .key
                .is_none_or(|key| self.module.symbols[key].is_defined)
            {
                let header = SectionHeader::prioritized(contents, structor.priority);
                let section = self.section(header, structor.key);
                self.add_address(
                    section,
                    None,
                    Label::Symbol(object_id(structor.function)),
                    0,
                )?;
            }
        }
        Ok(())
    }

    /// The fixups of a variable, or of the data before a function.
    pub(super) fn data_fixups(
        &self,
        id: SymbolId,
        addresses: Vec<DataAddress>,
    ) -> Merged<impl Iterator<Item = Fixup> + use<'a>> {
        if addresses
            .iter()
            .any(|address| FixupKind::absolute(address.size).is_none())
        {
            return Err(fault(id, "an address must take 1, 2, 4 or 8 bytes"));
        }
        let module = self.module;
        let architecture = self.format.architecture;
        Ok(drain_and_shrink(addresses).map(move |address| {
            plt_fixup(module, architecture, id, &address).unwrap_or_else(|| absolute_fixup(address))
        }))
    }
}

/// Gives the memory of a long list back while its items are taken, so that it is never held whole
/// beside its copy.
fn drain_and_shrink<T>(mut items: Vec<T>) -> impl Iterator<Item = T> {
    const LEAST_CAPACITY: usize = 1 << 16;
    items.reverse();
    std::iter::from_fn(move || {
        if items.capacity() > LEAST_CAPACITY.max(2 * items.len()) {
            items.shrink_to_fit();
        }
        items.pop()
    })
}

fn absolute_fixup(address: DataAddress) -> Fixup {
    let label = |symbol| Label::Symbol(object_id(symbol));
    Fixup {
        offset: address.offset,
        kind: FixupKind::absolute(address.size).expect("the sizes have been checked"),
        target: label(address.symbol),
        minus: address.minus.map(label),
        addend: address.addend,
    }
}

/// The fixup for the distance from a place in `variable` to a function that may lie in another
/// library.
fn plt_fixup(
    module: &Module,
    architecture: Architecture,
    variable: SymbolId,
    address: &DataAddress,
) -> Option<Fixup> {
    let (base, base_offset) = module.underlying(address.minus.filter(|_| address.allows_stub)?)?;
    let is_local = matches!(
        module.symbols[address.symbol].linkage,
        Linkage::Private | Linkage::Internal
    );
    let is_variable = module.symbols[variable].kind == SymbolKind::Variable;
    let target = Label::Symbol(object_id(address.symbol));
    (base == variable && is_variable && address.size == 4 && !is_local).then(|| Fixup {
        addend: address
            .addend
            .wrapping_add(address.offset as i64)
            .wrapping_sub(base_offset),
        ..Fixup::new(
            address.offset,
            FixupKind::plt_distance(architecture),
            target,
        )
    })
}
