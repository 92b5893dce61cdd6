//! Each kernel must compute what it does in llc's build, for each processor.

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use rcc_testsuite::{PLATFORMS, Platform, Scratch, kernels};

const ROUNDS: u32 = 2;

fn main() {
    let mut trials = Vec::new();
    for source in kernels::sources() {
        for (target, processor) in kernels::PROCESSORS {
            let platform = PLATFORMS.into_iter().find(|it| it.name == target).unwrap();
            let name = format!("{}::{processor}", source.file_name().unwrap().display());
            let source = source.clone();
            trials.push(Trial::test(name, move || {
                check(&source, platform, processor)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(source: &Path, platform: Platform, processor: &str) -> Result<(), Failed> {
    let scratch = Scratch::default();
    let module = kernels::module_of(source, platform, processor, &scratch);
    let programs = kernels::programs_of(&module, platform, platform.rcc());
    let [ours, theirs] = programs.map(|program| kernels::run(&program, platform, ROUNDS));
    assert!(!ours.is_empty() && ours.len() == theirs.len());
    let differing = ours
        .iter()
        .zip(&theirs)
        .filter(|(ours, theirs)| ours.digest != theirs.digest);
    match differing
        .map(|(ours, _)| ours.name.as_str())
        .collect::<Vec<_>>()[..]
    {
        [] => Ok(()),
        ref names => Err(format!("these differ: {}", names.join(", ")).into()),
    }
}
