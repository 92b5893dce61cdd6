//! Reads and compiles all definitions of a module, in parallel.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rcc_codegen::emit::{Body, Emitter, Output};
use rcc_codegen::{Compiler, Context, Error, Options};
use rcc_ir::{Function, Module, SymbolId, SymbolKind};
use rcc_reader::{Definition, Reader, Scratch};

use crate::diagnostics::{self, Diagnostic};
use crate::panics;
use crate::targets::Configurations;
use crate::timing::Timings;

/// The least input, in bytes, that is worth starting a thread for.
const BYTES_PER_THREAD: usize = 1 << 17;
/// As large as the main thread's usually is, so that no input depends on which thread it meets.
const STACK_SIZE: usize = 8 << 20;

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
    pub fn run(
        &self,
        threads: Option<NonZeroUsize>,
        timings: &mut Timings,
    ) -> Result<Vec<(SymbolId, Body)>, Vec<Diagnostic>> {
        let definitions = self.reader.definitions();
        let mut workers = self.run_workers(self.thread_count(threads));
        let mut outcomes = Vec::with_capacity(definitions.len());
        for worker in &mut workers {
            outcomes.append(&mut worker.outcomes);
            timings.add("read bodies", worker.reading);
            worker.buffers.compiler.timings().for_each(|(name, time)| timings.add(name, time));
        }
        timings.add("emit", workers.iter().map(|worker| worker.emission).sum());
        // The process ends soon, and freeing would only delay that.
        std::mem::forget(workers);

        outcomes.sort_unstable_by_key(|outcome| outcome.position);
        let (mut bodies, mut errors) = (Vec::with_capacity(outcomes.len()), Vec::new());
        for Outcome { position, body, dumps } in outcomes {
            diagnostics::print(&dumps);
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

    fn thread_count(&self, limit: Option<NonZeroUsize>) -> usize {
        let definitions = self.reader.definitions();
        let bytes: usize = definitions.iter().map(|definition| definition.length).sum();
        match (bytes / BYTES_PER_THREAD).min(definitions.len()) {
            0 | 1 => 1,
            useful => limit.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(useful),
        }
    }

    /// The largest definitions go first, so that no thread is left with one at the end.
    fn run_workers(&self, count: usize) -> Vec<Worker> {
        let definitions = self.reader.definitions();
        let mut order: Vec<usize> = (0..definitions.len()).collect();
        let builder = rayon::ThreadPoolBuilder::new().num_threads(count - 1).stack_size(STACK_SIZE);
        // If threads cannot be had, this one does everything.
        let pool = (count > 1).then(|| builder.build().ok()).flatten();
        if pool.is_some() {
            order.sort_unstable_by_key(|&position| Reverse(definitions[position].length));
        }
        let next = AtomicUsize::new(0);
        let drain = |worker: &mut Worker| {
            while let Some(&position) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
                worker.take_on(self, position);
            }
        };
        let mut workers: Vec<Worker> = (0..count).map(|_| Worker::default()).collect();
        let (own, others) = workers.split_first_mut().expect("there is at least one worker");
        match pool {
            Some(pool) => pool.in_place_scope(|scope| {
                others.iter_mut().for_each(|worker| scope.spawn(|_| drain(worker)));
                drain(own);
            }),
            None => drain(own),
        }
        workers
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
            let initializer = measure(options, &mut self.reading, || reader.read_initializer(definition, scratch))?;
            return Ok(Body::Variable(initializer));
        }
        measure(options, &mut self.reading, || reader.read_function(definition, scratch, function))?;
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
