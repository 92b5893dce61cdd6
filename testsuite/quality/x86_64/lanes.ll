; Vector operations for which there is no single instruction.
;
; RUN: SSE2 -march=x86-64
; RUN: SSE4 -march=x86-64 -mcpu=x86-64-v2
; RUN: AVX2 -march=x86-64 -mcpu=x86-64-v3

; CHECK-LABEL: shift_left_by_lanes:
; SSE2-NEXT: pslld $23, %xmm1
; SSE2-NEXT: paddd {{.*}}(%rip), %xmm1
; SSE2-NEXT: cvttps2dq %xmm1, %xmm1
; SSE2-NEXT: pshufd $-11, %xmm0, %xmm2
; SSE2-NEXT: pshufd $-11, %xmm1, %xmm3
; SSE2-NEXT: pmuludq %xmm1, %xmm0
; SSE2-NEXT: pmuludq %xmm3, %xmm2
; SSE2-NEXT: shufps $-120, %xmm2, %xmm0
; SSE2-NEXT: pshufd $-40, %xmm0, %xmm0
; SSE2-NEXT: retq
define <4 x i32> @shift_left_by_lanes(<4 x i32> %a, <4 x i32> %n) {
  %r = shl <4 x i32> %a, %n
  ret <4 x i32> %r
}

; CHECK-LABEL: shift_quadwords_by_lanes:
; SSE2-NEXT: pshufd $-18, %xmm1, %xmm3
; SSE2-NEXT: movaps %xmm0, %xmm2
; SSE2-NEXT: psrlq %xmm1, %xmm2
; SSE2-NEXT: psrlq %xmm3, %xmm0
; SSE2-NEXT: shufps $-28, %xmm0, %xmm2
; SSE2-NEXT: movaps %xmm2, %xmm0
; SSE2-NEXT: retq
define <2 x i64> @shift_quadwords_by_lanes(<2 x i64> %a, <2 x i64> %n) {
  %r = lshr <2 x i64> %a, %n
  ret <2 x i64> %r
}

; CHECK-LABEL: shift_words_by_lanes:
; AVX2-NEXT: vandps {{.*}}(%rip), %ymm0, %ymm2
; AVX2-NEXT: vandps {{.*}}(%rip), %ymm1, %ymm3
; AVX2-NEXT: vpsrlvd %ymm3, %ymm2, %ymm2
; AVX2-NEXT: vpsrld $16, %ymm1, %ymm1
; AVX2-NEXT: vpsrlvd %ymm1, %ymm0, %ymm0
; AVX2-NEXT: vpblendw $-86, %ymm0, %ymm2, %ymm0
; AVX2-NEXT: retq
define <16 x i16> @shift_words_by_lanes(<16 x i16> %a, <16 x i16> %n) {
  %r = lshr <16 x i16> %a, %n
  ret <16 x i16> %r
}

; CHECK-LABEL: shift_by_constants:
; SSE2-NEXT: pmulhuw {{.*}}(%rip), %xmm0
; SSE2-NEXT: retq
define <8 x i16> @shift_by_constants(<8 x i16> %a) {
  %r = lshr <8 x i16> %a, <i16 1, i16 2, i16 3, i16 4, i16 5, i16 6, i16 7, i16 8>
  ret <8 x i16> %r
}

; CHECK-LABEL: count_ones:
; AVX2-NEXT: vandps {{.*}}(%rip), %ymm0, %ymm1
; AVX2-NEXT: vpsrlw $4, %ymm0, %ymm0
; AVX2-NEXT: vandps {{.*}}(%rip), %ymm0, %ymm0
; AVX2-NEXT: vmovaps {{.*}}(%rip), %ymm2
; AVX2-NEXT: vpshufb %ymm1, %ymm2, %ymm1
; AVX2-NEXT: vpshufb %ymm0, %ymm2, %ymm0
; AVX2-NEXT: vpaddb %ymm0, %ymm1, %ymm0
; AVX2-NEXT: vxorps %xmm1, %xmm1, %xmm1
; AVX2-NEXT: vpsadbw %ymm1, %ymm0, %ymm0
; AVX2-NEXT: retq
define <4 x i64> @count_ones(<4 x i64> %a) {
  %r = call <4 x i64> @llvm.ctpop(<4 x i64> %a)
  ret <4 x i64> %r
}

