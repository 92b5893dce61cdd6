; The passes that arrange blocks and frames.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: early_exit_needs_no_frame:
; CHECK-NOT: sp
; X86: je
; ARM: cbz
; CHECK: sp
define void @early_exit_needs_no_frame(ptr %p) {
entry:
  %is_null = icmp eq ptr %p, null
  br i1 %is_null, label %exit, label %work
work:
  call void @use(ptr %p)
  call void @use(ptr %p)
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: rare_block_goes_last:
; CHECK: 222
; CHECK: ret
; CHECK: 111
define void @rare_block_goes_last(ptr %p, i1 zeroext %failed) {
entry:
  br i1 %failed, label %rare, label %usual, !prof !0
rare:
  store volatile i32 111, ptr %p
  br label %exit
usual:
  store volatile i32 222, ptr %p
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: equal_endings_merge:
; CHECK: fail
; CHECK-NOT: fail
define void @equal_endings_merge(i32 %x) {
entry:
  switch i32 %x, label %exit [ i32 1, label %first
                               i32 50, label %second ]
first:
  call void @fail(i32 1, i32 77)
  unreachable
second:
  call void @fail(i32 1, i32 77)
  unreachable
exit:
  ret void
}

; CHECK-LABEL: second_compare_reuses_the_flags:
; CHECK: cmp
; X86-NEXT: jl
; X86-NEXT: jne
; ARM-NEXT: b.lt
; ARM-NEXT: b.ne
define i32 @second_compare_reuses_the_flags(i32 %x, i32 %y, ptr %p) {
entry:
  %is_less = icmp slt i32 %x, %y
  br i1 %is_less, label %less, label %rest
rest:
  %is_equal = icmp eq i32 %x, %y
  br i1 %is_equal, label %equal, label %greater
less:
  store volatile i32 1, ptr %p
  ret i32 1
equal:
  store volatile i32 2, ptr %p
  ret i32 2
greater:
  ret i32 3
}

; CHECK-LABEL: computed_goto_is_copied:
; X86-COUNT-2: jmpq *
; ARM-COUNT-2: br x
define void @computed_goto_is_copied(ptr %p) {
entry:
  br label %dispatch
dispatch:
  %target = load ptr, ptr %p
  indirectbr ptr %target, [label %first, label %second]
first:
  store volatile i32 1, ptr %p
  br label %dispatch
second:
  store volatile i32 2, ptr %p
  br label %dispatch
}

; CHECK-LABEL: locals_share_a_slot:
; X86: subq $1000, %rsp
; ARM: sub sp, sp, #1008
define void @locals_share_a_slot() {
  %first = alloca [1000 x i8]
  %second = alloca [1000 x i8]
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @use(ptr %first)
  call void @llvm.lifetime.end.p0(ptr %first)
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @use(ptr %second)
  call void @llvm.lifetime.end.p0(ptr %second)
  ret void
}

@labels = constant [2 x ptr] [ptr blockaddress(@computed_goto_is_copied, %first), ptr blockaddress(@computed_goto_is_copied, %second)]

declare void @use(ptr)
declare void @fail(i32, i32) noreturn
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

!0 = !{!"branch_weights", i32 1, i32 2000}

; CHECK-LABEL: asm_goto_jumps_to_its_block:
; CHECK-NOT: Lexit
; CHECK: way .LBB
; CHECK-NOT: cmp
; CHECK: ret
define i32 @asm_goto_jumps_to_its_block(ptr %p) {
  callbr void asm "way ${0:l}", "!i"() to label %next [label %other]
next:
  ret i32 1
other:
  store i32 0, ptr %p
  ret i32 2
}

; CHECK-LABEL: labels_of_one_block_are_one_address:
; CHECK: way .Lexit{{[0-9]+}}_0, .LBB{{[0-9_]+}}, .LBB
; CHECK-NOT: cmp
; CHECK: ret
define i32 @labels_of_one_block_are_one_address(ptr %p) {
entry:
  callbr void asm "way ${0:l}, ${1:l}, ${2:l}", "!i,!i,!i"() to label %next [label %next, label %other, label %other]
next:
  %r = phi i32 [ 1, %entry ], [ 1, %entry ]
  ret i32 %r
other:
  store i32 0, ptr %p
  ret i32 2
}
