// `LOCAL` may stand anywhere in an alternate macro.
.altmacro
.macro twice
.irp n, 1, 2
local unused
	add x0, x0, #n
.endr
.endm
	twice
