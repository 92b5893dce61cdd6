//! The `rcc` command.

mod arguments;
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
    let outcome = match arguments::parse(std::env::args_os().skip(1)) {
        Ok(Request::Compile(arguments)) => return compile::run(&arguments),
        Ok(Request::Print(text)) => files::write(None, text.as_bytes()),
        Err(message) => Err(message),
    };
    outcome.map_or_else(|message| diagnostics::report(&[Diagnostic::general(message)], None), |()| ExitCode::SUCCESS)
}
