//! Runs a batch of generated functions, built by rcc and by llc, and cuts each that differs down to
//! its fewest steps.
//!
//! LLVM is often wrong about rare types. So before rcc is blamed, the results are compared with
//! LLVM's other builds too.

use std::collections::HashMap;

use fastrand::Rng;

use super::cache::{Answer, remember};
use super::ir::{self, FunctionSpec, Inputs, Vectors};
use super::setting::Program;
use super::{Failure, Report, Setting};
use crate::{PLATFORMS, Scratch, Tool};

const OPT: &str = "opt-22";
pub(super) const RUNNER: &str = include_str!("runner.c");
const BATCH: usize = 100;

/// For each function's name, the hash of its results, or the error of the tool that failed on it.
type Outcomes = HashMap<String, Result<String, String>>;

#[derive(Clone, Copy)]
enum Build {
    Rcc(&'static str),
    Llc(Setting),
    /// A build in which LLVM's optimiser can see the inputs, and so folds the results.
    Folded,
    /// llc's build of exactly the module that rcc gets, which the optimiser may have miscompiled.
    LlcInPlaceOfRcc,
    /// The same with its scalable vectors made fixed, since llc fails on many of those.
    LlcOnFixedVectors,
}

struct Batch {
    setting: Setting,
    /// Results are the same on every target, so LLVM's builds run on the host if they can.
    reference: Setting,
    /// Whether rcc gets the functions as LLVM's optimiser leaves them.
    is_optimized: bool,
    /// Whether rcc writes assembly text for GNU as, and not an object.
    is_text: bool,
    /// Whether the functions keep out of the registers of 512 bits.
    prefers_narrow_vectors: bool,
}

enum Verdict {
    Right,
    /// LLVM gave no answer.
    Unknown,
    Wrong(&'static str, String),
}

pub fn check(setting: Setting, random: &mut Rng) -> Report {
    let (batch, specs) = plan(setting, random);
    let mut report = Report::default();
    for (verdict, spec) in batch.verdicts(&specs).into_iter().zip(specs) {
        report.checked += usize::from(!matches!(verdict, Verdict::Unknown));
        if let Some(failure) = batch.failure(spec, verdict) {
            report
                .failures
                .push(batch.shortest(spec).unwrap_or(failure));
        }
    }
    assert!(
        report.checked > BATCH * 4 / 5,
        "LLVM fails on too many functions of seed {}",
        setting.seed
    );
    report
}

/// The module that a trial gives to rcc.
pub fn generated_functions(setting: Setting) -> Vec<u8> {
    let (batch, specs) = plan(setting, &mut Rng::with_seed(setting.seed));
    batch.module(&specs, Build::Rcc("-O2")).unwrap()
}

fn plan(setting: Setting, random: &mut Rng) -> (Batch, Vec<FunctionSpec>) {
    let has_x87 = random.u32(..6) == 0 && setting.is_x86();
    let reference = if has_x87 || setting.has_intrinsics() {
        setting
    } else {
        setting.on_host()
    };
    let batch = Batch {
        setting,
        reference,
        is_optimized: random.u32(..3) == 0 && !setting.only_optimizes,
        is_text: random.u32(..4) == 0,
        prefers_narrow_vectors: setting.has_avx512
            && !setting.has_intrinsics()
            && random.u32(..4) == 0,
    };
    let vectors = Vectors {
        are_wide: setting.has_avx512,
        intrinsics_of: setting.has_intrinsics().then(|| setting.cpu()),
        vscale: setting.scalable().unwrap_or(0),
    };
    (
        batch,
        (0..BATCH)
            .map(|_| FunctionSpec::random(random, has_x87, vectors))
            .collect(),
    )
}

impl Batch {
    fn failure(&self, spec: FunctionSpec, verdict: Verdict) -> Option<Failure> {
        let Verdict::Wrong(level, problem) = verdict else {
            return None;
        };
        let module = self.module(&[spec], Build::Rcc(level)).unwrap_or_default();
        Some(Failure {
            level,
            problem,
            name: format!("{}.ll", spec.name()),
            module,
            peer: Some(RUNNER.into()),
        })
    }

    fn shortest(&self, spec: FunctionSpec) -> Option<Failure> {
        let prefixes: Vec<FunctionSpec> = (1..spec.steps)
            .map(|steps| FunctionSpec { steps, ..spec })
            .collect();
        let mut verdicts = prefixes
            .chunks(8)
            .flat_map(|chunk| chunk.iter().zip(self.verdicts(chunk)));
        verdicts.find_map(|(&prefix, verdict)| self.failure(prefix, verdict))
    }

    fn verdicts(&self, specs: &[FunctionSpec]) -> Vec<Verdict> {
        let run = |level| (level, self.outcomes(specs, Build::Rcc(level)));
        let actual = Vec::from_iter(self.setting.levels().into_iter().map(run));
        let expected = self.outcomes(specs, Build::Llc(self.reference));
        let verdict = |&spec: &FunctionSpec| {
            let name = spec.name();
            let mut verdicts = actual
                .iter()
                .map(|(level, outcomes)| match &outcomes[&name] {
                    Err(_) if !self.is_valid(spec) => Verdict::Unknown,
                    Err(message) => Verdict::Wrong(level, message.clone()),
                    ours if *ours == expected[&name] => Verdict::Right,
                    Ok(ours) => self.second_opinion(spec, level, ours),
                });
            verdicts
                .find(|verdict| !matches!(verdict, Verdict::Right))
                .unwrap_or(Verdict::Right)
        };
        specs.iter().map(verdict).collect()
    }

