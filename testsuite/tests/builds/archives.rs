//! Several inputs in one call, and archives in and out.

use rcc_testsuite::{PLATFORMS, Platform};

use crate::{Project, is_made_by_rcc};

#[test]
fn an_archive_of_bitcode_becomes_one_that_every_linker_takes() {
    for platform in PLATFORMS {
        let project = Project::copy_of("make");
        let name = platform.name;
        let make = format!(
            "clang --target={name}-linux-gnu -O2 -c -emit-llvm main.c primes.c
            mv primes.bc a-name-too-long-for-the-header.bc; echo notes >odd.txt.
            ar rcS libsieve.a odd.txt. main.bc a-name*.bc
            rcc libsieve.a; ar t libsieve.rcc.a; ar p libsieve.rcc.a odd.txt."
        );
        assert_eq!(
            project.shell(&make).run(),
            "odd.txt.\nmain.o\na-name-too-long-for-the-header.o\nnotes\n"
        );
        project
            .shell(
                "touch *.bc; rm libsieve.a; ar rcSU libsieve.a odd.txt. main.bc a-*.bc; rcc -j1 libsieve.a -o again.a",
            )
            .run();
        assert!(project.read("again.a") == project.read("libsieve.rcc.a"));
        for linker in ["bfd", "gold", "lld-22", "mold"] {
            let archive = project.path("again.a");
            let program = project.path("sieve");
            platform
                .clang()
                .arg(format!("-fuse-ld={linker}"))
                .arg(archive)
                .arg("-lm")
                .output(&program)
                .run();
            assert_eq!(platform.program(&program).run(), "168 primes\n", "{linker}");
        }
    }
}

#[test]
fn several_inputs_get_an_output_each_or_share_an_archive() {
    let project = Project::copy_of("make");
    project
        .shell("clang -c -emit-llvm main.c; clang -S -emit-llvm primes.c; rcc -filetype=obj main.bc primes.ll")
        .run_silently();
    project.assert_made_by_rcc("main.o", Platform::host());
    let alone = project
        .shell("rcc -filetype=obj primes.ll -o -")
        .finish()
        .stdout;
    assert!(is_made_by_rcc(&alone) && alone == project.read("primes.o"));
    let joined = "echo .data >extra.s; rcc main.o primes.ll extra.s -o all.a; ar t all.a; cc all.a -lm -z noexecstack; ./a.out";
    assert_eq!(
        project.shell(joined).run(),
        "main.o\nprimes.o\nextra.o\n168 primes\n"
    );
}

#[test]
fn a_fault_names_its_file_and_nothing_is_written() {
    let project = Project::with_example();
    project.shell("echo bogus >bad.ll; cp hello.ll hello.bc; ar rc bad.a hello.ll bad.ll; ar rcT thin.a hello.ll; head -c 200 bad.a >short.a").run();
    let before = project.shell("ls").run();
    for (inputs, message) in [
        ("hello.ll bad.ll", "bad.ll:1:1: error:"),
        ("bad.a", "bad.a(bad.ll):1:1: error:"),
        ("short.a", "'short.a' is damaged"),
        ("thin.a", "thin archive"),
        ("bad.a -filetype=asm", "cannot become assembly text"),
        ("hello.ll hello.bc", "would both become 'hello.s'"),
        ("hello.ll hello.bc -o one.o", "name an archive"),
    ] {
        let said = project.refusal(&format!("rcc {inputs}"));
        assert!(said.contains(message), "{inputs}: {said}");
    }
    assert_eq!(project.shell("ls").run(), before);
}

#[test]
fn members_may_have_paths_and_the_index_may_be_wide() {
    let project = Project::copy_of("make");
    let script =
        "mkdir -p some/long/folder a; clang -S -emit-llvm primes.c -o some/long/folder/primes.ll
        clang -c -emit-llvm main.c -o a/main.bc; clang -c main.c -o plain.o
        ar rcSP paths.a some/long/folder/primes.ll a/main.bc; rcc paths.a -o first.a; ar t first.a
        SYM64_THRESHOLD=1 llvm-ar-22 rc wide.a a/main.bc plain.o; grep -c /SYM64/ wide.a
        rcc wide.a -o second.a; ar t second.a
        clang first.a -lm -o sieve; ./sieve";
    assert_eq!(
        project.shell(script).run(),
        "primes.o\nmain.o\n1\nmain.o\nplain.o\n168 primes\n"
    );
}
