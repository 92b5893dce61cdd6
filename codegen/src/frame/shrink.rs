//! Shrink-wrapping: moves the prologue past the early exits that need no frame.
//!
//! The *save point* dominates every block that needs the frame, and runs at most once. The frame
//! then exists in just the blocks that it reaches, once the few instructions that those share with
//! the early exits, the *tail*, are copied:
//!
//! ```text
//! prologue; if p { call }; epilogue; return   =>   if p { prologue; call; epilogue; return }; return
//! ```
//!
//! Left alone, the allocator would put arguments in saved registers at the entry. So before it
//! runs, the same search finds a likely save point, and the values that cross it get new registers
//! there. The work is linear.

mod search;

use rcc_ir::{BlockId, IndexVec, Span};

use self::search::{Tail, find, guarded_registers};
use crate::Context;
use crate::analysis::Structure;
use crate::machine::{
    Effects, Instruction, MachineBlock, MachineFunction, MachineOpcode, Operand, Redirector,
    Virtual,
};

/// The share of the calls that may reach a save point. It is lower before allocation, where the
/// copies cost something.
const MAX_SHARE_BEFORE_ALLOCATION: f32 = 0.7;
const MAX_SHARE_AFTER_ALLOCATION: f32 = 0.95;

#[derive(Default)]
pub struct ShrinkWrapper {
    /// For a value that is defined ahead of the save point: the register that holds it afterwards,
    /// or the value itself while it has none.
    renamed: IndexVec<Virtual, Option<Virtual>>,
    code: Vec<Instruction>,
    redirector: Redirector,
}

impl ShrinkWrapper {
    /// Gives new registers to the values that cross the likely save point. It runs before
    /// allocation.
    pub fn isolate(
        &mut self,
        function: &mut MachineFunction,
        structure: &Structure,
        context: &Context,
    ) {
        let Some(guarded) = guarded_registers(function, context) else {
            return;
        };
        let Some((point, tail)) = find(
            function,
            structure,
            context,
            guarded,
            MAX_SHARE_BEFORE_ALLOCATION,
        ) else {
            return;
        };
        let is_late = |block: &&BlockId| structure.dominators.dominates(point, **block);
        self.renamed.reset(function.classes.len(), None);
        for &block in structure
            .order()
            .iter()
            .filter(|block| !is_late(block) && !tail.contains(block))
        {
            self.note_early_values(function, block);
        }
        if tail
            .iter()
            .any(|&block| self.reads_early_value(function, block))
        {
            return;
        }
        self.code.clear();
        for &block in structure.order().iter().filter(is_late) {
            self.rename(function, block, block == point);
        }
        self.code.extend_from_slice(function.code(point));
        function.set_code(point, &self.code);
    }

    /// A value that can be rematerialised needs no saved register, and so no new name.
    fn note_early_values(&mut self, function: &MachineFunction, block: BlockId) {
        let code = function
            .code(block)
            .iter()
            .filter(|&&it| !function.is_rematerializable(it));
        let results = code
            .flat_map(|&it| function.operands(it))
            .filter_map(|operand| operand.virtual_def());
        for early in results.chain(function.phis(block).iter().copied()) {
            self.renamed[early] = Some(early);
        }
    }

    fn reads_early_value(&self, function: &MachineFunction, block: BlockId) -> bool {
        let operands = function
            .code(block)
            .iter()
            .flat_map(|&it| function.operands(it));
        operands
            .filter_map(|operand| operand.virtual_use())
            .any(|used| self.renamed[used].is_some())
    }

    /// Makes `block` use the new registers. What precedes the first call of the save point keeps
    /// the old ones.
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
                    let late = self.late_register(function, used);
                    function.operands[pooled].set_register(late);
                }
            }
        }
        for edge in 0..function.blocks[block].successors.len() {
            for pooled in function.blocks[block].successors[edge].arguments.range() {
                function.phi_registers[pooled] =
                    self.late_register(function, function.phi_registers[pooled]);
            }
        }
    }

    /// The register for `old` after the save point. The copy to it is made when it is first needed.
    fn late_register(&mut self, function: &mut MachineFunction, old: Virtual) -> Virtual {
        if self.renamed[old] == Some(old) {
            let new = function.classes.push(function.classes[old]);
            let operands = [Operand::defined(new), Operand::used(old)];
            self.code.push(function.build(
                MachineOpcode::COPY,
                Effects::FRAME_SETUP,
                &operands,
                Default::default(),
            ));
            self.renamed[old] = Some(new);
        }
        self.renamed[old].unwrap_or(old)
    }

    /// Chooses the save point, and copies its tail. It runs after allocation.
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
        let Some((point, tail)) = find(
            function,
            structure,
            context,
            guarded,
            MAX_SHARE_AFTER_ALLOCATION,
        ) else {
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
