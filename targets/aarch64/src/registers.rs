//! Register numbers: `x0` to `x30`, `sp`, then `v0` to `v31`.

use rcc_codegen::machine::{Register, RegisterBank, RegisterFile, RegisterSet};

pub const FIRST_VECTOR: u32 = 32;
/// How many registers passes track.
pub const COUNT: u32 = FIRST_VECTOR + 32;

/// Only assembly text names the predicates of SVE and the tiles of SME.
pub const FIRST_PREDICATE: u32 = COUNT;
pub const FIRST_TILE: u32 = FIRST_PREDICATE + 32;

pub const X0: Register = Register(0);
pub const X1: Register = Register(1);
pub const X2: Register = Register(2);
pub const X3: Register = Register(3);
pub const X4: Register = Register(4);
pub const X5: Register = Register(5);
pub const X6: Register = Register(6);
pub const X7: Register = Register(7);
pub const X9: Register = Register(9);
pub const X14: Register = Register(14);
pub const X15: Register = Register(15);
pub const X16: Register = Register(16);
/// It points at the shadow call stack, if there is one.
pub const X18: Register = Register(18);
/// Never allocated. It holds a value only within the expansion of one instruction.
pub const SCRATCH: Register = Register(17);
pub const X29: Register = Register(29);
pub const X30: Register = Register(30);
pub const SP: Register = Register(31);
pub const ZR: Register = Register::untracked(0);

macro_rules! registers {
    (x $($number:literal)*) => { &[$(Register($number)),*] };
    (v $($number:literal)*) => { &[$(Register(FIRST_VECTOR + $number)),*] };
}
pub(crate) use registers;

macro_rules! names {
    ($($number:literal)*) => { &[$(concat!("x", $number),)* "sp", $(concat!("v", $number),)* "v31"] };
}

/// Those that a multiplication by a 16-bit lane can name.
pub const LOW_VECTORS: &[Register] = registers!(v 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
/// Those that a multiplication by a narrow lane of a scalable vector can name.
pub const LOWEST_VECTORS: &[Register] = registers!(v 0 1 2 3 4 5 6 7);
const SAVED_VECTORS: RegisterSet = RegisterSet::of(registers!(v 8 9 10 11 12 13 14 15));
pub const KEPT_BY_CALLS: RegisterSet =
    RegisterSet::of(registers!(x 19 20 21 22 23 24 25 26 27 28 29)).union(SAVED_VECTORS);

const INTEGER_ORDER: &[Register] =
    registers!(x 8 9 10 11 12 13 14 15 16 18 0 1 2 3 4 5 6 7 30 19 20 21 22 23 24 25 26 27 28 29);
const VECTOR_ORDER: &[Register] = registers!(v 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 8 9 10 11 12 13 14 15);

pub static REGISTERS: RegisterFile = RegisterFile {
    names: names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30),
    untracked_names: &["zr"],
    dwarf_number,
    banks: &[
        RegisterBank::new("gpr", &[4, 8], 0..FIRST_VECTOR, INTEGER_ORDER),
        RegisterBank::new("fpr", &[4, 8, 16], FIRST_VECTOR..COUNT, VECTOR_ORDER),
    ],
    // A function that writes the link register must save it, although calls do not keep it.
    callee_saved: KEPT_BY_CALLS.union(RegisterSet::single(X30)),
    partly_preserved: SAVED_VECTORS,
};

pub fn is_vector(register: Register) -> bool {
    (FIRST_VECTOR..COUNT).contains(&register.0)
}

/// What stands for a register in an instruction. The instruction decides whether 31 is `sp` or
/// zero.
#[inline]
pub fn number(register: Register) -> u32 {
    if register == ZR { 31 } else { register.0 % 32 }
}

/// The second of a pair of integer registers.
pub fn after(first: Register) -> Register {
    if first == X30 {
        ZR
    } else {
        Register(first.0 + 1)
    }
}

pub fn dwarf_number(register: Register) -> u16 {
    number(register) as u16 + if is_vector(register) { 64 } else { 0 }
}
