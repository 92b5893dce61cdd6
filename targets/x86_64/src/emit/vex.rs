//! The VEX and EVEX prefixes, which stand for the legacy prefix, REX and the escape bytes, and name
//! a third register.

use crate::emit::fields::{Pieces, REX_B, REX_R, REX_X, Target};
use crate::instructions::{Form, Scheme};
use crate::registers::number;

/// What AVX-512 writes in braces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decorations {
    pub mask: u8,
    pub zeroes: bool,
    pub broadcasts: bool,
    pub rounding: Option<Rounding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// `{sae}`: as usual, but without exceptions.
    Quiet,
    Mode(u8),
}

pub fn element_bytes(form: &Form) -> u8 {
    if form.is_wide { 8 } else { 4 }
}

/// The logarithm of what a one-byte displacement counts.
#[inline]
pub fn displacement_unit(form: &Form, memory_bytes: u8, decorations: Decorations) -> u32 {
    match form.scheme {
        Scheme::Evex if decorations.broadcasts || form.is_lanewise => element_bytes(form).ilog2(),
        Scheme::Evex if form.has_narrow_lanes => form.is_wide.into(),
        Scheme::Evex => memory_bytes.ilog2(),
        _ => 0,
    }
}

/// Register bits are stored inverted.
pub fn write_prefix(form: &Form, pieces: &Pieces, decorations: Decorations, bytes: &mut Vec<u8>) {
    let implied = form
        .prefixes
        .as_slice()
        .first()
        .map_or(0, |prefix| match prefix {
            0x66 => 1,
            0xf3 => 2,
            _ => 3,
        });
    let map = match form.opcode.as_slice() {
        [_, 0x38, _] => 2,
        [_, 0x3a, _] => 3,
        _ => 1,
    };
    let extensions = pieces.rex & (REX_R | REX_X | REX_B) & 7;
    let tail = u8::from(form.is_wide) << 7 | (!pieces.vex & 15) << 3 | implied;
    match form.scheme {
        Scheme::Vex if map == 1 && !form.is_wide && extensions & 3 == 0 => {
            bytes.extend([0xc5, (!extensions & 4) << 5 | tail | form.length << 2])
        }
        Scheme::Vex => bytes.extend([0xc4, !extensions << 5 | map, tail | form.length << 2]),
        _ => {
            let (upper_target, upper_index) = match pieces.target {
                Target::Register(register) => (number(register) >> 4, 0),
                Target::Memory(parts) => {
                    (0, parts[1].register().map_or(0, |index| number(index) >> 4))
                }
                Target::Absent => (0, 0),
            };
            let length = match decorations.rounding {
                Some(Rounding::Mode(mode)) => mode,
                Some(Rounding::Quiet) => 0,
                None => form.length,
            };
            let is_special = decorations.broadcasts || decorations.rounding.is_some();
            let registers = !(extensions | upper_target << 1) << 5 | !pieces.reg & 16 | map;
            let options = u8::from(decorations.zeroes) << 7
                | length << 5
                | u8::from(is_special) << 4
                | decorations.mask;
            bytes.extend([
                0x62,
                registers,
                tail | 4,
                options | (!(pieces.vex >> 4 | upper_index) & 1) << 3,
            ]);
        }
    }
}
