//! LLVM compiles whatever rcc refuses, unless `RCC_FALLBACK` is 0.

use crate::Project;

const OPENING: &str = "rcc: falling back to LLVM for ";
/// C that rcc refuses, and about which clang warns.
const FAR_POINTER: &str =
    "int f(__attribute__((address_space(270))) int *p) { int unused; return *p; }\n";
/// Only LLVM's assembler has this directive.
const ODD_ASSEMBLY: &str = ".cv_file 1 \"a\"\n";

/// The messages besides rcc's one line, which must contain `reason`.
#[track_caller]
fn without_notice(messages: &str, reason: &str) -> String {
    let (notices, others): (Vec<_>, Vec<_>) = messages
        .split_inclusive('\n')
        .partition(|line| line.starts_with(OPENING));
    assert!(
        matches!(notices[..], [notice] if notice.contains(reason)),
        "{reason}: {messages}"
    );
    assert!(
        !notices[0].contains("error:") && !notices[0].contains("warning:"),
        "{messages}"
    );
    others.concat()
}

#[test]
fn clang_does_what_rcc_refuses_and_speaks_once() {
    let project = Project::empty();
    project.scratch.write("far.c", FAR_POINTER);
    project
        .scratch
        .write("near.c", "int f(void) { int unused; return 1; }\n");
    project.scratch.write("odd.s", ODD_ASSEMBLY);
    for (call, reason) in [
        ("far.c", "address space 270"),
        ("-x c - <far.c", "address space 270"),
        ("-save-temps far.c", "address space 270"),
        ("odd.s", ".cv_file"),
        ("-x assembler - <odd.s", ".cv_file"),
        ("-g -fjmc near.c", "-fjmc"),
        (
            "-mllvm -disable-block-placement near.c",
            "-disable-block-placement",
        ),
        ("-flto near.c", "-flto"),
        ("--target=x86_64-linux-gnu -m32 near.c", "i386"),
        ("-target bpf near.c", "bpf"),
        ("--target=wasm32 near.c", "wasm32"),
        ("--target=arm64-apple-macos near.c", "apple"),
    ] {
        let command = format!("clang -Wall -c -o out.o {call}");
        let expected = project.shell(&command).finish().stderr;
        let object = project.read("out.o");
        assert!(
            project
                .refusal(&format!("rm out.o; rcc cc {command}"))
                .contains(reason),
            "{call}"
        );
        assert!(!project.path("out.o").exists(), "{call}");
        let said = project
            .shell(&format!("rcc cc {command}"))
            .with_fallback()
            .finish()
            .stderr;
        assert_eq!(without_notice(&said, reason), expected, "{call}");
        assert!(project.read("out.o") == object, "{call}");
    }
}

#[test]
fn only_the_refused_source_of_a_call_goes_to_llvm() {
    let project = Project::copy_of("make");
    project.scratch.write("far.c", FAR_POINTER);
    let script = "rcc cc clang -Werror -c main.c far.c primes.c; ar r all.a far.o main.o primes.o 2>/dev/null";
    assert_eq!(
        without_notice(
            &project.shell(script).with_fallback().finish().stderr,
            "far.c"
        ),
        ""
    );
    assert_eq!(project.makers("all.a"), [false, true, true]);
    let program = project
        .shell("rcc cc clang main.c far.c primes.c -lm; ./a.out")
        .with_fallback();
    assert_eq!(program.run(), "168 primes\n");
}

#[test]
fn a_fault_of_the_source_is_reported_by_clang_alone() {
    let project = Project::empty();
    project.scratch.write(
        "bad.c",
        "void f(void) { __asm__(\"no_such_instruction\"); }\n",
    );
    project.scratch.write("bad.s", "no_such_instruction\n");
    for source in ["bad.c", "bad.s"] {
        let expected = project.refusal(&format!("clang -c {source}"));
        assert_eq!(
            project.refusal(&format!("unset RCC_FALLBACK; rcc cc clang -c {source}")),
            expected
        );
    }
}

#[test]
fn a_call_needs_no_temporary_folder() {
    let project = Project::copy_of("make");
    let said = project
        .shell("TMPDIR=/nowhere rcc cc clang -c main.c; test -e main.o")
        .with_fallback()
        .finish()
        .stderr;
    assert_eq!(without_notice(&said, "temporary folder"), "");
}

