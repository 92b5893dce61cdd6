//! Lets blocks that end alike, and jump to the same place or never return, share one copy of their
//! ending.
//!
//! Blocks with the same destination form a group. A group gives up the ending that all of it has,
//! if that is long enough, and is then divided by the first instruction in which it differs. Each
//! instruction is thus compared about once, and sorted once.

use std::hash::BuildHasher;
use std::ops::Range;

use rcc_ir::{BlockId, EdgeKind, Span};
use rustc_hash::FxBuildHasher;

use super::jump_target;
use crate::Context;
use crate::machine::{Effects, Instruction, MachineBlock, MachineFunction, Successor};
use crate::target::Machine;

/// Sharing may cost a jump, so it must save this many instructions: of a rare block, of one that
/// has already given up an ending, and of any other.
const LEAST_IF_RARE: usize = 2;
const LEAST_IF_SHARING: usize = 3;
const LEAST_IF_COMMON: usize = 10;

struct Group {
    /// In `TailMerger::blocks`.
    members: Range<usize>,
    /// How many instructions before their jumps are known to be equal, and how many are worth
    /// sharing.
    equal: usize,
    least: usize,
}

#[derive(Default)]
pub struct TailMerger {
    /// Each with the key by which it is grouped next.
    blocks: Vec<(u64, BlockId)>,
    groups: Vec<Group>,
}

impl TailMerger {
    pub fn run(&mut self, function: &mut MachineFunction, context: &Context) {
        let machine = context.target;
        let is_all_rare = context.attributes.optimize_for_size;
        let jump_opcode = machine.jump_opcode();
        self.blocks.clear();
        for &block in &function.layout {
            let terminators = || function.code(block).len() - function.first_terminator(block);
            let destination = match function.blocks[block].successors.len() {
                0 if terminators() == 0 => Some(0),
                1 if terminators() == 1 => {
                    jump_target(function, block, jump_opcode).map(|it| u64::from(it.0) + 1)
                }
                _ => None,
            };
            let is_rare = is_all_rare || function.blocks[block].is_rare;
            self.blocks.extend(
                destination.map(|destination| (destination << 1 | u64::from(is_rare), block)),
            );
        }
        self.divide(0..self.blocks.len(), 0, |key| {
            if key & 1 != 0 {
                LEAST_IF_RARE
            } else {
                LEAST_IF_COMMON
            }
        });
        while let Some(group) = self.groups.pop() {
            self.merge(function, group, machine);
        }
    }

    /// Makes a group of each set of `members` with one key.
    fn divide(&mut self, members: Range<usize>, equal: usize, least: impl Fn(u64) -> usize) {
        let mut start = members.start;
        self.blocks[members.clone()].sort_unstable();
        for alike in self.blocks[members].chunk_by(|a, b| a.0 == b.0) {
            if alike.len() > 1 {
                self.groups.push(Group {
                    members: start..start + alike.len(),
                    equal,
                    least: least(alike[0].0),
                });
            }
            start += alike.len();
        }
    }

    fn merge(&mut self, function: &mut MachineFunction, group: Group, machine: &dyn Machine) {
        let Group {
            members,
            mut equal,
            mut least,
        } = group;
        let blocks = &mut self.blocks[members.clone()];
        let code = &*function;
        let ending = |block| {
            body(code, block)
                .iter()
                .rev()
                .skip(equal)
                .map(move |&it| identity(code, block, it))
        };
        let model = blocks[0].1;
        equal += blocks[1..].iter().fold(usize::MAX, |most, &(_, other)| {
            ending(model)
                .zip(ending(other))
                .take(most)
                .take_while(|(first, second)| first == second)
                .count()
        });
        let length = shareable(body(function, model), equal);
        let is_whole = |&(_, block): &(u64, BlockId)| body(function, block).len() == length;
        if length >= least || length > 0 && blocks.iter().all(is_whole) {
            share(
                function,
                blocks.iter().map(|&(_, block)| block),
                length,
                machine,
            );
            equal = equal - length;
            least = least.max(LEAST_IF_SHARING);
        }
        for (key, block) in blocks.iter_mut() {
            let next = body(function, *block).iter().rev().nth(equal);
            *key = next.map_or(block.0.into(), |&it| {
                FxBuildHasher.hash_one(identity(function, *block, it))
            });
        }
        // Only hashes that collide could keep the group together.
        if blocks.iter().any(|&(key, _)| key != blocks[0].0) {
            self.divide(members, equal, |_| least);
        }
    }
}

/// The code before the block's jump, if it has one.
fn body(function: &MachineFunction, block: BlockId) -> &[Instruction] {
    let code = function.code(block);
    &code[..code.len() - function.blocks[block].successors.len()]
}

/// Equal for instructions that can stand for each other.
fn identity(
    function: &MachineFunction,
    block: BlockId,
    instruction: Instruction,
) -> impl Eq + std::hash::Hash {
    let place = instruction.has(Effects::UNMERGEABLE).then_some(block);
    (
        instruction.opcode,
        instruction.effects,
        function.operands(instruction),
        place,
    )
}

/// The longest ending, of at most `most` instructions, into which the flags are not live.
fn shareable(code: &[Instruction], most: usize) -> usize {
    let mut length = 0;
    let mut are_flags_live = false;
    for (instruction, count) in code.iter().rev().zip(1..=most) {
        are_flags_live = instruction.flags_live_before(are_flags_live);
        length = if are_flags_live { length } else { count };
    }
    length
}

/// Moves the last `length` instructions of the bodies of `blocks`, and their jump, to a new block.
fn share(
    function: &mut MachineFunction,
    blocks: impl Iterator<Item = BlockId>,
    length: usize,
    machine: &dyn Machine,
) {
    let mut blocks = blocks.peekable();
    let Some(&model) = blocks.peek() else { return };
    let length = (length + function.blocks[model].successors.len()) as u32;
    let MachineBlock {
        instructions: Span { end, .. },
        ref successors,
        ..
    } = function.blocks[model];
    let successors = successors.clone();
    let start = function.instructions.len();
    function
        .instructions
        .extend_from_within((end - length) as usize..end as usize);
    let instructions = Span::new(start, function.instructions.len());
    let shared = function.blocks.push(MachineBlock {
        instructions,
        successors,
        ..MachineBlock::default()
    });
    function.layout.push(shared);
    for block in blocks {
        for (kept, dropped) in instructions
            .range()
            .rev()
            .zip(function.blocks[block].instructions.range().rev())
        {
            let [first, second] =
                [kept, dropped].map(|position| function.instructions[position].location);
            function.instructions[kept].location = function.debug.common_location(first, second);
        }
        function.blocks[block].instructions.end -= length - 1;
        let edge = Successor {
            target: shared,
            kind: EdgeKind::Normal,
            probability: 1.0,
            arguments: Span::default(),
        };
        function.blocks[block].successors = smallvec::smallvec![edge];
        let last = function.blocks[block].instructions.end as usize - 1;
        function.instructions[last] =
            machine.jump(function, shared, function.instructions[last].location);
    }
}
