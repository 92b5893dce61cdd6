//! Branches to a label, which relaxation may have to lengthen.

use rcc_assembler::{Assembler, BranchForm, Expression, InstructionFixup, Result};
use rcc_objwriter::{Architecture, FixupKind};

use super::emit::Emitter;
use super::fit::Query;
use super::operators::PLT;
use super::prefixes::{ADDRESS_SIZE, Group, NOT_TAKEN, OPERAND_SIZE, REX, TAKEN};
use super::settings::{Mode, Settings};
use crate::emit::fields::Fields;
use crate::instructions::Kind;
use crate::instructions::extensions::_386;

const LONG_JUMP: u8 = 0xe9;

#[inline]
pub fn emit(mut emitter: Emitter, assembler: &mut Assembler, target: Expression) -> Result<()> {
    let Query {
        instruction,
        settings,
        ..
    } = emitter.query;
    let row = emitter.row;
    let mut target = if settings.is_intel {
        assembler.simplify(target)
    } else {
        target
    };
    if target
        .operator
        .is_some_and(|operator| operator.name != PLT.name)
    {
        return Err("this branch cannot be encoded".into());
    }
    if !emitter.prefixes.is_empty() {
        drop_useless_prefixes(&mut emitter, assembler);
    }
    let Some(short_opcode) = row.form.byte_opcode else {
        emitter.check_displacement_hint()?;
        let kind = long_kind(&emitter, assembler, target)?;
        let only = form(&mut emitter, None, kind)?;
        emit_fixed(assembler, only, target);
        return Ok(());
    };
    let short = form(&mut emitter, Some(short_opcode), FixupKind::Relative8)?;
    let is_conditional = row.fields[0].kind == Kind::Condition;
    let stays_short =
        is_conditional && !settings.processor.lengthens_jumps && target.operator.is_none();
    if row.form.opcode.as_slice().is_empty() || stays_short {
        emit_fixed(assembler, short, target);
        return Ok(());
    }
    let kind = long_kind(&emitter, assembler, target)?;
    let long = match is_conditional && !settings.processor.has(_386) {
        true => over_long_jump(short),
        false => form(&mut emitter, None, kind)?,
    };
    if settings.is_shared && target.addend == 0 {
        target.operator = Some(&PLT);
    }
    let is_forced_long = instruction
        .hints
        .displacement_bytes
        .is_some_and(|bytes| bytes > 1);
    assembler.emit_branch(target, if is_forced_long { long } else { short }, long);
    Ok(())
}

/// Only a jump takes a hint, and only one that counts has a size of address.
#[cold]
pub fn drop_useless_prefixes(emitter: &mut Emitter, assembler: &mut Assembler) {
    let form = &emitter.row.form;
    let prefixes = &mut emitter.prefixes;
    let takes_hint = form.byte_opcode.is_some()
        && matches!(prefixes.get(Group::Segment), Some(TAKEN | NOT_TAKEN));
    let counts = form.opcode.as_slice().is_empty();
    let mut has_dropped = false;
    for (group, is_useful) in [
        (Group::Wait, false),
        (Group::Segment, takes_hint),
        (Group::Address, counts),
        (Group::Operand, !counts),
    ] {
        has_dropped |= !is_useful && prefixes.take(group).is_some();
    }
    if has_dropped {
        assembler.warn("skipping prefixes on this branch".into());
    }
}

/// The fixup of the long form. Only 64-bit code takes a plain name for an entry of the PLT.
#[inline]
fn long_kind(emitter: &Emitter, assembler: &Assembler, target: Expression) -> Result<FixupKind> {
    let Settings {
        mode, architecture, ..
    } = *emitter.query.settings;
    let bytes = match emitter.row.form.operand_bytes {
        _ if emitter.prefixes.is_wide() => 4,
        0 if emitter.prefixes.get(Group::Operand).is_some() => mode.other_operand_bytes(),
        0 => mode.operand_bytes(),
        bytes => bytes,
    };
    let is_inside_function = target.addend != 0 && assembler.as_operation(target).is_none();
    Ok(match target.operator {
        Some(operator) => operator.kind(bytes.into())?,
        None if bytes == 2 => FixupKind::Relative16,
        None if is_inside_function
            || mode != Mode::Bits64
            || architecture == Architecture::I386 =>
        {
            FixupKind::Relative32
        }
        None => FixupKind::X86Plt32,
    })
}

/// `short` takes the place of the row's opcode.
#[inline]
fn form(emitter: &mut Emitter, short: Option<u8>, kind: FixupKind) -> Result<BranchForm> {
    let mut fields = Fields::new(&emitter.row.form);
    fields.opcode_bits = emitter.query.mnemonic.condition;
    if emitter.query.instruction.hints.wants_rex {
        fields.rex = REX;
    }
    emitter.encode(&fields, short)?;
    let opcode = &emitter.encoding.bytes;
    let length = opcode.len() + kind.size();
    let mut form = BranchForm {
        bytes: Default::default(),
        length: length as u8,
        kind,
    };
    if length > form.bytes.len() {
        return Err("this branch has too many prefixes".into());
    }
    form.bytes[..opcode.len()].copy_from_slice(opcode);
    // On a branch, GNU as writes the hint after the size.
    if let [TAKEN | NOT_TAKEN, ADDRESS_SIZE | OPERAND_SIZE, ..] = form.bytes {
        form.bytes.swap(0, 1);
    }
    Ok(form)
}

/// Before the 386, a conditional jump has no long form.
///
/// `jz far  =>  jnz 1f; jmp far; 1:`
fn over_long_jump(short: BranchForm) -> BranchForm {
    const JUMP_BYTES: u8 = 3;
    let mut long = BranchForm {
        length: short.length + JUMP_BYTES,
        kind: FixupKind::Relative16,
        ..short
    };
    let opcode = usize::from(short.length) - 2;
    long.bytes[opcode..][..3].copy_from_slice(&[short.bytes[opcode] ^ 1, JUMP_BYTES, LONG_JUMP]);
    long
}

/// Emits a branch that has only one form, so that there is nothing to relax.
#[inline]
fn emit_fixed(assembler: &mut Assembler, form: BranchForm, target: Expression) {
    let size = form.kind.size();
    let length = usize::from(form.length);
    let is_direct = target.operator.is_none() && !assembler.may_be_interposed(target);
    let kind = if is_direct {
        form.kind.without_plt()
    } else {
        form.kind
    };
    let fixup = InstructionFixup::new(length - size, kind, target.plus(-(size as i64)));
    assembler.emit_instruction(&form.bytes[..length], &[fixup]);
}
