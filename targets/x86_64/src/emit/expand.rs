//! Rows that stand for other instructions.

use rcc_codegen::machine::{MachineOpcode, Modifier, Operand, Register};
use rcc_ir::{Features, StackProbe};

use crate::features::AVX512VL;
use crate::instructions::evex::is_upper;
use crate::instructions::*;
use crate::registers::{FS, K0, RAX, RBP, RDI, RIP, RSP, vector};

/// Takes one real instruction of an expansion.
type Sink<'a> = &'a mut dyn FnMut(MachineOpcode, &[Operand]);

// The offsets in the buffer of `__builtin_setjmp`.
const SAVED_FRAME_POINTER: i64 = 0;
const SAVED_ADDRESS: i64 = 8;
const SAVED_STACK_POINTER: i64 = 16;

/// Hands `each` the real instructions of a pseudo row.
pub fn expand(opcode: MachineOpcode, operands: &[Operand], features: Features, each: Sink) {
    match opcode {
        CLEARAVX512 => clear_avx512_registers(each),
        STOP => each(INT3, &[]),
        // This is a `nop` of five bytes.
        NOTRACE => bare(&[BYTE0F, BYTE1F, BYTE44, BYTE00, BYTE00], each),
        IRETPOP => {
            each(
                ADD64ri,
                &[
                    Operand::used(RSP),
                    Operand::used(RSP),
                    Operand::Immediate(8),
                ],
            );
            each(IRET, &[]);
        }
        _ => expand_with_operands(opcode, operands, features, each),
    }
}

fn expand_with_operands(
    opcode: MachineOpcode,
    operands: &[Operand],
    features: Features,
    each: Sink,
) {
    let first = operands[0];
    let has_short_evex = features & AVX512VL != 0;
    match opcode {
        ZERO => each(XOR32rr, &[first; 3]),
        VZERO_V | VZERO_Y | VZERO_Z if is_upper(first) => each(
            if has_short_evex { PXORDrr_V } else { PXORDrr_Z },
            &[first; 3],
        ),
        VONES_V if !is_upper(first) => each(PCMPEQDrr_V, &[first; 3]),
        VONES_Y if !is_upper(first) => each(PCMPEQDrr_Y, &[first; 3]),
        VONES_V | VONES_Y if has_short_evex => set_all_bits(PTERNLOGDrr_Y, first, each),
        VONES_V | VONES_Y | VONES_Z => set_all_bits(PTERNLOGDrr_Z, first, each),
        KZERO => each(KXORW, &[first, Operand::used(K0), Operand::used(K0)]),
        KONESW => each(KXNORW, &[first, Operand::used(K0), Operand::used(K0)]),
        KONESD => each(KXNORD, &[first, Operand::used(K0), Operand::used(K0)]),
        KONESQ => each(KXNORQ, &[first, Operand::used(K0), Operand::used(K0)]),
        VZERO => each(XORPSrr, &[first; 3]),
        VONES => each(PCMPEQDrr, &[first; 3]),
        VZERO_V | VZERO_Y | VZERO_Z => each(XORPSrr_V, &[first; 3]),
        READFLAGS => {
            each(PUSHF, &[]);
            each(POP, &[first]);
        }
        WRITEFLAGS => {
            each(PUSH, &[first]);
            each(POPF, &[]);
        }
        UNTRACKEDCALL => {
            // This is the prefix `notrack`.
            each(BYTE3E, &[]);
            each(CALLr, operands);
        }
        CHECKTRAP => {
            // The prefix makes the base `eax`, and the displacement is the kind of check.
            let base = Operand::used(RAX);
            each(BYTE67, &[]);
            each(UD1, &from_memory(base, memory_at(base, immediate(first))));
        }
        // Its distance is zero.
        XBEGIN => bare(&[BYTEC7, BYTEF8, BYTE00, BYTE00, BYTE00, BYTE00], each),
        TLSCALL => call_for_thread_local(operands, each),
        TLSDESCCALL => call_descriptor(operands, each),
        FINDGOT => find_got(first, operands[1], operands[2], each),
        TRACE => each(CALL, operands),
        CLEARX87 => clear_x87_registers(immediate(first), each),
        PROBELOOP => probe_down_to(first, each),
        SETJUMP => set_jump(first, operands[1], each),
        LONGJUMP => long_jump(first, each),
        _ => unreachable!("every pseudo row has an expansion"),
    }
}

/// The truth table of all ones gives that whatever the inputs are.
fn set_all_bits(ternary: MachineOpcode, vector: Operand, each: Sink) {
    each(
        ternary,
        &[vector, vector, vector, vector, Operand::Immediate(0xff)],
    );
}

