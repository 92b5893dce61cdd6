# Spellings that Linux and other hand-written sources use.
	mov	%db6, %rax
	fxsaveq	(%rax)
	fxrstorq (%rax)
	movl	0x80000000, %eax
	{load} add %r8, %rax
	{store} movaps %xmm9, %xmm1
	{load} movdqa %xmm9, %xmm1
	{vex3} vaddps (%rax), %ymm1, %ymm9
	{disp8} vaddps (%rax), %zmm1, %zmm2
	rex.wb mov %r9d, %eax
	lock cs incw (%eax)
	idiv	(%rbx), %ax
	rep movsb %fs:(%rsi), %es:(%rdi)
	movsw	%ax, %rcx
	vfmaddsd %xmm3, %xmm2, %xmm1, %xmm0

# In data too, the global offset table stands for its distance.
	.quad	_GLOBAL_OFFSET_TABLE_
	.long	_GLOBAL_OFFSET_TABLE_ - . + 3
1:	movabs	$_GLOBAL_OFFSET_TABLE_ - 1b, %r11
	addq	$_GLOBAL_OFFSET_TABLE_ + (. - 1b), %rbx

# The size of a local symbol needs no linker.
sized:	movl	$sized@SIZE, %eax
	.long	sized@SIZE + 1, elsewhere@SIZE, !sized
	.size	sized, . - sized

	.intel_syntax noprefix
	pointer = rbx
	mov	rax, [pointer + 8]
	.if pointer == rbx
	push	word ptr 5
	.endif
	push	5
	.att_syntax

# Without an alignment of its own, a local common symbol has none.
	.local	odd, even
	.comm	odd, 3
	.comm	even, 8

# The medium code model.
	.local	mine
	.largecomm mine, 1 << 20, 32
	.largecomm shared, 1 << 20, 32
	.section .ldata, "aw"
	.section .lrodata.cst, "al"

# A computed name becomes a constant once it is assigned to another.
	.text
	length = 3f - 2f
2:	nop
3:	longer = length + 1
	add	$longer, %ebx
	add	$length, %ebx
