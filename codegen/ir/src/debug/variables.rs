//! Variables, and what the input says about their values.
//!
//! None of this is in the instruction stream, so it cannot change the code. A pass that renames
//! values tells [`FunctionDebug::rename_values`](super::FunctionDebug::rename_values); one that
//! only moves or deletes nodes has nothing to do. No pass may give a node that has been there
//! another value.

use super::{Fragment, ScopeId};
use crate::{MetadataId, SlotId, Span, SymbolId, Value, index_type};

index_type!(pub VariableId);
index_type!(pub ClaimId);

impl ClaimId {
    /// Nothing is known.
    pub const NONE: Self = Self(u32::MAX);
    /// In the lifetime of a slot: the slot is alive.
    pub const ALIVE: Self = Self(u32::MAX - 2);
}

/// A local variable or a label, in the function itself or in one inlined call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub node: MetadataId,
    pub scope: ScopeId,
    /// The position of a parameter, counted from 1; else 0.
    pub argument: u16,
    pub is_label: bool,
    /// In `FunctionDebug::pieces`, once the records have been followed.
    pub pieces: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugOperand {
    Undefined,
    /// Only before selection.
    Value {
        value: Value,
        bits: u32,
    },
    /// The low half first, with zeros above the width.
    Constant {
        halves: [u64; 2],
        bits: u32,
    },
    Symbol(SymbolId, i64),
    /// An offset from the first address in the slot that has this alignment.
    Slot {
        slot: SlotId,
        offset: i64,
        alignment: u32,
    },
    /// After selection: the low bits of a virtual register, or of what a physical one holds on
    /// entry.
    Register {
        number: u32,
        bits: u32,
    },
    /// During and after allocation: the low bits of a value that is followed through registers and
    /// slots.
    Tracked {
        number: u32,
        bits: u32,
    },
    /// For a value that the code never computes: a binary DWARF operator, on two other operands.
    Operation {
        operator: u8,
        operands: [u32; 2],
        bits: u32,
    },
    /// The same, for the extension of another operand's low bits.
    Extension {
        operand: u32,
        bits: u32,
        is_signed: bool,
    },
}

/// How to compute a fragment of a variable, or its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// In `FunctionDebug::operators`.
    pub operators: Span,
    /// In `FunctionDebug::operands`.
    pub operands: Span,
    pub fragment: Fragment,
    pub is_address: bool,
}

/// What a `#dbg_*` record, or a call to `llvm.dbg.*`, states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugFact {
    /// This holds from here on.
    Value(ClaimId),
    /// This holds throughout.
    Declare(ClaimId),
    /// The variable is given a value, which the instructions with this `AssignId` write to
    /// `address`.
    Assign {
        value: ClaimId,
        assignment: MetadataId,
        address: ClaimId,
    },
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugRecord {
    /// It takes effect before this node.
    pub before: Value,
    pub variable: VariableId,
    pub fact: DebugFact,
}

/// Bits of a variable that every record covers wholly or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub fragment: Fragment,
    /// In `FunctionDebug::intervals`, ascending.
    pub intervals: Span,
}

/// The points at which a slot is alive on every path, so that no other can have taken its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tenure {
    pub slot: SlotId,
    /// In `FunctionDebug::intervals`, ascending.
    pub intervals: Span,
}

/// The points at which a claim holds. A label has one interval, from its point to the end of its
/// block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub points: Span,
    pub claim: ClaimId,
}

impl Interval {
    pub const ALL_POINTS: Span = Span {
        start: 0,
        end: u32::MAX,
    };
}
