; Sums of narrow lanes, of their distances and of their products.
;
; RUN: X86 -march=x86-64
; RUN: ARM -march=aarch64
; RUN: DOT -march=aarch64 -mattr=+dotprod

; CHECK-LABEL: distances:
; X86-NEXT: psadbw %xmm1, %xmm0
; X86-NEXT: pshufd $-82, %xmm0, %xmm1
; X86-NEXT: paddq %xmm1, %xmm0
; X86-NEXT: movq %xmm0, %rax
; X86-NEXT: retq
; ARM-NEXT: uabd v0.16b, v0.16b, v1.16b
; ARM-NEXT: uaddlv h0, v0.16b
; ARM-NEXT: fmov w0, s0
; ARM-NEXT: ret
define i32 @distances(<16 x i8> %x, <16 x i8> %y) {
  %a = zext <16 x i8> %x to <16 x i32>
  %b = zext <16 x i8> %y to <16 x i32>
  %c = sub <16 x i32> %a, %b
  %d = call <16 x i32> @llvm.abs(<16 x i32> %c, i1 false)
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %d)
  ret i32 %r
}

; CHECK-LABEL: products_of_words:
; X86-NEXT: pmaddwd %xmm1, %xmm0
; X86-NEXT: pshufd $-82, %xmm0, %xmm1
; X86-NEXT: paddd %xmm1, %xmm0
; X86-NEXT: pshufd $85, %xmm0, %xmm1
; X86-NEXT: paddd %xmm1, %xmm0
; X86-NEXT: movd %xmm0, %eax
; X86-NEXT: retq
define i32 @products_of_words(<8 x i16> %x, <8 x i16> %y) {
  %a = sext <8 x i16> %x to <8 x i32>
  %b = sext <8 x i16> %y to <8 x i32>
  %c = mul <8 x i32> %a, %b
  %r = call i32 @llvm.vector.reduce.add(<8 x i32> %c)
  ret i32 %r
}

; CHECK-LABEL: products_of_bytes:
; ARM-NEXT: umull v2.8h, v0.8b, v1.8b
; ARM-NEXT: umull2 v0.8h, v0.16b, v1.16b
; ARM-NEXT: uaddlp v1.4s, v2.8h
; ARM-NEXT: uadalp v1.4s, v0.8h
; ARM-NEXT: addv s0, v1.4s
; ARM-NEXT: umov w0, v0.s[0]
; ARM-NEXT: ret
; DOT-NEXT: movi v2.2d, #0x0
; DOT-NEXT: udot v2.4s, v0.16b, v1.16b
; DOT-NEXT: addv s0, v2.4s
; DOT-NEXT: umov w0, v0.s[0]
; DOT-NEXT: ret
define i32 @products_of_bytes(<16 x i8> %x, <16 x i8> %y) {
  %a = zext <16 x i8> %x to <16 x i32>
  %b = zext <16 x i8> %y to <16 x i32>
  %c = mul <16 x i32> %a, %b
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %c)
  ret i32 %r
}

; CHECK-LABEL: accumulated_in_a_loop:
; X86: pmaddwd
; ARM: sadalp
define i32 @accumulated_in_a_loop(ptr %start, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %total = phi <8 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %words = load <8 x i16>, ptr %p
  %wide = sext <8 x i16> %words to <8 x i32>
  %sum = add <8 x i32> %total, %wide
  %next = getelementptr i8, ptr %p, i64 16
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  %r = call i32 @llvm.vector.reduce.add(<8 x i32> %sum)
  ret i32 %r
}

; CHECK-LABEL: lanes_that_are_kept:
; CHECK-NOT: {{pmaddwd|sadalp}}
; CHECK: ret
define <8 x i32> @lanes_that_are_kept(<8 x i32> %total, <8 x i16> %words) {
  %wide = sext <8 x i16> %words to <8 x i32>
  %sum = add <8 x i32> %total, %wide
  ret <8 x i32> %sum
}

; CHECK-LABEL: neighbouring_products:
; X86-NEXT: pmaddwd %xmm1, %xmm0
; X86-NEXT: retq
define <4 x i32> @neighbouring_products(<8 x i16> %x, <8 x i16> %y) {
  %x0 = shufflevector <8 x i16> %x, <8 x i16> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %x1 = shufflevector <8 x i16> %x, <8 x i16> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %y0 = shufflevector <8 x i16> %y, <8 x i16> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %y1 = shufflevector <8 x i16> %y, <8 x i16> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %a = sext <4 x i16> %x0 to <4 x i32>
  %b = sext <4 x i16> %y0 to <4 x i32>
  %c = sext <4 x i16> %x1 to <4 x i32>
  %d = sext <4 x i16> %y1 to <4 x i32>
  %even = mul <4 x i32> %a, %b
  %odd = mul <4 x i32> %d, %c
  %r = add <4 x i32> %odd, %even
  ret <4 x i32> %r
}

; CHECK-LABEL: unrolled_chain:
; X86-NEXT: xorl %eax, %eax
; X86-NEXT: addl %esi, %edi
; X86-NEXT: addl %edx, %edi
; X86-NEXT: addl %ecx, %edi
; X86-NEXT: {{.*}}:
; X86-NEXT: addl %edi, %eax
; X86-NEXT: cmpl $1000, %eax
; X86-NEXT: jbe {{.*}}
; X86-NEXT: retq
define i32 @unrolled_chain(i32 %a, i32 %b, i32 %c, i32 %d) {
entry:
  br label %loop
loop:
  %total = phi i32 [ 0, %entry ], [ %s4, %loop ]
  %s1 = add i32 %total, %a
  %s2 = add i32 %s1, %b
  %s3 = add i32 %s2, %c
  %s4 = add i32 %s3, %d
  %done = icmp ugt i32 %s4, 1000
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %s4
}
