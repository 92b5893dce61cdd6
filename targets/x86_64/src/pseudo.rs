//! Rows that stand for other instructions.

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand};

use crate::instructions::*;
use crate::registers::RDI;

/// Hands `each` the real instructions of a pseudo row.
pub fn expand(
    opcode: MachineOpcode,
    operands: &[Operand],
    each: &mut dyn FnMut(MachineOpcode, &[Operand]),
) {
    if opcode == CLEARAVX512 {
        return crate::system::clear_avx512_registers(each);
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
        PUT80 => {
            each(MOVUPSmr, &[&operands[1..5], &[first]].concat());
            each(FLD80, &operands[1..5]);
        }
        TAKE80 => {
            each(FSTP80, &operands[1..5]);
            each(MOVUPSrm, operands);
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
        _ => crate::system::expand(opcode, operands, each),
    }
}
