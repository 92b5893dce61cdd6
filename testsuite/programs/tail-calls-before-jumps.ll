; Tail calls whose return lies behind jumps and phis, as LLVM's optimiser seldom leaves them.
@format = constant [31 x i8] c"%d %ld %ld %d %g %d %d %ld %d\0A\00"
@count = global i32 0

declare i32 @printf(ptr, ...)

define i32 @next() noinline {
  %old = load i32, ptr @count
  %new = add i32 %old, 1
  store i32 %new, ptr @count
  ret i32 %new
}

define i128 @wide(i128 %x) noinline {
  %r = mul i128 %x, 18446744073709551619
  ret i128 %r
}

define { i32, double } @pair(i32 %x) noinline {
  %r = insertvalue { i32, double } { i32 poison, double 2.5 }, i32 %x, 0
  ret { i32, double } %r
}

define i32 @lone_return() noinline {
  %r = tail call i32 @next()
  br label %done
done:
  ret i32 %r
}

define i128 @chain(i128 %x) noinline {
entry:
  %r = tail call i128 @wide(i128 %x)
  br label %first
first:
  %same = phi i128 [ %r, %entry ]
  br label %second
second:
  br label %done
done:
  %last = phi i128 [ %same, %second ]
  ret i128 %last
}

define { i32, double } @aggregate(i32 %x) noinline {
  %r = tail call { i32, double } @pair(i32 %x)
  br label %done
done:
  ret { i32, double } %r
}

; The phi that is returned is not the one that has the result.
define i32 @other_phi(i1 %skip) noinline {
entry:
  br i1 %skip, label %done, label %call
call:
  %r = tail call i32 @next()
  br label %done
done:
  %unused = phi i32 [ 0, %entry ], [ %r, %call ]
  %chosen = phi i32 [ 5, %entry ], [ 6, %call ]
  ret i32 %chosen
}

define void @ignored_result() noinline {
entry:
  %r = tail call i32 @next()
  br label %done
done:
  %unused = phi i32 [ %r, %entry ]
  ret void
}

define i32 @endless() noinline {
  %r = tail call i32 @next()
  br label %again
again:
  br label %again
}

define i64 @shared_return(i64 %left, i64 %sum) noinline {
entry:
  %is_last = icmp eq i64 %left, 0
  br i1 %is_last, label %done, label %call
call:
  %fewer = sub i64 %left, 1
  %more = add i64 %sum, %left
  %r = tail call i64 @shared_return(i64 %fewer, i64 %more)
  br label %join
join:
  br label %done
done:
  %result = phi i64 [ %sum, %entry ], [ %r, %join ]
  ret i64 %result
}

define i32 @main() {
  %a = call i32 @lone_return()
  %b = call i128 @chain(i128 7)
  %low = trunc i128 %b to i64
  %shifted = lshr i128 %b, 64
  %high = trunc i128 %shifted to i64
  %c = call { i32, double } @aggregate(i32 9)
  %c0 = extractvalue { i32, double } %c, 0
  %c1 = extractvalue { i32, double } %c, 1
  %d = call i32 @other_phi(i1 false)
  %e = call i32 @other_phi(i1 true)
  call void @ignored_result()
  %f = call i64 @shared_return(i64 1000, i64 0)
  %g = load i32, ptr @count
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i64 %low, i64 %high, i32 %c0, double %c1, i32 %d, i32 %e, i64 %f, i32 %g)
  ret i32 0
}
