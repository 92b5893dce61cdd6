; Constant expressions that LLVM cannot fold while it reads them, in code, in a phi and in initializers.

@a = global [4 x i32] [i32 10, i32 11, i32 12, i32 13]
@b = global [2 x [3 x i32]] [[3 x i32] [i32 1, i32 2, i32 3], [3 x i32] [i32 4, i32 5, i32 6]]
@format = private constant [5 x i8] c"%ld\0A\00"

@lane = global i8 extractelement (<16 x i8> bitcast (<2 x i64> <i64 513, i64 0> to <16 x i8>), i32 1)
@pair = global <2 x ptr> getelementptr (i32, ptr @a, <2 x i64> <i64 1, i64 3>)

declare i32 @printf(ptr, ...)

define void @show(i64 %number) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %number)
  ret void
}

define void @show_at(ptr %address) noinline {
  %number = load i32, ptr %address
  %wide = sext i32 %number to i64
  call void @show(i64 %wide)
  ret void
}

define i32 @main() {
entry:
  %lane = load volatile i8, ptr @lane
  %wide = zext i8 %lane to i64
  call void @show(i64 %wide)
  %pair = load volatile <2 x ptr>, ptr @pair
  %second = extractelement <2 x ptr> %pair, i32 1
  call void @show_at(ptr %second)

  ; The low half of an address, less itself.
  %low = trunc i64 ptrtoint (ptr @a to i64) to i32
  %same = sub i32 extractelement (<2 x i32> bitcast (i64 ptrtoint (ptr @a to i64) to <2 x i32>), i32 0), %low
  %zero = zext i32 %same to i64
  call void @show(i64 %zero)
  br label %next

next:
  %moved = phi <2 x i32> [ shufflevector (<2 x i32> insertelement (<2 x i32> bitcast (i64 ptrtoint (ptr @a to i64) to <2 x i32>), i32 7, i32 1), <2 x i32> poison, <2 x i32> <i32 1, i32 0>), %entry ]
  %seven = extractelement <2 x i32> %moved, i32 0
  %wide.seven = zext i32 %seven to i64
  call void @show(i64 %wide.seven)

  ; Both indices are sizes, which only the data layout gives.
  call void @show_at(ptr getelementptr ([3 x i32], ptr @b, i64 ptrtoint (ptr getelementptr (i8, ptr null, i64 1) to i64), i64 sub (i64 ptrtoint (ptr getelementptr (i8, ptr @a, i64 2) to i64), i64 ptrtoint (ptr @a to i64))))
  ret i32 0
}
