	.variant_pcs defined
	.variant_pcs undefined
	.globl	defined
defined:
	b	undefined
