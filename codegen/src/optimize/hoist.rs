//! Moves computations that a loop does not change to the block that dominates it, while registers
//! are to spare.
//!
//! Inner loops go first, so an instruction rises one loop at a time. Only the hot blocks of a loop
//! take part. Its pressure is estimated as its phis, the outside values that it reads, and an
//! allowance for temporaries.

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
const TEMPORARIES: usize = 3;

#[derive(Clone, Copy, Default)]
struct Value {
    block: BlockId,
    /// Whether some use is more than a move, which a cheap instruction could replace at no cost.
    is_operand: bool,
    /// Saturating.
    use_count: u8,
    /// The latest loop whose pressure includes it.
    counted_in: Option<LoopId>,
}

#[derive(Default)]
pub struct Hoister {
    values: IndexVec<Virtual, Value>,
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
        self.survey(function, structure);
        for id in structure
            .loops
            .all
            .indices()
            .filter(|&id| !structure.loops.blocks(id).is_empty())
        {
            let Some(above) = structure.dominators.parent(structure.loops.all[id].header) else {
                continue;
            };
            if function.blocks[above]
                .successors
                .iter()
                .all(|edge| edge.kind != EdgeKind::Unwind)
            {
                self.hoist_loop(function, structure, machine, id, above);
            }
        }
    }

    fn survey(&mut self, function: &MachineFunction, structure: &Structure) {
        self.values.reset(function.classes.len(), Value::default());
        for &block in structure.order() {
            function
                .phis(block)
                .iter()
                .for_each(|&phi| self.values[phi].block = block);
            for &argument in function.blocks[block]
                .successors
                .iter()
                .flat_map(|edge| function.arguments(edge))
            {
                self.values[argument].use_count = u8::MAX;
            }
            for &instruction in function.code(block) {
                for (register, role) in function
                    .operands(instruction)
                    .iter()
                    .filter_map(|operand| operand.as_virtual())
                {
                    let value = &mut self.values[register];
                    value.is_operand |=
                        role == Role::Use && instruction.opcode != MachineOpcode::COPY;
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
        id: LoopId,
        above: BlockId,
    ) {
        let loops = &structure.loops;
        let frequencies = &structure.frequencies;
        let least_frequency =
            (frequencies[loops.all[id].header] * HOT_SHARE).max(frequencies[above] * LEAST_GAIN);
        let hot_blocks = loops
            .blocks(id)
            .iter()
            .copied()
            .filter(|&block| frequencies[block] >= least_frequency);
        let mut spare = self.spare_registers(function, structure, machine, id, hot_blocks.clone());
        let insertion = insertion_point(function, above);
        self.hoisted.clear();
        for block in hot_blocks.filter(|&block| loops.innermost(block) == Some(id)) {
            let span = function.blocks[block].instructions;
            let mut kept = span.start;
            // Whether the instruction is sure to run whenever the end of `above` is reached.
            let mut is_certain =
                block == loops.all[id].header && leads_only_to(function, above, block);
            for pooled in span.range() {
                let instruction = function.instructions[pooled];
                is_certain &= !instruction.has(Effects::CALL | Effects::ORDERED);
                let mut tolerated = Effects::WRITES_FLAGS;
                tolerated.set(
                    Effects::TRAPS,
                    is_certain && instruction.opcode == MachineOpcode::INLINE_ASSEMBLY,
                );
                let is_ready = |input: Virtual| {
                    let home = self.values[input].block;
                    !loops.contains(id, home)
                        && (home != above
                            || !defines(function, &function.code(above)[insertion..], input))
                };
                let result = movable_result(function, instruction, tolerated).filter(|&result| {
                    let is_as_cheap_as_a_move =
                        instruction.has(Effects::CHEAP) && !self.values[result].is_operand;
                    !is_as_cheap_as_a_move
                        && inputs(function, instruction).all(is_ready)
                        && !sets_needed_flags(&function.instructions[pooled..span.end as usize])
                });
                if let Some(result) = result
                    && self.take_register(function, instruction, result, id, &mut spare)
                {
                    self.values[result].block = above;
                    self.hoisted.push(crate::debug::displace(instruction));
                } else {
                    function.instructions[kept as usize] = instruction;
                    kept += 1;
                }
            }
            function.blocks[block].instructions.end = kept;
        }
        if !self.hoisted.is_empty() {
            self.code.clear();
            self.code.extend_from_slice(function.code(above));
            self.code
                .splice(insertion..insertion, self.hoisted.iter().copied());
            function.set_code(above, &self.code);
        }
    }

    /// A repeat of something already hoisted needs no register: it is merged with that later. Any
    /// other instruction frees those of the inputs that only it reads.
    fn take_register(
        &mut self,
        function: &MachineFunction,
        instruction: Instruction,
        result: Virtual,
        id: LoopId,
        spare: &mut CountsByBank,
    ) -> bool {
        const SEARCH_LIMIT: usize = 32;
        if self
            .hoisted
            .iter()
            .take(SEARCH_LIMIT)
            .any(|&other| compute_the_same(function, other, instruction))
        {
            return true;
        }
        let mut after = CountsByBank::from_slice(spare);
        let bank = |register| function.classes[register].bank.index();
        let is_freed = |&input: &Virtual| {
            self.values[input].use_count == 1 && self.values[input].counted_in == Some(id)
        };
        inputs(function, instruction)
            .filter(is_freed)
            .for_each(|input| after[bank(input)] += 1);
        let Some(rest) = after[bank(result)].checked_sub(1) else {
            return false;
        };
        after[bank(result)] = rest;
        *spare = after;
        self.values[result].counted_in = Some(id);
        true
    }

    /// By bank.
    fn spare_registers(
        &mut self,
        function: &MachineFunction,
        structure: &Structure,
        machine: &dyn Machine,
        id: LoopId,
        hot_blocks: impl Iterator<Item = BlockId>,
    ) -> CountsByBank {
        /// If calls run in more than this share of the iterations, only the registers that they
        /// preserve are of use.
        const CALL_SHARE: f32 = 0.5;
        let header = structure.loops.all[id].header;
        let file = machine.registers();
        let mut pressure = CountsByBank::from_elem(0, file.banks.len());
        let mut calls = 0.0;
        function
            .phis(header)
            .iter()
            .for_each(|&phi| pressure[function.classes[phi].bank.index()] += 1);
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
