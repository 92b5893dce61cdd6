//! Requests that decide which sections an object has, and what goes into them.

use std::fs;

use rcc_testsuite::{PLATFORMS, Platform};

use super::{AARCH64, Case, X86_64};

#[test]
fn a_pragma_names_the_section_of_each_kind_of_definition() {
    let source = r#"
        #pragma clang section bss="my_bss" data="my_data" rodata="my_ro" relro="my_relro" text="my_text"
        int zero; int one = 1; const int two = 2; int *const three = &one;
        int own __attribute__((section("my_own"))) = 1;
        int function(void) { return 1; }
        #pragma clang section bss="" data="" rodata="" relro="" text=""
        int printf(const char *, ...);
        volatile int opaque;
        int main(void) {
            #define OFFSET(s, it) ({ extern char __start_##s[]; (int)((char *)&it + opaque - __start_##s); })
            printf("%d %d %d %d %d %d\n", OFFSET(my_bss, zero), OFFSET(my_data, one), OFFSET(my_ro, two),
                   OFFSET(my_relro, three), OFFSET(my_text, function), OFFSET(my_own, own));
        }"#;
    for platform in PLATFORMS {
        let case = Case::of_c(platform, &[], source).with(&["-data-sections"]);
        case.assert_prints(&[], "0 0 0 0 0 0\n");
        case.assert_lists("-SW", &["my_bss NOBITS", "my_data PROGBITS"], &[]);
    }
    let older = r#"define void @f() "implicit-section-name"="my_text" { ret void }"#;
    assert!(
        Case::of_ir(X86_64, older)
            .text()
            .contains(".section\tmy_text,")
    );
}

#[test]
fn hot_and_cold_functions_get_their_sections() {
    let source = "
        int g(int);
        __attribute__((hot)) int often(int x) { return g(x) + 1; }
        __attribute__((cold)) int seldom(int x) { return g(x) + 2; }";
    Case::of_c(X86_64, &[], source).assert_lists("-SW", &[".text.hot. ", ".text.unlikely. "], &[]);
    let separate = Case::of_c(AARCH64, &[], source).with(&["-function-sections"]);
    separate.assert_lists("-SW", &[".text.hot.often ", ".text.unlikely.seldom "], &[]);
}

#[test]
fn a_profile_orders_functions() {
    let module = r#"
        @data = global i32 1, !section_prefix !{!"section_prefix", !"hot"}
        define void @idle() !prof !{!"function_entry_count", i64 0} { ret void }
        define void @callee() !prof !{!"function_entry_count", i64 5000} { ret void }
        define void @other() !prof !{!"function_entry_count", i64 50} { ret void }
        define void @stated() !section_prefix !{!"section_prefix", !"startup"} { ret void }
        define void @looping(i1 %c) !prof !{!"function_entry_count", i64 1} {
            br label %loop
        loop:
            call void @callee()
            br i1 %c, label %loop, label %done, !prof !{!"branch_weights", i32 5000, i32 1}
        done:
            ret void
        }
        !llvm.module.flags = !{!0, !1}
        !0 = !{i32 5, !"CG Profile", !{!{ptr @looping, ptr @callee, i64 5000}, !{null, ptr @callee, i64 1}}}
        !1 = !{i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"InstrProf"}, !{!"DetailedSummary", !2}}}
        !2 = !{!{i32 10000, i64 5000, i32 1}, !{i32 990000, i64 1000, i32 2}, !{i32 999999, i64 2, i32 4}}"#;
    let sections = [
        "unlikely.idle ",
        "hot.callee ",
        "text.other ",
        "startup.stated ",
        "hot.looping ",
        ".data.hot. ",
    ];
    for platform in PLATFORMS {
        let case = Case::of_ir(platform, module).with(&["-function-sections"]);
        case.assert_lists("-SW", &sections, &[]);
        for object in case.objects() {
            let order = case.scratch.path("order");
            let link = platform
                .clang()
                .args([
                    "-fuse-ld=lld-22",
                    "-shared",
                    "-nostdlib",
                    "-Wl,--call-graph-profile-sort=hfsort",
                ])
                .arg(&object);
            link.arg(format!("-Wl,--print-symbol-order={}", order.display()))
                .output(&case.scratch.path("x.so"))
                .run();
            assert_eq!(
                fs::read_to_string(order).unwrap().replace("$x\n", ""),
                "looping\ncallee\n"
            );
        }
    }
}

