//! musl, built by rcc alone.

use std::path::{Path, PathBuf};

use super::{fresh_folder, make};
use crate::packages::fetch_source;
use crate::{Platform, Tool};

const VERSION: &str = "1.2.3-1";

pub struct Musl<'a> {
    rcc: &'a Path,
    platform: Platform,
    /// Where it is installed.
    root: PathBuf,
    /// The compiler's runtime library.
    libgcc: String,
}

impl<'a> Musl<'a> {
    /// Builds and installs both the static and the shared library.
    pub fn build(rcc: &'a Path, platform: Platform) -> Self {
        let folder = fresh_folder(&format!("musl-{}", platform.name));
        let libgcc = platform.gnu("gcc").arg("-print-libgcc-file-name").run();
        let musl = Self {
            rcc,
            platform,
            root: folder.join("root"),
            libgcc: libgcc.trim().into(),
        };
        let root = musl.root.display();
        Tool::new(fetch_source("musl", VERSION).join("configure"))
            .arg(format!("--target={}-linux-gnu", platform.name))
            .args([
                format!("--prefix={root}"),
                format!("--syslibdir={root}/lib"),
                "--disable-wrapper".into(),
            ])
            .variable(
                "CC",
                format!("{} cc clang-22 {}", rcc.display(), musl.target_option()),
            )
            .variable("LDFLAGS", "-fuse-ld=lld")
            .variable("LIBCC", &musl.libgcc)
            .directory(&folder)
            .run();
        make(&folder).arg("install").run();
        musl
    }

    fn target_option(&self) -> String {
        format!("--target={}-linux-musl", self.platform.name)
    }

    /// Makes a static program of one source.
    pub fn compile(&self, source: &Path, program: &Path) {
        let in_library = |name: &str| self.root.join("lib").join(name);
        Tool::new(self.rcc)
            .args(["cc", "clang-22", &self.target_option()])
            .args([
                "-O2",
                "-Wall",
                "-static",
                "-nostdlib",
                "-nostdlibinc",
                "-fuse-ld=lld",
                "-isystem",
            ])
            .arg(self.root.join("include"))
            .args(["crt1.o", "crti.o"].map(in_library))
            .arg(source)
            .args([
                in_library("libc.a"),
                (&self.libgcc).into(),
                in_library("crtn.o"),
            ])
            .output(program)
            .run_silently();
    }
}
