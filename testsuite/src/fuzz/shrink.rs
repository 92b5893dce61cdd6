//! Cuts a failing module down with llvm-reduce.
//!
//! llvm-reduce does not keep a program well defined. So wrong code counts only while llc's builds
//! at two levels agree with each other, and the result still deserves a look before rcc is blamed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::setting::Program;
use super::{Setting, WITH_OPTIMIZER};
use crate::{Scratch, Tool, rcc_path};

const WRONG_CODE: &str = "wrong code";

/// These passes of llvm-reduce introduce poison, or change what the other side of a call expects.
const UNSOUND_PASSES: &str = "operands-poison,operands-nan,operands-to-args,instructions-to-return,\
    arguments-to-return,arguments,attributes,global-initializers,global-objects,global-values,target-features-attr";

/// How rcc fails on a module, in words that stay the same while it shrinks.
pub fn symptom(
    setting: Setting,
    level: &str,
    module: &Path,
    peer: Option<&Path>,
) -> Option<String> {
    if let Err(message) = setting
        .rcc(level)
        .arg(module)
        .args(["-o", "/dev/null"])
        .outcome()
    {
        let line = message.lines().next().unwrap_or_default();
        let cause = line
            .rsplit_once("': ")
            .or(line.split_once("error: "))
            .map_or(line, |(_, cause)| cause);
        return Some(
            cause
                .chars()
                .filter(|letter| !letter.is_ascii_digit())
                .take(30)
                .collect(),
        );
    }
    let module = fs::read(module).unwrap();
    let peer = peer.map(|path| fs::read_to_string(path).unwrap());
    let program = Program {
        module: &module,
        peer: peer.as_deref(),
        milliseconds: 2000,
    };
    let expected = setting
        .run_by_llc("-O0", program)
        .ok()
        .filter(|printed| !printed.ends_with(b" crashed\n"))?;
    let differs = setting.run_by_rcc(level, false, program).as_ref() != Ok(&expected);
    (differs && setting.run_by_llc("-O2", program) == Ok(expected)).then(|| WRONG_CODE.into())
}

/// The first step of the optimiser after which a module fails, as rcc names it. Gives None if it
/// fails without any optional step, or does not fail.
pub fn guilty_step(setting: Setting, module: &Path, peer: Option<&Path>) -> Option<String> {
    let level = |steps| format!("{WITH_OPTIMIZER} -opt-bisect-limit={steps}");
    let steps = first_failing(|steps| symptom(setting, &level(steps), module, peer).is_some())?;
    let mut rcc = setting
        .rcc(&level(steps))
        .arg(module)
        .args(["-o", "/dev/null"]);
    let printed = rcc.attempt().stderr;
    printed
        .lines()
        .find(|line| line.starts_with("step "))
        .map(String::from)
}

fn first_failing(fails: impl Fn(u32) -> bool) -> Option<u32> {
    let mut good = Some(0).filter(|&none| !fails(none))?;
    let mut bad = [1 << 10, 1 << 16, u32::MAX]
        .into_iter()
        .find(|&it| fails(it))?;
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *if fails(middle) { &mut bad } else { &mut good } = middle;
    }
    Some(bad)
}

/// Runs llvm-reduce, and returns the smallest module that it found in time. `judge` is a command
/// that succeeds if the module named last has the symptom in the variable `SYMPTOM`.
pub fn reduce(module: &Path, symptom: &str, judge: &[String], seconds: u32) -> Option<PathBuf> {
    let scratch = Scratch::default();
    let reduced = module.with_extension("reduced.ll");
    let command = shlex::try_join(judge.iter().map(String::as_str)).unwrap();
    let script = scratch.write("judge", format!("#!/bin/sh\nexec {command} \"$1\"\n"));
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let skipped = (symptom == WRONG_CODE).then(|| format!("--skip-delta-passes={UNSOUND_PASSES}"));
    let reducer = Tool::within("llvm-reduce-22", seconds)
        .arg("--test")
        .arg(script)
        .args(skipped)
        .arg(module);
    reducer
        .output(&reduced)
        .variable("SYMPTOM", symptom)
        .variable("RCC", rcc_path())
        .attempt();
    reduced.exists().then_some(reduced)
}

#[cfg(test)]
mod tests {
    use super::first_failing;

    #[test]
    fn bisection_finds_the_first_step_that_fails() {
        for guilty in [1, 2, 1024, 1025, 70_000] {
            assert_eq!(first_failing(|steps| steps >= guilty), Some(guilty));
        }
        assert_eq!(first_failing(|_| true), None);
        assert_eq!(first_failing(|_| false), None);
    }
}
