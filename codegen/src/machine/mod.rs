//! Machine IR: target instructions over virtual, and later physical, registers.

mod banks;
mod function;
mod instruction;
mod queries;
mod redirect;
mod register;
mod register_set;
mod tracking;

pub use banks::*;
pub use function::*;
pub use instruction::*;
pub use redirect::Redirector;
pub use register::*;
pub use register_set::*;
pub use tracking::*;
