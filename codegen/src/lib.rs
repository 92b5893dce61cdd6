//! Target-independent code generation: from verified IR to machine code.

mod allocate;
mod analysis;
mod assembly;
mod context;
pub mod debug;
pub mod emit;
pub mod frame;
pub mod inspect;
mod layout;
pub mod legalize;
pub mod machine;
mod optimize;
mod pipeline;
mod reduce;
pub mod select;
pub mod target;

pub use context::{Context, Error, Options, RelocationModel};
pub use pipeline::{Compiler, PassId, Plan, list_passes};
