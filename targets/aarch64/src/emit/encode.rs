//! Fills the fields of a row into its fixed bits.

use rcc_codegen::machine::{MachineOpcode, Operand};
use rcc_codegen::target::{CodeFixup, Encoding};
use rcc_objwriter::FixupKind;

use super::relocations::relocation;
use super::scalable;
use crate::instructions::immediates::Extend;
use crate::instructions::{BOTH, Field, Kind, SCATTERED, SPLIT, TLSDESCCALL, immediate, row};
use crate::instructions::{condition, immediates};
use crate::registers::number;

// The bits that turn the unscaled form of a load or store into its other forms.
const SCALED_OFFSET: u32 = 0x0100_0000;
const REGISTER_OFFSET: u32 = 0x0020_0800;
const FITS: &str = "an immediate is chosen to fit its field";

#[inline]
pub fn encode(opcode: MachineOpcode, operands: &[Operand], encoding: &mut Encoding) {
    let row = row(opcode);
    let mut word = row.form.0;
    for field in row.fields {
        if let Kind::Scalable(kind) = field.kind {
            word |= scalable::encode(kind, field, operands);
            continue;
        }
        let parts = &operands[field.position.into()..];
        word |= match (field.kind, parts[0]) {
            (Kind::Memory(size), _) => memory(size, parts, encoding),
            (_, Operand::Register(register, _)) => place(number(register), field.place),
            (_, Operand::Immediate(value)) => constant(field, value, parts).expect(FITS),
            (kind, target) => await_address(kind, target, encoding),
        };
    }
    // That row is a directive, which only marks the next instruction for the linker.
    if opcode != TLSDESCCALL {
        encoding.bytes.extend_from_slice(&word.to_le_bytes());
    }
}

#[inline]
pub fn place(bits: u32, place: u8) -> u32 {
    match place {
        BOTH => bits << 16 | bits << 5,
        SPLIT => bits >> 5 << 16 | (bits & 0x1f) << 5,
        SCATTERED => bits >> 9 << 22 | (bits & 0x1ff) << 12,
        _ => bits << place,
    }
}

/// Leaves the field empty, for the linker or the emitter.
fn await_address(kind: Kind, target: Operand, encoding: &mut Encoding) -> u32 {
    let offset = encoding.bytes.len() as u32;
    let kind = relocation(kind, target).0;
    encoding.fixups.push(CodeFixup {
        offset,
        kind,
        target,
        bias: 0,
    });
    0
}

#[inline]
fn memory(size: u8, parts: &[Operand], encoding: &mut Encoding) -> u32 {
    let base = parts[0]
        .register()
        .expect("frame lowering has replaced slots");
    let rest = match (parts[1], parts[2]) {
        (Operand::Register(index, _), Operand::Immediate(extend)) => {
            let (kind, amount) = Extend::unpack(extend);
            REGISTER_OFFSET
                | number(index) << 16
                | (kind as u32) << 13
                | u32::from(amount != 0) << 12
        }
        (_, Operand::Immediate(offset)) if immediates::is_scaled_offset(offset, size) => {
            SCALED_OFFSET | (offset as u32 >> size) << 10
        }
        (_, Operand::Immediate(offset)) => signed(offset, 9).expect(FITS) << 12,
        (_, address) => SCALED_OFFSET | await_address(Kind::Memory(size), address, encoding),
    };
    number(base) << 5 | rest
}

#[inline]
fn signed(value: i64, bits: u8) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & ((1 << bits) - 1))
}

#[inline]
fn unsigned(value: i64, bits: u8) -> Option<u32> {
    (value >> bits == 0).then_some(value as u32)
}

/// The bits for `value`, if the field can hold it.
#[inline]
pub fn constant(field: &Field, value: i64, parts: &[Operand]) -> Option<u32> {
    let placed = |bits| place(bits, field.place);
    // These are the fields `immr` and `imms` of a bit-field move.
    let bit_field = |rotation: i64, top: i64, bits: u8| {
        ((rotation & i64::from(bits - 1)) << 16 | top << 10) as u32
    };
    Some(match field.kind {
        Kind::Unsigned(bits) | Kind::Lane(bits) | Kind::Rotation(bits) => {
            placed(unsigned(value, bits)?)
        }
        Kind::Multiple { bits, size } => placed(unsigned(value >> size, bits)?),
        Kind::Byte => placed(unsigned(value, 8)?),
        Kind::Condition | Kind::ConditionSuffix => placed(unsigned(value, 4)?),
        Kind::Named(_) => placed(unsigned(value, 16)?),
        Kind::OppositeCondition => placed(unsigned(condition::opposite(value), 4)?),
        Kind::RightShift(bits) => placed(unsigned((1 << bits) - value, bits)?),
        Kind::HighBit => placed(unsigned(value - 32, 5)?),
        Kind::Position { step, bits } => placed(unsigned(value / i64::from(step), bits)?),
        Kind::Offset { bits, size, .. } => placed(signed(value >> size, bits)?),
        Kind::Target(FixupKind::Arm64TestBranch14) => placed(signed(value >> 2, 14)?),
        Kind::Target(_) => placed(signed(value >> 2, 19)?),
        Kind::ByteMask => placed(immediates::byte_mask(value)?),
        Kind::Float => placed(immediates::float(value)?),
        Kind::Addend => immediates::addend(value)? << 10,
        Kind::Logical(bits) => immediates::logical(value, bits.into())? << 10,
        Kind::NegatedAddend => immediates::addend(-value)? << 10,
        Kind::InvertedLogical(bits) => immediates::logical(!value, bits.into())? << 10,
        Kind::Halfword { bits, is_inverted } => {
            immediates::halfword(value, bits, is_inverted)? << 5
        }
        Kind::LeftShift(bits) => bit_field(-value, i64::from(bits) - 1 - value, bits),
        Kind::Extracted(bits) => bit_field(value, value + immediate(parts[1]) - 1, bits),
        Kind::Deposited(bits) => bit_field(-value, immediate(parts[1]) - 1, bits),
        Kind::Shift(bits) => {
            unsigned(value >> 6, 2)? << 22 | unsigned(value & 0x3f, bits.ilog2() as u8)? << 10
        }
        Kind::Extend if Extend::unpack(value).0 >= Extend::NAMES.len() => return None,
        Kind::Extend | Kind::AnyExtend(_) => unsigned(value, 6)? << 10,
        Kind::ListLane(size) => {
            let byte = unsigned(value << size, 4)?;
            byte >> 3 << 30 | (byte & 7) << 10
        }
        Kind::FactorLane(size) => {
            let half = unsigned(value << (size - 1), 3)?;
            half >> 2 << 11 | (half & 3) << 20
        }
        Kind::Fixed(_) | Kind::TopLane => 0,
        Kind::Register(..)
        | Kind::RegisterOrStack(_)
        | Kind::Step
        | Kind::Pair(_)
        | Kind::Distinct(..)
        | Kind::Octet
        | Kind::List(..)
        | Kind::Page
        | Kind::Low
        | Kind::High
        | Kind::Memory(_)
        | Kind::Scalable(_) => {
            unreachable!("{:?} is not an immediate", field.kind)
        }
    })
}
