//! Target-independent code generation: from verified IR to machine code.

mod allocate;
mod context;
pub mod emit;
mod layout;
pub mod machine;
mod pipeline;
pub mod target;

pub use context::{Context, Error, Options, RelocationModel};
pub use pipeline::Compiler;
