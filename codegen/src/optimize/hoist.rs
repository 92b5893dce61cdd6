//! Moves computations that a loop does not change to the block that dominates it, while registers
//! are to spare.
//!
//! ```text
//! loop { k = a * b; use k }  =>  k = a * b; loop { use k }
//! ```
//!
//! Inner loops go first, so an instruction rises one loop at a time. Only the hot blocks of a loop
//! take part. Its pressure is estimated as its phis, the outside values that it reads, and an
//! allowance for temporaries. Each instruction is looked at once for each loop around it.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use super::{compute_the_same, inputs, movable_result, sets_needed_flags};
use crate::analysis::{LoopId, Structure};
use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Role, Virtual};
use crate::target::Machine;

/// A number of registers for each bank.
type CountsByBank = smallvec::SmallVec<[usize; 4]>;

/// A block is hot if it runs in at least this share of its loop's iterations.
const HOT_SHARE: f32 = 0.1;
/// How much more often a block must run than the one to which its instructions would go.
const LEAST_GAIN: f32 = 1.5;
/// How many registers of each bank are left for the short-lived values of a loop.
const TEMPORARIES: usize = 3;
/// If calls run in more than this share of a loop's iterations, only the registers that they
/// preserve are of use.
const CALL_SHARE: f32 = 0.5;
/// How many hoisted instructions are searched for one that computes the same as another.
const MAX_SEARCHED: usize = 32;

/// What the pass knows of a virtual register.
#[derive(Clone, Copy, Default)]
struct Value {
    /// The block that defines it.
    block: BlockId,
    /// Whether some use is more than a move, which a cheap instruction could replace at no cost.
    is_operand: bool,
    /// The count saturates.
    use_count: u8,
    /// The latest loop whose pressure includes it.
    counted_in: Option<LoopId>,
}

/// The loop that is being worked on, and the place for what leaves it.
#[derive(Clone, Copy)]
struct Destination {
    id: LoopId,
    /// See `block_before`.
    block: BlockId,
    /// The position in `block` at which hoisted instructions go.
    position: usize,
}

#[derive(Default)]
pub struct Hoister {
    values: IndexVec<Virtual, Value>,
    /// How many more registers the current loop can spare.
    spare: CountsByBank,
    hoisted: Vec<Instruction>,
    code: Vec<Instruction>,
}

