# A start in real mode that goes through all three modes.
	.code16
	.globl start
start:	ljmp $0, $1f
1:	cli
	xor %ax, %ax
	mov %ax, %ds
	mov $stack, %sp
	mov %dl, drive
	movl drive + 2, %eax
	mov message(%bx,%si), %al
	mov (%bp), %cx
	mov 0xfffe(%di), %cx
	addr32 mov drive, %ax
	mov 4(%esp,%ecx,2), %edx
	{disp16} mov (%bx), %ax
	lodsb %cs:(%si), %al
	rep movsl
	int $0x10
	call print
	calll print
	data32 call print
	jz far_away
	jmp far_away
	jmp external
	data32 jmp external
	jcxz 1b
	jecxz 1b
	pushl $start
	push $start
	lgdtl table
	mov %cr0, %eax
	inc %ax
	ljmpl $8, $protected
	data32 ljmp $8, $protected
	lcall *vector
print:	enter $4, $0
	pusha
	popal
	leave
	ret
	.skip 200
far_away:
	lret $2
	iret

	.arch push
	.arch i8086
	jz print
	jc external
	shl %ax
	.arch i8086, nojumps
	jz far_away
	.arch pop

	.code16gcc
	push %ebp
	push $1
	pushf
	call print
	call *(%eax)
	jmp *%ax
	leave
	ret

	.intel_syntax noprefix
	.code16
	mov ax, [si + bx + 2]
	mov byte ptr es:[di], 1
	lgdt fword ptr [table]
	lidt [table]
	jmp 0x10:protected
	jmp dword ptr [vector]
	les bx, dword ptr [vector]
	pushad
	iretd
	.att_syntax

	.code32
protected:
	mov $stack, %esp
	mov drive, %eax
	mov drive, %ecx
	mov 2(%bx,%di), %ax
	push %ds
	dec %ecx
	aam
	bound %eax, (%ebx)
	call external
	jmp external
	jnz start
	ljmp $16, $long_mode

	.code64
long_mode:
	lea drive(%rip), %rsi
	lretq

	.data
drive:	.byte 0
message: .asciz "boot"
table:	.word 23
	.long start
vector:	.word start, 0
stack:
