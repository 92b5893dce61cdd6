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
use crate::instructions::{REG, RM, Scheme};

const LONGEST_INSTRUCTION: usize = 15;
const SHORT_VEX: u8 = 0xc5;
const LONG_VEX: u8 = 0xc4;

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
    if instruction.wants_long_vex && encoding.bytes[start] == SHORT_VEX {
        // The short form implies the first map of opcodes, and that X, B and W are clear. X and B
        // are stored inverted.
        let fields = encoding.bytes[start + 1];
        encoding.bytes.splice(
            start..start + 2,
            [LONG_VEX, fields & 0x80 | 0x61, fields & 0x7f],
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
    match (fit.address, fit.has_open_displacement) {
        (Some(address), true) => {
            let start = immediate_start - 4;
            let known = address.displacement.constant();
            bytes[start..immediate_start]
                .copy_from_slice(&(known.unwrap_or(0) as u32).to_le_bytes());
            if known.is_none() {
                let kind =
                    displacement_kind(fit, &address, (!keeps_got_loads).then_some(chosen.has_rex))?;
                let bias = if address.is_relative() {
                    start as i64 - bytes.len() as i64
                } else {
                    0
                };
                let value = address.displacement.plus(bias);
                fixups.push(InstructionFixup::new(start, kind, value));
            }
        }
        (
            Some(Address {
                displacement:
                    value @ Expression {
                        operator: Some(marker),
                        ..
                    },
                ..
            }),
            false,
        ) => {
            fixups.push(InstructionFixup::new(0, marker.kind(4)?, value));
        }
        _ if fit.has_forced_displacement => bytes[immediate_start - 1] = 0,
        _ => {}
    }
    match fit.immediate.map(|value| (value, value.constant())) {
        Some((_, Some(large))) => {
            assembler.warn(format!(
                "value {large:#x} truncated to {} bytes",
                chosen.immediate_bytes
            ));
            bytes[immediate_start..]
                .copy_from_slice(&large.to_le_bytes()[..chosen.immediate_bytes.into()]);
        }
        Some((value, None)) => {
            bytes[immediate_start..].fill(0);
            let kind = immediate_kind(fit, value, chosen.immediate_bytes)?;
            let value = from_start_if_table(assembler, value, immediate_start);
            fixups.push(InstructionFixup::new(immediate_start, kind, value));
        }
        None => {}
    }
    assembler.emit_instruction(bytes, &fixups);
    Ok(())
}

/// `relaxation` tells whether there is a REX prefix, if the linker may rewrite the instruction.
fn displacement_kind(fit: &Fit, address: &Address, relaxation: Option<bool>) -> Result<FixupKind> {
    let form = &fit.row.form;
    let Some(operator) = address.displacement.operator else {
        return Ok(match address.is_relative() {
            true => FixupKind::Relative32,
            false if address.is_32_bit() || matches!(fit.row.mnemonic, "leal" | "leaw") => {
                FixupKind::Absolute32
            }
            false => FixupKind::X86Absolute32Signed,
        });
    };
    // Loads, tests, arithmetic into a register, calls and jumps.
    let is_rewritable = match *form.opcode.as_slice() {
        [0xff] => matches!(form.digit, 2 | 4),
        [code] => matches!(code, 0x8b | 0x85) || code & !0x38 == 0x03,
        _ => false,
    };
    Ok(
        match (
            operator.kind(4)?,
            relaxation.filter(|_| {
                is_rewritable && address.is_relative() && form.prefixes.as_slice().is_empty()
            }),
        ) {
            (FixupKind::X86GotPcRel, Some(true)) => FixupKind::X86GotPcRelRelaxableRex,
            (FixupKind::X86GotPcRel, Some(false)) => FixupKind::X86GotPcRelRelaxable,
            (kind, _) => kind,
        },
    )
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
        assembler.emit_branch(
            target,
            if instruction.displacement == Some(Displacement::Long) {
                long
            } else {
                short
            },
            long,
        );
    } else {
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
