//! Operands in AT&T syntax.

use rcc_assembler::{Assembler, Cursor, Result, lossy};

use super::operand::{self, Address, Class, Instruction, Named, Written};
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
        return operand::aliased_register(assembler, cursor);
    }
    operand::register(cursor)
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
    let mut ahead = *cursor;
    if !(ahead.eat(b'(')
        && (matches!(ahead.peek(), Some(b'%' | b','))
            || assembler.aliased_register(&mut ahead).is_some()))
    {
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
    Ok(match address.base {
        // A port.
        Some(
            port @ Named {
                class: Class::Integer(2),
                number: 2,
            },
        ) => Written::Register(port),
        _ => Written::Memory(address),
    })
}
