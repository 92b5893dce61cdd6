//! CPUs and features. Code for a later level uses the features listed here, and runs there
//! unchanged.

use rcc_codegen::target::{FeatureTable, Features};
use rcc_codegen::{Processor, features};
use rcc_ir::{FloatUse, Tuning};

features! {
    X87 "x87";
    SSE "sse";
    SSE2 "sse2" SSE;
    SSE3 "sse3" SSE SSE2;
    SSSE3 "ssse3" TO_SSE3;
    SSE41 "sse4.1" TO_SSSE3;
    SSE42 "sse4.2" TO_SSE41;
    AVX "avx" TO_SSE42;
    AVX2 "avx2" TO_AVX;
    FMA "fma" TO_AVX;
    F16C "f16c" TO_AVX;
    AVX512F "avx512f" TO_AVX AVX2 FMA F16C;
    AVX512VL "avx512vl" TO_AVX512F;
    AVX512BW "avx512bw" TO_AVX512F;
    AVX512DQ "avx512dq" TO_AVX512F;
    AVX512CD "avx512cd" TO_AVX512F;
    AVX512IFMA "avx512ifma" TO_AVX512F;
    AVX512VNNI "avx512vnni" TO_AVX512F;
    AVX512VPOPCNTDQ "avx512vpopcntdq" TO_AVX512F;
    AVX512VP2INTERSECT "avx512vp2intersect" TO_AVX512F;
    AVX512VBMI "avx512vbmi" TO_AVX512F AVX512BW;
    AVX512VBMI2 "avx512vbmi2" TO_AVX512F AVX512BW;
    AVX512BITALG "avx512bitalg" TO_AVX512F AVX512BW;
    AVX512BF16 "avx512bf16" TO_AVX512F AVX512BW;
    AVX512FP16 "avx512fp16" TO_AVX512F AVX512BW;
    /// With either of these, 512-bit registers are used only where the source asks for them.
    PREFERS_256_BITS "prefer-256-bit";
    PREFERS_128_BITS "prefer-128-bit";
    GFNI "gfni" SSE SSE2;
    AES "aes" SSE SSE2;
    PCLMUL "pclmul" SSE SSE2;
    SHA "sha" SSE SSE2;
    VAES "vaes" TO_AVX AVX2 AES;
    VPCLMULQDQ "vpclmulqdq" TO_AVX PCLMUL;
    AVXVNNI "avxvnni" TO_AVX2;
    AVXIFMA "avxifma" TO_AVX2;
    AVXVNNIINT8 "avxvnniint8" TO_AVX2;
    AVXVNNIINT16 "avxvnniint16" TO_AVX2;
    AVXNECONVERT "avxneconvert" TO_AVX2;
    SHA512 "sha512" TO_AVX2;
    SM3 "sm3" TO_AVX;
    SM4 "sm4" TO_AVX2;
    SSE4A "sse4a" TO_SSE3;
    KL "kl" SSE SSE2;
    WIDEKL "widekl" SSE SSE2 KL;
    /// Whether calls and returns are preceded by `vzeroupper` where that pays.
    CLEARS_UPPER_HALVES "vzeroupper";
    POPCNT "popcnt";
    CX16 "cx16";
    CRC32 "crc32";
    BMI "bmi";
    BMI2 "bmi2";
    LZCNT "lzcnt";
    MOVBE "movbe";
    RDRND "rdrnd";
    RDSEED "rdseed";
    RDPID "rdpid";
    FSGSBASE "fsgsbase";
    CLFLUSHOPT "clflushopt";
    CLWB "clwb";
    SERIALIZE "serialize";
    XSAVE "xsave";
    XSAVEOPT "xsaveopt" XSAVE;
    XSAVEC "xsavec" XSAVE;
    XSAVES "xsaves" XSAVE;
    CLDEMOTE "cldemote";
    CLZERO "clzero";
    CMPCCXADD "cmpccxadd";
    ENQCMD "enqcmd";
    INVPCID "invpcid";
    MOVDIR64B "movdir64b";
    MOVDIRI "movdiri";
    MOVRS "movrs";
    MWAITX "mwaitx";
    PTWRITE "ptwrite";
    RAOINT "raoint";
    RTM "rtm";
    TSXLDTRK "tsxldtrk";
    UINTR "uintr";
    USERMSR "usermsr";
    WAITPKG "waitpkg";
    WBNOINVD "wbnoinvd";
    SOFT_FLOAT "soft-float";
    TAGGED_VARIABLES "tagged-globals";
    RETPOLINE_CALLS "retpoline-indirect-calls";
    RETPOLINE_JUMPS "retpoline-indirect-branches";
    RETPOLINE "retpoline" RETPOLINE_CALLS RETPOLINE_JUMPS;
    EXTERNAL_THUNKS "retpoline-external-thunk" RETPOLINE_CALLS;
    STOPS_RETURNS "harden-sls-ret";
    STOPS_JUMPS "harden-sls-ijmp";
}

