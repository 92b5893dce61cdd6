//! Features. Some change the code; the others permit intrinsics or assembly.

use rcc_codegen::machine::{Register, RegisterSet};
use rcc_codegen::target::{FeatureTable, Features};
use rcc_codegen::{Processor, features};
use rcc_ir::FloatUse;

use crate::cpus;
use crate::registers::{COUNT, FIRST_PREDICATE, FIRST_VECTOR};

features! {
    FLOAT "fp-armv8";
    SIMD "neon" FLOAT;
    LSE "lse";
    /// An aligned load of a pair is atomic.
    LSE2 "lse2";
    /// Without `LSE`, atomics call routines that use its instructions if the processor has them.
    OUTLINE_ATOMICS "outline-atomics";
    RESERVE_X18 "reserve-x18";
    CRC "crc";
    RDM "rdm" BASELINE;
    AES "aes" BASELINE;
    SHA2 "sha2" BASELINE;
    SHA3 "sha3" BASELINE SHA2;
    FULLFP16 "fullfp16" FLOAT;
    FP16FML "fp16fml" BASELINE FULLFP16;
    DOTPROD "dotprod" BASELINE;
    SM4 "sm4" BASELINE;
    RCPC "rcpc";
    RCPC_IMMO "rcpc-immo" RCPC;
    /// Some processors order `ldapur` more strictly than `ldapr`.
    AVOID_LDAPUR "avoid-ldapur";
    JSCONV "jsconv" FLOAT;
    COMPLXNUM "complxnum" BASELINE;
    FPTOINT "fptoint" FLOAT;
    RAND "rand";
    MTE "mte";
    BF16 "bf16" BASELINE;
    I8MM "i8mm" BASELINE;
    LS64 "ls64";
    MOPS "mops";
    CSSC "cssc";
    GCS "gcs";
    FAMINMAX "faminmax";
    LUT "lut";
    SVE "sve" FLOAT FULLFP16;
    SVE2 "sve2" FLOAT FULLFP16 SVE;
    SVE_AES "sve-aes" BASELINE AES;
    SVE_SHA3 "sve-sha3" BASELINE SHA2 SHA3;
    SVE_SM4 "sve-sm4" BASELINE SM4;
    SVE_BITPERM "sve-bitperm";
    F32MM "f32mm" FLOAT FULLFP16 SVE;
    F64MM "f64mm" FLOAT FULLFP16 SVE;
    FIX_835769 "fix-cortex-a53-835769";
    STRICT_ALIGN "strict-align";
    TAGGED_VARIABLES "tagged-globals";
    ROUTES_CALLS "harden-sls-blr";
    STOPS_BRANCHES "harden-sls-retbr";
    PRIVATE_THUNKS "harden-sls-nocomdat";
    TPIDR_EL1 "tpidr-el1";
    TPIDR_EL2 "tpidr-el2";
    TPIDR_EL3 "tpidr-el3";
    TPIDRRO_EL0 "tpidrro-el0";
    RESERVE_LINK "reserve-lr-for-ra" RESERVE_X30;
    RESERVE_X1 "reserve-x1";
    RESERVE_X2 "reserve-x2";
    RESERVE_X3 "reserve-x3";
    RESERVE_X4 "reserve-x4";
    RESERVE_X5 "reserve-x5";
    RESERVE_X6 "reserve-x6";
    RESERVE_X7 "reserve-x7";
    RESERVE_X9 "reserve-x9";
    RESERVE_X10 "reserve-x10";
    RESERVE_X11 "reserve-x11";
    RESERVE_X12 "reserve-x12";
    RESERVE_X13 "reserve-x13";
    RESERVE_X14 "reserve-x14";
    RESERVE_X15 "reserve-x15";
    RESERVE_X20 "reserve-x20";
    RESERVE_X21 "reserve-x21";
    RESERVE_X22 "reserve-x22";
    RESERVE_X23 "reserve-x23";
    RESERVE_X24 "reserve-x24";
    RESERVE_X25 "reserve-x25";
    RESERVE_X26 "reserve-x26";
    RESERVE_X27 "reserve-x27";
    RESERVE_X28 "reserve-x28";
    RESERVE_X30 "reserve-x30";
}

