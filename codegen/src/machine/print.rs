//! Machine IR as text, for dumps and for the verifiers' messages.

use std::fmt::{Result, Write};

use rcc_ir::{BlockId, EdgeKind};

use super::{Bank, Instruction, MachineFunction, Modifier, Operand, Reference, Register, RegisterSet, Role, Virtual};
use crate::Context;

pub fn print(function: &MachineFunction, context: &Context) -> String {
    let mut printer = Printer { function, context, text: String::new() };
    let _ = printer.function();
    printer.text
}

pub fn print_instruction(function: &MachineFunction, instruction: Instruction, context: &Context) -> String {
    let mut printer = Printer { function, context, text: String::new() };
    let _ = printer.instruction(instruction);
    printer.text
}

struct Printer<'a> {
    function: &'a MachineFunction,
    context: &'a Context<'a>,
    text: String,
}

impl Printer<'_> {
    fn function(&mut self) -> Result {
        let function = self.function;
        self.text.push_str("machine function ");
        self.reference(Reference::Symbol(function.symbol))?;
        self.register_set(function.live_in)?;
        self.text.push('\n');
        for (id, slot) in function.frame.slots.iter() {
            writeln!(self.text, "  slot{}: {:?}, {} bytes, align {}", id.0, slot.kind, slot.size, slot.alignment)?;
        }
        for (position, constant) in function.constants.iter().enumerate() {
            writeln!(self.text, "  constant{position}: {:x?}, {} bytes", constant.bits, constant.bytes)?;
        }
        for (position, table) in function.jump_tables.iter().enumerate() {
            write!(self.text, "  table{position} of b{}:", table.owner.0)?;
            table.targets.iter().try_for_each(|target| write!(self.text, " b{}", target.0))?;
            self.text.push('\n');
        }
        function.layout.iter().try_for_each(|&block| self.block(block))
    }

    fn block(&mut self, id: BlockId) -> Result {
        let function = self.function;
        let block = &function.blocks[id];
        write!(self.text, "b{}", id.0)?;
        self.virtual_list(function.phis(id), Role::Def)?;
        if let Some(label) = block.label {
            self.text.push_str(" label ");
            self.reference(Reference::Symbol(label))?;
        }
        if block.alignment_log2 > 0 {
            write!(self.text, " align {}", 1 << block.alignment_log2)?;
        }
        self.text.push_str(":\n");
        for &instruction in function.code(id) {
            self.text.push_str("    ");
            self.instruction(instruction)?;
            self.text.push('\n');
        }
        for edge in &block.successors {
            write!(self.text, "    -> b{}", edge.target.0)?;
            self.virtual_list(function.arguments(edge), Role::Use)?;
            if edge.kind != EdgeKind::Normal {
                write!(self.text, " {:?}", edge.kind)?;
            }
            writeln!(self.text, " {:.1}%", edge.probability * 100.0)?;
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: Instruction) -> Result {
        let description = &self.context.target.descriptions()[usize::from(instruction.opcode.0)];
        self.text.push_str(description.name);
        for (position, &operand) in self.function.operands(instruction).iter().enumerate() {
            self.text.push_str(if position == 0 { " " } else { ", " });
            self.operand(operand)?;
        }
        let changed = instruction.effects ^ description.effects;
        changed.iter_names().try_for_each(|(name, effect)| {
            write!(self.text, " {}{name}", if instruction.has(effect) { '+' } else { '-' })
        })
    }

    fn operand(&mut self, operand: Operand) -> Result {
        match operand {
            Operand::None => self.text.write_char('_'),
            Operand::Register(register, role) => self.register(register, role),
            Operand::Immediate(value) => write!(self.text, "{value}"),
            Operand::Block(block) => write!(self.text, "b{}", block.0),
            Operand::Slot(slot) => write!(self.text, "slot{}", slot.0),
            Operand::Address { reference, modifier, addend } => {
                self.reference(reference)?;
                if modifier != Modifier::Direct {
                    write!(self.text, ":{modifier:?}")?;
                }
                if addend == 0 { Ok(()) } else { write!(self.text, "{addend:+}") }
            }
            Operand::Clobbers(registers) => write!(self.text, "clobbers {:#x}", registers.0),
        }
    }

    fn register(&mut self, register: Register, role: Role) -> Result {
        match role {
            Role::Use => {}
            Role::Tied(position) => write!(self.text, "tied{position} ")?,
            Role::Def => self.text.push_str("def "),
            Role::EarlyDef => self.text.push_str("early "),
        }
        let Some(register) = register.as_virtual() else {
            return match self.context.target.registers().names.get(register.0 as usize) {
                Some(name) => write!(self.text, "${name}"),
                None => write!(self.text, "${}", register.0),
            };
        };
        write!(self.text, "%{}", register.0)?;
        match self.function.classes.raw.get(register.0 as usize) {
            Some(class) if role.is_def() => {
                write!(self.text, ":{}{}", if class.bank == Bank::Integer { 'i' } else { 'v' }, class.bytes)
            }
            _ => Ok(()),
        }
    }

    fn virtual_list(&mut self, registers: &[Virtual], role: Role) -> Result {
        self.register_list(registers.iter().map(|&register| register.into()), role)
    }

    fn register_set(&mut self, registers: RegisterSet) -> Result {
        self.register_list(registers.iter(), Role::Use)
    }

    /// In parentheses, unless there are none.
    fn register_list(&mut self, registers: impl Iterator<Item = Register>, role: Role) -> Result {
        let mut is_open = false;
        for register in registers {
            self.text.push_str(if std::mem::replace(&mut is_open, true) { ", " } else { "(" });
            self.register(register, role)?;
        }
        if is_open { self.text.write_char(')') } else { Ok(()) }
    }

    fn reference(&mut self, reference: Reference) -> Result {
        match reference {
            Reference::Symbol(symbol) => {
                write!(self.text, "@{}", String::from_utf8_lossy(&self.context.module.symbols[symbol].name))
            }
            Reference::Runtime(position) => write!(self.text, "@{}", self.function.runtime_names[position as usize]),
            Reference::Constant(position) => write!(self.text, "constant{position}"),
            Reference::JumpTable(position) => write!(self.text, "table{position}"),
        }
    }
}
