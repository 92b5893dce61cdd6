//! The relocation for each field of an instruction.

use rcc_assembler::{Assembler, Expression, GLOBAL_OFFSET_TABLE, Infix, Operator, Result};
use rcc_objwriter::{Architecture, FixupKind};

use super::address::Address;
use super::emit::Emitter;
use super::fit::truncates_address;
use super::immediate::is_sign_extended;
use super::operators::{GOT_32, GOT_OFFSET_32, RELAXABLE_GOT_32};
use super::prefixes::Group;
use super::settings::Settings;
use crate::instructions::{Kind, Row, Scheme};

/// Whether the value's operator only marks the instruction, and fills no field.
pub fn is_marker(value: Expression) -> bool {
    value
        .operator
        .is_some_and(|operator| operator.name == "TLSCALL")
}

/// In x32, linkers need room for a REX prefix where they may rewrite an access to a thread-local.
#[inline]
pub fn needs_rex(settings: &Settings, address: &Address) -> bool {
    let operator = address.displacement.operator;
    settings.architecture == Architecture::X32
        && operator.is_some_and(|operator| matches!(operator.name, "GOTTPOFF" | "TLSDESC"))
}

fn absolute(bytes: u8) -> FixupKind {
    FixupKind::absolute(bytes).expect("every size of field has one")
}

fn of_operator(operator: &Operator, bytes: u8) -> Result<FixupKind> {
    Ok(match operator.kind(bytes.into())? {
        GOT_OFFSET_32 => FixupKind::I386GotOffset,
        kind => kind,
    })
}

pub fn of_immediate(row: &Row, value: Expression, bytes: u8) -> Result<FixupKind> {
    let is_address = || {
        row.fields
            .iter()
            .any(|field| matches!(field.kind, Kind::Absolute(_)))
    };
    match value.operator {
        Some(operator) => of_operator(operator, bytes),
        None if is_sign_extended(row, bytes) && !is_address() => Ok(FixupKind::X86Absolute32Signed),
        None => Ok(absolute(bytes)),
    }
}

#[inline]
pub fn of_displacement(
    emitter: &Emitter,
    address: &Address,
    bytes: u8,
    has_rex: bool,
) -> Result<FixupKind> {
    let is_extended = emitter.address_bytes() == 8 && !truncates_address(emitter.row);
    let kind = match address.displacement.operator {
        Some(operator) => of_operator(operator, bytes)?,
        None if address.is_relative() => return Ok(FixupKind::Relative32),
        None if is_extended => return Ok(FixupKind::X86Absolute32Signed),
        None => return Ok(absolute(bytes)),
    };
    let settings = emitter.query.settings;
    let may_relax = !settings.keeps_got_loads && is_relaxable(emitter);
    Ok(match kind {
        FixupKind::X86GotPcRel if may_relax && address.is_relative() => match has_rex {
            true => FixupKind::X86GotPcRelRelaxableRex,
            false => FixupKind::X86GotPcRelRelaxable,
        },
        GOT_32 if settings.architecture != Architecture::I386 => kind,
        // Only the relaxable kind tells the linker to look whether there is a base.
        GOT_32 if !address.has_registers() && is_relaxable(emitter) => RELAXABLE_GOT_32,
        GOT_32 if may_relax && address.base.is_some() => RELAXABLE_GOT_32,
        _ => kind,
    })
}

/// Whether linkers can rewrite the instruction to do without the GOT. They know calls, jumps,
/// loads, tests, and arithmetic into a register.
fn is_relaxable(emitter: &Emitter) -> bool {
    let form = &emitter.row.form;
    let is_known = match *form.opcode.as_slice() {
        [0xff] => matches!(form.digit, 2 | 4),
        [code] => matches!(code, 0x8b | 0x85) || code & !0x38 == 0x03,
        _ => false,
    };
    let mode = emitter.query.settings.mode;
    let is_resized = form.operand_bytes == mode.other_operand_bytes()
        || emitter.prefixes.get(Group::Operand).is_some();
    is_known && form.scheme == Scheme::Legacy && !is_resized
}

/// Whether `from_start_if_table` applies to addresses, as it does to immediates.
pub fn counts_addresses_from_start(settings: &Settings) -> bool {
    settings.architecture == Architecture::I386
}

/// The name of the global offset table, perhaps plus a distance, stands for the table's distance
/// from the start of the instruction. Its relocation counts from the field, which lies `offset`
/// bytes further on.
pub fn from_start_if_table(assembler: &Assembler, value: Expression, offset: usize) -> Expression {
    let first = match assembler.as_operation(value) {
        Some((Infix::Add, [first, _])) => first,
        _ => value,
    };
    let is_table =
        value.operator.is_none() && assembler.symbol_name(first) == Some(GLOBAL_OFFSET_TABLE);
    if is_table {
        value.plus(offset as i64)
    } else {
        value
    }
}
