; What is known of memory survives the writes that cannot touch it, and no others.
;
; RUN: CHECK -march=x86-64 -optimize-ir

declare void @unknown()
declare void @keep(ptr)
declare i32 @reader() memory(read)
declare i32 @pure(i32) memory(none) nounwind willreturn

; CHECK-LABEL: types_differ:
; CHECK: movl $3, %eax
define i32 @types_differ(ptr %p, ptr %q) {
  store i32 3, ptr %p, !tbaa !10
  store float 1.0, ptr %q, !tbaa !11
  %result = load i32, ptr %p, !tbaa !10
  ret i32 %result
}

; CHECK-LABEL: characters_alias_everything:
; CHECK: movl (%rdi), %eax
define i32 @characters_alias_everything(ptr %p, ptr %q) {
  store i32 3, ptr %p, !tbaa !10
  store i8 1, ptr %q, !tbaa !12
  %result = load i32, ptr %p, !tbaa !10
  ret i32 %result
}

; The second store may have given the memory another type.
; CHECK-LABEL: read_with_the_other_type:
; CHECK: movss (%rdi), %xmm0
define float @read_with_the_other_type(ptr %p, ptr %q) {
  store i32 3, ptr %p, !tbaa !10
  store float 1.0, ptr %q, !tbaa !11
  %result = load float, ptr %p, !tbaa !11
  ret float %result
}

; CHECK-LABEL: fields_differ:
; CHECK: movl $3, %eax
define i32 @fields_differ(ptr %p, ptr %q) {
  store i32 3, ptr %p, !tbaa !13
  store i32 4, ptr %q, !tbaa !14
  %result = load i32, ptr %p, !tbaa !13
  ret i32 %result
}

; CHECK-LABEL: field_may_be_any_int:
; CHECK: movl (%rdi), %eax
define i32 @field_may_be_any_int(ptr %p, ptr %q) {
  store i32 3, ptr %p, !tbaa !14
  store i32 4, ptr %q, !tbaa !10
  %result = load i32, ptr %p, !tbaa !14
  ret i32 %result
}

; CHECK-LABEL: equal_nodes_are_one_type:
; CHECK: movl (%rdi), %eax
define i32 @equal_nodes_are_one_type(ptr %p, ptr %q) {
  store i32 3, ptr %p, !tbaa !10
  store i32 4, ptr %q, !tbaa !15
  %result = load i32, ptr %p, !tbaa !10
  ret i32 %result
}

; CHECK-LABEL: scopes_differ:
; CHECK: movl $3, %eax
define i32 @scopes_differ(ptr %p, ptr %q) {
  store i32 3, ptr %p, !alias.scope !22
  store i32 4, ptr %q, !noalias !22
  %result = load i32, ptr %p, !alias.scope !22
  ret i32 %result
}

; CHECK-LABEL: noalias_is_private:
; CHECK: movl $3, %eax
define i32 @noalias_is_private(ptr noalias %p, ptr %q) {
  store i32 3, ptr %p
  store i32 4, ptr %q
  call void @unknown()
  %result = load i32, ptr %p
  ret i32 %result
}

; CHECK-LABEL: noalias_has_escaped:
; CHECK: unknown
; CHECK-NEXT: movl (%rbx), %eax
define i32 @noalias_has_escaped(ptr noalias %p) {
  call void @keep(ptr %p)
  store i32 3, ptr %p
  call void @unknown()
  %result = load i32, ptr %p
  ret i32 %result
}

; CHECK-LABEL: readonly_never_changes:
; CHECK: xorl %eax, %eax
define i32 @readonly_never_changes(ptr noalias readonly %p) {
  %before = load i32, ptr %p
  call void @keep(ptr %p)
  %after = load i32, ptr %p
  %result = sub i32 %before, %after
  ret i32 %result
}

; CHECK-LABEL: call_only_reads:
; CHECK: reader
; CHECK-NOT: pure
; CHECK: movl $3, %eax
define i32 @call_only_reads(ptr %p) {
  store i32 3, ptr %p
  call i32 @reader()
  call i32 @pure(i32 1)
  %result = load i32, ptr %p
  ret i32 %result
}

; CHECK-LABEL: store_is_overwritten:
; CHECK-NEXT: movl $4, (%rdi)
; CHECK-NEXT: retq
define void @store_is_overwritten(ptr %p) {
  store i32 3, ptr %p
  store i32 4, ptr %p
  ret void
}

; CHECK-LABEL: store_may_be_read:
; CHECK-NEXT: movl $3, (%rdi)
define i32 @store_may_be_read(ptr %p, ptr %q) {
  store i32 3, ptr %p
  %result = load i32, ptr %q
  store i32 4, ptr %p
  ret i32 %result
}

; CHECK-LABEL: array_is_never_read:
; CHECK-NEXT: retq
define void @array_is_never_read(i64 %index) {
  %array = alloca [64 x i32]
  %element = getelementptr i32, ptr %array, i64 %index
  store i32 3, ptr %element
  ret void
}

; CHECK-LABEL: copy_skips_a_temporary:
; CHECK-NOT: (%rsp)
; CHECK: memcpy
; CHECK-NOT: memcpy
define void @copy_skips_a_temporary(ptr noalias %to, ptr %from) {
  %temporary = alloca [4000 x i8]
  call void @llvm.memcpy(ptr %temporary, ptr %from, i64 4000, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %temporary, i64 4000, i1 false)
  ret void
}

; CHECK-LABEL: end:
define void @end() {
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!5 = !{!"int", !1, i64 0}
!10 = !{!2, !2, i64 0}
!11 = !{!3, !3, i64 0}
!12 = !{!1, !1, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!15 = !{!5, !5, i64 0}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = !{!21}
