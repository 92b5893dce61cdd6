; What x86-64-v3 adds.
;
; RUN: CHECK -march=x86-64 -mcpu=x86-64-v3

; CHECK-LABEL: and_not:
; CHECK-NEXT: andnq %rsi, %rdi, %rax
; CHECK-NEXT: retq
define i64 @and_not(i64 %x, i64 %y) {
  %a = xor i64 %x, -1
  %r = and i64 %a, %y
  ret i64 %r
}

; CHECK-LABEL: lowest_bit_is_cleared:
; CHECK-NEXT: blsrq %rdi, %rax
; CHECK-NEXT: retq
define i64 @lowest_bit_is_cleared(i64 %x) {
  %a = add i64 %x, -1
  %r = and i64 %x, %a
  ret i64 %r
}

; CHECK-LABEL: low_bits:
; CHECK-NEXT: bzhiq %rsi, %rdi, %rax
; CHECK-NEXT: retq
define i64 @low_bits(i64 %x, i64 %n) {
  %a = shl i64 -1, %n
  %b = xor i64 %a, -1
  %r = and i64 %x, %b
  ret i64 %r
}

; CHECK-LABEL: shift_by_any_register:
; CHECK-NEXT: shrxq %rsi, %rdi, %rax
; CHECK-NEXT: retq
define i64 @shift_by_any_register(i64 %x, i64 %n) {
  %r = lshr i64 %x, %n
  ret i64 %r
}

; CHECK-LABEL: swapping_load:
; CHECK-NEXT: movbel (%rdi), %eax
; CHECK-NEXT: retq
define i32 @swapping_load(ptr %p) {
  %a = load i32, ptr %p
  %r = call i32 @llvm.bswap.i32(i32 %a)
  ret i32 %r
}

; CHECK-LABEL: fused_product:
; CHECK-NEXT: vfmadd231sd %xmm1, %xmm0, %xmm2
; CHECK-NEXT: vmovaps %xmm2, %xmm0
; CHECK-NEXT: retq
define double @fused_product(double %x, double %y, double %z) {
  %r = call double @llvm.fmuladd.f64(double %x, double %y, double %z)
  ret double %r
}

; CHECK-LABEL: wide_vectors:
; CHECK-NEXT: vpaddd (%rdi), %ymm0, %ymm0
; CHECK-NEXT: retq
define <8 x i32> @wide_vectors(<8 x i32> %x, ptr %p) {
  %a = load <8 x i32>, ptr %p
  %r = add <8 x i32> %x, %a
  ret <8 x i32> %r
}

; CHECK-LABEL: lane_of_a_joined_half:
; CHECK-NEXT: movq %rdi, %rax
; CHECK-NEXT: retq
define i64 @lane_of_a_joined_half(i64 %x, <2 x i64> %v) {
  %a = insertelement <2 x i64> poison, i64 %x, i32 0
  %b = insertelement <2 x i64> %a, i64 %x, i32 1
  %c = shufflevector <2 x i64> %v, <2 x i64> %b, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %r = extractelement <4 x i64> %c, i32 3
  ret i64 %r
}

; CHECK-LABEL: upper_halves_are_cleared:
; CHECK-NEXT: vpcmpeqd %ymm0, %ymm0, %ymm0
; CHECK-NEXT: vmovups %ymm0, (%rdi)
; CHECK-NEXT: vzeroupper
; CHECK-NEXT: retq
define void @upper_halves_are_cleared(ptr %p) {
  store <8 x i32> splat (i32 -1), ptr %p
  ret void
}

declare double @llvm.fmuladd.f64(double, double, double)
declare i32 @llvm.bswap.i32(i32)
