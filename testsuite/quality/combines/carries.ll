; Carries, borrows and compares that stay in the flags.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: carry_between_limbs:
; X86-NEXT: addq %rsi, %rdi
; X86-NEXT: adcq %rcx, %rdx
; X86-NEXT: movq %rdi, (%r8)
; X86-NEXT: movq %rdx, %rax
; X86-NEXT: retq
; ARM-NEXT: adds x8, x0, x1
; ARM-NEXT: adc x0, x2, x3
; ARM-NEXT: str x8, [x4]
; ARM-NEXT: ret
define i64 @carry_between_limbs(i64 %a, i64 %b, i64 %c, i64 %d, ptr %p) {
  %low = call {i64, i1} @llvm.uadd.with.overflow(i64 %a, i64 %b)
  %sum = extractvalue {i64, i1} %low, 0
  %bit = extractvalue {i64, i1} %low, 1
  %carry = zext i1 %bit to i64
  %partial = add i64 %c, %d
  %r = add i64 %partial, %carry
  store i64 %sum, ptr %p
  ret i64 %r
}

; CHECK-LABEL: wide_sum:
; X86-NEXT: movq (%rdi), %rax
; X86-NEXT: movq 8(%rdi), %rcx
; X86-NEXT: movq 16(%rdi), %rdx
; X86-NEXT: movq 24(%rdi), %r8
; X86-NEXT: addq (%rsi), %rax
; X86-NEXT: adcq 8(%rsi), %rcx
; X86-NEXT: adcq 16(%rsi), %rdx
; X86-NEXT: adcq 24(%rsi), %r8
; X86-NEXT: movq %rax, (%rdi)
; X86-NEXT: movq %rcx, 8(%rdi)
; X86-NEXT: movq %rdx, 16(%rdi)
; X86-NEXT: movq %r8, 24(%rdi)
; X86-NEXT: retq
; ARM-NEXT: ldp x8, x9, [x0, #0]
; ARM-NEXT: ldp x10, x11, [x0, #16]
; ARM-NEXT: ldp x12, x13, [x1, #0]
; ARM-NEXT: ldp x14, x15, [x1, #16]
; ARM-NEXT: adds x8, x8, x12
; ARM-NEXT: adcs x9, x9, x13
; ARM-NEXT: adcs x10, x10, x14
; ARM-NEXT: adc x11, x11, x15
; ARM-NEXT: stp x8, x9, [x0, #0]
; ARM-NEXT: stp x10, x11, [x0, #16]
; ARM-NEXT: ret
define void @wide_sum(ptr %p, ptr %q) {
  %a = load i256, ptr %p
  %b = load i256, ptr %q
  %r = add i256 %a, %b
  store i256 %r, ptr %p
  ret void
}

; CHECK-LABEL: wide_compare:
; X86-NEXT: cmpq %rdx, %rdi
; X86-NEXT: sbbq %rcx, %rsi
; X86-NEXT: setl %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp x0, x2
; ARM-NEXT: sbcs x8, x1, x3
; ARM-NEXT: cset w0, lt
; ARM-NEXT: ret
define i1 @wide_compare(i128 %a, i128 %b) {
  %r = icmp slt i128 %a, %b
  ret i1 %r
}

; CHECK-LABEL: one_compare_for_two_moves:
; X86-NEXT: cmpq %rsi, %rdi
; X86-NEXT: cmovbq %rdi, %rdx
; X86-NEXT: cmovbq %rcx, %rsi
; X86-NEXT: movq %rdx, (%r8)
; X86-NEXT: movq %rsi, %rax
; X86-NEXT: retq
; ARM-NEXT: cmp x0, x1
; ARM-NEXT: csel x8, x0, x2, lo
; ARM-NEXT: csel x0, x3, x1, lo
; ARM-NEXT: str x8, [x4]
; ARM-NEXT: ret
define i64 @one_compare_for_two_moves(i64 %a, i64 %b, i64 %c, i64 %d, ptr %p) {
  %less = icmp ult i64 %a, %b
  %x = select i1 %less, i64 %a, i64 %c
  %y = select i1 %less, i64 %d, i64 %b
  store i64 %x, ptr %p
  ret i64 %y
}

; CHECK-LABEL: three_way_compare_tested:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl %esi, %edi
; X86-NEXT: setl %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, w1
; ARM-NEXT: cset w0, lt
; ARM-NEXT: ret
define i1 @three_way_compare_tested(i32 %a, i32 %b) {
  %order = call i8 @llvm.scmp.i8.i32(i32 %a, i32 %b)
  %r = icmp slt i8 %order, 0
  ret i1 %r
}

; CHECK-LABEL: three_way_compare_switched:
; X86-NEXT: cmpq %rsi, %rdi
; X86-NEXT: jb {{.*}}
; X86-NEXT: ja {{.*}}
; X86-NEXT: movl $20, %eax
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: movl $10, %eax
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: movl $30, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp x0, x1
; ARM-NEXT: b.lo {{.*}}
; ARM-NEXT: b.hi {{.*}}
; ARM-NEXT: movz w0, #20
; ARM-NEXT: ret
; ARM-NEXT: {{.*}}:
; ARM-NEXT: movz w0, #10
; ARM-NEXT: ret
; ARM-NEXT: {{.*}}:
; ARM-NEXT: movz w0, #30
; ARM-NEXT: ret
define i32 @three_way_compare_switched(i64 %a, i64 %b) {
  %order = call i8 @llvm.ucmp.i8.i64(i64 %a, i64 %b)
  switch i8 %order, label %less [ i8 0, label %equal
                                  i8 1, label %greater ]
less:
  ret i32 10
equal:
  ret i32 20
greater:
  ret i32 30
}

; CHECK-LABEL: narrow_range:
; X86-NEXT: addl $-48, %edi
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl $10, %edi
; X86-NEXT: setb %al
; X86-NEXT: retq
; ARM-NEXT: sub w8, w0, #48
; ARM-NEXT: cmp w8, #10
; ARM-NEXT: cset w0, lo
; ARM-NEXT: ret
define i1 @narrow_range(i8 zeroext %a) {
  %offset = add i8 %a, -48
  %r = icmp ult i8 %offset, 10
  ret i1 %r
}
