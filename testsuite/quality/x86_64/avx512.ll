; What AVX-512 adds.
;
; RUN: CHECK -march=x86-64 -mcpu=x86-64-v4

; CHECK-LABEL: {{^}}sum:
; CHECK-NEXT: vpaddd (%rdi), %zmm0, %zmm0
; CHECK-NEXT: retq
define <16 x i32> @sum(<16 x i32> %a, ptr %p) {
  %b = load <16 x i32>, ptr %p
  %r = add <16 x i32> %a, %b
  ret <16 x i32> %r
}

; CHECK-LABEL: short_encoding_where_it_serves:
; CHECK-NEXT: vxorps %ymm1, %ymm0, %ymm0
; CHECK-NEXT: retq
define <8 x i32> @short_encoding_where_it_serves(<8 x i32> %a, <8 x i32> %b) {
  %r = xor <8 x i32> %a, %b
  ret <8 x i32> %r
}

; CHECK-LABEL: merged_sum:
; CHECK-NEXT: kmovw %edi, %k1
; CHECK-NEXT: vpaddd %zmm2, %zmm1, %zmm0{%k1}
; CHECK-NEXT: retq
define <16 x i32> @merged_sum(<16 x i32> %old, <16 x i32> %a, <16 x i32> %b, i16 %m) {
  %k = bitcast i16 %m to <16 x i1>
  %s = add <16 x i32> %a, %b
  %r = select <16 x i1> %k, <16 x i32> %s, <16 x i32> %old
  ret <16 x i32> %r
}

; CHECK-LABEL: zeroed_product:
; CHECK-NEXT: kmovw %edi, %k1
; CHECK-NEXT: vmulps %zmm1, %zmm0, %zmm0{%k1}{z}
; CHECK-NEXT: retq
define <16 x float> @zeroed_product(<16 x float> %a, <16 x float> %b, i16 %m) {
  %k = bitcast i16 %m to <16 x i1>
  %s = fmul <16 x float> %a, %b
  %r = select <16 x i1> %k, <16 x float> %s, <16 x float> zeroinitializer
  ret <16 x float> %r
}

; CHECK-LABEL: {{^}}blend:
; CHECK-NEXT: kmovw %edi, %k1
; CHECK-NEXT: vpblendmd %zmm0, %zmm1, %zmm0{%k1}
; CHECK-NEXT: retq
define <16 x i32> @blend(<16 x i32> %a, <16 x i32> %b, i16 %m) {
  %k = bitcast i16 %m to <16 x i1>
  %r = select <16 x i1> %k, <16 x i32> %a, <16 x i32> %b
  ret <16 x i32> %r
}

; CHECK-LABEL: broadcast_operand:
; CHECK-NEXT: vmulps (%rdi){1to16}, %zmm0, %zmm0
; CHECK-NEXT: retq
define <16 x float> @broadcast_operand(<16 x float> %a, ptr %p) {
  %x = load float, ptr %p
  %v = insertelement <16 x float> poison, float %x, i32 0
  %b = shufflevector <16 x float> %v, <16 x float> poison, <16 x i32> zeroinitializer
  %r = fmul <16 x float> %a, %b
  ret <16 x float> %r
}

; CHECK-LABEL: broadcast_constant:
; CHECK-NEXT: vpaddq {{.*}}(%rip){1to8}, %zmm0, %zmm0
; CHECK-NEXT: retq
define <8 x i64> @broadcast_constant(<8 x i64> %a) {
  %r = add <8 x i64> %a, splat (i64 1000)
  ret <8 x i64> %r
}

; CHECK-LABEL: embedded_rounding:
; CHECK-NEXT: vaddps {rz-sae}, %zmm1, %zmm0, %zmm0
; CHECK-NEXT: retq
define <16 x float> @embedded_rounding(<16 x float> %a, <16 x float> %b) {
  %r = call <16 x float> @llvm.x86.avx512.add.ps.512(<16 x float> %a, <16 x float> %b, i32 11)
  ret <16 x float> %r
}

; CHECK-LABEL: ternary_logic:
; CHECK-NEXT: vpternlogd $106, %zmm2, %zmm1, %zmm0
; CHECK-NEXT: retq
define <16 x i32> @ternary_logic(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c) {
  %x = and <16 x i32> %a, %b
  %r = xor <16 x i32> %x, %c
  ret <16 x i32> %r
}

