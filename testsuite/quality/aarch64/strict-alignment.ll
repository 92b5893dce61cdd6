; No access is wider than its alignment.
;
; RUN: CHECK -march=aarch64 -mattr=+strict-align

; CHECK-LABEL: load_is_split:
; CHECK-COUNT-2: ldrh
; CHECK-NOT: ldr
define i32 @load_is_split(ptr %p) {
  %r = load i32, ptr %p, align 2
  ret i32 %r
}

; CHECK-LABEL: bytes_stay_apart:
; CHECK-COUNT-2: strb wzr
define void @bytes_stay_apart(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %p
  store i8 0, ptr %q
  ret void
}

; CHECK-LABEL: aligned_bytes_are_merged:
; CHECK-NEXT: strh wzr, [x0]
; CHECK-NEXT: ret
define void @aligned_bytes_are_merged(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %p, align 2
  store i8 0, ptr %q
  ret void
}

; CHECK-LABEL: copy_goes_by_its_alignment:
; CHECK-NEXT: ldp w{{[0-9]+}}, w{{[0-9]+}}, [x1, #0]
; CHECK-NEXT: stp w{{[0-9]+}}, w{{[0-9]+}}, [x0, #0]
define void @copy_goes_by_its_alignment(ptr %to, ptr %from) {
  call void @llvm.memcpy(ptr align 4 %to, ptr align 4 %from, i64 8, i1 false)
  ret void
}
