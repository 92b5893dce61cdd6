//! Checks that run with the program, and the lists that tools read about its code.

use rcc_testsuite::PLATFORMS;

use super::{AARCH64, Case, X86_64};

#[test]
fn a_call_of_the_wrong_type_traps() {
    let source = r#"
        #include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        static int twice(int n) { return 2 * n; }
        static long other(long n) { return n; }
        int (*volatile pointer)(int) = twice;
        __attribute__((noinline)) int last(int n) { return pointer(n); }
        static void on_trap(int signal) { write(1, "trapped", 7), _exit(0); }
        int main(void) {
            signal(SIGILL, on_trap), signal(SIGTRAP, on_trap);
            printf("%d %d ", pointer(1), last(2)), fflush(stdout);
            pointer = (void *)other;
            return WRONG(3);
        }"#;
    for platform in PLATFORMS {
        for flags in [
            ["-DWRONG=last", "-fpatchable-function-entry=11,11"],
            ["-DWRONG=1+pointer", "-g"],
        ] {
            Case::of_c(platform, &["-fsanitize=kcfi", flags[0], flags[1]], source)
                .assert_prints(&[], "2 4 trapped");
        }
    }
    let case = Case::of_c(X86_64, &["-fsanitize=kcfi", "-DWRONG=last"], source);
    case.assert_lists(
        "-rsW",
        &["'.rela.kcfi_traps'", "16 FUNC GLOBAL DEFAULT", "__cfi_last"],
        &[],
    );
}

#[test]
fn branches_and_returns_go_through_the_program_s_thunks() {
    let source = r#"
        int printf(const char *, ...), calls, returns;
        __asm__("__x86_indirect_thunk_r11: incl calls(%rip); jmp *%r11\n"
                "__x86_return_thunk: incl returns(%rip); ret");
        static int twice(int n) { return 2 * n; }
        int (*volatile pointer)(int) = twice;
        __attribute__((noinline)) int last(int n) { return pointer(n); }
        int main(void) { int n = pointer(last(1)); printf("%d %d %d", n, calls, returns); }"#;
    let flags = [
        "-mretpoline-external-thunk",
        "-mfunction-return=thunk-extern",
        "-mindirect-branch-cs-prefix",
    ];
    Case::of_c(X86_64, &flags, source).assert_prints(&[], "4 2 2");
}

/// The overrun would reach the return address on the usual stack. The runtime is the program's own.
#[test]
fn arrays_lie_on_the_unsafe_stack() {
    let source = r#"
        #include <setjmp.h>
        #include <stdio.h>
        #include <string.h>
        static _Alignas(64) char area[1 << 16];
        __thread char *__safestack_unsafe_stack_ptr = area + sizeof area / 2;
        #define TOP (*(char *volatile *)&__safestack_unsafe_stack_ptr)
        static jmp_buf resumption;
        struct large { char bytes[40]; };
        __attribute__((noinline)) int is_unsafe(void *p) { return (char *)p >= TOP && (char *)p < area + sizeof area; }
        __attribute__((noinline)) int overrun(int size) { _Alignas(64) char a[8]; memset(a, 1, size); return is_unsafe(a) + (long)a % 64; }
        __attribute__((noinline)) int copied(struct large by_value) { return is_unsafe(&by_value) + by_value.bytes[39]; }
        __attribute__((noinline)) void leave(int size) { char a[size]; longjmp(resumption, is_unsafe(a)); }
        __attribute__((noinline)) int resumed(int size) {
            char a[size], *before = TOP;
            if (!setjmp(resumption)) leave(size);
            return is_unsafe(a) && TOP == before;
        }
        int main(int count, char **) {
            char *before = TOP;
            printf("%d %d %d ", overrun(200 * count), copied((struct large){{[39] = 4}}), resumed(count + 20));
            printf("%d", TOP == before);
        }"#;
    for platform in PLATFORMS {
        for level in ["-O0", "-O2"] {
            Case::of_c(platform, &["-fsanitize=safe-stack", "-std=c23"], source)
                .with(&[level])
                .assert_prints(&[], "1 5 1 1");
        }
    }
}

#[test]
fn unwinding_restores_the_unsafe_stack() {
    let source = r#"
        #include <cstdio>
        static char area[1 << 16];
        __thread char *volatile __safestack_unsafe_stack_ptr = area + sizeof area;
        __attribute__((noinline)) void fail() { char text[100]; std::sprintf(text, "%p", text); throw 1; }
        int main() {
            char *before = __safestack_unsafe_stack_ptr;
            try { fail(); } catch (int) { std::printf("%d", __safestack_unsafe_stack_ptr == before); }
        }"#;
    for platform in PLATFORMS {
        Case::of_c(
            platform,
            &["-xc++", "-fsanitize=safe-stack", "-fstack-protector-all"],
            source,
        )
        .assert_prints(&["-lstdc++"], "1");
    }
}

