; Catches a compare whose operands were exchanged to fold a load, while its user reads the carry flag itself.
@format = private constant [10 x i8] c"%d %d %d\0A\00"
@bytes = global [2 x i8] [i8 3, i8 200]
@words = global [2 x i16] [i16 3, i16 50000]
declare i32 @printf(ptr, ...)

define i32 @less_bytes(i32 %count, ptr %left, ptr %right) noinline {
  %first = load volatile i8, ptr %left
  store volatile i8 %first, ptr %left
  %second = load i8, ptr %right
  %is_less = icmp ult i8 %first, %second
  %carry = zext i1 %is_less to i32
  %result = add i32 %count, %carry
  ret i32 %result
}

define i32 @less_words(i32 %count, ptr %left, ptr %right) noinline {
  %first = load volatile i16, ptr %left
  store volatile i16 %first, ptr %left
  %second = load i16, ptr %right
  %is_less = icmp ult i16 %first, %second
  %borrow = zext i1 %is_less to i32
  %result = sub i32 %count, %borrow
  ret i32 %result
}

define i32 @main() {
  %bytes = call i32 @less_bytes(i32 10, ptr @bytes, ptr getelementptr (i8, ptr @bytes, i64 1))
  %rising = call i32 @less_words(i32 10, ptr @words, ptr getelementptr (i16, ptr @words, i64 1))
  %falling = call i32 @less_words(i32 10, ptr getelementptr (i16, ptr @words, i64 1), ptr @words)
  call i32 (ptr, ...) @printf(ptr @format, i32 %bytes, i32 %rising, i32 %falling)
  ret i32 0
}
