//! Times the kernels on this machine, in rcc's build and in llc's. Arguments pick kernels by a part
//! of their names; without any, the slowest are listed.

use std::path::Path;

use rcc_testsuite::{Platform, Scratch, Tool, build_rcc, kernels};

const ROUNDS: u32 = 100;
/// The two builds run in turns this often, and the least time of each counts.
const REPEATS: usize = 15;
const SLOWEST: usize = 8;

fn main() {
    let filters: Vec<_> = std::env::args().skip(1).collect();
    let rcc = build_rcc("release");
    let host = Platform::host();
    println!("The time of rcc's build over llc's: the least of {REPEATS} runs of {ROUNDS} rounds.");
    for (_, processor) in kernels::PROCESSORS
        .into_iter()
        .filter(|it| it.0 == host.name)
    {
        let sources = kernels::sources();
        let mut ratios: Vec<_> = sources
            .iter()
            .flat_map(|source| measure(source, processor, &rcc))
            .collect();
        ratios.sort_by(|first, second| second.1.total_cmp(&first.1));
        let mean = (ratios.iter().map(|it| it.1.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let median = ratios[ratios.len() / 2].1;
        println!(
            "\n{processor}, {} kernels: geometric mean {mean:.3}, median {median:.3}",
            ratios.len()
        );
        match filters.is_empty() {
            true => ratios.truncate(SLOWEST),
            false => ratios.retain(|(name, _)| filters.iter().any(|it| name.contains(it))),
        }
        for (name, ratio) in ratios {
            println!("    {name:40}{ratio:6.2}");
        }
    }
}

/// The name and the ratio of each kernel of a program.
fn measure(source: &Path, processor: &str, rcc: &Path) -> Vec<(String, f64)> {
    let host = Platform::host();
    let scratch = Scratch::default();
    let module = kernels::module_of(source, host, processor, &scratch);
    let programs = kernels::programs_of(&module, host, Tool::new(rcc));
    let run_both = |_| {
        programs
            .each_ref()
            .map(|program| kernels::run(program, host, ROUNDS))
    };
    let runs: Vec<_> = (0..REPEATS).map(run_both).collect();
    let ratio = |(index, report): (usize, &kernels::Report)| {
        let times = |side: usize| runs.iter().map(move |run| run[side][index].nanoseconds);
        let [ours, theirs] = [0, 1].map(|side| times(side).fold(f64::INFINITY, f64::min));
        (
            format!("{} {}", source.file_stem().unwrap().display(), report.name),
            ours / theirs,
        )
    };
    runs[0][0].iter().enumerate().map(ratio).collect()
}
