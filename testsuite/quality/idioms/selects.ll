; The choice between a conditional move and a branch.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: even_odds_move:
; X86-NEXT: cmpl %esi, %edi
; X86-NEXT: cmovll %esi, %edx
; X86-NEXT: movl %edx, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp w0, w1
; ARM-NEXT: csel w0, w1, w2, lt
; ARM-NEXT: ret
define i32 @even_odds_move(i32 %x, i32 %y, i32 %z) {
  %c = icmp slt i32 %x, %y
  %r = select i1 %c, i32 %y, i32 %z
  ret i32 %r
}

; CHECK-LABEL: lopsided_odds_branch:
; X86-NEXT: cmpl %esi, %edi
; X86-NEXT: jge {{.*}}
; X86-NEXT: {{.*}}:
; X86-NEXT: movl %esi, %eax
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: movl %edx, %esi
; X86-NEXT: jmp {{.*}}
; ARM-NEXT: cmp w0, w1
; ARM-NEXT: b.ge {{.*}}
; ARM-NEXT: {{.*}}:
; ARM-NEXT: mov w0, w1
; ARM-NEXT: ret
; ARM-NEXT: {{.*}}:
; ARM-NEXT: mov w1, w2
; ARM-NEXT: b {{.*}}
define i32 @lopsided_odds_branch(i32 %x, i32 %y, i32 %z) {
  %c = icmp slt i32 %x, %y
  %r = select i1 %c, i32 %y, i32 %z, !prof !0
  ret i32 %r
}

; CHECK-LABEL: slow_operand_is_spared:
; X86-NEXT: testl %edi, %edi
; X86-NEXT: jne {{.*}}
; X86-NEXT: divsd %xmm1, %xmm0
; X86-NEXT: {{.*}}:
; X86-NEXT: retq
; ARM-NEXT: cbnz w0, {{.*}}
; ARM-NEXT: fdiv d0, d0, d1
; ARM-NEXT: {{.*}}:
; ARM-NEXT: ret
define double @slow_operand_is_spared(i32 %n, double %x, double %y) {
  %q = fdiv double %x, %y
  %c = icmp eq i32 %n, 0
  %r = select i1 %c, double %q, double %x
  ret double %r
}

; CHECK-LABEL: run_of_selects_moves:
; X86-NEXT: cmpl %esi, %edi
; X86-NEXT: movl %edx, %eax
; X86-NEXT: cmovll %esi, %eax
; X86-NEXT: cmovll %edx, %edi
; X86-NEXT: subl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp w0, w1
; ARM-NEXT: csel w8, w1, w2, lt
; ARM-NEXT: csel w9, w2, w0, lt
; ARM-NEXT: sub w0, w8, w9
; ARM-NEXT: ret
define i32 @run_of_selects_moves(i32 %x, i32 %y, i32 %z) {
  %c = icmp slt i32 %x, %y
  %a = select i1 %c, i32 %y, i32 %z, !prof !0
  %b = select i1 %c, i32 %z, i32 %x, !prof !0
  %r = sub i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: floats_on_an_integer_condition:
; X86-NEXT: testl %edi, %edi
; X86-NEXT: jne {{.*}}
; X86-NEXT: movaps %xmm0, %xmm1
; X86-NEXT: {{.*}}:
; X86-NEXT: movaps %xmm1, %xmm0
; X86-NEXT: retq
; ARM-NEXT: cmp w0, #0
; ARM-NEXT: fcsel d0, d0, d1, eq
; ARM-NEXT: ret
define double @floats_on_an_integer_condition(i32 %n, double %x, double %y) {
  %c = icmp eq i32 %n, 0
  %r = select i1 %c, double %x, double %y
  ret double %r
}

!0 = !{!"branch_weights", i32 2000, i32 1}
