//! Finds the row that takes an instruction's operands, and turns them into that row's machine
//! operands.

use rcc_assembler::Expression;
use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Reference, Register};
use rcc_codegen::target::{Encoding, Reach};
use smallvec::SmallVec;

use super::mnemonic::Mnemonic;
use super::operand::{self, Address, Class, Displacement, Instruction, Named, Written};
use crate::emit::encode;
use crate::emit::vex::{Decorations, Rounding, element_bytes};
use crate::instructions::Bank;
use crate::instructions::{self, DESCRIPTIONS, Field, Kind, OPCODE, Row, Scheme};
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

pub struct Fit {
    pub row: &'static Row,
    pub operands: SmallVec<[Operand; 12]>,
    pub address: Option<Address>,
    /// One that needs a prefix.
    pub segment: Option<u8>,
    /// Whether the encoding has four bytes that await the displacement.
    pub has_open_displacement: bool,
    /// Whether the encoding has a byte of displacement that is to be zero.
    pub has_forced_displacement: bool,
    /// An immediate that is not known yet, or that is too large and will be truncated.
    pub immediate: Option<Expression>,
    pub target: Option<Expression>,
    pub has_high_byte: bool,
    /// The size of the memory operand, or of a string instruction's element.
    memory_bytes: u8,
}

/// Of the rows that fit, the one with the shortest encoding; but EVEX only where nothing else will
/// do.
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

