//! What x86-64 can do, for the legalizer.

use rcc_codegen::target::Action::{ByPredicate, Custom, Expand, Legal};
use rcc_codegen::target::{ALWAYS, ActionRow, Actions, Addressing, Features, SoftPassing};
use rcc_ir::Opcode::{self, *};
use rcc_ir::{Condition, FloatUse, Type};

use crate::features::*;

const INTEGERS: &[Type] = Actions::INTEGERS;
const FLOATS: &[Type] = Actions::FLOATS;
const ALL_FLOATS: &[Type] = &[Type::F32, Type::F64, Type::F80];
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

const ROUNDINGS: &[Opcode] = &[Floor, Ceil, FTrunc, Rint, NearbyInt, RoundEven];

/// Offsets stay well within the 32 bits of a displacement, so that a few can be added up.
const OFFSET_LIMIT: u64 = 1 << 29;

#[rustfmt::skip]
const SCALARS: &[ActionRow] = &[
    (ALWAYS, Legal,  &[URem, SRem, Abs, ByteSwap, CompareExchange],       INTEGERS),
    (ALWAYS, Legal,  &[RotateLeft, RotateRight, FunnelLeft, FunnelRight], INTEGERS),
    (ALWAYS, Legal,  &[UAddOverflows, SAddOverflows, SSubOverflows],      INTEGERS),
    (ALWAYS, Legal,  &[UMulOverflows, SMulOverflows],                     INTEGERS),
    (ALWAYS, Custom, &[AtomicUpdate, LeadingZeros, TrailingZeros],        INTEGERS),
    (ALWAYS, Legal,  &[SegmentAddress, ThreadBlock, ThreadBlockAddress],  &[Type::POINTER]),
    (POPCNT, Legal,  &[PopCount],                                         INTEGERS),
    (LZCNT,  Legal,  &[LeadingZeros],                                     INTEGERS),
    (BMI,    Legal,  &[TrailingZeros],                                    INTEGERS),

    (ALWAYS, Legal,  &[FAdd, FSub, FMul, FDiv, Sqrt, FCmp, Select],       ALL_FLOATS),
    (ALWAYS, Legal,  &[FpToSi, FpToSiRounded, SiToFp],                    ALL_FLOATS),
    (ALWAYS, Expand, &[FpToUi, UiToFp],                                   ALL_FLOATS),
    (ALWAYS, Custom, &[FpExt, FpTrunc],                                   ALL_FLOATS),
    (ALWAYS, Custom, &[FNeg, FAbs, CopySign],                             FLOATS),
    (ALWAYS, Expand, &[MinNum, MaxNum],                                   FLOATS),
    (SSE41,  Legal,  ROUNDINGS,                                           FLOATS),
    (FMA,    Custom, &[Fma],                                              FLOATS),
    (ALWAYS, Custom, &[FCmp],                                             &[Type::F80]),
    (ALWAYS, Legal,  &[FNeg, FAbs],                                       &[Type::F80]),
];

/// Operations on 128 bits, besides those of `set_integer_arithmetic` and `set_float_arithmetic`.
#[rustfmt::skip]
const NARROW: &[ActionRow] = &[
    (ALWAYS, Custom, &[BuildVector, InsertLane, ExtractLane, Shuffle],         INTEGER_VECTORS),
    (ALWAYS, Custom, &[BuildVector, InsertLane, ExtractLane, Shuffle, Select], FLOAT_VECTORS),
    (ALWAYS, Legal,  &[LaneMask],                                              INTEGER_VECTORS),
    (ALWAYS, Custom, &[SExtLow, SExtHigh],                                     &[Type::V8I16, Type::V4I32]),
    (ALWAYS, Custom, &[SExtLow, SExtHigh],                                     &[Type::V2I64]),
    (ALWAYS, Legal,  &[Splat],                                                 INTEGER_VECTORS),
    (ALWAYS, Legal,  &[SExtHigh],                                              &[Type::V2F64]),
    (ALWAYS, Legal,  &[Narrow],                                                &[Type::V4F32]),
];

const WIDE_INTEGERS: [Type; 4] = [Type::V32I8, Type::V16I16, Type::V8I32, Type::V4I64];
const WIDE_FLOATS: [Type; 2] = [Type::V8F32, Type::V4F64];

/// The same on 256 bits.
#[rustfmt::skip]
const WIDE: &[ActionRow] = &[
    (AVX,  Custom, &[Shuffle],          &WIDE_INTEGERS),
    (AVX,  Custom, &[Shuffle],          &WIDE_FLOATS),
    (AVX,  Legal,  &[And, Or, Xor],     &WIDE_INTEGERS),
    (AVX,  Legal,  &[Select, LaneMask], &[Type::V8I32, Type::V4I64]),
    (AVX2, Legal,  &[LaneMask],         &[Type::V32I8]),
    (AVX,  Legal,  &[FpExt],            &[Type::V4F64]),
];

