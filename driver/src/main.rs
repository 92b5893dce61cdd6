//! The `rcc` command.

mod arguments;
mod assemble;
mod compile;
mod diagnostics;
mod files;
mod normalize;
mod panics;
mod targets;
mod timing;
mod workers;

use std::process::ExitCode;

use arguments::Request;
use diagnostics::Diagnostic;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    panics::install_hook();
    let mut words = std::env::args_os().peekable();
    let program = words.next().unwrap_or_default();
    if let Some(prefix) = assemble::link_prefix(&program).or_else(|| words.next_if_eq("as").map(|_| "")) {
        return assemble::run(prefix, words);
    }
    let outcome = match arguments::parse(words) {
        Ok(Request::Compile(arguments)) if assemble::is_assembly(arguments.input()) => {
            return assemble::run_as_llc(&arguments);
        }
        Ok(Request::Compile(arguments)) => return compile::run(&arguments),
        Ok(Request::Print(text)) => files::write(None, text.as_bytes()),
        Err(message) => Err(message),
    };
    outcome.map_or_else(|message| diagnostics::report(&[Diagnostic::general(message)], None), |()| ExitCode::SUCCESS)
}
