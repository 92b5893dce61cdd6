//! Takes an instruction whose operands have been read to its row, and on to its bytes.

use rcc_assembler::{Assembler, Result, lossy};
use rcc_codegen::target::Encoding;

use super::address::Address;
use super::boundaries::Boundaries;
use super::checks::{check_distinct, explain_mismatch};
use super::emit::Emitter;
use super::fit::{Choice, Query};
use super::mnemonic::Mnemonic;
use super::operand::{Instruction, Written};
use super::prefixes::{ADDRESS_SIZE, Group, REPEAT_UNEQUAL, WAIT, takes_bound_prefix};
use super::settings::{Check, Settings, Substitutes};
use super::substitutes;
use crate::instructions::extensions::_386;

/// Emits prefixes that stand alone in their statement.
pub fn emit_prefixes(assembler: &mut Assembler, instruction: &Instruction, settings: &Settings) {
    let mut prefixes = instruction.prefixes;
    if settings.omits_lock {
        prefixes.take(Group::Lock);
    }
    assembler.emit_instruction(&prefixes.iter().collect::<Vec<_>>(), &[]);
}

/// Adds what the mnemonic says to what the operands say.
#[inline]
pub fn complete(
    instruction: &mut Instruction,
    mnemonic: &Mnemonic,
    settings: &Settings,
) -> Result<()> {
    if let Some(value) = mnemonic.immediate {
        instruction.operands.push(Written::Immediate(value.into()));
    }
    if let Some(hints) = mnemonic.hints {
        let own = &mut instruction.hints;
        own.direction = own.direction.or(hints.direction);
        own.displacement_bytes = own.displacement_bytes.or(hints.displacement_bytes);
    }
    if mnemonic.waits {
        instruction.prefixes.add(WAIT)?;
    }
    if mnemonic.keeps_order && !settings.is_intel {
        instruction.operands.reverse();
    }
    instruction.is_far |= mnemonic.is_far;
    if mnemonic.is_branch && settings.is_intel {
        complete_intel_branch(instruction);
    }
    settle_address_size(instruction, settings)
}

/// Intel syntax has no marks for numbers, so the operands of a branch are known by their count.
fn complete_intel_branch(instruction: &mut Instruction) {
    match &mut instruction.operands[..] {
        // jmp qword ptr 16  =>  jmp qword ptr [16]
        [target]
            if let (Written::Immediate(displacement), Some(_)) =
                (*target, instruction.immediate_bytes) =>
        {
            let bytes = instruction.immediate_bytes;
            *target = Written::Memory(Address {
                displacement,
                bytes,
                ..Address::default()
            });
        }
        // jmp 8:entry  =>  jmp 8, offset entry
        both @ [_, _] => {
            for operand in both {
                if let Written::Memory(Address {
                    is_bare: true,
                    displacement,
                    ..
                }) = *operand
                {
                    *operand = Written::Immediate(displacement);
                }
            }
        }
        _ => {}
    }
}

/// The registers of an address give its size. Without any, the mode and the prefix do.
#[inline]
fn settle_address_size(instruction: &mut Instruction, settings: &Settings) -> Result<()> {
    let mode = settings.mode;
    let mut size = instruction
        .prefixes
        .get(Group::Address)
        .map(|_| mode.other_address_bytes());
    for address in instruction.addresses().filter(|address| !address.is_port()) {
        let needs_sib = || address.index.is_some() && mode.address_bytes() == 2;
        let width = address.width()?.or_else(|| needs_sib().then_some(4));
        if size.zip(width).is_some_and(|(size, width)| size != width) {
            return Err("the sizes of the addresses differ".into());
        }
        size = size.or(width);
    }
    instruction.address_bytes = size.unwrap_or(mode.address_bytes());
    match instruction.address_bytes {
        bytes if bytes == mode.address_bytes() => Ok(()),
        bytes if bytes == mode.other_address_bytes() && settings.processor.has(_386) => {
            instruction.prefixes.ensure(ADDRESS_SIZE)
        }
        bytes => Err(format!("a {}-bit address is not supported here", 8 * bytes)),
    }
}

/// `name` is the mnemonic as it was written.
#[inline]
pub fn assemble(
    assembler: &mut Assembler,
    query: Query,
    name: &[u8],
    encoding: &mut Encoding,
    boundaries: &mut Boundaries,
) -> Result<()> {
    let Query {
        instruction,
        settings,
        ..
    } = query;
    let mut prefixes = instruction.prefixes;
    let row = match query.choose() {
        Choice::Certain(row) => row,
        Choice::Prefixed(row) => {
            prefixes.take(Group::Operand);
            row
        }
        Choice::Guessed(row) => {
            let problem = format!(
                "neither a suffix nor a register gives the size for `{}'; using the default",
                lossy(name)
            );
            settings.operand_check.report(assembler, problem)?;
            row
        }
        Choice::Ambiguous => return Err(format!("ambiguous operand size for `{}'", lossy(name))),
        Choice::None => return Err(explain_mismatch(&query, &lossy(name))),
    };
    if !prefixes.is_empty() {
        instruction.prefixes.check(row, instruction)?;
        if settings.omits_lock {
            prefixes.take(Group::Lock);
        }
    }
    if row.form.has_distinct_result {
        check_distinct(assembler, &query, row)?;
    }
    if settings.substitutes != Substitutes::default()
        && let Some((mnemonic, instruction)) = substitutes::find(&query, row)
    {
        let query = Query {
            mnemonic: &mnemonic,
            instruction: &instruction,
            settings,
        };
        return assemble(assembler, query, name, encoding, boundaries);
    }
    if settings.sse_check != Check::None && substitutes::is_sse(row) {
        settings.sse_check.report(
            assembler,
            format!("SSE instruction `{}' is used", lossy(name)),
        )?;
    }
    if settings.adds_bound_prefix && takes_bound_prefix(row) {
        prefixes.take(Group::Repeat);
        prefixes.add(REPEAT_UNEQUAL)?;
    }
    let emitter = Emitter {
        query,
        row,
        prefixes,
        encoding,
    };
    boundaries.emit(emitter, assembler)
}
