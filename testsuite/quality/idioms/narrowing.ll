; Arithmetic that C has widened, done at the width that its result needs.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: sum_of_bytes:
; X86-NEXT: xorps %xmm2, %xmm2
; X86-NEXT: punpcklbw %xmm2, %xmm0
; X86-NEXT: punpcklbw %xmm2, %xmm1
; X86-NEXT: paddw %xmm1, %xmm0
; X86-NEXT: psrlw $2, %xmm0
; X86-NEXT: packsswb %xmm0, %xmm0
; X86-NEXT: retq
; ARM-NEXT: uaddl v0.8h, v0.8b, v1.8b
; ARM-NEXT: shrn v0.8b, v0.8h, #2
; ARM-NEXT: ret
define <8 x i8> @sum_of_bytes(<8 x i8> %x, <8 x i8> %y) {
  %a = zext <8 x i8> %x to <8 x i32>
  %b = zext <8 x i8> %y to <8 x i32>
  %c = add <8 x i32> %a, %b
  %d = lshr <8 x i32> %c, splat (i32 2)
  %r = trunc <8 x i32> %d to <8 x i8>
  ret <8 x i8> %r
}

; CHECK-LABEL: distance:
; X86-NEXT: movaps %xmm0, %xmm2
; X86-NEXT: pmaxub %xmm1, %xmm2
; X86-NEXT: pminub %xmm1, %xmm0
; X86-NEXT: psubb %xmm0, %xmm2
; X86-NEXT: movaps %xmm2, %xmm0
; X86-NEXT: retq
; ARM-NEXT: uabd v0.16b, v0.16b, v1.16b
; ARM-NEXT: ret
define <16 x i8> @distance(<16 x i8> %x, <16 x i8> %y) {
  %a = zext <16 x i8> %x to <16 x i32>
  %b = zext <16 x i8> %y to <16 x i32>
  %c = sub <16 x i32> %a, %b
  %d = call <16 x i32> @llvm.abs.v16i32(<16 x i32> %c, i1 false)
  %r = trunc <16 x i32> %d to <16 x i8>
  ret <16 x i8> %r
}

; CHECK-LABEL: products_of_halves:
; X86-NEXT: movaps %xmm0, %xmm2
; X86-NEXT: pmullw %xmm1, %xmm2
; X86-NEXT: pmulhw %xmm1, %xmm0
; X86-NEXT: movaps %xmm2, %xmm1
; X86-NEXT: punpcklwd %xmm0, %xmm1
; X86-NEXT: punpckhwd %xmm0, %xmm2
; X86-NEXT: movups %xmm1, (%rdi)
; X86-NEXT: movups %xmm2, 16(%rdi)
; X86-NEXT: retq
; ARM-NEXT: smull v2.4s, v0.4h, v1.4h
; ARM-NEXT: smull2 v0.4s, v0.8h, v1.8h
; ARM-NEXT: stp q2, q0, [x0, #0]
; ARM-NEXT: ret
define void @products_of_halves(<8 x i16> %x, <8 x i16> %y, ptr %p) {
  %a = sext <8 x i16> %x to <8 x i32>
  %b = sext <8 x i16> %y to <8 x i32>
  %c = mul <8 x i32> %a, %b
  store <8 x i32> %c, ptr %p
  ret void
}

; CHECK-LABEL: total_of_bytes:
; X86-NEXT: xorps %xmm1, %xmm1
; X86-NEXT: psadbw %xmm1, %xmm0
; X86-NEXT: pshufd $-82, %xmm0, %xmm1
; X86-NEXT: paddq %xmm1, %xmm0
; X86-NEXT: movq %xmm0, %rax
; X86-NEXT: retq
; ARM-NEXT: uaddlv h0, v0.16b
; ARM-NEXT: fmov w0, s0
; ARM-NEXT: ret
define i32 @total_of_bytes(<16 x i8> %x) {
  %a = zext <16 x i8> %x to <16 x i32>
  %r = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %a)
  ret i32 %r
}

; CHECK-LABEL: rounded_average:
; X86-NEXT: pavgb %xmm1, %xmm0
; X86-NEXT: retq
; ARM-NEXT: urhadd v0.16b, v0.16b, v1.16b
; ARM-NEXT: ret
define <16 x i8> @rounded_average(<16 x i8> %x, <16 x i8> %y) {
  %a = zext <16 x i8> %x to <16 x i16>
  %b = zext <16 x i8> %y to <16 x i16>
  %c = add <16 x i16> %a, splat (i16 1)
  %d = add <16 x i16> %c, %b
  %e = lshr <16 x i16> %d, splat (i16 1)
  %r = trunc <16 x i16> %e to <16 x i8>
  ret <16 x i8> %r
}

