; Scalar input that is compiled as something else.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: quotient_and_remainder:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: cltd
; X86-NEXT: idivl %esi
; X86-NEXT: imull %eax, %esi
; X86-NEXT: subl %esi, %edi
; X86-NEXT: xorl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: sdiv w8, w0, w1
; ARM-NEXT: msub w9, w8, w1, w0
; ARM-NEXT: eor w0, w8, w9
; ARM-NEXT: ret
define i32 @quotient_and_remainder(i32 %x, i32 %y) {
  %a = sdiv i32 %x, %y
  %b = srem i32 %x, %y
  %r = xor i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: division_of_small_values:
; X86-NEXT: shrq $40, %rdi
; X86-NEXT: shrq $40, %rsi
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: xorl %edx, %edx
; X86-NEXT: divl %esi
; X86-NEXT: movl %eax, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr x8, x0, #40
; ARM-NEXT: lsr x9, x1, #40
; ARM-NEXT: udiv x0, x8, x9
; ARM-NEXT: ret
define i64 @division_of_small_values(i64 %x, i64 %y) {
  %a = lshr i64 %x, 40
  %b = lshr i64 %y, 40
  %r = udiv i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: division_tries_32_bits:
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: orq %rsi, %rax
; X86-NEXT: shrq $32, %rax
; X86-NEXT: jne {{.*}}
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: xorl %edx, %edx
; X86-NEXT: divl %esi
; X86-NEXT: movl %eax, %eax
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: xorl %edx, %edx
; X86-NEXT: divq %rsi
; X86-NEXT: retq
; ARM-NEXT: udiv x0, x0, x1
; ARM-NEXT: ret
define i64 @division_tries_32_bits(i64 %x, i64 %y) {
  %r = udiv i64 %x, %y
  ret i64 %r
}

; CHECK-LABEL: division_when_small_code_counts:
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: xorl %edx, %edx
; X86-NEXT: divq %rsi
; X86-NEXT: retq
; ARM-NEXT: udiv x0, x0, x1
; ARM-NEXT: ret
define i64 @division_when_small_code_counts(i64 %x, i64 %y) optsize {
  %r = udiv i64 %x, %y
  ret i64 %r
}

; CHECK-LABEL: divisible_by_three:
; X86-NEXT: imull $-1431655765, %edi, %eax
; X86-NEXT: cmpl $1431655765, %eax
; X86-NEXT: setbe %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w8, #43691
; ARM-NEXT: movk w8, #43690, lsl #16
; ARM-NEXT: mul w8, w0, w8
; ARM-NEXT: orr w9, wzr, #0x55555555
; ARM-NEXT: cmp w8, w9
; ARM-NEXT: cset w0, ls
; ARM-NEXT: ret
define i1 @divisible_by_three(i32 %x) {
  %a = urem i32 %x, 3
  %r = icmp eq i32 %a, 0
  ret i1 %r
}

; CHECK-LABEL: signed_not_divisible_by_six:
; X86-NEXT: imull $-1431655765, %edi, %eax
; X86-NEXT: addl $715827882, %eax
; X86-NEXT: rorl $1, %eax
; X86-NEXT: cmpl $715827882, %eax
; X86-NEXT: seta %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w8, #43691
; ARM-NEXT: movk w8, #43690, lsl #16
; ARM-NEXT: movz w9, #43690
; ARM-NEXT: movk w9, #10922, lsl #16
; ARM-NEXT: madd w8, w0, w8, w9
; ARM-NEXT: ror w8, w8, #1
; ARM-NEXT: cmp w8, w9
; ARM-NEXT: cset w0, hi
; ARM-NEXT: ret
define i1 @signed_not_divisible_by_six(i32 %x) {
  %a = srem i32 %x, 6
  %r = icmp ne i32 %a, 0
  ret i1 %r
}

; CHECK-LABEL: at_most_one_bit:
; X86-NEXT: leaq -1(%rdi), %rax
; X86-NEXT: testq %rax, %rdi
; X86-NEXT: sete %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: sub x8, x0, #1
; ARM-NEXT: tst x0, x8
; ARM-NEXT: cset w0, eq
; ARM-NEXT: ret
define i1 @at_most_one_bit(i64 %x) {
  %a = call i64 @llvm.ctpop.i64(i64 %x)
  %r = icmp ult i64 %a, 2
  ret i1 %r
}

; CHECK-LABEL: several_bits:
; X86-NEXT: leaq -1(%rdi), %rax
; X86-NEXT: testq %rax, %rdi
; X86-NEXT: setne %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: sub x8, x0, #1
; ARM-NEXT: tst x0, x8
; ARM-NEXT: cset w0, ne
; ARM-NEXT: ret
define i1 @several_bits(i64 %x) {
  %a = call i64 @llvm.ctpop.i64(i64 %x)
  %r = icmp ugt i64 %a, 1
  ret i1 %r
}

; CHECK-LABEL: exactly_one_bit:
; X86-NEXT: leaq -1(%rdi), %rax
; X86-NEXT: xorq %rax, %rdi
; X86-NEXT: cmpq %rax, %rdi
; X86-NEXT: seta %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: sub x8, x0, #1
; ARM-NEXT: eor x9, x0, x8
; ARM-NEXT: cmp x9, x8
; ARM-NEXT: cset w0, hi
; ARM-NEXT: ret
define i1 @exactly_one_bit(i64 %x) {
  %a = call i64 @llvm.ctpop.i64(i64 %x)
  %r = icmp eq i64 %a, 1
  ret i1 %r
}

; CHECK-LABEL: not_exactly_one_bit:
; X86-NEXT: leaq -1(%rdi), %rax
; X86-NEXT: xorq %rax, %rdi
; X86-NEXT: cmpq %rax, %rdi
; X86-NEXT: setbe %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: sub x8, x0, #1
; ARM-NEXT: eor x9, x0, x8
; ARM-NEXT: cmp x9, x8
; ARM-NEXT: cset w0, ls
; ARM-NEXT: ret
define i1 @not_exactly_one_bit(i64 %x) {
  %a = call i64 @llvm.ctpop.i64(i64 %x)
  %r = icmp ne i64 %a, 1
  ret i1 %r
}

; CHECK-LABEL: negated_factor:
; X86-NEXT: mulsd %xmm1, %xmm0
; X86-NEXT: subsd %xmm0, %xmm2
; X86-NEXT: movaps %xmm2, %xmm0
; X86-NEXT: retq
; ARM-NEXT: fmsub d0, d0, d1, d2
; ARM-NEXT: ret
define double @negated_factor(double %x, double %y, double %z) {
  %n = fneg double %x
  %r = call double @llvm.fmuladd.f64(double %n, double %y, double %z)
  ret double %r
}

; CHECK-LABEL: negated_addend:
; X86-NEXT: mulsd %xmm1, %xmm0
; X86-NEXT: subsd %xmm2, %xmm0
; X86-NEXT: retq
; ARM-NEXT: fnmsub d0, d0, d1, d2
; ARM-NEXT: ret
define double @negated_addend(double %x, double %y, double %z) {
  %n = fneg double %z
  %r = call double @llvm.fmuladd.f64(double %x, double %y, double %n)
  ret double %r
}

; CHECK-LABEL: lower_bound:
; X86-NEXT: movsd {{.*}}(%rip), %xmm1
; X86-NEXT: maxsd %xmm1, %xmm0
; X86-NEXT: retq
; ARM-NEXT: fmov d1, #1.0
; ARM-NEXT: fcmp d0, d1
; ARM-NEXT: fcsel d0, d0, d1, gt
; ARM-NEXT: ret
define double @lower_bound(double %x) {
  %c = fcmp oge double %x, 1.0
  %r = select i1 %c, double %x, double 1.0
  ret double %r
}

; CHECK-LABEL: upper_bound:
; X86-NEXT: movsd {{.*}}(%rip), %xmm1
; X86-NEXT: minsd %xmm1, %xmm0
; X86-NEXT: retq
; ARM-NEXT: fmov d1, #1.0
; ARM-NEXT: fcmp d0, d1
; ARM-NEXT: fcsel d0, d0, d1, mi
; ARM-NEXT: ret
define double @upper_bound(double %x) {
  %c = fcmp ugt double %x, 1.0
  %r = select i1 %c, double 1.0, double %x
  ret double %r
}

declare double @llvm.fmuladd.f64(double, double, double)
declare i64 @llvm.ctpop.i64(i64)
