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

/// Adds the name of the global in which an error lies, unless the message has it already. Bitcode
/// has no lines that could show the place.
#[cold]
pub fn within(name: &[u8], mut error: Box<Error>) -> Box<Error> {
    if !error.message.starts_with("in '@") {
        error.message = format!("in '@{}': {}", name.escape_ascii(), error.message);
    }
    error
}

/// Returns an error at an offset, with a formatted message.
macro_rules! fail {
    ($offset:expr, $($message:tt)+) => {
        return Err($crate::error::error($offset, format_args!($($message)+)))
    };
}
pub(crate) use fail;
