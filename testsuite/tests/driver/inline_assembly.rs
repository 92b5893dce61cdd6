//! The code that statements of inline assembly get. The programs `asm-*` test what it does.

use rcc_testsuite::{PLATFORMS, Platform, Scratch, stored_machine_ir};

const X86_64: Platform = PLATFORMS[0];
const AARCH64: Platform = PLATFORMS[1];

fn listing(platform: Platform, module: &str) -> String {
    let scratch = Scratch::default();
    platform
        .rcc()
        .args(["-O2", "-filetype=asm", "-o", "-"])
        .arg(scratch.write("in.ll", module))
        .run()
}

fn refusal(platform: Platform, module: &str) -> String {
    let scratch = Scratch::default();
    platform
        .rcc()
        .args(["-filetype=obj", "-o", "-"])
        .arg(scratch.write("in.ll", module))
        .outcome()
        .unwrap_err()
}

#[test]
fn memory_operands_are_addressing_modes() {
    let module = |template: &str| {
        format!(
            r#"define void @f(ptr %p, i64 %i) {{
              %slot = alloca i64
              %field = getelementptr i8, ptr %p, i64 24
              %element = getelementptr i32, ptr %p, i64 %i
              call void asm sideeffect "{template}", "*m,*m,*m"(ptr elementtype(i64) %slot,
                  ptr elementtype(i64) %field, ptr elementtype(i32) %element)
              ret void
            }}"#
        )
    };
    let text = listing(X86_64, &module("use $0; use $1; use $2"));
    assert!(
        text.contains("(%rsp); use 24(%rdi); use (%rdi,%rsi,4)") && !text.contains("lea"),
        "{text}"
    );
    let text = listing(AARCH64, &module("ldr x9, $0; str x9, $1"));
    assert!(
        text.contains("ldr x9, [sp") && text.contains("str x9, [x0, #24]"),
        "{text}"
    );
    let text = listing(AARCH64, &module("ldxr x9, $1"));
    assert!(!text.contains("#24]"), "{text}");
}

#[test]
fn only_statements_without_side_effects_are_deleted_merged_and_hoisted() {
    let module = |keyword: &str, clobber: &str| {
        let call = |name: &str| {
            format!(r#"call i64 asm {keyword} "{name} $0, $1", "=r,r{clobber}"(i64 %x)"#)
        };
        format!(
            "define void @f(i64 %x, ptr %p) {{
            entry:
              %unused = {}
              %a = {}
              %b = {}
              store volatile i64 %a, ptr %p
              store volatile i64 %b, ptr %p
              br label %loop
            loop:
              %i = phi i64 [0, %entry], [%next, %loop]
              %step = {}
              %next = add i64 %i, %step
              %again = icmp ult i64 %next, 1000
              br i1 %again, label %loop, label %done
            done:
              ret void
            }}",
            call("unused"),
            call("twice"),
            call("twice"),
            call("invariant")
        )
    };
    for platform in PLATFORMS {
        for (keyword, clobber, is_pure) in [
            ("", "", true),
            ("sideeffect", "", false),
            ("", ",~{memory}", false),
        ] {
            let text = listing(platform, &module(keyword, clobber));
            assert_eq!(text.contains("unused"), !is_pure, "{text}");
            assert_eq!(
                text.matches("twice").count(),
                if is_pure { 1 } else { 2 },
                "{text}"
            );
            assert_eq!(text.find("invariant") < text.find("_1:"), is_pure, "{text}");
        }
    }
}

/// The statement may be one that traps, such as a division or an instruction that the processor
/// lacks.
#[test]
fn a_statement_is_not_hoisted_past_its_condition() {
    let module = r#"define void @f(i64 %x, ptr %p) {
        entry:
          br label %loop
        loop:
          %wanted = load volatile i1, ptr %p
          br i1 %wanted, label %guarded, label %loop
        guarded:
          %value = call i64 asm "risky $0, $1", "=r,r"(i64 %x)
          store volatile i64 %value, ptr %p
          br label %loop
        }"#;
    for platform in PLATFORMS {
        let text = listing(platform, module);
        let entry = &text[..text.find("_1:").unwrap().min(text.find("_2:").unwrap())];
        assert!(text.contains("risky") && !entry.contains("risky"), "{text}");
    }
}

#[test]
fn a_load_passes_a_statement_that_cannot_write_memory() {
    let module = |constraints: &str| {
        format!(
            r#"define i64 @f(ptr %p, i64 %x) {{
              %loaded = load i64, ptr %p
              %swapped = call i64 asm "bswapq $0", "{constraints}"(i64 %x)
              %sum = add i64 %swapped, %loaded
              ret i64 %sum
            }}"#
        )
    };
    assert!(listing(X86_64, &module("=r,0")).contains("addq\t(%rdi)"));
    assert!(!listing(X86_64, &module("=r,0,~{memory}")).contains("addq\t(%rdi)"));
}

#[test]
fn the_stack_pointer_as_an_operand_needs_no_frame_pointer() {
    let module = r#"define void @f() {
          %before = call i64 @llvm.read_register.i64(metadata !0)
          %after = call i64 asm sideeffect "call routine # $0", "={rsp},{rsp},~{rbp}"(i64 %before)
          call void @llvm.write_register.i64(metadata !0, i64 %after)
          ret void
        }
        !0 = !{!"rsp"}"#;
    let text = listing(X86_64, module);
    assert!(
        text.contains("call routine # %rsp") && !text.contains("movq"),
        "{text}"
    );
}

