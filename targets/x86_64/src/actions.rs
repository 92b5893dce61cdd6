//! What x86-64 can do, for the legalizer.

use rcc_codegen::target::{Action, Actions};
use rcc_ir::Opcode::*;
use rcc_ir::{Condition, Type};

use crate::features::{AVX, BMI, LZCNT, POPCNT, SSE41};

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

/// The immediate with which `cmpps` tests `condition`, given the right operand first.
pub fn mask_predicate(condition: Condition) -> Option<i64> {
    MASK_CONDITIONS.iter().position(|&known| known == condition).map(|position| position as i64)
}

pub fn for_features(features: u64) -> Actions {
    let mut actions = Actions::default();
    actions.has_extended_float = true;
    actions.indexed_offset_limit = i32::MAX as u64;
    actions.has_wide_vector_arguments = features & AVX != 0;
    let legal_with = |feature: u64, otherwise| if features & feature != 0 { Action::Legal } else { otherwise };

    actions.set_narrow_accesses(&[1, 2, 4], INTEGERS);
    actions.set(
        Action::Legal,
        &[URem, SRem, Abs, RotateLeft, RotateRight, FunnelLeft, FunnelRight, ByteSwap],
        INTEGERS,
    );
    actions.set(Action::Legal, &[UAddOverflows, SAddOverflows, SSubOverflows, UMulOverflows, SMulOverflows], INTEGERS);
    actions.set(Action::Legal, &[CompareExchange], INTEGERS);
    actions.set(Action::Custom, &[AtomicUpdate], INTEGERS);
    actions.set(legal_with(POPCNT, Action::Expand), &[PopCount], INTEGERS);
    actions.set(legal_with(LZCNT, Action::Custom), &[LeadingZeros], INTEGERS);
    actions.set(legal_with(BMI, Action::Custom), &[TrailingZeros], INTEGERS);

    for types in [FLOATS, FLOAT_VECTORS, &[Type::F80]] {
        actions.set(Action::Legal, &[FAdd, FSub, FMul, FDiv, Sqrt, FCmp], types);
    }
    for types in [FLOATS, &[Type::F80]] {
        actions.set(Action::Legal, &[FpToSi, SiToFp], types);
        actions.set(Action::Expand, &[FpToUi, UiToFp], types);
        actions.set(Action::Custom, &[FpExt, FpTrunc], types);
    }
    actions.set(Action::Legal, &[Select, FpToSiRounded], FLOATS);
    actions.set(Action::Custom, &[FNeg, FAbs, CopySign], FLOATS);
    actions.set(Action::Expand, &[MinNum, MaxNum], FLOATS);
    actions.set(Action::Custom, &[FCmp], &[Type::F80]);
    let roundings = [Floor, Ceil, FTrunc, Rint, NearbyInt, RoundEven];
    actions.set(legal_with(SSE41, Action::LibCall), &roundings, FLOATS);
    actions.set(legal_with(SSE41, Action::Expand), &roundings, FLOAT_VECTORS);
    let scalar_conditions = [&MASK_CONDITIONS[..], &[Condition::FUEQ, Condition::FONE]].concat();
    actions.set_conditions(&scalar_conditions, &[Type::F32, Type::F64, Type::F80]);

    for types in [INTEGER_VECTORS, FLOAT_VECTORS] {
        actions.set_narrow_accesses(&[4, 8], types);
        actions.set(Action::Custom, &[BuildVector, InsertLane, ExtractLane, Shuffle], types);
    }
    actions.set_conditions(&MASK_CONDITIONS, FLOAT_VECTORS);
    actions.set_conditions(&[Condition::EQ, Condition::SGT], INTEGER_VECTORS);
    actions.set(Action::Legal, &[Add, Sub, And, Or, Xor, ICmp, LaneMask], INTEGER_VECTORS);
    actions.set(Action::Custom, &[Mul, Shl, LShr, AShr], INTEGER_VECTORS);
    actions.set(Action::Custom, &[ICmp], &[Type::V2I64]);
    actions.set(Action::Custom, &[SExtLow, SExtHigh], &[Type::V8I16, Type::V4I32]);
    actions.set(Action::Custom, &[Narrow], &[Type::V16I8, Type::V8I16]);
    actions.set(Action::Legal, &[SAddSat, UAddSat, SSubSat, USubSat], &[Type::V16I8, Type::V8I16]);
    actions.set(legal_with(SSE41, Action::Expand), &[SMin, SMax, UMin, UMax], &[Type::V16I8, Type::V8I16, Type::V4I32]);
    actions.set(legal_with(SSE41, Action::Custom), &[Mul], &[Type::V4I32]);
    actions.set(Action::Legal, &[UMin, UMax], &[Type::V16I8]);
    actions.set(Action::Legal, &[Mul, SMin, SMax], &[Type::V8I16]);
    actions.set(Action::Legal, &[SiToFp, FpToSi, Narrow], &[Type::V4F32]);
    actions.set(Action::Legal, &[SExtLow, SExtHigh], &[Type::V2F64]);
    actions
}
