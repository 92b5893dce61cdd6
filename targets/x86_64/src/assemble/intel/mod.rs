//! Operands in Intel syntax. An operand is an expression of the common grammar, in which registers,
//! brackets, sizes, segments and `offset` may occur too.

mod terms;

use rcc_assembler::{Assembler, Cursor, INTEL_SIZES, Infix, Result};

use self::terms::{MISUSED_REGISTER, Marks, Scaled, Term};
use super::address::Address;
use super::decorations;
use super::operand::{Instruction, Written};
use super::register::{self, Class};
use super::settings::Settings;

/// Whether a word in lower case cannot name a symbol.
pub fn is_keyword(word: &[u8]) -> bool {
    const OPERATORS: &str =
        "and eq far flat ge gt le lt mod ne near not offset or ptr shl short shr xor xword";
    let sizes = INTEL_SIZES.iter().map(|(name, _)| *name);
    let mut keywords = sizes.chain(OPERATORS.split(' '));
    register::named(word).is_some() || keywords.any(|keyword| keyword.as_bytes() == word)
}

pub fn operands<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
    settings: &Settings,
) -> Result<()> {
    let mut has_more = !cursor.is_at_end();
    while has_more {
        if !decorations::read(assembler, cursor, instruction, settings)? {
            let written = operand(assembler, cursor, instruction, settings)?;
            instruction.operands.push(written);
            decorations::read(assembler, cursor, instruction, settings)?;
        }
        // A far branch has a segment, a colon and an offset.
        let is_far = cursor.eat(b':');
        instruction.is_far |= is_far;
        has_more = is_far || cursor.eat(b',');
    }
    Ok(())
}

fn operand<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
    settings: &Settings,
) -> Result<Written> {
    let mut ahead = *cursor;
    if let Some(register) = register::take_operand(assembler, &mut ahead, settings)?
        && matches!(ahead.peek(), None | Some(b',' | b'{'))
    {
        *cursor = ahead;
        return Ok(Written::Register(register));
    }
    let text = cursor.rest;
    let mut marks = Marks::new(settings);
    let term = assembler.expression_with(&mut marks, cursor)?;
    instruction.decorations.broadcasts |= marks.broadcasts;
    instruction.is_far |= marks.is_far;
    if let [
        Some(Scaled {
            register,
            scale: None,
        }),
        None,
    ] = term.registers
        && !marks.has_brackets
    {
        return Ok(Written::Register(register));
    }
    let has_registers = term.registers[0].is_some();
    if has_registers && !marks.has_brackets {
        return Err(MISUSED_REGISTER.into());
    }
    let is_bracketed = !marks.has_offset
        && text[..text.len() - cursor.rest.len()]
            .trim_ascii_end()
            .ends_with(b"]");
    let is_explicit = has_registers || is_bracketed || marks.segment.is_some();
    if !is_explicit && !term.names_memory(assembler, false) {
        instruction.immediate_bytes = instruction.immediate_bytes.or(marks.bytes);
        return Ok(Written::Immediate(term.value));
    }
    address_of(assembler, &term, &marks, is_explicit).map(Written::Memory)
}

/// `is_explicit` tells whether anything but its symbols makes the operand one in memory.
fn address_of(
    assembler: &mut Assembler,
    term: &Term,
    marks: &Marks,
    is_explicit: bool,
) -> Result<Address> {
    let has_registers = term.registers[0].is_some();
    let mut displacement = assembler.simplify(term.value);
    if (has_registers || term.is_enclosed && displacement.addend != 0)
        && assembler.is_computed(displacement)
    {
        // It remains a sum, with a constant or with the registers' zeros, so no relocation can name
        // it.
        displacement = assembler.postpone(Infix::Add, displacement, 0.into());
    }
    let mut address = Address {
        segment: marks.segment,
        displacement,
        bytes: marks.bytes,
        is_bare: !is_explicit && marks.bytes.is_none(),
        ..Address::default()
    };
    for scaled in term.registers.into_iter().flatten() {
        add_register(&mut address, scaled)?;
    }
    Ok(address)
}

fn add_register(address: &mut Address, Scaled { register, scale }: Scaled) -> Result<()> {
    let is_index =
        scale.is_some() || matches!(register.class, Class::Vector(_) | Class::NoIndex(_));
    // The stack pointer cannot be an index. In 16 bits, only `si` and `di` can.
    let must_be_base = match register.class {
        Class::Integer(2) => register.number < register::SOURCE,
        _ => register.number == register::STACK_POINTER,
    };
    match (address.base, address.index) {
        (None, _) if !is_index => address.base = Some(register),
        (base, None) if !is_index && must_be_base => {
            address.index = base;
            address.base = Some(register);
        }
        (_, None) => {
            address.index = Some(register);
            address.scale = scale.unwrap_or(1).try_into().unwrap_or(0);
        }
        _ => return Err("too many registers in an address".into()),
    }
    Ok(())
}
