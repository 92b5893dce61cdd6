//! Nested functions whose addresses are passed on, as flang makes them.

use rcc_testsuite::{PLATFORMS, Scratch, assert_resumes_alike};

/// Each level of the recursion has its own chain.
const PROGRAM: &str = r#"
@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)
declare void @llvm.init.trampoline(ptr, ptr, ptr)
declare ptr @llvm.adjust.trampoline(ptr)

define internal i64 @inner(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %last, ptr nest %frame) {
  %factor = load i64, ptr %frame
  %product = mul i64 %a, %factor
  %sum = add i64 %product, %last
  ret i64 %sum
}

define void @apply(ptr %function) noinline {
  %result = call i64 %function(i64 7, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 1000)
  call i32 (ptr, ...) @printf(ptr @format, i64 %result)
  ret void
}

define void @outer(i64 %depth) noinline {
  %code = alloca [32 x i8], align 4
  %frame = alloca i64
  store i64 %depth, ptr %frame
  call void @llvm.init.trampoline(ptr %code, ptr @inner, ptr %frame)
  %function = call ptr @llvm.adjust.trampoline(ptr %code)
  %is_last = icmp eq i64 %depth, 1
  br i1 %is_last, label %call, label %deeper
deeper:
  %next = sub i64 %depth, 1
  call void @outer(i64 %next)
  br label %call
call:
  call void @apply(ptr %function)
  ret void
}

define i32 @main() {
  call void @outer(i64 3)
  call void @outer(i64 1)
  ret i32 0
}
"#;

#[test]
fn a_trampoline_on_the_stack_passes_its_chain() {
    let scratch = Scratch::default();
    let module = scratch.write("nested.ll", PROGRAM);
    for platform in PLATFORMS {
        assert_resumes_alike(platform, &module, &[]);
        for (options, name) in [
            (["-O0", "-filetype=obj"], "nested.o"),
            (["-O2", "-filetype=asm"], "nested.s"),
        ] {
            let compiled = scratch.path(name);
            let rcc = platform.rcc().args(options).arg(&module);
            rcc.output(&compiled).run_silently();
            let program = platform.link(&[&compiled], &["-Wl,--no-warn-execstack"]);
            assert_eq!(platform.program(&program).run(), "1007\n1014\n1021\n1007\n");
        }
    }
}
