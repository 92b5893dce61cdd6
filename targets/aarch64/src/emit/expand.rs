//! The sequences that pseudo-instructions and long branches stand for.

use rcc_codegen::machine::{Effects, MachineOpcode, Modifier, Operand, Register, Role};
use rcc_codegen::target::Reach;
use smallvec::SmallVec;

use crate::instructions::condition::{EQ, NE};
use crate::instructions::immediates::{addend, logical};
use crate::instructions::*;
use crate::registers;

const fn fixed(register: Register) -> Operand {
    Operand::Register(register, Role::Use)
}

const SCRATCH: Operand = fixed(registers::SCRATCH);
const ZERO: Operand = fixed(registers::ZR);

/// The exclusive load and store for each size.
const EXCLUSIVES: [(MachineOpcode, MachineOpcode); 4] = [
    (LDAXRB, STLXRB),
    (LDAXRH, STLXRH),
    (LDAXRW, STLXRW),
    (LDAXRX, STLXRX),
];

/// A branch target, counted in instructions from the branch.
const fn skip(instructions: i64) -> Operand {
    Operand::Immediate(4 * instructions)
}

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
        (
            ADDRESS,
            &[
                to,
                symbol @ Operand::Address {
                    modifier: Modifier::Direct,
                    ..
                },
                ..,
            ],
        ) => {
            emit(ADRP, &[to, symbol]);
            emit(ADDlow, &[to, to, symbol]);
        }
        (ADDRESS, &[to, symbol, ..]) => load(LDRX, to, to, symbol, emit),
        (POOLS, &[to, symbol, ..]) => load(LDRS, to, SCRATCH, symbol, emit),
        (POOLD, &[to, symbol, ..]) => load(LDRD, to, SCRATCH, symbol, emit),
        (POOLQ, &[to, symbol, ..]) => load(LDRQ, to, SCRATCH, symbol, emit),
        (TLSDESC, &[symbol, ..]) => {
            let descriptor = fixed(registers::X0);
            let resolver = fixed(registers::X1);
            load(LDRX, resolver, descriptor, symbol, emit);
            emit(ADDlow, &[descriptor, descriptor, symbol]);
            emit(TLSDESCCALL, &[symbol]);
            emit(BLR, &[resolver]);
        }
        (SWAPLOOP, &[old, address, new, size, ..]) => {
            exclusive_loop(old, new, address, size, &[], emit)
        }
        (UPDATELOOP, &[old, new, address, operand, operation, size, ..]) => {
            let (_, operation) = UPDATES[immediate(operation) as usize];
            exclusive_loop(
                old,
                new,
                address,
                size,
                &[(operation, &[new, old, operand])],
                emit,
            );
        }
        (CASLOOP, &[old, address, expected, new, size, ..]) => {
            let compare = if immediate(size) == 3 { CMPXrr } else { CMPWrr };
            let steps = [
                (compare, &[old, expected][..]),
                (BCC, &[Operand::Immediate(NE), skip(3)]),
            ];
            exclusive_loop(old, new, address, size, &steps, emit);
        }
        (CASPAIR, &[address, ..]) => emit(
            A_caspal_x,
            &[fixed(registers::X0), fixed(registers::X2), address],
        ),
        (CASPAIRLOOP, &[low, high, address, ..]) => exchange_pair([low, high], address, emit),
        (LOADPAIR, &[address, ..]) => {
            // `ldp` is atomic but unordered. The `ldar` keeps it behind earlier stores that
            // release.
            emit(LDARX, &[SCRATCH, address]);
            emit(
                LDPX,
                &[
                    fixed(registers::X0),
                    fixed(registers::X1),
                    address,
                    Operand::Immediate(0),
                ],
            );
            emit(DMBISHLD, &[]);
        }
        (PROBELOOP, &[limit, ..]) => {
            let stack = fixed(registers::SP);
            emit(
                SUBXri,
                &[
                    stack,
                    stack,
                    Operand::Immediate(rcc_ir::StackProbe::INTERVAL),
                ],
            );
            emit(STRX, &[ZERO, stack, Operand::None, Operand::Immediate(0)]);
            emit(CMPXsp, &[stack, limit, Operand::Immediate(0)]);
            emit(BCC, &[Operand::Immediate(NE), skip(-3)]);
        }
        _ => unreachable!("{} has the wrong operands", row(opcode).mnemonic),
    }
}

