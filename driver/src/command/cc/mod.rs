//! `rcc cc`: clang's driver says what a call means, and rcc takes over the jobs that make machine
//! code.
//!
//! The driver turns a call into jobs, which `-###` lists: its front end and code generator
//! (`-cc1`), its assembler (`-cc1as`), the linker and others. rcc runs those jobs itself, so each
//! file has the name that the driver chose:
//!
//! - A job that makes code writes IR instead, which rcc compiles.
//! - An assembler's job goes to rcc's assembler.
//! - All other jobs run unchanged, and so does a job that rcc refuses.
//!
//! Asking the driver costs a start of clang, so the most common call takes a `shortcut`.

mod assembler;
mod call;
mod compile;
mod diagnostics;
mod job;
mod options;
mod shortcut;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use self::call::{Call, JobList};
use self::job::{Job, Kind};
use self::options::Request;
use super::assemble;
use super::fallback::{self, Fault};
use super::process::{self, joined};
use super::report::{self, Failure, Outcome};
use crate::threads::Threads;

const CLANG_VERSIONS: std::ops::RangeInclusive<u8> = 15..=22;

/// The command that a link named `[TRIPLE-]rcc-clang[++][-VERSION]` stands for.
pub fn wrapped_by(link: &str) -> Option<Vec<OsString>> {
    let (prefix, suffix) = link.split_once("rcc-clang")?;
    let plain = format!("clang{suffix}");
    // Debian installs clang-22 without a plain `clang`.
    let mut names = [plain.clone()].into_iter().chain(
        CLANG_VERSIONS
            .rev()
            .map(|version| format!("{plain}-{version}")),
    );
    let clang = names
        .find(|name| process::find(name).is_some())
        .unwrap_or(plain);
    Some(
        [clang.into()]
            .into_iter()
            .chain(
                prefix
                    .strip_suffix('-')
                    .map(|triple| joined("--target=", triple)),
            )
            .collect(),
    )
}

/// What rcc means to do with a job.
enum Plan {
    Compile(Box<Request>),
    Assemble(Box<assemble::Arguments>),
    Refuse(Failure),
    /// The job makes no machine code.
    Run,
}

impl Plan {
    fn of(job: &Job) -> Self {
        let plan = match job.kind() {
            Kind::Compile => {
                options::for_compiler(job).map(|request| Self::Compile(request.into()))
            }
            Kind::Assemble => {
                options::for_assembler(job).map(|arguments| Self::Assemble(arguments.into()))
            }
            Kind::GnuAssemble => {
                assembler::read_gnu_options(job).map(|arguments| Self::Assemble(arguments.into()))
            }
            Kind::LinkTimeModule => Err("with -flto, the linker's LLVM generates the code".into()),
            Kind::Other => Ok(Self::Run),
        };
        plan.unwrap_or_else(Self::Refuse)
    }
}

/// What all jobs of a call share.
struct Launcher<'a> {
    call: &'a Call,
    threads: &'a Threads,
    /// The folder for temporary files, including the driver's.
    folder: &'a Path,
    /// Whether the process ends after the current job.
    has_one_job: bool,
}

pub fn run(compiler: &OsStr, words: &[OsString]) -> Outcome {
    let threads = Threads::within_build(None);
    let call = Call::new(compiler, words);
    let folder = match process::temporary_folder() {
        Ok(folder) => folder,
        Err(message) => return fallback::attempt("this call", message.into(), || call.run()),
    };
    let launcher = Launcher {
        call: &call,
        threads: &threads,
        folder: folder.path(),
        has_one_job: false,
    };
    if let Some(outcome) = shortcut::attempt(&launcher) {
        return outcome;
    }
    match call.list_jobs(folder.path())? {
        JobList::NotClang => {
            let refusal = format!(
                "rcc cc needs clang or flang, and '{}' is neither",
                compiler.display()
            );
            fallback::attempt("this call", refusal.into(), || call.run())
        }
        JobList::Jobs { jobs, messages }
            if jobs.iter().any(|job| job.kind() != Kind::Other) || call.reads_pipe() =>
        {
            Launcher {
                has_one_job: jobs.len() == 1,
                ..launcher
            }
            .run_jobs(jobs, &messages)
        }
        JobList::Jobs { .. } | JobList::Nothing => {
            drop(folder);
            process::replace(&mut call.command()).map(drop)
        }
    }
}

