; Lists of vectors are tuples, whose members need no copies. Some operands can name only a part of their bank.
;
; RUN: CHECK -march=aarch64

%pair = type { <4 x i32>, <4 x i32> }
%triple = type { <16 x i8>, <16 x i8>, <16 x i8> }
%quad = type { <16 x i8>, <16 x i8>, <16 x i8>, <16 x i8> }

; CHECK-LABEL: load_compute_store:
; CHECK-NEXT: ld2 { [[A:v[0-9]+]].4s, [[B:v[0-9]+]].4s }, [x0]
; CHECK-NEXT: add [[SUM:v[0-9]+]].4s, [[A]].4s, [[B]].4s
; CHECK-NEXT: sub [[DIFFERENCE:v[0-9]+]].4s, [[A]].4s, [[B]].4s
; CHECK-NEXT: st2 { [[SUM]].4s, [[DIFFERENCE]].4s }, [x1]
; CHECK-NEXT: ret
define void @load_compute_store(ptr %p, ptr %q) {
  %list = call %pair @llvm.aarch64.neon.ld2.v4i32.p0(ptr %p)
  %a = extractvalue %pair %list, 0
  %b = extractvalue %pair %list, 1
  %sum = add <4 x i32> %a, %b
  %difference = sub <4 x i32> %a, %b
  call void @llvm.aarch64.neon.st2.v4i32.p0(<4 x i32> %sum, <4 x i32> %difference, ptr %q)
  ret void
}

; CHECK-LABEL: three_become_four:
; CHECK-NOT: mov v
; CHECK: ld3 { [[RED:v[0-9]+]].16b,
; CHECK-NOT: mov v
; CHECK: st4 { [[RED]].16b,
; CHECK-NEXT: ret
define void @three_become_four(ptr %p, ptr %q) {
  %list = call %triple @llvm.aarch64.neon.ld3.v16i8.p0(ptr %p)
  %r = extractvalue %triple %list, 0
  %g = extractvalue %triple %list, 1
  %b = extractvalue %triple %list, 2
  call void @llvm.aarch64.neon.st4.v16i8.p0(<16 x i8> %r, <16 x i8> %g, <16 x i8> %b, <16 x i8> splat (i8 -1), ptr %q)
  ret void
}

; CHECK-LABEL: lanes_of_arguments:
; CHECK-NEXT: ld2 { v0.s, v1.s }[1], [x0]
; CHECK-NEXT: ld2 { v0.s, v1.s }[3], [x1]
; CHECK-NEXT: st2 { v0.s, v1.s }[2], [x0]
; CHECK-NEXT: ret
define %pair @lanes_of_arguments(<4 x i32> %a, <4 x i32> %b, ptr %p, ptr %q) {
  %first = call %pair @llvm.aarch64.neon.ld2lane.v4i32.p0(<4 x i32> %a, <4 x i32> %b, i64 1, ptr %p)
  %c = extractvalue %pair %first, 0
  %d = extractvalue %pair %first, 1
  %second = call %pair @llvm.aarch64.neon.ld2lane.v4i32.p0(<4 x i32> %c, <4 x i32> %d, i64 3, ptr %q)
  %e = extractvalue %pair %second, 0
  %f = extractvalue %pair %second, 1
  call void @llvm.aarch64.neon.st2lane.v4i32.p0(<4 x i32> %e, <4 x i32> %f, i64 2, ptr %p)
  ret %pair %second
}

; CHECK-LABEL: table_in_arguments:
; CHECK-NEXT: tbx v0.16b, { v2.16b, v3.16b, v4.16b }, v1.16b
; CHECK-NEXT: ret
define <16 x i8> @table_in_arguments(<16 x i8> %r, <16 x i8> %i, <16 x i8> %a, <16 x i8> %b, <16 x i8> %c) {
  %found = call <16 x i8> @llvm.aarch64.neon.tbx3.v16i8(<16 x i8> %r, <16 x i8> %a, <16 x i8> %b, <16 x i8> %c, <16 x i8> %i)
  ret <16 x i8> %found
}

; CHECK-LABEL: two_tables_in_a_loop:
; CHECK-NOT: mov v
; CHECK: ld1 [[FIRST:{.*}]], [x0]
; CHECK-NEXT: ld1 [[SECOND:{.*}]], [x1]
; CHECK-NOT: mov v
; CHECK: tbl {{v[0-9]+}}.16b, [[FIRST]],
; CHECK-NEXT: tbl {{v[0-9]+}}.16b, [[SECOND]],
; CHECK-NOT: mov v
; CHECK: ret
define void @two_tables_in_a_loop(ptr %p, ptr %q, ptr %data, i64 %n) {
entry:
  %first = call %quad @llvm.aarch64.neon.ld1x4.v16i8.p0(ptr %p)
  %a = extractvalue %quad %first, 0
  %b = extractvalue %quad %first, 1
  %c = extractvalue %quad %first, 2
  %d = extractvalue %quad %first, 3
  %second = call %triple @llvm.aarch64.neon.ld1x3.v16i8.p0(ptr %q)
  %e = extractvalue %triple %second, 0
  %f = extractvalue %triple %second, 1
  %g = extractvalue %triple %second, 2
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr <16 x i8>, ptr %data, i64 %i
  %x = load <16 x i8>, ptr %address
  %y = call <16 x i8> @llvm.aarch64.neon.tbl4.v16i8(<16 x i8> %a, <16 x i8> %b, <16 x i8> %c, <16 x i8> %d, <16 x i8> %x)
  %z = call <16 x i8> @llvm.aarch64.neon.tbl3.v16i8(<16 x i8> %e, <16 x i8> %f, <16 x i8> %g, <16 x i8> %y)
  store <16 x i8> %z, ptr %address
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: multiply_by_a_lane:
; CHECK-NEXT: sqdmulh v0.4s, v0.4s, v1.s[3]
; CHECK-NEXT: ret
define <4 x i32> @multiply_by_a_lane(<4 x i32> %a, <4 x i32> %b) {
  %r = call <4 x i32> @llvm.aarch64.neon.sqdmulh.laneq.v4i32.v4i32(<4 x i32> %a, <4 x i32> %b, i32 3)
  ret <4 x i32> %r
}

; With v0 to v7 taken, the best free register is v16, which cannot supply a halfword.
; CHECK-LABEL: factor_in_the_low_half:
; CHECK: ldr q8, [x0]
; CHECK-NEXT: sqrdmulh v0.8h, v0.8h, v8.h[6]
define [8 x <8 x i16>] @factor_in_the_low_half([8 x <8 x i16>] %all, ptr %p) {
  %a = extractvalue [8 x <8 x i16>] %all, 0
  %b = load <8 x i16>, ptr %p
  %product = call <8 x i16> @llvm.aarch64.neon.sqrdmulh.laneq.v8i16.v8i16(<8 x i16> %a, <8 x i16> %b, i32 6)
  %r = insertvalue [8 x <8 x i16>] %all, <8 x i16> %product, 0
  ret [8 x <8 x i16>] %r
}
