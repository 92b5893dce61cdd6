; Prints a greeting and the tenth Fibonacci number. It names no target, so it compiles for any.

@format = private unnamed_addr constant [33 x i8] c"Hello from rcc: fib(%d) is %ld.\0A\00"

declare i32 @printf(ptr, ...)

define i64 @fibonacci(i32 %n) {
entry:
  br label %loop

loop:
  %remaining = phi i32 [ %n, %entry ], [ %fewer, %loop ]
  %current = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = phi i64 [ 1, %entry ], [ %sum, %loop ]
  %sum = add i64 %current, %next
  %fewer = sub i32 %remaining, 1
  %is_done = icmp eq i32 %remaining, 0
  br i1 %is_done, label %done, label %loop

done:
  ret i64 %current
}

define i32 @main() {
  %value = call i64 @fibonacci(i32 10)
  call i32 (ptr, ...) @printf(ptr @format, i32 10, i64 %value)
  ret i32 0
}
