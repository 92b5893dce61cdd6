//! `rcc cc`, alone and under build systems.

use rcc_testsuite::{PLATFORMS, Platform};

use crate::{Project, foreign, recipe, section_names};

const PRIMES: &str = "168 primes\n";

#[test]
fn make_builds_and_follows_dependencies() {
    let project = Project::copy_of("make");
    assert_eq!(
        project.shell("make -s -j2 CC='rcc cc clang' check").run(),
        PRIMES
    );
    project.assert_made_by_rcc("primes.o", Platform::host());
    let edit = "touch -d '1 minute ago' *; sed -i s/1000/100/ primes.h; make -s CC=rcc-clang check";
    assert_eq!(project.shell(edit).run(), "25 primes\n");
}

#[test]
fn make_builds_for_the_other_target() {
    let project = Project::copy_of("make");
    assert!(project.shell(&recipe("make")).run().ends_with(PRIMES));
    project.assert_made_by_rcc("main.o", foreign());
    project
        .shell("links/$ARCH-linux-gnu-rcc-clang -c main.c -o linked.o")
        .run_silently();
    project.assert_made_by_rcc("linked.o", foreign());
}

#[test]
fn cmake_builds_a_shared_library_for_both_targets() {
    let native = "CXX=clang++ cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CXX_COMPILER_LAUNCHER='rcc;cc'
        cmake --build build; ctest --test-dir build --output-on-failure";
    for (script, platform) in [(native, Platform::host()), (&recipe("CMake"), foreign())] {
        let project = Project::copy_of("cmake");
        assert!(project.shell(script).run().contains("100% tests passed"));
        project.assert_made_by_rcc("build/CMakeFiles/ledger.dir/ledger.cpp.o", platform);
        project.assert_made_by_rcc("build/CMakeFiles/audit.dir/audit.cpp.o", platform);
    }
}

#[test]
fn autoconf_probes_builds_and_checks() {
    let project = Project::copy_of("autoconf");
    let configured = project
        .shell("autoreconf -i; ./configure CC='rcc cc clang'")
        .with_fallback()
        .run();
    // rcc refuses the flag, and its line about that must not change the answer.
    assert!(
        configured.contains("takes -fjmc... yes")
            && configured.contains("style of rcc cc clang... gcc3"),
        "{configured}"
    );
    assert!(
        project
            .shell("make check")
            .run()
            .contains("PASS: test-digest")
    );
    assert_eq!(project.makers("libdigest.a"), [true, true]);
    assert!(
        project
            .shell("touch config.h; make")
            .run()
            .contains("-o seed.o")
    );
}

#[test]
fn meson_builds_and_tests_for_the_other_target() {
    let project = Project::copy_of("meson");
    let said = project.shell(&recipe("Meson")).run();
    assert!(
        said.lines()
            .any(|line| line.split_whitespace().eq(["Ok:", "1"])),
        "{said}"
    );
    project.assert_made_by_rcc("build/libgauge.so.p/gauge.c.o", foreign());
    project.assert_made_by_rcc("build/readings.p/readings.cpp.o", foreign());
}

#[test]
fn flang_compiles_through_rcc() {
    let project = Project::empty();
    project
        .scratch
        .write("sum.f90", "print '(I0)', sum([(i * i, i = 1, 10)])\nend\n");
    assert_eq!(
        project
            .shell("rcc cc flang-22 -O2 -c sum.f90; rcc cc flang-22 sum.o; ./a.out")
            .run(),
        "385\n"
    );
    project.assert_made_by_rcc("sum.o", Platform::host());
}

#[test]
fn one_call_compiles_and_links_without_llvm() {
    let project = Project::copy_of("make");
    let linker = "#!/bin/sh\nfor word; do case $word in */main-*.o) cp \"$word\" seen.o;; esac; done\nexec ld \"$@\"\n";
    project.scratch.write("linker", linker);
    let script =
        "chmod +x linker; rcc cc clang -O2 --ld-path=./linker main.c primes.c -lm; ./a.out";
    assert_eq!(project.shell(script).run(), PRIMES);
    project.assert_made_by_rcc("seen.o", Platform::host());
}

