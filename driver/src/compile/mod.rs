//! Compiles one module, from its bytes to those of the output.

mod optimize;
mod output;
mod workers;

use std::ops::Range;

use rcc_codegen::inspect::{Graph, History};
use rcc_codegen::{Definition, PassId, Plan};
use rcc_objwriter::Image;
use rcc_reader::{Reader, Task};

use self::output::Translation;
use self::output::assemble;
use crate::diagnostics::Diagnostic;
use crate::panics;
use crate::remarks::{FrameUsage, Remark};
use crate::saved::{self, SavedCode, SavedFile};
use crate::settings::Settings;
use crate::targets::{self, Configurations};
use crate::threads::Threads;
use crate::timing::Timings;

/// The least input, in bytes, for which another thread pays in indexing or in merging.
const BYTES_PER_HELPER: usize = 1 << 20;

/// Is told that a range of the source is unlikely to be read again.
pub type Release<'a> = &'a (dyn Fn(Range<usize>) + Sync);

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub threads: &'a Threads,
    /// Whether the process ends right after this job, so that memory need not be freed.
    pub is_last: bool,
    pub release: Release<'a>,
}

/// What a compilation reports besides its result, even if that is an error.
#[derive(Default)]
pub struct Log {
    pub warnings: Vec<String>,
    /// The diagnostics that the module has asked for. Those that are errors are among the
    /// compilation's errors too.
    pub remarks: Vec<Remark>,
    /// The size of each frame, if the settings ask for the stack usage.
    pub frames: Vec<FrameUsage>,
    /// The text of dumps, and of `.print` directives.
    pub printed: String,
    pub timings: Timings,
    /// Whether any of the warnings is the assembler's.
    pub has_assembler_warnings: bool,
    /// Whether assembly has read other files.
    pub has_included_files: bool,
    /// The contents of the file that `-split-dwarf-output` names.
    pub split_dwarf: Option<Vec<u8>>,
    pub graphs: Vec<Graph>,
    pub history: History,
}

type Compiled<Contents = Image> = Result<Contents, Vec<Diagnostic>>;

fn general(message: String) -> Vec<Diagnostic> {
    vec![Diagnostic::general(message)]
}

impl<'a> Job<'a> {
    pub fn new(settings: &'a Settings, threads: &'a Threads) -> Self {
        Self {
            settings,
            threads,
            is_last: false,
            release: &|_| {},
        }
    }

    pub fn compile(self, source: &[u8], log: &mut Log) -> Compiled<Vec<u8>> {
        self.compile_to_image(source, log).map(Image::into_bytes)
    }

    pub fn compile_to_image(self, source: &[u8], log: &mut Log) -> Compiled {
        let work = || {
            if saved::is_machine_ir(source) {
                resume_machine_ir(self, source, log)
            } else {
                compile_module(self, source, log)
            }
        };
        panics::catch(work).map_err(general)?
    }

    pub fn assemble(self, name: &str, text: &[u8], log: &mut Log) -> Compiled<Vec<u8>> {
        let target = targets::choose(self.settings, None).map_err(general)?;
        panics::catch(|| assemble(self.settings, target, (name, text), log)).map_err(general)?
    }

    /// The threads that help with the steps before and after the compilation of `source`'s definitions.
    fn crew(self, source: &[u8]) -> impl Fn(Vec<Task>) + Sync {
        let useful = source.len().div_ceil(BYTES_PER_HELPER);
        move |tasks| self.threads.run_all(tasks, useful)
    }

    /// Frees memory, unless that would only delay the end of the process.
    pub fn discard<T>(self, garbage: T) {
        if self.is_last {
            std::mem::forget(garbage);
        }
    }
}

fn compile_module(job: Job, source: &[u8], log: &mut Log) -> Compiled {
    let plan = &job.settings.plan;
    if plan.start.is_some_and(PassId::follows_selection) {
        return Err(general(
            "only machine IR can start at that pass; -stop-after writes it".into(),
        ));
    }
    if plan.chosen.is_empty() {
        return compile(job, source, None, log);
    }
    // With `-run-pass` on a module, all passes run first, and the chosen ones after them.
    let mut settings = job.settings.clone();
    settings.plan.start = Some(PassId::END);
    compile(
        Job {
            settings: &settings,
            ..job
        },
        source,
        None,
        log,
    )
}

fn resume_machine_ir(job: Job, source: &[u8], log: &mut Log) -> Compiled {
    let file = SavedFile::open(source).map_err(|error| vec![error])?;
    let mut settings = file.complete(job.settings).map_err(|error| vec![error])?;
    // The module's attributes and metadata were checked when the file was written.
    settings.ignore_unknown = true;
    if settings
        .plan
        .stop
        .is_some_and(|stop| Some(stop) < settings.plan.start)
    {
        return Err(general(
            "the pass to stop at lies before the one to start at".into(),
        ));
    }
    let compiled = compile(
        Job {
            settings: &settings,
            // The module is only a part of the source.
            release: &|_| {},
            ..job
        },
        &file.module,
        Some(&file),
        log,
    );
    compiled.map_err(|errors| {
        errors
            .into_iter()
            .map(|error| file.relocate(error))
            .collect()
    })
}

