//! Reads and compiles all definitions of a module, in parallel.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rcc_codegen::debug::{Catalog, Describer};
use rcc_codegen::emit::{Body, Emitter, Output};
use rcc_codegen::inspect::{Graph, History};
use rcc_codegen::{Compiler, Context, Error, Options};
use rcc_ir::{Function, Module, SymbolId, SymbolKind, UnitId};
use rcc_objwriter::dwarf::Batch;
use rcc_reader::{Definition, Scratch};

use crate::compile::{Log, Translation};
use crate::diagnostics::{Diagnostic, name_in};
use crate::remarks::{self, Frame, FrameUsage, Remark};
use crate::targets::Configurations;
use crate::timing::Timings;
use crate::{events, foreign, panics};

/// The least input, in bytes, that is worth starting a thread for.
const BYTES_PER_THREAD: usize = 1 << 17;
/// A definition is small if each thread has time for this many of its size.
const SMALL_PER_THREAD: usize = 128;

/// What all workers share.
pub struct Work<'a> {
    translation: &'a Translation<'a>,
    output: &'a Output,
    catalog: &'a Catalog<'a>,
    has_unwanted_callees: bool,
    /// Set when inline assembly turns out to need the whole module as text. No more work is done
    /// then.
    needs_text: AtomicBool,
}

/// In source order.
#[derive(Default)]
pub struct Products {
    pub bodies: Vec<(SymbolId, Body)>,
    /// The debug information of each compile unit.
    pub units: Vec<Batch>,
    /// In place of the bodies of functions, if the plan stops early.
    pub machine_ir: Vec<String>,
}

#[derive(Clone, Copy)]
enum Task {
    /// A position among the reader's definitions.
    Define(usize),
    Describe(UnitId),
}

enum Product {
    Body(Body),
    MachineIr(String),
    Abandoned,
}

/// What there is to tell of a function, besides its code.
#[derive(Default)]
struct Findings {
    remarks: Vec<Remark>,
    frame: Option<FrameUsage>,
    /// These are what the passes had to show.
    text: String,
    graph: Option<Graph>,
    history: History,
}

struct Outcome {
    /// A position among the reader's definitions.
    position: usize,
    product: Result<Product, Diagnostic>,
    findings: Option<Box<Findings>>,
}

#[derive(Default)]
struct Buffers<'a> {
    scratch: Scratch,
    function: Function,
    compiler: Compiler,
    emitter: Emitter,
    describer: Option<Describer<'a>>,
}

#[derive(Default)]
struct Worker<'a> {
    buffers: Buffers<'a>,
    units: Vec<(UnitId, Batch)>,
    outcomes: Vec<Outcome>,
    /// Those of the current function. Most have none.
    findings: Option<Box<Findings>>,
    timings: Timings,
}

impl<'a> Work<'a> {
    pub fn new(
        translation: &'a Translation<'a>,
        output: &'a Output,
        catalog: &'a Catalog<'a>,
    ) -> Self {
        let has_unwanted_callees = remarks::has_unwanted_callees(translation.reader.module());
        Self {
            translation,
            output,
            catalog,
            has_unwanted_callees,
            needs_text: false.into(),
        }
    }

    /// Errors are in source order too. Gives nothing if the work must be redone as text.
    pub fn run(&self, log: &mut Log) -> Result<Option<Products>, Vec<Diagnostic>> {
        let definitions = self.translation.reader.definitions();
        let mut workers = self.run_workers();
        workers
            .iter_mut()
            .for_each(|worker| log.timings.join(std::mem::take(&mut worker.timings)));
        if self.needs_text.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut outcomes = Vec::with_capacity(definitions.len());
        let mut units = Vec::new();
        for worker in &mut workers {
            units.append(&mut worker.units);
            outcomes.append(&mut worker.outcomes);
        }
        // Even at the end of the process this pays, since the merge can use their buffers in place
        // of fresh pages.
        drop(workers);

        // They lie in a few long runs, which this sort only has to join.
        outcomes.sort_by_key(|outcome| outcome.position);
        let mut products = Products::default();
        let mut errors = Vec::new();
        units.sort_unstable_by_key(|&(unit, _)| unit);
        products
            .units
            .extend(units.into_iter().map(|(_, batch)| batch));
        errors.extend(
            self.catalog
                .take_faults()
                .into_iter()
                .map(Diagnostic::from_reader),
        );
        products.bodies.reserve(outcomes.len());
        for Outcome {
            position,
            product,
            findings,
        } in outcomes
        {
            if let Some(findings) = findings {
                errors.extend(
                    findings
                        .remarks
                        .iter()
                        .filter(|remark| remark.is_error)
                        .map(Diagnostic::from_remark),
                );
                findings.add_to(log);
            }
            match product {
                Ok(Product::Body(body)) => {
                    products.bodies.push((definitions[position].symbol, body))
                }
                Ok(Product::MachineIr(text)) => products.machine_ir.push(text),
                Ok(Product::Abandoned) => {}
                Err(error) => errors.push(error),
            }
        }
        // A fault in shared metadata is found by every function that uses it.
        errors.sort_by_key(|error| error.offset);
        errors.dedup();
        if errors.is_empty() {
            Ok(Some(products))
        } else {
            Err(errors)
        }
    }

