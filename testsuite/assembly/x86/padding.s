# Padding of every length up to where it starts with a long jump.
	.macro pad
	length = 1
	.rept 135
	.nops length
	int3
	length = length + 1
	.endr
	.p2align 5
	.endm

# GNU as pads a whole file for the mode that it ends in, so this has only one.
	.ifdef real
	.code16
	.else
	.code32
	.endif
	pad
	.arch i486
	pad
	.arch .nop
	pad
	.arch default
	pad
