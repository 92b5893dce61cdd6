//! Copies the code of a template to the function, with its holes filled and its tokens bound.

use rcc_ir::{BlockId, SlotId, Span};

use super::Walk;
use super::library::{INCOMING, Library, Template, TemplateId};
use super::operands::Filling;
use crate::machine::{
    Class, FrameSlot, Instruction, JumpTable, MachineBlock, MachineOpcode, Operand, Reference,
    Successor,
};

/// How the numbers in a template become those of the function.
#[derive(Clone, Copy)]
struct Numbering {
    /// The position of the template's first binding.
    bindings: usize,
    block_count: u32,
    /// The block for the template's second. Its first goes on with the current one.
    second_block: u32,
    first_table: u32,
}

impl Walk<'_> {
    #[inline]
    pub(super) fn instantiate(
        &mut self,
        id: TemplateId,
        bindings: usize,
        filling: &Filling,
    ) -> Option<()> {
        let template = &self.library.templates[id];
        let frame = &mut self.machine.frame;
        frame.has_calls |= template.has_calls;
        frame.outgoing_bytes = frame.outgoing_bytes.max(template.outgoing_bytes);
        let numbering = Numbering {
            bindings,
            block_count: template.blocks.len() as u32,
            second_block: self.machine.blocks.len() as u32,
            first_table: self.machine.jump_tables.len() as u32,
        };
        let first = &self.library.code.blocks[BlockId(template.blocks.start)];
        if !first.successors.is_empty() {
            return self.instantiate_blocks(*template, &numbering, filling);
        }
        self.copy_code(first.instructions, &numbering, filling);
        Some(())
    }

    /// Leaves the template's last block open.
    fn instantiate_blocks(
        &mut self,
        template: Template,
        numbering: &Numbering,
        filling: &Filling,
    ) -> Option<()> {
        let block_count = self.machine.blocks.len() + template.blocks.len() - 1;
        self.machine
            .blocks
            .raw
            .resize_with(block_count, MachineBlock::default);
        for position in template.jump_tables.range() {
            let JumpTable { owner, targets } = &self.library.code.jump_tables[position];
            let table = JumpTable {
                owner: self.block_for(*owner, numbering),
                targets: targets
                    .iter()
                    .map(|&target| self.block_for(target, numbering))
                    .collect(),
            };
            self.machine.jump_tables.push(table);
        }
        for (number, block) in (0..).zip((template.blocks.start..template.blocks.end).map(BlockId))
        {
            if number > 0 {
                self.begin_machine_block(self.block_for(BlockId(number), numbering));
            }
            self.copy_code(
                self.library.code.blocks[block].instructions,
                numbering,
                filling,
            );
            for position in 0..self.library.code.blocks[block].successors.len() {
                let edge = self.library.code.blocks[block].successors[position];
                let target = self.block_for(edge.target, numbering);
                self.add_successor(Successor { target, ..edge })?;
            }
        }
        Some(())
    }

    fn block_for(&self, BlockId(number): BlockId, numbering: &Numbering) -> BlockId {
        match number.checked_sub(numbering.block_count) {
            Some(exit) => self.function.successors(self.block)[exit as usize].target,
            None if number == 0 => self.machine_block(),
            None => BlockId(numbering.second_block + number - 1),
        }
    }

    #[inline(always)]
    fn copy_code(&mut self, code: Span, numbering: &Numbering, filling: &Filling) {
        for position in code.range() {
            let model = self.library.code.instructions[position];
            let start = self.machine.operands.len();
            self.machine
                .operands
                .extend_from_slice(self.library.code.operands(model));
            let operands = Span::new(start, self.machine.operands.len());
            for position in operands.range() {
                match &mut self.machine.operands[position] {
                    Operand::None | Operand::Immediate(_) => {}
                    Operand::Register(register, _) => *register = filling.get(*register),
                    &mut other => self.machine.operands[position] = self.bind(other, numbering),
                }
            }
            let mut instruction = Instruction { operands, ..model };
            if model.opcode == MachineOpcode::COPY {
                instruction = self.lower_copy(start);
            }
            instruction.location =
                self.buffers.bindings[numbering.bindings + model.location.0 as usize].location;
            self.machine.instructions.push(instruction);
        }
    }

    /// Replaces the operands of a `COPY`, which lie at `start` and are the last in the pool.
    fn lower_copy(&mut self, start: usize) -> Instruction {
        let [
            Operand::Register(to, _),
            Operand::Register(from, _),
            Operand::Immediate(bytes),
        ] = self.machine.operands[start..]
        else {
            unreachable!("a template's copy has two registers and a size")
        };
        self.machine.operands.truncate(start);
        let class = Class {
            bank: self.file.bank_of(to),
            bytes: bytes as u8,
        };
        self.context.target.copy(self.machine, class, to, from)
    }

    #[inline(always)]
    fn bind(&mut self, operand: Operand, numbering: &Numbering) -> Operand {
        match operand {
            Operand::Slot(INCOMING) => Operand::Slot(self.incoming_slot()),
            Operand::Slot(SlotId(token)) => Operand::Slot(self.bound_node(token, numbering).slot()),
            Operand::Block(block) => Operand::Block(self.block_for(block, numbering)),
            Operand::Clobbers(set) => self.machine.clobbers(self.library.code.clobber_sets[set]),
            Operand::Address {
                modifier,
                addend,
                reference,
            } => Operand::Address {
                modifier,
                addend,
                reference: self.bind_reference(reference, numbering),
            },
            Operand::None | Operand::Immediate(_) | Operand::Register(..) => operand,
        }
    }

    #[inline]
    fn bound_node(&self, token: u32, numbering: &Numbering) -> &rcc_ir::Node {
        &self.function.nodes[self.buffers.bindings[numbering.bindings + token as usize].value]
    }

    #[cold]
    fn incoming_slot(&mut self) -> SlotId {
        *self
            .incoming
            .get_or_insert_with(|| self.machine.frame.slots.push(FrameSlot::INCOMING))
    }

    fn bind_reference(&mut self, reference: Reference, numbering: &Numbering) -> Reference {
        match reference {
            Reference::Symbol(symbol) if symbol.0 & Library::BOUND != 0 => Reference::Symbol(
                self.bound_node(symbol.0 & !Library::BOUND, numbering)
                    .symbol(),
            ),
            Reference::Symbol(_) => reference,
            Reference::Runtime(name) => self
                .machine
                .runtime(self.library.code.runtime_names[name as usize]),
            Reference::JumpTable(table) => Reference::JumpTable(numbering.first_table + table),
            Reference::Constant(position) => {
                let constant = self.library.code.constants[position as usize];
                let constants = &mut self.machine.constants;
                Reference::Constant(*self.buffers.pool.entry(constant).or_insert_with(|| {
                    constants.push(constant);
                    constants.len() as u32 - 1
                }))
            }
        }
    }
}
