//! The tools of each target.

use std::path::{Path, PathBuf};

use crate::tool::TIME_LIMIT;
use crate::{Tool, rcc};

#[derive(Clone, Copy, Debug)]
pub struct Platform {
    /// The first part of its triple.
    pub name: &'static str,
    pub march: &'static str,
    pub elf_machine: u16,
}

pub const PLATFORMS: [Platform; 2] = [
    Platform {
        name: "x86_64",
        march: "x86-64",
        elf_machine: goblin::elf::header::EM_X86_64,
    },
    Platform {
        name: "aarch64",
        march: "aarch64",
        elf_machine: goblin::elf::header::EM_AARCH64,
    },
];

impl Platform {
    pub fn host() -> Self {
        PLATFORMS
            .into_iter()
            .find(|platform| platform.is_host())
            .expect("the host must be one of the targets")
    }

    pub fn is_host(self) -> bool {
        self.name == std::env::consts::ARCH
    }

    pub fn triple_option(self) -> String {
        format!("-mtriple={}-unknown-linux-gnu", self.name)
    }

    /// rcc, with all its checks on.
    pub fn rcc(self) -> Tool {
        rcc().arg(self.triple_option()).arg("-verify-machineinstrs")
    }

    pub fn clang(self) -> Tool {
        Tool::new("clang-22").arg(format!("--target={}-linux-gnu", self.name))
    }

    /// clang, writing IR that a back end may optimise even if clang does not.
    pub fn front_end(self) -> Tool {
        self.clang().args([
            "-S",
            "-emit-llvm",
            "-w",
            "-fPIE",
            "-Xclang",
            "-disable-O0-optnone",
        ])
    }

    /// gcc, or one of the binutils.
    pub fn gnu(self, tool: &str) -> Tool {
        Tool::new(format!("{}-linux-gnu-{tool}", self.name))
    }

    /// Links objects or assembly text into a file beside the first input. No warning is tolerated.
    #[track_caller]
    pub fn link(self, inputs: &[&Path], flags: &[&str]) -> PathBuf {
        let linked = inputs[0].with_added_extension("linked");
        let gcc = self
            .gnu("gcc")
            .args(["-Wl,--fatal-warnings,-z,text", "-Wa,--fatal-warnings"]);
        gcc.args(inputs)
            .args(flags)
            .args(["-lm", "-latomic", "-pthread"])
            .output(&linked)
            .run_silently();
        linked
    }

    /// Where a foreign platform keeps its libraries.
    pub fn system_root(self) -> String {
        format!("/usr/{}-linux-gnu", self.name)
    }

    pub fn emulator(self) -> String {
        format!("qemu-{}", self.name)
    }

    /// A program of this platform, under QEMU unless the host can run it.
    pub fn program(self, path: &Path) -> Tool {
        self.program_within(path, TIME_LIMIT)
    }

    pub fn program_within(self, path: &Path, seconds: impl ToString) -> Tool {
        if self.is_host() {
            Tool::within(path, seconds)
        } else {
            Tool::within(self.emulator(), seconds)
                .arg("-L")
                .arg(self.system_root())
                .arg(path)
        }
    }
}
