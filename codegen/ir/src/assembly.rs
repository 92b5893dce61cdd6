//! Statements of inline assembly.
//!
//! A statement with labels (`asm goto`) is no terminator. It has one more result, which is 0 if control fell through
//! and otherwise counts the label that was taken, and an ordinary switch follows it. So its outputs are valid on every
//! edge, and no pass knows of its jumps.

use crate::{SymbolId, Type};

#[derive(Clone, Debug, Default)]
pub struct InlineAssembly {
    pub template: String,
    pub constraints: String,
    pub is_intel: bool,
    /// Whether it may use the stack as a call does.
    pub uses_stack: bool,
    pub label_count: u32,
    /// For each argument before legalization: the size of what it points to, if that is stated and small; else 0.
    pub element_bytes: Vec<u8>,
    /// The types of its `Result` nodes, before legalization.
    pub results: Vec<Type>,
    /// After legalization: in the template's numbering. With labels, one more receives the number of the exit.
    pub operands: Vec<AssemblyOperand>,
    /// After legalization: a bit for each physical register that it destroys.
    pub clobbers: u64,
}

impl InlineAssembly {
    /// Whether it leaves anything for an assembler to do.
    pub fn has_text(&self) -> bool {
        !self.template.is_empty() || self.label_count > 0
    }
}

/// Those in registers take the node's operands, or its results if they are outputs, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AssemblyOperand {
    pub place: AssemblyPlace,
    pub is_output: bool,
    /// Written before all inputs have been read.
    pub is_early: bool,
    /// The width of the value as the program has it.
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssemblyPlace {
    /// One of the physical registers that have a bit in `choices`, or with no bits, any of the bank.
    Register {
        is_vector: bool,
        choices: u64,
    },
    /// The register of the output at this position.
    Tied(u8),
    /// Memory whose address is an input in a register, even if the statement writes it.
    Memory,
    /// Memory at a symbol and an offset.
    SymbolMemory(SymbolId, i64),
    /// Whether this condition code of the target holds afterwards.
    Condition(u8),
    Number(i64),
    Symbol(SymbolId, i64),
    /// Counted from 1.
    Label(u32),
}