/// The features that permit more instructions, each with the name that assemblers give it.
#[rustfmt::skip]
pub const EXTENSIONS: &[(Features, &str)] = &[
    (LSE, "lse"), (CRC, "crc"), (RDM, "rdma"), (AES, "aes"), (SHA2, "sha2"), (SHA3, "sha3"), (SM4, "sm4"),
    (FULLFP16, "fp16"), (FP16FML, "fp16fml"), (DOTPROD, "dotprod"), (RCPC, "rcpc"), (RAND, "rng"), (MTE, "memtag"),
    (BF16, "bf16"), (I8MM, "i8mm"), (LS64, "ls64"), (MOPS, "mops"), (CSSC, "cssc"), (SVE, "sve"), (SVE2, "sve2"),
    (SVE_AES, "sve2-aes"), (SVE_SHA3, "sve2-sha3"), (SVE_SM4, "sve2-sm4"), (SVE_BITPERM, "sve2-bitperm"),
    (F32MM, "f32mm"), (F64MM, "f64mm"),
];

/// The features whose instructions GNU as allows only from some version of the architecture on.
pub const BASES: &[(Features, &str)] = &[
    (
        SHA3 | SM4 | FP16FML | DOTPROD | I8MM | F32MM | F64MM,
        "armv8.2-a",
    ),
    (JSCONV | COMPLXNUM, "armv8.3-a"),
    (RCPC_IMMO, "armv8.4-a"),
    (FPTOINT | MTE, "armv8.5-a"),
    (LS64, "armv8.6-a"),
];

/// The registers that may hold the thread pointer in place of `tpidr_el0`.
pub const THREAD_REGISTERS: [(Features, &str); 4] = [
    (TPIDR_EL3, "tpidr_el3"),
    (TPIDR_EL2, "tpidr_el2"),
    (TPIDR_EL1, "tpidr_el1"),
    (TPIDRRO_EL0, "tpidrro_el0"),
];

const BASELINE: Features = FLOAT | SIMD;
const CRYPTO: Features = AES | SHA2;
const V8_1: Features = BASELINE | CRC | LSE | RDM;
const V8_3: Features = V8_1 | RCPC | JSCONV | COMPLXNUM;
const V8_4: Features = V8_3 | DOTPROD | LSE2 | RCPC_IMMO;
const V8_5: Features = V8_4 | FPTOINT;
const V8_6: Features = V8_5 | BF16 | I8MM;
const V8_8: Features = V8_6 | MOPS;
const WITH_SVE2: Features = FLOAT | FULLFP16 | SVE | SVE2;

