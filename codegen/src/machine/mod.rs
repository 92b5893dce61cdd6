//! Machine IR: target instructions over virtual, and later physical, registers.

mod function;
mod instruction;
mod register;

pub use function::*;
pub use instruction::*;
pub use register::*;
