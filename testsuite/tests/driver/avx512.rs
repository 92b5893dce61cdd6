//! What AVX-512 changes in calls and in inline assembly, and the emulator that runs such code.

use std::fmt::Write;
use std::path::PathBuf;

use rcc_testsuite::emulator::{emulate, run_with_avx512};
use rcc_testsuite::trials::{Needs, Runner};
use rcc_testsuite::{
    LLC, PLATFORMS, Platform, Scratch, Tool, assert_resumes_alike, assert_same_lines, suite_path,
};

const X86_64: Platform = PLATFORMS[0];
const SECONDS: u32 = 120;

/// More than there are registers for.
const ARGUMENTS: usize = 10;

/// The number of lanes, their type, and their bits.
#[rustfmt::skip]
const VECTORS: &[(u32, &str, u32)] = &[
    (8, "i32", 32), (16, "i32", 32), (8, "double", 64), (32, "i16", 16), (64, "i8", 8), (32, "half", 16),
    (32, "float", 32), (2, "i1", 1), (4, "i1", 1), (8, "i1", 1), (16, "i1", 1), (32, "i1", 1), (64, "i1", 1),
];

const ATTRIBUTES: &[&str] = &[
    r#""target-cpu"="x86-64-v4""#,
    r#""target-cpu"="x86-64-v4" "min-legal-vector-width"="256""#,
    r#""target-cpu"="x86-64-v4" "min-legal-vector-width"="512""#,
    r#""target-cpu"="x86-64-v4" "min-legal-vector-width"="0" "prefer-vector-width"="512""#,
    r#""target-cpu"="x86-64-v4" "min-legal-vector-width"="0" "tune-cpu"="znver4""#,
    r#""target-cpu"="znver4" "min-legal-vector-width"="0""#,
    r#""target-cpu"="znver4" "min-legal-vector-width"="0" "prefer-vector-width"="256""#,
    r#""target-cpu"="znver4" "min-legal-vector-width"="0" "prefer-vector-width"="128""#,
    r#""target-features"="+avx512f" "min-legal-vector-width"="0" "prefer-vector-width"="256""#,
    r#""target-features"="+avx512vl""#,
    r#""target-features"="+avx512bw""#,
];

/// A trial that passes vectors, and a callee whose result depends on each and on its position.
fn caller_and_callee(name: &str, vector: (u32, &str, u32), attributes: &str) -> [String; 2] {
    let (lanes, element, bits) = vector;
    let ty = format!("<{lanes} x {element}>");
    let integer = format!("i{}", lanes * bits);
    let parameters: Vec<_> = (0..ARGUMENTS).map(|at| format!("{ty} %a{at}")).collect();
    let signature = format!("{ty} @{name}({})", parameters.join(", "));
    let mut caller = format!("define void @call.{name}(ptr %in, ptr %out) {attributes} {{\n");
    let mut callee = format!("define {signature} {attributes} {{\n%s0 = or {integer} 0, 0\n");
    for at in 0..ARGUMENTS {
        let next = at + 1;
        caller += &format!(
            "%p{at} = getelementptr [72 x i8], ptr %in, i64 {at}
            %b{at} = load {integer}, ptr %p{at}, align 1
            %a{at} = bitcast {integer} %b{at} to {ty}\n"
        );
        callee += &format!(
            "%b{at} = bitcast {ty} %a{at} to {integer}
            %s{next} = sub {integer} %b{at}, %s{at}\n"
        );
    }
    caller += &format!(
        "%r = call {signature}
        %b = bitcast {ty} %r to {integer}
        %w = zext {integer} %b to i1032
        store i1032 %w, ptr %out
        ret void }}
        declare {signature} {attributes}
        @name.{name} = constant [8 x i8] c\"{name:7}\\00\"\n"
    );
    callee += &format!("%r = bitcast {integer} %s{ARGUMENTS} to {ty}\nret {ty} %r }}\n");
    [caller, callee]
}

