//! Carries the assembler's symbols over to the object.

use rcc_objwriter::{Binding, Definition, FixupKind, SectionFlags, Symbol, SymbolId, SymbolKind};

use super::Writer;
use crate::Result;
use crate::symbols::{State, SymbolIndex};

impl<'a> Writer<'a, '_> {
    /// A number for a symbol, before sections exist to define it in.
    pub(super) fn reserve_symbol(&mut self, symbol: SymbolIndex) -> SymbolId {
        *self.symbol_ids[symbol.0 as usize].get_or_insert_with(|| self.object.add_symbol(Symbol::default()))
    }

    /// The symbol for a fixup of this kind.
    #[inline]
    pub(super) fn symbol_id(&mut self, symbol: SymbolIndex, kind: FixupKind) -> SymbolId {
        let id = self.symbol_ids[symbol.0 as usize].unwrap_or_else(|| self.declare(symbol));
        // Linkers insist that a thread-local be known as one wherever it is used.
        if kind.is_thread_local(self.assembler.dialect.architecture) {
            self.object.symbol_mut(id).kind = SymbolKind::ThreadLocal;
        }
        id
    }

    pub(super) fn label_at(&mut self, section: usize, offset: u32) -> SymbolId {
        let definition = Definition::Piece { section: self.section_ids[section], offset: offset.into() };
        self.object.add_symbol(Symbol { definition, ..Symbol::default() })
    }

    pub(super) fn absolute_zero(&mut self) -> SymbolId {
        self.object.add_symbol(Symbol { definition: Definition::Absolute(0), ..Symbol::default() })
    }

    fn is_temporary(&self, name: &[u8]) -> bool {
        name.is_empty() || name.starts_with(b".L") && !self.assembler.options.keep_temporaries
    }

    pub(super) fn declare_symbols(&mut self) {
        let symbols = &self.assembler.symbols;
        for (index, entry) in (0..).map(SymbolIndex).zip(&symbols.all) {
            let is_listed = !entry.is_superseded && (entry.binding.is_some() || !self.is_temporary(entry.name));
            if is_listed || self.symbol_ids[index.0 as usize].is_some() {
                self.declare(index);
            }
        }
        for &(symbol, size, origin) in &symbols.sizes {
            let outcome = self.set_size(symbol, size);
            self.note(origin, outcome);
        }
        self.inherit_from_targets();
        for &target in &symbols.weak_targets {
            if let (State::Undefined, None, false) =
                (symbols[target].state, symbols[target].binding, symbols[target].is_referenced)
            {
                let id = self.symbol_id(target, FixupKind::Absolute64);
                self.object.symbol_mut(id).binding = Binding::Weak;
            }
        }
        symbols.versions.iter().for_each(|&(symbol, name, replaces)| self.add_version(symbol, name, replaces));
    }

    fn set_size(&mut self, symbol: SymbolIndex, size: crate::Expression) -> Result<()> {
        let (id, size) = (self.symbol_id(symbol, FixupKind::Absolute64), self.layouts.constant(size)?);
        self.object.symbol_mut(id).size = size as u64;
        Ok(())
    }

    fn declare(&mut self, symbol: SymbolIndex) -> SymbolId {
        let (entry, sections) = (&self.assembler.symbols[symbol], &self.assembler.sections.all);
        let (mut kind, mut size) = (entry.kind, 0);
        let definition = match (self.layouts.locate(symbol), entry.state) {
            (Some((section, offset)), _) => {
                if sections[section].header.flags.contains(SectionFlags::THREAD_LOCAL) {
                    kind = SymbolKind::ThreadLocal;
                }
                Definition::Piece { section: self.section_ids[section], offset: offset.into() }
            }
            (_, State::Common { size: bytes, alignment }) => {
                size = bytes;
                Definition::Common { alignment }
            }
            (_, State::Undefined) if entry.binding == Some(Binding::Global) => Definition::Declared,
            (_, State::Undefined) => Definition::Undefined,
            _ => self.layouts.constant(symbol.into()).map_or(Definition::Undefined, Definition::Absolute),
        };
        let is_signature = || self.symbol_ids[symbol.0 as usize].is_some() && !entry.is_referenced;
        let binding = entry.binding.unwrap_or_else(|| match definition {
            _ if self.is_temporary(entry.name) => Binding::Temporary,
            Definition::Undefined if is_signature() => Binding::Local,
            Definition::Undefined | Definition::Common { .. } => Binding::Global,
            _ => Binding::Local,
        });
        let mut declared = Symbol {
            name: entry.name.into(),
            binding,
            kind,
            visibility: entry.visibility,
            definition,
            size,
            is_variant_pcs: entry.is_variant_pcs,
        };
        // The name of a section stands for its start.
        if definition == Definition::Undefined
            && entry.name.starts_with(b".")
            && let Some(section) = sections.iter().position(|section| section.header.name == entry.name)
        {
            (declared.binding, declared.definition) =
                (Binding::Temporary, Definition::Piece { section: self.section_ids[section], offset: 0 });
        }
        let id = self.reserve_symbol(symbol);
        *self.object.symbol_mut(id) = declared;
        id
    }

    /// Another name for a symbol has its type and size, unless it states its own.
    fn inherit_from_targets(&mut self) {
        for (entry, id) in self.assembler.symbols.all.iter().zip(&self.symbol_ids) {
            let State::Equated { value, .. } = entry.state else { continue };
            let Some((alias, target)) = id.zip(value.symbol().and_then(|target| self.symbol_ids[target.0 as usize]))
            else {
                continue;
            };
            let &Symbol { kind, size, .. } = self.object.symbol(target);
            let alias = self.object.symbol_mut(alias);
            alias.kind = if alias.kind == SymbolKind::Unknown { kind } else { alias.kind };
            alias.size = if alias.size == 0 { size } else { alias.size };
        }
    }

    /// A definition gains the versioned name; a reference takes it. `@@@` is `@@` for the one and `@` for the other.
    fn add_version(&mut self, symbol: SymbolIndex, name: &'a [u8], replaces: bool) {
        let id = self.symbol_id(symbol, FixupKind::Absolute64);
        let mut versioned = Symbol { name: name.into(), ..self.object.symbol(id).clone() };
        let is_defined = !matches!(versioned.definition, Definition::Undefined | Definition::Declared);
        let triple = memchr::memmem::find(name, b"@@@");
        if let Some(start) = triple {
            versioned.name.to_mut().drain(start..start + if is_defined { 1 } else { 2 });
        }
        if replaces || triple.is_some() || !is_defined {
            *self.object.symbol_mut(id) = versioned;
        } else {
            self.object.add_symbol(versioned);
        }
    }
}
