//! The sequences that pseudo-instructions and long branches stand for.

use rcc_codegen::machine::{Effects, MachineOpcode, Modifier, Operand};
use rcc_codegen::target::Reach;
use smallvec::SmallVec;

use super::constants::constant;
use crate::instructions::condition::{EQ, NE};
use crate::instructions::immediates::addend;
use crate::instructions::*;
use crate::registers;

const SCRATCH: Operand = fixed(registers::SCRATCH);
const ZERO: Operand = fixed(registers::ZR);
const STACK: Operand = fixed(registers::SP);
const X0: Operand = fixed(registers::X0);
const X1: Operand = fixed(registers::X1);
const X2: Operand = fixed(registers::X2);
const X3: Operand = fixed(registers::X3);

/// The exclusive load and store for each logarithm of a size.
const EXCLUSIVES: [(MachineOpcode, MachineOpcode); 4] = [
    (LDAXRB, STLXRB),
    (LDAXRH, STLXRH),
    (LDAXRW, STLXRW),
    (LDAXRX, STLXRX),
];

/// The option of a barrier that covers the whole system.
const FULL_SYSTEM: Operand = Operand::Immediate(15);

/// Takes one real instruction of an expansion.
type Sink<'a> = &'a mut dyn FnMut(MachineOpcode, &[Operand]);

/// Gives `emit` the real instructions for any instruction.
#[inline]
pub fn expand(
    opcode: MachineOpcode,
    operands: &[Operand],
    reach: Reach,
    mut emit: impl FnMut(MachineOpcode, &[Operand]),
) {
    if row(opcode).is_pseudo {
        pseudo(opcode, operands, &mut emit);
    } else if reach == Reach::Long && effects(opcode).contains(Effects::RELAXABLE) {
        // b.eq far  =>  b.ne next; b far; next:
        let mut operands =
            SmallVec::<[Operand; 3]>::from_slice(&operands[..row(opcode).fields.len()]);
        let target =
            std::mem::replace(operands.last_mut().expect("a branch has a target"), skip(2));
        emit(invert(opcode, &mut operands), &operands);
        emit(B, &[target]);
    } else {
        emit(opcode, operands);
    }
}

fn pseudo(opcode: MachineOpcode, operands: &[Operand], emit: Sink) {
    match (opcode, operands) {
        (CONSTW, &[to, value, ..]) => constant(to, immediate(value) & 0xffff_ffff, emit),
        (CONSTX, &[to, value, ..]) => constant(to, immediate(value), emit),
        (OFFSET, &[to, base, bytes, ..]) => offset(to, base, immediate(bytes), emit),
        (ADDRESS, &[to, symbol, ..]) => address(to, symbol, emit),
        (POOLS, &[to, symbol, ..]) => load_constant(LDRS, to, symbol, emit),
        (POOLD, &[to, symbol, ..]) => load_constant(LDRD, to, symbol, emit),
        (POOLQ, &[to, symbol, ..]) => load_constant(LDRQ, to, symbol, emit),
        (TLSDESC, &[symbol, ..]) => call_descriptor(symbol, emit),
        (SWAPLOOP, &[old, address, new, size, ..]) => {
            exclusive_loop(old, new, address, size, &[], emit)
        }
        (UPDATELOOP, &[old, new, address, operand, operation, size, ..]) => {
            let (_, operation) = UPDATES[immediate(operation) as usize];
            let steps = [(operation, &[new, old, operand][..])];
            exclusive_loop(old, new, address, size, &steps, emit);
        }
        (CASLOOP, &[old, address, expected, new, size, ..]) => {
            let compare = if immediate(size) == 3 { CMPXrr } else { CMPWrr };
            let steps = [
                (compare, &[old, expected][..]),
                (BCC, &[Operand::Immediate(NE), skip(3)]),
            ];
            exclusive_loop(old, new, address, size, &steps, emit);
        }
        (CASPAIR, &[address, ..]) => emit(A_caspal_x, &[X0, X2, address]),
        (CASPAIRLOOP, &[low, high, address, ..]) => exchange_pair([low, high], address, emit),
        (LOADPAIR, &[address, ..]) => load_pair(address, emit),
        (LOADRELAXED, &[low, high, address, ..]) => {
            emit(LDPX, &[low, high, address, Operand::Immediate(0)])
        }
        (STORERELAXED, &[low, high, address, ..]) => {
            emit(STPX, &[low, high, address, Operand::Immediate(0)])
        }
        (RANDOM, &[to, source, ..]) => emit(MRSany, &[to, source]),
        (CPYF | CPY | SET | SETG, &[to, _, from, _, length, ..]) => {
            let (stages, operands) = match opcode {
                CPYF => ([A_cpyfp, A_cpyfm, A_cpyfe], [to, from, length]),
                CPY => ([A_cpyp, A_cpym, A_cpye], [to, from, length]),
                SET => ([A_setp, A_setm, A_sete], [to, length, from]),
                _ => ([A_setgp, A_setgm, A_setge], [to, length, from]),
            };
            stages.into_iter().for_each(|stage| emit(stage, &operands));
        }
        (STOP, _) => {
            emit(DSB, &[FULL_SYSTEM]);
            emit(ISB, &[FULL_SYSTEM]);
        }
        (TRAPUNEQUAL, &[code, ..]) => {
            emit(BCC, &[Operand::Immediate(EQ), skip(2)]);
            emit(BRK, &[code]);
        }
        (CHECKTAG, &[thunk, ..]) => emit(BL, &[thunk]),
        (PROBELOOP, &[limit, ..]) => probe_down_to(limit, emit),
        _ => unreachable!("{} has the wrong operands", row(opcode).mnemonic),
    }
}