// Each of these has a level of SSE or AVX, and all the levels below it.
const TO_SSE3: Features = SSE | SSE2 | SSE3;
const TO_SSSE3: Features = TO_SSE3 | SSSE3;
const TO_SSE41: Features = TO_SSSE3 | SSE41;
const TO_SSE42: Features = TO_SSE41 | SSE42;
const TO_AVX: Features = TO_SSE42 | AVX;
const TO_AVX2: Features = TO_AVX | AVX2;
const TO_AVX512F: Features = TO_AVX2 | FMA | F16C | AVX512F;

#[rustfmt::skip]
static VERDICTS: FeatureTable = FeatureTable {
    honoured: FEATURES,
    harmless: &[
        // These permit instructions that rcc does not emit, or whose intrinsics need no feature.
        (0, "3dnow 3dnowa adx amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile \
            amx-transpose ccmp cf egpr evex512 hreset inline-asm-use-gpr32 lwp mmx ndd nf pconfig pku ppx prefetchi \
            prefetchwt1 prfchw push2pop2 rdpru sahf sgx shstk tbm zu"),
        (TO_AVX | SSE4A, "fma4 xop"),
        (TO_AVX512F | SAPPHIRE_RAPIDS_VECTORS & !GFNI, "avx10.1 avx10.1-256 avx10.1-512 avx10.2 avx10.2-256 avx10.2-512"),
        (TO_AVX512F, "avx512er avx512pf"),
        // Every processor of this architecture has these.
        (0, "64bit 64bit-mode cmov cx8 fxsr nopl"),
        // These only tune the code, or allow what rcc does not do.
        (0, "allow-light-256-bit branch-hint branchfusion ermsb false-deps-getmant false-deps-lzcnt-tzcnt \
            false-deps-mulc false-deps-mullq false-deps-perm false-deps-popcnt false-deps-range fast-11bytenop \
            fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 fast-lzcnt fast-movbe \
            fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate fast-variable-crosslane-shuffle \
            fast-variable-perlane-shuffle fast-vector-fsqrt fast-vector-shift-masks faster-shift-than-shuffle fsrm \
            idivl-to-divb idivq-to-divl lea-sp lea-uses-ag macrofusion no-bypass-delay no-bypass-delay-blend \
            no-bypass-delay-mov no-bypass-delay-shuffle pad-short-functions \
            prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest prefer-no-gather prefer-no-scatter \
            sbb-dep-breaking slow-3ops-lea slow-incdec slow-lea slow-pmaddwd slow-pmulld slow-pmullq slow-shld \
            slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 sse-unaligned-mem \
            tuning-fast-imm-vector-shift use-glm-div-sqrt-costs use-slm-arith-costs"),
    ],
    refused: "16bit-mode 32bit-mode lvi-cfi lvi-load-hardening seses x32",
};

