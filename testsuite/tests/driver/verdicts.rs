//! What rcc cannot honour, or does not know, is refused by name, wherever it stands and in either
//! format.

use rcc_testsuite::{Finished, LLC, PLATFORMS, Platform, Scratch, Tool, bitcode_of};

/// Compiles a module as text and as bitcode.
fn attempt(platform: Platform, text: &str, options: &[&str]) -> [Finished; 2] {
    let scratch = Scratch::default();
    let module = scratch.write("module.ll", text);
    let bitcode = scratch.write("module.bc", bitcode_of(&module));
    [module, bitcode].map(|input| {
        platform
            .rcc()
            .args(options)
            .arg(input)
            .output(&scratch.path("module.o"))
            .attempt()
    })
}

#[track_caller]
fn assert_refused(platform: Platform, text: &str, wanted: &str) {
    for Finished { code, stderr, .. } in attempt(platform, text, &[]) {
        assert!(
            code == Some(1) && stderr.contains(wanted),
            "{text}\nended with {code:?}: {stderr}"
        );
    }
}

#[track_caller]
fn assert_accepted(platform: Platform, text: &str, options: &[&str]) {
    for Finished { code, stderr, .. } in attempt(platform, text, options) {
        assert!(
            code == Some(0) && stderr.is_empty(),
            "{text}\nended with {code:?}: {stderr}"
        );
    }
}

#[test]
fn an_unknown_name_is_refused_unless_the_user_vouches_for_it() {
    for text in [
        r#"define void @f() "novel" { ret void }"#,
        r#"declare void @f() "novel"="1""#,
        r#"define void @f(ptr %g) { call void %g() "novel" ret void }"#,
        r#"define void @f(ptr "novel" %p) { ret void }"#,
        r#"define void @f(ptr %g) { call void %g(i32 "novel" 1) ret void }"#,
        r#"define void @f() { call void asm "", ""() "novel" ret void }"#,
        r#"@v = global i32 0 "novel""#,
        r#"@v = global i32 0, !novel !{}"#,
        r#"define void @f() !novel !{} { ret void }"#,
        r#"declare !novel !{} void @f()"#,
        r#"define void @f() { ret void, !novel !{} }"#,
        r#"!novel = !{}"#,
        "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"novel\", i32 0}",
    ] {
        assert_refused(Platform::host(), text, "`novel` is not known");
        assert_accepted(Platform::host(), text, &["-ignore-unknown"]);
    }
}

#[test]
fn what_would_change_the_code_is_refused() {
    let [x86_64, aarch64] = PLATFORMS;
    let flag = |name: &str, value: &str| {
        format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{name}\", {value}}}")
    };
    let streaming = "declare void @g() \"aarch64_pstate_sm_enabled\"\ndefine void @f() { call void @g() ret void }";
    for (platform, text, wanted) in [
        (aarch64, streaming, "aarch64_pstate_sm_enabled"),
        (
            aarch64,
            r#"define void @f(ptr %g) { call void %g() "aarch64_in_za" ret void }"#,
            "aarch64_in_za",
        ),
        (
            aarch64,
            r#"define void @f() "aarch64_inout_za" { ret void }"#,
            "aarch64_inout_za",
        ),
        (
            aarch64,
            "define void @f(ptr inreg sret(i64) %p) { ret void }",
            "inreg",
        ),
        (
            aarch64,
            r#"define void @f() "no_callee_saved_registers" { ret void }"#,
            "no_callee_saved_registers",
        ),
        (
            x86_64,
            r#"define void @f() "patchable-function"="prologue-short-redirect" { ret void }"#,
            "patchable-function",
        ),
        (
            x86_64,
            "declare i32 @__gxx_personality_sj0(...)\ndefine void @f() personality ptr @__gxx_personality_sj0 { ret void }",
            "sj0",
        ),
        (
            x86_64,
            "define void @f() shadowcallstack { ret void }",
            "shadowcallstack",
        ),
        (
            aarch64,
            "define void @f() shadowcallstack { ret void }",
            "reserve-x18",
        ),
        (
            aarch64,
            "define void @f() fn_ret_thunk_extern { ret void }",
            "fn_ret_thunk_extern",
        ),
        (
            aarch64,
            r#"define void @f() "fentry-call"="true" { ret void }"#,
            "fentry-call",
        ),
        (
            aarch64,
            "define void @f() alignstack(32) { ret void }",
            "stack alignment",
        ),
        (
            aarch64,
            &flag("Code Model", "i32 2"),
            "no kernel code model",
        ),
        (
            aarch64,
            r#"define i64 @f(i64, i64 %b) "target-features"="+reserve-x1" { ret i64 %b }"#,
            "x1, which is reserved",
        ),
        (
            aarch64,
            r#"define void @f(float) "target-features"="-neon" { ret void }"#,
            "f32 is passed in a vector register",
        ),
        (
            x86_64,
            r#"define double @f() "target-features"="-sse" { ret double 0.0 }"#,
            "f64 is passed in a vector register",
        ),
        (
            x86_64,
            r#"define void @f() { ret void, !pcsections !{!"s"} }"#,
            "pcsections",
        ),
        (
            x86_64,
            "!llvm.pseudo_probe_desc = !{}",
            "llvm.pseudo_probe_desc",
        ),
        (
            x86_64,
            &flag("exception-model", "!\"sjlj\""),
            "exception-model",
        ),
        (aarch64, &flag("target-abi", "!\"darwinpcs\""), "target-abi"),
        (
            aarch64,
            &flag("ptrauth-elf-got", "i32 1"),
            "ptrauth-elf-got",
        ),
    ] {
        assert_refused(platform, text, wanted);
        assert!(
            attempt(platform, text, &["-ignore-unknown"])
                .iter()
                .all(|it| it.code == Some(1)),
            "{text}"
        );
    }
}

