//! The options that users give LLVM through a front end: clang's `-mllvm` and rustc's
//! `-Cllvm-args`.

use std::ffi::{OsStr, OsString};

use clap::{Args, Command};

use super::arguments;
use super::report::Outcome;
use crate::settings::Settings;

/// The prefixes of the options that only LLVM's optimiser reads, which has run before rcc sees the
/// module.
const FOR_OPTIMIZER: &str = "asan- attributor- dfsan- disable-loop-idiom disable-preinline disable-vp enable-dfa- \
    enable-gvn- enable-loop- enable-matrix enable-name-compression enable-newgvn enable-value-profiling force-vector- \
    hot-cold-split hwasan- import- inline- inlinehint- instcombine- instrprof- instrument-cold- licm- memprof- msan- \
    pgo- polly pragma-unroll- profile- runtime-counter- sample-profile- sanitizer-coverage- simplifycfg- slp- tsan- \
    unroll- vectorize- vp-";
/// The prefixes of the options that tune LLVM's code generator, or that only make its output
/// smaller.
const FOR_TUNING: &str = "aarch64-enable-global-merge align-all- arm- codegen-data- enable-ext-tsp- enable-ipra \
    enable-machine-outliner enable-misched enable-post-misched enable-shrink-wrap fast-isel generate-type-units \
    global-isel regalloc tail-dup- treat-scalable-fixed-error-as-warning x86-align-branch \
    x86-branches-within-32B-boundaries x86-cmov-converter x86-pad-";

pub fn is_harmless(option: &OsStr) -> bool {
    is_for_optimizer(option) || is_among(FOR_TUNING, option)
}

pub fn is_for_optimizer(option: &OsStr) -> bool {
    is_among(FOR_OPTIMIZER, option)
}

fn is_among(prefixes: &str, option: &OsStr) -> bool {
    let name = option.to_str().unwrap_or_default().trim_start_matches('-');
    prefixes.split(' ').any(|start| name.starts_with(start))
}

/// Parses the options that are not harmless. They are llc's too, so rcc honours or refuses them as
/// it does on that command line.
pub fn settings(words: Vec<OsString>) -> Outcome<Settings> {
    arguments::parse(
        Settings::augment_args(Command::new("rcc").args_override_self(true)),
        words.into_iter(),
    )
}
