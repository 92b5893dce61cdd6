/* Expressions, symbols, sections and macros: whatever is the same for every target. */
	.data
start:	.byte 1 + 2 * 3, 1 | 2 + 4, 7 / 2, 7 % 4, 1 << 3, -1 >> 60, ~0, !5, 'a', '\n, 0b101, 017
	.byte 1 == 1, 1 != 1, 1 < 2, 2 <= 1, 1 && 0, 1 || 0, 6 ^ 3, 6 & 3
	.short 0x1234, end - start
	.long later, later * 2, start + 4, external - ., 2f - 1f
1:	.quad start, external + 8, -1
2:	.uleb128 300, end - start, code_end - code
	.sleb128 -300, start - end
	.octa 0x0123456789abcdef0011223344556677, -2
	.float 1.5, -0.1
	.double 1e100
	.ascii "a;b#c//d\x41\101\08\9\"\\", "two"
	.asciz "", "z"
	.string16 "wide"
	.fill 3, 2, 0xabcd
	.skip 5, 0xee
	.balign 16, 0x55
	.skip code_end - code
	.p2align 5,, 3
	.org start + 400, 1
end:
later = 21
	.set counter, 0
	.rept 3
	.set counter, counter + 1
	.byte counter
	.endr

	.macro table name:req, first=7, rest:vararg
\name\()_\@:
	.byte \first
	.ifnb \rest
	table \name, \rest
	.exitm
	.endif
	.byte 0xff
	.endm
	table one
	table two 1, 2, 3
	TABLE first = 9, name = three
	.purgem table

	.eqv formula, input + 1
	input = 1
	.byte formula
	input = 2
	.byte formula
	.float nan, -inf, 1e-40
	.bfloat16 2.5
	.dcb.w 2, 7
	.tls_common each_thread, 4, 4

	.altmacro
	.macro counted number, text
	local here
here:	.byte . - here, number
count&number&th:
	.ascii "text"
	.endm
	counted %1 + 2, <a,!>b>
	counted %input * 4, c
	.noaltmacro

	.macro halves left, right, last
	.ascii "\left|\right|\last"
	.endm
	halves [one, two], three
	halves (one two), three four

	.irp value, 4, 5 6
	.irpc digit, 12
	.byte \value\digit
	.endr
	.endr
	.if counter == 2
	.error "not taken"
	.elseif counter > 2
	.ifdef start; .byte 1; .else; .byte 2; .endif
	.ifc a,b; .byte 3; .endif
	.else
	.if this is never read
	.endif
	.endif

FROM_OUTSIDE = 0x22
	.include "included.inc"
	.incbin "included.inc", 1, 5

	.subsection 2
last:	.byte 2
	.data 1
	.byte 1, last - .
	.pushsection .rodata.str1.1, "aMS", @progbits, 1
.Ltext:	.string "merged"
	.popsection
	.quad .Ltext + 1, .Ltext, .Ltail + 1
	.set .Ltail, .Ltext + 3
	.section .data.shared, "awG", @progbits, shared, comdat
	.weak shared
	.type shared, @object
shared:	.long 1
	.size shared, . - shared
	.previous
	.section .tbss, "awT", @nobits
thread:	.zero 8

	.text
	.globl code, alias
	.hidden alias
	.type code, @function
code:	.cfi_startproc
	.cfi_personality 0x9b, personality
	.cfi_lsda 0x1b, start
	nop
	.cfi_adjust_cfa_offset 32
	.cfi_rel_offset 3, 8
	.cfi_remember_state
	nop
	.cfi_register 4, 5
	.cfi_undefined 6
	.cfi_escape 0x08, 0x03
	nop
	.cfi_restore_state
	.p2align 4
	ret
	.cfi_endproc
code_end:
	.size code, code_end - code
	.set alias, code
	.symver code, versioned@@V2
	.weakref maybe, optional
	.comm common, 24, 8
	.local mine
	.comm mine, 12, 4
	.data
	.quad maybe, mine, common