const PREFERENCES: Features = PREFERS_256_BITS | PREFERS_128_BITS;
const BASELINE: Features = SSE | SSE2 | X87;
const V2: Features = X87 | TO_SSE42 | POPCNT | CRC32 | CX16;
const V3: Features = V2 | AVX | AVX2 | FMA | F16C | BMI | BMI2 | LZCNT | MOVBE | XSAVE;
const SAVES: Features = XSAVE | XSAVEOPT | XSAVEC | XSAVES;
const SILVERMONT: Features = V2 | MOVBE | PCLMUL | RDRND;
const GOLDMONT: Features = SILVERMONT | AES | SHA | RDSEED | SAVES | CLFLUSHOPT | FSGSBASE;
const SANDY_BRIDGE: Features = V2 | AVX | PCLMUL | XSAVE | XSAVEOPT;
const IVY_BRIDGE: Features = SANDY_BRIDGE | F16C | RDRND | FSGSBASE;
const HASWELL: Features = IVY_BRIDGE | V3 | INVPCID;
const SKYLAKE: Features = HASWELL | RDSEED | AES | SAVES | CLFLUSHOPT;
const ZEN: Features = SKYLAKE & !INVPCID | SHA | SSE4A | CLZERO | MWAITX;
const ZEN2: Features = ZEN | CLWB | RDPID | WBNOINVD;
const ZEN3: Features = ZEN2 | INVPCID | VAES | VPCLMULQDQ;
const SUNNY_COVE: Features = SKYLAKE | SHA | RDPID | VAES | VPCLMULQDQ | GFNI;
const DIRECT_STORES: Features = MOVDIRI | MOVDIR64B;
const KEY_LOCKER: Features = KL | WIDEKL;
const V4_VECTORS: Features = AVX512F | AVX512VL | AVX512BW | AVX512DQ | AVX512CD;
const CANNON_LAKE_VECTORS: Features = V4_VECTORS | AVX512IFMA | AVX512VBMI;
const ICE_LAKE_VECTORS: Features =
    CANNON_LAKE_VECTORS | AVX512VBMI2 | AVX512VNNI | AVX512BITALG | AVX512VPOPCNTDQ | GFNI;
const SAPPHIRE_RAPIDS_VECTORS: Features = ICE_LAKE_VECTORS | AVX512BF16 | AVX512FP16;
const KNIGHTS_LANDING: Features = HASWELL | RDSEED | AES | AVX512F | AVX512CD;
const SKYLAKE_SERVER: Features = SKYLAKE | V4_VECTORS | CLWB | PREFERS_256_BITS;
const ICE_LAKE: Features = SUNNY_COVE | ICE_LAKE_VECTORS | PREFERS_256_BITS;
const GOLDEN_COVE: Features =
    SUNNY_COVE | CLWB | SERIALIZE | AVXVNNI | DIRECT_STORES | PTWRITE | WAITPKG;
const ARROW_LAKE: Features =
    GOLDEN_COVE | AVXIFMA | AVXNECONVERT | AVXVNNIINT8 | CMPCCXADD | ENQCMD | UINTR;
const PANTHER_LAKE: Features = ARROW_LAKE | AVXVNNIINT16 | SHA512 | SM3 | SM4;
const SAPPHIRE_RAPIDS: Features = GOLDEN_COVE
    | ICE_LAKE
    | SAPPHIRE_RAPIDS_VECTORS
    | CLDEMOTE
    | ENQCMD
    | TSXLDTRK
    | UINTR
    | WBNOINVD;
const ZEN4: Features = ZEN3 | ICE_LAKE_VECTORS | AVX512BF16;
const BULLDOZER: Features = V2 | AVX | AES | PCLMUL | LZCNT | XSAVE | SSE4A;
const PILEDRIVER: Features = BULLDOZER | F16C | FMA | BMI;

