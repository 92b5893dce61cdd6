//! Target-independent code generation: from verified IR to machine code.

mod context;
pub mod machine;
pub mod target;

pub use context::{Context, Error, Options, RelocationModel};
