; Catches a frozen undefined value that looks different to different users.
@format = private constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define i1 @are_equal(i32 %first, i32 %second) noinline {
  %equal = icmp eq i32 %first, %second
  ret i1 %equal
}

define i32 @lane(i32 %unused, i32 %noise) noinline {
  %frozen = freeze <4 x i32> <i32 1, i32 poison, i32 2, i32 3>
  %memory = alloca <4 x i32>
  store volatile <4 x i32> %frozen, ptr %memory
  %address = getelementptr i32, ptr %memory, i64 1
  %stored = load volatile i32, ptr %address
  %extracted = extractelement <4 x i32> %frozen, i64 1
  %equal = call i1 @are_equal(i32 %stored, i32 %extracted)
  %result = zext i1 %equal to i32
  ret i32 %result
}

define i32 @narrow(i32 %noise, i32 %other_noise) noinline {
  %lane = extractelement <4 x i32> poison, i64 0
  %byte = trunc i32 %lane to i8
  %frozen = freeze i8 %byte
  %first = zext i8 %frozen to i32
  %signed = sext i8 %frozen to i32
  %second = and i32 %signed, 255
  %equal = call i1 @are_equal(i32 %first, i32 %second)
  %result = zext i1 %equal to i32
  ret i32 %result
}

define i32 @joined(i1 %takes_value, i32 %noise) noinline {
entry:
  br i1 %takes_value, label %value, label %join
value:
  br label %join
join:
  %maybe = phi i32 [ poison, %entry ], [ 5, %value ]
  %frozen = freeze i32 %maybe
  call i1 @are_equal(i32 11, i32 12)
  %equal = call i1 @are_equal(i32 %frozen, i32 %frozen)
  %result = zext i1 %equal to i32
  ret i32 %result
}

define i32 @main() {
  %lane = call i32 @lane(i32 3, i32 77)
  %narrow = call i32 @narrow(i32 21, i32 98)
  %joined = call i32 @joined(i1 false, i32 55)
  call i32 (ptr, ...) @printf(ptr @format, i32 %lane, i32 %narrow, i32 %joined)
  ret i32 0
}
