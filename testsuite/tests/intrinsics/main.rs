//! Every vendor intrinsic in the targets' tables computes what llc's build does, and so does a
//! sample of what clang's headers define.

use rcc_codegen::Definition;
use rcc_testsuite::headers::HEADERS;
use rcc_testsuite::trials::Runner;
use rcc_testsuite::{PLATFORMS, Platform, Scratch, intrinsics};

/// Each function enables only the features that its intrinsic is said to need, so llc checks those
/// too.
fn agrees_with_llc(platform: Platform, definition: &Definition) {
    let patterns = definition.patterns;
    let scratch = Scratch::default();
    let module = scratch.write("intrinsics.ll", intrinsics::generate(patterns));
    let runner = Runner::new(platform, &scratch);
    let expected = runner.expected_of(&module);
    assert!(!expected.is_empty());

    let all = patterns
        .vendor
        .intrinsics
        .forms
        .iter()
        .fold(0, |bits, form| bits | form.features);
    let all = format!("-mattr={}", intrinsics::feature_list(patterns, all));
    for options in [
        ["-O0", "-filetype=obj"],
        ["-O2", "-filetype=asm"],
        [&all, "-filetype=obj"],
    ] {
        assert_none(&runner.differences(&module, &options, &expected));
    }
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "these fail:\n{}", faults.join("\n"));
}

#[test]
fn x86_64_agrees_with_llc() {
    agrees_with_llc(PLATFORMS[0], &rcc_x86_64::DEFINITION);
}

#[test]
fn aarch64_agrees_with_llc() {
    agrees_with_llc(PLATFORMS[1], &rcc_aarch64::DEFINITION);
}

/// `scripts/check-headers` takes all the names.
#[test]
fn a_sample_of_the_headers_agrees_with_llc() {
    const STEP: usize = 11;
    for headers in HEADERS {
        let report = headers.check(STEP);
        assert!(report.functions > 0 && report.macros > 0);
        assert_none(&report.faults);
    }
}
