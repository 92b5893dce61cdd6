//! Bad input and bad options end in a message, exit code 1, and no change to the output.

use std::fs;

use rcc_testsuite::{PLATFORMS, Scratch, files_in, rcc, suite_path};

#[track_caller]
fn refusal(module: impl AsRef<[u8]>, flags: &str) -> String {
    let scratch = Scratch::default();
    scratch.write("in.ll", module);
    let output = scratch.write("out", "as it was");
    let finished = rcc()
        .directory(scratch.folder())
        .args(["in.ll", "-o", "out"])
        .args(flags.split_whitespace())
        .attempt();
    assert_eq!(finished.code, Some(1), "{flags}: {}", finished.stderr);
    assert!(
        !finished.stderr.contains("internal error"),
        "{}",
        finished.stderr
    );
    assert_eq!(fs::read_to_string(output).unwrap(), "as it was");
    assert_eq!(files_in(scratch.folder()).len(), 2);
    finished.stderr
}

#[test]
fn errors_show_their_line_in_source_order() {
    let module =
        "define i32 @f() {\n\tret i32 %nothing\n}\n\ndefine void @g() {\n  frobnicate\n}\n";
    let said = refusal(module, "");
    let lines: Vec<_> = said.lines().collect();
    assert!(
        lines[0].starts_with("in.ll:2:10: error: ") && lines[3].starts_with("in.ll:6:3: error: "),
        "{said}"
    );
    assert_eq!(
        [lines[1], lines[2], lines[4], lines[5]],
        ["\tret i32 %nothing", "\t        ^", "  frobnicate", "  ^"]
    );
}

#[test]
fn a_missing_feature_is_named_with_its_function() {
    let call = |ty, intrinsic| {
        format!(
            "define {ty} @f({ty} %a) {{ %r = call {ty} @llvm.{intrinsic}({ty} %a)\n ret {ty} %r }}"
        )
    };
    for (module, flags, feature) in [
        (
            call("<8 x float>", "x86.avx.rcp.ps.256"),
            "-march=x86-64",
            "avx",
        ),
        (
            call("<4 x i32>", "x86.avx512.conflict.d.128"),
            "-march=x86-64 -mattr=+avx512vl",
            "avx512cd",
        ),
        (
            call("<8 x half>", "x86.avx10.vcvtph2ibs128"),
            "-march=x86-64 -mcpu=diamondrapids",
            "avx10.2",
        ),
        (
            call("<16 x i8>", "aarch64.crypto.aesmc"),
            "-march=aarch64",
            "aes",
        ),
        (
            call("<vscale x 4 x float>", "sqrt"),
            "-march=aarch64 -mcpu=neoverse-n1",
            "sve",
        ),
    ] {
        let said = refusal(module, flags);
        assert!(
            said.contains("in '@f'") && said.contains(&format!("the feature '{feature}'")),
            "{said}"
        );
    }
}

#[test]
fn every_processor_that_clang_offers_is_known() {
    let scratch = Scratch::default();
    let module = scratch.write("in.ll", "define void @f() { ret void }");
    for platform in PLATFORMS {
        let said = platform
            .clang()
            .args(["-march=none", "-xc", "-c", "/dev/null"])
            .attempt()
            .stderr;
        let listed = platform
            .clang()
            .arg("--print-supported-cpus")
            .attempt()
            .stderr;
        // On x86-64, only the list in clang's error message leaves out the 32-bit processors.
        let names: Vec<_> = match said.split_once("values are: ") {
            Some((_, names)) => names.lines().next().unwrap().split(", ").collect(),
            None => listed
                .lines()
                .filter_map(|line| line.strip_prefix('\t'))
                .collect(),
        };
        assert!(names.len() > 50, "{said}{listed}");
        for name in names {
            platform
                .rcc()
                .arg(format!("-mcpu={name}"))
                .arg(&module)
                .output(&scratch.path("out"))
                .run_silently();
        }
    }
}

