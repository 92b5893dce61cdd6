//! The instruction table, generated from `tables/*.rows`, and the kinds of operand that its rows
//! have.

#![allow(non_upper_case_globals)]

pub mod evex;
mod form;

use rcc_codegen::machine::{Effects, MachineOpcode, Operand, Register, RegisterSet, Role};
use rcc_codegen::target::{Description, InstructionRow, RowField};

pub use self::form::{Bytes, Form, Modes, Scheme, UnstatedSize};
use crate::registers::*;

pub type Row = InstructionRow<Kind, Form>;
pub type Field = RowField<Kind>;

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer(u8),
    Vector(u8),
    /// The sizes of the register and of the memory. A register is the first of four parts, the rest
    /// being absent.
    IntegerOrMemory(u8, u8),
    VectorOrMemory(u8, u8),
    /// Memory whose index is a vector register: the sizes of that register and of one element.
    Gathered(u8, u8),
    /// A register of another bank. Of these, the compiler allocates only masks.
    Special(Bank),
    /// A register of the x87 bank, before it has a position on the stack.
    FlatStackRegister,
    /// A number: how far below the top of the x87 stack a value lies.
    StackPosition,
    /// A [`Memory`] operand; of size 0 if it is only an address.
    Memory(u8),
    /// Memory at an address that is encoded as an immediate is.
    Absolute(u8),
    /// Memory that the opcode implies, as in a string instruction: its size, and its base.
    Implied(u8, Register),
    /// The target of a branch, in a register or in memory.
    IndirectRegister(u8),
    IndirectMemory(u8),
    /// Memory that holds the offset and the segment of a far branch.
    FarMemory(u8),
    Immediate(u8),
    /// An immediate in the four bits that a register in the place [`LAST`] leaves.
    Nibble,
    Label,
    /// One of the sixteen condition codes.
    Condition,
    /// A register or a number that the opcode implies.
    Fixed(&'static str),
}

impl Kind {
    /// The size of the memory that such an operand may be.
    #[inline]
    pub fn memory_bytes(self) -> Option<u8> {
        match self {
            Self::Memory(bytes)
            | Self::IntegerOrMemory(_, bytes)
            | Self::VectorOrMemory(_, bytes)
            | Self::Gathered(_, bytes)
            | Self::Absolute(bytes)
            | Self::Implied(bytes, _)
            | Self::IndirectMemory(bytes)
            | Self::FarMemory(bytes) => Some(bytes),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Mask,
    Float,
    Segment,
    Control,
    Debug,
    Test,
    Mmx,
    Bound,
    Tile,
}

/// Base, index, scale, and displacement. With no base, a symbolic displacement is relative to the
/// next instruction.
pub type Memory = [Operand; 4];

/// Separates a row's mnemonic from its size suffix, which text may leave out.
pub const SUFFIX_MARK: char = '\'';

/// The mnemonic without its suffix, and the suffix.
#[inline]
pub fn stem_and_suffix(row: &Row) -> (&'static str, &'static str) {
    let name = row.mnemonic;
    let suffix_length = match *name.as_bytes() {
        [.., mark, _] if char::from(mark) == SUFFIX_MARK => 1,
        [.., mark, _, _] if char::from(mark) == SUFFIX_MARK => 2,
        _ => return (name, ""),
    };
    let start = name.len() - suffix_length;
    (&name[..start - 1], &name[start..])
}

pub fn memory_at(base: Operand, offset: i64) -> Memory {
    [
        base,
        Operand::None,
        Operand::Immediate(1),
        Operand::Immediate(offset),
    ]
}

/// The operands of an instruction that puts something from `memory` in a register.
pub fn from_memory(result: Operand, [base, index, scale, offset]: Memory) -> [Operand; 5] {
    [result, base, index, scale, offset]
}

/// The operands of an instruction that puts `value` in memory.
pub fn to_memory([base, index, scale, offset]: Memory, value: Operand) -> [Operand; 5] {
    [base, index, scale, offset, value]
}

// The places of operands in an encoding.
pub const REG: u8 = 1;
pub const RM: u8 = 2;
pub const OPCODE: u8 = 3;
pub const VEX: u8 = 4;
/// For a register, the upper four bits of the byte that ends the instruction. For an immediate, the
/// place after the other one.
pub const LAST: u8 = 5;
/// Both fields of the ModRM byte.
pub const BOTH: u8 = 6;
/// The reg field of a ModRM byte that has nothing else.
pub const ALONE: u8 = 7;

// Condition codes. Flipping the lowest bit gives the opposite condition.
pub const OVERFLOW: i64 = 0;
pub const BELOW: i64 = 2;
pub const EQUAL: i64 = 4;
pub const NOT_EQUAL: i64 = 5;
pub const BELOW_OR_EQUAL: i64 = 6;
pub const ABOVE: i64 = 7;
pub const SIGN: i64 = 8;
pub const PARITY: i64 = 10;
pub const LESS: i64 = 12;
pub const LESS_OR_EQUAL: i64 = 14;
pub const CONDITION_NAMES: [&str; 16] = [
    "o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g",
];

/// The number in an immediate operand, or zero for any other.
pub fn immediate(operand: Operand) -> i64 {
    if let Operand::Immediate(value) = operand {
        value
    } else {
        0
    }
}

/// The `fcmov` for a condition code. There is none for the signed conditions.
pub fn x87_conditional_move(condition: i64) -> Option<MachineOpcode> {
    const MOVES: [(i64, [MachineOpcode; 2]); 4] = [
        (BELOW, [FCMOVB, FCMOVNB]),
        (EQUAL, [FCMOVE, FCMOVNE]),
        (BELOW_OR_EQUAL, [FCMOVBE, FCMOVNBE]),
        (PARITY, [FCMOVU, FCMOVNU]),
    ];
    let (_, rows) = MOVES.iter().find(|(code, _)| *code == condition & !1)?;
    Some(rows[(condition & 1) as usize])
}

#[inline]
pub fn row(opcode: MachineOpcode) -> &'static Row {
    &ROWS[usize::from(opcode.0 - MachineOpcode::FIRST_OF_TARGET)]
}

include!(concat!(env!("OUT_DIR"), "/instructions.rs"));
