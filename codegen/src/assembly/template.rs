//! Expands the template of a statement whose registers are allocated.

use rcc_ir::{AssemblyPlace as Place, InlineAssembly, Location, SymbolId};

use crate::Context;
use crate::machine::{
    Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Reference, Register, Role,
};
use crate::target::{AddressParts, MemoryModes, MemoryOperand, Namer, TemplateOperand};

/// No instruction is longer.
const BYTES_PER_STATEMENT: usize = 16;
/// Directives whose size the text need not show, and the size added for a template that has one.
const OPEN_ENDED: [&str; 9] = [
    ".rept", ".irp", ".space", ".skip", ".zero", ".fill", ".nops", ".org", ".inc",
];
const OPEN_ENDED_BYTES: usize = 1 << 16;
/// More than any short branch reaches, so a larger guess would change nothing.
const LARGEST_GUESS: usize = 1 << 21;

pub struct Statement<'a> {
    function: &'a MachineFunction,
    source: &'a InlineAssembly,
    /// One for each of the source's, and then the parts of each addressing mode.
    operands: &'a [Operand],
    location: Location,
    /// Differs from that of every other statement in the module.
    identity: u64,
}

/// How a template names an operand, from the least demanding way to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mention {
    Never,
    /// Only in instructions that are sure to take an offset in a memory operand.
    TakesOffset,
    Other,
}

/// By position, for so many operands.
pub(super) fn mentions(template: &str, count: usize, addressing: &MemoryModes) -> Vec<Mention> {
    let mut mentions = vec![Mention::Never; count];
    for line in template.split(['\n', ';']) {
        let mut rest = line;
        while let Some((before, escape)) = rest.split_once('$') {
            let start = line.len() - rest.len() + before.len();
            let reference;
            (reference, rest) = escape.split_at(escape_length(escape).unwrap_or(escape.len()));
            let position = reference
                .trim_matches(['{', '}'])
                .split(':')
                .next()
                .and_then(|it| it.parse::<usize>().ok());
            if let Some(known) = position.and_then(|position| mentions.get_mut(position)) {
                let takes_offset = (addressing.takes_offset)(&line[..start], rest);
                *known = (*known).max(if takes_offset {
                    Mention::TakesOffset
                } else {
                    Mention::Other
                });
            }
        }
    }
    mentions
}

/// How much of the text after a `$` belongs to it. Gives nothing if a brace is never closed.
fn escape_length(escape: &str) -> Option<usize> {
    match escape.bytes().next() {
        Some(b'$' | b'(' | b'|' | b')') => Some(1),
        Some(b'{') => Some(escape.find('}')? + 1),
        _ => Some(escape.bytes().take_while(u8::is_ascii_digit).count()),
    }
}

/// The name of a directive, without its dot, and its first argument if that is a plain number.
fn sized_directive(statement: &str) -> Option<(&str, usize)> {
    let mut words = statement
        .rsplit(':')
        .next()?
        .split([' ', '\t', ','])
        .filter(|word| !word.is_empty());
    let name = words.next()?.strip_prefix('.')?;
    let argument = words.next()?;
    let number = argument
        .strip_prefix("0x")
        .map_or(argument.parse(), |digits| usize::from_str_radix(digits, 16));
    Some((name, number.ok()?.min(LARGEST_GUESS)))
}

