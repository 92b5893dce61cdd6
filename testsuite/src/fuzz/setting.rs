//! What a trial compiles for, and the ways to build and run a program for it.

use std::fmt;
use std::path::Path;

use super::cache::{Answer, remember};
use super::{Failure, LEVELS, WITH_OPTIMIZER};
use crate::emulator::{run_with_avx512, run_with_sve};
use crate::{LLC, Platform, Scratch, Tool};

/// How `Tool::outcome` reports that `timeout` ended a program.
pub const TIMED_OUT: &str = "ended with Some(124)";

/// The target of a trial, and its seed, which picks the processor and the relocation model.
#[derive(Clone, Copy)]
pub struct Setting {
    pub platform: Platform,
    pub seed: u64,
    pub has_avx512: bool,
    pub has_sve: bool,
    /// Whether rcc always runs its optimiser, on IR that LLVM has not optimised.
    pub only_optimizes: bool,
}

/// A module, and the C source of whatever else it takes to run it.
#[derive(Clone, Copy, Hash)]
pub struct Program<'a> {
    pub module: &'a [u8],
    pub peer: Option<&'a str>,
    /// The longest that it may run.
    pub milliseconds: u32,
}

impl Setting {
    pub(super) fn on_host(self) -> Self {
        Self {
            platform: Platform::host(),
            has_sve: false,
            ..self
        }
    }

    /// Whether functions call vendor intrinsics. LLVM then needs the same processor as rcc.
    pub(super) fn has_intrinsics(self) -> bool {
        self.has_avx512 && self.is_x86() && self.seed % 3 == 1
    }

    /// The length of the vectors of SVE, in units of 128 bits.
    fn vscale(self) -> Option<u32> {
        let has_sve = self.has_sve || self.cpu() == "neoverse-v2";
        has_sve.then_some([1, 2, 4][self.seed as usize % 3])
    }

    /// The same, if the programs have scalable vectors.
    pub(super) fn scalable(self) -> Option<u32> {
        self.vscale().filter(|_| self.has_sve)
    }

