//! What one worker does with a definition: reads, compiles and encodes it, in buffers that it
//! reuses.

use std::sync::atomic::Ordering;
use std::time::Instant;

use rcc_codegen::debug::Describer;
use rcc_codegen::emit::Code;
use rcc_codegen::emit::{Body, Emitter};
use rcc_codegen::{Compiler, Context, Error, Options};
use rcc_ir::{Function, Module, SymbolKind, UnitId};
use rcc_objwriter::dwarf::Batch;
use rcc_reader::{Definition, Scratch};

use super::{Collector, Findings, Outcome, Product, Work};
use crate::compile::output::Translation;
use crate::diagnostics::{Diagnostic, name_in};
use crate::remarks::{self, Frame};
use crate::targets::Configurations;
use crate::timing::Timings;
use crate::{events, foreign, panics};

/// Buffers are given up once they have served a definition of this many bytes, and of so many times
/// as many as any that is still to come.
const LEAST_OUTSIZE: usize = 128 << 10;
const OUTSIZE_FACTOR: usize = 4;
/// Outcomes are handed in so many at a time, since the collector's tables must move to this core.
const OUTCOMES_PER_TURN: usize = 32;

#[derive(Default)]
struct Buffers<'a> {
    scratch: Scratch,
    function: Function,
    compiler: Compiler,
    emitter: Emitter,
    describer: Option<Describer<'a>>,
}

#[derive(Default)]
pub(super) struct Worker<'a> {
    buffers: Buffers<'a>,
    /// The length of the longest definition that the buffers may have served.
    room: usize,
    pub units: Vec<(UnitId, Batch)>,
    /// Each with the position of its definition among the reader's.
    outcomes: Vec<(usize, Outcome)>,
    /// The findings on the current function. Most functions have none.
    findings: Option<Box<Findings>>,
    pub timings: Timings,
}

impl<'a> Worker<'a> {
    pub(super) fn describe(&mut self, work: &Work<'a>, unit: UnitId) {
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

    /// Takes a bound on the length of all further definitions. The memory that only longer ones needed
    /// can then hold results.
    pub(super) fn expect_at_most(&mut self, length: usize) {
        if self.room > LEAST_OUTSIZE.max(OUTSIZE_FACTOR * length) {
            self.buffers = Buffers {
                describer: self.buffers.describer.take(),
                ..Buffers::default()
            };
            self.room = 0;
        }
        self.room = self.room.max(length);
    }

    pub(super) fn define(&mut self, work: &Work<'a>, position: usize) {
        let Translation {
            reader, options, ..
        } = work.translation;
        let definition = &reader.definitions()[position];
        let module = reader.module();
        let plan = &work.translation.job.settings.plan;
        let is_shown = plan.shows(&module.symbols[definition.symbol].name);
        let is_dropped = !module.symbols[definition.symbol].is_defined;
        if is_dropped || plan.records_history && !is_shown {
            let outcome = Outcome {
                product: Ok(Product::Nothing),
                findings: None,
            };
            return self.outcomes.push((position, outcome));
        }
        let start = options.time_passes.then(Instant::now);
        let result = panics::catch(|| self.build(work, definition));
        if let Some(start) = start {
            self.timings
                .mark(&module.symbols[definition.symbol].name, start);
        }
        self.take_inspection_output(is_shown);
        let product = result.unwrap_or_else(|message| {
            let pass = std::mem::take(&mut self.buffers)
                .compiler
                .interrupted_pass();
            Err(fault_in(
                module,
                definition,
                &panics::in_pass(pass, message),
            ))
        });
        let findings = self.findings.take();
        self.outcomes
            .push((position, Outcome { product, findings }));
    }

    pub(super) fn has_much_to_hand_in(&self) -> bool {
        self.outcomes.len() >= OUTCOMES_PER_TURN
    }

    pub(super) fn hand_in(&mut self, work: &Work, collector: &mut Collector) {
        let receive = || collector.receive(&mut self.outcomes);
        measure(
            work.translation.options,
            &mut self.timings,
            "merge",
            receive,
        );
    }

    fn take_inspection_output(&mut self, is_shown: bool) {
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
            ..
        } = *work.translation;
        let Buffers {
            scratch, function, ..
        } = &mut self.buffers;
        let module = reader.module();
        let symbol = &module.symbols[definition.symbol];
        if symbol.kind != SymbolKind::Function {
            let read = || reader.read_initializer(definition, scratch);
            let initializer = measure(options, &mut self.timings, "read initializers", read)
                .map_err(Diagnostic::from_reader)?;
            return Ok(Product::Body(Body::Variable(initializer)));
        }
        if let Some(optimized) = work
            .translation
            .optimized
            .and_then(|all| all.functions[definition.symbol].as_ref())
        {
            function.clone_from(optimized);
        } else {
            let read = || reader.read_function(definition, scratch, function);
            measure(options, &mut self.timings, "read bodies", read)
                .map_err(Diagnostic::from_reader)?;
        }
        let (target, attributes) = configurations.get(symbol.attributes);
        let context = Context {
            module,
            options,
            target,
            attributes,
            metadata: Some(reader.metadata()),
            program: None,
        };

        let section_prefix = function.section_prefix;
        let makes_trampolines = function.makes_trampolines;
        self.run_passes(work, definition, &context)?;
        if work.translation.job.settings.plan.saves() {
            return Ok(Product::MachineIr(self.buffers.compiler.save(&context)));
        }
        let code = self
            .emit(work, &context)
            .map_err(|Error(message)| fault_in(module, definition, &message))?;
        let Some(mut code) = code else {
            work.needs_text.store(true, Ordering::Relaxed);
            return Ok(Product::Nothing);
        };
        code.section_prefix = section_prefix;
        code.makes_trampolines = makes_trampolines;
        Ok(Product::Body(Body::Function(Box::new(code))))
    }