#[test]
fn a_long_line_is_clipped_around_the_caret() {
    let said = refusal(
        format!(
            "@a = global [5001 x i8] [{}i8 oops]\n",
            "i8 1, ".repeat(5000)
        ),
        "",
    );
    let lines: Vec<_> = said.lines().collect();
    assert!(
        lines[1].len() < 300 && lines[1].find("oops") == lines[2].find('^'),
        "{said}"
    );
}

#[test]
fn bad_options_are_refused_by_name() {
    let refusals = [
        "-fPIC",
        "-oFILE",
        "-Os",
        "-tailcallopt",
        "-dwarf-version=6",
        "-march=bpf",
        "-function-sections=2",
        "-mcpu",
    ];
    insta::assert_snapshot!(refusals.map(|flag| refusal("", flag)).concat());
    for (flags, named) in [
        ("-O4", "-O"),
        ("-j0", "-j"),
        ("-code-model=huge", "huge"),
        ("-march=x86-64 -code-model=tiny", "tiny"),
        ("-x86-asm-syntax=masm", "masm"),
        ("-march=x86-64 -mcpu=made-up", "made-up"),
        ("-mtriple=x86_64-apple-darwin", "darwin"),
        ("-mtriple=x86_64-linux-gnux32", "gnux32"),
        ("second.ll", "second.ll"),
        ("@missing", "missing"),
        ("-o missing/out", "missing/out"),
    ] {
        let said = refusal("", flags);
        assert!(
            said.starts_with("rcc: error: ") && said.contains(named),
            "{flags}: {said}"
        );
    }
}

