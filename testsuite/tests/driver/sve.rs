//! Frames, symbols and refusals of code with scalable vectors. The fuzzers check its arithmetic and
//! its calling convention.

use std::path::{Path, PathBuf};

use rcc_testsuite::emulator::run_with_sve;
use rcc_testsuite::{
    LLC, PLATFORMS, Platform, Scratch, Tool, assert_resumes_alike, assert_same_lines, bitcode_of,
    module_of_program, suite_path,
};

const AARCH64: Platform = PLATFORMS[1];
const SECONDS: u32 = 60;

fn module_of(name: &str, flags: &str, scratch: &Scratch) -> PathBuf {
    let module = scratch.path("module.ll");
    let clang = AARCH64.front_end().arg("-march=armv9-a");
    let source = suite_path("tests/driver").join(name);
    clang
        .args(flags.split(' '))
        .arg(source)
        .output(&module)
        .run();
    module
}

/// What a build prints with vectors of 128, 512 and 2,048 bits.
fn output_of(compiler: Tool, module: &Path, extension: &str) -> String {
    let compiled = module.with_extension(extension);
    let compiler = compiler.arg("-relocation-model=pic").arg(module);
    compiler.output(&compiled).run();
    let program = AARCH64.link(&[&compiled], &["-lstdc++"]);
    [1, 4, 16]
        .map(|vscale| run_with_sve(&program, vscale, SECONDS).run())
        .concat()
}

#[test]
fn frames_of_every_kind_agree_with_llc() {
    let scratch = Scratch::default();
    let module = module_of("sve-frames.cpp", "-O0", &scratch);
    let expected = output_of(Tool::new(LLC).args(["-O0", "-filetype=obj"]), &module, "o");
    for flags in [
        "-O0",
        "-O2 -g -fomit-frame-pointer",
        "-O2 -fPIC -fstack-protector-all -fstack-clash-protection -mbranch-protection=standard",
        "-O2 -g -Xclang -disable-llvm-passes",
    ] {
        let module = module_of("sve-frames.cpp", flags, &scratch);
        let bitcode = scratch.write("module.bc", bitcode_of(&module));
        for (options, input, extension) in [
            (["-O0", "-filetype=obj"], &module, "o"),
            (["-O2", "-filetype=asm"], &module, "s"),
            (["-optimize-ir", "-filetype=obj"], &bitcode, "o"),
        ] {
            let printed = output_of(AARCH64.rcc().args(options), input, extension);
            assert_same_lines(&printed, &expected, &format!("{flags}, then {options:?}"));
        }
        assert_resumes_alike(AARCH64, &module, &[]);
    }
}

#[test]
fn forms_for_constants_and_dying_operands_agree_with_llc() {
    let scratch = Scratch::default();
    let module = module_of_program(
        &suite_path("tests/driver/sve-forms.c"),
        AARCH64,
        "-O2",
        &scratch,
    );
    let expected = output_of(Tool::new(LLC).arg("-filetype=obj"), &module, "o");
    for level in ["-O0", "-O2"] {
        let printed = output_of(AARCH64.rcc().args([level, "-filetype=obj"]), &module, "o");
        assert_same_lines(&printed, &expected, level);
    }
}

#[test]
fn a_scalable_frame_is_probed() {
    let scratch = Scratch::default();
    for (flags, outcome) in [
        ("-O1 -fstack-clash-protection", "stopped\n"),
        ("-O1", "missed\n"),
    ] {
        let module = module_of("sve-probes.c", flags, &scratch);
        let printed = output_of(AARCH64.rcc().arg("-filetype=obj"), &module, "o");
        assert_eq!(printed, outcome.repeat(3));
    }
}

#[test]
fn functions_that_pass_scalable_vectors_are_marked_for_the_linker() {
    let scratch = Scratch::default();
    let module = "
        declare void @takes(<vscale x 16 x i1>)
        declare void @plain()
        define <vscale x 4 x i32> @gives() {
          call void @takes(<vscale x 16 x i1> zeroinitializer)
          call void @plain()
          ret <vscale x 4 x i32> zeroinitializer
        }";
    let object = scratch.path("in.o");
    let rcc = AARCH64.rcc().args(["-mattr=+sve", "-filetype=obj"]);
    rcc.arg(scratch.write("in.ll", module))
        .output(&object)
        .run_silently();
    let symbols = AARCH64.gnu("readelf").arg("-sW").arg(object).run();
    let marked = symbols.lines().filter(|line| line.contains("VARIANT_PCS"));
    let mut names = Vec::from_iter(marked.filter_map(|line| line.split_whitespace().last()));
    names.sort_unstable();
    assert_eq!(names, ["gives", "takes"]);
}

#[test]
fn sme_and_later_extensions_are_refused_by_name() {
    let scratch = Scratch::default();
    let vector = "<vscale x 4 x i32>";
    for (attributes, body, name) in [
        (
            "\"aarch64_pstate_sm_enabled\"",
            String::new(),
            "aarch64_pstate_sm_enabled",
        ),
        (
            "",
            "call void @llvm.aarch64.sme.zero(i32 0)".into(),
            "'sme'",
        ),
        (
            "",
            format!("call {vector} @llvm.aarch64.sve.zipq1({vector} %a, {vector} %a)"),
            "'sve2p1'",
        ),
    ] {
        let module = format!("define void @f({vector} %a) {attributes} {{ {body}\n ret void }}");
        let rcc = AARCH64
            .rcc()
            .args(["-mattr=+sve2p1,+sme", "-filetype=null"]);
        let finished = rcc.arg(scratch.write("in.ll", module)).attempt();
        assert_eq!(finished.code, Some(1));
        assert!(finished.stderr.contains(name), "{}", finished.stderr);
    }
}
