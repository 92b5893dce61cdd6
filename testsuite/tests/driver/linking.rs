//! Fixed-address programs, PIEs and shared libraries.

use std::path::PathBuf;

use rcc_testsuite::{PLATFORMS, Platform, Scratch};

const LIBRARY: &str = r#"
#include <stdio.h>
int counter = 40;
__thread int mine = 5;
static __thread int unexported = 7;
extern __thread int theirs;
extern int optional(void) __attribute__((weak));
static const char *const names[] = {"zero", "one", "two"};
__attribute__((noinline)) int step(void) { return ++counter + mine++ + unexported++ + theirs; }
int (*address_of_step(void))(void) { return step; }
void report(int which) {
    switch (which) {
    case 0: puts(names[counter % 3]); break;
    case 1: printf("%d\n", step()); break;
    case 2: printf("%g\n", counter * 0.3); break;
    case 3: fputs("stream\n", stdout); break;
    case 4: printf("%d\n", optional ? optional() : -1); break;
    }
}
"#;

const MAIN: &str = r#"
#include <stdio.h>
__thread int theirs = 100;
extern __thread int mine;
void report(int);
int (*address_of_step(void))(void);
int main(void) {
    for (int which = 0; which < 5; which++) report(which);
    int stepped = address_of_step()();
    printf("%d %d\n", stepped, mine);
}
"#;

const EXPECTED: &str = "one\n153\n12.3\nstream\n-1\n156 7\n";

struct Build<'a> {
    platform: Platform,
    level: &'a str,
    extension: &'a str,
    scratch: Scratch,
}

impl Build<'_> {
    fn compile(
        &self,
        name: &str,
        source: &str,
        clang_flags: &[&str],
        rcc_flags: &[&str],
    ) -> PathBuf {
        let source = self.scratch.write(&format!("{name}.c"), source);
        let module = source.with_extension("ll");
        let compiled = source.with_extension(self.extension);
        self.platform
            .front_end()
            .arg(self.level)
            .args(clang_flags)
            .arg(&source)
            .output(&module)
            .run();
        self.platform
            .rcc()
            .arg(self.level)
            .args(rcc_flags)
            .arg(&module)
            .output(&compiled)
            .run_silently();
        compiled
    }
}

fn for_each_build(check: impl Fn(&Build)) {
    for platform in PLATFORMS {
        for (level, extension) in [("-O0", "o"), ("-O2", "o"), ("-O2", "s")] {
            check(&Build {
                platform,
                level,
                extension,
                scratch: Scratch::default(),
            });
        }
    }
}

fn check_executable(clang_flags: &[&str], rcc_flags: &[&str], linker_flags: &[&str]) {
    for_each_build(|build| {
        let library = build.compile("library", LIBRARY, clang_flags, rcc_flags);
        let main = build.compile("main", MAIN, clang_flags, rcc_flags);
        let program = build.platform.link(&[&main, &library], linker_flags);
        assert_eq!(build.platform.program(&program).run(), EXPECTED);
    });
}

fn check_shared_library(clang_flags: &[&str]) {
    for_each_build(|build| {
        let library = build.platform.link(
            &[&build.compile("library", LIBRARY, clang_flags, &[])],
            &["-shared"],
        );
        let program = build
            .platform
            .link(&[&build.compile("main", MAIN, &[], &[]), &library], &[]);
        assert_eq!(build.platform.program(&program).run(), EXPECTED);
    });
}

#[test]
fn static_code_links_at_a_fixed_address() {
    check_executable(&["-fno-pic"], &["-relocation-model=static"], &["-no-pie"]);
    check_executable(&["-fno-pic"], &["-relocation-model=static"], &["-static"]);
}

#[test]
fn the_default_links_into_a_pie() {
    check_executable(&[], &[], &["-pie"]);
}

#[test]
fn pic_links_into_an_executable_too() {
    check_executable(&["-fPIC"], &["-relocation-model=pic"], &["-pie"]);
}

#[test]
fn separate_sections_survive_garbage_collection() {
    check_executable(
        &["-g"],
        &["-function-sections", "-data-sections"],
        &["-Wl,--gc-sections"],
    );
}

#[test]
fn a_module_that_says_pic_links_into_a_shared_library() {
    check_shared_library(&["-fPIC"]);
}

#[test]
fn a_shared_library_may_bind_its_exports_to_itself() {
    check_shared_library(&["-fPIC", "-fno-semantic-interposition"]);
}

