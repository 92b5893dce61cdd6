; Each division needs certain registers on x86-64, and one more for its divisor, while all others hold
; values that are used afterwards.

@inputs = global [18 x i32] [i32 1000, i32 1977, i32 2954, i32 3931, i32 4908, i32 5885, i32 6862, i32 7839, i32 8816, i32 9793, i32 10770, i32 11747, i32 12724, i32 13701, i32 14678, i32 15655, i32 16632, i32 17609]
@format = constant [4 x i8] c"%u\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  %x0 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 0)
  %x1 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 1)
  %x2 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 2)
  %x3 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 3)
  %x4 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 4)
  %x5 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 5)
  %x6 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 6)
  %x7 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 7)
  %x8 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 8)
  %x9 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 9)
  %x10 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 10)
  %x11 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 11)
  %x12 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 12)
  %x13 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 13)
  %x14 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 14)
  %x15 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 15)
  %x16 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 16)
  %x17 = load volatile i32, ptr getelementptr (i32, ptr @inputs, i64 17)
  %q0 = udiv i32 %x0, 7
  %q1 = udiv i32 %x1, 7
  %q2 = udiv i32 %x2, 7
  %q3 = udiv i32 %x3, 7
  %q4 = udiv i32 %x4, 7
  %q5 = udiv i32 %x5, 7
  %q6 = udiv i32 %x6, 7
  %q7 = udiv i32 %x7, 7
  %q8 = udiv i32 %x8, 7
  %q9 = udiv i32 %x9, 7
  %q10 = udiv i32 %x10, 7
  %q11 = udiv i32 %x11, 7
  %q12 = udiv i32 %x12, 7
  %q13 = udiv i32 %x13, 7
  %q14 = udiv i32 %x14, 7
  %q15 = udiv i32 %x15, 7
  %q16 = udiv i32 %x16, 7
  %q17 = udiv i32 %x17, 7
  call i32 (ptr, ...) @printf(ptr @format, i32 %q0)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q1)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q2)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q3)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q4)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q5)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q6)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q7)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q8)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q9)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q10)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q11)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q12)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q13)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q14)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q15)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q16)
  call i32 (ptr, ...) @printf(ptr @format, i32 %q17)
  ret i32 0
}
