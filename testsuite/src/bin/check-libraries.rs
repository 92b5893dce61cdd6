//! Builds libraries that choose their vector code at run time, with rcc and with clang, and compares
//! what the programs print.

use std::path::{Path, PathBuf};

use clap::Parser;
use rcc_testsuite::emulator::run_with_avx512;
use rcc_testsuite::{
    DISPATCHERS, Library, PLATFORMS, Platform, Scratch, Tool, assert_same_lines, rcc_path,
};

const ROUNDS: &str = "1";
const SECONDS: u32 = 900;

/// Builds libdeflate, simdjson and xxHash at plain -O2 with rcc and with clang, and runs both builds.
#[derive(Parser)]
#[command(name = "scripts/check-libraries")]
struct Arguments {
    /// Build only for this target
    #[arg(long, value_parser = PLATFORMS.map(|platform| platform.name))]
    target: Option<String>,
    /// Use only these libraries
    #[arg(value_parser = DISPATCHERS.iter().map(|(library, _)| library.name).collect::<Vec<_>>())]
    libraries: Vec<String>,
}

/// The programs that rcc and clang make. They are static, as the emulator needs.
fn build(library: &Library, platform: Platform, scratch: &Scratch) -> [PathBuf; 2] {
    let (sources, flags) = library.sources();
    let clang = match library.extension() {
        "cpp" => "clang++-22",
        _ => "clang-22",
    };
    let through_rcc = Tool::new(rcc_path()).args(["cc", clang]);
    [(through_rcc, "ours"), (Tool::new(clang), "theirs")].map(|(compiler, name)| {
        let program = scratch.path(name);
        let target = format!("--target={}-linux-gnu", platform.name);
        let compiler = compiler.args([&target, "-O2", "-static"]).args(&flags);
        compiler.args(&sources).output(&program).run();
        program
    })
}

#[track_caller]
fn output_with_avx512(program: &Path) -> String {
    run_with_avx512(program, &[ROUNDS], SECONDS).text()
}

fn check(library: &Library, avx512_lines: &[&str], platform: Platform) {
    let scratch = Scratch::default();
    let programs = build(library, platform, &scratch);
    let compare = |what: String, run: &dyn Fn(&Path) -> String| {
        let [ours, theirs] = programs.each_ref().map(|program| run(program));
        assert!(!theirs.is_empty(), "{what}: the program prints nothing");
        assert_same_lines(&ours, &theirs, &what);
        println!("{what}: {} lines agree", ours.lines().count());
        ours
    };
    let run = |program: &Path| platform.program_within(program, SECONDS).arg(ROUNDS).run();
    compare(format!("{} for {}", library.name, platform.name), &run);
    if platform.name == "x86_64" {
        let output = compare(
            format!("{} with AVX-512", library.name),
            &output_with_avx512,
        );
        for line in avx512_lines {
            assert!(output.contains(line), "the program never says `{line}`");
        }
    }
}

fn main() {
    let Arguments { target, libraries } = Arguments::parse();
    for (library, avx512_lines) in DISPATCHERS {
        for platform in PLATFORMS {
            if (libraries.is_empty() || libraries.iter().any(|name| name == library.name))
                && target.as_ref().is_none_or(|name| name == platform.name)
            {
                check(library, avx512_lines, platform);
            }
        }
    }
}
