//! Finds the row that takes an instruction's operands, and turns them into that row's machine
//! operands.

use rcc_assembler::{Cursor, Expression};
use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register};
use rcc_codegen::target::{Encoding, Reach};
use smallvec::SmallVec;

use super::decorations::allows;
use super::mnemonic::Mnemonic;
use super::operand::{Address, Displacement, Instruction, Written};
use super::register::{self, Class, Named};
use crate::emit::encode;
use crate::emit::vex::element_bytes;
use crate::instructions::{self, Bank, DESCRIPTIONS, Field, Kind, OPCODE, Row, Scheme};
use crate::registers::{FIRST_HIGH_BYTE, vector};

/// Stands for a value that is not known yet. It is too large for any short form.
const UNKNOWN: i64 = 0x7f7f_7f7f;
/// Stands for a displacement of zero that must take a byte. It is a multiple of every unit that
/// such a byte counts in.
const FORCED_BYTE: i64 = 64;
/// Stands for a branch target, or for a displacement from the next instruction.
const SYMBOLIC: Operand = Operand::Address {
    reference: Reference::Runtime(0),
    modifier: Modifier::Direct,
    addend: 0,
};

/// A row that takes an instruction, with what the encoder and the fixups need.
pub struct Fit {
    pub row: &'static Row,
    pub operands: SmallVec<[Operand; 12]>,
    pub address: Option<Address>,
    /// A segment that needs a prefix.
    pub segment: Option<u8>,
    /// Whether the encoding has four bytes that await the displacement.
    pub has_open_displacement: bool,
    /// Whether the encoding has a byte of displacement that is to be zero.
    pub has_forced_displacement: bool,
    /// An immediate that is not known yet, or that is too large and will be truncated.
    pub immediate: Option<Expression>,
    /// Where a branch goes.
    pub target: Option<Expression>,
    pub has_high_byte: bool,
    /// The size of the memory operand, or of a string instruction's element.
    memory_bytes: u8,
}

/// Chooses, of the rows that fit, the one with the shortest encoding. It takes EVEX only where
/// nothing else will do.
#[inline]
pub fn choose(
    mnemonic: &Mnemonic,
    instruction: &Instruction,
    is_intel: bool,
    scratch: &mut Encoding,
) -> Result<Fit, &'static str> {
    let mut fits = mnemonic
        .rows
        .iter()
        .filter_map(|&opcode| Fit::new(opcode, mnemonic.condition, instruction, is_intel));
    let Some(mut best) = fits.next() else {
        let mut others = mnemonic.last_resorts.iter();
        return others
            .find_map(|&opcode| Fit::new(opcode, 0, instruction, is_intel))
            .ok_or("operand type mismatch");
    };
    for other in fits {
        if best.memory_bytes != other.memory_bytes && best.memory_bytes.min(other.memory_bytes) > 0
        {
            return Err("ambiguous operand size");
        }
        let mut size = |fit: &Fit| {
            scratch.bytes.clear();
            encode::encode(
                fit.row,
                &fit.operands,
                Reach::Long,
                instruction.decorations,
                scratch,
            );
            (fit.row.form.scheme == Scheme::Evex, scratch.bytes.len())
        };
        if other.row.form.scheme != Scheme::Evex && size(&other) < size(&best) {
            best = other;
        }
    }
    Ok(best)
}

fn machine_register(register: Named) -> Operand {
    Operand::used(match register.class {
        Class::Vector(_) => vector(register.number),
        Class::Special(Bank::Float) => return Operand::Immediate(register.number.into()),
        Class::HighByte => Register(FIRST_HIGH_BYTE + u32::from(register.number)),
        _ => Register(register.number.into()),
    })
}

impl Fit {
    #[inline]
    fn new(
        opcode: MachineOpcode,
        condition: u8,
        instruction: &Instruction,
        is_intel: bool,
    ) -> Option<Self> {
        let row = instructions::row(opcode);
        let has_right_scheme = match instruction.scheme {
            Some(scheme) => scheme == row.form.scheme,
            None => !row.form.needs_hint,
        };
        if !is_plausible(row, instruction) || !has_right_scheme || !allows(row, instruction) {
            return None;
        }
        let operands = SmallVec::from_elem(
            Operand::None,
            DESCRIPTIONS[usize::from(opcode.0)].roles.len(),
        );
        let mut fit = Self {
            row,
            operands,
            address: None,
            segment: None,
            has_open_displacement: false,
            has_forced_displacement: false,
            immediate: None,
            target: None,
            has_high_byte: false,
            memory_bytes: 0,
        };
        let mut written = instruction.operands.iter();
        for field in row.fields {
            let is_branch_operand =
                matches!(field.kind, Kind::IndirectRegister | Kind::IndirectMemory);
            match field.kind {
                Kind::Condition => {
                    fit.operands[usize::from(field.position)] = Operand::Immediate(condition.into())
                }
                _ if instruction.is_indirect && !is_branch_operand => return None,
                _ => fit.take(field, *written.next()?, instruction, is_intel)?,
            }
        }
        fit.suits_operation(instruction).then_some(fit)
    }

