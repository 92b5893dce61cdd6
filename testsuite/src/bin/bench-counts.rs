//! Counts what each stage of rcc does for one instruction of IR. Unlike times, these counts are the
//! same on a busy machine. Arguments pick libraries by name.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use rayon::prelude::*;
use rcc_testsuite::{LIBRARIES, Library, PLATFORMS, Platform, Scratch, Tool, build_rcc};

const LEVELS: [&[&str]; 3] = [&["-O0"], &["-O2"], &["-O2", "-g"]];

/// A stage's name, the parts of the paths of its sources, and the most instructions that it may take
/// at each level. The first that matches a source has it.
const STAGES: [(&str, &str, [u32; 3]); 9] = [
    ("read", "driver/reader/ ir/src/verify/", [1580, 1940, 4520]),
    ("debug", "src/debug/ src/dwarf/", [10, 10, 3080]),
    (
        "legalize",
        "/legalize/ /lower/ /abi/ /simplify/ /strength_reduction/",
        [100, 1080, 1090],
    ),
    (
        "select",
        "/select/ /direct/ /patterns.rs",
        [920, 1090, 1130],
    ),
    (
        "optimize",
        "codegen/src/optimize/ /analysis/structure /analysis/loops",
        [10, 1430, 1430],
    ),
    (
        "allocate",
        "/allocate/ /analysis/intervals",
        [10, 3170, 3170],
    ),
    (
        "lay out",
        "/layout/ /frame /peephole/ /guard",
        [200, 720, 730],
    ),
    ("emit", "/emit/ objwriter/", [350, 410, 670]),
    ("shared", "/", [350, 1050, 1600]),
];
const SHARED: usize = STAGES.len() - 1;

/// The caches that callgrind simulates are the same on every machine.
const SIMULATION: &str = "--tool=callgrind --cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=1048576,16,64 \
    --compress-strings=no --compress-pos=no";
const PAGE_BYTES: f64 = 4096.0;

/// Instructions, and misses of the first and of the last cache.
type Costs = [f64; 3];

struct Counts {
    stages: [Costs; STAGES.len()],
    pages: f64,
}

fn stage_of(source: &str) -> usize {
    let is_library = source.starts_with("/rustc/") || source.contains("/registry/");
    let has = |(_, parts, _): &(_, &str, _)| parts.split(' ').any(|part| source.contains(part));
    STAGES
        .iter()
        .position(has)
        .filter(|_| !is_library)
        .unwrap_or(SHARED)
}

/// Shared code that is inlined counts for the stage whose code comes before it.
fn costs_in(profile: &str) -> [Costs; STAGES.len()] {
    let mut costs = [Costs::default(); STAGES.len()];
    let (mut of_file, mut stage) = (SHARED, SHARED);
    let mut lines = profile.lines();
    while let Some(line) = lines.next() {
        match line.split_once('=') {
            Some(("fl", source)) => of_file = stage_of(source),
            Some(("fn", _)) => stage = of_file,
            Some(("fi" | "fe", source)) if stage_of(source) != SHARED => stage = stage_of(source),
            // The next line repeats what the callee took.
            Some(("calls", _)) => _ = lines.next(),
            None if line.starts_with(|it: char| it.is_ascii_digit()) => {
                // After the line come the accesses, then the misses of each cache, three kinds of each.
                let events: Vec<f64> = line.split(' ').map(|it| it.parse().unwrap()).collect();
                let sum = |start, count| events.iter().skip(start).take(count).sum::<f64>();
                let found = [sum(1, 1), sum(4, 3), sum(7, 3)];
                (0..)
                    .zip(found)
                    .for_each(|(kind, count)| costs[stage][kind] += count);
            }
            _ => {}
        }
    }
    costs
}

fn count_instructions(module: &Path) -> usize {
    let is_instruction = |line: &&str| {
        let rest = line.strip_prefix("  ");
        rest.is_some_and(|it| {
            it.starts_with(|first: char| first == '%' || first.is_ascii_lowercase())
        })
    };
    fs::read_to_string(module)
        .unwrap()
        .lines()
        .filter(is_instruction)
        .count()
}

fn measure(rcc: &Path, library: &Library, platform: Platform, flags: &[&str]) -> Counts {
    let scratch = Scratch::default();
    let module = library.module(platform, flags);
    let compile = |compiler: Tool| {
        let compiler = compiler.args([flags[0], "-j1", "-relocation-model=pic", "-filetype=obj"]);
        compiler
            .arg(&module)
            .output(&scratch.path("out.o"))
            .measure()
    };
    let profile = scratch.path("profile");
    let callgrind = Tool::new("valgrind").args(SIMULATION.split_whitespace());
    compile(
        callgrind
            .arg(format!("--callgrind-out-file={}", profile.display()))
            .arg(rcc),
    );
    let size = count_instructions(&module) as f64;
    let costs = costs_in(&fs::read_to_string(profile).unwrap());
    Counts {
        stages: costs.map(|stage| stage.map(|count| count / size)),
        pages: compile(Tool::new(rcc)).peak_bytes as f64 / PAGE_BYTES / size,
    }
}

/// Prints the means of one level, and returns whether each stage keeps to its budget.
fn report(level: usize, all: &[Counts]) -> bool {
    let mean =
        |figure: &dyn Fn(&Counts) -> f64| all.iter().map(figure).sum::<f64>() / all.len() as f64;
    println!(
        "\n{:<10} instructions  budget  L1 misses  L2 misses",
        LEVELS[level].join(" ")
    );
    let mut is_within = true;
    for (position, (name, _, budgets)) in STAGES.iter().enumerate() {
        let [instructions, first, last] =
            [0, 1, 2].map(|kind| mean(&|it| it.stages[position][kind]));
        let budget = budgets[level];
        let mark = if instructions > budget.into() {
            "  over"
        } else {
            ""
        };
        println!("{name:<10} {instructions:12.0} {budget:7} {first:10.2} {last:10.2}{mark}");
        is_within &= mark.is_empty();
    }
    let total = mean(&|it| it.stages.iter().map(|stage| stage[0]).sum());
    println!(
        "{:<10} {total:12.0}, and {:.3} pages at the peak",
        "all",
        mean(&|it| it.pages)
    );
    is_within
}

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let libraries = LIBRARIES
        .iter()
        .filter(|it| wanted.is_empty() || wanted.iter().any(|name| name == it.name));
    let cases: Vec<_> = libraries
        .flat_map(|library| PLATFORMS.map(|it| (library, it)))
        .collect();
    assert!(!cases.is_empty(), "there is no such library");
    let rcc = build_rcc("counts");
    println!(
        "Each figure is for one instruction of IR, in the mean over the libraries and both targets."
    );
    let mut is_within = true;
    for (level, flags) in LEVELS.iter().enumerate() {
        let each = cases
            .par_iter()
            .map(|&(library, platform)| measure(&rcc, library, platform, flags));
        is_within &= report(level, &each.collect::<Vec<_>>());
    }
    // The budgets are for the mean over all libraries.
    ExitCode::from(u8::from(!is_within && wanted.is_empty()))
}
