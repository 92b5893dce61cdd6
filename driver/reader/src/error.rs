//! Errors, each with its offset in the input.

use std::fmt;

pub use rcc_ir::InputError as Error;

/// The error is boxed so that small results fit in registers.
pub type Result<T = (), E = Box<Error>> = std::result::Result<T, E>;

#[cold]
#[inline(never)]
pub fn error(offset: usize, message: impl fmt::Display) -> Box<Error> {
    Box::new(Error {
        offset,
        message: message.to_string(),
    })
}

pub const SCALABLE: &str = "scalable vectors need the feature 'sve', which rcc does not support";

/// Adds the name of the global in which an error lies, unless the message has it already. Bitcode
/// has no lines that could show the place.
#[cold]
pub fn within(name: &[u8], mut error: Box<Error>) -> Box<Error> {
    if !error.message.starts_with("in '@") {
        error.message = format!("in '@{}': {}", name.escape_ascii(), error.message);
    }
    error
}

/// Like `within`, for text. Text has lines, so the function is named only if it needs an
/// unsupported feature, which the user can turn off there.
#[cold]
pub fn within_text(name: &[u8], error: Box<Error>) -> Box<Error> {
    if error.message == SCALABLE {
        within(name, error)
    } else {
        error
    }
}

/// Returns an error at an offset, with a formatted message.
macro_rules! fail {
    ($offset:expr, $($message:tt)+) => {
        return Err($crate::error::error($offset, format_args!($($message)+)))
    };
}
pub(crate) use fail;
