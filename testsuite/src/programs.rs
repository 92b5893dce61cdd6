//! What several suites do with the test programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{Platform, Scratch, flags_in, rcc};

/// The IR that clang makes of a program at this level, unless it is IR already.
pub fn module_of_program(
    source: &Path,
    platform: Platform,
    level: &str,
    scratch: &Scratch,
) -> PathBuf {
    if source
        .extension()
        .is_some_and(|extension| extension == "ll")
    {
        return source.to_owned();
    }
    let module = scratch
        .folder()
        .join(source.file_name().unwrap())
        .with_added_extension("ll");
    let flags = ["cflags", platform.name]
        .into_iter()
        .flat_map(|label| flags_in(source, label));
    platform
        .front_end()
        .arg(level)
        .args(flags)
        .arg(source)
        .output(&module)
        .run();
    module
}

/// Takes a module through the machine passes one at a time, by way of a file, and expects the
/// object of a single run.
#[track_caller]
pub fn assert_resumes_alike(platform: Platform, module: &Path, options: &[&str]) {
    static PASSES: LazyLock<String> = LazyLock::new(|| rcc().arg("-list-passes").run());
    let passes = PASSES
        .lines()
        .skip_while(|line| !line.starts_with("isel "))
        .filter(|line| !line.contains(" on-request "));
    let scratch = Scratch::default();
    let saved = scratch.path("saved.mir");
    let whole = scratch.path("whole.o");
    let resumed = scratch.path("resumed.o");
    let start = || {
        rcc()
            .arg(platform.triple_option())
            .args(options)
            .arg(module)
    };
    start().output(&whole).run();
    for pass in passes.filter_map(|line| line.split(' ').next()) {
        let compiler = if saved.exists() {
            rcc().arg(&saved)
        } else {
            start()
        };
        compiler
            .arg(format!("-stop-after={pass}"))
            .output(&saved)
            .run();
    }
    rcc().arg(&saved).output(&resumed).run();
    assert!(
        fs::read(whole).unwrap() == fs::read(resumed).unwrap(),
        "stopping and resuming changes the object"
    );
}
