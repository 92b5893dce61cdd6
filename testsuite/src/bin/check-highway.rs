//! Builds the tests of Highway, a library that is written in the intrinsics of SVE2, and runs them at
//! several vector lengths.

use std::path::{Path, PathBuf};

use clap::Parser;
use rayon::prelude::*;
use rcc_testsuite::emulator::run_with_sve;
use rcc_testsuite::packages::fetch_source;
use rcc_testsuite::{PLATFORMS, Scratch, Tool, files_in, rcc_path};

const HIGHWAY: (&str, &str) = ("highway", "1.0.3-3+deb12u1");
const GOOGLETEST: (&str, &str) = ("googletest", "1.12.1-0.2");
const SUPPORT: [&str; 5] = [
    "aligned_allocator",
    "per_target",
    "print",
    "targets",
    "tests/test_util",
];
/// This test takes a vector of one lane for a pair, and so fails with any compiler.
const LEFT_OUT: &str = "--gtest_filter=-*TestAllSumOfLanes*";
const SECONDS: u32 = 900;

/// Builds Highway's tests for SVE2 through rcc, and runs them with vectors of 128, 256 and 512 bits.
#[derive(Parser)]
#[command(name = "scripts/check-highway")]
struct Arguments {
    /// The level of optimisation
    #[arg(short = 'O', default_value = "2")]
    level: String,
    /// Use only these tests, such as `mask` for hwy/tests/mask_test.cc
    tests: Vec<String>,
}

struct Build {
    level: String,
    highway: PathBuf,
    googletest: PathBuf,
    scratch: Scratch,
}

impl Build {
    fn compile(&self, source: &Path) -> PathBuf {
        let object = self
            .scratch
            .folder()
            .join(source.file_name().unwrap())
            .with_extension("o");
        let includes = [
            &self.highway,
            &self.googletest,
            &self.googletest.join("include"),
        ];
        Tool::new(rcc_path())
            .args([
                "cc",
                "clang++-22",
                "--target=aarch64-linux-gnu",
                "-march=armv9-a+sve2-aes",
            ])
            .args([
                "-c",
                "-w",
                "-DHWY_COMPILE_ONLY_STATIC",
                &format!("-O{}", self.level),
            ])
            .args(includes.map(|folder| format!("-I{}", folder.display())))
            .arg(source)
            .output(&object)
            .run();
        object
    }

    fn check(&self, test: &Path, support: &[PathBuf]) {
        let object = self.compile(test);
        let objects = Vec::from_iter([&object].into_iter().chain(support).map(PathBuf::as_path));
        let program = PLATFORMS[1].link(&objects, &["-lstdc++"]);
        let name = test.file_stem().unwrap().display();
        for vscale in [1, 2, 4] {
            let printed = run_with_sve(&program, vscale, SECONDS).arg(LEFT_OUT).run();
            let passed = printed
                .lines()
                .filter(|it| it.contains(" OK ") && it.contains("/SVE2"));
            let count = passed.count();
            assert!(count > 0, "{name} tests nothing of SVE2:\n{printed}");
            println!("{name} at {} bits: {count} passed", 128 * vscale);
        }
    }
}

fn main() {
    let Arguments { level, tests } = Arguments::parse();
    let build = Build {
        level,
        highway: fetch_source(HIGHWAY.0, HIGHWAY.1),
        googletest: fetch_source(GOOGLETEST.0, GOOGLETEST.1).join("googletest"),
        scratch: Scratch::default(),
    };
    let mut support = Vec::from(SUPPORT.map(|name| build.highway.join(format!("hwy/{name}.cc"))));
    support.extend(["src/gtest-all.cc", "src/gtest_main.cc"].map(|it| build.googletest.join(it)));
    let support: Vec<_> = support.par_iter().map(|it| build.compile(it)).collect();
    let mut sources = files_in(&build.highway.join("hwy/tests"));
    sources.retain(|path| {
        let name = path
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .strip_suffix("_test.cc");
        name.is_some_and(|name| tests.is_empty() || tests.iter().any(|it| it == name))
    });
    assert!(!sources.is_empty(), "Highway has no such test");
    sources
        .par_iter()
        .for_each(|test| build.check(test, &support));
}
