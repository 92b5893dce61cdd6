//! Runs the optimiser over a module, in parallel, before any function is compiled.
//!
//! Variables are read first, then functions, and then the functions that are needed are optimised
//! bottom-up. A function may inline exactly those that precede it in that order, and waits for one
//! that another thread still has. So the result does not depend on the number of threads.

mod bisection;
mod graph;
mod outcome;
mod view;

use std::collections::HashSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use rcc_codegen::inspect::Step;
use rcc_codegen::{Compiler, Context, Error, Options, Plan, Round, Summary, Usage};
use rcc_ir::{Function, IndexVec, Initializer, Inlining, Linkage, SymbolId, SymbolKind};
use rcc_reader::{Definition, Reader, Scratch};

use self::bisection::Bisection;
use self::graph::References;
pub use self::outcome::Optimized;
use self::outcome::Outcome;
use self::view::View;
use super::workers::BYTES_PER_THREAD;
use super::{Job, Log};
use crate::diagnostics::{Diagnostic, name_in};
use crate::targets::Configurations;
use crate::timing::Timings;
use crate::{events, panics};

/// Loads from a larger constant are not folded, so that its bytes need not be kept.
const MAX_KEPT_BYTES: usize = 1 << 20;
/// A larger function keeps its buffers, whose spare room is in pages that nothing has touched.
const MAX_COPIED_NODES: usize = 1 << 15;

/// What has been made of one definition so far.
#[derive(Default)]
struct Entry {
    contents: Option<Initializer>,
    function: Mutex<Option<Box<Function>>>,
    /// Its place in the bottom-up order.
    rank: Option<usize>,
    is_mentioned: bool,
    has_one_use: bool,
    /// It is absent if anything but calls or plain loads refers to the symbol.
    usage: Option<Usage>,
    /// The calls and loads of internal symbols that the function has, until they are summed up.
    usages: Vec<(SymbolId, Usage)>,
    summary: OnceLock<Box<Summary>>,
}

struct Optimization<'a> {
    job: Job<'a>,
    reader: &'a Reader<'a>,
    options: &'a Options,
    configurations: &'a Configurations,
    entries: IndexVec<SymbolId, Entry>,
    references: References,
    short_names: OnceLock<HashSet<Box<[u8]>>>,
    bisection: Option<Bisection>,
}

#[derive(Default)]
struct Worker {
    scratch: Scratch,
    function: Function,
    compiler: Compiler,
    timings: Timings,
    outcomes: Vec<(Definition, Result<Product, Diagnostic>, String)>,
}

#[derive(Default)]
struct Product {
    contents: Option<Initializer>,
    references: Vec<SymbolId>,
    usages: Vec<(SymbolId, Usage)>,
    history: Vec<Step>,
}
pub fn run(
    job: Job,
    reader: &Reader,
    options: &Options,
    configurations: &Configurations,
    log: &mut Log,
) -> Result<Outcome, Vec<Diagnostic>> {
    let symbols = &reader.module().symbols;
    let mut work = Optimization {
        job,
        reader,
        options,
        configurations,
        entries: Vec::from_iter(symbols.indices().map(|_| Entry::default())).into(),
        references: vec![Vec::new(); symbols.len()].into(),
        short_names: OnceLock::new(),
        bisection: job.settings.opt_bisect_limit.map(Bisection::new),
    };
    let outcome = work.run_rounds(log);
    log.printed
        .extend(work.bisection.as_ref().map(Bisection::report));
    outcome
}

impl Entry {
    fn take_function(&self) -> Option<Box<Function>> {
        self.function
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }

    fn put_function(&self, function: Box<Function>) {
        *self.function.lock().unwrap_or_else(PoisonError::into_inner) = Some(function);
    }
}

