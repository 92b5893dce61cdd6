; Compares and selects.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: constant_goes_second:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl $7, %edi
; X86-NEXT: seta %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, #7
; ARM-NEXT: cset w0, hi
; ARM-NEXT: ret
define i1 @constant_goes_second(i32 %x) {
  %r = icmp ult i32 7, %x
  ret i1 %r
}

; CHECK-LABEL: above_minus_one:
; X86-NEXT: testl %edi, %edi
; X86-NEXT: cmovnsl %edi, %esi
; X86-NEXT: movl %esi, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp w0, #0
; ARM-NEXT: csel w0, w0, w1, pl
; ARM-NEXT: ret
define i32 @above_minus_one(i32 %x, i32 %y) {
  %c = icmp sgt i32 %x, -1
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}

; CHECK-LABEL: below_one:
; X86-NEXT: testl %edi, %edi
; X86-NEXT: cmovlel %edi, %esi
; X86-NEXT: movl %esi, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp w0, #0
; ARM-NEXT: csel w0, w0, w1, le
; ARM-NEXT: ret
define i32 @below_one(i32 %x, i32 %y) {
  %c = icmp slt i32 %x, 1
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}

; CHECK-LABEL: unsigned_above_zero:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: testl %edi, %edi
; X86-NEXT: setne %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, #0
; ARM-NEXT: cset w0, ne
; ARM-NEXT: ret
define i1 @unsigned_above_zero(i32 %x) {
  %r = icmp ugt i32 %x, 0
  ret i1 %r
}

; CHECK-LABEL: unsigned_below_one:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: testl %edi, %edi
; X86-NEXT: sete %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, #0
; ARM-NEXT: cset w0, eq
; ARM-NEXT: ret
define i1 @unsigned_below_one(i32 %x) {
  %r = icmp ult i32 %x, 1
  ret i1 %r
}

; CHECK-LABEL: boolean_is_its_own_test:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl %esi, %edi
; X86-NEXT: setl %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, w1
; ARM-NEXT: cset w0, lt
; ARM-NEXT: ret
define i1 @boolean_is_its_own_test(i32 %x, i32 %y) {
  %c = icmp slt i32 %x, %y
  %a = zext i1 %c to i32
  %r = icmp ne i32 %a, 0
  ret i1 %r
}

; CHECK-LABEL: boolean_equal_to_zero:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl %esi, %edi
; X86-NEXT: setge %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, w1
; ARM-NEXT: cset w0, ge
; ARM-NEXT: ret
define i1 @boolean_equal_to_zero(i32 %x, i32 %y) {
  %c = icmp slt i32 %x, %y
  %a = zext i1 %c to i32
  %r = icmp eq i32 %a, 0
  ret i1 %r
}

; CHECK-LABEL: negated_compare:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl %esi, %edi
; X86-NEXT: setge %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, w1
; ARM-NEXT: cset w0, ge
; ARM-NEXT: ret
define i1 @negated_compare(i32 %x, i32 %y) {
  %c = icmp slt i32 %x, %y
  %r = xor i1 %c, true
  ret i1 %r
}

; CHECK-LABEL: fits_a_word:
; X86-NEXT: movslq %edi, %rax
; X86-NEXT: cmpq %rax, %rdi
; X86-NEXT: sete %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp x0, w0, sxtw
; ARM-NEXT: cset w0, eq
; ARM-NEXT: ret
define i1 @fits_a_word(i64 %x) {
  %a = add i64 %x, 2147483648
  %r = icmp ult i64 %a, 4294967296
  ret i1 %r
}

; CHECK-LABEL: exceeds_a_word:
; X86-NEXT: movslq %edi, %rax
; X86-NEXT: cmpq %rax, %rdi
; X86-NEXT: setne %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp x0, w0, sxtw
; ARM-NEXT: cset w0, ne
; ARM-NEXT: ret
define i1 @exceeds_a_word(i64 %x) {
  %a = add i64 %x, 2147483648
  %r = icmp ugt i64 %a, 4294967295
  ret i1 %r
}

; CHECK-LABEL: exceeds_a_word_from_below:
; X86-NEXT: movslq %edi, %rax
; X86-NEXT: cmpq %rax, %rdi
; X86-NEXT: setne %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp x0, w0, sxtw
; ARM-NEXT: cset w0, ne
; ARM-NEXT: ret
define i1 @exceeds_a_word_from_below(i64 %x) {
  %a = add i64 %x, -2147483648
  %r = icmp ult i64 %a, -4294967296
  ret i1 %r
}

