//! Writing machine IR and reading it back.

use std::fs;
use std::path::PathBuf;

use rcc_testsuite::Platform;
use rcc_testsuite::{
    PLATFORMS, Scratch, assert_resumes_alike, bitcode_of, rcc, stored_machine_ir, suite_path,
};

use crate::{example, file_of, rcc_in, refusal};

#[test]
fn stored_files_still_run() {
    let samples = [
        ("", "caught 7, total 245, scaled 367.5\n"),
        ("lifetimes", ""),
        ("atomics", "5 12 9 8 14 11\n"),
        ("registers", "off by 0\n"),
    ];
    let scratch = Scratch::default();
    let object = scratch.path("stored.o");
    for (folder, expected) in samples {
        for (platform, file) in stored_machine_ir(folder) {
            rcc().arg(&file).output(&object).run_silently();
            let program = platform.link(&[&object], &["-lstdc++"]);
            let printed = platform.program(&program).run();
            assert_eq!(printed, expected, "{}", file.display());
        }
    }
}

/// A new version of the format needs stored files, so that later releases go on opening it.
#[test]
fn the_current_version_has_stored_files() {
    let scratch = Scratch::default();
    scratch.write("empty.ll", "");
    let written = rcc_in(&scratch, "empty.ll -stop-after=isel -o -").run();
    let header = written.lines().next().unwrap();
    let stored = stored_machine_ir("");
    for platform in PLATFORMS {
        let is_current = |(own, file): &(Platform, PathBuf)| {
            own.name == platform.name
                && fs::read_to_string(file).unwrap().lines().next() == Some(header)
        };
        assert!(
            stored.iter().any(is_current),
            "no stored file for {} starts with `{header}`",
            platform.name
        );
    }
}

/// Version 1 has only numbers for the locations and values of the source.
#[test]
fn stored_files_keep_their_positions_and_variables() {
    let folders = ["", "lifetimes", "variables"];
    for (_, file) in folders.into_iter().flat_map(stored_machine_ir) {
        let stored = fs::read_to_string(&file).unwrap();
        let rewritten = rcc().arg(&file).args(["-run-pass=none", "-o", "-"]).run();
        assert!(rewritten.starts_with("--- rcc machine IR, version 2\n"));
        assert_eq!(
            source_references(&rewritten),
            source_references(&stored),
            "{}",
            file.display()
        );
    }
}

/// The comments that give the position of each instruction, and the variable of each debug value.
fn source_references(text: &str) -> Vec<&str> {
    text.lines()
        .take_while(|line| !line.starts_with("--- llvm"))
        .filter(|line| line.contains("debug-location") || line.starts_with("  %value."))
        .filter_map(|line| Some(line.rsplit_once(" ; ")?.1))
        .collect()
}

