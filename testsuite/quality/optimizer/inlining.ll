; Which calls are inlined, and which definitions then go.
;
; RUN: CHECK -march=x86-64 -optimize-ir -debug-only=inline

; CHECK-DAG: @twice in @folds ({{.*}}): inlined
; CHECK-DAG: @replaceable is never inlined: another definition may replace it
; CHECK-DAG: @kept_apart is never inlined: it is noinline
; CHECK-DAG: @needs_avx in @keeps_calls ({{.*}}): it needs other features
; CHECK-NOT: {{^}}twice:

define internal i32 @twice(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}

define linkonce_odr i32 @is_known(i32 %x) {
  %is_constant = call i1 @llvm.is.constant.i32(i32 %x)
  %result = zext i1 %is_constant to i32
  ret i32 %result
}

define available_externally i32 @elsewhere() {
  ret i32 20
}

; CHECK-NOT: {{^}}is_known:
; CHECK-LABEL: {{^}}folds:
; CHECK-NEXT: movl $41, %eax
; CHECK-NEXT: ret
define i32 @folds() {
  %twenty = call i32 @elsewhere()
  %forty = call i32 @twice(i32 %twenty)
  %one = call i32 @is_known(i32 %forty)
  %result = add i32 %forty, %one
  ret i32 %result
}

define weak void @replaceable() {
  ret void
}

define void @kept_apart() noinline {
  fence seq_cst
  ret void
}

define void @needs_avx() "target-features"="+avx" {
  fence seq_cst
  ret void
}

; CHECK-LABEL: {{^}}keeps_calls:
; CHECK: replaceable
; CHECK: kept_apart
; CHECK: needs_avx
define void @keeps_calls() {
  call void @replaceable()
  call void @kept_apart()
  call void @needs_avx()
  ret void
}

; CHECK-LABEL: {{^}}needs_no_pad:
; CHECK-NOT: _Unwind_Resume
define void @needs_no_pad() personality ptr @__gxx_personality_v0 {
  invoke void @kept_apart() to label %exit unwind label %pad
exit:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

; CHECK: {{^}}listed:
@llvm.compiler.used = appending global [1 x ptr] [ptr @listed]
define internal void @listed() {
  ret void
}

declare i32 @__gxx_personality_v0(...)