impl Optimization<'_> {
    fn run_rounds(&mut self, log: &mut Log) -> Result<Outcome, Vec<Diagnostic>> {
        let (reader, module) = (self.reader, self.reader.module());
        let all = reader.definitions().iter().chain(reader.foreign_copies());
        let is_function = |it: &Definition| module.symbols[it.symbol].kind == SymbolKind::Function;
        let (mut functions, variables): (Vec<_>, Vec<_>) = all.copied().partition(is_function);
        self.share(&variables, log, Self::read_variable)?;
        self.share(&functions, log, Self::read_function)?;

        let uses = graph::count_uses(module, &self.references);
        functions.retain(|it| uses[it.symbol] > 0);
        self.sum_up_usages(&functions, &uses);
        self.order(&mut functions, &uses);
        self.share(&functions, log, Self::optimize)?;

        // What another object defines needs nothing here.
        for copy in reader.foreign_copies() {
            self.references[copy.symbol].clear();
        }
        let uses = graph::count_uses(module, &self.references);
        functions.retain(|it| uses[it.symbol] > 0 && module.symbols[it.symbol].is_defined);
        self.share(&functions, log, Self::finish)?;
        let bodies = self.entries.raw.iter().zip(&uses.raw);
        let functions = bodies.map(|(entry, &uses)| entry.take_function().filter(|_| uses > 0));
        Ok(Outcome {
            functions: Vec::from_iter(functions).into(),
            uses,
        })
    }

    /// Runs `step` on each definition, and takes in the results in source order.
    fn share(
        &mut self,
        definitions: &[Definition],
        log: &mut Log,
        step: fn(&Self, &mut Worker, &Definition) -> Result<Product, Diagnostic>,
    ) -> Result<(), Vec<Diagnostic>> {
        let module = self.reader.module();
        let useful = match self.bisection {
            Some(_) => 1,
            None => definitions.iter().map(|it| it.length).sum::<usize>() / BYTES_PER_THREAD,
        };
        let workers =
            (self.job.threads).share(definitions, useful, |worker: &mut Worker, &definition| {
                let result =
                    panics::catch(|| step(self, worker, &definition)).unwrap_or_else(|message| {
                        let pass = std::mem::take(&mut worker.compiler).interrupted_pass();
                        Err(self.fault(&definition, &panics::in_pass(pass, message)))
                    });
                // A caller must not wait for ever on a function that has failed.
                if self.entries[definition.symbol].rank.is_some() {
                    self.entries[definition.symbol]
                        .summary
                        .get_or_init(Box::default);
                }
                worker
                    .outcomes
                    .push((definition, result, events::take_text()));
            });
        let mut outcomes = Vec::new();
        for worker in workers {
            log.timings.join(worker.timings);
            outcomes.extend(worker.outcomes);
        }
        outcomes.sort_unstable_by_key(|(definition, ..)| (definition.offset, definition.symbol));
        let mut errors = Vec::new();
        for (Definition { symbol, .. }, result, text) in outcomes {
            if self.job.settings.plan.shows(&module.symbols[symbol].name) {
                log.printed += &text;
            }
            match result {
                Ok(product) => {
                    self.entries[symbol].contents = product.contents;
                    self.entries[symbol].usages = product.usages;
                    self.references[symbol] = product.references;
                    log.history.steps.extend(product.history);
                }
                Err(error) => errors.push(error),
            }
        }
        errors.dedup();
        errors.is_empty().then_some(()).ok_or(errors)
    }

    fn fault(&self, definition: &Definition, message: &str) -> Diagnostic {
        let message = name_in(self.reader.module(), definition.symbol, message);
        Diagnostic::at(definition.offset, message)
    }

    fn read_variable(
        &self,
        worker: &mut Worker,
        definition: &Definition,
    ) -> Result<Product, Diagnostic> {
        let module = self.reader.module();
        let symbol = &module.symbols[definition.symbol];
        let data = self
            .reader
            .read_initializer(definition, &mut worker.scratch);
        let data = data.map_err(Diagnostic::from_reader)?;
        // Code may reach a variable through the bounds of its section.
        let may_be_fixed = symbol.is_constant || symbol.is_discardable && symbol.section.is_none();
        let is_known = may_be_fixed && module.has_final_definition(symbol);
        Ok(Product {
            references: graph::mentioned_in_data(&data).collect(),
            contents: (is_known && data.bytes.len() <= MAX_KEPT_BYTES).then_some(data),
            ..Product::default()
        })
    }

    fn read_function(
        &self,
        worker: &mut Worker,
        definition: &Definition,
    ) -> Result<Product, Diagnostic> {
        let Worker {
            scratch, function, ..
        } = worker;
        let read = || self.reader.read_function(definition, scratch, function);
        match worker.timings.measure("read bodies", read) {
            Ok(()) => self.run_round(worker, definition, Round::Alone),
            // A copy that rcc cannot compile is simply not inlined.
            Err(_) if !self.reader.module().symbols[definition.symbol].is_defined => {
                Ok(Product::default())
            }
            Err(error) => Err(Diagnostic::from_reader(error)),
        }
    }

    fn optimize(
        &self,
        worker: &mut Worker,
        definition: &Definition,
    ) -> Result<Product, Diagnostic> {
        let entry = &self.entries[definition.symbol];
        let Some(function) = entry.take_function() else {
            return Ok(Product::default());
        };
        worker.function = *function;
        let product = self.run_round(worker, definition, Round::BottomUp)?;
        entry
            .summary
            .get_or_init(|| worker.compiler.take_summary().into());
        Ok(product)
    }

    fn finish(&self, worker: &mut Worker, definition: &Definition) -> Result<Product, Diagnostic> {
        let function = self.entries[definition.symbol].take_function();
        worker.function = *function.expect("a definition that is needed has been optimised");
        self.run_round(worker, definition, Round::Last)
    }

    /// Runs some passes on the worker's function, and keeps a copy of it that has no spare room.
    fn run_round(
        &self,
        worker: &mut Worker,
        definition: &Definition,
        round: Round,
    ) -> Result<Product, Diagnostic> {
        let module = self.reader.module();
        let entry = &self.entries[definition.symbol];
        let (target, attributes) = self
            .configurations
            .get(module.symbols[definition.symbol].attributes);
        let view = View::new(self, definition.symbol);
        let (plan, plain) = (&self.job.settings.plan, Plan::default());
        let is_hidden =
            plan.records_history && !plan.shows(&module.symbols[definition.symbol].name);
        let context = Context {
            module,
            options: self.options,
            target,
            attributes,
            metadata: Some(self.reader.metadata()),
            program: Some(&view),
        };
        let outcome = (worker.compiler).optimize(
            &mut worker.function,
            round,
            if is_hidden { &plain } else { plan },
            &context,
        );
        for (pass, time) in worker.compiler.take_times() {
            worker.timings.add(pass, time);
        }
        outcome.map_err(|Error(message)| self.fault(definition, &message))?;
        let product = Product {
            contents: None,
            references: graph::mentioned_in_code(&worker.function),
            usages: match round {
                Round::Alone => Usage::within(&worker.function, module),
                _ => Vec::new(),
            },
            history: worker.compiler.take_history().steps,
        };
        entry.put_function(Box::new(
            match worker.function.nodes.len() > MAX_COPIED_NODES {
                true => std::mem::take(&mut worker.function),
                false => worker.function.clone(),
            },
        ));
        Ok(product)
    }

    /// Gives a usage to each symbol that the needed `functions` only call, or only load.
    fn sum_up_usages(&mut self, functions: &[Definition], uses: &IndexVec<SymbolId, u32>) {
        for function in functions {
            for (id, usage) in std::mem::take(&mut self.entries[function.symbol].usages) {
                self.entries[id].usage.get_or_insert_default().add(usage);
            }
        }
        for (entry, &uses) in self.entries.raw.iter_mut().zip(&uses.raw) {
            entry.usage.take_if(|usage| usage.count() != uses);
        }
    }

    /// Ranks the functions, and puts them in that order.
    fn order(&mut self, functions: &mut [Definition], uses: &IndexVec<SymbolId, u32>) {
        let module = self.reader.module();
        for &id in self.references.raw.iter().flatten() {
            self.entries[id].is_mentioned = true;
        }
        // A cycle is entered at a function that need not be inlined, which then comes last.
        let mut symbols = Vec::from_iter(functions.iter().map(|it| it.symbol));
        symbols.sort_by_key(|&id| {
            module.attributes[module.symbols[id].attributes].inlining == Inlining::Always
        });
        for (rank, id) in graph::bottom_up(&symbols, &self.references)
            .into_iter()
            .enumerate()
        {
            let is_local = matches!(
                module.symbols[id].linkage,
                Linkage::Private | Linkage::Internal
            );
            self.entries[id].rank = Some(rank);
            self.entries[id].has_one_use = is_local && uses[id] == 1;
        }
        functions.sort_unstable_by_key(|it| self.entries[it.symbol].rank);
    }
}
