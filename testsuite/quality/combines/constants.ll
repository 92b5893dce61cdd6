; Operations whose result follows from a constant operand.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: fold_constants:
; X86-NEXT: movl $63, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #63
; ARM-NEXT: ret
define i32 @fold_constants() {
  %a = add i32 40, 2
  %b = mul i32 %a, 3
  %r = lshr i32 %b, 1
  ret i32 %r
}

; CHECK-LABEL: constant_goes_second:
; X86-NEXT: andl $12, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: and w0, w0, #0xc
; ARM-NEXT: ret
define i32 @constant_goes_second(i32 %x) {
  %r = and i32 12, %x
  ret i32 %r
}

; CHECK-LABEL: add_zero:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: ret
define i32 @add_zero(i32 %x) {
  %r = add i32 %x, 0
  ret i32 %r
}

; CHECK-LABEL: multiply_by_one:
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: ret
define i32 @multiply_by_one(i32 %x) {
  %r = mul i32 %x, 1
  ret i32 %r
}

; CHECK-LABEL: and_with_all_ones:
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: ret
define i64 @and_with_all_ones(i64 %x) {
  %r = and i64 %x, -1
  ret i64 %r
}

; CHECK-LABEL: multiply_by_zero:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #0
; ARM-NEXT: ret
define i32 @multiply_by_zero(i32 %x) {
  %r = mul i32 %x, 0
  ret i32 %r
}

; CHECK-LABEL: or_with_all_ones:
; X86-NEXT: movl $-1, %eax
; X86-NEXT: retq
; ARM-NEXT: movn w0, #0
; ARM-NEXT: ret
define i32 @or_with_all_ones(i32 %x) {
  %r = or i32 %x, -1
  ret i32 %r
}

; CHECK-LABEL: subtraction_joins_addition:
; X86-NEXT: addl $7, %edi
; X86-NEXT: movl %edi, %eax
; X86-NEXT: retq
; ARM-NEXT: add w0, w0, #7
; ARM-NEXT: ret
define i32 @subtraction_joins_addition(i32 %x) {
  %a = add i32 %x, 10
  %r = sub i32 %a, 3
  ret i32 %r
}

; CHECK-LABEL: offset_joins_symbol:
; X86-NEXT: leaq table+12(%rip), %rax
; X86-NEXT: retq
; ARM-NEXT: adrp x0, table+12
; ARM-NEXT: add x0, x0, :lo12:table+12
; ARM-NEXT: ret
define ptr @offset_joins_symbol() {
  %a = getelementptr i8, ptr @table, i64 8
  %i = ptrtoint ptr %a to i64
  %b = add i64 %i, 4
  %r = inttoptr i64 %b to ptr
  ret ptr %r
}

; CHECK-LABEL: shifts_add_up_to_zero:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #0
; ARM-NEXT: ret
define i32 @shifts_add_up_to_zero(i32 %x) {
  %a = shl i32 %x, 20
  %r = shl i32 %a, 20
  ret i32 %r
}

; CHECK-LABEL: extended_constant:
; X86-NEXT: movl $-1, %eax
; X86-NEXT: retq
; ARM-NEXT: movn w0, #0
; ARM-NEXT: ret
define i64 @extended_constant() {
  %a = add i32 -2, 1
  %r = zext i32 %a to i64
  ret i64 %r
}

; CHECK-LABEL: truncated_constant:
; X86-NEXT: movl $25, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #25
; ARM-NEXT: ret
define i32 @truncated_constant() {
  %a = add i64 4294967296, 5
  %b = trunc i64 %a to i32
  %r = mul i32 %b, %b
  ret i32 %r
}

; CHECK-LABEL: compared_narrow_constant:
; X86-NEXT: movl $1, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #1
; ARM-NEXT: ret
define i1 @compared_narrow_constant(i8 %x) {
  %a = and i8 %x, 0
  %b = add i8 %a, 127
  %c = add i8 %b, 1
  %r = icmp slt i8 %c, 5
  ret i1 %r
}

