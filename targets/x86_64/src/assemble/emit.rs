//! Encodes a fitted instruction, adds the prefixes that rows do not know, and tells the assembler of its fixups.

use rcc_assembler::{Assembler, BranchForm, Expression, InstructionFixup, Result};
use rcc_codegen::target::{Encoding, Reach};
use rcc_objwriter::FixupKind;
use smallvec::SmallVec;

use super::fit::Fit;
use super::operand::{Address, Instruction};
use crate::encode::{self, Chosen};
use crate::instructions::Scheme;

/// By the segment register's number.
const SEGMENT_PREFIXES: [u8; 6] = [0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65];
const OPERAND_SIZE: u8 = 0x66;
const ADDRESS_SIZE: u8 = 0x67;
const LOCK: u8 = 0xf0;
const LONGEST_INSTRUCTION: usize = 15;

const GOT_NAME: &[u8] = b"_GLOBAL_OFFSET_TABLE_";
const GOT_DISTANCES: [FixupKind; 2] = [FixupKind::Elf { code: 26, size: 4 }, FixupKind::Elf { code: 29, size: 8 }];

/// Leaves all the instruction's bytes in `encoding`.
#[inline]
fn encode_with_prefixes(instruction: &Instruction, fit: &Fit, reach: Reach, encoding: &mut Encoding) -> Result<Chosen> {
    encoding.bytes.clear();
    encoding.fixups.clear();
    if let Some(address) = &fit.address {
        encoding.bytes.extend(address.overriding_segment().map(|segment| SEGMENT_PREFIXES[usize::from(segment)]));
        encoding.bytes.extend(address.is_32_bit().then_some(ADDRESS_SIZE));
    }
    let start = encoding.bytes.len();
    let chosen = encode::encode(fit.row, &fit.operands, reach, instruction.decorations, encoding);
    if !instruction.prefixes.is_empty() {
        if fit.row.form.scheme != Scheme::Legacy || instruction.prefixes.contains(&LOCK) && fit.address.is_none() {
            return Err("this instruction cannot have that prefix".into());
        }
        // GNU as puts locking and repetition after the operand size, and all else before it.
        let is_late = instruction.prefixes[0] >= LOCK && encoding.bytes[start] == OPERAND_SIZE;
        let position = start + usize::from(is_late);
        encoding.bytes.splice(position..position, instruction.prefixes.iter().copied());
    }
    if fit.has_high_byte && chosen.has_rex {
        return Err("ah, bh, ch and dh cannot be used in an instruction that needs a REX prefix".into());
    }
    if encoding.bytes.len() > LONGEST_INSTRUCTION { Err("the instruction is too long".into()) } else { Ok(chosen) }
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
        return emit_branch(assembler, instruction, fit, target, encoding);
    }
    let chosen = encode_with_prefixes(instruction, fit, Reach::Long, encoding)?;
    let (bytes, mut fixups) = (&mut encoding.bytes, SmallVec::<[InstructionFixup; 2]>::new());
    let immediate_start = bytes.len() - usize::from(chosen.immediate_bytes);
    match (fit.address, fit.has_open_displacement) {
        (Some(address), true) => {
            let (start, known) = (immediate_start - 4, address.displacement.constant());
            bytes[start..immediate_start].copy_from_slice(&(known.unwrap_or(0) as u32).to_le_bytes());
            if known.is_none() {
                let kind = displacement_kind(assembler, fit, &address, (!keeps_got_loads).then_some(chosen.has_rex))?;
                let bias = if address.is_relative() { start as i64 - bytes.len() as i64 } else { 0 };
                fixups.push(InstructionFixup { offset: start as u8, kind, value: address.displacement.plus(bias) });
            }
        }
        (Some(Address { displacement: value @ Expression { operator: Some(marker), .. }, .. }), false) => {
            fixups.push(InstructionFixup { offset: 0, kind: marker.kind(4)?, value });
        }
        _ => {}
    }
    if let Some(value) = fit.immediate {
        bytes[immediate_start..].fill(0);
        let (kind, value) = immediate_fixup(assembler, fit, value, chosen.immediate_bytes, immediate_start)?;
        fixups.push(InstructionFixup { offset: immediate_start as u8, kind, value });
    }
    assembler.emit_instruction(bytes, &fixups);
    Ok(())
}

