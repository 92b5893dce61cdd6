//! Machine IR: target instructions over virtual, and later physical, registers.

mod builder;
mod edit;
mod function;
mod instruction;
mod register;
pub mod text;
mod verify;

pub use builder::CodeBuilder;
pub use edit::Redirector;
pub use function::*;
pub use instruction::*;
pub use register::*;
pub use text::print_instruction;
pub use verify::{Form, verify};
