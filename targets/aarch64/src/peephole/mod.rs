//! Joins neighbouring instructions, once their registers and offsets are final.
//!
//! Each block is rewritten in place. Every search looks at a fixed number of instructions, so the
//! work is linear.

mod compares;
pub mod errata;
mod memory;
mod scalable;
mod steps;

use std::ops::Range;

use rcc_codegen::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Operand, RegisterSet,
};

use crate::instructions::scalable::is_scalable;
use crate::instructions::{MOV_Z, PTEST_any, effects};

/// How far apart two instructions may be.
const WINDOW: usize = 10;

/// Marks a removed instruction until its block is compacted. Allocation leaves no instruction with
/// this opcode.
const REMOVED: MachineOpcode = MachineOpcode::UNDEFINED;

/// Nothing is moved across these.
const FENCES: Effects = Effects::CALL
    .union(Effects::ORDERED)
    .union(Effects::TERMINATOR);

/// The registers that some instructions read and write.
#[derive(Clone, Copy, Default)]
struct Footprint {
    read: RegisterSet,
    written: RegisterSet,
}

impl Footprint {
    fn of(operands: &[Operand]) -> Self {
        let mut footprint = Self::default();
        footprint.add(operands);
        footprint
    }

    #[inline]
    fn add(&mut self, operands: &[Operand]) {
        for &operand in operands {
            if let Operand::Register(register, role) = operand
                && register.is_tracked_physical()
            {
                if role.is_def() {
                    self.written.insert(register);
                } else {
                    self.read.insert(register);
                }
            }
        }
    }
}

/// One block. Positions are those in the function's arena.
struct Block<'a> {
    function: &'a mut MachineFunction,
    range: Range<usize>,
    /// Whether an access must be aligned to its size, so that none may be widened.
    needs_alignment: bool,
}

impl Block<'_> {
    #[inline]
    fn at(&self, position: usize) -> Instruction {
        self.function.instructions[position]
    }

    #[inline]
    fn operands(&self, position: usize) -> &[Operand] {
        self.function.operands(self.at(position))
    }

    /// The positions that a search forwards from `position` may reach.
    fn after(&self, position: usize) -> impl Iterator<Item = usize> {
        (position + 1..self.range.end)
            .take(WINDOW)
            .take_while(|&next| !self.at(next).has(FENCES))
    }

    /// The positions that a search backwards from `position` may reach, the nearest first.
    fn before(&self, position: usize) -> impl Iterator<Item = usize> {
        (self.range.start..position)
            .rev()
            .take(WINDOW)
            .take_while(|&earlier| !self.at(earlier).has(FENCES))
    }

    fn replace(&mut self, position: usize, opcode: MachineOpcode, operands: &[Operand]) {
        let location = self.at(position).location;
        self.function.instructions[position] =
            self.function
                .build(opcode, effects(opcode), operands, location);
    }

    /// Removes an instruction whose work the instruction at `kept` takes over.
    fn absorb(&mut self, kept: usize, removed: usize) {
        rcc_codegen::machine::inherit_facts(self.function, kept, removed);
        self.remove(removed);
    }

    fn remove(&mut self, position: usize) {
        let instruction = &mut self.function.instructions[position];
        instruction.opcode = REMOVED;
        instruction.effects = Effects::empty();
        instruction.operands.end = instruction.operands.start;
    }

    /// Closes the gaps that removed instructions leave. Returns the new end of the block.
    fn compact(self) -> usize {
        let code = &mut self.function.instructions;
        let mut end = self.range.start;
        for position in self.range {
            code[end] = code[position];
            end += usize::from(code[end].opcode != REMOVED);
        }
        end
    }
}

pub fn run(function: &mut MachineFunction, needs_alignment: bool) {
    for position in 0..function.layout.len() {
        let id = function.layout[position];
        let mut block = Block {
            range: function.blocks[id].instructions.range(),
            function,
            needs_alignment,
        };
        for position in block.range.clone() {
            let instruction = block.at(position);
            if is_scalable(instruction.opcode) {
                match instruction.opcode {
                    MOV_Z => block.make_prefix(position),
                    opcode if opcode == PTEST_any => block.absorb_test(position),
                    _ => {}
                }
            } else if instruction.has(Effects::WRITES_FLAGS) {
                block.absorb_compare(position);
            } else if instruction.has(Effects::LOADS | Effects::STORES) && !instruction.has(FENCES)
            {
                block.join_access(position);
            }
        }
        for position in block.range.clone() {
            block.absorb_step(position);
        }
        function.blocks[id].instructions.end = block.compact() as u32;
    }
}
