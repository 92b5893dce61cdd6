//! Machine IR: target instructions over virtual, and later physical, registers.

mod banks;
mod edit;
mod function;
mod instruction;
mod register;
mod tracking;

pub use banks::*;
pub use edit::Redirector;
pub use function::*;
pub use instruction::*;
pub use register::*;
pub use tracking::*;
