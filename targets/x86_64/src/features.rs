//! CPUs and features. Code for a later level uses the features listed here, and runs there unchanged.

use rcc_codegen::target::{Feature, apply_features};

pub const SSE2: u64 = 1;
pub const SSSE3: u64 = 1 << 1;
pub const SSE41: u64 = 1 << 2;
pub const POPCNT: u64 = 1 << 3;
pub const BMI: u64 = 1 << 4;
pub const LZCNT: u64 = 1 << 5;
/// Changes how 256-bit vectors are passed.
pub const AVX: u64 = 1 << 6;
const SSE: u64 = 1 << 7;
const X87: u64 = 1 << 8;
/// Not a feature of any CPU: the driver asks for Intel syntax this way.
pub const INTEL_SYNTAX: u64 = 1 << 9;
pub const CX16: u64 = 1 << 10;
const REQUIRED: u64 = SSE | SSE2 | X87;

const CORE2: u64 = REQUIRED | SSSE3 | CX16;
const V2: u64 = CORE2 | SSE41 | POPCNT;
const V3: u64 = V2 | AVX | BMI | LZCNT;

pub const FEATURES: &[Feature] = &[
    Feature { name: "intel-syntax", bit: INTEL_SYNTAX, implies: 0 },
    Feature { name: "x87", bit: X87, implies: 0 },
    Feature { name: "sse", bit: SSE, implies: 0 },
    Feature { name: "sse2", bit: SSE2, implies: SSE },
    Feature { name: "ssse3", bit: SSSE3, implies: SSE | SSE2 },
    Feature { name: "sse4.1", bit: SSE41, implies: SSE | SSE2 | SSSE3 },
    Feature { name: "sse4.2", bit: 0, implies: SSE41 | SSSE3 },
    Feature { name: "avx", bit: AVX, implies: SSE | SSE2 | SSE41 | SSSE3 },
    Feature { name: "avx2", bit: 0, implies: AVX | SSE41 | SSSE3 },
    Feature { name: "popcnt", bit: POPCNT, implies: 0 },
    Feature { name: "cx16", bit: CX16, implies: 0 },
    Feature { name: "bmi", bit: BMI, implies: 0 },
    Feature { name: "lzcnt", bit: LZCNT, implies: 0 },
];

/// Features that permit instructions which rcc does not emit. A name here also stands for longer ones.
const UNUSED_FEATURES: &str = "3dnow 64bit adx aes amx avx bmi2 branch ccmp cf cl cmov cmpccxadd crc32 cx egpr enqcmd \
    ermsb evex512 f16c false-deps fast fma fs fxsr gfni hreset idiv inline-asm invpcid kl lwp macrofusion mmx mov mwaitx \
    ndd nf nopl pclmul pconfig pku ppx prefe prfchw ptwrite push2pop2 raoint rd rtm sahf serialize sgx sha shstk slow sm3 \
    sm4 sse3 sse4a tbm tsxldtrk uintr usermsr vaes vpclmulqdq vzeroupper waitpkg wbnoinvd widekl xop xsave zu";

/// Features that ask for different code, which rcc does not make.
const REFUSED_FEATURES: &str = "retpoline lvi- seses harden-sls soft-float tagged-globals";

const CPUS: &[(u64, &str)] = &[
    (REQUIRED, "generic x86-64 k8 opteron athlon64 athlon-fx k8-sse3 opteron-sse3 athlon64-sse3 nocona"),
    (REQUIRED | POPCNT | LZCNT, "amdfam10 barcelona btver1"),
    (CORE2, "core2 atom bonnell"),
    (CORE2 | SSE41, "penryn"),
    (V2, "x86-64-v2 nehalem corei7 westmere silvermont slm goldmont goldmont-plus tremont"),
    (V2 | AVX, "sandybridge corei7-avx ivybridge core-avx-i bdver1"),
    (
        V3,
        "x86-64-v3 x86-64-v4 haswell core-avx2 broadwell skylake skylake-avx512 skx cascadelake cooperlake cannonlake",
    ),
    (V3, "icelake-client icelake-server tigerlake rocketlake alderlake raptorlake meteorlake arrowlake arrowlake-s"),
    (V3, "lunarlake pantherlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids sierraforest"),
    (
        V3,
        "grandridge clearwaterforest gracemont knl knm btver2 bdver2 bdver3 bdver4 znver1 znver2 znver3 znver4 znver5",
    ),
];

#[cfg(target_arch = "x86_64")]
fn native() -> Option<u64> {
    use std::arch::is_x86_feature_detected as has;
    let found = [
        (has!("ssse3"), SSSE3),
        (has!("sse4.1"), SSE41),
        (has!("popcnt"), POPCNT),
        (has!("bmi1"), BMI),
        (has!("lzcnt"), LZCNT),
        (has!("avx"), AVX),
    ];
    Some(found.iter().filter(|(is_present, _)| *is_present).fold(REQUIRED, |bits, (_, bit)| bits | bit))
}

#[cfg(not(target_arch = "x86_64"))]
fn native() -> Option<u64> {
    None
}

fn lists_prefix(prefixes: &str, name: &str) -> bool {
    prefixes.split_whitespace().any(|prefix| name.starts_with(prefix))
}

pub fn resolve(cpu: Option<&str>, list: &str, warnings: &mut Vec<String>) -> Result<u64, String> {
    let cpu = cpu.unwrap_or("generic");
    let known = || CPUS.iter().find(|(_, names)| names.split(' ').any(|name| name == cpu)).map(|(bits, _)| *bits);
    let base = if cpu == "native" { native() } else { known() };
    let base = base.ok_or_else(|| format!("'{cpu}' is not a recognized processor for x86-64"))?;
    let mut enabled = list.split(',').filter_map(|item| item.strip_prefix('+'));
    if let Some(refused) = enabled.find(|name| lists_prefix(REFUSED_FEATURES, name)) {
        return Err(format!("the feature '{refused}' is not supported"));
    }
    let is_unused = |name: &str| lists_prefix(UNUSED_FEATURES, name) || lists_prefix(REFUSED_FEATURES, name);
    let features = apply_features(base, list, FEATURES, is_unused, warnings);
    if features & REQUIRED == REQUIRED { Ok(features) } else { Err("code without SSE2 or x87 is not supported".into()) }
}
