//! Starting the compilers, linkers and emulators that rcc works with.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rcc_codegen::target::Definition;

use super::report::{Failure, Outcome};
use super::temporary::Temporary;
use super::{files, response};
use crate::targets;

/// Well below what any kernel takes.
const MOST_ARGUMENT_BYTES: usize = 100_000;

/// Whether the user has asked that LLVM compile what rcc refuses.
pub fn may_fall_back() -> bool {
    std::env::var_os("RCC_FALLBACK").is_some_and(|value| value == "1")
}

/// Runs a program to its end. If it fails, so does rcc, with its status.
pub fn run(command: &mut Command) -> Outcome {
    let status = command.status().map_err(|error| cannot_start(command, &error))?;
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(Failure::silent(code as u8)),
        (None, signal) => {
            let message = format!("'{}' ended with {status}", command.get_program().display());
            Err(Failure { status: 128 + signal.unwrap_or(0) as u8, ..message.into() })
        }
    }
}

/// Like `run`, but what the program prints on standard error goes to `errors`.
pub fn run_holding_errors(command: &mut Command, errors: &mut Vec<u8>) -> Outcome {
    let output = command.stdout(Stdio::inherit()).output().map_err(|error| cannot_start(command, &error))?;
    *errors = output.stderr;
    if output.status.success() { Ok(()) } else { Err(Failure::silent(1)) }
}

/// Turns this process into the program.
pub fn replace(command: &mut Command) -> Outcome<Infallible> {
    let error = command.exec();
    Err(cannot_start(command, &error).into())
}

/// Runs a compiler driver, through a response file if the arguments are too many.
pub fn run_compiler(program: &OsStr, arguments: &[OsString]) -> Outcome {
    if arguments.iter().map(|argument| argument.len() + 1).sum::<usize>() < MOST_ARGUMENT_BYTES {
        return run(Command::new(program).args(arguments));
    }
    let folder = temporary_folder()?;
    let path = folder.path().join("arguments");
    files::write(Some(&path), &response::join(arguments))?;
    run(Command::new(program).arg(joined("@", &path)))
}

pub fn joined(prefix: &str, value: impl AsRef<OsStr>) -> OsString {
    [prefix.as_ref(), value.as_ref()].into_iter().collect()
}

pub fn temporary_folder() -> Result<Temporary, String> {
    Temporary::folder().map_err(|error| format!("cannot create a temporary folder: {error}"))
}

fn cannot_start(command: &Command, error: &io::Error) -> String {
    let program = command.get_program().to_string_lossy();
    match package_of(&program).filter(|_| error.kind() == io::ErrorKind::NotFound) {
        Some(package) => format!("cannot find '{program}'; on Debian and Ubuntu it is in the package {package}"),
        None => format!("cannot run '{program}': {error}"),
    }
}

fn package_of(program: &str) -> Option<String> {
    match (program, program.rsplit_once('-')) {
        ("cc", _) => Some("gcc".into()),
        ("c++", _) => Some("g++".into()),
        _ if program.contains('/') => None,
        _ if program.starts_with("clang") => Some(program.replace("++", "")),
        (_, Some(("qemu", _))) => Some("qemu-user".into()),
        (_, Some((triple, tool @ ("gcc" | "g++")))) => Some(format!("{tool}-{}", triple.replace('_', "-"))),
        _ => None,
    }
}

pub fn find(program: &str) -> Option<PathBuf> {
    let is_executable =
        |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| is_executable(path))
}

/// The system's compiler driver, which knows how to link for `target`.
pub fn linker(target: &Definition, links_cxx: bool) -> String {
    match (targets::is_host(target), links_cxx) {
        (true, false) => "cc".into(),
        (true, true) => "c++".into(),
        (false, false) => format!("{}-gcc", targets::gnu_triple(target)),
        (false, true) => format!("{}-g++", targets::gnu_triple(target)),
    }
}
