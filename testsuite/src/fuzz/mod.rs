//! Differential tests on random programs. A kind and a seed fix a trial completely.

mod functions;
mod ir;
mod mutations;
mod outside;
mod signatures;

use std::fmt;
use std::path::Path;

use fastrand::Rng;
pub use functions::generated_functions;

use crate::{LLC, Platform, Scratch, Tool};

/// Enough to meet every relocation model, and the three levels of x86-64.
pub const SEEDS_IN_TESTS: u64 = 3;

/// How `Tool::outcome` reports that `timeout` ended a program.
const TIMED_OUT: &str = "ended with Some(124)";

/// One way to make and check random programs.
pub struct Fuzzer {
    pub name: &'static str,
    check: fn(Setting, &mut Rng) -> Vec<Failure>,
}

pub const FUZZERS: &[Fuzzer] = &[
    Fuzzer { name: "functions", check: functions::check },
    Fuzzer { name: "signatures", check: signatures::check },
    Fuzzer { name: "csmith", check: outside::csmith },
    Fuzzer { name: "stress", check: outside::stress },
    Fuzzer { name: "mutations", check: mutations::check },
];

pub struct Failure {
    pub problem: String,
    /// The names and contents of the inputs that show it.
    pub files: Vec<(String, Vec<u8>)>,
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
    relocation_model: &'static str,
}

impl Setting {
    pub fn new(platform: Platform, seed: u64) -> Self {
        let cpus: &[_] = if platform.name == "x86_64" {
            &["x86-64", "x86-64-v2", "x86-64-v3", "sandybridge", "core2"]
        } else {
            &["generic"]
        };
        Self { platform, cpu: cpus[seed as usize % cpus.len()], relocation_model: ["pic", "static"][seed as usize % 2] }
    }

    fn rcc(self) -> Tool {
        self.platform.rcc().args(["-j1", "-filetype=obj"]).args(self.options())
    }

    pub fn options(self) -> Vec<String> {
        vec![format!("-mcpu={}", self.cpu), format!("-relocation-model={}", self.relocation_model)]
    }

    /// With the baseline processor and the main selector, where llc is best tested.
    fn llc(self) -> Tool {
        Tool::within(LLC, 20).arg(self.platform.triple_option()).args(["-global-isel=0", "-fast-isel=0"]).args([
            "-relocation-model=pic",
            "-filetype=obj",
            "-disable-symbolication",
        ])
    }

    /// Checks that a whole program prints what llc's build prints, unless that runs too long to be of use.
    fn compare_with_llc(self, module: String, peers: &[&Path], sources: Vec<(String, String)>) -> Vec<Failure> {
        let scratch = Scratch::default();
        let (path, object) = (scratch.write("program.ll", &module), scratch.path("program.o"));
        let output_of = |compiler: Tool, seconds| {
            compiler.arg(&path).output(&object).outcome()?;
            self.link_and_run(&[&[&*object], peers].concat(), seconds)
        };
        let expected = match output_of(self.llc().arg("-O1"), 1) {
            Err(message) if message.starts_with(TIMED_OUT) => return Vec::new(),
            outcome => outcome.expect("llc's build must work"),
        };
        let problem = ["-O0", "-O2"].into_iter().find_map(|level| match output_of(self.rcc().arg(level), 30) {
            Ok(printed) => (printed != expected).then(|| format!("rcc {level} prints {printed:?}, not {expected:?}")),
            Err(message) => Some(format!("rcc {level} {message}")),
        });
        let files = [("program.ll".into(), module)]
            .into_iter()
            .chain(sources)
            .map(|(name, text)| (name, text.into()))
            .collect();
        problem.map(|problem| Failure { problem, files }).into_iter().collect()
    }

    fn link_and_run(self, objects: &[&Path], seconds: u32) -> Result<String, String> {
        let program = objects[0].with_extension("linked");
        let kind = if self.relocation_model == "static" { "-no-pie" } else { "-pie" };
        self.platform.gnu("gcc").arg(kind).args(objects).args(["-lm", "-latomic"]).output(&program).outcome()?;
        self.platform.program_within(&program, seconds).outcome()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "-march={} -mcpu={} -relocation-model={}", self.platform.march, self.cpu, self.relocation_model)
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