; CHECK-LABEL: fits_a_word_from_below:
; X86-NEXT: movslq %edi, %rax
; X86-NEXT: cmpq %rax, %rdi
; X86-NEXT: sete %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: cmp x0, w0, sxtw
; ARM-NEXT: cset w0, eq
; ARM-NEXT: ret
define i1 @fits_a_word_from_below(i64 %x) {
  %a = add i64 %x, -2147483648
  %r = icmp ugt i64 %a, -4294967297
  ret i1 %r
}

; CHECK-LABEL: low_word_alone:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: cmpl $5, %edi
; X86-NEXT: sete %al
; X86-NEXT: retq
; ARM-NEXT: cmp w0, #5
; ARM-NEXT: cset w0, eq
; ARM-NEXT: ret
define i1 @low_word_alone(i64 %x) {
  %a = and i64 %x, 4294967295
  %r = icmp eq i64 %a, 5
  ret i1 %r
}

; CHECK-LABEL: sign_of_a_byte:
; X86-NEXT: testb $-128, %dil
; X86-NEXT: cmovnel %esi, %edx
; X86-NEXT: movl %edx, %eax
; X86-NEXT: retq
; ARM-NEXT: tst w0, #0x80
; ARM-NEXT: csel w0, w1, w2, ne
; ARM-NEXT: ret
define i32 @sign_of_a_byte(i8 %x, i32 %y, i32 %z) {
  %c = icmp slt i8 %x, 0
  %r = select i1 %c, i32 %y, i32 %z
  ret i32 %r
}

; CHECK-LABEL: byte_is_not_negative:
; X86-NEXT: testb $-128, %dil
; X86-NEXT: cmovel %esi, %edx
; X86-NEXT: movl %edx, %eax
; X86-NEXT: retq
; ARM-NEXT: tst w0, #0x80
; ARM-NEXT: csel w0, w1, w2, eq
; ARM-NEXT: ret
define i32 @byte_is_not_negative(i8 %x, i32 %y, i32 %z) {
  %c = icmp sgt i8 %x, -1
  %r = select i1 %c, i32 %y, i32 %z
  ret i32 %r
}

; CHECK-LABEL: bytes_in_memory:
; X86-NEXT: movzbl (%rsi), %eax
; X86-NEXT: cmpb %al, (%rdi)
; X86-NEXT: sete %al
; X86-NEXT: movzbl %al, %eax
; X86-NEXT: retq
; ARM-NEXT: ldrb w8, [x0]
; ARM-NEXT: ldrb w9, [x1]
; ARM-NEXT: cmp w8, w9
; ARM-NEXT: cset w0, eq
; ARM-NEXT: ret
define i1 @bytes_in_memory(ptr %p, ptr %q) {
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %r = icmp eq i8 %a, %b
  ret i1 %r
}

; CHECK-LABEL: select_on_a_constant:
; X86-NEXT: movl %esi, %eax
; X86-NEXT: retq
; ARM-NEXT: mov w0, w1
; ARM-NEXT: ret
define i32 @select_on_a_constant(i32 %x, i32 %y) {
  %c = icmp eq i32 1, 2
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}

; CHECK-LABEL: select_of_one_value:
; X86-NEXT: movl %esi, %eax
; X86-NEXT: retq
; ARM-NEXT: mov w0, w1
; ARM-NEXT: ret
define i32 @select_of_one_value(i1 %c, i32 %x) {
  %r = select i1 %c, i32 %x, i32 %x
  ret i32 %r
}

; CHECK-LABEL: select_of_neighbours:
; X86-NEXT: addl $7, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: add w0, w0, #7
; ARM-NEXT: ret
define i32 @select_of_neighbours(i1 zeroext %c) {
  %r = select i1 %c, i32 8, i32 7
  ret i32 %r
}

; CHECK-LABEL: select_is_and:
; X86-NEXT: andl %esi, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: and w0, w0, w1
; ARM-NEXT: ret
define i1 @select_is_and(i1 zeroext %c, i1 zeroext %d) {
  %r = select i1 %c, i1 %d, i1 false
  ret i1 %r
}

; CHECK-LABEL: select_is_or:
; X86-NEXT: orl %esi, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: orr w0, w0, w1
; ARM-NEXT: ret
define i1 @select_is_or(i1 zeroext %c, i1 zeroext %d) {
  %r = select i1 %c, i1 true, i1 %d
  ret i1 %r
}