#[rustfmt::skip]
static VERDICTS: FeatureTable = FeatureTable {
    honoured: FEATURES,
    harmless: &[
        // These only stand for other features.
        (BASELINE, "v8a"),
        (BASELINE | CRC | RCPC | RCPC_IMMO, "v8r"),
        (V8_1, "v8.1a v8.2a"),
        (V8_3, "v8.3a"),
        (V8_4, "v8.4a"),
        (V8_5, "v8.5a v9a"),
        (V8_6, "v8.6a v8.7a v9.1a v9.2a"),
        (V8_8, "v8.8a v9.3a"),
        (V8_8 | CSSC, "v8.9a v9.4a v9.5a v9.6a v9.7a"),
        (BASELINE | CRYPTO, "crypto"),
        (WITH_SVE2 | SVE_BITPERM, "sve2-bitperm"),
        (WITH_SVE2 | AES | SVE_AES, "sve2-aes"),
        (WITH_SVE2 | SHA2 | SHA3 | SVE_SHA3, "sve2-sha3"),
        (WITH_SVE2 | SM4 | SVE_SM4, "sve2-sm4"),
        // These permit instructions and system registers that rcc does not use. Their intrinsics
        // are refused.
        (WITH_SVE2, "sve2p1 sve2p2 sve2p3"),
        (RCPC | RCPC_IMMO, "rcpc3"),
        (FLOAT | FULLFP16 | BF16, "sme sme-b16b16 sme-f16f16 sme-f64 sme-f64f64 sme-f8f16 sme-f8f32 sme-fa64 \
            sme-i16i64 sme-i64 sme-lutv2 sme-mop4 sme-tmop sme2 sme2p1 sme2p2 sme2p3"),
        (LSE, "lse128"),
        (0, "all altnzcv am amvs b16b16 brbe bti btie ccdp ccidx ccpp chk clrbhb cmh cmpbr CONTEXTIDREL2 cpa d128 dit \
            ecv el2vmsa el3 ete f16f32dot f16f32mm f16mm f8f16mm f8f32mm fgt flagm fp8 fp8dot2 fp8dot4 fp8fma fpac \
            fprcvt gcie hbc hcx ite lor lscp lsfe lsui mec mops-go mpam mpamv2 mtetc nmi nv occmo pan pan-rwv pauth \
            pauth-lr pcdphint perfmon poe2 pops predres prfm-slc-target ras rasv2 rme sb sel2 spe spe-eef specres2 \
            specrestrict ssbs ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4 ssve-fp8fma sve-aes2 \
            sve-b16b16 sve-b16mm sve-bfscale sve-f16f32mm tev the tlb-rmi tlbid tlbiw tme \
            tracev8.4 trbe uaops vh wfxt xs"),
        // The front end has made the versions of functions already.
        (0, "fmv"),
        // These name a processor to tune for. Front ends such as Zig list them.
        (0, "a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae a73 a75 a76 a77 a78 a78ae a78c \
            ampere1 ampere1a ampere1b ampere1c apple-a10 apple-a11 apple-a12 apple-a13 apple-a14 apple-a15 apple-a16 \
            apple-a17 apple-a7 apple-a7-sysreg apple-m4 apple-m5 c1-nano c1-premium c1-pro c1-ultra carmel cortex-a725 \
            cortex-r82 cortex-r82ae cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 exynosm3 exynosm4 falkor \
            fujitsu-monaka kryo neoverse512tvb neoversee1 neoversen1 neoversen2 neoversen3 neoversev1 neoversev2 \
            neoversev3 neoversev3AE olympus oryon-1 saphira thunderx thunderx2t99 thunderx3t110 thunderxt81 thunderxt83 \
            thunderxt88 tsv110"),
        // These only tune the code, or allow what rcc does not do.
        (0, "addr-lsl-fast addr-lsl-slow-14 aggressive-fma aggressive-interleaving alternate-sextload-cvt-f32-pattern \
            alu-lsl-fast arith-bcc-fusion arith-cbz-fusion ascend-store-address balance-fp-ops cmp-bcc-fusion \
            custom-cheap-as-move disable-fast-inc-vl disable-latency-sched-heuristic disable-ldp \
            disable-maximize-scalable-bandwidth disable-stp disable-unpredicated-ld-st-lower enable-select-opt \
            exynos-cheap-as-move force-32bit-jump-tables fuse-address fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes \
            fuse-arith-logic fuse-crypto-eor fuse-csel fuse-cset fuse-literals ldp-aligned-only lsl-fast \
            max-interleave-factor-4 no-bti-at-return-twice no-neg-immediates no-sve-fp-ld1r no-zcz-fp no-zcz-fpr64 \
            predictable-select-expensive slow-misaligned-128store slow-paired-128 slow-strqro-store \
            store-pair-suppress stp-aligned-only use-experimental-zeroing-pseudos \
            use-fixed-over-scalable-if-equal-cost use-postra-scheduler use-reciprocal-square-root use-scalar-inc-vl \
            use-wzr-to-vec-move zcm zcm-fpr128 zcm-fpr32 zcm-fpr64 zcm-gpr32 zcm-gpr64 zcz zcz-fp-workaround \
            zcz-fpr128 zcz-gp zcz-gpr32 zcz-gpr64"),
    ],
    refused: "call-saved-x8 call-saved-x9 call-saved-x10 call-saved-x11 call-saved-x12 call-saved-x13 call-saved-x14 \
        call-saved-x15 call-saved-x18 execute-only",
};

