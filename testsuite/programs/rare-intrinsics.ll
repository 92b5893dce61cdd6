; Catches rare intrinsics and atomic operations that give the wrong bits.
@format = private constant [15 x i8] c"%016lx %016lx\0A\00"
declare i32 @printf(ptr, ...)

; Prints sixteen bytes, and clears them.
define void @show(ptr %out) {
  %words = load volatile <2 x i64>, ptr %out
  %low = extractelement <2 x i64> %words, i32 0
  %high = extractelement <2 x i64> %words, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i64 %high, i64 %low)
  store i128 0, ptr %out
  ret void
}

define void @lanes(ptr %out, <4 x i32> %a, <4 x i32> %b, <2 x i32> %h, i32 %n) noinline {
  %r0 = call <4 x i32> @llvm.vector.reverse(<4 x i32> %a)
  store <4 x i32> %r0, ptr %out
  call void @show(ptr %out)
  %r1 = call <4 x i32> @llvm.vector.splice.left(<4 x i32> %a, <4 x i32> %b, i32 1)
  store <4 x i32> %r1, ptr %out
  call void @show(ptr %out)
  %r2 = call <4 x i32> @llvm.vector.splice.right(<4 x i32> %a, <4 x i32> %b, i32 1)
  store <4 x i32> %r2, ptr %out
  call void @show(ptr %out)
  %r3 = call <4 x i32> @llvm.vector.insert(<4 x i32> %a, <2 x i32> %h, i64 2)
  store <4 x i32> %r3, ptr %out
  call void @show(ptr %out)
  %r4 = call <2 x i32> @llvm.vector.extract(<4 x i32> %b, i64 2)
  store <2 x i32> %r4, ptr %out
  call void @show(ptr %out)
  %r5 = call <4 x i32> @llvm.vector.interleave2(<2 x i32> %h, <2 x i32> %r4)
  store <4 x i32> %r5, ptr %out
  call void @show(ptr %out)
  %r6 = call { <2 x i32>, <2 x i32> } @llvm.vector.deinterleave2(<4 x i32> %a)
  %r7 = extractvalue { <2 x i32>, <2 x i32> } %r6, 1
  store <2 x i32> %r7, ptr %out
  call void @show(ptr %out)
  %r8 = call <8 x i16> @llvm.stepvector()
  store <8 x i16> %r8, ptr %out
  call void @show(ptr %out)
  %r9 = call <4 x i1> @llvm.get.active.lane.mask(i32 %n, i32 5)
  %r10 = sext <4 x i1> %r9 to <4 x i32>
  store <4 x i32> %r10, ptr %out
  call void @show(ptr %out)
  %r11 = icmp ugt <4 x i32> %a, splat (i32 2)
  %r12 = call i32 @llvm.experimental.cttz.elts(<4 x i1> %r11, i1 false)
  store i32 %r12, ptr %out
  call void @show(ptr %out)
  %r13 = call i32 @llvm.experimental.vector.extract.last.active(<4 x i32> %b, <4 x i1> %r9, i32 -1)
  store i32 %r13, ptr %out
  call void @show(ptr %out)
  %r14 = call <2 x i32> @llvm.vector.partial.reduce.add(<2 x i32> %h, <4 x i32> %a)
  %r15 = call i32 @llvm.vector.reduce.add(<2 x i32> %r14)
  store i32 %r15, ptr %out
  call void @show(ptr %out)
  ret void
}

define void @fixed(ptr %out, i32 %a, i32 %b, i64 %c) noinline {
  %r0 = call i32 @llvm.smul.fix.sat(i32 %a, i32 %b, i32 15)
  store i32 %r0, ptr %out
  call void @show(ptr %out)
  %r1 = call i32 @llvm.umul.fix.sat(i32 %a, i32 %b, i32 32)
  store i32 %r1, ptr %out
  call void @show(ptr %out)
  %r2 = call i32 @llvm.sdiv.fix.sat(i32 %a, i32 %b, i32 15)
  store i32 %r2, ptr %out
  call void @show(ptr %out)
  %r3 = call i32 @llvm.udiv.fix.sat(i32 %a, i32 %b, i32 16)
  store i32 %r3, ptr %out
  call void @show(ptr %out)
  %r4 = call i32 @llvm.smul.fix(i32 %a, i32 %b, i32 31)
  store i32 %r4, ptr %out
  call void @show(ptr %out)
  %r5 = call i32 @llvm.umul.fix(i32 %a, i32 %b, i32 32)
  store i32 %r5, ptr %out
  call void @show(ptr %out)
  %r6 = call i64 @llvm.smul.fix.sat(i64 %c, i64 %c, i32 31)
  store i64 %r6, ptr %out
  call void @show(ptr %out)
  %r7 = call i32 @llvm.clmul(i32 %a, i32 %b)
  store i32 %r7, ptr %out
  call void @show(ptr %out)
  ret void
}

