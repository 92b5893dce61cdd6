//! The output is written whole or not at all, whatever it is and whatever goes wrong.

use std::fs;
use std::os::unix::fs::symlink;

use rcc_testsuite::Tool;
use rcc_testsuite::{Finished, Scratch, bitcode_of, files_in, rcc_path};

/// A module whose object is larger than a pipe's buffer.
const MODULE: &str = "@a = global { i8, [200000 x i8] } { i8 1, [200000 x i8] zeroinitializer }\n";
const INPUTS: [(&str, &str); 3] = [
    ("in.ll", MODULE),
    ("in.o", MODULE),
    ("in.s", ".data\n.fill 200000, 1, 1\n"),
];

fn folder() -> Scratch {
    let scratch = Scratch::default();
    for (name, text) in INPUTS.iter() {
        scratch.write(name, text);
    }
    scratch.write("old.o", "as it was");
    symlink("old.o", scratch.path("link.o")).unwrap();
    scratch
}

fn shell(scratch: &Scratch, script: &str) -> Finished {
    let shell = Tool::limited("bash")
        .args(["-o", "pipefail", "-c", script])
        .directory(scratch.folder());
    shell.variable("RCC", rcc_path()).attempt()
}

/// A limit on the size of files interrupts the write. It kills rcc or, if its signal is ignored,
/// acts like a full disk.
#[test]
fn a_write_that_is_cut_short_harms_nothing() {
    for call in [
        "in.ll -o new.o",
        "in.ll -o old.o",
        "in.ll -o link.o",
        "in.o -o in.o",
        "as in.s -o link.o",
    ] {
        for (trap, status) in [("", 153), ("trap '' XFSZ;", 1)] {
            let scratch = folder();
            let finished = shell(
                &scratch,
                &format!("{trap} ulimit -c 0 -f 8; \"$RCC\" {call}; exit $?"),
            );
            assert_eq!(finished.code, Some(status), "{call}: {}", finished.stderr);
            assert!(!scratch.path("new.o").exists(), "{call}");
            for (name, text) in [INPUTS[0], INPUTS[1], ("old.o", "as it was")] {
                assert!(
                    fs::read(scratch.path(name)).unwrap() == text.as_bytes(),
                    "{call} harms {name}"
                );
            }
            if status == 1 {
                assert!(
                    finished.stderr.starts_with("rcc: error: cannot write '"),
                    "{}",
                    finished.stderr
                );
                assert_eq!(files_in(scratch.folder()).len(), 5, "{call} leaves a file");
            }
        }
    }
}

#[test]
fn an_error_leaves_an_input_that_is_also_the_output() {
    let scratch = Scratch::default();
    for (name, call) in [
        ("bad.ll", "bad.ll"),
        ("bad.s", "bad.s -filetype=obj"),
        ("bad.s", "as ./bad.s"),
    ] {
        let input = scratch.write(name, "nonsense\n");
        assert_eq!(
            shell(&scratch, &format!("\"$RCC\" {call} -o {name}")).code,
            Some(1),
            "{call}"
        );
        assert_eq!(fs::read_to_string(input).unwrap(), "nonsense\n");
    }
}

#[test]
fn a_full_device_is_reported() {
    for output in ["/dev/full", "- >/dev/full"] {
        let finished = shell(&folder(), &format!("\"$RCC\" in.ll -o {output}"));
        assert!(
            finished.code == Some(1) && finished.stderr.contains("No space left"),
            "{}",
            finished.stderr
        );
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for call in [
        "in.ll -filetype=obj -o -",
        "in.ll -filetype=obj -o /dev/stdout",
        "as in.s -o /dev/stdout",
    ] {
        let finished = shell(&folder(), &format!("\"$RCC\" {call} | true"));
        assert_eq!(
            (finished.code, &*finished.stderr),
            (Some(141), ""),
            "{call}"
        );
    }
}

#[test]
fn an_open_file_is_written_through_its_descriptor() {
    let script = "\"$RCC\" in.ll -o new.o && \"$RCC\" in.ll -o /dev/null && exec 3<>old.o &&
        \"$RCC\" in.ll -filetype=obj -o /dev/fd/3 && cmp new.o - <&3";
    let finished = shell(&folder(), script);
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
}

#[test]
fn a_source_is_never_replaced_by_its_product() {
    let scratch = folder();
    scratch.write("in.bc", bitcode_of(&scratch.path("in.ll")));
    scratch.write("plain", MODULE);
    symlink("in.ll", scratch.path("source.o")).unwrap();
    for (call, source) in [
        ("in.ll -o in.ll", "in.ll"),
        ("in.ll -filetype=obj -o ./in.ll", "in.ll"),
        ("in.ll -o source.o", "in.ll"),
        ("in.ll -stop-after=isel -o in.ll", "in.ll"),
        ("in.ll -o new.o -time-trace -time-trace-file=in.ll", "in.ll"),
        (
            "in.ll -o new.o -split-dwarf-file=x -split-dwarf-output=in.ll",
            "in.ll",
        ),
        ("in.bc -filetype=obj -o in.bc", "in.bc"),
        ("plain -o plain", "plain"),
    ] {
        let before = fs::read(scratch.path(source)).unwrap();
        let finished = shell(&scratch, &format!("\"$RCC\" {call}"));
        assert_eq!(finished.code, Some(1), "{call}");
        assert!(
            finished
                .stderr
                .contains(&format!("would replace the source '{source}'")),
            "{}",
            finished.stderr
        );
        assert!(fs::read(scratch.path(source)).unwrap() == before, "{call}");
    }
}

/// strace holds the write up, so that the signal finds the temporary file in place.
#[test]
fn a_signal_leaves_no_temporary_file() {
    for (signal, status) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        let scratch = folder();
        let script = format!(
            "set -m; strace -o /dev/null -e inject=write:delay_enter=3s:when=1 \\
                 sh -c 'exec 3>$$.pid; exec env --default-signal \"$RCC\" in.ll -o old.o' &
             until compgen -G '.rcc*' > /dev/null; do sleep 0.01; done
             kill -{signal} $(basename *.pid .pid); wait $!"
        );
        assert_eq!(shell(&scratch, &script).code, Some(status), "{signal}");
        let files = files_in(scratch.folder());
        assert!(
            files
                .iter()
                .all(|file| !file.to_string_lossy().contains("/.rcc")),
            "{signal}: {files:?}"
        );
        assert_eq!(fs::read(scratch.path("old.o")).unwrap(), b"as it was");
    }
}

#[test]
fn a_small_stack_limit_does_no_harm() {
    let scratch = folder();
    let deep = format!(
        "@deep = global {}i8{} zeroinitializer",
        "{".repeat(250),
        "}".repeat(250)
    );
    scratch.write("deep.ll", deep + "\ndefine void @f() {\n  ret void\n}\n");
    let finished = shell(
        &scratch,
        "ulimit -s 128; \"$RCC\" deep.ll -o deep.o && \"$RCC\" as in.s -o new.o",
    );
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
}

#[test]
fn running_out_of_memory_is_an_error() {
    let scratch = folder();
    scratch.write(
        "huge.ll",
        "@a = global { [3000000000 x i8], i8 } { [3000000000 x i8] zeroinitializer, i8 1 }",
    );
    let finished = shell(&scratch, "ulimit -v 1000000; \"$RCC\" huge.ll -o old.o");
    assert_eq!(
        (finished.code, &*finished.stderr),
        (Some(1), "rcc: error: out of memory\n")
    );
    assert_eq!(fs::read(scratch.path("old.o")).unwrap(), b"as it was");
}