fn callers_and_callees() -> [String; 2] {
    let [mut callers, mut callees, mut trials]: [String; 3] = Default::default();
    for (row, attributes) in ATTRIBUTES.iter().enumerate() {
        // Without AVX512BW, llc passes a mask of 64 lanes as that many integers.
        let lacks_long_masks = attributes.contains("+avx512f") || attributes.contains("+avx512vl");
        let vectors = &VECTORS[..VECTORS.len() - usize::from(lacks_long_masks)];
        for (column, &vector) in vectors.iter().enumerate() {
            let name = format!("f{row}.{column}");
            let [caller, callee] = caller_and_callee(&name, vector, attributes);
            callers += &caller;
            callees += &callee;
            write!(trials, "ptr @name.{name}, ptr @call.{name}, ").unwrap();
        }
    }
    let length = trials.matches("ptr").count() + 1;
    callers += &format!("@trials = constant [{length} x ptr] [{trials}ptr null]\n");
    [callers, callees]
}

#[test]
fn vectors_and_masks_are_passed_as_llc_passes_them() {
    let scratch = Scratch::default();
    let runner = Runner::new(X86_64, Needs::Avx512, &scratch);
    let [callers, callees] = callers_and_callees();
    let [callers, callees] = [("callers", callers), ("callees", callees)].map(|(name, text)| {
        let module = scratch.write(&format!("{name}.ll"), text);
        let llc = Tool::new(LLC).args([&X86_64.triple_option(), "-mcpu=x86-64"]);
        [(llc, "llc.o"), (X86_64.rcc(), "rcc.o")].map(|(compiler, extension)| {
            let object = module.with_extension(extension);
            let compiler = compiler.arg("-filetype=obj").arg(&module);
            compiler.output(&object).run_silently();
            object
        })
    });
    let output_of = |objects: [&PathBuf; 2]| {
        let joined = scratch.path("joined.o");
        let linker = X86_64.gnu("ld").arg("-r").args(objects);
        linker.output(&joined).run_silently();
        runner.output_of(&joined)
    };
    let expected = output_of([&callers[0], &callees[0]]);
    assert!(expected.lines().count() > VECTORS.len());
    let called = output_of([&callers[0], &callees[1]]);
    assert_same_lines(&called, &expected, "rcc's callees");
    let calling = output_of([&callers[1], &callees[0]]);
    assert_same_lines(&calling, &expected, "rcc's callers");
}

#[test]
fn machine_ir_keeps_masks_and_decorations() {
    let module = suite_path("quality/x86_64/avx512.ll");
    assert_resumes_alike(X86_64, &module, &["-mcpu=x86-64-v4"]);
}

const STATEMENTS_PRINT: &str = "1 1 6 1 1 1 1 32 5a5 7 1234\n";

fn program_with_statements(level: &str, scratch: &Scratch) -> PathBuf {
    let [module, object] = ["statements.ll", "statements.o"].map(|name| scratch.path(name));
    let source = suite_path("tests/driver/avx512-statements.c");
    let clang = X86_64
        .clang()
        .args(["-march=x86-64-v4", "-S", "-emit-llvm"]);
    clang.arg(level).arg(source).output(&module).run_silently();
    let rcc = X86_64.rcc().args([level, "-filetype=obj"]);
    rcc.arg(module).output(&object).run_silently();
    X86_64.link(&[&object], &["-static"])
}

#[test]
fn inline_assembly_takes_masks_and_all_vector_registers() {
    for level in ["-O0", "-O2"] {
        let scratch = Scratch::default();
        let program = program_with_statements(level, &scratch);
        let printed = run_with_avx512(&program, &[], SECONDS).text();
        assert_eq!(printed, STATEMENTS_PRINT, "{level}");
    }
}

/// This runs the emulator even where the host has no need of it.
#[test]
fn the_emulator_gives_a_programs_output_and_status() {
    let scratch = Scratch::default();
    let program = program_with_statements("-O2", &scratch);
    let finished = emulate(&program, &["one", "two"], SECONDS);
    assert_eq!(finished.stdout, STATEMENTS_PRINT.as_bytes());
    assert_eq!(finished.code, Some(2), "{}", finished.stderr);
}