    pub(super) fn levels(self) -> Vec<&'static str> {
        match self.only_optimizes {
            true => vec![WITH_OPTIMIZER],
            false => LEVELS.into(),
        }
    }

    pub(super) fn is_x86(self) -> bool {
        self.platform.name == "x86_64"
    }

    pub(super) fn cpu(self) -> &'static str {
        let cpus: &[_] = match self.is_x86() {
            true if self.has_avx512 => {
                &["x86-64-v4", "icelake-server", "knl", "cannonlake", "znver4"]
            }
            true => &["x86-64", "x86-64-v2", "x86-64-v3", "sandybridge", "core2"],
            false if self.has_sve => &["neoverse-v2", "neoverse-v1", "neoverse-n2", "a64fx"],
            false => &["generic", "neoverse-n1", "cortex-a53", "neoverse-v2"],
        };
        cpus[self.seed as usize % cpus.len()]
    }

    fn relocation_model(self) -> &'static str {
        ["pic", "static"][self.seed as usize % 2]
    }

    pub fn options(self) -> Vec<String> {
        vec![
            format!("-mcpu={}", self.cpu()),
            format!("-relocation-model={}", self.relocation_model()),
        ]
    }

    pub(super) fn rcc(self, level: &str) -> Tool {
        self.platform
            .rcc()
            .args(level.split(' '))
            .args(["-j1", "-filetype=obj"])
            .args(self.options())
    }

    /// The module that clang makes of a C source. `flags` choose between text and bitcode.
    pub(super) fn front_end(self, source: &str, flags: &[&str]) -> Vec<u8> {
        let compile = || {
            let scratch = Scratch::default();
            let clang = self.platform.clang().args([
                "-emit-llvm",
                "-w",
                "-fPIE",
                "-Xclang",
                "-disable-O0-optnone",
            ]);
            clang
                .args(flags)
                .args(["-xc", "-", "-o", "-"])
                .stdin(&scratch.write("in.c", source))
                .outcome()
        };
        remember(("clang", self.platform.name, flags, source), compile).unwrap()
    }

    /// Returns what rcc's build prints. Assembly text goes through GNU as.
    pub(super) fn run_by_rcc(self, level: &str, is_text: bool, program: Program) -> Answer {
        let rcc = self.rcc(level);
        match is_text {
            true => self.build_and_run(rcc.arg("-filetype=asm"), "out.s", program),
            false => self.build_and_run(rcc, "out.o", program),
        }
    }

    /// Returns what llc's build prints. Where it can, it uses the baseline processor and
    /// SelectionDAG, where llc is best tested.
    pub(super) fn run_by_llc(self, level: &str, program: Program) -> Answer {
        // llc would reverse bits with the affine instruction of GFNI, which bochs gets wrong.
        let cpu = (self.has_intrinsics() || self.has_sve).then(|| format!("-mcpu={}", self.cpu()));
        let runner = Self {
            has_avx512: self.has_intrinsics(),
            ..self
        };
        let key = (
            "llc",
            self.platform.name,
            level,
            &cpu,
            self.scalable(),
            program,
        );
        remember(key, || {
            let llc = Tool::within(LLC, 60)
                .arg(self.platform.triple_option())
                .args([level, "-filetype=obj"])
                .args(&cpu)
                .args(self.has_intrinsics().then_some("-mattr=-gfni"));
            let llc = llc.args([
                "-global-isel=0",
                "-fast-isel=0",
                "-relocation-model=pic",
                "-disable-symbolication",
            ]);
            runner.build_and_run(llc, "out.o", program)
        })
    }

    fn build_and_run(self, compiler: Tool, output: &str, program: Program) -> Answer {
        let scratch = Scratch::default();
        scratch.write("in", program.module);
        compiler
            .args(["in", "-o", output])
            .directory(scratch.folder())
            .outcome()?;
        let peer = program
            .peer
            .map(|source| scratch.write("peer.o", self.object_by_gcc(source)));
        let kind = match self.relocation_model() {
            _ if self.has_avx512 => "-static",
            "static" => "-no-pie",
            _ => "-pie",
        };
        let linker = self
            .platform
            .gnu("gcc")
            .args([kind, "-fno-use-linker-plugin", output])
            .args(peer);
        linker
            .args(["-lm", "-latomic", "-Wl,--as-needed", "-lstdc++"])
            .output(Path::new("program"))
            .directory(scratch.folder())
            .outcome()?;
        if self.has_avx512 {
            let seconds = program.milliseconds.div_ceil(1000);
            return run_with_avx512(&scratch.path("program"), &[], seconds).outcome();
        }
        let seconds = f64::from(program.milliseconds) / 1000.0;
        let program = scratch.path("program");
        match self.vscale() {
            Some(vscale) => run_with_sve(&program, vscale, seconds).outcome(),
            None => self.platform.program_within(&program, seconds).outcome(),
        }
    }

    fn object_by_gcc(self, source: &str) -> Vec<u8> {
        let compile = || {
            let scratch = Scratch::default();
            let gcc = self
                .platform
                .gnu("gcc")
                .args(["-c", "-w", "-Wno-psabi", "-fPIE"])
                // Only optimised code relies on the registers that a callee preserves.
                .args(
                    self.scalable()
                        .map(|_| ["-march=armv8.2-a+sve", "-O1"])
                        .into_iter()
                        .flatten(),
                );
            gcc.arg(scratch.write("peer.c", source))
                .output(&scratch.path("peer.o"))
                .outcome()?;
            Ok(std::fs::read(scratch.path("peer.o")).unwrap())
        };
        remember(("gcc", self.platform.name, source), compile).unwrap()
    }

    /// Checks that a whole program prints `expected`, or failing that, what llc's build for this
    /// target prints.
    pub(super) fn compare_with_llc(
        self,
        name: &str,
        module: Vec<u8>,
        peer: Option<String>,
        expected: &[u8],
    ) -> Vec<Failure> {
        let program = Program {
            module: &module,
            peer: peer.as_deref(),
            milliseconds: 30_000,
        };
        let problem = |level| match self.run_by_rcc(level, false, program) {
            Ok(printed) if printed == expected => None,
            Ok(printed) => {
                let theirs = self
                    .run_by_llc("-O0", program)
                    .expect("llc's build must work");
                (printed != theirs).then(|| {
                    format!(
                        "prints {}, not {}",
                        printed.escape_ascii(),
                        theirs.escape_ascii()
                    )
                })
            }
            Err(message) => Some(message),
        };
        let found = self
            .levels()
            .into_iter()
            .find_map(|level| Some((level, problem(level)?)));
        Vec::from_iter(found.map(|(level, problem)| Failure {
            level,
            problem,
            name: name.into(),
            module,
            peer,
        }))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "-march={} {}",
            self.platform.march,
            self.options().join(" ")
        )
    }
}
