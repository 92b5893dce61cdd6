//! Why no row takes an instruction, and what may be wrong with one that a row does take.

use rcc_assembler::{Assembler, Result};

use super::fit::Query;
use super::processor::needs;
use super::register::{Class, Named};
use super::signature::Signature;
use crate::instructions::extensions::TABLE;
use crate::instructions::{Bank, Row, row};

#[cold]
pub fn explain_mismatch(query: &Query, name: &str) -> String {
    let settings = query.settings;
    let signature = Signature::of_operands(&query.instruction.operands);
    let rows = query.mnemonic.rows.iter().map(|&opcode| row(opcode));
    let fitting = rows
        .clone()
        .filter(|row| Signature::of_row(row).includes(signature) && query.fits(row));
    let of_mode = fitting.clone().find(|row| settings.mode.has(row));
    match of_mode.and_then(|row| TABLE.missing(settings.processor.extensions, needs(row))) {
        Some(missing) => {
            format!("`{name}' needs the extension `{missing}', which the chosen architecture lacks")
        }
        None if fitting.count() > 0 || !rows.clone().any(|row| settings.mode.has(row)) => {
            format!(
                "`{name}' is not supported in {}-bit mode",
                settings.mode.bits()
            )
        }
        None => format!("operand type mismatch for `{name}'"),
    }
}

/// Some instructions fault if their result is also an input. For a gather that is only doubtful,
/// since tests of processors want it.
#[cold]
pub fn check_distinct(assembler: &mut Assembler, query: &Query, row: &Row) -> Result<()> {
    let instruction = query.instruction;
    let index = instruction
        .addresses()
        .find_map(|address| address.vector_index());
    let registers: Vec<Named> = instruction.registers().chain(index).collect();
    let is_repeated = |position: usize| {
        registers[position + 1..]
            .iter()
            .any(|other| other.number == registers[position].number)
    };
    let is_tile = registers[0].class == Class::Special(Bank::Tile);
    let problem = || format!("the registers of `{}' must be distinct", row.mnemonic);
    match (
        index,
        (0..registers.len()).find(|&position| is_repeated(position)),
    ) {
        (Some(_), Some(_)) => query.settings.operand_check.report(assembler, problem()),
        (None, Some(position)) if position == 0 || is_tile => Err(problem()),
        _ => Ok(()),
    }
}
