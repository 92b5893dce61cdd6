//! Debug records, and the calls to `llvm.dbg.*` that stand for them before LLVM 19.
//!
//! They make no nodes, so they cannot change the code. Readers skip them unless [`Builder::keeps_debug_records`].

use rcc_ir::{DebugExpression, DebugFact, DebugOperand, DebugRecord, Location, MetadataId, MetadataValue, Span, Value};

use super::{Builder, Constant, Operand, SourceType};
use crate::error::{Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Value,
    Declare,
    DeclareValue,
    Assign,
    Label,
}

impl RecordKind {
    /// By what follows `#dbg_`.
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"value" => Self::Value,
            b"declare" => Self::Declare,
            b"declare_value" => Self::DeclareValue,
            b"assign" => Self::Assign,
            b"label" => Self::Label,
            _ => return None,
        })
    }

    pub fn of_intrinsic(name: &[u8]) -> Option<Self> {
        Self::named(name.strip_prefix(b"llvm.dbg.")?)
    }

    /// Whether the argument at `position` is a value or a `DIArgList`, rather than an ordinary node.
    pub fn has_operands_at(self, position: usize) -> bool {
        self != Self::Label && position == 0 || self == Self::Assign && position == 4
    }
}

#[derive(Clone, Copy, Debug)]
pub enum RecordArgument {
    Node(MetadataId),
    Operands(Span),
}

impl Operand {
    pub fn for_debugging(self) -> DebugOperand {
        if let SourceType::Aggregate(_) = self.ty { DebugOperand::Undefined } else { DebugOperand::Value(self.value) }
    }
}

impl Constant {
    pub fn for_debugging(&self) -> DebugOperand {
        match self.as_metadata() {
            MetadataValue::Unknown => DebugOperand::Undefined,
            value => DebugOperand::Constant(value),
        }
    }
}

impl Builder<'_> {
    pub fn record_operands(&mut self, operands: impl IntoIterator<Item = DebugOperand>) -> RecordArgument {
        RecordArgument::Operands(Span::append(&mut self.function.debug.operands, operands))
    }

    /// Adds a record that takes effect `before` a node. The arguments are in the order of the text.
    pub fn debug_record(
        &mut self,
        before: usize,
        kind: RecordKind,
        arguments: &[RecordArgument],
        location: Location,
    ) -> Result {
        use RecordArgument::{Node, Operands};
        let (subject, fact) = match (kind, arguments) {
            (RecordKind::Label, &[Node(label)]) => (label, DebugFact::Label),
            (_, &[Operands(operands), Node(variable), Node(node), ref rest @ ..]) => {
                let value = DebugExpression { node, operands };
                let fact = match (kind, rest) {
                    (RecordKind::Value, []) => DebugFact::Value(value),
                    (RecordKind::Declare, []) => DebugFact::Declare(value),
                    (RecordKind::DeclareValue, []) => DebugFact::DeclareValue(value),
                    (RecordKind::Assign, &[Node(assignment), Operands(operands), Node(node)]) => {
                        DebugFact::Assign { value, assignment, address: DebugExpression { node, operands } }
                    }
                    _ => fail!(self.offset, "this debug record has the wrong number of arguments"),
                };
                (variable, fact)
            }
            _ => fail!(self.offset, "this debug record has the wrong number of arguments"),
        };
        self.function.debug.records.push(DebugRecord { before: Value(before as u32), subject, fact, location });
        Ok(())
    }
}
