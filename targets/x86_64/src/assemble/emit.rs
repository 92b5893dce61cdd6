//! Encodes an instruction by its row, and tells the assembler of its fixups.
//!
//! The compiler's encoder writes the instruction as 64-bit mode would have it, with stand-ins for
//! the values that are not known yet. What other modes and written prefixes change is done to those
//! bytes afterwards.

use rcc_assembler::{Assembler, Expression, InstructionFixup, Result};
use rcc_codegen::machine::{Operand, Register};
use rcc_codegen::target::{Encoding, Reach};
use smallvec::SmallVec;

use super::address::{Address, DATA_SEGMENT};
use super::displacement::{self, Displacement};
use super::fit::{Query, written_fields};
use super::operand::Written;
use super::prefixes::{ADDRESS_SIZE, LOCK, OPERAND_SIZE, Prefixes, REX, SEGMENTS};
use super::register::{Class, Named};
use super::settings::Mode;
use super::{branch, immediate, relocation};
use crate::emit::encode;
use crate::emit::fields::{Fields, REX_R, Rm, sized};
use crate::emit::vex::Rounding;
use crate::instructions::{ALONE, BOTH, Field, Kind, LAST, REG, RM, Row, Scheme};
use crate::registers::{FIRST_HIGH_BYTE, RAX, RCX, RDI, vector};

const LONGEST_INSTRUCTION: usize = 15;
/// Stands for an immediate that is not known yet. It is too large for any short form.
const UNKNOWN: i64 = 0x7f7f_7f7f;

/// An immediate, or an address that is encoded as one.
#[derive(Clone, Copy)]
struct Number {
    value: Expression,
    bytes: u8,
}

/// An instruction on its way to bytes.
pub struct Emitter<'e> {
    pub query: Query<'e>,
    pub row: &'static Row,
    pub prefixes: Prefixes,
    pub encoding: &'e mut Encoding,
}

/// The operands of an instruction, sorted by where they go.
struct Sorted<'e> {
    fields: Fields<'e>,
    address: Option<&'e Address>,
    numbers: SmallVec<[Number; 2]>,
    has_high_byte: bool,
}

#[inline]
pub fn machine_register(register: Named) -> Register {
    match register.class {
        Class::Vector(_) => vector(register.number),
        Class::HighByte => Register(FIRST_HIGH_BYTE + u32::from(register.number)),
        _ => Register(register.number.into()),
    }
}

impl<'e> Emitter<'e> {
    #[inline]
    pub fn emit(mut self, assembler: &mut Assembler) -> Result<()> {
        let row = self.row;
        let mut sorted = Sorted {
            fields: Fields::new(&row.form),
            address: None,
            numbers: SmallVec::new(),
            has_high_byte: false,
        };
        sorted.fields.opcode_bits = self.query.mnemonic.condition;
        for (field, written) in written_fields(row).zip(&self.query.instruction.operands) {
            match (field.kind, written) {
                (Kind::Fixed(_), _) => {}
                (Kind::Label, Written::Immediate(target)) => {
                    return branch::emit(self, assembler, *target);
                }
                (Kind::Label, Written::Memory(address)) => {
                    self.add_segment(address.segment)?;
                    return branch::emit(self, assembler, address.displacement);
                }
                (_, Written::Register(register)) => {
                    self.place_register(field, *register, &mut sorted)
                }
                (_, Written::Immediate(value)) => self.place_immediate(field, *value, &mut sorted),
                (_, Written::Memory(address)) => {
                    self.place_address(assembler, field.kind, address, &mut sorted)?
                }
            }
        }
        let is_direct_far_branch = self.query.mnemonic.is_branch && sorted.numbers.len() == 2;
        if is_direct_far_branch {
            branch::drop_useless_prefixes(&mut self, assembler);
        }
        self.write(assembler, sorted)
    }

    /// An address without registers takes the size that the row asks for.
    #[inline]
    pub fn address_bytes(&self) -> u8 {
        match self.row.form.address_bytes {
            0 => self.query.instruction.address_bytes,
            bytes => bytes,
        }
    }

