//! Puts an integer constant in a register.
//!
//! One instruction makes a value that has as many of the constant's halfwords as possible, and a
//! `movk` then replaces each of the others.
//!
//! ```text
//! 0xffff_ffff_1234_5678  =>  movn x0, #0xa987; movk x0, #0x1234, lsl #16
//! 0x5555_1234_5555_5555  =>  orr x0, xzr, #0x5555555555555555; movk x0, #0x1234, lsl #32
//! ```

use rcc_codegen::machine::{MachineOpcode, Operand};

use crate::instructions::immediates::logical;
use crate::instructions::*;
use crate::registers::ZR;

const HALFWORD_BITS: usize = 16;
const HALFWORD_MASK: i64 = 0xffff;

/// The instructions for one width of register.
struct Width {
    bits: i64,
    movz: MachineOpcode,
    movn: MachineOpcode,
    movk: MachineOpcode,
    orr: MachineOpcode,
}

const NARROW: Width = Width {
    bits: 32,
    movz: MOVZW,
    movn: MOVNW,
    movk: MOVKW,
    orr: ORRWri,
};
const WIDE: Width = Width {
    bits: 64,
    movz: MOVZX,
    movn: MOVNX,
    movk: MOVKX,
    orr: ORRXri,
};

impl Width {
    /// The positions of the halfwords in which two values differ.
    fn differences(&self, first: i64, second: i64) -> impl Iterator<Item = i64> {
        let positions = (0..self.bits).step_by(HALFWORD_BITS);
        positions.filter(move |position| (first ^ second) >> position & HALFWORD_MASK != 0)
    }

    /// A logical immediate from which `value` takes fewer than `cost` instructions in all.
    fn logical_start(&self, value: i64, cost: usize) -> Option<i64> {
        let candidates = [
            value,
            (value & 0xffff_ffff).wrapping_mul(0x1_0000_0001),
            (value & HALFWORD_MASK).wrapping_mul(0x1_0001_0001_0001),
        ];
        candidates.into_iter().find(|&start| {
            cost > 1
                && 1 + self.differences(value, start).count() < cost
                && logical(start, self.bits as u32).is_some()
        })
    }
}

/// The operands with which a move sets the halfword of `value` at `position`.
fn halfword(value: i64, position: i64) -> [Operand; 2] {
    [value >> position & HALFWORD_MASK, position].map(Operand::Immediate)
}

pub fn constant(to: Operand, value: i64, emit: &mut dyn FnMut(MachineOpcode, &[Operand])) {
    // Writing the low half of a register clears the rest.
    let width = if value >> 32 == 0 { &NARROW } else { &WIDE };
    let cost = |start| width.differences(value, start).count();
    let (background, first_move) = if cost(-1) < cost(0) {
        (-1, width.movn)
    } else {
        (0, width.movz)
    };
    let start = if let Some(start) = width.logical_start(value, cost(background)) {
        emit(
            width.orr,
            &[to, Operand::used(ZR), Operand::Immediate(start)],
        );
        start
    } else {
        let first = width.differences(value, background).next().unwrap_or(0);
        let [bits, position] = halfword(value ^ background, first);
        emit(first_move, &[to, bits, position]);
        background ^ (value ^ background) & HALFWORD_MASK << first
    };
    for position in width.differences(value, start) {
        let [bits, position] = halfword(value, position);
        emit(width.movk, &[to, to, bits, position]);
    }
}
