//! The debug information in a machine IR file.

use std::fs;

use rcc_testsuite::{PLATFORMS, Scratch, assert_resumes_alike, suite_path};

use crate::{rcc_in, refusal};

/// A folder that holds `sample.ll`, with variables of each kind, and its `sample.mir`.
fn saved_sample() -> Scratch {
    let scratch = Scratch::default();
    PLATFORMS[0]
        .front_end()
        .args(["-g", "-O2"])
        .arg(suite_path("machine-ir/variables/sample.c"))
        .output(&scratch.path("sample.ll"))
        .run();
    rcc_in(&scratch, "sample.ll -stop-after=isel").run_silently();
    scratch
}

fn text_of(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path(name)).unwrap()
}

#[test]
fn nothing_is_taken_from_the_bodies_of_the_llvm_functions() {
    let scratch = saved_sample();
    let saved = text_of(&scratch, "sample.mir");
    let (code, module) = saved.split_once("--- llvm\n").unwrap();
    let outside_bodies = module.lines().filter(|line| !line.starts_with(' '));
    let emptied: String = outside_bodies
        .map(|line| if line == "}" { "unreachable }" } else { line })
        .flat_map(|line| [line, "\r\n"])
        .collect();
    assert!(module.contains("#dbg_value") && !emptied.contains("#dbg_value"));
    scratch.write("emptied.mir", format!("{code}--- llvm\n{emptied}"));
    let assembly = |input: &str| rcc_in(&scratch, &format!("{input} -o -")).run();
    assert_eq!(assembly("emptied.mir"), assembly("sample.ll"));
}

#[test]
fn nodes_that_are_written_in_place_have_names_too() {
    let scratch = saved_sample();
    let module = text_of(&scratch, "sample.ll");
    let is_block = |line: &&str| line.contains("= distinct !DILexicalBlock(");
    let block = module.lines().find(is_block).unwrap();
    let (number, node) = block.split_once(" = ").unwrap();
    let in_place = module.replace(&format!("scope: {number})"), &format!("scope: {node})"));
    let in_place = scratch.write("in-place.ll", in_place);
    let saved = rcc_in(&scratch, "in-place.ll -stop-after=isel -o -").run();
    let mut names = saved.split("{ node: !").skip(1);
    assert!(names.any(|rest| rest.split([',', ' ']).next().unwrap().contains('.')));
    assert_resumes_alike(PLATFORMS[0], &in_place, &["-O2"]);
}

#[test]
fn malformed_tables_get_located_errors() {
    let cases = [
        (
            "%scope.0: { node: !",
            "%scope.0: { node: !9999",
            "has no node !9999",
        ),
        (
            "%scope.0: { node: !",
            "%scope.0: { node: !0 } ; ",
            "expected a DISubprogram",
        ),
        ("%scope.1: {", "%scope.1: { } ;", "a scope needs its node"),
        (
            "parent: %scope.0",
            "parent: %scope.7",
            "%scope.7 is not defined",
        ),
        (
            "call: %loc.",
            "call: %loc.99",
            "inlined call is not defined",
        ),
        (
            "%loc.1: {",
            "%loc.1: { scope: %scope.0 } ;",
            "needs a file and a scope",
        ),
        (
            "values: [%value.0]",
            "values: [%value.0, %value.0]",
            "must be consecutive",
        ),
        (
            "%expr.0: {",
            "%expr.0: { fragment: 8 to 16,",
            "must cover all bits",
        ),
        ("ranges: [", "ranges: [9 to 3, ", "ends before it starts"),
        ("ranges: [", "ranges: [0 to end, ", "ranges must ascend"),
        (
            "pieces: [",
            "pieces: [{ ranges: [1 to 2] }, ",
            "pieces must ascend",
        ),
        (
            "%lifetime.1: { slot: %stack.1",
            "%lifetime.1: { slot: %stack.0",
            "order of their slots",
        ),
    ];
    let scratch = saved_sample();
    let saved = text_of(&scratch, "sample.mir");
    for (old, new, expected) in cases {
        scratch.write("bad.mir", saved.replacen(old, new, 1));
        let message = refusal(rcc_in(&scratch, "bad.mir -o bad.o"));
        assert!(
            message.starts_with("bad.mir:") && message.contains(expected),
            "expected {expected}, got {message}"
        );
    }
}
