; What the one walk of -O0 absorbs, and the copies that it avoids.
;
; RUN: X86 -march=x86-64 -O0 -relocation-model=pic
; RUN: ARM -march=aarch64 -O0 -relocation-model=pic -mattr=+strict-align

declare i32 @callee(i32, ptr)

; CHECK-LABEL: numbers_of_one_class:
; X86-NEXT: addq $1, %rdi
; X86-NEXT: addq $4093, %rsi
; X86-NEXT: xorq %rsi, %rdi
; ARM-NEXT: add [[C:x[0-9]+]], x0, #1
; ARM-NEXT: add [[D:x[0-9]+]], x1, #4093
; ARM-NEXT: eor x0, [[C]], [[D]]
; CHECK-NOT: sp
; CHECK: ret
define i64 @numbers_of_one_class(i64 %a, i64 %b) {
  %c = add i64 %a, 1
  %d = add i64 %b, 4093
  %e = xor i64 %c, %d
  ret i64 %e
}

; CHECK-LABEL: number_of_the_next_class:
; X86-NEXT: addq $4097, %rdi
; ARM-NEXT: movz w[[N:[0-9]+]], #4097
; ARM-NEXT: add {{x[0-9]+}}, x0, x[[N]]
define i64 @number_of_the_next_class(i64 %a) {
  %c = add i64 %a, 4097
  ret i64 %c
}

; CHECK-LABEL: offset_in_the_address:
; X86-NEXT: movq 24(%rdi), %rax
; ARM-NEXT: ldr {{x[0-9]+}}, [x0, #24]
define i64 @offset_in_the_address(ptr %p) {
  %field = getelementptr i8, ptr %p, i64 24
  %value = load i64, ptr %field
  ret i64 %value
}

; Each byte has an offset of its own here.
; CHECK-LABEL: access_in_parts:
; ARM-DAG: ldrb {{w[0-9]+}}, [x0, #6]
; ARM-DAG: ldrb {{w[0-9]+}}, [x0, #7]
define i16 @access_in_parts(ptr %p) {
  %field = getelementptr i8, ptr %p, i64 6
  %value = load i16, ptr %field, align 1
  ret i16 %value
}

; CHECK-LABEL: arguments_made_in_place:
; X86: movl $0, (%rsp)
; X86-NEXT: movl (%rsp), %edi
; X86-NEXT: leaq (%rsp), %rsi
; X86-NEXT: callq callee@PLT
; ARM: str wzr, [sp, #16]
; ARM-NEXT: ldr w0, [sp, #16]
; ARM-NEXT: add x1, sp, #16
; ARM-NEXT: bl callee
define i32 @arguments_made_in_place() {
  %x = alloca i32
  store i32 0, ptr %x
  %value = load i32, ptr %x
  %result = call i32 @callee(i32 %value, ptr %x)
  ret i32 %result
}

; CHECK-LABEL: branch_on_the_flags:
; X86-NEXT: cmpl $10, %edi
; X86-NEXT: jge
; ARM-NEXT: cmp w0, #10
; ARM-NEXT: b.ge
define i32 @branch_on_the_flags(i32 %a) {
  %is_small = icmp slt i32 %a, 10
  br i1 %is_small, label %small, label %large
small:
  ret i32 1
large:
  ret i32 2
}

; The walk takes a function whose stack moves. The general passes would spill %old where it is made.
; CHECK-LABEL: dynamic_stack:
; X86: andq $-16
; X86: movq %rax, -16(%rbp)
; X86-NEXT: callq
; ARM: mov sp, x9
; ARM: str x8, [x29, #16]
; ARM-NEXT: bl callee
define i32 @dynamic_stack(i64 %count) {
  %old = call ptr @llvm.stacksave()
  %items = alloca i8, i64 %count
  %result = call i32 @callee(i32 0, ptr %items)
  call void @llvm.stackrestore(ptr %old)
  ret i32 %result
}