    /// Compiles the function that has just been read, or else resumes its saved machine IR.
    fn run_passes(
        &mut self,
        work: &Work,
        definition: &Definition,
        context: &Context,
    ) -> Result<(), Diagnostic> {
        let Translation {
            job,
            target,
            configurations,
            saved,
            ..
        } = work.translation;
        let Buffers {
            function, compiler, ..
        } = &mut self.buffers;
        let plan = &job.settings.plan;
        let fault = |Error(message)| fault_in(context.module, definition, &message);
        // Saved code has passed this check, or is older than it.
        if saved.is_none() {
            check_foreign_abi(function, context, configurations).map_err(fault)?;
        }
        compiler.share(&work.library);
        let subprogram = function.subprogram;
        let resumed = saved
            .as_ref()
            .and_then(|saved| saved.resume(compiler, function, plan, context));
        let is_resumed = resumed.is_some();
        let compiled = resumed.unwrap_or_else(|| {
            compiler
                .compile(function, target.patterns, plan, context)
                .map_err(fault)
        });
        for (pass, time) in compiler.take_times() {
            self.timings.add(pass, time);
        }
        let usage = compiler.take_stack_usage();
        compiled?;

        if work.has_unwanted_callees && !is_resumed {
            self.findings.get_or_insert_default().remarks =
                remarks::unwanted_calls(function, compiler, context.module);
        }
        let wants_usage = job.settings.stack_usage;
        if let Some(usage) = usage
            && (wants_usage || context.attributes.stack_limit.is_some())
        {
            let frame = Frame {
                context,
                symbol: definition.symbol,
                subprogram,
                usage,
            };
            let findings = self.findings.get_or_insert_default();
            findings
                .remarks
                .extend(frame.size_warning(definition.offset));
            findings.frame = wants_usage.then(|| frame.describe());
        }
        Ok(())
    }

    /// Encodes the finished function. Gives None if its inline assembly needs the whole module as
    /// text.
    fn emit(&mut self, work: &Work<'a>, context: &Context) -> Result<Option<Code>, Error> {
        let Buffers {
            compiler,
            emitter,
            describer,
            ..
        } = &mut self.buffers;
        let machine = compiler.finished()?;
        let describer = describer.get_or_insert_with(|| Describer::new(work.catalog));
        measure(context.options, &mut self.timings, "emit", || {
            emitter.emit(machine, context, work.output, describer)
        })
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

/// Times `work` only if the options ask for it, since reading the clock for each definition is not
/// free.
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