/// Whether the row allows what was written in braces.
fn allows(row: &Row, instruction: &Instruction) -> bool {
    let form = &row.form;
    let decorations = instruction.decorations;
    if form.scheme != Scheme::Evex {
        return decorations == Decorations::default();
    }
    let is_gather = row
        .fields
        .iter()
        .any(|field| matches!(field.kind, Kind::Gathered(..)));
    let is_narrow = |field: &Field| {
        matches!(
            field.kind,
            Kind::VectorOrMemory(16, ..16) | Kind::IntegerOrMemory(..)
        )
    };
    let is_scalar = row.fields.iter().any(is_narrow) && !form.broadcasts;
    let is_in_registers = !instruction
        .operands
        .iter()
        .any(|operand| matches!(operand, Written::Memory(_)));
    let writes_vector = matches!(
        instruction.operands.first(),
        Some(Written::Register(Named {
            class: Class::Vector(_),
            ..
        }))
    );
    let controls = |rounding| {
        if rounding == Rounding::Quiet {
            form.may_be_quiet
        } else {
            form.rounds
        }
    };
    (if decorations.mask == 0 {
        !is_gather && !decorations.zeroes
    } else {
        !form.is_unmasked
    }) && (!decorations.zeroes || writes_vector && !is_gather)
        && (!decorations.broadcasts || form.broadcasts && !is_in_registers)
        && decorations.rounding.is_none_or(|rounding| {
            controls(rounding) && is_in_registers && (form.length == 2 || is_scalar)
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
        let mut fields = row
            .fields
            .iter()
            .filter(|field| field.kind != Kind::Condition);
        let is_plausible = instruction.operands.iter().all(|written| {
            fields
                .next()
                .is_some_and(|field| may_be(field.kind, written))
        });
        if !is_plausible
            || fields.next().is_some()
            || instruction
                .scheme
                .map_or(row.form.needs_hint, |scheme| scheme != row.form.scheme)
            || !allows(row, instruction)
        {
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

    fn suits_operation(&mut self, instruction: &Instruction) -> bool {
        let form = &self.row.form;
        match form.opcode.as_slice() {
            [0x68] => instruction
                .immediate_bytes
                .is_none_or(|bytes| (bytes == 2) == (self.row.mnemonic == "pushw")),
            // This would be `nop`, which does not clear the upper half.
            [0x90] if self.row.mnemonic == "xchgl" => {
                self.operands[0] != Operand::used(Register(0))
            }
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
            (Kind::Fixed(name), Written::Register(register)) => {
                return (operand::register(&mut rcc_assembler::Cursor::new(
                    &name.as_bytes()[1..],
                ))? == register)
                    .then_some(());
            }
            (Kind::Fixed(name), Written::Immediate(value)) => {
                return (name.strip_prefix('$')?.parse().ok() == value.constant()).then_some(());
            }
            (kind, Written::Register(register)) => {
                let is_reachable = register.number < 16 || self.row.form.scheme == Scheme::Evex;
                self.has_high_byte |= register.class == Class::HighByte;
                self.operands[position] = Some(machine_register(register))
                    .filter(|_| is_reachable && holds(kind, register.class))?;
            }
            (
                Kind::Label,
                Written::Memory(Address {
                    displacement: target,
                    is_bare: true,
                    ..
                })
                | Written::Immediate(target),
            ) => {
                let is_target = is_intel || matches!(written, Written::Memory(_));
                self.operands[position] = SYMBOLIC;
                self.target = Some(is_target.then_some(target)?);
            }
            (Kind::Immediate(bytes), Written::Immediate(value)) => {
                let is_extended = bytes == 4
                    && (self.row.form.is_wide
                        || self.row.fields.len() == 1 && field.place != OPCODE);
                let excess = value.constant().map_or(0, |known| known >> (8 * bytes - 1));
                let needs_eight = value
                    .operator
                    .is_some_and(|operator| operator.kinds[0].is_none());
                let is_too_large = !matches!((excess, is_extended), (0 | -1, _) | (1, false));
                if is_too_large && !has_operand_size(self.row, bytes) || needs_eight && bytes < 8 {
                    return None;
                }
                let known = value.constant().filter(|_| !is_too_large);
                // An operation of fewer than 32 bits also takes a negative number that is written
                // with 32.
                let known = known.or(value
                    .constant()
                    .and_then(negative_32_bits)
                    .filter(|it| it >> (8 * bytes - 1) == -1));
                self.immediate = known.is_none().then_some(value);
                self.operands[position] = Operand::Immediate(known.unwrap_or(UNKNOWN));
            }
            (
                Kind::Absolute,
                Written::Memory(
                    address @ Address {
                        base,
                        index,
                        displacement,
                        ..
                    },
                ),
            ) => {
                self.immediate = displacement.constant().is_none().then_some(displacement);
                self.operands[position] =
                    Operand::Immediate(displacement.constant().unwrap_or(UNKNOWN));
                self.segment = address.overriding_segment();
                return (base.is_none() && index.is_none()).then_some(());
            }
            (kind, Written::Memory(address)) => {
                self.take_address(kind, position, address, instruction)?
            }
            _ => return None,
        }
        Some(())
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
            Kind::IndirectMemory if instruction.is_indirect || !address.is_bare => (8, None),
            Kind::Memory(bytes)
            | Kind::IntegerOrMemory(_, bytes)
            | Kind::VectorOrMemory(_, bytes) => (bytes, None),
            Kind::Gathered(index_bytes, bytes) => (bytes, Some(Class::Vector(index_bytes))),
            _ => return None,
        };
        let element = element_bytes(&self.row.form);
        let accessed = if instruction.decorations.broadcasts {
            element
        } else {
            bytes
        };
        let vector_index = address
            .index
            .filter(|index| matches!(index.class, Class::Vector(_)));
        let is_fitting = address.is_encodable(matches!(self.row.mnemonic, "leal" | "leaw"))
            && vector_index.map(|index| index.class) == index_class
            && vector_index
                .is_none_or(|index| index.number < 16 || self.row.form.scheme == Scheme::Evex)
            && address
                .bytes
                .or(instruction.immediate_bytes)
                .is_none_or(|stated| {
                    stated == accessed
                        || index_class.is_some()
                        || bytes == 0 && self.row.mnemonic != "movq"
                })
            && instruction
                .broadcast_count
                .is_none_or(|count| count == bytes / element);
        let [base, index] = [
            address.base.filter(|_| !address.is_relative()),
            address.index,
        ]
        .map(|part| part.map_or(Operand::None, machine_register));
        let displacement = match address.displacement.constant() {
            _ if address.is_relative() => SYMBOLIC,
            Some(0)
                if instruction.displacement == Some(Displacement::Short)
                    && address.base.is_some() =>
            {
                self.has_forced_displacement = true;
                Operand::Immediate(FORCED_BYTE)
            }
            Some(known)
                if instruction.displacement != Some(Displacement::Long)
                    && matches!(known >> 31, -1..=1) =>
            {
                Operand::Immediate((known as i32).into())
            }
            _ if address
                .displacement
                .operator
                .is_some_and(|operator| operator.name == "TLSCALL") =>
            {
                Operand::Immediate(0)
            }
            _ => Operand::Immediate(UNKNOWN),
        };
        self.operands[position..position + 4].copy_from_slice(&[
            base,
            index,
            Operand::Immediate(address.scale.into()),
            displacement,
        ]);
        self.has_open_displacement = matches!(displacement, SYMBOLIC | Operand::Immediate(UNKNOWN));
        self.address = Some(address);
        self.segment = address.overriding_segment();
        self.memory_bytes = bytes;
        is_fitting.then_some(())
    }
}

/// Whether the row operates on integers of `bytes`, so that a larger immediate is truncated and not
/// refused.
fn has_operand_size(row: &Row, bytes: u8) -> bool {
    let has_size = |kind| matches!(kind, Kind::Integer(size) | Kind::IntegerOrMemory(size, _) | Kind::Memory(size) if size == bytes);
    let has_vector = row
        .fields
        .iter()
        .any(|field| matches!(field.kind, Kind::Vector(_)));
    has_size(row.fields[0].kind) && !has_vector || row.mnemonic == "pushw"
}

fn negative_32_bits(value: i64) -> Option<i64> {
    u32::try_from(value).ok().map(|bits| (bits as i32).into())
}

/// A quick test that rules out most rows.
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
