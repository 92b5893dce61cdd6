//! CPUs and features. Code for a later level uses the features listed here, and runs there
//! unchanged.

use rcc_codegen::features;
use rcc_codegen::target::FeatureTable;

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
    /// Changes only how vectors of more than 256 bits are passed.
    AVX512F "avx512f" TO_AVX AVX2 FMA F16C;
    AES "aes" SSE SSE2;
    PCLMUL "pclmul" SSE SSE2;
    SHA "sha" SSE SSE2;
    VAES "vaes" TO_AVX AVX2 AES;
    VPCLMULQDQ "vpclmulqdq" TO_AVX PCLMUL;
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
}

// Each of these has a level of SSE or AVX, and all the levels below it.
const TO_SSE3: u64 = SSE | SSE2 | SSE3;
const TO_SSSE3: u64 = TO_SSE3 | SSSE3;
const TO_SSE41: u64 = TO_SSSE3 | SSE41;
const TO_SSE42: u64 = TO_SSE41 | SSE42;
const TO_AVX: u64 = TO_SSE42 | AVX;
const TO_AVX2: u64 = TO_AVX | AVX2;

#[rustfmt::skip]
static VERDICTS: FeatureTable = FeatureTable {
    honoured: FEATURES,
    harmless: &[
        // These permit instructions that rcc does not emit. Their intrinsics are refused.
        (0, "3dnow 3dnowa adx amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile \
            amx-transpose ccmp cf cldemote clzero cmpccxadd egpr enqcmd evex512 gfni hreset inline-asm-use-gpr32 \
            invpcid kl lwp mmx movdir64b movdiri movrs mwaitx ndd nf pconfig pku ppx prefetchi prefetchwt1 prfchw \
            ptwrite push2pop2 raoint rdpru rtm sahf sgx shstk tbm tsxldtrk uintr usermsr waitpkg wbnoinvd widekl zu"),
        (TO_SSE3, "sse4a"),
        (TO_AVX, "fma4 sm3 xop"),
        (TO_AVX2, "avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 sha512 sm4"),
        (TO_AVX2 | FMA | F16C | AVX512F, "avx10.1 avx10.1-256 avx10.1-512 avx10.2 avx10.2-256 avx10.2-512 avx512bf16 \
            avx512bitalg avx512bw avx512cd avx512dq avx512er avx512fp16 avx512ifma avx512pf avx512vbmi avx512vbmi2 \
            avx512vl avx512vnni avx512vp2intersect avx512vpopcntdq"),
        // Every processor of this architecture has these.
        (0, "64bit 64bit-mode cmov cx8 fxsr nopl"),
        // These only tune the code, or allow what rcc does not do.
        (0, "allow-light-256-bit branch-hint branchfusion ermsb false-deps-getmant false-deps-lzcnt-tzcnt \
            false-deps-mulc false-deps-mullq false-deps-perm false-deps-popcnt false-deps-range fast-11bytenop \
            fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 fast-lzcnt fast-movbe \
            fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate fast-variable-crosslane-shuffle \
            fast-variable-perlane-shuffle fast-vector-fsqrt fast-vector-shift-masks faster-shift-than-shuffle fsrm \
            idivl-to-divb idivq-to-divl lea-sp lea-uses-ag macrofusion no-bypass-delay no-bypass-delay-blend \
            no-bypass-delay-mov no-bypass-delay-shuffle pad-short-functions prefer-128-bit prefer-256-bit \
            prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest prefer-no-gather prefer-no-scatter \
            sbb-dep-breaking slow-3ops-lea slow-incdec slow-lea slow-pmaddwd slow-pmulld slow-pmullq slow-shld \
            slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 sse-unaligned-mem \
            tuning-fast-imm-vector-shift use-glm-div-sqrt-costs use-slm-arith-costs"),
    ],
    refused: "16bit-mode 32bit-mode harden-sls-ijmp harden-sls-ret lvi-cfi lvi-load-hardening retpoline \
        retpoline-external-thunk retpoline-indirect-branches retpoline-indirect-calls seses soft-float tagged-globals x32",
};

const REQUIRED: u64 = SSE | SSE2 | X87;
const V2: u64 = X87 | TO_SSE42 | POPCNT | CRC32 | CX16;
const V3: u64 = V2 | AVX | AVX2 | FMA | F16C | BMI | BMI2 | LZCNT | MOVBE | XSAVE;
const SAVES: u64 = XSAVE | XSAVEOPT | XSAVEC | XSAVES;
const SILVERMONT: u64 = V2 | MOVBE | PCLMUL | RDRND;
const GOLDMONT: u64 = SILVERMONT | AES | SHA | RDSEED | SAVES | CLFLUSHOPT | FSGSBASE;
const SANDY_BRIDGE: u64 = V2 | AVX | PCLMUL | XSAVE | XSAVEOPT;
const IVY_BRIDGE: u64 = SANDY_BRIDGE | F16C | RDRND | FSGSBASE;
const HASWELL: u64 = IVY_BRIDGE | V3;
const SKYLAKE: u64 = HASWELL | RDSEED | AES | SAVES | CLFLUSHOPT;
const ZEN3: u64 = SKYLAKE | SHA | CLWB | RDPID | VAES | VPCLMULQDQ;
const BULLDOZER: u64 = V2 | AVX | AES | PCLMUL | LZCNT | XSAVE;
const PILEDRIVER: u64 = BULLDOZER | F16C | FMA | BMI;

