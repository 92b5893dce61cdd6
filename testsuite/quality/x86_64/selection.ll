; Instructions that do the work of several nodes.
;
; RUN: CHECK -march=x86-64

; CHECK-LABEL: full_address:
; CHECK-NEXT: movl 12(%rdi,%rsi,4), %eax
; CHECK-NEXT: retq
define i32 @full_address(ptr %p, i64 %i) {
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr i8, ptr %a, i64 12
  %r = load i32, ptr %b
  ret i32 %r
}

; CHECK-LABEL: fixed_place_in_segment:
; CHECK-NEXT: movq %gs:40, %rax
; CHECK-NEXT: retq
define i64 @fixed_place_in_segment() {
  %r = load i64, ptr addrspace(256) inttoptr (i64 40 to ptr addrspace(256))
  ret i64 %r
}

; CHECK-LABEL: operand_in_memory:
; CHECK-NEXT: imull (%rdi), %esi
; CHECK-NEXT: movl %esi, %eax
; CHECK-NEXT: retq
define i32 @operand_in_memory(ptr %p, i32 %x) {
  %a = load i32, ptr %p
  %r = mul i32 %x, %a
  ret i32 %r
}

; CHECK-LABEL: update_in_memory:
; CHECK-NEXT: orl %esi, (%rdi)
; CHECK-NEXT: retq
define void @update_in_memory(ptr %p, i32 %x) {
  %a = load i32, ptr %p
  %b = or i32 %a, %x
  store i32 %b, ptr %p
  ret void
}

; CHECK-LABEL: high_half_of_a_load:
; CHECK-NEXT: movl 4(%rdi), %eax
; CHECK-NEXT: retq
define i64 @high_half_of_a_load(ptr %p) {
  %a = load i64, ptr %p
  %r = lshr i64 %a, 32
  ret i64 %r
}

; CHECK-LABEL: extending_load:
; CHECK-NEXT: movswq (%rdi), %rax
; CHECK-NEXT: retq
define i64 @extending_load(ptr %p) {
  %a = load i16, ptr %p
  %r = sext i16 %a to i64
  ret i64 %r
}

; CHECK-LABEL: one_byte_is_tested:
; CHECK-NEXT: xorl %eax, %eax
; CHECK-NEXT: testb $4, 1(%rdi)
; CHECK-NEXT: sete %al
; CHECK-NEXT: retq
define i1 @one_byte_is_tested(ptr %p) {
  %a = load i32, ptr %p
  %b = and i32 %a, 1024
  %r = icmp eq i32 %b, 0
  ret i1 %r
}

; CHECK-LABEL: bit_is_tested:
; CHECK-NEXT: xorl %eax, %eax
; CHECK-NEXT: btq %rsi, %rdi
; CHECK-NEXT: setb %al
; CHECK-NEXT: retq
define i1 @bit_is_tested(i64 %x, i64 %n) {
  %a = lshr i64 %x, %n
  %b = and i64 %a, 1
  %r = icmp ne i64 %b, 0
  ret i1 %r
}

; CHECK-LABEL: bit_is_set:
; CHECK-NEXT: btsq %rsi, %rdi
; CHECK-NEXT: movq %rdi, %rax
; CHECK-NEXT: retq
define i64 @bit_is_set(i64 %x, i64 %n) {
  %a = shl i64 1, %n
  %r = or i64 %x, %a
  ret i64 %r
}

; CHECK-LABEL: count_needs_no_mask:
; CHECK-NEXT: movl %esi, %ecx
; CHECK-NEXT: shll %cl, %edi
; CHECK-NEXT: movl %edi, %eax
; CHECK-NEXT: retq
define i32 @count_needs_no_mask(i32 %x, i32 %n) {
  %a = and i32 %n, 31
  %r = shl i32 %x, %a
  ret i32 %r
}

; CHECK-LABEL: carry_is_added:
; CHECK-NEXT: cmpl %esi, %edi
; CHECK-NEXT: adcl $0, %edx
; CHECK-NEXT: movl %edx, %eax
; CHECK-NEXT: retq
define i32 @carry_is_added(i32 %x, i32 %y, i32 %z) {
  %c = icmp ult i32 %x, %y
  %a = zext i1 %c to i32
  %r = add i32 %z, %a
  ret i32 %r
}

; CHECK-LABEL: wide_sum:
; CHECK-NEXT: addq %rdx, %rdi
; CHECK-NEXT: adcq %rcx, %rsi
; CHECK-NEXT: movq %rsi, %rdx
; CHECK-NEXT: movq %rdi, %rax
; CHECK-NEXT: retq
define i128 @wide_sum(i128 %x, i128 %y) {
  %r = add i128 %x, %y
  ret i128 %r
}

; CHECK-LABEL: both_halves_of_a_product:
; CHECK-NEXT: movq %rsi, %rax
; CHECK-NEXT: mulq %rdi
; CHECK-NEXT: retq
define i128 @both_halves_of_a_product(i64 %x, i64 %y) {
  %a = zext i64 %x to i128
  %b = zext i64 %y to i128
  %r = mul i128 %a, %b
  ret i128 %r
}

; CHECK-LABEL: rotation:
; CHECK-NEXT: roll $5, %edi
; CHECK-NEXT: movl %edi, %eax
; CHECK-NEXT: retq
define i32 @rotation(i32 %x) {
  %r = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 5)
  ret i32 %r
}

; CHECK-LABEL: maximum_of_floats:
; CHECK-NEXT: maxsd %xmm1, %xmm0
; CHECK-NEXT: retq
define double @maximum_of_floats(double %x, double %y) {
  %c = fcmp ogt double %x, %y
  %r = select i1 %c, double %x, double %y
  ret double %r
}

; CHECK-LABEL: call_through_memory:
; CHECK-NEXT: subq $8, %rsp
; CHECK-NEXT: callq *(%rdi)
; CHECK-NEXT: addq $8, %rsp
; CHECK-NEXT: retq
define void @call_through_memory(ptr %p) {
  %f = load ptr, ptr %p
  call void %f()
  ret void
}

declare i32 @llvm.fshl.i32(i32, i32, i32)