    /// The checks of the few operations whose operands do not say everything.
    fn suits_operation(&mut self, instruction: &Instruction) -> bool {
        let form = &self.row.form;
        match form.opcode.as_slice() {
            // This is the push of an immediate.
            [0x68] => instruction
                .immediate_bytes
                .is_none_or(|bytes| (bytes == 2) == (self.row.mnemonic == "pushw")),
            // This would be `nop`, which does not clear the upper half.
            [0x90] if self.row.mnemonic == "xchgl" => {
                self.operands[0] != Operand::used(Register(0))
            }
            // These are the string instructions. An even opcode works on bytes.
            &[code @ (0x6c..=0x6f | 0xa4..=0xaf)] if self.row.fields.is_empty() => {
                let wide = if form.is_wide {
                    8
                } else {
                    4 >> form.prefixes.as_slice().len()
                };
                self.memory_bytes = if code & 1 == 0 { 1 } else { wide };
                instruction
                    .string_bytes
                    .is_none_or(|bytes| bytes == self.memory_bytes)
            }
            _ => true,
        }
    }

    #[inline]
    fn take(
        &mut self,
        field: &Field,
        written: Written,
        instruction: &Instruction,
        is_intel: bool,
    ) -> Option<()> {
        let position = usize::from(field.position);
        match (field.kind, written) {
            (Kind::Fixed(name), Written::Register(written)) => {
                let fixed = register::take(&mut Cursor::new(&name.as_bytes()[1..]))?;
                return (fixed == written).then_some(());
            }
            (Kind::Fixed(name), Written::Immediate(value)) => {
                return (name.strip_prefix('$')?.parse().ok() == value.constant()).then_some(());
            }
            (kind, Written::Register(register)) => {
                if !self.can_name(register) || !holds(kind, register.class) {
                    return None;
                }
                self.has_high_byte |= register.class == Class::HighByte;
                self.operands[position] = machine_register(register);
            }
            (Kind::Label, Written::Memory(address)) if address.is_bare => {
                self.operands[position] = SYMBOLIC;
                self.target = Some(address.displacement);
            }
            (Kind::Label, Written::Immediate(target)) if is_intel => {
                self.operands[position] = SYMBOLIC;
                self.target = Some(target);
            }
            (Kind::Immediate(bytes), Written::Immediate(value)) => {
                self.take_immediate(field, bytes, value)?
            }
            (Kind::Absolute, Written::Memory(address)) => {
                if address.base.is_some() || address.index.is_some() {
                    return None;
                }
                let value = address.displacement;
                self.put_immediate(position, value, value.constant());
                self.segment = address.overriding_segment();
            }
            (kind, Written::Memory(address)) => {
                self.take_address(kind, position, address, instruction)?
            }
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn take_immediate(&mut self, field: &Field, bytes: u8, value: Expression) -> Option<()> {
        let row = self.row;
        let is_push = row.fields.len() == 1 && field.place != OPCODE;
        let is_sign_extended = bytes == 4 && (row.form.is_wide || is_push);
        // These are the field's sign bit and all the bits above it.
        let top_bits = |number: i64| number >> (8 * bytes - 1);
        let is_too_large = match value.constant().map_or(0, top_bits) {
            0 | -1 => false,
            1 => is_sign_extended,
            _ => true,
        };
        let needs_eight = value
            .operator
            .is_some_and(|operator| operator.kinds[0].is_none());
        if is_too_large && !has_operand_size(row, bytes) || needs_eight && bytes < 8 {
            return None;
        }
        let known = if is_too_large {
            // An operation of fewer than 32 bits also takes a negative number that is written
            // with 32.
            value
                .constant()
                .and_then(negative_32_bits)
                .filter(|&number| top_bits(number) == -1)
        } else {
            value.constant()
        };
        self.put_immediate(field.position.into(), value, known);
        Some(())
    }

    /// `known` is the number to encode, if there is one by now.
    #[inline]
    fn put_immediate(&mut self, position: usize, value: Expression, known: Option<i64>) {
        self.immediate = known.is_none().then_some(value);
        self.operands[position] = Operand::Immediate(known.unwrap_or(UNKNOWN));
    }

    #[inline]
    fn take_address(
        &mut self,
        kind: Kind,
        position: usize,
        address: Address,
        instruction: &Instruction,
    ) -> Option<()> {
        let (bytes, index_class) = match kind {
            Kind::IndirectMemory if instruction.is_indirect || !address.is_bare => {
                (instructions::INDIRECT_BYTES, None)
            }
            Kind::Memory(bytes)
            | Kind::IntegerOrMemory(_, bytes)
            | Kind::VectorOrMemory(_, bytes) => (bytes, None),
            Kind::Gathered(index_bytes, bytes) => (bytes, Some(Class::Vector(index_bytes))),
            _ => return None,
        };
        if !self.takes_registers(&address, index_class)
            || !self.takes_size(&address, bytes, index_class.is_some(), instruction)
        {
            return None;
        }
        let part = |register: Option<Named>| register.map_or(Operand::None, machine_register);
        let base = part(address.base.filter(|_| !address.is_relative()));
        let scale = Operand::Immediate(address.scale.into());
        let displacement = self.displacement(&address, instruction.displacement);
        self.operands[position..][..4].copy_from_slice(&[
            base,
            part(address.index),
            scale,
            displacement,
        ]);
        self.has_open_displacement = matches!(displacement, SYMBOLIC | Operand::Immediate(UNKNOWN));
        self.address = Some(address);
        self.segment = address.overriding_segment();
        self.memory_bytes = bytes;
        Some(())
    }

    /// `index_class` is the class of the vector index that the row needs, if it needs one.
    #[inline]
    fn takes_registers(&self, address: &Address, index_class: Option<Class>) -> bool {
        let vector_index = address
            .index
            .filter(|index| matches!(index.class, Class::Vector(_)));
        address.is_encodable(self.truncates_address())
            && vector_index.map(|index| index.class) == index_class
            && vector_index.is_none_or(|index| self.can_name(index))
    }

    /// Whether what the text says of the size of a memory operand agrees with the row's `bytes`.
    #[inline]
    fn takes_size(
        &self,
        address: &Address,
        bytes: u8,
        is_gather: bool,
        instruction: &Instruction,
    ) -> bool {
        let element = element_bytes(&self.row.form);
        let accessed = if instruction.decorations.broadcasts {
            element
        } else {
            bytes
        };
        let takes_any_size = || is_gather || bytes == 0 && self.row.mnemonic != "movq";
        let stated = address.bytes.or(instruction.immediate_bytes);
        stated.is_none_or(|stated| stated == accessed || takes_any_size())
            && instruction
                .broadcast_count
                .is_none_or(|count| count == bytes / element)
    }

    /// The operand that makes the encoder choose the right size of displacement.
    #[inline]
    fn displacement(&mut self, address: &Address, wanted: Option<Displacement>) -> Operand {
        let operator = address.displacement.operator;
        Operand::Immediate(match address.displacement.constant() {
            _ if address.is_relative() => return SYMBOLIC,
            Some(0) if wanted == Some(Displacement::Short) && address.base.is_some() => {
                self.has_forced_displacement = true;
                FORCED_BYTE
            }
            Some(known) if wanted != Some(Displacement::Long) && matches!(known >> 31, -1..=1) => {
                (known as i32).into()
            }
            // This operator only marks the instruction.
            _ if operator.is_some_and(|operator| operator.name == "TLSCALL") => 0,
            _ => UNKNOWN,
        })
    }

    /// Only EVEX can name the vector registers from 16 on.
    fn can_name(&self, register: Named) -> bool {
        register.number < 16 || self.row.form.scheme == Scheme::Evex
    }

    /// Whether only the lower half of an address matters.
    pub fn truncates_address(&self) -> bool {
        matches!(self.row.mnemonic, "leal" | "leaw")
    }
}

/// Whether the row operates on integers of `bytes`, so that a larger immediate is truncated and not
/// refused.
fn has_operand_size(row: &Row, bytes: u8) -> bool {
    let has_size = |kind| match kind {
        Kind::Integer(size) | Kind::IntegerOrMemory(size, _) | Kind::Memory(size) => size == bytes,
        _ => false,
    };
    let has_vector = row
        .fields
        .iter()
        .any(|field| matches!(field.kind, Kind::Vector(_)));
    has_size(row.fields[0].kind) && !has_vector || row.mnemonic == "pushw"
}

fn negative_32_bits(value: i64) -> Option<i64> {
    u32::try_from(value).ok().map(|bits| (bits as i32).into())
}

/// A quick test of the number and the sorts of the operands, which rules out most rows.
#[inline]
fn is_plausible(row: &Row, instruction: &Instruction) -> bool {
    let mut fields = row
        .fields
        .iter()
        .filter(|field| field.kind != Kind::Condition);
    let mut operands = instruction.operands.iter();
    operands.all(|written| {
        fields
            .next()
            .is_some_and(|field| may_be(field.kind, written))
    }) && fields.next().is_none()
}

#[inline]
fn may_be(kind: Kind, written: &Written) -> bool {
    match written {
        Written::Register(register) => {
            matches!(kind, Kind::Fixed(_)) || holds(kind, register.class)
        }
        Written::Immediate(_) => matches!(kind, Kind::Immediate(_) | Kind::Label | Kind::Fixed(_)),
        Written::Memory(_) => !matches!(
            kind,
            Kind::Integer(_) | Kind::Vector(_) | Kind::Immediate(_)
        ),
    }
}

/// Whether a field of this kind takes a register of this class.
#[inline]
fn holds(kind: Kind, class: Class) -> bool {
    match kind {
        Kind::Integer(bytes) | Kind::IntegerOrMemory(bytes, _) => {
            class == Class::Integer(bytes) || bytes == 1 && class == Class::HighByte
        }
        Kind::Vector(bytes) | Kind::VectorOrMemory(bytes, _) => class == Class::Vector(bytes),
        Kind::IndirectRegister => class == Class::Integer(8),
        Kind::Special(bank) => class == Class::Special(bank),
        Kind::StackPosition => class == Class::Special(Bank::Float),
        _ => false,
    }
}