    /// Large definitions go first, so that no thread is left with one at the end. The others stay
    /// in source order, in which they share most with their neighbours, and in which the merge will
    /// want them.
    fn run_workers(&self) -> Vec<Worker<'a>> {
        let Translation { job, reader, .. } = self.translation;
        let definitions = reader.definitions();
        let total: usize = definitions.iter().map(|definition| definition.length).sum();
        let useful = total / BYTES_PER_THREAD;
        let mut order = Vec::from_iter(0..definitions.len());
        if useful > 1 && job.threads.limit() > 1 {
            let small = total / job.threads.limit().min(useful) / SMALL_PER_THREAD;
            order.sort_by_key(|&position| Reverse(definitions[position].length.max(small)));
        }
        let units = reader.module().debug.units.indices().map(Task::Describe);
        let tasks: Vec<_> = units.chain(order.into_iter().map(Task::Define)).collect();
        job.threads
            .share(&tasks, useful, |worker: &mut Worker, &task| match task {
                _ if self.needs_text.load(Ordering::Relaxed) => {}
                Task::Define(position) => worker.take_on(self, position),
                Task::Describe(unit) => worker.describe(self, unit),
            })
    }
}

impl Findings {
    fn add_to(self, log: &mut Log) {
        log.remarks.extend(self.remarks);
        log.frames.extend(self.frame);
        log.printed += &self.text;
        log.graphs.extend(self.graph);
        if !self.history.steps.is_empty() {
            log.history = self.history;
        }
    }
}

impl<'a> Worker<'a> {
    fn describe(&mut self, work: &Work<'a>, unit: UnitId) {
        let describer = self
            .buffers
            .describer
            .get_or_insert_with(|| Describer::new(work.catalog));
        self.units.push((
            unit,
            self.timings
                .measure("describe units", || describer.describe_unit(unit)),
        ));
    }

    fn take_on(&mut self, work: &Work<'a>, position: usize) {
        let Translation {
            reader, options, ..
        } = work.translation;
        let definition = &reader.definitions()[position];
        let module = reader.module();
        let plan = &work.translation.job.settings.plan;
        let is_shown = plan.shows(&module.symbols[definition.symbol].name);
        if plan.records_history && !is_shown {
            return;
        }
        let start = options.time_passes.then(Instant::now);
        let result = panics::catch(|| self.build(work, definition));
        if let Some(start) = start {
            self.timings
                .mark(&module.symbols[definition.symbol].name, start);
        }
        self.take_what_passes_show(is_shown);
        let product = result.unwrap_or_else(|message| {
            let pass = std::mem::take(&mut self.buffers)
                .compiler
                .interrupted_pass();
            Err(fault_in(
                module,
                definition,
                &pass.map_or(message.clone(), |pass| {
                    format!("in pass '{pass}': {message}")
                }),
            ))
        });
        self.outcomes.push(Outcome {
            position,
            product,
            findings: self.findings.take(),
        });
    }

    fn take_what_passes_show(&mut self, is_shown: bool) {
        let compiler = &mut self.buffers.compiler;
        let text = events::take_text();
        let graph = compiler.take_graph();
        let history = compiler.take_history();
        if is_shown && (!text.is_empty() || graph.is_some() || !history.steps.is_empty()) {
            let findings = self.findings.get_or_insert_default();
            findings.text = text;
            findings.graph = graph;
            findings.history = history;
        }
    }

