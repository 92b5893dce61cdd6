//! Requests that decide which instructions a function has.

use std::path::Path;

use rcc_testsuite::{LLC, PLATFORMS, Platform, Tool};

use super::{AARCH64, Case, X86_64};

#[test]
fn unmergeable_calls_and_traps_stay_apart() {
    let calls = "
        ATTRIBUTE __attribute__((noreturn)) void die(int);
        void g(void);
        void f(int a, int b, int c) { if (a) die(1); g(); if (b) die(1); g(); if (c) die(1); g(); }";
    let traps = "
        declare void @g()
        define void @f(i1 %a, i1 %b) {
            br i1 %a, label %first, label %next
        first:
            call void @llvm.trap() nomerge
            unreachable
        next:
            br i1 %b, label %second, label %done
        second:
            call void @llvm.trap() nomerge
            unreachable
        done:
            ret void
        }";
    for (platform, trap) in [(X86_64, "ud2"), (AARCH64, "brk")] {
        let text = Case::of_c(platform, &["-DATTRIBUTE=__attribute__((nomerge))"], calls).text();
        assert_eq!(
            text.lines().filter(|line| line.contains("\tdie")).count(),
            3,
            "{text}"
        );
        assert_eq!(Case::of_ir(platform, traps).text().matches(trap).count(), 2);
        assert_eq!(
            Case::of_ir(platform, &traps.replace(" nomerge", ""))
                .text()
                .matches(trap)
                .count(),
            1
        );
    }
}

#[test]
fn a_sanitizer_trap_shows_its_kind() {
    let module = r#"
        define void @f() {
            call void @llvm.ubsantrap(i8 0)
            call void @llvm.ubsantrap(i8 3)
            call void @llvm.ubsantrap(i8 200)
            call void @llvm.ubsantrap(i8 201) "trap-func-name"="handler"
            ret void
        }"#;
    for (platform, wanted) in [
        (
            X86_64,
            [
                "ud1    (%eax),%eax",
                "ud1    0x3(%eax),%eax",
                "ud1    0xc8(%eax),%eax",
                "$0xc9,%edi",
            ],
        ),
        (
            AARCH64,
            ["brk\t#0x5500", "brk\t#0x5503", "brk\t#0x55c8", "w0, #0xc9"],
        ),
    ] {
        for object in Case::of_ir(platform, module).objects() {
            let code = platform.gnu("objdump").arg("-d").arg(object).run();
            assert!(wanted.iter().all(|it| code.contains(it)), "{code}");
        }
    }
}

#[test]
fn a_forbidden_builtin_is_always_called() {
    let source = r#"
        int printf(const char *, ...);
        double sqrt(double);
        volatile double four = 4;
        ATTRIBUTE int main(void) { printf("%g\n", sqrt(four)); }"#;
    for platform in PLATFORMS {
        for attribute in [
            "-DATTRIBUTE=__attribute__((no_builtin))",
            "-DATTRIBUTE=__attribute__((no_builtin(\"sqrt\")))",
        ] {
            let case = Case::of_c(platform, &[attribute], source);
            let own = case
                .scratch
                .write("own.c", "double sqrt(double x) { return 7; }");
            case.assert_prints(&[own.to_str().unwrap()], "7\n");
        }
    }
}

#[test]
fn a_callee_may_save_no_registers() {
    let module = r#"
        @format = constant [5 x i8] c"%ld\0A\00"
        @number = global i64 40
        declare i32 @printf(ptr, ...)
        define void @wreck() noinline "no_callee_saved_registers" {
            call void asm sideeffect "xor %ebx,%ebx; xor %ebp,%ebp; xor %r12,%r12; xor %r13,%r13; xor %r14,%r14; xor %r15,%r15", "~{rbx},~{rbp},~{r12},~{r13},~{r14},~{r15}"()
            ret void
        }
        define i64 @middle(i64 %x) noinline {
            call void @wreck()
            %y = add i64 %x, 1
            ret i64 %y
        }
        define i32 @main() {
            %x = load volatile i64, ptr @number
            %y = call i64 @middle(i64 %x)
            %z = add i64 %x, %y
            call i32 (ptr, ...) @printf(ptr @format, i64 %z)
            ret i32 0
        }"#;
    let case = Case::of_ir(X86_64, module);
    case.assert_prints(&[], "81\n");
    assert!(
        !case
            .text()
            .split("middle:")
            .next()
            .unwrap()
            .contains("push")
    );
}

