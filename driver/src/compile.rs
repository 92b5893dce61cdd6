//! The way of one module, from its bytes to those of the output.

use rcc_codegen::debug::Catalog;
use rcc_codegen::emit::{self, MergeError, Output, Parts};
use rcc_codegen::inspect::{Graph, History};
use rcc_codegen::{Definition, Options, PassId, Plan};
use rcc_objwriter::Files;
use rcc_reader::Reader;

use crate::diagnostics::{Diagnostic, name_in};
use crate::panics;
use crate::remarks::{FrameUsage, Remark};
use crate::saved::{self, SavedCode, SavedFile};
use crate::settings::Settings;
use crate::targets::{self, Configurations};
use crate::threads::Threads;
use crate::timing::Timings;
use crate::workers::{Products, Work};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub threads: &'a Threads,
    /// Whether the process ends soon.
    pub is_last: bool,
}

/// What there is to tell besides the result, even if that is an error.
#[derive(Default)]
pub struct Log {
    pub warnings: Vec<String>,
    /// What the module has asked to be told. Those that are errors are among the compilation's
    /// errors too.
    pub remarks: Vec<Remark>,
    /// Filled if the settings ask for the stack usage.
    pub frames: Vec<FrameUsage>,
    /// Dumps, and what `.print` asked for.
    pub printed: String,
    pub timings: Timings,
    /// Whether the warnings are about assembly, at least in part.
    pub has_assembler_warnings: bool,
    /// Whether assembly has read other files.
    pub has_included_files: bool,
    /// The contents of the file that `-split-dwarf-output` names.
    pub split_dwarf: Option<Vec<u8>>,
    pub graphs: Vec<Graph>,
    pub history: History,
}

type Compiled = Result<Vec<u8>, Vec<Diagnostic>>;

fn general(message: String) -> Vec<Diagnostic> {
    vec![Diagnostic::general(message)]
}

impl<'a> Job<'a> {
    pub fn new(settings: &'a Settings, threads: &'a Threads) -> Self {
        Self {
            settings,
            threads,
            is_last: false,
        }
    }

    pub fn compile(self, source: &[u8], log: &mut Log) -> Compiled {
        let work = || {
            if saved::is_machine_ir(source) {
                resume(self, source, log)
            } else {
                begin(self, source, log)
            }
        };
        panics::catch(work).map_err(general)?
    }

    pub fn assemble(self, name: &str, text: &[u8], log: &mut Log) -> Compiled {
        let target = targets::choose(self.settings, None).map_err(general)?;
        panics::catch(|| assemble(self.settings, target, (name, text), log)).map_err(general)?
    }

    /// Frees memory, unless that would only delay the end of the process.
    pub fn discard<T>(self, garbage: T) {
        if self.is_last {
            std::mem::forget(garbage);
        }
    }
}

fn begin(job: Job, source: &[u8], log: &mut Log) -> Compiled {
    let plan = &job.settings.plan;
    if plan.start.is_some_and(PassId::follows_selection) {
        return Err(general(
            "only machine IR can start at that pass; -stop-after writes it".into(),
        ));
    }
    if plan.chosen.is_empty() {
        return compile(job, source, None, log);
    }
    // If the chosen passes change nothing, the others have all run.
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

fn resume(job: Job, source: &[u8], log: &mut Log) -> Compiled {
    let file = SavedFile::open(source).map_err(|error| vec![error])?;
    let mut settings = file.complete(job.settings).map_err(|error| vec![error])?;
    // The module was judged when the file was written.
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
    let Log {
        timings, warnings, ..
    } = &mut *log;
    let (reader, target) = timings
        .measure("read module", || open(settings, source))
        .map_err(|error| vec![error])?;
    let module = reader.module();
    let configurations = timings.measure("configure", || {
        Configurations::new(target, settings, module, warnings)
    });
    let configurations = configurations.map_err(general)?;
    let options = settings.options(module);
    check_shown_functions(&settings.plan, module, warnings).map_err(general)?;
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
    }
    .run(log);
    job.discard(reader);
    compiled
}

/// A module whose declarations are read, and all that is settled before its definitions are.
pub struct Translation<'a> {
    pub job: Job<'a>,
    source: &'a [u8],
    pub target: &'static Definition,
    pub reader: &'a Reader<'a>,
    pub options: &'a Options,
    pub configurations: &'a Configurations,
    pub saved: Option<SavedCode<'a>>,
}

