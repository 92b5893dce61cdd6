//! Templates of instructions whose operands are expressions. `Generator::fill` explains the words
//! between backquotes.

use super::Syntax;

impl Syntax {
    pub fn instructions(self) -> &'static [&'static str] {
        match self {
            Self::Att => ATT,
            Self::Intel => INTEL,
            Self::AArch64 => AARCH64,
        }
    }

    pub fn branches(self) -> &'static [&'static str] {
        if self == Self::AArch64 {
            AARCH64_BRANCHES
        } else {
            X86_BRANCHES
        }
    }
}

const X86_BRANCHES: &[&str] = &[
    "`jmp|je|jnc` `near`",
    "`jmp|jg` `near`",
    "`jmp|js` `near`",
    "`jmp|jz` `1f|1b|2f|2b`",
    "`jmp|jne|call` `symbol`",
    "`jmp|jbe|call` `address`",
    "`jmp|call` `label`@PLT",
    "`jmp|call` `external`@PLT",
    "{disp32} `jmp|jl` `near`",
    "`loop|jrcxz|jecxz` `here``+|-``0..60`",
];

const ATT: &[&str] = &[
    "`nop|ret|cltq`",
    "`add|cmp|and|mov|test` $`small`, `%eax|%ebx|%rax|%r9|%si`",
    "`add|xor|mov|test` $`known`, `%al|%bl|%ax|%dx|%eax|%ecx`",
    "`addb|movb|cmpw|movw|orl|movl` $`known`, `small`(%rdi)",
    "`addb|movb` $`number&255`, (%rax)",
    "`sub|or|imul` $`number&0x7fffffff`, `%rcx|%eax`",
    "`mov|movabs` $`known`, %rdx",
    "movabs $`number`, %rax",
    "`mov|add` $`address`, `%eax|%rbx`",
    "movabs $`address`, %r8",
    "`push|pushq` $`small`",
    "push $`address`",
    "`shl|sar|bt` $`number&31`, %edx",
    "shl $`known&3`, %rax",
    "imul $`small`, `small`(%rbp), %ecx",
    "pshufd $`number&255`, `address`(%rip), %xmm1",
    "`mov|lea` `small`(`%rax|%rbp|%rsp|%r13|%rax,%rcx,4|,%rdx,8|%rip|%eax`), %edx",
    "mov `number&0xffff`(%rbx,%rsi,1<<`known&3`), %rax",
    "lea `known`(%rbx), %eax",
    "`mov|lea` `address`(`%rip|%rip|%rbx|,%rcx,8`), `%rax|%esi`",
    "`movl|cmpb|addq` $`0..127`, `address`(%rip)",
    "mov `address`, `%eax|%cl`",
    "mov `small`, `%rax|%edi`",
    "mov `known`, `%al|%eax|%rax`",
    "mov %fs:`small`, %rax",
    "mov `0..9``+|-|*`(%rax), %ebx",
    "vaddps `small`(%rax), %zmm1, %zmm2",
    "`mov|add|lea` `symbol`@GOTPCREL`||+4`(%rip), `%rax|%ecx`",
    "`call|jmp` *`external`@GOTPCREL(%rip)",
    "`call|jmp` *`address``(%rip)|(,%rax,8)|`",
    "movabs $`symbol`@`GOTOFF|PLTOFF`, %rax",
    "movabs $`external`@GOT, %rax",
    "mov $`symbol``||+3`-`here`, %eax",
    "mov `%fs:t@tpoff|t@dtpoff+4(%rax)|t@gottpoff(%rip)|8+t@tpoff(%rbx)`, %rax",
    "ret $`number&0xffff`",
];

/// GNU as 2.40 gets two shapes wrong, so they are not made. It loses the offset of `a` in
/// `[rax + a - b]` and `ds:a - b`, and the scale in `[rcx*8 + n*2]` if `n` is not known yet.
const INTEL: &[&str] = &[
    "`nop|ret|cdqe`",
    "`add|cmp|and|mov|test` `eax|ebx|rax|r9|si`, `small`",
    "`add|xor|mov|test` `al|bl|ax|dx|eax|ecx`, `known`",
    "`add|mov|cmp` `byte|word|DWORD` ptr [rdi+(`small`)], `known`",
    "`add|mov` byte ptr [rax], `known&255`",
    "`sub|or` `rcx|eax`, `number&0x7fffffff`",
    "`mov|movabs` rdx, `known`",
    "`mov|add` `eax|rbx`, `offset|OFFSET FLAT:` `address`",
    "`mov|add` `eax|rbx`, offset `small`",
    "`mov|add` `ecx|rax`, `address`",
    "movabs r8, offset `symbol`",
    "push `small`",
    "push offset `symbol`",
    "shl rax, `known&3`",
    "imul ecx, [rbp`+|-`(`small`)], `known&0xfff`",
    "pshufd xmm1, [rip+`address`], `known&255`",
    "`mov|lea` edx, [`small`+`rax|rbp|rsp|r13|rax+rcx*4|8*rdx|rip|eax|rbx*2+rsi|rcx+rsp`]",
    "`mov|lea` edx, `small`[`rax|rbp|rax+rcx*4|rip`]",
    "mov rax, [`small`+rbx][rsi*(1<<`known&3`)]",
    "mov rax, [rbx-`number&0xff`+(rsi+`0..40`)*`1|2|4|8`]",
    "mov rax, [rbx]`+|-``number&0xfff`",
    "mov rax, `qword ptr |QWORD PTR |`[`small`]",
    "lea eax, [rbx+(`known`)]",
    "`mov|lea` `rax|esi`, [`rip|rip|rbx`+`address`]",
    "`mov|lea` `rax|esi`, [`address`+rcx*8]",
    "`mov|lea` `rax|esi`, `address`[`rip|rbx`]",
    "`mov|cmp` `dword|byte|qword` ptr `address``[rip]|`, `0..127`",
    "mov `eax|cl`, [`address`]",
    "mov rax, `fs:|qword ptr gs:|ds:`(`small`)",
    "mov rax, fs:[`small`]",
    "mov eax, dword ptr (`small`)",
    "vaddps zmm2, zmm1, `zmmword ptr |dword bcst |`[rax+(`small`)]",
    "`mov|add|lea` `rax|ecx`, [rip+`symbol`@GOTPCREL]",
    "`call|jmp` `qword ptr |``external`@GOTPCREL[rip]",
    "`call|jmp` `qword ptr |`[`address``+rip|+rax*8|`]",
    "`call|jmp` qword ptr `symbol`",
    "jmp `short|near ptr|offset` `near`",
    "mov eax, `l0|l1|.L9|e0|1b|2f`-`here`",
    "mov rax, `fs:t@tpoff|t@dtpoff[rax+4]|t@gottpoff[rip]|[rbx+t@tpoff+8]`",
    "ret `known&0xffff`",
];