#[test]
fn the_vector_convention_is_marked_on_definitions_and_declarations() {
    let source = "
        __attribute__((aarch64_vector_pcs)) void outer(void);
        __attribute__((aarch64_vector_pcs)) void f(void) { outer(); }
        void g(void) {}";
    let wanted = [
        "[VARIANT_PCS] UND outer",
        "FUNC GLOBAL DEFAULT [VARIANT_PCS]",
    ];
    let case = Case::of_c(AARCH64, &[], source);
    case.assert_lists("-sW", &wanted, &[]);
    assert!(
        case.listings("-sW")
            .iter()
            .all(|listing| listing.matches("VARIANT_PCS").count() == 2)
    );
}

#[test]
fn a_multiply_accumulate_never_follows_an_access_on_the_cortex_a53() {
    let source = "
        long plain(long a, long b, long *p) { return a * b + *p; }
        long widening(int a, int b, long *p) { return *p - (long)a * b; }
        long after_assembly(long a, long b, long c) { asm volatile(\"ldr xzr, [sp]\" : \"+r\"(c)); return a * b + c; }";
    for level in ["-O0", "-O2"] {
        let text = Case::of_c(AARCH64, &["-mfix-cortex-a53-835769"], source)
            .with(&[level])
            .text();
        let mnemonics: Vec<_> = text
            .lines()
            .filter_map(|line| line.split_whitespace().next())
            .collect();
        let code: Vec<_> = mnemonics
            .into_iter()
            .filter(|word| word.starts_with(char::is_alphabetic))
            .collect();
        let before: Vec<_> = code
            .windows(2)
            .filter(|pair| ["madd", "smsubl"].contains(&pair[1]))
            .map(|pair| pair[0])
            .collect();
        assert!(
            before
                .iter()
                .all(|it| !it.starts_with("ld") && !it.starts_with("st")),
            "{text}"
        );
        assert!(level == "-O0" || before == ["nop"; 3], "{text}");
    }
    assert!(
        !Case::of_c(AARCH64, &["-mno-fix-cortex-a53-835769"], source)
            .text()
            .contains("nop")
    );
}

#[test]
fn a_relative_table_may_lead_to_a_function_of_another_library() {
    let module = r#"
        @text = private constant [3 x i8] c"ok\00"
        @table = hidden constant [2 x i32] [i32 0, i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @puts to i64), i64 ptrtoint (ptr @table to i64)) to i32)]
        declare i32 @puts(ptr)
        define i32 @main() {
            %routine = call ptr @llvm.load.relative.i32(ptr @table, i32 4)
            call i32 %routine(ptr @text)
            ret i32 0
        }"#;
    for platform in PLATFORMS {
        let case = Case::of_ir(platform, module).with(&["-relocation-model=pic"]);
        case.assert_lists("-SW", &[".rodata"], &[".data.rel.ro"]);
        case.assert_prints(&["-fuse-ld=lld-22"], "ok\n");
        for object in case.objects() {
            let link = platform
                .clang()
                .args(["-fuse-ld=lld-22", "-shared", "-Wl,-z,text"])
                .arg(object);
            link.output(&case.scratch.path("x.so")).run_silently();
        }
    }
}

#[test]
fn thread_local_variables_may_lie_as_far_away_as_the_tls_size_says() {
    let source = r#"
        int printf(const char *, ...);
        __thread volatile char near[1 << 25];
        __thread volatile int far;
        int main(void) { near[1] = 2; far = 40; printf("%d\n", far + near[1]); }"#;
    for platform in PLATFORMS {
        Case::of_c(platform, &[], source)
            .with(&["-tls-size=32"])
            .assert_prints(&[], "42\n");
    }
}

#[test]
fn without_a_plt_the_address_of_a_thread_local_variable_is_found_through_the_got() {
    let source = r#"
        int printf(const char *, ...);
        __thread volatile int own = 42;
        int main(void) { printf("%d\n", own); }"#;
    let case = Case::of_c(X86_64, &["-fPIC", "-fno-plt"], source);
    case.assert_lists("-rW", &["R_X86_64_TLSGD", "__tls_get_addr"], &["PLT32"]);
    for linker in ["-fuse-ld=bfd", "-fuse-ld=lld-22"] {
        case.assert_prints(&[linker], "42\n");
    }
}

