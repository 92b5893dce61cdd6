//! Turns the addresses in data into fixups.

use rcc_ir::{DataAddress, Linkage, Module, SymbolId, SymbolKind};
use rcc_objwriter::{Architecture, Fixup, FixupKind, Label};

use super::{Merged, Merger, fault};
use crate::emit::symbols;
use crate::encoded::object_id;

impl<'a> Merger<'a> {
    /// Those of a variable, or of the data before a function.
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

fn absolute_fixup(
    DataAddress {
        offset,
        size,
        symbol,
        minus,
        addend,
        ..
    }: DataAddress,
) -> Fixup {
    let label = |symbol| Label::Symbol(object_id(symbol));
    let kind = FixupKind::absolute(size).expect("the sizes have been checked");
    Fixup {
        offset,
        kind,
        target: label(symbol),
        minus: minus.map(label),
        addend,
    }
}

/// For the distance from a place in `variable` to a function that may lie in another library.
fn plt_fixup(
    module: &Module,
    architecture: Architecture,
    variable: SymbolId,
    address: &DataAddress,
) -> Option<Fixup> {
    let (base, base_offset) =
        symbols::underlying(module, address.minus.filter(|_| address.allows_stub)?)?;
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
