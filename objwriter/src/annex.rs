//! Tables that are built apart from their object, so that another thread can work on that meanwhile.

use std::ops::Range;

use crate::model::Table;
use crate::{Object, SectionHeader, Symbol, SymbolId};

/// The symbols of an annex must have their final numbers, so the object sets this many aside. Each kind
/// of debug section takes one.
const SYMBOLS: u32 = 32;

#[derive(Debug)]
pub struct Annex {
    unused: Range<u32>,
    symbols: Vec<(SymbolId, Symbol<'static>)>,
    tables: Vec<(SectionHeader<'static>, Table)>,
}

impl Annex {
    pub(crate) fn add_symbol(&mut self, symbol: Symbol<'static>) -> SymbolId {
        let id = SymbolId(self.unused.next().expect("enough are set aside"));
        self.symbols.push((id, symbol));
        id
    }

    pub(crate) fn add_table(&mut self, header: SectionHeader<'static>, table: Table) {
        self.tables.push((header, table));
    }
}

impl Object<'_> {
    pub fn annex(&mut self) -> Annex {
        let first = self.symbols.len() as u32;
        self.symbols
            .resize_with((first + SYMBOLS) as usize, Symbol::default);
        Annex {
            unused: first..first + SYMBOLS,
            symbols: Vec::new(),
            tables: Vec::new(),
        }
    }

    /// Adds the tables of an annex after all present sections.
    pub fn attach(&mut self, annex: Annex) {
        for (id, symbol) in annex.symbols {
            *self.symbol_mut(id) = symbol;
        }
        for (header, table) in annex.tables {
            self.add_table(header, 1, table);
        }
    }
}
