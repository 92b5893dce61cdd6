//! Code models and guards under which some of the test programs must print the same.

use crate::Platform;

/// Between them, these have tables, constants, labels, tail calls, exceptions, dynamic frames and
/// accesses of every size.
pub const PROGRAMS: [&str; 7] = [
    "computed-goto.c",
    "exceptions-clauses.cpp",
    "immediates-and-addressing.c",
    "merged-operations.c",
    "musttail-stack-arguments.c",
    "overaligned-stack-dynamic-alloca.c",
    "vector-shuffles-and-lanes.c",
];

/// Each variant has an option for the linker, and options for rcc.
#[rustfmt::skip]
pub fn of(platform: Platform) -> &'static [(&'static str, &'static str)] {
    match platform.name {
        "x86_64" => &[
            ("-no-pie", "-code-model=kernel -relocation-model=static -stackrealign"),
            ("-pie", "-code-model=medium -mattr=+retpoline,+harden-sls-ret,+harden-sls-ijmp"),
            ("-no-pie", "-code-model=large -relocation-model=static -stack-size-section"),
            ("-pie", "-code-model=large -nozero-initialized-in-bss"),
        ],
        _ => &[
            ("-pie", "-code-model=tiny -mattr=+strict-align,+reserve-x10,+reserve-x20,+reserve-x30"),
            ("-no-pie", "-code-model=large -relocation-model=static -mattr=+harden-sls-blr,+harden-sls-retbr"),
        ],
    }
}
