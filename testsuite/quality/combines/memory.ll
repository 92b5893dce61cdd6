; Narrow loads and stores of adjacent memory that become one.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: two_bytes:
; X86-NEXT: movzwl (%rdi), %eax
; X86-NEXT: retq
; ARM-NEXT: ldrh w0, [x0]
; ARM-NEXT: ret
define i16 @two_bytes(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %c = zext i8 %a to i16
  %d = zext i8 %b to i16
  %e = shl i16 %d, 8
  %r = or i16 %c, %e
  ret i16 %r
}

; CHECK-LABEL: two_halves:
; X86-NEXT: movl (%rdi), %eax
; X86-NEXT: retq
; ARM-NEXT: ldr w0, [x0]
; ARM-NEXT: ret
define i32 @two_halves(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 2
  %a = load i16, ptr %p
  %b = load i16, ptr %q
  %c = zext i16 %a to i32
  %d = zext i16 %b to i32
  %e = shl i32 %d, 16
  %r = or i32 %c, %e
  ret i32 %r
}

; CHECK-LABEL: big_endian_bytes:
; X86-NEXT: movzwl (%rdi), %eax
; X86-NEXT: bswapl %eax
; X86-NEXT: shrl $16, %eax
; X86-NEXT: retq
; ARM-NEXT: ldrh w8, [x0]
; ARM-NEXT: rev w8, w8
; ARM-NEXT: lsr w0, w8, #16
; ARM-NEXT: ret
define i32 @big_endian_bytes(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %c = zext i8 %a to i32
  %d = zext i8 %b to i32
  %e = shl i32 %c, 8
  %r = or i32 %d, %e
  ret i32 %r
}

; CHECK-LABEL: store_keeps_loads_apart:
; X86-NEXT: movzwl (%rdi), %eax
; X86-NEXT: movw $1, (%rsi)
; X86-NEXT: movzwl 2(%rdi), %ecx
; X86-NEXT: shll $16, %ecx
; X86-NEXT: orl %ecx, %eax
; X86-NEXT: retq
; ARM-NEXT: ldrh w8, [x0]
; ARM-NEXT: movz w9, #1
; ARM-NEXT: strh w9, [x1]
; ARM-NEXT: ldrh w9, [x0, #2]
; ARM-NEXT: orr w0, w8, w9, lsl #16
; ARM-NEXT: ret
define i32 @store_keeps_loads_apart(ptr %p, ptr %o) {
  %q = getelementptr i8, ptr %p, i64 2
  %a = load i16, ptr %p
  store i16 1, ptr %o
  %b = load i16, ptr %q
  %c = zext i16 %a to i32
  %d = zext i16 %b to i32
  %e = shl i32 %d, 16
  %r = or i32 %c, %e
  ret i32 %r
}

; CHECK-LABEL: constant_bytes:
; X86-NEXT: movw $513, (%rdi)
; X86-NEXT: retq
; ARM-NEXT: movz w8, #513
; ARM-NEXT: strh w8, [x0]
; ARM-NEXT: ret
define void @constant_bytes(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret void
}

; CHECK-LABEL: constant_words:
; X86-NEXT: movq $7, (%rdi)
; X86-NEXT: retq
; ARM-NEXT: movz w8, #7
; ARM-NEXT: str x8, [x0]
; ARM-NEXT: ret
define void @constant_words(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 4
  store i32 7, ptr %p
  store i32 0, ptr %q
  ret void
}

; CHECK-LABEL: zeros:
; X86-NEXT: xorps %xmm0, %xmm0
; X86-NEXT: movups %xmm0, (%rdi)
; X86-NEXT: retq
; ARM-NEXT: stp xzr, xzr, [x0, #0]
; ARM-NEXT: ret
define void @zeros(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  store i64 0, ptr %p
  store i64 0, ptr %q
  ret void
}

; CHECK-LABEL: fields_of_one_value:
; X86-NEXT: movl %esi, (%rdi)
; X86-NEXT: retq
; ARM-NEXT: str w1, [x0]
; ARM-NEXT: ret
define void @fields_of_one_value(ptr %p, i32 %x) {
  %q = getelementptr i8, ptr %p, i64 2
  %a = trunc i32 %x to i16
  %h = lshr i32 %x, 16
  %b = trunc i32 %h to i16
  store i16 %a, ptr %p
  store i16 %b, ptr %q
  ret void
}

; CHECK-LABEL: fields_in_falling_order:
; X86-NEXT: bswapl %esi
; X86-NEXT: movw %si, (%rdi)
; X86-NEXT: retq
; ARM-NEXT: rev w8, w1
; ARM-NEXT: strh w8, [x0]
; ARM-NEXT: ret
define void @fields_in_falling_order(ptr %p, i32 %x) {
  %q = getelementptr i8, ptr %p, i64 1
  %h = lshr i32 %x, 24
  %a = trunc i32 %h to i8
  %l = lshr i32 %x, 16
  %b = trunc i32 %l to i8
  store i8 %a, ptr %p
  store i8 %b, ptr %q
  ret void
}

; CHECK-LABEL: volatile_stores_stay_apart:
; X86-NEXT: movb $1, (%rdi)
; X86-NEXT: movb $2, 1(%rdi)
; X86-NEXT: retq
; ARM-NEXT: movz w8, #1
; ARM-NEXT: strb w8, [x0]
; ARM-NEXT: movz w8, #2
; ARM-NEXT: strb w8, [x0, #1]
; ARM-NEXT: ret
define void @volatile_stores_stay_apart(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  store volatile i8 1, ptr %p
  store volatile i8 2, ptr %q
  ret void
}
