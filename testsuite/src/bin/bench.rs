//! Measures rcc beside llc. Arguments pick libraries by name.

use std::fs;
use std::path::Path;

use goblin::elf::Elf;
use rayon::prelude::*;
use rcc_testsuite::{Finished, LIBRARIES, LLC, Library, PLATFORMS, Platform, Scratch, Tool, build_rcc};

const REPEATS: usize = 3;
/// How many rounds a library's driver runs when it is timed.
const ROUNDS: &str = "15";
const COLUMNS: [&str; 5] = ["compile wall ms", "compile CPU ms", "peak MB", "run CPU ms", "code KB"];

/// A figure for each column. Only the host's programs have a run time.
type Figures = [Option<f64>; COLUMNS.len()];

struct Case {
    library: &'static Library,
    platform: Platform,
    level: &'static str,
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let known: Vec<_> = LIBRARIES.iter().map(|library| library.name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("There is no library '{unknown}'. Choose from: {}", known.join(" "));
        std::process::exit(1);
    }
    let libraries =
        LIBRARIES.iter().filter(|library| wanted.is_empty() || wanted.iter().any(|name| name == library.name));
    eprintln!("Building rcc and the libraries' IR, which takes some minutes the first time.");
    let rcc = build_rcc("release");
    println!("Each cell is rcc, llc and their ratio. Times are the least of {REPEATS} runs of the whole process.");
    for level in ["-O2", "-O0"] {
        let cases = libraries.clone().flat_map(|library| PLATFORMS.map(|platform| Case { library, platform, level }));
        let cases: Vec<_> = cases.collect();
        cases.par_iter().for_each(|case| drop(case.library.module(case.platform, &[level])));
        print_table(level, &cases, &rcc);
    }
}

fn print_table(level: &str, cases: &[Case], rcc: &Path) {
    print_row(&format!("\n{level:<16}"), COLUMNS.map(str::to_owned));
    let mut ratios: [Vec<f64>; COLUMNS.len()] = Default::default();
    for case in cases {
        let (ours, theirs) = (case.measure(rcc), case.measure(Path::new(LLC)));
        let cells = std::array::from_fn(|column| {
            let Some((ours, theirs)) = ours[column].zip(theirs[column]) else { return "-".to_owned() };
            ratios[column].push(ours / theirs);
            format!("{ours:.0} {theirs:6.0} {:6.3}", ours / theirs)
        });
        print_row(&format!("{} {}", case.library.name, case.platform.name), cells);
    }
    let mean = |ratios: Vec<f64>| (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    print_row("geometric mean", ratios.map(|ratios| format!("{:.3}", mean(ratios))));
}

fn print_row(title: &str, cells: [String; COLUMNS.len()]) {
    println!("{title:<16}{}", cells.map(|cell| format!("{cell:>22}")).concat());
}

fn repeat(tool: impl Fn() -> Tool) -> [Finished; REPEATS] {
    std::array::from_fn(|_| tool().finish())
}

fn least(runs: &[Finished], figure: impl Fn(&Finished) -> f64) -> Option<f64> {
    runs.iter().map(figure).reduce(f64::min)
}

impl Case {
    fn measure(&self, compiler: &Path) -> Figures {
        let Self { library, platform, level } = *self;
        let scratch = Scratch::default();
        let (module, object) = (library.module(platform, &[level]), scratch.path("module.o"));
        let flags = [level, "-relocation-model=pic", "-filetype=obj"];
        let compilations = repeat(|| Tool::new(compiler).args(flags).arg(&module).output(&object));

        let program = platform.link(&[&object], &[]);
        assert_eq!(platform.program(&program).arg("1").run(), library.expected_output(), "{}", compiler.display());
        let runs = platform.is_host().then(|| repeat(|| Tool::new(&program).arg(ROUNDS)));

        let cpu_milliseconds = |run: &Finished| 1e3 * run.cpu_time.as_secs_f64();
        [
            least(&compilations, |run| 1e3 * run.wall_time.as_secs_f64()),
            least(&compilations, cpu_milliseconds),
            least(&compilations, |run| run.peak_bytes as f64 / 1e6),
            runs.and_then(|runs| least(&runs, cpu_milliseconds)),
            Some(code_size(&object) as f64 / 1e3),
        ]
    }
}

fn code_size(object: &Path) -> u64 {
    let bytes = fs::read(object).unwrap();
    let sections = Elf::parse(&bytes).unwrap().section_headers;
    sections.iter().filter(|section| section.is_executable()).map(|section| section.sh_size).sum()
}
