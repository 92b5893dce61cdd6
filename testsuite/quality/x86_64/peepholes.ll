; Rewrites of finished code.
;
; RUN: CHECK -march=x86-64

; CHECK-LABEL: test_after_arithmetic:
; CHECK-NEXT: xorl %esi, %edi
; CHECK-NEXT: cmovel %edx, %edi
; CHECK-NEXT: movl %edi, %eax
; CHECK-NEXT: retq
define i32 @test_after_arithmetic(i32 %x, i32 %y, i32 %z) {
  %a = xor i32 %x, %y
  %c = icmp eq i32 %a, 0
  %r = select i1 %c, i32 %z, i32 %a
  ret i32 %r
}

; CHECK-LABEL: test_stays_for_an_ordering:
; CHECK-NEXT: subl %esi, %edi
; CHECK-NEXT: testl %edi, %edi
; CHECK-NEXT: cmovgl %edx, %edi
; CHECK-NEXT: movl %edi, %eax
; CHECK-NEXT: retq
define i32 @test_stays_for_an_ordering(i32 %x, i32 %y, i32 %z) {
  %a = sub i32 %x, %y
  %c = icmp sgt i32 %a, 0
  %r = select i1 %c, i32 %z, i32 %a
  ret i32 %r
}

; CHECK-LABEL: clear_before_compare:
; CHECK-NEXT: xorl %eax, %eax
; CHECK-NEXT: cmpl %esi, %edi
; CHECK-NEXT: setl %al
; CHECK-NEXT: retq
define i32 @clear_before_compare(i32 %x, i32 %y) {
  %c = icmp slt i32 %x, %y
  %r = zext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: copy_and_sum:
; CHECK-NEXT: leaq (%rdi,%rsi,1), %rax
; CHECK-NEXT: imulq %rdi, %rax
; CHECK-NEXT: xorq %rsi, %rax
; CHECK-NEXT: retq
define i64 @copy_and_sum(i64 %x, i64 %y) {
  %a = add i64 %x, %y
  %b = mul i64 %a, %x
  %r = xor i64 %b, %y
  ret i64 %r
}

; CHECK-LABEL: copy_and_offset:
; CHECK-NEXT: leaq 9(%rdi), %rax
; CHECK-NEXT: imulq %rdi, %rax
; CHECK-NEXT: retq
define i64 @copy_and_offset(i64 %x) {
  %a = add i64 %x, 9
  %r = mul i64 %a, %x
  ret i64 %r
}

; CHECK-LABEL: copy_and_small_shift:
; CHECK-NEXT: leaq 0(,%rdi,8), %rax
; CHECK-NEXT: imulq %rdi, %rax
; CHECK-NEXT: retq
define i64 @copy_and_small_shift(i64 %x) {
  %a = shl i64 %x, 3
  %r = mul i64 %a, %x
  ret i64 %r
}

; CHECK-LABEL: zero_by_xor:
; CHECK-NEXT: xorl %eax, %eax
; CHECK-NEXT: retq
define i32 @zero_by_xor() {
  ret i32 0
}

; CHECK-LABEL: increment:
; CHECK-NEXT: movl (%rdi), %eax
; CHECK-NEXT: incl %eax
; CHECK-NEXT: retq
define i32 @increment(ptr %p) {
  %a = load volatile i32, ptr %p
  %r = add i32 %a, 1
  ret i32 %r
}

; CHECK-LABEL: decrement_in_memory:
; CHECK-NEXT: decq (%rdi)
; CHECK-NEXT: retq
define void @decrement_in_memory(ptr %p) {
  %a = load i64, ptr %p
  %b = add i64 %a, -1
  store i64 %b, ptr %p
  ret void
}

; CHECK-LABEL: false_dependency_is_broken:
; CHECK-NEXT: xorps %xmm0, %xmm0
; CHECK-NEXT: cvtsi2sdq %rdi, %xmm0
; CHECK-NEXT: retq
define double @false_dependency_is_broken(i64 %x) {
  %r = sitofp i64 %x to double
  ret double %r
}
