; The kernel's code model, and its guards against speculation.
;
; RUN: PLAIN -march=x86-64 -code-model=kernel
; RUN: GUARDED -march=x86-64 -code-model=kernel -mattr=+retpoline,+retpoline-external-thunk,+harden-sls-ret

@array = external global [100 x i32]

; CHECK-LABEL: address_is_a_number:
; CHECK-NEXT: movq $array, %rax
; CHECK-NEXT: retq
; GUARDED-NEXT: int3
define ptr @address_is_a_number() {
  ret ptr @array
}

; CHECK-LABEL: array_is_a_displacement:
; CHECK-NEXT: movl array(,%rdi,4), %eax
define i32 @array_is_a_displacement(i64 %i) {
  %p = getelementptr i32, ptr @array, i64 %i
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: call_through_memory:
; PLAIN: callq *(%rdi)
; GUARDED: movq (%rdi), %r11
; GUARDED-NEXT: callq __x86_indirect_thunk_r11
define void @call_through_memory(ptr %p) {
  %f = load ptr, ptr %p
  call void %f()
  ret void
}

declare void @use(i32)

; CHECK-LABEL: table_holds_addresses:
; PLAIN: jmpq *.LJT{{.*}}(,%r{{..}},8)
; GUARDED-NOT: jmpq
define void @table_holds_addresses(i32 %n) {
  switch i32 %n, label %done [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d ]
a:
  call void @use(i32 7)
  br label %b
b:
  call void @use(i32 8)
  br label %c
c:
  call void @use(i32 9)
  br label %d
d:
  call void @use(i32 5)
  br label %done
done:
  ret void
}

; CHECK-LABEL: last_bits_are_not_tested:
; CHECK: bt
; CHECK-NOT: bt
define i32 @last_bits_are_not_tested(i32 %n) {
  switch i32 %n, label %never [
    i32 1, label %a  i32 2, label %a  i32 5, label %a  i32 7, label %a
    i32 3, label %b  i32 4, label %b  i32 6, label %b
  ]
a:
  call void @use(i32 1)
  ret i32 1
b:
  ret i32 2
never:
  unreachable
}
