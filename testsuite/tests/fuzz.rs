//! A few fixed seeds of each fuzzer. `scripts/fuzz` tries more, and keeps the inputs that fail.

use libtest_mimic::{Arguments, Failed, Trial};
use rcc_testsuite::fuzz::{FUZZERS, Fuzzer, SEEDS_IN_TESTS};
use rcc_testsuite::{PLATFORMS, Platform};

fn main() {
    let mut trials = Vec::new();
    for fuzzer in FUZZERS {
        for platform in PLATFORMS.into_iter().filter(|&it| fuzzer.suits(it)) {
            trials.push(Trial::test(
                format!("{}::{}", fuzzer.name, platform.name),
                move || check(fuzzer, platform),
            ));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// A seed may check nothing, as when its program never ends. If all do, the fuzzer has stopped
/// working.
fn check(fuzzer: &Fuzzer, platform: Platform) -> Result<(), Failed> {
    let mut checked = 0;
    for seed in 0..SEEDS_IN_TESTS {
        let mut report = fuzzer.trial(fuzzer.setting(platform, seed));
        if let Some(failure) = report.failures.pop() {
            let command = format!(
                "scripts/fuzz --seconds 0 --seed {seed} --target {} {}",
                platform.name, fuzzer.name
            );
            return Err(format!(
                "rcc {} {}\nTo keep the input: {command}",
                failure.level, failure.problem
            )
            .into());
        }
        checked += report.checked;
    }
    if checked == 0 {
        Err("no input was checked".into())
    } else {
        Ok(())
    }
}
