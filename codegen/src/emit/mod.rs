//! Emission: finished machine functions and initializers become an object file or assembly text.
//!
//! A worker's [`Emitter`] turns each function into a self-contained [`Code`]. The [`Merger`] takes
//! the bodies in source order. Both kinds of output take the same path: text is encoded too, since
//! only relaxation can tell which branches are long, and merely carries a listing that stands for
//! the bytes.

mod draft;
mod encode;
mod exceptions;
mod listing;
mod merge;
mod placement;
mod records;
mod symbols;
mod thunks;

use rcc_ir::{Initializer, SymbolId};
use rcc_objwriter::dwarf::Batch;
use rcc_objwriter::{
    Architecture, CodeRun, Fixup, Listing, Position, UnwindProgram, UnwindStep, Unwinder,
};
use rustc_hash::FxHashMap;
use symbols::Auxiliary;

use crate::Error;
use crate::encoded::Placed;
use crate::machine::MachineOpcode;
use crate::target::Encoding;

pub use listing::Fence;
pub use merge::Merger;

/// How rcc names itself in what it compiles.
pub const PRODUCER: &str = concat!("rcc ", env!("CARGO_PKG_VERSION"));

/// Assembles a statement of inline assembly, unless it is tied to the rest of the module.
type AssembleAlone = fn(Architecture, &str) -> Option<Vec<CodeRun>>;

/// The kind of file to write.
#[derive(Clone, Debug)]
pub enum Output {
    Object {
        compression: Option<rcc_objwriter::Compression>,
        /// Whether split debug information goes to a second file.
        is_split: bool,
        assemble: AssembleAlone,
    },
    Assembly {
        /// Whole lines that open the file.
        header: String,
        /// How to keep inline assembly apart from the code around it.
        fence: Fence,
        /// Tells the size of statements, so that branches over them are those of an object.
        assemble: AssembleAlone,
    },
}

impl Output {
    pub fn is_assembly(&self) -> bool {
        matches!(self, Self::Assembly { .. })
    }
}

/// The buffers of one worker.
#[derive(Default)]
pub struct Emitter {
    draft: Encoding,
    finished: Encoding,
    placed: Placed,
    /// The size of the long form of each branch that has been met.
    long_sizes: FxHashMap<MachineOpcode, u8>,
    unwind_steps: Vec<(Position, UnwindStep)>,
    /// The code of each statement of inline assembly, in the order of emission; none unless all
    /// stand alone.
    statements: Vec<Vec<CodeRun>>,
}

/// What defines a symbol.
#[derive(Debug)]
pub enum Body {
    Function(Box<Code>),
    Variable(Initializer),
}

/// All that remains of a compiled function.
#[derive(Debug, Default)]
pub struct Code {
    bytes: Vec<u8>,
    alignment_log2: u8,
    /// Symbols past the module's own are positions in `auxiliaries`.
    fixups: Vec<Fixup>,
    auxiliaries: Vec<Auxiliary>,
    /// The offsets of the targets of each table.
    jump_tables: Vec<Vec<u32>>,
    /// The blocks whose address is taken, and their offsets.
    labels: Vec<(SymbolId, u32)>,
    /// For whom it has unwind information. For text, that is in the listing and not in `unwind`.
    unwinder: Option<Unwinder>,
    unwind: Option<UnwindProgram>,
    handlers: Option<Box<exceptions::Handlers>>,
    debug: Option<Box<Batch>>,
    listing: Option<Box<Listing>>,
    /// Its return address is signed with the second key.
    uses_second_key: bool,
    records: Option<Box<records::Records>>,
    thunks: Vec<thunks::Thunk>,
    /// The function's `Function::section_prefix`.
    pub section_prefix: Option<&'static str>,
    /// Whether it needs the stack to be executable.
    pub makes_trampolines: bool,
}

/// Why the bodies of a module do not make a file.
#[derive(Debug)]
pub struct MergeError {
    /// The symbol whose definition is at fault.
    pub symbol: Option<SymbolId>,
    pub error: Error,
}
