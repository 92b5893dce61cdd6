//! The API of the `rcc` crate.

use std::fs;
use std::num::NonZeroUsize;

use rcc::{Options, compile};
use rcc_testsuite::suite_path;

#[test]
fn each_option_gives_what_the_command_gives() {
    let module = "@v = global i32 1\ndefine i32 @f() {\n  %v = load i32, ptr @v\n  \
        %n = call i32 @llvm.ctpop.i32(i32 %v)\n  ret i32 %n\n}\ndeclare i32 @llvm.ctpop.i32(i32)\n\
        define internal void @unused() {\n  ret void\n}\n";
    let scratch = rcc_testsuite::Scratch::default();
    let path = scratch.write("module.ll", module);
    let base = || Options::default().triple("x86_64-linux-gnu");
    for (options, flags) in [
        (base().threads(NonZeroUsize::MIN), "-j1"),
        (base().triple("aarch64-linux-gnu"), "-march=aarch64"),
        (base().cpu("x86-64-v2"), "-mcpu=x86-64-v2"),
        (base().features("+popcnt"), "-mattr=+popcnt"),
        (base().optimize(false), "-O0"),
        (base().optimize_ir(true), "-optimize-ir"),
        (base().assembly(true), "-filetype=asm"),
        (base().pic(true), "-relocation-model=pic"),
        (
            base().separate_sections(true),
            "-function-sections -data-sections",
        ),
    ] {
        let command = rcc_testsuite::rcc()
            .args(["-march=x86-64", "-filetype=obj", "-o", "-"])
            .args(flags.split(' '));
        assert!(
            compile(module.as_bytes(), &options).unwrap().bytes
                == command.arg(&path).finish().stdout,
            "{flags}"
        );
    }
}

#[test]
fn errors_and_warnings_are_returned() {
    let error = compile(
        b"define void @f() {\n  ret i32 %missing\n}\n",
        &Options::default(),
    )
    .unwrap_err();
    assert_eq!(error.diagnostics[0].position.unwrap().line, 2);
    assert!(error.to_string().starts_with("2:"), "{error}");
    assert!(
        compile(b"", &Options::default().triple("riscv64"))
            .unwrap_err()
            .diagnostics[0]
            .position
            .is_none()
    );
    let example = fs::read(suite_path("examples/hello.ll")).unwrap();
    assert!(
        compile(&example, &Options::default().features("+made-up"))
            .unwrap()
            .warnings[0]
            .message
            .contains("made-up")
    );
}
