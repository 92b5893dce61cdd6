//! Code models, ways to thread-locals, and the systems that triples name.

use super::{AARCH64, Case, X86_64};
use rcc_testsuite::PLATFORMS;

#[test]
fn large_variables_lie_beyond_two_gigabytes() {
    let source = r#"
        int printf(const char *, ...);
        char first[3l << 30], second[1l << 20];
        static volatile char third[1l << 20];
        const int table[1 << 16] = {1, 2};
        int small = 4;
        __attribute__((model("large"))) int far_away = 5;
        int main(int count, char **) {
            first[(3l << 30) - count] = 1, second[count] = 2, third[count] = 3;
            __asm__("" ::: "memory");
            printf("%d %d %d %d %d %d", first[(3l << 30) - 1], second[1], third[1], table[count], small, far_away);
        }"#;
    for model in ["-mcmodel=medium", "-mcmodel=large"] {
        for (code, link) in [("-fPIE", "-pie"), ("-fno-pic", "-no-pie")] {
            let case = Case::of_c(X86_64, &[model, code, "-std=c23"], source);
            let case = case.with(if link == "-pie" {
                &[]
            } else {
                &["-relocation-model=static"]
            });
            case.assert_lists(
                "-SW",
                &[
                    ".lbss NOBITS",
                    ".ldata PROGBITS",
                    ".lrodata PROGBITS",
                    " WAl ",
                ],
                &[],
            );
            case.assert_prints(&[link], "1 2 3 2 4 5");
        }
    }
    let small = Case::of_c(X86_64, &["-std=c23"], source);
    small.assert_lists("-SW", &[".ldata"], &[".lbss", ".lrodata"]);
}

#[test]
fn a_kernel_needs_no_got() {
    let source = "
        extern int array[]; extern __attribute__((weak)) int optional;
        void use(void *);
        int f(long i) { char buffer[16]; use(buffer), use(&optional); return array[i]; }";
    let case = Case::of_c(
        X86_64,
        &["-fno-pic", "-mcmodel=kernel", "-fstack-protector"],
        source,
    );
    case.assert_lists(
        "-rW",
        &[
            "R_X86_64_32S 0000000000000000 array",
            "R_X86_64_32S 0000000000000000 optional",
        ],
        &["GOT"],
    );
    assert!(case.text().contains("%gs:40"));
}

#[test]
fn zeros_may_be_stored() {
    for platform in PLATFORMS {
        let case = Case::of_c(platform, &[], "int zero; __thread int mine;")
            .with(&["-nozero-initialized-in-bss"]);
        case.assert_lists("-SW", &[".data PROGBITS", ".tdata PROGBITS"], &["NOBITS"]);
    }
}

const THREAD_LOCALS: &str = r#"
    #include <pthread.h>
    #include <stdio.h>
    __thread int exported = 1;
    static __thread volatile int zero;
    static __thread _Alignas(64) const char *volatile name = "first";
    static void *work(void *is_other) {
        if (is_other) name = "other", exported = 5;
        printf("%s %d %d %d; ", name, ++zero, exported, (int)((long)&name % 64));
        return 0;
    }
    int main(void) {
        pthread_t thread;
        pthread_create(&thread, 0, work, &thread), pthread_join(thread, 0);
        work(0), work(0);
    }"#;
const OF_THREADS: &str = "other 1 5 0; first 1 1 0; first 2 1 0; ";

/// Runs the code both in a shared library and in a program, where the linker rewrites it.
fn assert_threads_differ(case: &Case) {
    case.assert_prints(&[], OF_THREADS);
    for object in case.objects() {
        let library = case.platform.link(&[&object], &["-shared"]);
        let program = case.platform.link(&[&library], &[]);
        assert_eq!(case.platform.program(&program).run(), OF_THREADS);
    }
}

