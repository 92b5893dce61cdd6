//! Writes what both syntaxes put in braces: the decorations of AVX-512, and hints to the assembler.

use std::fmt::Write;

use rcc_assembler::ExtensionSet;
use rcc_codegen::machine::{MachineOpcode, Operand};

use super::vex::{Decorations, ROUNDING_NAMES, Rounding, element_bytes};
use crate::instructions::{Field, Form, Kind, Scheme, evex, row};

/// The prefix, if one is needed, that makes an assembler choose the encoding which rcc chooses.
pub fn scheme_hint(opcode: MachineOpcode, operands: &[Operand]) -> &'static str {
    let own = row(opcode);
    let is_vex = |other: &crate::instructions::Row| {
        other.form.scheme == Scheme::Vex && other.form.length == own.form.length
    };
    match own.form.scheme {
        Scheme::Legacy => "",
        _ if evex::is_needed(opcode, operands) => "",
        Scheme::Vex if own.form.needs_hint => "{vex} ",
        Scheme::Evex if evex::namesakes(own).any(is_vex) => "{evex} ",
        _ => "",
    }
}

/// The decorations of one instruction.
pub struct Braces {
    decorations: Decorations,
    form: &'static Form,
    fields: &'static [Field],
}

impl Braces {
    pub fn of(opcode: MachineOpcode, operands: &[Operand]) -> Self {
        let further = evex::decorations(opcode, operands);
        let long = (!further.is_empty()).then(|| evex::evex_row(opcode, ExtensionSet::ALL));
        Self {
            decorations: Decorations::of(further),
            form: &long.flatten().unwrap_or(row(opcode)).form,
            fields: row(opcode).fields,
        }
    }

    /// The size of the memory that is read for a field of this size.
    pub fn memory_bytes(&self, whole: u8) -> u8 {
        match self.decorations.broadcasts {
            true => element_bytes(self.form),
            false => whole,
        }
    }

    /// Writes what follows the operand of a field. `sigil` starts the name of a register.
    pub fn write_after(&self, field: &Field, sigil: &str, text: &mut String) {
        if let (Kind::Memory(bytes), true) = (field.kind, self.decorations.broadcasts) {
            let _ = write!(text, "{{1to{}}}", bytes / element_bytes(self.form));
        }
        if field.position == 0 && self.decorations.mask != 0 {
            let _ = write!(text, "{{{sigil}k{}}}", self.decorations.mask);
            text.extend(self.decorations.zeroes.then_some("{z}"));
        }
    }

    /// The rounding, if it is written beside this field: on the side of the immediate, next to the
    /// last vector register.
    pub fn rounding_beside(&self, field: &Field) -> Option<&'static str> {
        let name = match self.decorations.rounding? {
            Rounding::Quiet => "sae",
            Rounding::Mode(mode) => ROUNDING_NAMES[usize::from(mode)],
        };
        let last = self
            .fields
            .iter()
            .rfind(|it| matches!(it.kind, Kind::Vector(_)))?;
        (last.position == field.position).then_some(name)
    }
}
