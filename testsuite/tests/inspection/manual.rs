//! The manual's examples are true.

use std::fs;

use rcc_testsuite::{Finished, Scratch, suite_path};

use crate::rcc_in;

fn blocks_of(page: &str) -> Vec<String> {
    let text = fs::read_to_string(suite_path("../docs").join(page)).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap().1.to_owned())
        .collect()
}

/// Numbers move with every new pattern, so only the words are compared.
#[test]
fn each_command_of_the_walk_prints_the_lines_shown() {
    let without_digits = |text: &str| text.replace(|it: char| it.is_ascii_digit(), "");
    let scratch = Scratch::default();
    let blocks = blocks_of("inspecting.md");
    fs::copy(suite_path("examples/scale.ll"), scratch.path("scale.ll")).unwrap();
    assert_eq!(blocks.len(), 3);
    for block in blocks {
        let (command, shown) = block.split_once('\n').unwrap();
        let Finished { stdout, stderr, .. } =
            rcc_in(&scratch, command.strip_prefix("$ rcc ").unwrap()).finish();
        let printed = stderr + str::from_utf8(&stdout).unwrap();
        for line in shown.lines() {
            assert!(
                without_digits(&printed).contains(&without_digits(line)),
                "no `{line}` in:\n{printed}"
            );
        }
    }
}

#[test]
fn the_example_file_compiles() {
    let scratch = Scratch::default();
    scratch.write("next.mir", &blocks_of("machine-ir.md")[0]);
    assert!(
        rcc_in(&scratch, "next.mir -o -")
            .run()
            .contains("\tadd\tx0, x0, #1\n\tret\n")
    );
}
