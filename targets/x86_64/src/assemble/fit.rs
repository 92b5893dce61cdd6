//! Finds the row that takes an instruction's operands.
//!
//! The first row that fits wins. The others matter only if the text leaves the size open, or if two
//! registers can change places in the encoding.

use rcc_assembler::Expression;

use super::address::Address;
use super::decorations::allows;
use super::immediate;
use super::mnemonic::Mnemonic;
use super::operand::{Direction, Instruction, Written};
use super::prefixes::Group;
use super::register::{self, Class, Named};
use super::settings::{Mode, Settings};
use super::signature::Signature;
use crate::emit::vex::element_bytes;
use crate::instructions::{Bank, Field, Kind, REG, RM, Row, Scheme, UnstatedSize, stem_and_suffix};
use crate::registers::RDI;

const EXTRA_SEGMENT: u8 = 0;

pub enum Choice {
    Certain(&'static Row),
    /// The size was left open, and this row has the usual one.
    Guessed(&'static Row),
    /// A written operand-size prefix has settled the size, and is part of this row.
    Prefixed(&'static Row),
    Ambiguous,
    None,
}

/// An instruction that is looking for its row.
#[derive(Clone, Copy)]
pub struct Query<'q> {
    pub mnemonic: &'q Mnemonic,
    pub instruction: &'q Instruction,
    pub settings: &'q Settings,
}

impl Query<'_> {
    #[inline]
    pub fn choose(&self) -> Choice {
        let instruction = self.instruction;
        let signature = Signature::of_operands(&instruction.operands);
        let candidates = self.mnemonic.candidates.iter();
        let mut plausible = candidates
            .filter(|it| it.signature.includes(signature))
            .map(|it| it.row);
        let Some(first) = plausible.find(|row| self.fits(row)) else {
            return Choice::None;
        };
        if instruction.prefixes.get(Group::Operand).is_some() {
            let size = self.settings.mode.other_operand_bytes();
            let is_resized =
                |row: &&Row| row.form.operand_bytes == size && first.form.operand_bytes != size;
            if let Some(row) = plausible
                .clone()
                .filter(is_resized)
                .find(|row| self.fits(row))
            {
                return Choice::Prefixed(row);
            }
        }
        if instruction.hints.direction.is_some() || self.needs_long_vex(first) {
            let other = plausible
                .clone()
                .find(|row| self.has_better_direction(row, first) && self.fits(row));
            if let Some(row) = other {
                return Choice::Certain(row);
            }
        }
        let may_be_open = self.mnemonic.suffix_bytes.is_none()
            && first.form.unstated_size == UnstatedSize::Ambiguous;
        let mut rivals = plausible
            .filter(|row| self.differs_in_size(first, row) && self.fits_with(row, |_, _| true));
        match may_be_open.then(|| rivals.next_back()).flatten() {
            Some(last) => self.settle_size(first, last),
            None => Choice::Certain(first),
        }
    }

    fn differs_in_size(&self, first: &Row, other: &Row) -> bool {
        let memory_bytes = |row: &Row| {
            row.fields
                .iter()
                .find_map(|field| field.kind.memory_bytes())
                .unwrap_or(0)
        };
        let has_memory = || self.instruction.addresses().next().is_some();
        match stem_and_suffix(first).1 {
            _ if first.form.scheme != other.form.scheme => false,
            "" => {
                has_memory()
                    && memory_bytes(first) != 0
                    && ![0, memory_bytes(first)].contains(&memory_bytes(other))
            }
            suffix => !["", suffix].contains(&stem_and_suffix(other).1),
        }
    }

    #[cold]
    fn settle_size(&self, first: &'static Row, last: &'static Row) -> Choice {
        match stem_and_suffix(first) {
            _ if self.instruction.prefixes.gives_operand_size() => Choice::Certain(first),
            _ if self.instruction.decorations.broadcasts => Choice::Guessed(last),
            ("iret", _) if self.settings.mode != Mode::Bits64 => Choice::Certain(first),
            ("iret" | "lret", _) => Choice::Guessed(first),
            (_, "x" | "y" | "z") => Choice::Ambiguous,
            _ if self.settings.is_intel => Choice::Ambiguous,
            (_, "") => Choice::Certain(first),
            _ if has_vector(first) => Choice::Certain(first),
            _ => Choice::Guessed(first),
        }
    }

    /// Whether a VEX prefix would be short if the first and the last register changed places.
    #[inline]
    fn needs_long_vex(&self, row: &Row) -> bool {
        match self.instruction.operands[..] {
            [Written::Register(first), .., Written::Register(last)] => {
                row.form.scheme == Scheme::Vex
                    && first.number < 8
                    && last.number >= 8
                    && !self.instruction.decorations.wants_long_vex
            }
            _ => false,
        }
    }

    fn has_better_direction(&self, other: &Row, first: &Row) -> bool {
        let is_load = |row: &Row| row.fields.first().is_some_and(|field| field.place == REG);
        let position = |row: &Row| row.fields.iter().position(|field| field.place == RM);
        let is_wanted = match self.instruction.hints.direction {
            Some(Direction::Load) => !is_load(first) && is_load(other),
            Some(Direction::Store) => is_load(first),
            Some(Direction::Unusual) => true,
            None => is_load(first) && !is_load(other),
        };
        let is_opposite = position(first)
            .zip(position(other))
            .is_some_and(|(one, another)| one != another);
        is_opposite && is_wanted && other.form.scheme == first.form.scheme
    }

    /// Whether a row takes operands whose sorts are known to suit it.
    #[inline]
    pub fn fits(&self, row: &Row) -> bool {
        self.fits_with(row, |kind, value| self.takes_immediate(row, kind, value))
    }

    #[inline]
    fn fits_with(&self, row: &Row, takes_immediate: impl Fn(Kind, Expression) -> bool) -> bool {
        let instruction = self.instruction;
        let has_right_scheme = match instruction.hints.scheme {
            Some(scheme) => scheme == row.form.scheme,
            None => !row.form.needs_hint,
        };
        let mut pairs = written_fields(row).zip(&instruction.operands);
        let takes = |(field, written): (&Field, &Written)| match written {
            Written::Register(register) => takes_register(row, field.kind, *register),
            Written::Immediate(value) => takes_immediate(field.kind, *value),
            Written::Memory(address) => self.takes_address(row, field.kind, address),
        };
        has_right_scheme
            && allows(row, instruction)
            && pairs.all(takes)
            && self.suits_operation(row)
    }

    /// The checks of the few operations whose operands do not say everything.
    #[inline]
    fn suits_operation(&self, row: &Row) -> bool {
        let instruction = self.instruction;
        let form = &row.form;
        if instruction.is_indirect || instruction.is_far {
            let suits = |field: &Field| match field.kind {
                Kind::FarMemory(_) => true,
                Kind::IndirectRegister(_) | Kind::IndirectMemory(_) => !instruction.is_far,
                Kind::Immediate(_) => self.mnemonic.is_branch && !instruction.is_indirect,
                _ => false,
            };
            return row.fields.first().is_some_and(suits);
        }
        match (form.opcode.as_slice(), &instruction.operands[..]) {
            // This is the push of an immediate.
            ([0x68], _) => instruction
                .immediate_bytes
                .is_none_or(|bytes| bytes == 1 || (bytes == 2) == (form.operand_bytes == 2)),
            // This would be `nop`, which does not clear the upper half.
            ([0x90], [Written::Register(first), Written::Register(second)]) => {
                first != second || form.operand_bytes != 4 || self.settings.mode != Mode::Bits64
            }
            _ if form.address_bytes != 0 && instruction.addresses().any(Address::has_registers) => {
                form.address_bytes == instruction.address_bytes
            }
            _ => true,
        }
    }

    #[inline]
    fn takes_immediate(&self, row: &Row, kind: Kind, value: Expression) -> bool {
        match kind {
            Kind::Immediate(bytes) => immediate::fits(self, row, bytes, value),
            Kind::Nibble => matches!(value.constant(), Some(0..16)),
            Kind::Fixed(name) => {
                value.constant().is_some() && name[1..].parse().ok() == value.constant()
            }
            _ => self.settings.is_intel,
        }
    }

    #[inline]
    fn takes_address(&self, row: &Row, kind: Kind, address: &Address) -> bool {
        let instruction = self.instruction;
        let index_class = match kind {
            Kind::Label => return address.is_bare,
            Kind::Fixed(_) => return address.is_port(),
            Kind::Absolute(bytes) => {
                return self.takes_absolute(row, address) && self.takes_size(row, address, bytes);
            }
            Kind::Implied(_, RDI) if !matches!(address.segment, None | Some(EXTRA_SEGMENT)) => {
                return false;
            }
            Kind::FarMemory(_) if !instruction.is_far && address.bytes.is_none() => return false,
            // Without a segment, `jmp far ptr entry` has no meaning.
            Kind::FarMemory(_) if address.is_bare && !self.mnemonic.is_far => return false,
            // That would be a direct branch with the wrong suffix.
            Kind::IndirectMemory(_) if address.is_bare && !instruction.is_indirect => return false,
            Kind::Gathered(..) if instruction.address_bytes == 2 => return false,
            Kind::Gathered(bytes, _) => Some(Class::Vector(bytes)),
            _ => None,
        };
        let vector_index = address.vector_index();
        let is_in_reach = |number| {
            instruction.address_bytes < 8 || i32::try_from(number).is_ok() || truncates_address(row)
        };
        vector_index.map(|index| index.class) == index_class
            && vector_index.is_none_or(|index| can_name(row, index))
            && !address.is_port()
            && address.displacement.constant().is_none_or(is_in_reach)
            && !(row.form.forbids_relative && address.is_relative())
            && self.takes_size(row, address, kind.memory_bytes().unwrap_or(0))
    }

    /// In 64-bit mode such an address is long, so it serves only where no other will do. Linkers
    /// cannot rewrite it.
    fn takes_absolute(&self, row: &Row, address: &Address) -> bool {
        let displacement = address.displacement;
        let is_far_away = displacement
            .constant()
            .is_some_and(|number| i32::try_from(number).is_err());
        let is_rewritten = displacement
            .operator
            .is_some_and(|operator| operator.name == "GOT");
        let is_for_elision = self.instruction.prefixes.get(Group::Repeat).is_some();
        stem_and_suffix(row).0 == "movabs"
            || (self.instruction.address_bytes < 8 || is_far_away)
                && !is_rewritten
                && !is_for_elision
    }

    /// Whether what the text says of the size of a memory operand agrees with the row's `bytes`.
    #[inline]
    fn takes_size(&self, row: &Row, address: &Address, bytes: u8) -> bool {
        let instruction = self.instruction;
        let stated = address.bytes.or(instruction.immediate_bytes);
        if instruction.decorations.broadcasts {
            let element = element_bytes(&row.form);
            return stated.is_none_or(|stated| stated == element)
                && instruction
                    .broadcast_count
                    .is_none_or(|count| count == bytes / element);
        }
        // A row that loads from the GOT has only an address, but is no `lea`.
        let takes_any_size =
            || address.vector_index().is_some() || bytes == 0 && row.mnemonic != "mov'q";
        stated.is_none_or(|stated| stated == bytes || takes_any_size())
    }
}

/// The fields that text has an operand for.
#[inline]
pub fn written_fields(row: &Row) -> impl Iterator<Item = &'static Field> + use<> {
    row.fields
        .iter()
        .filter(|field| !matches!(field.kind, Kind::Condition))
}

#[inline]
fn takes_register(row: &Row, kind: Kind, register: Named) -> bool {
    match kind {
        Kind::Fixed(name) => register::named(&name.as_bytes()[1..]) == Some(register),
        Kind::Special(bank) => register.class == Class::Special(bank),
        Kind::StackPosition => register.class == Class::Special(Bank::Float),
        _ => can_name(row, register),
    }
}

/// Only EVEX can name the vector registers from 16 on.
#[inline]
fn can_name(row: &Row, register: Named) -> bool {
    register.number < 16 || row.form.scheme == Scheme::Evex
}

pub fn has_vector(row: &Row) -> bool {
    row.fields
        .iter()
        .any(|field| matches!(field.kind, Kind::Vector(_) | Kind::VectorOrMemory(..)))
}

/// Whether only the lower half of an address matters.
pub fn truncates_address(row: &Row) -> bool {
    matches!(row.mnemonic, "lea'l" | "lea'w")
}
