; Arrays of structures, which NEON takes apart and puts together as it loads and stores.
;
; RUN: ARM -march=aarch64

; CHECK-LABEL: three_fields:
; ARM-NEXT: ld3 { v0.4s, v1.4s, v2.4s }, [x0]
; ARM-NEXT: add v0.4s, v0.4s, v2.4s
; ARM-NEXT: ret
define <4 x i32> @three_fields(ptr %p) {
  %v = load <12 x i32>, ptr %p
  %a = shufflevector <12 x i32> %v, <12 x i32> poison, <4 x i32> <i32 0, i32 3, i32 6, i32 9>
  %b = shufflevector <12 x i32> %v, <12 x i32> poison, <4 x i32> <i32 2, i32 5, i32 8, i32 11>
  %r = add <4 x i32> %a, %b
  ret <4 x i32> %r
}

; CHECK-LABEL: stored_fields:
; ARM-NEXT: mov v2.16b, v0.16b
; ARM-NEXT: st3 { v0.4s, v1.4s, v2.4s }, [x0]
; ARM-NEXT: ret
define void @stored_fields(ptr %p, <4 x i32> %a, <4 x i32> %b) {
  %v = shufflevector <4 x i32> %a, <4 x i32> %b, <12 x i32> <i32 0, i32 4, i32 0, i32 1, i32 5, i32 1, i32 2, i32 6, i32 2, i32 3, i32 7, i32 3>
  store <12 x i32> %v, ptr %p
  ret void
}
