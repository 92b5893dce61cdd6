//! What AArch64 can do, for the legalizer.

use rcc_codegen::target::Action::{Custom, Expand, Legal};
use rcc_codegen::target::{
    ALWAYS, ActionRow, Actions, Addressing, Features, SoftPassing, StridedAccess,
};
use rcc_ir::Opcode::*;
use rcc_ir::{Condition, FloatUse, Type};

use crate::features::{CSSC, FLOAT, SIMD, STRICT_ALIGN, SVE};
use crate::instructions::{condition, immediates};

const INTEGERS: &[Type] = Actions::INTEGERS;
const FLOATS: &[Type] = Actions::FLOATS;
const INTEGER_VECTORS: &[Type] = Actions::INTEGER_VECTORS;
const FLOAT_VECTORS: &[Type] = Actions::FLOAT_VECTORS;
const SMALL_LANES: &[Type] = &[Type::V16I8, Type::V8I16, Type::V4I32];
const ALL_FLOATS: &[Type] = &[Type::F32, Type::F64, Type::V4F32, Type::V2F64];
#[rustfmt::skip]
const VECTORS: &[Type] = &[Type::V16I8, Type::V8I16, Type::V4I32, Type::V2I64, Type::V4F32, Type::V2F64];

#[rustfmt::skip]
const ROWS: &[ActionRow] = &[
    (ALWAYS, Legal,  &[Abs, RotateRight, ByteSwap, BitReverse],  INTEGERS),
    (ALWAYS, Legal,  &[LeadingZeros, TrailingZeros, PopCount],   INTEGERS),
    (ALWAYS, Legal,  &[UAddOverflows, SAddOverflows],            INTEGERS),
    (ALWAYS, Legal,  &[USubOverflows, SSubOverflows],            INTEGERS),
    (CSSC,   Legal,  &[UMin, UMax, SMin, SMax],                  INTEGERS),
    (ALWAYS, Custom, &[FunnelLeft, FunnelRight],                 INTEGERS),
    (ALWAYS, Custom, &[AtomicUpdate, CompareExchange],           INTEGERS),

    (ALWAYS, Legal,  &[FAdd, FSub, FMul, FDiv, Fma, Sqrt],       ALL_FLOATS),
    (ALWAYS, Legal,  &[FNeg, FAbs, CopySign, FCmp, Select],      ALL_FLOATS),
    (ALWAYS, Legal,  &[MinNum, MaxNum, Minimum, Maximum],        ALL_FLOATS),
    (ALWAYS, Legal,  &[Floor, Ceil, FTrunc, Rint, NearbyInt],    ALL_FLOATS),
    (ALWAYS, Legal,  &[Round, RoundEven],                        ALL_FLOATS),
    (ALWAYS, Legal,  &[FpToSi, FpToUi, SiToFp, UiToFp],          ALL_FLOATS),
    (ALWAYS, Legal,  &[FpToSiSat, FpToUiSat],                    ALL_FLOATS),
    (ALWAYS, Legal,  &[FpToSiRounded],                           FLOATS),
    (ALWAYS, Legal,  &[FpExt],                                   &[Type::F64]),
    (ALWAYS, Custom, &[FpTrunc],                                 &[Type::F32]),

    (ALWAYS, Legal,  &[Select, Splat, ExtractLane, InsertLane],  VECTORS),
    (ALWAYS, Legal,  &[Narrow, SExtLow, SExtHigh],               VECTORS),
    (ALWAYS, Custom, &[Shuffle],                                 VECTORS),
    (ALWAYS, Legal,  &[Add, Sub, And, Or, Xor, Shl, LShr, AShr], INTEGER_VECTORS),
    (ALWAYS, Legal,  &[Abs, PopCount, ICmp, ZExtLow, ZExtHigh],  INTEGER_VECTORS),
    (ALWAYS, Legal,  &[UAddSat, SAddSat, USubSat, SSubSat],      INTEGER_VECTORS),
    (ALWAYS, Custom, &[Reduce],                                  INTEGER_VECTORS),
    (ALWAYS, Legal,  &[Mul, UMulHigh, SMulHigh, LeadingZeros],   SMALL_LANES),
    (ALWAYS, Legal,  &[UMin, UMax, SMin, SMax],                  SMALL_LANES),
    (ALWAYS, Legal,  &[PackSigned, PackUnsigned],                SMALL_LANES),
    (ALWAYS, Legal,  &[BitReverse],                              &[Type::V16I8]),
    (ALWAYS, Custom, &[Mul],                                     &[Type::V8I16, Type::V4I32, Type::V2I64]),
];

