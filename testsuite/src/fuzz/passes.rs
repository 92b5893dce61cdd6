//! Modules after random short sequences of LLVM's passes.
//!
//! The usual pipelines end by tidying up, so they hide many shapes of valid IR that other front
//! ends and pipelines do send. Each trial takes one module and tries several sequences on it. rcc
//! must compile what comes out at both levels, and a program must still print what it printed
//! before.

use std::fs;

use fastrand::Rng;

use super::cache::{Answer, remember};
use super::functions::RUNNER;
use super::ir::{self, FunctionSpec, Inputs};
use super::setting::Program;
use super::{Failure, Report, Setting, pick};
use crate::{LIBRARIES, LLC, Scratch, Tool, files_in, flags_in, suite_path};

const SEQUENCES_PER_MODULE: usize = 12;
const MAX_PASSES: usize = 5;
const FUNCTIONS_PER_MODULE: usize = 4;
/// Larger C files of the libraries would take most of the time.
const MAX_SOURCE_BYTES: u64 = 24_000;
/// With these flags, clang writes the IR that it would hand to its optimiser.
const UNOPTIMIZED: [&str; 4] = ["-c", "-O2", "-Xclang", "-disable-llvm-passes"];

#[rustfmt::skip]
const MODULE_PASSES: &[&str] = &[
    "called-value-propagation", "cgscc(argpromotion)", "cgscc(function-attrs)", "cgscc(inline)", "cgscc(inline)",
    "constmerge", "deadargelim", "debugify", "default<O1>", "globalopt", "hotcoldsplit", "inferattrs", "ipsccp",
    "iroutliner", "mergefunc", "partial-inliner", "rel-lookup-table-converter",
];

#[rustfmt::skip]
const FUNCTION_PASSES: &[&str] = &[
    "adce", "aggressive-instcombine", "bdce", "break-crit-edges", "callsite-splitting", "consthoist",
    "constraint-elimination", "correlated-propagation", "dfa-jump-threading", "div-rem-pairs", "dse", "early-cse<memssa>",
    "expand-memcmp", "expand-reductions", "fix-irreducible", "flatten-cfg", "float2int", "gvn", "gvn-hoist", "gvn-sink",
    "instcombine<no-verify-fixpoint>", "instcombine<no-verify-fixpoint>", "instsimplify", "irce", "jump-threading",
    "lcssa", "load-store-vectorizer", "loop(indvars)", "loop(loop-deletion)", "loop(loop-idiom)", "loop(loop-reduce)",
    "loop(loop-rotate)", "loop-mssa(licm)", "loop-mssa(simple-loop-unswitch<nontrivial>)", "loop-simplify",
    "loop-unroll<O3>", "loop-vectorize", "loop-versioning", "lower-constant-intrinsics", "lower-expect", "lower-switch",
    "mem2reg", "memcpyopt", "mergeicmps", "mergereturn", "mldst-motion", "nary-reassociate", "newgvn",
    "partially-inline-libcalls", "reassociate", "reg2mem", "scalarize-masked-mem-intrin", "scalarizer", "sccp",
    "separate-const-offset-from-gep", "simplifycfg", "simplifycfg<hoist-common-insts;sink-common-insts;switch-to-lookup>",
    "sink", "slp-vectorizer", "slsr", "speculative-execution", "sroa", "tailcallelim", "tailcallelim", "vector-combine",
];

/// A module on which no pass has run.
struct Original {
    module: Vec<u8>,
    peer: Option<String>,
    /// What it prints, unless it is only a part of a program.
    printed: Option<Vec<u8>>,
}

pub fn check(setting: Setting, random: &mut Rng) -> Report {
    let original = match random.u32(..3) {
        0 => generated_functions(setting, random),
        1 => test_program(setting, random),
        _ => library_file(setting, random),
    };
    let mut report = Report::default();
    for index in 0..SEQUENCES_PER_MODULE {
        let passes = sequence(random);
        let (form, extension) = pick(random, &[("-S", "ll"), ("-f", "bc")]);
        let level_to_run = pick(random, &setting.levels());
        // LLVM's passes themselves crash on some modules.
        let Ok(module) = optimize(setting, &passes, form, &original.module) else {
            continue;
        };
        let Some(outcome) = check_module(setting, &original, &module, level_to_run) else {
            continue;
        };
        report.checked += 1;
        if let Err((level, problem)) = outcome {
            let problem = format!("{problem}\nafter opt -passes='{passes}'");
            let name = format!("passes-{index}.{extension}");
            report.failures.push(Failure {
                level,
                problem,
                name,
                module,
                peer: original.peer.clone(),
            });
        }
    }
    report
}

/// Most passes find little to do while all variables are in memory, so most sequences start by
/// changing that.
fn sequence(random: &mut Rng) -> String {
    let mut passes = vec!["always-inline".to_owned()];
    if random.u32(..4) != 0 {
        passes.push("function(sroa)".into());
    }
    passes.extend(
        (0..random.usize(1..=MAX_PASSES)).map(|_| match random.u32(..5) {
            0 => pick(random, MODULE_PASSES).to_owned(),
            _ => format!("function({})", pick(random, FUNCTION_PASSES)),
        }),
    );
    passes.join(",")
}

