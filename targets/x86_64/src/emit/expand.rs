//! Rows that stand for other instructions.

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Register};
use rcc_ir::StackProbe;

use crate::instructions::*;
use crate::registers::{RAX, RBP, RDI, RSP, vector};

/// Hands `each` the real instructions of a pseudo row.
pub fn expand(
    opcode: MachineOpcode,
    operands: &[Operand],
    each: &mut dyn FnMut(MachineOpcode, &[Operand]),
) {
    if opcode == CLEARAVX512 {
        return clear_avx512_registers(each);
    }
    let first = operands[0];
    match opcode {
        ZERO => each(XOR32rr, &[first; 3]),
        VZERO => each(XORPSrr, &[first; 3]),
        VONES => each(PCMPEQDrr, &[first; 3]),
        VZERO_V | VZERO_Y => each(XORPSrr_V, &[first; 3]),
        VONES_V => each(PCMPEQDrr_V, &[first; 3]),
        VONES_Y => each(PCMPEQDrr_Y, &[first; 3]),
        READFLAGS => {
            each(PUSHF, &[]);
            each(POP, &[first]);
        }
        WRITEFLAGS => {
            each(PUSH, &[first]);
            each(POPF, &[]);
        }
        TLSCALL => {
            each(DATA16, &[]);
            each(LEA64, &[&[Operand::defined(RDI)], &operands[..4]].concat());
            // Linkers rewrite the sequence in place, so both forms of the call are padded to eight
            // bytes.
            if let routine @ Operand::Address {
                modifier: Modifier::Got,
                ..
            } = operands[4]
            {
                [DATA16, REX64]
                    .into_iter()
                    .for_each(|prefix| each(prefix, &[]));
                each(
                    CALLm,
                    &[Operand::None, Operand::None, Operand::Immediate(1), routine],
                );
            } else {
                [DATA16, DATA16, REX64]
                    .into_iter()
                    .for_each(|prefix| each(prefix, &[]));
                each(CALL, &operands[4..]);
            }
        }
        _ => expand_system(opcode, operands, each),
    }
}

fn clear_avx512_registers(each: &mut dyn FnMut(MachineOpcode, &[Operand])) {
    (0..8).for_each(|mask| each(KXORW, &[Operand::used(Register(mask)); 3]));
    (16..32).for_each(|number| each(VPXORD_Z, &[Operand::used(vector(number)); 3]));
}

fn expand_system(
    opcode: MachineOpcode,
    operands: &[Operand],
    each: &mut dyn FnMut(MachineOpcode, &[Operand]),
) {
    let first = operands[0];
    let stack = Operand::used(RSP);
    let bytes = |rows: &[MachineOpcode], each: &mut dyn FnMut(MachineOpcode, &[Operand])| {
        rows.iter().for_each(|&row| each(row, &[]));
    };
    match opcode {
        UNTRACKEDCALL => {
            each(BYTE3E, &[]);
            each(CALLr, operands);
        }
        CHECKTRAP => {
            each(BYTE67, &[]);
            each(
                UD1,
                &[
                    &[Operand::used(RAX)],
                    &memory_at(Operand::used(RAX), immediate(first))[..],
                ]
                .concat(),
            );
        }
        CLEARX87 => {
            (0..immediate(first)).for_each(|_| each(FLDZ, &[]));
            (0..immediate(first)).for_each(|_| each(FSTP_ST, &[Operand::Immediate(0)]));
        }
        PROBELOOP => {
            each(
                SUB64ri,
                &[stack, stack, Operand::Immediate(StackProbe::INTERVAL)],
            );
            each(
                MOV64mi,
                &[&memory_at(stack, 0)[..], &[Operand::Immediate(0)]].concat(),
            );
            each(CMP64rr, &[stack, first]);
            // `jne` to the start.
            bytes(&[BYTE75, BYTEEC], each);
        }
        SETJUMP => {
            // `lea` of the `endbr64` into `rax`.
            bytes(
                &[REX64, BYTE8D, BYTE05, BYTE08, BYTE00, BYTE00, BYTE00],
                each,
            );
            each(
                MOV64mr,
                &[&memory_at(operands[1], 8)[..], &[first]].concat(),
            );
            each(XOR32rr, &[first; 3]);
            // `jmp` to the end.
            bytes(&[BYTEEB, BYTE09, ENDBR64], each);
            each(MOV32ri, &[first, Operand::Immediate(1)]);
        }
        LONGJUMP => {
            for (register, offset) in [(RBP, 0), (RSP, 16)] {
                each(
                    MOV64rm,
                    &[&[Operand::defined(register)], &memory_at(first, offset)[..]].concat(),
                );
            }
            each(JMPm, &memory_at(first, 8));
        }
        _ => unreachable!("every pseudo row has an expansion"),
    }
}