/// The features of each family of processors, and its names. A name may also be written with `_`
/// for `-`.
const CPUS: &[(Features, &str)] = &[
    (BASELINE, "generic x86-64 k8 opteron athlon64 athlon-fx"),
    (
        BASELINE | CX16 | SSE3,
        "k8-sse3 opteron-sse3 athlon64-sse3 nocona",
    ),
    (
        BASELINE | CX16 | SSE3 | POPCNT | LZCNT | SSE4A,
        "amdfam10 barcelona",
    ),
    (X87 | CX16 | TO_SSSE3 | POPCNT | LZCNT | SSE4A, "btver1"),
    (X87 | CX16 | TO_SSSE3, "core2 core-2-duo-ssse3"),
    (X87 | CX16 | TO_SSSE3 | MOVBE, "atom bonnell"),
    (X87 | CX16 | TO_SSE41, "penryn core-2-duo-sse4-1"),
    (V2, "x86-64-v2 nehalem corei7 core-i7-sse4-2"),
    (V2 | PCLMUL, "westmere core-aes-pclmulqdq"),
    (SILVERMONT, "silvermont slm atom-sse4-2"),
    (GOLDMONT, "goldmont atom-sse4-2-movbe"),
    (GOLDMONT | RDPID | PTWRITE, "goldmont-plus"),
    (GOLDMONT | RDPID | CLWB | GFNI | PTWRITE, "tremont"),
    (SANDY_BRIDGE, "sandybridge corei7-avx core-2nd-gen-avx"),
    (IVY_BRIDGE, "ivybridge core-avx-i core-3rd-gen-avx"),
    (V3, "x86-64-v3"),
    (V3 | V4_VECTORS | PREFERS_256_BITS, "x86-64-v4"),
    (
        HASWELL,
        "haswell core-avx2 core-4th-gen-avx core-4th-gen-avx-tsx",
    ),
    (
        HASWELL | RDSEED,
        "broadwell core-5th-gen-avx core-5th-gen-avx-tsx",
    ),
    (KNIGHTS_LANDING, "knl mic-avx512"),
    (KNIGHTS_LANDING | AVX512VPOPCNTDQ, "knm"),
    (SKYLAKE, "skylake"),
    (SKYLAKE_SERVER, "skylake-avx512 skx"),
    (SKYLAKE_SERVER | AVX512VNNI, "cascadelake"),
    (SKYLAKE_SERVER | AVX512VNNI | AVX512BF16, "cooperlake"),
    (
        SKYLAKE | CANNON_LAKE_VECTORS | SHA | PREFERS_256_BITS,
        "cannonlake",
    ),
    (ICE_LAKE, "icelake-client rocketlake"),
    (ICE_LAKE | CLWB | WBNOINVD, "icelake-server"),
    (
        ICE_LAKE | CLWB | AVX512VP2INTERSECT | DIRECT_STORES | KEY_LOCKER,
        "tigerlake",
    ),
    (
        GOLDEN_COVE | KEY_LOCKER,
        "alderlake raptorlake meteorlake gracemont",
    ),
    (ARROW_LAKE | KEY_LOCKER, "arrowlake"),
    (
        ARROW_LAKE | KEY_LOCKER | CLDEMOTE,
        "sierraforest grandridge",
    ),
    (PANTHER_LAKE | KEY_LOCKER, "arrowlake-s lunarlake"),
    (PANTHER_LAKE, "pantherlake wildcatlake"),
    (PANTHER_LAKE | CLDEMOTE | USERMSR, "clearwaterforest"),
    (
        PANTHER_LAKE | ICE_LAKE | SAPPHIRE_RAPIDS_VECTORS | MOVRS,
        "novalake",
    ),
    (
        SAPPHIRE_RAPIDS,
        "sapphirerapids emeraldrapids graniterapids graniterapids-d",
    ),
    (SAPPHIRE_RAPIDS | PANTHER_LAKE | MOVRS, "diamondrapids"),
    (BULLDOZER, "bdver1"),
    (BULLDOZER | F16C | BMI | MOVBE | XSAVEOPT, "btver2"),
    (PILEDRIVER, "bdver2"),
    (PILEDRIVER | XSAVEOPT | FSGSBASE, "bdver3"),
    (HASWELL & !INVPCID | AES | SSE4A | MWAITX, "bdver4"),
    (ZEN, "znver1"),
    (ZEN2, "znver2"),
    (ZEN3, "znver3"),
    (ZEN4, "znver4"),
    (
        ZEN4 | AVX512VP2INTERSECT | AVXVNNI | DIRECT_STORES,
        "znver5",
    ),
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
fn native() -> Option<Features> {
    use std::arch::is_x86_feature_detected as has;
    let found = [
        (has!("sse3"), SSE3), (has!("ssse3"), SSSE3), (has!("sse4.1"), SSE41), (has!("sse4.2"), SSE42 | CRC32),
        (has!("avx"), AVX), (has!("avx2"), AVX2), (has!("fma"), FMA), (has!("f16c"), F16C), (has!("avx512f"), AVX512F),
        (has!("aes"), AES), (has!("pclmulqdq"), PCLMUL), (has!("sha"), SHA), (has!("vaes") && has!("avx2"), VAES),
        (has!("vpclmulqdq") && has!("avx"), VPCLMULQDQ), (has!("popcnt"), POPCNT), (has!("bmi1"), BMI),
        (has!("bmi2"), BMI2), (has!("lzcnt"), LZCNT), (has!("movbe"), MOVBE), (has!("rdrand"), RDRND),
        (has!("rdseed"), RDSEED), (has!("xsave"), XSAVE), (has!("xsaveopt"), XSAVEOPT), (has!("xsavec"), XSAVEC),
        (has!("xsaves"), XSAVES), (has!("cmpxchg16b"), CX16), (has!("gfni"), GFNI), (has!("avx512vl"), AVX512VL),
        (has!("avx512bw"), AVX512BW), (has!("avx512dq"), AVX512DQ), (has!("avx512cd"), AVX512CD),
        (has!("avx512ifma"), AVX512IFMA), (has!("avx512vnni"), AVX512VNNI), (has!("avx512vbmi"), AVX512VBMI),
        (has!("avx512vbmi2"), AVX512VBMI2), (has!("avx512bitalg"), AVX512BITALG), (has!("avx512bf16"), AVX512BF16),
        (has!("avx512vpopcntdq"), AVX512VPOPCNTDQ), (has!("avx512fp16"), AVX512FP16),
        (has!("avx512vp2intersect"), AVX512VP2INTERSECT), (has!("avxvnni"), AVXVNNI), (has!("avxifma"), AVXIFMA),
        (has!("avxvnniint8"), AVXVNNIINT8), (has!("avxvnniint16"), AVXVNNIINT16), (has!("avxneconvert"), AVXNECONVERT),
        (has!("sha512"), SHA512), (has!("sm3"), SM3), (has!("sm4"), SM4), (has!("sse4a"), SSE4A), (has!("kl"), KL),
        (has!("widekl"), WIDEKL), (has!("rtm"), RTM),
    ];
    Some(found.iter().filter(|(is_present, _)| *is_present).fold(BASELINE, |bits, (_, bit)| bits | bit))
}

#[cfg(not(target_arch = "x86_64"))]
fn native() -> Option<Features> {
    None
}

fn of_cpu(cpu: &str) -> Option<Features> {
    let usual = cpu.replace('_', "-");
    let known = || {
        CPUS.iter()
            .find(|(_, names)| names.split(' ').any(|name| name == usual))
            .map(|(bits, _)| *bits)
    };
    if cpu == "native" { native() } else { known() }
}

/// Whether vectors of 512 bits are held in one register. That also decides how they are passed.
pub fn has_widest_vectors(features: Features) -> bool {
    features & AVX512F != 0 && features & PREFERENCES == 0
}

/// Leaves a preference for narrow vectors only if it keeps 512-bit registers out of the function,
/// as llc decides that.
fn settle_preference(features: Features, tuning: &Tuning) -> Features {
    let is_preferred = match tuning.preferred_vector_bits {
        Some(bits @ 1..) => bits >= 512,
        _ => features & PREFERENCES == 0,
    };
    let is_needed = tuning.needed_vector_bits.is_none_or(|bits| bits > 256);
    let avoids_them = features & AVX512VL != 0 && !is_preferred && !is_needed;
    features & !PREFERENCES | if avoids_them { PREFERS_256_BITS } else { 0 }
}

/// The features of a processor's name, changed by its list, such as `+avx2,-fma`.
pub fn resolve(processor: &Processor, warnings: &mut Vec<String>) -> Result<Features, String> {
    let list = &processor.features;
    let tuning = processor.tuning.cloned().unwrap_or_default();
    let cpu = processor.name.unwrap_or("generic");
    let mut features =
        of_cpu(cpu).ok_or_else(|| format!("'{cpu}' is not a recognized processor for x86-64"))?;
    if let Some(tuned_for) = &tuning.cpu {
        features = features & !PREFERENCES | of_cpu(tuned_for).unwrap_or(0) & PREFERENCES;
    }
    features = VERDICTS.apply(features | CLEARS_UPPER_HALVES, list, warnings)?;
    features = settle_preference(features, &tuning);
    if features & SSE42 != 0 && !list.contains("-crc32") {
        features |= CRC32;
    }
    if features & SOFT_FLOAT != 0 || processor.float_use == FloatUse::None {
        features = VERDICTS.apply(features, "-sse,-x87", warnings)?;
    }
    Ok(features)
}
