//! The symbol table: labels, numbered labels and equated names.

use rcc_objwriter::{Binding, SymbolKind, Visibility};
use rustc_hash::FxHashMap;

use crate::name_table::NameTable;
use crate::sections::Place;
use crate::source::Origin;
use crate::{Assembler, Cursor, Expression, Result, lossy};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolIndex(pub u32);

#[derive(Clone, Copy, Debug)]
pub enum State {
    Undefined,
    Label(Place),
    Equated {
        value: Expression,
        may_change: bool,
    },
    /// The view number of this row of the line table.
    View(u32),
    Common {
        size: u64,
        alignment: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// Empty for one that the assembler made.
    pub name: &'a [u8],
    pub state: State,
    /// `None` unless a directive gave one.
    pub binding: Option<Binding>,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    /// A later assignment has taken over its name.
    pub is_superseded: bool,
    /// Named in an expression, other than through `.weakref`.
    pub is_referenced: bool,
    pub is_variant_pcs: bool,
}

#[derive(Default)]
pub struct Symbols<'a> {
    pub all: Vec<Symbol<'a>>,
    by_name: NameTable<'a>,
    /// For each number, its latest label and the next one, if something has referred to that.
    numbered: FxHashMap<u64, [Option<SymbolIndex>; 2]>,
    pub sizes: Vec<(SymbolIndex, Expression, Origin)>,
    /// From `.symver`: a symbol, its versioned name, and whether the plain name goes.
    pub versions: Vec<(SymbolIndex, &'a [u8], bool)>,
    pub weak_targets: Vec<SymbolIndex>,
    /// From `.file "name"`.
    pub source_name: &'a [u8],
}

impl<'a> std::ops::Index<SymbolIndex> for Symbols<'a> {
    type Output = Symbol<'a>;

    #[inline]
    fn index(&self, symbol: SymbolIndex) -> &Symbol<'a> {
        &self.all[symbol.0 as usize]
    }
}

impl std::ops::IndexMut<SymbolIndex> for Symbols<'_> {
    #[inline]
    fn index_mut(&mut self, symbol: SymbolIndex) -> &mut Self::Output {
        &mut self.all[symbol.0 as usize]
    }
}

impl<'a> Symbols<'a> {
    pub fn add(&mut self, name: &'a [u8], state: State) -> SymbolIndex {
        self.all.push(Symbol {
            name,
            state,
            binding: None,
            kind: SymbolKind::Unknown,
            visibility: Visibility::Default,
            is_superseded: false,
            is_referenced: false,
            is_variant_pcs: false,
        });
        SymbolIndex(self.all.len() as u32 - 1)
    }

    #[inline]
    pub fn named(&mut self, name: &'a [u8]) -> SymbolIndex {
        let next = SymbolIndex(self.all.len() as u32);
        match *self.by_name.entry(name).get_or_insert(next) {
            known if known != next => known,
            _ => self.add(name, State::Undefined),
        }
    }

    /// The label that `1b` or `1f` means.
    pub fn numbered(&mut self, number: u64, is_forward: bool) -> Result<SymbolIndex> {
        let known = self.numbered.entry(number).or_default()[usize::from(is_forward)];
        if known.is_some() || !is_forward {
            return known.ok_or_else(|| format!("backward reference to unknown label `{number}:'"));
        }
        let next = self.add(b"", State::Undefined);
        self.numbered.entry(number).or_default()[1] = Some(next);
        Ok(next)
    }
}

impl<'a> Assembler<'a> {
    pub(crate) fn is_defined(&mut self, name: &'a [u8]) -> bool {
        let symbol = *self.symbols.by_name.entry(name);
        symbol.is_some_and(|symbol| !matches!(self.symbols[symbol].state, State::Undefined))
            || self.aliases.registers.contains_key(name)
    }

    /// Gives a state to a symbol that must not have one yet.
    pub(crate) fn define(&mut self, name: &'a [u8], state: State) -> Result<SymbolIndex> {
        let symbol = self.symbols.named(name);
        match self.symbols[symbol].state {
            State::Undefined => self.symbols[symbol].state = state,
            State::Equated { may_change: true, .. } => {
                // Earlier uses keep the earlier value.
                let next = self.symbols.add(name, state);
                self.symbols[next] = Symbol { state, ..self.symbols[symbol] };
                self.symbols[symbol].is_superseded = true;
                *self.symbols.by_name.entry(name) = Some(next);
                return Ok(next);
            }
            _ => return Err(format!("symbol `{}' is already defined", lossy(name))),
        }
        Ok(symbol)
    }

    #[inline]
    pub(crate) fn define_label(&mut self, name: &'a [u8]) -> Result<()> {
        self.define(name, State::Label(self.sections.place())).map(drop)
    }

    pub(crate) fn define_numbered_label(&mut self, number: u64) {
        let awaited = self.symbols.numbered(number, true).expect("a forward reference always works");
        self.symbols[awaited].state = State::Label(self.sections.place());
        self.symbols.numbered.insert(number, [Some(awaited), None]);
    }

    pub(crate) fn equate(&mut self, name: &'a [u8], value: Expression, may_change: bool) -> Result<()> {
        self.define(name, State::Equated { value, may_change }).map(drop)
    }

    pub(crate) fn assign(&mut self, name: &'a [u8], cursor: &mut Cursor<'a>, may_change: bool) -> Result<()> {
        let mut ahead = *cursor;
        if let Some(register) = self.register(&mut ahead).filter(|_| ahead.is_at_end()) {
            *cursor = ahead;
            self.aliases.registers.insert(name, register);
            return Ok(());
        }
        let value = self.expression(cursor)?;
        self.aliases.registers.remove(name);
        if name == b"." { self.advance_to(value, 0) } else { self.equate(name, value, may_change) }
    }

    pub(crate) fn assign_once(&mut self, name: &'a [u8], cursor: &mut Cursor<'a>) -> Result<()> {
        if self.is_defined(name) {
            return Err(format!("symbol `{}' is already defined", lossy(name)));
        }
        self.assign(name, cursor, false)
    }

    /// The current location.
    pub fn here(&mut self) -> Expression {
        self.symbols.add(b"", State::Label(self.sections.place())).into()
    }

    /// The name of the symbol to which `expression` adds a constant, if it is that simple.
    pub fn symbol_name(&self, expression: Expression) -> Option<&'a [u8]> {
        expression.symbol().map(|symbol| self.symbols[symbol].name)
    }
}
