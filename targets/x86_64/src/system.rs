//! The sequences behind the pseudo rows of `3-system.rows`, and what selects them.

use rcc_codegen::machine::{MachineOpcode, Operand, RegisterSet};
use rcc_codegen::select::Selector;
use rcc_ir::{StackProbe, Value};

use crate::convention::SYSTEM_V;
use crate::instructions::*;
use crate::registers::{FS, RAX, RBP, RCX, RSP};

pub fn in_thread_segment(selector: &Selector, offset: Value) -> Memory {
    memory_at(Operand::used(FS), selector.node(offset).immediate())
}

/// Only the frame and stack pointers survive a `longjmp`. The result is left in `rax`.
pub fn set_jump(selector: &mut Selector, buffer: Value) {
    let (buffer, lost) = (selector.operand(buffer), (SYSTEM_V.clobbers | SYSTEM_V.saved) - RegisterSet::of(&[RBP]));
    selector.copy(RCX, buffer);
    selector.emit(SETJUMP, &[Operand::defined(RAX), Operand::used(RCX), Operand::Clobbers(lost)]);
}

pub fn expand(opcode: MachineOpcode, operands: &[Operand], each: &mut dyn FnMut(MachineOpcode, &[Operand])) {
    let (first, stack) = (operands[0], Operand::used(RSP));
    let bytes = |rows: &[MachineOpcode], each: &mut dyn FnMut(MachineOpcode, &[Operand])| {
        rows.iter().for_each(|&row| each(row, &[]));
    };
    match opcode {
        UNTRACKEDCALL => {
            each(BYTE3E, &[]);
            each(CALLr, operands);
        }
        PROBELOOP => {
            each(SUB64ri, &[stack, stack, Operand::Immediate(StackProbe::INTERVAL)]);
            each(MOV64mi, &[&memory_at(stack, 0)[..], &[Operand::Immediate(0)]].concat());
            each(CMP64rr, &[stack, first]);
            // `jne` to the start.
            bytes(&[BYTE75, BYTEEC], each);
        }
        SETJUMP => {
            // `lea` of the `endbr64` into `rax`.
            bytes(&[REX64, BYTE8D, BYTE05, BYTE08, BYTE00, BYTE00, BYTE00], each);
            each(MOV64mr, &[&memory_at(operands[1], 8)[..], &[first]].concat());
            each(XOR32rr, &[first; 3]);
            // `jmp` to the end.
            bytes(&[BYTEEB, BYTE09, ENDBR64], each);
            each(MOV32ri, &[first, Operand::Immediate(1)]);
        }
        LONGJUMP => {
            for (register, offset) in [(RBP, 0), (RSP, 16)] {
                each(MOV64rm, &[&[Operand::defined(register)], &memory_at(first, offset)[..]].concat());
            }
            each(JMPm, &memory_at(first, 8));
        }
        _ => unreachable!("every pseudo row has an expansion"),
    }
}
