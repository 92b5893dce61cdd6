; Shuffles and arithmetic for which SSE2 has a short way.
;
; RUN: CHECK -march=x86-64

; CHECK-LABEL: doublewords_of_one_vector:
; CHECK-NEXT: pshufd $114, %xmm0, %xmm0
; CHECK-NEXT: retq
define <4 x i32> @doublewords_of_one_vector(<4 x i32> %v) {
  %r = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 2, i32 0, i32 3, i32 1>
  ret <4 x i32> %r
}

; CHECK-LABEL: interleaved:
; CHECK-NEXT: punpcklwd %xmm1, %xmm0
; CHECK-NEXT: retq
define <8 x i16> @interleaved(<8 x i16> %v, <8 x i16> %w) {
  %r = shufflevector <8 x i16> %v, <8 x i16> %w, <8 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11>
  ret <8 x i16> %r
}

; CHECK-LABEL: two_from_each:
; CHECK-NEXT: shufps $-115, %xmm1, %xmm0
; CHECK-NEXT: retq
define <4 x float> @two_from_each(<4 x float> %v, <4 x float> %w) {
  %r = shufflevector <4 x float> %v, <4 x float> %w, <4 x i32> <i32 1, i32 3, i32 4, i32 6>
  ret <4 x float> %r
}

; CHECK-LABEL: built_at_once:
; CHECK-NEXT: movd %edi, %xmm0
; CHECK-NEXT: movd %esi, %xmm1
; CHECK-NEXT: movd %edx, %xmm2
; CHECK-NEXT: movd %ecx, %xmm3
; CHECK-NEXT: punpckldq %xmm1, %xmm0
; CHECK-NEXT: punpckldq %xmm3, %xmm2
; CHECK-NEXT: punpcklqdq %xmm2, %xmm0
; CHECK-NEXT: retq
define <4 x i32> @built_at_once(i32 %a, i32 %b, i32 %c, i32 %d) {
  %e = insertelement <4 x i32> poison, i32 %a, i32 0
  %f = insertelement <4 x i32> %e, i32 %b, i32 1
  %g = insertelement <4 x i32> %f, i32 %c, i32 2
  %r = insertelement <4 x i32> %g, i32 %d, i32 3
  ret <4 x i32> %r
}

; CHECK-LABEL: product_of_lower_halves:
; CHECK-NEXT: pmuludq %xmm1, %xmm0
; CHECK-NEXT: retq
define <2 x i64> @product_of_lower_halves(<2 x i64> %v, <2 x i64> %w) {
  %a = and <2 x i64> %v, splat (i64 4294967295)
  %b = and <2 x i64> %w, splat (i64 4294967295)
  %r = mul <2 x i64> %a, %b
  ret <2 x i64> %r
}

; CHECK-LABEL: mask_of_a_compare:
; CHECK-NEXT: pcmpeqb %xmm1, %xmm0
; CHECK-NEXT: pmovmskb %xmm0, %eax
; CHECK-NEXT: retq
define i16 @mask_of_a_compare(<16 x i8> %v, <16 x i8> %w) {
  %c = icmp eq <16 x i8> %v, %w
  %r = bitcast <16 x i1> %c to i16
  ret i16 %r
}
