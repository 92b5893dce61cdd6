; The passes between selection and allocation.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: invariant_product_is_hoisted:
; CHECK: mul
; CHECK-NEXT: .LBB{{.*}}:
; CHECK-NOT: mul
define void @invariant_product_is_hoisted(ptr %p, i64 %x, i64 %y) {
entry:
  br label %loop
loop:
  %product = mul i64 %x, %y
  store volatile i64 %product, ptr %p
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: product_sinks_to_its_use:
; CHECK-NOT: mul
; X86: je
; ARM: cbz
; CHECK-NEXT: mul
define i64 @product_sinks_to_its_use(i64 %x, i64 %y, i1 zeroext %wanted) {
entry:
  %product = mul i64 %x, %y
  br i1 %wanted, label %use, label %skip
use:
  ret i64 %product
skip:
  ret i64 0
}

; CHECK-LABEL: repeated_product_is_reused:
; CHECK: mul
; CHECK-NOT: mul
define i64 @repeated_product_is_reused(ptr %p, i64 %x, i64 %y, i1 zeroext %more) {
entry:
  %first = mul i64 %x, %y
  store i64 %first, ptr %p
  br i1 %more, label %again, label %exit
again:
  %second = mul i64 %x, %y
  ret i64 %second
exit:
  ret i64 0
}

; CHECK-LABEL: unused_loop_variable_goes:
; CHECK-NOT: mul
; CHECK: ret
define void @unused_loop_variable_goes(ptr %p, i64 %x) {
entry:
  br label %loop
loop:
  %power = phi i64 [ 1, %entry ], [ %next, %loop ]
  %next = mul i64 %power, %x
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: step_follows_the_last_use:
; X86: movl %esi, (%rdi)
; X86-NEXT: addl $5, %esi
; ARM: str w1, [x0]
; ARM-NEXT: add w1, w1, #5
define void @step_follows_the_last_use(ptr %p, i32 %x) {
entry:
  br label %loop
loop:
  %old = phi i32 [ %x, %entry ], [ %new, %loop ]
  %new = add i32 %old, 5
  store volatile i32 %old, ptr %p
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: pointer_steps_before_the_access:
; X86: addq $-4, %rdi
; X86-NEXT: cmpl $0, (%rdi)
; ARM: ldr w8, [x0, #-4]!
; ARM-NEXT: cbnz
define void @pointer_steps_before_the_access(ptr %start) {
entry:
  br label %loop
loop:
  %old = phi ptr [ %start, %entry ], [ %new, %loop ]
  %new = getelementptr i8, ptr %old, i64 -4
  %value = load i32, ptr %new
  %again = icmp ne i32 %value, 0
  br i1 %again, label %loop, label %exit
exit:
  call void @use(ptr %new)
  ret void
}

declare void @use(ptr)
