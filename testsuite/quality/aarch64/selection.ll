; Instructions that do the work of several nodes.
;
; RUN: CHECK -march=aarch64

; CHECK-LABEL: extended_index:
; CHECK-NEXT: ldr w0, [x0, w1, sxtw #2]
; CHECK-NEXT: ret
define i32 @extended_index(ptr %p, i32 %i) {
  %a = sext i32 %i to i64
  %b = getelementptr i32, ptr %p, i64 %a
  %r = load i32, ptr %b
  ret i32 %r
}

; CHECK-LABEL: shifted_operand:
; CHECK-NEXT: eor x0, x0, x1, lsr #7
; CHECK-NEXT: ret
define i64 @shifted_operand(i64 %x, i64 %y) {
  %a = lshr i64 %y, 7
  %r = xor i64 %x, %a
  ret i64 %r
}

; CHECK-LABEL: extended_operand:
; CHECK-NEXT: add x0, x0, w1, uxth
; CHECK-NEXT: ret
define i64 @extended_operand(i64 %x, i16 %y) {
  %a = zext i16 %y to i64
  %r = add i64 %x, %a
  ret i64 %r
}

; CHECK-LABEL: multiply_and_add:
; CHECK-NEXT: madd x0, x0, x1, x2
; CHECK-NEXT: ret
define i64 @multiply_and_add(i64 %x, i64 %y, i64 %z) {
  %a = mul i64 %x, %y
  %r = add i64 %z, %a
  ret i64 %r
}

; CHECK-LABEL: long_product:
; CHECK-NEXT: smull x0, w0, w1
; CHECK-NEXT: ret
define i64 @long_product(i32 %x, i32 %y) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %r = mul i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: field_is_extracted:
; CHECK-NEXT: ubfx w0, w0, #5, #7
; CHECK-NEXT: ret
define i32 @field_is_extracted(i32 %x) {
  %a = lshr i32 %x, 5
  %r = and i32 %a, 127
  ret i32 %r
}

; CHECK-LABEL: field_is_inserted:
; CHECK-NEXT: bfi w0, w1, #8, #4
; CHECK-NEXT: ret
define i32 @field_is_inserted(i32 %x, i32 %y) {
  %a = and i32 %x, -3841
  %b = and i32 %y, 15
  %c = shl i32 %b, 8
  %r = or i32 %a, %c
  ret i32 %r
}

; CHECK-LABEL: conditional_compare:
; CHECK-NEXT: cmp w1, w2
; CHECK-NEXT: ccmp w0, #3, #0, lt
; CHECK-NEXT: csel w0, w1, w2, eq
; CHECK-NEXT: ret
define i32 @conditional_compare(i32 %x, i32 %y, i32 %z) {
  %c = icmp eq i32 %x, 3
  %d = icmp slt i32 %y, %z
  %e = and i1 %c, %d
  %r = select i1 %e, i32 %y, i32 %z
  ret i32 %r
}

; CHECK-LABEL: conditional_increment:
; CHECK-NEXT: cmp w0, w1
; CHECK-NEXT: csinc w0, w0, w1, eq
; CHECK-NEXT: ret
define i32 @conditional_increment(i32 %x, i32 %y) {
  %c = icmp eq i32 %x, %y
  %a = add i32 %y, 1
  %r = select i1 %c, i32 %x, i32 %a
  ret i32 %r
}

; CHECK-LABEL: mask_of_a_compare:
; CHECK-NEXT: cmp w0, w1
; CHECK-NEXT: csetm w0, eq
; CHECK-NEXT: ret
define i32 @mask_of_a_compare(i32 %x, i32 %y) {
  %c = icmp eq i32 %x, %y
  %r = sext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: wide_sum:
; CHECK-NEXT: adds x0, x0, x2
; CHECK-NEXT: adc x1, x1, x3
; CHECK-NEXT: ret
define i128 @wide_sum(i128 %x, i128 %y) {
  %r = add i128 %x, %y
  ret i128 %r
}

; CHECK-LABEL: repeating_constant:
; CHECK-NEXT: orr x0, xzr, #0x5555555555555555
; CHECK-NEXT: ret
define i64 @repeating_constant() {
  ret i64 6148914691236517205
}

; CHECK-LABEL: float_immediate:
; CHECK-NEXT: fmov d0, #2.5
; CHECK-NEXT: ret
define double @float_immediate() {
  ret double 2.5
}

; CHECK-LABEL: rounding_conversion:
; CHECK-NEXT: fcvtms w0, d0
; CHECK-NEXT: ret
define i32 @rounding_conversion(double %x) {
  %a = call double @llvm.floor.f64(double %x)
  %r = fptosi double %a to i32
  ret i32 %r
}

; CHECK-LABEL: widening_accumulation:
; CHECK-NEXT: smlal v0.4s, v1.4h, v2.4h
; CHECK-NEXT: ret
define <4 x i32> @widening_accumulation(<4 x i32> %s, <4 x i16> %x, <4 x i16> %y) {
  %a = sext <4 x i16> %x to <4 x i32>
  %b = sext <4 x i16> %y to <4 x i32>
  %c = mul <4 x i32> %a, %b
  %r = add <4 x i32> %s, %c
  ret <4 x i32> %r
}

; CHECK-LABEL: splatting_load:
; CHECK-NEXT: ld1r { v0.4s }, [x0]
; CHECK-NEXT: ret
define <4 x i32> @splatting_load(ptr %p) {
  %x = load i32, ptr %p
  %a = insertelement <4 x i32> poison, i32 %x, i32 0
  %r = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> zeroinitializer
  ret <4 x i32> %r
}

; CHECK-LABEL: zipped:
; CHECK-NEXT: zip1 v0.4s, v0.4s, v1.4s
; CHECK-NEXT: ret
define <4 x i32> @zipped(<4 x i32> %v, <4 x i32> %w) {
  %r = shufflevector <4 x i32> %v, <4 x i32> %w, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
  ret <4 x i32> %r
}

; CHECK-LABEL: window:
; CHECK-NEXT: ext v0.16b, v0.16b, v1.16b, #4
; CHECK-NEXT: ret
define <4 x i32> @window(<4 x i32> %v, <4 x i32> %w) {
  %r = shufflevector <4 x i32> %v, <4 x i32> %w, <4 x i32> <i32 1, i32 2, i32 3, i32 4>
  ret <4 x i32> %r
}

; CHECK-LABEL: reversed_pairs:
; CHECK-NEXT: rev64 v0.4s, v0.4s
; CHECK-NEXT: ret
define <4 x i32> @reversed_pairs(<4 x i32> %v) {
  %r = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
  ret <4 x i32> %r
}

declare double @llvm.floor.f64(double)

; CHECK-LABEL: distance:
; CHECK-NEXT: fabd s0, s0, s1
; CHECK-NEXT: ret
define float @distance(float %a, float %b) {
  %d = fsub float %a, %b
  %r = call float @llvm.fabs.f32(float %d)
  ret float %r
}
