//! Does a compile job: clang's front end writes the IR, and rcc compiles it.

use std::fs;
use std::path::Path;

use super::diagnostics::{self, Severity};
use super::job::Job;
use super::options::{self, Request};
use super::{Launcher, assembler, is_replaceable};
use crate::command::fallback::{self, Fault};
use crate::command::files::{self, Input};
use crate::command::own_optimizer;
use crate::command::process::{Held, joined};
use crate::command::report::{self, Failure, Outcome};
use crate::command::temporary::Temporary;
use crate::compile::{self, Log};
use crate::remarks::Remark;
use crate::settings::Settings;

/// This option keeps clang from reporting LLVM's frames, which are not those of the object.
const NO_FRAME_LIMIT: &str = "-fwarn-stack-size=4294967295";
const LINE_TABLES: [&str; 2] = ["-debug-info-kind=line-tables-only", "-dwarf-version=5"];

/// A file for the IR, from whose name clang derives the same names for side files as from `output`.
/// It never has the output's own name, or after a kill make would take it for an object that is up
/// to date.
pub fn ir_beside(output: &Path) -> Option<Temporary> {
    let extension = output.extension().filter(|_| is_replaceable(output))?;
    Some(Temporary::expected_at(
        output.with_extension(joined("ir-", extension)),
    ))
}

fn ir_in_folder(launcher: &Launcher) -> Temporary {
    Temporary::expected_at(launcher.folder.join("module.bc"))
}

fn take_module(ir: Temporary) -> Option<Input> {
    files::read(Some(ir.path()))
        .ok()
        .filter(|module| rcc_reader::is_bitcode(module))
}

pub fn run(launcher: &Launcher, job: &Job, request: &Request) -> Result<(), Fault> {
    // The jobs name all side files, except that clang 15 names its trace after the output.
    let names_side_file = job
        .value("-ftime-trace")
        .is_some_and(|file| file.is_empty());
    let ir = job
        .output()
        .filter(|_| names_side_file)
        .and_then(ir_beside)
        .unwrap_or_else(|| ir_in_folder(launcher));
    let is_raw = request.settings.optimize_ir;
    let front_end = job.writing_ir(ir.path(), is_raw).hold()?;
    finish(launcher, job, request, ir, front_end)
}

/// Compiles the IR that the front end has written. After a refusal the front end's messages are
/// dropped, since it will then run again.
pub fn finish(
    launcher: &Launcher,
    job: &Job,
    request: &Request,
    ir: Temporary,
    front_end: Held,
) -> Result<(), Fault> {
    if !front_end.has_succeeded() {
        return Ok(front_end.release()?);
    }
    let module =
        take_module(ir).ok_or_else(|| Fault::Refused("the front end wrote no bitcode".into()))?;
    if request.settings.optimize_ir && own_optimizer::is_not_enough_for(&module) {
        return run(launcher, job, &options::after_llvm_passes(job)?);
    }
    let mut log = Log::default();
    let back_end = compile::Job::new(&request.settings, launcher.threads);
    let compiled = compile::Job {
        is_last: launcher.has_one_job,
        ..back_end
    }
    .compile(&module, &mut log);

    // Only clang can locate these diagnostics in the source, so it compiles the job once more.
    let mut clang = front_end;
    if log.has_assembler_warnings || !log.remarks.iter().all(diagnostics::is_about_frame) {
        clang = job
            .clone()
            .with_output(&launcher.folder.join("discarded"))
            .with(NO_FRAME_LIMIT)
            .hold()?;
        if !clang.has_succeeded() {
            return Ok(clang.release()?);
        }
    }
    let bytes = compiled.map_err(|errors| {
        Fault::Refused(Failure::in_file(errors, &job.source_name(), &module, true))
    })?;
    report_frames(launcher, job, &request.settings, &log, &mut clang)?;

    if let Some(path) = job.value("-stack-usage-file") {
        files::write(
            Some(path.as_ref()),
            diagnostics::stack_usage(&log.frames, job.input()).as_bytes(),
        )?;
    }
    let assembler_warnings = match &request.assembler {
        Some(arguments) => {
            assembler::write_object(job, arguments, &[("<generated assembly>", &bytes)])?
        }
        None => write_products(job, &bytes, log.split_dwarf.as_deref()).map(|()| String::new())?,
    };
    clang.release()?;
    // Like LLVM's notes on an unknown CPU or feature, these belong to no group of warnings.
    if !log.has_assembler_warnings {
        for warning in &log.warnings {
            report::warn(warning);
        }
    }
    report::print(&(log.printed + &assembler_warnings));
    Ok(())
}

/// Adds the frames that are too large to clang's messages. If that is an error it counts as a
/// refusal, since LLVM's frame may be smaller.
fn report_frames(
    launcher: &Launcher,
    job: &Job,
    settings: &Settings,
    log: &Log,
    clang: &mut Held,
) -> Result<(), Fault> {
    let mut remarks = remarks_on_frames(log);
    if remarks.is_empty() {
        return Ok(());
    }
    let Some(severity) = diagnostics::frame_severity(job) else {
        return Ok(());
    };
    if severity == Severity::Error && fallback::is_allowed() {
        return Err(Fault::Refused(remarks.swap_remove(0).message.into()));
    }
    if remarks.iter().all(|remark| remark.source.is_none()) {
        remarks = located_remarks(launcher, job, settings)
            .filter(|found| found.len() == remarks.len())
            .unwrap_or(remarks);
    }
    let text = diagnostics::append(&clang.errors, job, &remarks, severity);
    if severity == Severity::Error {
        return Err(Fault::Refused(Failure { text, status: 1 }));
    }
    clang.errors = text.into_bytes();
    Ok(())
}

fn remarks_on_frames(log: &Log) -> Vec<Remark> {
    log.remarks
        .iter()
        .filter(|remark| diagnostics::is_about_frame(remark))
        .cloned()
        .collect()
}

/// Compiles the source again with line tables, which locate the remarks and do not change the code.
fn located_remarks(launcher: &Launcher, job: &Job, settings: &Settings) -> Option<Vec<Remark>> {
    let ir = ir_in_folder(launcher);
    LINE_TABLES
        .into_iter()
        .fold(job.writing_ir(ir.path(), settings.optimize_ir), Job::with)
        .hold()
        .ok()?;
    let mut log = Log::default();
    compile::Job::new(settings, launcher.threads)
        .compile(&take_module(ir)?, &mut log)
        .ok()?;
    Some(remarks_on_frames(&log))
}

/// The main output is written last, so that it never looks up to date without its `.dwo` file.
pub fn write_products(job: &Job, main: &[u8], split_dwarf: Option<&[u8]>) -> Outcome {
    if let Some((path, bytes)) = job.value("-split-dwarf-output").zip(split_dwarf) {
        files::write(Some(path.as_ref()), bytes)?;
    }
    let output = job.output().ok_or("the job has no output")?;
    if output.is_symlink() && is_replaceable(output) {
        drop(fs::remove_file(output));
    }
    Ok(files::write(files::unless_dash(output), main)?)
}
