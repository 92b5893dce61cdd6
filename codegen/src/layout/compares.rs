//! Removes compares whose outcome is still in the flags, from earlier in the block or from all its
//! predecessors.
//!
//! ```text
//! cmp a, b; jl x; cmp a, b; je y  =>  cmp a, b; jl x; je y
//! ```
//!
//! This lets flags outlive a block, so no later pass may touch them. The work is linear.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand};

/// What is known of the entry of a block.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// How many of its edges have not been seen to bring `compare`.
    doubts: u32,
    /// The compare that the flags hold on the first edge that brings one.
    compare: Option<Instruction>,
}

#[derive(Default)]
pub struct RepeatedCompares {
    entries: IndexVec<BlockId, Entry>,
}

impl RepeatedCompares {
    pub fn run(&mut self, function: &mut MachineFunction) {
        self.entries.reset(function.blocks.len(), Entry::default());
        for &block in &function.layout {
            for edge in &function.blocks[block].successors {
                self.entries[edge.target].doubts += 1;
            }
        }
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let entry = self.entries[block];
            let on_entry = entry.compare.filter(|_| entry.doubts == 0);
            let on_exit = remove_repeats(function, block, on_entry);
            for edge in &function.blocks[block].successors {
                let entry = &mut self.entries[edge.target];
                if edge.kind == EdgeKind::Normal
                    && let Some(compare) = on_exit
                {
                    entry.doubts -= u32::from(is_same(
                        function,
                        *entry.compare.get_or_insert(compare),
                        compare,
                    ));
                }
            }
        }
    }
}

/// Takes the compare whose outcome the flags hold on entry to `block`. Returns the compare whose
/// outcome they hold on every way out.
fn remove_repeats(
    function: &mut MachineFunction,
    block: BlockId,
    mut held: Option<Instruction>,
) -> Option<Instruction> {
    let span = function.blocks[block].instructions;
    let mut kept = span.start;
    for position in span.range() {
        let instruction = function.instructions[position];
        if may_write_flags(instruction) {
            if held.is_some_and(|compare| is_same(function, compare, instruction)) {
                continue;
            }
            held = is_compare(function, instruction).then_some(instruction);
        } else if held.is_some_and(|compare| overwrites_input(function, instruction, compare)) {
            held = None;
        }
        function.instructions[kept as usize] = instruction;
        kept += 1;
    }
    function.blocks[block].instructions.end = kept;
    held
}

fn may_write_flags(instruction: Instruction) -> bool {
    instruction.has(Effects::WRITES_FLAGS | Effects::CALL)
        || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
}

fn is_same(function: &MachineFunction, first: Instruction, second: Instruction) -> bool {
    first.opcode == second.opcode && function.operands(first) == function.operands(second)
}

/// Whether the instruction does nothing but set the flags from registers and constants.
fn is_compare(function: &MachineFunction, instruction: Instruction) -> bool {
    let operands = function.operands(instruction);
    instruction.effects == Effects::WRITES_FLAGS
        && instruction.opcode != MachineOpcode::INLINE_ASSEMBLY
        && operands
            .first()
            .is_some_and(|first| first.register().is_some())
        && !operands.iter().any(is_definition)
}

fn overwrites_input(function: &MachineFunction, writer: Instruction, compare: Instruction) -> bool {
    let is_compared = |result: &Operand| {
        let mut inputs = function.operands(compare).iter();
        inputs.any(|input| input.register() == result.register())
    };
    let mut operands = function.operands(writer).iter();
    operands.any(|operand| is_definition(operand) && is_compared(operand))
}

fn is_definition(operand: &Operand) -> bool {
    matches!(operand, Operand::Register(_, role) if role.is_def())
}
