//! Times builds with LLVM's back end and with rcc: Lua through make and a Rust program through
//! Cargo, both from clean, and that Rust program again after an edit of one line. Arguments pick
//! rows by a part of their names.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rcc_testsuite::{Finished, LIBRARIES, Scratch, Tool, build_rcc, suite_path};

const CLEAN_BUILDS: usize = 3;
const EDITS: usize = 15;
/// Only LLVM's assembler has this directive, so rcc refuses the codegen unit that the edits change.
const REFUSED_FUNCTION: &str =
    r#"#[unsafe(no_mangle)] fn odd() { unsafe { std::arch::asm!(".cv_file 1 \"a\"") } }"#;

/// Runs pairs of builds, the first of each with rcc. Taking turns spreads any other load over both.
type Measure = fn(rcc: &Path) -> Vec<[Finished; 2]>;

const OWN_OPTIMIZER: &str = "RCC_OPTIMIZE_IR";

const ROWS: [(&str, Measure); 8] = [
    ("C debug", |rcc| {
        from_clean(rcc, |rcc| build_lua("-O0 -g", rcc, "0"))
    }),
    ("C release", |rcc| {
        from_clean(rcc, |rcc| build_lua("-O2", rcc, "0"))
    }),
    ("C release, own optimiser", |rcc| {
        from_clean(rcc, |rcc| build_lua("-O2", rcc, "1"))
    }),
    ("Rust debug", |rcc| {
        from_clean(rcc, |rcc| Search::new(rcc).build("dev", "one"))
    }),
    ("Rust release", |rcc| {
        from_clean(rcc, |rcc| Search::new(rcc).build("release", "one"))
    }),
    ("Rust release, own optimiser", |rcc| {
        from_clean(rcc, |rcc| {
            Search {
                own_optimizer: "1",
                ..Search::new(rcc)
            }
            .build("release", "one")
        })
    }),
    ("Rust edit", |rcc| after_edits(rcc, false)),
    ("Rust edit, falling back", |rcc| after_edits(rcc, true)),
];

fn main() {
    let filters: Vec<_> = std::env::args().skip(1).collect();
    let rcc = build_rcc("release");
    let cores = std::thread::available_parallelism().unwrap();
    println!(
        "Seconds on {cores} cores: the least of {CLEAN_BUILDS} builds from clean, or of {EDITS} edits."
    );
    println!("Each cell is rcc, LLVM and their ratio.");
    println!("{:28}{:>24}{:>24}", "", "wall", "CPU");
    let is_wanted =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    for (name, measure) in ROWS.into_iter().filter(|(name, _)| is_wanted(name)) {
        let pairs = measure(&rcc);
        let cell = |time: fn(&Finished) -> Duration| {
            let [ours, theirs] = [0, 1].map(|side| {
                pairs
                    .iter()
                    .map(|pair| time(&pair[side]))
                    .min()
                    .unwrap()
                    .as_secs_f64()
            });
            format!("{ours:.3} {theirs:7.3} {:6.3}", ours / theirs)
        };
        println!(
            "{name:28}{:>24}{:>24}",
            cell(|build| build.wall_time),
            cell(|build| build.cpu_time)
        );
    }
}

fn from_clean(rcc: &Path, build: fn(Option<&Path>) -> Finished) -> Vec<[Finished; 2]> {
    (0..CLEAN_BUILDS)
        .map(|_| [Some(rcc), None].map(build))
        .collect()
}

fn build_lua(level: &str, rcc: Option<&Path>, own_optimizer: &str) -> Finished {
    let library = LIBRARIES
        .iter()
        .find(|library| library.name == "lua")
        .unwrap();
    let scratch = Scratch::default();
    let (sources, flags) = library.sources();
    // make shares its jobserver only with recipes that start with `+`.
    let mut rules = String::from("program:\n\t$(CC) $^ -o $@ -lm\n");
    for (number, source) in sources.iter().enumerate() {
        rules += &format!(
            "program: {number}.o\n{number}.o: {}\n\t+$(CC) $(CFLAGS) -c $< -o $@\n",
            source.display()
        );
    }
    scratch.write("Makefile", rules);
    let finished = Tool::new("make")
        .arg(format!(
            "-j{}",
            std::thread::available_parallelism().unwrap()
        ))
        .arg(format!(
            "CC={}clang-22",
            rcc.map_or(String::new(), |rcc| format!("{} cc ", rcc.display()))
        ))
        .arg(format!("CFLAGS={level} {}", flags.join(" ")))
        .variable(OWN_OPTIMIZER, own_optimizer)
        .directory(scratch.folder())
        .finish();
    assert_eq!(
        Tool::new(scratch.path("program")).arg("1").run(),
        library.expected_output()
    );
    finished
}

fn after_edits(rcc: &Path, falls_back: bool) -> Vec<[Finished; 2]> {
    let projects = [Some(rcc), None].map(|rcc| Search {
        falls_back,
        ..Search::new(rcc)
    });
    for project in projects.iter() {
        project.build("dev", "one");
    }
    let edit = |number| {
        projects
            .each_ref()
            .map(|project| project.build("dev", &format!("edit{number}")))
    };
    (0..EDITS).map(edit).collect()
}

/// A copy of the Rust project.
struct Search<'a> {
    scratch: Scratch,
    rcc: Option<&'a Path>,
    falls_back: bool,
    own_optimizer: &'a str,
}

impl<'a> Search<'a> {
    fn new(rcc: Option<&'a Path>) -> Self {
        let scratch = Scratch::default();
        Tool::new("cp")
            .arg("-R")
            .arg(suite_path("projects/search/."))
            .arg(scratch.folder())
            .run();
        Tool::new("cargo")
            .arg("fetch")
            .directory(scratch.folder())
            .run();
        Self {
            scratch,
            rcc,
            falls_back: false,
            own_optimizer: "0",
        }
    }

    /// Puts `word` in the line of `main` that has the data, builds the program, and checks that it
    /// prints the word.
    fn build(&self, profile: &str, word: &str) -> Finished {
        let source = fs::read_to_string(suite_path("projects/search/src/main.rs")).unwrap();
        let addition = if self.falls_back {
            REFUSED_FUNCTION
        } else {
            ""
        };
        self.scratch.write(
            "src/main.rs",
            source.replace("\"one\"", &format!("\"{word}\"")) + addition,
        );

        let mut cargo = Tool::new("cargo").args([
            "build",
            "--offline",
            "--target-dir=target",
            "--profile",
            profile,
        ]);
        cargo = cargo
            .variable(OWN_OPTIMIZER, self.own_optimizer)
            .variable("RUSTC_WRAPPER", self.rcc.unwrap_or("".as_ref()))
            .directory(self.scratch.folder());
        let finished = if self.falls_back {
            cargo.with_fallback()
        } else {
            cargo
        }
        .finish();
        let expected_fallbacks = usize::from(self.falls_back && self.rcc.is_some());
        assert_eq!(
            finished.stderr.matches("falling back").count(),
            expected_fallbacks,
            "{}",
            finished.stderr
        );

        let folder = if profile == "dev" { "debug" } else { profile };
        assert_eq!(
            Tool::new(self.scratch.path(&format!("target/{folder}/search"))).run(),
            format!("[\"{word}\"]\n")
        );
        finished
    }
}
