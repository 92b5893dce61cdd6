; Catches tail calls that change the size of the arguments, swap copies in place or forward `...`; and va_arg.
@format = private constant [5 x i8] c"%ld\0A\00"
@mixed = private constant [48 x i8] c"%d %g %d %d %d %d %d %d %d %g %g %g %g %g %g %g\00"
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define void @show(i64 %x) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %x)
  ret void
}

define tailcc i64 @few(i64 %n, i64 %x) {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
stop:
  ret i64 %x
go:
  %m = sub i64 %n, 1
  %r = tail call tailcc i64 @many(i64 %m, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 %x)
  ret i64 %r
}

define tailcc i64 @many(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, i64 %k, i64 %x) {
  %s = add i64 %x, %k
  %r = musttail call tailcc i64 @some(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %s, i64 %h)
  ret i64 %r
}

define tailcc i64 @some(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %x, i64 %h) {
  %s = xor i64 %x, %h
  %r = tail call tailcc i64 @few(i64 %n, i64 %s)
  ret i64 %r
}

define i64 @swap(i64 %n, ptr byval([40 x i64]) %a, ptr byval([40 x i64]) %b) {
  %last = getelementptr i64, ptr %a, i64 39
  %x = load i64, ptr %last
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
stop:
  ret i64 %x
go:
  %y = add i64 %x, 1
  store i64 %y, ptr %last
  %m = sub i64 %n, 1
  %r = musttail call i64 @swap(i64 %m, ptr byval([40 x i64]) %b, ptr byval([40 x i64]) %a)
  ret i64 %r
}

define [12 x i64] @wide(i64 %n) {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
stop:
  %v = insertvalue [12 x i64] zeroinitializer, i64 77, 11
  ret [12 x i64] %v
go:
  %m = sub i64 %n, 1
  %r = musttail call [12 x i64] @wide(i64 %m)
  ret [12 x i64] %r
}

define i32 @thunk(ptr %text, ...) "thunk" {
  call void @show(i64 -1)
  %r = musttail call i32 (ptr, ...) @printf(ptr %text, ...)
  ret i32 %r
}

define i64 @total(i64 %count, ...) {
entry:
  %list = alloca [4 x i64]
  call void @llvm.va_start(ptr %list)
  br label %loop
loop:
  %n = phi i64 [ %count, %entry ], [ %m, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = va_arg ptr %list, i32
  %b = va_arg ptr %list, double
  %c = va_arg ptr %list, i128
  %d = va_arg ptr %list, <2 x i64>
  %a1 = sext i32 %a to i64
  %b1 = fptosi double %b to i64
  %high = lshr i128 %c, 64
  %c1 = trunc i128 %high to i64
  %d1 = extractelement <2 x i64> %d, i32 1
  %s0 = mul i64 %sum, 100
  %s1 = add i64 %s0, %a1
  %s2 = add i64 %s1, %b1
  %s3 = add i64 %s2, %c1
  %next = add i64 %s3, %d1
  %m = sub i64 %n, 1
  %more = icmp ne i64 %m, 0
  br i1 %more, label %loop, label %done
done:
  ret i64 %next
}

define i64 @nested(i64 %a, ptr nest %chain, i64 %b) prefix i64 1234 {
  %x = load i64, ptr %chain
  %y = mul i64 %a, %b
  %z = add i64 %x, %y
  ret i64 %z
}

define i32 @main() {
  %r0 = call tailcc i64 @few(i64 3000000, i64 0)
  call void @show(i64 %r0)
  %a = alloca [40 x i64]
  %b = alloca [40 x i64]
  %a39 = getelementptr i64, ptr %a, i64 39
  %b39 = getelementptr i64, ptr %b, i64 39
  store i64 0, ptr %a39
  store i64 1000000, ptr %b39
  %r1 = call i64 @swap(i64 100001, ptr byval([40 x i64]) %a, ptr byval([40 x i64]) %b)
  call void @show(i64 %r1)
  %all = call [12 x i64] @wide(i64 1000000)
  %r2 = extractvalue [12 x i64] %all, 11
  call void @show(i64 %r2)
  call i32 (ptr, ...) @thunk(ptr @mixed, i32 1, double 1.5, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, double 2.5, double 3.5, double 4.5, double 5.5, double 6.5, double 7.5, double 8.5)
  call i32 @putchar(i32 10)
  %r3 = call i64 (i64, ...) @total(i64 5,
    i32 1, double 2.0, i128 u0x10000000000000000, <2 x i64> <i64 0, i64 7>,
    i32 2, double 3.0, i128 u0x20000000000000000, <2 x i64> <i64 0, i64 15>,
    i32 3, double 4.0, i128 u0x30000000000000000, <2 x i64> <i64 0, i64 23>,
    i32 4, double 5.0, i128 u0x40000000000000000, <2 x i64> <i64 0, i64 31>,
    i32 5, double 6.0, i128 u0x50000000000000000, <2 x i64> <i64 0, i64 39>)
  call void @show(i64 %r3)
  %r4 = call i64 @nested(i64 6, ptr nest %b39, i64 7)
  call void @show(i64 %r4)
  %r5 = load i64, ptr getelementptr (i64, ptr @nested, i64 -1)
  call void @show(i64 %r5)
  ret i32 0
}
