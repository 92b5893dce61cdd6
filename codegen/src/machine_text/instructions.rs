//! The syntax of instructions: `results = OPCODE operands, debug-location N :: effects`.

use rcc_ir::Location;
use rcc_objwriter::UnwindStep;

use super::{Mark, Parsed, Parser, Printer, Syntax, Version, version1};
use crate::Context;
use crate::machine::{
    Effects, Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Register, Role,
    Virtual,
};

/// Prints one instruction without its location, for a message.
pub fn print_instruction(
    function: &MachineFunction,
    instruction: Instruction,
    context: &Context,
) -> String {
    let mut printer = Printer::new(function, context);
    printer.shows_locations = false;
    printer.instruction(instruction);
    printer.listing.text
}

const EFFECTS: [(Effects, &str); 16] = [
    (Effects::LOADS, "load"),
    (Effects::STORES, "store"),
    (Effects::ORDERED, "ordered"),
    (Effects::TRAPS, "trap"),
    (Effects::READS_FLAGS, "reads-flags"),
    (Effects::WRITES_FLAGS, "writes-flags"),
    (Effects::CALL, "call"),
    (Effects::TERMINATOR, "terminator"),
    (Effects::NO_FALL_THROUGH, "barrier"),
    (Effects::RETURN, "return"),
    (Effects::RELAXABLE, "relaxable"),
    (Effects::CHEAP, "cheap"),
    (Effects::FRAME_SETUP, "frame-setup"),
    (Effects::UNMERGEABLE, "nomerge"),
    (Effects::LISTED, "listed"),
    (Effects::CHECKED, "checked"),
];

const _: () = assert!(
    EFFECTS.len() == Effects::all().bits().count_ones() as usize,
    "each effect needs a name"
);

impl Printer<'_> {
    pub fn instruction(&mut self, instruction: Instruction) {
        let function = self.function;
        let description = &self.context.target.descriptions()[usize::from(instruction.opcode.0)];
        let operands = function.operands(instruction);
        let is_result =
            |operand: &&Operand| matches!(operand, Operand::Register(_, role) if role.is_def());
        let results = operands
            .iter()
            .take(description.roles.len())
            .take_while(is_result)
            .count();
        let print_operand = |printer: &mut Self, position: usize| {
            let is_implicit = position >= description.roles.len()
                && instruction.opcode != MachineOpcode::INLINE_ASSEMBLY;
            match operands[position] {
                Operand::Register(_, role) if is_implicit => printer.write(if role.is_def() {
                    "implicit-def "
                } else {
                    "implicit "
                }),
                Operand::Register(_, role) if role.is_def() && position >= results => {
                    printer.write("def ")
                }
                _ => printer,
            }
            .marked(
                Mark::Operand(instruction.operands.start + position as u32),
                |it| operands[position].print(it),
            );
        };
        self.separated(0..results, print_operand)
            .write(if results > 0 { " = " } else { "" })
            .write(description.name);
        match operands {
            &[Operand::Immediate(step)] if instruction.opcode == MachineOpcode::UNWIND => {
                self.write(" ").print(&function.unwind_steps[step as usize])
            }
            _ if results < operands.len() => self
                .write(" ")
                .separated(results..operands.len(), print_operand),
            _ => self,
        };
        if self.shows_locations && instruction.location != Location::NONE {
            self.write(if results < operands.len() { "," } else { "" });
            self.write(" debug-location ").print(&instruction.location);
        }
        self.effects(instruction.effects, description.effects);
    }

    /// Writes only the effects that differ from the row's.
    fn effects(&mut self, effects: Effects, usual: Effects) {
        self.write(if effects == usual { "" } else { " ::" });
        for (effect, name) in EFFECTS
            .into_iter()
            .filter(|&(effect, _)| (effects ^ usual).contains(effect))
        {
            self.write(if effects.contains(effect) { " +" } else { " -" })
                .write(name);
        }
    }

    pub fn definition(&mut self, register: Virtual) -> &mut Self {
        let class = self.function.classes[register];
        self.print(&register).write(":").print(&class)
    }
}

