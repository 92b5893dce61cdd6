; Loops lose their invariants, become calls, or are unrolled.
;
; RUN: CHECK -march=x86-64 -optimize-ir

declare void @use(i32)

; CHECK-LABEL: load_is_hoisted:
; CHECK: movl (%rsi), [[VALUE:%e..]]
; CHECK: .LBB{{.*}}:
; CHECK-NOT: (%rsi)
; CHECK: retq
define void @load_is_hoisted(ptr noalias %to, ptr %from, i64 %count) optsize {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %value = load i32, ptr %from
  %element = getelementptr i32, ptr %to, i64 %index
  store i32 %value, ptr %element
  %next = add i64 %index, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The pointer may be null if the test never holds.
; CHECK-LABEL: guarded_load_stays:
; CHECK-NOT: (%rsi)
; CHECK: .LBB{{.*}}:
; CHECK: (%rsi)
define i32 @guarded_load_stays(ptr %flags, ptr %from, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%total, %latch]
  %element = getelementptr i8, ptr %flags, i64 %index
  %flag = load i8, ptr %element
  %is_set = icmp ne i8 %flag, 0
  br i1 %is_set, label %add, label %latch
add:
  %value = load i32, ptr %from
  %more = add i32 %sum, %value
  br label %latch
latch:
  %total = phi i32 [%sum, %loop], [%more, %add]
  %next = add i64 %index, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %total
}

; CHECK-LABEL: sum_stays_in_a_register:
; CHECK: movl (%rdi), [[SUM:%e..]]
; CHECK: .LBB{{.*}}:
; CHECK-NOT: (%rdi)
; CHECK: jne
; CHECK-NEXT: movl [[SUM]], (%rdi)
define void @sum_stays_in_a_register(ptr noalias %sum, ptr %from, i64 %count) optsize {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %element = getelementptr i32, ptr %from, i64 %index
  %value = load i32, ptr %element
  %old = load i32, ptr %sum
  %new = add i32 %old, %value
  store i32 %new, ptr %sum
  %next = add i64 %index, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: fills:
; CHECK-NOT: .LBB
; CHECK: memset
define void @fills(ptr %to, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %element = getelementptr i32, ptr %to, i64 %index
  store i32 -1, ptr %element
  %next = add i64 %index, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: fills_without_builtins:
; CHECK-NOT: memset
define void @fills_without_builtins(ptr %to, i64 %count) "no-builtins" {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %element = getelementptr i8, ptr %to, i64 %index
  store i8 0, ptr %element
  %next = add i64 %index, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: copies:
; CHECK-NOT: .LBB
; CHECK: memcpy
define void @copies(ptr noalias %to, ptr %from, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %source = getelementptr i16, ptr %from, i64 %index
  %value = load i16, ptr %source
  %element = getelementptr i16, ptr %to, i64 %index
  store i16 %value, ptr %element
  %next = add i64 %index, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: only_counts:
; CHECK-NOT: .LBB
; CHECK: retq
define i64 @only_counts(i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %sum = phi i64 [0, %entry], [%more, %loop]
  %more = add i64 %sum, 3
  %next = add i64 %index, 1
  %again = icmp ne i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret i64 %more
}

; CHECK-LABEL: is_unrolled_wholly:
; CHECK-NEXT: movl $120, %eax
define i32 @is_unrolled_wholly() {
entry:
  br label %loop
loop:
  %index = phi i32 [1, %entry], [%next, %loop]
  %product = phi i32 [1, %entry], [%more, %loop]
  %more = mul i32 %product, %index
  %next = add i32 %index, 1
  %again = icmp sle i32 %next, 5
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %more
}

; CHECK-LABEL: is_unrolled_in_part:
; CHECK-COUNT-5: imull
; CHECK-NOT: imull
define i32 @is_unrolled_in_part(i32 %x, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %power = phi i32 [%x, %entry], [%more, %loop]
  %more = mul i32 %power, %power
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %more
}

; CHECK-LABEL: asks_to_stay_rolled:
; CHECK: imull
; CHECK-NOT: imull
define i32 @asks_to_stay_rolled(i32 %x, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %power = phi i32 [%x, %entry], [%more, %loop]
  %more = mul i32 %power, %power
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %more
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
