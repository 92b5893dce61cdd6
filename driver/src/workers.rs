//! Reads and compiles all definitions of a module, in parallel.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use rcc_codegen::emit::{Body, Emitter, Output};
use rcc_codegen::{Compiler, Context, Error, Options};
use rcc_ir::{Function, Module, SymbolId, SymbolKind};
use rcc_reader::{Definition, Reader, Scratch};

use crate::compile::{Job, Log};
use crate::diagnostics::Diagnostic;
use crate::panics;
use crate::targets::Configurations;

/// The least input, in bytes, that is worth starting a thread for.
const BYTES_PER_THREAD: usize = 1 << 17;

/// What all workers share.
pub struct Work<'a> {
    pub reader: &'a Reader<'a>,
    pub options: &'a Options,
    pub configurations: &'a Configurations,
    pub output: &'a Output,
}

struct Outcome {
    /// A position among the reader's definitions.
    position: usize,
    body: Result<Body, Diagnostic>,
    dumps: String,
}

#[derive(Default)]
struct Buffers {
    scratch: Scratch,
    function: Function,
    compiler: Compiler,
    emitter: Emitter,
}

#[derive(Default)]
struct Worker {
    buffers: Buffers,
    outcomes: Vec<Outcome>,
    reading: Duration,
    emission: Duration,
}

impl Work<'_> {
    /// Returns the bodies or the errors, in source order.
    pub fn run(&self, job: Job, log: &mut Log) -> Result<Vec<(SymbolId, Body)>, Vec<Diagnostic>> {
        let (definitions, timings) = (self.reader.definitions(), &mut log.timings);
        let mut workers = self.run_workers(job);
        let mut outcomes = Vec::with_capacity(definitions.len());
        for worker in &mut workers {
            outcomes.append(&mut worker.outcomes);
            timings.add("read bodies", worker.reading);
            worker.buffers.compiler.timings().for_each(|(name, time)| timings.add(name, time));
        }
        timings.add("emit", workers.iter().map(|worker| worker.emission).sum());
        job.discard(workers);

        outcomes.sort_unstable_by_key(|outcome| outcome.position);
        let (mut bodies, mut errors) = (Vec::with_capacity(outcomes.len()), Vec::new());
        for Outcome { position, body, dumps } in outcomes {
            log.printed += &dumps;
            match body {
                Ok(body) => bodies.push((definitions[position].symbol, body)),
                Err(error) => errors.push(error),
            }
        }
        // A fault in shared metadata is found by every function that uses it.
        errors.sort_by_key(|error| error.offset);
        errors.dedup();
        if errors.is_empty() { Ok(bodies) } else { Err(errors) }
    }

    /// The largest definitions go first, so that no thread is left with one at the end.
    fn run_workers(&self, job: Job) -> Vec<Worker> {
        let definitions = self.reader.definitions();
        let useful = definitions.iter().map(|definition| definition.length).sum::<usize>() / BYTES_PER_THREAD;
        let mut order: Vec<usize> = (0..definitions.len()).collect();
        if useful > 1 && job.threads.limit() > 1 {
            order.sort_unstable_by_key(|&position| Reverse(definitions[position].length));
        }
        job.threads.share(&order, useful, |worker: &mut Worker, &position| worker.take_on(self, position))
    }
}

impl Worker {
    fn take_on(&mut self, work: &Work, position: usize) {
        let definition = &work.reader.definitions()[position];
        let result = panics::catch(|| self.build(work, definition));
        let dumps = self.buffers.compiler.take_dumps();
        let body = result.unwrap_or_else(|message| {
            self.buffers = Buffers::default();
            Err(fault_in(work.reader.module(), definition, &message))
        });
        self.outcomes.push(Outcome { position, body, dumps });
    }

    fn build(&mut self, work: &Work, definition: &Definition) -> Result<Body, Diagnostic> {
        let Work { reader, options, configurations, output } = *work;
        let Buffers { scratch, function, compiler, emitter } = &mut self.buffers;
        let module = reader.module();
        let symbol = &module.symbols[definition.symbol];
        if symbol.kind != SymbolKind::Function {
            let initializer = measure(options, &mut self.reading, || reader.read_initializer(definition, scratch));
            return initializer.map(Body::Variable).map_err(Diagnostic::from_reader);
        }
        measure(options, &mut self.reading, || reader.read_function(definition, scratch, function))
            .map_err(Diagnostic::from_reader)?;
        let (target, attributes) = configurations.get(symbol.attributes);
        let context = Context { module, options, target, attributes };
        let code = compiler
            .compile(function, &context)
            .and_then(|machine| measure(options, &mut self.emission, || emitter.emit(machine, &context, output)));
        code.map(|code| Body::Function(Box::new(code))).map_err(|Error(message)| fault_in(module, definition, &message))
    }
}

fn measure<T>(options: &Options, total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = options.time_passes.then(Instant::now);
    let result = work();
    *total += start.map_or(Duration::ZERO, |start| start.elapsed());
    result
}

/// An error that concerns a whole definition.
fn fault_in(module: &Module, definition: &Definition, message: &str) -> Diagnostic {
    Diagnostic::at(definition.offset, name_in(module, definition.symbol, message))
}

pub fn name_in(module: &Module, symbol: SymbolId, message: &str) -> String {
    format!("in '@{}': {message}", String::from_utf8_lossy(&module.symbols[symbol].name).escape_debug())
}