/// An instruction as the text states it, before its row is looked up.
#[derive(Clone)]
pub struct Statement<'a> {
    pub row: &'a str,
    /// The results come first.
    pub operands: Vec<Operand>,
    pub location: Location,
    /// The effects that it has although its row does not, and the other way round.
    pub added_effects: Effects,
    pub removed_effects: Effects,
    /// Where it starts in the text.
    pub offset: usize,
}

impl<'a> Parser<'a> {
    pub fn results(&mut self) -> Parsed<Vec<Operand>> {
        let mut results = Vec::new();
        if ["%", "$", "early-clobber"]
            .iter()
            .any(|start| self.sees(start))
        {
            self.separated(|parser| {
                parser
                    .register_operand(Role::Def)
                    .map(|result| results.push(result))
            })?;
            self.expect("=")?;
        }
        Ok(results)
    }

    /// Reads what follows the results of the instruction at `offset`, and appends it to `code`.
    pub fn statement(
        &mut self,
        results: Vec<Operand>,
        offset: usize,
        code: &mut Vec<Statement<'a>>,
    ) -> Parsed {
        let row = str::from_utf8(self.word()).expect("a word is ASCII");
        let conversion = match self.names.version {
            Version::One => version1::row_conversion(row),
            Version::Two => None,
        };
        let opcode = match conversion {
            Some(_) => None,
            None => Some(self.opcode(row)?),
        };
        let mut statement = Statement {
            row,
            operands: results,
            location: Location::NONE,
            added_effects: Effects::empty(),
            removed_effects: Effects::empty(),
            offset,
        };
        let has_operands = if opcode == Some(MachineOpcode::UNWIND) {
            statement.operands.push(self.unwind_step()?);
            self.eat(",")
        } else {
            !self.at_end_of_line() && !self.sees("::")
        };
        if has_operands {
            self.operands(&mut statement)?;
        }
        self.effects(&mut statement)?;
        self.token = offset;
        match conversion {
            Some(convert) => convert(self, statement, code)?,
            None => code.push(statement),
        }
        Ok(())
    }

    fn opcode(&self, row: &str) -> Parsed<MachineOpcode> {
        match self.names.opcodes.get(row) {
            Some(&opcode) => Ok(opcode),
            None => self.fail("expected an instruction of the target"),
        }
    }

    pub fn build(&mut self, statement: &Statement) -> Parsed<Instruction> {
        self.token = statement.offset;
        let opcode = self.opcode(statement.row)?;
        let usual = self.context.target.descriptions()[usize::from(opcode.0)].effects;
        let effects = (usual | statement.added_effects) - statement.removed_effects;
        let function = &mut *self.function;
        Ok(function.build(opcode, effects, &statement.operands, statement.location))
    }

    /// Adds a step to the function's table, and returns the operand that names it.
    fn unwind_step(&mut self) -> Parsed<Operand> {
        let step: UnwindStep = self.parse()?;
        let steps = &mut self.function.unwind_steps;
        steps.push(step);
        Ok(Operand::Immediate(steps.len() as i64 - 1))
    }

    fn operands(&mut self, statement: &mut Statement) -> Parsed {
        self.separated(|parser| {
            if parser.eat_word("debug-location") {
                statement.location = parser.parse()?;
            } else {
                statement.operands.push(parser.parse()?);
            }
            Ok(())
        })
    }

    fn effects(&mut self, statement: &mut Statement) -> Parsed {
        if !self.eat("::") {
            return Ok(());
        }
        while !self.at_end_of_line() {
            let is_removed = self.eat("-");
            if !is_removed {
                self.expect("+")?;
            }
            let name = self.one_of(&EFFECTS.map(|(_, name)| name))?;
            for (effect, _) in EFFECTS.into_iter().filter(|&(_, known)| known == name) {
                statement.added_effects.set(effect, !is_removed);
                statement.removed_effects.set(effect, is_removed);
            }
        }
        Ok(())
    }

