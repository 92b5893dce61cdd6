//! Debugger sessions that are scripted in a program's comments: `// gdb:` gives a command, and
//! `// shows:` a part of what it must print.

use std::path::Path;

use rcc_testsuite::{PLATFORMS, Platform, assert_same_lines};

use crate::{Debuggee, debug, source, verify};

fn comments(name: &str, label: &str) -> Vec<String> {
    let text = std::fs::read_to_string(source(name)).unwrap();
    text.lines()
        .filter_map(|line| Some(line.strip_prefix(label)?.to_owned()))
        .collect()
}

/// Removes what may differ between two correct builds: addresses, whether a line starts at one, and
/// where the hidden length of an array is listed.
fn without_addresses(transcript: &str) -> String {
    let mut parts = transcript.split("0x");
    let first = parts.next().unwrap_or_default().to_owned();
    let hidden = parts.fold(first, |text, part| {
        text + "0x" + part.trim_start_matches(|c: char| c.is_ascii_hexdigit())
    });
    hidden
        .replace("__vla_expr0 = 3\n", "")
        .replace("0x in ", "")
        .replace("0x\t", "")
}

fn session(debuggee: &Debuggee, program: &Path) -> String {
    let script = comments(debuggee.name, "// gdb: ").join("\n");
    without_addresses(&debug(debuggee.platform, program, "stop_here", &script))
}

fn checked_session(debuggee: &Debuggee, program: &Path) -> String {
    let transcript = session(debuggee, program);
    for wanted in comments(debuggee.name, "// shows: ") {
        assert!(
            transcript.contains(&wanted),
            "{}: no `{wanted}` in\n{transcript}",
            program.display()
        );
    }
    transcript
}

fn agrees_with_llc(name: &'static str) {
    for platform in PLATFORMS {
        let debuggee = Debuggee::new(platform, name, "-O0", &[]);
        let program = debuggee.by_rcc("rcc.o", &[]);
        verify(&debuggee.scratch.path("rcc.o"));
        // llc loses this array on AArch64.
        let expected = session(&debuggee, &debuggee.by_llc())
            .replace("lengths = <optimized out>", "lengths = {0, 10, 20}");
        assert_same_lines(
            &checked_session(&debuggee, &program),
            &expected,
            &format!("{name} on {}", platform.name),
        );
    }
}

#[test]
fn c_is_shown_as_with_llc() {
    agrees_with_llc("types.c");
}

#[test]
fn cpp_is_shown_as_with_llc() {
    agrees_with_llc("classes.cpp");
}

#[test]
fn rust_is_shown_as_with_llc() {
    agrees_with_llc("enums.rs");
}

/// QEMU's vectors have 512 bits.
#[test]
fn scalable_variables_are_shown_whole() {
    for level in ["-O0", "-O2"] {
        let debuggee = Debuggee::new(PLATFORMS[1], "scalable.c", level, &["-march=armv9-a"]);
        checked_session(&debuggee, &debuggee.by_rcc("rcc.o", &[]));
        let object = debuggee.scratch.path("rcc.o");
        verify(&object);
        let is_in_register = crate::dump(&object, "--debug-info").contains("DW_OP_regx Z0");
        assert_eq!(is_in_register, level == "-O2");
    }
}

#[test]
fn old_versions_show_the_same() {
    for name in ["types.c", "classes.cpp"] {
        let newest = Debuggee::new(Platform::host(), name, "-O0", &[]);
        let expected = session(&newest, &newest.by_rcc("rcc.o", &[]));
        for version in [2, 3] {
            let program = newest.by_rcc("rcc.o", &[&format!("-dwarf-version={version}")]);
            let object = newest.scratch.path("rcc.o");
            verify(&object);
            assert!(
                crate::dump(&object, "--debug-info").contains(&format!("version = 0x000{version}"))
            );
            assert_same_lines(
                &session(&newest, &program),
                &expected,
                &format!("{name} in version {version}"),
            );
        }
    }
}

#[test]
fn thread_locals_are_found_where_linkers_can_place_them() {
    let debuggee = Debuggee::new(PLATFORMS[0], "types.c", "-O0", &[]);
    for (output, flags) in [
        ("rcc.o", &[][..]),
        ("rcc.s", &[]),
        ("split.o", &["-split-dwarf-file=split.o"]),
    ] {
        let addresses = debug(
            debuggee.platform,
            &debuggee.by_rcc(output, flags),
            "stop_here",
            "info address per_thread",
        );
        assert!(
            addresses.contains("thread-local variable at offset 0x4"),
            "{output}: {addresses}"
        );
    }
}

#[test]
fn a_panic_names_files_and_lines() {
    let text = std::fs::read_to_string(source("enums.rs")).unwrap();
    let lines = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.ends_with("// In the backtrace."));
    let expected: Vec<_> = lines.map(|(_, number)| number.to_string()).collect();
    assert_eq!(expected.len(), 3);
    for (platform, level) in [
        (PLATFORMS[0], "-O2"),
        (PLATFORMS[1], "-O2"),
        (Platform::host(), "-O0"),
    ] {
        let debuggee = Debuggee::new(platform, "enums.rs", level, &[]);
        let backtrace = platform
            .program(&debuggee.by_rcc("rcc.o", &[]))
            .variable("RUST_BACKTRACE", "1")
            .attempt()
            .stderr;
        let places = backtrace
            .lines()
            .filter_map(|line| line.trim().strip_prefix("at ")?.split_once("enums.rs:"));
        let found: Vec<_> = places
            .map(|(_, place)| place.split(':').next().unwrap())
            .collect();
        assert_eq!(found, expected, "{backtrace}");
    }
}
