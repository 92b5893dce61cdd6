//! Statements of inline assembly.
//!
//! A statement with labels (`asm goto`) is no terminator. It has one more result, which is 0 if
//! control fell through and otherwise counts the label that was taken, and an ordinary switch
//! follows it. So its outputs are valid on every edge, and no pass knows of its jumps.
//!
//! The node of a statement that must run even if its results are unused has the flag `VOLATILE`.
//! Any other is like a load: it may read its memory operands, and it may trap.

use crate::{SymbolId, Type};

#[derive(Clone, Debug, Default)]
pub struct InlineAssembly {
    pub template: String,
    pub constraints: String,
    pub is_intel: bool,
    /// Whether it may do anything beyond computing its outputs from its inputs, such as touch other
    /// memory.
    pub has_side_effects: bool,
    /// Whether it may use the stack as a call does.
    pub uses_stack: bool,
    /// Whether an exception may leave it.
    pub may_unwind: bool,
    /// How many ways out it has besides falling through. They are numbered from 1.
    pub label_count: u32,
    /// Before legalization: the way out to which each label leads, where 0 is falling through.
    pub label_exits: Vec<u32>,
    /// For each argument before legalization: the size of what it points to, if that is stated and
    /// small; else 0.
    pub element_bytes: Vec<u8>,
    /// The types of its `Result` nodes, before legalization.
    pub results: Vec<Type>,
    /// After legalization: the template's operands in its numbering, and then the hidden ones. With
    /// labels, a last operand receives the number of the exit.
    pub operands: Vec<AssemblyOperand>,
    /// After legalization: what selection needs to know besides.
    pub needs: AssemblyNeeds,
}

impl InlineAssembly {
    /// Whether it leaves anything for an assembler to do.
    pub fn has_text(&self) -> bool {
        !self.template.is_empty() || self.label_count > 0
    }
}

/// What a statement asks of the code around it.
#[derive(Clone, Copy, Debug, Default)]
pub struct AssemblyNeeds {
    /// A bit for each physical register that it destroys.
    pub clobbers: u128,
    /// How many integer registers its operands leave over, which their addresses may use.
    pub spare_registers: u8,
    /// How many of its inputs are still on the float stack afterwards, below the outputs.
    pub kept_floats: u8,
    pub reads_memory: bool,
    pub writes_memory: bool,
}

/// An operand of a legal statement. The inputs in registers take the node's operands in order, and
/// the outputs its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AssemblyOperand {
    pub place: AssemblyPlace,
    pub is_output: bool,
    /// Written before all inputs have been read.
    pub is_early: bool,
    /// The template cannot name it: it is the upper half of a pair of registers.
    pub is_hidden: bool,
    /// The width of the value as the program has it. For an `Address`, it is the size by which the
    /// offset may be scaled, or 0.
    pub bits: u32,
    pub is_scalable: bool,
    /// The register in which the template sees the value, if that is one which cannot hold a value
    /// between two instructions. The statement then begins or ends with a copy.
    pub relay: Option<u8>,
}

impl AssemblyOperand {
    pub const fn input(place: AssemblyPlace, bits: u32) -> Self {
        Self {
            place,
            is_output: false,
            is_early: false,
            is_hidden: false,
            bits,
            is_scalable: false,
            relay: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssemblyPlace {
    /// One of the physical registers that have a bit in `choices`, or with no bits, any of the
    /// integer or the vector bank. An operand in any other bank always has choices.
    Register {
        is_vector: bool,
        choices: u128,
    },
    /// The register of the output at this position.
    Tied(u8),
    /// A register that never holds a value of the program: the stack pointer, or one that reads as
    /// zero.
    Reserved(u8),
    /// This far below the top of the x87 stack.
    FloatStack(u8),
    /// Memory whose address is an input in a register, even if the statement writes it.
    Memory,
    /// Memory in any addressing mode. It takes two of the node's operands: a base, and a constant
    /// offset.
    Address,
    /// Memory at a symbol and an offset.
    SymbolMemory(SymbolId, i64),
    /// Memory that the template never names, and which therefore needs no address.
    UnnamedMemory,
    /// Whether this condition code of the target holds afterwards.
    Condition(u8),
    Number(i64),
    Symbol(SymbolId, i64),
    /// A label of an `asm goto`, by the way out to which it leads.
    Label(u32),
}
