//! What the assembler says about misused instructions of SVE and SME, and what it takes beyond GNU
//! as.

use rcc_assembler::{Assembled, assemble};

fn assembled(text: &str) -> Assembled {
    let text = format!(".arch armv9-a+sme; {text}");
    let sources = [("text.s", text.as_bytes())];
    assemble(&sources, &mut *rcc_aarch64::syntax(), &Default::default())
}

/// The rows of a table: a statement, `=>`, and a part of its only message.
fn cases(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let rows = table.trim().lines();
    rows.map(|row| {
        row.split_once("=>")
            .map(|(text, part)| (text.trim(), part.trim()))
            .unwrap()
    })
}

fn assert_message(text: &str, part: &str, is_error: bool) {
    let Assembled {
        object, messages, ..
    } = assembled(text);
    assert!(
        matches!(&messages[..], [only] if only.text.contains(part)),
        "{text} gives {messages:?}"
    );
    assert_eq!(object.is_none(), is_error, "{text}");
}

#[test]
fn errors_say_what_would_fit() {
    let table = "
        add z0.s, p8/m, z0.s, z1.s               => operand 2: expected p0/m to p7/m
        add z0.s, p0/m, z1.s, z2.s               => operand 3: expected the register of operand 1
        add z0.s, z1.s, z2.d                     => operand 3: expected z0.s to z31.s
        sqincb x0, w1                            => operand 2: expected the register of operand 1
        fmla z0.s, z1.s, z8.s[0]                 => operand 3: expected z0.s to z7.s
        fmla z0.s, z1.s, z2.s[4]                 => operand 3: expected a lane from 0 to 3
        asr z0.b, z1.b, #0                       => operand 3: expected 1 to 8
        add z0.s, z0.s, #257                     => operand 3: expected 0 to 255, or 256 times that
        mov z0.b, #-256                          => operand 2: expected -128 to 127
        mov z0.d, #0x0101010101010101            => out-of-range immediate at operand 2
        and z0.b, z0.b, #0x101                   => operand 3: expected a logical immediate
        fadd z0.s, p0/m, z0.s, #2.0              => operand 4: expected 0.5 or 1.0
        cadd z0.s, z0.s, z1.s, #180              => operand 4: expected 90 to 270 in steps of 180
        cntb x0, all, mul #17                    => expected `mul' and 1 to 16
        ld1b z0.b, p0/m, [x0]                    => operand 2: expected p0/z to p7/z
        ld1b z0.b, p0/x, [x0]                    => expected `m' or `z'
        ld1b z0.b, p0/z, [x0, #1]                => operand 3: expected -8 to 7 with `mul vl'
        ld1b z0.b, p0/z, [x0, xzr]               => mismatched register at operand 3
        ld1b z0.b, p0/z, [x0, 1 << 32, mul vl]   => out-of-range immediate at operand 3
        ld1h z0.h, p0/z, [x0, x1]                => `xN, lsl #1'
        ld1b z0.b, p0/z, [w0]                    => the base of an address
        ldff1b z0.s, p0/z, [z1.s, #32]           => operand 3: expected 0 to 31
        ld3b {z0.b-z2.b}, p0/z, [x0, 1, mul vl]  => -24 to 21 in steps of 3
        ld2b {z0.b, z2.b}, p0/z, [x0]            => consecutive registers
        ld2b {z0.b-z1.h}, p0/z, [x0]             => of one shape
        addha za4.s, p0/m, p0/m, z0.s            => operand 1: expected za0.s to za3.s
        mov z0.s, p0/m, za0h.s[w11, 0]           => operand 3: expected [w12 to w15, 0 to 3]
        ldr za[w12, 1], [x0, #2, mul vl]         => operand 2: expected the offset of operand 1
        zero {za2.h}                             => a tile from za0.b to za7.d";
    for (text, part) in cases(table) {
        assert_message(text, part, true);
    }
}

#[test]
fn a_misused_prefix_gets_a_warning() {
    let table = "
        movprfx z0, z1                                         => has not been closed
        movprfx z0, z1; .section .other; nop                   => has not been closed
        movprfx z0, z1; ret                                    => SVE instruction expected
        movprfx z0, z1; movprfx z0, z1; add z0.s, z0.s, 1      => opens new dependency sequence
        movprfx z0, z1; add z0.s, z2.s, z3.s                   => compatible instruction expected
        movprfx z0, z1; sli z0.s, z2.s, 1                      => compatible instruction expected
        movprfx z0, z1; add z2.s, z2.s, 1                      => not used in current instruction
        movprfx z0, z1; abs z2.s, p0/m, z0.s                   => expected as output
        movprfx z0, z1; add z0.s, p0/m, z0.s, z0.s             => used as input
        movprfx z0, z1; insr z0.s, s0                          => used as input
        movprfx z0.s, p0/z, z1.s; add z0.s, z0.s, 1            => predicated instruction expected
        movprfx z0.s, p0/z, z1.s; mov z0.s, p0/z, 1            => merging predicate expected
        movprfx z0.s, p0/z, z1.s; abs z0.s, p1/m, z2.s         => predicate register differs
        movprfx z0.s, p0/z, z1.s; fcvt z0.s, p0/m, z2.d        => size not compatible";
    for (text, part) in cases(table) {
        assert_message(text, part, false);
    }
    let sound = "
        movprfx z0, z1; label: mla z0.s, p0/m, z1.s, z1.s
        movprfx z0.d, p0/z, z1.d; fcvt z0.s, p0/m, z2.d
        movprfx z0.b, p0/m, z1.b; lsl z0.b, p0/m, z0.b, z2.d
        movprfx z0, z1; .section .other; nop; .text; add z0.s, z0.s, 1";
    assert_eq!(assembled(sound).messages, []);
}

#[test]
fn spellings_that_gnu_as_lacks_mean_what_their_plain_forms_do() {
    let table = "
        ld2b {z31.b-z0.b}, p0/z, [x0]                    => ld2b {z31.b, z0.b}, p0/z, [x0]
        ld1b z0.b, p0/z, [x0, n, mul vl]; .equ n, -2     => .equ n, -2; ld1b z0.b, p0/z, [x0, n, mul vl]
        mov z0.s, n; .equ n, 255                         => .equ n, 255; dupm z0.s, n
        .cfi_offset z8, -16; .cfi_offset p4, -24         => .cfi_offset 104, -16; .cfi_offset 52, -24
        .cfi_offset VG, -16; .cfi_undefined ffr          => .cfi_offset 46, -16; .cfi_undefined 47";
    for (spelling, plain) in cases(table) {
        let object = |text| assembled(&format!(".cfi_startproc; {text}; .cfi_endproc")).object;
        assert_eq!(object(spelling), Some(object(plain).unwrap()), "{spelling}");
    }
}
