; Julia names the addresses of its objects by such aliases.

@far = private alias ptr, inttoptr (i64 140737488355000 to ptr)
@exported = alias i8, inttoptr (i64 4096 to ptr)
@beyond = internal alias i8, getelementptr (i8, ptr @exported, i64 5)
@nothing = private alias i8, getelementptr (i8, ptr @exported, i64 -4096)
@tracked = private alias i8, ptr addrspace(10) inttoptr (i64 -8 to ptr addrspace(10))
@table = global { ptr, ptr, i64 } { ptr @far, ptr getelementptr (i8, ptr @beyond, i64 2), i64 ptrtoint (ptr @nothing to i64) }

@format = private constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(ptr %address) noinline {
  call i32 (ptr, ...) @printf(ptr @format, ptr %address)
  ret void
}

define i32 @main() {
  call void @show(ptr @far)
  call void @show(ptr @exported)
  call void @show(ptr getelementptr (i8, ptr @beyond, i64 1))
  call void @show(ptr addrspacecast (ptr addrspace(10) @tracked to ptr))
  %is_null = icmp eq ptr @nothing, null
  %choice = select i1 %is_null, ptr @exported, ptr @far
  call void @show(ptr %choice)
  %entries = load volatile { ptr, ptr, ptr }, ptr @table
  %first = extractvalue { ptr, ptr, ptr } %entries, 0
  %second = extractvalue { ptr, ptr, ptr } %entries, 1
  %third = extractvalue { ptr, ptr, ptr } %entries, 2
  call void @show(ptr %first)
  call void @show(ptr %second)
  call void @show(ptr %third)
  ret i32 0
}
