//! Located errors.

use std::fmt;

/// Why the input cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The position in bytes of the offending token.
    pub offset: usize,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The error is boxed so that small results fit in registers.
pub type Result<T = ()> = std::result::Result<T, Box<Error>>;

#[cold]
#[inline(never)]
pub fn error(offset: usize, message: impl fmt::Display) -> Box<Error> {
    Box::new(Error { offset, message: message.to_string() })
}

/// Returns an error at an offset, with a formatted message.
macro_rules! fail {
    ($offset:expr, $($message:tt)+) => {
        return Err($crate::error::error($offset, format_args!($($message)+)))
    };
}
pub(crate) use fail;
