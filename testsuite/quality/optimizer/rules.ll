; The rules of `early.rules` whose effect shows best in the IR.
;
; RUN: CHECK -march=x86-64 -optimize-ir -print-after=early-cse

; CHECK-LABEL: function @difference_saturates
; CHECK: USubSat
define i32 @difference_saturates(i32 %x, i32 %y) {
  %fits = icmp uge i32 %x, %y
  %difference = sub i32 %x, %y
  %result = select i1 %fits, i32 %difference, i32 0
  ret i32 %result
}

; CHECK-LABEL: function @extensions_join
; CHECK-NOT: Trunc
; CHECK: i32 = ZExt v0
define i32 @extensions_join(i8 %x) {
  %half = zext i8 %x to i16
  %wide = zext i16 %half to i64
  %result = trunc i64 %wide to i32
  ret i32 %result
}

; CHECK-LABEL: function @compare_is_inverted
; CHECK: ICmp v0, v1 sge
define i1 @compare_is_inverted(i32 %x, i32 %y) {
  %is_less = icmp slt i32 %x, %y
  %result = xor i1 %is_less, true
  ret i1 %result
}

; CHECK-LABEL: function @constant_moves_across
; CHECK: ICmp v0, i32 4 eq
define i1 @constant_moves_across(i32 %x) {
  %sum = add i32 %x, 3
  %result = icmp eq i32 %sum, 7
  ret i1 %result
}

; CHECK-LABEL: function @bit_is_tested_against_zero
; CHECK: ICmp {{.*}}, i32 0 ne
define i1 @bit_is_tested_against_zero(i32 %x) {
  %bit = and i32 %x, 8
  %result = icmp eq i32 %bit, 8
  ret i1 %result
}
