; Products with constants that need no multiplier.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: by_power_of_two:
; X86-NEXT: shlq $4, %rdi
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: lsl x0, x0, #4
; ARM-NEXT: ret
define i64 @by_power_of_two(i64 %x) {
  %r = mul i64 %x, 16
  ret i64 %r
}

; CHECK-LABEL: by_negative_power_of_two:
; X86-NEXT: shlq $4, %rdi
; X86-NEXT: negq %rdi
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: neg x0, x0, lsl #4
; ARM-NEXT: ret
define i64 @by_negative_power_of_two(i64 %x) {
  %r = mul i64 %x, -16
  ret i64 %r
}

; CHECK-LABEL: by_five:
; X86-NEXT: leal (%rdi,%rdi,4), %eax
; X86-NEXT: retq
; ARM-NEXT: add w0, w0, w0, lsl #2
; ARM-NEXT: ret
define i32 @by_five(i32 %x) {
  %r = mul i32 %x, 5
  ret i32 %r
}

; CHECK-LABEL: by_shifted_three:
; X86-NEXT: leaq (%rsi,%rsi,2), %rax
; X86-NEXT: movq (%rdi,%rax,8), %rax
; X86-NEXT: retq
; ARM-NEXT: movz w8, #24
; ARM-NEXT: mul x8, x1, x8
; ARM-NEXT: ldr x0, [x0, x8]
; ARM-NEXT: ret
define i64 @by_shifted_three(ptr %p, i64 %i) {
  %a = mul i64 %i, 24
  %q = getelementptr i8, ptr %p, i64 %a
  %r = load i64, ptr %q
  ret i64 %r
}

; CHECK-LABEL: added_negation:
; X86-NEXT: subl %esi, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: sub w0, w0, w1
; ARM-NEXT: ret
define i32 @added_negation(i32 %x, i32 %y) {
  %n = sub i32 0, %y
  %r = add i32 %x, %n
  ret i32 %r
}

; CHECK-LABEL: offset_moves_past_index:
; X86-NEXT: movzbl 16(%rdi,%rsi,1), %eax
; X86-NEXT: retq
; ARM-NEXT: add x8, x0, #16
; ARM-NEXT: ldrb w0, [x8, x1]
; ARM-NEXT: ret
define i8 @offset_moves_past_index(ptr %p, i64 %i) {
  %a = getelementptr i8, ptr %p, i64 16
  %b = getelementptr i8, ptr %a, i64 %i
  %r = load i8, ptr %b
  ret i8 %r
}
