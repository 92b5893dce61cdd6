//! The module as one function may see it.

use std::cell::Cell;

use rcc_codegen::{Program, Summary, Usage};
use rcc_ir::{Attributes, Initializer, MetadataSource, Module, SymbolId};

use super::Optimization;

/// No routine that the optimiser calls has a longer name.
const MAX_ROUTINE_LENGTH: usize = 8;

pub(super) struct View<'a> {
    work: &'a Optimization<'a>,
    function: SymbolId,
    pass: Cell<&'static str>,
}

impl<'a> View<'a> {
    pub fn new(work: &'a Optimization<'a>, function: SymbolId) -> Self {
        Self {
            work,
            function,
            pass: Cell::default(),
        }
    }
}

impl Program for View<'_> {
    fn module(&self) -> &Module {
        self.work.reader.module()
    }

    fn metadata(&self) -> &dyn MetadataSource {
        self.work.reader.metadata()
    }

    fn defines(&self, routine: &str) -> bool {
        let names = self.work.short_names.get_or_init(|| {
            let symbols = self.module().symbols.raw.iter();
            symbols
                .filter(|it| it.is_defined && it.name.len() <= MAX_ROUTINE_LENGTH)
                .map(|it| it.name.clone())
                .collect()
        });
        names.contains(routine.as_bytes())
    }

    fn attributes(&self, function: SymbolId) -> &Attributes {
        self.work
            .configurations
            .get(self.module().symbols[function].attributes)
            .1
    }

    fn contents(&self, variable: SymbolId) -> Option<&Initializer> {
        let entry = &self.work.entries[variable];
        let is_fixed = self.module().symbols[variable].is_constant || entry.usage.is_some();
        entry.contents.as_ref().filter(|_| is_fixed)
    }

    fn summary(&self, function: SymbolId) -> Option<&Summary> {
        let entries = &self.work.entries;
        (entries[function].rank? < entries[self.function].rank?)
            .then(|| &**entries[function].summary.wait())
    }

    fn is_mentioned(&self, function: SymbolId) -> bool {
        self.work.entries[function].is_mentioned
    }

    fn has_one_use(&self, function: SymbolId) -> bool {
        self.work.entries[function].has_one_use
    }

    fn usage(&self, function: SymbolId) -> Option<&Usage> {
        self.work.entries[function].usage.as_ref()
    }

    fn begins(&self, pass: &'static str, is_optional: bool) -> bool {
        self.pass.set(pass);
        !is_optional || self.permits("start")
    }

    fn permits(&self, step: &'static str) -> bool {
        let name = || &self.module().symbols[self.function].name;
        self.work
            .bisection
            .as_ref()
            .is_none_or(|it| it.permits(step, self.pass.get(), name()))
    }
}
