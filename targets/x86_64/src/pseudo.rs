//! Rows that stand for other instructions.

use rcc_codegen::machine::{MachineOpcode, Operand};

use crate::instructions::*;
use crate::registers::RDI;

/// Hands `each` the real instructions of a pseudo row.
pub fn expand(opcode: MachineOpcode, operands: &[Operand], each: &mut dyn FnMut(MachineOpcode, &[Operand])) {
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
            [DATA16, DATA16, REX64].into_iter().for_each(|prefix| each(prefix, &[]));
            each(CALL, &operands[4..]);
        }
        _ => crate::system::expand(opcode, operands, each),
    }
}
