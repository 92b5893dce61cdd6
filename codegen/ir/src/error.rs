//! Faults in the input.

use std::fmt;

/// Why the input cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// The position in bytes of the offending token or record.
    pub offset: usize,
    pub message: String,
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for InputError {}
