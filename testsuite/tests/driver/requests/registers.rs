//! Functions that must do without some registers, or with another stack alignment.

use std::fs;

use rcc_testsuite::{PLATFORMS, suite_path};

use super::{AARCH64, Case, X86_64};

fn source(name: &str) -> String {
    fs::read_to_string(suite_path("tests/driver/requests").join(name)).unwrap()
}

fn names_a_vector_register(text: &str) -> bool {
    let is_one = |word: &str| {
        let number = word.strip_prefix(['b', 'h', 's', 'd', 'q', 'v']);
        word.starts_with("%xmm") || number.is_some_and(|it| it.parse::<u8>().is_ok())
    };
    text.split([' ', '\t', '\n', ',', '.']).any(is_one)
}

/// The other half of the program has the runtime's routines, and prints what this half computes.
#[test]
fn floats_and_vectors_need_no_registers_of_their_own() {
    let peer = suite_path("tests/driver/requests/soft-floats-main.c");
    for (platform, features) in [
        (X86_64, "-mattr=+soft-float"),
        (X86_64, "-mattr=-sse"),
        (AARCH64, "-mattr=-fp-armv8"),
    ] {
        let case = Case::of_c(platform, &["-ffp-contract=off"], &source("soft-floats.c"));
        let run = |case: &Case| {
            let object = case.compile(&case.module, "rcc.o");
            platform
                .program(&platform.link(&[&object, &peer], &[]))
                .run()
        };
        let expected = run(&case);
        assert!(expected.lines().count() > 100 && names_a_vector_register(&case.text()));
        let mut case = case;
        for level in ["-O0", "-O2"] {
            case = case.with(&[features, level]);
            assert!(!names_a_vector_register(&case.text()));
            rcc_testsuite::assert_same_lines(&run(&case), &expected, features);
        }
    }
}

#[test]
fn integer_code_may_be_kept_out_of_vector_registers() {
    let source = "
        struct block { long words[4]; };
        void copy(struct block *to, struct block *from) { *to = *from, *from = (struct block){0}; }
        void clear(long *pair) { pair[0] = pair[1] = 0; }
        int count(long n) { return __builtin_popcountl(n); }";
    for platform in PLATFORMS {
        assert!(names_a_vector_register(
            &Case::of_c(platform, &[], source).text()
        ));
        for flag in ["-mno-implicit-float", "-mgeneral-regs-only"] {
            let text = Case::of_c(platform, &[flag], source).text();
            assert!(!names_a_vector_register(&text), "{text}");
        }
    }
}

/// `entered` is called with a stack that is aligned to 8 bytes only. Its callee needs 16.
#[test]
fn a_frame_is_realigned_where_it_must_be() {
    let source = r#"
        typedef int vector __attribute__((vector_size(16)));
        int printf(const char *, ...), misaligned(int, int, int, int, int, int);
        __asm__("misaligned: push $7; push $7; call entered; add $16, %rsp; ret");
        __attribute__((noinline)) int sum(volatile vector *v, volatile char *bytes) { vector w = *v; return w[0] + w[3] + *bytes; }
        ATTRIBUTE int entered(int size, int b, int c, int d, int e, int f, int on_stack) {
            vector v = {b, c, d, e};
            char bytes[size];
            bytes[0] = f;
            return sum(&v, bytes) * 100 + on_stack + (long)&v % 16;
        }
        __attribute__((force_align_arg_pointer)) int main(void) { printf("%d", misaligned(9, 1, 2, 3, 4, 5)); }"#;
    for flags in [
        &["-DATTRIBUTE=__attribute__((force_align_arg_pointer))"][..],
        &["-DATTRIBUTE=", "-mstackrealign"],
        &["-DATTRIBUTE=", "-mstackrealign", "-mstack-alignment=64"],
    ] {
        Case::of_c(X86_64, flags, source).assert_prints(&[], "1007");
    }
}

#[test]
fn calls_keep_only_the_stated_alignment() {
    let source = "void use(void *); void plain(void) { use(0), use(0); } void aligned(void) { _Alignas(16) char c; use(&c); }";
    let text = Case::of_c(X86_64, &["-mstack-alignment=8"], source).text();
    let (plain, aligned) = text.split_once("\naligned:").unwrap();
    assert!(
        !plain.contains("%rsp") && aligned.contains("$-16, %rsp"),
        "{text}"
    );
}

#[test]
fn a_reserved_register_keeps_its_value() {
    let source = r#"
        int printf(const char *, ...);
        register long kept __asm__("x20");
        __attribute__((noinline)) long busy(volatile long *p) {
            long a = *p, b = *p, c = *p, d = *p;
            kept += 2;
            printf("%ld ", kept);
            return a + b + c + d + kept;
        }
        int main(void) {
            long old = kept, one = 1;
            kept = 40;
            printf("%ld", busy(&one));
            kept = old;
        }"#;
    for level in ["-O0", "-O2"] {
        Case::of_c(AARCH64, &["-ffixed-x20"], source)
            .with(&[level])
            .assert_prints(&[], "42 46");
    }
}

#[test]
fn a_register_variable_may_be_two_inputs() {
    let source = r#"
        int printf(const char *, ...);
        int main(int count, char **) {
            register long n __asm__("r11") = 20 + count;
            __asm__("add %1, %0" : "+r"(n) : "r"(n));
            printf("%ld", n);
        }"#;
    for level in ["-O0", "-O2"] {
        Case::of_c(X86_64, &["-std=c23", level], source)
            .with(&[level])
            .assert_prints(&[], "42");
    }
}
