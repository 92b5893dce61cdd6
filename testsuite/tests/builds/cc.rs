//! `rcc cc`, alone and under make and CMake.

use rcc_testsuite::Platform;

use crate::{Project, foreign, is_made_by_rcc, recipe, section_names};

const PRIMES: &str = "168 primes\n";

#[test]
fn make_builds_and_follows_dependencies() {
    let project = Project::copy_of("make");
    assert_eq!(project.shell("make -s -j2 CC='rcc cc clang' check").run(), PRIMES);
    project.assert_made_by_rcc("primes.o", Platform::host());
    let edit = "touch -d '1 minute ago' *; sed -i s/1000/100/ primes.h; make -s CC=rcc-clang check";
    assert_eq!(project.shell(edit).run(), "25 primes\n");
}

#[test]
fn make_builds_for_the_other_target() {
    let project = Project::copy_of("make");
    assert!(project.shell(&recipe("make")).run().ends_with(PRIMES));
    project.assert_made_by_rcc("main.o", foreign());
    project.shell("links/$ARCH-linux-gnu-rcc-clang -c main.c -o linked.o").run_silently();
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
fn every_shape_of_call_makes_the_files_that_clang_makes() {
    for call in [
        "-c main.c primes.c empty.s -MD",
        "-c -x c sub/text -Wa,--noexecstack -osub/text.o -MMD",
        "-c -x c - -o piped.o <main.c",
        "-S main.c",
        "@arguments",
        "-MD main.c -x c sub/text -x none empty.s -o sub/sieve -lm",
        "-ftest-coverage main.c primes.c -lm",
        "-c -g -gsplit-dwarf main.c",
        "-c main.c -o /dev/null",
        "-E main.c -o main.i",
        "-fsyntax-only main.c",
        "-x c-header primes.h -o primes.pch",
    ] {
        let [ours, theirs] = ["rcc cc clang", "clang"].map(|compiler| {
            let project = Project::copy_of("make");
            project.scratch.write("empty.s", ".section .note.GNU-stack,\"\",%progbits\n");
            project.scratch.write("arguments", "-c primes.c\n-o 'with space.o'");
            let setup = "mkdir sub; cp primes.h sub; cp primes.c sub/text";
            project.shell(&format!("{setup}; {compiler} -Werror {call}")).run_silently();
            project.shell("find . -type f | sort; find . -name '*.d' | sort | xargs cat </dev/null").run()
        });
        assert_eq!(ours, theirs, "{call}");
    }
}

#[test]
fn one_call_compiles_and_links_without_llvm() {
    let project = Project::copy_of("make");
    let linker = "#!/bin/sh\nfor word; do case $word in *-main.o) cp \"$word\" seen.o;; esac; done\nexec ld \"$@\"\n";
    project.scratch.write("linker", linker);
    let script = "chmod +x linker; rcc cc clang -O2 --ld-path=./linker main.c primes.c -lm; ./a.out";
    assert_eq!(project.shell(script).run(), PRIMES);
    project.assert_made_by_rcc("seen.o", Platform::host());
}

#[test]
fn flags_for_the_back_end_reach_rcc() {
    let project = Project::empty();
    let source = r#"int v = 1; int *f(int x) { __asm__(".data; .incbin \"blob\"; .previous"); return x ? &v : 0; }"#;
    project.scratch.write("a.c", source);
    project.shell("mkdir include; echo contents >include/blob").run();
    let compile = |flags: &str| project.shell(&format!("rcc cc clang -c a.c -I include -o - {flags}")).finish().stdout;
    let has = |flags, name: &str| section_names(&compile(flags)).contains(&name.to_owned());
    assert!(has("-ffunction-sections", ".text.f") && has("-Xclang -fdata-sections", ".data.v"));
    assert!(!has("-ffunction-sections -fno-function-sections", ".text.f"));
    for (clang_flags, flags) in [("", "-O0"), ("-Os -fPIC", "-O2"), ("-O2 -fno-pic", "-relocation-model=static")] {
        let by_hand = format!("clang -c -emit-llvm {clang_flags} a.c -o - | rcc -filetype=obj -Iinclude {flags}");
        assert!(compile(clang_flags) == project.shell(&by_hand).finish().stdout, "{clang_flags}");
    }
    let sections = project.shell("rcc cc clang -c -g -gz a.c -Iinclude; readelf -tW a.o").run();
    assert!(sections.contains("ZLIB"), "{sections}");
}

#[test]
fn llvm_steps_in_only_when_asked_and_says_so() {
    let project = Project::copy_of("make");
    project.scratch.write("far.c", "int f(__attribute__((address_space(1))) int *p) { return *p; }");
    for (call, named) in [
        ("-femulated-tls main.c", "-femulated-tls"),
        ("-Wa,--fatal-warnings main.c", "--fatal-warnings"),
        ("far.c", "far.c"),
    ] {
        let command = format!("rcc cc clang -c {call} -o out.o");
        assert!(project.refusal(&format!("rm -f out.o; {command}")).contains(named));
        assert!(!project.path("out.o").exists());
        let said = project.shell(&command).variable("RCC_FALLBACK", "1").finish().stderr;
        assert!(said.starts_with("rcc: warning: falling back to LLVM") && said.contains(named), "{said}");
        assert!(!is_made_by_rcc(&project.read("out.o")));
    }
    assert!(project.shell("rcc cc clang -flto -c main.c").finish().stderr.contains("LLVM generates the code"));
}

#[test]
fn faults_are_reported_once_and_leave_no_object() {
    let project = Project::copy_of("make");
    project.scratch.write("bad.c", "int f( {");
    assert!(!project.refusal("RCC_FALLBACK=1 rcc cc clang -c bad.c").contains("rcc:"));
    assert!(project.refusal("rcc cc gcc -c main.c").contains("needs clang"));
    assert!(project.refusal("rcc cc clang -c main.c primes.c -o main.o").contains("several sources"));
    assert!(project.refusal("rcc cc clang++-99 -c main.c").contains("package clang-99"));
    assert!(!project.path("bad.o").exists() && !project.path("main.o").exists());
}

#[test]
fn a_kill_leaves_no_ir_for_make_to_trust() {
    let project = Project::copy_of("make");
    project.scratch.write("killer", "#!/bin/sh\nclang \"$@\"\nkill -KILL $PPID\n");
    assert_eq!(project.shell("chmod +x killer; rcc cc ./killer -c main.c || echo $?").run(), "137\n");
    assert!(!project.path("main.o").exists());
}
