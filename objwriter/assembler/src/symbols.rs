//! The symbol table: labels, numbered labels and equated names.

use std::borrow::Cow;

use rcc_objwriter::{Binding, SymbolKind, Visibility};
use rustc_hash::FxHashMap;

use crate::name_table::NameTable;
use crate::sections::Place;
use crate::source::Origin;
use crate::{Assembler, Cursor, Expression, Result, lossy};

pub const GLOBAL_OFFSET_TABLE: &[u8] = b"_GLOBAL_OFFSET_TABLE_";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolIndex(pub u32);

#[derive(Clone, Copy, Debug)]
pub enum State {
    Undefined,
    Label(Place),
    /// The symbol was assigned a label that was defined already, plus a constant. From then on it
    /// is a label itself.
    Offset(Place, i64),
    Equated(Expression),
    /// The view number of this row of the line table.
    View(u32),
    /// A label of `.cfi_label`.
    InUnwindTable,
    Common {
        size: u64,
        alignment: u64,
        is_large: bool,
    },
}

impl State {
    /// The place of a label, and what is added to it.
    #[inline]
    pub fn place(&self) -> Option<(Place, i64)> {
        match *self {
            Self::Label(place) => Some((place, 0)),
            Self::Offset(place, addend) => Some((place, addend)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// This is empty for a symbol that the assembler made.
    pub name: &'a [u8],
    pub state: State,
    /// The binding that a directive gave it, if any.
    pub binding: Option<Binding>,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    /// A position in `Symbols::sizes`.
    pub size: Option<u32>,
    /// Whether it may be assigned another value.
    pub may_change: bool,
    /// Whether it was assigned an operation, or a name for one.
    pub is_computed: bool,
    /// Whether `.eqv` defined it, or it stands for the location within such a definition.
    pub is_declared_formula: bool,
    /// Whether it is evaluated anew at each use.
    pub is_formula: bool,
    /// Whether it is the name of a section, and stands for its start.
    pub is_section: bool,
    /// Whether a later assignment has taken over its name.
    pub is_superseded: bool,
    /// Whether an expression names it, other than through `.weakref`.
    pub is_referenced: bool,
    /// Like `is_referenced`, but a formula that has not been used yet does not count.
    pub is_used: bool,
    pub is_variant_pcs: bool,
}

impl Symbol<'_> {
    /// An alias takes the type and size of its target, unless it states its own.
    pub fn inherit(&mut self, target: &Self) {
        if matches!(
            (self.kind, target.kind),
            (SymbolKind::Unknown, _) | (SymbolKind::Variable, SymbolKind::Function)
        ) {
            self.kind = target.kind;
        }
        self.size = self.size.or(target.size);
        self.is_variant_pcs |= target.is_variant_pcs;
    }

    pub fn is_exported(&self) -> bool {
        self.binding
            .map_or(matches!(self.state, State::Common { .. }), |binding| {
                binding != Binding::Local
            })
    }

    /// Whether it is undefined, or was assigned a symbol that was undefined at the time.
    pub fn is_unplaced(&self) -> bool {
        match self.state {
            State::Undefined => true,
            State::Equated(value) => value.symbol().is_some() && !self.is_computed,
            _ => false,
        }
    }
}

/// What `.symver` does with the name that it gives a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainName {
    Kept,
    Local,
    Hidden,
    Removed,
}

#[derive(Default)]
pub struct Symbols<'a> {
    pub all: Vec<Symbol<'a>>,
    by_name: NameTable<'a>,
    /// For each number: its latest label, and the next one if something has referred to that.
    numbered: FxHashMap<u64, [Option<SymbolIndex>; 2]>,
    /// Every numbered label, in order of index, with its number and how many labels have had that
    /// number so far.
    instances: Vec<(SymbolIndex, u64, u32)>,
    /// See `Assembler::moving_location`.
    pub moving_location: Option<SymbolIndex>,
    /// Whether any symbol is the name of a section.
    pub has_section_names: bool,
    pub sizes: Vec<(Expression, Origin)>,
    /// For each `.symver`: the symbol, its versioned name, and what becomes of its plain name.
    pub versions: Vec<(SymbolIndex, &'a [u8], PlainName)>,
    pub weak_targets: Vec<SymbolIndex>,
    /// The operand of `.file "name"`.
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
            size: None,
            may_change: false,
            is_computed: false,
            is_declared_formula: false,
            is_formula: false,
            is_section: false,
            is_superseded: false,
            is_referenced: false,
            is_used: false,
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

    /// The symbol of this name, if anything has mentioned it.
    pub fn find(&mut self, name: &'a [u8]) -> Option<SymbolIndex> {
        *self.by_name.entry(name)
    }

    pub fn set_size(&mut self, symbol: SymbolIndex, size: Expression, origin: Origin) {
        self[symbol].size = Some(self.sizes.len() as u32);
        self.sizes.push((size, origin));
    }

    pub fn inherit(&mut self, alias: SymbolIndex, target: SymbolIndex) {
        let target = self[target];
        self[alias].inherit(&target);
    }

    /// The label that `1b` or `1f` means.
    pub fn numbered(&mut self, number: u64, is_forward: bool) -> Result<SymbolIndex> {
        let known = self.numbered.entry(number).or_default()[usize::from(is_forward)];
        if known.is_some() || !is_forward {
            return known.ok_or_else(|| format!("backward reference to unknown label `{number}:'"));
        }
        let next = self.add(b"", State::Undefined);
        let latest = self.numbered.entry(number).or_default();
        latest[1] = Some(next);
        let earlier = latest[0]
            .and_then(|symbol| self.instance(symbol))
            .map_or(0, |(_, count)| count);
        self.instances.push((next, number, earlier + 1));
        Ok(next)
    }

    fn instance(&self, symbol: SymbolIndex) -> Option<(u64, u32)> {
        let position = self
            .instances
            .binary_search_by_key(&symbol.0, |(index, ..)| index.0)
            .ok()?;
        let (_, number, count) = self.instances[position];
        Some((number, count))
    }

    /// The name in the object. A nameless symbol gets the name that GNU as would give it, in case a
    /// relocation needs one.
    pub fn listed_name(&self, symbol: SymbolIndex) -> Cow<'a, [u8]> {
        match self[symbol].name {
            b"" if let Some((number, count)) = self.instance(symbol) => {
                format!(".L{number}\x02{count}").into_bytes().into()
            }
            b"" => b"L0\x01".into(),
            name => name.into(),
        }
    }
}

