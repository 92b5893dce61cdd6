//! Options that ask for one instruction in place of another.

use super::address::Address;
use super::fit::{Choice, Query, has_vector};
use super::mnemonic::Mnemonic;
use super::operand::{Instruction, Written};
use super::prefixes::LOCK;
use super::register::{Class, Named, STACK_POINTER};
use super::settings::Mode;
use crate::instructions::{Row, Scheme, stem_and_suffix};

const ALIGNED_MOVES: [(&str, &str); 3] = [
    ("movaps", "movups"),
    ("movapd", "movupd"),
    ("movdqa", "movdqu"),
];
/// SSE instructions that imply `xmm0`, which their VEX forms name.
const BLENDS: [&str; 3] = ["pblendvb", "blendvps", "blendvpd"];

/// The instruction to assemble instead of one that has fitted `row`, if there is any.
#[cold]
pub fn find(query: &Query, row: &Row) -> Option<(Mnemonic, Instruction)> {
    let Query {
        instruction,
        settings,
        ..
    } = *query;
    let wanted = settings.substitutes;
    let (stem, suffix) = stem_and_suffix(row);
    if wanted.locked_add_for_fences
        && matches!(stem, "lfence" | "mfence" | "sfence")
        && settings.mode != Mode::Bits16
    {
        return locked_add(query);
    }
    let aligned = ALIGNED_MOVES
        .iter()
        .find(|(aligned, _)| stem.contains(aligned));
    if let Some((aligned, unaligned)) = aligned.filter(|_| wanted.unaligned_moves) {
        return Some((
            Mnemonic::find(&stem.replace(aligned, unaligned), settings)?,
            instruction.clone(),
        ));
    }
    if wanted.vex_for_sse && is_sse(row) {
        return vex_form(query, stem, suffix);
    }
    None
}

/// Whether the row works on `xmm` registers or their control word, without VEX.
pub fn is_sse(row: &Row) -> bool {
    row.form.scheme == Scheme::Legacy && (has_vector(row) || row.mnemonic.ends_with("mxcsr"))
}

/// `mfence  =>  lock addl $0, (%rsp)`
fn locked_add(query: &Query) -> Option<(Mnemonic, Instruction)> {
    let mut instruction = query.instruction.clone();
    instruction.prefixes.add(LOCK).ok()?;
    let top = Address {
        base: Some(Named::integer(STACK_POINTER, instruction.address_bytes)),
        bytes: Some(4),
        ..Address::default()
    };
    instruction
        .operands
        .extend([Written::Memory(top), Written::Immediate(0.into())]);
    Some((Mnemonic::find("add", query.settings)?, instruction))
}

/// `addps a, b  =>  vaddps a, a, b`
fn vex_form(query: &Query, stem: &str, suffix: &str) -> Option<(Mnemonic, Instruction)> {
    let mut mnemonic = Mnemonic::find(&format!("v{stem}"), query.settings)?;
    // Where a suffix gives the size of the source, that is as in the SSE form.
    mnemonic.candidates.retain(|it| {
        it.row.form.scheme == Scheme::Vex && ["x", suffix].contains(&stem_and_suffix(it.row).1)
    });
    let mut instruction = query.instruction.clone();
    if BLENDS.contains(&stem) {
        instruction.operands.truncate(2);
        instruction.operands.push(Written::Register(Named {
            class: Class::Vector(16),
            number: 0,
        }));
    }
    let fits = |instruction: &Instruction| {
        let query = Query {
            mnemonic: &mnemonic,
            instruction,
            ..*query
        };
        !matches!(query.choose(), Choice::None)
    };
    if !fits(&instruction) {
        instruction.operands.insert(0, instruction.operands[0]);
    }
    fits(&instruction).then_some((mnemonic, instruction))
}
