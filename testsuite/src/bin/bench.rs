//! Measures rcc beside llc. Arguments pick libraries by name.

use std::fs;
use std::path::Path;

use goblin::elf::{Elf, SectionHeader};
use rayon::prelude::*;
use rcc_testsuite::{
    BENCHMARKS, Finished, LIBRARIES, LLC, Library, PLATFORMS, Platform, Scratch, Tool, build_rcc,
};

const REPEATS: usize = 3;
/// How many rounds a library's driver runs when it is timed.
const ROUNDS: &str = "15";
const COLUMNS: usize = 5;

/// A figure for each column. Only the host's programs have a run time.
type Figures = [Option<f64>; COLUMNS];

struct Table {
    /// The flags for the front end. The first is the level, which the back end gets too.
    flags: &'static [&'static str],
    /// The only platform that has these flags.
    only: Option<&'static str>,
    columns: [&'static str; COLUMNS],
    /// The figures of an object and its program, which follow those of its compilation.
    measure: fn(&Case, &Path, &Path) -> [Option<f64>; 2],
}

const CODE_COLUMNS: [&str; COLUMNS] = [
    "compile wall ms",
    "compile CPU ms",
    "peak MB",
    "run CPU ms",
    "code KB",
];
const DEBUG_COLUMNS: [&str; COLUMNS] = [
    CODE_COLUMNS[0],
    CODE_COLUMNS[1],
    CODE_COLUMNS[2],
    "coverage %",
    "debug KB",
];
const TABLES: [Table; 4] = [
    Table {
        flags: &["-O2"],
        only: None,
        columns: CODE_COLUMNS,
        measure: Case::measure_code,
    },
    Table {
        flags: &["-O3", "-march=x86-64-v3"],
        only: Some("x86_64"),
        columns: CODE_COLUMNS,
        measure: Case::measure_code,
    },
    Table {
        flags: &["-O0"],
        only: None,
        columns: CODE_COLUMNS,
        measure: Case::measure_code,
    },
    Table {
        flags: &["-O2", "-g"],
        only: None,
        columns: DEBUG_COLUMNS,
        measure: Case::measure_debug,
    },
];

struct Case {
    library: &'static Library,
    platform: Platform,
    table: &'static Table,
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let all = LIBRARIES.iter().chain(BENCHMARKS);
    let known: Vec<_> = all.clone().map(|library| library.name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!(
            "There is no library '{unknown}'. Choose from: {}",
            known.join(" ")
        );
        std::process::exit(1);
    }
    let libraries =
        all.filter(|library| wanted.is_empty() || wanted.iter().any(|name| name == library.name));
    eprintln!("Building rcc and the libraries' IR, which takes some minutes the first time.");
    let rcc = build_rcc("release");
    println!(
        "Each cell is rcc, llc and their ratio. Times are the least of {REPEATS} runs of the whole process."
    );
    for table in &TABLES {
        let cases = libraries.clone().flat_map(|library| {
            PLATFORMS.map(|platform| Case {
                library,
                platform,
                table,
            })
        });
        let cases: Vec<_> = cases
            .filter(|case| table.only.is_none_or(|name| name == case.platform.name))
            .collect();
        cases.par_iter().for_each(|case| {
            case.library.module(case.platform, table.flags);
        });
        print_table(table, &cases, &rcc);
    }
}

