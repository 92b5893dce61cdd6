//! Test programs print the same in every code model, and with every guard.

use std::path::Path;

use rcc_testsuite::{
    PLATFORMS, Platform, Scratch, assert_resumes_alike, assert_same_lines, module_of_program,
    suite_path,
};

/// Between them, these have tables, constants, labels, tail calls, exceptions, dynamic frames and
/// accesses of every size.
const PROGRAMS: [&str; 7] = [
    "computed-goto.c",
    "exceptions-clauses.cpp",
    "immediates-and-addressing.c",
    "merged-operations.c",
    "musttail-stack-arguments.c",
    "overaligned-stack-dynamic-alloca.c",
    "vector-shuffles-and-lanes.c",
];

/// Each variant has options for rcc, and one for the linker.
fn compare(platform: Platform, variants: &[(&str, &str)]) {
    let scratch = Scratch::default();
    for name in PROGRAMS {
        let module = module_of_program(
            &suite_path("programs").join(name),
            platform,
            "-O2",
            &scratch,
        );
        let run = |options: &str, output: &str, link: &str| {
            let compiled: &Path = &scratch.path(output);
            platform
                .rcc()
                .args(options.split(' '))
                .arg(&module)
                .output(compiled)
                .run_silently();
            platform
                .program(&platform.link(&[compiled], &[link, "-lstdc++"]))
                .run()
        };
        let expected = run("-O2", "plain.o", "-pie");
        for &(options, link) in variants {
            for (level, output) in [("-O0", "variant.s"), ("-O2", "variant.o")] {
                let options = format!("{level} {options}");
                assert_same_lines(
                    &run(&options, output, link),
                    &expected,
                    &format!("{name} {options}"),
                );
            }
            if name == PROGRAMS[0] {
                assert_resumes_alike(platform, &module, &options.split(' ').collect::<Vec<_>>());
            }
        }
    }
}

#[test]
fn on_x86_64() {
    compare(
        PLATFORMS[0],
        &[
            (
                "-code-model=kernel -relocation-model=static -stackrealign",
                "-no-pie",
            ),
            (
                "-code-model=medium -mattr=+retpoline,+harden-sls-ret,+harden-sls-ijmp",
                "-pie",
            ),
            (
                "-code-model=large -relocation-model=static -stack-size-section",
                "-no-pie",
            ),
            ("-code-model=large -nozero-initialized-in-bss", "-pie"),
        ],
    );
}

#[test]
fn on_aarch64() {
    compare(
        PLATFORMS[1],
        &[
            (
                "-code-model=tiny -mattr=+strict-align,+reserve-x10,+reserve-x20,+reserve-x30",
                "-pie",
            ),
            (
                "-code-model=large -relocation-model=static -mattr=+harden-sls-blr,+harden-sls-retbr",
                "-no-pie",
            ),
        ],
    );
}
