//! Expands the template of a statement whose registers are allocated.

use rcc_ir::{AssemblyPlace as Place, InlineAssembly, Location, SymbolId};

use crate::Context;
use crate::machine::{Instruction, MachineFunction, MachineOpcode, Modifier, Operand, Reference, Register};
use crate::target::{Namer, TemplateOperand};

/// No instruction is longer.
const BYTES_PER_STATEMENT: usize = 16;
/// Directives whose size the text need not show, and the size added for a template that has one.
const OPEN_ENDED: [&str; 9] = [".rept", ".irp", ".space", ".skip", ".zero", ".fill", ".nops", ".org", ".inc"];
const OPEN_ENDED_BYTES: usize = 1 << 16;
/// More than any short branch reaches, so a larger guess would change nothing.
const LARGEST_GUESS: usize = 1 << 21;

pub struct Statement<'a> {
    function: &'a MachineFunction,
    source: &'a InlineAssembly,
    /// One for each of the source's.
    operands: &'a [Operand],
    location: Location,
    /// Differs from that of every other statement in the module.
    identity: u64,
}

/// The name of a directive, without its dot, and its first argument if that is a plain number.
fn sized_directive(statement: &str) -> Option<(&str, usize)> {
    let mut words = statement.rsplit(':').next()?.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let (name, argument) = (words.next()?.strip_prefix('.')?, words.next()?);
    let number = argument.strip_prefix("0x").map_or(argument.parse(), |digits| usize::from_str_radix(digits, 16));
    Some((name, number.ok()?.min(LARGEST_GUESS)))
}

