//! How passes tell of their work. Text goes out as `tracing` events, which cost one test when
//! nobody listens.

/// The targets of events. Subscribing to one includes those whose names start with it.
pub mod channel {
    /// Functions that the plan prints.
    pub const DUMPS: &str = "dumps";
    /// Events with the fields `pass` and `count`, whose message says what was counted.
    pub const STATISTICS: &str = "statistics";
    /// The place of each pattern that is chosen.
    pub const PATTERNS: &str = "patterns";

    pub const SELECTION: &str = "debug::isel";
    pub const SINKING: &str = "debug::machine-sink";
    pub const INTERVALS: &str = "debug::regalloc::intervals";
    pub const COALESCER: &str = "debug::regalloc::coalescer";
    pub const ASSIGNMENT: &str = "debug::regalloc::greedy";

    /// What `-debug-only` takes.
    pub const BY_NAME: &[(&str, &str)] = &[
        ("inline", rcc_optimizer::INLINING_CHANNEL),
        ("isel", SELECTION),
        ("machine-sink", SINKING),
        ("regalloc", "debug::regalloc"),
        ("liveintervals", INTERVALS),
        ("register-coalescer", COALESCER),
        ("greedy", ASSIGNMENT),
    ];
}

/// Whether anybody listens to a channel of `-debug-only`.
macro_rules! is_traced {
    ($channel:ident) => {
        tracing::enabled!(target: $crate::trace::channel::$channel, tracing::Level::DEBUG)
    };
}

/// Writes a line to a channel of `-debug-only`. The arguments are evaluated only if somebody
/// listens.
macro_rules! trace {
    ($channel:ident, $($format:tt)*) => {
        tracing::debug!(target: $crate::trace::channel::$channel, $($format)*)
    };
}

pub(crate) use {is_traced, trace};

/// Adds to one of the counts of `-stats`.
#[inline]
pub(crate) fn count(pass: &'static str, what: &'static str, count: usize) {
    tracing::info!(target: channel::STATISTICS, pass, count, "{what}");
}
