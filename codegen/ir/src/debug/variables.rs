//! Source variables, and what the input says about their values.
//!
//! None of this is in the instruction stream, so it cannot change the code. A pass that renames
//! values calls [`FunctionDebug::rename_values`](super::FunctionDebug::rename_values); one that
//! only moves or deletes nodes has nothing to do. No pass may make an existing node compute a
//! different value.

use super::{Fragment, ScopeId};
use crate::{Function, MetadataId, Opcode, SlotId, Span, SymbolId, Value, index_type};

index_type!(pub VariableId);
index_type!(pub ExpressionId);

impl ExpressionId {
    /// Stands in place of an expression where nothing is known of the variable.
    pub const NONE: Self = Self(u32::MAX);
    /// Stands in place of an expression in a [`SlotLifetime`].
    pub const ALIVE: Self = Self(u32::MAX - 2);
}

/// A local variable or a label, in the function itself or in one inlined call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub node: MetadataId,
    pub scope: ScopeId,
    /// The position of a parameter, counted from 1. It is 0 for any other variable.
    pub argument: u16,
    pub is_label: bool,
    /// A span of `FunctionDebug::pieces`. It is empty until the `debug-variables` pass has run.
    pub pieces: Span,
}

/// An input of a [`DebugExpression`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugOperand {
    Undefined,
    /// The result of a node. This kind exists only before instruction selection.
    Value {
        value: Value,
        bits: u32,
    },
    /// The low half comes first, and the bits above the width are zero.
    Constant {
        halves: [u64; 2],
        bits: u32,
    },
    Symbol(SymbolId, i64),
    /// An address, as an offset from the first address in the slot that has this alignment.
    Slot {
        slot: SlotId,
        offset: i64,
        alignment: u32,
    },
    /// The low bits of a virtual register, or of what a physical one holds on entry. This kind
    /// exists from selection until register allocation.
    Register {
        number: u32,
        bits: u32,
    },
    /// The low bits of a value that is followed through registers and spill slots. This kind exists
    /// from register allocation on.
    Tracked {
        number: u32,
        bits: u32,
    },
    /// A value that the code never computes, but a debugger can: a binary DWARF operator on two
    /// other operands.
    Operation {
        operator: u8,
        operands: [u32; 2],
        bits: u32,
    },
    /// A value that a debugger can compute by extending the low bits of another operand.
    Extension {
        operand: u32,
        bits: u32,
        is_signed: bool,
    },
}

/// How to compute a fragment of a variable, or its address: a `DIExpression` with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugExpression {
    /// A span of `FunctionDebug::operators`.
    pub operators: Span,
    /// A span of `FunctionDebug::operands`.
    pub operands: Span,
    pub fragment: Fragment,
    pub is_address: bool,
}

/// What a `#dbg_*` record, or a call to `llvm.dbg.*`, states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordEffect {
    /// The expression holds from this record on.
    Value(ExpressionId),
    /// The expression holds throughout the function.
    Declare(ExpressionId),
    /// The variable is given a value, which the instructions with this `AssignId` write to
    /// `address`.
    Assign {
        value: ExpressionId,
        assignment: MetadataId,
        address: ExpressionId,
    },
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugRecord {
    /// The record takes effect just before this node.
    pub before: Value,
    pub variable: VariableId,
    pub effect: RecordEffect,
}

/// A range of a variable's bits that every record covers either wholly or not at all, and the
/// expressions that those bits have over time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariablePiece {
    pub fragment: Fragment,
    /// A span of `FunctionDebug::intervals`, in ascending order.
    pub intervals: Span,
}

/// The points at which a slot is alive on every path, so that no other can have taken its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotLifetime {
    pub slot: SlotId,
    /// A span of `FunctionDebug::intervals`, in ascending order.
    pub intervals: Span,
}

/// A range of points in which an expression holds. A label has one interval, from its point to the
/// end of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub points: Span,
    pub expression: ExpressionId,
}

impl Interval {
    pub const ALL_POINTS: Span = Span {
        start: 0,
        end: u32::MAX,
    };
}

impl Function {
    /// Replaces each debug operand that is a constant or an address by its value, which needs no node.
    pub fn resolve_debug_constants(&mut self) {
        for operand in &mut self.debug.operands {
            let DebugOperand::Value { value, bits } = *operand else {
                continue;
            };
            let node = &self.nodes[value];
            *operand = match node.opcode {
                Opcode::SlotAddress => {
                    let slot = node.slot();
                    DebugOperand::Slot {
                        slot,
                        offset: node.immediate(),
                        alignment: self.slots[slot].alignment,
                    }
                }
                Opcode::SymbolAddress => DebugOperand::Symbol(node.symbol(), node.immediate()),
                Opcode::Constant if !node.ty.is_vector() => DebugOperand::Constant {
                    halves: [node.immediate() as u64 & u64::MAX >> (64 - bits), 0],
                    bits,
                },
                opcode if opcode.is_floating() => DebugOperand::Undefined,
                _ => continue,
            };
        }
    }
}
