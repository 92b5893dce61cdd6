//! Checks which instructions each file in `quality/` compiles to.
//!
//! A line `; RUN: PREFIX OPTION...` compiles the file with those options. FileCheck then matches
//! what rcc prints against the file's `CHECK` lines and those with that prefix. Directives, and
//! labels that nothing refers to, are left out first, so `-NEXT` means the next instruction.

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use rcc_testsuite::{Scratch, Tool, files_in, rcc, suite_path};

const RUN: &str = "; RUN: ";
const COMMON_PREFIX: &str = "CHECK";

fn main() {
    let root = suite_path("quality");
    let mut trials = Vec::new();
    for file in files_in(&root).iter().flat_map(|folder| files_in(folder)) {
        let text = fs::read_to_string(&file).unwrap();
        let runs: Vec<_> = text
            .lines()
            .filter_map(|line| line.strip_prefix(RUN))
            .collect();
        assert!(!runs.is_empty(), "{} has no RUN line", file.display());
        for run in runs {
            let (prefix, options) = run.split_once(' ').expect("a prefix, and then options");
            let name = format!("{}::{prefix}", file.strip_prefix(&root).unwrap().display());
            let file = file.clone();
            let prefix = prefix.to_owned();
            let options = options.to_owned();
            trials.push(Trial::test(name, move || check(&file, &prefix, &options)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(file: &Path, prefix: &str, options: &str) -> Result<(), Failed> {
    let compiled = rcc()
        .args(["-verify-machineinstrs", "-o", "-"])
        .args(options.split(' '))
        .arg(file)
        .finish();
    let printed = compiled.stderr + &instructions(&String::from_utf8(compiled.stdout)?);
    let scratch = Scratch::default();
    let own_prefix = (prefix != COMMON_PREFIX).then(|| format!("--check-prefix={prefix}"));
    let matcher = Tool::new("FileCheck-22")
        .arg(format!("--check-prefix={COMMON_PREFIX}"))
        .args(own_prefix);
    let outcome = matcher
        .arg("--input-file")
        .arg(scratch.write("printed", printed))
        .arg(file)
        .attempt();
    if outcome.code == Some(0) {
        Ok(())
    } else {
        Err(outcome.stderr.into())
    }
}

fn instructions(assembly: &str) -> String {
    let is_target = |label: &str| {
        assembly
            .lines()
            .any(|line| line.starts_with('\t') && line.ends_with(label))
    };
    let is_kept = |line: &&str| match line.strip_suffix(':') {
        Some(label) if label.starts_with(".L") => is_target(label),
        _ => !line.starts_with("\t.") || line.starts_with("\t.inst"),
    };
    assembly
        .lines()
        .filter(is_kept)
        .flat_map(|line| [line, "\n"])
        .collect()
}
