//! `rcc report`.

use crate::Project;

#[test]
fn each_object_of_a_build_is_listed_with_its_maker() {
    let project = Project::copy_of("make");
    let build = "mkdir -p build/sub; cd build; echo nop >nop.s; rcc cc clang -c ../main.c nop.s; clang -c ../primes.c
        clang -c -flto ../main.c -o sub/late.o; clang -c --target=wasm32 -x c /dev/null -o sub/web.o
        clang main.o primes.o -lm -o sieve; ar rc both.a main.o primes.o; ar rcT sub/thin.a nop.o; ln -s .. sub/loop";
    let report = project
        .shell(&format!(
            "{build}; cd ..; rcc report build | sed 's/  (.*clang version.*)/  (clang)/'"
        ))
        .run();
    let expected = "\
rcc      build/both.a(main.o)
not rcc  build/both.a(primes.o)  (clang)
rcc      build/main.o
rcc as   build/nop.o
not rcc  build/primes.o  (clang)
linked   build/sieve  (has code from rcc)
not rcc  build/sub/late.o  (LLVM bitcode)
rcc as   build/sub/thin.a(../nop.o)
not rcc  build/sub/web.o  (not an ELF object)
Objects: 2 compiled by rcc, 2 assembled by rcc, 4 not made by rcc
";
    assert_eq!(report, expected);
    assert!(
        project
            .refusal("rcc report main.c")
            .contains("'main.c' is not an object")
    );
    assert!(
        project
            .refusal("rcc report missing.o")
            .contains("missing.o")
    );
}

#[test]
fn the_caches_of_a_cargo_build_are_left_out() {
    let project = Project::package("src/lib.rs", "pub fn one() -> u8 { 1 }");
    let report = project.shell("rcc cargo build -q; rcc report target").run();
    assert!(
        report.ends_with("Objects: 2 compiled by rcc, 0 assembled by rcc, 0 not made by rcc\n"),
        "{report}"
    );
}
