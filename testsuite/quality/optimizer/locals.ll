; Slots become values.
;
; RUN: CHECK -march=x86-64 -optimize-ir

declare void @use(ptr)

; CHECK-LABEL: through_copies:
; CHECK-NOT: rsp
; CHECK: ret
define i32 @through_copies(i32 %x, ptr %out) {
  %first = alloca [3 x i32]
  %second = alloca [3 x i32]
  %holder = alloca ptr
  call void @llvm.memset(ptr %first, i8 1, i64 12, i1 false)
  store ptr %first, ptr %holder
  %again = load ptr, ptr %holder
  store i32 %x, ptr %again
  call void @llvm.memcpy(ptr %second, ptr %first, i64 12, i1 false)
  call void @llvm.memcpy(ptr %out, ptr %second, i64 12, i1 false)
  %result = load i32, ptr %second
  ret i32 %result
}

; CHECK-LABEL: bytes_are_joined:
; CHECK-NEXT: movl $67305985, %eax
; CHECK-NEXT: ret
define i32 @bytes_are_joined() {
  %slot = alloca i32
  %high = getelementptr i8, ptr %slot, i64 2
  store i16 513, ptr %slot
  store i16 1027, ptr %high
  %result = load i32, ptr %slot
  ret i32 %result
}

; CHECK-LABEL: escaping_slot_is_read_again:
; CHECK: call
; CHECK-NEXT: (%rsp), %eax
define i32 @escaping_slot_is_read_again() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @use(ptr %slot)
  %result = load i32, ptr %slot
  ret i32 %result
}

; CHECK-LABEL: volatile_slot_stays:
; CHECK: movl $1, {{.*}}(%rsp)
define void @volatile_slot_stays() {
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  ret void
}

; CHECK-LABEL: new_lifetime_needs_its_store:
; CHECK: movl $7,
; CHECK: movl $7,
define void @new_lifetime_needs_its_store() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 7, ptr %slot
  call void @peek(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 7, ptr %slot
  call void @use(ptr %slot)
  ret void
}

declare void @peek(ptr) memory(read)