    fn build(&mut self, work: &Work<'a>, definition: &Definition) -> Result<Product, Diagnostic> {
        let Translation {
            reader,
            options,
            configurations,
            ref saved,
            ..
        } = *work.translation;
        let Work {
            output, catalog, ..
        } = work;
        let plan = &work.translation.job.settings.plan;
        let patterns = work.translation.target.patterns;
        let timings = &mut self.timings;
        let Buffers {
            scratch,
            function,
            compiler,
            emitter,
            describer,
        } = &mut self.buffers;
        let module = reader.module();
        let symbol = &module.symbols[definition.symbol];
        if symbol.kind != SymbolKind::Function {
            let initializer = measure(options, timings, "read initializers", || {
                reader.read_initializer(definition, scratch)
            });
            return Ok(Product::Body(Body::Variable(
                initializer.map_err(Diagnostic::from_reader)?,
            )));
        }
        measure(options, timings, "read bodies", || {
            reader.read_function(definition, scratch, function)
        })
        .map_err(Diagnostic::from_reader)?;
        let (target, attributes) = configurations.get(symbol.attributes);
        let context = Context {
            module,
            options,
            target,
            attributes,
            metadata: Some(reader.metadata()),
        };
        let fault = |Error(message)| fault_in(module, definition, &message);
        // Saved code has passed this check, or is older than it.
        if saved.is_none() {
            check_foreign_abi(function, &context, configurations).map_err(fault)?;
        }
        let section_prefix = function.section_prefix;
        let subprogram = function.subprogram;
        let resumed = saved
            .as_ref()
            .and_then(|saved| saved.resume(compiler, function, plan, &context));
        let is_resumed = resumed.is_some();
        let compiled = resumed.unwrap_or_else(|| {
            compiler
                .compile(function, patterns, plan, &context)
                .map_err(fault)
        });
        compiler
            .take_times()
            .for_each(|(pass, time)| timings.add(pass, time));
        let usage = compiler.take_stack_usage();
        compiled?;
        if work.has_unwanted_callees && !is_resumed {
            self.findings.get_or_insert_default().remarks =
                remarks::unwanted_calls(function, compiler, module);
        }
        let wants_usage = work.translation.job.settings.stack_usage;
        if let Some(usage) = usage.filter(|_| wants_usage || attributes.stack_limit.is_some()) {
            let frame = Frame {
                context: &context,
                symbol: definition.symbol,
                subprogram,
                usage,
            };
            let findings = self.findings.get_or_insert_default();
            findings.remarks.extend(frame.excess(definition.offset));
            findings.frame = wants_usage.then(|| frame.describe());
        }
        if plan.saves() {
            return Ok(Product::MachineIr(compiler.save(&context)));
        }
        let machine = compiler.finished().map_err(fault)?;
        let describer = describer.get_or_insert_with(|| Describer::new(catalog));
        let code = measure(options, timings, "emit", || {
            emitter.emit(machine, &context, output, describer)
        })
        .map_err(fault)?;
        let Some(mut code) = code else {
            work.needs_text.store(true, Ordering::Relaxed);
            return Ok(Product::Abandoned);
        };
        code.section_prefix = section_prefix;
        Ok(Product::Body(Body::Function(Box::new(code))))
    }
}

fn check_foreign_abi(
    function: &Function,
    context: &Context,
    configurations: &Configurations,
) -> Result<(), Error> {
    let Some(triple) = &configurations.foreign_triple else {
        return Ok(());
    };
    let Some(how) = foreign::dependence(function, context) else {
        return Ok(());
    };
    Err(Error(format!(
        "the function depends on the ABI of '{triple}', by {how}; rebuild the IR for this target"
    )))
}

/// Reading the clock for each definition is not free.
fn measure<T>(
    options: &Options,
    timings: &mut Timings,
    stage: &'static str,
    work: impl FnOnce() -> T,
) -> T {
    if options.time_passes {
        timings.measure(stage, work)
    } else {
        work()
    }
}

/// An error that concerns a whole definition.
fn fault_in(module: &Module, definition: &Definition, message: &str) -> Diagnostic {
    Diagnostic::at(
        definition.offset,
        name_in(module, definition.symbol, message),
    )
}
