; What is known across calls, and what becomes of the calls of the C library.
;
; RUN: CHECK -march=x86-64 -optimize-ir

declare void @unknown()
declare i64 @strlen(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @printf(ptr, ...)
declare ptr @__memcpy_chk(ptr, ptr, i64, i64)

@hello = private constant [7 x i8] c"hello\0A\00"
@help = private constant [5 x i8] c"help\00"
@line = private constant [4 x i8] c"%s\0A\00"
@never_stored = internal global i32 5
@stored = internal global i32 5

; CHECK-LABEL: scaled:
; CHECK-NEXT: leal (%rdi,%rdi,2), %eax
define internal i32 @scaled(i32 %x, i32 %factor, i32 %unused) noinline {
  %product = mul i32 %x, %factor
  ret i32 %product
}

; CHECK-LABEL: passes_one_argument:
; CHECK-NEXT: jmp scaled
define i32 @passes_one_argument(i32 %x) {
  %result = call i32 @scaled(i32 %x, i32 3, i32 77)
  ret i32 %result
}

; CHECK-LABEL: reads_variables:
; CHECK-NOT: never_stored
; CHECK: stored
define i32 @reads_variables(i32 %x) {
  %first = load i32, ptr @never_stored
  %second = load i32, ptr @stored
  store i32 %x, ptr @stored
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i32 @peeks(ptr %p) noinline {
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK-LABEL: callee_does_not_write:
; CHECK-NOT: peeks
; CHECK: movl $3, %eax
define i32 @callee_does_not_write(ptr %p) {
  store i32 3, ptr %p
  call i32 @peeks(ptr %p)
  %result = load i32, ptr %p
  ret i32 %result
}

define void @halts() noinline {
  call void @llvm.trap()
  unreachable
}

; CHECK-LABEL: ends_at_the_call:
; CHECK: halts
; CHECK-NOT: unknown
define void @ends_at_the_call() {
  call void @halts()
  call void @unknown()
  ret void
}

; Linux counts on this, where it reads a register before and after it has changed.
; CHECK-LABEL: starts_up:
; CHECK-NEXT: jmp runs_once
define void @starts_up() {
  call void @runs_once()
  ret void
}

define internal void @runs_once() cold {
  call void @unknown()
  call void @unknown()
  call void @unknown()
  ret void
}

; CHECK-LABEL: divisor:
; CHECK-NOT: divisor
; CHECK: jne
define i64 @divisor(i64 %a, i64 %b) {
  %ends = icmp eq i64 %b, 0
  br i1 %ends, label %exit, label %again
again:
  %rest = urem i64 %a, %b
  %result = call i64 @divisor(i64 %b, i64 %rest)
  ret i64 %result
exit:
  ret i64 %a
}

; CHECK-LABEL: length_is_known:
; CHECK-NEXT: movl $6, %eax
define i64 @length_is_known() {
  %length = call i64 @strlen(ptr @hello)
  ret i64 %length
}

; CHECK-LABEL: length_without_builtins:
; CHECK: strlen
define i64 @length_without_builtins() "no-builtin-strlen" {
  %length = call i64 @strlen(ptr @hello)
  ret i64 %length
}

; CHECK-LABEL: order_is_known:
; CHECK-NEXT: movl $-1, %eax
define i32 @order_is_known() {
  %order = call i32 @memcmp(ptr @hello, ptr @help, i64 4)
  ret i32 %order
}

; CHECK-LABEL: prints:
; CHECK: puts
; CHECK: puts
; CHECK: printf
define i32 @prints(ptr %text) {
  call i32 (ptr, ...) @printf(ptr @hello)
  call i32 (ptr, ...) @printf(ptr @line, ptr %text)
  %count = call i32 (ptr, ...) @printf(ptr @hello)
  ret i32 %count
}

; CHECK-LABEL: checks_only_what_may_fail:
; CHECK-NOT: call
; CHECK: jmp __memcpy_chk
define void @checks_only_what_may_fail(ptr %to, ptr %from) {
  call ptr @__memcpy_chk(ptr %to, ptr %from, i64 8, i64 16)
  call ptr @__memcpy_chk(ptr %to, ptr %from, i64 32, i64 16)
  ret void
}