; CHECK-LABEL: count_leading_zeros:
; AVX2-NEXT: vpsrlw $4, %xmm0, %xmm1
; AVX2-NEXT: vandps {{.*}}(%rip), %xmm1, %xmm1
; AVX2-NEXT: vmovaps {{.*}}(%rip), %xmm2
; AVX2-NEXT: vpshufb %xmm0, %xmm2, %xmm0
; AVX2-NEXT: vmovaps {{.*}}(%rip), %xmm2
; AVX2-NEXT: vpshufb %xmm1, %xmm2, %xmm1
; AVX2-NEXT: vpminub %xmm1, %xmm0, %xmm0
; AVX2-NEXT: retq
define <16 x i8> @count_leading_zeros(<16 x i8> %a) {
  %r = call <16 x i8> @llvm.ctlz(<16 x i8> %a, i1 false)
  ret <16 x i8> %r
}

; CHECK-LABEL: to_unsigned:
; AVX2-NEXT: vsubps {{.*}}(%rip), %ymm0, %ymm1
; AVX2-NEXT: vcvttps2dq %ymm0, %ymm0
; AVX2-NEXT: vcvttps2dq %ymm1, %ymm1
; AVX2-NEXT: vpsrad $31, %ymm0, %ymm2
; AVX2-NEXT: vandps %ymm2, %ymm1, %ymm1
; AVX2-NEXT: vorps %ymm1, %ymm0, %ymm0
; AVX2-NEXT: retq
define <8 x i32> @to_unsigned(<8 x float> %a) {
  %r = fptoui <8 x float> %a to <8 x i32>
  ret <8 x i32> %r
}

; CHECK-LABEL: to_saturated:
; AVX2-NEXT: vmovaps {{.*}}(%rip), %ymm1
; AVX2-NEXT: vcmpps $2, %ymm0, %ymm1, %ymm1
; AVX2-NEXT: vcmpps $7, %ymm0, %ymm0, %ymm2
; AVX2-NEXT: vcvttps2dq %ymm0, %ymm0
; AVX2-NEXT: vxorps %ymm1, %ymm0, %ymm0
; AVX2-NEXT: vandps %ymm2, %ymm0, %ymm0
; AVX2-NEXT: retq
define <8 x i32> @to_saturated(<8 x float> %a) {
  %r = call <8 x i32> @llvm.fptosi.sat(<8 x float> %a)
  ret <8 x i32> %r
}

; CHECK-LABEL: from_unsigned_quadwords:
; AVX2-NEXT: vandps {{.*}}(%rip), %ymm0, %ymm1
; AVX2-NEXT: vorps {{.*}}(%rip), %ymm1, %ymm1
; AVX2-NEXT: vpsrlq $32, %ymm0, %ymm0
; AVX2-NEXT: vxorps {{.*}}(%rip), %ymm0, %ymm0
; AVX2-NEXT: vsubpd {{.*}}(%rip), %ymm0, %ymm0
; AVX2-NEXT: vaddpd %ymm1, %ymm0, %ymm0
; AVX2-NEXT: retq
define <4 x double> @from_unsigned_quadwords(<4 x i64> %a) {
  %r = uitofp <4 x i64> %a to <4 x double>
  ret <4 x double> %r
}

; CHECK-LABEL: round_half_away:
; AVX2-NEXT: vandps {{.*}}(%rip), %ymm0, %ymm1
; AVX2-NEXT: vorps {{.*}}(%rip), %ymm1, %ymm1
; AVX2-NEXT: vaddps %ymm1, %ymm0, %ymm0
; AVX2-NEXT: vroundps $11, %ymm0, %ymm0
; AVX2-NEXT: retq
define <8 x float> @round_half_away(<8 x float> %a) {
  %r = call <8 x float> @llvm.round(<8 x float> %a)
  ret <8 x float> %r
}