; CHECK-LABEL: compare_to_bits:
; CHECK-NEXT: vpcmpub $1, %zmm1, %zmm0, %k1
; CHECK-NEXT: kmovq %k1, %rax
; CHECK-NEXT: vzeroupper
; CHECK-NEXT: retq
define i64 @compare_to_bits(<64 x i8> %a, <64 x i8> %b) {
  %k = icmp ult <64 x i8> %a, %b
  %r = bitcast <64 x i1> %k to i64
  ret i64 %r
}

; CHECK-LABEL: compare_under_mask:
; CHECK-NEXT: vpcmpd $1, %zmm1, %zmm0, %k1
; CHECK-NEXT: vpcmpd $1, %zmm2, %zmm1, %k1{%k1}
; CHECK-NEXT: kmovw %k1, %eax
; CHECK-NEXT: vzeroupper
; CHECK-NEXT: retq
define i16 @compare_under_mask(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c) {
  %k = icmp slt <16 x i32> %a, %b
  %l = icmp slt <16 x i32> %b, %c
  %n = and <16 x i1> %k, %l
  %r = bitcast <16 x i1> %n to i16
  ret i16 %r
}

; CHECK-LABEL: test_of_bits:
; CHECK-NEXT: vptestmd %zmm1, %zmm0, %k1
; CHECK-NEXT: kmovw %k1, %eax
; CHECK-NEXT: vzeroupper
; CHECK-NEXT: retq
define i16 @test_of_bits(<16 x i32> %a, <16 x i32> %b) {
  %x = and <16 x i32> %a, %b
  %k = icmp ne <16 x i32> %x, zeroinitializer
  %r = bitcast <16 x i1> %k to i16
  ret i16 %r
}

; CHECK-LABEL: any_lane:
; CHECK: vpcmpb $0, %zmm1, %zmm0, [[K:%k.]]
; CHECK: kortestq [[K]], [[K]]
define i1 @any_lane(<64 x i8> %a, <64 x i8> %b) {
  %k = icmp eq <64 x i8> %a, %b
  %x = bitcast <64 x i1> %k to i64
  %r = icmp ne i64 %x, 0
  ret i1 %r
}

; CHECK-LABEL: masked_load:
; CHECK-NEXT: kmovq %rsi, %k1
; CHECK-NEXT: vmovdqu8 (%rdi), %zmm0{%k1}{z}
; CHECK-NEXT: retq
define <64 x i8> @masked_load(ptr %p, i64 %m) {
  %k = bitcast i64 %m to <64 x i1>
  %r = call <64 x i8> @llvm.masked.load(ptr %p, <64 x i1> %k, <64 x i8> zeroinitializer)
  ret <64 x i8> %r
}

; CHECK-LABEL: compress:
; CHECK-NEXT: kmovw %esi, %k1
; CHECK-NEXT: vpcompressd %zmm0, (%rdi){%k1}
; CHECK-NEXT: vzeroupper
; CHECK-NEXT: retq
define void @compress(<16 x i32> %a, ptr %p, i16 %m) {
  %k = bitcast i16 %m to <16 x i1>
  call void @llvm.masked.compressstore(<16 x i32> %a, ptr %p, <16 x i1> %k)
  ret void
}

; CHECK-LABEL: expand:
; CHECK-NEXT: kmovw %esi, %k1
; CHECK-NEXT: vpexpandd (%rdi), %zmm0{%k1}{z}
; CHECK-NEXT: retq
define <16 x i32> @expand(ptr %p, i16 %m) {
  %k = bitcast i16 %m to <16 x i1>
  %r = call <16 x i32> @llvm.masked.expandload(ptr %p, <16 x i1> %k, <16 x i32> zeroinitializer)
  ret <16 x i32> %r
}

; CHECK-LABEL: gather:
; CHECK: vpgatherqq 0(,%zmm1,1), %zmm0{%k1}
define <8 x i64> @gather(<8 x ptr> %p, i8 %m) {
  %k = bitcast i8 %m to <8 x i1>
  %r = call <8 x i64> @llvm.masked.gather(<8 x ptr> %p, <8 x i1> %k, <8 x i64> zeroinitializer)
  ret <8 x i64> %r
}

; CHECK-LABEL: scatter:
; CHECK-NEXT: kmovw %edi, %k1
; CHECK-NEXT: vpscatterqq %zmm0, 0(,%zmm1,1){%k1}
; CHECK-NEXT: retq
define void @scatter(<8 x i64> %a, <8 x ptr> %p, i8 %m) {
  %k = bitcast i8 %m to <8 x i1>
  call void @llvm.masked.scatter(<8 x i64> %a, <8 x ptr> %p, <8 x i1> %k)
  ret void
}

