//! Sections, symbols, relaxation, and the ELF, DWARF and unwind data of an object file.

mod relocation;
mod unwind;

pub use relocation::{Architecture, FixupKind};
pub use unwind::{UnwindRules, UnwindStep};