impl<'a> Assembler<'a> {
    pub(crate) fn is_defined(&mut self, name: &'a [u8]) -> bool {
        self.symbols
            .find(name)
            .is_some_and(|symbol| !matches!(self.symbols[symbol].state, State::Undefined))
    }

    pub(crate) fn require_undefined(&mut self, name: &'a [u8]) -> Result<()> {
        if self.is_defined(name) || self.aliases.registers.contains_key(name) {
            return Err(format!("symbol `{}' is already defined", lossy(name)));
        }
        Ok(())
    }

    /// Gives a state to a symbol that must not have one yet.
    pub(crate) fn define(&mut self, name: &'a [u8], state: State) -> Result<SymbolIndex> {
        let symbol = self.symbols.named(name);
        if self.options.listing.is_some() {
            self.listing
                .definitions
                .insert(symbol, self.source.origin());
        }
        match self.symbols[symbol].state {
            State::Undefined => self.symbols[symbol].state = state,
            _ if self.symbols[symbol].may_change => {
                // Earlier uses keep the earlier value.
                let next = self.symbols.add(name, state);
                self.symbols[next] = Symbol {
                    state,
                    may_change: false,
                    is_computed: false,
                    ..self.symbols[symbol]
                };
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
        self.define(name, self.state_of_label()).map(drop)
    }

    pub(crate) fn define_numbered_label(&mut self, number: u64) {
        let awaited = self
            .symbols
            .numbered(number, true)
            .expect("a forward reference always works");
        self.symbols[awaited].state = self.state_of_label();
        self.symbols.numbered.insert(number, [Some(awaited), None]);
    }

    pub(crate) fn equate(
        &mut self,
        name: &'a [u8],
        value: Expression,
        may_change: bool,
    ) -> Result<()> {
        let state = match value
            .symbol()
            .and_then(|target| self.symbols[target].state.place())
        {
            Some((place, addend)) => State::Offset(place, addend.wrapping_add(value.addend)),
            None => State::Equated(value),
        };
        let symbol = self.define(name, state)?;
        self.symbols[symbol].may_change = may_change;
        self.symbols[symbol].is_computed = self.is_computed(value);
        match value.symbol() {
            Some(target) if self.symbols[target].is_computed => self.settle(target),
            Some(target) => self.symbols.inherit(symbol, target),
            None => {}
        }
        Ok(())
    }

    /// Evaluates a computed name, as assigning it to another name does. If it is a constant by now,
    /// its later uses are folded.
    fn settle(&mut self, symbol: SymbolIndex) {
        if let Some(known) = self.simplify(symbol.into()).constant() {
            self.symbols[symbol].state = State::Equated(known.into());
            self.symbols[symbol].is_computed = false;
        }
    }

    pub(crate) fn assign(
        &mut self,
        name: &'a [u8],
        cursor: &mut Cursor<'a>,
        may_change: bool,
    ) -> Result<()> {
        if self.assign_register(name, cursor) {
            return Ok(());
        }
        if name != b"." {
            self.symbols.named(name);
        }
        let value = self.expression(cursor)?;
        self.aliases.registers.remove(name);
        if name == b"." {
            self.advance_to(value, 0)
        } else {
            self.equate(name, value, may_change)
        }
    }

    pub(crate) fn assign_once(&mut self, name: &'a [u8], cursor: &mut Cursor<'a>) -> Result<()> {
        self.require_undefined(name)?;
        self.assign(name, cursor, false)
    }

    /// The current location.
    pub fn here(&mut self) -> Expression {
        if self.is_in_formula {
            return self.moving_location().into();
        }
        match self.state_of_label() {
            State::Equated(offset) => offset,
            label => self.symbols.add(b"", label).into(),
        }
    }

    /// Whether `target` is, as far as is known yet, the start of a function that is not local. A
    /// call of it goes through the procedure linkage table.
    pub fn may_be_interposed(&self, target: Expression) -> bool {
        let (first, has_offset) = match self.as_operation(target) {
            Some((_, [first, second])) => (first, second.symbol().is_some() && second.addend != 0),
            None => (target, false),
        };
        let Some(symbol) = first.symbol().map(|symbol| &self.symbols[symbol]) else {
            return false;
        };
        let is_at_start = !has_offset && first.addend == 0 && target.addend == 0;
        is_at_start && (symbol.is_exported() || symbol.is_unplaced())
    }

    /// The name of the symbol to which `expression` adds a constant, if it is that simple.
    pub fn symbol_name(&self, expression: Expression) -> Option<&'a [u8]> {
        expression.symbol().map(|symbol| self.symbols[symbol].name)
    }
}
