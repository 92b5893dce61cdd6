; How branches and switches are lowered.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: two_compares_branch_apart:
; X86: cmpl $100, %edi
; X86-NEXT: j
; X86: cmpl $200, %esi
; X86-NEXT: j
; ARM: cmp w0, #100
; ARM-NEXT: b.
; ARM: cmp w1, #200
; ARM-NEXT: b.
define void @two_compares_branch_apart(i32 %x, i32 %y) {
entry:
  %first = icmp eq i32 %x, 100
  %second = icmp eq i32 %y, 200
  %both = and i1 %first, %second
  br i1 %both, label %work, label %exit
work:
  tail call void @use(i32 1)
  ret void
exit:
  ret void
}

; CHECK-LABEL: overflow_branches_on_the_sum:
; X86-NEXT: addl %esi, %edi
; X86-NEXT: jo
; ARM-NEXT: adds w0, w0, w1
; ARM-NEXT: b.vs
; CHECK-NEXT: use
define void @overflow_branches_on_the_sum(i32 %x, i32 %y) {
entry:
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %x, i32 %y)
  %overflows = extractvalue { i32, i1 } %pair, 1
  br i1 %overflows, label %exit, label %work
work:
  %sum = extractvalue { i32, i1 } %pair, 0
  tail call void @use(i32 %sum)
  ret void
exit:
  ret void
}

; CHECK-LABEL: counter_in_memory_sets_the_flags:
; X86-NEXT: decq (%rdi)
; X86-NEXT: je
; ARM: cbz
define void @counter_in_memory_sets_the_flags(ptr %p) {
entry:
  %old = load i64, ptr %p
  %new = add i64 %old, -1
  store i64 %new, ptr %p
  %is_last = icmp eq i64 %new, 0
  br i1 %is_last, label %work, label %exit
work:
  tail call void @use(i32 1)
  ret void
exit:
  ret void
}

; CHECK-LABEL: dense_switch_takes_a_table:
; CHECK: cmp
; CHECK-NOT: cmp
; X86: jmpq *
; ARM: br x
define i32 @dense_switch_takes_a_table(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 0, label %a
                                i32 1, label %b
                                i32 2, label %c
                                i32 4, label %d ]
a:
  ret i32 11
b:
  ret i32 22
c:
  ret i32 33
d:
  ret i32 44
other:
  ret i32 55
}

; CHECK-LABEL: few_targets_test_a_bit:
; CHECK: cmp
; CHECK-NOT: cmp
; X86: btq
; ARM: tbz
define i32 @few_targets_test_a_bit(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 1, label %member
                                i32 5, label %member
                                i32 9, label %member
                                i32 20, label %member ]
member:
  ret i32 11
other:
  ret i32 55
}

; CHECK-LABEL: neighbours_make_one_range:
; X86-NEXT: addl $-10, %edi
; ARM-NEXT: sub w8, w0, #10
; CHECK-NEXT: cmp
; CHECK-NOT: cmp
define i32 @neighbours_make_one_range(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 10, label %member
                                i32 11, label %member
                                i32 12, label %member ]
member:
  ret i32 11
other:
  ret i32 55
}

declare void @use(i32)
declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
