//! Operands in Intel syntax: sums of registers, scaled registers and expressions, in any number of brackets.

use rcc_assembler::{Assembler, Cursor, Expression, Precedence, Result};

use super::operand::{self, Address, Class, Instruction, Named, Written};
use crate::instructions::Bank;

pub const SIZES: [(&str, u8); 11] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("qword", 8),
    ("mmword", 8),
    ("tbyte", 10),
    ("xword", 10),
    ("xmmword", 16),
    ("oword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
];

const UNSUPPORTED_REGISTERS: [&str; 3] = ["eip", "eiz", "riz"];

/// Whether a word in lower case cannot name a symbol.
pub fn is_keyword(word: &[u8]) -> bool {
    const OPERATORS: &str = "and eq far flat fword ge gt le lt mod ne near not offset or ptr shl short shr xor";
    let mut keywords = SIZES.iter().map(|(name, _)| *name).chain(OPERATORS.split(' ')).chain(UNSUPPORTED_REGISTERS);
    operand::register_named(word).is_some() || keywords.any(|keyword| keyword.as_bytes() == word)
}

pub fn operands<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
) -> Result<()> {
    let mut has_more = !cursor.is_at_end();
    while has_more {
        if !operand::decorations(cursor, instruction)? {
            let written = operand(assembler, cursor, instruction)?;
            instruction.operands.push(written);
            operand::decorations(cursor, instruction)?;
        }
        has_more = cursor.eat(b',');
    }
    Ok(())
}

fn register<'a>(assembler: &Assembler<'a>, cursor: &mut Cursor<'a>) -> Result<Option<Named>> {
    let mut ahead = *cursor;
    ahead.eat(b'%');
    if let Some(register) = operand::register(&mut ahead) {
        *cursor = ahead;
        return Ok(Some(register));
    }
    match UNSUPPORTED_REGISTERS.iter().find(|name| ahead.eat_word(name)) {
        Some(name) => Err(format!("the register `{name}' is not supported")),
        None => operand::aliased_register(assembler, cursor),
    }
}

fn size(cursor: &mut Cursor, instruction: &mut Instruction) -> Option<u8> {
    let mut ahead = *cursor;
    let &(_, bytes) = SIZES.iter().find(|(name, _)| ahead.eat_word(name))?;
    let broadcasts = ahead.eat_word("bcst");
    instruction.decorations.broadcasts |= broadcasts;
    (broadcasts || ahead.eat_word("ptr")).then(|| *cursor = ahead).map(|()| bytes)
}

fn operand<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
) -> Result<Written> {
    // gcc writes an indirect branch as `[QWORD PTR name[rip]]`.
    let mut ahead = *cursor;
    let outer = ahead.eat(b'[').then(|| size(&mut ahead, instruction)).flatten().inspect(|_| *cursor = ahead);
    let mut address = Address { scale: 1, bytes: outer.or_else(|| size(cursor, instruction)), ..Address::default() };
    cursor.eat_word("short");
    let is_offset = cursor.eat_word("offset");
    if cursor.eat_word("flat") {
        cursor.expect(b':')?;
    }
    let mut ahead = *cursor;
    match register(assembler, &mut ahead)? {
        Some(Named { class: Class::Special(Bank::Segment), number }) if ahead.eat(b':') => {
            (address.segment, *cursor) = (Some(number), ahead)
        }
        Some(register) => {
            *cursor = ahead;
            return Ok(Written::Register(register));
        }
        None => {}
    }
    let has_brackets = sum(assembler, cursor, &mut address)?;
    if outer.is_some() {
        cursor.expect(b']')?;
    }
    address.is_bare = !has_brackets && address.segment.is_none() && address.bytes.is_none();
    let is_immediate =
        is_offset || !has_brackets && address.segment.is_none() && address.displacement.constant().is_some();
    Ok(if is_immediate { Written::Immediate(address.displacement) } else { Written::Memory(address) })
}

/// Returns whether there were brackets.
fn sum<'a>(assembler: &mut Assembler<'a>, cursor: &mut Cursor<'a>, address: &mut Address) -> Result<bool> {
    let (mut is_inside, mut has_brackets) = (false, false);
    loop {
        let is_subtracted = !cursor.eat(b'+') && cursor.eat(b'-');
        if !is_inside && !is_subtracted && cursor.eat(b'[') {
            (is_inside, has_brackets) = (true, true);
            continue;
        }
        match term(assembler, cursor)? {
            (Some(register), factor) if is_inside && !is_subtracted => add_register(address, register, factor)?,
            (Some(_), _) => return Err("invalid use of a register".into()),
            (None, value) => {
                let value = value.expect("a term has a register or a value");
                address.displacement =
                    assembler.combine(if is_subtracted { "-" } else { "+" }, address.displacement, value)?;
            }
        }
        is_inside &= !cursor.eat(b']');
        if !matches!(cursor.peek(), Some(b'+' | b'-' | b'[')) {
            return if is_inside { Err(cursor.expected("`]'")) } else { Ok(has_brackets) };
        }
    }
}

/// A product of at most one register and any expressions.
fn term<'a>(assembler: &mut Assembler<'a>, cursor: &mut Cursor<'a>) -> Result<(Option<Named>, Option<Expression>)> {
    if let Some(register) = register(assembler, cursor)? {
        let factor = cursor.eat(b'*').then(|| assembler.expression_above(cursor, Precedence::Sum)).transpose()?;
        return Ok((Some(register), factor));
    }
    let mut ahead = *cursor;
    if ahead.word().first().is_some_and(u8::is_ascii_digit)
        && ahead.eat(b'*')
        && let Some(register) = register(assembler, &mut ahead)?
    {
        let factor = assembler.expression_above(cursor, Precedence::Product)?;
        *cursor = ahead;
        return Ok((Some(register), Some(factor)));
    }
    Ok((None, Some(assembler.expression_above(cursor, Precedence::Sum)?)))
}

fn add_register(address: &mut Address, register: Named, factor: Option<Expression>) -> Result<()> {
    const STACK_POINTER: u8 = 4;
    let is_index = factor.is_some() || matches!(register.class, Class::Vector(_));
    match (address.base, address.index) {
        (None, _) if !is_index => address.base = Some(register),
        (base, None) if !is_index && register.number == STACK_POINTER => {
            (address.base, address.index) = (Some(register), base)
        }
        (_, None) => {
            address.index = Some(register);
            address.scale =
                factor.map_or(Some(1), Expression::constant).and_then(|scale| scale.try_into().ok()).unwrap_or(0);
        }
        _ => return Err("too many registers in an address".into()),
    }
    Ok(())
}
