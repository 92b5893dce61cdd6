//! Turns the code of a sample, whose registers have their places, into a template.

use rcc_ir::{BlockId, Location, SlotId, Span};

use super::Line;
use super::holes::Holes;
use crate::direct::sample::Sample;
use crate::direct::template::{Block, Patch, Port, Template};
use crate::machine::{
    Class, Effects, Instruction, JumpTable, MachineOpcode, Operand, Reference, Register,
    RegisterSet, Role, SlotKind, Successor, Virtual,
};

struct Shelver<'a> {
    sample: &'a Sample,
    line: &'a Line,
    holes: Holes,
    /// The number in the template of each block of the sample.
    numbers: Vec<BlockId>,
    template: Template,
}

pub fn shelve(sample: &Sample, line: &Line, holes: Holes) -> Option<Template> {
    let mut numbers = vec![BlockId::ENTRY; sample.machine.blocks.len()];
    let own_blocks = line.blocks.iter().map(|(block, _)| block.0);
    for (block, number) in own_blocks.chain(sample.exits.clone()).zip(0..) {
        numbers[block as usize] = BlockId(number);
    }
    let template = Template {
        has_calls: sample.machine.frame.has_calls,
        outgoing_bytes: sample.machine.frame.outgoing_bytes,
        instructions: Vec::with_capacity(line.code.len()),
        ..Template::default()
    };
    let mut shelver = Shelver {
        sample,
        line,
        holes,
        numbers,
        template,
    };
    shelver.add_blocks()?;
    shelver.add_ports();
    shelver.add_jump_tables();
    shelver.has_all_stand_ins().then_some(shelver.template)
}

