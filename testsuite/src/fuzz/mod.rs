//! Differential tests on random programs. A kind and a seed fix a trial completely.

mod assembly;
mod cache;
mod functions;
mod ir;
mod mutations;
mod outside;
mod passes;
mod setting;
pub mod shrink;
mod signatures;

use fastrand::Rng;

pub use self::assembly::describe_object;
pub use self::cache::remember_in;
pub use self::functions::generated_functions;
pub use self::setting::Setting;

/// Enough to meet every relocation model, and the three levels of x86-64.
pub const SEEDS_IN_TESTS: u64 = 3;

const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// One way to make and check random programs.
pub struct Fuzzer {
    pub name: &'static str,
    check: fn(Setting, &mut Rng) -> Report,
}

pub const FUZZERS: &[Fuzzer] = &[
    Fuzzer {
        name: "assembly",
        check: assembly::check,
    },
    Fuzzer {
        name: "functions",
        check: functions::check,
    },
    Fuzzer {
        name: "passes",
        check: passes::check,
    },
    Fuzzer {
        name: "signatures",
        check: signatures::check,
    },
    Fuzzer {
        name: "csmith",
        check: outside::csmith,
    },
    Fuzzer {
        name: "stress",
        check: outside::stress,
    },
    Fuzzer {
        name: "mutations",
        check: mutations::check,
    },
];

/// The result of one trial.
#[derive(Default)]
pub struct Report {
    /// How many programs, functions or signatures were checked.
    pub checked: usize,
    pub failures: Vec<Failure>,
}

pub struct Failure {
    pub level: &'static str,
    pub problem: String,
    /// A file name for the module.
    pub name: String,
    pub module: Vec<u8>,
    /// The C source of the rest of the program, for gcc.
    pub peer: Option<String>,
}

impl Fuzzer {
    pub fn trial(&self, setting: Setting) -> Report {
        (self.check)(setting, &mut Rng::with_seed(setting.seed))
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