#[test]
fn the_linker_adds_dependent_libraries() {
    let source = r#"
        #pragma comment(lib, "m")
        double cos(double);
        int printf(const char *, ...);
        int main(int count, char **words) { printf("%.2f\n", cos(count)); }"#;
    let host = Platform::host();
    Case::of_c(host, &[], source).assert_prints(&["-fuse-ld=lld-22"], "0.54\n");
    let options = "!llvm.linker.options = !{!0}\n!0 = !{!\"key\", !\"value\"}";
    Case::of_ir(host, options).assert_lists("-p .linker-options", &["key", "value"], &[]);
}

#[test]
fn a_patchable_entry_goes_with_its_function() {
    let source = r#"
        int printf(const char *, ...);
        extern char *__start___patchable_function_entries[], *__stop___patchable_function_entries[];
        int unused(void) { return 1; }
        int main(void) {
            char **first = __start___patchable_function_entries;
            printf("%d %d\n", (int)(__stop___patchable_function_entries - first), *first < (char *)main);
        }"#;
    for platform in PLATFORMS {
        let case = Case::of_c(platform, &["-fpatchable-function-entry=2,1"], source)
            .with(&["-function-sections"]);
        case.assert_prints(&["-fuse-ld=lld-22", "-Wl,--gc-sections"], "1 1\n");
        let plain = Case::of_c(
            platform,
            &["-fpatchable-function-entry=2"],
            r#"int puts(const char *); int main(void) { puts("ok"); }"#,
        );
        plain.assert_prints(&["-Wl,--gc-sections"], "ok\n");
        Case::of_c(platform, &["-fpatchable-function-entry=2,0,own"], source).assert_lists(
            "-SW",
            &["] own PROGBITS"],
            &[],
        );
    }
}

#[test]
fn an_object_names_its_producers_its_command_line_and_its_file() {
    let case = Case::of_c(Platform::host(), &["-frecord-command-line"], "int x;");
    case.assert_lists(
        "-p .comment",
        &["clang version", concat!("rcc ", env!("CARGO_PKG_VERSION"))],
        &[],
    );
    case.assert_lists("-p .GCC.command.line", &["-frecord-command-line"], &[]);
    case.assert_lists("-sW", &["ABS source.c"], &["/source.c"]);
}

#[test]
fn debug_information_adds_nothing_that_is_loaded() {
    let source = "int g(int); int f(int x) { return g(x) + 1; }";
    for platform in PLATFORMS {
        let plain = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];
        let case = Case::of_c(platform, &[&plain[..], &["-g"]].concat(), source);
        case.assert_lists("-SW", &[".debug_frame"], &[".eh_frame"]);
        case.assert_lists(
            "--debug-dump=frames",
            &["FDE", "DW_CFA_def_cfa_offset"],
            &[],
        );
        Case::of_c(platform, &plain, source).assert_lists("-SW", &[], &["_frame"]);
        let forced = Case::of_c(platform, &[], source).with(&["-force-dwarf-frame-section"]);
        forced.assert_lists("-SW", &[".debug_frame", ".eh_frame"], &[]);
    }
}

#[test]
fn what_only_tools_read_is_not_loaded() {
    let covered = Case::of_c(
        X86_64,
        &["-fprofile-instr-generate", "-fcoverage-mapping"],
        "int f(void) { return 1; }",
    );
    for object in covered.objects() {
        let sections = X86_64.gnu("readelf").arg("-SW").arg(object).run();
        let maps: Vec<_> = sections
            .lines()
            .filter(|line| line.contains("] __llvm_cov"))
            .collect();
        assert!(
            maps.len() == 2 && maps.iter().all(|line| !line.contains(" A")),
            "{sections}"
        );
    }
    let embedding = r#"
        @llvm.embedded.module = private constant [2 x i8] c"BC", section ".llvmbc"
        @llvm.embedded.object = private constant [2 x i8] c"BC", section ".llvm.lto", !exclude !{}"#;
    Case::of_ir(X86_64, embedding).assert_lists(
        "-SW",
        &["000002 00 0 0 1", "000002 00 E 0 0 1"],
        &[],
    );
}
