//! The sequences behind the pseudo rows of `3-system.rows`, and the functions of
//! `2-system.patterns`.

use rcc_codegen::legalize::{Legalizer, Values};
use rcc_codegen::machine::{MachineOpcode, Operand, Register, RegisterSet};
use rcc_codegen::select::Selector;
use rcc_ir::{Opcode, StackProbe, Type, Value};

use crate::convention::SYSTEM_V;
use crate::instructions::*;
use crate::pieces::immediate;
use crate::registers::{FS, RAX, RBP, RCX, RSP, vector};

pub fn in_thread_segment(selector: &Selector, offset: Value) -> Memory {
    memory_at(Operand::used(FS), selector.node(offset).immediate())
}

/// Only the frame and stack pointers survive a `longjmp`. The result is left in `rax`.
pub fn set_jump(selector: &mut Selector, buffer: Value) {
    let buffer = selector.operand(buffer);
    let lost = (SYSTEM_V.clobbers | SYSTEM_V.saved) - RegisterSet::of(&[RBP]);
    selector.copy(RCX, buffer);
    selector.emit(
        SETJUMP,
        &[
            Operand::defined(RAX),
            Operand::used(RCX),
            Operand::Clobbers(lost),
        ],
    );
}

/// How to read and to write each control register, and where its rounding mode lies.
const CONTROLS: [(&str, &str, i64); 2] = [
    ("internal.get.x87.control", "internal.set.x87.control", 10),
    ("internal.get.sse.control", "internal.set.sse.control", 13),
];

fn read_control(legalizer: &mut Legalizer, name: &str) -> Value {
    legalizer
        .vendor(name, &[], &[Type::I32])
        .expect("it needs no feature")[0]
}

/// The entry at the low two bits of `index`, among four numbers of two bits.
fn look_up(legalizer: &mut Legalizer, entries: [i64; 4], index: Value) -> Value {
    let table = legalizer.constant(
        Type::I32,
        entries.iter().rfold(0, |table, entry| table << 2 | entry),
    );
    let index = legalizer.with_constant(Opcode::And, index, 3);
    let shift = legalizer.binary(Opcode::Add, index, index);
    let entry = legalizer.binary(Opcode::LShr, table, shift);
    legalizer.with_constant(Opcode::And, entry, 3)
}

/// The processor counts to nearest, down, up and to zero; C counts to zero, to nearest, up and
/// down.
pub fn get_rounding(legalizer: &mut Legalizer, _: Type) -> Value {
    let (get, _, shift) = CONTROLS[0];
    let control = read_control(legalizer, get);
    let mode = legalizer.with_constant(Opcode::LShr, control, shift);
    look_up(legalizer, [1, 3, 2, 0], mode)
}

pub fn set_rounding(legalizer: &mut Legalizer, _: Type, mode: Value) -> Values {
    let mode = look_up(legalizer, [3, 0, 2, 1], mode);
    for (get, set, shift) in CONTROLS {
        let control = read_control(legalizer, get);
        let others = legalizer.with_constant(Opcode::And, control, !(3 << shift));
        let field = legalizer.with_constant(Opcode::Shl, mode, shift);
        let control = legalizer.binary(Opcode::Or, others, field);
        legalizer.vendor(set, &[control], &[]);
    }
    Values::new()
}

pub fn clear_avx512_registers(each: &mut dyn FnMut(MachineOpcode, &[Operand])) {
    (0..8).for_each(|mask| each(KXORW, &[Operand::used(Register(mask)); 3]));
    (16..32).for_each(|number| each(VPXORD_Z, &[Operand::used(vector(number)); 3]));
}

pub fn expand(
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
            (0..immediate(first)).for_each(|_| each(FPOP, &[]));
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
