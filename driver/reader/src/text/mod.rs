//! The parser of LLVM's text format. It works directly on bytes, without a separate lexer.

mod assembly;
mod attributes;
mod body;
mod call;
mod chunks;
mod constant;
mod cursor;
mod declare;
mod exceptions;
mod global;
mod header;
mod index;
mod instruction;
mod keywords;
mod locals;
mod memory;
mod metadata;
mod named_types;
mod nodes;
mod number;
mod records;

mod skip;
mod terminator;
mod types;

use std::ops::{Deref, DerefMut};

use cursor::{Cursor, Name};
use rcc_ir::SymbolId;
use rustc_hash::FxHashMap;

use crate::build::Global;
use crate::error::{Result, fail};
use crate::module::{Declarations, MAX_NESTING, SourceType, TypeTable, Types, UnknownNames};

pub use body::{Buffers, read_function};
pub use declare::declare;
pub use global::read_initializer;
pub use index::guess_triple;

/// What the names of a module mean.
#[derive(Default)]
struct Tables<'a> {
    source: &'a [u8],
    vendor_intrinsics: &'static rcc_ir::VendorIntrinsics,
    unknown: UnknownNames,
    named_types: FxHashMap<Name<'a>, SourceType>,
    globals: FxHashMap<Name<'a>, Global>,
    /// For each function, the blocks whose address is taken: their symbols, and where they are
    /// first mentioned.
    labels: FxHashMap<SymbolId, FxHashMap<Name<'a>, (SymbolId, usize)>>,
    groups: FxHashMap<u32, attributes::Group>,
    metadata: metadata::Offsets,
}

/// A module whose declarations have been read.
pub struct Source<'a> {
    pub declarations: Declarations,
    tables: Tables<'a>,
}

impl<'a> Source<'a> {
    /// Makes a parser for a worker, which keeps any new types in `local`.
    fn parser<'p>(&'p self, local: &'p mut TypeTable, offset: usize) -> Parser<'a, 'p> {
        Parser::new(&self.tables, self.declarations.worker_types(local), offset)
    }

    fn module_parser(&mut self, offset: usize) -> Parser<'a, '_> {
        Parser::new(&self.tables, self.declarations.module_types(), offset)
    }
}

/// A cursor that also understands types and constants.
struct Parser<'a, 'p> {
    cursor: Cursor<'a>,
    tables: &'p Tables<'a>,
    types: Types<'p>,
    depth: u32,
}

impl<'a, 'p> Parser<'a, 'p> {
    fn new(tables: &'p Tables<'a>, types: Types<'p>, offset: usize) -> Self {
        Self {
            cursor: Cursor::new(tables.source, offset),
            tables,
            types,
            depth: 0,
        }
    }

    /// Runs a recursive step of parsing, and limits the depth of such steps.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            fail!(
                self.position,
                "types and constants may nest at most {MAX_NESTING} deep"
            );
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}

impl<'a> Deref for Parser<'a, '_> {
    type Target = Cursor<'a>;

    #[inline]
    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Parser<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}