#[cfg(target_arch = "aarch64")]
#[rustfmt::skip]
fn native() -> Option<Features> {
    use std::arch::is_aarch64_feature_detected as has;
    let found = [
        (has!("lse"), LSE), (has!("crc"), CRC), (has!("rdm"), RDM), (has!("aes"), AES), (has!("sha2"), SHA2),
        (has!("sha3"), SHA3), (has!("fp16"), FULLFP16), (has!("fhm"), FP16FML), (has!("dotprod"), DOTPROD),
        (has!("lse2"), LSE2), (has!("sve"), SVE), (has!("sm4"), SM4), (has!("rcpc"), RCPC),
        (has!("rcpc2"), RCPC_IMMO), (has!("jsconv"), JSCONV), (has!("fcma"), COMPLXNUM), (has!("frintts"), FPTOINT),
        (has!("rand"), RAND), (has!("mte"), MTE), (has!("bf16"), BF16), (has!("i8mm"), I8MM),
        (has!("sve2"), SVE2), (has!("sve2-aes"), SVE_AES), (has!("sve2-sha3"), SVE_SHA3), (has!("sve2-sm4"), SVE_SM4),
        (has!("sve2-bitperm"), SVE_BITPERM), (has!("f32mm"), F32MM), (has!("f64mm"), F64MM),
    ];
    Some(found.iter().filter(|(is_present, _)| *is_present).fold(BASELINE, |bits, (_, bit)| bits | bit))
}

#[cfg(not(target_arch = "aarch64"))]
fn native() -> Option<Features> {
    None
}

/// Whether LLVM has a feature of this name.
pub fn is_known(name: &str) -> bool {
    let mut warnings = Vec::new();
    VERDICTS.apply(0, name, &mut warnings).is_ok() && warnings.is_empty()
}

/// The registers that no code may use unasked.
pub fn reserved_registers(enabled: Features) -> RegisterSet {
    let names = FEATURES
        .iter()
        .filter(|it| enabled & it.bit != 0)
        .map(|it| it.name);
    let numbers = names.filter_map(|name| name.strip_prefix("reserve-x")?.parse().ok());
    let vectors = (FIRST_VECTOR..FIRST_VECTOR + 32).filter(|_| enabled & SIMD == 0);
    let predicates = (FIRST_PREDICATE..COUNT).filter(|_| enabled & SVE == 0);
    numbers
        .chain(vectors)
        .chain(predicates)
        .map(Register)
        .collect()
}

/// The features of a processor's name, changed by its list, such as `+lse,-crc`.
pub fn resolve(processor: &Processor, warnings: &mut Vec<String>) -> Result<Features, String> {
    let cpu = processor.name.unwrap_or("generic");
    let known = || {
        VERDICTS
            .apply(0, &cpus::features_of(cpu)?, &mut Vec::new())
            .ok()
    };
    let of_cpu = if cpu == "native" { native() } else { known() }.unwrap_or_else(|| {
        warnings.push(format!(
            "'{cpu}' is not a recognized processor for this target (ignoring processor)"
        ));
        BASELINE
    });
    let mut enabled = VERDICTS.apply(of_cpu, &processor.features, warnings)?;
    // Generic code from Armv8.4 to Armv8.7 may well meet a processor that avoids it.
    let may_meet_one = cpu == "generic" && enabled & (V8_4 | MOPS) == V8_4;
    if may_meet_one || cpus::AVOIDING_LDAPUR.contains(&cpu) {
        enabled |= AVOID_LDAPUR;
    }
    if processor.float_use == FloatUse::None {
        enabled = VERDICTS.apply(enabled, "-fp-armv8", warnings)?;
    }
    Ok(enabled)
}
