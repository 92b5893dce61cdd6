//! The forms that input takes: bitcode and text, of several versions of LLVM.

mod bitcode;
mod metadata;
mod names;
mod text;

use std::path::{Path, PathBuf};

use rcc_testsuite::{Platform, Scratch, Tool, suite_path};

const CLANGS: [&str; 3] = ["clang-15", "clang-19", "clang-22"];

/// `sample.cpp` with debug information, as text and as bitcode.
fn sample(clang: &str, flags: &[&str], scratch: &Scratch) -> [PathBuf; 2] {
    [("-S", "sample.ll"), ("-c", "sample.bc")].map(|(mode, name)| {
        let clang = Tool::new(clang)
            .args([mode, "-emit-llvm", "-std=c++17", "-g", "-w", "-fPIE"])
            .args(flags);
        clang
            .arg(suite_path("tests/formats/sample.cpp"))
            .output(&scratch.path(name))
            .run();
        scratch.path(name)
    })
}

#[track_caller]
fn object_of(module: &Path) -> Vec<u8> {
    Platform::host()
        .rcc()
        .args(["-filetype=obj", "-o", "-"])
        .arg(module)
        .finish()
        .stdout
}

#[track_caller]
fn run(module: &Path, scratch: &Scratch) -> String {
    let host = Platform::host();
    host.program(&host.link(
        &[&scratch.write("module.o", object_of(module))],
        &["-lstdc++"],
    ))
    .run()
}

#[test]
fn every_version_runs_and_both_formats_give_one_object() {
    let typed_pointers = ("clang-15", &["-Xclang", "-no-opaque-pointers"][..]);
    for (clang, flags) in CLANGS
        .map(|clang| (clang, &[][..]))
        .into_iter()
        .chain([typed_pointers])
    {
        for level in ["-O0", "-O2"] {
            let scratch = Scratch::default();
            let [text, bitcode] = sample(clang, &[flags, &[level]].concat(), &scratch);
            assert!(
                object_of(&text) == object_of(&bitcode),
                "{clang} {flags:?} {level}"
            );
            assert_eq!(
                run(&bitcode, &scratch),
                "9 45 7 1 2.50 3 caught -5\n",
                "{clang} {flags:?} {level}"
            );
        }
    }
}
