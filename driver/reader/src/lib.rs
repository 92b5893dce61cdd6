//! Reads LLVM IR into rcc's own.
//!
//! [`Reader::open`] runs once, on one thread: it finds the module's entities and reads its declarations. Bodies and
//! initializers are then read independently, in any order and on any thread.

mod build;
mod error;
mod module;
mod text;

use rcc_ir::{Function, Initializer, Module, SymbolId};

pub use error::Error;

/// A function or variable that the module defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub symbol: SymbolId,
    /// Where it lies in the source, in bytes.
    pub offset: usize,
    pub length: usize,
}

/// One worker's buffers. Nothing in them carries over from one definition to the next.
#[derive(Default)]
pub struct Scratch {
    types: build::TypeTable,
    builder: build::Buffers,
    body: text::Buffers,
}

pub struct Reader<'a> {
    source: &'a [u8],
    text: text::Source<'a>,
}

impl<'a> Reader<'a> {
    /// A call to one of `vendor_intrinsics` becomes a `Vendor` node with the position of its form.
    pub fn open(source: &'a [u8], vendor_intrinsics: &'static rcc_ir::VendorIntrinsics) -> Result<Self, Error> {
        let text = refuse_other_formats(source).and_then(|()| text::declare(source, vendor_intrinsics));
        Ok(Self { source, text: text.map_err(|error| *error)? })
    }

    pub fn module(&self) -> &Module {
        &self.text.declarations.module
    }

    /// In source order.
    pub fn definitions(&self) -> &[Definition] {
        &self.text.declarations.definitions
    }

    /// Whether the module needs an assembler: for its own assembly, or for a statement that is not empty.
    pub fn has_assembly(&self) -> bool {
        let module = self.module();
        let is_function =
            |definition: &&Definition| module.symbols[definition.symbol].kind == rcc_ir::SymbolKind::Function;
        let mut bodies = self.definitions().iter().filter(is_function).map(|it| &self.source[it.offset..][..it.length]);
        !module.assembly.is_empty() || bodies.any(text::assembly::mentions_assembly)
    }

    /// Replaces the contents of `function` with the verified body of `definition`.
    pub fn read_function(
        &self,
        definition: &Definition,
        scratch: &mut Scratch,
        function: &mut Function,
    ) -> Result<(), Error> {
        text::read_function(&self.text, definition, scratch, function).map_err(|error| *error)
    }

    pub fn read_initializer(&self, definition: &Definition, scratch: &mut Scratch) -> Result<Initializer, Error> {
        text::read_initializer(&self.text, definition, scratch).map_err(|error| *error)
    }
}

fn refuse_other_formats(source: &[u8]) -> error::Result {
    let problem = match source {
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            "this is LLVM bitcode, which is not supported; emit text with `-S -emit-llvm` or convert it with llvm-dis"
        }
        [0x7f, b'E', b'L', b'F', ..] => "this is an ELF file, not LLVM IR",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "this file is encoded as UTF-16; LLVM IR must be ASCII or UTF-8",
        _ if source.starts_with(b"!<arch>\n") => "this is an archive, not LLVM IR",
        _ if u32::try_from(source.len()).is_err() => "a module must be smaller than 4 GiB",
        _ => return Ok(()),
    };
    Err(error::error(0, problem))
}
