//! Every vendor intrinsic in the targets' tables computes what llc's build does, and bad calls are
//! refused.

use std::path::Path;

use rcc_codegen::Definition;
use rcc_testsuite::{LLC, PLATFORMS, Platform, Scratch, Tool, intrinsics, suite_path};

/// Each function enables only the features that its intrinsic is said to need, so llc checks those
/// too.
fn agrees_with_llc(platform: Platform, definition: &Definition, baseline: &str) {
    let patterns = definition.patterns;
    let scratch = Scratch::default();
    let module = scratch.write("intrinsics.ll", intrinsics::generate(patterns));
    let runner = scratch.path("runner.o");
    let object = scratch.path("intrinsics.o");
    platform
        .gnu("gcc")
        .args(["-O2", "-c"])
        .arg(suite_path("tests/intrinsics/runner.c"))
        .output(&runner)
        .run();
    let output_of = |compiled: &Path| {
        platform
            .program(&platform.link(&[compiled, &runner], &[]))
            .run()
    };

    let llc = Tool::new(LLC)
        .arg(platform.triple_option())
        .args(["-relocation-model=pic", "-filetype=obj"]);
    llc.arg(format!("-mcpu={baseline}"))
        .arg(&module)
        .output(&object)
        .run();
    let expected = output_of(&object);
    assert!(!expected.is_empty());

    let all = patterns
        .vendor
        .intrinsics
        .forms
        .iter()
        .fold(0, |bits, form| bits | form.features);
    let all = format!("-mattr={}", intrinsics::feature_list(patterns, all));
    let text = scratch.path("intrinsics.s");
    let builds: [(&[&str], _); 3] = [
        (&["-O0", "-filetype=obj"], &object),
        (&["-O2", "-filetype=asm"], &text),
        (&[&all, "-filetype=obj"], &object),
    ];
    for (options, compiled) in builds {
        platform
            .rcc()
            .args(options)
            .arg(&module)
            .output(compiled)
            .run_silently();
        let actual = output_of(compiled);
        let wrong: Vec<_> = actual
            .lines()
            .zip(expected.lines())
            .filter(|(a, b)| a != b)
            .map(|(a, _)| a)
            .collect();
        assert!(
            actual == expected,
            "with {options:?}, these differ from llc's:\n{}",
            wrong.join("\n")
        );
    }
}

#[test]
fn x86_64_agrees_with_llc() {
    agrees_with_llc(PLATFORMS[0], &rcc_x86_64::DEFINITION, "x86-64");
}

#[test]
fn aarch64_agrees_with_llc() {
    agrees_with_llc(PLATFORMS[1], &rcc_aarch64::DEFINITION, "generic");
}
