//! Encodes a fitted instruction, adds the prefixes that rows do not know, and tells the assembler
//! of its fixups.

use rcc_assembler::{
    Assembler, BranchForm, Expression, GLOBAL_OFFSET_TABLE, Infix, InstructionFixup, Result,
};
use rcc_codegen::target::{Encoding, Reach};
use rcc_objwriter::FixupKind;
use smallvec::SmallVec;

use super::fit::Fit;
use super::operand::{Address, Direction, Displacement, Instruction};
use super::prefixes::{self, ADDRESS_SIZE, LOCK, SEGMENTS};
use crate::emit::encode::{self, Chosen};
use crate::emit::vex::{VEX_LONG, VEX_SHORT};
use crate::instructions::{Form, REG, RM, Scheme};

const LONGEST_INSTRUCTION: usize = 15;

/// Leaves all the instruction's bytes in `encoding`.
#[inline]
fn encode_with_prefixes(
    instruction: &Instruction,
    fit: &Fit,
    reach: Reach,
    encoding: &mut Encoding,
) -> Result<Chosen> {
    encoding.bytes.clear();
    encoding.fixups.clear();
    encoding
        .bytes
        .extend(fit.segment.map(|segment| SEGMENTS[usize::from(segment)]));
    if let Some(address) = &fit.address {
        encoding
            .bytes
            .extend(address.is_32_bit().then_some(ADDRESS_SIZE));
    }
    let start = encoding.bytes.len();
    let chosen = encode::encode(
        fit.row,
        &fit.operands,
        reach,
        instruction.decorations,
        encoding,
    );
    if instruction.wants_long_vex && encoding.bytes[start] == VEX_SHORT {
        // The short form implies the first map of opcodes, and that X, B and W are clear. X and B
        // are stored inverted.
        let fields = encoding.bytes[start + 1];
        encoding.bytes.splice(
            start..start + 2,
            [VEX_LONG, fields & 0x80 | 0x61, fields & 0x7f],
        );
    }
    if let Some(direction) = instruction.direction.filter(|_| fit.address.is_none()) {
        set_direction(direction, fit, &mut encoding.bytes)?;
    }
    if !instruction.prefixes.is_empty() {
        if fit.row.form.scheme != Scheme::Legacy
            || instruction.prefixes.contains(&LOCK) && fit.address.is_none()
        {
            return Err("this instruction cannot have that prefix".into());
        }
        prefixes::merge(&instruction.prefixes, &mut encoding.bytes);
    }
    if fit.has_high_byte && chosen.has_rex {
        return Err(
            "ah, bh, ch and dh cannot be used in an instruction that needs a REX prefix".into(),
        );
    }
    if encoding.bytes.len() > LONGEST_INSTRUCTION {
        Err("the instruction is too long".into())
    } else {
        Ok(chosen)
    }
}

/// Gives an operation between two registers its other encoding, if the one in `bytes` has the wrong
/// direction.
#[cold]
fn set_direction(direction: Direction, fit: &Fit, bytes: &mut [u8]) -> Result<()> {
    match (fit.row.fields, direction) {
        ([first, second], Direction::Load) if (first.place, second.place) == (RM, REG) => {}
        ([first, second], Direction::Store) if (first.place, second.place) == (REG, RM) => {}
        _ => return Ok(()),
    }
    let (before, rest) = bytes.split_at_mut(prefixes::count(bytes));
    match rest {
        [opcode @ (0..=0x3b | 0x88..=0x8b), _] if *opcode & 7 < 4 => *opcode ^= 2,
        [0x0f, opcode @ (0x10 | 0x11 | 0x28 | 0x29), _] => *opcode ^= 1,
        [0x0f, opcode @ (0x6f | 0x7f), _] => *opcode ^= 0x10,
        _ => return Err("`{load}' and `{store}' are not supported for this instruction".into()),
    }
    // The two registers change places, in the ModRM byte and in the bits R and B of REX.
    let modrm = rest.last_mut().expect("it has been matched");
    *modrm = 0xc0 | (*modrm & 7) << 3 | *modrm >> 3 & 7;
    if let Some(rex) = before.last_mut().filter(|byte| prefixes::is_rex(**byte)) {
        *rex = *rex & !5 | (*rex & 1) << 2 | *rex >> 2 & 1;
    }
    Ok(())
}

#[inline]
pub fn emit(
    assembler: &mut Assembler,
    instruction: &Instruction,
    fit: &Fit,
    keeps_got_loads: bool,
    encoding: &mut Encoding,
) -> Result<()> {
    if let Some(target) = fit.target {
        let target = if assembler.is_intel {
            assembler.simplify(target)
        } else {
            target
        };
        return emit_branch(assembler, instruction, fit, target, encoding);
    }
    let chosen = encode_with_prefixes(instruction, fit, Reach::Long, encoding)?;
    let bytes = &mut encoding.bytes;
    let mut fixups = SmallVec::<[InstructionFixup; 2]>::new();
    let immediate_start = bytes.len() - usize::from(chosen.immediate_bytes);
    if let Some(address) = &fit.address {
        let value = address.displacement;
        if fit.has_open_displacement {
            let start = immediate_start - 4;
            let known = value.constant();
            bytes[start..immediate_start]
                .copy_from_slice(&(known.unwrap_or(0) as u32).to_le_bytes());
            if known.is_none() {
                let kind = displacement_kind(fit, address, chosen.has_rex, keeps_got_loads)?;
                // A relative address counts from the end of the instruction.
                let bias = if address.is_relative() {
                    start as i64 - bytes.len() as i64
                } else {
                    0
                };
                fixups.push(InstructionFixup::new(start, kind, value.plus(bias)));
            }
        } else if let Some(marker) = value.operator {
            fixups.push(InstructionFixup::new(0, marker.kind(4)?, value));
        } else if fit.has_forced_displacement {
            bytes[immediate_start - 1] = 0;
        }
    }
    if let Some(value) = fit.immediate {
        fixups.extend(fill_immediate(
            assembler,
            fit,
            value,
            bytes,
            immediate_start,
        )?);
    }
    assembler.emit_instruction(bytes, &fixups);
    Ok(())
}

