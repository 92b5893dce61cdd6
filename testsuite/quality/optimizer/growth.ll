; A call may grow by more where it is likely to run often.
;
; RUN: CHECK -march=x86-64 -optimize-ir -debug-only=inline

; CHECK-DAG: @middling in @once ({{.*}}): it is too large
; CHECK-DAG: @middling in @repeats ({{.*}}): inlined
; CHECK-DAG: @middling in @profiled ({{.*}}): inlined

declare void @unknown()
declare i1 @goes_on()

define void @middling() !section_prefix !0 {
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  call void @unknown()
  ret void
}

define void @once() {
  call void @middling()
  ret void
}

define void @repeats() {
entry:
  br label %loop
loop:
  call void @middling()
  %again = call i1 @goes_on()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @profiled() !section_prefix !0 {
  call void @middling()
  ret void
}

!0 = !{!"section_prefix", !"hot"}
