//! The instruction table, generated from `tables/*.rows`, and the kinds of operand that its rows
//! name.

pub mod condition;
pub mod immediates;
pub mod keywords;
pub mod scalable;

use rcc_codegen::machine::{Effects, MachineOpcode, Operand, RegisterSet, Role};
use rcc_codegen::target::{Description, InstructionRow, RowField};
use rcc_ir::Update;
use rcc_objwriter::FixupKind;

pub use self::table::*;
use crate::instructions::immediates::Extend;
use crate::instructions::keywords::{Keyword, Names};
use crate::instructions::scalable::{Index, Notation, Numbers, Registers, Scalable, Tile, Usage};
use crate::registers::{
    GOVERNING_PREDICATES, LOW_VECTORS, LOWEST_VECTORS, X0, X1, X2, X3, X4, X5, X6, X7, X14, X15,
    X16, X30,
};

#[allow(non_upper_case_globals)]
mod table {
    use super::*;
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

/// How an operand is written and encoded.
///
/// Registers, and the kinds that are said to be *placed*, go at the bit that the row's field names.
/// Every other kind has fixed bits.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A register, with the text before and after its number.
    Register(&'static str, &'static str),
    /// An integer register, with its letter, where number 31 is the stack pointer and not zero.
    RegisterOrStack(&'static str),
    /// A 64-bit register, but not number 31, by which an address advances.
    Step,
    /// An even register and the next, with their letter.
    Pair(&'static str),
    /// A 64-bit register that the instruction names only once, with the text before and after its
    /// number. If it is updated, it is not number 31.
    Distinct(&'static str, &'static str),
    /// The first of eight 64-bit registers, which is even.
    Octet,
    /// The lane index 1, which has no encoding.
    TopLane,
    /// This many consecutive vectors of a shape. Only the first is encoded.
    List(&'static str, u8),
    /// A placed lane index of this many bits.
    Lane(u8),
    /// The index of a lane of `1 << size` bytes that is loaded.
    ListLane(u8),
    /// The index of a lane of `1 << size` bytes by which others are multiplied.
    FactorLane(u8),
    /// A placed number of this many bits.
    Unsigned(u8),
    /// A placed unsigned multiple of `1 << size`.
    Multiple { bits: u8, size: u8 },
    /// A placed shift amount from 1 to `1 << bits`, which is encoded as its negation.
    RightShift(u8),
    /// A placed bit number from 32 to 63.
    HighBit,
    /// The immediate of `add` and `sub`.
    Addend,
    /// An addend that the opposite instruction encodes as its negation.
    NegatedAddend,
    /// A logical immediate for a register of this many bits, which is encoded as its complement.
    InvertedLogical(u8),
    /// A constant that one `movz` makes, or if inverted one `movn`.
    Halfword { bits: u8, is_inverted: bool },
    /// `ror` by a placed amount of this many bits.
    Rotation(u8),
    /// Any of the eight extensions. Where the text has none, or has `lsl`, it is this one.
    AnyExtend(Extend),
    /// A keyword, whose value is placed.
    Named(Names),
    /// The immediate of a logical instruction on a register of this many bits.
    Logical(u8),
    /// The amount of a left shift of a register of this many bits.
    LeftShift(u8),
    /// The start and width of a bit field that moves to bit 0, in a register of this many bits.
    Extracted(u8),
    /// The start and width of a bit field that comes from bit 0, in a register of this many bits.
    Deposited(u8),
    /// An [`immediates::Shift`] of a register of this many bits.
    Shift(u8),
    /// An [`immediates::Extend`].
    Extend,
    /// A placed left shift by a multiple of `step`.
    Position { step: u8, bits: u8 },
    /// A placed byte.
    Byte,
    /// A constant whose bytes are each all zeros or all ones. A bit for each is placed.
    ByteMask,
    /// The bits of a `double`, of which eight are placed.
    Float,
    /// A placed condition code.
    Condition,
    /// A condition code whose opposite is placed.
    OppositeCondition,
    /// A placed condition code that is written as part of the mnemonic.
    ConditionSuffix,
    /// Text with no encoding.
    Fixed(&'static str),
    /// A block, an address, or a placed distance in bytes.
    Target(FixupKind),
    /// The 4 KiB page of an address.
    Page,
    /// The low twelve bits of an address.
    Low,
    /// The twelve bits of an address above its low twelve.
    High,
    /// The address of `1 << size` bytes: a base, then an index and its `Extend`, or else `None` and
    /// an offset or an address.
    Memory(u8),
    /// A placed signed multiple of `1 << size`, and the text after it.
    Offset {
        bits: u8,
        size: u8,
        closing: &'static str,
    },
    /// An operand of SVE or SME.
    Scalable(Scalable),
}

/// The fixed bits of an instruction. A directive has none.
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
                None if *first == b' ' => {
                    bits |= word;
                    word = 0;
                }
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

/// The parts of a `Kind::Memory` operand.
pub type Memory = [Operand; 3];

pub fn memory_at(base: Operand, offset: i64) -> Memory {
    [base, Operand::None, Operand::Immediate(offset)]
}

/// The operands of a load into `data`, or of a store from it.
pub fn access(data: Operand, [base, index, offset]: Memory) -> [Operand; 4] {
    [data, base, index, offset]
}

/// The value of an operand that its row makes an immediate.
#[inline]
pub fn immediate(operand: Operand) -> i64 {
    let Operand::Immediate(value) = operand else {
        unreachable!("{operand:?} should be an immediate")
    };
    value
}

/// The operations of `UPDATELOOP`, which names one by its position here, and the row that does
/// each.
pub const UPDATES: [(Update, MachineOpcode); 5] = [
    (Update::Add, ADDXrr),
    (Update::Sub, SUBXrr),
    (Update::And, ANDXrr),
    (Update::Or, ORRXrr),
    (Update::Xor, EORXrr),
];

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

/// A use of a physical register.
pub const fn fixed(register: rcc_codegen::machine::Register) -> Operand {
    Operand::Register(register, Role::Use)
}

/// A branch target, counted in instructions from the branch.
pub const fn skip(instructions: i64) -> Operand {
    Operand::Immediate(4 * instructions)
}