/// By the symbol's own name, never that of a local alias.
fn address_of(symbol: SymbolId) -> Operand {
    Operand::Address { reference: Reference::Symbol(symbol), modifier: Modifier::Plt, addend: 0 }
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
        let (source, diagonal) = (&function.assembly[index as usize], u64::from(function.symbol.0) + index as u64);
        let identity = diagonal * (diagonal + 1) / 2 + index as u64;
        source.has_text().then_some(Self { function, source, operands, location: instruction.location, identity })
    }

    /// A generous guess, for the reach of branches. If it is still too small, the assembler refuses the branch.
    pub fn estimated_bytes(&self) -> usize {
        let template = &self.source.template;
        let (mut bytes, mut repeats) = (BYTES_PER_STATEMENT * (2 * self.source.label_count as usize + 2), 1_usize);
        for statement in template.split(['\n', ';']) {
            let stated = match sized_directive(statement) {
                Some(("rept", count)) => {
                    repeats = repeats.saturating_mul(count.max(1));
                    0
                }
                Some(("space" | "skip" | "zero" | "nops" | "balign", count)) => count,
                Some(("fill", count)) => 8 * count,
                Some(("p2align" | "align", count)) => 1 << count.min(OPEN_ENDED_BYTES.ilog2() as usize),
                _ => 0,
            };
            bytes += stated.max(BYTES_PER_STATEMENT);
        }
        let is_open = OPEN_ENDED.iter().any(|directive| template.contains(directive));
        bytes.saturating_mul(repeats).min(LARGEST_GUESS) + if is_open { OPEN_ENDED_BYTES } else { 0 }
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.source.operands.iter().filter_map(|operand| match operand.place {
            Place::Symbol(symbol, _) | Place::SymbolMemory(symbol, _) => Some(symbol),
            _ => None,
        })
    }

    /// Appends whole lines.
    pub fn write(&self, context: &Context, namer: &dyn Namer, text: &mut String) -> Result<(), String> {
        let body = self.expand(context, namer)?;
        let directives = context.target.assembly_rules().intel_directives.filter(|_| self.source.is_intel);
        let [enter, leave] = directives.unwrap_or_default();
        text.extend([enter, &self.line_marker(context), "\t", &body, "\n# 0 \"\" 2\n", leave]);
        self.write_exits(context, text);
        Ok(())
    }

    /// Makes an assembler blame the user's line, or else the function.
    fn line_marker(&self, context: &Context) -> String {
        let (module, locations) = (context.module, &self.function.debug.locations.raw);
        let known = locations.get(self.location.0 as usize).filter(|location| location.line > 0);
        let (line, name) = match known {
            Some(location) => (location.line, module.debug.files.get(location.file).name.to_vec()),
            None => (1, [b"<inline assembly in @", &*module.symbols[self.function.symbol].name, b">"].concat()),
        };
        let name = String::from_utf8_lossy(&name).replace(|it: char| it.is_control() || it == '"' || it == '\\', "?");
        format!("# {line} \"{name}\" 1\n")
    }

    fn label(&self, number: u32) -> String {
        format!(".Lexit{}_{number}", self.identity)
    }

    /// Each way out notes its number in the last operand, and all then meet.
    fn write_exits(&self, context: &Context, text: &mut String) {
        let (rules, count) = (context.target.assembly_rules(), self.source.label_count);
        if count == 0 {
            return;
        }
        let (register, end) = (self.register(self.source.operands.len() - 1), self.label(0));
        text.extend(["\t", &(rules.spell_move)(register, 0), "\n"]);
        for number in 1..=count {
            text.extend(["\t", rules.jump_mnemonic, "\t", &end, "\n", &self.label(number), ":\n"]);
            text.extend(["\t", &(rules.spell_move)(register, number), "\n"]);
        }
        text.extend([&end, ":\n"]);
    }

    fn register(&self, position: usize) -> Register {
        self.operands[position].register().expect("this operand is in a register")
    }

    fn expand(&self, context: &Context, namer: &dyn Namer) -> Result<String, String> {
        let (mut text, mut rest) = (String::new(), &self.source.template[..]);
        // Between `$(` and `$)`: how many `$|` have passed.
        let mut dialect: Option<usize> = None;
        loop {
            let is_shown = dialect.is_none_or(|dialect| dialect == usize::from(self.source.is_intel));
            let split = rest.split_once('$');
            text.extend(is_shown.then_some(split.map_or(rest, |(plain, _)| plain)));
            let Some((_, escape)) = split else { return Ok(text) };
            let length = match escape.bytes().next() {
                Some(b'$' | b'(' | b'|' | b')') => 1,
                Some(b'{') => escape.find('}').ok_or("a `${` is never closed")? + 1,
                _ => escape.bytes().take_while(u8::is_ascii_digit).count(),
            };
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
                    text.push_str(&spelt.ok_or_else(|| format!("'${}' fits no operand", reference.escape_debug()))?);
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
        let position = position.parse().ok().filter(|&position: &usize| position < count)?;
        let (operand, mut name) = (self.source.operands[position], String::new());
        if let Place::Symbol(symbol, offset) | Place::SymbolMemory(symbol, offset) = operand.place {
            namer.write_name(address_of(symbol), &mut name);
            name.extend((offset != 0).then(|| format!("{offset:+}")));
        }
        let operand = match (operand.place, modifier) {
            (Place::Label(number), _) => return Some(self.label(number)),
            (Place::Number(number), Some('c')) => return Some(number.to_string()),
            (Place::Number(number), Some('n')) => return Some(number.wrapping_neg().to_string()),
            (Place::Symbol(..), Some('c' | 'l')) => return Some(name),
            (Place::Condition(_), _) => return None,
            (Place::Number(number), _) => TemplateOperand::Number(number),
            (Place::Symbol(..), _) => TemplateOperand::Symbol(&name),
            (Place::SymbolMemory(..), _) => TemplateOperand::SymbolMemory(&name),
            (Place::Memory, _) | (_, Some('a')) => TemplateOperand::Memory(self.register(position)),
            _ => TemplateOperand::Register(self.register(position), operand.bits),
        };
        (context.target.assembly_rules().spell)(operand, modifier, self.source.is_intel)
    }
}