/// With `OTHER`, each kind of symbol is both defined and used in another module.
const SYMBOLS: &str = r#"
#include <stdio.h>
#define MODEL(name) __thread __attribute__((tls_model(name)))
#define VISIBILITY(name) __attribute__((visibility(name), noinline))
MODEL("global-dynamic") int general = 1;
static MODEL("local-dynamic") _Alignas(64) int own[3] = {2, 3};
MODEL("initial-exec") int initial = 4;
VISIBILITY("protected") int protected_function(void) { return own[1]++; }
VISIBILITY("hidden") int hidden_function(void) { return own[0]++; }
__attribute__((weak, noinline)) int replaced(void) { return -1; }
__attribute__((common)) int tentative;
extern int other_name(void) __attribute__((alias("hidden_function")));
static int chosen(void) { return 7; }
static int (*choose(void))(void) { return chosen; }
int indirect(void) __attribute__((ifunc("choose")));
static int local_indirect(void) __attribute__((ifunc("choose")));
__attribute__((section("entries"), used, retain)) static const int entries[] = {8, 9};
extern const int __start_entries[], __stop_entries[];
__attribute__((constructor(1000))) static void third(void) { printf("c"); }
__attribute__((constructor(200))) static void first(void) { printf("a"); }
__attribute__((constructor(999))) static void second(void) { printf("b"); }
__attribute__((destructor(200))) static void last(void) { puts("z"); }
__attribute__((destructor)) static void earlier(void) { printf("y"); }
void report(void) {
    int (*volatile pointer)(void) = local_indirect;
    printf(" %d %d %d %d %d %d", general, initial, replaced(), tentative, hidden_function(), pointer());
    printf(" %d %d\n", (int)(__stop_entries - __start_entries), (int)((long)own & 63));
}
"#;

const OTHER: &str = r#"
#include <stdio.h>
extern __thread int general, initial;
__thread __attribute__((tls_model("local-exec"))) long fixed = 5;
__attribute__((common)) int tentative;
int protected_function(void), other_name(void), indirect(void);
void report(void);
int replaced(void) { return fixed; }
int main(void) {
    general += 10, initial += 20, fixed += 30, tentative = 40;
    report();
    printf("%d %d %d ", protected_function(), other_name(), indirect());
}
"#;

#[test]
fn every_linker_takes_every_kind_of_symbol() {
    for (platform, is_shared) in PLATFORMS
        .into_iter()
        .flat_map(|platform| [(platform, false), (platform, true)])
    {
        let build = Build {
            platform,
            level: "-O2",
            extension: "o",
            scratch: Scratch::default(),
        };
        let sections = ["-function-sections", "-data-sections"];
        let symbols = build.compile("symbols", SYMBOLS, &["-fPIC", "-g"], &sections);
        let other = build.compile("other", OTHER, &[], &sections);
        for linker in ["bfd", "gold", "lld-22", "mold"] {
            let path = if linker.starts_with(['b', 'g']) {
                format!("{}-linux-gnu-ld.{linker}", platform.name)
            } else {
                format!("ld.{linker}")
            };
            let link = |inputs: &[&PathBuf], kind: &str| {
                let output = build.scratch.path(&format!("{linker}{kind}"));
                let options = [
                    &format!("--ld-path={path}"),
                    "-Wl,--gc-sections,--fatal-warnings",
                    kind,
                ];
                platform
                    .clang()
                    .args(options)
                    .args(inputs)
                    .output(&output)
                    .run_silently();
                output
            };
            let library = if is_shared {
                link(&[&symbols], "-shared")
            } else {
                symbols.clone()
            };
            let printed = platform.program(&link(&[&other, &library], "-pie")).run();
            assert_eq!(
                printed, "abc 11 24 35 40 2 7 2 0\n3 3 7 yz\n",
                "{} {linker} {is_shared}",
                platform.name
            );
        }
    }
}

#[test]
fn an_associated_variable_shares_the_fate_of_its_symbol() {
    let module = r#"
        @wanted = global i32 1
        @unwanted = global i32 2
        @first = private global [6 x i8] c"first\00", section "about", !associated !0
        @second = private global [7 x i8] c"second\00", section "about", !associated !1
        define i32 @main() {
          %value = load i32, ptr @wanted
          %zero = sub i32 %value, 1
          ret i32 %zero
        }
        !0 = !{ptr @wanted}
        !1 = !{ptr @unwanted}"#;
    for_each_build(|build| {
        let compiled = build.scratch.path("module").with_extension(build.extension);
        build
            .platform
            .rcc()
            .arg("-data-sections")
            .arg(build.scratch.write("module.ll", module))
            .output(&compiled)
            .run_silently();
        let program = build.platform.link(&[&compiled], &["-Wl,--gc-sections"]);
        let contents = build
            .platform
            .gnu("readelf")
            .args(["-p", "about"])
            .arg(program)
            .run();
        assert!(
            contents.contains("first") && !contents.contains("second"),
            "{contents}"
        );
    });
}

#[test]
fn inline_assembly_may_name_a_thread_local() {
    for platform in PLATFORMS {
        let template = match platform.name {
            "x86_64" => "movl %fs:${1:c}@tpoff, $0",
            _ => {
                "mrs ${0:x}, tpidr_el0; add ${0:x}, ${0:x}, :tprel_lo12:${1:c}; ldr ${0:w}, [${0:x}]"
            }
        };
        let module = format!(
            r#"@format = constant [3 x i8] c"%d\00"
            @local = internal thread_local global i32 7
            declare i32 @printf(ptr, ...)
            define i32 @main() {{
              %value = call i32 asm "{template}", "=&r,s"(ptr @local)
              call i32 (ptr, ...) @printf(ptr @format, i32 %value)
              ret i32 0
            }}"#
        );
        let scratch = Scratch::default();
        let module = scratch.write("local.ll", module);
        let object = scratch.path("local.o");
        for level in ["-O0", "-O2"] {
            platform
                .rcc()
                .arg(level)
                .arg(&module)
                .output(&object)
                .run_silently();
            assert_eq!(platform.program(&platform.link(&[&object], &[])).run(), "7");
        }
    }
}
