//! Gives each value one register: removes copies between virtual registers, and repeated
//! computations.
//!
//! ```text
//! a = x + y; b = copy a; c = x + y; use b, c  =>  a = x + y; use a, a
//! ```
//!
//! One walk down the dominator tree remembers the latest instruction for each hash. A cheap
//! instruction is reused only along a straight run of blocks without calls, since further away a
//! register costs more than doing it again.

use std::hash::BuildHasher;

use rcc_ir::{BlockId, IndexVec};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{compute_the_same, movable_result, results_and_inputs, sets_needed_flags};
use crate::analysis::{Incoming, Structure};
use crate::machine::{Effects, Instruction, MachineFunction, Virtual};

/// Clearing the table costs its capacity, which one large function must not leave to all later
/// ones. So the table keeps only this much room for each register, and this much besides.
const CAPACITY_PER_REGISTER: usize = 4;
const BASE_CAPACITY: usize = 1024;

#[derive(Clone, Copy)]
struct Computation {
    instruction: Instruction,
    result: Virtual,
    block: BlockId,
    /// The number of the straight run of code without calls in which it lies.
    run: u32,
}

#[derive(Default)]
pub struct CommonSubexpressions {
    replacements: IndexVec<Virtual, Virtual>,
    known: FxHashMap<u64, Computation>,
    /// The run in which each block ends.
    runs: IndexVec<BlockId, u32>,
    run_count: u32,
}

impl CommonSubexpressions {
    pub fn run(&mut self, function: &mut MachineFunction, structure: &Structure) {
        self.replacements.clear();
        self.replacements.raw.extend(function.classes.indices());
        self.known.clear();
        self.known
            .shrink_to(CAPACITY_PER_REGISTER * function.classes.len() + BASE_CAPACITY);
        self.runs.reset(function.blocks.len(), 0);
        self.run_count = 0;
        for &block in structure.dominators.preorder() {
            self.runs[block] = match structure.incoming(block) {
                [only] => {
                    self.forward_phis(function, block, *only);
                    self.runs[only.source]
                }
                _ => self.new_run(),
            };
            self.rewrite_block(function, block, structure);
            self.rewrite_arguments(function, block);
        }
    }

    /// With only one way into a block, its phis are copies. They are left dead.
    fn forward_phis(&mut self, function: &mut MachineFunction, block: BlockId, edge: Incoming) {
        let phis = function.blocks[block].phis.range();
        let arguments = edge.edge(function).arguments.range();
        for (phi, argument) in phis.zip(arguments) {
            let old = function.phi_registers[phi];
            let new = function.phi_registers[argument];
            self.replace(function, old, new);
        }
    }

    fn replace(&mut self, function: &mut MachineFunction, old: Virtual, new: Virtual) {
        self.replacements[old] = new;
        function.note_replacement(old, new);
        function.classes[new].bytes = function.classes[new].bytes.max(function.classes[old].bytes);
    }

    fn new_run(&mut self) -> u32 {
        self.run_count += 1;
        self.run_count
    }

    fn rewrite_block(
        &mut self,
        function: &mut MachineFunction,
        block: BlockId,
        structure: &Structure,
    ) {
        let span = function.blocks[block].instructions;
        let mut kept = span.start;
        for pooled in span.range() {
            let instruction = function.instructions[pooled];
            for operand in function.operands_mut(instruction) {
                if let Some(used) = operand.virtual_use() {
                    operand.set_register(self.replacements[used]);
                }
            }
            if instruction.has(Effects::CALL) {
                self.runs[block] = self.new_run();
            }
            let code = &function.instructions[pooled..span.end as usize];
            if let Some(this) = self.computation(function, code, block)
                && let Some(earlier) = self.equivalent(function, this, structure)
            {
                self.replace(function, this.result, earlier);
            } else {
                function.instructions[kept as usize] = instruction;
                kept += 1;
            }
        }
        function.blocks[block].instructions.end = kept;
    }

    fn rewrite_arguments(&self, function: &mut MachineFunction, block: BlockId) {
        for edge in &function.blocks[block].successors {
            for argument in &mut function.phi_registers[edge.arguments.range()] {
                *argument = self.replacements[*argument];
            }
        }
    }

    /// Describes the first instruction of `code`, if it could be replaced by an earlier result.
    #[inline]
    fn computation(
        &self,
        function: &MachineFunction,
        code: &[Instruction],
        block: BlockId,
    ) -> Option<Computation> {
        let instruction = code[0];
        let result = movable_result(
            function,
            instruction,
            Effects::TRAPS | Effects::WRITES_FLAGS,
        )?;
        (!sets_needed_flags(code)).then(|| Computation {
            instruction,
            result,
            block,
            run: self.runs[block],
        })
    }

    /// A register that already holds the result. If there is none, this computation is remembered.
    fn equivalent(
        &mut self,
        function: &MachineFunction,
        this: Computation,
        structure: &Structure,
    ) -> Option<Virtual> {
        if let Some((_, source)) = function.as_copy(this.instruction) {
            return source.as_virtual();
        }
        // The constants of different edges must stay apart to sink onto them.
        let ends_in_switch = function.blocks[this.block].successors.len() > 2;
        if ends_in_switch
            && function.is_rematerializable(this.instruction)
            && this.instruction.has(Effects::CHEAP)
        {
            return None;
        }
        let inputs = &results_and_inputs(function, this.instruction)[1..];
        let hash = FxBuildHasher.hash_one((this.instruction.opcode, inputs));
        let known = self.known.entry(hash).or_insert(this);
        let is_reusable = known.result != this.result
            && (known.run == this.run || !this.instruction.has(Effects::CHEAP))
            && structure.dominators.dominates(known.block, this.block)
            && compute_the_same(function, known.instruction, this.instruction);
        if !is_reusable {
            *known = this;
        }
        is_reusable.then_some(known.result)
    }
}
