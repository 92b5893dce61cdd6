; Masks, shifts and extensions that what is known of a value's bits makes simpler.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: mask_keeps_all:
; X86-NEXT: shrl $28, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #28
; ARM-NEXT: ret
define i32 @mask_keeps_all(i32 %x) {
  %a = lshr i32 %x, 28
  %r = and i32 %a, 31
  ret i32 %r
}

; CHECK-LABEL: mask_keeps_none:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #0
; ARM-NEXT: ret
define i32 @mask_keeps_none(i32 %x) {
  %a = shl i32 %x, 8
  %r = and i32 %a, 15
  ret i32 %r
}

; CHECK-LABEL: masks_join:
; X86-NEXT: andl $60, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: and w0, w0, #0x3c
; ARM-NEXT: ret
define i32 @masks_join(i32 %x) {
  %a = and i32 %x, 1020
  %r = and i32 %a, 63
  ret i32 %r
}

; CHECK-LABEL: mask_ignores_other_bits:
; X86-NEXT: andl $15, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: and w0, w0, #0xf
; ARM-NEXT: ret
define i32 @mask_ignores_other_bits(i32 %x, i32 %y) {
  %a = shl i32 %y, 8
  %b = xor i32 %x, %a
  %r = and i32 %b, 15
  ret i32 %r
}

; CHECK-LABEL: mask_ignores_the_extension:
; X86-NEXT: andl $15, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: and w0, w0, #0xf
; ARM-NEXT: ret
define i32 @mask_ignores_the_extension(i32 %x) {
  %a = shl i32 %x, 24
  %b = ashr i32 %a, 24
  %r = and i32 %b, 15
  ret i32 %r
}

; CHECK-LABEL: shifts_join:
; X86-NEXT: shrl $7, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #7
; ARM-NEXT: ret
define i32 @shifts_join(i32 %x) {
  %a = lshr i32 %x, 3
  %r = lshr i32 %a, 4
  ret i32 %r
}

; CHECK-LABEL: signed_shifts_stop_at_the_sign:
; X86-NEXT: sarl $31, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: asr w0, w0, #31
; ARM-NEXT: ret
define i32 @signed_shifts_stop_at_the_sign(i32 %x) {
  %a = ashr i32 %x, 20
  %r = ashr i32 %a, 20
  ret i32 %r
}

; CHECK-LABEL: signed_shift_of_what_is_not_negative:
; X86-NEXT: shrl $3, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #3
; ARM-NEXT: ret
define i32 @signed_shift_of_what_is_not_negative(i32 %x) {
  %a = lshr i32 %x, 1
  %r = ashr i32 %a, 2
  ret i32 %r
}

; CHECK-LABEL: two_shifts_extend_a_byte:
; X86-NEXT: movsbl %dil, %eax
; X86-NEXT: retq
; ARM-NEXT: sxtb w0, w0
; ARM-NEXT: ret
define i32 @two_shifts_extend_a_byte(i32 %x) {
  %a = shl i32 %x, 24
  %r = ashr i32 %a, 24
  ret i32 %r
}

; CHECK-LABEL: shift_drops_the_mask:
; X86-NEXT: shll $16, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsl w0, w0, #16
; ARM-NEXT: ret
define i32 @shift_drops_the_mask(i32 %x) {
  %a = and i32 %x, 65535
  %r = shl i32 %a, 16
  ret i32 %r
}

; CHECK-LABEL: shifts_that_lose_nothing_cancel:
; X86-NEXT: shrl $2, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #2
; ARM-NEXT: ret
define i32 @shifts_that_lose_nothing_cancel(i8 zeroext %x) {
  %a = zext i8 %x to i32
  %b = shl i32 %a, 4
  %r = lshr i32 %b, 6
  ret i32 %r
}

; CHECK-LABEL: shift_drops_the_low_part:
; X86-NEXT: shrl $8, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #8
; ARM-NEXT: ret
define i32 @shift_drops_the_low_part(i32 %x, i8 zeroext %y) {
  %a = zext i8 %y to i32
  %b = or i32 %x, %a
  %r = lshr i32 %b, 8
  ret i32 %r
}

; CHECK-LABEL: field_moves_in_one_shift:
; X86-NEXT: shrl $7, %edi
; X86-NEXT: andl $480, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: lsr w8, w0, #12
; ARM-NEXT: ubfiz w0, w8, #5, #4
; ARM-NEXT: ret
define i32 @field_moves_in_one_shift(i32 %x) {
  %a = lshr i32 %x, 12
  %b = and i32 %a, 15
  %r = shl i32 %b, 5
  ret i32 %r
}