; CHECK-LABEL: bits_of_nothing:
; X86-NEXT: retq
; ARM-NEXT: ret
define double @bits_of_nothing(<2 x i64> %v) {
  %a = extractelement <2 x i64> %v, i32 5
  %r = bitcast i64 %a to double
  ret double %r
}

; CHECK-LABEL: sign_extended_constant:
; X86-NEXT: movl $-128, %eax
; X86-NEXT: retq
; ARM-NEXT: movn w0, #127
; ARM-NEXT: ret
define i32 @sign_extended_constant() {
  %a = add i8 127, 1
  %r = sext i8 %a to i32
  ret i32 %r
}

; CHECK-LABEL: compared_constants:
; X86-NEXT: movl $1, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #1
; ARM-NEXT: ret
define i1 @compared_constants() {
  %r = icmp slt i32 -1, 1
  ret i1 %r
}

; CHECK-LABEL: float_compare_that_always_holds:
; X86-NEXT: movl $1, %eax
; X86-NEXT: retq
; ARM-NEXT: movz w0, #1
; ARM-NEXT: ret
define i1 @float_compare_that_always_holds(double %x, double %y) {
  %r = fcmp true double %x, %y
  ret i1 %r
}

; CHECK-LABEL: float_constant_goes_second:
; X86-NEXT: mulsd {{.*}}(%rip), %xmm0
; X86-NEXT: retq
; ARM-NEXT: fmov d1, #3.0
; ARM-NEXT: fmul d0, d0, d1
; ARM-NEXT: ret
define double @float_constant_goes_second(double %x) {
  %r = fmul double 3.0, %x
  ret double %r
}

; CHECK-LABEL: funnel_shift_by_the_width:
; X86-NEXT: movl %esi, %eax
; X86-NEXT: retq
; ARM-NEXT: mov w0, w1
; ARM-NEXT: ret
define i32 @funnel_shift_by_the_width(i32 %x, i32 %y) {
  %r = call i32 @llvm.fshr.i32(i32 %x, i32 %y, i32 32)
  ret i32 %r
}

; CHECK-LABEL: funnel_amount_is_reduced:
; X86-NEXT: shrdl $5, %edi, %esi
; X86-NEXT: movl %esi, %eax
; X86-NEXT: retq
; ARM-NEXT: extr w0, w0, w1, #5
; ARM-NEXT: ret
define i32 @funnel_amount_is_reduced(i32 %x, i32 %y) {
  %r = call i32 @llvm.fshr.i32(i32 %x, i32 %y, i32 37)
  ret i32 %r
}

; CHECK-LABEL: bits_of_a_constant:
; X86-NEXT: movabsq $4607182418800017408, %rax
; X86-NEXT: retq
; ARM-NEXT: movz x0, #16368, lsl #48
; ARM-NEXT: ret
define i64 @bits_of_a_constant() {
  %r = bitcast double 1.0 to i64
  ret i64 %r
}

; CHECK-LABEL: cast_there_and_back:
; X86-NEXT: movq %rdi, %rax
; X86-NEXT: retq
; ARM-NEXT: ret
define i64 @cast_there_and_back(i64 %x) {
  %a = bitcast i64 %x to double
  %r = bitcast double %a to i64
  ret i64 %r
}

; CHECK-LABEL: float_is_stored_as_its_bits:
; X86-NEXT: movl $1065353216, (%rdi)
; X86-NEXT: retq
; ARM-NEXT: movz w8, #16256, lsl #16
; ARM-NEXT: str w8, [x0]
; ARM-NEXT: ret
define void @float_is_stored_as_its_bits(ptr %p) {
  store float 1.0, ptr %p
  ret void
}

@table = internal global [16 x i8] zeroinitializer
declare i32 @llvm.fshr.i32(i32, i32, i32)

; CHECK-LABEL: subtracted_negation:
; X86-NOT: neg
; X86: addl
; ARM-NEXT: add w0, w0, w1
define i32 @subtracted_negation(i32 %x, i32 %y) {
  %n = sub i32 0, %y
  %r = sub i32 %x, %n
  ret i32 %r
}
