// The name of a later section stands for its start.
	mov	x0, #(b - .other)
	.section .other,"ax"
	nop
b:	ret