const WIDEST_INTEGERS: [Type; 4] = [Type::V64I8, Type::V32I16, Type::V16I32, Type::V8I64];
const WIDEST_FLOATS: [Type; 2] = [Type::V16F32, Type::V8F64];

/// The same on 512 bits.
#[rustfmt::skip]
const WIDEST: &[ActionRow] = &[
    (ALWAYS,   Custom,      &[Shuffle],      &WIDEST_INTEGERS),
    (ALWAYS,   Custom,      &[Shuffle],      &WIDEST_FLOATS),
    (ALWAYS,   Legal,       &[And, Or, Xor], &WIDEST_INTEGERS),
    (ALWAYS,   Legal,       &[FpExt],        &[Type::V8F64]),
    (ALWAYS,   ByPredicate, &[ICmp, Select], &[Type::V16I32, Type::V8I64]),
    (AVX512BW, ByPredicate, &[ICmp, Select], &[Type::V64I8, Type::V32I16]),
    (ALWAYS,   ByPredicate, &[FCmp, Select], &WIDEST_FLOATS),
];

/// What AVX-512 adds for scalars.
#[rustfmt::skip]
const AVX512_SCALARS: &[ActionRow] = &[
    (AVX512F, Legal, &[FpToUi, UiToFp], FLOATS),
];

/// The immediate with which `cmpps` tests `condition`, given the right operand first.
pub fn mask_predicate(condition: Condition) -> Option<i64> {
    MASK_CONDITIONS
        .iter()
        .position(|&known| known == condition)
        .map(|position| position as i64)
}

pub fn for_features(features: Features, float_use: FloatUse) -> Actions {
    let mut actions = with_vectors(features);
    if features & X87 != 0 {
        actions.add_extended_float();
    }
    if features & SSE2 == 0 {
        actions.remove_vectors(match features & (SSE | X87) {
            0 => SoftPassing::AsIntegers,
            X87 => SoftPassing::OnStack,
            _ => SoftPassing::Refused,
        });
    } else if float_use == FloatUse::Explicit {
        actions.forbid_added_vectors();
    }
    actions
}

fn with_vectors(features: Features) -> Actions {
    let mut actions = Actions::default();
    actions.addressing = Addressing {
        offset_limit: OFFSET_LIMIT,
        indexed_offset_limit: OFFSET_LIMIT,
        shift_limit: 3,
        ..Addressing::default()
    };
    actions.widest_merged_store = 16;
    actions.moves_floats_by_flags = false;
    actions.multiplies_in_halves = features & SSE41 == 0;
    actions.permutes_bytes = features & SSE41 != 0;
    // Fast dividers came with the CPUs that have this feature.
    actions.bypasses_division = features & SHA == 0;

    actions.set_narrow_accesses(&[1, 2, 4], INTEGERS);
    actions.set_narrow_accesses(&[4, 8], &[INTEGER_VECTORS, FLOAT_VECTORS].concat());
    let scalar_conditions = [&MASK_CONDITIONS[..], &[Condition::FUEQ, Condition::FONE]].concat();
    actions.set_conditions(&scalar_conditions, ALL_FLOATS);
    actions.set_conditions(&MASK_CONDITIONS, FLOAT_VECTORS);
    actions.set_conditions(&[Condition::EQ, Condition::SGT], INTEGER_VECTORS);

    actions.set_rows(features, SCALARS);
    actions.set_rows(features, NARROW);
    set_integer_arithmetic(&mut actions, features, INTEGER_VECTORS);
    set_float_arithmetic(&mut actions, features, FLOAT_VECTORS);
    if features & AVX != 0 {
        actions.widen_vectors_to(256);
        actions.set_rows(features, WIDE);
        set_float_arithmetic(&mut actions, features, &WIDE_FLOATS);
    }
    if features & AVX2 != 0 {
        set_integer_arithmetic(&mut actions, features, &WIDE_INTEGERS);
    }
    actions.set_rows(features, AVX512_SCALARS);
    if features & AVX512VL != 0 {
        set_avx512(&mut actions, features, INTEGER_VECTORS, FLOAT_VECTORS);
        set_avx512(&mut actions, features, &WIDE_INTEGERS, &WIDE_FLOATS);
    }
    // These predicates exist even where their lanes would need two registers.
    for (feature, predicate) in [(AVX512F, Type::V16I1), (AVX512BW, Type::V64I1)] {
        if features & feature != 0 {
            actions.add_predicates(&[predicate]);
        }
    }
    if has_widest_vectors(features) {
        add_widest_vectors(&mut actions, features);
    }
    actions
}