; CHECK-LABEL: truncation:
; CHECK-NEXT: vpmovdb %zmm0, %xmm0
; CHECK-NEXT: vzeroupper
; CHECK-NEXT: retq
define <16 x i8> @truncation(<16 x i32> %a) {
  %r = trunc <16 x i32> %a to <16 x i8>
  ret <16 x i8> %r
}

; CHECK-LABEL: rotation:
; CHECK-NEXT: vprolq $13, %zmm0, %zmm0
; CHECK-NEXT: retq
define <8 x i64> @rotation(<8 x i64> %a) {
  %r = call <8 x i64> @llvm.fshl(<8 x i64> %a, <8 x i64> %a, <8 x i64> splat (i64 13))
  ret <8 x i64> %r
}

; CHECK-LABEL: wide_product:
; CHECK-NEXT: vpsrlq $32, %zmm1, %zmm1
; CHECK-NEXT: vpmuludq %zmm1, %zmm0, %zmm0
; CHECK-NEXT: retq
define <8 x i64> @wide_product(<8 x i64> %a, <8 x i64> %b) {
  %x = and <8 x i64> %a, splat (i64 4294967295)
  %y = lshr <8 x i64> %b, splat (i64 32)
  %r = mul <8 x i64> %x, %y
  ret <8 x i64> %r
}

; CHECK-LABEL: unsigned_to_double:
; CHECK: vcvtusi2sdq %rdi,
define double @unsigned_to_double(i64 %a) {
  %r = uitofp i64 %a to double
  ret double %r
}

; CHECK-LABEL: whole_blocks:
; CHECK-NEXT: vshufi64x2 $33, %zmm1, %zmm0, %zmm0
; CHECK-NEXT: retq
define <8 x i64> @whole_blocks(<8 x i64> %a, <8 x i64> %b) {
  %r = shufflevector <8 x i64> %a, <8 x i64> %b, <8 x i32> <i32 2, i32 3, i32 0, i32 1, i32 12, i32 13, i32 8, i32 9>
  ret <8 x i64> %r
}

; CHECK-LABEL: within_blocks:
; CHECK-NEXT: vpshufd $78, %zmm0, %zmm0
; CHECK-NEXT: retq
define <8 x i64> @within_blocks(<8 x i64> %a) {
  %r = shufflevector <8 x i64> %a, <8 x i64> poison, <8 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
  ret <8 x i64> %r
}

; CHECK-LABEL: consecutive_lanes:
; CHECK-NEXT: valignd $6, %zmm0, %zmm1, %zmm0
; CHECK-NEXT: retq
define <8 x i64> @consecutive_lanes(<8 x i64> %a, <8 x i64> %b) {
  %r = shufflevector <8 x i64> %a, <8 x i64> %b, <8 x i32> <i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10>
  ret <8 x i64> %r
}

; CHECK-LABEL: lanes_in_place:
; CHECK: vpblendmq
define <8 x i64> @lanes_in_place(<8 x i64> %a, <8 x i64> %b) {
  %r = shufflevector <8 x i64> %a, <8 x i64> %b, <8 x i32> <i32 0, i32 9, i32 2, i32 3, i32 12, i32 13, i32 6, i32 15>
  ret <8 x i64> %r
}

; CHECK-LABEL: any_of_one_source:
; CHECK: vpermq %zmm0,
define <8 x i64> @any_of_one_source(<8 x i64> %a) {
  %r = shufflevector <8 x i64> %a, <8 x i64> poison, <8 x i32> <i32 7, i32 0, i32 3, i32 2, i32 6, i32 6, i32 1, i32 4>
  ret <8 x i64> %r
}

; CHECK-LABEL: any_of_two_sources:
; CHECK: vpermt2q
define <8 x i64> @any_of_two_sources(<8 x i64> %a, <8 x i64> %b) {
  %r = shufflevector <8 x i64> %a, <8 x i64> %b, <8 x i32> <i32 15, i32 0, i32 3, i32 10, i32 6, i32 6, i32 9, i32 4>
  ret <8 x i64> %r
}

; CHECK-LABEL: bytes_along_blocks:
; CHECK-NEXT: vpalignr $3, %zmm0, %zmm1, %zmm0
; CHECK-NEXT: retq
define <64 x i8> @bytes_along_blocks(<64 x i8> %a, <64 x i8> %b) {
  %r = shufflevector <64 x i8> %a, <64 x i8> %b, <64 x i32> <i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 64, i32 65, i32 66, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31, i32 80, i32 81, i32 82, i32 35, i32 36, i32 37, i32 38, i32 39, i32 40, i32 41, i32 42, i32 43, i32 44, i32 45, i32 46, i32 47, i32 96, i32 97, i32 98, i32 51, i32 52, i32 53, i32 54, i32 55, i32 56, i32 57, i32 58, i32 59, i32 60, i32 61, i32 62, i32 63, i32 112, i32 113, i32 114>
  ret <64 x i8> %r
}