impl Shelver<'_> {
    fn add_ports(&mut self) {
        let Self {
            sample,
            line,
            holes,
            template,
            ..
        } = self;
        let classes = &sample.machine.classes;
        let place = |register: Virtual| holes.place(register.into());
        let given_out = || line.outputs.iter().map(|&(output, _)| place(output));
        let port = |register: Register, class| Port {
            register,
            class,
            token: 0,
            is_taken: register.as_virtual().is_some_and(|hole| {
                holes.all[hole].is_written || given_out().any(|it| it == register)
            }),
            is_result: given_out().next() == Some(register),
        };
        let inputs = line.inputs.iter().zip(&sample.inputs);
        template.inputs = inputs
            .map(|(&input, &token)| Port {
                token,
                ..port(place(input), classes[input])
            })
            .collect();
        let temporaries = holes.all.iter().skip(holes.input_count);
        template.temporaries = temporaries
            .map(|(number, hole)| port(number.into(), hole.class))
            .collect();
        let outputs = line.outputs.iter();
        template.outputs = outputs
            .map(|&(output, phi)| port(place(output), classes[phi]))
            .collect();
    }

    fn number(&self, block: BlockId) -> BlockId {
        self.numbers[block.0 as usize]
    }

    fn add_jump_tables(&mut self) {
        let renumber = |table: &JumpTable| JumpTable {
            owner: self.number(table.owner),
            targets: table
                .targets
                .iter()
                .map(|&target| self.number(target))
                .collect(),
        };
        self.template.jump_tables = self
            .sample
            .machine
            .jump_tables
            .iter()
            .map(renumber)
            .collect();
    }

    fn add_blocks(&mut self) -> Option<()> {
        let mut done = 0;
        for &(block, end) in &self.line.blocks {
            let start = self.template.instructions.len();
            for &instruction in &self.line.code[done..end] {
                self.add_instruction(instruction)?;
            }
            done = end;
            let edges = &self.sample.machine.blocks[block].successors;
            if edges.is_empty() && self.line.blocks.len() == 1 {
                break;
            }
            let renumber = |edge: &Successor| Successor {
                target: self.number(edge.target),
                arguments: Span::default(),
                ..*edge
            };
            let block = Block {
                instructions: Span::new(start, self.template.instructions.len()),
                successors: edges.iter().map(renumber).collect(),
            };
            self.template.blocks.push(block);
        }
        Some(())
    }

    fn add_instruction(&mut self, instruction: Instruction) -> Option<()> {
        let machine = &self.sample.machine;
        if let Some((to, from)) = machine.as_copy(instruction) {
            return self.add_copy([to, from], instruction.location);
        }
        let operands = machine.operands(instruction);
        // A tied use is brought to the register of its definition.
        let tied = |operand: &Operand| match *operand {
            Operand::Register(used, role @ Role::Tied(partner)) => {
                Some((operands[usize::from(partner)].register()?, used, role))
            }
            _ => None,
        };
        for (defined, used, _) in operands.iter().filter_map(tied) {
            self.add_copy([defined, used], instruction.location)?;
        }
        if instruction.opcode == MachineOpcode::UNDEFINED {
            return Some(());
        }
        let untied = |operand: &Operand| {
            tied(operand).map_or(*operand, |(defined, _, role)| {
                Operand::Register(defined, role)
            })
        };
        self.push(instruction, operands.iter().map(untied))
    }

    /// Takes two registers of the sample, and adds nothing if they have the same place.
    fn add_copy(
        &mut self,
        registers @ [to, from]: [Register; 2],
        location: Location,
    ) -> Option<()> {
        if self.holes.place(to) == self.holes.place(from) {
            self.name(self.holes.place(to));
            return Some(());
        }
        let class = |it: &Register| Some(self.sample.machine.classes[it.as_virtual()?]);
        let bytes = registers
            .iter()
            .filter_map(class)
            .reduce(Class::narrower)?
            .bytes;
        let copy = Instruction {
            opcode: MachineOpcode::COPY,
            effects: Effects::empty(),
            operands: Span::default(),
            location,
        };
        let operands = [
            Operand::defined(to),
            Operand::used(from),
            Operand::Immediate(bytes.into()),
        ];
        self.push(copy, operands.into_iter())
    }

    fn push(
        &mut self,
        model: Instruction,
        operands: impl ExactSizeIterator<Item = Operand>,
    ) -> Option<()> {
        let start = self.template.operands.len();
        self.template.operands.reserve(operands.len());
        for operand in operands {
            let operand = self.translate(operand)?;
            self.template.operands.push(operand);
        }
        let operands = Span::new(start, self.template.operands.len());
        self.template
            .instructions
            .push(Instruction { operands, ..model });
        Some(())
    }

    fn name(&mut self, register: Register) {
        self.template.named |= RegisterSet::single(register);
        self.template.destroyed |= RegisterSet::single(register);
    }

    /// Gives the next operand of the template, and notes how an instance changes it.
    fn translate(&mut self, mut operand: Operand) -> Option<Operand> {
        let position = self.template.operands.len() as u32;
        let patch = match &mut operand {
            Operand::None => None,
            Operand::Register(register, _) => {
                *register = self.holes.place(*register);
                self.name(*register);
                let hole = register.as_virtual().map(|hole| (position, hole.0 as u8));
                self.template.holes.extend(hole);
                None
            }
            // The stand-in is erased, so that the understudy's template can be equal.
            Operand::Immediate(number) => self.number_patch(*number).inspect(|_| *number = 0),
            Operand::Block(block) => Some(Patch::Block(self.number(*block))),
            Operand::Slot(slot) => Some(self.slot_patch(*slot)?),
            Operand::Address { reference, .. } => self.reference_patch(*reference),
            Operand::Clobbers(set) => {
                let registers = self.sample.machine.clobber_sets[*set];
                self.template.destroyed |= registers;
                Some(Patch::Clobbers(registers))
            }
        };
        self.template
            .patches
            .extend(patch.map(|patch| (position, patch)));
        Some(operand)
    }

    /// Gives None unless `number` comes from a stand-in.
    fn number_patch(&self, number: i64) -> Option<Patch> {
        let mut stand_ins = self.sample.stand_ins.iter();
        let stand_in = stand_ins.find(|it| it.traces.contains(&number.wrapping_abs()))?;
        Some(Patch::Number {
            token: stand_in.token,
            sign: number.signum() as i8,
            addend: (number - number.signum() * stand_in.number) as i8,
        })
    }

    /// Code that has taken a stand-in apart would be right for that number alone.
    fn has_all_stand_ins(&self) -> bool {
        self.sample.stand_ins.iter().all(|stand_in| {
            let mut patches = self.template.patches.iter();
            patches.any(
                |(_, it)| matches!(*it, Patch::Number { token, .. } if token == stand_in.token),
            )
        })
    }

    /// Gives None for a slot that the code has made for itself.
    fn slot_patch(&self, slot: SlotId) -> Option<Patch> {
        match self.sample.machine.frame.slots[slot].kind {
            SlotKind::Incoming(0) => Some(Patch::IncomingSlot),
            _ => self
                .sample
                .slots
                .get(slot.0 as usize)
                .copied()
                .map(Patch::Slot),
        }
    }

    fn reference_patch(&self, reference: Reference) -> Option<Patch> {
        let machine = &self.sample.machine;
        Some(match reference {
            Reference::Symbol(symbol) => {
                let (_, token) = self.sample.symbol.filter(|&(bound, _)| bound == symbol)?;
                Patch::Symbol(token)
            }
            Reference::Runtime(name) => Patch::Runtime(machine.runtime_names[name as usize]),
            Reference::Constant(position) => {
                Patch::Constant(machine.constants[position as usize].into())
            }
            Reference::JumpTable(table) => Patch::JumpTable(table),
        })
    }
}
