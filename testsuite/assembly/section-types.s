	.cfi_sections .debug_frame
	.text
f:	.cfi_startproc
	.reloc	., BFD_RELOC_NONE, kept
	.reloc	., BFD_RELOC_NONE
	nop
	.cfi_endproc
	.section .deplibs,"MS",@0x6fff4c04,1
	.asciz	"m"
	.section .profile,"eM",@0x6fff4c09,8
	.reloc	., BFD_RELOC_NONE, f
	.quad	3
	.section .linked,"awo",@progbits,f
	.quad	f
	.section .wide,"aM",@progbits,512
	.zero	512
	.section .stated,"a"
	.quad	0
	.reloc	0, BFD_RELOC_NONE, f
	.balign	32
	.reloc	33, BFD_RELOC_NONE, kept + 1
	.reloc	1f, BFD_RELOC_NONE, kept
	.quad	0
1:	.quad	0, 1b
