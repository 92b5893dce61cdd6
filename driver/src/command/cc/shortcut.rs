//! The usual call, which compiles one source to one object, done with a single start of clang.
//!
//! The driver gets the user's call with another action and output, and logs its job as it runs it.
//! A quick look at the arguments decides whether to try this, but only the log decides whether that
//! was right. If it shows anything but the one expected job, the attempt is dropped unseen. So a
//! wrong guess costs time and nothing else.
//!
//! ccache and distcc may answer such a call without any driver, so behind another program rcc asks
//! for the job first. That program still gets an ordinary call, and can store the IR or have it
//! made elsewhere.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::call::{self, Call, JobList};
use super::compile;
use super::job::{self, Job, Kind, NO_LLVM_PASSES, WRITE_IR};
use super::{Launcher, options, remove_output};
use crate::command::fallback::{self, Fault};
use crate::command::normalize::is_listed;
use crate::command::process::{self, Held};
use crate::command::report::Outcome;
use crate::targets;

const SOURCE_EXTENSIONS: &str = "C c c++ cc cp cpp cxx i ii m mm";
/// The words with which an attempt is likely to fail.
const UNUSUAL_WORDS: &str = "-### -- -E -M -MM -S -fdriver-only -fno-integrated-as -fsyntax-only -m16 -m32 -mx32 -no-integrated-as -v \
    c++-header c-header";
const UNUSUAL_STARTS: &str = "--output --save-temps -emit- -fembed-bitcode -flto -frecord- -grecord- -gsplit-dwarf=single \
    -save-temps -working-directory";
/// Unlike `-emit-llvm`, this lets the driver believe that it makes an object, so the job has the
/// assembler's options too.
const OVERRIDE_ACTION: &[&str] = &["-Xclang", WRITE_IR];
/// The options of the job that may name the IR's file.
const NAMING_OUTPUT: &str = "-o -object-file-name";

/// Gives None if the call needs the general way.
pub fn attempt(launcher: &Launcher) -> Option<Outcome> {
    let output = likely_object(launcher.call)?;
    let ir = compile::ir_beside(&output)?;
    let mut call = launcher.call.clone();
    let is_raw = options::skips_llvm_passes(&call.expanded);
    if is_raw {
        call.arguments
            .extend(["-Xclang", NO_LLVM_PASSES].map(OsString::from));
    }
    let (mut job, front_end) = match call.is_bare_driver() {
        true => run_with_log(&call, launcher.folder, &output, ir.path())?,
        false => ask_and_run(&call, launcher.folder, &output, ir.path())?,
    };
    if is_raw {
        job = job.without(NO_LLVM_PASSES);
    }
    if mentions_file(&front_end, ir.path()) || is_raw != options::skips_llvm_passes(job.arguments())
    {
        return None;
    }
    let job = job.with_output(&output);
    let request = options::for_compiler(&job).map_err(Fault::Refused);
    let launcher = Launcher {
        has_one_job: true,
        ..*launcher
    };
    let outcome = match request
        .and_then(|request| compile::finish(&launcher, &job, &request, ir, front_end))
    {
        Ok(()) => Ok(()),
        Err(Fault::Refused(refusal)) => {
            fallback::attempt(job.source_name(), refusal, || launcher.call.run())
        }
        Err(Fault::Failed(failure)) => Err(failure),
    };
    Some(outcome.inspect_err(|_| remove_output(&job)))
}

fn run_with_log(call: &Call, folder: &Path, output: &Path, ir: &Path) -> Option<(Job, Held)> {
    let log = folder.join("jobs");
    let mut command = redirected(call, OVERRIDE_ACTION, output, ir).command();
    let front_end =
        process::hold(command.env(call::LOG_SWITCH, "1").env(call::LOG_FILE, &log)).ok()?;
    let (jobs, _) = job::parse(&fs::read(&log).ok()?);
    Some((expected_job(jobs, ir)?, front_end))
}