#[test]
fn a_function_that_rcc_could_not_compile_may_still_be_called() {
    let text = "declare void @g() safestack \"no_caller_saved_registers\"\ndefine void @f() { call void @g() ret void }";
    assert_accepted(PLATFORMS[0], text, &[]);
}

/// The names under a heading of `llc -mattr=help`.
fn names_that_llc_lists(platform: Platform, heading: &str) -> Vec<String> {
    let help = Tool::new(LLC)
        .arg(platform.triple_option())
        .arg("-mattr=help")
        .finish()
        .stderr;
    let rows = help
        .lines()
        .skip_while(|line| !line.starts_with(heading))
        .skip(2)
        .take_while(|line| !line.is_empty());
    rows.filter_map(|row| row.split_whitespace().next().map(String::from))
        .collect()
}

#[test]
fn every_feature_of_llc_has_a_verdict() {
    for platform in PLATFORMS {
        let features = names_that_llc_lists(platform, "Available features");
        assert!(features.len() > 100);
        // Turning a feature off again withdraws a refusal, and the baseline comes back last.
        let all: Vec<_> = features
            .iter()
            .map(|name| format!("+{name},-{name}"))
            .collect();
        let baseline = if platform.name == "x86_64" {
            "+sse2,+x87"
        } else {
            "+neon"
        };
        assert_accepted(
            platform,
            "",
            &[&format!("-mattr={},{baseline}", all.join(","))],
        );
    }
}

#[test]
fn no_feature_passes_for_harmless_by_the_start_of_its_name() {
    for (platform, name) in PLATFORMS
        .into_iter()
        .zip(["-mattr=+avx512novel", "-mattr=+sve-novel"])
    {
        let [Finished { stderr, .. }, _] = attempt(platform, "", &[name]);
        assert!(
            stderr.contains("novel' is not a recognized feature"),
            "{stderr}"
        );
    }
}

#[test]
fn every_aarch64_processor_of_llc_is_known() {
    let processors = names_that_llc_lists(PLATFORMS[1], "Available CPUs");
    let functions = processors.iter().map(|name| {
        format!("define void @\"{name}\"() \"target-cpu\"=\"{name}\" {{ ret void }}\n")
    });
    assert!(processors.len() > 50);
    assert_accepted(PLATFORMS[1], &functions.collect::<String>(), &[]);
}

#[test]
fn a_function_that_depends_on_another_abi_is_refused() {
    let varargs = "
        #include <stdarg.h>
        int sum(int n, ...) { va_list a; va_start(a, n); int s = 0; while (n--) s += va_arg(a, int); va_end(a); return s; }";
    let structure =
        "struct big { long a[5]; }; void take(struct big); void f(struct big *p) { take(*p); }";
    let floats =
        "struct pair { float x, y; }; void take(struct pair); void f(struct pair *p) { take(*p); }";
    let long_double =
        "long double sinl(long double); long double f(long double x) { return sinl(x); }";
    let [x86_64, aarch64] = PLATFORMS;
    for (made_for, compiled_for, source, wanted) in [
        (x86_64, aarch64, varargs, "va_list"),
        (aarch64, x86_64, varargs, "va_list"),
        (x86_64, aarch64, structure, "byval"),
        (aarch64, x86_64, floats, "structure of floats"),
        (x86_64, aarch64, long_double, "x86_fp80"),
        (aarch64, x86_64, long_double, "long double"),
    ] {
        for level in ["-O0", "-O1"] {
            let scratch = Scratch::default();
            let text = made_for
                .front_end()
                .args([level, "-o", "-"])
                .arg(scratch.write("source.c", source))
                .run();
            assert_refused(compiled_for, &text, wanted);
            assert_refused(compiled_for, &text, "rebuild the IR for this target");
        }
    }
}

#[test]
fn a_portable_module_runs_on_another_architecture() {
    let text = r#"
        target triple = "x86_64-unknown-linux-gnu"
        @format = constant [7 x i8] c"%d %d\0A\00"
        declare i32 @vprintf(ptr, ptr)
        define void @say(ptr %format, ...) {
            %list = alloca [4 x i64]
            call void @llvm.va_start(ptr %list)
            %skipped = va_arg ptr %list, i32
            call i32 @vprintf(ptr %format, ptr %list)
            ret void
        }
        define i32 @main() {
            call void (ptr, ...) @say(ptr @format, i32 1, i32 2, i32 3)
            ret i32 0
        }"#;
    let scratch = Scratch::default();
    let run = rcc_testsuite::rcc()
        .args(["run", "-march=aarch64"])
        .arg(scratch.write("module.ll", text));
    assert_eq!(run.run(), "2 3\n");
}
