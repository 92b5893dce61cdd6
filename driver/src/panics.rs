//! Turns a panic into an error message.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Panics outside `catch` belong to whoever uses the library, and go to the previous hook.
fn install_hook() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match IS_CATCHING.get() {
        true => LAST_PANIC.set(Some(describe(panic))),
        false => earlier(panic),
    }));
}

fn describe(panic: &PanicHookInfo) -> String {
    let mut message = format!(
        "internal error: {}",
        panic.payload_as_str().unwrap_or("unknown cause")
    );
    message.extend(panic.location().map(|location| format!(" ({location})")));
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        message += &format!("\n{backtrace}");
    }
    message
}

/// After a failure, the caller must discard whatever `work` was changing.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(install_hook);
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    result.map_err(|_| LAST_PANIC.take().unwrap_or_else(|| "internal error".into()))
}

/// Goes on with a panic that `catch` has stopped, perhaps on another thread.
pub fn resume(message: String) -> ! {
    LAST_PANIC.set(Some(message));
    panic::resume_unwind(Box::new(()))
}

/// Adds to the message of a panic the pass that it has interrupted.
pub fn in_pass(pass: Option<&str>, message: String) -> String {
    match pass {
        Some(pass) => format!("in pass '{pass}': {message}"),
        None => message,
    }
}
