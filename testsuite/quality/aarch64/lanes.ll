; Vector instructions that do the work of several operations.
;
; RUN: CHECK -march=aarch64

; CHECK-LABEL: rounding_shift:
; CHECK-NEXT: rshrn v0.8b, v0.8h, #4
; CHECK-NEXT: ret
define <8 x i8> @rounding_shift(<8 x i16> %a) {
  %b = add <8 x i16> %a, splat (i16 8)
  %c = lshr <8 x i16> %b, splat (i16 4)
  %r = trunc <8 x i16> %c to <8 x i8>
  ret <8 x i8> %r
}

; CHECK-LABEL: saturating_shift:
; CHECK-NEXT: sqshrn v0.4h, v0.4s, #15
; CHECK-NEXT: ret
define <4 x i16> @saturating_shift(<4 x i32> %a) {
  %s = ashr <4 x i32> %a, splat (i32 15)
  %l = call <4 x i32> @llvm.smax(<4 x i32> %s, <4 x i32> splat (i32 -32768))
  %h = call <4 x i32> @llvm.smin(<4 x i32> %l, <4 x i32> splat (i32 32767))
  %r = trunc <4 x i32> %h to <4 x i16>
  ret <4 x i16> %r
}

; CHECK-LABEL: long_product_with_constant:
; CHECK-NEXT: movi v1.8h, #77
; CHECK-NEXT: smull v0.4s, v0.4h, v1.4h
; CHECK-NEXT: ret
define <4 x i32> @long_product_with_constant(<4 x i16> %a) {
  %b = sext <4 x i16> %a to <4 x i32>
  %r = mul <4 x i32> %b, splat (i32 77)
  ret <4 x i32> %r
}

; CHECK-LABEL: rotation:
; CHECK-NEXT: shl v1.4s, v0.4s, #7
; CHECK-NEXT: sri v1.4s, v0.4s, #25
; CHECK-NEXT: mov v0.16b, v1.16b
; CHECK-NEXT: ret
define <4 x i32> @rotation(<4 x i32> %a) {
  %r = call <4 x i32> @llvm.fshl(<4 x i32> %a, <4 x i32> %a, <4 x i32> splat (i32 7))
  ret <4 x i32> %r
}

; CHECK-LABEL: reversed_bits:
; CHECK-NEXT: rev32 v0.16b, v0.16b
; CHECK-NEXT: rbit v0.16b, v0.16b
; CHECK-NEXT: ret
define <4 x i32> @reversed_bits(<4 x i32> %a) {
  %r = call <4 x i32> @llvm.bitreverse(<4 x i32> %a)
  ret <4 x i32> %r
}

; CHECK-LABEL: saturating_conversion:
; CHECK-NEXT: fcvtzu v0.4s, v0.4s
; CHECK-NEXT: ret
define <4 x i32> @saturating_conversion(<4 x float> %a) {
  %r = call <4 x i32> @llvm.fptoui.sat(<4 x float> %a)
  ret <4 x i32> %r
}

; CHECK-LABEL: two_fields:
; CHECK-NEXT: ld2 { v0.4s, v1.4s }, [x0]
; CHECK-NEXT: fadd v0.4s, v0.4s, v1.4s
; CHECK-NEXT: ret
define <4 x float> @two_fields(ptr %p) {
  %a = load <8 x float>, ptr %p
  %x = shufflevector <8 x float> %a, <8 x float> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %y = shufflevector <8 x float> %a, <8 x float> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %r = fadd <4 x float> %x, %y
  ret <4 x float> %r
}

@table = internal global [64 x i8] zeroinitializer, align 8

; CHECK-LABEL: neighbours_share_a_symbol:
; CHECK-NEXT: adrp x8, table
; CHECK-NEXT: add x8, x8, :lo12:table
; CHECK-NEXT: stp q0, q0, [x8, #16]
; CHECK-NEXT: ret
define void @neighbours_share_a_symbol(<2 x i64> %a) {
  store <2 x i64> %a, ptr getelementptr (i8, ptr @table, i64 16), align 8
  store <2 x i64> %a, ptr getelementptr (i8, ptr @table, i64 32), align 8
  ret void
}
