//! Text that LLVM would have assembled may use what its features allow in LLVM: inline assembly, a
//! module's assembly, and files that come with the options of llc or clang.

use rcc_testsuite::{LLC, PLATFORMS, Platform, Scratch, Tool, rcc};

use crate::assembler;

const AARCH64: Platform = PLATFORMS[1];

/// A function's attributes, its assembly, and the extension that it lacks.
#[rustfmt::skip]
const STATEMENTS: &[(&str, &str, Option<&str>)] = &[
    ("", "cas w0, w1, [x2]", Some("lse")),
    (r#""target-features"="+lse""#, "cas w0, w1, [x2]", None),
    (r#""target-features"="+v8.1a,-lse""#, "cas w0, w1, [x2]", Some("lse")),
    ("", ".arch_extension lse; cas w0, w1, [x2]", None),
    ("", ".arch armv8.1-a; cas w0, w1, [x2]", None),
    (r#""target-features"="+lse""#, ".arch armv8-a; cas w0, w1, [x2]", Some("lse")),
    (r#""target-cpu"="neoverse-v2""#, "ptrue p0.b; bfcvt h0, s0; irg x0, x1; mrs x0, rndr", None),
    (r#""target-cpu"="cortex-r82""#, "sb; fmlal v0.2s, v1.2h, v2.2h", None),
    (r#""target-cpu"="cortex-a53""#, "mrs x0, rndr", Some("rng")),
    (r#""target-features"="+dotprod,+i8mm,+mte""#, "udot v0.4s, v1.16b, v2.16b; irg x0, x1", None),
    (r#""target-features"="+jsconv,+rcpc-immo""#, "fjcvtzs w0, d0; ldapur w0, [x1]; ldapr w0, [x1]", None),
    (r#""target-features"="+v8.3a""#, "fadd h0, h0, h0", Some("fp16")),
    (r#""target-features"="+sha2""#, "sha512su0 v0.2d, v1.2d", Some("sha3")),
    (r#""target-features"="+sme,-sve""#, "smstart; ptrue p0.b; smstop", None),
];

/// These have no spelling for GNU as.
const ONLY_FOR_LLVM: [&str; 4] = [
    ".arch_extension dotprod; udot v0.4s, v1.16b, v2.16b",
    ".arch armv9.4-a+sme2; abs x0, x1",
    ".cpu cortex-x4; .arch_extension rcpc3; ldapur w0, [x1]",
    "smstop; bfc w0, #1, #2",
];

fn function(name: &str, attributes: &str, statement: &str) -> String {
    format!(
        "define void @{name}(ptr %p) {attributes} {{\n  call void asm sideeffect \"{statement}\", \"\"()\n  \
         %old = atomicrmw add ptr %p, i32 1 monotonic\n  ret void\n}}\n"
    )
}

/// Both llc and rcc must give this verdict.
#[track_caller]
fn assert_verdict(module: &str, options: &[&str], missing: Option<&str>) {
    let scratch = Scratch::default();
    let module_path = scratch.write("module.ll", module);
    let [theirs, ours] = [Tool::new(LLC), rcc()].map(|tool| {
        tool.args([&AARCH64.triple_option(), "-filetype=obj"])
            .args(options)
            .arg(&module_path)
            .output(&scratch.path("module.o"))
            .attempt()
    });
    assert_eq!(
        theirs.code == Some(0),
        missing.is_none(),
        "llc: {module}{}",
        theirs.stderr
    );
    assert_eq!(
        ours.code,
        Some(missing.is_some().into()),
        "{module}{}",
        ours.stderr
    );
    let mention = missing.map_or(String::new(), |name| format!("extension `{name}'"));
    assert!(ours.stderr.contains(&mention), "{}", ours.stderr);
}

#[test]
fn inline_assembly_has_the_features_of_its_function() {
    let only_for_llvm = ONLY_FOR_LLVM.map(|statement| ("", statement, None));
    for &(attributes, statement, missing) in STATEMENTS.iter().chain(&only_for_llvm) {
        // A label takes the module through text.
        for label in ["", "label: "] {
            let module = function("f", attributes, &format!("{label}{statement}"));
            assert_verdict(&module, &[], missing);
        }
    }
}

#[test]
fn a_directive_ends_with_its_statement() {
    let user = function("user", "", "cas w0, w1, [x2]");
    let enabler = function("enabler", "", "label: .arch_extension lse");
    assert_verdict(&format!("{enabler}{user}"), &[], Some("lse"));
    assert_verdict(
        &format!("module asm \".arch_extension lse\"\n{user}"),
        &[],
        Some("lse"),
    );
    let disabler = function("disabler", "", "label: .arch_extension nolse");
    assert_verdict(&format!("{disabler}{user}"), &["-mattr=+lse"], None);
}

#[test]
fn a_module_has_the_features_of_the_command_line() {
    let module = "module asm \"cas w0, w1, [x2]\"\n";
    assert_verdict(module, &[], Some("lse"));
    assert_verdict(module, &["-mattr=+lse"], None);
    assert_verdict(module, &["-mcpu=neoverse-n1"], None);
}

#[test]
fn our_text_states_what_its_statements_need() {
    let valid = STATEMENTS.iter().filter(|(.., missing)| missing.is_none());
    let mut module: String = valid
        .enumerate()
        .map(|(number, (attributes, text, _))| function(&format!("f{number}"), attributes, text))
        .collect();
    module += &function("narrow", r#""target-features"="+lse""#, ".arch armv8-a");
    let scratch = Scratch::default();
    let text = scratch.path("module.s");
    let module = scratch.write("module.ll", module);
    for options in [&[][..], &["-mattr=+all"], &["-mcpu=apple-m5"]] {
        AARCH64
            .rcc()
            .args(options)
            .arg(&module)
            .output(&text)
            .run_silently();
        for tool in [assembler(AARCH64), AARCH64.gnu("as")] {
            tool.arg(&text)
                .output(&scratch.path("module.o"))
                .run_silently();
        }
    }
}

#[test]
fn launchers_pass_their_features_to_the_assembler() {
    let scratch = Scratch::default();
    let source = scratch.write("dot.s", "udot v0.4s, v1.16b, v2.16b\n");
    let as_llc = || AARCH64.rcc().arg("-filetype=obj");
    let as_clang = || rcc().args(["cc", "clang-22", "--target=aarch64-linux-gnu", "-c"]);
    let cases = [
        (as_llc(), false),
        (as_llc().arg("-mattr=+dotprod"), true),
        (as_llc().arg("-mcpu=cortex-a76"), true),
        (as_clang(), false),
        (as_clang().arg("-march=armv8-a+dotprod"), true),
        (as_clang().arg("-Wa,-march=armv8.4-a"), true),
    ];
    for (tool, is_allowed) in cases {
        let finished = tool.arg(&source).output(&scratch.path("dot.o")).attempt();
        assert_eq!(finished.code == Some(0), is_allowed, "{}", finished.stderr);
        assert_eq!(finished.stderr.contains("`dotprod'"), !is_allowed);
    }
}
