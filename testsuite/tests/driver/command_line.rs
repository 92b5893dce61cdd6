//! llc's spellings, and where input and output go.

use std::fs;
use std::os::unix::fs::{FileTypeExt, symlink};

use goblin::elf::Elf;
use rcc_testsuite::{PLATFORMS, Platform, Scratch, Tool, files_in, rcc, suite_path};

/// A folder that holds `hello.ll`.
fn example() -> Scratch {
    let scratch = Scratch::default();
    fs::copy(suite_path("examples/hello.ll"), scratch.path("hello.ll")).unwrap();
    scratch
}

fn rcc_in(scratch: &Scratch, arguments: &str) -> Tool {
    rcc()
        .directory(scratch.folder())
        .args(arguments.split_whitespace())
}

fn is_object(bytes: &[u8]) -> bool {
    Elf::parse(bytes).is_ok_and(|elf| elf.is_object_file())
}

#[test]
fn the_example_runs_on_both_targets() {
    let scratch = example();
    for platform in PLATFORMS {
        rcc_in(
            &scratch,
            &format!("-march={} -filetype=obj hello.ll", platform.march),
        )
        .run_silently();
        let program = platform.link(&[&scratch.path("hello.o")], &[]);
        assert_eq!(
            platform.program(&program).run(),
            "Hello from rcc: fib(10) is 55.\n"
        );
    }
}

#[test]
fn all_spellings_mean_the_same() {
    let scratch = example();
    scratch.write("inner", "-O0\r\n'-function-sections'");
    scratch.write("outer", "-march arm64 @inner");
    let compile = |flags: &str| {
        rcc_in(&scratch, &format!("{flags} hello.ll -o -"))
            .finish()
            .stdout
    };
    let expected = compile("-march=aarch64 -O0 -function-sections");
    for flags in [
        "--march=aarch64 --O0 --function-sections",
        "-march aarch64 -O=0 -function-sections=true -j 2",
        "-march=x86-64 -march=arm64 -O3 -O 0 -function-sections -function-sections -j=1",
        "-mtriple=arm64-linux-gnu -O0 -function-sections -data-sections -data-sections=false -j3",
        "-mtriple=aarch64-unknown-linux5.10.0-gnu2.31.0 -O0 -function-sections",
        "-mtriple aarch64-unknown-linux5.10.0-musl -O0 -function-sections -filetype asm -tailcallopt=false",
        "@outer -asm-verbose=false -enable-tbaa -code-model=small",
    ] {
        assert!(compile(flags) == expected, "{flags}");
    }
    assert!(compile("-march=aarch64 -O0") != expected);
}

#[test]
fn the_output_is_named_after_the_input() {
    for (input, flags, output, wants_object) in [
        ("a.ll", "", "a.s", false),
        ("a.ll", "-filetype=obj", "a.o", true),
        ("a.o", "-filetype=obj", "a.o.o", true),
        ("a", "", "a.s", false),
        ("a.ll", "-o=b.o", "b.o", true),
        ("a.ll", "-o b.o -filetype=asm", "b.o", false),
        ("a.o", "-o a.o", "a.o", true),
    ] {
        let scratch = example();
        fs::rename(scratch.path("hello.ll"), scratch.path(input)).unwrap();
        rcc_in(&scratch, &format!("{input} {flags}")).run_silently();
        assert_eq!(
            is_object(&fs::read(scratch.path(output)).unwrap()),
            wants_object,
            "{input} {flags}"
        );
        assert_eq!(
            files_in(scratch.folder()).len(),
            if input == output { 1 } else { 2 },
            "{input} {flags}"
        );
    }
}

#[test]
fn standard_input_goes_to_standard_output() {
    let scratch = example();
    assert!(
        rcc()
            .stdin(&scratch.path("hello.ll"))
            .run()
            .contains("fibonacci:")
    );
    assert!(is_object(
        &rcc()
            .args(["-filetype=obj", "-"])
            .stdin(&scratch.path("hello.ll"))
            .finish()
            .stdout
    ));
    assert!(
        is_object(&rcc().arg("-filetype=obj").finish().stdout),
        "an empty module is valid"
    );
}

#[test]
fn links_and_pipes_are_written_through() {
    let scratch = example();
    symlink("real.o", scratch.path("link.o")).unwrap();
    rcc_in(&scratch, "hello.ll -o link.o").run_silently();
    assert!(
        scratch.path("link.o").is_symlink()
            && is_object(&fs::read(scratch.path("real.o")).unwrap())
    );

    let pipe = scratch.path("pipe.o");
    Tool::new("mkfifo").arg(&pipe).run();
    let reader = std::thread::spawn(move || fs::read(pipe).unwrap());
    rcc_in(&scratch, "hello.ll -o pipe.o").run_silently();
    assert!(
        fs::metadata(scratch.path("pipe.o"))
            .unwrap()
            .file_type()
            .is_fifo()
    );
    assert!(is_object(&reader.join().unwrap()));
}