    /// Looks for another of LLVM's builds that agrees with rcc's.
    fn second_opinion(&self, spec: FunctionSpec, level: &'static str, ours: &str) -> Verdict {
        let mut others = Vec::new();
        let alike = self.is_optimized.then_some(Build::LlcInPlaceOfRcc);
        let fixed = alike
            .and(self.setting.scalable())
            .map(|_| Build::LlcOnFixedVectors);
        let targets = PLATFORMS.map(|platform| {
            Build::Llc(Setting {
                platform,
                has_sve: false,
                ..self.setting
            })
        });
        for build in [Build::Folded]
            .into_iter()
            .chain(alike)
            .chain(fixed)
            .chain(targets)
        {
            match self.outcomes(&[spec], build).remove(&spec.name()) {
                Some(Ok(theirs)) if theirs == ours => return Verdict::Right,
                Some(Ok(theirs)) => others.push(theirs),
                _ => {}
            }
        }
        match others.is_empty() {
            true => Verdict::Unknown,
            false => Verdict::Wrong(level, format!("gives {ours}, not {}", others.join(" or "))),
        }
    }

    /// LLVM's optimiser can crash, or write what LLVM cannot read.
    fn is_valid(&self, spec: FunctionSpec) -> bool {
        let read = |module: Vec<u8>| optimize(self.setting, "-passes=verify", &module);
        !self.is_optimized
            || self
                .module(&[spec], Build::Rcc("-O2"))
                .and_then(read)
                .is_ok()
    }

    /// If a tool fails, finds the functions that make it fail.
    fn outcomes(&self, specs: &[FunctionSpec], build: Build) -> Outcomes {
        let message = match self.run(specs, build) {
            Ok(outcomes) => return outcomes,
            Err(message) => message,
        };
        if let [spec] = specs {
            return Outcomes::from([(spec.name(), Err(message))]);
        }
        let (named, others): (Vec<_>, Vec<_>) = specs
            .iter()
            .partition(|spec| message.contains(&spec.name()));
        let halves = if named.is_empty() || others.is_empty() {
            specs.split_at(specs.len() / 2)
        } else {
            (&*named, &*others)
        };
        [halves.0, halves.1]
            .into_iter()
            .flat_map(|half| self.outcomes(half, build))
            .collect()
    }

    fn run(&self, specs: &[FunctionSpec], build: Build) -> Result<Outcomes, String> {
        let program = Program {
            module: &self.module(specs, build)?,
            peer: Some(RUNNER),
            milliseconds: 90_000,
        };
        let printed = match build {
            Build::Rcc(level) => self.setting.run_by_rcc(level, self.is_text, program),
            Build::Llc(setting) => setting.run_by_llc("-O0", program),
            Build::LlcInPlaceOfRcc => self.setting.run_by_llc("-O0", program),
            Build::LlcOnFixedVectors => self.reference.run_by_llc("-O0", program),
            Build::Folded => self.reference.run_by_llc("-O2", program),
        };
        let printed = String::from_utf8_lossy(&printed?).into_owned();
        let lines = printed.lines().filter_map(|line| line.split_once(' '));
        Ok(lines
            .map(|(name, hash)| (name.into(), Ok(hash.into())))
            .collect())
    }

    fn module(&self, specs: &[FunctionSpec], build: Build) -> Answer {
        let is_for_rcc = matches!(build, Build::Rcc(_) | Build::LlcInPlaceOfRcc);
        let assembly_target = is_for_rcc.then_some(self.setting.platform.name);
        let text = |inputs| {
            let module = ir::module(specs, inputs, assembly_target);
            let module = match self.setting.scalable() {
                Some(vscale) if is_for_rcc => ir::as_scalable(&module, vscale),
                Some(vscale) => ir::as_fixed(&ir::as_scalable(&module, vscale), vscale),
                None if self.prefers_narrow_vectors => ir::with_narrow_vectors(&module),
                None => module,
            };
            module.into_bytes()
        };
        match build {
            Build::Folded => {
                let passes = "-passes=always-inline,function(lower-atomic),default<O3>";
                optimize(self.reference, passes, &text(Inputs::Constant))
            }
            Build::LlcOnFixedVectors => {
                let module =
                    String::from_utf8(self.module(specs, Build::LlcInPlaceOfRcc)?).unwrap();
                Ok(ir::as_fixed(&module, specs[0].vectors.vscale).into_bytes())
            }
            Build::Rcc(_) | Build::LlcInPlaceOfRcc if self.is_optimized => {
                optimize(self.setting, "-passes=default<O2>", &text(Inputs::Hidden))
            }
            _ => Ok(text(Inputs::Hidden)),
        }
    }
}

fn optimize(setting: Setting, passes: &str, module: &[u8]) -> Answer {
    remember((OPT, setting.platform.name, passes, module), || {
        let scratch = Scratch::default();
        let optimizer = Tool::within(OPT, 60).arg(setting.platform.triple_option());
        optimizer
            .args(["-S", passes, "-disable-symbolication"])
            .stdin(&scratch.write("in.ll", module))
            .outcome()
    })
}