fn optimize(setting: Setting, passes: &str, form: &str, module: &[u8]) -> Answer {
    remember(("opt", setting.platform.name, passes, form, module), || {
        let scratch = Scratch::default();
        let opt = Tool::within("opt-22", 20).args([
            &setting.platform.triple_option(),
            form,
            "-disable-symbolication",
        ]);
        opt.arg(format!("-passes={passes}"))
            .stdin(&scratch.write("in", module))
            .outcome()
    })
}

/// Checks rcc on a module. Returns `None` if llc fails on it too, or if the passes have changed
/// what it does.
fn check_module(
    setting: Setting,
    original: &Original,
    module: &[u8],
    level_to_run: &'static str,
) -> Option<Result<(), (&'static str, String)>> {
    let scratch = Scratch::default();
    let path = scratch.write("module", module);
    let compile = |compiler: Tool| {
        compiler
            .arg(&path)
            .output(&scratch.path("module.o"))
            .outcome()
    };
    let is_run = |level| original.printed.is_some() && level == level_to_run;
    for level in setting.levels().into_iter().filter(|&level| !is_run(level)) {
        if let Err(problem) = compile(setting.rcc(level)) {
            compile(
                Tool::within(LLC, 60).args([&setting.platform.triple_option(), "-filetype=obj"]),
            )
            .ok()?;
            return Some(Err((level, problem)));
        }
    }
    let Some(expected) = &original.printed else {
        return Some(Ok(()));
    };
    let program = program(module, original.peer.as_deref());
    let problem = match setting.run_by_rcc(level_to_run, false, program) {
        Ok(printed) if printed == *expected => return Some(Ok(())),
        Ok(printed) => format!(
            "prints {}, not {}",
            printed.escape_ascii(),
            expected.escape_ascii()
        ),
        Err(problem) => problem,
    };
    let is_intact = ["-O0", "-O2"]
        .iter()
        .all(|level| setting.run_by_llc(level, program).as_ref() == Ok(expected));
    is_intact.then_some(Err((level_to_run, problem)))
}

fn program<'a>(module: &'a [u8], peer: Option<&'a str>) -> Program<'a> {
    Program {
        module,
        peer,
        milliseconds: 30_000,
    }
}

/// The module is run only if llc and rcc agree on what it prints. Other tests look into the cases
/// where they do not.
fn runnable(setting: Setting, module: Vec<u8>, peer: Option<String>) -> Original {
    let program = program(&module, peer.as_deref());
    let printed = setting.run_by_llc("-O0", program).ok();
    let printed =
        printed.filter(|theirs| setting.run_by_rcc("-O0", false, program).as_ref() == Ok(theirs));
    Original {
        module,
        peer,
        printed,
    }
}

fn generated_functions(setting: Setting, random: &mut Rng) -> Original {
    let specs: Vec<_> = (0..FUNCTIONS_PER_MODULE)
        .map(|_| FunctionSpec::random(random, false, Default::default()))
        .collect();
    let module = ir::module(&specs, Inputs::Hidden, Some(setting.platform.name));
    runnable(setting, module.into_bytes(), Some(RUNNER.into()))
}

/// Picks a test program in C or C++. Coroutines are left out, since they need passes of their own
/// before code can be generated.
fn test_program(setting: Setting, random: &mut Rng) -> Original {
    let mut sources = files_in(&suite_path("programs"));
    sources.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        matches!(name.split_once('.'), Some((stem, "c" | "cpp")) if !stem.starts_with("coroutines"))
    });
    let source = &sources[random.usize(..sources.len())];
    let flags = ["cflags", setting.platform.name]
        .into_iter()
        .flat_map(|label| flags_in(source, label));
    let module = front_end(setting, source, flags.collect(), random);
    runnable(
        setting,
        module,
        fs::read_to_string(source.with_extension("peer.c")).ok(),
    )
}

fn library_file(setting: Setting, random: &mut Rng) -> Original {
    let (mut files, flags) = LIBRARIES[random.usize(..LIBRARIES.len())].sources();
    files.retain(|file| file.metadata().unwrap().len() <= MAX_SOURCE_BYTES);
    let module = front_end(setting, &files[random.usize(..files.len())], flags, random);
    Original {
        module,
        peer: None,
        printed: None,
    }
}

fn front_end(
    setting: Setting,
    source: &std::path::Path,
    mut flags: Vec<String>,
    random: &mut Rng,
) -> Vec<u8> {
    flags.push(pick(random, &["-g", "-g0"]).into());
    let compile = || {
        let clang = setting
            .platform
            .clang()
            .args(["-emit-llvm", "-w", "-fPIE", "-o", "-"])
            .args(UNOPTIMIZED);
        clang.args(&flags).arg(source).outcome()
    };
    remember(
        (
            "clang",
            setting.platform.name,
            &flags,
            fs::read(source).unwrap(),
        ),
        compile,
    )
    .unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A misspelt pass would only lower the number of modules that are checked.
    #[test]
    fn opt_knows_every_pass() {
        let function_passes = FUNCTION_PASSES
            .iter()
            .map(|pass| format!("function({pass})"));
        let all: Vec<_> = MODULE_PASSES
            .iter()
            .map(|&pass| pass.to_owned())
            .chain(function_passes)
            .collect();
        Tool::new("opt-22")
            .arg(format!("-passes={}", all.join(",")))
            .args(["-mtriple=x86_64", "-disable-output"])
            .run();
    }
}
