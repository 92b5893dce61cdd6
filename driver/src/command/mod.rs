//! The `rcc` command. The program's name, or else the first argument, says which tool is meant.

mod archive;
mod arguments;
mod assemble;
mod batch;
mod cache;
mod cargo;
mod cc;
mod census;
mod explain;
mod fallback;
mod files;
mod heap;
mod inspection;
mod links;
mod llc;
mod llvm_options;
mod normalize;
mod own_optimizer;
mod process;
mod report;
mod response;
mod run;
mod temporary;
mod tools;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;

use self::arguments::Arguments;
pub use self::heap::Heap;
use self::report::{Failure, Outcome};
use crate::{panics, threads};

pub fn main() -> ExitCode {
    threads::with_full_stack(run_tool)
        .unwrap_or_else(|error| Failure::from(format!("cannot start a thread: {error}")).report())
}

fn run_tool() -> ExitCode {
    let mut words = std::env::args_os();
    let program = words.next().unwrap_or_default();
    let outcome = panics::catch(|| dispatch(program.as_ref(), words.collect()))
        .unwrap_or_else(|message| Err(message.into()));
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn dispatch(program: &Path, words: Vec<OsString>) -> Outcome {
    if let Some(outcome) = cargo::act_as_link(program, &words) {
        return outcome;
    }
    let name = &*program.file_name().unwrap_or_default().to_string_lossy();
    if let Some(prefix) = assemble::link_prefix(name) {
        return assemble::run(prefix, words.into_iter());
    }
    if let Some(clang) = cc::wrapped_by(name) {
        return cc::run(&clang[0], &[&clang[1..], &words].concat());
    }
    if !name.starts_with("llc") && words.first().is_some_and(|word| tools::is_tool(word)) {
        return tools::run(words);
    }
    if !name.starts_with("llc") && cargo::is_call_of_rustc(&words) {
        return cargo::wrap_rustc(&words);
    }
    // Describing the tools takes time that only the help needs.
    let wants_help = words
        .iter()
        .any(|word| word == "-h" || word == "-help" || word == "--help");
    llc::run(arguments::parse(
        if wants_help {
            tools::interface()
        } else {
            Arguments::command()
        },
        words.into_iter(),
    )?)
}