#[test]
fn an_unused_output_in_x17_takes_no_other_register() {
    let module = "define void @f() {\n  %unused = call i64 asm sideeffect \"mov $0, 1\", \"={x17}\"()\n  ret void\n}\n";
    let text = listing(AARCH64, module);
    assert_eq!(
        (
            text.matches("mov").count(),
            text.matches("mov x17, 1").count()
        ),
        (1, 1),
        "{text}"
    );
}

/// Module assembly has the syntax of the option, as with llc, and each statement has its own.
#[test]
fn intel_syntax_applies_to_module_assembly() {
    let scratch = Scratch::default();
    let module = r#"module asm "twice: push rbx"
        module asm "lea eax, [rdi + rdi]"
        module asm "pop rbx; ret"
        declare i32 @twice(i32)
        define i32 @main() {
          %a = call i32 @twice(i32 10)
          %b = call i32 asm "addl $$1, $0", "=r,0"(i32 %a)
          %c = call i32 asm inteldialect "sub $0, 20", "=r,0"(i32 %b)
          %d = callbr i32 asm "decl $0; jz ${2:l}", "=r,0,!i"(i32 %c) to label %wrong [label %right]
        right:
          ret i32 %d
        wrong:
          ret i32 1
        }"#;
    for output in ["out.o", "out.s"].map(|name| scratch.path(name)) {
        X86_64
            .rcc()
            .arg("-x86-asm-syntax=intel")
            .arg(scratch.write("in.ll", module))
            .output(&output)
            .run_silently();
        X86_64.program(&X86_64.link(&[&output], &[])).run_silently();
    }
}

#[test]
fn impossible_operands_are_refused() {
    let faults = [
        (
            r#"void asm "", "{ax},{ax}"(i64 1, i64 2)"#,
            "more registers than there are",
        ),
        (
            r#"void asm "", "Q,Q,Q,~{rax},~{rbx}"(i64 1, i64 2, i64 3)"#,
            "more registers than there are",
        ),
        (
            r#"void asm "", "{st(1)}"(double 1.0)"#,
            "inputs must be at the top of the x87 stack",
        ),
        (
            r#"void asm "", "{st},{st(1)},~{st(1)}"(double 1.0, double 2.0)"#,
            "inputs that it pops must be at the top",
        ),
        (
            r#"void asm "", "{st},{st}"(double 1.0, double 2.0)"#,
            "the same position",
        ),
        (r#"void asm "$1", "A"(i128 1)"#, "'$1' fits no operand"),
        (r#"void asm "", "{rsp}"(i8 1)"#, "cannot take this i8"),
    ];
    for (statement, message) in faults {
        let said = refusal(
            X86_64,
            &format!("define void @f() {{\n  call {statement}\n  ret void\n}}\n"),
        );
        assert!(said.contains("@f") && said.contains(message), "{said}");
    }
}

#[test]
fn a_statement_cannot_unwind_to_a_landing_pad() {
    let module = r#"declare i32 @personality(...)
        define void @f() personality ptr @personality {
          invoke void asm sideeffect unwind "nop", ""() to label %done unwind label %pad
        pad:
          %caught = landingpad { ptr, i32 } cleanup
          ret void
        done:
          ret void
        }"#;
    assert!(refusal(X86_64, module).contains("may unwind is not supported"));
}

/// The files of version 1 come from the first release, in which a memory operand was an address in
/// a register.
#[test]
fn stored_machine_ir_keeps_the_meaning_of_its_operands() {
    for (platform, stored) in stored_machine_ir("inline-assembly") {
        let scratch = Scratch::default();
        rcc_testsuite::rcc()
            .arg(stored)
            .output(&scratch.path("stored.o"))
            .run_silently();
        assert_eq!(
            platform
                .program(&platform.link(&[&scratch.path("stored.o")], &[]))
                .run(),
            "47 1 5\n"
        );
    }
}

#[test]
fn labels_may_share_a_block() {
    for (platform, jump) in [(X86_64, "jmp"), (AARCH64, "b")] {
        let scratch = Scratch::default();
        let module = format!(
            r#"define i32 @main() {{
              callbr void asm "{jump} ${{0:l}}", "!i"() to label %a [label %a]
            a:
              callbr void asm "{jump} ${{1:l}}", "!i,!i"() to label %b [label %wrong, label %b]
            b:
              callbr void asm "{jump} ${{2:l}}", "!i,!i,!i"() to label %wrong [label %c, label %wrong, label %c]
            c:
              %r = phi i32 [ 0, %b ], [ 0, %b ]
              callbr void asm "{jump} ${{2:l}}", "!i,!i,!i"() to label %d [label %wrong, label %other, label %d]
            d:
              ret i32 %r
            wrong:
              ret i32 1
            other:
              ret i32 2
            }}"#
        );
        let (input, output) = (scratch.write("in.ll", module), scratch.path("out.o"));
        for level in ["-O0", "-O2"] {
            let rcc = platform.rcc().arg(level).arg(&input);
            rcc.output(&output).run_silently();
            platform
                .program(&platform.link(&[&output], &[]))
                .run_silently();
        }
    }
}
