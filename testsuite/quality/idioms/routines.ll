; Calls of the C library that are done in line.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: square_root:
; X86-NEXT: xorps %xmm1, %xmm1
; X86-NEXT: ucomisd %xmm0, %xmm1
; X86-NEXT: ja {{.*}}
; X86-NEXT: sqrtsd %xmm0, %xmm0
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: subq $8, %rsp
; X86-NEXT: callq sqrt@PLT
; X86-NEXT: addq $8, %rsp
; X86-NEXT: retq
; ARM-NEXT: fcmp d0, #0.0
; ARM-NEXT: b.mi {{.*}}
; ARM-NEXT: fsqrt d0, d0
; ARM-NEXT: ret
; ARM-NEXT: {{.*}}:
; ARM-NEXT: str x30, [sp, #-16]!
; ARM-NEXT: bl sqrt
; ARM-NEXT: ldr x30, [sp], #16
; ARM-NEXT: ret
define double @square_root(double %x) {
  %r = call double @sqrt(double %x)
  ret double %r
}

; CHECK-LABEL: equal_words:
; X86-NEXT: movq (%rdi), %rax
; X86-NEXT: cmpq (%rsi), %rax
; X86-NEXT: setne %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: ldr x8, [x0]
; ARM-NEXT: ldr x9, [x1]
; ARM-NEXT: cmp x8, x9
; ARM-NEXT: cset w0, ne
; ARM-NEXT: ret
define i32 @equal_words(ptr %p, ptr %q) {
  %r = call i32 @bcmp(ptr %p, ptr %q, i64 8)
  ret i32 %r
}

; CHECK-LABEL: last_word_overlaps:
; X86-NEXT: movl (%rdi), %eax
; X86-NEXT: xorl (%rsi), %eax
; X86-NEXT: movl 3(%rdi), %ecx
; X86-NEXT: xorl 3(%rsi), %ecx
; X86-NEXT: orl %ecx, %eax
; X86-NEXT: setne %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: ldr w8, [x0]
; ARM-NEXT: ldr w9, [x1]
; ARM-NEXT: eor w8, w8, w9
; ARM-NEXT: ldr w9, [x0, #3]
; ARM-NEXT: ldr w10, [x1, #3]
; ARM-NEXT: eor w9, w9, w10
; ARM-NEXT: orr w8, w8, w9
; ARM-NEXT: cmp w8, #0
; ARM-NEXT: cset w0, ne
; ARM-NEXT: ret
define i32 @last_word_overlaps(ptr %p, ptr %q) {
  %r = call i32 @bcmp(ptr %p, ptr %q, i64 7)
  ret i32 %r
}

; CHECK-LABEL: order_of_words:
; X86-NEXT: movl (%rdi), %ecx
; X86-NEXT: movl (%rsi), %edx
; X86-NEXT: bswapl %ecx
; X86-NEXT: bswapl %edx
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl %ecx, %edx
; X86-NEXT: setb %al
; X86-NEXT: cmpl %edx, %ecx
; X86-NEXT: sbbl $0, %eax
; X86-NEXT: retq
; ARM-NEXT: ldr w8, [x0]
; ARM-NEXT: ldr w9, [x1]
; ARM-NEXT: rev w8, w8
; ARM-NEXT: rev w9, w9
; ARM-NEXT: cmp w9, w8
; ARM-NEXT: cset w10, lo
; ARM-NEXT: cmp w8, w9
; ARM-NEXT: cset w8, lo
; ARM-NEXT: sub w0, w10, w8
; ARM-NEXT: ret
define i32 @order_of_words(ptr %p, ptr %q) {
  %r = call i32 @memcmp(ptr %p, ptr %q, i64 4)
  ret i32 %r
}

; CHECK-LABEL: long_compare_is_called:
; X86-NEXT: movl $100, %edx
; X86-NEXT: {disp32} jmp bcmp@PLT
; ARM-NEXT: movz w2, #100
; ARM-NEXT: b bcmp
define i32 @long_compare_is_called(ptr %p, ptr %q) {
  %r = tail call i32 @bcmp(ptr %p, ptr %q, i64 100)
  ret i32 %r
}

; CHECK-LABEL: short_copy:
; X86-NEXT: movups (%rsi), %xmm0
; X86-NEXT: movq 16(%rsi), %rax
; X86-NEXT: movups %xmm0, (%rdi)
; X86-NEXT: movq %rax, 16(%rdi)
; X86-NEXT: retq
; ARM-NEXT: ldr q0, [x1]
; ARM-NEXT: ldr x8, [x1, #16]
; ARM-NEXT: str q0, [x0]
; ARM-NEXT: str x8, [x0, #16]
; ARM-NEXT: ret
define void @short_copy(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 24, i1 false)
  ret void
}

; CHECK-LABEL: short_move:
; X86-NEXT: movq (%rsi), %rax
; X86-NEXT: movl 8(%rsi), %ecx
; X86-NEXT: movq %rax, (%rdi)
; X86-NEXT: movl %ecx, 8(%rdi)
; X86-NEXT: retq
; ARM-NEXT: ldr x8, [x1]
; ARM-NEXT: ldr w9, [x1, #8]
; ARM-NEXT: str x8, [x0]
; ARM-NEXT: str w9, [x0, #8]
; ARM-NEXT: ret
define void @short_move(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 12, i1 false)
  ret void
}

; CHECK-LABEL: short_fill:
; X86-NEXT: xorps %xmm0, %xmm0
; X86-NEXT: movups %xmm0, (%rdi)
; X86-NEXT: movups %xmm0, 16(%rdi)
; X86-NEXT: retq
; ARM-NEXT: movi v0.2d, #0x0
; ARM-NEXT: stp q0, q0, [x0, #0]
; ARM-NEXT: ret
define void @short_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 32, i1 false)
  ret void
}

declare double @sqrt(double)
declare i32 @bcmp(ptr, ptr, i64)
declare i32 @memcmp(ptr, ptr, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
