// The C preprocessor turns BASE-6 into `30 -6`, which is one argument.
.macro put reg, value
	mov \reg, #\value
.endm
	put x0, 30 -6
