; Scalable vectors: destructive forms without copies, predicates that govern, and addresses in units of vscale.
;
; RUN: CHECK -march=aarch64 -mcpu=neoverse-v2

; CHECK-LABEL: reversed_form:
; CHECK-NEXT: ptrue
; CHECK-NEXT: fdivr z0.s, p{{[0-7]}}/m, z0.s, z1.s
define <vscale x 4 x float> @reversed_form(<vscale x 4 x float> %a, <vscale x 4 x float> %b, ptr %p) {
  %r = fdiv <vscale x 4 x float> %b, %a
  store <vscale x 4 x float> %b, ptr %p
  ret <vscale x 4 x float> %r
}

; CHECK-LABEL: prefixed:
; CHECK-NEXT: ptrue
; CHECK-NEXT: movprfx z0, z1
; CHECK-NEXT: smax z0.s, p{{[0-7]}}/m, z0.s, z2.s
define <vscale x 4 x i32> @prefixed(<vscale x 4 x i32> %unused, <vscale x 4 x i32> %a, <vscale x 4 x i32> %b, ptr %p, ptr %q) {
  %r = call <vscale x 4 x i32> @llvm.smax(<vscale x 4 x i32> %a, <vscale x 4 x i32> %b)
  store <vscale x 4 x i32> %a, ptr %p
  store <vscale x 4 x i32> %b, ptr %q
  ret <vscale x 4 x i32> %r
}

; CHECK-LABEL: overwritten_factor:
; CHECK-NEXT: ptrue
; CHECK-NEXT: mad z0.s, p{{[0-7]}}/m, z1.s, z2.s
define <vscale x 4 x i32> @overwritten_factor(<vscale x 4 x i32> %a, <vscale x 4 x i32> %b, <vscale x 4 x i32> %c, ptr %p) {
  %product = mul <vscale x 4 x i32> %a, %b
  %r = add <vscale x 4 x i32> %product, %c
  store <vscale x 4 x i32> %c, ptr %p
  ret <vscale x 4 x i32> %r
}

; CHECK-LABEL: governed:
; CHECK-NEXT: cmplt [[P:p[0-7]]].s, p0/z, z0.s, #5
; CHECK-NEXT: sub z0.s, [[P]]/m, z0.s, z1.s
; CHECK-NEXT: ret
define <vscale x 4 x i32> @governed(<vscale x 4 x i32> %a, <vscale x 4 x i32> %b, <vscale x 4 x i1> %outer) {
  %is_less = icmp slt <vscale x 4 x i32> %a, splat (i32 5)
  %both = and <vscale x 4 x i1> %outer, %is_less
  %difference = sub <vscale x 4 x i32> %a, %b
  %r = select <vscale x 4 x i1> %both, <vscale x 4 x i32> %difference, <vscale x 4 x i32> %a
  ret <vscale x 4 x i32> %r
}

; CHECK-LABEL: division_by_shift:
; CHECK-NEXT: ptrue
; CHECK-NEXT: asrd z0.s, p{{[0-7]}}/m, z0.s, #3
; CHECK-NEXT: ret
define <vscale x 4 x i32> @division_by_shift(<vscale x 4 x i32> %a) {
  %r = sdiv <vscale x 4 x i32> %a, splat (i32 8)
  ret <vscale x 4 x i32> %r
}

