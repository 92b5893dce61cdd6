//! The programs that other suites run must reach nearly every pattern.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;
use rcc_codegen::Definition;
use rcc_testsuite::fuzz::{self, FUZZERS, Fuzzer};
use rcc_testsuite::{
    PLATFORMS, Platform, Scratch, files_in, intrinsics, kernels, module_of_program, rcc,
    suite_path, variants, vectors,
};

const MIN_PERCENTAGE: usize = 95;

/// Each group of modules, with the options that its suite gives it.
fn inputs(
    platform: Platform,
    definition: &Definition,
    scratch: &Scratch,
) -> Vec<(Vec<PathBuf>, Vec<String>)> {
    let mut sources = files_in(&suite_path("programs"));
    sources.retain(|path| !path.to_str().unwrap().contains(".peer."));
    sources.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension != "expected")
    });
    let programs = sources
        .par_iter()
        .map(|source| module_of_program(source, platform, "-O2", scratch))
        .collect();
    let patterns = definition.patterns;
    let vendor = scratch.write(
        "intrinsics.ll",
        intrinsics::generate(patterns, &intrinsics::cases(patterns)),
    );
    let mut groups = vec![(programs, Vec::new()), (vec![vendor], Vec::new())];
    if platform.name == "x86_64" {
        let checked = suite_path("quality/x86_64/avx512.ll");
        groups.push((vec![checked], vec!["-mcpu=x86-64-v4".into()]));
    } else {
        let forms = suite_path("tests/driver/sve-forms.c");
        groups.push((
            vec![module_of_program(&forms, platform, "-O2", scratch)],
            Vec::new(),
        ));
    }
    for (_, processor) in kernels::PROCESSORS
        .into_iter()
        .filter(|it| it.0 == platform.name)
    {
        let mut sources = kernels::sources();
        sources.retain(|path| path.extension().is_some_and(|it| it == "c"));
        let modules = sources
            .par_iter()
            .map(|source| kernels::module_of(source, platform, processor, scratch));
        groups.push((modules.collect(), Vec::new()));
    }
    let operations = [128, 256]
        .into_iter()
        .flat_map(vectors::all)
        .collect::<Vec<_>>();
    let operations = scratch.write("vectors.ll", vectors::module_of(&operations));
    let processors: &[_] = if platform.name == "x86_64" {
        &["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
    } else {
        &["generic"]
    };
    for processor in processors {
        groups.push((vec![operations.clone()], vec![format!("-mcpu={processor}")]));
    }
    let varied = variants::PROGRAMS.map(|name| {
        module_of_program(&suite_path("programs").join(name), platform, "-O2", scratch)
    });
    for (_, options) in variants::of(platform) {
        groups.push((
            varied.to_vec(),
            options.split(' ').map(String::from).collect(),
        ));
    }
    let generates = |fuzzer: &&Fuzzer| ["functions", "avx512", "sve"].contains(&fuzzer.name);
    for fuzzer in FUZZERS
        .iter()
        .filter(generates)
        .filter(|it| it.suits(platform))
    {
        for seed in 0..fuzz::SEEDS_IN_TESTS {
            let setting = fuzzer.setting(platform, seed);
            let name = format!("{}{seed}.ll", fuzzer.name);
            let module = scratch.write(&name, fuzz::generated_functions(setting));
            groups.push((vec![module], setting.options()));
        }
    }
    groups
}

fn check(platform: Platform, definition: &Definition) {
    let scratch = Scratch::default();
    let mut missed = None::<BTreeSet<String>>;
    let mut total = 0;
    for (modules, options) in inputs(platform, definition, &scratch) {
        let compiler = rcc()
            .args([
                &platform.triple_option(),
                "-filetype=null",
                "-isel-coverage",
            ])
            .args(options);
        let report = compiler.args(modules).finish().stderr;
        let lines = report
            .lines()
            .filter_map(|line| line.strip_suffix(": never fired"));
        missed = Some(
            lines
                .map(String::from)
                .filter(|line| missed.as_ref().is_none_or(|it| it.contains(line)))
                .collect(),
        );
        total = report
            .lines()
            .last()
            .unwrap()
            .split(' ')
            .nth(2)
            .unwrap()
            .parse()
            .unwrap();
    }
    let missed = missed.unwrap();
    assert!(
        100 * (total - missed.len()) >= MIN_PERCENTAGE * total,
        "of {total} patterns, none reach {missed:#?}"
    );
}

#[test]
fn the_tests_reach_the_patterns_of_x86_64() {
    check(PLATFORMS[0], &rcc_x86_64::DEFINITION);
}

#[test]
fn the_tests_reach_the_patterns_of_aarch64() {
    check(PLATFORMS[1], &rcc_aarch64::DEFINITION);
}
