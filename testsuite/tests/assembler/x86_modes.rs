//! x86's 16-bit and 32-bit code, its other kinds of object, and its options.

use rcc_testsuite::{LIBRARIES, PLATFORMS, Platform, Scratch, suite_path};

use crate::command_line::refusal;
use crate::comparison::assert_agrees;

const X86: Platform = PLATFORMS[0];

fn agrees(name: &str, flags: &[&str]) {
    assert_agrees(X86, &suite_path(&format!("assembly/x86/{name}.s")), flags);
}

#[test]
fn boot_code_agrees_in_every_kind_of_object() {
    for kind in ["--32", "--64", "--x32"] {
        agrees("boot", &[kind]);
    }
}

#[test]
fn relocations_of_i386_agree() {
    agrees("i386", &["--32"]);
    agrees("i386", &["--32", "-mrelax-relocations=no", "-mshared"]);
}

#[test]
fn padding_follows_the_mode_and_the_processor() {
    for option in [
        "--32",
        "--64",
        "-march=i686",
        "-march=i686+nop",
        "-march=k8",
        "-mtune=pentiumpro",
        "-mtune=core2",
        "--defsym=real=1",
    ] {
        agrees("padding", &["--32", option]);
    }
}

#[test]
fn options_change_instructions_as_in_gnu_as() {
    for option in [
        "--x32",
        "-msse2avx",
        "-muse-unaligned-vector-move",
        "-mfence-as-lock-add=yes",
        "-momit-lock-prefix=yes",
        "-madd-bnd-prefix",
        "-mevexrcig=rz",
        "-mmnemonic=intel",
        "-mshared",
        "-mnaked-reg",
        "-n",
    ] {
        agrees("options", &[option]);
    }
}

/// rcc pads only with no-operations, as GNU as does when it may add no prefixes.
#[test]
fn branches_are_kept_within_boundaries() {
    const EVERY_BRANCH: &str = "-malign-branch=jcc+fused+jmp+call+ret+indirect";
    let choices: [&[&str]; 6] = [
        &[],
        &["--32", "--defsym=i386=1", EVERY_BRANCH],
        &[EVERY_BRANCH],
        &["-malign-branch=jcc+ret", "-malign-branch-boundary=64"],
        &["-malign-branch=fused+call"],
        &["-malign-branch-boundary=0"],
    ];
    for choice in choices {
        let usual = [
            "-mbranches-within-32B-boundaries",
            "-malign-branch-prefix-size=0",
        ];
        agrees("boundaries", &[&usual, choice].concat());
    }
    for option in [
        "-malign-branch=loop",
        "-malign-branch-boundary=24",
        "-malign-branch-prefix-size=6",
    ] {
        assert!(refusal(X86, "nop", &[option]).contains("invalid"));
    }
}

#[test]
fn compiler_output_agrees_in_other_modes() {
    let library = LIBRARIES
        .iter()
        .find(|library| library.name == "zlib")
        .unwrap();
    let scratch = Scratch::default();
    let (sources, flags) = library.sources();
    let text = scratch.path("unit.s");
    let variants: [(&[&str], &str); 5] = [
        (&["-m32", "-fPIC"], "--32"),
        (
            &[],
            "-mbranches-within-32B-boundaries -malign-branch-prefix-size=0",
        ),
        (
            &["-m32", "-fno-plt", "-masm=intel", "-march=haswell"],
            "--32",
        ),
        (&["-m16", "-fno-pic"], "--32"),
        // llvm-dwarfdump cannot relocate a line table of x32.
        (&["-mx32", "-fPIC", "-g0"], "--x32"),
    ];
    // The headers of the C library may be there only for 64 bits, and any declarations will do.
    let preprocessed = scratch.path("unit.i");
    for (source, (variant, options)) in sources.iter().zip(variants.iter().cycle()) {
        X86.gnu("gcc")
            .arg("-E")
            .args(&flags)
            .arg(source)
            .output(&preprocessed)
            .run();
        X86.gnu("gcc")
            .args(["-O2", "-g", "-S", "-w"])
            .args(*variant)
            .arg(&preprocessed)
            .output(&text)
            .run();
        assert_agrees(X86, &text, &options.split(' ').collect::<Vec<_>>());
    }
}

#[test]
fn errors_name_what_is_missing() {
    let source = "\
        .arch core2\nvpaddd %ymm0, %ymm1, %ymm2\n.arch push\n.arch .avx512f\nvpandd %xmm0, %xmm1, %xmm2\n.arch pop\n\
        popcnt %eax, %eax\n.arch default\npopcnt %eax, %eax\n.arch i386\n.arch .bogus\n.arch pop\npusha\n\
        mov (%bx), %al\nlock mov %eax, (%rax)\nrep add %eax, %eax\nvfmulcph %xmm0, %xmm1, %xmm1\n\
        .code32\nswapgs\nmov %rax, %rbx\n";
    insta::assert_snapshot!(refusal(X86, source, &[]), @r"
    bad.s:2: Error: `vpaddd' needs the extension `avx2', which the chosen architecture lacks
    bad.s:5: Error: `vpandd' needs the extension `avx512vl', which the chosen architecture lacks
    bad.s:7: Error: `popcnt' needs the extension `popcnt', which the chosen architecture lacks
    bad.s:10: Error: 64-bit mode is not supported on the chosen architecture
    bad.s:11: Error: no such architecture extension: `bogus'
    bad.s:12: Error: .arch stack is empty
    bad.s:13: Error: `pusha' is not supported in 64-bit mode
    bad.s:14: Error: a 16-bit address is not supported here
    bad.s:15: Error: this instruction cannot have the lock prefix
    bad.s:16: Error: this instruction cannot have the rep prefix
    bad.s:17: Error: the registers of `vfmulcph' must be distinct
    bad.s:19: Error: `swapgs' is not supported in 32-bit mode
    bad.s:20: Error: bad register name `%rax'
    ");
}

#[test]
fn options_that_are_not_honoured_are_refused() {
    for option in [
        "-O2",
        "-mx86-used-note=yes",
        "-mlfence-after-load=yes",
        "-mavxscalar=256",
    ] {
        assert!(
            refusal(X86, "nop", &[option]).contains("is not supported"),
            "{option}"
        );
    }
    assert!(refusal(X86, "nop", &["-march=i686"]).contains("64-bit mode is not supported"));
    assert!(refusal(X86, "nop", &["-mtune=bogus"]).contains("no such architecture"));
    assert!(refusal(X86, "inc (%rax)", &["-moperand-check=error"]).contains("gives the size"));
    assert!(refusal(X86, "pxor %xmm0, %xmm0", &["-msse-check=error"]).contains("SSE instruction"));
}

#[test]
fn inline_assembly_does_not_change_the_compiled_code() {
    let module = r#"
module asm ".code32\0A.arch i386\0Aentry: pusha"
define double @half(double %x) {
  call void asm sideeffect ".arch .nosse\0A1: jmp 1b", ""()
  %half = fmul double %x, 0.5
  ret double %half
}"#;
    let scratch = Scratch::default();
    let object = scratch.path("half.o");
    X86.rcc()
        .arg("-filetype=obj")
        .arg(scratch.write("half.ll", module))
        .output(&object)
        .run_silently();
    let code = X86.gnu("objdump").arg("-d").arg(&object).run();
    assert!(code.contains("mulsd  0x0(%rip),%xmm0"), "{code}");
}
