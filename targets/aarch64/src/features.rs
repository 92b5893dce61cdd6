//! CPUs and features. Only a few change the code.

use rcc_codegen::target::{Feature, apply_features};

pub const LSE: u64 = 1;
const FLOAT: u64 = 2;
const SIMD: u64 = 4;
/// Without `LSE`, atomics call routines that use its instructions if the processor has them.
pub const OUTLINE_ATOMICS: u64 = 8;
pub const RESERVE_X18: u64 = 16;
const BASELINE: u64 = FLOAT | SIMD;

pub const FEATURES: &[Feature] = &[
    Feature { name: "lse", bit: LSE, implies: 0 },
    Feature { name: "outline-atomics", bit: OUTLINE_ATOMICS, implies: 0 },
    Feature { name: "reserve-x18", bit: RESERVE_X18, implies: 0 },
    Feature { name: "fp-armv8", bit: FLOAT, implies: 0 },
    Feature { name: "neon", bit: SIMD, implies: FLOAT },
];

/// Features that are accepted and never used, by the start of their names.
const UNUSED_FEATURES: &str = "v8 v9 aes altnzcv am bf16 bti ccdp ccidx ccpp complxnum crc crypto cssc dit dotprod \
    ecv ete f32mm f64mm fgt fix-cortex flagm fmv fp16fml fp8 fpac fptoint fullfp16 gcs hbc i8mm jsconv lor ls64 lse128 \
    lse2 mops mte pan pauth perfmon predres rand ras rcpc rdm sb sha sm4 sme spe ssbs sve trbe wfxt";

/// Features that ask for different code, which rcc does not make.
const REFUSED_FEATURES: &str = "call-saved- execute-only harden-sls- reserve- strict-align tagged-globals tpidr";

const BASELINE_CPUS: &str = "generic apple-a7 apple-a8 apple-a9 apple-a10 cortex-a34 cortex-a35 cortex-a53 cortex-a57 \
    cortex-a72 cortex-a73 cyclone exynos-m3 falkor kryo thunderx";

/// Families whose other members all have at least Armv8.1.
const LATER_CPUS: &str = "a64fx ampere apple- carmel cobalt cortex-a cortex-x grace neoverse- oryon thunderx2 \
    thunderx3 tsv110";

fn starts_with_any(name: &str, prefixes: &str) -> bool {
    prefixes.split_whitespace().any(|prefix| name.starts_with(prefix))
}

pub fn resolve(cpu: Option<&str>, list: &str, warnings: &mut Vec<String>) -> Result<u64, String> {
    let of_cpu = match cpu.unwrap_or("generic") {
        name if BASELINE_CPUS.split_whitespace().any(|known| known == name) => BASELINE,
        name if starts_with_any(name, LATER_CPUS) => BASELINE | LSE,
        name => {
            warnings.push(format!("'{name}' is not a recognized processor for this target (ignoring processor)"));
            BASELINE
        }
    };
    let is_refused =
        |name: &&str| starts_with_any(name, REFUSED_FEATURES) && FEATURES.iter().all(|it| it.name != *name);
    if let Some(name) = list.split(',').filter_map(|item| item.strip_prefix('+')).find(is_refused) {
        return Err(format!("the feature '{name}' is not supported"));
    }
    let is_unused = |name: &str| starts_with_any(name, UNUSED_FEATURES) || starts_with_any(name, REFUSED_FEATURES);
    let enabled = apply_features(of_cpu, list, FEATURES, is_unused, warnings);
    if enabled & BASELINE == BASELINE {
        Ok(enabled)
    } else {
        Err("AArch64 without the features 'fp-armv8' and 'neon' is not supported".into())
    }
}