#[test]
fn flags_for_the_back_end_reach_rcc() {
    let project = Project::empty();
    let source = r#"int v = 1; int *f(int x) { __asm__(".data; .incbin \"blob\"; .previous"); return x ? &v : 0; }"#;
    project.scratch.write("a.c", source);
    project
        .shell("mkdir include; echo contents >include/blob")
        .run();
    let compile = |flags: &str| {
        project
            .shell(&format!("rcc cc clang -c a.c -I include -o - {flags}"))
            .finish()
            .stdout
    };
    let has = |flags, name: &str| section_names(&compile(flags)).contains(&name.to_owned());
    assert!(has("-ffunction-sections", ".text.f") && has("-Xclang -fdata-sections", ".data.v"));
    assert!(!has(
        "-ffunction-sections -fno-function-sections",
        ".text.f"
    ));
    for (clang_flags, flags) in [
        ("", "-O0"),
        ("-Os -fPIC", "-O2"),
        ("-O2 -fno-pic", "-relocation-model=static"),
    ] {
        let by_hand = format!(
            "clang -c -emit-llvm {clang_flags} a.c -o - | rcc -filetype=obj -Iinclude {flags}"
        );
        assert!(
            compile(clang_flags) == project.shell(&by_hand).finish().stdout,
            "{clang_flags}"
        );
    }
    for flag in ["-gz", "-Wa,--compress-debug-sections"] {
        let sections = project
            .shell(&format!(
                "rcc cc clang -c -g {flag} a.c -I '' -Iinclude; readelf -tW a.o"
            ))
            .run();
        assert!(sections.contains("ZLIB"), "{sections}");
    }
}

#[test]
fn the_size_of_thread_local_storage_and_the_model_of_exceptions_are_not_dropped() {
    let project = Project::empty();
    project.scratch.write(
        "a.c",
        "__thread char big[1 << 25]; int g(void); int main(void) { return g() + big[1] != 7; }",
    );
    project
        .scratch
        .write("b.c", "__thread int t = 0; int g(void) { return t + 7; }");
    let platform = PLATFORMS
        .into_iter()
        .find(|platform| platform.name == "aarch64")
        .unwrap();
    project
        .shell("rcc cc clang --target=aarch64-linux-gnu -O2 -mtls-size=32 a.c b.c")
        .run_silently();
    platform.program(&project.path("a.out")).run_silently();
    assert!(
        project
            .refusal("rcc cc clang -fsjlj-exceptions -c b.c")
            .contains("-exception-model=sjlj")
    );
    project
        .shell("rcc cc clang -fforce-dwarf-frame -c b.c")
        .run_silently();
    assert!(section_names(&project.read("b.o")).contains(&".debug_frame".into()));
}