    #[inline]
    pub fn check_displacement_hint(&self) -> Result<()> {
        match self.query.instruction.hints.displacement_bytes {
            Some(bytes @ 2..) if bytes != self.address_bytes().min(4) => {
                Err("an address of this size cannot have that displacement".into())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn add_segment(&mut self, segment: Option<u8>) -> Result<()> {
        segment.map_or(Ok(()), |segment| {
            self.prefixes.ensure(SEGMENTS[usize::from(segment)])
        })
    }

    #[inline]
    fn place_register(&mut self, field: &Field, register: Named, sorted: &mut Sorted) {
        let fields = &mut sorted.fields;
        sorted.has_high_byte |= register.class == Class::HighByte;
        if register.class == Class::ByteWithRex {
            fields.rex |= REX;
        }
        let machine = machine_register(register);
        let at = |place| Field { place, ..*field };
        match field.place {
            _ if field.kind == Kind::StackPosition => fields.opcode_bits = register.number,
            BOTH => {
                fields.place(machine, &at(REG));
                fields.place(machine, &at(RM));
            }
            ALONE => {
                fields.place(machine, &at(REG));
                fields.place(RAX, &at(RM));
            }
            _ => fields.place(machine, field),
        }
    }

    #[inline]
    fn place_immediate(&self, field: &Field, value: Expression, sorted: &mut Sorted) {
        let Kind::Immediate(bytes) = field.kind else {
            // A nibble shares the byte of the register before it.
            sorted.fields.immediate.value |= value.addend;
            return;
        };
        let value = value.constant().map_or(value, |number| {
            immediate::narrowed(&self.query, number).into()
        });
        // The segment of a far branch is written before the offset, and encoded after it.
        let position = match self.row.fields[0].place {
            LAST => 0,
            _ => sorted.numbers.len(),
        };
        sorted.numbers.insert(position, Number { value, bytes });
    }

    #[inline]
    fn place_address(
        &mut self,
        assembler: &mut Assembler,
        kind: Kind,
        address: &'e Address,
        sorted: &mut Sorted<'e>,
    ) -> Result<()> {
        let segment = match kind {
            Kind::Implied(_, RDI) => None,
            Kind::Implied(..) => address.segment.filter(|&segment| segment != DATA_SEGMENT),
            _ => address.overriding_segment(),
        };
        if !matches!(kind, Kind::Implied(..)) {
            self.check_displacement_hint()?;
        }
        self.add_segment(segment)?;
        match kind {
            Kind::Implied(_, register) => {
                let is_as_implied = address.base.map(machine_register) == Some(register)
                    && address.index.is_none()
                    && address.displacement.constant() == Some(0);
                if !is_as_implied {
                    assembler
                        .warn("the instruction implies its address, and ignores this one".into());
                }
            }
            Kind::Absolute(_) => sorted.numbers.push(Number {
                value: match address.displacement.constant() {
                    Some(number) => self.query.settings.wrapped(number).into(),
                    None => address.displacement,
                },
                bytes: self.address_bytes(),
            }),
            _ => {
                sorted.address = Some(address);
                sorted.fields.memory_bytes = kind.memory_bytes().unwrap_or(0);
            }
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, assembler: &mut Assembler, sorted: Sorted) -> Result<()> {
        let parts: [Operand; 4];
        let Sorted {
            mut fields,
            address,
            mut numbers,
            has_high_byte,
        } = sorted;
        let row = self.row;
        let mut displacement = Displacement::default();
        if let Some(address) = address {
            (parts, displacement) = displacement::stand_in(self, address);
            if self.address_bytes() == 2 {
                // This stands in for the address. The accumulator would get a shorter form.
                fields.rm = Rm::Register(RCX);
            } else {
                fields.address(&parts, fields.memory_bytes);
            }
        }
        let short = self.shorten(&mut fields, &mut numbers);
        self.adjust_rex(&mut fields, address, has_high_byte)?;
        self.encode(&fields, short)?;
        let mut fixups = SmallVec::<[InstructionFixup; 2]>::new();
        if let Some(address) = address {
            displacement::settle(self, assembler, address, displacement, &fields, &mut fixups)?;
        }
        if let Some(opcode) = row.form.last_opcode {
            self.encoding.bytes.push(opcode);
        }
        let is_relative = !fixups.is_empty() && address.is_some_and(Address::is_relative);
        for number in numbers {
            fixups.extend(self.append_number(assembler, number)?);
        }
        // A relative address counts from the end of the instruction.
        let length = self.encoding.bytes.len();
        if is_relative {
            fixups[0].value = fixups[0]
                .value
                .plus(i64::from(fixups[0].offset) - length as i64);
        }
        if length > LONGEST_INSTRUCTION {
            assembler.warn(format!(
                "an instruction of {length} bytes is too long to run"
            ));
        }
        assembler.emit_instruction(&self.encoding.bytes, &fixups);
        Ok(())
    }

    /// The opcode of a shorter form, if the row has one for this immediate. That may shrink or go.
    #[inline]
    fn shorten(&self, fields: &mut Fields, numbers: &mut SmallVec<[Number; 2]>) -> Option<u8> {
        let [number] = &mut numbers[..] else {
            return None;
        };
        let of_register = fields.immediate;
        fields.immediate.bytes = number.bytes;
        fields.immediate.value = number.value.constant().unwrap_or(UNKNOWN);
        let short = fields.shorten(&self.row.form, Reach::Long);
        number.bytes = fields.immediate.bytes;
        fields.immediate = of_register;
        if number.bytes == 0 {
            numbers.clear();
        }
        short
    }

    #[inline]
    fn adjust_rex(
        &mut self,
        fields: &mut Fields,
        address: Option<&Address>,
        has_high_byte: bool,
    ) -> Result<()> {
        let Query {
            instruction,
            settings,
            ..
        } = self.query;
        if self.row.form.scheme != Scheme::Legacy {
            return match instruction.hints.wants_rex {
                true => Err("this instruction cannot have the REX prefix".into()),
                false => Ok(()),
            };
        }
        if has_high_byte && fields.rex != 0 {
            return Err(
                "ah, bh, ch and dh cannot be used in an instruction that needs a REX prefix".into(),
            );
        }
        if instruction.hints.wants_rex && !has_high_byte
            || address.is_some_and(|address| relocation::needs_rex(settings, address))
        {
            fields.rex |= REX;
        }
        // Outside 64-bit mode, a lock prefix reaches the upper control registers.
        if settings.mode != Mode::Bits64 && std::mem::take(&mut fields.rex) == REX_R {
            self.prefixes.add(LOCK)?;
        }
        Ok(())
    }

    /// Writes all that comes before the immediates.
    #[inline]
    pub fn encode(&mut self, fields: &Fields, short: Option<u8>) -> Result<()> {
        let Query {
            instruction,
            settings,
            ..
        } = self.query;
        self.encoding.bytes.clear();
        self.encoding.fixups.clear();
        let mut decorations = instruction.decorations;
        if decorations.rounding == Some(Rounding::Quiet) {
            decorations.rounding = Some(Rounding::Mode(settings.quiet_rounding));
        }
        encode::write(self.row, fields, short, decorations, self.encoding);
        if self.prefixes.is_empty()
            && settings.mode != Mode::Bits16
            && self.row.form.address_bytes == 0
        {
            return Ok(());
        }
        self.merge_prefixes(fields.rex)
    }

    /// Replaces the prefixes that the encoder wrote by all that the instruction has, in order.
    fn merge_prefixes(&mut self, rex: u8) -> Result<()> {
        let form = &self.row.form;
        let mode = self.query.settings.mode;
        let mut all = self.prefixes;
        if form.address_bytes == mode.other_address_bytes() {
            all.ensure(ADDRESS_SIZE)?;
        }
        let mut own = 0;
        if form.scheme == Scheme::Legacy {
            own = form.prefixes.as_slice().len() + usize::from(rex != 0);
            for &byte in &self.encoding.bytes[..own] {
                match byte {
                    OPERAND_SIZE if form.operand_bytes == 2 => {}
                    // PadLock's own prefix is often written out.
                    _ if matches!(form.opcode.as_slice(), [0x0f, 0xa6 | 0xa7, _]) => {
                        all.ensure(byte)?
                    }
                    _ => all.add(byte)?,
                }
            }
            if form.operand_bytes == mode.other_operand_bytes() {
                all.add(OPERAND_SIZE)?;
            }
        }
        self.encoding.bytes.splice(..own, all.iter());
        Ok(())
    }

    /// Appends an immediate, and returns its fixup if its value is not known yet.
    #[inline]
    fn append_number(
        &mut self,
        assembler: &mut Assembler,
        Number { value, bytes }: Number,
    ) -> Result<Option<InstructionFixup>> {
        let start = self.encoding.bytes.len();
        let known = value.constant();
        if self.query.mnemonic.is_branch
            && known.is_some_and(|number| !matches!(number >> (8 * bytes - 1), -1..=1))
        {
            return Err("the target of this far branch is out of range".into());
        }
        self.append(assembler, known.unwrap_or(0), bytes);
        if known.is_some() {
            return Ok(None);
        }
        let kind = relocation::of_immediate(self.row, value, bytes)?;
        let is_address = |field: &Field| matches!(field.kind, Kind::Absolute(_));
        let counts_from_start = relocation::counts_addresses_from_start(self.query.settings)
            || !self.row.fields.iter().any(is_address);
        let value = match counts_from_start {
            true => relocation::from_start_if_table(assembler, value, start),
            false => value,
        };
        Ok(Some(InstructionFixup::new(start, kind, value)))
    }

    #[inline]
    pub fn append(&mut self, assembler: &mut Assembler, number: i64, bytes: u8) {
        if immediate::is_truncated(number, bytes) {
            assembler.warn(format!(
                "{number:#x} shortened to {:#x}",
                sized(number, bytes)
            ));
        }
        let end = self.encoding.bytes.len() + usize::from(bytes);
        self.encoding.bytes.extend_from_slice(&number.to_le_bytes());
        self.encoding.bytes.truncate(end);
    }
}
