; Values of `x86_fp80` stay on the x87 stack.
;
; RUN: CHECK -march=x86-64

; CHECK-LABEL: chain:
; CHECK-NEXT: fldt (%rdi)
; CHECK-NEXT: fldt (%rsi)
; CHECK-NEXT: fadd %st(1), %st
; CHECK-NEXT: fmul %st(0), %st
; CHECK-NEXT: fdivp %st, %st(1)
; CHECK-NEXT: fsqrt
; CHECK-NEXT: fchs
; CHECK-NEXT: fstpt (%rdx)
; CHECK-NEXT: retq
define void @chain(ptr %p, ptr %q, ptr %out) {
  %a = load x86_fp80, ptr %p
  %b = load x86_fp80, ptr %q
  %sum = fadd x86_fp80 %a, %b
  %square = fmul x86_fp80 %sum, %sum
  %quotient = fdiv x86_fp80 %square, %a
  %root = call x86_fp80 @llvm.sqrt.f80(x86_fp80 %quotient)
  %negated = fneg x86_fp80 %root
  store x86_fp80 %negated, ptr %out
  ret void
}

; CHECK-LABEL: constants:
; CHECK-NEXT: fldt (%rdi)
; CHECK-NEXT: fabs
; CHECK-NEXT: fld1
; CHECK-NEXT: faddp %st, %st(1)
; CHECK-NEXT: fldz
; CHECK-NEXT: fsubp %st, %st(1)
; CHECK-NEXT: retq
define x86_fp80 @constants(ptr %p) {
  %a = load x86_fp80, ptr %p
  %magnitude = call x86_fp80 @llvm.fabs.f80(x86_fp80 %a)
  %more = fadd x86_fp80 %magnitude, 0xK3FFF8000000000000000
  %r = fsub x86_fp80 0xK00000000000000000000, %more
  ret x86_fp80 %r
}

; CHECK-LABEL: conversions_in_memory:
; CHECK-NEXT: fldl (%rdi)
; CHECK-NEXT: fildl (%rsi)
; CHECK-NEXT: fmulp %st, %st(1)
; CHECK-NEXT: fstps (%rdx)
; CHECK-NEXT: retq
define void @conversions_in_memory(ptr %p, ptr %q, ptr %out) {
  %double = load double, ptr %p
  %a = fpext double %double to x86_fp80
  %integer = load i32, ptr %q
  %b = sitofp i32 %integer to x86_fp80
  %product = fmul x86_fp80 %a, %b
  %r = fptrunc x86_fp80 %product to float
  store float %r, ptr %out
  ret void
}

; CHECK-LABEL: conditional_move:
; CHECK-NOT: xmm
; CHECK: fucomi
; CHECK-NOT: j
; CHECK: fcmov
; CHECK-NOT: xmm
; CHECK: retq
define x86_fp80 @conditional_move(x86_fp80 %a, x86_fp80 %b) {
  %less = fcmp olt x86_fp80 %a, %b
  %r = select i1 %less, x86_fp80 %a, x86_fp80 %b
  ret x86_fp80 %r
}

; CHECK-LABEL: sum_in_a_loop:
; CHECK: fldz
; CHECK: [[LOOP:.LBB[0-9_]+]]:
; CHECK-NEXT: fldl
; CHECK-NEXT: faddp %st, %st(1)
; CHECK-NOT: {{^[[:space:]]f}}
; CHECK: jne [[LOOP]]
; CHECK-NEXT: retq
define x86_fp80 @sum_in_a_loop(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi x86_fp80 [ 0xK00000000000000000000, %entry ], [ %more, %loop ]
  %address = getelementptr double, ptr %p, i64 %i
  %double = load double, ptr %address
  %term = fpext double %double to x86_fp80
  %more = fadd x86_fp80 %sum, %term
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret x86_fp80 %more
}

declare x86_fp80 @source()

; A call needs an empty stack, and its result is popped even if nothing uses it.
; CHECK-LABEL: across_calls:
; CHECK: callq source
; CHECK-NEXT: fstpt [[SLOT:[0-9]*\(%rsp\)]]
; CHECK-NEXT: callq source
; CHECK-NEXT: fstp %st(0)
; CHECK-NEXT: callq source
; CHECK-NEXT: fldt [[SLOT]]
; CHECK-NEXT: faddp %st, %st(1)
define x86_fp80 @across_calls() {
  %a = call x86_fp80 @source()
  %unused = call x86_fp80 @source()
  %b = call x86_fp80 @source()
  %r = fadd x86_fp80 %a, %b
  ret x86_fp80 %r
}

; CHECK-LABEL: operand_of_assembly:
; CHECK-NEXT: fldt (%rdi)
; CHECK-NOT: fld
; CHECK: fsin
; CHECK-NOT: fst
; CHECK: fmul %st(0), %st
define x86_fp80 @operand_of_assembly(ptr %p) {
  %a = load x86_fp80, ptr %p
  %sine = call x86_fp80 asm "fsin", "={st},0"(x86_fp80 %a)
  %r = fmul x86_fp80 %sine, %sine
  ret x86_fp80 %r
}

; CHECK-LABEL: across_emms:
; CHECK: fstpt [[SLOT:-?[0-9]*\(%rsp\)]]
; CHECK-NEXT: emms
; CHECK-NEXT: fldt [[SLOT]]
define x86_fp80 @across_emms(ptr %p) {
  %a = load volatile x86_fp80, ptr %p
  call void @llvm.x86.mmx.emms()
  ret x86_fp80 %a
}