; CHECK-LABEL: loop_on_flags:
; CHECK: st1w { z{{[0-9]+}}.s }, [[P:p[0-7]]], [x0, [[I:x[0-9]+]], lsl #2]
; CHECK-NEXT: addpl [[I]], [[I]], #2
; CHECK-NEXT: whilelo [[P]].s, [[I]], x1
; CHECK-NEXT: b.ne
define void @loop_on_flags(ptr %p, i64 %count) {
entry:
  %vscale = call i64 @llvm.vscale()
  %step = shl i64 %vscale, 2
  %first = call <vscale x 4 x i1> @llvm.get.active.lane.mask(i64 0, i64 %count)
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %mask = phi <vscale x 4 x i1> [%first, %entry], [%later, %loop]
  %address = getelementptr i32, ptr %p, i64 %index
  call void @llvm.masked.store(<vscale x 4 x i32> zeroinitializer, ptr %address, <vscale x 4 x i1> %mask)
  %next = add i64 %index, %step
  %later = call <vscale x 4 x i1> @llvm.get.active.lane.mask(i64 %next, i64 %count)
  %goes_on = extractelement <vscale x 4 x i1> %later, i64 0
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: extending_load:
; CHECK-NEXT: ptrue
; CHECK-NEXT: ld1sb { z0.s }, p{{[0-7]}}/z, [x0, #3, mul vl]
; CHECK-NEXT: ret
define <vscale x 4 x i32> @extending_load(ptr %p) {
  %address = getelementptr <vscale x 4 x i8>, ptr %p, i64 3
  %narrow = load <vscale x 4 x i8>, ptr %address
  %r = sext <vscale x 4 x i8> %narrow to <vscale x 4 x i32>
  ret <vscale x 4 x i32> %r
}

; CHECK-LABEL: structures:
; CHECK-NEXT: ptrue
; CHECK-NEXT: ld2w { [[A:z[0-9]+]].s, [[B:z[0-9]+]].s },
; CHECK-NEXT: add [[A]].s, [[A]].s, [[B]].s
; CHECK-NEXT: st2w { [[A]].s, [[B]].s },
; CHECK-NEXT: ret
define void @structures(ptr %p, ptr %q) {
  %whole = load <vscale x 8 x i32>, ptr %p
  %fields = call { <vscale x 4 x i32>, <vscale x 4 x i32> } @llvm.vector.deinterleave2(<vscale x 8 x i32> %whole)
  %a = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %fields, 0
  %b = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %fields, 1
  %sum = add <vscale x 4 x i32> %a, %b
  %woven = call <vscale x 8 x i32> @llvm.vector.interleave2(<vscale x 4 x i32> %sum, <vscale x 4 x i32> %b)
  store <vscale x 8 x i32> %woven, ptr %q
  ret void
}

; CHECK-LABEL: gather:
; CHECK-NEXT: ld1w { z0.s }, p0/z, [x0, z0.s, sxtw #2]
; CHECK-NEXT: ret
define <vscale x 4 x float> @gather(ptr %p, <vscale x 4 x i32> %indices, <vscale x 4 x i1> %mask) {
  %wide = sext <vscale x 4 x i32> %indices to <vscale x 4 x i64>
  %addresses = getelementptr float, ptr %p, <vscale x 4 x i64> %wide
  %r = call <vscale x 4 x float> @llvm.masked.gather(<vscale x 4 x ptr> %addresses, <vscale x 4 x i1> %mask, <vscale x 4 x float> poison)
  ret <vscale x 4 x float> %r
}

; CHECK-LABEL: dot_product:
; CHECK-NEXT: udot z0.s, z1.b, z2.b
; CHECK-NEXT: ret
define <vscale x 4 x i32> @dot_product(<vscale x 4 x i32> %total, <vscale x 16 x i8> %a, <vscale x 16 x i8> %b) {
  %left = zext <vscale x 16 x i8> %a to <vscale x 16 x i32>
  %right = zext <vscale x 16 x i8> %b to <vscale x 16 x i32>
  %terms = mul <vscale x 16 x i32> %left, %right
  %r = call <vscale x 4 x i32> @llvm.vector.partial.reduce.add(<vscale x 4 x i32> %total, <vscale x 16 x i32> %terms)
  ret <vscale x 4 x i32> %r
}

; CHECK-LABEL: average:
; CHECK-NEXT: ptrue
; CHECK-NEXT: urhadd z0.b, p{{[0-7]}}/m, z0.b, z1.b
; CHECK-NEXT: ret
define <vscale x 16 x i8> @average(<vscale x 16 x i8> %a, <vscale x 16 x i8> %b) {
  %left = zext <vscale x 16 x i8> %a to <vscale x 16 x i16>
  %right = zext <vscale x 16 x i8> %b to <vscale x 16 x i16>
  %raised = add <vscale x 16 x i16> %left, splat (i16 1)
  %sum = add <vscale x 16 x i16> %raised, %right
  %half = lshr <vscale x 16 x i16> %sum, splat (i16 1)
  %r = trunc <vscale x 16 x i16> %half to <vscale x 16 x i8>
  ret <vscale x 16 x i8> %r
}

; CHECK-LABEL: ordered_sum:
; CHECK-NEXT: ptrue
; CHECK-NEXT: fadda s0, p{{[0-7]}}, s0, z1.s
; CHECK-NEXT: ret
define float @ordered_sum(float %start, <vscale x 4 x float> %a) {
  %r = call float @llvm.vector.reduce.fadd(float %start, <vscale x 4 x float> %a)
  ret float %r
}

; CHECK-LABEL: known_length:
; CHECK-NEXT: movz w0, #2
; CHECK-NEXT: ret
define i64 @known_length() vscale_range(2, 2) {
  %r = call i64 @llvm.vscale()
  ret i64 %r
}

; CHECK-LABEL: negated_length:
; CHECK-NEXT: cntw [[N:x[0-9]+]]
; CHECK-NEXT: sub x0, xzr, [[N]]
define i64 @negated_length() {
  %vscale = call i64 @llvm.vscale()
  %r = mul i64 %vscale, -4
  ret i64 %r
}

; CHECK-LABEL: what_neon_lacks:
; CHECK-NEXT: mul z0.d, z0.d, z1.d
; CHECK-NEXT: ptrue
; CHECK-NEXT: smin z0.d,
; CHECK-NEXT: ret
define <2 x i64> @what_neon_lacks(<2 x i64> %a, <2 x i64> %b) {
  %product = mul <2 x i64> %a, %b
  %r = call <2 x i64> @llvm.smin(<2 x i64> %product, <2 x i64> %b)
  ret <2 x i64> %r
}

; CHECK-LABEL: high_product:
; CHECK: umulh z0.h, z0.h,
define <8 x i16> @high_product(<8 x i16> %a) {
  %r = udiv <8 x i16> %a, splat (i16 3)
  ret <8 x i16> %r
}

declare void @plain()

; CHECK-LABEL: saves_what_a_plain_callee_does_not:
; CHECK: addvl sp, sp, #-18
; CHECK-NEXT: str z8,
; CHECK: str z23,
; CHECK-NEXT: str p4,
; CHECK: str p15,
; CHECK: bl plain
define <vscale x 16 x i1> @saves_what_a_plain_callee_does_not(<vscale x 16 x i1> %p) {
  call void @plain()
  ret <vscale x 16 x i1> %p
}
