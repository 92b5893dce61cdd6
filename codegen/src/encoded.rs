//! What the encoder finds out about a function, for the tables that describe its code.

use rcc_ir::{BlockId, Index, SymbolId};
use rcc_objwriter::{self as obj, FragmentId, Layout, Position};

use crate::assembly::template::Statement;
use crate::machine::{Instruction, MachineFunction, MachineOpcode};
use crate::target::Reach;

/// Where the parts of a function went.
#[derive(Default)]
pub struct Placed {
    pub layout: Layout,
    /// Each fragment, with its branch unless it is padding.
    pub fragments: Vec<(FragmentId, Option<Instruction>)>,
    /// By block number.
    pub blocks: Vec<Position>,
    pub block_ends: Vec<Position>,
    /// For each instruction, in the order of emission.
    pub instructions: Vec<Position>,
}

impl Placed {
    /// Forgets the last function, and makes room for one with this many blocks.
    pub fn reset(&mut self, block_count: usize) {
        self.layout.clear();
        self.fragments.clear();
        self.instructions.clear();
        self.blocks.clear();
        self.blocks.resize(block_count, Position::default());
        self.block_ends.resize(block_count, Position::default());
    }

    #[inline]
    pub fn block_offset(&self, block: BlockId) -> u32 {
        self.layout.offset(self.blocks[block.index()])
    }

    /// Padding may follow.
    #[inline]
    pub fn block_end(&self, block: BlockId) -> u32 {
        self.layout.offset(self.block_ends[block.index()])
    }

    /// The blocks in the order of emission, each with its instructions and their offsets.
    pub fn walk<'a>(
        &'a self,
        function: &'a MachineFunction,
    ) -> impl Iterator<Item = (BlockId, impl Iterator<Item = (Instruction, u32)>)> {
        let mut remaining = &self.instructions[..];
        function.layout.iter().map(move |&block| {
            let code = function.code(block);
            let positions;
            (positions, remaining) = remaining.split_at(code.len());
            (
                block,
                code.iter()
                    .zip(positions)
                    .map(|(&instruction, &at)| (instruction, self.layout.offset(at))),
            )
        })
    }

    /// The reach of each instruction that has a `relaxable_target`, in the order of emission.
    pub fn reaches(&self) -> impl Iterator<Item = Reach> {
        let branches = self.fragments.iter().filter(|(_, branch)| branch.is_some());
        branches.map(|&(fragment, _)| {
            if self.layout.is_long(fragment) {
                Reach::Long
            } else {
                Reach::Short
            }
        })
    }
}

#[inline]
pub fn has_encoding(instruction: Instruction) -> bool {
    instruction.opcode.0 >= MachineOpcode::FIRST_OF_TARGET
}

#[inline]
pub fn has_bytes(function: &MachineFunction, instruction: Instruction) -> bool {
    has_encoding(instruction) || Statement::of(function, instruction).is_some()
}

/// A symbol of the module has the same number in the object.
#[inline]
pub fn object_id(symbol: SymbolId) -> obj::SymbolId {
    obj::SymbolId(symbol.0)
}
