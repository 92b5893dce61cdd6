//! The sections that only some builds ask for: indexes, macros and embedded sources.

use std::collections::BTreeSet;

use rcc_testsuite::{PLATFORMS, Platform, Tool};

use crate::{Debuggee, debug, dump, verify};

const SPLIT: [&str; 2] = ["-split-dwarf-file=rest.dwo", "-split-dwarf-output=rest.dwo"];

/// The names in a listing of a table. llc also lists string literals, which have none.
fn public_names(listing: &str) -> BTreeSet<&str> {
    let names = listing
        .lines()
        .filter_map(|line| line.split_once('"')?.1.strip_suffix('"'));
    names.filter(|name| !name.is_empty()).collect()
}

/// The verifier checks that the table is complete, and that each name has its hash and leads to its
/// entry.
#[test]
fn the_hashed_table_lists_every_definition() {
    for (name, level) in [
        ("types.c", "-O0"),
        ("classes.cpp", "-O0"),
        ("pressure.c", "-O2"),
    ] {
        let debuggee = Debuggee::new(Platform::host(), name, level, &["-gpubnames"]);
        for output in ["rcc.o", "rcc.s"] {
            let program = debuggee.by_rcc(output, &[]);
            assert!(dump(&program, "--debug-names").contains("\"main\""));
            assert!(dump(&program, "--find=main").contains("DW_TAG_subprogram"));
        }
        verify(&debuggee.scratch.path("rcc.o"));
    }
}

#[test]
fn lld_merges_hashed_tables() {
    let debuggee = Debuggee::new(Platform::host(), "classes.cpp", "-O0", &["-gpubnames"]);
    debuggee.by_rcc("rcc.o", &[]);
    let linker = debuggee
        .platform
        .clang()
        .args(["-fuse-ld=lld", "-Wl,--debug-names"])
        .arg(debuggee.scratch.path("rcc.o"));
    linker
        .arg("-lstdc++")
        .output(&debuggee.scratch.path("merged"))
        .run_silently();
    verify(&debuggee.scratch.path("merged"));
    assert!(dump(&debuggee.scratch.path("merged"), "--find=main").contains("DW_TAG_subprogram"));
}

#[test]
fn public_tables_list_what_llc_lists() {
    let styles = [
        (&["-ggnu-pubnames"][..], "--debug-gnu-"),
        (&["-gpubnames", "-gdwarf-4"], "--debug-"),
    ];
    for (name, (flags, option)) in ["types.c", "classes.cpp"]
        .into_iter()
        .flat_map(|name| styles.map(|it| (name, it)))
    {
        let debuggee = Debuggee::new(Platform::host(), name, "-O0", flags);
        let ours = debuggee.by_rcc("rcc.o", &[]);
        let theirs = debuggee.by_llc();
        for table in ["pubnames", "pubtypes"] {
            let [ours, theirs] =
                [&ours, &theirs].map(|program| dump(program, &format!("{option}{table}")));
            // llc leaves a scoped enumeration out of the names of its enumerators.
            let ours = ours.replace("Colour::", "");
            let ours = public_names(&ours);
            let theirs = public_names(&theirs);
            let missing: Vec<_> = theirs.difference(&ours).collect();
            assert!(
                !theirs.is_empty() && missing.is_empty(),
                "{name}: {table} lacks {missing:?}, and has {ours:?}"
            );
        }
    }
}

#[test]
fn a_linker_indexes_split_units_for_gdb() {
    let platform = Platform::host();
    let debuggee = Debuggee::new(
        platform,
        "classes.cpp",
        "-O0",
        &["-ggnu-pubnames", "-gdwarf-4"],
    );
    debuggee.by_rcc("rcc.o", &SPLIT);
    let program = platform.link(
        &[&debuggee.scratch.path("rcc.o")],
        &["-lstdc++", "-fuse-ld=gold", "-Wl,--gdb-index"],
    );
    let index = Tool::new("readelf")
        .arg("--debug-dump=gdb_index")
        .arg(&program)
        .run();
    assert!(index.contains("stop_here: 0 [global, function]"), "{index}");
    assert!(debug(platform, &program, "stop_here", "backtrace").contains("at classes.cpp:"));
}

#[test]
fn address_ranges_cover_each_function() {
    for platform in PLATFORMS {
        let debuggee = Debuggee::new(platform, "calls.c", "-O2", &[]);
        for (output, more) in [
            ("rcc.o", &[][..]),
            ("rcc.s", &["-function-sections"]),
            ("split.o", &SPLIT),
        ] {
            let program = debuggee.by_rcc(output, &[&["-generate-arange-section"], more].concat());
            let ranges = dump(&program, "--debug-aranges");
            let symbols = Tool::new("llvm-nm-22")
                .arg("--print-size")
                .arg(&program)
                .run();
            for function in ["stop_here", "leaf", "relay", "main"] {
                let line = symbols
                    .lines()
                    .find(|line| line.ends_with(&format!(" {function}")))
                    .unwrap();
                let [start, size] = [0, 1]
                    .map(|it| u64::from_str_radix(line.split(' ').nth(it).unwrap(), 16).unwrap());
                let range = format!("[{start:#018x}, {:#018x})", start + size);
                assert!(ranges.contains(&range), "{output}: no {range} in {ranges}");
            }
        }
    }
}

#[test]
fn gdb_expands_macros() {
    let script = "up-silently\nprint TWICE(CHAR_BIT)\ninfo macro EMPTY\ninfo macro GONE";
    let platform = Platform::host();
    let debuggee = Debuggee::new(platform, "macros.c", "-O0", &["-fdebug-macro"]);
    let old_split = [SPLIT[0], SPLIT[1], "-dwarf-version=4"];
    for (output, flags) in [
        ("rcc.o", &[][..]),
        ("rcc.s", &[]),
        ("old.o", &old_split[2..]),
        ("old-split.o", &old_split),
    ] {
        let transcript = debug(
            platform,
            &debuggee.by_rcc(output, flags),
            "stop_here",
            script,
        );
        for wanted in [
            "$1 = 16",
            "macros.c:6\n#define EMPTY",
            "`GONE' has no definition",
        ] {
            assert!(
                transcript.contains(wanted),
                "{output}: no {wanted:?} in\n{transcript}"
            );
        }
    }
    // gdb 13 cannot read the split macros of version 5, whoever wrote them.
    debuggee.by_rcc("split.o", &SPLIT);
    let listing = dump(&debuggee.scratch.path("rest.dwo"), "--debug-macro");
    assert!(
        listing.contains("lineno: 3 macro: TWICE(x) ((x) * 2)"),
        "{listing}"
    );
}

#[test]
fn sources_and_command_lines_are_embedded_on_request() {
    let debuggee = Debuggee::new(
        Platform::host(),
        "macros.c",
        "-O0",
        &["-gembed-source", "-grecord-command-line"],
    );
    let program = debuggee.by_rcc("rcc.o", &[]);
    verify(&program);
    assert!(dump(&program, "--debug-line").contains("source: \"#include <limits.h>"));
    assert!(dump(&program, "--debug-info").contains(" -gembed-source "));
}
