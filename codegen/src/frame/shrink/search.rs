//! Finds a save point, and the tail that must be copied for it.

use rcc_ir::{BlockId, EdgeKind};
use smallvec::SmallVec;

use crate::Context;
use crate::analysis::Structure;
use crate::machine::{Effects, MachineFunction, MachineOpcode, Operand, RegisterSet};

/// How many instructions a tail may have, as a rule and when the size of the code matters most.
const MAX_TAIL_INSTRUCTIONS: usize = 8;
const MAX_TAIL_INSTRUCTIONS_FOR_SIZE: usize = 2;
/// How many blocks are tried as the save point.
const MAX_TRIES: usize = 4;
/// A frame whose slots and arguments take no more bytes is sure to be probed without a loop.
const LARGEST_UNPROBED_BODY: u64 = 2048;

pub type Tail = SmallVec<[BlockId; 4]>;

/// The registers that only code with a frame may name, unless the prologue must stay at the entry.
pub fn guarded_registers(function: &MachineFunction, context: &Context) -> Option<RegisterSet> {
    let frame = &function.frame;
    let attributes = context.attributes;
    let convention = context.convention(&frame.signature).ok()?;
    // A probing loop takes a register, which may be in use anywhere but at the entry.
    let is_large = || {
        frame
            .slots
            .raw
            .iter()
            .map(|slot| slot.size)
            .fold(frame.outgoing_bytes.into(), u64::saturating_add)
            > LARGEST_UNPROBED_BODY
    };
    let must_stay = function.layout.len() < 2
        || frame.calls_returns_twice
        || frame.saves_all_registers
        || convention.popped_remainder.is_some()
        || attributes.is_naked
        || frame.signature.convention.is_interrupt()
        || context.hardening().probe.is_some() && is_large();
    let guarded = convention.saved | RegisterSet::of(&[convention.frame_pointer]);
    (!must_stay && !needs_frame(function, BlockId::ENTRY, context, guarded)).then_some(guarded)
}

/// Whether the block makes a call, or names a slot or a guarded register.
fn needs_frame(
    function: &MachineFunction,
    block: BlockId,
    context: &Context,
    guarded: RegisterSet,
) -> bool {
    let stack_pointer = context.target.convention().stack_pointer;
    let is_of_frame = |operand: &Operand| match *operand {
        Operand::Register(register, _) => guarded.contains(register) || register == stack_pointer,
        Operand::Slot(_) | Operand::Clobbers(_) => true,
        _ => false,
    };
    function.code(block).iter().any(|&instruction| {
        instruction.has(Effects::CALL) && !instruction.has(Effects::RETURN)
            || instruction.opcode == MachineOpcode::INLINE_ASSEMBLY
            || function.operands(instruction).iter().any(is_of_frame)
    })
}

/// A save point that at most the share `most_frequent` of the calls reach, with its tail.
pub fn find(
    function: &MachineFunction,
    structure: &Structure,
    context: &Context,
    guarded: RegisterSet,
    most_frequent: f32,
) -> Option<(BlockId, Tail)> {
    let dominators = &structure.dominators;
    let mut lowest = None;
    for &block in structure.order() {
        if lowest.is_none_or(|above| !dominators.dominates(above, block))
            && needs_frame(function, block, context, guarded)
        {
            lowest = Some(dominators.common(lowest.unwrap_or(block), block));
        }
    }
    let limit = if context.attributes.optimize_for_size {
        MAX_TAIL_INSTRUCTIONS_FOR_SIZE
    } else {
        MAX_TAIL_INSTRUCTIONS
    };
    std::iter::successors(lowest, |&block| dominators.parent(block))
        .filter(|&block| structure.loops.innermost(block).is_none())
        .take_while(|&block| {
            block != BlockId::ENTRY && structure.frequencies[block] <= most_frequent
        })
        .take(MAX_TRIES)
        .find_map(|point| Some((point, tail_of(function, structure, point, limit)?)))
}

/// The blocks that `point` reaches without dominating them, if they can be copied and do not lead
/// back to it.
fn tail_of(
    function: &MachineFunction,
    structure: &Structure,
    point: BlockId,
    mut allowance: usize,
) -> Option<Tail> {
    let is_late = |block| structure.dominators.dominates(point, block);
    let mut late = structure.order().iter().filter(|&&block| is_late(block));
    let mut tail = Tail::new();
    let mut walked = 0;
    loop {
        let next_of_tail = || tail.get(walked).inspect(|_| walked += 1);
        let Some(&block) = late.next().or_else(next_of_tail) else {
            return Some(tail);
        };
        for edge in &function.blocks[block].successors {
            let is_shared = !is_late(edge.target);
            if edge.target == point || is_shared && edge.kind != EdgeKind::Normal {
                return None;
            }
            if is_shared && !tail.contains(&edge.target) {
                let has_table = function
                    .jump_tables
                    .iter()
                    .any(|table| table.owner == edge.target);
                allowance = allowance
                    .checked_sub(function.code(edge.target).len())
                    .filter(|_| !has_table)?;
                tail.push(edge.target);
            }
        }
    }
}
