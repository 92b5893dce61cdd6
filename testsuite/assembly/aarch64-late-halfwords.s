// A constant that is known only at the end fills the field of a move, and leaves the rest of it.
	.text
	.set	where, 0x12340000 + b - .other
f:	movz	x0, #:abs_g1:where
	movk	x0, #:abs_g0_nc:where
	ret
	.section .other,"ax"
	nop
b:	ret
