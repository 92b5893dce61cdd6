//! Inputs of awkward shapes and any size. They expose any pass that is not linear, or that
//! recurses.

mod crowded;
mod initializers;
mod large;
mod unoptimized;

use std::path::PathBuf;

pub use initializers::{Data, INITIALIZERS};

use crate::{Platform, Scratch};

pub struct Shape {
    pub name: &'static str,
    /// What `size` counts.
    pub unit: &'static str,
    pub size: usize,
    source: Source,
}

enum Source {
    Module(fn(&mut String, usize)),
    Assembly(fn(&mut String, usize, Platform)),
}

const fn module(
    name: &'static str,
    size: usize,
    unit: &'static str,
    write: fn(&mut String, usize),
) -> Shape {
    Shape {
        name,
        unit,
        size,
        source: Source::Module(write),
    }
}

pub const SHAPES: [Shape; 27] = [
    module(
        "block",
        1_000_000,
        "instructions in one block",
        large::long_block,
    ),
    module("blocks", 100_000, "blocks", large::many_blocks),
    module("switch", 50_000, "cases", large::wide_switch),
    module("phis", 10_000, "predecessors of phis", large::wide_phis),
    module("loops", 1_000, "nested loops", large::deep_loops),
    module("live", 10_000, "values live at once", large::live_values),
    module("allocas", 10_000, "allocas", large::many_allocas),
    module("invokes", 20_000, "invokes", large::many_invokes),
    module(
        "exits",
        5_000,
        "values, each used in an exit",
        crowded::values_used_in_exits,
    ),
    module(
        "live-branches",
        5_000,
        "values live across branches",
        crowded::live_across_branches,
    ),
    module(
        "live-cycle",
        5_000,
        "values live around a cycle",
        crowded::live_around_a_cycle,
    ),
    module(
        "live-calls",
        10_000,
        "values live across calls",
        crowded::live_across_calls,
    ),
    module(
        "live-invokes",
        5_000,
        "values live across invokes",
        crowded::live_across_invokes,
    ),
    module(
        "cleanups",
        20_000,
        "objects with cleanups",
        crowded::cleanups,
    ),
    module("arguments", 20_000, "arguments", crowded::arguments),
    module(
        "insertvalue",
        10_000,
        "insertions into one aggregate",
        crowded::insertvalue_chain,
    ),
    module(
        "indirectbr",
        30_000,
        "targets of an indirectbr",
        crowded::indirectbr,
    ),
    module(
        "functions",
        200_000,
        "functions, a section each",
        large::many_functions,
    ),
    module(
        "deep-calls",
        20_000,
        "functions in a chain",
        unoptimized::deep_calls,
    ),
    module(
        "wide-calls",
        50_000,
        "callees of one function",
        unoptimized::wide_calls,
    ),
    module(
        "recursion",
        20_000,
        "functions in one cycle",
        unoptimized::recursive_calls,
    ),
    module(
        "locals",
        10_000,
        "locals live across branches",
        unoptimized::locals,
    ),
    module(
        "counted",
        10_000,
        "loops in a row",
        unoptimized::counted_loops,
    ),
    module(
        "initializer",
        200_000_000,
        "bytes of initialiser",
        large::large_initializer,
    ),
    module("zeros", 4 << 30, "bytes of zeros", large::large_zeros),
    module(
        "metadata",
        50_000,
        "nested types, scopes and calls",
        large::deep_metadata,
    ),
    Shape {
        name: "branches",
        unit: "assembly branches",
        size: 1_000_000,
        source: Source::Assembly(large::many_branches),
    },
];

pub const FLAGS: [&str; 3] = [
    "-function-sections",
    "-relocation-model=pic",
    "-filetype=obj",
];

impl Shape {
    pub fn write(&self, scratch: &Scratch, platform: Platform, size: usize) -> PathBuf {
        // The C library returns a block this large to the system when it is freed, so it does not
        // count towards a child's peak memory.
        let mut text = String::with_capacity(64 << 20);
        let name = match self.source {
            Source::Module(write) => {
                text += "declare void @effect(i64)\ndeclare void @escape(ptr)\n";
                write(&mut text, size);
                "input.ll"
            }
            Source::Assembly(write) => {
                write(&mut text, size, platform);
                "input.s"
            }
        };
        scratch.write(name, text)
    }
}

/// Appends a line.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        writeln!($out, $($format)*).unwrap()
    };
}
use put;

/// Maps a number to a pseudo-random one.
fn scatter(number: usize) -> usize {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33
}
