//! Adds the code of a sample to the library, in the form that [`Library::code`] describes.

use rcc_ir::{BlockId, Location, SlotId, Span, SymbolId};
use rustc_hash::FxHashMap;

use super::Line;
use super::holes::Holes;
use crate::direct::library::{INCOMING, Library, Port, Template};
use crate::direct::sample::Sample;
use crate::machine::{
    Class, Effects, Instruction, JumpTable, MachineBlock, MachineFunction, MachineOpcode, Operand,
    Reference, Register, RegisterSet, Role, SlotKind, Successor, Virtual,
};

struct Shelver<'a> {
    sample: &'a Sample,
    line: &'a Line,
    holes: Holes,
    code: &'a mut MachineFunction,
    /// The number in the template of each of the sample's own blocks.
    numbers: FxHashMap<BlockId, BlockId>,
    named: RegisterSet,
    clobbered: RegisterSet,
}

pub fn shelve(
    sample: &Sample,
    line: &Line,
    holes: Holes,
    library: &mut Library,
) -> Option<Template> {
    let own_blocks = line.blocks.iter().map(|&(block, _)| block);
    let mut shelver = Shelver {
        sample,
        line,
        holes,
        code: &mut library.code,
        numbers: own_blocks.zip((0..).map(BlockId)).collect(),
        named: RegisterSet::EMPTY,
        clobbered: RegisterSet::EMPTY,
    };
    let blocks = shelver.add_blocks()?;
    let [inputs, temporaries, outputs] = shelver.add_ports(&mut library.ports);
    Some(Template {
        inputs,
        temporaries,
        outputs,
        blocks,
        jump_tables: shelver.add_jump_tables(),
        named: shelver.named,
        destroyed: shelver.named | shelver.clobbered,
        has_calls: sample.machine.frame.has_calls,
        outgoing_bytes: sample.machine.frame.outgoing_bytes,
    })
}

