; Divisions by constants, and of values that cannot be negative.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: unsigned_by_power_of_two:
; X86-NEXT: shrl $3, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #3
; ARM-NEXT: ret
define i32 @unsigned_by_power_of_two(i32 %x) {
  %r = udiv i32 %x, 8
  ret i32 %r
}

; CHECK-LABEL: remainder_by_power_of_two:
; X86-NEXT: andl $7, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: and w0, w0, #0x7
; ARM-NEXT: ret
define i32 @remainder_by_power_of_two(i32 %x) {
  %r = urem i32 %x, 8
  ret i32 %r
}

; CHECK-LABEL: unsigned_by_ten:
; X86-NEXT: movabsq $-3689348814741910323, %rax
; X86-NEXT: mulq %rdi
; X86-NEXT: shrq $3, %rdx
; X86-NEXT: movq %rdx, %rax
; X86-NEXT: retq
; ARM-NEXT: movz x8, #52429
; ARM-NEXT: movk x8, #52428, lsl #16
; ARM-NEXT: movk x8, #52428, lsl #32
; ARM-NEXT: movk x8, #52428, lsl #48
; ARM-NEXT: umulh x8, x0, x8
; ARM-NEXT: lsr x0, x8, #3
; ARM-NEXT: ret
define i64 @unsigned_by_ten(i64 %x) {
  %r = udiv i64 %x, 10
  ret i64 %r
}

; CHECK-LABEL: unsigned_word_by_three:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: movl $-1431655765, %ecx
; X86-NEXT: imulq %rcx, %rax
; X86-NEXT: shrq $33, %rax
; X86-NEXT: retq
; ARM-NEXT: movz w8, #43691
; ARM-NEXT: movk w8, #43690, lsl #16
; ARM-NEXT: umull x8, w0, w8
; ARM-NEXT: lsr x0, x8, #33
; ARM-NEXT: ret
define i32 @unsigned_word_by_three(i32 %x) {
  %r = udiv i32 %x, 3
  ret i32 %r
}

; CHECK-LABEL: even_divisor_is_halved_first:
; X86-NEXT: shrq $1, %rdi
; X86-NEXT: movabsq $5270498306774157605, %rax
; X86-NEXT: mulq %rdi
; X86-NEXT: shrq $1, %rdx
; X86-NEXT: movq %rdx, %rax
; X86-NEXT: retq
; ARM-NEXT: lsr x8, x0, #1
; ARM-NEXT: movz x9, #18725
; ARM-NEXT: movk x9, #9362, lsl #16
; ARM-NEXT: movk x9, #37449, lsl #32
; ARM-NEXT: movk x9, #18724, lsl #48
; ARM-NEXT: umulh x8, x8, x9
; ARM-NEXT: lsr x0, x8, #1
; ARM-NEXT: ret
define i64 @even_divisor_is_halved_first(i64 %x) {
  %r = udiv i64 %x, 14
  ret i64 %r
}

; CHECK-LABEL: multiplier_needs_an_extra_bit:
; X86-NEXT: movabsq $2635249153387078803, %rax
; X86-NEXT: mulq %rdi
; X86-NEXT: subq %rdx, %rdi
; X86-NEXT: shrq $1, %rdi
; X86-NEXT: addq %rdx, %rdi
; X86-NEXT: shrq $2, %rdi
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: movz x8, #9363
; ARM-NEXT: movk x8, #37449, lsl #16
; ARM-NEXT: movk x8, #18724, lsl #32
; ARM-NEXT: movk x8, #9362, lsl #48
; ARM-NEXT: umulh x8, x0, x8
; ARM-NEXT: sub x9, x0, x8
; ARM-NEXT: add x8, x8, x9, lsr #1
; ARM-NEXT: lsr x0, x8, #2
; ARM-NEXT: ret
define i64 @multiplier_needs_an_extra_bit(i64 %x) {
  %r = udiv i64 %x, 7
  ret i64 %r
}

; CHECK-LABEL: small_dividend_needs_no_extra_bit:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: imulq $613566757, %rax, %rax
; X86-NEXT: shrq $32, %rax
; X86-NEXT: retq
; ARM-NEXT: movz w8, #18725
; ARM-NEXT: movk w8, #9362, lsl #16
; ARM-NEXT: umull x8, w0, w8
; ARM-NEXT: lsr x0, x8, #32
; ARM-NEXT: ret
define i32 @small_dividend_needs_no_extra_bit(i16 zeroext %x) {
  %a = zext i16 %x to i32
  %r = udiv i32 %a, 7
  ret i32 %r
}

