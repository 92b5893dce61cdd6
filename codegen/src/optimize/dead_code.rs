//! Removes instructions and phis on whose results nothing with an effect depends.
//!
//! One backward walk marks the live registers. It meets every use before its definition, except
//! around a loop, and a work list takes care of those uses. Each register is marked once, so the
//! work is linear.

use rcc_ir::{BlockId, IndexVec, Span};

use super::inputs;
use crate::analysis::Structure;
use crate::machine::{Effects, Instruction, MachineFunction, Operand, Virtual};

/// What must become live if a register turns out to be live.
#[derive(Clone, Copy)]
enum Definition {
    /// The inputs of the definition are marked already, or the walk has yet to reach it.
    None,
    Instruction(Instruction),
    /// A block, and a position among its phis.
    Phi(BlockId, u32),
}

#[derive(Default)]
pub struct DeadCode {
    definitions: IndexVec<Virtual, Definition>,
    is_live: IndexVec<Virtual, bool>,
    /// The registers that were found live after the walk had passed their definitions.
    pending: Vec<Virtual>,
    /// The blocks that had something unneeded when they were walked.
    doubtful: Vec<BlockId>,
}

impl DeadCode {
    pub fn run(&mut self, function: &mut MachineFunction, structure: &Structure) {
        self.definitions
            .reset(function.classes.len(), Definition::None);
        self.is_live.reset(function.classes.len(), false);
        self.doubtful.clear();
        for &block in structure.order().iter().rev() {
            self.walk(function, block);
            self.follow(function, structure);
        }
        for &block in &self.doubtful {
            self.remove_instructions(function, block);
            self.remove_phis(function, block, structure);
        }
    }

    fn walk(&mut self, function: &MachineFunction, block: BlockId) {
        let mut are_flags_live = false;
        let mut is_doubtful = false;
        for &instruction in function.code(block).iter().rev() {
            if self.is_needed(function, instruction, are_flags_live) {
                inputs(function, instruction).for_each(|input| self.mark(input));
            } else {
                is_doubtful = true;
                let operands = function.operands(instruction).iter();
                for result in operands.filter_map(|operand| operand.virtual_def()) {
                    self.definitions[result] = Definition::Instruction(instruction);
                }
            }
            are_flags_live = instruction.flags_live_before(are_flags_live);
        }
        for (&phi, position) in function.phis(block).iter().zip(0..) {
            self.definitions[phi] = Definition::Phi(block, position);
            if self.is_live[phi] {
                self.pending.push(phi);
            } else {
                is_doubtful = true;
            }
        }
        if is_doubtful {
            self.doubtful.push(block);
        }
    }

    #[inline]
    fn mark(&mut self, register: Virtual) {
        if !std::mem::replace(&mut self.is_live[register], true)
            && !matches!(self.definitions[register], Definition::None)
        {
            self.pending.push(register);
        }
    }

    /// Marks all that the pending registers depend on.
    fn follow(&mut self, function: &MachineFunction, structure: &Structure) {
        while let Some(register) = self.pending.pop() {
            match self.definitions[register] {
                Definition::None => {}
                Definition::Instruction(instruction) => {
                    inputs(function, instruction).for_each(|input| self.mark(input))
                }
                Definition::Phi(block, position) => {
                    for edge in structure.incoming(block) {
                        self.mark(function.arguments(edge.edge(function))[position as usize]);
                    }
                }
            }
        }
    }

    #[inline]
    fn is_needed(
        &self,
        function: &MachineFunction,
        instruction: Instruction,
        are_flags_live: bool,
    ) -> bool {
        let mut has_result = instruction.has(Effects::WRITES_FLAGS);
        if instruction.has(Effects::STORES | Effects::ORDERED | Effects::CALL | Effects::TERMINATOR)
            || (has_result && are_flags_live)
        {
            return true;
        }
        for &operand in function.operands(instruction) {
            if let Operand::Register(register, role) = operand
                && role.is_def()
            {
                if register
                    .as_virtual()
                    .is_none_or(|result| self.is_live[result])
                {
                    return true;
                }
                has_result = true;
            }
        }
        // An instruction without any result is there for some effect that has no name.
        !has_result
    }

    fn remove_instructions(&self, function: &mut MachineFunction, block: BlockId) {
        let span = function.blocks[block].instructions;
        let mut first_kept = span.end;
        let mut are_flags_live = false;
        for position in span.range().rev() {
            let instruction = function.instructions[position];
            if self.is_needed(function, instruction, are_flags_live) {
                first_kept -= 1;
                function.instructions[first_kept as usize] = instruction;
                are_flags_live = instruction.flags_live_before(are_flags_live);
            }
        }
        function.blocks[block].instructions.start = first_kept;
    }

    fn remove_phis(&self, function: &mut MachineFunction, block: BlockId, structure: &Structure) {
        let phis = function.blocks[block].phis;
        if function.phis(block).iter().all(|&phi| self.is_live[phi]) {
            return;
        }
        // Copies the entries of `list` that belong to live phis to the end of the pool.
        let keep_live = |pool: &mut Vec<Virtual>, list: Span| {
            let start = pool.len();
            for (entry, phi) in list.range().zip(phis.range()) {
                if self.is_live[pool[phi]] {
                    pool.push(pool[entry]);
                }
            }
            Span::new(start, pool.len())
        };
        for edge in structure.incoming(block) {
            let arguments =
                &mut function.blocks[edge.source].successors[edge.position as usize].arguments;
            *arguments = keep_live(&mut function.phi_registers, *arguments);
        }
        function.blocks[block].phis = keep_live(&mut function.phi_registers, phis);
    }
}
