//! Programs from other projects' generators.

use fastrand::Rng;

use super::cache::remember;
use super::setting::{Program, TIMED_OUT};
use super::{Failure, Report, Setting, pick};
use crate::{Scratch, Tool};

/// Nearly every Csmith program that ends at all does so at once.
const TIME_LIMIT_MILLISECONDS: u32 = 300;
const STRESS_MODULES: usize = 10;

/// Csmith writes C programs that have no undefined behaviour and print a checksum, the same on
/// every target.
pub fn csmith(setting: Setting, random: &mut Rng) -> Report {
    let options = [
        "--seed",
        &random.u32(..).to_string(),
        "--max-funcs",
        pick(random, &["2", "3", "4", "10"]),
    ];
    // Csmith leaves a file in its folder.
    let generate = || {
        Tool::new("csmith")
            .args(options)
            .directory(Scratch::default().folder())
            .outcome()
    };
    let source = String::from_utf8(remember(("csmith", options), generate).unwrap()).unwrap();
    let level = pick(random, &["-O0", "-O1", "-O2", "-O3", "-Os"]);
    let debug = if random.u32(..8) == 0 { "-g" } else { "-g0" };
    let (form, name) = if random.u32(..4) == 0 {
        ("-S", "csmith.ll")
    } else {
        ("-c", "csmith.bc")
    };
    let passes: &[_] = if random.u32(..3) == 0 || setting.only_optimizes {
        &["-Xclang", "-disable-llvm-passes"]
    } else {
        &[]
    };
    let module_for = |setting: Setting| {
        let cpu = format!(
            "-m{}={}",
            if setting.is_x86() { "arch" } else { "cpu" },
            setting.cpu()
        );
        // Some programs never end, and clang would otherwise take their loops to be unreachable.
        let flags = [
            "-I/usr/include/csmith",
            "-fno-finite-loops",
            level,
            debug,
            form,
            &cpu,
        ];
        setting.front_end(&source, &[&flags, passes].concat())
    };
    let native = module_for(setting.on_host());
    let program = Program {
        module: &native,
        peer: None,
        milliseconds: TIME_LIMIT_MILLISECONDS,
    };
    let checksum = match setting.on_host().run_by_llc("-O0", program) {
        Err(message) if message.starts_with(TIMED_OUT) => return Report::default(),
        answer => answer.expect("llc's build must work"),
    };
    let module = if setting.platform.is_host() {
        native
    } else {
        module_for(setting)
    };
    Report {
        checked: 1,
        failures: setting.compare_with_llc(name, module, None, &checksum),
    }
}

/// llvm-stress writes valid IR that cannot be run. rcc must compile it.
pub fn stress(setting: Setting, random: &mut Rng) -> Report {
    let scratch = Scratch::default();
    let trial = |_| {
        let seed = random.u32(..);
        let size = pick(random, &[20, 100, 400]);
        let options = [format!("-seed={seed}"), format!("-size={size}")];
        let module = remember(("stress", &options), || {
            Tool::new("llvm-stress-22").args(&options).outcome()
        })
        .unwrap();
        let path = scratch.write("stress.ll", &module);
        let object = scratch.path("stress.o");
        let compile = |level| {
            Some((
                level,
                setting
                    .rcc(level)
                    .arg(&path)
                    .output(&object)
                    .outcome()
                    .err()?,
            ))
        };
        let (level, problem) = setting.levels().into_iter().find_map(compile)?;
        Some(Failure {
            level,
            problem,
            name: format!("stress-{seed}.ll"),
            module,
            peer: None,
        })
    };
    Report {
        checked: STRESS_MODULES,
        failures: (0..STRESS_MODULES).filter_map(trial).collect(),
    }
}
