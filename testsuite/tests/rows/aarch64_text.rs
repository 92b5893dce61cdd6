//! Spellings that the printer never writes, and operands that no row can hold.

use crate::aarch64::{assemble, assemble_for};

#[test]
fn gnu_spellings_mean_what_their_plain_forms_do() {
    let spellings = [
        ("ADD X0, FP, 4096", "add x0, x29, #1, lsl #12"),
        ("add x0, sp, x1", "add x0, sp, x1, uxtx"),
        ("cmp wsp, w1, lsl 2", "cmp wsp, w1, uxtw #2"),
        ("add x0, x1, x2, sxtw 2", "add x0, x1, w2, sxtw #2"),
        ("uxtw x0, w1; uxtw w2, w3", "mov w0, w1; mov w2, w3"),
        ("mov w0, 0xffffffff", "movn w0, #0"),
        ("mov ip0, lr", "orr x16, xzr, x30"),
        ("ldr x0, [x1, 3]", "ldur x0, [x1, #3]"),
        ("ldrb w0, [x1, x2, lsl 0]", ".inst 0x38627820"),
        ("ldp x0, x1, [sp]", "ldp x0, x1, [sp, #0]"),
        ("x0: bcs x0; bl x0", "b.hs 0; bl -4"),
        ("fmov d0, 1.0e+1; fcmp s0, 0", "fmov d0, #10; fcmp s0, #0.0"),
        (
            "ld1 {v31.4s-v1.4s}, [x0], 48",
            "ld1 { v31.4s, v0.4s, v1.4s }, [x0], #48",
        ),
        ("mov x0, v1.2d[1]", "umov x0, v1.d[1]"),
        ("movi v0.16b, -1", "movi v0.16b, #255"),
        (
            "total .req v3; add total.4s, total.4s, v1.4s; .unreq total",
            "add v3.4s, v3.4s, v1.4s",
        ),
        ("add x0, x0, #later; later = -8", "sub x0, x0, #8"),
        (
            "movz x0, :abs_g1_s:-0x20000; movk x0, :abs_g0_nc:0x12345",
            "movn x0, #1, lsl #16; movk x0, #0x2345",
        ),
        (
            "ldr w0, =7; ldr w1, =7",
            "ldr w0, 1f; ldr w1, 1f; 1: .word 7",
        ),
        (
            "fmov s0, #0x40000000; fmov d0, 0x3ff0000000000000; fmov h0, #010",
            "fmov s0, #2.0; fmov d0, #1.0; fmov h0, #10.0",
        ),
        (
            "b.none .; csel x0, x1, x2, first",
            "b.eq .; csel x0, x1, x2, mi",
        ),
        ("add x0, sp, w1, lsl 1", "add x0, sp, w1, uxtw #1"),
        ("ld1 {v2.4s-v2.4s}, [x0]", "ld1 {v2.4s}, [x0]"),
        ("mrs x0, S3_3_C14_C0_2", "mrs x0, cntvct_el0"),
    ];
    for (spelling, plain) in spellings {
        assert_eq!(
            assemble(spelling),
            Ok(assemble(plain).unwrap()),
            "{spelling}"
        );
    }
}

#[test]
fn what_cannot_be_encoded_is_an_error() {
    let statements = "add x0, xzr, #1 | adds sp, x0, #1 | add x0, x1, sp | add x0, x1, #4097 | add w0, w1, x2 \
        | add x0, x1, x2, ror #1 | add x0, sp, x1, lsl #5 | add w0, w1, w2, lsl #32 | add x0, x1, undefined \
        | and w0, w1, #0x100000001 | and x0, x1, #0 | mov sp, xzr | mov x0, #0x12345 | mov x31, x0 | lsl w0, w1, #32 \
        | movz w0, #1, lsl #32 | movk x0, :abs_g0_s:name | ubfx w0, w1, #30, #3 | cset w0, al | tbz w0, #32, . \
        | ldr x0, [xzr] | ldr x0, [w1] | ldr sp, [x1] | ldr x0, [x1, #257] | ldr x0, [x1, w2] | ldr x0, [x1], #256 \
        | ldr x0, [x1, x2, lsl #2] | ldr w0, [x1, :got_lo12:name] | ldp x0, x1, [x2, #4] | ldp x0, x1, [x2, #512] \
        | ldar x0, [x1, #8] | casp x1, x2, x4, x5, [x0] | ldrb w0, =1 | b .+2 | b.eq .+0x100000 | fmov s0, #0.1 \
        | ld1 {v0.4s, v2.4s}, [x0] | ld1 {v0.4s}, [x0], #8 | ld1 {v0.4s}, [x0], xzr | ld2 {v0.1d, v1.1d}, [x0] \
        | mul v0.2d, v1.2d, v2.2d | mul v0.8h, v1.8h, v16.h[0] | dup v0.4s, v1.s[4] | sshr v0.4s, v1.4s, #0 \
        | movi v0.4s, #256 | mrs x0, s3_8_c0_c0_0 | dmb | nop x0 | fmov s0, #0x10 | add x0, x1, w2 | bnone . \
        | cpyp [x0]!, [x0]!, x2! | cpyp [x0]!, [sp]!, x2! | setp [x0]!, x1!, x1 | setp [x0]!, xzr!, x1 \
        | ld64b x1, [x0] | ld64b x24, [x0] | addg x0, x1, #8, #0 | stg x0, [x1, #8] | smax x0, x1, #128 \
        | fcadd v0.4s, v1.4s, v2.4s, #180 | fcmla v0.4s, v1.4s, v2.s[2], #0 | msr pan, #2 | tlbi vae1 | dsb #17 \
        | add x0!, x1, x2 | mrs x0, pmevcntr31_el0 | mrs x0, trcrsctlr1 ";
    for statement in statements.split('|') {
        assert!(assemble(statement).is_err(), "{statement} was accepted");
    }
}

#[test]
fn unpredictable_instructions_draw_warnings() {
    let statements = "ldr x0, [x0], #8 | stp x0, x1, [x1, #16]! | ldp q0, q0, [x1] | ldxp x0, x0, [x1] \
        | stxr w0, x0, [x1] | stlxp w0, x1, x2, [x0] | ldraa x0, [x0, #8]! | msr midr_el1, x0 | mrs x0, oslar_el1";
    let harmless = "ldr q0, [x0], #16 | str xzr, [sp, #-16]! | stp x0, x0, [x1] | stxr wzr, x0, [sp] \
        | stgp x0, x1, [x0], #16 | ldr x0, [x0, #8] | casp x0, x1, x0, x1, [x0]";
    for (statements, count) in [(statements, 1), (harmless, 0)] {
        for statement in statements.split('|') {
            let assembled = assemble_for("-march=all", statement);
            assert!(assembled.object.is_some(), "{statement}");
            assert_eq!(assembled.messages.len(), count, "{statement}");
        }
    }
}
