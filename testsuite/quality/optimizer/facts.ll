; Checks that follow from promises and from other checks, switches that only choose, and algebra.
;
; RUN: CHECK -march=x86-64 -optimize-ir

; CHECK-LABEL: loaded_pointer_is_not_null:
; CHECK-NEXT: xorl %eax, %eax
define i1 @loaded_pointer_is_not_null(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %loaded = load ptr, ptr %slot, !nonnull !0, !noundef !0
  %is_null = icmp eq ptr %loaded, null
  ret i1 %is_null
}

; CHECK-LABEL: assumption_holds:
; CHECK-NEXT: xorl %eax, %eax
define i1 @assumption_holds(i32 %x) {
  %is_small = icmp ult i32 %x, 10
  call void @llvm.assume(i1 %is_small)
  %is_large = icmp ugt i32 %x, 100
  ret i1 %is_large
}

; CHECK-LABEL: index_is_within_a_shorter_length:
; CHECK-NOT: ud2
; CHECK-NOT: jb
define i64 @index_is_within_a_shorter_length(i64 %index, i64 %length, i64 %other) {
  %shorter = call i64 @llvm.umin(i64 %length, i64 %other)
  %is_within = icmp ult i64 %index, %shorter
  br i1 %is_within, label %check, label %exit
check:
  %is_outside = icmp uge i64 %index, %length
  %pair = call {i64, i1} @llvm.uadd.with.overflow(i64 %index, i64 1)
  %overflows = extractvalue {i64, i1} %pair, 1
  %fails = or i1 %is_outside, %overflows
  br i1 %fails, label %panic, label %exit
panic:
  call void @llvm.trap()
  unreachable
exit:
  ret i64 %index
}

; CHECK-LABEL: case_is_excluded:
; CHECK-NOT: ud2
define i32 @case_is_excluded(i32 %x, ptr %p) {
  %is_set = icmp ne i32 %x, 0
  br i1 %is_set, label %choose, label %exit
choose:
  switch i32 %x, label %exit [ i32 0, label %panic  i32 1, label %one  i32 7, label %one ]
one:
  store i32 1, ptr %p
  br label %exit
panic:
  call void @llvm.trap()
  unreachable
exit:
  ret i32 %x
}

; CHECK-LABEL: both_choices_pass:
; CHECK-NEXT: xorl %eax, %eax
; CHECK-NEXT: retq
define i1 @both_choices_pass(i1 %has_five_levels) {
  %bits = select i1 %has_five_levels, i32 52, i32 46
  %rest = sub i32 %bits, 12
  %is_too_many = icmp slt i32 58, %rest
  ret i1 %is_too_many
}

; CHECK-LABEL: switch_is_a_table:
; CHECK-NOT: jmpq
; CHECK: rcc.constant
; CHECK-NEXT: movzbl
define i32 @switch_is_a_table(i32 %x) {
entry:
  switch i32 %x, label %exit [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 5, label %d ]
a:
  br label %exit
b:
  br label %exit
c:
  br label %exit
d:
  br label %exit
exit:
  %result = phi i32 [0, %entry], [31, %a], [28, %b], [200, %c], [7, %d]
  ret i32 %result
}

; CHECK-LABEL: switch_is_a_line:
; CHECK-NOT: constant
; CHECK: leal
define i32 @switch_is_a_line(i32 %x) {
entry:
  switch i32 %x, label %never [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %exit ]
never:
  unreachable
a:
  br label %exit
b:
  br label %exit
c:
  br label %exit
exit:
  %result = phi i32 [1, %a], [4, %b], [7, %c], [10, %entry]
  ret i32 %result
}

; CHECK-LABEL: constants_fold:
; CHECK-NEXT: movl $5, %eax
define i32 @constants_fold() {
  %zeros = call i32 @llvm.ctlz(i32 4194304, i1 false)
  %float = sitofp i32 %zeros to double
  %half = fdiv double %float, 1.75
  %result = fptosi double %half to i32
  ret i32 %result
}

; CHECK-LABEL: halves_by_a_product:
; CHECK-NEXT: mulsd
define double @halves_by_a_product(double %x) {
  %half = fdiv double %x, 2.0
  ret double %half
}

; CHECK-LABEL: terms_cancel:
; CHECK-NEXT: movl %esi, %eax
; CHECK-NEXT: retq
define i32 @terms_cancel(i32 %x, i32 %y) {
  %sum = add i32 %x, %y
  %result = sub i32 %sum, %x
  ret i32 %result
}

; CHECK-LABEL: shifts_are_a_rotation:
; CHECK: roll $5
define i32 @shifts_are_a_rotation(i32 %x) {
  %high = shl i32 %x, 5
  %low = lshr i32 %x, 27
  %result = or i32 %high, %low
  ret i32 %result
}

; CHECK-LABEL: bytes_are_compared_as_bytes:
; CHECK: cmpb $65, (%rdi)
define i1 @bytes_are_compared_as_bytes(ptr %p) {
  %byte = load i8, ptr %p
  %wide = sext i8 %byte to i32
  %result = icmp eq i32 %wide, 65
  ret i1 %result
}

; CHECK-LABEL: no_bit_is_counted:
; CHECK-NOT: shr
; CHECK: testl %edi, %edi
define i1 @no_bit_is_counted(i32 %x) {
  %count = call i32 @llvm.ctpop(i32 %x)
  %result = icmp eq i32 %count, 0
  ret i1 %result
}

!0 = !{}
