//! Reads and compiles all definitions of a module, in parallel.

mod collector;
mod residency;
mod worker;

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rcc_codegen::Library;
use rcc_codegen::debug::Catalog;
use rcc_codegen::emit::{Body, Output};
use rcc_codegen::inspect::{Graph, History};
use rcc_ir::UnitId;
use rcc_objwriter::dwarf::Batch;

pub use self::collector::{Collector, Products};
use self::residency::Residency;
use self::worker::Worker;
use crate::compile::Log;
use crate::compile::output::Translation;
use crate::diagnostics::Diagnostic;
use crate::remarks::{FrameUsage, Remark};

/// The least input, in bytes, that is worth starting a thread for.
pub const BYTES_PER_THREAD: usize = 1 << 17;
/// A definition counts as small if each thread's share of the input is at least this many times its
/// size.
const SMALL_PER_THREAD: usize = 128;
/// A definition of no more bytes is small in any module.
const LEAST_LARGE: usize = 4 << 10;

/// What all workers share.
pub struct Work<'a> {
    translation: &'a Translation<'a>,
    output: &'a Output,
    catalog: &'a Catalog<'a>,
    library: Arc<Library>,
    has_unwanted_callees: bool,
    /// Set when inline assembly turns out to need the whole module as text. No more work is done
    /// after that.
    needs_text: AtomicBool,
}

#[derive(Clone, Copy)]
enum Task {
    /// Compiles the definition at this position among the reader's.
    Define(usize),
    Describe(UnitId),
}

enum Product {
    Body(Body),
    MachineIr(String),
    Nothing,
}

/// What there is to report on a function, besides its code.
#[derive(Default)]
struct Findings {
    remarks: Vec<Remark>,
    frame: Option<FrameUsage>,
    /// This and the next two are the output of the options that look inside the back end.
    text: String,
    graph: Option<Graph>,
    history: History,
}

struct Outcome {
    product: Result<Product, Diagnostic>,
    findings: Option<Box<Findings>>,
}

impl<'a> Work<'a> {
    pub fn new(
        translation: &'a Translation<'a>,
        output: &'a Output,
        catalog: &'a Catalog<'a>,
    ) -> Self {
        let has_unwanted_callees = translation.reader.module().has_unwanted_callees();
        Self {
            translation,
            output,
            catalog,
            library: Arc::default(),
            has_unwanted_callees,
            needs_text: false.into(),
        }
    }

    /// Compiles everything into `collector`, and returns the debug information of each compile unit.
    /// Gives None if the work must be redone as text.
    pub fn run(&self, collector: &mut Collector, log: &mut Log) -> Option<Vec<Batch>> {
        let mut workers = self.run_workers(Mutex::new(collector));
        let mut units = Vec::new();
        for worker in &mut workers {
            worker.hand_in(self, collector);
            units.append(&mut worker.units);
            log.timings.join(std::mem::take(&mut worker.timings));
        }
        // Freeing the workers pays even at the end of the process, since what follows can use their
        // buffers in place of fresh pages.
        drop(workers);
        units.sort_unstable_by_key(|&(unit, _)| unit);
        let units = units.into_iter().map(|(_, batch)| batch);
        (!self.needs_text.load(Ordering::Relaxed)).then(|| units.collect())
    }

    /// Large definitions go first, so that no thread is left with one at the end. The others stay
    /// in source order. There they share most with their neighbours, and the merge wants them
    /// in that order.
    fn run_workers(&self, collector: Mutex<&mut Collector>) -> Vec<Worker<'a>> {
        let Translation {
            job,
            reader,
            options,
            ..
        } = self.translation;
        let definitions = reader.definitions();
        let total: usize = definitions.iter().map(|definition| definition.length).sum();
        let useful = total / BYTES_PER_THREAD;
        let threads = if useful > 1 {
            job.threads.limit().min(useful)
        } else {
            1
        };
        let small = (total / threads / SMALL_PER_THREAD).max(LEAST_LARGE);
        let mut order = Vec::from_iter(0..definitions.len());
        order.sort_by_key(|&position| Reverse(definitions[position].length.max(small)));
        let units = reader.module().debug.units.indices().map(Task::Describe);
        let tasks: Vec<_> = units.chain(order.into_iter().map(Task::Define)).collect();
        // Beside the little work of -O0, mapping the pages twice would be felt.
        let residency = (options.optimize).then(|| Residency::new(reader, job.release));
        job.threads
            .share(&tasks, useful, |worker: &mut Worker, &task| match task {
                _ if self.needs_text.load(Ordering::Relaxed) => {}
                Task::Define(position) => {
                    let definition = &definitions[position];
                    if let Some(residency) = &residency {
                        residency.make_room_for(definition);
                    }
                    worker.expect_at_most(definition.length.max(small));
                    worker.define(self, position);
                    if worker.has_much_to_hand_in()
                        && let Ok(mut collector) = collector.try_lock()
                    {
                        worker.hand_in(self, &mut collector);
                    }
                }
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
            let earlier = std::mem::replace(&mut log.history, self.history).steps;
            log.history.steps.splice(..0, earlier);
        }
    }
}
