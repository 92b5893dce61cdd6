; Catches wide integers that lose their value on the stack when marked as extended, and libm results that are integers.
@format = private constant [9 x i8] c"%lx %lx\0A\00"
@wide = global i192 -81985529216486895123456789
@real = global <2 x double> <double 2.5, double -70000.5>
declare i32 @printf(ptr, ...)

define void @show(i128 %value) noinline {
  %upper = lshr i128 %value, 64
  %high = trunc i128 %upper to i64
  %low = trunc i128 %value to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %high, i64 %low)
  ret void
}

define void @on_stack([8 x i64] %registers, i65 signext %odd, i192 zeroext %wide) noinline {
  %first = sext i65 %odd to i128
  call void @show(i128 %first)
  %second = trunc i192 %wide to i128
  call void @show(i128 %second)
  ret void
}

define i32 @main() {
  %wide = load i192, ptr @wide
  %odd = trunc i192 %wide to i65
  call void @on_stack([8 x i64] zeroinitializer, i65 signext %odd, i192 zeroext %wide)

  %real = load double, ptr @real
  %rounded = call i64 @llvm.lround(double %real)
  %extended = sext i64 %rounded to i128
  call void @show(i128 %extended)
  %reals = load <2 x double>, ptr @real
  %both = call <2 x i64> @llvm.lround(<2 x double> %reals)
  %joined = bitcast <2 x i64> %both to i128
  call void @show(i128 %joined)
  ret i32 0
}
