; One instruction stands for two nodes, however much unrelated code lies between them.
; RUN: X86 -march=x86-64

declare void @use(i64, i64)

; CHECK-LABEL: distant_difference_sets_the_flags:
; X86-NOT: cmp
; X86: subq
; X86-NEXT: j
define void @distant_difference_sets_the_flags(i64 %a, i64 %b, i64 %x0) {
entry:
  %difference = sub i64 %a, %b
  %x1 = mul i64 %x0, %x0
  %x2 = mul i64 %x1, %x1
  %x3 = mul i64 %x2, %x2
  %x4 = mul i64 %x3, %x3
  %x5 = mul i64 %x4, %x4
  %x6 = mul i64 %x5, %x5
  %x7 = mul i64 %x6, %x6
  %x8 = mul i64 %x7, %x7
  %x9 = mul i64 %x8, %x8
  %x10 = mul i64 %x9, %x9
  %x11 = mul i64 %x10, %x10
  %x12 = mul i64 %x11, %x11
  %x13 = mul i64 %x12, %x12
  %x14 = mul i64 %x13, %x13
  %x15 = mul i64 %x14, %x14
  %x16 = mul i64 %x15, %x15
  %x17 = mul i64 %x16, %x16
  %x18 = mul i64 %x17, %x17
  %x19 = mul i64 %x18, %x18
  %x20 = mul i64 %x19, %x19
  %x21 = mul i64 %x20, %x20
  %x22 = mul i64 %x21, %x21
  %x23 = mul i64 %x22, %x22
  %x24 = mul i64 %x23, %x23
  %x25 = mul i64 %x24, %x24
  %x26 = mul i64 %x25, %x25
  %x27 = mul i64 %x26, %x26
  %x28 = mul i64 %x27, %x27
  %x29 = mul i64 %x28, %x28
  %x30 = mul i64 %x29, %x29
  %is_above = icmp ugt i64 %a, %b
  br i1 %is_above, label %work, label %exit
work:
  tail call void @use(i64 %difference, i64 %x30)
  ret void
exit:
  ret void
}

; CHECK-LABEL: difference_that_is_used_early_stays:
; X86: subq
; X86: movq {{.*}}, (%rdx)
; X86: cmpq
define void @difference_that_is_used_early_stays(i64 %a, i64 %b, ptr %p) {
entry:
  %difference = sub i64 %a, %b
  store i64 %difference, ptr %p
  %is_above = icmp ugt i64 %a, %b
  br i1 %is_above, label %work, label %exit
work:
  tail call void @use(i64 %difference, i64 0)
  ret void
exit:
  ret void
}

; CHECK-LABEL: distant_counter_sets_the_flags:
; X86: decq (
; X86-NEXT: j
define void @distant_counter_sets_the_flags(ptr %p, i64 %x0) {
entry:
  %old = load i64, ptr %p
  %new = add i64 %old, -1
  store i64 %new, ptr %p
  %x1 = mul i64 %x0, %x0
  %x2 = mul i64 %x1, %x1
  %x3 = mul i64 %x2, %x2
  %x4 = mul i64 %x3, %x3
  %x5 = mul i64 %x4, %x4
  %x6 = mul i64 %x5, %x5
  %x7 = mul i64 %x6, %x6
  %x8 = mul i64 %x7, %x7
  %x9 = mul i64 %x8, %x8
  %x10 = mul i64 %x9, %x9
  %x11 = mul i64 %x10, %x10
  %x12 = mul i64 %x11, %x11
  %x13 = mul i64 %x12, %x12
  %x14 = mul i64 %x13, %x13
  %x15 = mul i64 %x14, %x14
  %x16 = mul i64 %x15, %x15
  %x17 = mul i64 %x16, %x16
  %x18 = mul i64 %x17, %x17
  %x19 = mul i64 %x18, %x18
  %x20 = mul i64 %x19, %x19
  %x21 = mul i64 %x20, %x20
  %x22 = mul i64 %x21, %x21
  %x23 = mul i64 %x22, %x22
  %x24 = mul i64 %x23, %x23
  %x25 = mul i64 %x24, %x24
  %x26 = mul i64 %x25, %x25
  %x27 = mul i64 %x26, %x26
  %x28 = mul i64 %x27, %x27
  %x29 = mul i64 %x28, %x28
  %x30 = mul i64 %x29, %x29
  %is_last = icmp eq i64 %new, 0
  br i1 %is_last, label %work, label %exit
work:
  tail call void @use(i64 %x30, i64 0)
  ret void
exit:
  tail call void @use(i64 0, i64 %x30)
  ret void
}
