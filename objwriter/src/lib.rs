//! Sections, symbols, relaxation, and the ELF, DWARF and unwind data of an object file.
//!
//! An [`Object`] is built by appending *atoms* (functions, variables and tables) to sections. It is
//! then written as ELF or as assembly text.

mod annex;
mod assembly;
mod compress;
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

pub use annex::Annex;
pub use assembly::{is_plain_name, write_name};
pub use compress::Compression;
pub use elf::Files;
pub use exceptions::{CallRange, ExceptionTable, INDIRECT_ENCODING, TABLE_ENCODING};
pub use field::{Field, HalfwordCheck, OutOfRange};
pub use frame_tables::FrameTables;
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

pub type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Runs tasks in any order, perhaps on several threads, and returns when all are done.
pub type Crew<'a> = &'a (dyn Fn(Vec<Task>) + Sync);

/// The crew that has no threads.
pub const ALONE: Crew = &|tasks| tasks.into_iter().for_each(|task| task());

/// Why an object cannot be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The symbol whose definition is at fault.
    pub symbol: Option<SymbolId>,
    pub message: String,
}