#[test]
fn intel_syntax_applies_to_all_assembly() {
    let project = Project::empty();
    project
        .scratch
        .write("a.c", r#"__asm__("push rbx\n call rax");"#);
    project.scratch.write("b.s", "push rbx\ncall rax\n");
    let script = "rcc cc clang --target=x86_64-linux-gnu -masm=intel -c a.c b.s; x86_64-linux-gnu-objdump -d a.o b.o";
    assert_eq!(
        project.shell(script).run().matches("call   *%rax").count(),
        2
    );
}

#[test]
fn the_usual_call_starts_clang_once() {
    let project = Project::copy_of("make");
    project
        .scratch
        .write("arguments", "-O2 -c main.c -o main.o");
    for call in [
        "-g -c main.c",
        "-O2 -MMD -MP -c -o main.o main.c",
        "-MD -MT main.o -MF deps -c main.c",
        "@arguments",
    ] {
        let script = format!(
            "strace -f -qq -e trace=execve -o calls rcc cc clang {call}; grep -c 'clang.*= 0' calls"
        );
        // One of the two processes is rcc itself.
        assert_eq!(project.shell(&script).run(), "2\n", "{call}");
    }
}

#[test]
fn configuration_files_and_aliases_count() {
    let project = Project::copy_of("make");
    project.scratch.write("sections.cfg", "-ffunction-sections");
    project.scratch.write(
        "steps.cfg",
        "-fno-integrated-as -fdata-sections -ffunction-sections",
    );
    for call in [
        "--config=./sections.cfg -c",
        "--config=./steps.cfg -c",
        "--compile -Xclang -ffunction-sections",
    ] {
        project
            .shell(&format!("rcc cc clang {call} main.c"))
            .run_silently();
        project.assert_made_by_rcc("main.o", Platform::host());
        assert!(
            section_names(&project.read("main.o")).contains(&".text.main".into()),
            "{call}"
        );
    }
    project.scratch.write("odd.cfg", "-g -fjmc");
    assert!(
        project
            .refusal("rcc cc clang --config=./odd.cfg -c main.c")
            .contains("-fjmc")
    );
}

#[test]
fn ir_gets_the_cpu_of_the_command_line_unless_it_names_its_own() {
    let project = Project::empty();
    let add = |name: &str, attributes: &str| {
        format!(
            "define <8 x float> @{name}(<8 x float> %a) {attributes} {{ %s = fadd <8 x float> %a, %a ret <8 x float> %s }}"
        )
    };
    project.scratch.write("plain.ll", add("f", ""));
    project
        .scratch
        .write("own.ll", add("f", r#""target-features"="+avx""#));
    let uses_avx = |arguments: &str| {
        project
            .shell(&format!(
                "rcc cc clang --target=x86_64-linux-gnu -O2 -S -o - {arguments}"
            ))
            .run()
            .contains("%ymm")
    };
    assert!(
        uses_avx("-mavx2 plain.ll") && uses_avx("-march=haswell plain.ll") && !uses_avx("plain.ll")
    );
    assert!(uses_avx("-mno-avx own.ll"));
}

#[test]
fn assembly_and_its_options_go_to_our_assembler() {
    let project = Project::empty();
    project.scratch.write(
        "a.S",
        "#define TWO 2\n.data\n.Lstart: .byte ONE, TWO\n.include \"more\"\n",
    );
    project
        .shell("mkdir include; echo '.byte 3' >include/more")
        .run();
    for assembler in ["-fintegrated-as", "-fno-integrated-as"] {
        let compile = format!(
            "rcc cc clang {assembler} -c a.S -Wa,-defsym,ONE=1 -Wa,-Iinclude,-L,--noexecstack"
        );
        let listing = project
            .shell(&format!("{compile}; readelf -x .data -s a.o"))
            .run();
        assert!(
            listing.contains(" 010203 ") && listing.contains(".Lstart"),
            "{listing}"
        );
        project.assert_made_by_rcc("a.o", Platform::host());
        assert!(section_names(&project.read("a.o")).contains(&".note.GNU-stack".into()));
    }
    project.scratch.write("warns.s", ".warning \"careful\"\n");
    assert!(
        project
            .shell("rcc cc clang -c warns.s")
            .finish()
            .stderr
            .contains("careful")
    );
    project
        .shell("rcc cc clang -c warns.s -Wa,--no-warn")
        .run_silently();
    assert!(
        project
            .refusal("rcc cc clang -c warns.s -Wa,--fatal-warnings")
            .contains("careful")
    );

    project
        .scratch
        .write("got.c", "extern int v; int f(void) { return v; }");
    let compile = "rcc cc clang --target=x86_64-linux-gnu -fPIC -c got.c";
    let is_relaxable = |flag: &str| {
        project
            .shell(&format!("{compile} {flag}; readelf -rW got.o"))
            .run()
            .contains("GOTPCRELX")
    };
    assert!(is_relaxable("") && !is_relaxable("-Wa,-mrelax-relocations=no"));
}

#[test]
fn faults_are_reported_once_and_leave_no_object() {
    let project = Project::copy_of("make");
    project.scratch.write("bad.c", "int f( {");
    assert!(
        !project
            .refusal("touch bad.o; RCC_FALLBACK=1 rcc cc clang -c bad.c")
            .contains("rcc:")
    );
    assert!(
        project
            .refusal("rcc cc gcc -c main.c")
            .contains("needs clang")
    );
    assert!(
        project
            .refusal("rcc cc clang -c main.c primes.c -o main.o")
            .contains("multiple output files")
    );
    assert!(
        project
            .refusal("rcc cc clang++-99 -c main.c")
            .contains("package clang-99")
    );
    assert!(
        project
            .refusal("rcc cc clang main.c")
            .ends_with("linker command failed with exit code 1 (use -v to see invocation)\n")
    );
    project.refusal("rcc cc clang -c bad.c primes.c");
    assert!(
        project.path("primes.o").exists(),
        "like clang, rcc goes on after a fault"
    );
    assert!(!project.path("bad.o").exists() && !project.path("main.o").exists());
}

#[test]
fn a_kill_leaves_no_ir_for_make_to_trust() {
    let project = Project::copy_of("make");
    project
        .scratch
        .write("killer", "#!/bin/sh\nclang \"$@\"\nkill -KILL $PPID\n");
    assert_eq!(
        project
            .shell("chmod +x killer; rcc cc ./killer -c main.c || echo $?")
            .run(),
        "137\n"
    );
    assert!(!project.path("main.o").exists());
}
