//! What a target knows about inline assembly.

use crate::machine::{Bank, MachineOpcode, Register};

/// What a constraint letter allows.
#[derive(Clone, Copy)]
pub enum Letter {
    Bank(Bank),
    Among(&'static [Register]),
    Memory,
    /// A number between these two, inclusive.
    Range(i64, i64),
    Number(fn(i64) -> bool),
    /// A symbol with an offset.
    Symbol,
}

/// An operand of a template, once registers are allocated.
#[derive(Clone, Copy, Debug)]
pub enum TemplateOperand<'a> {
    /// With the bits of its value.
    Register(Register, u32),
    /// At the address in a register.
    Memory(Register),
    SymbolMemory(&'a str),
    Number(i64),
    Symbol(&'a str),
}

pub struct AssemblyRules {
    /// Those beyond the letters that mean the same on every target. A letter may have several rows.
    pub letters: &'static [(&'static str, Letter)],
    /// Takes any name, in lower case, of any part of a register.
    pub register_named: fn(&str) -> Option<Register>,
    pub condition_named: fn(&str) -> Option<u8>,
    /// Make 0 or 1 of a condition. The first takes its code, and each other one the result before it.
    pub read_condition: &'static [MachineOpcode],
    /// Whether a memory operand can be a near symbol.
    pub has_symbol_memory: bool,
    /// Spells an operand with a modifier, in Intel's dialect if asked, or gives nothing if the two do not fit.
    pub spell: fn(TemplateOperand, Option<char>, bool) -> Option<String>,
    /// An instruction that puts a small number in a register and leaves the flags alone.
    pub spell_move: fn(Register, u32) -> String,
    pub jump_mnemonic: &'static str,
    /// The directives that enter and leave Intel's dialect.
    pub intel_directives: Option<[&'static str; 2]>,
}
