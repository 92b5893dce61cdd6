//! The calling conventions: AAPCS64, and the others as changes to it.

use rcc_codegen::machine::{Class, Register, RegisterSet};
use rcc_codegen::target::{CallingConvention, SwiftRegisters, VaField};
use rcc_ir::Convention;

use crate::instructions::{BL, BLR, RET, TAILB, TAILBR};
use crate::registers::{
    ALL_PREDICATES, COUNT, FIRST_PREDICATE, FIRST_VECTOR, KEPT_BY_CALLS, SCRATCH, SP, X0, X1, X9,
    X16, X29, X30, registers,
};

const ARGUMENTS: [&[Register]; 2] = [registers!(x 0 1 2 3 4 5 6 7), registers!(v 0 1 2 3 4 5 6 7)];
const INTEGER_SAVE_BYTES: i64 = 8 * 8;
const VECTOR_SAVE_BYTES: i64 = 8 * 16;

const fn all_but(kept: RegisterSet) -> RegisterSet {
    RegisterSet::consecutive(X0, COUNT)
        .without(kept)
        .without(RegisterSet::single(SP))
}

pub const CONVENTION: CallingConvention = CallingConvention {
    arguments: ARGUMENTS,
    float_arguments: None,
    predicate_arguments: registers!(p 0 1 2 3),
    is_positional: false,
    popped_remainder: None,
    static_chain: Register(15),
    swift: Some(SwiftRegisters {
        context: Register(20),
        async_context: Register(22),
        error: Register(21),
    }),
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
    saved: KEPT_BY_CALLS.union(RegisterSet::single(X30)),
    saved_vector_bytes: 8,

    exception: [X0, X1],
    stack_pointer: SP,
    frame_pointer: X29,
    base_pointer: None,
    // A veneer on the way to a thunk may destroy x16.
    guard_registers: [X9, X16],
    reserved: RegisterSet::of(&[SCRATCH, SP]),
    scratch: X16,
    call: BL,
    indirect_call: BLR,
    untracked_call: BLR,
    tail_call: TAILB,
    indirect_tail_call: TAILBR,
    return_: RET,
};

/// AAPCS64, with more registers kept.
const fn preserving(integers: &[Register], whole_vectors: &[Register]) -> CallingConvention {
    let more = RegisterSet::of(integers).union(RegisterSet::of(whole_vectors));
    CallingConvention {
        clobbers: all_but(KEPT_BY_CALLS.union(more)),
        saved: CONVENTION.saved.union(more),
        saved_vector_bytes: if whole_vectors.is_empty() { 8 } else { 16 },
        ..CONVENTION
    }
}

const TEMPORARIES: &[Register] = registers!(x 9 10 11 12 13 14 15);
const UPPER_VECTORS: &[Register] =
    registers!(v 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

const SCALABLE: CallingConvention = {
    let vectors = preserving(&[], UPPER_VECTORS.split_at(16).0);
    let predicates = RegisterSet::of(ALL_PREDICATES.split_at(4).1);
    CallingConvention {
        clobbers: vectors.clobbers.without(predicates),
        saved: vectors.saved.union(predicates),
        saved_vector_bytes: Class::SCALABLE_VECTOR_BYTES,
        ..vectors
    }
};

const PRESERVE_NONE: CallingConvention = CallingConvention {
    arguments: [
        registers!(x 20 21 22 23 24 25 26 27 28 0 1 2 3 4 5 6 7 10 11 12 13 14 9 15),
        ARGUMENTS[1],
    ],
    va_list: &[],
    swift: None,
    clobbers: all_but(RegisterSet::single(X29)),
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

const SWIFT_CONTEXTS: RegisterSet = RegisterSet::of(registers!(x 20 22));

const SWIFT_TAIL: CallingConvention = CallingConvention {
    popped_remainder: Some(0),
    va_list: &[],
    clobbers: CONVENTION.clobbers.union(SWIFT_CONTEXTS),
    saved: CONVENTION.saved.without(SWIFT_CONTEXTS),
    ..CONVENTION
};

pub static OTHER_CONVENTIONS: &[(Convention, &CallingConvention)] = &[
    (Convention::Cold, &CONVENTION),
    (Convention::Swift, &CONVENTION),
    (Convention::SwiftTail, &SWIFT_TAIL),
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
    (Convention::Scalable, &SCALABLE),
];
