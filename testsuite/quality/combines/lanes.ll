; Operations that only move lanes. x86-64 makes shuffles of most insertions before these combines can see them.
;
; RUN: ARM -march=aarch64

; CHECK-LABEL: lane_of_a_constant:
; ARM-NEXT: movz w0, #3
; ARM-NEXT: ret
define i32 @lane_of_a_constant() {
  %r = extractelement <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 2
  ret i32 %r
}

; CHECK-LABEL: lane_of_equal_constants:
; ARM-NEXT: movz w0, #9
; ARM-NEXT: ret
define i32 @lane_of_equal_constants() {
  %r = extractelement <4 x i32> splat (i32 9), i32 2
  ret i32 %r
}

; CHECK-LABEL: lane_that_was_inserted:
; ARM-NEXT: ret
define i32 @lane_that_was_inserted(<4 x i32> %v, i32 %x) {
  %a = insertelement <4 x i32> %v, i32 %x, i32 2
  %r = extractelement <4 x i32> %a, i32 2
  ret i32 %r
}

; CHECK-LABEL: lane_of_a_splat:
; ARM-NEXT: ret
define i32 @lane_of_a_splat(i32 %x) {
  %a = insertelement <4 x i32> poison, i32 %x, i32 0
  %b = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> zeroinitializer
  %r = extractelement <4 x i32> %b, i32 3
  ret i32 %r
}

; CHECK-LABEL: lane_goes_back_to_its_place:
; ARM-NEXT: ret
define <4 x i32> @lane_goes_back_to_its_place(<4 x i32> %v) {
  %a = extractelement <4 x i32> %v, i32 2
  %r = insertelement <4 x i32> poison, i32 %a, i32 2
  ret <4 x i32> %r
}

; CHECK-LABEL: undefined_lane_is_not_inserted:
; ARM-NEXT: ret
define <4 x i32> @undefined_lane_is_not_inserted(<4 x i32> %v) {
  %r = insertelement <4 x i32> %v, i32 poison, i32 1
  ret <4 x i32> %r
}

; CHECK-LABEL: taken_apart_and_rebuilt:
; ARM-NEXT: ret
define <2 x i64> @taken_apart_and_rebuilt(<2 x i64> %v) {
  %a = extractelement <2 x i64> %v, i32 0
  %b = extractelement <2 x i64> %v, i32 1
  %c = insertelement <2 x i64> zeroinitializer, i64 %a, i32 0
  %r = insertelement <2 x i64> %c, i64 %b, i32 1
  ret <2 x i64> %r
}

; CHECK-LABEL: equal_lanes_are_a_splat:
; ARM-NEXT: dup v0.2d, x0
; ARM-NEXT: ret
define <2 x i64> @equal_lanes_are_a_splat(i64 %x) {
  %a = insertelement <2 x i64> poison, i64 %x, i32 0
  %r = insertelement <2 x i64> %a, i64 %x, i32 1
  ret <2 x i64> %r
}

; CHECK-LABEL: constant_lanes:
; ARM-NEXT: movi v0.2d, #0x0
; ARM-NEXT: ret
define <2 x i64> @constant_lanes() {
  %a = insertelement <2 x i64> poison, i64 0, i32 0
  %r = insertelement <2 x i64> %a, i64 0, i32 1
  ret <2 x i64> %r
}

; CHECK-LABEL: identity_shuffle:
; ARM-NEXT: ret
define <4 x i32> @identity_shuffle(<4 x i32> %v, <4 x i32> %w) {
  %r = shufflevector <4 x i32> %w, <4 x i32> %v, <4 x i32> <i32 4, i32 5, i32 poison, i32 7>
  ret <4 x i32> %r
}

; CHECK-LABEL: shuffle_of_one_vector_twice:
; ARM-NEXT: ret
define <4 x i32> @shuffle_of_one_vector_twice(<4 x i32> %v) {
  %r = shufflevector <4 x i32> %v, <4 x i32> %v, <4 x i32> <i32 0, i32 5, i32 2, i32 7>
  ret <4 x i32> %r
}

; CHECK-LABEL: broadcast_of_an_inserted_lane:
; ARM-NEXT: dup v0.4s, w0
; ARM-NEXT: ret
define <4 x i32> @broadcast_of_an_inserted_lane(<4 x i32> %v, i32 %x) {
  %a = insertelement <4 x i32> %v, i32 %x, i32 1
  %r = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> splat (i32 1)
  ret <4 x i32> %r
}
