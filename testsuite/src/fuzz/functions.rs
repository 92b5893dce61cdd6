//! Runs a batch of generated functions, built by rcc and by llc, and cuts each that differs down to its fewest steps.
//!
//! llc is often wrong about rare types. So before rcc is blamed, LLVM's constant folder works out the results too.

use std::collections::HashMap;
use std::path::PathBuf;

use fastrand::Rng;

use super::ir::{Inputs, Recipe};
use super::{Failure, Setting};
use crate::{Scratch, Tool};

const OPT: &str = "opt-22";
const BATCH: usize = 100;

/// For each function's name, the hash of its results, or what a tool said instead of compiling it.
type Outcomes = HashMap<String, Result<String, String>>;

#[derive(Clone, Copy)]
enum Build {
    Rcc(&'static str),
    Llc,
    Folded,
}

struct Batch {
    setting: Setting,
    /// Whether rcc gets the functions as LLVM's optimiser leaves them.
    is_optimized: bool,
    /// Whether rcc writes assembly text for GNU as, and not an object.
    is_text: bool,
    scratch: Scratch,
    runner: PathBuf,
}

pub fn check(setting: Setting, random: &mut Rng) -> Vec<Failure> {
    let (batch, recipes) = Batch::random(setting, random);
    let source = batch.scratch.write("runner.c", include_str!("runner.c"));
    setting.platform.gnu("gcc").args(["-c", "-fPIE"]).arg(source).output(&batch.runner).run();
    batch.faults(&recipes).into_iter().map(|fault| batch.shrink(fault)).collect()
}

/// The module that rcc gets in the trial with this seed.
pub fn generated_functions(setting: Setting, seed: u64) -> String {
    let (batch, recipes) = Batch::random(setting, &mut Rng::with_seed(seed));
    batch.module(&recipes, Build::Rcc("-O2")).unwrap()
}

impl Batch {
    fn random(setting: Setting, random: &mut Rng) -> (Self, Vec<Recipe>) {
        let (scratch, is_optimized, is_text) = (Scratch::default(), random.u32(..3) == 0, random.u32(..4) == 0);
        let batch = Self { setting, is_optimized, is_text, runner: scratch.path("runner.o"), scratch };
        (batch, (0..BATCH).map(|_| Recipe::random(random)).collect())
    }

    fn shrink(&self, fault: (Recipe, String)) -> Failure {
        let prefixes: Vec<Recipe> = (1..fault.0.steps).map(|steps| Recipe { steps, ..fault.0 }).collect();
        let shorter = prefixes.chunks(8).find_map(|chunk| self.faults(chunk).into_iter().next());
        let (recipe, problem) = shorter.unwrap_or(fault);
        let module = self.module(&[recipe], Build::Rcc("-O2")).unwrap_or_default();
        Failure { problem, files: vec![(format!("{}.ll", recipe.name()), module.into())] }
    }

    fn faults(&self, recipes: &[Recipe]) -> Vec<(Recipe, String)> {
        let actual = ["-O0", "-O2"].map(|level| (level, self.outcomes(recipes, Build::Rcc(level))));
        let expected = self.outcomes(recipes, Build::Llc);
        let unchecked = expected.values().filter(|outcome| outcome.is_err()).count();
        assert!(unchecked < BATCH / 5, "llc fails on too many functions: {expected:?}");
        let fault = |recipe: &Recipe| {
            let name = recipe.name();
            actual.iter().find_map(|(level, outcomes)| match &outcomes[&name] {
                Err(message) => self.is_valid(*recipe).then(|| format!("rcc {level} {message}")),
                ours if *ours == expected[&name] => None,
                Ok(ours) => {
                    let folded = self.outcomes(&[*recipe], Build::Folded).remove(&name)?.ok()?;
                    (*ours != folded).then(|| format!("rcc {level} gives {ours}, not {folded}"))
                }
            })
        };
        recipes.iter().filter_map(|recipe| Some((*recipe, fault(recipe)?))).collect()
    }

    /// LLVM's optimiser can crash, or write what LLVM cannot read.
    fn is_valid(&self, recipe: Recipe) -> bool {
        let read = |module| Tool::new(OPT).arg("-disable-output").arg(self.scratch.write("in.ll", module)).outcome();
        !self.is_optimized || self.module(&[recipe], Build::Rcc("-O2")).and_then(read).is_ok()
    }

    /// If a tool fails, finds the functions that make it fail.
    fn outcomes(&self, recipes: &[Recipe], build: Build) -> Outcomes {
        let message = match self.run(recipes, build) {
            Ok(outcomes) => return outcomes,
            Err(message) => message,
        };
        if let [recipe] = recipes {
            return Outcomes::from([(recipe.name(), Err(message))]);
        }
        let (named, others): (Vec<_>, Vec<_>) = recipes.iter().partition(|recipe| message.contains(&recipe.name()));
        let halves = if named.is_empty() || others.is_empty() {
            recipes.split_at(recipes.len() / 2)
        } else {
            (&*named, &*others)
        };
        [halves.0, halves.1].into_iter().flat_map(|half| self.outcomes(half, build)).collect()
    }

    fn run(&self, recipes: &[Recipe], build: Build) -> Result<Outcomes, String> {
        let module = self.scratch.write("in.ll", self.module(recipes, build)?);
        let is_text = self.is_text && matches!(build, Build::Rcc(_));
        let object = self.scratch.path(if is_text { "out.s" } else { "out.o" });
        let compiler = match build {
            Build::Rcc(level) => self.setting.rcc().arg(level).args(is_text.then_some("-filetype=asm")),
            Build::Llc => self.setting.llc().arg("-O0"),
            Build::Folded => self.setting.llc().arg("-O2"),
        };
        compiler.arg(module).output(&object).outcome()?;
        let printed = self.setting.link_and_run(&[&object, &self.runner], 90)?;
        let lines = printed.lines().filter_map(|line| line.split_once(' '));
        Ok(lines.map(|(name, hash)| (name.into(), Ok(hash.into()))).collect())
    }

    fn module(&self, recipes: &[Recipe], build: Build) -> Result<String, String> {
        let inputs = if matches!(build, Build::Folded) { Inputs::Constant } else { Inputs::Hidden };
        let text: String = recipes.iter().map(|recipe| recipe.text(self.setting.platform, inputs)).collect();
        let passes = match build {
            Build::Folded => "-passes=always-inline,function(lower-atomic),default<O3>",
            Build::Rcc(_) if self.is_optimized => "-passes=default<O2>",
            _ => return Ok(text),
        };
        let optimizer = Tool::within(OPT, 20).args(["-S", passes]).arg(self.setting.platform.triple_option());
        optimizer.arg(self.scratch.write("plain.ll", text)).outcome()
    }
}