; CHECK-LABEL: blend_by_sign:
; SSE4-NEXT: blendvps %xmm0, %xmm1, %xmm2
; SSE4-NEXT: movaps %xmm2, %xmm0
; SSE4-NEXT: retq
; AVX2-NEXT: vblendvps %xmm0, %xmm1, %xmm2, %xmm0
; AVX2-NEXT: retq
define <4 x i32> @blend_by_sign(<4 x i32> %m, <4 x i32> %a, <4 x i32> %b) {
  %c = icmp slt <4 x i32> %m, zeroinitializer
  %r = select <4 x i1> %c, <4 x i32> %a, <4 x i32> %b
  ret <4 x i32> %r
}

; CHECK-LABEL: count_matches:
; SSE2-NEXT: pcmpeqd %xmm2, %xmm1
; SSE2-NEXT: psubd %xmm1, %xmm0
; SSE2-NEXT: retq
define <4 x i32> @count_matches(<4 x i32> %total, <4 x i32> %a, <4 x i32> %b) {
  %c = icmp eq <4 x i32> %a, %b
  %one = zext <4 x i1> %c to <4 x i32>
  %r = add <4 x i32> %total, %one
  ret <4 x i32> %r
}

; CHECK-LABEL: rounded_fractions:
; SSE4-NEXT: pmulhrsw %xmm1, %xmm0
; SSE4-NEXT: retq
define <8 x i16> @rounded_fractions(<8 x i16> %x, <8 x i16> %y) {
  %a = sext <8 x i16> %x to <8 x i32>
  %b = sext <8 x i16> %y to <8 x i32>
  %c = mul <8 x i32> %a, %b
  %d = add <8 x i32> %c, splat (i32 16384)
  %e = lshr <8 x i32> %d, splat (i32 15)
  %r = trunc <8 x i32> %e to <8 x i16>
  ret <8 x i16> %r
}

; CHECK-LABEL: packed_in_blocks:
; AVX2-NEXT: vpackuswb %ymm1, %ymm0, %ymm0
; AVX2-NEXT: vpermq $-40, %ymm0, %ymm0
; AVX2-NEXT: retq
define <32 x i8> @packed_in_blocks(<32 x i16> %a) {
  %l = call <32 x i16> @llvm.smax(<32 x i16> %a, <32 x i16> zeroinitializer)
  %h = call <32 x i16> @llvm.smin(<32 x i16> %l, <32 x i16> splat (i16 255))
  %r = trunc <32 x i16> %h to <32 x i8>
  ret <32 x i8> %r
}

; CHECK-LABEL: odd_bytes_extended:
; SSE2-NEXT: psrlw $8, %xmm0
; SSE2-NEXT: retq
define <8 x i16> @odd_bytes_extended(<16 x i8> %a) {
  %odd = shufflevector <16 x i8> %a, <16 x i8> poison,
      <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  %r = zext <8 x i8> %odd to <8 x i16>
  ret <8 x i16> %r
}

; CHECK-LABEL: clamp_of_a_number:
; SSE2-NEXT: xorps %xmm2, %xmm2
; SSE2-NEXT: maxpd %xmm2, %xmm0
; SSE2-NEXT: minpd %xmm0, %xmm1
; SSE2-NEXT: movaps %xmm1, %xmm0
; SSE2-NEXT: retq
define <2 x double> @clamp_of_a_number(<2 x double> %a, <2 x double> %b) {
  %raised = call <2 x double> @llvm.maxnum(<2 x double> %a, <2 x double> zeroinitializer)
  %r = call <2 x double> @llvm.minnum(<2 x double> %raised, <2 x double> %b)
  ret <2 x double> %r
}

; CHECK-LABEL: reversed_across_halves:
; AVX2-NEXT: vmovups (%rdi), %ymm0
; AVX2-NEXT: vperm2f128 $1, %ymm0, %ymm0, %ymm0
; AVX2-NEXT: vmovaps {{.*}}(%rip), %ymm1
; AVX2-NEXT: vpshufb %ymm1, %ymm0, %ymm0
; AVX2-NEXT: retq
define <16 x i16> @reversed_across_halves(ptr %p) {
  %a = load <16 x i16>, ptr %p
  %r = shufflevector <16 x i16> %a, <16 x i16> poison, <16 x i32> <i32 15, i32 14, i32 13, i32 12, i32 11, i32 10,
      i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  ret <16 x i16> %r
}

