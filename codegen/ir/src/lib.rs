//! The intermediate representation that readers build and code generation consumes.
//!
//! It is lower than LLVM's: pointers are 64-bit integers, addresses are arithmetic, aggregates are
//! flattened, and intrinsics are opcodes.

mod access;
mod annotations;
mod assembly;
mod condition;
mod control_flow;
mod debug;
mod edit;
mod error;
mod exceptions;
mod function;
mod hardening;
mod hints;
mod index;
mod metadata;
mod module;
mod names;
mod node;
mod opcode;
mod print;
mod signature;
mod types;
mod uses;
mod vendor;
mod verify;

pub use access::{Access, Ordering, Segment, Update};
pub use annotations::{AddressList, Annotations};
pub use assembly::*;
pub use condition::Condition;
pub use control_flow::{ControlFlow, Dominators};
pub use debug::*;
pub use edit::*;
pub use error::InputError;
pub use exceptions::*;
pub use function::*;
pub use hardening::*;
pub use hints::{AccessTags, Hints, NewConstant};
pub use index::{Index, IndexVec, Span};
pub use metadata::*;
pub use module::*;
pub use names::intern_name;
pub use node::*;
pub use opcode::{Opcode, Shape};
pub use print::{list, print, print_node};
pub use signature::*;
pub use types::{Kind, Type, low_bits};
pub use uses::{UseCounts, Uses};
pub use vendor::*;
pub use verify::{Phase, Verifier, Violation};