const AARCH64_BRANCHES: &[&str] = &[
    "`b|bl|b.ne|bhi` `near`",
    "`cbz x1,|cbnz w2,|tbz x3, 40,|ldr x4,|ldr q5,|adr x6,` `near``||+4|-8`",
    "`b|bl` `external``||+8`",
    "`b|bl|b.eq|cbz x0,` .`+|-``0|4|8|64`",
    "`b|bl|b.gt` `number&0xfc`",
    "adr x7, `address`",
];

const AARCH64: &[&str] = &[
    "`nop|ret|add x0, x1, x2`",
    "`add|sub|adds` x0, x1, `#|# |``small`",
    "`cmp|cmn` w3, #`|-``number&0xfff`",
    "add sp, sp, #`number&0xfff`, lsl `#12|12|#0`",
    "`add|sub` x2, x3, #`number&0xfff000`",
    "mov `x0|w1`, `#|``small`",
    "mov x2, #`number&0xffff`<<`0|16|32|48`",
    "mov `x3|w3`, #~`number&0xffff`",
    "`movz|movk|movn` x4, #`number&0xffff``|, lsl 16|, lsl #48`",
    "`and|orr|eor` `x5, x6|w5, w6`, #(2<<`number&15`)-1",
    "`lsl|asr|ror` x7, x8, #`known&63`",
    "ubfx w1, w2, #`known&15`, #`known&7`+1",
    "add x1, x2, x3, lsl #`known&31`",
    "`ldr|str` x9, [sp, #`number&0xff8`]",
    "`ldrb|strb` w9, [x1, `#|``number&0xfff`]",
    "ldr x9, [x1, #`|-``known&0xff`]",
    "`ldur|stur` w9, [x1, #`|-``number&0xff`]",
    "ldr x9, [x1, #`|-``number&0xff`]!",
    "str x9, [x1], #`|-``number&0xff`",
    "`ldp|stp` x1, x2, [sp, #`|-``number&0xf8`]`|!`",
    "`svc|brk` #`number&0xffff`",
    "tbnz x0, #`known&63`, .+8",
    "ins v0.s[`known&3`], w1",
    "movi v1.16b, #`known&255`",
    "`movz|movk` x0, #:abs_`g0_nc|g1_nc|g2_nc|g3`:`number`",
    "movz x0, #:abs_`g1|g2`:`number&0xffffffff`",
    "`movz|movn` x0, #:abs_`g0_s|g1_s`:`small`",
    "`movz|movk` x0, `#|`:abs_`g0_nc|g1|g2|g3`:`address`",
    "movz x0, #:`abs_g1_s|prel_g0|prel_g1|prel_g3`:`address`",
    "adrp x0, `|:pg_hi21:|:pg_hi21_nc:``address`",
    "add x0, x0, `#|`:lo12:`address`",
    "add x0, x0, :lo12:`n0|n3+8|0x1234`",
    "`ldr x0|ldrb w0|str q0`, [x0, `#|`:lo12:`address`]",
    // For a local label, GNU as 2.40 names its section instead, and the program then loads the
    // wrong address.
    "adrp x0, :got:`e0|e1|common`",
    "ldr x0, [x0, :got_lo12:`e0|e1|common`]",
    "add x0, x0, :`tprel_lo12_nc|tprel_hi12|dtprel_lo12`:t`||+4`",
    "ldr `x0|d1`, =`known`",
    "ldr `x0|w0`, =`address`",
    "ldr `w0|s2|x3`, =`n1|n2+4|7|7|-1|0xffffffff`",
    "ldr q0, =`known`",
    "ldr q0, =0x00112233445566778899aabbccddeeff",
    ".inst `0xd503201f|0x11000000``+|^``known&0xfff`",
    ".ltorg",
];
