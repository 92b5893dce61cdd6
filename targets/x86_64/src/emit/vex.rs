//! The VEX and EVEX prefixes, which stand for the legacy prefix, REX and the escape bytes, and name
//! a third register.

use rcc_codegen::machine::Operand;

use super::fields::{Fields, REX_B, REX_R, REX_X, Rm};
use crate::instructions::evex::{BROADCASTS, QUIET, ROUNDING_SHIFT, ROUNDS, ZEROES};
use crate::instructions::{Form, Scheme, immediate};
use crate::registers::number;

const VEX_SHORT: u8 = 0xc5;
const VEX_LONG: u8 = 0xc4;
const XOP: u8 = 0x8f;
const EVEX: u8 = 0x62;

/// The number of the opcode map that a lone `0F` escapes to.
const FIRST_MAP: u8 = 1;
const FIRST_XOP_MAP: u8 = 8;

/// What assembly text writes in braces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decorations {
    pub mask: u8,
    pub zeroes: bool,
    pub broadcasts: bool,
    pub rounding: Option<Rounding>,
    pub wants_long_vex: bool,
}

impl Decorations {
    /// Reads the operands that follow those of an instruction's row.
    pub fn of(further: &[Operand]) -> Self {
        let bits = further.first().map_or(0, |&bits| immediate(bits));
        Self {
            mask: further
                .get(1)
                .and_then(|it| it.register())
                .map_or(0, number),
            zeroes: bits & ZEROES != 0,
            broadcasts: bits & BROADCASTS != 0,
            rounding: match bits & (ROUNDS | QUIET) {
                0 => None,
                QUIET => Some(Rounding::Quiet),
                _ => Some(Rounding::Mode((bits >> ROUNDING_SHIFT) as u8 & 3)),
            },
            wants_long_vex: false,
        }
    }
}

/// The names of the rounding modes, by number.
pub const ROUNDING_NAMES: [&str; 4] = ["rn-sae", "rd-sae", "ru-sae", "rz-sae"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// `{sae}` rounds as usual, but raises no exceptions.
    Quiet,
    Mode(u8),
}

pub fn element_bytes(form: &Form) -> u8 {
    match (form.has_word_elements, form.is_wide) {
        (true, _) => 2,
        (_, false) => 4,
        (_, true) => 8,
    }
}

/// The logarithm of the unit in which a one-byte displacement counts.
#[inline]
pub fn displacement_unit(form: &Form, memory_bytes: u8, decorations: Decorations) -> u32 {
    match form.scheme {
        Scheme::Evex if decorations.broadcasts || form.is_lanewise => element_bytes(form).ilog2(),
        Scheme::Evex if form.has_narrow_lanes => form.is_wide.into(),
        Scheme::Evex => memory_bytes.ilog2(),
        _ => 0,
    }
}

/// The two bits that stand for a legacy prefix.
fn implied_prefix(form: &Form) -> u8 {
    match form.prefixes.as_slice() {
        [] => 0,
        [0x66, ..] => 1,
        [0xf3, ..] => 2,
        _ => 3,
    }
}

/// The number that stands for the escape bytes.
fn opcode_map(form: &Form) -> u8 {
    match form.opcode.as_slice() {
        [_] => form.map,
        [_, 0x38, _] => 2,
        [_, 0x3a, _] => 3,
        _ => FIRST_MAP,
    }
}

/// Appends the prefix. It holds the bits of all registers inverted.
pub fn write_prefix(form: &Form, fields: &Fields, decorations: Decorations, bytes: &mut Vec<u8>) {
    let map = opcode_map(form);
    // These are the bits R, X and B of REX.
    let extensions = fields.rex & (REX_R | REX_X | REX_B) & 7;
    // All three prefixes have a byte with W, the third register and the implied prefix.
    let common = u8::from(form.is_wide) << 7 | (!fields.vex & 15) << 3 | implied_prefix(form);
    let length = form.length << 2;
    let needs_only_r = map == FIRST_MAP && !form.is_wide && extensions & 3 == 0;
    match form.scheme {
        Scheme::Vex if needs_only_r && !decorations.wants_long_vex => {
            bytes.extend([VEX_SHORT, (!extensions & 4) << 5 | common | length])
        }
        Scheme::Vex => {
            let escape = if map < FIRST_XOP_MAP { VEX_LONG } else { XOP };
            bytes.extend([escape, !extensions << 5 | map, common | length])
        }
        _ => {
            // X doubles as the fifth bit of a register in the r/m field.
            let upper_rm = match fields.rm {
                Rm::Register(register) => number(register) >> 4,
                _ => 0,
            };
            let registers = !(extensions | upper_rm << 1) << 5 | !fields.reg & 16 | map;
            bytes.extend([
                EVEX,
                registers,
                common | 4,
                evex_options(form, fields, decorations),
            ]);
        }
    }
}

/// The last byte of an EVEX prefix.
fn evex_options(form: &Form, fields: &Fields, decorations: Decorations) -> u8 {
    let length = match decorations.rounding {
        Some(Rounding::Mode(mode)) => mode,
        Some(Rounding::Quiet) => 0,
        None => form.length,
    };
    let is_special = decorations.broadcasts || decorations.rounding.is_some();
    let index = match fields.rm {
        Rm::Memory(parts) => parts[1].register().map_or(0, number),
        _ => 0,
    };
    // One bit is the fifth of either the third register or a vector index.
    let upper_bit = (fields.vex | index) >> 4;
    u8::from(decorations.zeroes) << 7
        | length << 5
        | u8::from(is_special) << 4
        | (!upper_bit & 1) << 3
        | decorations.mask
}