#[test]
fn one_call_finds_all_of_a_library_s_own_thread_locals() {
    let case = Case::of_c(X86_64, &["-fPIC", "-fno-inline"], THREAD_LOCALS);
    case.assert_lists(
        "-rW",
        &["R_X86_64_TLSLD", "R_X86_64_DTPOFF32", "R_X86_64_TLSGD"],
        &[],
    );
    assert_threads_differ(&case);
    let source = "static __thread volatile int a, b; int f(int n) { a = n; return n ? b : a; }";
    assert_eq!(
        Case::of_c(X86_64, &["-fPIC"], source)
            .text()
            .matches("@TLSLD")
            .count(),
        1
    );
}

#[test]
fn descriptors_find_thread_locals() {
    let case = Case::of_c(X86_64, &["-fPIC"], THREAD_LOCALS).with(&["-enable-tlsdesc"]);
    case.assert_lists(
        "-rW",
        &["GOTPC32_TLSDESC", "TLSDESC_CALL", "_TLS_MODULE_BASE_"],
        &["__tls_get_addr"],
    );
    assert_threads_differ(&case);
}

#[test]
fn the_runtime_may_allocate_thread_locals() {
    for platform in PLATFORMS {
        let case = Case::of_c(platform, &["-fPIC", "-g"], THREAD_LOCALS).with(&["-emulated-tls"]);
        case.assert_lists(
            "-sW",
            &["__emutls_v.exported", "__emutls_get_address"],
            &["TLS"],
        );
        assert_threads_differ(&case);
    }
}

#[test]
fn each_system_has_its_abi() {
    let module = "
        @mine = thread_local global i32 1
        declare void @use(ptr)
        define fp128 @f(fp128 %x) sspreq {
          call void @use(ptr @mine)
          %y = call fp128 @llvm.sin(fp128 %x)
          ret fp128 %y
        }";
    for (platform, options, wanted) in [
        (
            X86_64,
            &["-mtriple=x86_64-linux-musl"][..],
            ["%fs:40", "@TPOFF", "sinf128"],
        ),
        (
            X86_64,
            &["-mtriple=x86_64-linux-android28"],
            ["%fs:40", "__emutls_v.mine", "sinl"],
        ),
        (
            X86_64,
            &["-mtriple=x86_64-linux-android", "-emulated-tls=0"],
            ["%fs:40", "@TPOFF", "sinl"],
        ),
        (
            X86_64,
            &["-mtriple=x86_64-unknown-freebsd14.0"],
            ["__stack_chk_guard", "@TPOFF", "sinf128"],
        ),
        (
            X86_64,
            &["-mtriple=x86_64-none-elf"],
            ["__stack_chk_guard", "@TPOFF", "sinf128"],
        ),
        (
            AARCH64,
            &["-mtriple=aarch64-linux-android29"],
            ["#40]", ":tprel_hi12:", "sinl"],
        ),
        (
            AARCH64,
            &["-mtriple=aarch64-none-elf"],
            ["__stack_chk_guard", ":tprel_hi12:", "sinl"],
        ),
    ] {
        let text = Case::of_ir(platform, module).with(options).text();
        assert!(
            wanted.iter().all(|it| text.contains(it)),
            "{options:?}: {text}"
        );
    }
}

/// The second function sends the module through the assembler.
#[test]
fn an_object_for_freebsd_says_so() {
    for body in [
        "",
        r#"call void asm sideeffect ".pushsection .data; .popsection", ""()"#,
    ] {
        let module = format!(
            "target triple = \"x86_64-unknown-freebsd\"\ndefine void @f() {{ {body} ret void }}"
        );
        let case = Case::of_ir(X86_64, &module);
        let object = case.scratch.path("module.o");
        rcc_testsuite::rcc()
            .arg(&case.module)
            .output(&object)
            .run_silently();
        assert!(
            X86_64
                .gnu("readelf")
                .arg("-h")
                .arg(object)
                .run()
                .contains("FreeBSD")
        );
    }
}
