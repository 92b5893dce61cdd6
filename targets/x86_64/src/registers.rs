//! Register numbers: the integer ones as they are encoded, then `xmm0` to `xmm31`, the mask registers,
//! and the x87 registers.

use rcc_codegen::machine::{Bank, Register, RegisterBank, RegisterFile, RegisterSet};
use rcc_ir::Type;

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const R8: Register = Register(8);
pub const R9: Register = Register(9);
pub const R10: Register = Register(10);
pub const R11: Register = Register(11);
pub const R12: Register = Register(12);
pub const R13: Register = Register(13);
pub const R14: Register = Register(14);
pub const R15: Register = Register(15);
pub const ST0: Register = Register(56);
pub const ST1: Register = Register(57);
pub const ST2: Register = Register(58);
pub const ST3: Register = Register(59);
pub const ST4: Register = Register(60);
pub const ST5: Register = Register(61);
pub const ST6: Register = Register(62);
pub const ST7: Register = Register(63);
/// As the base of an address: the start of the thread's segment, and that of the other one.
pub const FS: Register = Register::untracked(0);
pub const GS: Register = Register::untracked(2);
/// Used by a call or a return that passes a vector of 256 bits or more.
pub const UPPER_HALVES: Register = Register::untracked(1);

/// As the base of an address: the next instruction.
pub const RIP: Register = Register::untracked(3);
/// `ah`, `ch`, `dh` and `bh` follow from here. Only the assembler uses them.
pub const FIRST_HIGH_BYTE: u32 = Register::untracked(4).0;

pub const fn vector(number: u8) -> Register {
    Register(16 + number as u32)
}

/// The five bits by which instructions name an integer, vector or mask register.
#[inline]
pub const fn number(register: Register) -> u8 {
    let is_upper = register.0 / 16 == vector(16).0 / 16;
    register.0 as u8 & 15 | (is_upper as u8) << 4
}

const fn consecutive<const COUNT: usize>(first: Register) -> [Register; COUNT] {
    let mut registers = [first; COUNT];
    let mut index = 0;
    while index < COUNT {
        registers[index].0 += index as u32;
        index += 1;
    }
    registers
}

pub const fn is_segment(register: Register) -> bool {
    matches!(register, FS | GS)
}

pub const SEGMENT_NAMES: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];

/// The vector registers that every instruction can name.
pub const XMM: [Register; 16] = consecutive(vector(0));
pub const VECTORS: RegisterSet = RegisterSet::of(&XMM);
const ALL_VECTORS: [Register; 32] = consecutive(vector(0));

/// The vector registers that only EVEX can name.
pub const UPPER_VECTORS: RegisterSet = RegisterSet::consecutive(vector(16), 16);

pub const XMM0: Register = XMM[0];
pub const XMM1: Register = XMM[1];
pub const XMM2: Register = XMM[2];
pub const XMM3: Register = XMM[3];
pub const XMM4: Register = XMM[4];
pub const XMM5: Register = XMM[5];
pub const XMM6: Register = XMM[6];
pub const XMM7: Register = XMM[7];

/// The bank of `f80`. Its registers are flat until the frame is laid out, and positions on the
/// stack from then on.
pub const X87_BANK: Bank = Bank(2);
const X87_REGISTERS: [Register; 8] = [ST0, ST1, ST2, ST3, ST4, ST5, ST6, ST7];
pub const X87_STACK: RegisterSet = RegisterSet::of(&X87_REGISTERS);

pub const MASK_BANK: Bank = Bank(3);
pub const K0: Register = Register(48);
pub const K1: Register = Register(49);
pub const K3: Register = Register(51);
/// The first of the two masks that `vp2intersect` writes. The other is `k3`.
pub const MASK_PAIR: &[Register] = &[Register(K3.0 - 1)];
/// `k0` is not allocated, since it cannot govern an instruction.
pub const MASKS: [Register; 7] = consecutive(K1);
const PREDICATES: &[Type] = &[
    Type::V2I1,
    Type::V4I1,
    Type::V8I1,
    Type::V16I1,
    Type::V32I1,
    Type::V64I1,
];

/// The registers that exist only with AVX-512.
pub const AVX512_REGISTERS: RegisterSet = UPPER_VECTORS.union(RegisterSet::consecutive(K0, 8));

pub const CALLEE_SAVED: RegisterSet = RegisterSet::of(&[RBX, RBP, R12, R13, R14, R15]);

/// Registers with shorter encodings come first.
const INTEGER_ORDER: &[Register] = &[
    RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, RBP, R14, R15, R13, R12,
];

#[rustfmt::skip]
pub static FILE: RegisterFile = RegisterFile {
    names: &[
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
        "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
        "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",
        "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31",
        "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
        "st0", "st1", "st2", "st3", "st4", "st5", "st6", "st7",
    ],
    untracked_names: &["fs", "upper-halves", "gs", "rip"],
    scalable_dwarf: None,
    dwarf_number,
    banks: &[
        RegisterBank::new("gpr", &[4, 8], 0..16, INTEGER_ORDER),
        RegisterBank::new("fpr", &[4, 8, 16, 32, 64], 16..48, &ALL_VECTORS).with_copy_bytes(16),
        RegisterBank::new("x87r", &[16], 56..64, &X87_REGISTERS).stack_of(&[Type::F80]),
        RegisterBank::new("mask", &[2, 4, 8], 48..56, &MASKS).holding(PREDICATES),
    ],
    callee_saved: CALLEE_SAVED,
    partly_preserved: RegisterSet::EMPTY,
};

/// The names of the low 1, 2 and 4 bytes of the integer registers.
#[rustfmt::skip]
pub const NARROW_NAMES: [[&str; 16]; 3] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"],
    ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"],
];

pub const fn dwarf_number(register: Register) -> u16 {
    let number = register.0 as u16;
    match number {
        ..8 => [0, 2, 1, 3, 7, 6, 4, 5][number as usize],
        8..16 => number,
        16..32 => number - 16 + 17,
        32..48 => number - 32 + 67,
        48..56 => number - 48 + 118,
        56.. => number - 56 + 33,
    }
}
