//! Times whole builds from clean, with LLVM's back end and with rcc: Lua through make, and a Rust program through Cargo.

use std::path::Path;

use rcc_testsuite::{Finished, LIBRARIES, Scratch, Tool, build_rcc, suite_path};

const REPEATS: usize = 3;

/// Builds a project in a fresh folder, with rcc if there is one, and checks what its program prints.
type Build = fn(is_release: bool, rcc: Option<&Path>) -> Finished;

fn main() {
    let rcc = build_rcc("release");
    let cores = std::thread::available_parallelism().unwrap();
    println!("Seconds on {cores} cores, the least of {REPEATS} builds. Each cell is rcc, LLVM and their ratio.");
    println!("{:16}{:>22}{:>22}", "", "wall", "CPU");
    for (name, build) in [("C", build_lua as Build), ("Rust", build_search)] {
        for (profile, is_release) in [("debug", false), ("release", true)] {
            // Taking turns spreads any other load over both.
            let pairs = [(); REPEATS].map(|()| [Some(&*rcc), None].map(|rcc| build(is_release, rcc)));
            let cell = |time: fn(&Finished) -> std::time::Duration| {
                let [ours, theirs] =
                    [0, 1].map(|side| pairs.iter().map(|pair| time(&pair[side])).min().unwrap().as_secs_f64());
                format!("{ours:.2} {theirs:6.2} {:6.3}", ours / theirs)
            };
            println!(
                "{:16}{:>22}{:>22}",
                format!("{name} {profile}"),
                cell(|build| build.wall_time),
                cell(|build| build.cpu_time)
            );
        }
    }
}

fn build_lua(is_release: bool, rcc: Option<&Path>) -> Finished {
    let library = LIBRARIES.iter().find(|library| library.name == "lua").unwrap();
    let (scratch, (sources, flags)) = (Scratch::default(), library.sources());
    // make shares its jobserver only with recipes that start with `+`.
    let mut rules = String::from("program:\n\t$(CC) $^ -o $@ -lm\n");
    for (number, source) in sources.iter().enumerate() {
        rules += &format!("program: {number}.o\n{number}.o: {}\n\t+$(CC) $(CFLAGS) -c $< -o $@\n", source.display());
    }
    scratch.write("Makefile", rules);
    let finished = Tool::new("make")
        .arg(format!("-j{}", std::thread::available_parallelism().unwrap()))
        .arg(format!("CC={}clang-22", rcc.map_or(String::new(), |rcc| format!("{} cc ", rcc.display()))))
        .arg(format!("CFLAGS={} {}", if is_release { "-O2" } else { "-O0 -g" }, flags.join(" ")))
        .directory(scratch.folder())
        .finish();
    assert_eq!(Tool::new(scratch.path("program")).arg("1").run(), library.expected_output());
    finished
}

fn build_search(is_release: bool, rcc: Option<&Path>) -> Finished {
    let scratch = Scratch::default();
    Tool::new("cp").arg("-R").arg(suite_path("projects/search/.")).arg(scratch.folder()).run();
    Tool::new("cargo").arg("fetch").directory(scratch.folder()).run();
    let cargo = rcc.map_or_else(|| Tool::new("cargo"), |rcc| Tool::new(rcc).arg("cargo"));
    let cargo = cargo.args(["build", "--offline", "--target-dir=target"]).args(is_release.then_some("--release"));
    let finished = cargo.directory(scratch.folder()).finish();
    let program = scratch.path(if is_release { "target/release/search" } else { "target/debug/search" });
    assert_eq!(Tool::new(program).run(), "[\"one\"]\n");
    finished
}
