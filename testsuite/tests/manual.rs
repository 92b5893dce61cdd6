//! The manual's examples of extensions are real.

use std::fs;

use rcc_testsuite::suite_path;

#[test]
fn the_diffs_in_the_manual_have_been_applied() {
    let read = |path: &str| fs::read_to_string(suite_path(&format!("../{path}"))).unwrap();
    let manual = read("docs/extending.md");
    let blocks: Vec<_> = manual.split("```diff").skip(1).collect();
    assert_eq!(blocks.len(), 3);
    for block in blocks {
        let (block, _) = block.split_once("\n```").unwrap();
        for diff in block.split("\n--- ").skip(1) {
            let (path, lines) = diff.split_once('\n').unwrap();
            let expected: String = lines.lines().map(|it| format!("{}\n", &it[1..])).collect();
            assert!(read(path).contains(&expected), "{path} lacks:\n{expected}");
        }
    }
}
