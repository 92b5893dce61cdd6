//! Options, the version banner and errors.

use std::fs;
use std::os::unix::fs::FileTypeExt;

use rcc_testsuite::{PLATFORMS, Platform, Scratch, Tool};

use crate::{assembler, link_named};

const X86: Platform = PLATFORMS[0];

/// What rcc says about a source that it must refuse.
pub fn refusal(platform: Platform, source: &str, flags: &[&str]) -> String {
    let scratch = Scratch::default();
    scratch.write("bad.s", source);
    let stale = scratch.write("bad.o", "an older object");
    let finished = assembler(platform)
        .directory(scratch.folder())
        .args(flags)
        .args(["bad.s", "-o", "bad.o"])
        .attempt();
    assert_eq!(finished.code, Some(1), "{source}");
    assert!(
        !stale.exists() || finished.stderr.starts_with("rcc: error:"),
        "{source}"
    );
    finished.stderr
}

#[test]
fn the_banner_has_the_shape_that_probes_read() {
    let scratch = Scratch::default();
    let link = link_named(&scratch, "aarch64-linux-gnu-as");
    let banner = Tool::new(&link).arg("--version").run();
    let first = banner.lines().next().unwrap();
    assert!(
        first.starts_with("GNU assembler") && first.contains("rcc") && first.ends_with(" 2.40"),
        "{first}"
    );
    let announced = Tool::new(&link)
        .args(["-v", "-EL", "-mabi=lp64", "-o", "/dev/null"])
        .finish();
    assert!(
        announced
            .stderr
            .starts_with("GNU assembler version 2.40 (aarch64"),
        "{}",
        announced.stderr
    );
    assert!(
        fs::metadata("/dev/null")
            .unwrap()
            .file_type()
            .is_char_device()
    );
}

#[test]
fn all_errors_are_reported_with_their_lines() {
    let source = "nop\nfrobnicate %eax\n/* two\nlines */ movl %rax, %ebx\n# 40 \"other.S\"\n.bogus\nx: x:\n.byte 1b\njmp 2f\n";
    insta::assert_snapshot!(refusal(X86, source, &[]), @r"
    bad.s:2: Error: no such instruction: `frobnicate'
    bad.s:3: Error: operand type mismatch for `movl'
    other.S:40: Error: unknown pseudo-op: `.bogus'
    other.S:41: Error: symbol `x' is already defined
    other.S:42: Error: backward reference to unknown label `1:'
    other.S:43: Error: the reference names a local symbol that is never defined
    ");
}

#[test]
fn what_cannot_be_encoded_is_an_error() {
    let lines = [
        "addq $0x80000000, %rax",
        "movb %ah, %sil",
        "movl (%rax,%rsp), %eax",
        "movl (%rax,%ebx), %eax",
        "movl (%rax,%rbx,3), %eax",
        ".intel_syntax noprefix; inc [rax]",
        "lock addl %eax, %ebx",
        "vpxor %xmm16, %xmm0, %xmm0",
        "vaddps (%rax){1to8}, %zmm0, %zmm0",
        "vpgatherdd (%rax,%zmm1), %zmm0",
        "1: .skip 200; loop 1b",
        ".byte 2f - .; .skip 300; 2:",
        "answer = 42; movq answer@GOTPCREL(%rip), %rax",
        "vcvtph2psy %xmm0, %xmm1",
        "mov (%dx), %ax",
        "vaddps %zmm0{%k1}, %zmm1, %zmm2",
        "vaddps (%rax), %zmm1{1to16}, %zmm2",
        ".long 1 / zero; zero = 0",
        ".code32; push %rax",
    ];
    for line in lines.iter() {
        assert!(
            refusal(X86, line, &[]).starts_with("bad.s:1: Error: "),
            "{line}"
        )
    }
    assert!(
        refusal(X86, ".warning \"careful\"", &["--fatal-warnings"])
            .contains("bad.s:1: Warning: careful")
    );
}

#[test]
fn lone_carriage_returns_do_not_swallow_a_file() {
    for platform in PLATFORMS {
        assert!(
            refusal(platform, "# A comment\rnop\rret\r", &[])
                .starts_with("bad.s:1: Error: lines end in a carriage")
        );
    }
}

#[test]
fn runaway_sources_stop() {
    for source in [
        ".macro twice\ntwice\ntwice\n.endm\ntwice\n",
        ".include \"bad.s\"\n",
    ] {
        assert!(refusal(X86, source, &[]).contains("nested more than 100 deep"));
    }
    assert!(refusal(X86, ".rept 1 << 40\nnop\n.endr\n", &[]).contains("expand to more than"));
    assert!(refusal(X86, &format!(".long {}1", "(".repeat(100_000)), &[]).contains("too deep"));
    assert!(refusal(X86, "a = b; b = a; .long a", &[]).contains("defined by itself"));
    assert_eq!(
        refusal(X86, ".rept 1000000\nbogus\n.endr\n", &[])
            .lines()
            .count(),
        10_001
    );
    // Each name uses the next twice, and the value is 2^60.
    let doubling: String = (0..60)
        .map(|index| format!("a{index} = a{0} + a{0}\n", index + 1))
        .collect();
    assert!(
        refusal(X86, &format!("{doubling}.long a0\na60 = 1\n"), &[])
            .contains("1152921504606846976 is too large")
    );
}

#[test]
fn a_hand_written_source_gets_a_line_table() {
    let scratch = Scratch::default();
    let source = scratch.write(
        "hand.s",
        ".globl main\nmain:\n\tnop\n\tnop\n.section .text.other,\"ax\"\n\tret\n",
    );
    let object = scratch.path("hand.o");
    for (platform, flag) in PLATFORMS
        .into_iter()
        .flat_map(|platform| [(platform, "--gdwarf-4"), (platform, "-gdwarf-5")])
    {
        assembler(platform)
            .arg(&source)
            .args([flag, "--compress-debug-sections=zstd"])
            .output(&object)
            .run_silently();
        let program = platform.link(&[&object], &["-Wl,-z,noexecstack"]);
        Tool::new("llvm-dwarfdump-22")
            .arg("--verify")
            .arg(&program)
            .run();
        let found = Tool::new("llvm-symbolizer-22")
            .arg("--obj")
            .arg(&program)
            .arg("main")
            .run();
        assert!(found.contains("hand.s:3"), "{found}");
    }
}
