//! Runs a batch of generated functions, built by rcc and by llc, and cuts each that differs down to its fewest steps.

use std::collections::HashMap;
use std::path::PathBuf;

use fastrand::Rng;

use super::ir::Recipe;
use super::{Failure, Setting};
use crate::{LLC, Scratch, Tool};

const BATCH: usize = 100;

/// For each function's name, the hash of its results, or what the compiler said instead of compiling it.
type Outcomes = HashMap<String, Result<String, String>>;

struct Bench {
    setting: Setting,
    scratch: Scratch,
    runner: PathBuf,
}

pub fn check(setting: Setting, random: &mut Rng) -> Vec<Failure> {
    let scratch = Scratch::default();
    let (source, runner) = (scratch.write("runner.c", include_str!("runner.c")), scratch.path("runner.o"));
    setting.platform.gnu("gcc").args(["-c", "-fPIE"]).arg(source).output(&runner).run();
    let bench = Bench { setting, scratch, runner };
    let recipes: Vec<Recipe> = (0..BATCH).map(|_| Recipe::random(random)).collect();
    bench.faults(&recipes).into_iter().map(|fault| bench.shrink(fault)).collect()
}

impl Bench {
    fn shrink(&self, fault: (Recipe, String)) -> Failure {
        let prefixes: Vec<Recipe> = (1..fault.0.steps).map(|steps| Recipe { steps, ..fault.0 }).collect();
        let shorter = prefixes.chunks(8).find_map(|chunk| self.faults(chunk).into_iter().next());
        let (recipe, problem) = shorter.unwrap_or(fault);
        Failure { problem, files: vec![(format!("{}.ll", recipe.name()), recipe.text(self.setting.platform))] }
    }

    /// llc is sometimes wrong about rare types, so rcc is blamed only where llc's two levels agree.
    fn faults(&self, recipes: &[Recipe]) -> Vec<(Recipe, String)> {
        let rcc = |level| self.outcomes(recipes, &|| self.setting.rcc().arg(level));
        let llc = |recipes, level| self.outcomes(recipes, &|| self.setting.llc().arg(level));
        let (actual, expected) = (["-O0", "-O2"].map(|level| (level, rcc(level))), llc(recipes, "-O0"));
        let fault = |recipe: &Recipe| {
            let name = recipe.name();
            actual.iter().find_map(|(level, outcomes)| match (&outcomes[&name], &expected[&name]) {
                (Err(message), _) => Some(format!("rcc {level}: {message}")),
                (Ok(ours), Ok(theirs)) if ours != theirs => {
                    let second_opinion = self.outcomes(&[*recipe], &|| self.setting.llc().arg("-O2"));
                    (second_opinion[&name] == expected[&name]).then(|| format!("rcc {level}: {ours}, {LLC}: {theirs}"))
                }
                _ => None,
            })
        };
        recipes.iter().filter_map(|recipe| Some((*recipe, fault(recipe)?))).collect()
    }

    fn outcomes(&self, recipes: &[Recipe], compiler: &dyn Fn() -> Tool) -> Outcomes {
        let message = match self.run(recipes, compiler()) {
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
        [halves.0, halves.1].into_iter().flat_map(|half| self.outcomes(half, compiler)).collect()
    }

    fn run(&self, recipes: &[Recipe], compiler: Tool) -> Result<Outcomes, String> {
        let text: String = recipes.iter().map(|recipe| recipe.text(self.setting.platform)).collect();
        let object = self.scratch.path("functions.o");
        compiler.arg(self.scratch.write("functions.ll", text)).output(&object).outcome()?;
        let printed = self.setting.link_and_run(&[&object, &self.runner])?;
        let lines = printed.lines().filter_map(|line| line.split_once(' '));
        Ok(lines.map(|(name, hash)| (name.into(), Ok(hash.into()))).collect())
    }
}
