; Rewrites of finished code.
;
; RUN: CHECK -march=aarch64

; CHECK-LABEL: paired_loads:
; CHECK-NEXT: ldp x8, x9, [x0, #0]
; CHECK-NEXT: add x0, x8, x9
; CHECK-NEXT: ret
define i64 @paired_loads(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %q
  %r = add i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: paired_stores:
; CHECK-NEXT: stp d0, d1, [x0, #0]
; CHECK-NEXT: ret
define void @paired_stores(ptr %p, double %x, double %y) {
  %q = getelementptr i8, ptr %p, i64 8
  store double %y, ptr %q
  store double %x, ptr %p
  ret void
}

; CHECK-LABEL: pair_passes_another_store:
; CHECK-NEXT: stp x1, x1, [x0, #0]
; CHECK-NEXT: str w2, [x0, #32]
; CHECK-NEXT: ret
define void @pair_passes_another_store(ptr %p, i64 %x, i32 %y) {
  %q = getelementptr i8, ptr %p, i64 8
  %o = getelementptr i8, ptr %p, i64 32
  store i64 %x, ptr %p
  store i32 %y, ptr %o
  store i64 %x, ptr %q
  ret void
}

; CHECK-LABEL: unknown_store_keeps_loads_apart:
; CHECK-NEXT: ldr x8, [x0]
; CHECK-NEXT: str xzr, [x1]
; CHECK-NEXT: ldr x9, [x0, #8]
; CHECK-NEXT: add x0, x8, x9
; CHECK-NEXT: ret
define i64 @unknown_store_keeps_loads_apart(ptr %p, ptr %o) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  store i64 0, ptr %o
  %b = load i64, ptr %q
  %r = add i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: zeros_of_two_types:
; CHECK-NEXT: strh wzr, [x0]
; CHECK-NEXT: ldrb w8, [x0, #2]
; CHECK-NEXT: strb w8, [x0, #2]
; CHECK-NEXT: ret
define void @zeros_of_two_types(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %o = getelementptr i8, ptr %p, i64 2
  store i8 0, ptr %p
  %a = load i8, ptr %o
  store i8 0, ptr %q
  store i8 %a, ptr %o
  ret void
}

; CHECK-LABEL: step_after_access:
; CHECK-NEXT: str w1, [x0], #4
; CHECK-NEXT: ret
define ptr @step_after_access(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = getelementptr i8, ptr %p, i64 4
  ret ptr %r
}

; CHECK-LABEL: difference_sets_the_flags:
; CHECK-NEXT: subs w8, w0, w1
; CHECK-NEXT: csel w0, w8, wzr, hi
; CHECK-NEXT: ret
define i32 @difference_sets_the_flags(i32 %x, i32 %y) {
  %a = sub i32 %x, %y
  %c = icmp ugt i32 %x, %y
  %r = select i1 %c, i32 %a, i32 0
  ret i32 %r
}

; CHECK-LABEL: result_sets_the_flags:
; CHECK-NEXT: adds w8, w0, w1
; CHECK-NEXT: csel w0, w1, w8, eq
; CHECK-NEXT: ret
define i32 @result_sets_the_flags(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %c = icmp eq i32 %a, 0
  %r = select i1 %c, i32 %y, i32 %a
  ret i32 %r
}

; CHECK-LABEL: compare_stays_for_an_ordering:
; CHECK-NEXT: add w8, w0, w1
; CHECK-NEXT: cmp w8, #0
; CHECK-NEXT: csel w0, w1, w8, gt
; CHECK-NEXT: ret
define i32 @compare_stays_for_an_ordering(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %c = icmp sgt i32 %a, 0
  %r = select i1 %c, i32 %y, i32 %a
  ret i32 %r
}
