# Instructions that some option changes.
	.globl exported
exported:
	addps %xmm9, %xmm1
	movaps %xmm9, %xmm1
	movdqa (%rax), %xmm1
	vmovapd %ymm1, (%rax)
	vmovdqa64 %zmm1, %zmm2
	movss %xmm1, %xmm2
	movss (%rax), %xmm2
	movd %xmm1, %eax
	movq %rax, %xmm1
	cmpltpd %xmm1, %xmm2
	cvtpd2ps (%rax), %xmm1
	cvtsi2sdq (%rax), %xmm1
	cvtsi2ss %eax, %xmm1
	cvttsd2si %xmm1, %rax
	psrlw $3, %xmm1
	pshufd $3, %xmm1, %xmm2
	pblendvb %xmm1, %xmm2
	blendvps %xmm0, (%rax), %xmm2
	pclmulhqlqdq %xmm1, %xmm2
	ldmxcsr (%rax)
	paddb %mm1, %mm2
	cvtpi2ps %mm1, %xmm2
	sha1msg1 %xmm1, %xmm2
	mfence
	lock incl (%rax)
	lock; decl (%rax)
	vmaxps {sae}, %zmm1, %zmm2, %zmm3
	fsubp
	fdivr %st, %st(2)
	mov thread@gottpoff(%rip), %eax
	lea thread@tlsdesc(%rip), %eax
	mov external@GOTPCREL(%rip), %eax
	call *%rax
	jmp exported
	jz exported
	jmp 1f
	jmp cold
	jmp external
1:	ret
	.balign 32, 0x90
	.section .text.cold, "ax"
cold:	ret
