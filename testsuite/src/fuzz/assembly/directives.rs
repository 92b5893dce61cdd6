//! Templates of directives whose operands are expressions. `Generator::fill` explains the words
//! between backquotes.

pub(super) const DATA: &[&str] = &[
    ".quad `number`",
    ".quad `number`, `address`",
    ".8byte `address``||| - .`",
    "`.long|.int|.4byte` `number&0xffffffff`, `small`",
    ".long `address`",
    ".long `address` - `here`",
    ".long `symbol` - `near` + `0..9`",
    "`.short|.hword|.word|.2byte` `small`",
    ".byte `number&255`, -`number&127`",
    "`.byte|.short|.long|.octa` `known`",
    "`.uleb128|.sleb128` `known`",
    "`.uleb128|.sleb128` `small`",
    "`.uleb128|.sleb128` `number`",
    "`.octa |.octa -|.quad |.quad -|.uleb128 |.sleb128 |.sleb128 -`0x123456789abcdef0123",
    "`.ascii|.asciz|.string` \"`a;b|# //|\\n\\t\\\\|\\101\\x41|/* c */|'`\"",
];

pub(super) const FILLS: &[&str] = &[
    "`.skip|.space|.zero` `0..140`",
    ".skip `100..126`, `0x90|0|-1`",
    ".skip `known&63``|, 7`",
    ".skip `1..3`, `number&127`",
    ".fill `known&7`, `0..8`, `known`",
    "`.balign 4|.balign 16|.p2align 3|.p2align 4|.align 2|.p2align 7|.balign 1``|||,0x90|,0|,,7|,0xcc,3`",
    ".p2align `known&3`",
    ".org . + `0..130``|, 0xee`",
    ". = . + `known&31`",
    ".nop`| 5`",
];

/// Fills whose sizes are known only at the end, and may depend on themselves.
pub(super) const OPEN_FILLS: &[&str] = &[
    ".skip `number&127``|, 0x90`",
    ".skip `difference`",
    ".skip -((`difference`) > `0..130`) * `1..130`, 0x90",
    ".fill `number&15`, `1|2|4`, `known`",
    ".org . + `number&63`",
];

pub(super) const ATTRIBUTES: &[&str] = &[
    "`.globl|.global|.weak|.hidden|.protected` `l0|l2|l4|l6|l8|e0|e1|n1|n3`",
    "`.globl|.weak|.hidden` `l1|l3|a0`",
    ".globl l5; `.hidden|.protected|.internal` l5",
    ".type `l0|l1|l2|l3|e2`, %`function|object`",
    ".size `l0|l1|l2|l3`, `small`",
];
