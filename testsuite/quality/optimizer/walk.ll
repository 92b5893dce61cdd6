; Values, memory and branches are simplified.
;
; RUN: CHECK -march=x86-64 -optimize-ir

declare void @first()
declare void @second()

@table = constant [2 x i32] [i32 5, i32 7]
@replaceable = weak constant i32 7
@buffer = global [40 x i8] zeroinitializer

; CHECK-LABEL: store_is_forwarded:
; CHECK: movl $3, %eax
define i32 @store_is_forwarded(ptr %p) {
  %next = getelementptr i32, ptr %p, i64 1
  store i32 3, ptr %p
  store i32 4, ptr %next
  %result = load i32, ptr %p
  ret i32 %result
}

; CHECK-LABEL: other_pointer_may_alias:
; CHECK: movl (%rdi), %eax
define i32 @other_pointer_may_alias(ptr %p, ptr %q) {
  store i32 3, ptr %p
  store i32 4, ptr %q
  %result = load i32, ptr %p
  ret i32 %result
}

; CHECK-LABEL: constant_is_read:
; CHECK-NEXT: movl $7, %eax
define i32 @constant_is_read() {
  %result = load i32, ptr getelementptr (i32, ptr @table, i64 1)
  ret i32 %result
}

; CHECK-LABEL: weak_constant_is_loaded:
; CHECK-NEXT: replaceable
define i32 @weak_constant_is_loaded() {
  %result = load i32, ptr @replaceable
  ret i32 %result
}

; CHECK-LABEL: check_follows_from_branch:
; CHECK-NOT: first
; CHECK: second
; CHECK-NOT: first
define void @check_follows_from_branch(i64 %index) {
  %is_small = icmp ult i64 %index, 10
  br i1 %is_small, label %check, label %exit
check:
  %is_outside = icmp ugt i64 %index, 20
  br i1 %is_outside, label %fail, label %pass
fail:
  call void @first()
  ret void
pass:
  call void @second()
  ret void
exit:
  ret void
}

; CHECK-LABEL: jump_is_threaded:
; CHECK: test
; CHECK-NOT: {{test|cmp}}
define void @jump_is_threaded(i1 %condition, ptr %p) {
  br i1 %condition, label %some, label %none
some:
  store volatile i32 1, ptr %p
  br label %join
none:
  store volatile i32 2, ptr %p
  br label %join
join:
  %tag = phi i32 [ 1, %some ], [ 0, %none ]
  %is_none = icmp eq i32 %tag, 0
  br i1 %is_none, label %one, label %other
one:
  call void @first()
  ret void
other:
  call void @second()
  ret void
}

; CHECK-LABEL: arms_become_a_select:
; CHECK: cmov
define i32 @arms_become_a_select(i32 %x, i32 %y) {
entry:
  %is_less = icmp slt i32 %x, %y
  br i1 %is_less, label %less, label %join
less:
  %sum = xor i32 %x, 5
  br label %join
join:
  %result = phi i32 [ %sum, %less ], [ %y, %entry ]
  ret i32 %result
}

; CHECK-LABEL: size_is_found:
; CHECK-NEXT: movl $32, %eax
define i64 @size_is_found() {
  %holder = alloca ptr
  store ptr getelementptr (i8, ptr @buffer, i64 8), ptr %holder
  %address = load ptr, ptr %holder
  %size = call i64 @llvm.objectsize.i64.p0(ptr %address, i1 false, i1 true, i1 false)
  ret i64 %size
}

; CHECK-LABEL: expected_way_falls_through:
; CHECK: $2
; CHECK: $1
define void @expected_way_falls_through(i64 %x, ptr %p) {
  %hinted = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %is_set = icmp ne i64 %hinted, 0
  br i1 %is_set, label %rare, label %usual
rare:
  store i32 1, ptr %p
  ret void
usual:
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: loop_is_rotated_and_widened:
; CHECK: movl $7, (%rdi,[[INDEX:%r..]],4)
; CHECK-NEXT: incq [[INDEX]]
; CHECK-NEXT: cmpq
; CHECK-NEXT: jl
define void @loop_is_rotated_and_widened(ptr %p, i32 %start, i32 %count) optsize {
entry:
  br label %test
test:
  %i = phi i32 [ %start, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %i, %count
  br i1 %goes_on, label %body, label %exit
body:
  %element = getelementptr i32, ptr %p, i32 %i
  store i32 7, ptr %element
  %next = add nsw i32 %i, 1
  br label %test
exit:
  ret void
}

; Tools that patch the statement take its first label and its end for one address.
; CHECK-LABEL: labels_of_one_block_share_a_way:
; CHECK-NOT: cmpl
; CHECK: second
define void @labels_of_one_block_share_a_way() {
  callbr void asm sideeffect "jz ${0:l}\0Ajs ${1:l}", "!i,!i"() to label %onward [label %same, label %other]
onward:
  br label %join
same:
  br label %join
join:
  call void @first()
  ret void
other:
  call void @second()
  ret void
}

; CHECK-LABEL: last_call_jumps:
; CHECK-NEXT: jmp first
define void @last_call_jumps() {
  call void @first()
  ret void
}

; CHECK-LABEL: notail_call_stays:
; CHECK: call{{.*}} first
define void @notail_call_stays() {
  notail call void @first()
  ret void
}
