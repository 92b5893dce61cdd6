//! Reads LLVM IR, as text or bitcode, into rcc's own.
//!
//! [`Reader::open`] runs once: it finds the module's entities and reads its
//! declarations. Bodies and initializers are then read independently, in any order and on any
//! thread.

mod bitcode;
mod build;
mod error;
mod module;
mod text;

use rcc_ir::{Function, Initializer, MetadataSource, Module, SymbolId, VendorIntrinsics};

pub use bitcode::is_bitcode;
pub use error::Error;
use module::Declarations;
pub use module::UnknownNames;

pub type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Runs tasks in any order, perhaps on several threads, and returns when all are done.
pub type Crew<'a> = &'a (dyn Fn(Vec<Task>) + Sync);

/// The crew that has no threads.
pub const ALONE: Crew = &|tasks| tasks.into_iter().for_each(|task| task());

/// A function or variable that the module defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub symbol: SymbolId,
    /// Where it lies in the source, in bytes.
    pub offset: usize,
    /// The length of its text in bytes. For bitcode, this is an estimate.
    pub length: usize,
}

/// One worker's buffers, and its cache of metadata. They must be used for only one module.
#[derive(Default)]
pub struct Scratch {
    types: module::TypeTable,
    builder: build::Buffers,
    text: text::Buffers,
    bitcode: bitcode::Buffers,
}

enum Format<'a> {
    Text(Box<text::Source<'a>>),
    Bitcode(Box<bitcode::Source<'a>>),
}

pub struct Reader<'a>(Format<'a>);

/// Finds the target triple of a module without reading the module, since that needs a target. The
/// answer may be wrong.
pub fn guess_triple(source: &[u8]) -> Option<String> {
    if is_bitcode(source) {
        bitcode::guess_triple(source)
    } else {
        text::guess_triple(source)
    }
}

impl<'a> Reader<'a> {
    /// Reads the module's declarations. Later, a call to one of `vendor_intrinsics` becomes a
    /// `Vendor` node with the position of its form.
    pub fn open(
        source: &'a [u8],
        vendor_intrinsics: &'static VendorIntrinsics,
        unknown: UnknownNames,
        crew: Crew,
    ) -> Result<Self, Error> {
        let format = refuse_other_formats(source).and_then(|()| match is_bitcode(source) {
            true => bitcode::declare(source, vendor_intrinsics, unknown)
                .map(|source| Format::Bitcode(source.into())),
            false => text::declare(source, vendor_intrinsics, unknown, crew)
                .map(|source| Format::Text(source.into())),
        });
        format.map(Self).map_err(|error| *error)
    }

    fn declarations(&self) -> &Declarations {
        match &self.0 {
            Format::Text(source) => &source.declarations,
            Format::Bitcode(source) => &source.declarations,
        }
    }

    pub fn module(&self) -> &Module {
        &self.declarations().module
    }

    /// Lets options change the declarations, before any body is read.
    pub fn module_mut(&mut self) -> &mut Module {
        match &mut self.0 {
            Format::Text(source) => &mut source.declarations.module,
            Format::Bitcode(source) => &mut source.declarations.module,
        }
    }

    pub fn metadata(&self) -> &dyn MetadataSource {
        match &self.0 {
            Format::Text(source) => &**source,
            Format::Bitcode(source) => &**source,
        }
    }

    /// The functions and variables that have contents, in the order of the module's text.
    pub fn definitions(&self) -> &[Definition] {
        &self.declarations().definitions
    }

    /// The `available_externally` functions. They can be read, but another object defines them.
    pub fn foreign_copies(&self) -> &[Definition] {
        &self.declarations().foreign_copies
    }

    /// Replaces the contents of `function` with the verified body of `definition`.
    pub fn read_function(
        &self,
        definition: &Definition,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Error> {
        let outcome = match &self.0 {
            Format::Text(source) => text::read_function(source, definition, scratch, function),
            Format::Bitcode(source) => {
                bitcode::read_function(source, definition, scratch, function)
            }
        };
        outcome.map_err(|error| self.locate(definition, error))
    }

    pub fn read_initializer(
        &self,
        definition: &Definition,
        scratch: &mut Scratch,
    ) -> Result<Initializer, Error> {
        let outcome = match &self.0 {
            Format::Text(source) => text::read_initializer(source, definition, scratch),
            Format::Bitcode(source) => bitcode::read_initializer(source, definition, scratch),
        };
        outcome.map_err(|error| self.locate(definition, error))
    }

    fn locate(&self, definition: &Definition, error: Box<Error>) -> Error {
        match self.0 {
            Format::Text(_) => *error,
            Format::Bitcode(_) => {
                *error::within(&self.module().symbols[definition.symbol].name, error)
            }
        }
    }
}

fn refuse_other_formats(source: &[u8]) -> error::Result {
    let problem = match source {
        [0x7f, b'E', b'L', b'F', ..] => {
            "this is an ELF file, not LLVM IR; compile the source with `-emit-llvm`"
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "this file is encoded as UTF-16; LLVM IR must be ASCII or UTF-8"
        }
        [b'B', b'C'] | [b'B', b'C', 0xc0] => {
            "truncated bitcode: the file ends within its magic number"
        }
        _ if source.starts_with(b"!<arch>\n") => "this is an archive, not LLVM IR",
        _ if u32::try_from(source.len()).is_err() => "a module must be smaller than 4 GiB",
        _ => return Ok(()),
    };
    Err(error::error(0, problem))
}