#[test]
fn an_absolute_symbol_may_lie_anywhere() {
    let module = r#"
        @format = constant [5 x i8] c"%lx\0A\00"
        @far = external hidden global i8, !absolute_symbol !{i64 -1, i64 -1}
        declare i32 @printf(ptr, ...)
        define i32 @main() {
            call i32 (ptr, ...) @printf(ptr @format, ptr @far)
            ret i32 0
        }"#;
    for platform in PLATFORMS {
        Case::of_ir(platform, module).assert_prints(
            &["-fuse-ld=lld-22", "-Wl,--defsym=far=0x123400000000"],
            "123400000000\n",
        );
    }
}

#[test]
fn a_wide_atomic_load_does_not_write() {
    let source = r#"
        int printf(const char *, ...);
        static const __int128 fixed __attribute__((section(".rodata"))) = (__int128)3 << 64 | 4;
        const __int128 *volatile pointer = &fixed;
        int main(void) {
            __int128 value = __atomic_load_n(pointer, __ATOMIC_SEQ_CST);
            printf("%d %d\n", (int)(value >> 64), (int)value);
        }"#;
    for (platform, processor) in [(X86_64, "-march=x86-64-v3"), (AARCH64, "-march=armv8.4-a")] {
        for level in ["-O0", "-O2"] {
            Case::of_c(platform, &[processor], source)
                .with(&[level])
                .assert_prints(&[], "3 4\n");
        }
    }
}

/// The registers that the instructions of an object write, each in its widest name.
fn zeroed(platform: Platform, object: &Path) -> Vec<String> {
    let code = Tool::new("llvm-objdump-22")
        .args(["-d", "--no-show-raw-insn", "--mattr=+sve"])
        .arg(object)
        .run();
    let instructions = code
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(_, text)| text);
    let mut registers: Vec<_> = instructions
        .filter_map(|text| match text.split_once('\t') {
            None if text == "fldz" => Some("st".into()),
            None => None,
            Some((_, operands)) if platform.name == "x86_64" => operands
                .rsplit(' ')
                .next()
                .map(|it| it.replace("zmm", "xmm")),
            Some((_, operands)) => operands
                .split([',', '.'])
                .next()
                .map(|it| it.replace('z', "v")),
        })
        .collect();
    registers.sort();
    registers.dedup();
    registers
}

#[test]
fn all_the_registers_are_zeroed_that_llc_zeroes() {
    let module = r#"define void @f() nounwind "zero-call-used-regs"="all" { ret void }"#;
    for (platform, cpu) in [
        (X86_64, "-mcpu=x86-64"),
        (X86_64, "-mcpu=x86-64-v4"),
        (AARCH64, "-mcpu=generic"),
        (AARCH64, "-mcpu=neoverse-v1"),
    ] {
        let case = Case::of_ir(platform, module).with(&[cpu]);
        let theirs = case.scratch.path("llc.o");
        let llc = Tool::new(LLC).args([&platform.triple_option(), cpu, "-filetype=obj"]);
        llc.arg(&case.module).output(&theirs).run();
        for object in case.objects() {
            assert_eq!(
                zeroed(platform, &object),
                zeroed(platform, &theirs),
                "{cpu}"
            );
        }
    }
}

#[test]
fn zeroing_all_registers_spares_a_result_on_the_x87_stack() {
    let source = r#"
        int printf(const char *, ...);
        #define ZEROING __attribute__((noinline, zero_call_used_regs("all")))
        ZEROING long double twice(long double x) { return x + x; }
        ZEROING _Complex long double pair(long double x) { return __builtin_complex(x, x + 1); }
        volatile long double one = 1;
        int main(void) {
            _Complex long double both = pair(twice(one));
            printf("%Lg %Lg\n", __real__ both, __imag__ both);
        }"#;
    Case::of_c(X86_64, &[], source).assert_prints(&[], "2 3\n");
}

#[test]
fn code_without_a_library_may_have_memset_unrolled() {
    for platform in PLATFORMS {
        let case = Case::of_c(
            platform,
            &[],
            "void f(char *p) { __builtin_memset(p, 0, 1000); }",
        );
        assert!(case.text().contains("memset"));
        assert!(
            !case
                .with(&["-max-store-memset=4294967294"])
                .text()
                .contains("memset")
        );
    }
}
