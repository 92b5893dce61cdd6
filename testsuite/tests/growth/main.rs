//! Inputs that are large enough to take the paths meant for huge ones give what llc's builds give.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use rcc_testsuite::growth::{INITIALIZERS, SHAPES, Shape};
use rcc_testsuite::{
    LLC, PLATFORMS, Platform, Scratch, Tool, assert_resumes_alike, bitcode_of, suite_path,
};

const SIZE: usize = 600;
const OBJECT: [&str; 2] = ["-relocation-model=pic", "-filetype=obj"];

fn shape(name: &str) -> &'static Shape {
    SHAPES.iter().find(|shape| shape.name == name).unwrap()
}

fn llc(platform: Platform) -> Tool {
    Tool::new(LLC).arg(platform.triple_option()).arg("-O0")
}

/// Returns whether any value was bound to memory, for each platform.
fn assert_runs_alike(name: &str, size: usize) -> [bool; 2] {
    PLATFORMS.map(|platform| {
        let scratch = Scratch::default();
        let module = shape(name).write(&scratch, platform, size);
        let object = scratch.path("shape.o");
        let run = || {
            platform
                .program(&platform.link(&[&object, &suite_path("tests/growth/caller.c")], &[]))
                .run()
        };
        llc(platform)
            .args(OBJECT)
            .arg(&module)
            .output(&object)
            .run();
        let expected = run();
        let statistics = ["-O0", "-O2", "-optimize-ir"].map(|level| {
            let compiled = platform
                .rcc()
                .args([level, "-stats"])
                .args(OBJECT)
                .arg(&module)
                .output(&object)
                .finish();
            assert_eq!(run(), expected, "{name} at {level} for {}", platform.name);
            compiled.stderr
        });
        statistics[1].contains("values bound to memory")
    })
}

#[test]
fn values_used_in_exits() {
    assert_eq!(assert_runs_alike("exits", SIZE), [true; 2]);
}

#[test]
fn values_live_across_branches() {
    assert_eq!(assert_runs_alike("live-branches", SIZE), [true; 2]);
}

#[test]
fn values_live_around_a_cycle() {
    assert_eq!(assert_runs_alike("live-cycle", SIZE), [true; 2]);
}

#[test]
fn values_live_across_calls() {
    assert_eq!(assert_runs_alike("live-calls", SIZE), [true; 2]);
}

#[test]
fn values_live_across_invokes() {
    assert_eq!(assert_runs_alike("live-invokes", SIZE), [true; 2]);
}

#[test]
fn cleanups() {
    assert_eq!(assert_runs_alike("cleanups", SIZE), [true; 2]);
}

#[test]
fn arguments() {
    assert_eq!(assert_runs_alike("arguments", 2 * SIZE), [true; 2]);
}

#[test]
fn indirect_branches() {
    assert_eq!(assert_runs_alike("indirectbr", SIZE), [false; 2]);
}

#[test]
fn insertvalue_chains() {
    // These give a list, and trees of two and of three levels.
    for size in [8, 40, 160] {
        assert_runs_alike("insertvalue", size);
    }
}

#[test]
fn shapes_for_the_optimiser() {
    for name in ["deep-calls", "wide-calls", "recursion", "locals", "counted"] {
        assert_runs_alike(name, SIZE);
    }
}

#[test]
fn a_few_live_values_are_never_bound_to_memory() {
    assert_eq!(assert_runs_alike("live-branches", 100), [false; 2]);
}

#[test]
fn a_crowded_function_resumes_alike() {
    let scratch = Scratch::default();
    let platform = Platform::host();
    assert_resumes_alike(
        platform,
        &shape("cleanups").write(&scratch, platform, SIZE),
        &["-O2", "-filetype=obj"],
    );
}

#[test]
fn large_initializers_hold_their_data() {
    /// The structs then have more constants than the reader of bitcode lists.
    const ELEMENTS: usize = 60_000;
    let platform = Platform::host();
    INITIALIZERS.par_iter().for_each(|data| {
        let scratch = Scratch::default();
        let object = scratch.path("data.o");
        let contents = |compiler: Tool, module: &Path| {
            compiler.args(OBJECT).arg(module).output(&object).run();
            platform
                .gnu("objdump")
                .args(["-s", "-r", "-j", ".data"])
                .arg(&object)
                .run()
        };
        let text = scratch.write("data.ll", data.module(ELEMENTS));
        let bitcode = scratch.write("data.bc", bitcode_of(&text));
        let expected = contents(llc(platform), &bitcode);
        for module in [text, bitcode] {
            assert!(
                contents(platform.rcc(), &module) == expected,
                "{} differ in {module:?}",
                data.name
            );
        }
    });
}

/// Its buffers grow, shrink and move as huge blocks of the heap.
#[test]
fn a_huge_string_arrives_whole() {
    const PHRASES: usize = 2_000_000;
    let scratch = Scratch::default();
    let platform = Platform::host();
    let object = scratch.path("data.o");
    let section = scratch.path("section");
    platform
        .rcc()
        .args(OBJECT)
        .arg(scratch.write("data.ll", INITIALIZERS[1].module(PHRASES)))
        .output(&object)
        .run();
    platform
        .gnu("objcopy")
        .args(["-O", "binary", "-j", ".data"])
        .arg(&object)
        .arg(&section)
        .run();
    assert!(fs::read(section).unwrap() == b"some text\0".repeat(PHRASES));
}
