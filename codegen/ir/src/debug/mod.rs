//! Debug information: compile units for the module, and scopes, positions and variables for each
//! function.

mod expression;
mod variables;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use expression::*;
pub use variables::*;

use crate::{
    DebugFlags, Field, IndexVec, InputError, MetadataId, MetadataNode, MetadataSource, SlotId,
    Span, SymbolId, Value, index_type,
};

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
    /// Its text, if that is embedded.
    pub source: Box<[u8]>,
}

/// The files that workers have met. Their numbers depend on who came first, so no output may show
/// them.
#[derive(Debug, Default)]
pub struct SourceFiles(Mutex<KnownFiles>);

#[derive(Debug, Default)]
struct KnownFiles {
    files: IndexVec<FileId, Arc<SourceFile>>,
    /// For each file, the first node that named it.
    nodes: IndexVec<FileId, MetadataId>,
    by_node: HashMap<MetadataId, FileId>,
    by_contents: HashMap<Arc<SourceFile>, FileId>,
}

impl SourceFiles {
    fn lock(&self) -> MutexGuard<'_, KnownFiles> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file that a `DIFile` names.
    pub fn read(
        &self,
        metadata: &dyn MetadataSource,
        id: MetadataId,
    ) -> Result<FileId, Box<InputError>> {
        if let Some(&known) = self.lock().by_node.get(&id) {
            return Ok(known);
        }
        let node = metadata.node(id)?;
        let text = |field| metadata.text(node.get(field));
        // Of the kinds of checksum, only MD5 has sixteen bytes.
        let checksum = text(Field::Checksum)?;
        let digits = str::from_utf8(&checksum)
            .ok()
            .filter(|digits| digits.len() == 32);
        let md5 = digits
            .and_then(|digits| u128::from_str_radix(digits, 16).ok())
            .map(u128::to_be_bytes);
        let file = SourceFile {
            directory: text(Field::Directory)?.into(),
            name: text(Field::Filename)?.into(),
            md5,
            source: text(Field::Source)?.into(),
        };

        let KnownFiles {
            files,
            nodes,
            by_node,
            by_contents,
        } = &mut *self.lock();
        let number = *by_contents
            .entry(Arc::new(file))
            .or_insert_with_key(|file| {
                nodes.push(id);
                files.push(file.clone())
            });
        by_node.insert(id, number);
        Ok(number)
    }

    pub fn get(&self, id: FileId) -> Arc<SourceFile> {
        self.lock().files[id].clone()
    }

    /// A `DIFile` that names the file.
    pub fn node_of(&self, id: FileId) -> MetadataId {
        self.lock().nodes[id]
    }

    /// In the order of their numbers.
    pub fn all(&self) -> Vec<Arc<SourceFile>> {
        self.lock().files.raw.clone()
    }
}

/// The index of names that a unit asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameTable {
    /// The index that the module's version of DWARF defines.
    Standard,
    Gnu,
}

#[derive(Clone, Debug, Default)]
pub struct CompileUnit {
    pub node: MetadataId,
    /// Whether it asks for types and variables, and not only for lines.
    pub is_full: bool,
    pub file: FileId,
    /// The compiler's name, followed by its command line if that is recorded.
    pub producer: Box<[u8]>,
    /// A `DW_LANG_*` code.
    pub language: u16,
    pub name_table: Option<NameTable>,
}

#[derive(Debug, Default)]
pub struct ModuleDebug {
    pub dwarf_version: u16,
    /// Empty if the module has no debug information.
    pub units: IndexVec<UnitId, CompileUnit>,
    pub unit_nodes: HashMap<MetadataId, UnitId>,
    pub files: SourceFiles,
    /// Each `!dbg` attachment of a variable: a `GlobalVariableExpression`.
    pub variables: Vec<(SymbolId, MetadataId)>,
}

/// A function of the source program.
#[derive(Clone, Copy, Debug)]
pub struct Subprogram {
    pub node: MetadataId,
    pub unit: UnitId,
    pub file: FileId,
    /// The line on which its body opens.
    pub scope_line: u32,
    /// Its list of `retainedNodes`.
    pub retained: Option<MetadataId>,
    /// Whether debuggers are to be told of each call that it makes.
    pub describes_calls: bool,
}

impl Subprogram {
    /// What the `DISubprogram` `node` says. None if its unit emits no debug information.
    pub fn new(
        id: MetadataId,
        node: &MetadataNode,
        file: FileId,
        module: &ModuleDebug,
    ) -> Option<Self> {
        let unit = *module.unit_nodes.get(&node.get(Field::Unit).node()?)?;
        let flags = DebugFlags::from_bits_retain(node.number(Field::Flags) as u32);
        Some(Self {
            node: id,
            unit,
            file,
            scope_line: node.number(Field::ScopeLine) as u32,
            retained: node.get(Field::RetainedNodes).node(),
            describes_calls: flags.contains(DebugFlags::AllCallsDescribed)
                && module.units[unit].is_full,
        })
    }
}

