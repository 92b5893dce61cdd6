//! Delays the loads of a crowded block until their results are needed.
//!
//! A vectorizer puts all loads of a group ahead of their users, and they would all be spilled.
//!
//! ```text
//! a = load p; b = load q; use a; use b  =>  a = load p; use a; b = load q; use b
//! ```
//!
//! No load passes a store or a call. The work is linear.

use rcc_ir::{BlockId, IndexVec};
use smallvec::SmallVec;

use super::{first_result, inputs, movable_result};
use crate::machine::{Effects, Instruction, MachineFunction, Virtual};
use crate::target::Machine;

/// A block with fewer loads is never crowded.
const FEWEST_LOADS: usize = 12;
/// How many registers of each bank are taken to hold values from other blocks.
const OTHER_VALUES: usize = 4;
const BARRIERS: Effects = Effects::STORES
    .union(Effects::ORDERED)
    .union(Effects::CALL)
    .union(Effects::TERMINATOR);

#[derive(Default)]
pub struct LoadDelayer {
    /// The block that loads each register, until a use of it has been seen.
    loaded_in: IndexVec<Virtual, Option<BlockId>>,
    /// The load that defines each register, while it is held back.
    held: IndexVec<Virtual, Option<Instruction>>,
    /// Those registers in order, and some whose loads have been released.
    waiting: Vec<Virtual>,
    code: Vec<Instruction>,
}

impl LoadDelayer {
    pub fn run(&mut self, function: &mut MachineFunction, machine: &dyn Machine) {
        self.loaded_in.clear();
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let code = function.code(block);
            if code.len() < 2 * FEWEST_LOADS
                || code.iter().filter(|it| it.has(Effects::LOADS)).count() < FEWEST_LOADS
            {
                continue;
            }
            if self.loaded_in.is_empty() {
                self.loaded_in.reset(function.classes.len(), None);
            }
            if self.is_crowded(function, block, machine) {
                self.held.raw.resize(function.classes.len(), None);
                self.delay(function, block);
            }
        }
    }

    /// Whether more loaded values wait for their last use at some point than a bank can hold.
    fn is_crowded(
        &mut self,
        function: &MachineFunction,
        block: BlockId,
        machine: &dyn Machine,
    ) -> bool {
        let banks = machine.registers().banks;
        let code = function.code(block);
        let loaded = code
            .iter()
            .filter(|it| it.has(Effects::LOADS))
            .filter_map(|&it| first_result(function, it));
        loaded.for_each(|result| self.loaded_in[result] = Some(block));
        let mut counts = SmallVec::<[usize; 4]>::from_elem(OTHER_VALUES, banks.len());
        let bank = |register| function.classes[register].bank.index();
        let mut live = SmallVec::<[Virtual; 32]>::new();
        for &instruction in code.iter().rev() {
            if let Some(position) = live
                .iter()
                .position(|&it| Some(it) == first_result(function, instruction))
            {
                counts[bank(live.swap_remove(position))] -= 1;
            }
            for input in inputs(function, instruction) {
                if self.loaded_in[input].take() == Some(block) {
                    live.push(input);
                    counts[bank(input)] += 1;
                    if counts[bank(input)] > banks[bank(input)].allocation_order.len() {
                        return true;
                    }
                }
            }
        }
        false
    }

    fn delay(&mut self, function: &mut MachineFunction, block: BlockId) {
        self.code.clear();
        for &instruction in function.code(block) {
            inputs(function, instruction).for_each(|input| self.release(input));
            if instruction.has(BARRIERS) {
                self.release_all();
            }
            match movable_result(function, instruction, Effects::LOADS) {
                Some(result) if instruction.has(Effects::LOADS) => {
                    self.held[result] = Some(instruction);
                    self.waiting.push(result);
                }
                _ => self.code.push(instruction),
            }
        }
        self.release_all();
        let span = function.blocks[block].instructions;
        function.instructions[span.range()].copy_from_slice(&self.code);
    }

    fn release_all(&mut self) {
        self.code
            .extend(self.waiting.drain(..).filter_map(|it| self.held[it].take()));
    }

    fn release(&mut self, register: Virtual) {
        self.code.extend(self.held[register].take());
    }
}