; CHECK-LABEL: bytes_shifted:
; CHECK-NEXT: vpsrldq $3, %zmm0, %zmm0
; CHECK-NEXT: retq
define <64 x i8> @bytes_shifted(<64 x i8> %a) {
  %r = shufflevector <64 x i8> %a, <64 x i8> zeroinitializer, <64 x i32> <i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 64, i32 65, i32 66, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31, i32 80, i32 81, i32 82, i32 35, i32 36, i32 37, i32 38, i32 39, i32 40, i32 41, i32 42, i32 43, i32 44, i32 45, i32 46, i32 47, i32 96, i32 97, i32 98, i32 51, i32 52, i32 53, i32 54, i32 55, i32 56, i32 57, i32 58, i32 59, i32 60, i32 61, i32 62, i32 63, i32 112, i32 113, i32 114>
  ret <64 x i8> %r
}

; CHECK-LABEL: halves_to_singles:
; CHECK-NEXT: vcvtph2ps %ymm0, %zmm0
; CHECK-NEXT: retq
define <16 x float> @halves_to_singles(<16 x half> %a) {
  %r = fpext <16 x half> %a to <16 x float>
  ret <16 x float> %r
}

; CHECK-LABEL: masked_halves:
; CHECK-NEXT: kmovd %edi, %k1
; CHECK-NEXT: vmulph %zmm1, %zmm1, %zmm0{%k1}
; CHECK-NEXT: retq
define <32 x half> @masked_halves(<32 x half> %old, <32 x half> %a, i32 %m) #0 {
  %k = bitcast i32 %m to <32 x i1>
  %s = fmul <32 x half> %a, %a
  %r = select <32 x i1> %k, <32 x half> %s, <32 x half> %old
  ret <32 x half> %r
}

; CHECK-LABEL: fused_halves:
; CHECK-NEXT: vfmadd213ph %xmm2, %xmm1, %xmm0
; CHECK-NEXT: retq
define <8 x half> @fused_halves(<8 x half> %a, <8 x half> %b, <8 x half> %c) #0 {
  %r = call <8 x half> @llvm.fma(<8 x half> %b, <8 x half> %a, <8 x half> %c)
  ret <8 x half> %r
}

; CHECK-LABEL: roots_of_halves:
; CHECK-NEXT: vsqrtph %ymm0, %ymm0
; CHECK-NEXT: retq
define <16 x half> @roots_of_halves(<16 x half> %a) #0 {
  %r = call <16 x half> @llvm.sqrt(<16 x half> %a)
  ret <16 x half> %r
}

; CHECK-LABEL: words_to_halves:
; CHECK-NEXT: vcvtuw2ph %zmm0, %zmm0
; CHECK-NEXT: retq
define <32 x half> @words_to_halves(<32 x i16> %a) #0 {
  %r = uitofp <32 x i16> %a to <32 x half>
  ret <32 x half> %r
}

; CHECK-LABEL: halves_to_words:
; CHECK-NEXT: vcvttph2w %zmm0, %zmm0
; CHECK-NEXT: retq
define <32 x i16> @halves_to_words(<32 x half> %a) #0 {
  %r = fptosi <32 x half> %a to <32 x i16>
  ret <32 x i16> %r
}

; CHECK-LABEL: half_sum:
; CHECK-NEXT: vaddsh %xmm1, %xmm0, %xmm0
; CHECK-NEXT: retq
define half @half_sum(half %a, half %b) #0 {
  %r = fadd half %a, %b
  ret half %r
}

; CHECK-LABEL: halves_sum:
; CHECK-NEXT: vaddph %zmm1, %zmm0, %zmm0
; CHECK-NEXT: retq
define <32 x half> @halves_sum(<32 x half> %a, <32 x half> %b) #0 {
  %r = fadd <32 x half> %a, %b
  ret <32 x half> %r
}

declare void @callee()

; CHECK-LABEL: spilled_half:
; CHECK: callq
; CHECK-NEXT: vmovups {{.*}}(%rsp), %ymm
define <8 x i64> @spilled_half(<4 x i64> %a) {
  call void @callee()
  %r = shufflevector <4 x i64> %a, <4 x i64> zeroinitializer, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  ret <8 x i64> %r
}

attributes #0 = { "target-features"="+avx512fp16" }
