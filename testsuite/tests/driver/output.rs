//! The output is written whole or not at all, whatever it is and whatever goes wrong.

use std::fs;
use std::os::unix::fs::symlink;

use rcc_testsuite::Tool;
use rcc_testsuite::{Finished, Scratch, files_in, rcc_path};

/// Their objects are larger than a pipe's buffer.
const INPUTS: [(&str, &str); 2] = [
    ("in.ll", "@a = global { i8, [200000 x i8] } { i8 1, [200000 x i8] zeroinitializer }\n"),
    ("in.s", ".data\n.fill 200000, 1, 1\n"),
];

fn folder() -> Scratch {
    let scratch = Scratch::default();
    INPUTS.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    scratch.write("old.o", "as it was");
    symlink("old.o", scratch.path("link.o")).unwrap();
    scratch
}

fn shell(scratch: &Scratch, script: &str) -> Finished {
    let shell = Tool::limited("bash").args(["-o", "pipefail", "-c", script]).directory(scratch.folder());
    shell.variable("RCC", rcc_path()).attempt()
}

/// A limit on the size of files strikes in the middle of writing: as a kill, or if that is ignored, as a full disk does.
#[test]
fn a_write_that_is_cut_short_harms_nothing() {
    for call in
        ["in.ll -o new.o", "in.ll -o old.o", "in.ll -o link.o", "in.ll -filetype=obj -o in.ll", "as in.s -o link.o"]
    {
        for (trap, status) in [("", 153), ("trap '' XFSZ;", 1)] {
            let scratch = folder();
            let finished = shell(&scratch, &format!("{trap} ulimit -c 0 -f 8; \"$RCC\" {call}; exit $?"));
            assert_eq!(finished.code, Some(status), "{call}: {}", finished.stderr);
            assert!(!scratch.path("new.o").exists(), "{call}");
            for (name, text) in [INPUTS[0], ("old.o", "as it was")] {
                assert!(fs::read(scratch.path(name)).unwrap() == text.as_bytes(), "{call} harms {name}");
            }
            if status == 1 {
                assert!(finished.stderr.starts_with("rcc: error: cannot write '"), "{}", finished.stderr);
                assert_eq!(files_in(scratch.folder()).len(), 4, "{call} leaves a file");
            }
        }
    }
}

#[test]
fn an_error_leaves_an_input_that_is_also_the_output() {
    let scratch = Scratch::default();
    for (name, call) in [("bad.ll", "bad.ll"), ("bad.s", "bad.s -filetype=obj"), ("bad.s", "as ./bad.s")] {
        let input = scratch.write(name, "nonsense\n");
        assert_eq!(shell(&scratch, &format!("\"$RCC\" {call} -o {name}")).code, Some(1), "{call}");
        assert_eq!(fs::read_to_string(input).unwrap(), "nonsense\n");
    }
}

#[test]
fn a_full_device_is_reported() {
    for output in ["/dev/full", "- >/dev/full"] {
        let finished = shell(&folder(), &format!("\"$RCC\" in.ll -o {output}"));
        assert!(finished.code == Some(1) && finished.stderr.contains("No space left"), "{}", finished.stderr);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for call in ["in.ll -filetype=obj -o -", "in.ll -filetype=obj -o /dev/stdout", "as in.s -o /dev/stdout"] {
        let finished = shell(&folder(), &format!("\"$RCC\" {call} | true"));
        assert_eq!((finished.code, &*finished.stderr), (Some(141), ""), "{call}");
    }
}

#[test]
fn an_open_file_is_written_through_its_descriptor() {
    let script = "\"$RCC\" in.ll -o new.o && \"$RCC\" in.ll -o /dev/null && exec 3<>old.o &&
        \"$RCC\" in.ll -filetype=obj -o /dev/fd/3 && cmp new.o - <&3";
    let finished = shell(&folder(), script);
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
}