/// `relaxation` tells whether there is a REX prefix, if the linker may rewrite the instruction.
fn displacement_kind(
    assembler: &Assembler,
    fit: &Fit,
    address: &Address,
    relaxation: Option<bool>,
) -> Result<FixupKind> {
    let form = &fit.row.form;
    let Some(operator) = address.displacement.operator else {
        return Ok(match address.is_relative() {
            true if assembler.symbol_name(address.displacement) == Some(GOT_NAME) => GOT_DISTANCES[0],
            true => FixupKind::Relative32,
            false if address.is_32_bit() || fit.row.mnemonic == "leal" => FixupKind::Absolute32,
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
            relaxation.filter(|_| is_rewritable && address.is_relative() && form.prefixes.as_slice().is_empty()),
        ) {
            (FixupKind::X86GotPcRel, Some(true)) => FixupKind::X86GotPcRelRelaxableRex,
            (FixupKind::X86GotPcRel, Some(false)) => FixupKind::X86GotPcRelRelaxable,
            (kind, _) => kind,
        },
    )
}

fn immediate_fixup(
    assembler: &mut Assembler,
    fit: &Fit,
    value: Expression,
    bytes: u8,
    start: usize,
) -> Result<(FixupKind, Expression)> {
    if let Some(operator) = value.operator {
        return Ok((operator.kind(bytes.into())?, value));
    }
    // Alone, the table's name stands for its distance from the instruction.
    if bytes >= 4 && assembler.symbol_name(value) == Some(GOT_NAME) {
        return Ok((GOT_DISTANCES[usize::from(bytes / 8)], value.plus(start as i64)));
    }
    // `$_GLOBAL_OFFSET_TABLE_ - label` is the table's distance from the field, plus the field's from the label.
    if let Some((table, label)) = assembler
        .as_difference(value)
        .filter(|&(table, _)| bytes >= 4 && assembler.symbol_name(table) == Some(GOT_NAME))
    {
        let here = assembler.here().plus(start as i64);
        let distance = assembler.combine("-", here, label)?;
        return Ok((GOT_DISTANCES[usize::from(bytes / 8)], assembler.combine("+", table, distance)?));
    }
    let is_extended = bytes == 4 && (fit.row.form.is_wide || fit.row.fields.len() == 1);
    Ok((FixupKind::absolute(bytes).filter(|_| !is_extended).unwrap_or(FixupKind::X86Absolute32Signed), value))
}

fn emit_branch(
    assembler: &mut Assembler,
    instruction: &Instruction,
    fit: &Fit,
    target: Expression,
    encoding: &mut Encoding,
) -> Result<()> {
    if target.operator.is_some_and(|operator| operator.name != "PLT") || instruction.prefixes.len() > 2 {
        return Err("this branch cannot be encoded".into());
    }
    let mut form = |reach| {
        encode_with_prefixes(instruction, fit, reach, encoding)?;
        let is_plain = target.operator.is_none() && (target.addend != 0 || assembler.symbol_name(target).is_none());
        let kind = Some(encoding.fixups[0].kind).filter(|&kind| kind == FixupKind::Relative8 || !is_plain);
        let mut form = BranchForm {
            bytes: [0; 8],
            length: encoding.bytes.len() as u8,
            kind: kind.unwrap_or(FixupKind::Relative32),
        };
        form.bytes[..encoding.bytes.len()].copy_from_slice(&encoding.bytes);
        Ok::<_, String>(form)
    };
    let (short, long) = (form(Reach::Short)?, form(Reach::Long)?);
    if short.kind != long.kind {
        assembler.emit_branch(target, if instruction.wants_long_displacement { long } else { short }, long);
    } else {
        let size = long.kind.size() as u8;
        let fixup =
            InstructionFixup { offset: long.length - size, kind: long.kind, value: target.plus(-i64::from(size)) };
        assembler.emit_instruction(&long.bytes[..long.length.into()], &[fixup]);
    }
    Ok(())
}
