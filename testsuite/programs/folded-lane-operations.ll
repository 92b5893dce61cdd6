; Operations on lanes, and negations, that one instruction can do together with their neighbours.

@format = private constant [17 x i8] c"%016llx %016llx\0A\00"
@word = global i32 -77

declare i32 @printf(ptr, ...)

define void @show(<2 x i64> %value) noinline {
  %low = extractelement <2 x i64> %value, i32 0
  %high = extractelement <2 x i64> %value, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i64 %low, i64 %high)
  ret void
}

define void @count_bits(<4 x i32> %words, <16 x i8> %bytes) noinline {
  %leading = call <4 x i32> @llvm.ctlz.v4i32(<4 x i32> %words, i1 false)
  %in_words = call <4 x i32> @llvm.ctpop.v4i32(<4 x i32> %words)
  %in_bytes = call <16 x i8> @llvm.ctpop.v16i8(<16 x i8> %bytes)
  %first = bitcast <4 x i32> %leading to <2 x i64>
  %second = bitcast <4 x i32> %in_words to <2 x i64>
  %third = bitcast <16 x i8> %in_bytes to <2 x i64>
  call void @show(<2 x i64> %first)
  call void @show(<2 x i64> %second)
  call void @show(<2 x i64> %third)
  ret void
}

define <4 x i32> @splat_from_memory(ptr %address) noinline {
  %word = load i32, ptr %address
  %one = insertelement <4 x i32> poison, i32 %word, i32 0
  %all = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  ret <4 x i32> %all
}

define double @product_with_lane(double %factor, <2 x double> %vector) noinline {
  %lane = extractelement <2 x double> %vector, i32 1
  %product = fmul double %factor, %lane
  ret double %product
}

define double @negated_product(double %left, double %right) noinline {
  %product = fmul double %left, %right
  %negated = fneg double %product
  ret double %negated
}

define i64 @narrowed(<2 x double> %vector) noinline {
  %floats = fptrunc <2 x double> %vector to <2 x float>
  %bits = bitcast <2 x float> %floats to i64
  ret i64 %bits
}

define i64 @add_shifted_negation(i64 %left, i64 %right) noinline {
  %negated = sub i64 0, %right
  %shifted = shl i64 %negated, 5
  %sum = add i64 %left, %shifted
  ret i64 %sum
}

define i32 @main() {
  call void @count_bits(<4 x i32> <i32 0, i32 1, i32 -1, i32 74565>, <16 x i8> <i8 0, i8 1, i8 2, i8 3, i8 7, i8 15, i8 31, i8 63, i8 127, i8 -1, i8 -2, i8 85, i8 -86, i8 16, i8 -128, i8 99>)
  %splat = call <4 x i32> @splat_from_memory(ptr @word)
  %splat_bits = bitcast <4 x i32> %splat to <2 x i64>
  call void @show(<2 x i64> %splat_bits)

  %product = call double @product_with_lane(double 1.5, <2 x double> <double 3.0, double -7.25>)
  %negated = call double @negated_product(double 0.0, double 4.5)
  %product_bits = bitcast double %product to i64
  %negated_bits = bitcast double %negated to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %product_bits, i64 %negated_bits)

  %floats = call i64 @narrowed(<2 x double> <double 0.1, double -1.0e300>)
  %sum = call i64 @add_shifted_negation(i64 1000, i64 77)
  call i32 (ptr, ...) @printf(ptr @format, i64 %floats, i64 %sum)
  ret i32 0
}

declare <4 x i32> @llvm.ctlz.v4i32(<4 x i32>, i1)
declare <4 x i32> @llvm.ctpop.v4i32(<4 x i32>)
declare <16 x i8> @llvm.ctpop.v16i8(<16 x i8>)
