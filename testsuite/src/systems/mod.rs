//! Builds a kernel and C libraries through rcc, and boots what has no system under it.

pub mod glibc;
pub mod linux;
pub mod musl;

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Platform, Tool, cache};

/// `make`, with a job for each core.
fn make(folder: &Path) -> Tool {
    let cores = std::thread::available_parallelism().unwrap();
    Tool::new("make")
        .args(["-s", &format!("-j{cores}")])
        .directory(folder)
}

/// A folder for one build, without what an earlier run has left there.
fn fresh_folder(name: &str) -> PathBuf {
    let folder = cache().join("systems").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A machine that boots `image`, prints its serial port, and ends where it would reset.
pub fn machine(platform: Platform, image: &Path, seconds: u32) -> Tool {
    let board: &[_] = match platform.name {
        "x86_64" => &["-cpu", "max"],
        _ => &["-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off"],
    };
    Tool::within(format!("qemu-system-{}", platform.name), seconds)
        .args(board)
        .args([
            "-m",
            "256",
            "-nodefaults",
            "-display",
            "none",
            "-serial",
            "stdio",
            "-no-reboot",
            "-kernel",
        ])
        .arg(image)
}