; CHECK-LABEL: disjoint_or_of_variables:
; X86-NEXT: andl $3, %esi
; X86-NEXT: leaq (%rsi,%rdi,4), %rax
; X86-NEXT: retq
; ARM-NEXT: bfi x1, x0, #2, #62
; ARM-NEXT: mov x0, x1
; ARM-NEXT: ret
define i64 @disjoint_or_of_variables(i64 %x, i64 %y) {
  %a = shl i64 %x, 2
  %b = and i64 %y, 3
  %r = or i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: extension_is_undone:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: ret
define i32 @extension_is_undone(i32 %x) {
  %a = sext i32 %x to i64
  %r = trunc i64 %a to i32
  ret i32 %r
}

; CHECK-LABEL: truncation_drops_the_high_part:
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: ret
define i32 @truncation_drops_the_high_part(i64 %x, i64 %y) {
  %a = shl i64 %y, 32
  %b = or i64 %x, %a
  %r = trunc i64 %b to i32
  ret i32 %r
}

; CHECK-LABEL: zero_extension_restores:
; X86-NEXT: shrq $40, %rdi
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: lsr x0, x0, #40
; ARM-NEXT: ret
define i64 @zero_extension_restores(i64 %x) {
  %a = lshr i64 %x, 40
  %b = trunc i64 %a to i32
  %r = zext i32 %b to i64
  ret i64 %r
}

; CHECK-LABEL: sign_extension_restores:
; X86-NEXT: sarq $40, %rdi
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: asr x0, x0, #40
; ARM-NEXT: ret
define i64 @sign_extension_restores(i64 %x) {
  %a = ashr i64 %x, 40
  %b = trunc i64 %a to i32
  %r = sext i32 %b to i64
  ret i64 %r
}

; CHECK-LABEL: sign_extension_of_what_is_not_negative:
; X86-NEXT: shrl $1, %edi
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: lsr w0, w0, #1
; ARM-NEXT: ret
define i64 @sign_extension_of_what_is_not_negative(i32 %x) {
  %a = lshr i32 %x, 1
  %r = sext i32 %a to i64
  ret i64 %r
}

; CHECK-LABEL: sign_extension_ignores_the_mask:
; X86-NEXT: movsbl %dil, %eax
; X86-NEXT: retq
; ARM-NEXT: sxtb w0, w0
; ARM-NEXT: ret
define i32 @sign_extension_ignores_the_mask(i32 %x) {
  %a = and i32 %x, 4095
  %b = trunc i32 %a to i8
  %r = sext i8 %b to i32
  ret i32 %r
}

; CHECK-LABEL: narrow_store_ignores_the_mask:
; X86-NEXT: movb %dil, (%rsi)
; X86-NEXT: retq
; ARM-NEXT: strb w0, [x1]
; ARM-NEXT: ret
define void @narrow_store_ignores_the_mask(i32 %x, ptr %p) {
  %a = and i32 %x, 4095
  %b = trunc i32 %a to i8
  store i8 %b, ptr %p
  ret void
}

; CHECK-LABEL: unsigned_conversion_of_what_is_not_negative:
; X86-NEXT: shrq $1, %rdi
; X86-NEXT: xorps %xmm0, %xmm0
; X86-NEXT: cvtsi2sdq %rdi, %xmm0
; X86-NEXT: retq
; ARM-NEXT: lsr x8, x0, #1
; ARM-NEXT: scvtf d0, x8
; ARM-NEXT: ret
define double @unsigned_conversion_of_what_is_not_negative(i64 %x) {
  %a = lshr i64 %x, 1
  %r = uitofp i64 %a to double
  ret double %r
}

; CHECK-LABEL: sum_of_bytes_is_small:
; X86-NEXT: addl %esi, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: add w0, w0, w1
; ARM-NEXT: ret
define i32 @sum_of_bytes_is_small(i8 zeroext %x, i8 zeroext %y) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %c = add i32 %a, %b
  %r = and i32 %c, 511
  ret i32 %r
}

; CHECK-LABEL: product_of_bytes_is_small:
; X86-NEXT: imull %esi, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: mul w0, w0, w1
; ARM-NEXT: ret
define i32 @product_of_bytes_is_small(i8 zeroext %x, i8 zeroext %y) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %c = mul i32 %a, %b
  %r = and i32 %c, 65535
  ret i32 %r
}
