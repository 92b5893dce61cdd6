//! Writes the text of a statement whose registers are allocated.

mod expand;
mod mentions;
mod size;

use rcc_ir::{AssemblyOperand, AssemblyPlace as Place, InlineAssembly, Location, SymbolId};

pub(super) use self::mentions::{Mention, mentions};
use crate::Context;
use crate::machine::{Instruction, MachineFunction, MachineOpcode, Operand, Register};
use crate::target::Namer;

pub struct Statement<'a> {
    function: &'a MachineFunction,
    source: &'a InlineAssembly,
    /// A machine operand for each operand of `source`, and then the parts of each addressing mode.
    /// The last may be the block to which it jumps.
    operands: &'a [Operand],
    location: Location,
    /// A number that differs from that of every other statement in the module.
    identity: u64,
}

impl<'a> Statement<'a> {
    /// The statement that `instruction` is, if it has any text.
    #[inline]
    pub fn of(function: &'a MachineFunction, instruction: Instruction) -> Option<Self> {
        if instruction.opcode != MachineOpcode::INLINE_ASSEMBLY {
            return None;
        }
        let &[Operand::Immediate(index), ref operands @ ..] = function.operands(instruction) else {
            unreachable!("inline assembly names its statement")
        };
        let source = &function.assembly[index as usize];
        // Cantor's pairing function numbers the pairs of a function and a statement.
        let diagonal = u64::from(function.symbol.0) + index as u64;
        let identity = diagonal * (diagonal + 1) / 2 + index as u64;
        source.has_text().then_some(Self {
            function,
            source,
            operands,
            location: instruction.location,
            identity,
        })
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.source
            .operands
            .iter()
            .filter_map(|operand| match operand.place {
                Place::Symbol(symbol, _) | Place::SymbolMemory(symbol, _) => Some(symbol),
                _ => None,
            })
    }

    /// Appends the statement to `text`, as whole lines.
    pub fn write(
        &self,
        context: &Context,
        namer: &dyn Namer,
        text: &mut String,
    ) -> Result<(), String> {
        let body = self.expand(context, namer)?;
        let [att, intel] = context
            .target
            .assembly_rules()
            .dialect_directives
            .unwrap_or_default();
        let is_output_intel =
            !intel.is_empty() && context.options.dialect == crate::target::Dialect::Intel;
        let choose = |is_intel: bool| if is_intel { intel } else { att };
        let switches = self.source.is_intel != is_output_intel;
        self.write_relays(context, false, text);
        text.extend(switches.then(|| choose(self.source.is_intel)));
        text.extend([&self.line_marker(context), "\t", &body, "\n# 0 \"\" 2\n"]);
        let falls_through = |it: &AssemblyOperand| matches!(it.place, Place::Label(0));
        if self.source.operands.iter().any(falls_through) {
            text.extend([&self.label(0), ":\n"]);
        }
        if self.source.label_count > 0 && self.destination().is_none() {
            text.extend((self.source.is_intel || is_output_intel).then_some(att));
            self.write_exits(context, text);
            text.extend(is_output_intel.then_some(intel));
        } else {
            text.extend(switches.then(|| choose(is_output_intel)));
        }
        self.write_relays(context, true, text);
        Ok(())
    }

    /// Copies the inputs to the registers in which the template sees them, or the outputs from
    /// there.
    fn write_relays(&self, context: &Context, is_output: bool, text: &mut String) {
        for (position, operand) in self.source.operands.iter().enumerate() {
            let Some(relay) = operand.relay.filter(|_| operand.is_output == is_output) else {
                continue;
            };
            let relay = Register(relay.into());
            let own = self.register(position);
            let (to, from) = if is_output {
                (own, relay)
            } else {
                (relay, own)
            };
            text.extend([
                "\t",
                &(context.target.assembly_rules().spell_copy)(to, from),
                "\n",
            ]);
        }
    }

    /// Makes an assembler blame the user's line, or else the function.
    fn line_marker(&self, context: &Context) -> String {
        let module = context.module;
        let locations = &self.function.debug.locations.raw;
        let known = locations
            .get(self.location.0 as usize)
            .filter(|location| location.line > 0);
        let (line, name) = match known {
            Some(location) => (
                location.line,
                module.debug.files.get(location.file).name.to_vec(),
            ),
            None => (
                1,
                [
                    b"<inline assembly in @",
                    &*module.symbols[self.function.symbol].name,
                    b">",
                ]
                .concat(),
            ),
        };
        let name = String::from_utf8_lossy(&name)
            .replace(|it: char| it.is_control() || it == '"' || it == '\\', "?");
        format!("# {line} \"{name}\" 1\n")
    }

    /// If the statement could jump straight to the block of its only label: the register in which it
    /// notes its way instead.
    pub fn sole_exit(&self, short_branches: &[&str]) -> Option<Register> {
        let InlineAssembly {
            template,
            operands,
            label_count,
            ..
        } = self.source;
        let template = template.to_ascii_lowercase();
        let is_plain = *label_count == 1
            && self.destination().is_none()
            && operands.iter().all(|operand| operand.relay.is_none())
            && !short_branches
                .iter()
                .any(|&mnemonic| template.contains(mnemonic));
        is_plain.then(|| self.register(operands.len() - 1))
    }

    /// The block to which its only label leads, if it jumps straight there.
    fn destination(&self) -> Option<Operand> {
        self.operands
            .last()
            .copied()
            .filter(|it| matches!(it, Operand::Block(_)))
    }

    fn label(&self, number: u32) -> String {
        format!(".Lexit{}_{number}", self.identity)
    }

    /// Each way out notes its number in the last operand, and all then meet.
    fn write_exits(&self, context: &Context, text: &mut String) {
        let rules = context.target.assembly_rules();
        let count = self.source.label_count;
        let register = self.register(self.source.operands.len() - 1);
        let end = self.label(count + 1);
        text.extend(["\t", &(rules.spell_move)(register, 0), "\n"]);
        for number in 1..=count {
            text.extend([
                "\t",
                rules.jump_mnemonic,
                "\t",
                &end,
                "\n",
                &self.label(number),
                ":\n",
            ]);
            text.extend(["\t", &(rules.spell_move)(register, number), "\n"]);
        }
        text.extend([&end, ":\n"]);
    }

    fn register(&self, position: usize) -> Register {
        self.operands[position]
            .register()
            .expect("this operand is in a register")
    }
}
