//! The debug information of machine IR files that earlier releases wrote.

use std::path::Path;

use rcc_testsuite::{PLATFORMS, Platform, Scratch, rcc, stored_machine_ir, suite_path};

use crate::{debug, verify};

/// The program calls `stop_here` twice, the second time from an inlined function.
const SCRIPT: &str = r#"up-silently
printf "earlier %d %d, pair %ld %ld\n", earlier[0], earlier[1], pair.first, pair.second
continue
up-silently
printf "factor %d\n", factor
up-silently
printf "later %d, sum %d\n", later[1], sum
backtrace
"#;

const EXPECTED: [&str; 6] = [
    "earlier 5 6, pair 11 21\n",
    "factor 3\n",
    "later 8, sum 5\n",
    " in scaled (",
    "factor=3) at ./sample.c:10\n",
    " at ./sample.c:22\n",
];

#[track_caller]
fn check(platform: Platform, file: &Path, name: &Path) {
    let scratch = Scratch::default();
    let object = scratch.path("stored.o");
    rcc().arg(file).output(&object).run_silently();
    verify(&object);
    let program = platform.link(&[&object], &[]);
    platform.program(&program).run_silently();
    let transcript = debug(platform, &program, "stop_here", SCRIPT);
    for wanted in EXPECTED {
        assert!(
            transcript.contains(wanted),
            "{}: no {wanted:?} in\n{transcript}",
            name.display()
        );
    }
}

#[test]
fn stored_files_show_their_variables_before_and_after_conversion() {
    for (platform, file) in stored_machine_ir("variables") {
        check(platform, &file, &file);
        let scratch = Scratch::default();
        let converted = scratch.path("converted.mir");
        let rewrite = rcc().arg(&file).arg("-run-pass=none");
        rewrite.output(&converted).run_silently();
        check(platform, &converted, &file);
    }
}

/// The release that wrote this file lost `later[0]`, since its store lies far from its record.
#[test]
fn a_store_counts_however_far_it_lies_from_its_record() {
    let file = suite_path("machine-ir/variables/v1-x86_64-prologepilog-distant-store.mir");
    let stored = std::fs::read_to_string(file).unwrap();
    let (_, module) = stored.split_once("--- llvm\n").unwrap();
    let platform = PLATFORMS[0];
    let scratch = Scratch::default();
    let object = scratch.path("sample.o");
    let module = scratch.write("sample.ll", module);
    platform.rcc().arg(module).output(&object).run_silently();
    let program = platform.link(&[&object], &[]);
    let script = "continue\nup-silently 2\noutput later\necho \\n";
    let transcript = debug(platform, &program, "stop_here", script);
    assert!(transcript.ends_with("{7, 8}\n"), "{transcript}");
}
