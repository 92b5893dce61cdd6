//! Carries the assembler's symbols over to the object.

use rcc_objwriter::{
    Binding, Definition, FixupKind, SectionFlags, Symbol, SymbolId, SymbolKind, Visibility,
};
use rustc_hash::FxHashSet;

use super::Writer;
use crate::Expression;
use crate::expression::MAX_EXPRESSION_DEPTH;
use crate::symbols::{self, PlainName, State, SymbolIndex};

impl<'a> Writer<'a, '_> {
    /// Gives a symbol its id in the object, before the sections exist that could define it.
    pub(super) fn reserve_symbol(&mut self, symbol: SymbolIndex) -> SymbolId {
        *self.symbol_ids[symbol.0 as usize]
            .get_or_insert_with(|| self.object.add_symbol(Symbol::default()))
    }

    /// The object's symbol, for use in a fixup of this kind.
    #[inline]
    pub(super) fn symbol_id(&mut self, symbol: SymbolIndex, kind: FixupKind) -> SymbolId {
        let id = self.symbol_ids[symbol.0 as usize].unwrap_or_else(|| self.declare(symbol));
        // Linkers insist that a thread-local be known as one wherever it is used.
        if kind.is_thread_local(self.assembler.dialect.architecture) {
            self.object.symbol_mut(id).kind = SymbolKind::ThreadLocal;
        }
        id
    }

    pub(super) fn label_at(&mut self, section: usize, offset: i64) -> SymbolId {
        let definition = Definition::Atom {
            section: self.section_ids[section],
            offset: offset as u64,
        };
        self.object.add_symbol(Symbol {
            definition,
            ..Symbol::default()
        })
    }

    pub(super) fn absolute_zero(&mut self) -> SymbolId {
        self.object.add_symbol(Symbol {
            definition: Definition::Absolute(0),
            ..Symbol::default()
        })
    }

    fn is_temporary(&self, symbol: &symbols::Symbol) -> bool {
        let is_hidden = symbol.name.starts_with(b".L") && !self.assembler.options.keep_temporaries;
        symbol.name.is_empty() || symbol.is_section || is_hidden
    }

    /// Whether `target` is not local, so that a jump to it goes through the procedure linkage
    /// table.
    pub(super) fn may_be_interposed(&self, target: Expression) -> bool {
        let symbols = &self.assembler.symbols;
        let is_exported = target
            .symbol()
            .is_some_and(|symbol| symbols[symbol].is_exported());
        let base = self
            .layouts
            .evaluate(target)
            .ok()
            .and_then(|value| value.plus);
        is_exported || base.is_some_and(|symbol| matches!(symbols[symbol].state, State::Undefined))
    }

    pub(super) fn declare_symbols(&mut self) {
        let symbols = &self.assembler.symbols;
        for (index, entry) in (0..).map(SymbolIndex).zip(&symbols.all) {
            let is_listed =
                !entry.is_superseded && (entry.binding.is_some() || !self.is_temporary(entry));
            if is_listed || self.symbol_ids[index.0 as usize].is_some() {
                self.declare(index);
            }
        }
        for &target in &symbols.weak_targets {
            if let (State::Undefined, None, false) = (
                symbols[target].state,
                symbols[target].binding,
                symbols[target].is_referenced,
            ) {
                let id = self.symbol_id(target, FixupKind::Absolute64);
                let symbol = self.object.symbol_mut(id);
                symbol.binding = Binding::Weak;
                symbol.definition = Definition::Undefined;
            }
        }
        let mut defined = FxHashSet::default();
        for &(symbol, name, plain) in &symbols.versions {
            self.add_version(symbol, name, plain, &mut defined);
        }
    }

    /// A copy of a symbol. If it was assigned another symbol before that was defined, it takes the
    /// type and the size that the other has in the end.
    #[inline]
    fn with_inherited(&self, symbol: SymbolIndex) -> symbols::Symbol<'a> {
        let mut entry = self.assembler.symbols[symbol];
        let mut state = entry.state;
        for _ in 0..MAX_EXPRESSION_DEPTH {
            let State::Equated(definition) = state else {
                break;
            };
            let target = match definition.symbol() {
                Some(target) => Some(target).filter(|_| definition.addend == 0),
                None => self
                    .layouts
                    .evaluate(definition)
                    .ok()
                    .filter(|it| it.constant == 0)
                    .and_then(|it| it.plus),
            };
            let Some(target) = target.map(|target| &self.assembler.symbols[target]) else {
                break;
            };
            entry.inherit(target);
            state = target.state;
        }
        entry
    }

    fn declare(&mut self, symbol: SymbolIndex) -> SymbolId {
        let entry = &self.with_inherited(symbol);
        let address = self.layouts.address(symbol.into());
        let definition = match address {
            Some((section, offset)) => Definition::Atom {
                section: self.section_ids[section],
                offset: offset as u64,
            },
            None => self.definition_outside_sections(symbol, entry),
        };
        let is_replaced =
            entry.is_superseded || address.is_some() && !self.layouts.is_own_symbol(symbol);
        let binding = if is_replaced {
            Binding::Temporary
        } else {
            self.binding_of(entry, definition)
        };
        let is_thread_local = address.is_some_and(|(section, _)| {
            self.assembler.sections.all[section]
                .header
                .flags
                .contains(SectionFlags::THREAD_LOCAL)
        });
        let id = self.reserve_symbol(symbol);
        *self.object.symbol_mut(id) = Symbol {
            name: self.assembler.symbols.listed_name(symbol),
            binding,
            kind: if is_thread_local {
                SymbolKind::ThreadLocal
            } else {
                entry.kind
            },
            visibility: entry.visibility,
            definition,
            size: self.size_of(entry),
            is_variant_pcs: entry.is_variant_pcs,
        };
        id
    }

    fn definition_outside_sections(
        &self,
        symbol: SymbolIndex,
        entry: &symbols::Symbol,
    ) -> Definition {
        let is_signature = self.symbol_ids[symbol.0 as usize].is_some() && !entry.is_referenced;
        match entry.state {
            State::Common {
                alignment,
                is_large: false,
                ..
            } => Definition::Common { alignment },
            State::Common { alignment, .. } => Definition::LargeCommon { alignment },
            State::Undefined => match entry.binding {
                Some(Binding::Weak) if !entry.is_referenced => Definition::Undefined,
                None if is_signature || self.is_temporary(entry) => Definition::Undefined,
                _ => Definition::Declared,
            },
            // Its definition follows when the unwind table is written.
            State::InUnwindTable => Definition::Declared,
            _ => self
                .layouts
                .constant(symbol.into())
                .map_or(Definition::Undefined, Definition::Absolute),
        }
    }

    fn binding_of(&self, entry: &symbols::Symbol, definition: Definition) -> Binding {
        match (entry.binding, definition) {
            // An undefined `.L` symbol is left for the linker to report.
            (None, Definition::Undefined)
                if entry.name.starts_with(b".L") && entry.is_referenced =>
            {
                Binding::Global
            }
            (None | Some(Binding::Local), Definition::Declared)
                if matches!(entry.state, State::Undefined) =>
            {
                Binding::Global
            }
            (Some(binding), _) => binding,
            (None, Definition::Common { .. } | Definition::LargeCommon { .. }) => Binding::Global,
            (None, Definition::Absolute(_)) if self.assembler.options.strips_local_constants => {
                Binding::Temporary
            }
            _ if self.is_temporary(entry) => Binding::Temporary,
            _ => Binding::Local,
        }
    }

    fn size_of(&mut self, symbol: &symbols::Symbol) -> u64 {
        if let State::Common { size, .. } = symbol.state {
            return size;
        }
        let Some(position) = symbol.size else {
            return 0;
        };
        let (size, origin) = self.assembler.symbols.sizes[position as usize];
        let size = self.layouts.constant(size);
        self.note(origin, size.clone().map(drop));
        size.unwrap_or(0) as u64
    }

    /// Applies a `.symver`. A definition gains the versioned name beside its own, and a reference
    /// is renamed. `@@@` means `@@` for a definition and `@` for a reference.
    fn add_version(
        &mut self,
        symbol: SymbolIndex,
        name: &'a [u8],
        plain: PlainName,
        defined: &mut FxHashSet<&'a [u8]>,
    ) {
        let id = self.symbol_id(symbol, FixupKind::Absolute64);
        let mut versioned = Symbol {
            name: name.into(),
            ..self.object.symbol(id).clone()
        };
        let is_defined = !matches!(
            versioned.definition,
            Definition::Undefined | Definition::Declared
        );
        if !is_defined && !self.assembler.symbols[symbol].is_referenced {
            // Headers give versions to many names that a file never uses.
            versioned.definition = Definition::Undefined;
        }
        let triple = memchr::memmem::find(name, b"@@@");
        if let Some(start) = triple {
            versioned
                .name
                .to_mut()
                .drain(start..start + if is_defined { 1 } else { 2 });
        }
        match plain {
            PlainName::Local => self.object.symbol_mut(id).binding = Binding::Local,
            PlainName::Hidden => self.object.symbol_mut(id).visibility = Visibility::Hidden,
            PlainName::Kept | PlainName::Removed => {}
        }
        if plain == PlainName::Removed || triple.is_some() || !is_defined {
            *self.object.symbol_mut(id) = versioned;
        } else if defined.insert(name) {
            self.object.add_symbol(versioned);
        }
    }
}
