//! rcc as an assembler: beside GNU as, in real builds, and on its command line.

mod builds;
mod command_line;
mod comparison;
mod features;
mod options;
mod packages;
mod snippets;
mod x86_modes;

use std::path::PathBuf;

use rcc_testsuite::{Platform, Scratch, rcc_path};

/// Makes a link to rcc with this name, and returns it.
fn link_named(scratch: &Scratch, name: &str) -> PathBuf {
    std::os::unix::fs::symlink(rcc_path(), scratch.path(name)).unwrap();
    scratch.path(name)
}

fn assembler(platform: Platform) -> rcc_testsuite::Tool {
    rcc_testsuite::rcc().args(["as", &format!("--target={}", platform.name)])
}
