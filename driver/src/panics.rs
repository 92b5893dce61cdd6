//! Turns a panic into an error message.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

pub fn install_hook() {
    panic::set_hook(Box::new(|panic| {
        let mut message = format!("internal error: {}", panic.payload_as_str().unwrap_or("unknown cause"));
        message.extend(panic.location().map(|location| format!(" ({location})")));
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            message += &format!("\n{backtrace}");
        }
        LAST_PANIC.set(message);
    }));
}

/// After a failure, the caller must discard whatever `work` was changing.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| LAST_PANIC.take())
}