; CHECK-LABEL: slid_by_one:
; SSE2-NEXT: movaps %xmm1, %xmm0
; SSE2-NEXT: psrldq $14, %xmm0
; SSE2-NEXT: movaps %xmm2, %xmm1
; SSE2-NEXT: pslldq $2, %xmm1
; SSE2-NEXT: orps %xmm1, %xmm0
; SSE2-NEXT: psrldq $14, %xmm2
; SSE2-NEXT: pslldq $2, %xmm3
; SSE2-NEXT: orps %xmm3, %xmm2
; SSE2-NEXT: movaps %xmm2, %xmm1
; SSE2-NEXT: retq
; AVX2-NEXT: vperm2f128 $33, %ymm1, %ymm0, %ymm0
; AVX2-NEXT: vpalignr $14, %ymm0, %ymm1, %ymm0
; AVX2-NEXT: retq
define <16 x i16> @slid_by_one(<16 x i16> %a, <16 x i16> %b) {
  %r = shufflevector <16 x i16> %a, <16 x i16> %b, <16 x i32> <i32 15, i32 16, i32 17, i32 18, i32 19, i32 20,
      i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30>
  ret <16 x i16> %r
}

; CHECK-LABEL: every_third:
; AVX2-NEXT: vmovups (%rdi), %ymm0
; AVX2-NEXT: vblendps $-110, 32(%rdi), %ymm0, %ymm0
; AVX2-NEXT: vblendps $36, 64(%rdi), %ymm0, %ymm0
; AVX2-NEXT: vmovaps {{.*}}(%rip), %ymm1
; AVX2-NEXT: vpermps %ymm0, %ymm1, %ymm0
; AVX2-NEXT: retq
define <8 x float> @every_third(ptr %p) {
  %a = load <24 x float>, ptr %p
  %r = shufflevector <24 x float> %a, <24 x float> poison,
      <8 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21>
  ret <8 x float> %r
}

; CHECK-LABEL: four_fields_stored:
; SSE2-NEXT: movaps %xmm0, %xmm4
; SSE2-NEXT: punpckldq %xmm2, %xmm4
; SSE2-NEXT: punpckhdq %xmm2, %xmm0
; SSE2-NEXT: movaps %xmm1, %xmm2
; SSE2-NEXT: punpckldq %xmm3, %xmm2
; SSE2-NEXT: punpckhdq %xmm3, %xmm1
; SSE2-NEXT: movaps %xmm4, %xmm3
; SSE2-NEXT: punpckldq %xmm2, %xmm3
; SSE2-NEXT: punpckhdq %xmm2, %xmm4
; SSE2-NEXT: movaps %xmm0, %xmm2
; SSE2-NEXT: punpckldq %xmm1, %xmm2
; SSE2-NEXT: punpckhdq %xmm1, %xmm0
; SSE2-NEXT: movups %xmm3, (%rdi)
; SSE2-NEXT: movups %xmm4, 16(%rdi)
; SSE2-NEXT: movups %xmm2, 32(%rdi)
; SSE2-NEXT: movups %xmm0, 48(%rdi)
; SSE2-NEXT: retq
define void @four_fields_stored(<8 x i32> %a, <8 x i32> %b, ptr %p) {
  %r = shufflevector <8 x i32> %a, <8 x i32> %b, <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 1, i32 5, i32 9,
      i32 13, i32 2, i32 6, i32 10, i32 14, i32 3, i32 7, i32 11, i32 15>
  store <16 x i32> %r, ptr %p
  ret void
}

; CHECK-LABEL: bit_count_does_not_wait:
; SSE4-NEXT: xorl %eax, %eax
; SSE4-NEXT: popcntl %edi, %eax
; SSE4-NEXT: retq
define i32 @bit_count_does_not_wait(i32 %a) {
  %r = call i32 @llvm.ctpop(i32 %a)
  ret i32 %r
}
