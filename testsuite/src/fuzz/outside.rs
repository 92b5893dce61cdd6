//! Programs from other projects' generators.

use fastrand::Rng;

use super::{Failure, Setting, pick};
use crate::{Scratch, Tool};

/// Csmith writes C programs that have no undefined behaviour and print a checksum. Some run for ever.
pub fn csmith(setting: Setting, random: &mut Rng) -> Vec<Failure> {
    let scratch = Scratch::default();
    let text = Tool::new("csmith").arg("--seed").arg(random.u32(..).to_string()).directory(scratch.folder()).run();
    let clang =
        setting.platform.front_end().args(["-I/usr/include/csmith", pick(random, &["-O0", "-O1", "-O2", "-Os"])]);
    let module = clang.arg(scratch.write("csmith.c", &text)).args(["-o", "-"]).run();
    setting.compare_with_llc(module, &[], vec![("csmith.c".into(), text)])
}

/// llvm-stress writes valid IR that cannot be run. rcc must compile it.
pub fn stress(setting: Setting, random: &mut Rng) -> Vec<Failure> {
    let scratch = Scratch::default();
    let trial = |_| {
        let (seed, size) = (random.u32(..), pick(random, &[20, 100, 400]));
        let module = Tool::new("llvm-stress-22").args([format!("-seed={seed}"), format!("-size={size}")]).run();
        let path = scratch.write("stress.ll", &module);
        let compile = |level| setting.rcc().arg(level).arg(&path).output(&scratch.path("stress.o")).outcome().err();
        let problem = ["-O0", "-O2"].into_iter().find_map(compile)?;
        Some(Failure { problem, files: vec![(format!("stress-{seed}.ll"), module.into())] })
    };
    (0..10).filter_map(trial).collect()
}
