//! Register numbers: `x0` to `x30`, `sp`, `v0` to `v31`, then `p0` to `p15`. Each `v` is the low part of
//! a `z`.

use rcc_codegen::machine::{
    Bank, Class, Register, RegisterBank, RegisterFile, RegisterSet, ScalableDwarf,
};
use rcc_ir::Type;

pub const FIRST_VECTOR: u32 = 32;
pub const FIRST_PREDICATE: u32 = FIRST_VECTOR + 32;
/// How many registers passes track.
pub const COUNT: u32 = FIRST_PREDICATE + 16;
/// Only assembly text names the tiles of SME.
pub const FIRST_TILE: u32 = FIRST_PREDICATE + 32;

pub const PREDICATES: Bank = Bank(2);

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
    (p $($number:literal)*) => { &[$(Register(FIRST_PREDICATE + $number)),*] };
}
pub(crate) use registers;

macro_rules! names {
    ($($low:literal)*; $($high:literal)*) => {
        &[
            $(concat!("x", $low),)* $(concat!("x", $high),)* "sp",
            $(concat!("v", $low),)* $(concat!("v", $high),)* "v31",
            $(concat!("p", $low),)*
        ]
    };
}

/// Those that a multiplication by a 16-bit lane can name.
pub const LOW_VECTORS: &[Register] = registers!(v 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
/// Those that a multiplication by a narrow lane of a scalable vector can name.
pub const LOWEST_VECTORS: &[Register] = registers!(v 0 1 2 3 4 5 6 7);
/// Those that can govern arithmetic and accesses to memory.
pub const GOVERNING_PREDICATES: &[Register] = registers!(p 0 1 2 3 4 5 6 7);
pub const ALL_PREDICATES: &[Register] = registers!(p 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

pub const SCALABLE_DWARF: ScalableDwarf = ScalableDwarf {
    number: |register| dwarf_number(register) + if is_vector(register) { 32 } else { 0 },
    length_register: 46,
    length_factor: 2,
};

const SAVED_VECTORS: RegisterSet = RegisterSet::of(registers!(v 8 9 10 11 12 13 14 15));
pub const KEPT_BY_CALLS: RegisterSet =
    RegisterSet::of(registers!(x 19 20 21 22 23 24 25 26 27 28 29)).union(SAVED_VECTORS);

const INTEGER_ORDER: &[Register] =
    registers!(x 8 9 10 11 12 13 14 15 16 18 0 1 2 3 4 5 6 7 30 19 20 21 22 23 24 25 26 27 28 29);
const VECTOR_ORDER: &[Register] = registers!(v 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 8 9 10 11 12 13 14 15);

pub static REGISTERS: RegisterFile = RegisterFile {
    names: names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30),
    untracked_names: &["zr"],
    dwarf_number,
    scalable_dwarf: Some(SCALABLE_DWARF),
    banks: &[
        RegisterBank::new("gpr", &[4, 8], 0..FIRST_VECTOR, INTEGER_ORDER),
        RegisterBank::new(
            "fpr",
            &[4, 8, 16, Class::SCALABLE_VECTOR_BYTES],
            FIRST_VECTOR..FIRST_PREDICATE,
            VECTOR_ORDER,
        )
        .with_copy_bytes(16),
        RegisterBank::new(
            "ppr",
            &[Class::SCALABLE_PREDICATE_BYTES],
            FIRST_PREDICATE..COUNT,
            ALL_PREDICATES,
        )
        .holding(&[Type::NXV16I1, Type::NXV8I1, Type::NXV4I1, Type::NXV2I1]),
    ],
    // A function that writes the link register must save it, although calls do not keep it.
    callee_saved: KEPT_BY_CALLS.union(RegisterSet::single(X30)),
    partly_preserved: SAVED_VECTORS,
};

pub fn is_vector(register: Register) -> bool {
    (FIRST_VECTOR..FIRST_PREDICATE).contains(&register.0)
}

pub fn is_predicate(register: Register) -> bool {
    (FIRST_PREDICATE..COUNT).contains(&register.0)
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
    let first = match register {
        _ if is_vector(register) => 64,
        _ if is_predicate(register) => 48,
        _ => 0,
    };
    first + number(register) as u16
}