#[test]
fn the_null_file_type_writes_nothing() {
    let scratch = example();
    rcc_in(&scratch, "hello.ll -filetype=null").run_silently();
    assert_eq!(files_in(scratch.folder()).len(), 1);
}

#[test]
fn march_overrides_the_triple_with_one_warning() {
    let scratch = Scratch::default();
    let source = scratch.write(
        "two.c",
        "int f(int x) { return x + 1; } __attribute__((cold)) int g() { return 2; }",
    );
    for (made_for, wanted) in [(PLATFORMS[0], PLATFORMS[1]), (PLATFORMS[1], PLATFORMS[0])] {
        made_for
            .front_end()
            .arg(&source)
            .output(&scratch.path("two.ll"))
            .run();
        let machine = |bytes: &[u8]| Elf::parse(bytes).unwrap().header.e_machine;
        assert_eq!(
            machine(
                &rcc_in(&scratch, "two.ll -filetype=obj -o -")
                    .finish()
                    .stdout
            ),
            made_for.elf_machine
        );
        let finished = rcc_in(
            &scratch,
            &format!("two.ll -filetype=obj -o - -march={}", wanted.march),
        )
        .finish();
        assert_eq!(machine(&finished.stdout), wanted.elf_machine);
        assert_eq!(finished.stderr.lines().count(), 1, "{}", finished.stderr);
        assert!(
            finished
                .stderr
                .starts_with("rcc: warning: ignoring the CPU attributes"),
            "{}",
            finished.stderr
        );
    }
}

#[test]
fn a_module_without_a_triple_is_for_the_host() {
    let object = rcc_in(&example(), "hello.ll -filetype=obj -o -")
        .finish()
        .stdout;
    assert_eq!(
        Elf::parse(&object).unwrap().header.e_machine,
        Platform::host().elf_machine
    );
}

#[test]
fn an_unknown_feature_is_only_a_warning() {
    let said = rcc_in(&example(), "hello.ll -mattr -made-up")
        .finish()
        .stderr;
    assert!(
        said.starts_with("rcc: warning:") && said.contains("made-up"),
        "{said}"
    );
}

#[test]
fn version_and_help() {
    let version = rcc().arg("-version").run();
    assert_eq!(
        version.lines().nth(1),
        Some("  LLVM version 22.1.0"),
        "GHC reads the second line"
    );
    for wanted in [
        "LLVM version 22.",
        "Default target:",
        "Registered Targets:",
        "x86-64",
        "aarch64",
    ] {
        assert!(version.contains(wanted), "{version}");
    }
    assert!(rcc().arg("--help").run().contains("-filetype"));
}

#[test]
fn developer_options_report_on_standard_error() {
    let scratch = example();
    let dumps = rcc_in(&scratch, "hello.ll -print-after-all")
        .finish()
        .stderr;
    assert!(
        dumps.find("fibonacci").unwrap() < dumps.find("main").unwrap(),
        "{dumps}"
    );
    let times = rcc_in(&scratch, "hello.ll -time-passes").finish().stderr;
    assert!(
        ["read bodies", "emit", "merge", "total"]
            .iter()
            .all(|row| times.contains(row)),
        "{times}"
    );
}

#[test]
fn the_trace_is_json_and_names_stages_and_functions() {
    let scratch = Scratch::default();
    let body = "store volatile i32 0, ptr %p\n".repeat(1000);
    scratch.write(
        "long.ll",
        format!("define void @\"a\\22b\"(ptr %p) {{\n{body}ret void\n}}"),
    );
    for (option, file) in [
        ("", "long.s.time-trace"),
        ("-time-trace-file=trace.json", "trace.json"),
    ] {
        rcc_in(&scratch, &format!("long.ll -time-trace {option}")).run_silently();
        let trace: serde_json::Value =
            serde_json::from_slice(&std::fs::read(scratch.path(file)).unwrap()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        for name in ["rcc", "@a\"b", "read bodies", "isel"] {
            assert!(
                events
                    .iter()
                    .any(|event| event["name"] == name && event["tid"] == 1),
                "{name} is not in {trace}"
            );
        }
    }
}

#[test]
fn only_assembly_that_is_tied_to_the_module_takes_it_through_text() {
    let scratch = Scratch::default();
    for (statement, is_tied) in [
        ("nop\\0A.p2align 4", false),
        ("1: nop", true),
        (".data\\0A.text", true),
    ] {
        scratch.write(
            "asm.ll",
            format!("define void @f() {{ call void asm \"{statement}\", \"\"()\nret void }}"),
        );
        let times = rcc_in(&scratch, "asm.ll -filetype=obj -time-passes")
            .finish()
            .stderr;
        assert_eq!(times.contains("assemble"), is_tied, "{statement}: {times}");
    }
}

#[test]
fn features_that_only_tune_are_accepted_silently() {
    rcc_in(
        &example(),
        "hello.ll -march=aarch64 -mattr=+fuse-aes,+a72,-zcz-gpr32,-el3",
    )
    .run_silently();
    rcc_in(
        &example(),
        "hello.ll -march=x86-64 -mattr=+slow-incdec,-16bit-mode",
    )
    .run_silently();
}
