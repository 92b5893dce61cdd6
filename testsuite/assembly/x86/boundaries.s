# Each kind of branch, at each distance from a boundary that matters.

.macro near first, second=, third=
.irp room, 1, 2, 3, 4, 5, 6, 9, 13
	.p2align 6
	.rept 64 - \room
	cld
	.endr
0:	\first
	\second
	\third
.endr
.endm

start:
	near "jmp 0b"
	near "jmp start"
	near "jne elsewhere"
	near "call elsewhere"
	near "ret"
	near "ret $8"
	near "jmp *8(%eax)"
	near "call *8(%eax)"
	near "loop 0b"
	near "lretl"

.irp jump, jo, jb, jne, jbe, js, jp, jl, jg
	near "test %eax, %ebx", "\jump 0b"
	near "cmp $1, %eax", "\jump 0b"
	near "dec %ecx", "\jump 0b"
.endr
	near "and (%eax), %ebx", "js start"
	near "add %ebx, (%eax)", "1: jz start"
	near "sub $1, %ebx", "jmp 0b"
	near "cmpl $1, (%eax)", "jz 0b"
	near "incl (%eax)", "jz 0b"
	near "or %eax, %ebx", "jz 0b"
	near "cmp %eax, %ebx", "cld", "jz 0b"
	near "cmp %eax, %ebx", ".p2align 1", "jz 0b"
	near "cmp %eax, %ebx", "test %eax, %eax", "jz 0b"

# Padding would tear these apart.
	near ".byte 0x3e", "jz 0b"
	near "rep", "ret"
	near ".byte 0x66", "cmp %eax, %ebx", "jz 0b"
.ifdef i386
	near "lea x@tlsgd(,%ebx,1), %eax", "call ___tls_get_addr@PLT"
	near "lea x@tlsldm(%ebx), %eax", "call *___tls_get_addr@GOT(%ebx)"
.else
	near "cmp start(%rip), %eax", "jz 0b"
	near "lea x@tlsld(%rip), %rdi", "call __tls_get_addr@PLT"
	near "lea x@tlsld(%rip), %rdi", "call *__tls_get_addr@GOTPCREL(%rip)"
.endif
