//! Lets blocks that end alike, and jump to the same place or never return, share one copy of their
//! ending.
//!
//! ```text
//! a: p; x; y; jump d    b: q; x; y; jump d  =>  a: p; jump c    b: q; jump c    c: x; y; jump d
//! ```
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
use crate::machine::{
    Effects, Instruction, MachineBlock, MachineFunction, MachineOpcode, Successor,
};
use crate::target::Machine;

/// Sharing may cost a jump, so it must save at least this many instructions of a rare block.
const LEAST_IF_RARE: usize = 2;
/// The least saving for a block that has already given up an ending.
const LEAST_IF_SHARING: usize = 3;
/// The least saving for any other block.
const LEAST_IF_COMMON: usize = 10;

/// The bit of a block's first key that says that it is rare.
const RARE_BIT: u64 = 1;

/// Blocks that have the same destination and end alike.
struct Group {
    /// A range of `TailMerger::members`.
    members: Range<usize>,
    /// How many instructions before their jumps are known to be equal.
    equal: usize,
    /// How many instructions are worth sharing.
    least: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    /// Members with equal keys go into one group when their present group is divided.
    key: u64,
    block: BlockId,
}

#[derive(Default)]
pub struct TailMerger {
    members: Vec<Member>,
    /// The groups that are yet to be merged.
    groups: Vec<Group>,
}

impl TailMerger {
    pub fn run(&mut self, function: &mut MachineFunction, context: &Context) {
        let jump_opcode = context.target.jump_opcode();
        self.members.clear();
        for &block in &function.layout {
            if let Some(destination) = destination_number(function, block, jump_opcode) {
                let is_rare =
                    context.attributes.optimize_for_size || function.blocks[block].is_rare;
                let key = destination << 1 | if is_rare { RARE_BIT } else { 0 };
                self.members.push(Member { key, block });
            }
        }
        let least = |key| {
            if key & RARE_BIT != 0 {
                LEAST_IF_RARE
            } else {
                LEAST_IF_COMMON
            }
        };
        self.divide(0..self.members.len(), 0, least);
        while let Some(group) = self.groups.pop() {
            self.merge(function, group, context.target);
        }
    }

    /// Makes a group of each set of `members` that have one key. `least` takes that key.
    fn divide(&mut self, members: Range<usize>, equal: usize, least: impl Fn(u64) -> usize) {
        let mut start = members.start;
        self.members[members.clone()].sort_unstable();
        for alike in self.members[members].chunk_by(|a, b| a.key == b.key) {
            if alike.len() > 1 {
                self.groups.push(Group {
                    members: start..start + alike.len(),
                    equal,
                    least: least(alike[0].key),
                });
            }
            start += alike.len();
        }
    }

    /// Shares the ending that the whole group has, if that pays, and divides the group further.
    fn merge(&mut self, function: &mut MachineFunction, group: Group, machine: &dyn Machine) {
        let members = &mut self.members[group.members.clone()];
        let mut equal = group.equal + count_equal(function, members, group.equal);
        let mut least = group.least;
        let length = shareable(body(function, members[0].block), equal);
        // Blocks that are shared whole cost no jump, since jump threading bypasses what is left.
        let is_whole = |member: &Member| body(function, member.block).len() == length;
        if length >= least || length > 0 && members.iter().all(is_whole) {
            share(function, members, length, machine);
            equal -= length;
            least = least.max(LEAST_IF_SHARING);
        }
        for Member { key, block } in members.iter_mut() {
            *key = match body(function, *block).iter().rev().nth(equal) {
                Some(&next) => FxBuildHasher.hash_one(identity(function, *block, next)),
                None => block.0.into(),
            };
        }
        // Only hashes that collide could keep the group together.
        if members.iter().any(|member| member.key != members[0].key) {
            self.divide(group.members, equal, |_| least);
        }
    }
}

