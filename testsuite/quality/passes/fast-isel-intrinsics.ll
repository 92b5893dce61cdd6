; The one walk of -O0 takes vendor intrinsics, with their immediates. If it gave up, the dump would still be IR.
;
; RUN: CHECK -march=x86-64 -O0 -print-after=fast-isel -filetype=null

; CHECK: = PMOVMSKB $xmm0
define i32 @with_a_register(<16 x i8> %bytes) {
  %mask = call i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8> %bytes)
  ret i32 %mask
}

; CHECK: $xmm0 = CMPPS
define <4 x float> @with_an_immediate(<4 x float> %a, <4 x float> %b) {
  %less = call <4 x float> @llvm.x86.sse.cmp.ps(<4 x float> %a, <4 x float> %b, i8 1)
  ret <4 x float> %less
}
