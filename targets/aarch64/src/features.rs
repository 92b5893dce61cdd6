//! CPUs and features. Only a few change the code; the others permit intrinsics.

use rcc_codegen::features;
use rcc_codegen::target::apply_features;

features! {
    FLOAT "fp-armv8";
    SIMD "neon" FLOAT;
    LSE "lse";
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
}

/// What assemblers call those that permit more instructions.
pub const EXTENSIONS: [(u64, &str); 6] =
    [(LSE, "lse"), (CRC, "crc"), (RDM, "rdma"), (AES, "aes"), (SHA2, "sha2"), (FULLFP16, "fp16")];

const BASELINE: u64 = FLOAT | SIMD;
const CRYPTO: u64 = AES | SHA2;
const V8_1: u64 = BASELINE | CRC | LSE | RDM;
/// What cores have added to Armv8.2.
const USUAL_V8_2: u64 = V8_1 | FULLFP16 | DOTPROD;

/// Features that stand for others, by the start of their names. The first that fits counts.
const GROUPS: &[(&str, u64)] = &[
    ("v8a", BASELINE),
    ("v8r", BASELINE | CRC),
    ("v8.1", V8_1),
    ("v8.2", V8_1),
    ("v8.3", V8_1),
    ("v8.", V8_1 | DOTPROD),
    ("v9", V8_1 | DOTPROD),
    ("crypto", BASELINE | CRYPTO),
    ("sve", FLOAT | FULLFP16),
    ("sme", FLOAT | FULLFP16),
];

/// Features that are accepted and never used, by the start of their names.
const UNUSED_FEATURES: &str = "v8 v9 altnzcv am bf16 brbe bti ccdp ccidx ccpp chk clrbhb cmpbr complxnum cpa crypto cssc \
    d128 dit ecv ete f32mm f64mm f8f faminmax fgt fix-cortex flagm fmv fp8 fpac fprcvt fptoint gcs hbc hcx i8mm ite jsconv \
    lor ls64 lse128 lse2 lsfe lsui lut mec mops mpam mte nmi nv occmo pan pauth pcdphint perfmon pops predres prfm-slc rand \
    ras rcpc rme sb sel2 sm4 sme spe ssbs ssve sve the tlb tracev8 trbe uaops vh wfxt xs CONTEXTIDR cmh el2 el3 f16 gcie \
    lscp poe2 tev";

/// Processors and their preferences, which front ends such as Zig list one by one.
const TUNING_FEATURES: &str = "a3 a5 a6 a7 addr- aggressive- alternate- alu- apple- arith- ascend- avoid- balance- c1- \
    carmel cmp- cortex- disable- enable- exynos falkor force- fujitsu fuse- kryo ldp- max- neoverse no- olympus oryon \
    predictable- saphira slow- store-pair stp- thunderx tsv110 use- zcm- zcz-";

/// Features that ask for different code, which rcc does not make.
const REFUSED_FEATURES: &str = "call-saved- execute-only harden-sls- reserve- strict-align tagged-globals tpidr";

/// By the start of their names. The first that fits counts.
const CPUS: &[(u64, &str)] = &[
    (BASELINE, "generic"),
    (USUAL_V8_2 | FP16FML, "cortex-a320 cortex-a510 cortex-a520 cortex-a710 cortex-a715 cortex-a720 cortex-a725"),
    (
        USUAL_V8_2 | FP16FML,
        "cortex-r82 cortex-x2 cortex-x3 cortex-x4 cortex-x925 c1- neoverse-n2 neoverse-n3 neoverse-v2",
    ),
    (USUAL_V8_2 | FP16FML, "neoverse-v3 cobalt"),
    (BASELINE | CRYPTO, "apple-a7 apple-a8 apple-a9 cyclone"),
    (BASELINE | CRYPTO | CRC | RDM, "apple-a10 falkor"),
    (V8_1 | CRYPTO, "thunderx2 thunderx3"),
    (V8_1 | CRYPTO | DOTPROD, "saphira"),
    (
        BASELINE | CRYPTO | CRC,
        "cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo thunderx",
    ),
    (V8_1 | CRYPTO | FULLFP16, "a64fx carmel apple-a11 apple-a12 apple-s4 apple-s5"),
    (USUAL_V8_2 | CRYPTO, "cortex-a55 cortex-a65 cortex-a7 cortex-x1 exynos-m neoverse-e1 neoverse-n1"),
    (USUAL_V8_2 | CRYPTO | FP16FML, "tsv110"),
    (USUAL_V8_2 | CRYPTO | SHA3, "ampere"),
    (USUAL_V8_2 | CRYPTO | FP16FML | SHA3, "apple- fujitsu-monaka gb10 grace neoverse- olympus oryon"),
];

#[cfg(target_arch = "aarch64")]
#[rustfmt::skip]
fn native() -> Option<u64> {
    use std::arch::is_aarch64_feature_detected as has;
    let found = [
        (has!("lse"), LSE), (has!("crc"), CRC), (has!("rdm"), RDM), (has!("aes"), AES), (has!("sha2"), SHA2),
        (has!("sha3"), SHA3), (has!("fp16"), FULLFP16), (has!("fhm"), FP16FML), (has!("dotprod"), DOTPROD),
    ];
    Some(found.iter().filter(|(is_present, _)| *is_present).fold(BASELINE, |bits, (_, bit)| bits | bit))
}

#[cfg(not(target_arch = "aarch64"))]
fn native() -> Option<u64> {
    None
}

fn starts_with_any(name: &str, prefixes: &str) -> bool {
    prefixes.split_whitespace().any(|prefix| name.starts_with(prefix))
}

pub fn resolve(cpu: Option<&str>, list: &str, warnings: &mut Vec<String>) -> Result<u64, String> {
    let cpu = cpu.unwrap_or("generic");
    let known = || CPUS.iter().find(|(_, names)| starts_with_any(cpu, names)).map(|(bits, _)| *bits);
    let mut enabled = if cpu == "native" { native() } else { known() }.unwrap_or_else(|| {
        warnings.push(format!("'{cpu}' is not a recognized processor for this target (ignoring processor)"));
        BASELINE
    });
    let is_refused =
        |name: &&str| starts_with_any(name, REFUSED_FEATURES) && FEATURES.iter().all(|it| it.name != *name);
    if let Some(name) = list.split(',').filter_map(|item| item.strip_prefix('+')).find(is_refused) {
        return Err(format!("the feature '{name}' is not supported"));
    }
    let is_unused = |name: &str| {
        [UNUSED_FEATURES, TUNING_FEATURES, REFUSED_FEATURES].iter().any(|list| starts_with_any(name, list))
    };
    for item in list.split(',') {
        let group = item.strip_prefix('+').and_then(|name| GROUPS.iter().find(|(start, _)| name.starts_with(start)));
        enabled |= group.map_or(0, |(_, bits)| *bits);
        enabled = apply_features(enabled, item, FEATURES, is_unused, warnings);
    }
    if enabled & BASELINE == BASELINE {
        Ok(enabled)
    } else {
        Err("AArch64 without the features 'fp-armv8' and 'neon' is not supported".into())
    }
}
