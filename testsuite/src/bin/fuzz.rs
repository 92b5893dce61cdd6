//! Runs the fuzzers for a while, on one thread, and keeps the inputs that fail.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use rcc_testsuite::PLATFORMS;
use rcc_testsuite::fuzz::{FUZZERS, Setting};

/// Compares rcc with llc and gcc on random programs.
#[derive(Parser)]
#[command(name = "scripts/fuzz")]
struct Arguments {
    /// Start no new seed after this long; 0 tries one seed
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// The first seed [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Use only this target
    #[arg(long, value_parser = PLATFORMS.map(|platform| platform.name))]
    target: Option<String>,
    /// Where failing inputs go
    #[arg(long, default_value = "target/fuzz")]
    keep: PathBuf,
    /// Use only these fuzzers
    #[arg(value_parser = FUZZERS.iter().map(|fuzzer| fuzzer.name).collect::<Vec<_>>())]
    fuzzers: Vec<String>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let (start, first) = (Instant::now(), arguments.seed.unwrap_or_else(|| fastrand::u32(..).into()));
    println!("starting from seed {first}");
    let (mut seeds, mut failures) = (0, 0);
    while seeds == 0 || start.elapsed().as_secs() < arguments.seconds {
        failures += try_seed(&arguments, first + seeds);
        seeds += 1;
    }
    println!("{seeds} seeds, {failures} failures");
    ExitCode::from(u8::from(failures != 0))
}

/// Returns the number of failures.
fn try_seed(arguments: &Arguments, seed: u64) -> usize {
    let mut count = 0;
    for fuzzer in FUZZERS
        .iter()
        .filter(|fuzzer| arguments.fuzzers.is_empty() || arguments.fuzzers.iter().any(|name| name == fuzzer.name))
    {
        for platform in
            PLATFORMS.into_iter().filter(|platform| arguments.target.as_ref().is_none_or(|name| name == platform.name))
        {
            let (setting, folder) = (
                Setting::new(platform, seed),
                arguments.keep.join(format!("{}-{}-{seed}", fuzzer.name, platform.name)),
            );
            for failure in fuzzer.trial(setting, seed) {
                fs::create_dir_all(&folder).unwrap();
                failure.files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
                let problem: Vec<_> = failure.problem.lines().take(1).collect();
                println!("{} {setting}\n    {}", folder.join(&failure.files[0].0).display(), problem.join("\n    "));
                count += 1;
            }
        }
    }
    count
}
