//! What people can see of the passes. Text goes out as `tracing` events, which cost one test when
//! nobody listens.

mod actions;
mod graph;
mod history;
mod intervals;
mod statistics;

pub use actions::list_actions;
pub use graph::{Graph, GraphEdge, GraphNode};
pub use history::{Chart, ChartRow, History, Line, Step};
pub(crate) use intervals::{Slot, list_intervals};
pub(crate) use statistics::{Census, count};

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
        tracing::enabled!(target: $crate::inspect::channel::$channel, tracing::Level::DEBUG)
    };
}

/// Writes a line to a channel of `-debug-only`. The arguments are evaluated only if somebody
/// listens.
macro_rules! trace {
    ($channel:ident, $($format:tt)*) => {
        tracing::debug!(target: $crate::inspect::channel::$channel, $($format)*)
    };
}

pub(crate) use {is_traced, trace};
