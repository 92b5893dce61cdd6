//! What x86-64 can do, for the legalizer.

use rcc_codegen::target::{Action, Actions, Addressing};
use rcc_ir::Opcode;
use rcc_ir::Opcode::*;
use rcc_ir::{Condition, Type};

use crate::features::*;

const INTEGERS: &[Type] = Actions::INTEGERS;
const FLOATS: &[Type] = Actions::FLOATS;
const INTEGER_VECTORS: &[Type] = Actions::INTEGER_VECTORS;
const FLOAT_VECTORS: &[Type] = Actions::FLOAT_VECTORS;

/// What `cmpps` can test, with its operands exchanged.
const MASK_CONDITIONS: [Condition; 8] = [
    Condition::FOEQ,
    Condition::FOGT,
    Condition::FOGE,
    Condition::FUNO,
    Condition::FUNE,
    Condition::FULE,
    Condition::FULT,
    Condition::FORD,
];

const ROUNDINGS: [Opcode; 6] = [Floor, Ceil, FTrunc, Rint, NearbyInt, RoundEven];

/// The immediate with which `cmpps` tests `condition`, given the right operand first.
pub fn mask_predicate(condition: Condition) -> Option<i64> {
    MASK_CONDITIONS
        .iter()
        .position(|&known| known == condition)
        .map(|position| position as i64)
}

pub fn for_features(features: u64) -> Actions {
    let mut actions = Actions::default();
    actions.has_extended_float = true;
    actions.addressing = Addressing {
        offset_limit: 1 << 29,
        indexed_offset_limit: 1 << 29,
        shift_limit: 3,
        ..Addressing::default()
    };
    actions.widest_merged_store = 16;
    actions.moves_floats_by_flags = false;
    actions.multiplies_in_halves = features & SSE41 == 0;
    // Fast dividers came with the CPUs that have this feature.
    actions.bypasses_division = features & SHA == 0;
    actions.wider_vector_feature = (features & AVX512F != 0).then_some("avx512f");
    let legal_with = |feature: u64, otherwise| {
        if features & feature != 0 {
            Action::Legal
        } else {
            otherwise
        }
    };

    actions.set_narrow_accesses(&[1, 2, 4], INTEGERS);
    actions.set(
        Action::Legal,
        &[
            URem,
            SRem,
            Abs,
            RotateLeft,
            RotateRight,
            FunnelLeft,
            FunnelRight,
            ByteSwap,
        ],
        INTEGERS,
    );
    actions.set(
        Action::Legal,
        &[
            UAddOverflows,
            SAddOverflows,
            SSubOverflows,
            UMulOverflows,
            SMulOverflows,
        ],
        INTEGERS,
    );
    actions.set(Action::Legal, &[CompareExchange], INTEGERS);
    actions.set(Action::Custom, &[AtomicUpdate], INTEGERS);
    actions.set(legal_with(POPCNT, Action::Expand), &[PopCount], INTEGERS);
    actions.set(legal_with(LZCNT, Action::Custom), &[LeadingZeros], INTEGERS);
    actions.set(legal_with(BMI, Action::Custom), &[TrailingZeros], INTEGERS);

    for types in [FLOATS, &[Type::F80]] {
        actions.set(
            Action::Legal,
            &[
                FAdd,
                FSub,
                FMul,
                FDiv,
                Sqrt,
                FCmp,
                FpToSi,
                FpToSiRounded,
                SiToFp,
            ],
            types,
        );
        actions.set(Action::Expand, &[FpToUi, UiToFp], types);
        actions.set(Action::Custom, &[FpExt, FpTrunc], types);
    }
    actions.set(Action::Legal, &[Select], FLOATS);
    actions.set(Action::Custom, &[FNeg, FAbs, CopySign], FLOATS);
    actions.set(Action::Expand, &[MinNum, MaxNum], FLOATS);
    actions.set(Action::Custom, &[FCmp], &[Type::F80]);
    actions.set(Action::Legal, &[FNeg, FAbs, Select], &[Type::F80]);
    actions.set(legal_with(SSE41, Action::LibCall), &ROUNDINGS, FLOATS);
    if features & FMA != 0 {
        actions.set(Action::Custom, &[Fma], FLOATS);
    }
    let scalar_conditions = [&MASK_CONDITIONS[..], &[Condition::FUEQ, Condition::FONE]].concat();
    actions.set_conditions(&scalar_conditions, &[Type::F32, Type::F64, Type::F80]);

    set_narrow_vectors(&mut actions, features);
    if features & AVX != 0 {
        set_wide_vectors(&mut actions, features);
    }
    actions
}

