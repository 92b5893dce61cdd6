//! Copies the code of a template to the function, with its holes filled and its tokens bound.

use rcc_ir::{BlockId, SlotId, Span, SymbolId};

use super::Walk;
use super::operands::Filling;
use super::template::{Patch, Template};
use crate::machine::{
    Class, FrameSlot, Instruction, JumpTable, MachineBlock, MachineOpcode, Operand, PoolConstant,
    Reference, Successor,
};

impl Walk<'_> {
    /// The bindings of the template's tokens start at `base`.
    #[inline(always)]
    pub(super) fn instantiate(
        &mut self,
        template: &Template,
        base: usize,
        filling: &Filling,
    ) -> Option<()> {
        let first_operand = self.machine.operands.len();
        self.machine.operands.extend_from_slice(&template.operands);
        let operands = &mut self.machine.operands[first_operand..];
        for &(position, hole) in &template.holes {
            operands[position as usize].set_register(filling.of_hole(hole));
        }
        for (position, patch) in &template.patches {
            self.patch(first_operand + *position as usize, patch, template, base);
        }
        let first_instruction = self.machine.instructions.len();
        for model in &template.instructions {
            let Span { start, end } = model.operands;
            let mut instruction = Instruction {
                operands: Span::new(first_operand + start as usize, first_operand + end as usize),
                location: self.buffers.bindings[base + model.location.0 as usize].location,
                ..*model
            };
            if model.opcode == MachineOpcode::COPY {
                instruction = self.lower_copy(instruction);
            }
            self.machine.instructions.push(instruction);
        }
        if !template.blocks.is_empty() {
            self.add_blocks(template, first_instruction)?;
        }
        Some(())
    }

    /// Cuts the code from `first_instruction` on into blocks, and leaves the last one open.
    fn add_blocks(&mut self, template: &Template, first_instruction: usize) -> Option<()> {
        for JumpTable { owner, targets } in &template.jump_tables {
            let table = JumpTable {
                owner: self.block_for(*owner, template),
                targets: targets
                    .iter()
                    .map(|&target| self.block_for(target, template))
                    .collect(),
            };
            self.machine.jump_tables.push(table);
        }
        let second = self.machine.blocks.len();
        let numbering = Numbering::new(self, template);
        self.machine
            .blocks
            .raw
            .resize_with(second + template.blocks.len() - 1, MachineBlock::default);
        for (number, block) in (0..).map(BlockId).zip(&template.blocks) {
            if number != BlockId::ENTRY {
                let start = first_instruction + block.instructions.start as usize;
                self.begin_machine_block(numbering.block(number), start);
            }
            for edge in &block.successors {
                self.add_successor(Successor {
                    target: numbering.block(edge.target),
                    ..*edge
                })?;
            }
        }
        Some(())
    }

    /// The block of the function for one of a template whose own blocks are yet to be added.
    fn block_for(&self, block: BlockId, template: &Template) -> BlockId {
        Numbering::new(self, template).block(block)
    }

    #[cold]
    fn lower_copy(&mut self, copy: Instruction) -> Instruction {
        let [
            Operand::Register(to, _),
            Operand::Register(from, _),
            Operand::Immediate(bytes),
        ] = *self.machine.operands(copy)
        else {
            unreachable!("a template's copy has two registers and a size")
        };
        let class = Class {
            bank: self.file.bank_of(to),
            bytes: bytes as u8,
        };
        Instruction {
            location: copy.location,
            ..self.context.target.copy(self.machine, class, to, from)
        }
    }

    #[inline(always)]
    fn patch(&mut self, position: usize, patch: &Patch, template: &Template, base: usize) {
        let meaning = |token: u32| self.buffers.bindings[base + token as usize].meaning;
        let referring = |mut operand: Operand, new: Reference| {
            if let Operand::Address { reference, .. } = &mut operand {
                *reference = new;
            }
            operand
        };
        let model = self.machine.operands[position];
        self.machine.operands[position] = match *patch {
            Patch::Slot(token) => Operand::Slot(SlotId(meaning(token))),
            Patch::IncomingSlot => Operand::Slot(self.incoming_slot()),
            Patch::Number {
                token,
                sign,
                addend,
            } => {
                Operand::Immediate(i64::from(sign) * i64::from(meaning(token)) + i64::from(addend))
            }
            Patch::Symbol(token) => referring(model, Reference::Symbol(SymbolId(meaning(token)))),
            Patch::Block(block) => Operand::Block(self.block_for(block, template)),
            Patch::JumpTable(table) => {
                let first = self.machine.jump_tables.len() as u32;
                referring(model, Reference::JumpTable(first + table))
            }
            Patch::Clobbers(registers) => self.machine.clobbers(registers),
            Patch::Runtime(name) => referring(model, self.machine.runtime(name)),
            Patch::Constant(ref constant) => referring(model, self.pooled(constant)),
        };
    }

    #[cold]
    fn incoming_slot(&mut self) -> SlotId {
        *self
            .incoming
            .get_or_insert_with(|| self.machine.frame.slots.push(FrameSlot::INCOMING))
    }

    #[cold]
    fn pooled(&mut self, constant: &PoolConstant) -> Reference {
        let constants = &mut self.machine.constants;
        Reference::Constant(*self.buffers.pool.entry(*constant).or_insert_with(|| {
            constants.push(*constant);
            constants.len() as u32 - 1
        }))
    }
}

/// How the blocks of a template become those of the function.
struct Numbering<'a> {
    /// The template's first block goes on with this one.
    current: BlockId,
    second: u32,
    own_count: u32,
    exits: &'a [rcc_ir::Edge],
}

impl<'a> Numbering<'a> {
    #[inline]
    fn new(walk: &Walk<'a>, template: &Template) -> Self {
        Self {
            current: walk.machine_block,
            second: walk.machine.blocks.len() as u32,
            own_count: template.blocks.len() as u32,
            exits: walk.function.successors(walk.block),
        }
    }

    #[inline]
    fn block(&self, BlockId(number): BlockId) -> BlockId {
        match number.checked_sub(self.own_count) {
            Some(exit) => self.exits[exit as usize].target,
            None if number == 0 => self.current,
            None => BlockId(self.second + number - 1),
        }
    }
}
