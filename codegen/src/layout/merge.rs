//! Lets rarely run blocks that end alike, and jump to the same place or never return, share one copy of their ending.

use std::hash::{Hash, Hasher};

use rcc_ir::{BlockId, EdgeKind, Span};
use rustc_hash::FxHasher;

use super::jump_target;
use crate::Context;
use crate::machine::{Instruction, MachineBlock, MachineFunction, Successor};
use crate::target::Machine;

/// Blocks are grouped by this many instructions before their jumps.
const KEY_LENGTH: usize = 2;
/// Those that shared an ending may share more of it in the next round.
const ROUNDS: usize = 3;

#[derive(Default)]
pub struct TailMerger {
    /// Each with the hash of its ending and the block to which it jumps, if any.
    candidates: Vec<(u64, Option<BlockId>, BlockId)>,
    blocks: Vec<BlockId>,
}

impl TailMerger {
    /// Sharing may cost a jump, so only rare blocks take part, unless size matters most.
    pub fn run(&mut self, function: &mut MachineFunction, context: &Context) {
        let (machine, takes_all) = (context.target, context.attributes.optimize_for_size);
        self.blocks.clear();
        self.blocks.extend(function.layout.iter().filter(|&&block| takes_all || function.blocks[block].is_rare));
        for _ in 0..ROUNDS {
            self.candidates.clear();
            let candidate = |block| candidate(function, block, machine);
            self.candidates.extend(self.blocks.drain(..).filter_map(candidate));
            self.candidates.sort_unstable();
            for group in self.candidates.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter(|group| group.len() > 1) {
                let first = self.blocks.len();
                self.blocks.extend(group.iter().map(|&(_, _, block)| block));
                if !share(function, &self.blocks[first..], machine) {
                    self.blocks.truncate(first);
                }
            }
        }
    }
}

fn candidate(
    function: &MachineFunction,
    block: BlockId,
    machine: &dyn Machine,
) -> Option<(u64, Option<BlockId>, BlockId)> {
    let (code, terminators) = (function.code(block), function.code(block).len() - function.first_terminator(block));
    let target = match (function.blocks[block].successors.len(), terminators) {
        (0, 0) if !code.is_empty() => None,
        (1, 1) => Some(jump_target(function, block, machine.jump_opcode())?),
        _ => return None,
    };
    let mut hasher = FxHasher::default();
    for &instruction in code.iter().rev().skip(terminators).take(KEY_LENGTH) {
        (instruction.opcode, function.operands(instruction)).hash(&mut hasher);
    }
    Some((hasher.finish(), target, block))
}

/// Moves the common ending of `blocks` to a new block. Returns false if it is only their jump.
fn share(function: &mut MachineFunction, blocks: &[BlockId], machine: &dyn Machine) -> bool {
    let model = function.code(blocks[0]);
    let are_equal = |&(&a, &b): &(&Instruction, &Instruction)| {
        (a.opcode, a.effects) == (b.opcode, b.effects) && function.operands(a) == function.operands(b)
    };
    let common =
        |&other: &BlockId| model.iter().rev().zip(function.code(other).iter().rev()).take_while(are_equal).count();
    let longest = blocks[1..].iter().map(common).min().unwrap_or(0);
    // The flags must not be live into the new block.
    let (mut length, mut are_flags_live) = (0, false);
    for (instruction, count) in model.iter().rev().zip(1..=longest as u32) {
        are_flags_live = instruction.flags_live_before(are_flags_live);
        length = if are_flags_live { length } else { count };
    }
    if length < 1 + function.blocks[blocks[0]].successors.len() as u32 {
        return false;
    }
    let MachineBlock { instructions: Span { end, .. }, ref successors, .. } = function.blocks[blocks[0]];
    let successors = successors.clone();
    let start = function.instructions.len();
    function.instructions.extend_from_within((end - length) as usize..end as usize);
    let instructions = Span::new(start, function.instructions.len());
    let shared = function.blocks.push(MachineBlock { instructions, successors, ..MachineBlock::default() });
    function.layout.push(shared);
    for &block in blocks {
        for (kept, dropped) in instructions.range().rev().zip(function.blocks[block].instructions.range().rev()) {
            let [first, second] = [kept, dropped].map(|position| function.instructions[position].location);
            function.instructions[kept].location = function.debug.common_location(first, second);
        }
        function.blocks[block].instructions.end -= length - 1;
        let edge = Successor { target: shared, kind: EdgeKind::Normal, probability: 1.0, arguments: Span::default() };
        function.blocks[block].successors = smallvec::smallvec![edge];
        let last = function.blocks[block].instructions.end as usize - 1;
        function.instructions[last] = machine.jump(function, shared, function.instructions[last].location);
    }
    true
}
