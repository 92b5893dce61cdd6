//! The diagnostics that a front end leaves to the back end.

use rcc_testsuite::{Finished, PLATFORMS, Platform, Scratch};

/// Compiles `source`, which is in the file `name`. Also says whether that left an object.
fn compile(platform: Platform, name: &str, flags: &[&str], source: &str) -> (Finished, bool) {
    let scratch = Scratch::default();
    scratch.write(name, source);
    platform
        .clang()
        .args(["-S", "-emit-llvm"])
        .args(flags)
        .args([name, "-o", "module.ll"])
        .directory(scratch.folder())
        .run();
    let finished = platform
        .rcc()
        .args(["module.ll", "-o", "module.o"])
        .directory(scratch.folder())
        .attempt();
    (finished, scratch.path("module.o").exists())
}

#[test]
fn a_call_that_is_left_draws_the_text_of_its_attribute() {
    let source = "void bad() __attribute__((error(\"size must be 4\")));
void risky(int) __attribute__((warning(\"do not call this\")));
void f() { if (sizeof(long) != SIZE) bad(); }
void g() { risky(1); }";
    let warning = "a.cpp:4:12: warning: call to 'risky(int)' declared with 'warning' attribute: do not call this \
        [-Wattribute-warning]\n";
    let error =
        "a.cpp:3:38: error: call to 'bad()' declared with 'error' attribute: size must be 4\n";
    for platform in PLATFORMS {
        let (finished, has_object) = compile(platform, "a.cpp", &["-O2", "-g", "-DSIZE=8"], source);
        assert_eq!(
            (finished.code, &*finished.stderr, has_object),
            (Some(0), warning, true)
        );
        let (finished, has_object) = compile(platform, "a.cpp", &["-O2", "-g", "-DSIZE=4"], source);
        assert_eq!(
            (finished.code, finished.stderr, has_object),
            (Some(1), [warning, error].concat(), false)
        );
    }
}

#[test]
fn without_a_line_table_the_module_is_quoted() {
    let source = "void bad(void) __attribute__((error(\"no\"))); void f(void) { bad(); }";
    let (Finished { stderr, .. }, _) = compile(Platform::host(), "a.c", &["-O2"], source);
    assert!(
        stderr.starts_with("module.ll:")
            && stderr.contains("'error' attribute: no\n  tail call void @bad()"),
        "{stderr}"
    );
}

/// Linux's build-time assertions rely on this, at every optimisation level.
#[test]
fn a_call_that_can_never_run_draws_nothing() {
    let source = "void bad(void) __attribute__((error(\"no\"))); void f(int n) { if (__builtin_constant_p(n)) bad(); }";
    for level in ["-O0", "-O2"] {
        let (finished, has_object) = compile(Platform::host(), "a.c", &[level], source);
        assert!(
            finished.stderr.is_empty() && has_object,
            "{}",
            finished.stderr
        );
    }
}

#[test]
fn a_frame_beyond_the_limit_draws_a_warning() {
    let source = "void use(char *);\nvoid small(void) { char b[900]; use(b); }\nvoid f(void) { char b[65536]; use(b); }";
    for (platform, bytes) in PLATFORMS.into_iter().zip([65544, 65552]) {
        let (finished, has_object) = compile(
            platform,
            "a.c",
            &["-O2", "-g", "-Wframe-larger-than=1024"],
            source,
        );
        let wanted = format!(
            "a.c:3: warning: stack frame size ({bytes}) exceeds limit (1024) in 'f' [-Wframe-larger-than]\n"
        );
        assert_eq!((finished.stderr, has_object), (wanted, true));
    }
}