/// The features of each family of processors, and its names. A name may also be written with `_`
/// for `-`.
const CPUS: &[(u64, &str)] = &[
    (REQUIRED, "generic x86-64 k8 opteron athlon64 athlon-fx"),
    (
        REQUIRED | CX16 | SSE3,
        "k8-sse3 opteron-sse3 athlon64-sse3 nocona",
    ),
    (
        REQUIRED | CX16 | SSE3 | POPCNT | LZCNT,
        "amdfam10 barcelona",
    ),
    (X87 | CX16 | TO_SSSE3 | POPCNT | LZCNT, "btver1"),
    (X87 | CX16 | TO_SSSE3, "core2 core-2-duo-ssse3"),
    (X87 | CX16 | TO_SSSE3 | MOVBE, "atom bonnell"),
    (X87 | CX16 | TO_SSE41, "penryn core-2-duo-sse4-1"),
    (V2, "x86-64-v2 nehalem corei7 core-i7-sse4-2"),
    (V2 | PCLMUL, "westmere core-aes-pclmulqdq"),
    (SILVERMONT, "silvermont slm atom-sse4-2"),
    (GOLDMONT, "goldmont atom-sse4-2-movbe"),
    (GOLDMONT | RDPID, "goldmont-plus"),
    (GOLDMONT | RDPID | CLWB, "tremont"),
    (SANDY_BRIDGE, "sandybridge corei7-avx core-2nd-gen-avx"),
    (IVY_BRIDGE, "ivybridge core-avx-i core-3rd-gen-avx"),
    (V3, "x86-64-v3"),
    (V3 | AVX512F, "x86-64-v4"),
    (
        HASWELL,
        "haswell core-avx2 core-4th-gen-avx core-4th-gen-avx-tsx",
    ),
    (
        HASWELL | RDSEED,
        "broadwell core-5th-gen-avx core-5th-gen-avx-tsx",
    ),
    (HASWELL | RDSEED | AES | AVX512F, "knl knm mic-avx512"),
    (SKYLAKE, "skylake"),
    (
        SKYLAKE | AVX512F | CLWB,
        "skylake-avx512 skx cascadelake cooperlake",
    ),
    (SKYLAKE | AVX512F | SHA, "cannonlake"),
    (ZEN3 & !CLWB | AVX512F, "icelake-client rocketlake"),
    (ZEN3 | AVX512F, "icelake-server tigerlake znver4 znver5"),
    (
        ZEN3 | SERIALIZE,
        "alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake pantherlake wildcatlake",
    ),
    (
        ZEN3 | SERIALIZE,
        "gracemont sierraforest grandridge clearwaterforest",
    ),
    (
        ZEN3 | SERIALIZE | AVX512F,
        "sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids novalake",
    ),
    (BULLDOZER, "bdver1"),
    (BULLDOZER | F16C | BMI | MOVBE | XSAVEOPT, "btver2"),
    (PILEDRIVER, "bdver2"),
    (PILEDRIVER | XSAVEOPT | FSGSBASE, "bdver3"),
    (HASWELL | AES, "bdver4"),
    (SKYLAKE | SHA, "znver1"),
    (SKYLAKE | SHA | CLWB | RDPID, "znver2"),
    (ZEN3, "znver3"),
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
fn native() -> Option<u64> {
    use std::arch::is_x86_feature_detected as has;
    let found = [
        (has!("sse3"), SSE3), (has!("ssse3"), SSSE3), (has!("sse4.1"), SSE41), (has!("sse4.2"), SSE42 | CRC32),
        (has!("avx"), AVX), (has!("avx2"), AVX2), (has!("fma"), FMA), (has!("f16c"), F16C), (has!("avx512f"), AVX512F),
        (has!("aes"), AES), (has!("pclmulqdq"), PCLMUL), (has!("sha"), SHA), (has!("vaes") && has!("avx2"), VAES),
        (has!("vpclmulqdq") && has!("avx"), VPCLMULQDQ), (has!("popcnt"), POPCNT), (has!("bmi1"), BMI),
        (has!("bmi2"), BMI2), (has!("lzcnt"), LZCNT), (has!("movbe"), MOVBE), (has!("rdrand"), RDRND),
        (has!("rdseed"), RDSEED), (has!("xsave"), XSAVE), (has!("xsaveopt"), XSAVEOPT), (has!("xsavec"), XSAVEC),
        (has!("xsaves"), XSAVES), (has!("cmpxchg16b"), CX16),
    ];
    Some(found.iter().filter(|(is_present, _)| *is_present).fold(REQUIRED, |bits, (_, bit)| bits | bit))
}

#[cfg(not(target_arch = "x86_64"))]
fn native() -> Option<u64> {
    None
}

fn of_cpu(cpu: &str) -> Option<u64> {
    let usual = cpu.replace('_', "-");
    let known = || {
        CPUS.iter()
            .find(|(_, names)| names.split(' ').any(|name| name == usual))
            .map(|(bits, _)| *bits)
    };
    if cpu == "native" { native() } else { known() }
}

/// The features of `cpu`, changed by a list such as `+avx2,-fma`.
pub fn resolve(cpu: Option<&str>, list: &str, warnings: &mut Vec<String>) -> Result<u64, String> {
    let cpu = cpu.unwrap_or("generic");
    let of_cpu =
        of_cpu(cpu).ok_or_else(|| format!("'{cpu}' is not a recognized processor for x86-64"))?;
    let mut features = VERDICTS.apply(of_cpu | CLEARS_UPPER_HALVES, list, warnings)?;
    if features & SSE42 != 0 && !list.contains("-crc32") {
        features |= CRC32;
    }
    if features & REQUIRED == REQUIRED {
        Ok(features)
    } else {
        Err("code without SSE2 or x87 is not supported".into())
    }
}