    fn register_operand(&mut self, mut role: Role) -> Parsed<Operand> {
        if role.is_def() && self.eat_word("early-clobber") {
            role = Role::EarlyDef;
        }
        let register: Register = self.parse()?;
        if let Some(register) = register.as_virtual()
            && role.is_def()
        {
            self.expect(":")?;
            self.function.classes[register] = self.parse()?;
        } else if !role.is_def() && self.eat("(tied-def") {
            role = Role::Tied(self.parse()?);
            self.expect(")")?;
        }
        Ok(Operand::Register(register, role))
    }

    fn address(&mut self) -> Parsed<Operand> {
        let mut modifier = Modifier::Direct;
        if self.eat("target-flags(") {
            modifier = self.parse()?;
            self.expect(")")?;
        }
        let reference = self.parse()?;
        let addend = if self.eat("+") { self.parse()? } else { 0 };
        Ok(Operand::Address {
            reference,
            modifier,
            addend,
        })
    }
}

impl Syntax for Operand {
    fn print(&self, printer: &mut Printer) {
        match self {
            Self::None => printer.write("$noreg"),
            Self::Register(register, Role::Use) => printer.print(register),
            Self::Register(register, Role::Tied(partner)) => printer
                .print(register)
                .write("(tied-def ")
                .write(partner)
                .write(")"),
            Self::Register(register, role) => {
                printer.write(if *role == Role::EarlyDef {
                    "early-clobber "
                } else {
                    ""
                });
                match register.as_virtual() {
                    Some(register) => printer.definition(register),
                    None => printer.print(register),
                }
            }
            Self::Immediate(value) => printer.print(value),
            Self::Block(block) => printer.print(block),
            Self::Slot(slot) => printer.print(slot),
            Self::Address {
                reference,
                modifier,
                addend,
            } => {
                if *modifier != Modifier::Direct {
                    printer.write("target-flags(").print(modifier).write(") ");
                }
                printer.print(reference);
                if *addend == 0 {
                    printer
                } else {
                    printer.write(" + ").print(addend)
                }
            }
            Self::Clobbers(set) => {
                let registers = printer.function.clobber_sets[*set];
                printer.write("clobbers ").print(&registers)
            }
        };
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.offset();
        if parser.eat_word("$noreg") {
            Ok(Self::None)
        } else if parser.eat_word("def") || parser.eat_word("implicit-def") {
            parser.register_operand(Role::Def)
        } else if parser.eat_word("clobbers") {
            let registers = parser.parse()?;
            Ok(parser.function.clobbers(registers))
        } else if parser.sees("%bb.") {
            parser.parse().map(Self::Block)
        } else if parser.sees("%stack.") {
            parser.parse().map(Self::Slot)
        } else if ["target-flags", "@", "&", "%const.", "%jump-table."]
            .iter()
            .any(|start| parser.sees(start))
        {
            parser.address()
        } else if parser.eat_word("implicit") || parser.sees("%") || parser.sees("$") {
            parser.register_operand(Role::Use)
        } else if matches!(parser.rest(), [b'-' | b'0'..=b'9', ..]) {
            parser.parse().map(Self::Immediate)
        } else {
            parser.fail("expected an operand")
        }
    }
}

impl crate::verify::Fault {
    pub fn describe(&self, function: &MachineFunction, context: &Context) -> String {
        let code = self.position.map(|position| {
            print_instruction(function, function.code(self.block)[position], context)
        });
        format!(
            "bb.{}: {}{}",
            self.block.0,
            code.map_or(String::new(), |code| format!("`{code}`: ")),
            self.message
        )
    }
}
