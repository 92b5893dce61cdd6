//! Builds rcc with counters, trains it on real libraries, and builds it again with their profile.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use rayon::prelude::*;
use rcc_testsuite::{
    LIBRARIES, PLATFORMS, Platform, Scratch, Tool, bitcode_of, cache, files_in, suite_path,
};

/// The flags for the front end, and those for rcc.
const LEVELS: [(&[&str], &str); 5] = [
    (&["-O0"], "-O0"),
    (&["-O0", "-g"], "-O0"),
    (&["-O2"], "-O2"),
    (&["-O2", "-g"], "-O2"),
    (&["-O2", "-Xclang", "-disable-llvm-passes"], "-optimize-ir"),
];
const SECONDS: u32 = 900;

/// Makes a static, profile-guided binary of rcc for each host, as target/dist/rcc-HOST-linux.
#[derive(Parser)]
#[command(name = "scripts/release")]
struct Arguments {
    /// Build only for this host
    #[arg(long, value_parser = PLATFORMS.map(|platform| platform.name))]
    host: Option<String>,
}

/// One input, and how it is compiled.
struct Job {
    input: PathBuf,
    options: Vec<String>,
}

impl Job {
    /// The object that this binary for `host` writes.
    fn run(&self, host: Platform, rcc: &Path) -> Vec<u8> {
        let compiler = host.program_within(rcc, SECONDS).args(&self.options);
        let scratch = Scratch::default();
        let object = scratch.path("out.o");
        compiler.arg(&self.input).output(&object).run();
        fs::read(object).unwrap()
    }
}

/// Every library for both targets, at each level, as text and as bitcode.
fn jobs(scratch: &Scratch) -> Vec<Job> {
    let cases = LIBRARIES
        .iter()
        .flat_map(|library| PLATFORMS.map(|it| LEVELS.map(|level| (library, it, level))));
    let cases: Vec<_> = cases.flatten().collect();
    let each = cases
        .par_iter()
        .enumerate()
        .map(|(number, &(library, target, (flags, level)))| {
            let text = library.module(target, flags);
            let bitcode = scratch.write(&format!("{number}.bc"), bitcode_of(&text));
            // Counters are not atomic, so threads would lose counts.
            let options =
                [level, "-j1", "-relocation-model=pic", "-filetype=obj"].map(String::from);
            [text, bitcode].map(|input| Job {
                input,
                options: options.to_vec(),
            })
        });
    each.flatten().collect()
}

fn build(host: Platform, profile_flag: String) -> PathBuf {
    let triple = format!("{}-unknown-linux-gnu", host.name);
    let folder = cache().join("release");
    let flags = [
        "-Ctarget-feature=+crt-static".into(),
        "-Crelocation-model=static".into(),
        "-Cstrip=symbols".into(),
        format!("-Clinker={}-linux-gnu-gcc", host.name),
        profile_flag,
    ];
    Tool::new(env!("CARGO"))
        .args([
            "build",
            "--release",
            "--locked",
            "--package=rcc",
            // The profile knows better which code should be small.
            "--config=profile.release.package.rcc.opt-level=3",
            "--target",
            &triple,
        ])
        .arg("--target-dir")
        .arg(&folder)
        .variable("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .directory(suite_path(""))
        .run();
    folder.join(triple).join("release/rcc")
}

fn release(host: Platform, jobs: &[Job]) -> PathBuf {
    let scratch = Scratch::default();
    let run_all =
        |rcc: &Path| -> Vec<_> { jobs.par_iter().map(|job| job.run(host, rcc)).collect() };
    let counting = build(
        host,
        format!("-Cprofile-generate={}", scratch.folder().display()),
    );
    let expected = run_all(&counting);
    let profile = scratch.path("rcc.profdata");
    let merger = Tool::new("llvm-profdata-22").arg("merge");
    merger
        .args(files_in(scratch.folder()))
        .output(&profile)
        .run();
    let trained = build(host, format!("-Cprofile-use={}", profile.display()));
    assert!(
        run_all(&trained) == expected,
        "the profile has changed what rcc writes"
    );
    let folder = cache().with_file_name("dist");
    fs::create_dir_all(&folder).unwrap();
    let binary = folder.join(format!("rcc-{}-linux", host.name));
    fs::copy(trained, &binary).unwrap();
    binary
}

fn main() {
    let wanted = Arguments::parse().host;
    let scratch = Scratch::default();
    let jobs = jobs(&scratch);
    for host in PLATFORMS {
        if wanted.as_ref().is_none_or(|name| name == host.name) {
            println!("{}", release(host, &jobs).display());
        }
    }
}