/// The shadow has a tag for each granule of 16 bytes. The runtime is the program's own, and returns.
#[test]
fn a_tag_that_differs_is_reported() {
    let module = r#"
        module asm ".globl __hwasan_tag_mismatch_v2; __hwasan_tag_mismatch_v2: adrp x16, reports; str w1, [x16, :lo12:reports]"
        module asm "ldp x29, x30, [sp, #232]; ldp x0, x1, [sp], #256; ret"
        @reports = hidden global i32 0
        @memory = global [32 x i8] c"0123456789abcdef0123456789abcde\2A", align 16
        @shadow = global [2 x i8] c"\2A\06"
        @format = constant [4 x i8] c"%x \00"
        declare i32 @printf(ptr, ...)
        define void @check(i64 %tag, i64 %offset) noinline {
          store volatile i32 0, ptr @reports
          %address = ptrtoint ptr @memory to i64
          %granule = lshr i64 %address, 4
          %back = sub i64 0, %granule
          %base = getelementptr i8, ptr @shadow, i64 %back
          %top = shl i64 %tag, 56
          %tagged = add i64 %top, %offset
          %pointer = getelementptr i8, ptr @memory, i64 %tagged
          ; This is a store of four bytes, for which the tag 0xff matches all.
          call void @llvm.hwasan.check.memaccess.shortgranules(ptr %base, ptr %pointer, i32 u0x1ff0012)
          %report = load volatile i32, ptr @reports
          call i32 (ptr, ...) @printf(ptr @format, i32 %report)
          ret void
        }
        define i32 @main() {
          call void @check(i64 42, i64 4)
          call void @check(i64 43, i64 4)
          call void @check(i64 255, i64 4)
          call void @check(i64 42, i64 18)
          call void @check(i64 42, i64 19)
          call void @check(i64 43, i64 16)
          ret i32 0
        }"#;
    Case::of_ir(AARCH64, module).assert_prints(&[], "0 12 0 0 12 12 ");
    let sanitized = Case::of_c(
        AARCH64,
        &["-fsanitize=hwaddress"],
        "int g; void use(int *); int f(int *p) { int n = g; use(&n); return *p; }",
    );
    sanitized.assert_lists(
        "-rW",
        &["R_AARCH64_ADR_GOT_PAGE", "__hwasan_tag_mismatch_v2"],
        &[],
    );
}

#[test]
fn the_tracer_is_called_first_and_its_calls_are_listed() {
    let module = r#"
        module asm "__fentry__: mov (%rsp), %r11; mov %r11, seen(%rip); ret"
        @seen = hidden global i64 0
        @__start___mcount_loc = external global i64
        @format = constant [8 x i8] c"%ld %ld\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() "fentry-call"="true" "mrecord-mcount" "frame-pointer"="all" {
          %start = ptrtoint ptr @main to i64
          %after = load i64, ptr @seen
          %listed = load i64, ptr @__start___mcount_loc
          %a = sub i64 %after, %start
          %b = sub i64 %listed, %start
          call i32 (ptr, ...) @printf(ptr @format, i64 %a, i64 %b)
          ret i32 0
        }"#;
    Case::of_ir(X86_64, module).assert_prints(&["-no-pie"], "5 0");
    let omitted = Case::of_ir(
        X86_64,
        r#"define void @f() "fentry-call"="true" "mnop-mcount" { ret void }"#,
    );
    omitted.assert_lists("-sW -x.text", &["0f1f4400 00c3"], &["__fentry__"]);
}

/// The program finds the listed store, and prints its function's size and both numbers.
#[test]
fn listed_instructions_can_be_found() {
    let module = r#"
        define void @f(ptr %p) !pcsections !0 {
          store volatile i32 1, ptr %p
          store atomic i32 2, ptr %p monotonic, align 4, !pcsections !2
          ret void
        }
        !0 = !{!"functions!C", !1}
        !1 = !{i32 5}
        !2 = !{!"accesses", !3}
        !3 = !{i32 6}"#;
    let main = r#"
        #include <stdio.h>
        extern const struct __attribute__((packed)) { int distance; unsigned char size[5], number; } __start_functions;
        extern const int __start_accesses[];
        void f(int *);
        int main(void) {
            long start = (long)&__start_functions + __start_functions.distance - (long)f;
            long store = (long)__start_accesses + __start_accesses[0] - (long)f;
            printf("%ld %ld %d %d %d", start, store, __start_functions.size[0] & 127, __start_functions.number, __start_accesses[1]);
        }"#;
    for (platform, expected) in [(X86_64, "0 6 13 5 6"), (AARCH64, "0 12 20 5 6")] {
        let case = Case::of_ir(platform, module);
        case.assert_prints(
            &[case.scratch.write("main.c", main).to_str().unwrap()],
            expected,
        );
    }
}

#[test]
fn the_sizes_of_fixed_frames_are_listed() {
    let source = "void use(void *); void f(void) { char a[200]; use(a); } void g(int n) { char a[n]; use(a); }";
    for (platform, size) in [(X86_64, "c801"), (AARCH64, "e001")] {
        let case = Case::of_c(platform, &[], source).with(&["-stack-size-section"]);
        case.assert_lists(
            "-rW -x.stack_sizes",
            &[&format!("00000000 00000000 {size}"), "contains 1 entry"],
            &[],
        );
    }
}
