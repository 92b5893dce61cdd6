//! Register numbers: the integer ones as they are encoded, then `xmm0` to `xmm15`, then the x87
//! registers.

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
pub const ST0: Register = Register(32);
pub const ST1: Register = Register(33);
pub const ST2: Register = Register(34);
pub const ST3: Register = Register(35);
pub const ST4: Register = Register(36);
pub const ST5: Register = Register(37);
pub const ST6: Register = Register(38);
pub const ST7: Register = Register(39);
/// As the base of an address: the start of the thread's segment, and that of the other one.
pub const FS: Register = Register::untracked(0);
pub const GS: Register = Register::untracked(2);
/// Used by a call or a return that passes a 256-bit vector.
pub const UPPER_HALVES: Register = Register::untracked(1);

/// `ah`, `ch`, `dh` and `bh` follow from here. Only the assembler uses them.
pub const FIRST_HIGH_BYTE: u32 = Register::untracked(4).0;
/// The vector registers from 16 to 31 follow from here.
pub const FIRST_UPPER_VECTOR: u32 = Register::untracked(16).0;

pub const fn vector(number: u8) -> Register {
    Register(if number < 16 {
        16 + number as u32
    } else {
        FIRST_UPPER_VECTOR - 16 + number as u32
    })
}

/// The five bits by which instructions name an integer or vector register.
pub const fn number(register: Register) -> u8 {
    register.0 as u8 & 15
        | if register.0 >= FIRST_UPPER_VECTOR {
            16
        } else {
            0
        }
}

pub const fn is_segment(register: Register) -> bool {
    matches!(register, FS | GS)
}

pub const SEGMENT_NAMES: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];

pub const XMM: [Register; 16] = {
    let mut registers = [RAX; 16];
    let mut index = 0;
    while index < 16 {
        registers[index] = Register(16 + index as u32);
        index += 1;
    }
    registers
};

pub const XMM0: Register = XMM[0];
pub const XMM1: Register = XMM[1];
pub const XMM2: Register = XMM[2];

/// The bank of `f80`. Its registers are flat until the frame is laid out, and positions on the
/// stack from then on.
pub const X87_BANK: Bank = Bank(2);
const X87_REGISTERS: [Register; 8] = [ST0, ST1, ST2, ST3, ST4, ST5, ST6, ST7];
pub const X87_STACK: RegisterSet = RegisterSet::of(&X87_REGISTERS);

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
        "st0", "st1", "st2", "st3", "st4", "st5", "st6", "st7",
    ],
    untracked_names: &["fs", "upper-halves", "gs"],
    dwarf_number,
    banks: &[
        RegisterBank::new("gpr", &[4, 8], 0..16, INTEGER_ORDER),
        RegisterBank::new("fpr", &[4, 8, 16, 32], 16..32, &XMM).with_copy_bytes(16),
        RegisterBank::new("x87r", &[16], 32..40, &X87_REGISTERS).stack_of(&[Type::F80]),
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
    // The x87 stack follows the vector registers in both numberings.
    const FIRST_VECTOR: u32 = 17;
    match register.0 {
        number @ ..8 => [0, 2, 1, 3, 7, 6, 4, 5][number as usize],
        number @ ..16 => number as u16,
        number => (number - XMM[0].0 + FIRST_VECTOR) as u16,
    }
}
