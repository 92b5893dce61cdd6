//! What a target tells the target-independent passes.

mod encoding;
mod machine;

pub use encoding::*;
pub use machine::*;

/// A target, set up for one CPU and feature set.
pub trait Target: Machine + Encoder + Send + Sync {}
