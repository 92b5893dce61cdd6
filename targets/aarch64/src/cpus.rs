//! The processors that LLVM knows, and their features.

/// Each row has a version of the architecture, what the processors add to it, and their names.
#[rustfmt::skip]
const CPUS: &[(&str, &[&str], &str)] = &[
    ("v8a", &[], "generic"),
    ("v8a", &["crypto"], "apple-a7 apple-a8 apple-a9 cyclone"),
    ("v8a", &["crypto,crc"], "cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo \
        thunderx thunderxt81 thunderxt83 thunderxt88"),
    ("v8a", &["crypto,crc,rdm"], "falkor"),
    ("v8a", &["crypto,crc,rdm,pan,lor,vh"], "apple-a10"),
    ("v8.1a", &["crypto"], "thunderx2t99"),
    ("v8.2a", &["crypto,fullfp16"], "apple-a11 carmel"),
    ("v8.2a", &["crypto,sve,complxnum"], "a64fx"),
    ("v8.2a", &[USUAL_V8_2], "exynos-m4 exynos-m5"),
    ("v8.2a", &[USUAL_V8_2, "fp16fml,spe,complxnum,jsconv"], "tsv110"),
    ("v8.2a", &[USUAL_V8_2, "rcpc"], "cortex-a55 cortex-a75"),
    ("v8.2a", &[USUAL_V8_2, "rcpc,ssbs"], "cortex-a65 cortex-a65ae cortex-a76 cortex-a76ae cortex-a77 neoverse-e1"),
    ("v8.2a", &[USUAL_V8_2, "rcpc,ssbs,spe"], "cortex-a78 cortex-a78ae cortex-x1 neoverse-n1"),
    ("v8.2a", &[USUAL_V8_2, "rcpc,ssbs,spe,flagm,pauth"], "cortex-a78c"),
    ("v8.2a", &[USUAL_V8_2, "rcpc-immo,ssbs,spe,flagm,pauth,lse2"], "cortex-x1c"),
    ("v8.3a", &["crypto,ccidx"], "thunderx3t110"),
    ("v8.3a", &["crypto,fullfp16"], "apple-a12 apple-s4 apple-s5"),
    ("v8r", &["lse,rdm,dotprod,fp16fml,sb,predres,ssbs,ccdp"], "cortex-r82 cortex-r82ae"),
    ("v8.4a", &["crypto,spe,ccidx"], "saphira"),
    ("v8.4a", &[APPLE], "apple-a13 apple-s6 apple-s7 apple-s8"),
    ("v8.5a", &[APPLE, "ssbs"], "apple-a14 apple-m1"),
    ("v8.6a", &[APPLE, "ssbs"], "apple-a15 apple-m2"),
    ("v8.6a", &[APPLE, "ssbs,hcx"], "apple-a16 apple-a17 apple-m3 apple-s9 apple-s10"),
    ("v8.7a", &[APPLE, "sme-f64f64,sme-i16i64"], "apple-a18 apple-m4"),
    ("v8.7a", &[APPLE, "sme-f64f64,sme-i16i64,mte,hbc,cssc"], "apple-a19 apple-latest apple-m5"),
    ("v8.6a", &[SERVER], "ampere1"),
    ("v8.6a", &[SERVER, "sm4,mte"], "ampere1a"),
    ("v8.7a", &[SERVER, "sm4,mte,cssc"], "ampere1b"),
    ("v8.6a", &[SERVER, "sm4,fp16fml,spe"], "oryon-1"),
    ("v8.4a", &[SERVER, "sm4,fp16fml,spe,sve,bf16,i8mm,ccdp"], "neoverse-512tvb neoverse-v1"),
    ("v9.2a", &[SERVER, SVE_CRYPTO, "fp16fml,mte,cssc"], "ampere1c"),
    ("v9.3a", &[SERVER, SVE_CRYPTO, "fp16fml,sve2-bitperm,ls64"], "fujitsu-monaka"),
    ("v9a", &[USUAL_V9], "cobalt-100 cortex-a510 cortex-a710 cortex-x2 neoverse-n2"),
    ("v9a", &[USUAL_V9, "spe"], "cortex-a715 cortex-x3"),
    ("v9a", &[USUAL_V9, "spe,rand"], "neoverse-v2"),
    ("v9a", &[USUAL_V9, SVE_CRYPTO, "spe"], "grace"),
    ("v9.2a", &[USUAL_V9], "cortex-a320 cortex-a520 cortex-a520ae"),
    ("v9.2a", &[USUAL_V9, "spe,spe-eef"], "cortex-a720 cortex-a720ae cortex-a725 cortex-x4 cortex-x925"),
    ("v9.2a", &[USUAL_V9, "spe,spe-eef,rand"], "neoverse-n3"),
    ("v9.2a", &[USUAL_V9, "spe,spe-eef,rand,ls64"], "neoverse-v3 neoverse-v3ae"),
    ("v9.2a", &[USUAL_V9, SVE_CRYPTO, "spe,spe-eef"], "gb10"),
    ("v9.2a", &[USUAL_V9, SVE_CRYPTO, "spe,spe-eef,rand,ls64"], "olympus"),
    ("v9.3a", &[USUAL_V9, "sme"], "c1-nano"),
    ("v9.3a", &[USUAL_V9, "sme,spe,spe-eef"], "c1-premium c1-pro c1-ultra"),
];

const USUAL_V8_2: &str = "crypto,fullfp16,dotprod";
const USUAL_V9: &str = "fp16fml,sve2-bitperm,bf16,i8mm,mte,ssbs,ccidx";
const APPLE: &str = "crypto,sha3,fp16fml";
const SERVER: &str = "crypto,sha3,fullfp16,rand,ssbs,ccidx";
const SVE_CRYPTO: &str = "crypto,sha3,sve2-aes,sve2-sha3,sve2-sm4";

/// The processors on which `ldapur` is slower than an addition and `ldapr`.
#[rustfmt::skip]
pub const AVOIDING_LDAPUR: &[&str] = &[
    "c1-premium", "c1-ultra", "cortex-x3", "cortex-x4", "cortex-x925", "gb10", "grace", "neoverse-v2", "neoverse-v3",
    "neoverse-v3ae",
];

/// The features of a processor, with commas between them.
pub fn features_of(cpu: &str) -> Option<String> {
    let has_cpu = |names: &str| names.split_ascii_whitespace().any(|name| name == cpu);
    let &(version, added, _) = CPUS.iter().find(|(.., names)| has_cpu(names))?;
    Some([&[version], added].concat().join(","))
}
