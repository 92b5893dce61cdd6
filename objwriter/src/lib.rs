//! Sections, symbols, relaxation, and the ELF, DWARF and unwind data of an object file.
//!
//! An [`Object`] is built by appending *atoms* (functions, variables and tables) to sections. It is
//! then written as ELF or as assembly text.

mod assembly;
mod compress;
mod crew;
pub mod dwarf;
mod elf;
mod exceptions;
mod field;
mod frame_tables;
mod frames;
mod image;
pub mod leb128;
mod listing;
mod model;
mod notes;
mod relaxation;
mod relocation;
mod resolve;
mod section;
mod sframe;
mod split;
mod standard_sections;
mod symbol;
mod unwind;

pub use assembly::{is_plain_name, write_name};
pub use compress::Compression;
pub use crew::{ALONE, Crew, Task};
pub use elf::Files;
pub use exceptions::{CallRange, ExceptionTable, INDIRECT_ENCODING, TABLE_ENCODING};
pub use field::{Field, HalfwordCheck, OutOfRange};
pub use frame_tables::{FrameTables, Unwinder};
pub use frames::{FrameOptions, FrameTable, Pointer};
pub use image::Image;
pub use listing::Listing;
pub use model::*;
pub use relaxation::{Branch, CodeRun, FragmentId, Layout, Position, Sweep};
pub use relocation::{Architecture, FixupKind, System};
pub use section::{SectionFlags, SectionHeader, SectionKind};
pub use sframe::StackTraceTable;
pub use standard_sections::{Contents, List};
pub use symbol::*;
pub use unwind::{UnwindProgram, UnwindRules, UnwindStep};

/// Why an object cannot be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The symbol whose definition is at fault.
    pub symbol: Option<SymbolId>,
    pub message: String,
}
