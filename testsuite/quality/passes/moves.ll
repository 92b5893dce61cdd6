; Moves, reloads and jumps that are not needed.
;
; RUN: X86 -march=x86-64 -relocation-model=pic
; RUN: ARM -march=aarch64 -relocation-model=pic

declare void @use(i64)

; The argument is still in its register on both ways to the first call.
; CHECK-LABEL: argument_passed_on_after_a_join:
; X86-NEXT: pushq %rbx
; X86-NEXT: movq %rdi, %rbx
; X86-NEXT: testl %esi, %esi
; X86-NEXT: je {{.*}}
; X86-NEXT: movl $1, (%rdx)
; X86-NEXT: {{.*}}:
; X86-NEXT: callq use@PLT
; X86-NEXT: movq %rbx, %rax
; X86-NEXT: popq %rbx
; X86-NEXT: retq
; ARM-NEXT: stp x30, x19, [sp, #-16]!
; ARM-NEXT: mov x19, x0
; ARM-NEXT: cbz w1, {{.*}}
; ARM-NEXT: movz w8, #1
; ARM-NEXT: str w8, [x2]
; ARM-NEXT: {{.*}}:
; ARM-NEXT: bl use
; ARM-NEXT: mov x0, x19
; ARM-NEXT: ldp x30, x19, [sp], #16
; ARM-NEXT: ret
define i64 @argument_passed_on_after_a_join(i64 %a, i1 zeroext %c, ptr %p) {
  br i1 %c, label %set, label %join
set:
  store i32 1, ptr %p
  br label %join
join:
  call void @use(i64 %a)
  ret i64 %a
}

; CHECK-LABEL: stack_parameter_is_not_spilled:
; X86: call
; X86-NEXT: movq {{[0-9]+}}(%rsp), %rax
; ARM: bl use
; ARM-NEXT: ldr x0, [sp,
define i64 @stack_parameter_is_not_spilled([8 x i64] %first, i64 %last) {
  call void @use(i64 0)
  ret i64 %last
}

; CHECK-LABEL: lone_return_is_copied:
; X86-NEXT: cmpl $1, %edi
; X86-NEXT: je {{.*}}
; X86-NEXT: cmpl $9, %edi
; X86-NEXT: je {{.*}}
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: movl $5, (%rsi)
; X86-NEXT: retq
; X86-NEXT: {{.*}}:
; X86-NEXT: movw $6, (%rsi)
; X86-NEXT: retq
define void @lone_return_is_copied(i32 %a, ptr %p) {
  switch i32 %a, label %exit [ i32 1, label %one
                               i32 9, label %two ], !prof !0
one:
  store i32 5, ptr %p
  br label %exit
two:
  store i16 6, ptr %p
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: computed_goto_loads_its_target:
; X86: jmpq *(%rsi,%{{.*}},8)
; X86: jmpq *(%rsi,%{{.*}},8)
define i32 @computed_goto_loads_its_target(ptr %code, ptr %table) {
entry:
  %first = load i64, ptr %code
  %first.slot = getelementptr ptr, ptr %table, i64 %first
  %first.target = load ptr, ptr %first.slot
  br label %dispatch
step:
  %next = getelementptr i8, ptr %p, i64 8
  %op = load i64, ptr %next
  %slot = getelementptr ptr, ptr %table, i64 %op
  %later.target = load ptr, ptr %slot
  br label %dispatch
dispatch:
  %p = phi ptr [ %code, %entry ], [ %next, %step ]
  %target = phi ptr [ %first.target, %entry ], [ %later.target, %step ]
  indirectbr ptr %target, [label %step, label %exit]
exit:
  ret i32 0
}

@labels = constant [2 x ptr] [ptr blockaddress(@computed_goto_loads_its_target, %step),
                              ptr blockaddress(@computed_goto_loads_its_target, %exit)]

; CHECK-LABEL: crowded_loads_wait:
; CHECK-NOT: sp
; CHECK: ret
define i64 @crowded_loads_wait(ptr %p, i64 %x) {
  %p0 = getelementptr i8, ptr %p, i64 0
  %v0 = load i64, ptr %p0
  %p1 = getelementptr i8, ptr %p, i64 8
  %v1 = load i64, ptr %p1
  %p2 = getelementptr i8, ptr %p, i64 16
  %v2 = load i64, ptr %p2
  %p3 = getelementptr i8, ptr %p, i64 24
  %v3 = load i64, ptr %p3
  %p4 = getelementptr i8, ptr %p, i64 32
  %v4 = load i64, ptr %p4
  %p5 = getelementptr i8, ptr %p, i64 40
  %v5 = load i64, ptr %p5
  %p6 = getelementptr i8, ptr %p, i64 48
  %v6 = load i64, ptr %p6
  %p7 = getelementptr i8, ptr %p, i64 56
  %v7 = load i64, ptr %p7
  %p8 = getelementptr i8, ptr %p, i64 64
  %v8 = load i64, ptr %p8
  %p9 = getelementptr i8, ptr %p, i64 72
  %v9 = load i64, ptr %p9
  %p10 = getelementptr i8, ptr %p, i64 80
  %v10 = load i64, ptr %p10
  %p11 = getelementptr i8, ptr %p, i64 88
  %v11 = load i64, ptr %p11
  %p12 = getelementptr i8, ptr %p, i64 96
  %v12 = load i64, ptr %p12
  %p13 = getelementptr i8, ptr %p, i64 104
  %v13 = load i64, ptr %p13
  %p14 = getelementptr i8, ptr %p, i64 112
  %v14 = load i64, ptr %p14
  %p15 = getelementptr i8, ptr %p, i64 120
  %v15 = load i64, ptr %p15
  %p16 = getelementptr i8, ptr %p, i64 128
  %v16 = load i64, ptr %p16
  %p17 = getelementptr i8, ptr %p, i64 136
  %v17 = load i64, ptr %p17
  %p18 = getelementptr i8, ptr %p, i64 144
  %v18 = load i64, ptr %p18
  %p19 = getelementptr i8, ptr %p, i64 152
  %v19 = load i64, ptr %p19
  %p20 = getelementptr i8, ptr %p, i64 160
  %v20 = load i64, ptr %p20
  %p21 = getelementptr i8, ptr %p, i64 168
  %v21 = load i64, ptr %p21
  %p22 = getelementptr i8, ptr %p, i64 176
  %v22 = load i64, ptr %p22
  %p23 = getelementptr i8, ptr %p, i64 184
  %v23 = load i64, ptr %p23
  %p24 = getelementptr i8, ptr %p, i64 192
  %v24 = load i64, ptr %p24
  %p25 = getelementptr i8, ptr %p, i64 200
  %v25 = load i64, ptr %p25
  %p26 = getelementptr i8, ptr %p, i64 208
  %v26 = load i64, ptr %p26
  %p27 = getelementptr i8, ptr %p, i64 216
  %v27 = load i64, ptr %p27
  %p28 = getelementptr i8, ptr %p, i64 224
  %v28 = load i64, ptr %p28
  %p29 = getelementptr i8, ptr %p, i64 232
  %v29 = load i64, ptr %p29
  %p30 = getelementptr i8, ptr %p, i64 240
  %v30 = load i64, ptr %p30
  %p31 = getelementptr i8, ptr %p, i64 248
  %v31 = load i64, ptr %p31
  %s0 = call i64 @llvm.bswap(i64 %v0)
  %t0 = xor i64 %s0, %x
  %s1 = call i64 @llvm.bswap(i64 %v1)
  %t1 = xor i64 %s1, %t0
  %s2 = call i64 @llvm.bswap(i64 %v2)
  %t2 = xor i64 %s2, %t1
  %s3 = call i64 @llvm.bswap(i64 %v3)
  %t3 = xor i64 %s3, %t2
  %s4 = call i64 @llvm.bswap(i64 %v4)
  %t4 = xor i64 %s4, %t3
  %s5 = call i64 @llvm.bswap(i64 %v5)
  %t5 = xor i64 %s5, %t4
  %s6 = call i64 @llvm.bswap(i64 %v6)
  %t6 = xor i64 %s6, %t5
  %s7 = call i64 @llvm.bswap(i64 %v7)
  %t7 = xor i64 %s7, %t6
  %s8 = call i64 @llvm.bswap(i64 %v8)
  %t8 = xor i64 %s8, %t7
  %s9 = call i64 @llvm.bswap(i64 %v9)
  %t9 = xor i64 %s9, %t8
  %s10 = call i64 @llvm.bswap(i64 %v10)
  %t10 = xor i64 %s10, %t9
  %s11 = call i64 @llvm.bswap(i64 %v11)
  %t11 = xor i64 %s11, %t10
  %s12 = call i64 @llvm.bswap(i64 %v12)
  %t12 = xor i64 %s12, %t11
  %s13 = call i64 @llvm.bswap(i64 %v13)
  %t13 = xor i64 %s13, %t12
  %s14 = call i64 @llvm.bswap(i64 %v14)
  %t14 = xor i64 %s14, %t13
  %s15 = call i64 @llvm.bswap(i64 %v15)
  %t15 = xor i64 %s15, %t14
  %s16 = call i64 @llvm.bswap(i64 %v16)
  %t16 = xor i64 %s16, %t15
  %s17 = call i64 @llvm.bswap(i64 %v17)
  %t17 = xor i64 %s17, %t16
  %s18 = call i64 @llvm.bswap(i64 %v18)
  %t18 = xor i64 %s18, %t17
  %s19 = call i64 @llvm.bswap(i64 %v19)
  %t19 = xor i64 %s19, %t18
  %s20 = call i64 @llvm.bswap(i64 %v20)
  %t20 = xor i64 %s20, %t19
  %s21 = call i64 @llvm.bswap(i64 %v21)
  %t21 = xor i64 %s21, %t20
  %s22 = call i64 @llvm.bswap(i64 %v22)
  %t22 = xor i64 %s22, %t21
  %s23 = call i64 @llvm.bswap(i64 %v23)
  %t23 = xor i64 %s23, %t22
  %s24 = call i64 @llvm.bswap(i64 %v24)
  %t24 = xor i64 %s24, %t23
  %s25 = call i64 @llvm.bswap(i64 %v25)
  %t25 = xor i64 %s25, %t24
  %s26 = call i64 @llvm.bswap(i64 %v26)
  %t26 = xor i64 %s26, %t25
  %s27 = call i64 @llvm.bswap(i64 %v27)
  %t27 = xor i64 %s27, %t26
  %s28 = call i64 @llvm.bswap(i64 %v28)
  %t28 = xor i64 %s28, %t27
  %s29 = call i64 @llvm.bswap(i64 %v29)
  %t29 = xor i64 %s29, %t28
  %s30 = call i64 @llvm.bswap(i64 %v30)
  %t30 = xor i64 %s30, %t29
  %s31 = call i64 @llvm.bswap(i64 %v31)
  %t31 = xor i64 %s31, %t30
  ret i64 %t31
}

!0 = !{!"branch_weights", i32 100, i32 1, i32 1}