fn ask_and_run(call: &Call, folder: &Path, output: &Path, ir: &Path) -> Option<(Job, Held)> {
    let listed = redirected(call, OVERRIDE_ACTION, output, ir).list_jobs(folder);
    let Ok(JobList::Jobs { jobs, .. }) = listed else {
        return None;
    };
    let job = expected_job(jobs, ir)?;
    // ccache and distcc use the same arguments to preprocess, where an overriding action would give
    // them bitcode.
    let front_end =
        process::hold(&mut redirected(call, &["-emit-llvm"], output, ir).command()).ok()?;
    Some((job, front_end))
}

/// The object's path, if the call seems to make one object from one source.
fn likely_object(call: &Call) -> Option<PathBuf> {
    let words = &call.expanded;
    let is_unusual = |word: &OsString| {
        let starts_with = |start: &str| word.as_bytes().starts_with(start.as_bytes());
        let triple = word
            .to_str()
            .and_then(|word| word.strip_prefix("--target="));
        is_listed(UNUSUAL_WORDS, word)
            || UNUSUAL_STARTS.split(' ').any(starts_with)
            || (starts_with("-o") && word != "-o")
            || starts_with("@")
            || call::asks_for_compilation_database(word)
            || triple.is_some_and(|triple| targets::by_name(triple).is_err())
    };
    let is_source = |word: &&OsString| {
        !word.as_bytes().starts_with(b"-")
            && Path::new(word)
                .extension()
                .is_some_and(|it| is_listed(SOURCE_EXTENSIONS, it))
    };
    let [source] = words.iter().filter(is_source).collect::<Vec<_>>()[..] else {
        return None;
    };
    if !words.iter().any(|word| word == "-c")
        || words.iter().any(is_unusual)
        || !Path::new(source).is_file()
    {
        return None;
    }
    match words.iter().rposition(|word| word == "-o") {
        Some(position) => words.get(position + 1).map(PathBuf::from),
        None => Some(Path::new(Path::new(source).file_name()?).with_extension("o")),
    }
}

/// The call that writes IR to the file `ir`, and whose dependency file is still about `output`.
fn redirected(call: &Call, action: &[&str], output: &Path, ir: &Path) -> Call {
    let has = |starts: &[&str]| {
        call.expanded.iter().any(|word| {
            starts
                .iter()
                .any(|start| word.as_bytes().starts_with(start.as_bytes()))
        })
    };
    let mut call = call.clone();
    // The first `-o` must go, since distcc sends no call that has two outputs.
    if let Some(position) = call
        .arguments
        .windows(2)
        .rposition(|pair| pair[0] == "-o" && pair[1] == output)
    {
        call.arguments.drain(position..position + 2);
    }
    call.arguments.extend(action.iter().map(OsString::from));
    call.arguments.extend(["-o".into(), ir.into()]);
    if has(&["-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD"]) && !has(&["-MT", "-MQ"]) {
        call.arguments.extend(["-MQ".into(), output.into()]);
    }
    call
}

/// The job of the user's own call, except for its output. There must be just one job, and nothing
/// else that it writes may mention the file `ir`.
fn expected_job(jobs: Vec<Job>, ir: &Path) -> Option<Job> {
    let [job] = <[Job; 1]>::try_from(jobs).ok()?;
    let mentions = job
        .arguments()
        .iter()
        .filter(|word| has_extension_of(word.as_bytes(), ir))
        .count();
    let harmless_mentions = job
        .options()
        .filter(|option| is_listed(NAMING_OUTPUT, option.name))
        .count();
    let is_redirected =
        job.action() == Some(WRITE_IR) && job.output() == Some(ir) && mentions == harmless_mentions;
    let job = job.without(WRITE_IR);
    (is_redirected && job.kind() == Kind::Compile && job.action() == Some("-emit-obj"))
        .then_some(job)
}

/// Whether the front end has shown the user the name of the file `ir`.
fn mentions_file(front_end: &Held, ir: &Path) -> bool {
    has_extension_of(&front_end.errors, ir)
}

/// Only the extension is searched for, since the rest of the file's name may have been quoted or
/// made absolute.
fn has_extension_of(text: &[u8], file: &Path) -> bool {
    let extension = file.extension().map_or(&b""[..], OsStr::as_bytes);
    memchr::memmem::find(text, &[b".", extension].concat()).is_some()
}
