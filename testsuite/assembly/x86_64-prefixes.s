# Prefixes, requests for an encoding, and older spellings.
	{disp8} vaddps (%rax), %zmm1, %zmm2
	{disp32} mov (%rax), %ecx
	{load} test %eax, %ebx
	{store} pextrw $1, %xmm0, %eax
	{store} vpshlw %xmm7, %xmm1, %xmm3
	{rex} mov %al, %cl
	{nooptimize} testl $1, %eax
	{vex} vpdpbusd %xmm1, %xmm2, %xmm3
	{vex3} vmovaps %xmm9, %xmm1
	{evex} vaddss %xmm1, %xmm2, %xmm3
	mov.s %eax, %ebx
	mov.d8 (%rax), %ebx
	jmp.d32 1f
1:	jne,pt 1b
	jne,pn external
	ht jz 1b
	jmp %cs:1b
	data16 rex64 call external@PLT
	rex64 call *external@GOTPCREL(%rip)
	mask = %k1
	vaddps %zmm0, %zmm1, %zmm2{mask}{z}
	ds loopl 1b
	bnd jmp 1b
	bnd ret
	notrack call *(%rax)
	xacquire lock incl (%rax)
	xrelease movl $0, (%rax)
	rex64z nop
	rex.w sub $-1, (%rax)
	data16 push $0x1234
	addr32 mov 0x12, %eax
	addr32 mov external, %rax
	cs vmovaps (%rax), %xmm0
	wait fnstsw %ax
	fstenv (%r8)
	rep xcrypt-ecb
	xstore-rng
	mov external(%eip), %eax
	mov %axl, %cl
	smovq
	sal %cl, %eax
	clr %r8d
	fcmova %st(1), %st
	fildq (%rax)
	ud2b %eax, %ecx
	vcmpeq_oqps %xmm0, %xmm1, %xmm2
	vpcomgeuw %xmm0, %xmm1, %xmm2
	cmpnzxadd %eax, %ebx, (%rcx)
	vfmaddps 0x1000(%rip), %xmm1, %xmm2, %xmm3
	vpermil2ps $1, %xmm0, external(%rip), %xmm2, %xmm3
	pfadd external(%rip), %mm0

	.allow_index_reg
	mov (%rax,%riz,2), %eax
	mov 8(,%eiz), %eax

	.att_syntax noprefix
	mov 8(rax,rcx,4), edx
	mov fs:(rax), ecx
	call *rax

	.intel_syntax prefix
	mov %eax, dword ptr [%rip + rax]
	.intel_syntax noprefix
	addd [rax], 1
	call fword ptr [rax]
	jmp far ptr [rax]
	movs byte ptr [edi], byte ptr fs:[esi]
	vaddps zmm0, zmm1, zmm2{rn-sae}
	vaddph zmm0, zmm1, word bcst [rax]
