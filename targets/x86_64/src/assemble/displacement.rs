//! The displacement of an address. The encoder gets a stand-in that makes it choose the right size,
//! and the real value is put in afterwards.

use rcc_assembler::{Assembler, InstructionFixup, Result};
use rcc_codegen::machine::{Modifier, Operand, Reference};
use smallvec::SmallVec;

use super::address::Address;
use super::emit::{Emitter, machine_register};
use super::fit::Query;
use super::register::Named;
use super::relocation;
use super::settings::Mode;
use crate::emit::encode::{LONG_DISPLACEMENT, NO_DISPLACEMENT, SHORT_DISPLACEMENT};
use crate::emit::fields::Fields;
use crate::emit::vex::displacement_unit;
use crate::instructions::Memory;
use crate::registers::RSP;

/// Stands for a displacement that takes four bytes.
const LONG: i64 = 0x7f7f_7f7f;
/// Stands for a zero that must take a byte. It is a multiple of every unit that such a byte counts
/// in.
const FORCED_BYTE: i64 = 64;
/// Gives the form without a base or a SIB byte. That counts from the next instruction in 64-bit
/// mode, and from zero in the others.
const WITHOUT_BASE: Operand = Operand::Address {
    reference: Reference::Runtime(0),
    modifier: Modifier::Direct,
    addend: 0,
};
/// The r/m field of a 16-bit address that is `bp` if it has a displacement, and else has no base.
const FRAME_POINTER_16: u8 = 6;
const REG_FIELD: u8 = 0x38;

/// What is left to do once the encoder has written an address.
#[derive(Clone, Copy, Default)]
pub struct Displacement {
    /// It has its full size, and awaits the real value.
    pub is_open: bool,
    is_forced_byte: bool,
    /// The number to encode, unless it is open.
    number: i64,
}

/// The machine operands for an address.
#[inline]
pub fn stand_in(emitter: &Emitter, address: &Address) -> (Memory, Displacement) {
    let Query {
        instruction,
        settings,
        ..
    } = emitter.query;
    let wanted = instruction.hints.displacement_bytes;
    let full_bytes = emitter.address_bytes().min(4);
    let short_enough = |number: i64| match full_bytes {
        2 => matches!(number >> 15, -1..=1).then_some((number as i16).into()),
        _ => matches!(number >> 31, -1..=1).then_some((number as i32).into()),
    };
    let known = match address.displacement.constant() {
        _ if address.base.is_none() || address.is_relative() || wanted == Some(full_bytes) => None,
        Some(number) => short_enough(settings.wrapped(number)),
        None => relocation::is_marker(address.displacement).then_some(0),
    };
    let displacement = Displacement {
        is_open: known.is_none(),
        is_forced_byte: known == Some(0) && wanted == Some(1),
        number: known.unwrap_or(0),
    };
    let part = |register: Option<Named>| {
        register.map_or(Operand::None, |it| Operand::used(machine_register(it)))
    };
    let is_direct = !address.has_registers() && settings.mode != Mode::Bits64;
    let (base, offset) = match known {
        _ if address.is_relative() || is_direct => (Operand::None, WITHOUT_BASE),
        _ if displacement.is_forced_byte => (part(address.base), Operand::Immediate(FORCED_BYTE)),
        _ => (
            part(address.base),
            Operand::Immediate(known.unwrap_or(LONG)),
        ),
    };
    let (index, scale) = match address.index {
        // In a SIB byte, the stack pointer stands for no index.
        None if emitter.row.form.needs_sib => (Operand::used(RSP), 1),
        None => (Operand::None, 1),
        index => (part(index), address.scale),
    };
    (
        [base, index, Operand::Immediate(scale.into()), offset],
        displacement,
    )
}

/// Completes the address that the encoder has written.
#[inline]
pub fn settle(
    emitter: &mut Emitter,
    assembler: &mut Assembler,
    address: &Address,
    displacement: Displacement,
    fields: &Fields,
    fixups: &mut SmallVec<[InstructionFixup; 2]>,
) -> Result<()> {
    let value = address.displacement;
    let address_bytes = emitter.address_bytes();
    if !displacement.is_open
        && let Some(marker) = value.operator
    {
        fixups.push(InstructionFixup::new(0, marker.kind(4)?, value));
    }
    if !displacement.is_open && !displacement.is_forced_byte && address_bytes != 2 {
        return Ok(());
    }
    // A register in the last byte follows the address.
    let bytes = &mut emitter.encoding.bytes;
    let last_byte = (fields.immediate.bytes != 0).then(|| bytes.pop()).flatten();
    let stand_in_bytes = if displacement.is_open { 4 } else { 1 };
    let size = match address_bytes {
        2 => complete_modrm_16(emitter, address, displacement, fields),
        _ => {
            bytes.truncate(bytes.len() - usize::from(stand_in_bytes));
            stand_in_bytes
        }
    };
    let start = emitter.encoding.bytes.len();
    let number = match value.constant() {
        _ if size == 1 => displacement.number >> unit(emitter, fields),
        Some(number) => emitter.query.settings.wrapped(number),
        None if displacement.is_open => {
            let kind = relocation::of_displacement(emitter, address, size, fields.rex != 0)?;
            let value = match relocation::counts_addresses_from_start(emitter.query.settings) {
                true => relocation::from_start_if_table(assembler, value, start),
                false => value,
            };
            fixups.push(InstructionFixup::new(start, kind, value));
            0
        }
        None => 0,
    };
    emitter.append(assembler, number, size);
    emitter.encoding.bytes.extend(last_byte);
    Ok(())
}

fn unit(emitter: &Emitter, fields: &Fields) -> u32 {
    displacement_unit(
        &emitter.row.form,
        fields.memory_bytes,
        emitter.query.instruction.decorations,
    )
}

/// The encoder knows no 16-bit addresses, and has written a register in place of one. Returns the
/// size of the displacement.
#[cold]
fn complete_modrm_16(
    emitter: &mut Emitter,
    address: &Address,
    displacement: Displacement,
    fields: &Fields,
) -> u8 {
    let Displacement {
        is_open,
        is_forced_byte,
        number,
    } = displacement;
    let unit = unit(emitter, fields);
    let is_short = number.trailing_zeros() >= unit && i8::try_from(number >> unit).is_ok();
    let (bits, size) = match address.number_16() {
        None => (NO_DISPLACEMENT | FRAME_POINTER_16, 2),
        Some(rm) if is_open || !is_short => (LONG_DISPLACEMENT | rm, 2),
        Some(rm) if number != 0 || is_forced_byte || rm == FRAME_POINTER_16 => {
            (SHORT_DISPLACEMENT | rm, 1)
        }
        Some(rm) => (NO_DISPLACEMENT | rm, 0),
    };
    let modrm = emitter
        .encoding
        .bytes
        .last_mut()
        .expect("it has been written");
    *modrm = *modrm & REG_FIELD | bits;
    size
}