define void @floats(ptr %out, double %a, double %b, half %h, <2 x double> %v) noinline {
  %r0 = call double @llvm.minimumnum(double %a, double %b)
  store double %r0, ptr %out
  call void @show(ptr %out)
  %r1 = call double @llvm.maximumnum(double %b, double %a)
  store double %r1, ptr %out
  call void @show(ptr %out)
  %r2 = call double @llvm.canonicalize(double %b)
  store double %r2, ptr %out
  call void @show(ptr %out)
  %r3 = call double @llvm.arithmetic.fence(double %b)
  store double %r3, ptr %out
  call void @show(ptr %out)
  %r4 = call { <2 x double>, <2 x i32> } @llvm.frexp(<2 x double> %v)
  %r5 = extractvalue { <2 x double>, <2 x i32> } %r4, 0
  store <2 x double> %r5, ptr %out
  call void @show(ptr %out)
  %r6 = extractvalue { <2 x double>, <2 x i32> } %r4, 1
  store <2 x i32> %r6, ptr %out
  call void @show(ptr %out)
  %r7 = call { half, half } @llvm.modf(half %h)
  %r8 = extractvalue { half, half } %r7, 0
  store half %r8, ptr %out
  call void @show(ptr %out)
  %r9 = extractvalue { half, half } %r7, 1
  store half %r9, ptr %out
  call void @show(ptr %out)
  %r10 = call half @llvm.ldexp(half %h, i32 3)
  store half %r10, ptr %out
  call void @show(ptr %out)
  %r11 = call <2 x double> @llvm.ldexp(<2 x double> %v, <2 x i32> <i32 2, i32 -3>)
  store <2 x double> %r11, ptr %out
  call void @show(ptr %out)
  %r12 = call i16 @llvm.convert.to.fp16(double %b)
  store i16 %r12, ptr %out
  call void @show(ptr %out)
  %r13 = call float @llvm.convert.from.fp16(i16 %r12)
  store float %r13, ptr %out
  call void @show(ptr %out)
  %r14 = call i1 @llvm.allow.ubsan.check(i8 1)
  store i1 %r14, ptr %out
  call void @show(ptr %out)
  %r15 = call i1 @llvm.allow.runtime.check(metadata !"check")
  store i1 %r15, ptr %out
  call void @show(ptr %out)
  ret void
}

@cell = global i64 0, align 16

define void @updates(ptr %out, i8 %a, i64 %b, float %f) noinline {
  %r0 = atomicrmw uinc_wrap ptr @cell, i8 %a seq_cst
  %r1 = load i64, ptr @cell
  store i64 %r1, ptr %out
  call void @show(ptr %out)
  %r2 = atomicrmw uinc_wrap ptr @cell, i64 %b seq_cst
  %r3 = load i64, ptr @cell
  store i64 %r3, ptr %out
  call void @show(ptr %out)
  %r4 = atomicrmw udec_wrap ptr @cell, i8 %a seq_cst
  %r5 = load i64, ptr @cell
  store i64 %r5, ptr %out
  call void @show(ptr %out)
  %r6 = atomicrmw udec_wrap ptr @cell, i64 %b seq_cst
  %r7 = load i64, ptr @cell
  store i64 %r7, ptr %out
  call void @show(ptr %out)
  %r8 = atomicrmw usub_cond ptr @cell, i8 %a seq_cst
  %r9 = load i64, ptr @cell
  store i64 %r9, ptr %out
  call void @show(ptr %out)
  %r10 = atomicrmw usub_cond ptr @cell, i64 %b seq_cst
  %r11 = load i64, ptr @cell
  store i64 %r11, ptr %out
  call void @show(ptr %out)
  %r12 = atomicrmw usub_sat ptr @cell, i8 %a seq_cst
  %r13 = load i64, ptr @cell
  store i64 %r13, ptr %out
  call void @show(ptr %out)
  %r14 = atomicrmw usub_sat ptr @cell, i64 %b seq_cst
  %r15 = load i64, ptr @cell
  store i64 %r15, ptr %out
  call void @show(ptr %out)
  %r16 = atomicrmw fmaximum ptr @cell, float %f monotonic
  %r17 = load i64, ptr @cell
  store i64 %r17, ptr %out
  call void @show(ptr %out)
  %r18 = atomicrmw fminimum ptr @cell, float %f monotonic
  %r19 = load i64, ptr @cell
  store i64 %r19, ptr %out
  call void @show(ptr %out)
  %r20 = atomicrmw fadd ptr @cell, <2 x float> splat (float 1.0) acquire
  %r21 = load atomic i64, ptr @cell acquire, align 2
  store i64 %r21, ptr %out
  call void @show(ptr %out)
  ret void
}

define i32 @main() {
  %out = alloca i128, align 16
  store i128 0, ptr %out
  call void @lanes(ptr %out, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>, <2 x i32> <i32 9, i32 10>, i32 3)
  call void @lanes(ptr %out, <4 x i32> zeroinitializer, <4 x i32> splat (i32 1), <2 x i32> zeroinitializer, i32 -1)
  call void @fixed(ptr %out, i32 -70001, i32 33333, i64 -5000000000)
  call void @fixed(ptr %out, i32 2147483647, i32 -3, i64 9000000000000000000)
  call void @fixed(ptr %out, i32 -2147483647, i32 2000000000, i64 3)
  call void @floats(ptr %out, double 0x7FF8000000000000, double 2.5, half 0xH4248, <2 x double> <double 48.0, double -0.3125>)
  call void @floats(ptr %out, double 0.0, double -0.0, half 0xHC500, <2 x double> zeroinitializer)
  call void @updates(ptr %out, i8 0, i64 0, float -0.0)
  call void @updates(ptr %out, i8 3, i64 5, float 2.0)
  call void @updates(ptr %out, i8 -1, i64 -1, float -4.0)
  ret i32 0
}
