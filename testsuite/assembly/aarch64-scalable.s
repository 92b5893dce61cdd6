// Spellings of SVE and SME that the printer never writes.
	.arch armv9-a+sme+i8mm+f64mm

// Lists, and the optional parts of addresses.
	ld1b	z0.b, p0/z, [x0]
	LD1W	{Z1.S}, P7/Z, [SP, -8, MUL VL]
	ld1d	{ z2.d - z2.d }, p1 / z, [x1, #0]
	ld2b	{z31.b, z0.b}, p0/z, [x0, x1, lsl #0]
	ld4h	{z4.h-z7}, p0/z, [x0, 4 * 7, mul vl]
	st4b	{z0.b-z1.b, z2.b-z3.b}, p0, [x0]
	ldff1h	z0.h, p0/z, [x0]
	ldff1h	z0.h, p0/z, [x0, x1]
	ld1d	z0.d, p0/z, [z1.d]
	ld1d	z0.d, p0/z, [x0, z1.d, uxtw #0]
	ldnt1d	z0.d, p0/z, [z1.d]
	ld1rob	z0.b, p0, [x0]
	adr	z0.d, [z1.d, z2.d, lsl 0]
	ldr	z0, [x0]
	str	p15, [sp, #-256, mul vl]
	tbl	z0.b, z1.b, z2.b
	prfb	PSTL3STRM, p0, [x0]
	prfw	7, p0, [x0, x1, lsl 2]

// Patterns and multipliers.
	ptrue	p0.s
	cntb	x0
	cntb	x0, mul3
	cntb	x0, mul3, mul3
	sqincw	x0, w0, 14, MUL 16
	incp	z0.h, p0

// Constants.
	add	z0.b, z0.b, -1
	add	z0.h, z0.h, 0xff00
	add	z0.h, z0.h, 256, lsl 0
	mov	z0.b, 255
	mov	z0.h, 255, lsl 8
	mov	z0.s, 0xffff8000
	mov	z0.s, 255
	mov	z0.d, p15/m, -32768
	bic	z0.s, z0.s, -16
	fmov	z0.s, 0
	fmov	z0.d, 2
	fadd	z0.s, p0/m, z0.s, .5
	fmul	z0.h, p0/m, z0.h, 2
	fcmeq	p0.s, p0/z, z0.s, 0

// Tiles.
	zero	{}
	zero	{za}
	zero	{za1.h, za0.s, za2.d}
	mov	z0.b, p0, ZA0H.B[W12, #1 + 1]
	ld1q	{za15v.q[w15, 0]}, p0/z, [x0]
	ldr	za[w12, 0], [x0]
	ldr	za[w12, 1], [x0, 1]
	smmla	z0, z1, z2
	smstart	ZA
	msr	SVCRSM, 0

// Other names for registers.
sum	.req	z3
active	.req	p2
tile	.req	za1
rows	.req	za1h
least	.req	s4
	add	sum.s, active/m, sum.s, SUM.s
	sminv	least, active, sum.s
	ld1w	{sum.s}, active/z, [x0, sum.s, sxtw 2]
	addha	tile.s, active/m, active/m, sum.s
	mov	sum.s, active/m, rows.s[w12, 0]

// To other instructions, the names of these registers are those of symbols.
	p0 = 3
	z1 = 4
	mov	x0, p0
	add	x0, x0, z1
z2:	ldr	x0, z2
	adr	x0, z2