; CHECK-LABEL: truncated_average:
; X86-NEXT: movaps %xmm0, %xmm2
; X86-NEXT: xorps %xmm1, %xmm2
; X86-NEXT: psraw $1, %xmm2
; X86-NEXT: andps %xmm1, %xmm0
; X86-NEXT: paddw %xmm2, %xmm0
; X86-NEXT: retq
; ARM-NEXT: shadd v0.8h, v0.8h, v1.8h
; ARM-NEXT: ret
define <8 x i16> @truncated_average(<8 x i16> %x, <8 x i16> %y) {
  %a = sext <8 x i16> %x to <8 x i32>
  %b = sext <8 x i16> %y to <8 x i32>
  %c = add <8 x i32> %a, %b
  %d = lshr <8 x i32> %c, splat (i32 1)
  %r = trunc <8 x i32> %d to <8 x i16>
  ret <8 x i16> %r
}

; CHECK-LABEL: upper_product:
; X86-NEXT: pmulhuw %xmm1, %xmm0
; X86-NEXT: retq
; ARM-NEXT: umull v2.4s, v0.4h, v1.4h
; ARM-NEXT: umull2 v0.4s, v0.8h, v1.8h
; ARM-NEXT: uzp2 v0.8h, v2.8h, v0.8h
; ARM-NEXT: ret
define <8 x i16> @upper_product(<8 x i16> %x, <8 x i16> %y) {
  %a = zext <8 x i16> %x to <8 x i32>
  %b = zext <8 x i16> %y to <8 x i32>
  %c = mul <8 x i32> %a, %b
  %d = lshr <8 x i32> %c, splat (i32 16)
  %r = trunc <8 x i32> %d to <8 x i16>
  ret <8 x i16> %r
}

; CHECK-LABEL: signed_saturation:
; X86-NEXT: packssdw %xmm0, %xmm0
; X86-NEXT: retq
; ARM-NEXT: sqxtn v0.4h, v0.4s
; ARM-NEXT: ret
define <4 x i16> @signed_saturation(<4 x i32> %x) {
  %a = call <4 x i32> @llvm.smin.v4i32(<4 x i32> %x, <4 x i32> splat (i32 32767))
  %b = call <4 x i32> @llvm.smax.v4i32(<4 x i32> %a, <4 x i32> splat (i32 -32768))
  %r = trunc <4 x i32> %b to <4 x i16>
  ret <4 x i16> %r
}

; CHECK-LABEL: unsigned_saturation:
; X86-NEXT: packuswb %xmm0, %xmm0
; X86-NEXT: retq
; ARM-NEXT: sqxtun v0.8b, v0.8h
; ARM-NEXT: ret
define <8 x i8> @unsigned_saturation(<8 x i16> %x) {
  %a = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %x, <8 x i16> zeroinitializer)
  %b = call <8 x i16> @llvm.umin.v8i16(<8 x i16> %a, <8 x i16> splat (i16 255))
  %r = trunc <8 x i16> %b to <8 x i8>
  ret <8 x i8> %r
}

; CHECK-LABEL: saturating_difference:
; X86-NEXT: movaps %xmm1, %xmm2
; X86-NEXT: psubusw {{.*}}(%rip), %xmm2
; X86-NEXT: psubw %xmm2, %xmm1
; X86-NEXT: packuswb %xmm1, %xmm1
; X86-NEXT: psubusb %xmm1, %xmm0
; X86-NEXT: retq
; ARM-NEXT: uqxtn v1.8b, v1.8h
; ARM-NEXT: uqsub v0.16b, v0.16b, v1.16b
; ARM-NEXT: ret
define <8 x i8> @saturating_difference(<8 x i8> %x, <8 x i16> %y) {
  %a = zext <8 x i8> %x to <8 x i16>
  %b = call <8 x i16> @llvm.usub.sat.v8i16(<8 x i16> %a, <8 x i16> %y)
  %r = trunc <8 x i16> %b to <8 x i8>
  ret <8 x i8> %r
}

declare <16 x i32> @llvm.abs.v16i32(<16 x i32>, i1)
declare <4 x i32> @llvm.smax.v4i32(<4 x i32>, <4 x i32>)
declare <4 x i32> @llvm.smin.v4i32(<4 x i32>, <4 x i32>)
declare <8 x i16> @llvm.smax.v8i16(<8 x i16>, <8 x i16>)
declare <8 x i16> @llvm.umin.v8i16(<8 x i16>, <8 x i16>)
declare <8 x i16> @llvm.usub.sat.v8i16(<8 x i16>, <8 x i16>)
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
