; Loops with several exits or entries, and what leaves them.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; The count that is returned serves as the index too.
; CHECK-LABEL: position:
; X86-NEXT: subq %rdi, %rsi
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: {{.*}}:
; X86-NEXT: cmpl $7, (%rdi,%rax,4)
; X86-NEXT: je {{.*}}
; X86-NEXT: incq %rax
; X86-NEXT: addq $-4, %rsi
; X86-NEXT: jne {{.*}}
; X86-NEXT: movq $-1, %rax
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: retq
define i64 @position(ptr %start, ptr %end) {
entry:
  br label %loop
loop:
  %count = phi i64 [ 0, %entry ], [ %more, %latch ]
  %p = phi ptr [ %start, %entry ], [ %next, %latch ]
  %item = load i32, ptr %p
  %found = icmp eq i32 %item, 7
  br i1 %found, label %exit, label %latch
latch:
  %more = add i64 %count, 1
  %next = getelementptr i8, ptr %p, i64 4
  %done = icmp eq ptr %next, %end
  br i1 %done, label %none, label %loop
exit:
  ret i64 %count
none:
  ret i64 -1
}

; The old value is needed after the loop, so the step goes on the back edge.
; CHECK-LABEL: step_on_the_back_edge:
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: jmp {{.*}}
; X86-NEXT: {{.*}}:
; X86-NEXT: incq %rax
; X86-NEXT: {{.*}}:
; X86-NEXT: movzbl (%rax), %ecx
; X86-NEXT: testl %ecx, %ecx
; X86-NEXT: jne {{.*}}
; X86-NEXT: retq
; ARM-NEXT: b {{.*}}
; ARM-NEXT: {{.*}}:
; ARM-NEXT: add x0, x0, #1
; ARM-NEXT: {{.*}}:
; ARM-NEXT: ldrb w8, [x0]
; ARM-NEXT: cbnz w8, {{.*}}
; ARM-NEXT: ret
define ptr @step_on_the_back_edge(ptr %start) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %p, i64 1
  %item = load volatile i8, ptr %p
  %done = icmp eq i8 %item, 0
  br i1 %done, label %exit, label %loop
exit:
  ret ptr %p
}

; CHECK-LABEL: copies_get_pointers:
; CHECK-NOT: {{lea|mul|madd|lsl}}
; CHECK: ret
define void @copies_get_pointers(ptr %to, ptr %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr [3 x i8], ptr %to, i64 %i
  %q = getelementptr [5 x i8], ptr %from, i64 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 3, i1 false)
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The second loop's constant goes ahead of the first loop, which is its dominator.
; CHECK-LABEL: hoisted_past_another_loop:
; X86: movabsq
; X86: {{^}}.L
; ARM: movk
; ARM: {{^}}.L
define void @hoisted_past_another_loop(ptr %p) {
entry:
  br label %first
first:
  %a = load volatile i64, ptr %p
  %waits = icmp eq i64 %a, 5
  br i1 %waits, label %first, label %second
second:
  %b = load volatile i64, ptr %p
  %done = icmp eq i64 %b, 81985529216486895
  br i1 %done, label %exit, label %second
exit:
  ret void
}

; Although the cycle has two entries, its exits count as unlikely, and the result is made on one.
; CHECK-LABEL: cycle_with_two_entries:
; ARM-NEXT: cbz w1, {{.*}}
; ARM-NEXT: {{.*}}:
; ARM-NEXT: ldr w8, [x0]
; ARM-NEXT: cmp w8, #9
; ARM-NEXT: b.hi {{.*}}
; ARM-NEXT: {{.*}}:
; ARM-NEXT: ldr w8, [x0]
; ARM-NEXT: cmp w8, #20
; ARM-NEXT: b.ls {{.*}}
; ARM-NEXT: movz w0, #4
; ARM-NEXT: ret
; ARM-NEXT: {{.*}}:
; ARM-NEXT: movz w0, #3
; ARM-NEXT: ret
define i32 @cycle_with_two_entries(ptr %p, i1 zeroext %c) {
entry:
  br i1 %c, label %even, label %odd
even:
  %a = load volatile i32, ptr %p
  %stops = icmp ugt i32 %a, 9
  br i1 %stops, label %exit, label %odd
odd:
  %b = load volatile i32, ptr %p
  %ends = icmp ugt i32 %b, 20
  br i1 %ends, label %exit, label %even
exit:
  %r = phi i32 [ 3, %even ], [ 4, %odd ]
  ret i32 %r
}

; CHECK-LABEL: record_takes_a_branch:
; CHECK-NOT: {{cmov|csel}}
; CHECK: ret
define i64 @record_takes_a_branch(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %old = phi i64 [ 0, %entry ], [ %best, %loop ]
  %p = getelementptr i32, ptr %a, i64 %i
  %q = getelementptr i32, ptr %a, i64 %old
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %beats = icmp sgt i32 %x, %y
  %best = select i1 %beats, i64 %i, i64 %old
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %best
}
