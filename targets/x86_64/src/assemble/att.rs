//! Operands in AT&T syntax.

use rcc_assembler::{Assembler, Cursor, Result};

use super::address::Address;
use super::decorations;
use super::operand::{Instruction, Written};
use super::register::{self, Class, Named};
use super::settings::Settings;
use crate::instructions::Bank;

#[inline]
pub fn operands<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
    settings: &Settings,
) -> Result<()> {
    let mut has_more = !cursor.is_at_end();
    while has_more {
        if !decorations::read(assembler, cursor, instruction, settings)? {
            instruction.is_indirect |= cursor.eat(b'*');
            let written = operand(assembler, cursor, instruction, settings)?;
            instruction.operands.push(written);
            decorations::read(assembler, cursor, instruction, settings)?;
        }
        has_more = cursor.eat(b',');
    }
    instruction.operands.reverse();
    Ok(())
}

#[inline]
fn operand<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
    settings: &Settings,
) -> Result<Written> {
    if cursor.eat(b'$') {
        return assembler.expression(cursor).map(Written::Immediate);
    }
    let mut address = Address::default();
    match register::take_operand(assembler, cursor, settings)? {
        Some(Named {
            class: Class::Special(Bank::Segment),
            number,
        }) if cursor.eat(b':') => {
            address.segment = Some(number);
            instruction.is_indirect |= cursor.eat(b'*');
        }
        Some(register) => return Ok(Written::Register(register)),
        None => {}
    }
    if !is_at_registers(assembler, *cursor, settings) {
        address.displacement = assembler.expression(cursor)?;
    }
    if !cursor.eat(b'(') {
        return Ok(Written::Memory(Address {
            is_bare: true,
            ..address
        }));
    }
    address.base = register::take_operand(assembler, cursor, settings)?;
    if cursor.eat(b',') {
        address.index = register::take_operand(assembler, cursor, settings)?;
        if (cursor.eat(b',') || address.index.is_none()) && cursor.peek() != Some(b')') {
            address.scale = assembler.constant(cursor)?.try_into().unwrap_or(0);
        }
    }
    cursor.expect(b')')?;
    Ok(Written::Memory(address))
}

/// Whether a parenthesis is next that holds the registers of an address, and not an expression.
#[inline]
fn is_at_registers<'a>(
    assembler: &Assembler<'a>,
    mut ahead: Cursor<'a>,
    settings: &Settings,
) -> bool {
    ahead.eat(b'(')
        && (matches!(ahead.peek(), Some(b'%' | b','))
            || matches!(
                register::take_operand(assembler, &mut ahead, settings),
                Ok(Some(_))
            ))
}
