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
use crate::Platform;

/// Enough to meet every relocation model, and the three levels of x86-64.
pub const SEEDS_IN_TESTS: u64 = 3;

/// `-O2` with the optimiser.
pub const WITH_OPTIMIZER: &str = "-optimize-ir";
const LEVELS: [&str; 3] = ["-O0", "-O2", WITH_OPTIMIZER];

/// One way to make and check random programs.
pub struct Fuzzer {
    pub name: &'static str,
    check: fn(Setting, &mut Rng) -> Report,
    has_avx512: bool,
    has_sve: bool,
}

pub const FUZZERS: &[Fuzzer] = &[
    Fuzzer::new("assembly", assembly::check),
    Fuzzer::new("functions", functions::check),
    Fuzzer {
        has_avx512: true,
        ..Fuzzer::new("avx512", functions::check)
    },
    Fuzzer {
        has_sve: true,
        ..Fuzzer::new("sve", functions::check)
    },
    Fuzzer::new("passes", passes::check),
    Fuzzer::new("signatures", signatures::check),
    Fuzzer {
        has_sve: true,
        ..Fuzzer::new("sve-signatures", signatures::check)
    },
    Fuzzer::new("csmith", outside::csmith),
    Fuzzer::new("stress", outside::stress),
    Fuzzer::new("mutations", mutations::check),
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
    const fn new(name: &'static str, check: fn(Setting, &mut Rng) -> Report) -> Self {
        Self {
            name,
            check,
            has_avx512: false,
            has_sve: false,
        }
    }

    pub fn suits(&self, platform: Platform) -> bool {
        match platform.name {
            "x86_64" => !self.has_sve,
            _ => !self.has_avx512,
        }
    }

    pub fn setting(&self, platform: Platform, seed: u64) -> Setting {
        Setting {
            platform,
            seed,
            has_avx512: self.has_avx512,
            has_sve: self.has_sve,
            only_optimizes: false,
        }
    }

    pub fn trial(&self, setting: Setting) -> Report {
        (self.check)(setting, &mut Rng::with_seed(setting.seed))
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
