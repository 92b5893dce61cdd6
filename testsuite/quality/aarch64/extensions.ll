; What later versions of the architecture do for plain code, and the intrinsics whose effects no test can see.
;
; RUN: BASE -march=aarch64
; RUN: V83 -march=aarch64 -mattr=+v8.3a
; RUN: V84 -march=aarch64 -mattr=+v8.4a
; RUN: V89 -march=aarch64 -mattr=+v8.9a,+fullfp16

; CHECK-LABEL: acquire:
; BASE-NEXT: ldar w0, [x0]
; V83-NEXT: ldapr w0, [x0]
define i32 @acquire(ptr %p) {
  %r = load atomic i32, ptr %p acquire, align 4
  ret i32 %r
}

; CHECK-LABEL: sequential_load:
; CHECK: ldar x0, [x
define i64 @sequential_load(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %r = load atomic i64, ptr %q seq_cst, align 8
  ret i64 %r
}

; Generic code for Armv8.4 may meet a processor on which ldapur is slow.
; CHECK-LABEL: acquire_at_offset:
; V84: ldaprh w0, [x
; V89-NEXT: ldapurh w0, [x0, #-256]
define i16 @acquire_at_offset(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 -256
  %r = load atomic i16, ptr %q acquire, align 2
  ret i16 %r
}

; CHECK-LABEL: release_at_offset:
; V83: stlr x1, [x
; V84-NEXT: stlur x1, [x0, #248]
define void @release_at_offset(ptr %p, i64 %x) {
  %q = getelementptr i8, ptr %p, i64 248
  store atomic i64 %x, ptr %q release, align 8
  ret void
}

; CHECK-LABEL: relaxed_pair:
; V83: casp
; V84-NOT: dmb
; V84: ldp
; V84-NOT: dmb
; V84: stp
; V84-NEXT: ret
define void @relaxed_pair(ptr %p, ptr %q) {
  %x = load atomic i128, ptr %p monotonic, align 16
  store atomic i128 %x, ptr %q monotonic, align 16
  ret void
}

; CHECK-LABEL: acquire_pair:
; V84-NEXT: ldp x0, x1, [x0, #0]
; V84-NEXT: dmb ishld
; V84-NEXT: ret
define i128 @acquire_pair(ptr %p) {
  %r = load atomic i128, ptr %p acquire, align 16
  ret i128 %r
}

; CHECK-LABEL: release_pair:
; V84-NEXT: dmb ish{{$}}
; V84-NEXT: stp x0, x1, [x2, #0]
; V84-NEXT: ret
define void @release_pair(i128 %x, ptr %p) {
  store atomic i128 %x, ptr %p release, align 16
  ret void
}

; CHECK-LABEL: sequential_pair:
; V84-NEXT: dmb ish{{$}}
; V84-NEXT: stp x0, x1, [x2, #0]
; V84-NEXT: dmb ish{{$}}
define void @sequential_pair(i128 %x, ptr %p) {
  store atomic i128 %x, ptr %p seq_cst, align 16
  ret void
}

; CHECK-LABEL: copy:
; V84: memcpy
; V89: cpyfp [x0]!, [[OTHERS:.*]]
; V89-NEXT: cpyfm [x0]!, [[OTHERS]]
; V89-NEXT: cpyfe [x0]!, [[OTHERS]]
; V89-NEXT: ret
define void @copy(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: move:
; V89: cpyp [x0]!
define void @move(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: fill:
; V89: setp [x0]!
define void @fill(ptr %to, i8 %byte, i64 %n) {
  call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %n, i1 false)
  ret void
}

; CHECK-LABEL: short_copy:
; CHECK-NEXT: ldr q
define void @short_copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: short_sequences:
; V89-NEXT: abs
; V89-NEXT: umin {{x[0-9]+, x[0-9]+}}, #255
; V89-NEXT: smax {{x[0-9]+, x[0-9]+}}, x1
; V89-NEXT: cnt
; V89-NEXT: ctz
; V89-NEXT: ret
define i64 @short_sequences(i64 %x, i64 %y) {
  %a = call i64 @llvm.abs.i64(i64 %x, i1 false)
  %b = call i64 @llvm.umin.i64(i64 %a, i64 255)
  %c = call i64 @llvm.smax.i64(i64 %b, i64 %y)
  %d = call i64 @llvm.ctpop.i64(i64 %c)
  %r = call i64 @llvm.cttz.i64(i64 %d, i1 false)
  ret i64 %r
}

; CHECK-LABEL: halves:
; BASE: fcvtl
; V89-NEXT: fmul v0.8h, v0.8h, v1.8h
; V89-NEXT: ret
define <8 x half> @halves(<8 x half> %a, <8 x half> %b) {
  %r = fmul <8 x half> %a, %b
  ret <8 x half> %r
}

; CHECK-LABEL: to_bfloat:
; V84-NOT: bfcvt
; V89-NEXT: bfcvtn v0.4h, v0.4s
; V89-NEXT: ret
define <4 x bfloat> @to_bfloat(<4 x float> %a) {
  %r = fptrunc <4 x float> %a to <4 x bfloat>
  ret <4 x bfloat> %r
}

; CHECK-LABEL: random:
; CHECK-NEXT: mrs x0, {{rndrrs|s3_3_c2_c4_1}}
; CHECK-NEXT: cset w1, eq
define { i64, i1 } @random() "target-features"="+rand" {
  %r = call { i64, i1 } @llvm.aarch64.rndrrs()
  ret { i64, i1 } %r
}

; The result is the start of the block, so the instructions advance a copy.
; CHECK-LABEL: fill_and_tag:
; CHECK-NEXT: mov [[COPY:x[0-9]+]], x0
; CHECK-NOT: x0
; CHECK: setge {{.}}[[COPY]]]!
; CHECK-NEXT: ret
define ptr @fill_and_tag(ptr %to, i8 %byte, i64 %n) "target-features"="+mops,+mte" {
  %r = call ptr @llvm.aarch64.mops.memset.tag(ptr %to, i8 %byte, i64 %n)
  ret ptr %r
}

; CHECK-LABEL: unseen:
; CHECK-NEXT: rprfm #5, x1, [x0]
; CHECK-NEXT: irg [[TAGGED:x[0-9]+]], x0, x1
; CHECK-NEXT: stg [[TAGGED]], [x2, #0]
; CHECK-NEXT: msr {{fpcr|s3_3_c4_c4_0}}, x1
; CHECK-NEXT: msr {{fpsr|s3_3_c4_c4_1}}, x1
; CHECK-NEXT: brk #7
; CHECK-NEXT: hlt #9
define void @unseen(ptr %p, i64 %x, ptr %q) "target-features"="+mte" {
  call void @llvm.aarch64.range.prefetch(ptr %p, i32 1, i32 1, i64 %x)
  %tagged = call ptr @llvm.aarch64.irg(ptr %p, i64 %x)
  call void @llvm.aarch64.stg(ptr %tagged, ptr %q)
  call void @llvm.aarch64.set.fpcr(i64 %x)
  call void @llvm.aarch64.set.fpsr(i64 %x)
  call void @llvm.aarch64.break(i32 7)
  call void @llvm.aarch64.hlt(i32 9)
  ret void
}
