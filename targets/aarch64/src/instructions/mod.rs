//! The instruction table, generated from `tables/*.rows`, and the kinds of operand that its rows
//! name.

pub mod condition;
pub mod immediates;
pub mod keywords;

use rcc_codegen::machine::{Effects, MachineOpcode, Operand, RegisterSet, Role};
use rcc_codegen::target::{Description, InstructionRow, RowField};
use rcc_ir::Update;
use rcc_objwriter::FixupKind;

pub use self::table::*;
use crate::instructions::immediates::Extend;
use crate::instructions::keywords::Names;
use crate::registers::{LOW_VECTORS, X0, X1, X2, X3, X30};

#[allow(non_upper_case_globals)]
mod table {
    use super::*;
    /// Whether patterns select an `AtomicUpdate` with this operation.
    pub fn has_update(update: Update) -> bool {
        update == Update::Exchange || UPDATES.iter().any(|&(known, _)| known == update)
    }

    const OPPOSITE_BRANCHES: [[MachineOpcode; 2]; 4] =
        [[CBZW, CBNZW], [CBZX, CBNZX], [TBZW, TBNZW], [TBZX, TBNZX]];

    /// Makes `operands` and the returned opcode those of the opposite conditional branch.
    pub fn invert(opcode: MachineOpcode, operands: &mut [Operand]) -> MachineOpcode {
        match OPPOSITE_BRANCHES.iter().find(|pair| pair.contains(&opcode)) {
            Some(pair) => pair[usize::from(pair[0] == opcode)],
            None => {
                operands[0] = Operand::Immediate(condition::opposite(immediate(operands[0])));
                opcode
            }
        }
    }

    include!(concat!(env!("OUT_DIR"), "/instructions.rs"));
}

pub type Row = InstructionRow<Kind, Form>;
pub type Field = RowField<Kind>;

/// The place of a register that is both the first and the second source.
pub const BOTH: u8 = 32;
/// The place of eight bits of which three go at bit 16 and five at bit 5.
pub const SPLIT: u8 = 33;
/// The place of ten bits of which one goes at bit 22 and nine at bit 12.
pub const SCATTERED: u8 = 34;

/// Unless a kind mentions its field's place, it has a fixed one.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// With the text before and after its number.
    Register(&'static str, &'static str),
    /// An integer register, with its letter, where number 31 is the stack pointer and not zero.
    RegisterOrStack(&'static str),
    /// A 64-bit register, but not number 31, by which an address advances.
    Step,
    /// An even register and the next, with their letter.
    Pair(&'static str),
    /// The index 1, which has no encoding.
    TopLane,
    /// This many consecutive vectors of a shape. Only the first is encoded.
    List(&'static str, u8),
    /// The index of a lane, of this many bits, at its place.
    Lane(u8),
    /// The index of a lane of `1 << size` bytes that is loaded.
    ListLane(u8),
    /// The index of a lane of `1 << size` bytes by which others are multiplied.
    FactorLane(u8),
    /// This many bits, at its place.
    Unsigned(u8),
    /// From 1 to `1 << bits`, negated at its place.
    RightShift(u8),
    /// A bit number from 32, at its place.
    HighBit,
    Addend,
    /// Encoded as its negation, by the opposite instruction.
    NegatedAddend,
    /// Encoded as its complement, for a register of this many bits.
    InvertedLogical(u8),
    /// A constant that one `movz` makes, or if inverted one `movn`.
    Halfword {
        bits: u8,
        is_inverted: bool,
    },
    /// `ror` by an amount of this many bits, at its place.
    Rotation(u8),
    /// Any of the eight extensions. Without one, or with `lsl`, it is this one.
    AnyExtend(Extend),
    /// A keyword's value, at its place.
    Named(Names),
    /// For a register of this many bits, as are the next four.
    Logical(u8),
    LeftShift(u8),
    /// The start and width of a field that moves to bit 0.
    Extracted(u8),
    /// The start and width of a field that comes from bit 0.
    Deposited(u8),
    /// See [`crate::instructions::immediates::Shift`].
    Shift(u8),
    /// See [`crate::instructions::immediates::Extend`].
    Extend,
    /// A left shift by a multiple of `step`, at its place.
    Position {
        step: u8,
        bits: u8,
    },
    /// At its place, as are the next five.
    Byte,
    ByteMask,
    /// The bits of a `double`.
    Float,
    Condition,
    /// Encoded as its opposite.
    OppositeCondition,
    /// Written as part of the mnemonic.
    ConditionSuffix,
    /// Text with no encoding.
    Fixed(&'static str),
    /// A block, an address, or at its place a distance in bytes.
    Target(FixupKind),
    /// Parts of an address: its 4 KiB page, its low twelve bits, and the twelve above them.
    Page,
    Low,
    High,
    /// For `1 << size` bytes: a base, then an index and its `Extend`, or else `None` and an offset
    /// or an address.
    Memory(u8),
    /// A signed multiple of `1 << size` at its place, and the text after it.
    Offset {
        bits: u8,
        size: u8,
        closing: &'static str,
    },
}

/// The fixed bits of an instruction; none for a directive.
#[derive(Clone, Copy, Debug)]
pub struct Form(pub u32);

impl Form {
    /// The union of hexadecimal words.
    pub const fn parse(text: &str) -> Self {
        let mut rest = text.as_bytes();
        let mut bits = 0;
        let mut word = 0;
        while let [first, others @ ..] = rest {
            match (*first as char).to_digit(16) {
                Some(digit) => word = word << 4 | digit,
                None if *first == b' ' => (bits, word) = (bits | word, 0),
                None => panic!("an encoding is made of hexadecimal words"),
            }
            rest = others;
        }
        Self(bits | word)
    }
}

#[inline]
pub fn row(opcode: MachineOpcode) -> &'static Row {
    &ROWS[usize::from(opcode.0 - MachineOpcode::FIRST_OF_TARGET)]
}

#[inline]
pub fn effects(opcode: MachineOpcode) -> Effects {
    DESCRIPTIONS[usize::from(opcode.0)].effects
}

/// The value of an operand that its row makes an immediate.
#[inline]
pub fn immediate(operand: Operand) -> i64 {
    let Operand::Immediate(value) = operand else {
        unreachable!("{operand:?} should be an immediate")
    };
    value
}

/// The operations of `UPDATELOOP`, which names one by its position here, and the row that does each.
pub const UPDATES: [(Update, MachineOpcode); 5] = [
    (Update::Add, ADDXrr),
    (Update::Sub, SUBXrr),
    (Update::And, ANDXrr),
    (Update::Or, ORRXrr),
    (Update::Xor, EORXrr),
];
