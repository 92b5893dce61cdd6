//! Compares rcc with GNU as on the hand-written assembly of Debian's source packages.

use std::process::ExitCode;

use clap::Parser;
use rcc_testsuite::packages::{Machine, PACKAGES};

/// Assembles real projects with rcc and with GNU as, and compares the objects.
#[derive(Parser)]
#[command(name = "scripts/check-assembler")]
struct Arguments {
    /// Use only the code for this machine
    #[arg(long)]
    machine: Option<Machine>,
    /// Say why each refused file was refused
    #[arg(long)]
    verbose: bool,
    /// Use only these packages
    #[arg(value_parser = PACKAGES.iter().map(|package| package.name).collect::<Vec<_>>())]
    packages: Vec<String>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let names = &arguments.packages;
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let mut has_passed = true;
    for package in PACKAGES.iter().filter(|package| is_wanted(package.name)) {
        let machines = package.machines.iter().copied();
        for machine in machines.filter(|&it| arguments.machine.is_none_or(|only| only == it)) {
            let report = package.compare(machine);
            for refusal in report.refusals.iter().filter(|_| arguments.verbose) {
                println!("refused: {refusal}");
            }
            for difference in &report.differences {
                println!("FAIL {difference}");
            }
            println!(
                "{} for {}: {} compared, {} differ; {} refused by the preprocessor or GNU as",
                package.name,
                machine.name(),
                report.compared,
                report.differences.len(),
                report.refusals.len()
            );
            has_passed &= report.compared > 0 && report.differences.is_empty();
        }
    }
    match has_passed {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    }
}
