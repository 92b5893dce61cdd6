# The C preprocessor can put a blank after a backslash.
.macro go who
	call \ who@PLT
.endm
	go puts
