// Relocation operators, literal pools, late constants and other names for symbols.
	.arch	armv8.2-a+crypto+fp16
	.globl	exported
start:	.cfi_startproc
	stp	fp, lr, [sp, -16]!
	.cfi_def_cfa sp, 16
	.cfi_offset x29, -16
	.cfi_offset lr, -8
	.cfi_offset d8, -24
	ldr	x0, =0x123456789
	ldr	w1, =5
	ldr	w2, =6
	ldr	x2, =external + 4
	ldr	x3, external
	adr	x0, table
	adr	x0, start
	adrp	x0, :got:external
	ldr	x0, [x0, #:got_lo12:external]
	ldr	x0, [x1, #:gotpage_lo15:external]
	adrp	x0, .Lsecond
	ldr	d0, [x0, :lo12:.Lsecond]
	movz	x0, :abs_g1:external
	movk	x0, :abs_g0_nc:external
	add	x0, x0, #:tprel_hi12:variable, lsl #12
	add	x0, x0, #:tprel_lo12_nc:variable
	adrp	x0, :tlsdesc:variable
	ldr	x1, [x0, :tlsdesc_lo12:variable]
	add	x0, x0, :tlsdesc_lo12:variable
	.tlsdesccall variable
	blr	x1
	cbz	x0, external
	tbz	x0, 1, external
	bne	external
	bl	exported
	bl	local_name
	bl	grouped
	mov	x0, #(2f - start)
	ldr	x0, [x1, #2f - 1f]
1:	uxtw	x0, w1
	.p2align 4
2:	.inst	0xd503201f, 0xd503245f
	.ltorg
exported:
	ret
	.cfi_endproc
	.set	local_name, exported

	.section .text.grouped, "axG", %progbits, signature, comdat
	nop
grouped:
	ret

	.section .rodata.cst16, "aM", %progbits, 16
.Lfirst:
	.xword	1, 2
	.set	.Lsecond, .Lfirst + 8

	.data
table:	.dword	start, local_name
	.word	exported - .

	.section .text.measured, "ax"
	.p2align 4
1:	add x0, x0, #1
2:	.rept (2b - 1b) / 4
	nop
	.endr