impl Translation<'_> {
    /// Assembly that shares macros, labels or sections with the module takes all of it through
    /// text.
    fn run(&self, log: &mut Log) -> Compiled {
        let settings = self.job.settings;
        let module = self.reader.module();
        if !settings.wants_text() && module.assembly.is_empty() {
            let compression = settings.compression();
            let is_split = settings.split_dwarf_output.is_some();
            let object = Output::Object {
                compression,
                is_split,
                assemble: targets::assemble_alone,
            };
            if let Some(bytes) = self.write(&object, log)? {
                return Ok(bytes);
            }
        }
        let header = self.configurations.assembly_header(settings.dialect())
            + &module_assembly(module, settings, self.target);
        let output = Output::Assembly {
            header,
            assemble: targets::assemble_alone,
        };
        let text = self
            .write(&output, log)?
            .expect("text can hold any assembly");
        match settings.wants_text() || settings.plan.saves() {
            true => Ok(text),
            false => assemble(settings, self.target, ("<generated assembly>", &text), log),
        }
    }

    /// Gives nothing if the output must be text, and is not.
    fn write(&self, output: &Output, log: &mut Log) -> Result<Option<Vec<u8>>, Vec<Diagnostic>> {
        let Self {
            job,
            source,
            target,
            reader,
            options,
            ..
        } = *self;
        let module = reader.module();
        let mut catalog = Catalog::new(
            module,
            reader.metadata(),
            options,
            target.format,
            output.is_assembly(),
        );
        let products = Work::new(self, output, &catalog).run(log)?;
        let Some(Products {
            mut bodies,
            units,
            machine_ir,
        }) = products
        else {
            return Ok(None);
        };
        if job.settings.plan.saves() {
            return Ok(Some(saved::write(
                &saved::header(job.settings, options, target),
                &machine_ir,
                source,
            )));
        }
        let parts = Parts {
            bodies: &mut bodies,
            units: &units,
            catalog: &mut catalog,
        };
        let merged = log.timings.measure("merge", || {
            emit::merge(module, options, target.format, output, parts)
        });
        let Files { main, split } = merged.map_err(|error| vec![locate(reader, error)])?;
        log.split_dwarf = split;
        job.discard((catalog, bodies, units));
        Ok(Some(main))
    }
}

/// A filter may be meant for other modules of a build, so a wrong name is an error only if the
/// function is needed.
fn check_shown_functions(
    plan: &Plan,
    module: &rcc_ir::Module,
    warnings: &mut Vec<String>,
) -> Result<(), String> {
    const MOST_NAMES: usize = 50;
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
        let rest = if right.len() > MOST_NAMES {
            ", ..."
        } else {
            ""
        };
        let listed = right[..right.len().min(MOST_NAMES)].join(", ");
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

/// As with llc, it is read in the syntax that `-x86-asm-syntax` names, even if the output is an
/// object.
fn module_assembly(module: &rcc_ir::Module, settings: &Settings, target: &Definition) -> String {
    if module.assembly.is_empty() {
        return String::new();
    }
    let is_intel = settings.x86_asm_syntax.as_deref() == Some("intel");
    let (enter, leave) = match target.name == rcc_x86_64::DEFINITION.name {
        true if settings.wants_intel_syntax() => ("", "\t.intel_syntax noprefix\n"),
        true if is_intel => ("\t.intel_syntax noprefix\n", "\t.att_syntax\n"),
        true => ("", "\t.att_syntax\n"),
        false => ("", ""),
    };
    format!(
        "{enter}# 1 \"<module assembly>\" 1\n{}# 0 \"\" 2\n{leave}",
        module.assembly
    )
}

fn assemble(
    settings: &Settings,
    target: &Definition,
    source: (&str, &[u8]),
    log: &mut Log,
) -> Compiled {
    let mut syntax = targets::syntax(target).map_err(general)?;
    let options = settings.assembler_options();
    let assembled = log.timings.measure("assemble", || {
        rcc_assembler::assemble(&[source], &mut *syntax, &options)
    });
    log.printed += &assembled.printed;
    log.split_dwarf = assembled.split;
    log.has_included_files = !assembled.included.is_empty();
    log.has_assembler_warnings = assembled.messages.iter().any(|message| !message.is_error);
    let mut errors = Vec::new();
    for rcc_assembler::Message {
        file,
        line,
        is_error,
        text,
    } in assembled.messages
    {
        let message = format!("{file}:{line}: {text}");
        if is_error {
            errors.push(Diagnostic::general(message))
        } else {
            log.warnings.push(message)
        }
    }
    assembled.object.ok_or(errors)
}

/// The reader needs the target's intrinsics, and the target may follow from the module's triple.
fn open<'a>(
    settings: &Settings,
    source: &'a [u8],
) -> Result<(Reader<'a>, &'static Definition), Diagnostic> {
    let guess = targets::choose(settings, rcc_reader::guess_triple(source).as_deref());
    let intrinsics = guess
        .as_ref()
        .map_or(rcc_ir::VendorIntrinsics::NONE, |target| {
            target.patterns.vendor.intrinsics
        });
    let reader = match Reader::open(source, intrinsics, settings.unknown_names()) {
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
        Reader::open(
            source,
            target.patterns.vendor.intrinsics,
            settings.unknown_names(),
        )
    };
    Ok((reader.map_err(Diagnostic::from_reader)?, target))
}

fn locate(reader: &Reader, MergeError { symbol, error }: MergeError) -> Diagnostic {
    let Some(symbol) = symbol else {
        return Diagnostic::general(error.0);
    };
    let definition = reader
        .definitions()
        .iter()
        .find(|definition| definition.symbol == symbol);
    let message = name_in(reader.module(), symbol, &error.0);
    Diagnostic {
        offset: definition.map(|definition| definition.offset),
        ..Diagnostic::general(message)
    }
}
