//! Every vendor intrinsic in the targets' tables computes what llc's build does, and so does a
//! sample of what clang's headers define.

use rcc_codegen::Processor;
use rcc_codegen::select::Patterns;
use rcc_testsuite::emulator::EMULATED_FEATURES;
use rcc_testsuite::headers::HEADERS;
use rcc_testsuite::intrinsics::{self, Case, dataflow};
use rcc_testsuite::trials::{Needs, Runner};
use rcc_testsuite::{LLC, PLATFORMS, Platform, Scratch, Tool};

/// llc has another sequence for these, so they have tests of their own.
const DONE_OTHERWISE: &[&str] = &["x86.xbegin"];

/// The option that enables what any of the cases needs.
fn all_features(patterns: &Patterns, cases: &[Case]) -> String {
    let all = cases.iter().fold(0, |bits, case| bits | case.features);
    format!("-mattr={}", intrinsics::feature_list(patterns, all))
}

/// Each function enables only the features that its intrinsic is said to need, so llc checks those
/// too.
fn agrees_with_llc(platform: Platform, patterns: &Patterns, cases: &[Case], needs: Needs) {
    let scratch = Scratch::default();
    let module = scratch.write("intrinsics.ll", intrinsics::generate(patterns, cases));
    let runner = Runner::new(platform, needs, &scratch);
    let expected = runner.expected_of(&module);
    assert!(!expected.is_empty());
    for options in [
        ["-O0", "-filetype=obj"],
        ["-O2", "-filetype=asm"],
        [&all_features(patterns, cases), "-filetype=obj"],
    ] {
        assert_none(&runner.differences(&module, &options, &expected));
    }
}

/// How a case of x86-64 is checked.
#[derive(PartialEq)]
enum Method {
    Run,
    Emulate,
    Read,
}

fn cases_of_x86_64(wanted: Method) -> Vec<Case> {
    let definition = &rcc_x86_64::DEFINITION;
    let haswell_with = |features: &[&str]| {
        let processor = Processor {
            name: Some("haswell"),
            ..Processor::with(&format!("+aes,+{}", features.join(",+")))
        };
        let target = (definition.configure)(&processor, &mut Vec::new());
        target.unwrap().features()
    };
    let common = haswell_with(&["pclmul"]);
    let emulated = haswell_with(&[EMULATED_FEATURES, &["rdseed"]].concat());
    let method = |case: &Case| match case.features {
        _ if case.traps => Method::Read,
        needed if needed & !common == 0 => Method::Run,
        needed if needed & !emulated == 0 => Method::Emulate,
        _ => Method::Read,
    };
    let mut cases = intrinsics::cases(definition.patterns);
    cases.retain(|case| method(case) == wanted);
    cases
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "these fail:\n{}", faults.join("\n"));
}

#[test]
fn x86_64_agrees_with_llc() {
    let cases = cases_of_x86_64(Method::Run);
    agrees_with_llc(
        PLATFORMS[0],
        rcc_x86_64::DEFINITION.patterns,
        &cases,
        Needs::Nothing,
    );
}

#[test]
fn avx512_agrees_with_llc() {
    let cases = cases_of_x86_64(Method::Emulate);
    agrees_with_llc(
        PLATFORMS[0],
        rcc_x86_64::DEFINITION.patterns,
        &cases,
        Needs::Avx512,
    );
}

#[test]
fn what_cannot_run_has_the_instructions_of_llc() {
    let patterns = rcc_x86_64::DEFINITION.patterns;
    let mut cases = cases_of_x86_64(Method::Read);
    cases.retain(|case| !DONE_OTHERWISE.contains(&case.name));
    let scratch = Scratch::default();
    let module = scratch.write("intrinsics.ll", intrinsics::generate(patterns, &cases));
    let [ours, reference] = ["rcc.o", "llc.o"].map(|name| scratch.path(name));
    let platform = PLATFORMS[0];
    let llc = Tool::new(LLC).args([
        &platform.triple_option(),
        "-mcpu=x86-64",
        "-O0",
        "-filetype=obj",
    ]);
    llc.arg(&module).output(&reference).run();
    for level in ["-O0", "-O2"] {
        let rcc = platform.rcc().args([level, "-filetype=obj"]);
        rcc.arg(&module).output(&ours).run_silently();
        assert_none(&dataflow::differences(&ours, &reference));
    }
}

/// GNU as 2.40 lacks the latest extensions, so this asks LLVM.
#[test]
fn the_text_of_every_x86_intrinsic_assembles_in_both_syntaxes() {
    let patterns = rcc_x86_64::DEFINITION.patterns;
    let scratch = Scratch::default();
    let functions = intrinsics::generate(patterns, &intrinsics::cases(patterns));
    let module = scratch.write("intrinsics.ll", functions);
    let objects = ["att", "intel"].map(|syntax| {
        let [text, object] = ["intrinsics.s", "intrinsics.o"].map(|name| scratch.path(name));
        let rcc = PLATFORMS[0].rcc().arg(format!("-x86-asm-syntax={syntax}"));
        rcc.arg(&module).output(&text).run_silently();
        let clang = PLATFORMS[0].clang().arg("-c");
        clang.arg(&text).output(&object).run_silently();
        std::fs::read(object).unwrap()
    });
    assert!(
        objects[0] == objects[1],
        "the syntaxes give different objects"
    );
}

#[test]
fn an_aborted_transaction_resumes_right_after_its_start() {
    let scratch = Scratch::default();
    let module = "define i32 @f() { %r = call i32 @llvm.x86.xbegin()\n ret i32 %r }";
    let object = scratch.path("f.o");
    let rcc = PLATFORMS[0].rcc().args(["-mattr=+rtm", "-filetype=obj"]);
    let rcc = rcc.arg(scratch.write("f.ll", module));
    rcc.output(&object).run_silently();
    let objdump = Tool::new("llvm-objdump-22").args(["-d", "--no-show-raw-insn"]);
    let listing = objdump.arg(object).run();
    let words = Vec::from_iter(listing.split_whitespace()).join(" ");
    let expected = "$0xffffffff, %eax # imm = 0xFFFFFFFF 5: xbegin 0xb <f+0xb> b: retq";
    assert!(words.ends_with(expected), "{listing}");
}

fn aarch64_cases_agree_with_llc(needs: Needs) {
    let patterns = rcc_aarch64::DEFINITION.patterns;
    let mut cases = intrinsics::cases(patterns);
    cases.retain(|case| case.name.starts_with("aarch64.sve.") == (needs == Needs::Sve));
    agrees_with_llc(PLATFORMS[1], patterns, &cases, needs);
}

#[test]
fn aarch64_agrees_with_llc() {
    aarch64_cases_agree_with_llc(Needs::Nothing);
}

#[test]
fn sve_agrees_with_llc() {
    aarch64_cases_agree_with_llc(Needs::Sve);
}

/// `scripts/check-headers` takes all the names.
#[test]
fn a_sample_of_the_headers_agrees_with_llc() {
    const STEP: usize = 11;
    for headers in HEADERS {
        let report = headers.check(STEP);
        assert!(report.functions > 0 && (report.macros > 0 || headers.name == "sve"));
        assert_none(&report.faults);
    }
}
