//! Shrink-wrapping: moves the prologue past the early exits that need no frame.
//!
//! The *save point* dominates every block that needs the frame, and runs at most once. The frame
//! then exists in just the blocks that it reaches, once the few instructions that those share with
//! the early exits, the *tail*, are copied.
//!
//! Left alone, the allocator would put arguments in saved registers at the entry. So before it
//! runs, the same search finds a likely save point, and the values that cross it get new registers
//! there. The work is linear.

use rcc_ir::{BlockId, EdgeKind, IndexVec, Span};
use smallvec::SmallVec;

use crate::Context;
use crate::analysis::Structure;
use crate::machine::{
    Effects, Instruction, MachineBlock, MachineFunction, MachineOpcode, Operand, Redirector,
    RegisterSet, Virtual,
};

/// The share of calls that may reach a save point, before allocation, where the copies cost
/// something, and after.
const MOST_FREQUENT: [f32; 2] = [0.7, 0.95];
const MAX_TAIL_INSTRUCTIONS: usize = 8;
const MAX_TAIL_INSTRUCTIONS_FOR_SIZE: usize = 2;
/// How many blocks are tried as the save point.
const MAX_TRIES: usize = 4;

type Tail = SmallVec<[BlockId; 4]>;

#[derive(Default)]
pub struct ShrinkWrapper {
    /// For a value that is defined ahead of the save point: the register that holds it afterwards.
    successors: IndexVec<Virtual, Option<Virtual>>,
    code: Vec<Instruction>,
    redirector: Redirector,
}

impl ShrinkWrapper {
    /// Runs before allocation.
    pub fn isolate(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        let Some(guarded) = guarded_registers(function, context) else {
            return;
        };
        let Some((point, tail)) = find(function, structure, context, guarded, MOST_FREQUENT[0])
        else {
            return;
        };
        let is_late = |block: &&BlockId| structure.dominators.dominates(point, **block);
        self.successors.reset(function.classes.len(), None);
        for &block in structure
            .order()
            .iter()
            .filter(|block| !is_late(block) && !tail.contains(block))
        {
            let code = function
                .code(block)
                .iter()
                .filter(|&&instruction| !function.is_rematerializable(instruction));
            let results = code
                .flat_map(|&it| function.operands(it))
                .filter_map(|operand| operand.virtual_def());
            results
                .chain(function.phis(block).iter().copied())
                .for_each(|early| self.successors[early] = Some(early));
        }
        let mut read_by_tail = tail
            .iter()
            .flat_map(|&block| function.code(block))
            .flat_map(|&it| function.operands(it));
        if read_by_tail.any(|operand| {
            operand
                .virtual_use()
                .is_some_and(|used| self.successors[used].is_some())
        }) {
            return;
        }
        self.code.clear();
        structure
            .order()
            .iter()
            .filter(is_late)
            .for_each(|&block| self.rename(function, block, block == point));
        self.code.extend_from_slice(function.code(point));
        function.set_code(point, &self.code);
    }

    /// What precedes the first call of the save point keeps the old registers.
    fn rename(&mut self, function: &mut MachineFunction, block: BlockId, is_save_point: bool) {
        let code = function.code(block);
        let before_calls = || {
            code.iter()
                .take_while(|instruction| !instruction.has(Effects::CALL))
                .count()
        };
        let skipped = if is_save_point { before_calls() } else { 0 };
        for position in function.blocks[block].instructions.range().skip(skipped) {
            for pooled in function.instructions[position].operands.range() {
                if let Some(used) = function.operands[pooled].virtual_use() {
                    let successor = self.successor(function, used);
                    function.operands[pooled].set_register(successor);
                }
            }
        }
        for edge in 0..function.blocks[block].successors.len() {
            for pooled in function.blocks[block].successors[edge].arguments.range() {
                function.phi_registers[pooled] =
                    self.successor(function, function.phi_registers[pooled]);
            }
        }
    }

    fn successor(&mut self, function: &mut MachineFunction, old: Virtual) -> Virtual {
        if self.successors[old] == Some(old) {
            let new = function.classes.push(function.classes[old]);
            let operands = [Operand::defined(new), Operand::used(old)];
            self.code.push(function.build(
                MachineOpcode::COPY,
                Effects::FRAME_SETUP,
                &operands,
                Default::default(),
            ));
            self.successors[old] = Some(new);
        }
        self.successors[old].unwrap_or(old)
    }

    /// Runs after allocation.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        structure: &mut Structure,
        context: &Context,
    ) {
        let Some(guarded) = guarded_registers(function, context) else {
            return;
        };
        structure.describe(function);
        let Some((point, tail)) = find(function, structure, context, guarded, MOST_FREQUENT[1])
        else {
            return;
        };
        function.frame.save_point = point;
        let copies: Tail = tail
            .iter()
            .map(|&block| copy_block(function, block))
            .collect();
        let late = structure
            .order()
            .iter()
            .filter(|&&block| structure.dominators.dominates(point, block));
        for &block in late.chain(&copies) {
            for edge in 0..function.blocks[block].successors.len() {
                let target = &mut function.blocks[block].successors[edge].target;
                if let Some(position) = tail.iter().position(|shared| shared == target) {
                    *target = copies[position];
                    self.redirector
                        .redirect(function, block, tail[position], copies[position]);
                }
            }
        }
        self.redirector.finish(function);
    }
}

/// The registers that only code with a frame may name, unless the prologue must stay at the entry.
fn guarded_registers(function: &MachineFunction, context: &Context) -> Option<RegisterSet> {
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
            > 2048
    };
    let must_stay = function.layout.len() < 2
        || frame.calls_returns_twice
        || frame.saves_all_registers
        || convention.popped_remainder.is_some()
        || attributes.is_naked
        || context.hardening().probe.is_some() && is_large();
    let guarded = convention.saved | RegisterSet::of(&[convention.frame_pointer]);
    (!must_stay && !needs_frame(function, BlockId::ENTRY, context, guarded)).then_some(guarded)
}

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

fn find(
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

fn copy_block(function: &mut MachineFunction, block: BlockId) -> BlockId {
    let start = function.instructions.len();
    for position in function.blocks[block].instructions.range() {
        let copy = function.duplicate(function.instructions[position]);
        function.instructions.push(copy);
    }
    let instructions = Span::new(start, function.instructions.len());
    let copy = function.blocks.push(MachineBlock {
        instructions,
        label: None,
        ..function.blocks[block].clone()
    });
    function.layout.push(copy);
    copy
}