fn load(opcode: MachineOpcode, to: Operand, page: Operand, symbol: Operand, emit: Sink) {
    emit(ADRP, &[page, symbol]);
    emit(opcode, &[to, page, Operand::None, symbol]);
}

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
    steps
        .iter()
        .for_each(|(opcode, operands)| emit(*opcode, operands));
    emit(store, &[SCRATCH, new, address]);
    emit(CBNZW, &[SCRATCH, skip(-2 - steps.len() as i64)]);
}

/// A pair is read at once only if a store to it succeeds, so a failed compare writes the old
/// contents back.
fn exchange_pair([low, high]: [Operand; 2], address: Operand, emit: Sink) {
    let [x0, x1, x2, x3] = [registers::X0, registers::X1, registers::X2, registers::X3].map(fixed);
    emit(LDAXPX, &[low, high, address]);
    emit(CMPXrr, &[low, x0]);
    emit(
        CCMPXrr,
        &[high, x1, Operand::Immediate(0), Operand::Immediate(EQ)],
    );
    emit(BCC, &[Operand::Immediate(NE), skip(3)]);
    emit(STLXPX, &[SCRATCH, x2, x3, address]);
    emit(BCC, &[Operand::Immediate(EQ), skip(2)]);
    emit(STLXPX, &[SCRATCH, low, high, address]);
    emit(CBNZW, &[SCRATCH, skip(-7)]);
    emit(MOVXr, &[x0, low]);
    emit(MOVXr, &[x1, high]);
}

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
    for part in [distance & !0xfff, distance & 0xfff]
        .into_iter()
        .filter(|&part| part != 0)
    {
        emit(opcode, &[to, base, Operand::Immediate(part)]);
        base = to;
    }
}

/// Starts from the pattern that gets the most 16-bit pieces right, and then replaces the others.
fn constant(to: Operand, value: i64, emit: Sink) {
    let (bits, [zeroed, inverted, kept, or]) = if value >> 32 == 0 {
        (32, [MOVZW, MOVNW, MOVKW, ORRWri])
    } else {
        (64, [MOVZX, MOVNX, MOVKX, ORRXri])
    };
    let piece =
        |value: i64, position: i64| [value >> position & 0xffff, position].map(Operand::Immediate);
    let wrong = |start: i64| {
        (0..bits)
            .step_by(16)
            .filter(move |position| (value ^ start) >> position & 0xffff != 0)
    };
    let background = if wrong(-1).count() < wrong(0).count() {
        -1
    } else {
        0
    };
    let cost = wrong(background).count();
    let repeated = [
        value,
        (value & 0xffff_ffff).wrapping_mul(0x1_0000_0001),
        (value & 0xffff).wrapping_mul(0x1_0001_0001_0001),
    ];
    let is_better = |&start: &i64| {
        cost > 1 && wrong(start).count() + 1 < cost && logical(start, bits as u32).is_some()
    };
    let start = match repeated.into_iter().find(is_better) {
        Some(start) => {
            emit(or, &[to, ZERO, Operand::Immediate(start)]);
            start
        }
        None => {
            let first = wrong(background).next().unwrap_or(0);
            let [field, position] = piece(value ^ background, first);
            emit(
                if background == 0 { zeroed } else { inverted },
                &[to, field, position],
            );
            background ^ (value ^ background) & 0xffff << first
        }
    };
    for [field, position] in wrong(start).map(|position| piece(value, position)) {
        emit(kept, &[to, to, field, position]);
    }
}
