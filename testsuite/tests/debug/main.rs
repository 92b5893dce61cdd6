//! Tests of debug information, most of them through gdb.

mod calls;
mod indexes;
mod lines;
mod objects;
mod optimised;
mod sessions;
mod stored;

use std::path::{Path, PathBuf};

use rcc_testsuite::{LLC, Platform, Scratch, Tool, suite_path};

/// A program of this folder, as IR.
struct Debuggee {
    platform: Platform,
    name: &'static str,
    level: &'static str,
    scratch: Scratch,
}

impl Debuggee {
    /// `flags` are for the front end.
    fn new(platform: Platform, name: &'static str, level: &'static str, flags: &[&str]) -> Self {
        let debuggee = Self {
            platform,
            name,
            level,
            scratch: Scratch::default(),
        };
        std::fs::copy(source(name), debuggee.scratch.path(name)).unwrap();
        let front_end = match debuggee.is_rust() {
            true => debuggee.rustc().args([
                "--crate-type=lib",
                "--emit=llvm-ir",
                &format!("-Copt-level={}", &level[2..]),
            ]),
            false => platform
                .front_end()
                .arg(level)
                .directory(debuggee.scratch.folder()),
        };
        front_end
            .arg("-g")
            .args(flags)
            .arg(name)
            .output(&debuggee.module())
            .run();
        debuggee
    }

    fn is_rust(&self) -> bool {
        self.name.ends_with(".rs")
    }

    fn rustc(&self) -> Tool {
        let spare = suite_path("../target/testsuite/rust/bin/rustc");
        let rustc = Tool::new(if spare.exists() {
            spare
        } else {
            "rustc".into()
        })
        .directory(self.scratch.folder());
        rustc.args([
            "--edition=2024",
            "--target",
            &format!("{}-unknown-linux-gnu", self.platform.name),
        ])
    }

    fn module(&self) -> PathBuf {
        self.scratch.path("module.ll")
    }

    fn by_rcc(&self, output: &str, flags: &[&str]) -> PathBuf {
        self.build(self.platform.rcc().args(flags), output)
    }

    fn by_llc(&self) -> PathBuf {
        self.build(Tool::new(LLC).arg("-filetype=obj"), "llc.o")
    }

    fn build(&self, compiler: Tool, output: &str) -> PathBuf {
        let compiled = self.scratch.path(output);
        let folder = self.scratch.folder();
        compiler
            .args([self.level, "-relocation-model=pic"])
            .arg(self.module())
            .directory(folder)
            .output(&compiled)
            .run();
        if !self.is_rust() {
            return self.platform.link(&[&compiled], &["-lstdc++"]);
        }
        let main = self.scratch.write(
            "main.rs",
            "unsafe extern \"Rust\" { safe fn run(); } fn main() { run() }",
        );
        let program = compiled.with_extension("linked");
        let linker = format!("-Clinker={}-linux-gnu-gcc", self.platform.name);
        let rustc = self
            .rustc()
            .arg(main)
            .arg(linker)
            .arg(format!("-Clink-arg={}", compiled.display()));
        rustc.arg("-Clink-arg=-lc").output(&program).run();
        program
    }
}

fn source(name: &str) -> PathBuf {
    suite_path("tests/debug/programs").join(name)
}

/// Runs gdb up to the first stop at `breakpoint`, and then through `script`. Returns what the
/// script prints.
fn debug(platform: Platform, program: &Path, breakpoint: &str, script: &str) -> String {
    const OPENING: &str = "=== stopped\n";
    let socket = program.with_extension("socket");
    let root = platform.system_root();
    let emulator = (!platform.is_host()).then(|| {
        let mut qemu = Tool::limited(platform.emulator())
            .args(["-L", &root, "-g"])
            .arg(&socket)
            .arg(program);
        let running = std::thread::spawn(move || qemu.attempt());
        while !socket.exists() && !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        running
    });
    let start = match emulator {
        Some(_) => format!(
            "set sysroot {root}\ntarget remote {}\ncontinue",
            socket.display()
        ),
        None => "run".to_owned(),
    };
    let file = program.with_extension("gdb");
    let opening = OPENING.escape_default();
    std::fs::write(
        &file,
        format!("break {breakpoint}\n{start}\necho {opening}\n{script}\nkill\n"),
    )
    .unwrap();
    let gdb = Tool::limited("gdb-multiarch").args([
        "-nx",
        "-batch",
        "-iex",
        "set debuginfod enabled off",
    ]);
    let transcript = gdb
        .args(["-iex", "set auto-load off", "-x"])
        .arg(file)
        .arg(program)
        .run();
    if let Some(running) = emulator {
        running.join().unwrap();
        drop(std::fs::remove_file(socket));
    }
    let (_, script_output) = transcript
        .split_once(OPENING)
        .unwrap_or_else(|| panic!("{transcript}"));
    script_output
        .lines()
        .filter(|line| !line.starts_with("[Inferior") && !line.starts_with("Kill"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn dump(file: &Path, section: &str) -> String {
    Tool::new("llvm-dwarfdump-22").arg(section).arg(file).run()
}

#[track_caller]
fn verify(file: &Path) {
    let report = Tool::new("llvm-dwarfdump-22")
        .arg("--verify")
        .arg(file)
        .finish();
    let report = String::from_utf8_lossy(&report.stdout).into_owned() + &report.stderr;
    assert!(
        report.contains("Verifying unit: 1") && !report.contains("warning"),
        "{report}"
    );
}
