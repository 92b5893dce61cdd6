//! Differential tests on random programs. A kind and a seed fix a trial completely.

mod functions;
mod ir;

use std::fmt;
use std::path::Path;

use fastrand::Rng;

use crate::{LLC, Platform, Tool};

/// One way to make and check random programs.
pub struct Fuzzer {
    pub name: &'static str,
    check: fn(Setting, &mut Rng) -> Vec<Failure>,
}

pub const FUZZERS: &[Fuzzer] = &[Fuzzer { name: "functions", check: functions::check }];

pub struct Failure {
    pub problem: String,
    /// The names and contents of the inputs that show it.
    pub files: Vec<(String, String)>,
}

impl Fuzzer {
    pub fn trial(&self, setting: Setting, seed: u64) -> Vec<Failure> {
        (self.check)(setting, &mut Rng::with_seed(seed))
    }
}

/// What a trial compiles for.
#[derive(Clone, Copy)]
pub struct Setting {
    platform: Platform,
    cpu: &'static str,
}

impl Setting {
    pub fn new(platform: Platform, seed: u64) -> Self {
        let cpus: &[_] = if platform.name == "x86_64" { &["x86-64", "x86-64-v2", "x86-64-v3"] } else { &["generic"] };
        Self { platform, cpu: cpus[seed as usize % cpus.len()] }
    }

    fn rcc(self) -> Tool {
        self.platform.rcc().args(["-j1", "-filetype=obj"]).arg(format!("-mcpu={}", self.cpu))
    }

    /// For the baseline processor, where llc is best tested.
    fn llc(self) -> Tool {
        Tool::limited(LLC).arg(self.platform.triple_option()).args([
            "-relocation-model=pic",
            "-filetype=obj",
            "-disable-symbolication",
        ])
    }

    fn link_and_run(self, objects: &[&Path]) -> Result<String, String> {
        let program = objects[0].with_extension("linked");
        self.platform.gnu("gcc").args(objects).args(["-lm", "-latomic"]).output(&program).outcome()?;
        self.platform.program(&program).outcome()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "-march={} -mcpu={}", self.platform.march, self.cpu)
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
