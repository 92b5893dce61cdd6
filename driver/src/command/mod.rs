//! The `rcc` command: which tool is meant follows from the program's name or from the first argument.

mod archive;
mod arguments;
mod assemble;
mod batch;
mod cache;
mod files;
mod llc;
mod normalize;
mod report;

use std::process::ExitCode;

use self::report::{Failure, Outcome};
use crate::panics;

pub fn main() -> ExitCode {
    let outcome = panics::catch(dispatch).unwrap_or_else(|message| Err(message.into()));
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn dispatch() -> Outcome {
    let mut words = std::env::args_os().peekable();
    let program = words.next().unwrap_or_default();
    if let Some(prefix) = assemble::link_prefix(&program).or_else(|| words.next_if_eq("as").map(|_| "")) {
        return assemble::run(prefix, words);
    }
    llc::run(arguments::parse(<arguments::Arguments as clap::CommandFactory>::command(), words)?)
}
