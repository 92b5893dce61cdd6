//! Replaces the `$` escapes of a template by the text of its operands.

use rcc_ir::{AssemblyPlace as Place, SymbolId};

use super::Statement;
use super::mentions::escape_length;
use crate::Context;
use crate::machine::{Modifier, Operand, Reference, Register, Role};
use crate::target::{AddressParts, MemoryOperand, Namer, TemplateOperand};

/// An operand that is printed as the symbol's own name, and never as that of a local alias.
fn address_of(symbol: SymbolId) -> Operand {
    Operand::Address {
        reference: Reference::Symbol(symbol),
        modifier: Modifier::Plt,
        addend: 0,
    }
}

impl Statement<'_> {
    /// The parts of the operand at `position`, whose place must be `Address`.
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

    pub(super) fn expand(&self, context: &Context, namer: &dyn Namer) -> Result<String, String> {
        let mut text = String::new();
        let mut rest = &self.source.template[..];
        // Between `$(` and `$)`, this counts the `$|` that have passed.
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

    /// The text of an operand. `reference` is its number, perhaps with a colon and a modifier.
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
            (Place::Label(1..), _) if let Some(block) = self.destination() => {
                namer.write_name(block, &mut name);
                return Some(name);
            }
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
            (_, None) if operand.is_scalable => TemplateOperand::ScalableRegister(register()),
            _ => TemplateOperand::Register(register(), operand.bits),
        };
        (context.target.assembly_rules().spell)(operand, modifier, self.source.is_intel)
    }
}
