//! Defines aliases and indirect functions, once the symbols that they point to are in place.

use rcc_ir::{Linkage, SymbolId, SymbolKind};
use rcc_objwriter::{self as obj, Definition};

use super::{Merged, Merger, fault};

use crate::encoded::object_id;

impl Merger<'_> {
    /// What `alias` stands for, given that it points at `target`.
    pub(super) fn alias_target(
        &self,
        alias: SymbolId,
        target: SymbolId,
    ) -> Merged<(obj::SymbolId, i64)> {
        let underlying = self.module.underlying(target);
        let (id, offset) = underlying.ok_or_else(|| fault(alias, "aliases form a cycle"))?;
        let symbol = &self.module.symbols[id];
        if !symbol.is_defined || symbol.linkage == Linkage::Common {
            return Err(fault(
                alias,
                "an alias or an ifunc must point to a definition",
            ));
        }
        Ok((object_id(id), offset))
    }

    /// Defines `id` if it is an alias or an indirect function.
    pub(super) fn define_alias(&mut self, id: SymbolId) -> Merged {
        let symbol = &self.module.symbols[id];
        match symbol.kind {
            SymbolKind::Alias { .. } if symbol.is_defined => self.define_plain_alias(id),
            SymbolKind::Absolute { address } => {
                self.object.symbol_mut(object_id(id)).definition = Definition::Absolute(address);
                Ok(())
            }
            SymbolKind::IndirectFunction { resolver } if symbol.is_defined => {
                self.define_indirect_function(id, resolver)
            }
            _ => Ok(()),
        }
    }

    fn define_plain_alias(&mut self, id: SymbolId) -> Merged {
        let (mut target, offset) = self.alias_target(id, id)?;
        let obj::Symbol { kind, size, .. } = *self.object.symbol(target);
        // An indirect function is itself an alias of its resolver, and aliases cannot be chained.
        if let SymbolKind::IndirectFunction { resolver } =
            self.module.symbols[SymbolId(target.0)].kind
        {
            (target, _) = self.resolver(id, resolver)?;
        }
        let alias = self.object.symbol_mut(object_id(id));
        alias.definition = Definition::Alias { target, offset };
        alias.kind = kind;
        alias.size = match kind {
            obj::SymbolKind::Function => size,
            _ => self.module.symbols[id].size,
        };
        Ok(())
    }

    fn define_indirect_function(&mut self, id: SymbolId, resolver: SymbolId) -> Merged {
        let (target, offset) = self.resolver(id, resolver)?;
        let size = self.object.symbol(target).size;
        let function = self.object.symbol_mut(object_id(id));
        function.definition = Definition::Alias { target, offset };
        function.kind = obj::SymbolKind::IndirectFunction;
        function.size = size;
        Ok(())
    }

    fn resolver(&self, id: SymbolId, resolver: SymbolId) -> Merged<(obj::SymbolId, i64)> {
        let (target, offset) = self.alias_target(id, resolver)?;
        let is_function = self.object.symbol(target).kind == obj::SymbolKind::Function;
        if is_function {
            Ok((target, offset))
        } else {
            Err(fault(id, "the resolver of an ifunc must be a function"))
        }
    }
}