/// Settles an immediate, from `start` to the end of `bytes`, for which the encoder had no value.
fn fill_immediate(
    assembler: &mut Assembler,
    fit: &Fit,
    value: Expression,
    bytes: &mut [u8],
    start: usize,
) -> Result<Option<InstructionFixup>> {
    let field = &mut bytes[start..];
    let size = field.len();
    if let Some(large) = value.constant() {
        assembler.warn(format!("value {large:#x} truncated to {size} bytes"));
        field.copy_from_slice(&large.to_le_bytes()[..size]);
        return Ok(None);
    }
    field.fill(0);
    let kind = immediate_kind(fit, value, size as u8)?;
    let value = from_start_if_table(assembler, value, start);
    Ok(Some(InstructionFixup::new(start, kind, value)))
}

fn displacement_kind(
    fit: &Fit,
    address: &Address,
    has_rex: bool,
    keeps_got_loads: bool,
) -> Result<FixupKind> {
    let Some(operator) = address.displacement.operator else {
        return Ok(if address.is_relative() {
            FixupKind::Relative32
        } else if address.is_32_bit() || fit.truncates_address() {
            FixupKind::Absolute32
        } else {
            FixupKind::X86Absolute32Signed
        });
    };
    let may_relax = !keeps_got_loads && address.is_relative() && is_relaxable(&fit.row.form);
    Ok(match operator.kind(4)? {
        FixupKind::X86GotPcRel if may_relax && has_rex => FixupKind::X86GotPcRelRelaxableRex,
        FixupKind::X86GotPcRel if may_relax => FixupKind::X86GotPcRelRelaxable,
        kind => kind,
    })
}

/// Whether linkers can rewrite the instruction to do without the GOT. They know calls, jumps,
/// loads, tests, and arithmetic into a register.
fn is_relaxable(form: &Form) -> bool {
    let is_known = match *form.opcode.as_slice() {
        [0xff] => matches!(form.digit, 2 | 4),
        [code] => matches!(code, 0x8b | 0x85) || code & !0x38 == 0x03,
        _ => false,
    };
    is_known && form.prefixes.as_slice().is_empty()
}

fn immediate_kind(fit: &Fit, value: Expression, bytes: u8) -> Result<FixupKind> {
    if let Some(operator) = value.operator {
        return operator.kind(bytes.into());
    }
    let is_extended = bytes == 4 && (fit.row.form.is_wide || fit.row.fields.len() == 1);
    Ok(FixupKind::absolute(bytes)
        .filter(|_| !is_extended)
        .unwrap_or(FixupKind::X86Absolute32Signed))
}

/// In an immediate, the name of the global offset table, perhaps plus a distance, stands for the
/// table's distance from the start of the instruction. Its relocation counts from the field, which
/// lies `offset` bytes further on.
fn from_start_if_table(assembler: &Assembler, value: Expression, offset: usize) -> Expression {
    let first = match assembler.as_operation(value) {
        Some((Infix::Add, [first, _])) => first,
        _ => value,
    };
    let is_table =
        value.operator.is_none() && assembler.symbol_name(first) == Some(GLOBAL_OFFSET_TABLE);
    if is_table {
        value.plus(offset as i64)
    } else {
        value
    }
}

fn emit_branch(
    assembler: &mut Assembler,
    instruction: &Instruction,
    fit: &Fit,
    target: Expression,
    encoding: &mut Encoding,
) -> Result<()> {
    if target
        .operator
        .is_some_and(|operator| operator.name != "PLT")
        || instruction.prefixes.len() > 2
    {
        return Err("this branch cannot be encoded".into());
    }
    let is_inside_function =
        target.operator.is_none() && target.addend != 0 && assembler.as_operation(target).is_none();
    let mut form = |reach| {
        encode_with_prefixes(instruction, fit, reach, encoding)?;
        let kind = encoding.fixups[0].kind;
        let kind = if is_inside_function {
            kind.without_plt()
        } else {
            kind
        };
        let mut form = BranchForm {
            bytes: [0; 8],
            length: encoding.bytes.len() as u8,
            kind,
        };
        form.bytes[..encoding.bytes.len()].copy_from_slice(&encoding.bytes);
        Ok::<_, String>(form)
    };
    let short = form(Reach::Short)?;
    let long = form(Reach::Long)?;
    if short.kind != long.kind {
        let is_forced_long = instruction.displacement == Some(Displacement::Long);
        assembler.emit_branch(target, if is_forced_long { long } else { short }, long);
    } else {
        // The instruction has only one form, so there is nothing to relax.
        let size = long.kind.size();
        let is_direct = target.operator.is_none() && !assembler.may_be_interposed(target);
        let kind = if is_direct {
            long.kind.without_plt()
        } else {
            long.kind
        };
        let fixup = InstructionFixup::new(
            usize::from(long.length) - size,
            kind,
            target.plus(-(size as i64)),
        );
        assembler.emit_instruction(&long.bytes[..long.length.into()], &[fixup]);
    }
    Ok(())
}
