//! `RCC_OPTIMIZE_IR`, with which rcc's optimiser takes the place of LLVM's.

use crate::Project;

/// Only LLVM's optimiser makes vectors of this.
const SUM: &str = "int sum(const int *terms, int count) {
    int total = 0;
    for (int n = 0; n < count; n++) total += terms[n];
    return total;
}";
const MAIN: &str =
    "int sum(const int *, int); int main(void) { return sum((int[]){1, 2, 3, 4, 5}, 5) != 15; }";

fn is_vectorised(disassembly: &str) -> bool {
    disassembly.contains("paddd") || disassembly.contains(".4s")
}

#[test]
fn calls_of_clang_skip_llvm_s_passes_unless_they_need_them() {
    let project = Project::empty();
    project.scratch.write("sum.c", SUM);
    project.scratch.write("main.c", MAIN);
    let by_llvm = |setting: &str, command: &str| {
        let script = format!("rcc cc clang -O2 {command}; objdump -d --disassemble=sum out");
        let code = project
            .shell(&script)
            .variable("RCC_OPTIMIZE_IR", setting)
            .run();
        assert!(
            code.contains("<sum>:") && !code.contains("(%rbp)"),
            "{code}"
        );
        is_vectorised(&code)
    };
    assert!(by_llvm("0", "-c sum.c -o out") && by_llvm("", "-c sum.c -o out.o; mv out.o out"));
    assert!(!by_llvm("1", "-c sum.c -o out.o; mv out.o out"));
    assert!(!by_llvm("1", "sum.c main.c -o out; ./out"));
    // Linux builds with this, and it needs none of LLVM's passes.
    assert!(!by_llvm(
        "1",
        "-fsanitize=kcfi -c sum.c -o out.o; mv out.o out"
    ));
    assert!(by_llvm(
        "1",
        "-mllvm -force-vector-width=4 -c sum.c -o out.o; mv out.o out"
    ));

    project.scratch.write("address.cfg", "-fsanitize=address");
    for (flag, trace) in [
        ("-fsanitize=address", "__asan_report_load4"),
        ("--config=./address.cfg", "__asan_report_load4"),
        ("-fsanitize-coverage=trace-pc", "__sanitizer_cov_trace_pc"),
        ("--coverage", "llvm_gcda_emit_arcs"),
        ("-fprofile-generate", "__profc_sum"),
        ("-finstrument-functions", "__cyg_profile_func_enter"),
    ] {
        let script = format!(
            "RCC_OPTIMIZE_IR=1 rcc cc clang -O2 {flag} -S sum.c -o -; RCC_OPTIMIZE_IR=1 rcc cc clang -O2 {flag} -c sum.c"
        );
        assert!(project.shell(&script).run().contains(trace), "{flag}");
        let symbols = project.shell("readelf -sSW sum.o").run();
        assert!(
            symbols.contains(trace) || symbols.contains("__llvm_prf_cnts"),
            "{flag}"
        );
    }
}

#[test]
fn coroutines_still_get_llvm_s_passes() {
    let project = Project::empty();
    let source = rcc_testsuite::suite_path("programs/coroutines-and-thunks.cpp");
    let script = format!(
        "rcc cc clang++ -std=c++20 -O2 -c {} -o co.o; c++ co.o; ./a.out",
        source.display()
    );
    let [ours, theirs] =
        ["1", "0"].map(|it| project.shell(&script).variable("RCC_OPTIMIZE_IR", it).run());
    assert_eq!(ours, theirs);
}

#[test]
fn cargo_builds_again_when_the_setting_changes() {
    let source =
        "#[unsafe(no_mangle)] #[inline(never)] fn sum(terms: &[u32]) -> u32 { terms.iter().sum() }
        fn main() { println!(\"{}\", sum(std::hint::black_box(&[1; 50]))) }";
    for profile in ["", "CARGO_PROFILE_RELEASE_LTO=fat"] {
        let project = Project::package("src/main.rs", source);
        let script = format!(
            "{profile} rcc cargo run -q --release; objdump -d --disassemble=sum target/release/p"
        );
        for (setting, by_llvm) in [("1", false), ("0", true), ("1", false)] {
            let printed = project
                .shell(&script)
                .variable("RCC_OPTIMIZE_IR", setting)
                .run();
            assert!(
                printed.starts_with("50\n") && printed.contains("<sum>:"),
                "{printed}"
            );
            assert_eq!(
                is_vectorised(&printed),
                by_llvm,
                "{profile} {setting}: {printed}"
            );
        }
    }
}

#[test]
fn a_workspace_builds_and_passes_its_tests() {
    let project = Project::copy_of("cargo");
    let script =
        "export RCC_OPTIMIZE_IR=1; rcc cargo run -q --release; rcc cargo test -q --release";
    let printed = project.shell(script).run();
    assert!(
        printed.starts_with("55 3 42 true\n") && printed.matches("ok. 1 passed").count() == 2,
        "{printed}"
    );
}