impl Launcher<'_> {
    /// Runs the jobs. Like the driver, it goes on after a failure with the jobs that do not depend
    /// on it.
    fn run_jobs(&self, jobs: Vec<Job>, driver_messages: &str) -> Outcome {
        let mut steps: Vec<_> = jobs.into_iter().map(|job| (Plan::of(&job), job)).collect();
        let has_work = steps
            .iter()
            .any(|(plan, _)| matches!(plan, Plan::Compile(_) | Plan::Assemble(_)));
        let first_refused = steps
            .iter()
            .position(|(plan, _)| matches!(plan, Plan::Refuse(_)));
        if let Some(position) =
            first_refused.filter(|_| !has_work && fallback::is_allowed() && !self.call.reads_pipe())
            && let (Plan::Refuse(refusal), job) = steps.swap_remove(position)
        {
            return fallback::attempt(job.source_name(), refusal, || self.call.run());
        }

        report::print(driver_messages);
        self.call.write_compilation_database()?;
        self.run_steps(steps)
    }

    fn run_steps(&self, steps: Vec<(Plan, Job)>) -> Outcome {
        let mut failed_outputs: Vec<PathBuf> = Vec::new();
        let mut llvm_outputs: Vec<PathBuf> = Vec::new();
        let mut first_status = None;
        for (plan, mut job) in steps {
            if failed_outputs.iter().any(|output| job.mentions(output)) {
                failed_outputs.extend(job.output().map(Path::to_owned));
                continue;
            }
            // LLVM finishes what LLVM has begun, so that the object does not bear rcc's name.
            let plan = if llvm_outputs.iter().any(|output| job.mentions(output)) {
                Plan::Run
            } else {
                plan
            };
            if self.call.is_verbose() {
                report::print(&format!("{job}\n"));
            }
            let outcome = match self.run_plan(plan, &mut job) {
                Ok(()) => Ok(()),
                Err(Fault::Failed(failure)) => Err(failure),
                Err(Fault::Refused(refusal)) => {
                    llvm_outputs.extend(job.output().map(Path::to_owned));
                    fallback::attempt(job.source_name(), refusal, || self.run_unchanged(&job))
                }
            };
            if let Err(failure) = outcome {
                report::print(&failure.text);
                remove_output(&job);
                failed_outputs.extend(job.output().map(Path::to_owned));
                first_status.get_or_insert(failure.status);
            }
        }
        first_status.map_or(Ok(()), |status| Err(Failure::silent(status)))
    }

    fn run_plan(&self, plan: Plan, job: &mut Job) -> Result<(), Fault> {
        match plan {
            Plan::Compile(request) => {
                job.keep_piped_input(self.folder)?;
                compile::run(self, job, &request)
            }
            Plan::Assemble(arguments) => {
                job.keep_piped_input(self.folder)?;
                assembler::run(job, &arguments)
            }
            Plan::Refuse(refusal) => Err(Fault::Refused(refusal)),
            Plan::Run => Ok(self.run_unchanged(job)?),
        }
    }

    /// clang's own jobs explain their failures. For other programs the driver would add a line, so
    /// this does.
    fn run_unchanged(&self, job: &Job) -> Outcome {
        job.run().map_err(|mut failure| {
            if let Some(tool) = job.outside_tool().filter(|_| failure.text.is_empty()) {
                let driver = self.call.driver_name();
                let status = failure.status;
                failure.text = format!(
                    "{driver}: error: {tool} command failed with exit code {status} (use -v to see invocation)\n"
                );
            }
            failure
        })
    }
}

/// Removes any older file that would pass for the result of a failed job, as clang does.
fn remove_output(job: &Job) {
    if let Some(output) = job
        .output()
        .filter(|&output| output != job.input() && is_replaceable(output))
    {
        drop(fs::remove_file(output));
    }
}

/// Whether clang would put a new file in the place of `path`. It does so even with a link, but
/// writes through devices.
fn is_replaceable(path: &Path) -> bool {
    let is_stream =
        |path: &Path| path == "-" || path.starts_with("/proc") || path.starts_with("/dev/fd");
    let leads_to_stream = is_stream(path)
        || fs::read_link(path).is_ok_and(|file| is_stream(&file) || file == *"/dev/stdout");
    !leads_to_stream && path.metadata().map_or(true, |file| file.is_file())
}
