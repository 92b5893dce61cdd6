//! The code of a recipe, with holes for registers.

use rcc_ir::{BlockId, Span};
use smallvec::SmallVec;

use crate::machine::{
    Class, Instruction, JumpTable, Operand, PoolConstant, Register, RegisterSet, Successor,
};

/// No template has more holes than this.
pub const MAX_HOLES: usize = 32;

/// All its inputs are in their registers before any of its code runs.
#[derive(Default, PartialEq)]
pub struct Template {
    pub inputs: Vec<Port>,
    /// The holes that no input fills.
    pub temporaries: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The registers that its code names, which therefore can fill no hole.
    pub named: RegisterSet,
    /// Those, and the registers that its calls destroy.
    pub destroyed: RegisterSet,
    pub has_calls: bool,
    pub outgoing_bytes: u32,
    /// The location of each is the position of a token. A `COPY` has its size as a third operand.
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    /// The position of each operand that is a hole, with the number of that.
    pub holes: Vec<(u32, u8)>,
    /// The same for the other operands that differ from one instance to the next.
    pub patches: Vec<(u32, Patch)>,
    /// There are none if the code is straight and goes on to that of the next recipe. Blocks count
    /// from the first of these, and the exits follow them. No edge leads back to an earlier block.
    pub blocks: Vec<Block>,
    pub jump_tables: Vec<JumpTable>,
}

impl Template {
    /// A lone instruction that holds a number whole has no use for its parts.
    pub fn may_hold_parts_of_numbers(&self) -> bool {
        let is_number = |(_, patch): &(_, Patch)| matches!(patch, Patch::Number { .. });
        self.instructions.len() > 1 && self.patches.iter().any(is_number)
    }
}

#[derive(PartialEq)]
pub struct Block {
    pub instructions: Span,
    pub successors: SmallVec<[Successor; 2]>,
}

/// A register by which a template takes or gives a value, or that it needs for itself.
#[derive(Clone, Copy, PartialEq)]
pub struct Port {
    /// A physical register, or a virtual one with the number of a hole.
    pub register: Register,
    pub class: Class,
    /// For an input: the position of its token.
    pub token: u32,
    /// For an input: whether the template takes its hole over, to change it or to give it out.
    pub is_taken: bool,
    /// Whether the first output lies in the same hole.
    pub is_result: bool,
}

/// What an instance has in place of an operand, or of the reference in one.
#[derive(PartialEq)]
pub enum Patch {
    /// The slot of the token at this position.
    Slot(u32),
    /// The slot that stands for the arguments which the caller has put on the stack.
    IncomingSlot,
    /// The number of a token, times `sign`, plus `addend`.
    Number {
        token: u32,
        sign: i8,
        addend: i8,
    },
    Symbol(u32),
    Block(BlockId),
    JumpTable(u32),
    Clobbers(RegisterSet),
    Runtime(&'static str),
    Constant(Box<PoolConstant>),
}
