//! Tests of machine IR files and of the options that look inside the back end.

mod allocation;
mod coverage;
mod debug_tables;
mod files;
mod manual;
mod optimizer;
mod options;
mod pictures;
mod sinking;

use std::fs;

use rcc_testsuite::{Finished, Scratch, Tool, rcc, suite_path};

/// A folder that holds `hello.ll`.
fn example() -> Scratch {
    let scratch = Scratch::default();
    fs::copy(suite_path("examples/hello.ll"), scratch.path("hello.ll")).unwrap();
    scratch
}

fn rcc_in(scratch: &Scratch, arguments: &str) -> Tool {
    rcc()
        .directory(scratch.folder())
        .args(arguments.split_whitespace())
}

/// The message of a command that must fail.
#[track_caller]
fn refusal(mut command: Tool) -> String {
    let Finished { code, stderr, .. } = command.attempt();
    assert!(
        code == Some(1) && !stderr.contains("internal error"),
        "ended with {code:?}: {stderr}"
    );
    stderr
}

/// A file with one AArch64 function. `tables` start in line 5, and `body` after the next.
fn file_of(tables: &str, body: &str) -> String {
    format!(
        "--- rcc machine IR, version 2\nmarch: aarch64\n---\nname: @f\n{tables}body:{body}\n\
         --- llvm\ndeclare void @g()\ndefine void @f() {{ unreachable }}\n"
    )
}

/// What some passes make of a function, and what they say of it.
struct Passed {
    text: String,
    trace: String,
}

impl Passed {
    fn new(passes: &str, body: &str) -> Self {
        let scratch = Scratch::default();
        scratch.write(
            "in.mir",
            file_of(
                "frameInfo: { hasCalls: true, reserved: [$x17, $sp] }\n",
                body,
            ),
        );
        let command = format!("in.mir -run-pass={passes} -debug-only=machine-sink,regalloc -o -");
        let Finished { stdout, stderr, .. } = rcc_in(&scratch, &command).finish();
        let text = String::from_utf8(stdout).unwrap();
        Self {
            text: text.split("--- llvm").next().unwrap().to_owned(),
            trace: stderr,
        }
    }

    /// The number of each block that has `code`, once for each time.
    fn blocks_with(&self, code: &str) -> Vec<u32> {
        let blocks = self.text.split("\n  bb.").skip(1);
        let number = |block: &str| block.split([' ', ':']).next().unwrap().parse().unwrap();
        blocks
            .flat_map(|block| block.matches(code).map(move |_| number(block)))
            .collect()
    }

    #[track_caller]
    fn assert_in(&self, code: &str, blocks: &[u32]) {
        assert_eq!(
            self.blocks_with(code),
            blocks,
            "the blocks with `{code}` in:\n{}",
            self.text
        );
    }

    /// Some line of the trace has all of `words`.
    #[track_caller]
    fn assert_says(&self, words: &[&str]) {
        assert!(
            self.trace
                .lines()
                .any(|line| words.iter().all(|word| line.contains(word))),
            "{}",
            self.trace
        );
    }
}
