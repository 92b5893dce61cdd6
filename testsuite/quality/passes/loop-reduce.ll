; Strength reduction, seen in the IR that it leaves and in the code.
;
; RUN: IR -march=aarch64 -print-after=loop-reduce -filetype=null
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64

; CHECK-LABEL: pointers_step_and_trips_count_down{{:|$}}
; IR: b1({{v[0-9]+: i64, v[0-9]+: i64, v[0-9]+: i64}}
; IR: Branch
; X86: addq $24,
; X86-NEXT: decq
; X86-NEXT: jne
; ARM: ldr w8, [x0], #24
; ARM-NEXT: str w8, [x1], #24
; ARM-NEXT: sub x2, x2, #1
; ARM-NEXT: cbnz x2,
define void @pointers_step_and_trips_count_down(ptr %from, ptr %to, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr [24 x i8], ptr %from, i64 %i
  %target = getelementptr [24 x i8], ptr %to, i64 %i
  %value = load i32, ptr %source
  store i32 %value, ptr %target
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
