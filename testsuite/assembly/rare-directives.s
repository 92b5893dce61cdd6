/* The directives that compilers seldom write. */

	.data
	.dc.s 1.5, 0e5, :3f80_0000, :4049, snan, -snan
	.dc.d 2
	.dc.x 1
	.dcb.s 2, 1
	.dcb.d 3, -0.25
	.dcb.x 1, 1
	.ds.d 1
	.ds.p 1
	.ds.s 1
	.ds.x 1, 3
	.ds.d 2, -3
	.dc.a elsewhere

	.struct 4
first:	.long 0
second:	.byte 0
	.p2align 3
third:	.zero 3
	.balign 64, , 4
1:	.org 40
fourth:	.skip 2 * (third - first)
	size = .
	.offset
zero:	.ds.w 3
six:
	.text
	.balign 4
	.long first, second, third, fourth, size, zero, six, 1b

	.version "release 1"
	.gnu_attribute 6, 300
	.gnu_attribute 4, 1
	.gnu_attribute 5, "five"
	.gnu_attribute 8, 0

	.sect .attached, "a"
	.attach_to_group signature
	.byte 1
	.section .numbered, "a0x100"
	.section .retained, "0x200002"

	.text
	.xdef hidden, localised
	.xref elsewhere
	.symver localised, localised@V1, local
	.symver hidden, hidden@V1, hidden
	.if 0
	.fail 1
	.elsec
localised: nop
	.endc
	.macro early
	.mexit
	.fail 2
	.endm
hidden:	early

	.stabs "function:F1", 36, 0, 3, hidden
	.stabn 68, 0, 7, 2f - hidden
	nop
2:	.stabd 68, 0, 8
	.stabs "", 100, 0, 0, 2b
	.xstabs ".stab.index", "name", 32, 1, 2, 5
