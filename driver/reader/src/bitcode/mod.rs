//! The reader of LLVM's bitcode.
//!
//! One thread reads the module's tables, and notes where each constant, metadata node and function
//! lies. All of those are decoded by the worker that needs them. Every number in the input is
//! checked before it is used as an index, and the builder gets the same guarantees about types that
//! the text's syntax gives it.

mod attributes;
mod bits;
mod body;
mod call;
mod codes;
mod coding;
mod constant;
mod debug;
mod declare;
mod global;
mod index;
mod instruction;
mod layouts;
mod memory;
mod metadata;
mod module_values;
mod nodes;
mod record;
mod stream;
mod terminator;
mod types;
mod values;

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use rcc_ir::SymbolId;
use rustc_hash::{FxHashMap, FxHashSet};
use stream::{Block, Extent, SharedAbbreviations};

use crate::error::{Error, Result, error};
use crate::module::{Attachment, Declarations, SourceType, UnknownNames, stated_alignment};

pub use body::{Buffers, read_function};
pub use declare::{declare, read_initializer};
pub use index::{guess_triple, is_bitcode};

/// The file is indexed in buckets of this many bytes, which is about the size of a small function.
const BUCKET_BYTES: usize = 256;

/// A module whose declarations have been read.
pub struct Source<'a> {
    pub declarations: Declarations,
    tables: Tables<'a>,
}

/// The tables that the numbers in records refer to.
#[derive(Default)]
struct Tables<'a> {
    bytes: &'a [u8],
    shared: SharedAbbreviations,
    types: types::Table,
    attributes: attributes::Table,
    /// The globals, and then the module's constants. A function's own values follow.
    values: module_values::ModuleValues,
    /// The name of each global.
    names: Vec<&'a [u8]>,
    intrinsics: Vec<crate::build::Intrinsic>,
    constants: coding::Coding,
    /// The type of each variable, and the value number of its initializer.
    initializers: FxHashMap<SymbolId, (SourceType, u64)>,
    /// The type of each global whose address is no plain pointer.
    in_segments: FxHashMap<SymbolId, SourceType>,
    /// The bodies of functions, in the order of the file.
    functions: Vec<FunctionBlock>,
    /// For each bucket of the file, up to the last function, the number of functions that start
    /// before it.
    functions_before: Vec<u32>,
    /// For each function, the numbers and symbols of the blocks whose address is taken.
    labels: FxHashMap<SymbolId, BTreeMap<u64, SymbolId>>,
    metadata: metadata::Table,
    /// Each function's metadata defines its abbreviations anew. There are only a few different
    /// lists, so they are shared through this set.
    local_abbreviations: Mutex<FxHashSet<coding::Abbreviations>>,
    unknown: UnknownNames,
    /// The kinds of attachment that rcc honours, and those that it refuses, with the reason.
    attachment_kinds: FxHashMap<u64, Result<Attachment, String>>,
    bundle_tags: Vec<Vec<u8>>,
}

/// A function that has a body.
struct FunctionBlock {
    extent: Extent,
    prototype: global::Prototype,
    metadata_extent: Option<Extent>,
    /// The nodes that only this function mentions.
    metadata: OnceLock<Result<Box<metadata::Table>>>,
}

impl FunctionBlock {
    fn offset(&self) -> usize {
        self.extent.start / 8
    }
}

impl<'a> Tables<'a> {
    fn enter(&self, extent: Extent) -> Block<'a> {
        Block::enter(self.bytes, &self.shared, extent)
    }

    #[inline]
    fn type_of_symbol(&self, symbol: SymbolId) -> SourceType {
        let ty = self.in_segments.get(&symbol);
        ty.copied().unwrap_or(SourceType::POINTER)
    }

    fn add_function(&mut self, function: FunctionBlock) {
        self.functions_before.resize(
            function.offset() / BUCKET_BYTES + 1,
            self.functions.len() as u32,
        );
        self.functions.push(function);
    }

    /// The last function that starts at or before `offset`.
    fn function_at(&self, offset: usize) -> Option<&FunctionBlock> {
        let before = self
            .functions_before
            .get(offset / BUCKET_BYTES)
            .map_or(self.functions.len(), |&count| count as usize);
        let within = self.functions[before..]
            .iter()
            .take_while(|function| function.offset() <= offset)
            .count();
        self.functions[..before + within].last()
    }
}

/// An error for what no version of LLVM writes.
#[cold]
#[inline(never)]
fn corrupt(offset: usize, problem: &str) -> Box<Error> {
    error(
        offset,
        format_args!("corrupt bitcode near byte {offset}: {problem}"),
    )
}

/// An error for a code that another version of LLVM may write.
#[cold]
fn unknown(offset: usize, what: &str, code: impl Into<u64>) -> Box<Error> {
    error(
        offset,
        format_args!(
            "{what} {} is not supported; rcc reads the bitcode of LLVM 15 to 22",
            code.into()
        ),
    )
}

/// Decodes an alignment, which is stored as its logarithm plus one, or as 0 for none.
#[inline]
fn alignment(encoded: u64, offset: usize) -> Result<Option<u32>> {
    match encoded {
        0 => Ok(None),
        _ => stated_alignment(1 << (encoded - 1).min(63), offset).map(Some),
    }
}
