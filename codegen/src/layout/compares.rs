//! Removes compares whose outcome is still in the flags, from earlier in the block or from its only
//! predecessor.
//!
//! This lets flags outlive a block, so no pass may follow. The work is linear.

use rcc_ir::{BlockId, EdgeKind, IndexVec};

use crate::machine::{Effects, Instruction, MachineFunction, MachineOpcode, Operand};

#[derive(Clone, Copy, Default)]
struct Entry {
    predecessors: u32,
    /// The compare that the flags hold on the edge that was seen last.
    compare: Option<Instruction>,
}

#[derive(Default)]
pub struct RepeatedCompares {
    entries: IndexVec<BlockId, Entry>,
}

impl RepeatedCompares {
    pub fn run(&mut self, function: &mut MachineFunction) {
        self.entries.reset(function.blocks.len(), Entry::default());
        for edge in function
            .layout
            .iter()
            .flat_map(|&block| &function.blocks[block].successors)
        {
            self.entries[edge.target].predecessors += 1;
        }
        for position in 0..function.layout.len() {
            let block = function.layout[position];
            let Entry {
                predecessors,
                compare,
            } = self.entries[block];
            let compare = remove_repeats(function, block, compare.filter(|_| predecessors == 1));
            for edge in function.blocks[block]
                .successors
                .iter()
                .filter(|edge| edge.kind == EdgeKind::Normal)
            {
                self.entries[edge.target].compare = compare;
            }
        }
    }
}

/// Takes the compare that the flags hold on entry, and gives that which they hold on every way out.
fn remove_repeats(
    function: &mut MachineFunction,
    block: BlockId,
    mut held: Option<Instruction>,
) -> Option<Instruction> {
    let span = function.blocks[block].instructions;
    let mut kept = span.start;
    for position in span.range() {
        let instruction = function.instructions[position];
        let operands = || function.operands(instruction);
        if instruction.has(Effects::WRITES_FLAGS | Effects::CALL)
            || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
        {
            if held.is_some_and(|held| {
                held.opcode == instruction.opcode && function.operands(held) == operands()
            }) {
                continue;
            }
            let is_compare = instruction.effects == Effects::WRITES_FLAGS
                && operands()
                    .first()
                    .is_some_and(|first| first.register().is_some())
                && !operands().iter().any(is_definition);
            held = (is_compare && instruction.opcode != MachineOpcode::INLINE_ASSEMBLY)
                .then_some(instruction);
        } else if let Some(compare) = held {
            let is_compared = |result: &Operand| {
                function
                    .operands(compare)
                    .iter()
                    .any(|it| it.register() == result.register())
            };
            held = held.filter(|_| {
                !operands()
                    .iter()
                    .filter(|it| is_definition(it))
                    .any(is_compared)
            });
        }
        function.instructions[kept as usize] = instruction;
        kept += 1;
    }
    function.blocks[block].instructions.end = kept;
    held
}

fn is_definition(operand: &Operand) -> bool {
    matches!(operand, Operand::Register(_, role) if role.is_def())
}