const SCALABLE_INTEGERS: &[Type] = &[Type::NXV16I8, Type::NXV8I16, Type::NXV4I32, Type::NXV2I64];
const SCALABLE_FLOATS: &[Type] = &[Type::NXV8F16, Type::NXV4F32, Type::NXV2F64];
const PREDICATES: &[Type] = &[Type::NXV16I1, Type::NXV8I1, Type::NXV4I1, Type::NXV2I1];
const DIVISIBLE: &[Type] = &[Type::NXV4I32, Type::NXV2I64, Type::V4I32, Type::V2I64];

#[rustfmt::skip]
const SCALABLE_ROWS: &[ActionRow] = &[
    (SVE, Legal, &[Add, Sub, Mul, UMulHigh, SMulHigh, Abs],           SCALABLE_INTEGERS),
    (SVE, Legal, &[And, Or, Xor, Shl, LShr, AShr, ICmp, Select],      SCALABLE_INTEGERS),
    (SVE, Legal, &[UAddSat, SAddSat, USubSat, SSubSat],               SCALABLE_INTEGERS),
    (SVE, Legal, &[UMin, UMax, SMin, SMax, ByteSwap, BitReverse],     SCALABLE_INTEGERS),
    (SVE, Legal, &[LeadingZeros, TrailingZeros, PopCount],            SCALABLE_INTEGERS),
    (SVE, Legal, &[UDiv, SDiv],                                       DIVISIBLE),
    (SVE, Legal, &[UMin, UMax, SMin, SMax],                           &[Type::V2I64]),
    (SVE, Legal, &[FAdd, FSub, FMul, FDiv, Fma, Sqrt, FNeg, FAbs],    SCALABLE_FLOATS),
    (SVE, Legal, &[MinNum, MaxNum, Minimum, Maximum, FCmp, Select],   SCALABLE_FLOATS),
    (SVE, Legal, &[Floor, Ceil, FTrunc, Rint, NearbyInt],             SCALABLE_FLOATS),
    (SVE, Legal, &[Round, RoundEven],                                 SCALABLE_FLOATS),
    (SVE, Legal, &[And, Or, Xor, Select],                             PREDICATES),
];

pub fn new(features: Features, float_use: FloatUse) -> Actions {
    let mut actions = with_vectors(features);
    if features & (SIMD | SVE) == SIMD | SVE {
        add_sve(&mut actions);
    }
    if features & SIMD == 0 {
        let has_floats = features & FLOAT != 0;
        actions.remove_vectors(if has_floats {
            SoftPassing::Refused
        } else {
            SoftPassing::AsIntegers
        });
    } else if float_use == FloatUse::Explicit {
        actions.forbid_added_vectors();
    }
    // Without that feature, bits are counted in a vector register.
    if !actions.may_add_vectors && features & CSSC == 0 {
        actions.set_rows(features, &[(ALWAYS, Expand, &[PopCount], INTEGERS)]);
    }
    if features & STRICT_ALIGN != 0 {
        actions.needs_alignment = true;
        actions.strided_accesses = &[];
    }
    actions
}

fn add_sve(actions: &mut Actions) {
    use Condition as C;
    actions.add_scalable_vectors();
    actions.set_rows(SVE, SCALABLE_ROWS);
    actions.set_conditions(
        &[
            C::FOEQ,
            C::FUNE,
            C::FOGE,
            C::FOGT,
            C::FOLE,
            C::FOLT,
            C::FUNO,
        ],
        SCALABLE_FLOATS,
    );
}

fn with_vectors(features: Features) -> Actions {
    let mut actions = Actions::default();
    actions.extracts_fields = true;
    actions.has_widening_arithmetic = true;
    actions.strided_accesses = &[
        StridedAccess {
            stride: 2,
            load: "aarch64.neon.ld2",
            store: "aarch64.neon.st2",
        },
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
    actions.inline_stores = 16;
    actions.is_float_immediate = |ty, bits| {
        bits == 0 || immediates::float(immediates::as_double(bits, ty.element_bits())).is_some()
    };
    actions.set_narrow_accesses(&[1, 2], &[Type::I32]);
    actions.set_narrow_accesses(&[1, 2, 4], &[Type::I64]);
    actions.set_narrow_accesses(&[4, 8], VECTORS);
    set_conditions(&mut actions);
    actions.set_rows(features, ROWS);
    actions
}

fn set_conditions(actions: &mut Actions) {
    use Condition as C;
    let all = Condition::ALL.iter().map(|&(predicate, _)| predicate);
    let in_flags: Vec<_> = all
        .filter(|&it| condition::after_compare(it).is_some())
        .collect();
    actions.set_conditions(&in_flags, FLOATS);
    actions.set_conditions(&[C::FOEQ, C::FOGT, C::FOGE], FLOAT_VECTORS);
    actions.set_conditions(&[C::EQ, C::SGT, C::SGE, C::UGT, C::UGE], INTEGER_VECTORS);
}