impl Shelver<'_> {
    fn add_ports(&self, ports: &mut Vec<Port>) -> [Span; 3] {
        let Self {
            sample,
            line,
            holes,
            ..
        } = self;
        let classes = &sample.machine.classes;
        let place = |register: Virtual| holes.place(register.into());
        let given_out: Vec<_> = line
            .outputs
            .iter()
            .map(|&(output, _)| place(output))
            .collect();
        let port = |register: Register, class| Port {
            register,
            class,
            token: 0,
            is_taken: given_out.contains(&register)
                || register
                    .as_virtual()
                    .is_some_and(|hole| holes.all[hole].is_written),
            is_result: given_out.first() == Some(&register),
        };
        let inputs = line.inputs.iter().zip(&sample.inputs);
        let inputs = inputs.map(|(&input, &token)| Port {
            token,
            ..port(place(input), classes[input])
        });
        let temporaries = holes.all.iter().skip(holes.input_count);
        let temporaries = temporaries.map(|(number, hole)| port(number.into(), hole.class));
        let outputs = line
            .outputs
            .iter()
            .map(|&(output, phi)| port(place(output), classes[phi]));
        [
            Span::append(ports, inputs),
            Span::append(ports, temporaries),
            Span::append(ports, outputs),
        ]
    }

    fn number(&self, block: BlockId) -> BlockId {
        let exit = || BlockId(self.numbers.len() as u32 + block.0 - self.sample.exits.start);
        self.numbers.get(&block).copied().unwrap_or_else(exit)
    }

    fn add_jump_tables(&mut self) -> Span {
        let renumber = |table: &JumpTable| JumpTable {
            owner: self.number(table.owner),
            targets: table
                .targets
                .iter()
                .map(|&target| self.number(target))
                .collect(),
        };
        let tables: Vec<_> = self
            .sample
            .machine
            .jump_tables
            .iter()
            .map(renumber)
            .collect();
        Span::append(&mut self.code.jump_tables, tables)
    }

    fn add_blocks(&mut self) -> Option<Span> {
        let first = self.code.blocks.len();
        let mut done = 0;
        for &(block, end) in &self.line.blocks {
            let start = self.code.instructions.len();
            for &instruction in &self.line.code[done..end] {
                self.add_instruction(instruction)?;
            }
            done = end;
            let edges = self.sample.machine.blocks[block].successors.iter();
            let renumber = |edge: &Successor| Successor {
                target: self.number(edge.target),
                arguments: Span::default(),
                ..*edge
            };
            let block = MachineBlock {
                instructions: Span::new(start, self.code.instructions.len()),
                successors: edges.map(renumber).collect(),
                ..MachineBlock::default()
            };
            self.code.blocks.push(block);
        }
        Some(Span::new(first, self.code.blocks.len()))
    }

    fn add_instruction(&mut self, instruction: Instruction) -> Option<()> {
        let machine = &self.sample.machine;
        let mut operands = Vec::new();
        for &operand in machine.operands(instruction) {
            operands.push(self.translate(operand)?);
        }
        if let Some((to, from)) = machine.as_copy(instruction) {
            self.add_copy([to, from], instruction.location)?;
        } else if instruction.opcode != MachineOpcode::UNDEFINED {
            self.meet_ties(instruction, &mut operands)?;
            let Instruction {
                opcode,
                effects,
                location,
                ..
            } = instruction;
            let instruction = self.code.build(opcode, effects, &operands, location);
            self.code.instructions.push(instruction);
        }
        Some(())
    }

    /// Brings each tied use of `instruction` to the register of its definition.
    fn meet_ties(&mut self, instruction: Instruction, translated: &mut [Operand]) -> Option<()> {
        let operands = self.sample.machine.operands(instruction);
        for (position, operand) in operands.iter().enumerate() {
            if let Operand::Register(used, Role::Tied(partner)) = *operand {
                let defined = operands[usize::from(partner)].register()?;
                self.add_copy([defined, used], instruction.location)?;
                translated[position].set_register(self.holes.place(defined));
            }
        }
        Some(())
    }

    /// Takes two registers of the sample, and adds nothing if they have the same place.
    fn add_copy(&mut self, registers: [Register; 2], location: Location) -> Option<()> {
        let [to, from] = registers.map(|register| self.holes.place(register));
        if to != from {
            let classes = registers
                .iter()
                .filter_map(|it| Some(self.sample.machine.classes[it.as_virtual()?]));
            let bytes = classes.reduce(Class::narrower)?.bytes;
            let operands = [
                Operand::defined(to),
                Operand::used(from),
                Operand::Immediate(bytes.into()),
            ];
            let copy = self
                .code
                .build(MachineOpcode::COPY, Effects::empty(), &operands, location);
            self.code.instructions.push(copy);
        }
        Some(())
    }

    fn translate(&mut self, operand: Operand) -> Option<Operand> {
        Some(match operand {
            Operand::None | Operand::Immediate(_) => operand,
            Operand::Register(register, role) => {
                self.named |= RegisterSet::single(register);
                Operand::Register(self.holes.place(register), role)
            }
            Operand::Block(block) => Operand::Block(self.number(block)),
            Operand::Slot(slot) => Operand::Slot(self.translate_slot(slot)?),
            Operand::Address {
                modifier,
                addend,
                reference,
            } => Operand::Address {
                modifier,
                addend,
                reference: self.translate_reference(reference),
            },
            Operand::Clobbers(set) => {
                let registers = self.sample.machine.clobber_sets[set];
                self.clobbered |= registers;
                self.code.clobbers(registers)
            }
        })
    }

    /// Gives None for a slot that the code has made for itself.
    fn translate_slot(&self, slot: SlotId) -> Option<SlotId> {
        match self.sample.machine.frame.slots[slot].kind {
            SlotKind::Incoming(0) => Some(INCOMING),
            _ => self.sample.slots.get(slot.0 as usize).copied().map(SlotId),
        }
    }

    fn translate_reference(&mut self, reference: Reference) -> Reference {
        let machine = &self.sample.machine;
        match (reference, self.sample.symbol) {
            (Reference::Symbol(symbol), Some((bound, token))) if symbol == bound => {
                Reference::Symbol(SymbolId(Library::BOUND | token))
            }
            (Reference::Runtime(name), _) => {
                self.code.runtime(machine.runtime_names[name as usize])
            }
            (Reference::Constant(constant), _) => {
                self.code
                    .constants
                    .push(machine.constants[constant as usize]);
                Reference::Constant(self.code.constants.len() as u32 - 1)
            }
            _ => reference,
        }
    }
}