/// By the symbol's own name, never that of a local alias.
fn address_of(symbol: SymbolId) -> Operand {
    Operand::Address {
        reference: Reference::Symbol(symbol),
        modifier: Modifier::Plt,
        addend: 0,
    }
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

    /// A generous guess, for the reach of branches. If it is still too small, the assembler refuses
    /// the branch.
    pub fn estimated_bytes(&self) -> usize {
        let template = &self.source.template;
        let relay_count = self
            .source
            .operands
            .iter()
            .filter(|operand| operand.relay.is_some())
            .count();
        let mut bytes =
            BYTES_PER_STATEMENT * (2 * self.source.label_count as usize + 2 + relay_count);
        let mut repeats = 1_usize;
        for statement in template.split(['\n', ';']) {
            let stated = match sized_directive(statement) {
                Some(("rept", count)) => {
                    repeats = repeats.saturating_mul(count.max(1));
                    0
                }
                Some(("space" | "skip" | "zero" | "nops" | "balign", count)) => count,
                Some(("fill", count)) => 8 * count,
                Some(("p2align" | "align", count)) => {
                    1 << count.min(OPEN_ENDED_BYTES.ilog2() as usize)
                }
                _ => 0,
            };
            bytes += stated.max(BYTES_PER_STATEMENT);
        }
        let is_open = OPEN_ENDED
            .iter()
            .any(|directive| template.contains(directive));
        bytes.saturating_mul(repeats).min(LARGEST_GUESS)
            + if is_open { OPEN_ENDED_BYTES } else { 0 }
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

    /// Appends whole lines.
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
        if self.source.label_count > 0 {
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

    fn label(&self, number: u32) -> String {
        format!(".Lexit{}_{number}", self.identity)
    }

    /// Each way out notes its number in the last operand, and all then meet.
    fn write_exits(&self, context: &Context, text: &mut String) {
        let rules = context.target.assembly_rules();
        let count = self.source.label_count;
        let register = self.register(self.source.operands.len() - 1);
        let end = self.label(0);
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

    /// The operand at `position` must be an `Address`.
    fn addressing_mode(&self, position: usize) -> Option<MemoryOperand> {
        let earlier = self.source.operands[..position]
            .iter()
            .filter(|operand| operand.place == Place::Address)
            .count();
        let (modes, _): (&[AddressParts], _) =
            self.operands[self.source.operands.len()..].as_chunks();
        let &[
            Operand::Register(base, _),
            index,
            Operand::Immediate(scale),
            Operand::Immediate(offset),
        ] = modes.get(earlier)?
        else {
            return None;
        };
        let index = if let Operand::Register(index, Role::Use) = index {
            Some((index, scale))
        } else {
            None
        };
        Some(MemoryOperand {
            base,
            index,
            offset,
        })
    }

    fn expand(&self, context: &Context, namer: &dyn Namer) -> Result<String, String> {
        let mut text = String::new();
        let mut rest = &self.source.template[..];
        // Between `$(` and `$)`: how many `$|` have passed.
        let mut dialect: Option<usize> = None;
        loop {
            let is_shown =
                dialect.is_none_or(|dialect| dialect == usize::from(self.source.is_intel));
            let split = rest.split_once('$');
            text.extend(is_shown.then_some(split.map_or(rest, |(plain, _)| plain)));
            let Some((_, escape)) = split else {
                return Ok(text);
            };
            let length = escape_length(escape).ok_or("a `${` is never closed")?;
            rest = &escape[length..];
            match (&escape[..length], dialect) {
                ("(", _) => dialect = Some(0),
                ("|", Some(number)) => dialect = Some(number + 1),
                (")", _) => dialect = None,
                _ if !is_shown => {}
                (literal @ ("$" | "|"), _) => text.push_str(literal),
                ("{:uid}", _) => text.push_str(&self.identity.to_string()),
                ("{:comment}", _) => text.push_str(context.target.object_format().comment),
                ("{:private}", _) => text.push_str(".L"),
                (reference, _) => {
                    let spelt = self.spell(reference.trim_matches(['{', '}']), context, namer);
                    text.push_str(&spelt.ok_or_else(|| {
                        format!("'${}' fits no operand", reference.escape_debug())
                    })?);
                }
            }
        }
    }

    /// `reference` is a number, perhaps with a colon and a modifier.
    fn spell(&self, reference: &str, context: &Context, namer: &dyn Namer) -> Option<String> {
        let (position, modifier) = match reference.split_once(':') {
            Some((position, modifier)) => (position, Some(modifier.parse::<char>().ok()?)),
            None => (reference, None),
        };
        let count = self.source.operands.len() - usize::from(self.source.label_count > 0);
        let position = position
            .parse()
            .ok()
            .filter(|&position: &usize| position < count)?;
        let operand = Some(self.source.operands[position]).filter(|operand| !operand.is_hidden)?;
        let register = || {
            operand
                .relay
                .map_or_else(|| self.register(position), |relay| Register(relay.into()))
        };
        let at = |base| {
            TemplateOperand::Memory(MemoryOperand {
                base,
                index: None,
                offset: 0,
            })
        };
        let mut name = String::new();
        if let Place::Symbol(symbol, offset) | Place::SymbolMemory(symbol, offset) = operand.place {
            namer.write_name(address_of(symbol), &mut name);
            name.extend((offset != 0).then(|| format!("{offset:+}")));
        }
        let operand = match (operand.place, modifier) {
            (Place::Label(number), _) => return Some(self.label(number)),
            (Place::Number(number), Some('c')) => return Some(number.to_string()),
            (Place::Number(number), Some('n')) => return Some(number.wrapping_neg().to_string()),
            (Place::Symbol(..), Some('c' | 'l')) => return Some(name),
            (Place::Condition(_) | Place::UnnamedMemory, _) => return None,
            (Place::Number(number), _) => TemplateOperand::Number(number),
            (Place::Symbol(..), _) => TemplateOperand::Symbol(&name),
            (Place::SymbolMemory(..), _) => TemplateOperand::SymbolMemory(&name),
            (Place::FloatStack(depth), _) => TemplateOperand::FloatStack(depth),
            (Place::Address, _) => TemplateOperand::Memory(self.addressing_mode(position)?),
            (Place::Reserved(number), Some('a')) => at(Register(number.into())),
            (Place::Reserved(number), _) => {
                TemplateOperand::Register(Register(number.into()), operand.bits)
            }
            (Place::Memory, _) | (_, Some('a')) => at(register()),
            _ => TemplateOperand::Register(register(), operand.bits),
        };
        (context.target.assembly_rules().spell)(operand, modifier, self.source.is_intel)
    }
}