fn print_table(table: &Table, cases: &[Case], rcc: &Path) {
    print_row(
        &format!("\n{:<16}", table.flags.join(" ")),
        table.columns.map(str::to_owned),
    );
    let mut ratios: [Vec<f64>; COLUMNS] = Default::default();
    for case in cases {
        let [(ours, output), (theirs, expected)] =
            [rcc, Path::new(LLC)].map(|compiler| case.measure(compiler));
        assert_eq!(
            output, expected,
            "rcc's and llc's builds of {} disagree",
            case.library.name
        );
        let cells = std::array::from_fn(|column| {
            let Some((ours, theirs)) = ours[column].zip(theirs[column]) else {
                return "-".to_owned();
            };
            ratios[column].push(ours / theirs);
            format!("{ours:.0} {theirs:6.0} {:6.3}", ours / theirs)
        });
        print_row(
            &format!("{} {}", case.library.name, case.platform.name),
            cells,
        );
    }
    let mean = |ratios: Vec<f64>| {
        (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
    };
    print_row(
        "geometric mean",
        ratios.map(|ratios| format!("{:.3}", mean(ratios))),
    );
}

fn print_row(title: &str, cells: [String; COLUMNS]) {
    println!(
        "{title:<16}{}",
        cells.map(|cell| format!("{cell:>22}")).concat()
    );
}

fn repeat(tool: impl Fn() -> Tool) -> [Finished; REPEATS] {
    std::array::from_fn(|_| tool().measure())
}

fn least(runs: &[Finished], figure: impl Fn(&Finished) -> f64) -> Option<f64> {
    runs.iter().map(figure).reduce(f64::min)
}

fn cpu_milliseconds(run: &Finished) -> f64 {
    1e3 * run.cpu_time.as_secs_f64()
}

impl Case {
    /// Returns the figures, and what the program prints.
    fn measure(&self, compiler: &Path) -> (Figures, String) {
        let Self {
            library,
            platform,
            table,
        } = *self;
        let scratch = Scratch::default();
        let module = library.module(platform, table.flags);
        let object = scratch.path("module.o");
        let flags = [table.flags[0], "-relocation-model=pic", "-filetype=obj"];
        let compilations = repeat(|| Tool::new(compiler).args(flags).arg(&module).output(&object));
        let program = platform.link(&[&object], &[]);
        let [quality, size] = (table.measure)(self, &object, &program);
        let figures = [
            least(&compilations, |run| 1e3 * run.wall_time.as_secs_f64()),
            least(&compilations, cpu_milliseconds),
            least(&compilations, |run| run.peak_bytes as f64 / 1e6),
            quality,
            size,
        ];
        (figures, platform.program(&program).arg("1").run())
    }

    fn measure_code(&self, object: &Path, program: &Path) -> [Option<f64>; 2] {
        let runs = self
            .platform
            .is_host()
            .then(|| repeat(|| Tool::new(program).arg(ROUNDS)));
        let size = kilobytes(object, |section, _| section.is_executable());
        [
            runs.and_then(|runs| least(&runs, cpu_milliseconds)),
            Some(size),
        ]
    }

    fn measure_debug(&self, object: &Path, _program: &Path) -> [Option<f64>; 2] {
        let statistics = Tool::new("llvm-dwarfdump-22")
            .arg("--statistics")
            .arg(object)
            .run();
        let bytes_in_scope = |which: &str| {
            let (_, rest) = statistics.split_once(&format!(
                "sum_all_variables(#bytes in parent scope{which})\": "
            ))?;
            rest.split(',').next()?.parse::<f64>().ok()
        };
        let coverage = bytes_in_scope(" covered by DW_AT_location").zip(bytes_in_scope(""));
        let (covered, all) = coverage.expect("the statistics count bytes in scopes");
        [
            Some(100.0 * covered / all),
            Some(kilobytes(object, |_, name| name.starts_with(".debug_"))),
        ]
    }
}

/// The total size of the sections that `counts` accepts.
fn kilobytes(object: &Path, counts: impl Fn(&SectionHeader, &str) -> bool) -> f64 {
    let bytes = fs::read(object).unwrap();
    let elf = Elf::parse(&bytes).unwrap();
    let sections = elf
        .section_headers
        .iter()
        .filter(|it| counts(it, &elf.shdr_strtab[it.sh_name]));
    sections.map(|section| section.sh_size).sum::<u64>() as f64 / 1e3
}
