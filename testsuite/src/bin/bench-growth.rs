//! Measures rcc on a tiny input beside llc, and how its time and memory grow. Arguments pick shapes
//! by name, and levels by their options; `data` picks the memory that large initialisers take.

use std::path::Path;

use rcc_testsuite::growth::{Data, FLAGS, INITIALIZERS, SHAPES, Shape};
use rcc_testsuite::{Finished, LLC, PLATFORMS, Platform, Scratch, Tool, bitcode_of, build_rcc};

const LEVELS: [&str; 3] = ["-O0", "-O2", "-optimize-ir"];
/// How many times time or memory may grow when the input grows ten times.
const MAX_GROWTH: f64 = 15.0;
/// How many times the size of the object the peak memory may be, not counting the mapped input.
const MAX_COPIES: f64 = 3.0;
const DATA: &str = "data";
const TINY: &str = "\
@text = constant [6 x i8] c\"hello\\00\"
declare i32 @puts(ptr)
define i32 @main(i32 %count) {
  %is_alone = icmp eq i32 %count, 1
  br i1 %is_alone, label %greet, label %exit
greet:
  call i32 @puts(ptr @text)
  br label %exit
exit:
  ret i32 0
}";

/// The lowest figures of several runs of the whole process.
struct Cost {
    wall_milliseconds: f64,
    cpu_milliseconds: f64,
    megabytes: f64,
}

fn main() {
    let (mut levels, wanted): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|it| LEVELS.contains(&&**it));
    let measures_all = levels.is_empty() && wanted.is_empty();
    if levels.is_empty() {
        levels = LEVELS.map(String::from).into();
    }
    let known: Vec<_> = SHAPES
        .iter()
        .map(|shape| shape.name)
        .chain([DATA])
        .collect();
    if let Some(unknown) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!(
            "There is no shape '{unknown}'. Choose from: {}",
            known.join(" ")
        );
        std::process::exit(1);
    }
    let rcc = build_rcc("release");
    if measures_all {
        print_tiny(&rcc);
    }
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|it| it == name);
    let shapes: Vec<_> = SHAPES
        .iter()
        .filter(|shape| is_wanted(shape.name))
        .collect();
    let grows_slowly = shapes.is_empty() || print_shapes(&rcc, &shapes, &levels);
    let copies_little =
        !measures_all && !wanted.iter().any(|it| it == DATA) || print_initializers(&rcc);
    std::process::exit((!(grows_slowly && copies_little)).into());
}

/// Prints the growth of each shape, and returns whether all stay within the bound.
fn print_shapes(rcc: &Path, shapes: &[&Shape], levels: &[String]) -> bool {
    println!(
        "CPU time and peak memory at the full size, each with its growth from a tenth of that"
    );
    println!(
        "{:54}{}",
        "",
        String::from_iter(levels.iter().map(|level| format!("{level:>32}")))
    );
    let rows = shapes
        .iter()
        .flat_map(|shape| PLATFORMS.map(|platform| print_growth(rcc, shape, platform, levels)));
    let most = rows.fold(0.0, f64::max);
    println!("The most growth is {most:.1} times, and the bound is {MAX_GROWTH}.\n");
    most <= MAX_GROWTH
}

/// Prints the memory for each initialiser, and returns whether all stay within the bound.
fn print_initializers(rcc: &Path) -> bool {
    println!(
        "Peak memory beyond the mapped input, over the size of the object: from text and from bitcode"
    );
    let most = INITIALIZERS
        .iter()
        .map(|data| print_copies(rcc, data))
        .fold(0.0, f64::max);
    println!("The most is {most:.2} times, and the bound is {MAX_COPIES}.");
    most <= MAX_COPIES
}

/// Prints one row, and returns its highest figure.
fn print_copies(rcc: &Path, data: &Data) -> f64 {
    const DATA_BYTES: usize = 64_000_000;
    let scratch = Scratch::default();
    let text = scratch.write("data.ll", data.module(DATA_BYTES / data.element_bytes));
    let bitcode = scratch.write("data.bc", bitcode_of(&text));
    let object = scratch.path("data.o");
    let size = |file: &Path| file.metadata().unwrap().len() as f64;
    let [from_text, from_bitcode] = [text, bitcode].map(|input| {
        let finished = Tool::new(rcc)
            .arg("-filetype=obj")
            .arg(&input)
            .output(&object)
            .measure();
        (finished.peak_bytes as f64 - size(&input)) / size(&object)
    });
    println!("{:24}{from_text:6.2}{from_bitcode:6.2}", data.name);
    from_text.max(from_bitcode)
}

fn print_tiny(rcc: &Path) {
    const RUNS: usize = 30;
    let scratch = Scratch::default();
    let input = scratch.write("tiny.ll", TINY);
    println!(
        "Wall time for a module of {} lines: rcc, llc and their ratio",
        TINY.lines().count()
    );
    for (platform, level) in PLATFORMS
        .into_iter()
        .flat_map(|platform| ["-O0", "-O2"].map(|level| (platform, level)))
    {
        let trials = [rcc, Path::new(LLC)].map(|compiler| (compiler, &*input));
        let [ours, theirs] =
            measure(trials, platform, level, RUNS).map(|cost| cost.wall_milliseconds);
        println!(
            "{:8} {level} {ours:8.2} ms {theirs:8.2} ms {:6.3}",
            platform.name,
            ours / theirs
        );
    }
    println!();
}

/// Prints one row, and returns its highest growth.
fn print_growth(rcc: &Path, shape: &Shape, platform: Platform, levels: &[String]) -> f64 {
    const RUNS: usize = 7;
    let folders = [(); 2].map(|()| Scratch::default());
    let inputs = [
        shape.write(&folders[0], platform, shape.size / 10),
        shape.write(&folders[1], platform, shape.size),
    ];
    let costs = levels.iter().map(|level| {
        measure(
            inputs.each_ref().map(|input| (rcc, &**input)),
            platform,
            level,
            RUNS,
        )
    });
    print!(
        "{:46}{:8}",
        format!("{} {}", shape.size, shape.unit),
        platform.name
    );
    let mut most = 0.0f64;
    for [small, large] in costs {
        let time = large.cpu_milliseconds / small.cpu_milliseconds;
        let memory = large.megabytes / small.megabytes;
        print!(
            "{:8.0} ms {time:4.1}x{:6.0} MB {memory:4.1}x",
            large.cpu_milliseconds, large.megabytes
        );
        most = most.max(time).max(memory);
    }
    println!();
    most
}

/// Each trial is a compiler and an input. They take turns, so that both meet the same noise.
fn measure(trials: [(&Path, &Path); 2], platform: Platform, level: &str, runs: usize) -> [Cost; 2] {
    let run = |(compiler, input): (&Path, &Path)| {
        let tool = Tool::new(compiler)
            .arg(platform.triple_option())
            .arg(level)
            .args(FLAGS)
            .arg(input);
        tool.output(&input.with_extension("o")).measure()
    };
    let rounds: Vec<_> = (0..runs).map(|_| trials.map(run)).collect();
    std::array::from_fn(|trial| {
        let least = |figure: fn(&Finished) -> f64| {
            rounds
                .iter()
                .map(|it| figure(&it[trial]))
                .fold(f64::INFINITY, f64::min)
        };
        Cost {
            wall_milliseconds: least(|run| 1e3 * run.wall_time.as_secs_f64()),
            cpu_milliseconds: least(|run| 1e3 * run.cpu_time.as_secs_f64()),
            megabytes: least(|run| run.peak_bytes as f64 / 1e6),
        }
    })
}
