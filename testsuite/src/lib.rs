//! What the tests and the benchmark share: outside tools, the two platforms, and real libraries to
//! compile.
//!
//! Whatever goes wrong here panics, so a missing tool fails a test.

mod crates;
pub mod emulator;
pub mod fuzz;
pub mod growth;
pub mod headers;
pub mod intrinsics;
pub mod kernels;
mod library;
pub mod objects;
pub mod packages;
mod platform;
mod programs;
pub mod systems;
mod tool;
pub mod trials;
pub mod variants;
pub mod vectors;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cargo_metadata::{Message, MetadataCommand};
pub use crates::{Crate, crate_folder};
pub use library::{BENCHMARKS, DISPATCHERS, LIBRARIES, Library};
pub use platform::{PLATFORMS, Platform};
pub use programs::{assert_resumes_alike, module_of_program};
pub use tool::{Finished, Tool};

pub const LLC: &str = "llc-22";

/// clang's flags for the libraries that are tested. rcc gets the same level.
pub const FLAVORS: [[&str; 2]; 2] = [["-O2", "-gdwarf-5"], ["-O0", "-gdwarf-4"]];

/// The bitcode of a module in text.
#[track_caller]
pub fn bitcode_of(module: &Path) -> Vec<u8> {
    Tool::new("llvm-as-22")
        .arg(module)
        .args(["-o", "-"])
        .finish()
        .stdout
}

/// A path within the test suite's folder.
pub fn suite_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The files in a folder, sorted.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap_or_else(|error| panic!("cannot list {}: {error}", folder.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// The files in a folder of `machine-ir/`, each with its platform. Each was written by the first
/// release of its format version, and is never written again.
pub fn stored_machine_ir(folder: &str) -> Vec<(Platform, PathBuf)> {
    let mut files = files_in(&suite_path("machine-ir").join(folder));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "mir"));
    assert!(!files.is_empty(), "machine-ir/{folder} has no machine IR");
    let platform_of = |file: &Path| {
        let name = file.file_name().unwrap().to_str().unwrap();
        let mut platforms = PLATFORMS.into_iter();
        platforms
            .find(|platform| name.contains(platform.name))
            .unwrap()
    };
    files
        .into_iter()
        .map(|file| (platform_of(&file), file))
        .collect()
}

/// The flags that a test program asks for in a `// cflags:` line.
pub fn c_flags(source: &Path) -> Vec<String> {
    flags_in(source, "cflags")
}

/// The words of a test program's line that starts with `// LABEL:`.
pub fn flags_in(source: &Path, label: &str) -> Vec<String> {
    let text = fs::read_to_string(source).unwrap();
    let opening = format!("// {label}:");
    let flags = text
        .lines()
        .find_map(|line| line.strip_prefix(&opening))
        .unwrap_or_default();
    flags.split_whitespace().map(String::from).collect()
}

/// Builds rcc with a Cargo profile, unless the variable `RCC` names a binary to use instead.
pub fn build_rcc(profile: &str) -> PathBuf {
    if let Some(path) = std::env::var_os("RCC") {
        return fs::canonicalize(path).expect("RCC must name a file");
    }
    let build = Tool::new(env!("CARGO")).args([
        "build",
        "--workspace",
        "--bin=rcc",
        "--message-format=json",
    ]);
    let messages = build
        .args(["--profile", profile])
        .directory(suite_path(""))
        .run();
    let executable = Message::parse_stream(messages.as_bytes()).find_map(|message| match message {
        Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
        _ => None,
    });
    executable.expect("cargo names the binary").into()
}

/// The compiler under test.
pub fn rcc_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| build_rcc("dev"));
    &PATH
}

pub fn rcc() -> Tool {
    Tool::limited(rcc_path())
}

/// The folder that keeps what is slow to make, from one run to the next.
pub fn cache() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let workspace = MetadataCommand::new()
            .current_dir(suite_path(""))
            .no_deps()
            .exec()
            .unwrap();
        workspace.target_directory.join("testsuite").into()
    });
    &PATH
}

/// A temporary folder.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Scratch {
    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }
}

/// Fails with the first line that differs.
#[track_caller]
pub fn assert_same_lines(actual: &str, expected: &str, what: &str) {
    for (number, (actual, expected)) in actual.lines().zip(expected.lines()).enumerate() {
        assert_eq!(actual, expected, "{what}: line {} differs", number + 1);
    }
    assert_eq!(
        actual.len(),
        expected.len(),
        "{what}: the output has the wrong length"
    );
}
