//! An instruction as it was written, whichever the syntax.

use rcc_assembler::Expression;
use smallvec::SmallVec;

use super::address::Address;
use super::prefixes::Prefixes;
use super::register::Named;
use crate::emit::vex::Decorations;
use crate::instructions::Scheme;

/// An operand as the text has it.
#[derive(Clone, Copy, Debug)]
pub enum Written {
    Register(Named),
    Immediate(Expression),
    Memory(Address),
}

/// Which of two encodings a move or an operation between registers takes: that of a load, that of a
/// store, or the one that it would not take by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
    Unusual,
}

/// Requests for a particular encoding, from pseudo-prefixes such as `{load}`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub displacement_bytes: Option<u8>,
    pub direction: Option<Direction>,
    pub scheme: Option<Scheme>,
    pub wants_rex: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    pub prefixes: Prefixes,
    pub hints: Hints,
    /// The operands, in Intel's order.
    pub operands: SmallVec<[Written; 4]>,
    pub decorations: Decorations,
    /// Some operand has words in braces.
    pub is_decorated: bool,
    /// The count that `{1to8}` or the like states.
    pub broadcast_count: Option<u8>,
    /// An operand was marked with `*`.
    pub is_indirect: bool,
    /// It is a branch to another segment.
    pub is_far: bool,
    /// The size that `dword ptr` or the like states before an immediate. It is then the size of the
    /// operand in memory.
    pub immediate_bytes: Option<u8>,
    /// The size of its addresses.
    pub address_bytes: u8,
}

impl Instruction {
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.operands.iter().filter_map(|operand| match operand {
            Written::Memory(address) => Some(address),
            _ => None,
        })
    }

    pub fn registers(&self) -> impl Iterator<Item = Named> {
        self.operands.iter().filter_map(|operand| match operand {
            Written::Register(register) => Some(*register),
            _ => None,
        })
    }
}
