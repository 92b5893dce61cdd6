	.data
	.symver	unused, unused@V1
	.globl	declared
	.symver	declared, declared@V1
	.weak	weak
	.symver	weak, weak@V1
	.symver	used, used@V1
	.symver	used, used@V1
	.quad	used
	.globl	own
	.symver	later, later@V1
	.symver	own, later@V1
	.symver	own, own@V1
	.symver	own, own@V1
own:	.quad	0
