//! Debug information: compile units for the module, and scopes and source positions for each function.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{IndexVec, MetadataId, MetadataValue, Span, SymbolId, Value, index_type};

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceFile {
    pub directory: Box<[u8]>,
    pub name: Box<[u8]>,
    pub md5: Option<[u8; 16]>,
}

/// The files that workers have met. Their numbers depend on who came first, so no output may show them.
#[derive(Debug, Default)]
pub struct SourceFiles(Mutex<KnownFiles>);

#[derive(Debug, Default)]
struct KnownFiles {
    files: IndexVec<FileId, Arc<SourceFile>>,
    by_node: HashMap<MetadataId, FileId>,
    by_contents: HashMap<Arc<SourceFile>, FileId>,
}

impl SourceFiles {
    fn lock(&self) -> MutexGuard<'_, KnownFiles> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn find(&self, node: MetadataId) -> Option<FileId> {
        self.lock().by_node.get(&node).copied()
    }

    pub fn add(&self, node: MetadataId, file: SourceFile) -> FileId {
        let KnownFiles { files, by_node, by_contents } = &mut *self.lock();
        let id = *by_contents.entry(Arc::new(file)).or_insert_with_key(|file| files.push(file.clone()));
        by_node.insert(node, id);
        id
    }

    pub fn get(&self, id: FileId) -> Arc<SourceFile> {
        self.lock().files[id].clone()
    }

    /// In the order of their numbers.
    pub fn all(&self) -> Vec<Arc<SourceFile>> {
        self.lock().files.raw.clone()
    }
}

#[derive(Clone, Debug, Default)]
pub struct CompileUnit {
    pub node: MetadataId,
    /// Whether it asks for types and variables, and not only for lines.
    pub is_full: bool,
    pub file: FileId,
    pub producer: Box<[u8]>,
    /// A `DW_LANG_*` code.
    pub language: u16,
}

#[derive(Debug, Default)]
pub struct ModuleDebug {
    pub dwarf_version: u16,
    /// Empty if the module has no debug information.
    pub units: IndexVec<UnitId, CompileUnit>,
    pub files: SourceFiles,
    /// Each `!dbg` attachment of a variable: a `GlobalVariableExpression`.
    pub variables: Vec<(SymbolId, MetadataId)>,
}

/// A function of the source program.
#[derive(Clone, Debug, Default)]
pub struct Subprogram {
    pub node: MetadataId,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugOperand {
    Value(Value),
    Constant(MetadataValue),
    /// Also a value that is an aggregate, or is defined further down.
    Undefined,
}

/// What a `#dbg_*` record, or a call to `llvm.dbg.*`, states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugFact {
    /// The variable has this value from here on.
    Value(DebugExpression),
    /// It lies at this address throughout.
    Declare(DebugExpression),
    /// It has this value throughout.
    DeclareValue(DebugExpression),
    /// It is given a value, which the instructions with this `AssignId` write to `address`.
    Assign {
        value: DebugExpression,
        assignment: MetadataId,
        address: DebugExpression,
    },
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugExpression {
    pub node: MetadataId,
    /// In `FunctionDebug::operands`.
    pub operands: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugRecord {
    /// It takes effect before this node, or the next one that is not floating.
    pub before: Value,
    /// A `LocalVariable` or a `Label`.
    pub subject: MetadataId,
    pub fact: DebugFact,
    pub location: Location,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionDebug {
    /// Empty if the function has no debug information.
    pub scopes: IndexVec<ScopeId, Scope>,
    pub locations: IndexVec<Location, SourceLocation>,
    /// In source order. This and the rest are empty unless the reader was asked to keep debug records.
    pub records: Vec<DebugRecord>,
    pub operands: Vec<DebugOperand>,
    /// The last node of each instruction that has an `AssignId`.
    pub assignments: Vec<(Value, MetadataId)>,
}

impl FunctionDebug {
    pub fn clear(&mut self) {
        self.scopes.clear();
        self.locations.clear();
        self.records.clear();
        self.operands.clear();
        self.assignments.clear();
    }
}
