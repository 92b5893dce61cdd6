//! The formats in which a known value is written into code or data.
//!
//! Only a `Field` can write, and `FixupKind::field` is the only way from a fixup to one. A kind
//! that has no field is left to the linker, so no value can land in a format that is not its own.

use crate::{FixupKind, leb128};

/// A value does not fit its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfRange;

/// Which values an AArch64 `movz`, `movn` or `movk` accepts, given that it holds only one halfword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HalfwordCheck {
    /// Any value.
    Unchecked,
    /// Only values with no bit set above the halfword.
    Unsigned,
    /// Negative values too, for which the instruction becomes `movn`.
    Signed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(Format);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Signed {
        bytes: u8,
    },
    /// The value may be signed or unsigned.
    Integer {
        bytes: u8,
    },
    PaddedLeb128 {
        bytes: u8,
    },
    /// A signed distance within an instruction word, counted in instructions.
    Arm64Branch {
        lowest_bit: u8,
        bits: u8,
    },
    Arm64Adr,
    Arm64Halfword {
        index: u8,
        check: HalfwordCheck,
    },
}

impl FixupKind {
    /// The field that a known value fills. None if only the linker can work out what goes there.
    #[inline]
    pub fn field(self) -> Option<Field> {
        use FixupKind::*;
        Some(Field(match self {
            Absolute8 => Format::Integer { bytes: 1 },
            Absolute16 => Format::Integer { bytes: 2 },
            Absolute32 => Format::Integer { bytes: 4 },
            Absolute64 => Format::Integer { bytes: 8 },
            Relative8 => Format::Signed { bytes: 1 },
            Relative16 => Format::Signed { bytes: 2 },
            Relative32 | X86Absolute32Signed | X86Plt32 | X86Jump32 => Format::Signed { bytes: 4 },
            Relative64 => Format::Signed { bytes: 8 },
            PaddedLeb128 { size } => Format::PaddedLeb128 { bytes: size },
            Arm64Call26 | Arm64Jump26 => Format::Arm64Branch {
                lowest_bit: 0,
                bits: 26,
            },
            Arm64Branch19 | Arm64Load19 => Format::Arm64Branch {
                lowest_bit: 5,
                bits: 19,
            },
            Arm64TestBranch14 => Format::Arm64Branch {
                lowest_bit: 5,
                bits: 14,
            },
            Arm64Adr21 => Format::Arm64Adr,
            Arm64Halfword { index, check } => Format::Arm64Halfword { index, check },
            _ => return None,
        }))
    }
}

impl Field {
    #[inline]
    pub fn holds(self, value: i64) -> bool {
        let is_signed = |bits: u8| matches!(value >> (bits - 1), 0 | -1);
        let is_unsigned = |bits: u8| (value as u64).unbounded_shr(bits.into()) == 0;
        match self.0 {
            Format::Signed { bytes } => is_signed(8 * bytes),
            Format::Integer { bytes } => is_signed(8 * bytes) || is_unsigned(8 * bytes),
            Format::PaddedLeb128 { bytes } => is_unsigned(7 * bytes),
            Format::Arm64Branch { bits, .. } => value & 3 == 0 && is_signed(bits + 2),
            Format::Arm64Adr => is_signed(21),
            Format::Arm64Halfword {
                check: HalfwordCheck::Unchecked,
                ..
            } => true,
            Format::Arm64Halfword {
                index,
                check: HalfwordCheck::Unsigned,
            } => is_unsigned(16 * index + 16),
            Format::Arm64Halfword {
                index,
                check: HalfwordCheck::Signed,
            } => is_signed(16 * index + 17),
        }
    }

    /// Writes `value` into the field, or the instruction, at the start of `place`.
    #[inline]
    pub fn write(self, place: &mut [u8], value: i64) -> Result<(), OutOfRange> {
        if !self.holds(value) {
            return Err(OutOfRange);
        }
        match self.0 {
            Format::Signed { bytes: 1 } | Format::Integer { bytes: 1 } => place[0] = value as u8,
            Format::Signed { bytes } | Format::Integer { bytes } => {
                place[..bytes.into()].copy_from_slice(&value.to_le_bytes()[..bytes.into()]);
            }
            Format::PaddedLeb128 { bytes } => {
                leb128::fill_unsigned(&mut place[..bytes.into()], value as u32)
            }
            Format::Arm64Branch { lowest_bit, bits } => {
                set_bits(place, lowest_bit, bits, value >> 2)
            }
            Format::Arm64Adr => {
                set_bits(place, 29, 2, value);
                set_bits(place, 5, 19, value >> 2);
            }
            Format::Arm64Halfword {
                index,
                check: HalfwordCheck::Signed,
            } => {
                // Bit 30 tells `movz` from `movn`.
                set_bits(place, 30, 1, (value >= 0).into());
                set_bits(place, 5, 16, value.max(!value) >> (16 * index));
            }
            Format::Arm64Halfword { index, .. } => set_bits(place, 5, 16, value >> (16 * index)),
        }
        Ok(())
    }
}

/// Replaces some bits of the instruction word at the start of `place` with the lowest bits of
/// `value`.
#[inline]
fn set_bits(place: &mut [u8], lowest_bit: u8, bits: u8, value: i64) {
    let word: &mut [u8; 4] = place
        .first_chunk_mut()
        .expect("an instruction is a whole word");
    let mask = ((1 << bits) - 1) << lowest_bit;
    *word = (u32::from_le_bytes(*word) & !mask | (value as u32) << lowest_bit & mask).to_le_bytes();
}
