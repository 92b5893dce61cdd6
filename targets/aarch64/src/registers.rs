//! The registers, and how AAPCS64 and the other conventions use them.

use rcc_codegen::machine::{Register, RegisterSet};
use rcc_codegen::target::{CallingConvention, RegisterFile, VaField};
use rcc_ir::Convention;

use crate::instructions::{BL, BLR, RET, TAILB, TAILBR};

pub const FIRST_VECTOR: u32 = 32;

pub const X0: Register = Register(0);
pub const X1: Register = Register(1);
pub const X2: Register = Register(2);
pub const X3: Register = Register(3);
/// Never allocated. It holds a value only within the expansion of one instruction.
pub const SCRATCH: Register = Register(17);
pub const X29: Register = Register(29);
pub const X30: Register = Register(30);
pub const SP: Register = Register(31);
pub const ZR: Register = Register(64);
/// Instructions on lists of vectors use these, or the first few of them.
pub const V28: Register = Register(FIRST_VECTOR + 28);
pub const V29: Register = Register(FIRST_VECTOR + 29);
pub const V30: Register = Register(FIRST_VECTOR + 30);
pub const V31: Register = Register(FIRST_VECTOR + 31);

macro_rules! registers {
    (x $($number:literal)*) => { &[$(Register($number)),*] };
    (v $($number:literal)*) => { &[$(Register(FIRST_VECTOR + $number)),*] };
}

macro_rules! names {
    ($($number:literal)*) => { &[$(concat!("x", $number),)* "sp", $(concat!("v", $number),)* "v31"] };
}

/// Those that a multiplication by a 16-bit lane can name.
pub const LOW_VECTORS: &[Register] = registers!(v 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
const SAVED_VECTORS: RegisterSet = RegisterSet::of(registers!(v 8 9 10 11 12 13 14 15));
const KEPT_BY_CALLS: u64 =
    RegisterSet::of(registers!(x 19 20 21 22 23 24 25 26 27 28 29)).0 | SAVED_VECTORS.0;

pub static REGISTERS: RegisterFile = RegisterFile {
    names: names!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30),
    untracked_names: &["zr"],
    dwarf_number,
    allocation_order: [
        registers!(x 8 9 10 11 12 13 14 15 16 18 0 1 2 3 4 5 6 7 30 19 20 21 22 23 24 25 26 27 28 29),
        registers!(v 0 1 2 3 4 5 6 7 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 8 9 10 11 12 13 14 15),
    ],
    // A function that writes the link register must save it, although calls do not keep it.
    callee_saved: RegisterSet(KEPT_BY_CALLS | RegisterSet::of(&[X30]).0),
    partly_preserved: SAVED_VECTORS,
};

const ARGUMENTS: [&[Register]; 2] = [registers!(x 0 1 2 3 4 5 6 7), registers!(v 0 1 2 3 4 5 6 7)];
const INTEGER_SAVE_BYTES: i64 = 8 * 8;
const VECTOR_SAVE_BYTES: i64 = 8 * 16;

const fn all_but(kept: u64) -> RegisterSet {
    RegisterSet(!(kept | 1 << SP.0))
}

pub const CONVENTION: CallingConvention = CallingConvention {
    arguments: ARGUMENTS,
    float_arguments: None,
    is_positional: false,
    popped_remainder: None,
    static_chain: Register(15),
    results: ARGUMENTS,
    extended_float_results: &[],
    result_address: Some(Register(8)),
    returns_result_address: false,
    aligns_register_pairs: true,
    stack_group_closes_bank: true,
    groups_arrays: true,
    trusts_extension: true,
    vector_count: None,
    va_list: &[
        VaField::StackArguments,
        VaField::SaveArea(INTEGER_SAVE_BYTES),
        VaField::SaveArea(INTEGER_SAVE_BYTES + VECTOR_SAVE_BYTES),
        VaField::IntegerOffset(-INTEGER_SAVE_BYTES),
        VaField::VectorOffset(-VECTOR_SAVE_BYTES),
    ],
    clobbers: all_but(KEPT_BY_CALLS),
    saved: RegisterSet(KEPT_BY_CALLS | 1 << X30.0),
    saved_vector_bytes: 8,
    guard_offset: None,
    thread_register: "tpidr_el0",
    exception: [X0, X1],
    stack_pointer: SP,
    frame_pointer: X29,
    reserved: RegisterSet::of(&[SCRATCH, SP]),
    scratch: Register(16),
    call: BL,
    indirect_call: BLR,
    untracked_call: BLR,
    tail_call: TAILB,
    indirect_tail_call: TAILBR,
    return_: RET,
};

/// AAPCS64, with more registers kept.
const fn preserving(integers: &[Register], whole_vectors: &[Register]) -> CallingConvention {
    let more = RegisterSet::of(integers).0 | RegisterSet::of(whole_vectors).0;
    CallingConvention {
        clobbers: all_but(KEPT_BY_CALLS | more),
        saved: RegisterSet(CONVENTION.saved.0 | more),
        saved_vector_bytes: if whole_vectors.is_empty() { 8 } else { 16 },
        ..CONVENTION
    }
}

const TEMPORARIES: &[Register] = registers!(x 9 10 11 12 13 14 15);
const UPPER_VECTORS: &[Register] =
    registers!(v 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

const PRESERVE_NONE: CallingConvention = CallingConvention {
    arguments: [
        registers!(x 20 21 22 23 24 25 26 27 28 0 1 2 3 4 5 6 7 10 11 12 13 14 9 15),
        ARGUMENTS[1],
    ],
    va_list: &[],
    clobbers: all_but(1 << X29.0),
    saved: RegisterSet::of(&[X29, X30]),
    ..CONVENTION
};

const HASKELL: CallingConvention = CallingConvention {
    arguments: [
        registers!(x 19 20 21 22 23 24 25 26 27 28),
        registers!(v 4 5),
    ],
    float_arguments: Some([registers!(v 8 9 10 11), registers!(v 12 13 14 15)]),
    ..PRESERVE_NONE
};

pub static OTHER_CONVENTIONS: &[(Convention, &CallingConvention)] = &[
    (Convention::Cold, &CONVENTION),
    (Convention::Swift, &CONVENTION),
    (
        Convention::Tail,
        &CallingConvention {
            popped_remainder: Some(0),
            va_list: &[],
            ..CONVENTION
        },
    ),
    (Convention::PreserveMost, &preserving(TEMPORARIES, &[])),
    (
        Convention::PreserveAll,
        &preserving(TEMPORARIES, UPPER_VECTORS),
    ),
    (Convention::PreserveNone, &PRESERVE_NONE),
    (
        Convention::Vector,
        &preserving(&[], UPPER_VECTORS.split_at(16).0),
    ),
    (
        Convention::Windows,
        &CallingConvention {
            va_list: &[],
            ..preserving(registers!(x 18), &[])
        },
    ),
    (Convention::Haskell, &HASKELL),
];

pub fn is_vector(register: Register) -> bool {
    (FIRST_VECTOR..ZR.0).contains(&register.0)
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
