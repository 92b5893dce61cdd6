//! Runs every program in `programs/`, on both targets, through rcc -O0 and -O2, as an object and as
//! text.
//!
//! `NAME.c` and `NAME.cpp` go through clang -O0 and -O2, with the flags of a `// cflags:` line and
//! of a line such as `// aarch64:`; `NAME.ll` is used as it is. gcc compiles `NAME.peer.c` or
//! `NAME.peer.cpp`, which is linked in. The output must be `NAME.expected`, or else that of llc's
//! build. Each module's bitcode must give the object that its text gives, and so must stopping
//! after each pass and resuming. Each module also goes through -O0 without `fast-isel`, and through
//! `-optimize-ir`, as does what clang -O2 makes before LLVM's passes.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use rcc_testsuite::{
    LLC, PLATFORMS, Platform, Scratch, Tool, assert_resumes_alike, assert_same_lines, bitcode_of,
    files_in, flags_in, module_of_program, suite_path,
};

fn main() {
    let mut trials = Vec::new();
    for source in files_in(&suite_path("programs")) {
        let file_name = source.file_name().unwrap().to_str().unwrap();
        let (name, levels): (_, &[_]) = match file_name.split_once('.') {
            Some((name, "c" | "cpp")) => (name, &[Some("-O0"), Some("-O2")]),
            Some((name, "ll")) => (name, &[None]),
            Some((_, "peer.c" | "peer.cpp" | "expected")) => continue,
            _ => panic!("{file_name} is no kind of file that a test can use"),
        };
        for (platform, &level) in PLATFORMS
            .iter()
            .flat_map(|&platform| levels.iter().map(move |level| (platform, level)))
        {
            let name = format!(
                "{name}::{}{}",
                platform.name,
                level.map_or(String::new(), |level| format!("::clang{level}"))
            );
            let source = source.clone();
            trials.push(Trial::test(name, move || {
                check(&source, platform, level);
                Ok(())
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(source: &Path, platform: Platform, front_end_level: Option<&str>) {
    let scratch = Scratch::default();
    let module = front_end_level.map_or(source.to_owned(), |level| {
        module_of_program(source, platform, level, &scratch)
    });
    if front_end_level != Some("-O0") {
        assert_resumes_alike(platform, &module, &[]);
    }
    compare_formats(&module, platform, &scratch);
    let peer = compile_peer(source, platform, &scratch);
    let output_of = |compiled: &Path| {
        let inputs: Vec<&Path> = [compiled].into_iter().chain(peer.as_deref()).collect();
        platform
            .program(&platform.link(&inputs, &["-lstdc++"]))
            .run()
    };

    let expected = fs::read_to_string(source.with_extension("expected")).unwrap_or_else(|_| {
        let object = scratch.path("llc.o");
        let llc = Tool::new(LLC)
            .arg(platform.triple_option())
            .args(["-relocation-model=pic", "-filetype=obj"]);
        llc.arg(&module).output(&object).run();
        output_of(&object)
    });
    assert!(!expected.is_empty(), "the program must print something");

    let raw = (front_end_level == Some("-O2")).then(|| raw_module(source, platform, &scratch));
    // Only LLVM's passes can split a coroutine.
    let raw = raw.filter(|raw| {
        !fs::read_to_string(raw)
            .unwrap()
            .contains("presplitcoroutine")
    });
    for input in [&module].into_iter().chain(&raw) {
        let object = scratch.path("optimized.o");
        platform
            .rcc()
            .arg("-optimize-ir")
            .arg(input)
            .output(&object)
            .run_silently();
        assert_same_lines(&output_of(&object), &expected, "rcc -optimize-ir");
    }
    let object = scratch.path("general.o");
    platform
        .rcc()
        .args(["-O0", "-disable-pass=fast-isel"])
        .arg(&module)
        .output(&object)
        .run_silently();
    assert_same_lines(&output_of(&object), &expected, "the general path of -O0");
    for level in ["-O0", "-O2"] {
        let object = scratch.path("rcc.o");
        let text = scratch.path("rcc.s");
        for (compiled, file_type) in [(&object, "-filetype=obj"), (&text, "-filetype=asm")] {
            platform
                .rcc()
                .args([level, file_type])
                .arg(&module)
                .output(compiled)
                .run_silently();
            assert_same_lines(
                &output_of(compiled),
                &expected,
                &format!("rcc {level} {file_type}"),
            );
        }
        platform
            .clang()
            .arg("-c")
            .arg(&text)
            .output(&object)
            .run_silently();
        assert_same_lines(
            &output_of(&object),
            &expected,
            &format!("rcc {level}, assembled by clang"),
        );
    }
}

fn raw_module(source: &Path, platform: Platform, scratch: &Scratch) -> PathBuf {
    let module = scratch.path("raw.ll");
    let flags = ["cflags", platform.name].map(|label| flags_in(source, label));
    let clang = platform
        .front_end()
        .args(["-O2", "-g", "-Xclang", "-disable-llvm-passes"]);
    clang.args(flags.concat()).arg(source).output(&module).run();
    module
}

/// LLVM reorders and renames what it reads, so the text is made anew from the bitcode.
fn compare_formats(module: &Path, platform: Platform, scratch: &Scratch) {
    let bitcode = scratch.write("module.bc", bitcode_of(module));
    let text = scratch.write(
        "module.ll",
        Tool::new("llvm-dis-22")
            .arg(&bitcode)
            .args(["-o", "-"])
            .finish()
            .stdout,
    );
    let [first, second] = [text, bitcode].map(|input| {
        platform
            .rcc()
            .args(["-filetype=obj", "-o", "-"])
            .arg(input)
            .finish()
            .stdout
    });
    assert!(first == second, "text and bitcode give different objects");
}

fn compile_peer(source: &Path, platform: Platform, scratch: &Scratch) -> Option<PathBuf> {
    let peer = ["peer.c", "peer.cpp"]
        .map(|it| source.with_extension(it))
        .into_iter()
        .find(|peer| peer.exists())?;
    let object = scratch.path("peer.o");
    platform
        .gnu("gcc")
        .args(["-O2", "-w", "-fPIE", "-c"])
        .arg(peer)
        .output(&object)
        .run();
    Some(object)
}
