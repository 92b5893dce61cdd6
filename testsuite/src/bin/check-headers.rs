//! Compares rcc with llc on calls of all that clang's vendor headers define.

use std::process::ExitCode;

use clap::Parser;
use rcc_testsuite::headers::HEADERS;

/// Calls every function and macro of the vendor headers, and compares rcc's build with llc's.
#[derive(Parser)]
#[command(name = "scripts/check-headers")]
struct Arguments {
    /// Use only these sets of headers
    #[arg(value_parser = HEADERS.iter().map(|headers| headers.name).collect::<Vec<_>>())]
    sets: Vec<String>,
}

fn main() -> ExitCode {
    let names = Arguments::parse().sets;
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let mut has_passed = true;
    for headers in HEADERS.iter().filter(|headers| is_wanted(headers.name)) {
        let report = headers.check(1);
        for fault in &report.faults {
            println!("FAIL {fault}");
        }
        println!(
            "{}: {} functions and {} macros, {} names left out; {} calls, {} only compiled; {} faults",
            headers.name,
            report.functions,
            report.macros,
            report.left_out,
            report.calls,
            report.only_compiled,
            report.faults.len()
        );
        has_passed &= report.calls > 0 && report.faults.is_empty();
    }
    match has_passed {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    }
}
