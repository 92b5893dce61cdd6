//! A few fixed seeds of each fuzzer. `scripts/fuzz` tries more, and keeps the inputs that fail.

use libtest_mimic::{Arguments, Trial};
use rcc_testsuite::PLATFORMS;
use rcc_testsuite::fuzz::{FUZZERS, SEEDS_IN_TESTS, Setting};

fn main() {
    let mut trials = Vec::new();
    for fuzzer in FUZZERS {
        for (platform, seed) in
            PLATFORMS.into_iter().flat_map(|platform| (0..SEEDS_IN_TESTS).map(move |seed| (platform, seed)))
        {
            trials.push(Trial::test(format!("{}::{}::{seed}", fuzzer.name, platform.name), move || {
                let Some(failure) = fuzzer.trial(Setting { platform, seed }).failures.pop() else { return Ok(()) };
                let command =
                    format!("scripts/fuzz --seconds 0 --seed {seed} --target {} {}", platform.name, fuzzer.name);
                Err(format!("rcc {} {}\nTo keep the input: {command}", failure.level, failure.problem).into())
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
