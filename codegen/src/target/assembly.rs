//! What a target knows about inline assembly.

use super::Features;
use crate::machine::{Bank, MachineOpcode, Operand, Register};

/// What a constraint letter allows.
#[derive(Clone, Copy)]
pub enum Letter {
    Bank(Bank),
    Among(&'static [Register]),
    /// Any vector register for the widest vectors, or with these features. Otherwise one of those
    /// given.
    VectorWith(Features, &'static [Register]),
    /// One of these predicate registers, for a mask or for the integer that has its bits.
    Predicate(&'static [Register]),
    /// The low and the high half of a 128-bit value.
    Pair(Register, Register),
    /// This position on the x87 stack, or any.
    FloatStack(Option<u8>),
    /// The number 0, as the register that reads as zero.
    Zero(Register),
    /// Memory in any addressing mode.
    Memory,
    /// Memory at a register, without an offset.
    MemoryAtRegister,
    /// A pointer, which the template sees as the memory that it points to.
    Pointer,
    /// A number between these two, inclusive.
    Range(i64, i64),
    Number(fn(i64) -> bool),
    /// A symbol with an offset.
    Symbol,
}

/// The machine operands of an addressing mode: a base, an index, a scale and an offset.
///
/// A target that has `MemoryModes::far_slot_register` has no index. In its place may be the
/// definition of a register through which frame lowering can reach a far slot, and the scale is the
/// size that the offset must suit.
pub type AddressParts = [Operand; 4];

/// An operand of a template, once registers are allocated.
#[derive(Clone, Copy, Debug)]
pub enum TemplateOperand<'a> {
    /// With the bits of its value.
    Register(Register, u32),
    /// The whole of a scalable register.
    ScalableRegister(Register),
    FloatStack(u8),
    Memory(MemoryOperand),
    SymbolMemory(&'a str),
    Number(i64),
    Symbol(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryOperand {
    pub base: Register,
    /// With its scale.
    pub index: Option<(Register, i64)>,
    pub offset: i64,
}

/// The addressing modes that a memory operand can have.
pub struct MemoryModes {
    /// Whether it can be a near symbol.
    pub has_symbols: bool,
    /// Whether it can have an index, which is shifted by up to three bits.
    pub has_index: bool,
    /// Whether an access of so many bytes can have this offset. With 0 bytes: whether an access of
    /// any size can.
    pub reaches: fn(i64, u32) -> bool,
    /// Whether an instruction is sure to take an offset, given its text before and after the
    /// operand.
    pub takes_offset: fn(&str, &str) -> bool,
    /// If slots can be out of an offset's reach: the register that is never allocated, and can be
    /// brought near one.
    pub far_slot_register: Option<Register>,
}

/// The x87 stack.
pub struct FloatStack {
    /// The register that an operand at the top has. Those of the other positions follow it.
    pub top: Register,
    /// The names of its positions, from the top.
    pub names: &'static [&'static str],
}

pub struct AssemblyRules {
    /// Those beyond the letters that mean the same on every target. A letter may have several rows.
    pub letters: &'static [(&'static str, Letter)],
    /// Takes any name, in lower case, of any part of a register.
    pub register_named: fn(&str) -> Option<Register>,
    pub condition_named: fn(&str) -> Option<u8>,
    /// Make 0 or 1 of a condition. The first takes its code, and each other one the result before
    /// it.
    pub read_condition: &'static [MachineOpcode],
    pub addressing: MemoryModes,
    pub float_stack: Option<FloatStack>,
    /// Spells an operand with a modifier, in Intel's dialect if asked, or gives nothing if the two
    /// do not fit.
    pub spell: fn(TemplateOperand, Option<char>, bool) -> Option<String>,
    /// An instruction that puts a small number in a register and leaves the flags alone.
    pub spell_move: fn(Register, u32) -> String,
    /// An instruction that copies the second integer register to the first.
    pub spell_copy: fn(Register, Register) -> String,
    pub jump_mnemonic: &'static str,
    pub exit_test: ExitTest,
    /// The directives that choose AT&T's dialect and Intel's.
    pub dialect_directives: Option<[&'static str; 2]>,
}

/// How code tests which way an `asm goto` took.
pub struct ExitTest {
    /// It takes a register of 32 bits and an immediate.
    pub compare: MachineOpcode,
    /// It takes a condition and a block.
    pub branch: MachineOpcode,
    /// The conditions "equal" and "not equal".
    pub conditions: [i64; 2],
    /// The mnemonics of the branches that might not reach a block of the function.
    pub short_branches: &'static [&'static str],
}
