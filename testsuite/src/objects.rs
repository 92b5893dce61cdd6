//! Describes objects, so that rcc's can be compared with those of GNU as.

use std::path::Path;

use crate::Platform;
use crate::fuzz::describe_object;

/// Each assembler encodes these sections in its own way, so they are compared after decoding.
const GENERATED: [&str; 4] = [
    ".eh_frame",
    ".debug_frame",
    ".debug_line",
    ".debug_line_str",
];

/// The code, data, relocations and symbols.
pub fn contents(object: &Path) -> String {
    describe_object(&std::fs::read(object).unwrap(), &GENERATED).join("\n")
}

/// Each function's extent, and the rules at each address where they change.
pub fn unwind_table(platform: Platform, object: &Path) -> String {
    let dump = platform.gnu("readelf").arg("-wF").arg(object).run();
    let functions = dump
        .split("\n\n")
        .filter_map(|entry| entry.split_once(" pc="))
        .map(|(_, rules)| rules.trim());
    // GNU as moves the rules at a function's first address into the common entry.
    functions
        .map(|rules| {
            rules
                .lines()
                .take(1)
                .chain(rules.lines().skip(3))
                .collect::<Vec<_>>()
                .join("\n")
                + "\n"
        })
        .collect()
}
