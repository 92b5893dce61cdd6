//! Runs modules of generated functions on edge values, with `tests/intrinsics/runner.c`.
//!
//! A module lists its functions in `trials`. Each reads its operands from one buffer and writes to
//! another, and the runner prints a line with its name and a hash of all that it wrote.

use std::path::{Path, PathBuf};

use crate::emulator::{run_with_avx512, run_with_sve};
use crate::{LLC, Platform, Scratch, Tool, suite_path};

/// Where the operands that hold no NaN start in the input.
pub const FINITE_START: usize = 1024;
/// Where the memory that pointers lead to starts in the output.
pub const MEMORY_START: usize = 128;

const EMULATOR_SECONDS: u32 = 600;

/// What the functions need beyond the usual emulator or host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Avx512,
    /// Vectors of 256 bits, the least that every instruction of SVE accepts.
    Sve,
}

pub struct Runner {
    platform: Platform,
    needs: Needs,
    object: PathBuf,
}

impl Runner {
    pub fn new(platform: Platform, needs: Needs, scratch: &Scratch) -> Self {
        let object = scratch.path("runner.o");
        let gcc = platform.gnu("gcc").args(["-O2", "-c"]);
        gcc.arg(suite_path("tests/intrinsics/runner.c"))
            .output(&object)
            .run();
        Self {
            platform,
            needs,
            object,
        }
    }

    /// What the runner prints for an object or for assembly text.
    pub fn output_of(&self, compiled: &Path) -> String {
        let inputs = [compiled, &self.object];
        if self.needs == Needs::Avx512 {
            let linked = self.platform.link(&inputs, &["-static"]);
            let finished = run_with_avx512(&linked, &[], EMULATOR_SECONDS);
            let printed = String::from_utf8(finished.stdout).unwrap();
            let last = printed.lines().last();
            assert_eq!(finished.code, Some(0), "in {last:?}: {}", finished.stderr);
            return printed;
        }
        let linked = self.platform.link(&inputs, &[]);
        let program = match self.platform.name {
            _ if self.needs == Needs::Sve => run_with_sve(&linked, 2, EMULATOR_SECONDS),
            // Few hosts have every extension. With SVE, QEMU would ignore what `emulator/aarch64.c`
            // writes to vector registers.
            "aarch64" => Tool::limited(self.platform.emulator())
                .args(["-cpu", "max,sve=off,sme=off", "-L"])
                .arg(self.platform.system_root())
                .arg(linked),
            _ => self.platform.program(&linked),
        };
        program.run()
    }

    /// What the runner prints for llc's build of a module.
    pub fn expected_of(&self, module: &Path) -> String {
        let object = module.with_added_extension("llc.o");
        let baseline = match self.platform.name {
            "x86_64" => "-mcpu=x86-64",
            _ => "-mcpu=generic",
        };
        let llc = Tool::new(LLC)
            .args([&self.platform.triple_option(), baseline])
            .args(["-relocation-model=pic", "-filetype=obj"]);
        llc.arg(module).output(&object).run();
        self.output_of(&object)
    }

    /// The lines of `expected` that rcc's build of a module does not print.
    pub fn differences(&self, module: &Path, options: &[&str], expected: &str) -> Vec<String> {
        let is_text = options.contains(&"-filetype=asm");
        let compiled = module.with_added_extension(if is_text { "s" } else { "o" });
        let rcc = self.platform.rcc().args(options);
        rcc.arg(module).output(&compiled).run_silently();
        let actual = self.output_of(&compiled);
        assert_eq!(actual.lines().count(), expected.lines().count());
        let pairs = actual.lines().zip(expected.lines());
        pairs
            .filter(|(actual, expected)| actual != expected)
            .map(|(_, expected)| format!("{expected}, with {}", options.join(" ")))
            .collect()
    }
}
