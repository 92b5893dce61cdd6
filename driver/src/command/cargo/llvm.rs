//! LLVM's back end, for a single module that rcc refuses.
//!
//! Rust's toolchain has no llc, but its linker, `rust-lld`, compiles bitcode with the same LLVM as
//! rustc. Running rustc again would work too, but with other options rustc would lose the crate's
//! incremental state on every edit.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::command::{files, process};
use crate::settings::Settings;

pub fn find(rustc: &OsStr) -> Option<PathBuf> {
    // Cargo usually names the toolchain's own rustc. The sysroot then follows from its path,
    // without starting it.
    let beside_rustc =
        process::locate(rustc).and_then(|file| Some(file.parent()?.parent()?.to_owned()));
    let sysroot = beside_rustc
        .filter(|sysroot| sysroot.join("lib/rustlib").is_dir())
        .or_else(|| {
            let answer = Command::new(rustc).arg("--print=sysroot").output().ok()?;
            Some(String::from_utf8(answer.stdout).ok()?.trim_end().into())
        })?;
    let targets = fs::read_dir(sysroot.join("lib/rustlib")).ok()?.flatten();
    let hosts = targets.filter(|target| {
        target
            .file_name()
            .to_string_lossy()
            .starts_with(std::env::consts::ARCH)
    });
    hosts
        .map(|host| host.path().join("bin/rust-lld"))
        .find(|lld| lld.is_file())
}

/// Compiles a module by a relocatable link, which keeps every symbol.
pub fn compile(lld: &Path, bitcode: &[u8], settings: &Settings) -> Option<Vec<u8>> {
    let folder = process::temporary_folder().ok()?;
    let module = folder.path().join("module.bc");
    let object = folder.path().join("module.o");
    files::write(Some(&module), bitcode).ok()?;
    let mut command = Command::new(lld);
    command.args(["-flavor", "gnu", "--relocatable", "--threads=1"]);
    let level = |optimizes| if optimizes { 2 } else { 0 };
    command
        .arg(format!("--lto-O{}", level(settings.optimize_ir)))
        .arg(format!("--lto-CGO{}", level(settings.level != Some(0))))
        .arg(module)
        .arg("-o")
        .arg(&object);
    command
        .output()
        .ok()
        .filter(|finished| finished.status.success())?;
    fs::read(object).ok()
}