fn add_widest_vectors(actions: &mut Actions, features: Features) {
    actions.widen_vectors_to(512);
    set_integer_arithmetic(actions, features, &WIDEST_INTEGERS);
    if features & AVX512BW == 0 {
        actions.halve_operations(&WIDEST_INTEGERS[..2]);
    }
    set_float_arithmetic(actions, features, &WIDEST_FLOATS);
    set_avx512(actions, features, &WIDEST_INTEGERS, &WIDEST_FLOATS);
    actions.set_rows(features, WIDEST);
}

/// What AVX-512 adds for the types of one width.
#[rustfmt::skip]
fn set_avx512(actions: &mut Actions, features: Features, integers: &[Type], floats: &[Type]) {
    let (small, large) = integers.split_at(2);
    let (singles, doubles) = floats.split_at(1);
    actions.add_predicates(large);
    actions.add_predicates(floats);
    if features & AVX512BW != 0 {
        actions.add_predicates(small);
    }
    actions.set_rows(features, &[
        (ALWAYS,          Legal, &[SMin, SMax, UMin, UMax, Abs, RotateLeft, RotateRight], large),
        (AVX512CD,        Legal, &[LeadingZeros],                                        large),
        (AVX512VPOPCNTDQ, Legal, &[PopCount],                                            large),
        (AVX512BITALG,    Legal, &[PopCount],                                            small),
        (AVX512VBMI2,     Legal, &[FunnelLeft, FunnelRight],                             &integers[1..]),
        (ALWAYS,          Legal, &[UiToFp, FpToUi],                                      singles),
        (AVX512DQ,        Legal, &[UiToFp, FpToUi],                                      doubles),
    ]);
}

/// The rows that hold for all widths of register. `all` has the four types of one width.
#[rustfmt::skip]
fn set_integer_arithmetic(actions: &mut Actions, features: Features, all: &[Type]) {
    let [bytes, words, doublewords, quadwords] = [all[0], all[1], all[2], all[3]];
    actions.set_rows(features, &[
        (ALWAYS, Legal,  &[Add, Sub, And, Or, Xor, ICmp],        all),
        (ALWAYS, Custom, &[Mul, Shl, LShr, AShr],                all),
        (ALWAYS, Custom, &[ICmp],                                &[quadwords]),
        (ALWAYS, Custom, &[UMulHigh, SMulHigh],                  &[doublewords]),
        (ALWAYS, Legal,  &[SAddSat, UAddSat, SSubSat, USubSat],  &[bytes, words]),
        (ALWAYS, Legal,  &[UMin, UMax],                          &[bytes]),
        (ALWAYS, Legal,  &[Mul, UMulHigh, SMulHigh, SMin, SMax], &[words]),
        (ALWAYS, Legal,  &[PackSigned],                          &[bytes, words]),
        (ALWAYS, Legal,  &[PackUnsigned],                        &[bytes]),
        (SSE41,  Legal,  &[PackUnsigned],                        &[words]),
        (ALWAYS, Custom, &[PopCount],                            all),
        (SSSE3,  Custom, &[LeadingZeros],                        all),
        (SSSE3,  Custom, &[BitReverse],                          &[bytes]),
        (SSSE3,  Custom, &[RotateLeft, RotateRight],             &[words, doublewords, quadwords]),
        (SSSE3,  Legal,  &[Abs],                                 &[bytes, words, doublewords]),
        (SSE41,  Legal,  &[SMin, SMax, UMin, UMax],              &[bytes, words, doublewords]),
        (SSE41,  Legal,  &[ZExt, SExt, ZExtLow, SExtLow],        &[words, doublewords, quadwords]),
        (SSE41,  Legal,  &[Select],                              all),
        (AVX2,   Legal,  &[Splat],                               all),
    ]);
}

/// The same for the two types of floats.
#[rustfmt::skip]
fn set_float_arithmetic(actions: &mut Actions, features: Features, both: &[Type]) {
    let (singles, doubles) = both.split_at(1);
    actions.set_rows(features, &[
        (ALWAYS, Legal,  &[FAdd, FSub, FMul, FDiv, Sqrt, FCmp], both),
        (ALWAYS, Legal,  &[SiToFp, FpToSi],                     singles),
        (ALWAYS, Custom, &[UiToFp, FpToUi],                     singles),
        (ALWAYS, Custom, &[FpToSiSat, FpToUiSat],               singles),
        (ALWAYS, Custom, &[SiToFp, FpToSi],                     doubles),
        (ALWAYS, Legal,  &[SExtLow],                            doubles),
        (SSE41,  Legal,  ROUNDINGS,                             both),
        (SSE41,  Legal,  &[Select],                             both),
        (AVX,    Legal,  &[Splat],                              both),
        (FMA,    Custom, &[Fma],                                both),
    ]);
}