fn address(to: Operand, symbol: Operand, emit: Sink) {
    match symbol.modifier() {
        Some(Modifier::Direct) => {
            emit(ADRP, &[to, symbol]);
            emit(ADDlow, &[to, to, symbol]);
        }
        Some(Modifier::Absolute) => {
            let halfword = |index| symbol.with_modifier(Modifier::Halfword(index));
            emit(MOVZX, &[to, halfword(0), Operand::Immediate(0)]);
            for index in 1..4 {
                emit(
                    MOVKX,
                    &[
                        to,
                        to,
                        halfword(index),
                        Operand::Immediate(16 * i64::from(index)),
                    ],
                );
            }
        }
        Some(Modifier::Tiny) => emit(ADR, &[to, symbol]),
        Some(Modifier::TinyGot) => emit(A_ldr_x_literal, &[to, symbol]),
        _ => load(LDRX, to, to, symbol, emit),
    }
}

fn load_constant(opcode: MachineOpcode, to: Operand, symbol: Operand, emit: Sink) {
    if symbol.modifier() == Some(Modifier::Direct) {
        load(opcode, to, SCRATCH, symbol, emit);
    } else {
        address(SCRATCH, symbol, emit);
        emit(opcode, &access(to, memory_at(SCRATCH, 0)));
    }
}

/// Calls the resolver in a thread-local's descriptor. Linkers rewrite exactly this sequence.
fn call_descriptor(symbol: Operand, emit: Sink) {
    load(LDRX, X1, X0, symbol, emit);
    emit(ADDlow, &[X0, X0, symbol]);
    emit(TLSDESCCALL, &[symbol]);
    emit(BLR, &[X1]);
}

/// `ldp` is atomic but unordered. The `ldar` keeps it behind earlier stores that release.
fn load_pair(address: Operand, emit: Sink) {
    emit(LDARX, &[SCRATCH, address]);
    emit(LDPX, &[X0, X1, address, Operand::Immediate(0)]);
    emit(DMBISHLD, &[]);
}

/// Lowers the stack pointer a page at a time, and touches each page.
fn probe_down_to(limit: Operand, emit: Sink) {
    let page = Operand::Immediate(rcc_ir::StackProbe::INTERVAL);
    emit(SUBXri, &[STACK, STACK, page]);
    emit(STRX, &access(ZERO, memory_at(STACK, 0)));
    emit(CMPXsp, &[STACK, limit, Operand::Immediate(0)]);
    emit(BCC, &[Operand::Immediate(NE), skip(-3)]);
}

/// Loads from a symbol, by way of its page in the register `page`.
fn load(opcode: MachineOpcode, to: Operand, page: Operand, symbol: Operand, emit: Sink) {
    emit(ADRP, &[page, symbol]);
    emit(opcode, &[to, page, Operand::None, symbol]);
}

/// Loads `old`, runs `steps` and stores `new`, until no other store has come between.
fn exclusive_loop(
    old: Operand,
    new: Operand,
    address: Operand,
    size: Operand,
    steps: &[(MachineOpcode, &[Operand])],
    emit: Sink,
) {
    let (load, store) = EXCLUSIVES[immediate(size) as usize];
    emit(load, &[old, address]);
    for &(opcode, operands) in steps {
        emit(opcode, operands);
    }
    emit(store, &[SCRATCH, new, address]);
    emit(CBNZW, &[SCRATCH, skip(-2 - steps.len() as i64)]);
}

/// A pair is read at once only if a store to it succeeds, so a failed compare writes the old
/// contents back.
fn exchange_pair([low, high]: [Operand; 2], address: Operand, emit: Sink) {
    emit(LDAXPX, &[low, high, address]);
    emit(CMPXrr, &[low, X0]);
    emit(
        CCMPXrr,
        &[high, X1, Operand::Immediate(0), Operand::Immediate(EQ)],
    );
    emit(BCC, &[Operand::Immediate(NE), skip(3)]);
    emit(STLXPX, &[SCRATCH, X2, X3, address]);
    emit(BCC, &[Operand::Immediate(EQ), skip(2)]);
    emit(STLXPX, &[SCRATCH, low, high, address]);
    emit(CBNZW, &[SCRATCH, skip(-7)]);
    emit(MOVXr, &[X0, low]);
    emit(MOVXr, &[X1, high]);
}

/// Adds a constant to `base`, by up to two immediates or else through the scratch register.
fn offset(to: Operand, mut base: Operand, bytes: i64, emit: Sink) {
    let opcode = if bytes < 0 { SUBXri } else { ADDXri };
    let distance = bytes.abs();
    if addend(distance & !0xfff).is_none() {
        constant(SCRATCH, bytes, emit);
        return emit(ADDXsp, &[to, base, SCRATCH, Operand::Immediate(0)]);
    }
    if bytes == 0 {
        return emit(MOVSP, &[to, base]);
    }
    for part in [distance & !0xfff, distance & 0xfff] {
        if part != 0 {
            emit(opcode, &[to, base, Operand::Immediate(part)]);
            base = to;
        }
    }
}
