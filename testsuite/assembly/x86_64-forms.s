# Spellings and relocations that the test of every row does not reach.
	.globl exported
exported:
	rdpru
	vmfunc
	jmp exported
	jmp exported@PLT
	{disp32} jmp exported
	{disp32} jz 1f
	jnz 1f
	call exported
	call local
	jmp external
	.p2align 4,, 10
	.fill 120, 1, 0xc3
1:	loop 1b
local:	call *external@GOTPCREL(%rip)
	mov external@GOTPCREL(%rip), %rax
	cmpq $0, external@GOTPCREL(%rip)
	movl $local, %eax
	movq $local + 4, 8(%rsp)
	movabs $external, %rcx
	addl $later, %eax
	movb $1, local(%rip)
	mov local(,%rax,8), %rdx
	lea 8(%rip), %rax
	mov %fs:thread@tpoff, %eax
	mov thread@gottpoff(%rip), %rax
	lea thread@tlsld(%rip), %rdi
	lea thread@dtpoff(%rax), %rax
	lea thread@TLSDESC(%rip), %rax
	call *thread@TLSCALL(%rax)
	movabs $_GLOBAL_OFFSET_TABLE_ - local, %r11
	movabs $_GLOBAL_OFFSET_TABLE_, %r11
	addl $_GLOBAL_OFFSET_TABLE_ + 8, %ebx
	jmp *_GLOBAL_OFFSET_TABLE_(,%rax,8)
	movabs _GLOBAL_OFFSET_TABLE_, %rax
	movabs $local@GOTOFF, %rax
	mov (%eax,%ebx,2), %ch
	lock addw %ax, (%rdi)
	lock; incl (%rdi)
	rep stosq
	rep movsb (%rsi), %es:(%rdi)
	notrack jmp *%rax
	sal %eax
	imul $3, %ecx
	MOVZX %BL, %EAX
	cmovaeq %rax, %rbx
	setnae (%rax)
	cmpnlesd %xmm1, %xmm2
	vcmpge_oqps %ymm1, %ymm2, %ymm3
	vpcmpltud %zmm1, %zmm2, %k1{%k2}
	pclmulhqlqdq %xmm1, %xmm2
	vcvtpd2psy (%rax), %xmm0
	vmovdqu8 128(%rax), %zmm1{%k1}{z}
	fstcw (%rax)
	in (%dx), %al

	.pushsection .rodata.cst8, "aM", @progbits, 8
.Lpair:	.long 1, 2
	.popsection
	mov .Lpair + 4(%rip), %eax

	.pushsection .text.other, "axG", @progbits, other, comdat
grouped: ret
	.popsection
	call grouped

stubs:
	.irp number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
	jmp 1f
	.fill stubs + 9 * \number - ., 1, 0xcc
	.endr
1:
	base = %rdi
	.set lanes, %xmm1
	spare = base
	base = %rsi
	pxor 8(spare, base, 2), lanes
	movq (base), spare
	.if spare == %rdi && spare != base
	.nops 3
	.endif
	movl %ds:(%rax), %eax
	movl %ds:(%rbp), %eax
	shld %ebx, %eax
	int $3
	.intel_syntax noprefix
	mov eax, dword ptr [rbx + 4*rcx - 8]
	mov eax, DWORD PTR -8[rbx+rcx*4]
	lea rax, [rip + local + 8]
	mov rax, qword ptr fs:40
	mov ecx, offset local
	movzx eax, byte ptr [rdi + rsp]
	movsxd rax, dword ptr [rdi]
	call [QWORD PTR external@GOTPCREL[rip]]
	jmp qword ptr [rax]
	push 300
	cvtsi2sd xmm0, qword ptr [rax]
	vpaddd zmm0 {k1}, zmm1, dword ptr [rax + 64] {1to16}
	vaddps zmm0, zmm1, zmm2, {rz-sae}
	fld tbyte ptr [rax]
	fsubp st(1), st
	fdiv st(2), st
	fdivr st, st(2)
	rep stosd
	rep insb
	movabs eax, dword ptr [0x123456789]
	paddw mm1, mmword ptr [rax]
	cdqe
later = 5
