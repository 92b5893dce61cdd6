//! Builds glibc with rcc as gcc's assembler, and compares its tests with those of an ordinary build.

use std::cell::LazyCell;

use clap::Parser;
use rcc_testsuite::build_rcc;
use rcc_testsuite::systems::glibc::Glibc;

/// Builds Debian's glibc for the host, with gcc and with rcc as its assembler. A test may fail only if
/// it fails with GNU as too.
#[derive(Parser)]
#[command(name = "scripts/check-glibc")]
struct Arguments {
    /// The folders of glibc whose tests to run
    #[arg(default_values = ["string", "math"])]
    folders: Vec<String>,
}

fn main() {
    let Arguments { folders } = Arguments::parse();
    let ours = Glibc::build(Some(&build_rcc("release")));
    println!("glibc is built");
    let theirs = LazyCell::new(|| Glibc::build(None));
    for folder in &folders {
        let results = ours.test(folder);
        println!(
            "{folder}: {} passed, {} failed",
            results.passed,
            results.failed.len()
        );
        assert!(results.passed > 0, "no test has run");
        if !results.failed.is_empty() {
            let worse = &results.failed - &theirs.test(folder).failed;
            assert!(worse.is_empty(), "these pass with GNU as: {worse:?}");
        }
    }
}