#[test]
fn a_value_that_is_never_shown_is_forgotten() {
    let scratch = Scratch::default();
    let source = scratch.write(
        "once.c",
        "int f(int first, int second) { return second * 3; }",
    );
    let module = PLATFORMS[0]
        .front_end()
        .args(["-g", "-O2", "-o", "-"])
        .arg(source)
        .run();
    let record = module
        .lines()
        .find(|line| line.contains("#dbg_value(i32 %1"))
        .unwrap();
    scratch.write(
        "twice.ll",
        module.replace(
            record,
            &format!("{}\n{record}", record.replace("i32 %1", "i32 7")),
        ),
    );
    let values = |stop: &str| {
        let text = rcc_in(
            &scratch,
            &format!("twice.ll -stop-{stop}=removeredundantdebugvalues -o -"),
        )
        .run();
        let known = text
            .lines()
            .filter(|line| line.starts_with("  %value.") && !line.contains("undefined"));
        known
            .map(|line| {
                line.split_once(" ; ")
                    .map_or("", |(_, name)| name)
                    .to_owned()
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(values("before"), ["first", "", "second"]);
    assert_eq!(values("after"), ["first", "second"]);
}

#[test]
fn debug_information_survives_every_stop() {
    let scratch = Scratch::default();
    for (platform, level) in PLATFORMS
        .into_iter()
        .flat_map(|platform| [(platform, "-O0"), (platform, "-O2")])
    {
        let module = scratch.path("sample.ll");
        platform
            .front_end()
            .args(["-g", level])
            .arg(suite_path("machine-ir/sample.cpp"))
            .output(&module)
            .run();
        assert_resumes_alike(platform, &module, &[level]);
        assert_resumes_alike(
            platform,
            &scratch.write("sample.bc", bitcode_of(&module)),
            &[level],
        );
    }
}

#[test]
fn a_file_keeps_its_options_and_parses_back_exactly() {
    let scratch = example();
    let options = "-march=aarch64 -relocation-model=pic -function-sections -frame-pointer=all";
    rcc_in(&scratch, &format!("hello.ll {options} -o whole.o")).run_silently();
    rcc_in(
        &scratch,
        &format!("hello.ll {options} -filetype=obj -stop-after=register-coalescer"),
    )
    .run_silently();
    let text = fs::read_to_string(scratch.path("hello.mir")).unwrap();
    assert_eq!(
        rcc_in(&scratch, "hello.mir -run-pass=none -o -").run(),
        text
    );
    scratch.write(
        "saved.mir",
        format!("\u{feff}# A comment.\n\n{}", text.replace('\n', "\r\n")),
    );
    for resumption in [
        "hello.mir",
        "saved.mir",
        "hello.mir -start-after=register-coalescer",
        "hello.mir -start-before=greedy",
    ] {
        rcc_in(&scratch, &format!("{resumption} -o resumed.o")).run_silently();
        assert!(
            fs::read(scratch.path("resumed.o")).unwrap()
                == fs::read(scratch.path("whole.o")).unwrap()
        );
    }
    assert!(refusal(rcc_in(&scratch, "hello.mir -march=x86-64")).contains("this code is for"));
    assert!(
        refusal(rcc_in(&scratch, "hello.mir -run-pass=prologepilog"))
            .contains("prologepilog needs")
    );
    assert!(
        refusal(rcc_in(&scratch, "hello.mir -start-after=prologepilog"))
            .contains("needs machine IR with its frame")
    );
    assert!(refusal(rcc_in(&scratch, "hello.ll -start-after=isel")).contains("only machine IR"));
}

#[test]
fn a_malformed_file_gets_a_located_error() {
    let in_block = |code: &str| file_of("", &format!("\nbb.0:\n{code}\nRET"));
    let on_x86 = |code: &str| in_block(code).replace("aarch64", "x86-64");
    let cases = [
        (
            in_block("%0:gpr64 = NOSUCH 1"),
            "7:12: error: expected an instruction",
        ),
        (
            in_block("%0:gpr65 = CONSTX 1"),
            "7:4: error: no register has this size",
        ),
        (
            in_block("%0:gpr64 = COPY $rax"),
            "7:17: error: the target has no register",
        ),
        (
            in_block("%0:gpr64 = ADDXrr %1, %1"),
            "7:1: error: %1 is used where",
        ),
        (
            in_block("%0:fpr64 = CONSTX 1"),
            "7:1: error: operand 0 is not of the kind",
        ),
        (
            in_block("%0:gpr64 = ADDXri"),
            "7:1: error: the instruction has too few",
        ),
        (
            in_block("%99999999:gpr64 = CONSTX 1"),
            "7:1: error: this number is too large",
        ),
        (
            in_block("$v0, $v2 = LD2_2x4S $sp"),
            "7:1: error: operands 0 to 1 must be a tuple",
        ),
        (
            in_block("%0:fpr128, $v1 = LD2_2x4S $sp"),
            "7:1: error: operands 0 to 1 must be a tuple",
        ),
        (
            in_block("$v0 = SQDMULH_8Hl $v0, $v16, 1"),
            "7:1: error: operand 2 is a register that the instruction cannot name",
        ),
        (
            on_x86("$st0 = ZERO80").replace("body:", "form: framed\nbody:"),
            "8:1: error: the instruction cannot remain once the frame is laid out",
        ),
        (in_block("B %bb.4"), "7:3: error: %bb.4 is not defined"),
        (
            in_block("STRX $zr, %stack.0, $noreg, 0"),
            "7:11: error: %stack.0 is not defined",
        ),
        (in_block("BL @h"), "7:4: error: the module has no '@h'"),
        (
            in_block("$x0 = CONSTX 1\n$x0 = ADDXri $x0, 123456789"),
            "8:1: error: the instruction cannot take",
        ),
        (
            in_block("$x0 = CSELX $zr, $zr, 39"),
            "7:1: error: the instruction cannot take",
        ),
        (
            in_block("$x0 = CONSTX @f"),
            "7:1: error: the instruction cannot take",
        ),
        (
            in_block("$x0 = ADDRESS 1"),
            "7:1: error: the instruction cannot take",
        ),
        (
            in_block("STRX $zr, 8, $noreg, 0"),
            "7:1: error: the instruction cannot take",
        ),
        (
            on_x86("$rax = SETCC 16"),
            "7:1: error: the instruction cannot take",
        ),
        (
            on_x86("$rax = LEA64 $rsp, $noreg, 3, 0"),
            "7:1: error: the instruction cannot take",
        ),
        (
            on_x86("$rax = MOV32rr $fs"),
            "7:1: error: the instruction cannot take",
        ),
        (
            in_block("$x0 = ADDXrr $zr(tied-def 0), $zr"),
            "7:1: error: the instruction has no tied operand",
        ),
        (
            on_x86("%0:gpr64 = MOV64ri 1\n%1:gpr64 = ADD64rr %0, %0"),
            "8:1: error: operand 1 is not of the kind",
        ),
        (
            in_block("$sp = ADDXrr $zr, $zr"),
            "4:1: error: in '@f': `$sp = ADDXrr",
        ),
        (
            file_of("stack:\n%stack.0: { alignment: 3 }\n", "\nbb.0:"),
            "6:1: error: this slot",
        ),
        (
            file_of("colour: red\n", ""),
            "5:1: error: expected one of: form",
        ),
        (
            in_block("").replace("unreachable", "unreach"),
            "11:20: error:",
        ),
        (
            in_block("").replace("version 2", "version 99"),
            "1:1: error: this machine IR has format version 99",
        ),
        (
            in_block("").replace("--- llvm", ""),
            "12:1: error: expected a line '--- llvm'",
        ),
        (
            "# RUN: llc\n--- |\n  define void @f() { ret void }\n...\n".into(),
            "2:1: error: this looks like LLVM's MIR",
        ),
    ];
    let scratch = Scratch::default();
    for (text, expected) in cases {
        scratch.write("bad.mir", text);
        let message = refusal(rcc_in(&scratch, "bad.mir -o bad.o"));
        assert!(
            message.starts_with(&format!("bad.mir:{expected}")),
            "expected {expected}, got {message}"
        );
        assert!(!scratch.path("bad.o").exists());
    }
}
