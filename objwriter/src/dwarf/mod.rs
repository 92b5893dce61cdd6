//! DWARF 4 and 5: line tables, compile units, subprograms and inlined calls.
//!
//! Each worker encodes its function's share of every section, as a [`FunctionRecords`]. What only the whole unit
//! knows (file numbers, offsets of other entries, addresses) is left as a hole of fixed size, so joining the shares
//! is copying and filling holes. Units never refer to each other: each describes the functions inlined into it.

mod abbreviations;
mod entries;
mod lines;
mod record;
mod sections;

pub use sections::add_sections;

use record::Record;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// 4 or 5.
    pub version: u16,
    /// For assembly text: distances in the code are differences of labels, not numbers.
    pub is_symbolic: bool,
}

/// Everything else names a file by its position in the list given to [`add_sections`].
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub directory: &'a [u8],
    pub name: &'a [u8],
    pub md5: Option<[u8; 16]>,
}

#[derive(Debug)]
pub struct Unit<'a> {
    pub file: u32,
    pub producer: &'a [u8],
    pub language: u16,
    pub functions: Vec<(crate::SymbolId, &'a FunctionRecords)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// The function itself (scope 0), or a call inlined into it.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The same for every scope of the same source function.
    pub identity: u32,
    pub name: &'a [u8],
    /// Empty if there is none.
    pub linkage_name: &'a [u8],
    pub declaration: Place,
    pub is_external: bool,
    /// An earlier scope. Meaningless for scope 0, as is `call`.
    pub caller: u32,
    pub call: Place,
}

/// The code from `offset` up to the next row comes from `place`.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub offset: u32,
    pub place: Place,
    pub scope: u32,
    pub ends_prologue: bool,
}

/// One function's share of the debug sections.
#[derive(Debug, Default)]
pub struct FunctionRecords {
    size: u32,
    lines: Record,
    entries: Record,
    ranges: Record,
    /// The identity and the abstract entry of each function that is inlined here.
    origins: Vec<(u32, Record)>,
}

impl FunctionRecords {
    /// `rows` ascend from offset 0, and the code has `size` bytes, at least one.
    pub fn new(format: Format, scopes: &[Scope], rows: &[Row], size: u32) -> Self {
        let mut records = Self { size, lines: lines::encode_sequence(format, rows, size), ..Self::default() };
        entries::encode_function(format, scopes, rows, &mut records);
        records
    }
}
