//! Machine IR: target instructions over virtual, and later physical, registers.

mod builder;
mod edit;
mod function;
mod instruction;
mod print;
mod register;
mod verify;

pub use builder::CodeBuilder;
pub use edit::Redirector;
pub use function::*;
pub use instruction::*;
pub use print::{print, print_instruction};
pub use register::*;
pub use verify::{Form, verify};
