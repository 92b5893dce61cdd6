//! Runs the fuzzers for a while, on one thread, and keeps and shrinks the inputs that fail.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use rcc_testsuite::fuzz::{FUZZERS, Failure, Fuzzer, Setting, WITH_OPTIMIZER, remember_in, shrink};
use rcc_testsuite::{PLATFORMS, Platform};

/// Compares rcc with llc and gcc on random programs.
#[derive(Parser)]
#[command(name = "scripts/fuzz")]
struct Arguments {
    /// Start no new seed after this long; 0 tries one seed [default: 60, or with --count no limit]
    #[arg(long)]
    seconds: Option<u64>,
    /// Stop each fuzzer once it has checked this many programs, functions or signatures on every
    /// target
    #[arg(long)]
    count: Option<usize>,
    /// The first seed [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Use only this target
    #[arg(long, value_parser = PLATFORMS.map(|platform| platform.name))]
    target: Option<String>,
    /// Try only -optimize-ir, on IR that LLVM has not optimised
    #[arg(long)]
    optimizer: bool,
    /// Where failing inputs go
    #[arg(long, default_value = "target/fuzz", value_name = "FOLDER")]
    keep: PathBuf,
    /// The longest to shrink each failure for; 0 does not shrink
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    shrink: u32,
    /// Keep what other tools answer here, to try the same seeds again at less cost
    #[arg(long, value_name = "FOLDER")]
    remember: Option<PathBuf>,
    /// Use only these fuzzers
    #[arg(value_parser = FUZZERS.iter().map(|fuzzer| fuzzer.name).collect::<Vec<_>>())]
    fuzzers: Vec<String>,
    /// For llvm-reduce: rcc's level, the peer's source and the module
    #[arg(long, hide = true, num_args = 3, allow_hyphen_values = true)]
    judge: Vec<String>,
}

/// One fuzzer on one target.
struct Campaign {
    fuzzer: &'static Fuzzer,
    platform: Platform,
    checked: usize,
    failures: usize,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let start = Instant::now();
    let first = arguments.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut campaigns = campaigns(&arguments);
    if let [level, peer, module] = &arguments.judge[..] {
        let setting = campaigns[0].fuzzer.setting(campaigns[0].platform, first);
        let symptom = shrink::symptom(
            setting,
            level,
            module.as_ref(),
            Some(Path::new(peer)).filter(|it| it.exists()),
        );
        return ExitCode::from(u8::from(symptom != std::env::var("SYMPTOM").ok()));
    }
    arguments.remember.iter().cloned().for_each(remember_in);
    let seconds = arguments.seconds.unwrap_or(if arguments.count.is_some() {
        u64::MAX
    } else {
        60
    });
    let is_open =
        |campaign: &Campaign| arguments.count.is_none_or(|count| campaign.checked < count);
    println!("starting from seed {first}");
    let mut seed = first;
    while seed == first || (start.elapsed().as_secs() < seconds && campaigns.iter().any(is_open)) {
        for it in campaigns.iter_mut().filter(|campaign| is_open(campaign)) {
            it.try_seed(&arguments, seed);
        }
        seed += 1;
    }
    for Campaign {
        fuzzer,
        platform,
        checked,
        failures,
    } in &campaigns
    {
        println!(
            "{} on {}: {checked} checked, {failures} failed",
            fuzzer.name, platform.name
        );
    }
    println!("the next seed is {seed}");
    ExitCode::from(u8::from(
        campaigns.iter().any(|campaign| campaign.failures != 0),
    ))
}

fn campaigns(
    Arguments {
        fuzzers, target, ..
    }: &Arguments,
) -> Vec<Campaign> {
    let platforms = PLATFORMS
        .into_iter()
        .filter(|platform| target.as_ref().is_none_or(|name| name == platform.name));
    let chosen = FUZZERS
        .iter()
        .filter(|fuzzer| fuzzers.is_empty() || fuzzers.iter().any(|name| name == fuzzer.name));
    let on_each = |fuzzer: &'static Fuzzer| {
        platforms
            .clone()
            .filter(|&it| fuzzer.suits(it))
            .map(move |platform| Campaign {
                fuzzer,
                platform,
                checked: 0,
                failures: 0,
            })
    };
    chosen.flat_map(on_each).collect()
}

impl Campaign {
    fn try_seed(&mut self, arguments: &Arguments, seed: u64) {
        let setting = Setting {
            only_optimizes: arguments.optimizer,
            ..self.fuzzer.setting(self.platform, seed)
        };
        let report = self.fuzzer.trial(setting);
        self.checked += report.checked;
        self.failures += report.failures.len();
        let folder = arguments.keep.join(format!(
            "{}-{}-{seed}",
            self.fuzzer.name, self.platform.name
        ));
        for Failure {
            level,
            problem,
            name,
            module,
            peer,
        } in report.failures
        {
            let module_path = folder.join(name);
            let peer_path = folder.join("peer.c");
            fs::create_dir_all(&folder).unwrap();
            fs::write(&module_path, module).unwrap();
            for source in peer.iter() {
                fs::write(&peer_path, source).unwrap();
            }
            println!(
                "{} {level} {setting}\n    {}",
                module_path.display(),
                problem.lines().next().unwrap_or_default()
            );
            let peer = peer.map(|_| &*peer_path);
            if level == WITH_OPTIMIZER
                && let Some(step) = shrink::guilty_step(setting, &module_path, peer)
            {
                println!("    it goes wrong at {step}");
            }
            // The assembly fuzzer has shrunk its failures already.
            if arguments.shrink != 0
                && module_path
                    .extension()
                    .is_none_or(|extension| extension != "s")
            {
                match reduce(
                    self.fuzzer,
                    setting,
                    level,
                    &module_path,
                    &peer_path,
                    arguments.shrink,
                ) {
                    Some(reduced) => println!("    shrunk to {}", reduced.display()),
                    None => println!("    llvm-reduce could not shrink it"),
                }
            }
        }
    }
}

fn reduce(
    fuzzer: &Fuzzer,
    setting: Setting,
    level: &str,
    module: &Path,
    peer: &Path,
    seconds: u32,
) -> Option<PathBuf> {
    let symptom = shrink::symptom(
        setting,
        level,
        module,
        Some(peer).filter(|peer| peer.exists()),
    )?;
    let [program, peer] =
        [&std::env::current_exe().unwrap(), peer].map(|path| path.display().to_string());
    let seed = format!("--seed={}", setting.seed);
    let target = format!("--target={}", setting.platform.name);
    shrink::reduce(
        module,
        &symptom,
        &[
            program,
            fuzzer.name.into(),
            seed,
            target,
            "--judge".into(),
            level.into(),
            peer,
        ],
        seconds,
    )
}