fn set_narrow_vectors(actions: &mut Actions, features: u64) {
    for types in [INTEGER_VECTORS, FLOAT_VECTORS] {
        actions.set_narrow_accesses(&[4, 8], types);
        actions.set(
            Action::Custom,
            &[BuildVector, InsertLane, ExtractLane, Shuffle],
            types,
        );
    }
    actions.set(Action::Custom, &[Select], FLOAT_VECTORS);
    actions.set_conditions(&MASK_CONDITIONS, FLOAT_VECTORS);
    actions.set_conditions(&[Condition::EQ, Condition::SGT], INTEGER_VECTORS);
    actions.set(Action::Legal, &[LaneMask], INTEGER_VECTORS);
    actions.set(
        Action::Custom,
        &[SExtLow, SExtHigh],
        &[Type::V8I16, Type::V4I32],
    );
    actions.set(Action::Custom, &[Narrow], &[Type::V16I8, Type::V8I16]);
    actions.set(Action::Legal, &[Narrow], &[Type::V4F32]);
    actions.set(Action::Legal, &[SExtHigh], &[Type::V2F64]);
    if features & SSE41 != 0 {
        actions.set(Action::Custom, &[SExtHigh], &[Type::V2I64]);
    }
    set_integer_arithmetic(
        actions,
        features,
        [Type::V16I8, Type::V8I16, Type::V4I32, Type::V2I64],
    );
    set_float_arithmetic(actions, features, [Type::V4F32, Type::V2F64]);
}

fn set_wide_vectors(actions: &mut Actions, features: u64) {
    let integers = [Type::V32I8, Type::V16I16, Type::V8I32, Type::V4I64];
    let floats = [Type::V8F32, Type::V4F64];
    actions.widen_vectors_to(256);
    actions.set(
        Action::Custom,
        &[Shuffle],
        &[&integers[..], &floats].concat(),
    );
    actions.set(Action::Legal, &[And, Or, Xor], &integers);
    actions.set(Action::Legal, &[Select, LaneMask], &integers[2..]);
    actions.set(Action::Legal, &[FpExt], &[Type::V4F64]);
    set_float_arithmetic(actions, features, floats);
    if features & AVX2 != 0 {
        actions.set(Action::Legal, &[LaneMask], &[Type::V32I8]);
        set_integer_arithmetic(actions, features, integers);
    }
}

/// What is alike for both widths of register.
fn set_integer_arithmetic(
    actions: &mut Actions,
    features: u64,
    all @ [bytes, words, doublewords, quadwords]: [Type; 4],
) {
    actions.set(Action::Legal, &[Add, Sub, And, Or, Xor, ICmp], &all);
    actions.set(Action::Custom, &[Mul, Shl, LShr, AShr], &all);
    actions.set(Action::Custom, &[ICmp], &[quadwords]);
    actions.set(Action::Custom, &[UMulHigh, SMulHigh], &[doublewords]);
    if features & SSSE3 != 0 {
        actions.set(Action::Custom, &[RotateLeft, RotateRight], &all[1..]);
    }
    actions.set(
        Action::Legal,
        &[SAddSat, UAddSat, SSubSat, USubSat],
        &[bytes, words],
    );
    actions.set(Action::Legal, &[UMin, UMax], &[bytes]);
    actions.set(
        Action::Legal,
        &[Mul, UMulHigh, SMulHigh, SMin, SMax],
        &[words],
    );
    let later: [(_, &[_], &[_]); 5] = [
        (SSSE3, &[Abs], &[bytes, words, doublewords]),
        (
            SSE41,
            &[SMin, SMax, UMin, UMax],
            &[bytes, words, doublewords],
        ),
        (
            SSE41,
            &[ZExt, SExt, ZExtLow, SExtLow],
            &[words, doublewords, quadwords],
        ),
        (AVX, &[Select], &all),
        (AVX2, &[Splat], &all),
    ];
    for (_, opcodes, types) in later
        .into_iter()
        .filter(|(feature, ..)| features & feature != 0)
    {
        actions.set(Action::Legal, opcodes, types);
    }
}

fn set_float_arithmetic(
    actions: &mut Actions,
    features: u64,
    both @ [singles, doubles]: [Type; 2],
) {
    actions.set(Action::Legal, &[FAdd, FSub, FMul, FDiv, Sqrt, FCmp], &both);
    actions.set(Action::Legal, &[SiToFp, FpToSi], &[singles]);
    actions.set(Action::Custom, &[UiToFp], &[singles]);
    actions.set(Action::Custom, &[SiToFp, FpToSi], &[doubles]);
    actions.set(Action::Legal, &[SExtLow], &[doubles]);
    let later: [(_, _, &[_]); 3] = [
        (SSE41, Action::Legal, &ROUNDINGS),
        (AVX, Action::Legal, &[Select, Splat]),
        (FMA, Action::Custom, &[Fma]),
    ];
    for (_, action, opcodes) in later
        .into_iter()
        .filter(|(feature, ..)| features & feature != 0)
    {
        actions.set(action, opcodes, &both);
    }
}
