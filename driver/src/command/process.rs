//! Starts the compilers, linkers and emulators that rcc works with.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};

use rcc_codegen::Definition;
use rustix::pty::{self, OpenptFlags};
use rustix::termios;

use super::report::{Failure, Outcome};
use super::temporary::Temporary;
use super::{files, response};
use crate::targets;

/// Longer arguments go to a response file. This is well below what any kernel accepts.
const MAX_ARGUMENT_BYTES: usize = 100_000;

/// Runs a program to its end. If it fails, so does rcc, with its status.
pub fn run(command: &mut Command) -> Outcome {
    let status = command
        .status()
        .map_err(|error| cannot_start(command, &error))?;
    outcome(command.get_program(), status)
}

fn outcome(program: &OsStr, status: ExitStatus) -> Outcome {
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(Failure::silent(code as u8)),
        (None, signal) => {
            let message = format!("'{}' ended with {status}", program.display());
            Err(Failure {
                status: 128 + signal.unwrap_or(0) as u8,
                ..message.into()
            })
        }
    }
}

/// A program that has ended, and what it printed, which is held back from the user.
pub struct Held {
    program: OsString,
    status: ExitStatus,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

impl Held {
    pub fn has_succeeded(&self) -> bool {
        self.status.success()
    }

    /// Prints the output and returns the outcome, as `run` would have done.
    pub fn release(self) -> Outcome {
        files::write(None, &self.output)?;
        // If standard error fails, there is nobody left to tell.
        drop(io::stderr().write_all(&self.errors));
        outcome(&self.program, self.status)
    }
}

/// Runs a program whose work may yet be discarded, and holds back its output. It sees a terminal if
/// rcc does, and so chooses the same colours.
pub fn hold(command: &mut Command) -> Outcome<Held> {
    command.stdout(Stdio::piped());
    let finished = match io::stderr().is_terminal().then(open_terminal) {
        Some(Ok(terminal)) => finish_on_terminal(command, terminal),
        _ => command
            .stderr(Stdio::piped())
            .spawn()
            .and_then(Child::wait_with_output),
    };
    let Output {
        status,
        stdout,
        stderr,
    } = finished.map_err(|error| cannot_start(command, &error))?;
    Ok(Held {
        program: command.get_program().to_owned(),
        status,
        output: stdout,
        errors: stderr,
    })
}

/// Opens a pseudo-terminal that passes bytes on unchanged. Returns the end to read from, and the
/// end for the program.
fn open_terminal() -> io::Result<(File, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let reader = pty::openpt(flags)?;
    pty::unlockpt(&reader)?;
    let writer = pty::ioctl_tiocgptpeer(&reader, flags)?;
    let mut modes = termios::tcgetattr(&writer)?;
    modes.make_raw();
    termios::tcsetattr(&writer, termios::OptionalActions::Now, &modes)?;
    Ok((reader.into(), writer))
}

fn finish_on_terminal(
    command: &mut Command,
    (mut reader, writer): (File, OwnedFd),
) -> io::Result<Output> {
    let child = command.stderr(writer).spawn();
    // Reading ends only once nobody has the program's end open, so `command` must let go of it.
    command.stderr(Stdio::null());
    let mut errors = Vec::new();
    let finished = std::thread::scope(|scope| {
        scope.spawn(|| reader.read_to_end(&mut errors));
        child?.wait_with_output()
    })?;
    Ok(Output {
        stderr: errors,
        ..finished
    })
}

/// Turns this process into the program.
pub fn replace(command: &mut Command) -> Outcome<Infallible> {
    let error = command.exec();
    Err(cannot_start(command, &error).into())
}

/// Runs a compiler or a linker, through a response file if the arguments are too many.
pub fn run_compiler(program: &OsStr, arguments: &[OsString]) -> Outcome {
    with_arguments(program, arguments, run)
}

/// Calls `start` with the command for a compiler or a linker, which uses a response file if the
/// arguments are too long.
pub fn with_arguments<T>(
    program: &OsStr,
    arguments: &[OsString],
    start: impl FnOnce(&mut Command) -> Outcome<T>,
) -> Outcome<T> {
    if arguments
        .iter()
        .map(|argument| argument.len() + 1)
        .sum::<usize>()
        < MAX_ARGUMENT_BYTES
    {
        return start(Command::new(program).args(arguments));
    }
    let folder = temporary_folder()?;
    let path = folder.path().join("arguments");
    // lld must know its flavour before it reads a response file.
    let (flavour, others) = arguments.split_at(if arguments[0] == "-flavor" { 2 } else { 0 });
    files::write(Some(&path), &response::join(others))?;
    start(Command::new(program).args(flavour).arg(joined("@", &path)))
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
        Some(package) => {
            format!("cannot find '{program}'; on Debian and Ubuntu it is in the package {package}")
        }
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
        (_, Some((triple, tool @ ("gcc" | "g++")))) => {
            Some(format!("{tool}-{}", triple.replace('_', "-")))
        }
        _ => None,
    }
}

pub fn find(program: &str) -> Option<PathBuf> {
    let is_executable = |path: &Path| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| is_executable(path))
}

/// The file that `program` would start, at the end of any links.
pub fn locate(program: &OsStr) -> Option<PathBuf> {
    let is_path = program.as_encoded_bytes().contains(&b'/');
    let path = if is_path {
        program.into()
    } else {
        find(program.to_str()?)?
    };
    path.canonicalize().ok()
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
