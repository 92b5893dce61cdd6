//! Target-independent code generation: from verified IR to machine code.

mod abi;
mod allocate;
mod analysis;
mod assembly;
mod context;
pub mod debug;
mod definition;
mod direct;
pub mod emit;
mod encoded;
pub mod frame;
mod guard;
pub mod inspect;
mod layout;
mod legalize;
mod lower;
pub mod machine;
pub mod machine_text;
mod optimize;
mod pipeline;
pub mod select;
mod strength_reduction;
pub mod target;
pub mod trace;
mod verify;

pub use context::{Context, Error, Options, RelocationModel, SymbolAccess, TableEntry};
pub use definition::{Configure, Definition, Processor};
pub use direct::Library;
pub use pipeline::{Compiler, PassId, Plan, Round, list_passes};
pub use rcc_optimizer::{Program, Summary, Usage};
