//! Builds popular crates through rcc, with no fallback. A program that uses them must print what
//! LLVM's build prints, and the test suites of some must pass.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::Parser;
use rcc_testsuite::emulator::run_with_avx512;
use rcc_testsuite::{
    Crate, PLATFORMS, Platform, Scratch, Tool, assert_same_lines, cache, crate_folder, rcc_path,
    suite_path,
};

/// The package in `projects/` that depends on all the crates.
const PROGRAM: &str = "crates";
const PROFILES: [&str; 2] = ["dev", "release"];
const SECONDS: u32 = 900;

/// The crates whose own tests are run, and the arguments that `cargo test` needs for them.
const SUITES: [(Crate, &[&str]); 4] = [
    (("crc32fast", "1.5.6"), &[]),
    // That test fails in LLVM's release builds too.
    (("libm", "0.2.16"), &["--", "--skip=shr_u256_overflow"]),
    (("aes", "0.9.4"), &["--features=hazmat"]),
    // That test measures a type of the reference implementation, and runs no code.
    (("blake3", "1.8.9"), &["--", "--skip=reference_impl_size"]),
];

/// Builds popular crates through rcc and runs them, in both profiles and for both targets.
#[derive(Parser)]
#[command(name = "scripts/check-crates")]
struct Arguments {
    /// Build only for this target
    #[arg(long, value_parser = PLATFORMS.map(|platform| platform.name))]
    target: Option<String>,
    /// Build only in this profile
    #[arg(long, value_parser = PROFILES)]
    profile: Option<String>,
    /// Check only these: the program that uses all the crates, or the test suite of one
    #[arg(value_parser = [PROGRAM].into_iter().chain(SUITES.map(|((name, _), _)| name)).collect::<Vec<_>>())]
    parts: Vec<String>,
}

fn work_path(name: &str) -> PathBuf {
    cache().join("crates").join(name)
}

/// What LLVM's build of the program prints.
static EXPECTED: LazyLock<String> = LazyLock::new(|| {
    Tool::new("cargo")
        .args(["run", "--locked"])
        .variable("CARGO_TARGET_DIR", work_path("llvm"))
        .directory(suite_path("projects").join(PROGRAM))
        .run()
});

/// A name for clang through rcc that is a single word, as build scripts need.
static C_COMPILER: LazyLock<PathBuf> = LazyLock::new(|| {
    let links = work_path("links");
    let rcc = Tool::new(rcc_path());
    rcc.arg("install-links").arg(&links).run();
    fs::rename(links.join("rcc-clang"), links.join("rcc-clang-22")).unwrap();
    links.join("rcc-clang-22")
});

#[derive(Clone, Copy)]
struct Build {
    platform: Platform,
    profile: &'static str,
}

impl Build {
    fn triple(self) -> String {
        format!("{}-unknown-linux-gnu", self.platform.name)
    }

    fn title(self, part: &str) -> String {
        format!("{part} for {}, {}", self.platform.name, self.profile)
    }

    fn cargo(self, command: &str, package: &Path) -> Tool {
        let Self { platform, profile } = self;
        let triple = self.triple();
        // scripts/install-tools puts a toolchain here if the usual one lacks a target.
        let spare = cache().join("rust/bin");
        let path = format!("{}:{}", spare.display(), std::env::var("PATH").unwrap());
        let runner = (!platform.is_host()).then(|| {
            let [emulator, root] = [platform.emulator(), platform.system_root()];
            format!("--config=target.{triple}.runner='{emulator} -L {root}'")
        });
        Tool::new(rcc_path())
            .args(["cargo", command, "--target", &triple, "--profile", profile])
            .args(runner)
            .variable("PATH", path)
            .variable("CC", &*C_COMPILER)
            .variable("CARGO_TARGET_DIR", work_path("rcc"))
            .directory(package)
    }

    fn check_program(self) {
        let package = suite_path("projects").join(PROGRAM);
        let title = self.title(PROGRAM);
        let output = self.cargo("run", &package).arg("--locked").run();
        assert_same_lines(&output, &EXPECTED, &title);
        println!("{title}: {} lines agree", output.lines().count());
        if self.platform.name == "x86_64" {
            let title = title + ", with AVX-512";
            let output = self.output_with_avx512(&package);
            assert_same_lines(&output, &EXPECTED, &title);
            println!("{title}: {} lines agree", output.lines().count());
        }
    }

    /// Only the program's own crate is compiled again, to be linked as the emulator needs.
    fn output_with_avx512(self, package: &Path) -> String {
        let flags = ["-Ctarget-feature=+crt-static", "-Crelocation-model=static"];
        let cargo = self.cargo("rustc", package);
        cargo.args(["--locked", "--"]).args(flags).run();
        let folder = self.profile.replace("dev", "debug");
        let program = work_path(&format!("rcc/{}/{folder}/{PROGRAM}", self.triple()));
        run_with_avx512(&program, &[], SECONDS).text()
    }

    fn check_suite(self, name: &str, package: &Path, arguments: &[&str]) {
        let report = self.cargo("test", package).args(arguments).run();
        let count_of = |line: &str| {
            let rest = line.strip_prefix("test result: ok. ")?;
            rest.split(' ').next()?.parse::<usize>().ok()
        };
        let passed: usize = report.lines().filter_map(count_of).sum();
        assert!(passed > 0, "{}: no test ran", self.title(name));
        println!("{}: {passed} tests pass", self.title(name));
    }
}

/// Copies a crate, with the lock file that it was published with, and adds what its tests lack.
fn copy_for_testing((name, version): Crate, scratch: &Scratch) -> PathBuf {
    let copy = scratch.path(name);
    let folders = [&crate_folder((name, version)), &copy];
    Tool::new("cp").arg("-pr").args(folders).run_silently();
    if name == "blake3" {
        let cargo = Tool::new("cargo").args(["add", "--dev", "--path"]);
        let reference = suite_path("projects/blake3-reference");
        cargo.arg(reference).directory(&copy).run();
    }
    copy
}

fn main() {
    let arguments = Arguments::parse();
    let allows = |only: &Option<String>, name| only.as_ref().is_none_or(|only| only == name);
    let builds: Vec<_> = PLATFORMS
        .into_iter()
        .flat_map(|platform| PROFILES.map(|profile| Build { platform, profile }))
        .filter(|build| allows(&arguments.target, build.platform.name))
        .filter(|build| allows(&arguments.profile, build.profile))
        .collect();
    let parts = &arguments.parts;
    let is_wanted = |name: &str| parts.is_empty() || parts.iter().any(|part| part == name);
    if is_wanted(PROGRAM) {
        builds.iter().for_each(|build| build.check_program());
    }
    let scratch = Scratch::default();
    for (pin @ (name, _), test_arguments) in SUITES {
        if is_wanted(name) {
            let package = copy_for_testing(pin, &scratch);
            for build in &builds {
                build.check_suite(name, &package, test_arguments);
            }
        }
    }
}
