//! Debug records, and the calls to `llvm.dbg.*` that stand for them before LLVM 19.
//!
//! They make no nodes, so they cannot change the code. Readers skip them unless
//! [`Builder::keeps_debug_records`].

use rcc_ir::{
    DebugExpression, DebugOperand, DebugRecord, ExpressionId, Field, Location, MetadataId,
    MetadataKind, MetadataNode, MetadataValue, Operator, ParsedExpression, RecordEffect, ScopeId,
    Span, Value, Variable, VariableId,
};
use rustc_hash::FxHashMap;

use super::{Builder, Operand};
use crate::error::{Result, fail};
use crate::module::{Constant, SourceType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Value,
    Declare,
    DeclareValue,
    Assign,
    Label,
}

impl RecordKind {
    /// Finds the kind by the name that follows `#dbg_`.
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

    /// Whether the argument at `position` is a value or a `DIArgList`, rather than an ordinary
    /// node.
    pub fn has_operands_at(self, position: usize) -> bool {
        self != Self::Label && position == 0 || self == Self::Assign && position == 4
    }
}

#[derive(Clone, Copy, Debug)]
pub enum RecordArgument {
    Node(MetadataId),
    Operands(Span),
}

/// What the node of a variable or label says.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    scope: MetadataId,
    argument: u16,
    is_label: bool,
}

#[derive(Default)]
pub(super) struct State {
    /// A cache that lasts from one function to the next. It holds `None` for a node that is neither
    /// a variable nor a label.
    pub declared: FxHashMap<MetadataId, Option<Declared>>,
    /// The function's variables, by their node and by the scope of the function body or inlined
    /// call.
    pub variables: FxHashMap<(MetadataId, ScopeId), Option<VariableId>>,
    /// The node that `expression` holds. Most records have the same expression as the record
    /// before.
    latest_expression: Option<MetadataId>,
    expression: MetadataNode,
}

impl Operand {
    pub fn for_debugging(self) -> DebugOperand {
        match self.ty {
            SourceType::Aggregate(_) => DebugOperand::Undefined,
            ty => DebugOperand::Value {
                value: self.value,
                bits: ty.lowered().bits(),
            },
        }
    }
}

impl Constant {
    pub fn for_debugging(&self) -> DebugOperand {
        match self.as_metadata() {
            MetadataValue::Constant(ty, bits) => DebugOperand::Constant {
                halves: [bits as u64, (bits >> 64) as u64],
                bits: ty.bits(),
            },
            MetadataValue::Address(symbol, offset) => DebugOperand::Symbol(symbol, offset),
            _ => DebugOperand::Undefined,
        }
    }
}

impl Builder<'_> {
    pub fn record_operands(
        &mut self,
        operands: impl IntoIterator<Item = DebugOperand>,
    ) -> RecordArgument {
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
        let (node, effect) = match (kind, arguments) {
            (RecordKind::Label, &[Node(label)]) => (label, RecordEffect::Label),
            (
                _,
                &[
                    Operands(operands),
                    Node(variable),
                    Node(node),
                    ref rest @ ..,
                ],
            ) => {
                let value = self.expression(node, operands, kind == RecordKind::Declare)?;
                let effect = match (kind, rest) {
                    (RecordKind::Value, []) => RecordEffect::Value(value),
                    (RecordKind::Declare | RecordKind::DeclareValue, []) => {
                        RecordEffect::Declare(value)
                    }
                    (RecordKind::Assign, &[Node(assignment), Operands(operands), Node(node)]) => {
                        let address = self.expression(node, operands, true)?;
                        let expressions = &mut self.function.debug.expressions;
                        expressions[address].fragment = expressions[value].fragment;
                        RecordEffect::Assign {
                            value,
                            assignment,
                            address,
                        }
                    }
                    _ => fail!(
                        self.offset,
                        "this debug record has the wrong number of arguments"
                    ),
                };
                (variable, effect)
            }
            _ => fail!(
                self.offset,
                "this debug record has the wrong number of arguments"
            ),
        };
        let debug = &self.function.debug;
        if let Some(scope) = debug.scope_of(location)
            && let Some(variable) = self.variable(node, debug.scopes[scope].instance)?
            && self.function.debug.variables[variable].is_label == (effect == RecordEffect::Label)
        {
            self.function.debug.records.push(DebugRecord {
                before: Value(before as u32),
                variable,
                effect,
            });
        }
        Ok(())
    }

    /// Converts a `DIExpression`. As in LLVM, a computation gives an address unless it says
    /// otherwise, so a load at its end is implied.
    fn expression(
        &mut self,
        expression: MetadataId,
        operands: Span,
        is_declared: bool,
    ) -> Result<ExpressionId> {
        let State {
            latest_expression,
            expression: node,
            ..
        } = &mut self.buffers.records;
        let debug = &mut self.function.debug;
        if latest_expression.take() != Some(expression) {
            self.metadata.read(expression, node)?;
        }
        *latest_expression = Some(expression);
        let ParsedExpression {
            operators,
            fragment,
            is_value,
        } = ParsedExpression::new(node, &mut debug.operators);
        let (mut operators, operands) =
            operators.map_or(Default::default(), |operators| (operators, operands));
        let steps = &debug.operators[operators.range()];
        let is_address =
            !is_value && (is_declared || !matches!(steps, [] | [Operator::Argument(0)]));
        if is_address && !is_declared && steps.last() == Some(&Operator::Load { bytes: 8 }) {
            operators.end -= 1;
        }
        Ok(debug.expressions.push(DebugExpression {
            operators,
            operands,
            fragment,
            is_address,
        }))
    }

    /// Takes the `retainedNodes` of the function, which exist even if no record mentions them.
    pub(super) fn retain_nodes(&mut self, list: MetadataId) -> Result {
        for id in self
            .metadata
            .node(list)?
            .items()
            .filter_map(MetadataValue::node)
        {
            if self.variable(id, ScopeId(0))?.is_none() && self.declared(id)?.is_none() {
                self.function.debug.retained.push(id);
            }
        }
        Ok(())
    }

    /// Finds or adds a variable or label. Returns `None` if `node` is neither, or belongs to
    /// another function than the one whose body is `instance`.
    fn variable(&mut self, node: MetadataId, instance: ScopeId) -> Result<Option<VariableId>> {
        if let Some(&known) = self.buffers.records.variables.get(&(node, instance)) {
            return Ok(known);
        }
        let Some(Declared {
            scope,
            argument,
            is_label,
        }) = self.declared(node)?
        else {
            return Ok(None);
        };
        let scope = self.scope_within(scope, instance)?;
        let variable = scope.map(|scope| Variable {
            node,
            scope,
            argument,
            is_label,
            pieces: Span::default(),
        });
        let id = variable.map(|variable| self.function.debug.variables.push(variable));
        self.buffers.records.variables.insert((node, instance), id);
        Ok(id)
    }

    fn declared(&mut self, id: MetadataId) -> Result<Option<Declared>> {
        if let Some(&known) = self.buffers.records.declared.get(&id) {
            return Ok(known);
        }
        let node = &mut self.buffers.lines.node;
        self.metadata.read(id, node)?;
        let is_label = node.kind == MetadataKind::Label;
        let scope = node
            .get(Field::Scope)
            .node()
            .filter(|_| is_label || node.kind == MetadataKind::LocalVariable);
        let declared = scope.map(|scope| Declared {
            scope,
            argument: node.number(Field::Arg) as u16,
            is_label,
        });
        self.buffers.records.declared.insert(id, declared);
        Ok(declared)
    }
}
