//! Runs the optimiser over a module, in parallel, before any function is compiled.
//!
//! Variables are read first, then functions, and then the functions that are needed are optimised
//! bottom-up. A function may inline exactly those that precede it in that order, and waits for one
//! that another thread still has. So the result does not depend on the number of threads.

mod graph;

use std::sync::{Mutex, OnceLock, PoisonError};

use rcc_codegen::{Compiler, Context, Error, Options, Program, Round, Summary};
use rcc_ir::{
    Attributes, Function, IndexVec, Initializer, Inlining, Linkage, Module, SymbolId, SymbolKind,
};
use rcc_reader::{Definition, Reader, Scratch};

use self::graph::References;
use super::workers::BYTES_PER_THREAD;
use super::{Job, Log};
use crate::diagnostics::{Diagnostic, name_in};
use crate::targets::Configurations;
use crate::timing::Timings;
use crate::{events, panics};

/// Loads from a larger constant are not folded, so that its bytes need not be kept.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// The optimised body of each function that the module still defines.
pub type Functions = IndexVec<SymbolId, Option<Box<Function>>>;

/// What has been made of one definition so far.
#[derive(Default)]
struct Entry {
    contents: Option<Initializer>,
    function: Mutex<Option<Box<Function>>>,
    /// Its place in the bottom-up order.
    rank: Option<usize>,
    has_one_use: bool,
    summary: OnceLock<Box<Summary>>,
}

struct Optimization<'a> {
    job: Job<'a>,
    reader: &'a Reader<'a>,
    options: &'a Options,
    configurations: &'a Configurations,
    entries: IndexVec<SymbolId, Entry>,
    references: References,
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
}

/// Gives the new bodies, and for each symbol whether anything still needs it.
pub fn run(
    job: Job,
    reader: &Reader,
    options: &Options,
    configurations: &Configurations,
    log: &mut Log,
) -> Result<(Functions, IndexVec<SymbolId, u32>), Vec<Diagnostic>> {
    let module = reader.module();
    let symbols = || module.symbols.indices();
    let mut work = Optimization {
        job,
        reader,
        options,
        configurations,
        entries: Vec::from_iter(symbols().map(|_| Entry::default())).into(),
        references: vec![Vec::new(); module.symbols.len()].into(),
    };
    let all = reader.definitions().iter().chain(reader.foreign_copies());
    let is_function = |it: &Definition| module.symbols[it.symbol].kind == SymbolKind::Function;
    let (functions, variables): (Vec<_>, Vec<_>) = all.copied().partition(is_function);
    work.share(&variables, log, Optimization::read_variable)?;
    work.share(&functions, log, Optimization::read_function)?;
    let mut order = work.order(functions);
    work.share(&order, log, Optimization::optimize)?;
    // What another object defines needs nothing here.
    for copy in reader.foreign_copies() {
        work.references[copy.symbol].clear();
    }
    let uses = graph::count_uses(module, &work.references);
    order.retain(|it| uses[it.symbol] > 0 && module.symbols[it.symbol].is_defined);
    work.share(&order, log, Optimization::finish)?;
    let bodies = work.entries.raw.iter().zip(&uses.raw);
    let functions = bodies.map(|(entry, &uses)| entry.take_function().filter(|_| uses > 0));
    Ok((Vec::from_iter(functions).into(), uses))
}

/// Turns the definitions that nothing needs into declarations, of which no trace is written.
pub fn drop_unused(module: &mut Module, uses: &IndexVec<SymbolId, u32>) {
    let is_dropped = |symbol: &rcc_ir::Symbol, id| symbol.is_defined && uses[id] == 0;
    let is_gone = |id| is_dropped(&module.symbols[id], id);
    let owner = |id| match module.symbols[id].kind {
        SymbolKind::Label { function } => function,
        _ => id,
    };
    let gone = Vec::from_iter(module.symbols.indices().filter(|&id| is_gone(owner(id))));
    (module.call_counts).retain(|it| !is_gone(it.caller) && !is_gone(it.callee));
    for id in gone {
        let symbol = &mut module.symbols[id];
        symbol.is_defined = false;
        symbol.linkage = Linkage::External;
        symbol.visibility = Default::default();
        symbol.comdat = None;
    }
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
    /// Runs `step` on each definition, and takes in the results in source order.
    fn share(
        &mut self,
        definitions: &[Definition],
        log: &mut Log,
        step: fn(&Self, &mut Worker, &Definition) -> Result<Product, Diagnostic>,
    ) -> Result<(), Vec<Diagnostic>> {
        let module = self.reader.module();
        let useful = definitions.iter().map(|it| it.length).sum::<usize>() / BYTES_PER_THREAD;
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
                    self.references[symbol] = product.references;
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
        let is_known = symbol.is_constant && module.has_final_definition(symbol);
        Ok(Product {
            references: graph::mentioned_in_data(&data).collect(),
            contents: (is_known && data.bytes.len() <= MAX_KEPT_BYTES).then_some(data),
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
        let view = View {
            work: self,
            rank: entry.rank,
        };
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
            &self.job.settings.plan,
            &context,
        );
        for (pass, time) in worker.compiler.take_times() {
            worker.timings.add(pass, time);
        }
        outcome.map_err(|Error(message)| self.fault(definition, &message))?;
        entry.put_function(Box::new(worker.function.clone()));
        Ok(Product {
            contents: None,
            references: graph::mentioned_in_code(&worker.function),
        })
    }

    /// Ranks the functions that are needed, and returns them in that order.
    fn order(&mut self, mut functions: Vec<Definition>) -> Vec<Definition> {
        let module = self.reader.module();
        let uses = graph::count_uses(module, &self.references);
        functions.retain(|it| uses[it.symbol] > 0);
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
        functions
    }
}

/// The module as one function may see it.
struct View<'a> {
    work: &'a Optimization<'a>,
    rank: Option<usize>,
}

impl Program for View<'_> {
    fn module(&self) -> &Module {
        self.work.reader.module()
    }

    fn attributes(&self, function: SymbolId) -> &Attributes {
        self.work
            .configurations
            .get(self.module().symbols[function].attributes)
            .1
    }

    fn contents(&self, variable: SymbolId) -> Option<&Initializer> {
        self.work.entries[variable].contents.as_ref()
    }

    fn summary(&self, function: SymbolId) -> Option<&Summary> {
        let entry = &self.work.entries[function];
        (entry.rank? < self.rank?).then(|| &**entry.summary.wait())
    }

    fn has_one_use(&self, function: SymbolId) -> bool {
        self.work.entries[function].has_one_use
    }
}
