//! What AArch64 can do, for the legalizer.

use rcc_codegen::target::{Action, Actions, Addressing, StridedAccess};
use rcc_ir::{Condition, Opcode, Type};

use crate::instructions::{condition, immediates};

const NARROW_VECTORS: &[Type] = &[Type::V16I8, Type::V8I16, Type::V4I32];

pub fn new() -> Actions {
    let mut actions = Actions::default();
    actions.extracts_fields = true;
    actions.strided_accesses = &[
        StridedAccess {
            stride: 3,
            load: "aarch64.neon.ld3",
            store: "aarch64.neon.st3",
        },
        StridedAccess {
            stride: 4,
            load: "aarch64.neon.ld4",
            store: "aarch64.neon.st4",
        },
    ];
    actions.addressing = Addressing {
        offset_limit: 1024,
        scales_by_size: true,
        free_step_limit: 255,
        ..Addressing::default()
    };
    set_integer_actions(&mut actions);
    set_float_actions(&mut actions);
    set_vector_actions(&mut actions);
    actions
}

fn set_integer_actions(actions: &mut Actions) {
    use Opcode::*;
    let bits = [
        RotateRight,
        LeadingZeros,
        TrailingZeros,
        PopCount,
        ByteSwap,
        BitReverse,
    ];
    let others = [
        Abs,
        UAddOverflows,
        SAddOverflows,
        USubOverflows,
        SSubOverflows,
    ];
    actions.set(Action::Legal, &bits, Actions::INTEGERS);
    actions.set(Action::Legal, &others, Actions::INTEGERS);
    actions.set(
        Action::Custom,
        &[FunnelLeft, FunnelRight, AtomicUpdate, CompareExchange],
        Actions::INTEGERS,
    );
    actions.set_narrow_accesses(&[1, 2], &[Type::I32]);
    actions.set_narrow_accesses(&[1, 2, 4], &[Type::I64]);
    actions.inline_stores = 16;
}

fn set_float_actions(actions: &mut Actions) {
    use Opcode::*;
    let arithmetic = [
        FAdd, FSub, FMul, FDiv, Fma, FNeg, FAbs, CopySign, Sqrt, MinNum, MaxNum, Minimum, Maximum,
    ];
    let roundings = [
        Floor, Ceil, FTrunc, Rint, NearbyInt, Round, RoundEven, FpToSi, FpToUi, SiToFp, UiToFp,
    ];
    for types in [Actions::FLOATS, Actions::FLOAT_VECTORS] {
        for opcodes in [&arithmetic[..], &roundings, &[FCmp, Select]] {
            actions.set(Action::Legal, opcodes, types);
        }
    }
    actions.set(
        Action::Legal,
        &[FpToSiSat, FpToUiSat, FpToSiRounded],
        Actions::FLOATS,
    );
    actions.set(Action::Legal, &[FpExt], &[Type::F64]);
    actions.set(Action::Custom, &[FpTrunc], &[Type::F32]);
    let all = Condition::ALL.iter().map(|&(predicate, _)| predicate);
    let predicates: Vec<_> = all
        .filter(|&predicate| condition::after_compare(predicate).is_some())
        .collect();
    actions.set_conditions(&predicates, Actions::FLOATS);
    actions.set_conditions(
        &[Condition::FOEQ, Condition::FOGT, Condition::FOGE],
        Actions::FLOAT_VECTORS,
    );
    actions.is_float_immediate = |ty, bits| {
        bits == 0 || immediates::float(immediates::as_double(bits, ty.element_bits())).is_some()
    };
}

fn set_vector_actions(actions: &mut Actions) {
    use Opcode::*;
    for types in [Actions::INTEGER_VECTORS, Actions::FLOAT_VECTORS] {
        actions.set(
            Action::Legal,
            &[
                Select,
                Splat,
                ExtractLane,
                InsertLane,
                Narrow,
                SExtLow,
                SExtHigh,
            ],
            types,
        );
        actions.set(Action::Custom, &[Shuffle], types);
        actions.set_narrow_accesses(&[4, 8], types);
    }
    let arithmetic = [
        Add, Sub, And, Or, Xor, Shl, LShr, AShr, Abs, PopCount, ICmp, ZExtLow, ZExtHigh,
    ];
    actions.set(Action::Legal, &arithmetic, Actions::INTEGER_VECTORS);
    actions.set(
        Action::Legal,
        &[UAddSat, SAddSat, USubSat, SSubSat],
        Actions::INTEGER_VECTORS,
    );
    actions.set(
        Action::Legal,
        &[
            Mul,
            UMulHigh,
            SMulHigh,
            UMin,
            UMax,
            SMin,
            SMax,
            LeadingZeros,
        ],
        NARROW_VECTORS,
    );
    actions.set(Action::Custom, &[Mul], &[Type::V2I64]);
    actions.set(Action::Custom, &[Reduce], Actions::INTEGER_VECTORS);
    let predicates = [
        Condition::EQ,
        Condition::SGT,
        Condition::SGE,
        Condition::UGT,
        Condition::UGE,
    ];
    actions.set_conditions(&predicates, Actions::INTEGER_VECTORS);
}