fn compile(job: Job, source: &[u8], file: Option<&SavedFile>, log: &mut Log) -> Compiled {
    let settings = job.settings;
    if settings.optimize_ir
        && (file.is_some() || settings.plan.saves() && !settings.plan.records_history)
    {
        return Err(general(
            "-optimize-ir cannot be combined with machine IR".into(),
        ));
    }
    let Log {
        timings, warnings, ..
    } = &mut *log;
    let (mut reader, target) = timings
        .measure("read module", || open(job, source))
        .map_err(|error| vec![error])?;
    if settings.emulates_thread_locals(reader.module()) {
        reader.module_mut().emulate_thread_locals();
    }
    let configurations = timings.measure("configure", || {
        Configurations::new(target, settings, reader.module(), warnings)
    });
    let configurations = configurations.map_err(general)?;
    let mut options = settings.options(reader.module(), target).map_err(general)?;
    if configurations.tags_variables() {
        options.tags_variables = true;
        reader.module_mut().name_tagged_symbols();
    }
    check_shown_functions(&settings.plan, reader.module(), warnings).map_err(general)?;
    let mut optimized = None;
    if settings.optimize_ir {
        reader.module_mut().keeps_hints = true;
        let outcome = optimize::run(job, &reader, &options, &configurations, log)?;
        optimized = Some(outcome.enter_in(reader.module_mut()));
    }
    let module = reader.module();
    let saved = file
        .map(|file| SavedCode::index(file, module, &options, &configurations, target))
        .transpose();
    let saved = saved.map_err(|error| vec![error])?;
    let options = &options;
    let configurations = &configurations;
    let compiled = Translation {
        job,
        source,
        target,
        reader: &reader,
        options,
        configurations,
        saved,
        optimized: optimized.as_ref(),
    }
    .run(log);
    job.discard((reader, optimized));
    compiled
}

/// Checks the names that `-filter-print-funcs` or `rcc explain` gives. A filter may be meant for
/// other modules of a build, so a wrong name is an error only for `rcc explain`.
fn check_shown_functions(
    plan: &Plan,
    module: &rcc_ir::Module,
    warnings: &mut Vec<String>,
) -> Result<(), String> {
    const MAX_NAMES: usize = 50;
    let functions = module
        .symbols
        .raw
        .iter()
        .filter(|it| it.is_defined && it.kind == rcc_ir::SymbolKind::Function);
    let names = functions.map(|symbol| String::from_utf8_lossy(&symbol.name));
    for wrong in plan
        .shown_functions
        .iter()
        .filter(|&shown| names.clone().all(|name| name != *shown))
    {
        let mut right: Vec<_> = names.clone().collect();
        right.sort_by_key(|name| !name.contains(wrong));
        let rest = if right.len() > MAX_NAMES { ", ..." } else { "" };
        let listed = right[..right.len().min(MAX_NAMES)].join(", ");
        let message = format!(
            "the module defines no function '{wrong}'; it defines: {}{rest}",
            listed.escape_debug()
        );
        if plan.records_history {
            return Err(message);
        }
        warnings.push(message);
    }
    Ok(())
}

/// Opens the module and picks its target. The reader needs the target's intrinsics, but the target
/// may follow from the module's triple. So the triple is guessed first, and the module is opened
/// again if the guess was wrong.
fn open<'a>(job: Job, source: &'a [u8]) -> Result<(Reader<'a>, &'static Definition), Diagnostic> {
    let settings = job.settings;
    let open = |intrinsics| {
        Reader::open(
            source,
            intrinsics,
            settings.unknown_names(),
            &job.crew(source),
        )
    };
    let guess = targets::choose(settings, rcc_reader::guess_triple(source).as_deref());
    let intrinsics = guess
        .as_ref()
        .map_or(rcc_ir::VendorIntrinsics::NONE, |target| {
            target.patterns.vendor.intrinsics
        });
    let reader = match open(intrinsics) {
        Ok(reader) => reader,
        // A module for another machine is likely to have other faults as well, which would only
        // confuse.
        Err(error) => {
            return Err(guess.map_or_else(Diagnostic::general, |_| Diagnostic::from_reader(error)));
        }
    };
    let target = targets::choose(settings, reader.module().triple.as_deref())
        .map_err(Diagnostic::general)?;
    let is_guessed = guess.is_ok_and(|guess| guess.name == target.name);
    let reader = if is_guessed {
        Ok(reader)
    } else {
        open(target.patterns.vendor.intrinsics)
    };
    Ok((reader.map_err(Diagnostic::from_reader)?, target))
}
