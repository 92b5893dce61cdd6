//! Line tables, inlined calls and unwind tables, as debuggers use them.

use std::fs;
use std::path::{Path, PathBuf};

use goblin::elf::Elf;
use rcc_testsuite::{PLATFORMS, Platform, Scratch, Tool};

const FIRST: &str = "#include <stdio.h>
int leaf(int);
static inline __attribute__((always_inline)) int inlined(int value) {
    return leaf(value + 1) * 3;
}
__attribute__((noinline)) int middle(int value) {
    volatile char buffer[300] = {1};
    return inlined(value) + buffer[0];
}
int main(int count, char **arguments) {
    printf(\"%d\\n\", middle(count));
}
";

/// Prints the offset in the program of the call to `leaf`.
const SECOND: &str = "#include <execinfo.h>
#include <stdio.h>
extern char __executable_start;
int leaf(int value) {
    void *frames[2];
    backtrace(frames, 2);
    printf(\"%lx\\n\", (char *)frames[1] - 1 - &__executable_start);
    return value;
}
";

/// Builds one module of two compile units, in several ways.
fn for_each_program(check: impl Fn(Platform, &Path)) {
    let builds = [
        ("-O0", "-gdwarf-5", "o"),
        ("-O2", "-gdwarf-4", "o"),
        ("-O2", "-gdwarf-5", "o"),
    ];
    let text_builds = [("-O0", "-gdwarf-4", "s"), ("-O2", "-gdwarf-5", "s")];
    for platform in PLATFORMS {
        for (level, version, extension) in builds.into_iter().chain(text_builds) {
            println!("{} {level} {version} .{extension}", platform.name);
            let scratch = Scratch::default();
            let module = two_units(platform, &[level, version], &scratch);
            let compiled = scratch.path("both");
            let compiled = compiled.with_extension(extension);
            platform
                .rcc()
                .arg(level)
                .arg(module)
                .output(&compiled)
                .run_silently();
            check(platform, &platform.link(&[&compiled], &[]));
        }
    }
}

fn two_units(platform: Platform, flags: &[&str], scratch: &Scratch) -> PathBuf {
    scratch.write("first.c", FIRST);
    scratch.write("second.c", SECOND);
    platform
        .front_end()
        .directory(scratch.folder())
        .args(flags)
        .args(["first.c", "second.c"])
        .run();
    let link =
        Tool::new("llvm-link-22")
            .directory(scratch.folder())
            .args(["-S", "first.ll", "second.ll"]);
    link.output(&scratch.path("both.ll")).run();
    scratch.path("both.ll")
}

fn address_of(program: &Path, name: &str) -> String {
    let bytes = fs::read(program).unwrap();
    let elf = Elf::parse(&bytes).unwrap();
    let symbol = elf
        .syms
        .iter()
        .find(|symbol| elf.strtab.get_at(symbol.st_name) == Some(name));
    format!("{:x}", symbol.unwrap().st_value)
}

#[test]
fn the_verifier_accepts_it() {
    for_each_program(|_, program| {
        let report = Tool::new("llvm-dwarfdump-22")
            .arg("--verify")
            .arg(program)
            .run();
        assert!(
            report.contains("second.c") && !report.contains("warning"),
            "{report}"
        );
    });
}

#[test]
fn addr2line_names_functions_and_inlined_calls() {
    for_each_program(|platform, program| {
        let output = platform.program(program).run();
        let call = output.lines().next().unwrap();
        let entry = address_of(program, "middle");
        let frames = platform
            .gnu("addr2line")
            .args(["-fips", "-e"])
            .arg(program)
            .args([call, &entry])
            .run();
        assert_eq!(
            frames,
            "inlined at first.c:4\n (inlined by) middle at first.c:8\nmiddle at first.c:6\n"
        );
    });
}

#[test]
fn gdb_breaks_on_a_line_and_unwinds() {
    for_each_program(|platform, program| {
        let transcript = crate::debug(platform, program, "second.c:7", "backtrace");
        let frames: Vec<_> = transcript
            .lines()
            .filter(|line| line.starts_with('#'))
            .collect();
        let expected = [
            ("leaf", "second.c:7"),
            ("inlined", "first.c:4"),
            ("middle", "first.c:8"),
            ("main", "first.c:11"),
        ];
        assert_eq!(frames.len(), expected.len(), "{transcript}");
        for (frame, (function, place)) in frames.iter().zip(expected) {
            assert!(
                frame.contains(&format!(" {function} (")) && frame.ends_with(place),
                "{transcript}"
            );
        }
    });
}
