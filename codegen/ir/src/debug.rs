//! Debug information: compile units for the module, and scopes and source positions for each function.

use std::sync::Arc;

use crate::{IndexVec, index_type};

index_type!(pub FileId);
index_type!(pub UnitId);
index_type!(pub ScopeId);
index_type! {
    /// A position in `FunctionDebug::locations`.
    pub Location
}

impl Location {
    /// Stands for no location; entry 0 of the table is a placeholder, and may be absent.
    pub const NONE: Self = Self(0);
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceFile {
    pub directory: Box<[u8]>,
    pub name: Box<[u8]>,
    pub md5: Option<[u8; 16]>,
}

#[derive(Clone, Debug, Default)]
pub struct CompileUnit {
    pub file: FileId,
    pub producer: Box<[u8]>,
    /// A `DW_LANG_*` code.
    pub language: u16,
}

#[derive(Clone, Debug, Default)]
pub struct ModuleDebug {
    pub dwarf_version: u16,
    /// Empty if the module has no debug information.
    pub units: IndexVec<UnitId, CompileUnit>,
    pub files: IndexVec<FileId, SourceFile>,
}

/// A function of the source program.
#[derive(Clone, Debug, Default)]
pub struct Subprogram {
    /// The same for every mention of this subprogram in the module.
    pub identity: u32,
    pub unit: UnitId,
    pub name: Box<[u8]>,
    /// Empty if there is none.
    pub linkage_name: Box<[u8]>,
    pub file: FileId,
    pub line: u32,
    /// The line on which its body opens.
    pub scope_line: u32,
    pub is_external: bool,
}

/// The body of the function itself (scope 0), or of one call inlined into it.
#[derive(Clone, Debug)]
pub struct Scope {
    pub subprogram: Arc<Subprogram>,
    /// The inlined call, whose own scope comes earlier in the table; `Location::NONE` for scope 0.
    pub call: Location,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLocation {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub scope: ScopeId,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionDebug {
    /// Empty if the function has no debug information.
    pub scopes: IndexVec<ScopeId, Scope>,
    pub locations: IndexVec<Location, SourceLocation>,
}

impl FunctionDebug {
    pub fn clear(&mut self) {
        self.scopes.clear();
        self.locations.clear();
    }
}
