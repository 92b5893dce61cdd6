//! What the launchers do when rcc refuses some work: LLVM does it, and one line says why.

use std::fmt::Display;
use std::path::Path;

use super::report::{self, Failure, Outcome};

/// If this variable is `0`, a refusal is an error.
pub const VARIABLE: &str = "RCC_FALLBACK";

/// Why rcc did not finish some work.
pub enum Fault {
    /// rcc refuses the work, but LLVM might do it.
    Refused(Failure),
    Failed(Failure),
}

impl<T: Into<Failure>> From<T> for Fault {
    fn from(failure: T) -> Self {
        Self::Failed(failure.into())
    }
}

pub fn is_allowed() -> bool {
    std::env::var_os(VARIABLE).is_none_or(|value| value != "0")
}

/// Lets LLVM do the work, if that is allowed. If LLVM fails as well, the source is at fault, and
/// only the front end reports that.
pub fn attempt(what: impl Display, refusal: Failure, llvm: impl FnOnce() -> Outcome) -> Outcome {
    if !is_allowed() {
        return Err(refusal);
    }
    llvm()?;
    report::print(&notice(what, &refusal));
    Ok(())
}

/// The line that says why LLVM compiled `what`. Tools search a compiler's output for `warning:` and
/// `error:`, so the line has neither.
pub fn notice(what: impl Display, refusal: &Failure) -> String {
    let line = refusal
        .text
        .lines()
        .find(|line| line.contains("rror: "))
        .unwrap_or(refusal.text.trim_end());
    let reason = line
        .replacen("error: ", "", 1)
        .replacen("Error: ", "", 1)
        .replace("internal error", "internal fault");
    let what = what.to_string();
    let reason = reason
        .strip_prefix("rcc: ")
        .or(reason.strip_prefix(&format!("{what}: ")))
        .unwrap_or(&reason);
    // Autoconf and Libtool may take anything on standard error for a failed probe, except the lines
    // of a shell's trace.
    let is_probe = Path::new(&what)
        .file_stem()
        .is_some_and(|stem| stem == "conftest");
    let trace_mark = if is_probe { "+ " } else { "" };
    format!("{trace_mark}rcc: falling back to LLVM for {what}: {reason}\n")
}