#[test]
fn faults_in_inline_assembly_name_their_function() {
    let faults = [
        (r#""bogus", ""()"#, "bogus"),
        (r#""nop $3", ""()"#, "'$3' fits no operand"),
        (r#""nop", "r"()"#, "do not fit"),
        (r#""", "i"(i32 %a)"#, "'i' cannot take this i32"),
    ];
    for platform in PLATFORMS {
        for (statement, message) in faults {
            let module =
                format!("define void @f(i32 %a) {{\n  call void asm {statement}\n  ret void\n}}\n");
            let said = refusal(module, &format!("-march={} -filetype=obj", platform.march));
            assert!(said.contains("@f") && said.contains(message), "{said}");
        }
    }
}

#[test]
fn other_machines_are_refused() {
    assert!(refusal("target triple = \"riscv64-unknown-linux-gnu\"\n", "").contains("riscv64"));
}

#[test]
fn data_that_no_object_can_hold_is_refused() {
    let difference = "@a = external global i8\n@b = external global i8\n\
                      @c = global i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64))\n";
    for platform in PLATFORMS {
        for file_type in ["obj", "asm"] {
            let flags = format!("-march={} -filetype={file_type}", platform.march);
            assert!(refusal(difference, &flags).starts_with("in.ll:3:"));
            assert!(
                refusal("@a = global i32 1, section \".bss\"\n", &flags)
                    .contains("can hold only zeros")
            );
        }
    }
}

#[test]
fn an_access_that_would_lose_its_segment_is_refused() {
    for access in [
        "call void @llvm.memset.p256.i64(ptr addrspace(256) %p, i8 0, i64 %n, i1 false)",
        "load atomic i64, ptr addrspace(256) %p seq_cst, align 1",
        r#"call void asm sideeffect "incl $0", "*m"(ptr addrspace(256) elementtype(i32) %p)"#,
    ] {
        let module = format!(
            "declare void @llvm.memset.p256.i64(ptr addrspace(256), i8, i64, i1)
            define void @f(ptr addrspace(256) %p, i64 %n) {{ {access} ret void }}"
        );
        for level in ["-O0", "-O2"] {
            let message = refusal(&module, &format!("-march=x86-64 {level}"));
            assert!(message.contains("fs and gs"), "{message}");
        }
    }
}

#[test]
fn a_zero_byte_in_a_name_is_refused() {
    for module in [
        r#"@"a\00b" = global i8 1"#,
        r#"@a = global i8 1, section "a\00b""#,
        r#"source_filename = "a\00b""#,
    ] {
        assert!(
            refusal(module, "-filetype=obj").contains("zero byte"),
            "{module}"
        );
    }
}

#[test]
fn a_packed_vector_longer_than_any_integer_is_refused() {
    let module =
        "define void @f(ptr %p) {\n  store <2000 x i33> zeroinitializer, ptr %p\n  ret void\n}\n";
    assert!(refusal(module, "").contains("v2000i33 is not supported"));
}

#[test]
fn input_beyond_a_limit_is_refused() {
    let nested =
        |open: &str, core: &str, close: &str| open.repeat(50_000) + core + &close.repeat(50_000);
    let apply = |operation: &str, ty: &str| {
        format!(
            "define void @f(ptr %p) {{ %a = load {ty}, ptr %p %b = {operation} store {ty} %b, ptr %p ret void }}"
        )
    };
    let aliases: String = (0..300)
        .map(|index| format!("@a{index} = alias i8, ptr @a{}\n", index + 1))
        .collect();
    for (module, message) in [
        (
            format!("@g = external global {}", nested("[1 x ", "i8", "]")),
            "at most 256 deep",
        ),
        (
            format!("@g = global i64 {}", nested("add (i64 ", "1", ", i64 1)")),
            "at most 256 deep",
        ),
        (aliases + "@a300 = global i8 0", "at most 256 steps"),
        ("@g = external global i65536".into(), "from 1 to 65535 bits"),
        (
            "@g = external global <16384 x i8>".into(),
            "from 1 to 16383 lanes",
        ),
        (
            "@g = external global <16383 x i256>".into(),
            "at most 256 KiB",
        ),
        ("@g = global i8 1, align 4294967296".into(), "at most 2^30"),
        (
            "define void @f() #0 { ret void } attributes #0 = { align=2147483648 }".into(),
            "at most 2^30",
        ),
        (
            "define void @f() { alloca i8, align 2147483648 ret void }".into(),
            "at most 2^30",
        ),
        (
            "define void @f(ptr byval(i8) align 4294967296) { ret void }".into(),
            "at most 2^30",
        ),
        (
            "define void @f(ptr align 4294967296 byval(i8)) { ret void }".into(),
            "at most 2^30",
        ),
        (
            "define void @f() { store i8 0, ptr null, align 8589934592 ret void }".into(),
            "at most 2^32",
        ),
        (
            "@g = constant [100000000000 x i8] zeroinitializer".into(),
            "too large",
        ),
        (
            apply("freeze [16385 x i8] %a", "[16385 x i8]"),
            "at most 16384 elements",
        ),
        (
            apply("freeze [9999 x <999 x i64>] %a", "[9999 x <999 x i64>]"),
            "at most 256 KiB",
        ),
        (
            apply("mul i65535 %a, %a", "i65535"),
            "too many instructions",
        ),
        (
            "define void @f() { %a = alloca [3000000000 x i8] call void @f(ptr %a) ret void }"
                .into(),
            "than 2 GiB",
        ),
    ] {
        let said = refusal(&module, "");
        assert!(
            said.starts_with("in.ll:") && said.contains(message),
            "{said}"
        );
    }
}

#[test]
fn a_truncated_module_never_crashes() {
    let module = fs::read(suite_path("examples/hello.ll")).unwrap();
    let scratch = Scratch::default();
    for length in (0..module.len()).step_by(7) {
        let finished = rcc()
            .arg("-filetype=null")
            .arg(scratch.write("cut.ll", &module[..length]))
            .attempt();
        let is_located =
            finished.stderr.contains("cut.ll:") && !finished.stderr.contains("internal error");
        assert!(
            finished.code == Some(0) || (finished.code == Some(1) && is_located),
            "{length}: {}",
            finished.stderr
        );
    }
}