impl Hoister {
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        machine: &dyn Machine,
    ) {
        if structure.loops.all.is_empty() {
            return;
        }
        self.describe_values(function, structure);
        for id in structure.loops.all.indices() {
            if structure.loops.blocks(id).is_empty() {
                continue;
            }
            let Some(block) = block_before(structure, id) else {
                continue;
            };
            let successors = &function.blocks[block].successors;
            if successors.iter().all(|edge| edge.kind != EdgeKind::Unwind) {
                let position = insertion_point(function, block);
                self.hoist_loop(
                    function,
                    structure,
                    machine,
                    Destination {
                        id,
                        block,
                        position,
                    },
                );
            }
        }
    }

    fn describe_values(&mut self, function: &MachineFunction, structure: &Structure) {
        self.values.reset(function.classes.len(), Value::default());
        for &block in structure.order() {
            for &phi in function.phis(block) {
                self.values[phi].block = block;
            }
            for edge in &function.blocks[block].successors {
                for &argument in function.arguments(edge) {
                    self.values[argument].use_count = u8::MAX;
                }
            }
            for &instruction in function.code(block) {
                let is_copy = instruction.opcode == MachineOpcode::COPY;
                let operands = function.operands(instruction).iter();
                for (register, role) in operands.filter_map(|operand| operand.as_virtual()) {
                    let value = &mut self.values[register];
                    value.is_operand |= role == Role::Use && !is_copy;
                    if role.is_def() {
                        value.block = block;
                    } else {
                        value.use_count = value.use_count.saturating_add(1);
                    }
                }
            }
        }
    }

    fn hoist_loop(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        machine: &dyn Machine,
        to: Destination,
    ) {
        let loops = &structure.loops;
        let frequencies = &structure.frequencies;
        let header = loops.all[to.id].header;
        let least_frequency =
            (frequencies[header] * HOT_SHARE).max(frequencies[to.block] * LEAST_GAIN);
        let blocks = loops.blocks(to.id).iter().copied();
        let hot_blocks = blocks.filter(|&block| frequencies[block] >= least_frequency);
        self.spare = self.spare_registers(function, structure, machine, to.id, hot_blocks.clone());
        self.hoisted.clear();
        for block in hot_blocks.filter(|&block| loops.innermost(block) == Some(to.id)) {
            self.hoist_from(function, structure, block, to);
        }
        if !self.hoisted.is_empty() {
            let (before, after) = function.code(to.block).split_at(to.position);
            self.code.clear();
            for part in [before, &self.hoisted, after] {
                self.code.extend_from_slice(part);
            }
            function.set_code(to.block, &self.code);
        }
    }

    /// Moves the instructions of `block` that should leave the loop to `self.hoisted`.
    fn hoist_from(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        block: BlockId,
        to: Destination,
    ) {
        let span = function.blocks[block].instructions;
        let mut kept = span.start;
        // Whether the instruction is sure to run whenever the end of the destination is reached.
        let mut is_certain =
            block == structure.loops.all[to.id].header && leads_only_to(function, to.block, block);
        for position in span.range() {
            let instruction = function.instructions[position];
            is_certain &= !instruction.has(Effects::CALL | Effects::ORDERED);
            let may_trap = is_certain && instruction.opcode == MachineOpcode::INLINE_ASSEMBLY;
            let mut tolerated = Effects::WRITES_FLAGS;
            tolerated.set(Effects::TRAPS, may_trap);
            if let Some(result) = movable_result(function, instruction, tolerated)
                && self.costs_more_than_a_move(instruction, result)
                && inputs(function, instruction)
                    .all(|input| self.is_available(function, structure, input, to))
                && !sets_needed_flags(&function.instructions[position..span.end as usize])
                && self.take_register(function, instruction, result, to.id)
            {
                self.values[result].block = to.block;
                self.hoisted.push(crate::debug::displace(instruction));
            } else {
                function.instructions[kept as usize] = instruction;
                kept += 1;
            }
        }
        function.blocks[block].instructions.end = kept;
    }

    /// Hoisting a cheap instruction whose result is only moved elsewhere would leave a move in its
    /// place.
    fn costs_more_than_a_move(&self, instruction: Instruction, result: Virtual) -> bool {
        !instruction.has(Effects::CHEAP) || self.values[result].is_operand
    }

    /// Whether `register` is defined before the place where hoisted instructions go.
    fn is_available(
        &self,
        function: &MachineFunction,
        structure: &Structure,
        register: Virtual,
        to: Destination,
    ) -> bool {
        let home = self.values[register].block;
        let is_defined_late =
            || defines(function, &function.code(to.block)[to.position..], register);
        structure.dominators.dominates(home, to.block) && (home != to.block || !is_defined_late())
    }

    /// Sets a register aside for `result`, and returns whether there was one.
    ///
    /// A repeat of something already hoisted needs none, since it is merged with that later. Any
    /// other instruction frees the registers of the inputs that only it reads.
    fn take_register(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        result: Virtual,
        id: LoopId,
    ) -> bool {
        let mut searched = self.hoisted.iter().take(MAX_SEARCHED);
        if searched.any(|&other| compute_the_same(function, other, instruction)) {
            return true;
        }
        let bank = |register| function.classes[register].bank.index();
        let mut spare = CountsByBank::from_slice(&self.spare);
        for input in inputs(function, instruction) {
            let value = self.values[input];
            if value.use_count == 1 && value.counted_in == Some(id) {
                spare[bank(input)] += 1;
            }
        }
        if spare[bank(result)] == 0 {
            return false;
        }
        spare[bank(result)] -= 1;
        self.spare = spare;
        self.values[result].counted_in = Some(id);
        true
    }

    /// How many registers of each bank the loop leaves unused.
    fn spare_registers(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        machine: &dyn Machine,
        id: LoopId,
        hot_blocks: impl Iterator<Item = BlockId>,
    ) -> CountsByBank {
        let header = structure.loops.all[id].header;
        let file = machine.registers();
        let mut pressure = CountsByBank::from_elem(0, file.banks.len());
        let mut calls = 0.0;
        for &phi in function.phis(header) {
            pressure[function.classes[phi].bank.index()] += 1;
        }
        for block in hot_blocks {
            for &instruction in function.code(block) {
                if instruction.has(Effects::CALL) {
                    calls += structure.frequencies[block];
                }
                for input in inputs(function, instruction) {
                    let value = &mut self.values[input];
                    if value.counted_in.replace(id) != Some(id)
                        && !structure.loops.contains(id, value.block)
                    {
                        pressure[function.classes[input].bank.index()] += 1;
                    }
                }
            }
        }
        let spare = file.banks.iter().zip(pressure).map(|(bank, pressure)| {
            let registers = bank.allocatable - function.frame.reserved;
            let capacity = if calls > CALL_SHARE * structure.frequencies[header] {
                (registers & (file.callee_saved | file.partly_preserved)).len()
            } else {
                registers.len().saturating_sub(TEMPORARIES)
            };
            capacity.saturating_sub(pressure)
        });
        spare.collect()
    }
}

/// The nearest block that dominates a loop and lies in no loop beside it.
fn block_before(structure: &Structure, id: LoopId) -> Option<BlockId> {
    let loops = &structure.loops;
    let header = loops.all[id].header;
    let block = structure.dominators.parent(header)?;
    match loops.innermost(block) {
        Some(other) if !loops.contains(other, header) => {
            structure.dominators.parent(loops.all[other].header)
        }
        _ => Some(block),
    }
}

fn leads_only_to(function: &MachineFunction, block: BlockId, target: BlockId) -> bool {
    matches!(&function.blocks[block].successors[..], [edge] if edge.target == target)
}

/// The last position in `block`, before its terminators, at which the flags are dead.
fn insertion_point(function: &MachineFunction, block: BlockId) -> usize {
    let code = function.code(block);
    let first_terminator = function.first_terminator(block);
    let mut are_live = false;
    let is_suitable = |&position: &usize| {
        are_live = code[position].flags_live_before(are_live);
        position <= first_terminator && !are_live
    };
    (0..code.len()).rev().find(is_suitable).unwrap_or(0)
}

fn defines(function: &MachineFunction, code: &[Instruction], register: Virtual) -> bool {
    code.iter()
        .flat_map(|&instruction| function.operands(instruction))
        .any(|operand| operand.virtual_def() == Some(register))
}
