; Masked accesses at the edge of a page, where touching a lane that is masked off would fault.

@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
@chosen = global <8 x i32> <i32 1, i32 0, i32 1, i32 0, i32 0, i32 0, i32 0, i32 0>

declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @mprotect(ptr, i64, i32)
declare i32 @printf(ptr, ...)

define void @show(ptr %cell) {
  %v = load <4 x i32>, ptr %cell, align 4
  %a = extractelement <4 x i32> %v, i32 0
  %b = extractelement <4 x i32> %v, i32 1
  %c = extractelement <4 x i32> %v, i32 2
  %d = extractelement <4 x i32> %v, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

define void @contiguous(ptr %last, ptr %cell) {
  %numbers = load <8 x i32>, ptr @chosen
  %mask = icmp ne <8 x i32> %numbers, zeroinitializer
  call void @llvm.masked.store(<8 x i32> <i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18>, ptr %last, <8 x i1> %mask)
  %back = call <8 x i32> @llvm.masked.load(ptr %last, <8 x i1> %mask, <8 x i32> splat (i32 -1))
  store <8 x i32> %back, ptr %cell
  ret void
}

define i32 @main() {
  %cell = alloca <8 x i32>
  %pages = call ptr @mmap(ptr null, i64 131072, i32 3, i32 34, i32 -1, i64 0)
  %end = getelementptr i8, ptr %pages, i64 65536
  call i32 @mprotect(ptr %end, i64 65536, i32 0)
  %last = getelementptr i32, ptr %end, i64 -3
  call void @contiguous(ptr %last, ptr %cell)
  call void @show(ptr %cell)

  %numbers = load <8 x i32>, ptr @chosen
  %mask = icmp ne <8 x i32> %numbers, zeroinitializer
  %places = getelementptr i32, ptr %last, <8 x i64> <i64 2, i64 9, i64 1, i64 9, i64 9, i64 9, i64 9, i64 9>
  call void @llvm.masked.scatter(<8 x i32> <i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28>, <8 x ptr> %places, <8 x i1> %mask)
  %gathered = call <8 x i32> @llvm.masked.gather(<8 x ptr> %places, <8 x i1> %mask, <8 x i32> zeroinitializer)
  store <8 x i32> %gathered, ptr %cell
  call void @show(ptr %cell)

  %pair = getelementptr i32, ptr %end, i64 -2
  call void @llvm.masked.compressstore(<8 x i32> <i32 31, i32 32, i32 33, i32 34, i32 35, i32 36, i32 37, i32 38>, ptr %pair, <8 x i1> %mask)
  %expanded = call <8 x i32> @llvm.masked.expandload(ptr %pair, <8 x i1> %mask, <8 x i32> splat (i32 7))
  store <8 x i32> %expanded, ptr %cell
  call void @show(ptr %cell)
  %tail = getelementptr i32, ptr %end, i64 -4
  call void @show(ptr %tail)
  ret i32 0
}
