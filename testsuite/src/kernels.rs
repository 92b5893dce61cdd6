//! The programs of `kernels/`: small hot functions in C, C++ and Rust.

use std::path::{Path, PathBuf};

use crate::{LLC, Platform, Scratch, Tool, files_in, suite_path};

/// The processors that kernels are compiled for, each with its platform.
pub const PROCESSORS: [(&str, &str); 5] = [
    ("x86_64", "x86-64"),
    ("x86_64", "x86-64-v2"),
    ("x86_64", "x86-64-v3"),
    ("aarch64", "armv8-a"),
    ("aarch64", "armv9-a"),
];

/// What a program says of one kernel.
pub struct Report {
    pub name: String,
    pub digest: String,
    pub nanoseconds: f64,
}

pub fn sources() -> Vec<PathBuf> {
    let mut files = files_in(&suite_path("kernels"));
    files.retain(|path| path.extension().is_some_and(|it| it != "h"));
    files
}

/// The optimised IR of a program.
pub fn module_of(source: &Path, platform: Platform, processor: &str, scratch: &Scratch) -> PathBuf {
    let module = scratch.path(&format!(
        "{}.{processor}.ll",
        source.file_name().unwrap().display()
    ));
    if source.extension().is_some_and(|it| it == "rs") {
        // Only a whole link puts the standard library into the module.
        Tool::new("rustc")
            .args([
                "--edition=2024",
                "-O",
                "-Clto=fat",
                "-Cpanic=abort",
                "-Ccodegen-units=1",
            ])
            .arg(format!("--target={}-unknown-linux-gnu", platform.name))
            .arg(format!("-Clinker={}-linux-gnu-gcc", platform.name))
            .args((platform.name == "x86_64").then(|| format!("-Ctarget-cpu={processor}")))
            .arg(format!("--emit=llvm-ir={},link", module.display()))
            .arg(source)
            .directory(scratch.folder())
            .run();
    } else {
        platform
            .front_end()
            .args(["-O2", "-ffp-contract=off", "-fno-math-errno"])
            .args(
                source
                    .extension()
                    .filter(|&it| it == "cpp")
                    .map(|_| "-std=c++20"),
            )
            .arg(format!("-march={processor}"))
            .arg(source)
            .output(&module)
            .run();
    }
    module
}

/// The programs that `rcc` and llc make of a module.
pub fn programs_of(module: &Path, platform: Platform, rcc: Tool) -> [PathBuf; 2] {
    [("rcc.o", rcc), ("llc.o", Tool::new(LLC))].map(|(extension, compiler)| {
        let object = module.with_added_extension(extension);
        let options = ["-O2", "-relocation-model=pic", "-filetype=obj"];
        compiler.args(options).arg(module).output(&object).run();
        platform.link(&[&object], &["-lstdc++"])
    })
}

pub fn run(program: &Path, platform: Platform, rounds: u32) -> Vec<Report> {
    let printed = platform.program(program).arg(rounds.to_string()).run();
    let report = |line: &str| {
        let [name, digest, nanoseconds] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("a kernel printed {line:?}");
        };
        Report {
            name: name.into(),
            digest: digest.into(),
            nanoseconds: nanoseconds.parse().unwrap(),
        }
    };
    printed.lines().map(report).collect()
}
