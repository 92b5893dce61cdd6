//! Compiles and runs real libraries, on both targets.

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};
use rcc_testsuite::{
    FLAVORS, LIBRARIES, Library, PLATFORMS, Platform, Scratch, Tool, assert_same_lines, rcc,
};

const WITH_AVX2: [&str; 2] = ["-O3", "-march=x86-64-v3"];

fn main() {
    let mut trials = Vec::new();
    for library in LIBRARIES {
        let usual = FLAVORS
            .into_iter()
            .flat_map(|flavor| PLATFORMS.map(|platform| (flavor, platform)));
        for (flavor, platform) in
            usual.chain((library.name == "zlib").then_some((WITH_AVX2, PLATFORMS[0])))
        {
            trials.push(Trial::test(
                format!("{}::{}::{}", library.name, platform.name, &flavor[0][1..]),
                move || {
                    check(library, platform, flavor);
                    Ok(())
                },
            ));
        }
    }
    for library in LIBRARIES {
        trials.push(Trial::test(
            format!("{}::optimizer", library.name),
            move || {
                check_optimizer(library);
                Ok(())
            },
        ));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Optimises what clang makes before LLVM's passes. Neither threads nor debug information may change
/// the code.
fn check_optimizer(library: &Library) {
    let platform = Platform::host();
    let scratch = Scratch::default();
    let module = library.module(platform, &["-O2", "-g", "-Xclang", "-disable-llvm-passes"]);
    let stripped = scratch.path("stripped.bc");
    Tool::new("opt-22")
        .arg("-strip-debug")
        .arg(&module)
        .output(&stripped)
        .run();
    let compile = |input: &Path, threads: &str, name: &str| {
        let object = scratch.path(name);
        rcc()
            .args(["-optimize-ir", threads])
            .arg(input)
            .output(&object)
            .run_silently();
        object
    };
    let serial = compile(&module, "-j1", "serial.o");
    let printed = platform
        .program(&platform.link(&[&serial], &[]))
        .arg("1")
        .run();
    assert_same_lines(&printed, &library.expected_output(), "-optimize-ir");
    Tool::new("llvm-dwarfdump-22")
        .arg("--verify")
        .arg(&serial)
        .run();
    let parallel = compile(&module, "-j8", "parallel.o");
    assert!(
        fs::read(parallel).unwrap() == fs::read(&serial).unwrap(),
        "-j8 gives other bytes"
    );
    let code = |object: &Path| {
        let copy = Tool::new("llvm-objcopy-22").args(["-O", "binary", "-j", ".text"]);
        copy.arg(object).arg("-").finish().stdout
    };
    let plain = code(&compile(&stripped, "-j2", "plain.o"));
    assert!(
        !plain.is_empty() && plain == code(&serial),
        "debug information changes the code"
    );
}

fn check(library: &Library, platform: Platform, flavor @ [level, _]: [&str; 2]) {
    let scratch = Scratch::default();
    let module = library.module(platform, &flavor);
    let object = scratch.path("module.o");
    let text = scratch.path("module.s");
    for (compiled, file_type) in [(&object, "-filetype=obj"), (&text, "-filetype=asm")] {
        platform
            .rcc()
            .args([level, file_type, "-j1"])
            .arg(&module)
            .output(compiled)
            .run_silently();
        let program = platform.link(&[compiled], &[]);
        assert_same_lines(
            &platform.program(&program).arg("1").run(),
            &library.expected_output(),
            file_type,
        );
        // GNU ld lets strings share their tails, which the check of string offsets rejects for any
        // compiler.
        Tool::new("llvm-dwarfdump-22")
            .args(["--verify", "--debug-info", "--debug-line"])
            .arg(&program)
            .run();

        let serial = fs::read(compiled).unwrap();
        for threads in ["-j2", "-j8"] {
            let parallel = rcc()
                .args([level, file_type, threads])
                .arg(&module)
                .args(["-o", "-"])
                .finish()
                .stdout;
            assert!(
                parallel == serial,
                "{file_type} {threads} gives other bytes than -j1"
            );
        }
    }
    Tool::new("llvm-dwarfdump-22")
        .arg("--verify")
        .arg(&object)
        .run();
}
