; Idioms follow operands and uses, so unrelated work between their nodes changes nothing.
;
; RUN: ARM -march=aarch64

; CHECK-LABEL: fields_far_from_their_load:
; ARM: ld3
define <4 x i32> @fields_far_from_their_load(ptr %p, ptr %out, i32 %n) {
  %v = load <12 x i32>, ptr %p
  %f0 = xor i32 %n, 7
  %f1 = mul i32 %f0, %n
  %f2 = xor i32 %f1, %n
  %f3 = mul i32 %f2, %n
  %f4 = xor i32 %f3, %n
  %f5 = mul i32 %f4, %n
  %f6 = xor i32 %f5, %n
  %f7 = mul i32 %f6, %n
  %f8 = xor i32 %f7, %n
  %f9 = mul i32 %f8, %n
  %f10 = xor i32 %f9, %n
  %f11 = mul i32 %f10, %n
  %f12 = xor i32 %f11, %n
  %f13 = mul i32 %f12, %n
  %f14 = xor i32 %f13, %n
  %f15 = mul i32 %f14, %n
  %f16 = xor i32 %f15, %n
  %f17 = mul i32 %f16, %n
  %f18 = xor i32 %f17, %n
  %f19 = mul i32 %f18, %n
  store i32 %f19, ptr %out
  %r = shufflevector <12 x i32> %v, <12 x i32> poison, <4 x i32> <i32 1, i32 4, i32 7, i32 10>
  ret <4 x i32> %r
}

; CHECK-LABEL: remainder_far_from_its_quotient:
; ARM: udiv
; ARM-NOT: udiv
; ARM: ret
define i32 @remainder_far_from_its_quotient(i32 %x, i32 %y, i32 %n) {
  %q = udiv i32 %x, %y
  %f0 = xor i32 %n, 7
  %f1 = mul i32 %f0, %n
  %f2 = xor i32 %f1, %n
  %f3 = mul i32 %f2, %n
  %f4 = xor i32 %f3, %n
  %f5 = mul i32 %f4, %n
  %f6 = xor i32 %f5, %n
  %f7 = mul i32 %f6, %n
  %f8 = xor i32 %f7, %n
  %f9 = mul i32 %f8, %n
  %f10 = xor i32 %f9, %n
  %f11 = mul i32 %f10, %n
  %f12 = xor i32 %f11, %n
  %f13 = mul i32 %f12, %n
  %f14 = xor i32 %f13, %n
  %f15 = mul i32 %f14, %n
  %f16 = xor i32 %f15, %n
  %f17 = mul i32 %f16, %n
  %f18 = xor i32 %f17, %n
  %f19 = mul i32 %f18, %n
  %m = urem i32 %x, %y
  %s = add i32 %q, %f19
  %r = xor i32 %s, %m
  ret i32 %r
}

; CHECK-LABEL: select_far_from_its_slow_operand:
; ARM: cbnz
; ARM-NEXT: fdiv
define double @select_far_from_its_slow_operand(i32 %n, double %x, double %y) {
  %q = fdiv double %x, %y
  %f0 = xor i32 %n, 7
  %f1 = mul i32 %f0, %n
  %f2 = xor i32 %f1, %n
  %f3 = mul i32 %f2, %n
  %f4 = xor i32 %f3, %n
  %f5 = mul i32 %f4, %n
  %f6 = xor i32 %f5, %n
  %f7 = mul i32 %f6, %n
  %f8 = xor i32 %f7, %n
  %f9 = mul i32 %f8, %n
  %f10 = xor i32 %f9, %n
  %f11 = mul i32 %f10, %n
  %f12 = xor i32 %f11, %n
  %f13 = mul i32 %f12, %n
  %f14 = xor i32 %f13, %n
  %f15 = mul i32 %f14, %n
  %f16 = xor i32 %f15, %n
  %f17 = mul i32 %f16, %n
  %f18 = xor i32 %f17, %n
  %f19 = mul i32 %f18, %n
  %c = icmp eq i32 %f19, 0
  %r = select i1 %c, double %q, double %x
  ret double %r
}

; The wide product becomes hundreds of nodes.
; CHECK-LABEL: bytes_far_from_their_word:
; ARM-NOT: ldrb
; ARM: ldrh
; ARM-NOT: ldrb
; ARM: ret
define i32 @bytes_far_from_their_word(ptr %p, i1024 %wide) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %f = mul i1024 %wide, %wide
  %g = lshr i1024 %f, 960
  %h = trunc i1024 %g to i32
  %low = zext i8 %a to i32
  %high = zext i8 %b to i32
  %raised = shl i32 %high, 8
  %word = or i32 %low, %raised
  %r = add i32 %word, %h
  ret i32 %r
}

; CHECK-LABEL: stores_far_apart:
; ARM-NOT: strb
; ARM: strh
; ARM-NOT: strb
; ARM: ret
define i32 @stores_far_apart(ptr %p, i1024 %wide) {
  store i8 1, ptr %p
  %f = mul i1024 %wide, %wide
  %g = lshr i1024 %f, 960
  %h = trunc i1024 %g to i32
  %q = getelementptr i8, ptr %p, i64 1
  store i8 2, ptr %q
  ret i32 %h
}