; CHECK-LABEL: signed_by_two:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: shrl $31, %eax
; X86-NEXT: addl %eax, %edi
; X86-NEXT: sarl $1, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: add w8, w0, w0, lsr #31
; ARM-NEXT: asr w0, w8, #1
; ARM-NEXT: ret
define i32 @signed_by_two(i32 %x) {
  %r = sdiv i32 %x, 2
  ret i32 %r
}

; CHECK-LABEL: signed_by_negative_power_of_two:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: sarl $31, %eax
; X86-NEXT: shrl $29, %eax
; X86-NEXT: addl %eax, %edi
; X86-NEXT: sarl $3, %edi
; X86-NEXT: negl %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: asr w8, w0, #31
; ARM-NEXT: add w8, w0, w8, lsr #29
; ARM-NEXT: neg w0, w8, asr #3
; ARM-NEXT: ret
define i32 @signed_by_negative_power_of_two(i32 %x) {
  %r = sdiv i32 %x, -8
  ret i32 %r
}

; CHECK-LABEL: signed_by_three:
; X86-NEXT: movabsq $6148914691236517206, %rax
; X86-NEXT: imulq %rdi
; X86-NEXT: shrq $63, %rdi
; X86-NEXT: addq %rdi, %rdx
; X86-NEXT: movq %rdx, %rax
; X86-NEXT: retq
; ARM-NEXT: movz x8, #21846
; ARM-NEXT: movk x8, #21845, lsl #16
; ARM-NEXT: movk x8, #21845, lsl #32
; ARM-NEXT: movk x8, #21845, lsl #48
; ARM-NEXT: smulh x8, x0, x8
; ARM-NEXT: add x0, x8, x0, lsr #63
; ARM-NEXT: ret
define i64 @signed_by_three(i64 %x) {
  %r = sdiv i64 %x, 3
  ret i64 %r
}

; CHECK-LABEL: remainder_by_ten:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: movl $-858993459, %ecx
; X86-NEXT: imulq %rcx, %rax
; X86-NEXT: shrq $35, %rax
; X86-NEXT: leal (%rax,%rax,4), %eax
; X86-NEXT: addl %eax, %eax
; X86-NEXT: subl %eax, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w8, #52429
; ARM-NEXT: movk w8, #52428, lsl #16
; ARM-NEXT: umull x8, w0, w8
; ARM-NEXT: lsr x8, x8, #35
; ARM-NEXT: movz w9, #10
; ARM-NEXT: msub w0, w8, w9, w0
; ARM-NEXT: ret
define i32 @remainder_by_ten(i32 %x) {
  %r = urem i32 %x, 10
  ret i32 %r
}

; CHECK-LABEL: exact_quotient:
; X86-NEXT: sarl $2, %edi
; X86-NEXT: imull $-1431655765, %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: asr w8, w0, #2
; ARM-NEXT: movz w9, #43691
; ARM-NEXT: movk w9, #43690, lsl #16
; ARM-NEXT: mul w0, w8, w9
; ARM-NEXT: ret
define i32 @exact_quotient(i32 %x) {
  %r = sdiv exact i32 %x, 12
  ret i32 %r
}

; CHECK-LABEL: signed_but_not_negative:
; X86-NEXT: shrl $3, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #3
; ARM-NEXT: ret
define i32 @signed_but_not_negative(i32 %x) {
  %a = lshr i32 %x, 1
  %r = sdiv i32 %a, 4
  ret i32 %r
}

; CHECK-LABEL: neither_operand_is_negative:
; X86-NEXT: shrl $1, %edi
; X86-NEXT: shrl $1, %esi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: xorl %edx, %edx
; X86-NEXT: divl %esi
; X86-NEXT: retq
; ARM-NEXT: lsr w8, w0, #1
; ARM-NEXT: lsr w9, w1, #1
; ARM-NEXT: udiv w0, w8, w9
; ARM-NEXT: ret
define i32 @neither_operand_is_negative(i32 %x, i32 %y) {
  %a = lshr i32 %x, 1
  %b = lshr i32 %y, 1
  %r = sdiv i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: lanes_by_constant:
; X86-NEXT: pmulhuw {{.*}}(%rip), %xmm0
; X86-NEXT: psrlw $2, %xmm0
; X86-NEXT: retq
; ARM-NEXT: adrp x17, {{.*}}
; ARM-NEXT: ldr q1, [x17, :lo12:{{.*}}]
; ARM-NEXT: umull v2.4s, v0.4h, v1.4h
; ARM-NEXT: umull2 v0.4s, v0.8h, v1.8h
; ARM-NEXT: uzp2 v0.8h, v2.8h, v0.8h
; ARM-NEXT: ushr v0.8h, v0.8h, #2
; ARM-NEXT: ret
define <8 x i16> @lanes_by_constant(<8 x i16> %x) {
  %r = udiv <8 x i16> %x, splat (i16 5)
  ret <8 x i16> %r
}