#[test]
fn rcc_as_llc_or_as_never_falls_back() {
    let project = Project::empty();
    project.scratch.write("far.c", FAR_POINTER);
    project.scratch.write("odd.s", ODD_ASSEMBLY);
    project.refusal("unset RCC_FALLBACK; clang -c -emit-llvm far.c; rcc far.bc");
    project.refusal("unset RCC_FALLBACK; rcc as odd.s");
}

/// A program that prints 42 with the help of a library, one of whose parts rcc refuses.
fn partly_refused_package() -> Project {
    let project = Project::package(
        "src/main.rs",
        r#"fn main() { println!("{}", p::plain::six() * p::odd::seven()) }"#,
    );
    let assembly = format!(
        "unsafe {{ std::arch::asm!({:?}) }};",
        ODD_ASSEMBLY.trim_end()
    );
    let modules = format!(
        "pub mod plain {{ pub fn six() -> u8 {{ 6 }} }} pub mod odd {{ pub fn seven() -> u8 {{ {assembly} 7 }} }}"
    );
    project.scratch.write("src/lib.rs", modules);
    project
}

#[test]
fn llvm_compiles_the_refused_part_of_a_crate_until_the_mode_changes() {
    let project = partly_refused_package();
    let assert_refused = || {
        let refused = project.shell("rcc cargo build -q").attempt();
        assert!(
            refused.code != Some(0) && refused.stderr.contains(".cv_file"),
            "{}",
            refused.stderr
        );
    };
    assert_refused();
    for script in [
        "rcc cargo run -q",
        "touch src/lib.rs; RUSTC_WRAPPER=rcc cargo run -q",
    ] {
        let finished = project.shell(script).with_fallback().finish();
        assert_eq!(finished.stdout, b"42\n");
        assert_eq!(without_notice(&finished.stderr, ".cv_file"), "");
    }
    assert!(
        !project
            .shell("rcc cargo build")
            .with_fallback()
            .finish()
            .stderr
            .contains("Compiling")
    );
    let mut makers = project.makers("target/debug/libp.rlib");
    makers.sort();
    assert_eq!(makers, [false, true]);
    assert_refused();
}

#[test]
fn llvm_compiles_the_refused_part_of_a_program() {
    let project = partly_refused_package();
    let script = "sed s/p:://g src/main.rs >>src/lib.rs; mv src/lib.rs src/main.rs; rcc cargo run -q --release";
    let finished = project.shell(script).with_fallback().finish();
    assert_eq!(finished.stdout, b"42\n");
    assert_eq!(without_notice(&finished.stderr, ".cv_file"), "");
}

#[test]
fn rustc_compiles_a_crate_whose_options_rcc_refuses() {
    let project = Project::package("src/lib.rs", "pub fn one() -> u8 { 1 }");
    let build = "rcc cargo rustc -q -- -Cllvm-args=-disable-block-placement";
    assert_eq!(
        without_notice(
            &project.shell(build).with_fallback().finish().stderr,
            "block-placement"
        ),
        ""
    );
    assert_eq!(project.makers("target/debug/libp.rlib"), [false]);
    assert!(
        project
            .shell(build)
            .attempt()
            .stderr
            .contains("error: rcc cannot honour -Cllvm-args")
    );
}

#[test]
fn without_lld_a_refused_crate_is_compiled_twice_only_once() {
    let project = partly_refused_package();
    // This rustc counts its runs, and tells rcc of a toolchain that has nothing.
    let rustc = "#!/bin/sh\ncase \"$*\" in\n--print=sysroot) echo /nowhere; exit;;\n*src/lib.rs*) echo >>runs;;\nesac\nexec rustc \"$@\"\n";
    project.scratch.write("bare-rustc", rustc);
    for runs in ["2", "3"] {
        let script = "chmod +x bare-rustc; touch src/lib.rs; RUSTC=$PWD/bare-rustc rcc cargo run -q; wc -l <runs";
        let finished = project.shell(script).with_fallback().finish();
        assert_eq!(finished.stdout, format!("42\n{runs}\n").as_bytes());
        assert_eq!(without_notice(&finished.stderr, ".cv_file"), "");
    }
}

#[test]
fn a_fault_of_a_crate_is_reported_by_rustc_alone() {
    for source in ["src/lib.rs", "src/main.rs"] {
        let project = Project::package(
            source,
            r#"pub fn main() { unsafe { std::arch::asm!("no_such_instruction") } }"#,
        );
        let [ours, theirs] = ["rcc cargo build -q", "cargo build -q"]
            .map(|build| project.shell(build).with_fallback().attempt().stderr);
        assert!(theirs.contains("no_such_instruction"), "{theirs}");
        assert_eq!(ours, theirs);
    }
}
