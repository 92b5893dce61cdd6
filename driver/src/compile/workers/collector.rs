//! Puts what the workers make back into source order, and merges each body as soon as its turn comes.
//!
//! A body is then still in the cache, and its memory serves the next ones. No thread is set aside for
//! this: workers take turns, and one that finds the collector busy comes back later.

use std::collections::BTreeMap;

use rcc_codegen::emit::{Body, Merger, Output};
use rcc_ir::SymbolId;

use super::{Findings, Outcome, Product};
use crate::compile::output::Translation;
use crate::compile::{Compiled, Log};
use crate::diagnostics::Diagnostic;
use crate::panics;

pub struct Collector<'a> {
    translation: &'a Translation<'a>,
    output: &'a Output,
    /// The position of the definition whose turn it is.
    next: usize,
    /// The outcomes that have come before their turn.
    waiting: BTreeMap<usize, Outcome>,
    /// It is made when first needed, so that no worker waits for that.
    merger: Option<Merger<'a>>,
    machine_ir: Vec<String>,
    findings: Vec<Findings>,
    errors: Vec<Diagnostic>,
}

/// What the definitions of a module have become.
pub enum Products<'a> {
    Merged(Box<Merger<'a>>),
    /// The text of each function, if the plan stops early.
    MachineIr(Vec<String>),
}

impl<'a> Collector<'a> {
    pub fn new(translation: &'a Translation<'a>, output: &'a Output) -> Self {
        Self {
            translation,
            output,
            next: 0,
            waiting: BTreeMap::new(),
            merger: None,
            machine_ir: Vec::new(),
            findings: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Takes each outcome with the position of its definition.
    pub(super) fn receive(&mut self, outcomes: &mut Vec<(usize, Outcome)>) {
        self.waiting.extend(outcomes.drain(..));
        while let Some(first) = self.waiting.first_entry()
            && *first.key() == self.next
        {
            let outcome = first.remove();
            self.take(outcome);
            self.next += 1;
        }
    }

    fn take(&mut self, Outcome { product, findings }: Outcome) {
        if let Some(findings) = findings {
            let faults = findings.remarks.iter().filter(|remark| remark.is_error);
            self.errors.extend(faults.map(Diagnostic::from_remark));
            self.findings.push(*findings);
        }
        match product {
            Ok(Product::Body(body)) => self.merge(
                self.translation.reader.definitions()[self.next].symbol,
                body,
            ),
            Ok(Product::MachineIr(text)) => self.machine_ir.push(text),
            Ok(Product::Nothing) => {}
            Err(error) => self.errors.push(error),
        }
    }

    fn merge(&mut self, symbol: SymbolId, body: Body) {
        if self.errors.is_empty() {
            let merger = self
                .merger
                .get_or_insert_with(|| self.translation.merger(self.output));
            let fault = panics::catch(|| merger.add(symbol, body)).err();
            self.errors.extend(fault.map(Diagnostic::general));
        }
    }

    /// Is called once all outcomes are in. The errors are in source order, with `other_errors` among
    /// them.
    pub fn finish(
        mut self,
        other_errors: Vec<Diagnostic>,
        log: &mut Log,
    ) -> Compiled<Products<'a>> {
        let translation = self.translation;
        assert_eq!(self.next, translation.reader.definitions().len());
        for (symbol, contents) in translation.optimized.iter().flat_map(|it| &it.constants) {
            self.merge(*symbol, Body::Variable(contents.clone()));
        }
        for findings in self.findings {
            findings.add_to(log);
        }
        // A fault in shared metadata is found by every function that uses it.
        let mut errors = [other_errors, self.errors].concat();
        errors.sort_by_key(|error| error.offset);
        errors.dedup();
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(match translation.job.settings.plan.saves() {
            true => Products::MachineIr(self.machine_ir),
            false => Products::Merged(
                self.merger
                    .unwrap_or_else(|| translation.merger(self.output))
                    .into(),
            ),
        })
    }
}
