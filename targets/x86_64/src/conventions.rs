//! The calling conventions: System V, and the others as changes to it.

use rcc_codegen::machine::{MachineOpcode, Register, RegisterSet};
use rcc_codegen::target::{CallingConvention, Features, SwiftRegisters, VaField};
use rcc_ir::Convention;

use crate::features::{AVX, AVX512F};
use crate::instructions::*;
use crate::registers::*;

const INTEGERS: RegisterSet = RegisterSet::consecutive(RAX, 16).without(RegisterSet::single(RSP));

/// The registers that are not among `kept`. Callers count on no vector, since none is kept at every
/// width.
const fn all_but(kept: RegisterSet) -> RegisterSet {
    INTEGERS
        .without(kept)
        .union(VECTORS)
        .union(X87_STACK)
        .union(AVX512_REGISTERS)
}

pub const SYSTEM_V: CallingConvention = CallingConvention {
    float_arguments: None,
    predicate_arguments: &[],
    is_positional: false,
    popped_remainder: None,
    static_chain: R10,
    swift: Some(SwiftRegisters {
        context: R13,
        async_context: R14,
        error: R12,
    }),
    arguments: [&[RDI, RSI, RDX, RCX, R8, R9], XMM.split_at(8).0],
    results: [&[RAX, RDX, RCX], XMM.split_at(4).0],
    extended_float_results: &[ST0, ST1],
    result_address: None,
    returns_result_address: true,
    aligns_register_pairs: false,
    stack_group_closes_bank: false,
    groups_arrays: false,
    trusts_extension: true,
    vector_count: Some(RAX),
    va_list: &[
        VaField::IntegerOffset(0),
        VaField::VectorOffset(48),
        VaField::StackArguments,
        VaField::SaveArea(0),
    ],
    clobbers: all_but(CALLEE_SAVED),
    saved: CALLEE_SAVED,
    saved_vector_bytes: 16,

    exception: [RAX, RDX],
    stack_pointer: RSP,
    frame_pointer: RBP,
    // Some instructions need rbx.
    base_pointer: Some(R15),
    guard_registers: [R11, R10],
    reserved: RegisterSet::of(&[RSP]),
    scratch: R11,
    call: CALL,
    indirect_call: CALLr,
    untracked_call: UNTRACKEDCALL,
    tail_call: TAILCALL,
    indirect_tail_call: TAILCALLr,
    return_: RET,
};

/// Keeps every integer register but `scratch`, and these vectors.
const fn preserving(scratch: Register, vectors: RegisterSet) -> CallingConvention {
    let kept = INTEGERS.without(RegisterSet::single(scratch));
    // `rax` may come back with the address of a result.
    CallingConvention {
        clobbers: all_but(kept.without(RegisterSet::single(RAX))),
        saved: kept.union(vectors),
        scratch,
        ..SYSTEM_V
    }
}

const KEPT_BY_WINDOWS: RegisterSet = CALLEE_SAVED
    .union(RegisterSet::of(&[RSI, RDI]))
    .union(RegisterSet::of(XMM.split_at(6).1));

const WINDOWS: CallingConvention = CallingConvention {
    arguments: [&[RCX, RDX, R8, R9], XMM.split_at(4).0],
    is_positional: true,
    trusts_extension: false,
    vector_count: None,
    va_list: &[VaField::StackArguments],
    clobbers: all_but(KEPT_BY_WINDOWS),
    saved: KEPT_BY_WINDOWS,
    ..SYSTEM_V
};

const PRESERVE_NONE: CallingConvention = CallingConvention {
    arguments: [
        &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX],
        SYSTEM_V.arguments[1],
    ],
    va_list: &[],
    swift: None,
    clobbers: all_but(RegisterSet::single(RBP)),
    saved: RegisterSet::of(&[RBP]),
    scratch: R10,
    ..SYSTEM_V
};

const HASKELL: CallingConvention = CallingConvention {
    arguments: [
        &[R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15],
        XMM.split_at(7).0.split_at(1).1,
    ],
    va_list: &[],
    swift: None,
    clobbers: all_but(RegisterSet::EMPTY),
    saved: RegisterSet::EMPTY,
    ..SYSTEM_V
};

const SWIFT: CallingConvention = CallingConvention {
    results: [&[RAX, RDX, RCX, R8], SYSTEM_V.results[1]],
    result_address: Some(RAX),
    returns_result_address: false,
    va_list: &[],
    ..SYSTEM_V
};

const KEPT_BY_SWIFT_TAIL: RegisterSet = CALLEE_SAVED.without(RegisterSet::of(&[R13, R14]));

const SWIFT_TAIL: CallingConvention = CallingConvention {
    popped_remainder: Some(8),
    clobbers: all_but(KEPT_BY_SWIFT_TAIL),
    saved: KEPT_BY_SWIFT_TAIL,
    ..SWIFT
};

/// The callee saves all that it changes. Callers count on that only for the integer registers that
/// hold no arguments or results.
const fn saving_all(saved_vector_bytes: u8, return_: MachineOpcode) -> CallingConvention {
    CallingConvention {
        clobbers: all_but(CALLEE_SAVED.union(RegisterSet::of(&[R10, R11]))),
        saved: INTEGERS.union(VECTORS),
        saved_vector_bytes,
        return_,
        ..SYSTEM_V
    }
}

/// How many rows at each end of the table are those of `saving_all`.
const SAVING_ALL: usize = 3;

/// The first row for a convention counts. None saves all the registers of AVX-512.
pub fn others(features: Features) -> &'static [(Convention, &'static CallingConvention)] {
    match features & (AVX | AVX512F) {
        0 => &OTHER_CONVENTIONS[SAVING_ALL + 1..],
        AVX => OTHER_CONVENTIONS,
        _ => &OTHER_CONVENTIONS[SAVING_ALL..OTHER_CONVENTIONS.len() - SAVING_ALL],
    }
}

static OTHER_CONVENTIONS: &[(Convention, &CallingConvention)] = &[
    // These four are only for AVX.
    (Convention::NoCallerSaved, &saving_all(32, RET)),
    (Convention::Interrupt, &saving_all(32, IRET)),
    (Convention::InterruptWithCode, &saving_all(32, IRETPOP)),
    (
        Convention::PreserveAll,
        &CallingConvention {
            saved_vector_bytes: 32,
            ..preserving(R11, VECTORS)
        },
    ),
    (Convention::SystemV, &SYSTEM_V),
    (Convention::Windows, &WINDOWS),
    // With the return address, the arguments fill a multiple of 16 bytes.
    (
        Convention::Tail,
        &CallingConvention {
            popped_remainder: Some(8),
            va_list: &[],
            ..SYSTEM_V
        },
    ),
    (Convention::Cold, &preserving(RAX, VECTORS)),
    (
        Convention::PreserveMost,
        &preserving(R11, RegisterSet::EMPTY),
    ),
    (Convention::PreserveAll, &preserving(R11, VECTORS)),
    (Convention::PreserveNone, &PRESERVE_NONE),
    (
        Convention::NoCalleeSaved,
        &CallingConvention {
            clobbers: all_but(RegisterSet::EMPTY),
            saved: RegisterSet::EMPTY,
            ..SYSTEM_V
        },
    ),
    (Convention::Swift, &SWIFT),
    (Convention::SwiftTail, &SWIFT_TAIL),
    (Convention::Haskell, &HASKELL),
    (Convention::NoCallerSaved, &saving_all(16, RET)),
    (Convention::Interrupt, &saving_all(16, IRET)),
    (Convention::InterruptWithCode, &saving_all(16, IRETPOP)),
];
