//! Errors and warnings, as the user sees them.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::files::Input;

const MAX_ERRORS: usize = 20;
/// Lines of IR can run to many kilobytes. This many bytes are shown on each side of the caret.
const EXCERPT_REACH: usize = 120;

#[derive(PartialEq, Eq)]
pub struct Diagnostic {
    /// A position in the input.
    pub offset: Option<usize>,
    pub message: String,
}

impl Diagnostic {
    pub fn general(message: String) -> Self {
        Self { offset: None, message }
    }

    pub fn at(offset: usize, message: String) -> Self {
        Self { offset: Some(offset), message }
    }

    fn render(&self, input: Option<&Input>) -> String {
        let (Some(offset), Some(input)) = (self.offset, input) else {
            return format!("rcc: error: {}\n", self.message);
        };
        // A binary file has no lines to show.
        if rcc_reader::is_bitcode(input) || input.starts_with(b"\x7fELF") {
            return format!("{}: error: {}\n", input.name, self.message);
        }
        let (before, after) = input.split_at(offset.min(input.len()));
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let left = &before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..];
        let right = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        format!("{}:{line}:{}: error: {}\n{}", input.name, left.len() + 1, self.message, excerpt(left, right))
    }
}

impl From<rcc_reader::Error> for Diagnostic {
    fn from(error: rcc_reader::Error) -> Self {
        Self::at(error.offset, error.message)
    }
}

/// A line, and a caret under the start of its `right` part.
fn excerpt(left: &[u8], right: &[u8]) -> String {
    let printable = |bytes| String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "?");
    let ellipsis = |part: &[u8]| if part.len() > EXCERPT_REACH { "..." } else { "" };
    let left = ellipsis(left).to_owned() + &printable(&left[left.len().saturating_sub(EXCERPT_REACH)..]);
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

pub fn report(errors: &[Diagnostic], input: Option<&Input>) -> ExitCode {
    errors.iter().take(MAX_ERRORS).for_each(|error| print(&error.render(input)));
    if errors.len() > MAX_ERRORS {
        print(&format!("rcc: {} more errors are not shown\n", errors.len() - MAX_ERRORS));
    }
    ExitCode::FAILURE
}
