//! The scalable area of a frame. It is reached from the frame pointer, so unwinders need to know its
//! size only to find the vectors that are saved in it.

use rcc_codegen::machine::{Instruction, MachineOpcode, Operand, Register};
use rcc_codegen::target::{CodeBuilder, FrameShape, ScalableArea};
use rcc_ir::{StackProbe, Type};
use rcc_objwriter::UnwindStep;
use rcc_objwriter::dwarf::Expression;
use rcc_objwriter::dwarf::constants::DW_OP_plus;

use super::{Layout, VECTOR_BYTES, add, allocate};
use crate::instructions::*;
use crate::registers::{REGISTERS, SCALABLE_DWARF, SCRATCH, SP, X29, ZR, dwarf_number, is_vector};

const PREDICATE_BYTES: i64 = 2;
/// `addvl` and `addpl` add fewer than this many of their units.
const STEP_REACH: i64 = 32;
/// The offsets of `ldr` and `str` are less than this many registers.
const ACCESS_REACH: i64 = 256;
/// Whatever the length of vectors, this many bytes times `vscale` stay within a page.
const PROBED_STEP: i64 = StackProbe::INTERVAL / Type::MAX_VSCALE as i64;

/// Sets `to` to `base + bytes * vscale`.
fn add_scaled(code: &mut CodeBuilder, to: Register, mut base: Register, mut bytes: i64) {
    while bytes != 0 {
        let is_small = bytes % VECTOR_BYTES != 0 && bytes.abs() < STEP_REACH * PREDICATE_BYTES;
        let (opcode, unit) = if is_small {
            (ADDPL, PREDICATE_BYTES)
        } else {
            (ADDVL, VECTOR_BYTES)
        };
        let count = (bytes / unit).clamp(-STEP_REACH, STEP_REACH - 1);
        code.emit(opcode, &[fixed(to), fixed(base), Operand::Immediate(count)]);
        bytes -= count * unit;
        base = to;
    }
}

/// Each saved register, with its scaled offset from the top of the area. Vectors come first.
fn saves(area: &ScalableArea) -> impl Iterator<Item = (Register, i64)> {
    area.saved.iter().scan(0, |offset, register| {
        *offset -= if is_vector(register) {
            VECTOR_BYTES
        } else {
            PREDICATE_BYTES
        };
        Some((register, *offset))
    })
}

/// Stores or loads the saved registers, by the instructions for a vector and for a predicate.
fn transfer(
    code: &mut CodeBuilder,
    area: &ScalableArea,
    layout: &Layout,
    [vector, predicate]: [MachineOpcode; 2],
) {
    let mut top = X29;
    if layout.below != 0 && !area.saved.is_empty() {
        add(code, SCRATCH, X29, -layout.below);
        top = SCRATCH;
    }
    for (register, offset) in saves(area) {
        let (opcode, unit) = if is_vector(register) {
            (vector, VECTOR_BYTES)
        } else {
            (predicate, PREDICATE_BYTES)
        };
        code.emit(
            opcode,
            &[
                fixed(register),
                fixed(top),
                Operand::Immediate(offset / unit),
            ],
        );
    }
}

/// The saved registers that an unwinder restores, which are those that any call preserves in part.
fn unwound(area: &ScalableArea) -> impl Iterator<Item = (u16, i64)> {
    let kept = saves(area).filter(|&(register, _)| REGISTERS.partly_preserved.contains(register));
    kept.map(|(register, offset)| (dwarf_number(register), offset))
}

/// Makes the area, below the rest of the frame.
pub fn open(code: &mut CodeBuilder, shape: &FrameShape, area: &ScalableArea, layout: &Layout) {
    if shape.hardening.probe.is_none() {
        add_scaled(code, SP, SP, -area.bytes);
    } else {
        let probe =
            |code: &mut CodeBuilder| code.emit(LDRX, &access(fixed(ZR), memory_at(fixed(SP), 0)));
        probe(code);
        for done in (0..area.bytes).step_by(PROBED_STEP as usize) {
            add_scaled(code, SP, SP, -PROBED_STEP.min(area.bytes - done));
            probe(code);
        }
    }
    allocate(code, shape, 0, area.outgoing_bytes);
    transfer(code, area, layout, [STR_Z, STR_P]);
    for (register, offset) in unwound(area) {
        let mut address = Expression::default();
        address.apply(DW_OP_plus, -layout.saves_depth() - layout.below);
        address.add_multiple(
            SCALABLE_DWARF.length_register,
            offset / SCALABLE_DWARF.length_factor,
        );
        UnwindStep::saved_at(register, &address).for_each(|step| code.unwind(step));
    }
}

/// Restores the saved registers. The area itself goes with the rest of the frame.
pub fn close(code: &mut CodeBuilder, area: &ScalableArea, layout: &Layout) {
    transfer(code, area, layout, [LDR_Z, LDR_P]);
    for (register, _) in unwound(area) {
        code.unwind(UnwindStep::Restored(register));
    }
}

/// Makes the operand at `position` reach `base + offset + scaled * vscale`. If an instruction is not
/// of SVE, that place is left in the scratch register instead, and this returns false.
pub fn resolve_slot(
    code: &mut CodeBuilder,
    instruction: Instruction,
    position: usize,
    mut base: Register,
    [mut offset, mut scaled]: [i64; 2],
) -> bool {
    let operands = code.function.operands_mut(instruction);
    let unit = match instruction.opcode {
        LDR_Z | STR_Z => Some(VECTOR_BYTES),
        LDR_P | STR_P => Some(PREDICATE_BYTES),
        _ => None,
    };
    if instruction.opcode == OFFSET {
        offset += immediate(std::mem::replace(
            &mut operands[position + 1],
            Operand::Immediate(0),
        ));
    } else if let Some(unit) = unit.filter(|unit| scaled % unit == 0) {
        let count = immediate(operands[position + 1]) + scaled / unit;
        if (-ACCESS_REACH..ACCESS_REACH).contains(&count) {
            operands[position + 1] = Operand::Immediate(count);
            scaled = 0;
        }
    }
    if offset != 0 {
        add(code, SCRATCH, base, offset);
        base = SCRATCH;
    }
    if scaled != 0 {
        add_scaled(code, SCRATCH, base, scaled);
        base = SCRATCH;
    }
    let is_done = scalable::is_scalable(instruction.opcode);
    if is_done {
        code.function.operands_mut(instruction)[position] = fixed(base);
    }
    is_done
}