/// The body of the function itself (scope 0) or of a call inlined into it, or a lexical block in
/// such a body.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// A subprogram or a lexical block.
    pub node: MetadataId,
    pub subprogram: Subprogram,
    /// An earlier scope, except for scope 0.
    pub parent: ScopeId,
    /// The body that it is, or lies in.
    pub instance: ScopeId,
    /// The inlined call that made that body; `Location::NONE` in the function itself.
    pub call: Location,
}

/// All that an instruction carries for debuggers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub discriminator: u32,
    pub scope: ScopeId,
    /// Orders the instruction among the debug records, and so tells which of them are in force. 0
    /// if unknown.
    pub point: u32,
    /// In machine code: what the instruction does with tracked values.
    pub facts: Span,
}

impl SourceLocation {
    const NO_SCOPE: ScopeId = ScopeId(u32::MAX);

    /// What `Location::NONE` stands for.
    pub const NOWHERE: Self = Self {
        file: FileId(0),
        line: 0,
        column: 0,
        discriminator: 0,
        scope: Self::NO_SCOPE,
        point: 0,
        facts: Span { start: 0, end: 0 },
    };

    #[inline]
    pub fn has_position(&self) -> bool {
        self.scope != Self::NO_SCOPE
    }
}

#[derive(Clone, Debug, Default)]
pub struct FunctionDebug {
    /// Empty if the function has no debug information.
    pub scopes: IndexVec<ScopeId, Scope>,
    pub locations: IndexVec<Location, SourceLocation>,
    /// This and the rest are empty if its unit has only line tables.
    pub variables: IndexVec<VariableId, Variable>,
    /// What else the function holds: types, imports and static variables.
    pub retained: Vec<MetadataId>,
    pub expressions: IndexVec<ExpressionId, DebugExpression>,
    pub operators: Vec<Operator>,
    pub operands: Vec<DebugOperand>,
    /// In source order. The first pass turns these into pieces and intervals.
    pub records: Vec<DebugRecord>,
    /// The last node of each instruction that has an `AssignId`.
    pub assignments: Vec<(Value, MetadataId)>,
    pub pieces: Vec<VariablePiece>,
    pub intervals: Vec<Interval>,
    /// For the slots that hold variables and have lifetimes, in order.
    pub slot_lifetimes: Vec<SlotLifetime>,
}

impl FunctionDebug {
    pub fn clear(&mut self) {
        self.scopes.clear();
        self.locations.clear();
        self.variables.clear();
        self.retained.clear();
        self.expressions.clear();
        self.operators.clear();
        self.operands.clear();
        self.records.clear();
        self.assignments.clear();
        self.pieces.clear();
        self.intervals.clear();
        self.slot_lifetimes.clear();
    }

    /// None if the location says nothing of the source.
    #[inline]
    pub fn position(&self, location: Location) -> Option<&SourceLocation> {
        self.locations
            .raw
            .get(location.0 as usize)
            .filter(|it| it.has_position())
    }

    #[inline]
    pub fn scope_of(&self, location: Location) -> Option<ScopeId> {
        self.position(location).map(|it| it.scope)
    }

    /// The slots whose contents an expression looks at.
    pub fn slots_read_by(&self, expression: ExpressionId) -> impl Iterator<Item = SlotId> {
        let DebugExpression {
            operators,
            operands,
            is_address,
            ..
        } = self.expressions[expression];
        let reads = is_address
            || self.operators[operators.range()]
                .iter()
                .any(|it| matches!(it, Operator::Load { .. }));
        let operands = if reads {
            &self.operands[operands.range()]
        } else {
            &[]
        };
        operands.iter().filter_map(|operand| match *operand {
            DebugOperand::Slot { slot, .. } => Some(slot),
            _ => None,
        })
    }

    /// `rename` gives the node that now has a value in its low bits, if there is one.
    pub fn rename_values(&mut self, mut rename: impl FnMut(Value) -> Option<Value>) {
        for operand in &mut self.operands {
            if let DebugOperand::Value { value, bits } = *operand {
                *operand = rename(value).map_or(DebugOperand::Undefined, |value| {
                    DebugOperand::Value { value, bits }
                });
            }
        }
    }

    /// The location for an instruction that stands for two. It keeps only what they have in common.
    pub fn common_location(&mut self, first: Location, second: Location) -> Location {
        if first == second {
            return first;
        }
        let (Some(mut scope), Some(mut other)) = (self.scope_of(first), self.scope_of(second))
        else {
            return Location::NONE;
        };
        let left = self.locations[first];
        let right = self.locations[second];
        let is_same_line = (left.file, left.line, self.scopes[scope].instance)
            == (right.file, right.line, self.scopes[other].instance);
        while scope != other {
            let deeper = if scope > other {
                &mut scope
            } else {
                &mut other
            };
            *deeper = self.scopes[*deeper].parent;
        }
        let shared = |left, right| {
            if is_same_line && left == right {
                left
            } else {
                0
            }
        };
        let [line, column, point] = [
            shared(left.line, right.line),
            shared(left.column, right.column),
            shared(left.point, right.point),
        ];
        self.locations.push(SourceLocation {
            file: left.file,
            line,
            column,
            scope,
            point,
            ..SourceLocation::NOWHERE
        })
    }
}
