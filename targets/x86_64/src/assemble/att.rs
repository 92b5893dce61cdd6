//! Operands in AT&T syntax.

use rcc_assembler::{Assembler, Cursor, Result, lossy};

use super::operand::{self, Address, Instruction, Written};
use super::register::{self, Class, Named};
use crate::instructions::Bank;

#[inline]
pub fn operands<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
) -> Result<()> {
    let mut has_more = !cursor.is_at_end();
    while has_more {
        if !operand::decorations(cursor, instruction)? {
            instruction.is_indirect |= cursor.eat(b'*');
            instruction.operands.push(operand(assembler, cursor)?);
            operand::decorations(cursor, instruction)?;
        }
        has_more = cursor.eat(b',');
    }
    instruction.operands.reverse();
    Ok(())
}

#[inline]
fn register<'a>(assembler: &Assembler<'a>, cursor: &mut Cursor<'a>) -> Result<Option<Named>> {
    if !cursor.eat(b'%') {
        return register::take_alias(assembler, cursor);
    }
    register::take(cursor)
        .map(Some)
        .ok_or_else(|| format!("bad register name `%{}'", lossy(cursor.word())))
}

#[inline]
fn operand<'a>(assembler: &mut Assembler<'a>, cursor: &mut Cursor<'a>) -> Result<Written> {
    if cursor.eat(b'$') {
        return assembler.expression(cursor).map(Written::Immediate);
    }
    let mut address = Address {
        scale: 1,
        ..Address::default()
    };
    match register(assembler, cursor)? {
        Some(Named {
            class: Class::Special(Bank::Segment),
            number,
        }) if cursor.eat(b':') => address.segment = Some(number),
        Some(register) => return Ok(Written::Register(register)),
        None => {}
    }
    if !is_at_registers(assembler, *cursor) {
        address.displacement = assembler.expression(cursor)?;
    }
    if !cursor.eat(b'(') {
        return Ok(Written::Memory(Address {
            is_bare: address.segment.is_none(),
            ..address
        }));
    }
    address.base = register(assembler, cursor)?;
    if cursor.eat(b',') {
        address.index = register(assembler, cursor)?;
        if (cursor.eat(b',') || address.index.is_none()) && cursor.peek() != Some(b')') {
            address.scale = assembler.constant(cursor)?.try_into().unwrap_or(0);
        }
    }
    cursor.expect(b')')?;
    // `in` and `out` take their port as `(%dx)`.
    let port = Named::integer(register::PORT, 2);
    Ok(if address.base == Some(port) {
        Written::Register(port)
    } else {
        Written::Memory(address)
    })
}

/// Whether a parenthesis is next that holds the registers of an address, and not an expression.
#[inline]
fn is_at_registers<'a>(assembler: &Assembler<'a>, mut ahead: Cursor<'a>) -> bool {
    ahead.eat(b'(')
        && (matches!(ahead.peek(), Some(b'%' | b','))
            || assembler.aliased_register(&mut ahead).is_some())
}