/// A number for where `block` goes: 0 if it never returns, and otherwise one that stands for the
/// target of its only jump. Other blocks cannot share an ending.
fn destination_number(
    function: &MachineFunction,
    block: BlockId,
    jump_opcode: MachineOpcode,
) -> Option<u64> {
    let terminators = || function.code(block).len() - function.first_terminator(block);
    match function.blocks[block].successors.len() {
        0 if terminators() == 0 => Some(0),
        1 if terminators() == 1 => {
            Some(u64::from(jump_target(function, block, jump_opcode)?.0) + 1)
        }
        _ => None,
    }
}

/// How many instructions all members have in common, before the last `known` of each.
fn count_equal(function: &MachineFunction, members: &[Member], known: usize) -> usize {
    let ending = |block| {
        let earlier = body(function, block).iter().rev().skip(known);
        earlier.map(move |&instruction| identity(function, block, instruction))
    };
    members[1..].iter().fold(usize::MAX, |most, other| {
        let pairs = ending(members[0].block).zip(ending(other.block));
        pairs
            .take(most)
            .take_while(|(first, second)| first == second)
            .count()
    })
}

/// The code before the block's jump, if it has one.
fn body(function: &MachineFunction, block: BlockId) -> &[Instruction] {
    let code = function.code(block);
    &code[..code.len() - function.blocks[block].successors.len()]
}

/// A value that is equal for instructions that can stand for each other.
fn identity(
    function: &MachineFunction,
    block: BlockId,
    instruction: Instruction,
) -> impl Eq + std::hash::Hash {
    let unique = instruction.has(Effects::UNMERGEABLE).then_some(block);
    (
        instruction.opcode,
        instruction.effects,
        function.operands(instruction),
        unique,
    )
}

/// The longest ending, of at most `most` instructions, into which the flags are not live.
fn shareable(code: &[Instruction], most: usize) -> usize {
    let mut length = 0;
    let mut are_flags_live = false;
    for (instruction, count) in code.iter().rev().zip(1..=most) {
        are_flags_live = instruction.flags_live_before(are_flags_live);
        if !are_flags_live {
            length = count;
        }
    }
    length
}

/// Moves the last `length` instructions of the members' bodies, and their jump, to a new block.
fn share(function: &mut MachineFunction, members: &[Member], length: usize, machine: &dyn Machine) {
    let model = &function.blocks[members[0].block];
    let successors = model.successors.clone();
    let length = length + successors.len();
    let end = model.instructions.end as usize;
    let start = function.instructions.len();
    function.instructions.extend_from_within(end - length..end);
    let instructions = Span::new(start, function.instructions.len());
    let shared = function.blocks.push(MachineBlock {
        instructions,
        successors,
        ..MachineBlock::default()
    });
    function.layout.push(shared);
    for member in members {
        merge_locations(function, instructions, member.block);
        replace_ending(function, member.block, length, shared, machine);
    }
}

/// Leaves the `shared` instructions only what their locations have in common with the ending of
/// `block`.
fn merge_locations(function: &mut MachineFunction, shared: Span, block: BlockId) {
    let ending = function.blocks[block].instructions.range().rev();
    for (kept, dropped) in shared.range().rev().zip(ending) {
        let first = function.instructions[kept].location;
        let second = function.instructions[dropped].location;
        function.instructions[kept].location = function.debug.common_location(first, second);
    }
}

/// Puts a jump to `target` in place of the last `length` instructions of `block`.
fn replace_ending(
    function: &mut MachineFunction,
    block: BlockId,
    length: usize,
    target: BlockId,
    machine: &dyn Machine,
) {
    let block = &mut function.blocks[block];
    block.instructions.end -= length as u32 - 1;
    block.successors = smallvec::smallvec![Successor {
        target,
        kind: EdgeKind::Normal,
        probability: 1.0,
        arguments: Span::default(),
    }];
    let last = block.instructions.end as usize - 1;
    let location = function.instructions[last].location;
    function.instructions[last] = machine.jump(function, target, location);
}
