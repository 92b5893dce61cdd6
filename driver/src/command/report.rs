//! Errors, warnings and progress, as the user sees them.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Mutex;

use crate::compile::Log;
use crate::diagnostics::{Diagnostic, Error, MAX_ERRORS, Position};

/// Lines of IR can run to many kilobytes. This many bytes are shown on each side of the caret.
const EXCERPT_REACH: usize = 120;
const CLEAR_LINE: &str = "\r\x1b[K";

/// Why a command ends without success.
pub struct Failure {
    /// The message in whole lines. It is empty if another program has reported the failure.
    pub text: String,
    pub status: u8,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self {
            text: format!("rcc: error: {message}\n"),
            status: 1,
        }
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl Failure {
    pub fn silent(status: u8) -> Self {
        Self {
            text: String::new(),
            status,
        }
    }

    /// The failure for the errors of the file `name`. An error that has no position names the file
    /// only if it is one of several.
    pub fn in_file(errors: Vec<Diagnostic>, name: &str, source: &[u8], is_alone: bool) -> Self {
        let hidden = errors.len().saturating_sub(MAX_ERRORS);
        let render = |error: Diagnostic| match error.offset {
            None if is_alone => Self::from(error.message).text,
            _ => render(&error, "error", name, source),
        };
        let mut text: String = Error::new(errors, source)
            .diagnostics
            .into_iter()
            .map(render)
            .collect();
        if hidden > 0 {
            text += &format!("rcc: {hidden} more errors are not shown\n");
        }
        Self { text, status: 1 }
    }

    pub fn report(self) -> ExitCode {
        print(&self.text);
        self.status.into()
    }
}

/// A diagnostic that has been located in the file `name`, whose contents are `text`.
fn render(diagnostic: &Diagnostic, severity: &str, name: &str, text: &[u8]) -> String {
    let Diagnostic {
        message,
        position,
        offset,
        source,
        ..
    } = diagnostic;
    match (source, position, offset) {
        (Some(source), ..) => format!("{source}: {severity}: {message}\n"),
        (None, Some(Position { line, column }), Some(offset)) => {
            let (before, after) = text.split_at(usize::min(*offset, text.len()));
            let right = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
            let excerpt = excerpt(&before[before.len() + 1 - column..], right);
            format!("{name}:{line}:{column}: {severity}: {message}\n{excerpt}")
        }
        _ => format!("{name}: {severity}: {message}\n"),
    }
}

/// A line, and a caret under the start of its `right` part.
fn excerpt(left: &[u8], right: &[u8]) -> String {
    let printable =
        |bytes| String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "?");
    let ellipsis = |part: &[u8]| {
        if part.len() > EXCERPT_REACH {
            "..."
        } else {
            ""
        }
    };
    let left =
        ellipsis(left).to_owned() + &printable(&left[left.len().saturating_sub(EXCERPT_REACH)..]);
    let right = printable(&right[..right.len().min(EXCERPT_REACH)]) + ellipsis(right);
    let indent = left.replace(|character| character != '\t', " ");
    format!("{left}{right}\n{indent}^\n")
}

/// Prints to standard error. If even that fails, there is nobody left to tell.
pub fn print(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn warn(message: &str) {
    print(&format!("rcc: warning: {message}\n"));
}

/// `name` and `text` are those of the input.
pub fn print_log(log: &Log, name: &str, text: &[u8]) {
    for warning in log.warnings.iter() {
        warn(warning);
    }
    for remark in log.remarks.iter().filter(|remark| !remark.is_error) {
        print(&render(
            &Diagnostic::from_remark(remark).locate(text),
            "warning",
            name,
            text,
        ));
    }
    print(&log.printed);
}

/// A count of finished modules on the terminal, which is erased at the end.
pub struct Progress {
    done: Mutex<usize>,
    total: usize,
}

impl Progress {
    /// Gives None unless standard error is a terminal.
    pub fn start(total: usize) -> Option<Self> {
        let can_redraw = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb");
        can_redraw.then(|| Self {
            done: Mutex::new(0),
            total,
        })
    }

    pub fn step(&self) {
        if let Ok(mut done) = self.done.lock() {
            *done += 1;
            print(&format!(
                "{CLEAR_LINE}rcc: compiled {done} of {} modules",
                self.total
            ));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        print(CLEAR_LINE);
    }
}