/// Emits rows that have no operands.
fn bare(rows: &[MachineOpcode], each: Sink) {
    for &row in rows {
        each(row, &[]);
    }
}

/// Linkers rewrite this sequence in place. For a single variable, they need both of its
/// instructions padded to eight bytes.
fn call_for_thread_local(operands: &[Operand], each: Sink) {
    let (&entry, call) = operands
        .split_first_chunk()
        .expect("it starts with an address");
    let is_padded = entry[3].modifier() != Some(Modifier::ThreadBlock);
    let padding = |prefixes: &'static [MachineOpcode]| if is_padded { prefixes } else { &[] };
    bare(padding(&[DATA16]), each);
    each(LEA64, &from_memory(Operand::defined(RDI), entry));
    let routine = call[0];
    if routine.modifier() == Some(Modifier::Got) {
        bare(padding(&[DATA16, REX64]), each);
        each(
            CALLm,
            &[Operand::None, Operand::None, Operand::Immediate(1), routine],
        );
    } else {
        bare(padding(&[DATA16, DATA16, REX64]), each);
        each(CALL, call);
    }
}

/// The resolver gives an offset from the thread pointer.
fn call_descriptor(operands: &[Operand], each: Sink) {
    let &descriptor: &Memory = operands.first_chunk().expect("it starts with an address");
    let result = Operand::used(RAX);
    each(LEA64, &from_memory(result, descriptor));
    let mark = descriptor[3].with_modifier(Modifier::DescriptorCall);
    each(CALLm, &[result, Operand::None, Operand::Immediate(1), mark]);
    let [segment, index, scale, offset] = memory_at(Operand::used(FS), 0);
    each(ADD64rm, &[result, result, segment, index, scale, offset]);
}

/// Adds the distance from the first instruction to the GOT to that instruction's address.
fn find_got(result: Operand, temporary: Operand, distance: Operand, each: Sink) {
    /// The bytes of the first two instructions.
    const LENGTH: i64 = 10 + 7;
    each(MOV64ri, &[temporary, distance]);
    each(
        LEA64,
        &from_memory(result, memory_at(Operand::used(RIP), -LENGTH)),
    );
    each(
        LEA64,
        &[
            result,
            result,
            temporary,
            Operand::Immediate(1),
            Operand::Immediate(0),
        ],
    );
}

fn clear_avx512_registers(each: Sink) {
    for mask in 0..8 {
        each(KXORW, &[Operand::used(Register(K0.0 + mask)); 3]);
    }
    for number in 16..32 {
        each(PXORDrr_Z, &[Operand::used(vector(number)); 3]);
    }
}

/// Fills this many free places of the stack with zeros, and frees them again.
fn clear_x87_registers(count: i64, each: Sink) {
    for _ in 0..count {
        each(FLDZ, &[]);
    }
    for _ in 0..count {
        each(FSTP_ST, &[Operand::Immediate(0)]);
    }
}

/// Lowers the stack pointer a page at a time, and touches each page.
fn probe_down_to(limit: Operand, each: Sink) {
    let stack = Operand::used(RSP);
    each(
        SUB64ri,
        &[stack, stack, Operand::Immediate(StackProbe::INTERVAL)],
    );
    each(
        MOV64mi,
        &to_memory(memory_at(stack, 0), Operand::Immediate(0)),
    );
    each(CMP64rr, &[stack, limit]);
    // This is `jne` to the start.
    bare(&[BYTE75, BYTEEC], each);
}

/// Gives 0, and saves the address of code that gives 1.
fn set_jump(result: Operand, buffer: Operand, each: Sink) {
    // This is `lea` of the `endbr64` into `rax`.
    bare(
        &[REX64, BYTE8D, BYTE05, BYTE08, BYTE00, BYTE00, BYTE00],
        each,
    );
    each(
        MOV64mr,
        &to_memory(memory_at(buffer, SAVED_ADDRESS), result),
    );
    each(XOR32rr, &[result; 3]);
    // This is `jmp` to the end.
    bare(&[BYTEEB, BYTE09], each);
    each(ENDBR64, &[]);
    each(MOV32ri, &[result, Operand::Immediate(1)]);
}

fn long_jump(buffer: Operand, each: Sink) {
    for (register, offset) in [(RBP, SAVED_FRAME_POINTER), (RSP, SAVED_STACK_POINTER)] {
        each(
            MOV64rm,
            &from_memory(Operand::defined(register), memory_at(buffer, offset)),
        );
    }
    each(JMPm, &memory_at(buffer, SAVED_ADDRESS));
}
