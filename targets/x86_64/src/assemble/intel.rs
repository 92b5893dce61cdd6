//! Operands in Intel syntax. An operand is an expression of the common grammar, in which registers,
//! brackets, sizes, segments and `offset` may occur too. Registers count as zero in the expression,
//! and are collected beside it.

use rcc_assembler::{Assembler, Cursor, Expression, INTEL_SIZES, Infix, Prefix, Result, Semantics};

use super::operand::{self, Address, Class, Instruction, Named, Written};
use crate::instructions::Bank;

const UNSUPPORTED_REGISTERS: [&str; 3] = ["eip", "eiz", "riz"];
const MISUSED_REGISTER: &str = "invalid use of a register";
const STACK_POINTER: u8 = 4;

/// Whether a word in lower case cannot name a symbol.
pub fn is_keyword(word: &[u8]) -> bool {
    const OPERATORS: &str =
        "and eq far flat ge gt le lt mod ne near not offset or ptr shl short shr xor xword";
    let sizes = INTEL_SIZES.iter().map(|(name, _)| *name);
    let mut keywords = sizes
        .chain(OPERATORS.split(' '))
        .chain(UNSUPPORTED_REGISTERS);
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
    match UNSUPPORTED_REGISTERS
        .iter()
        .find(|name| ahead.eat_word(name))
    {
        Some(name) => Err(format!("the register `{name}' is not supported")),
        None => operand::aliased_register(assembler, cursor),
    }
}

fn operand<'a>(
    assembler: &mut Assembler<'a>,
    cursor: &mut Cursor<'a>,
    instruction: &mut Instruction,
) -> Result<Written> {
    let mut ahead = *cursor;
    if let Some(register) = register(assembler, &mut ahead)?
        && matches!(ahead.peek(), None | Some(b',' | b'{'))
    {
        *cursor = ahead;
        return Ok(Written::Register(register));
    }
    let text = cursor.rest;
    let mut marks = Marks::default();
    let term = assembler.expression_with(&mut marks, cursor)?;
    instruction.decorations.broadcasts |= marks.broadcasts;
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
        instruction.immediate_bytes = marks.bytes;
        return Ok(Written::Immediate(term.value));
    }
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
        scale: 1,
        displacement,
        bytes: marks.bytes,
        is_bare: !is_explicit && marks.bytes.is_none(),
        ..Address::default()
    };
    term.registers
        .into_iter()
        .flatten()
        .try_for_each(|scaled| add_register(&mut address, scaled))?;
    Ok(Written::Memory(address))
}

fn add_register(address: &mut Address, Scaled { register, scale }: Scaled) -> Result<()> {
    let is_index = scale.is_some() || matches!(register.class, Class::Vector(_));
    match (address.base, address.index) {
        (None, _) if !is_index => address.base = Some(register),
        (base, None) if !is_index && register.number == STACK_POINTER => {
            (address.base, address.index) = (Some(register), base);
        }
        (_, None) => {
            address.index = Some(register);
            address.scale = scale.unwrap_or(1).try_into().unwrap_or(0);
        }
        _ => return Err("too many registers in an address".into()),
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Scaled {
    register: Named,
    scale: Option<i64>,
}

/// Whether the symbols of a term make the operand one in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
    /// The expression tells.
    Unexamined,
    Memory,
    Number,
}

/// The value of a part of an operand.
#[derive(Clone, Copy)]
struct Term {
    value: Expression,
    registers: [Option<Scaled>; 2],
    nature: Nature,
    /// It stands behind a keyword or in brackets, through which GNU as folds nothing but the
    /// addition of a constant.
    is_enclosed: bool,
}

impl From<Expression> for Term {
    fn from(value: Expression) -> Self {
        Self {
            value,
            registers: [None; 2],
            nature: Nature::Unexamined,
            is_enclosed: false,
        }
    }
}

impl Term {
    fn names_memory(&self, assembler: &Assembler, is_operand: bool) -> bool {
        match self.nature {
            Nature::Unexamined => {
                self.value.constant().is_none() && assembler.names_memory(self.value, is_operand)
            }
            nature => nature == Nature::Memory,
        }
    }

    fn is_plain(&self) -> bool {
        self.nature == Nature::Unexamined && !self.is_enclosed
    }

    fn is_plain_constant(&self) -> bool {
        self.is_plain() && self.value.constant().is_some()
    }

    fn enclosed(self) -> Self {
        Self {
            is_enclosed: true,
            ..self
        }
    }

    /// The registers of the sum of two terms.
    fn joined_registers(&self, other: &Self) -> Result<[Option<Scaled>; 2]> {
        let mut all = self.registers.into_iter().chain(other.registers).flatten();
        let joined = [all.next(), all.next()];
        if all.next().is_some() {
            Err("too many registers in an address".into())
        } else {
            Ok(joined)
        }
    }

    fn scaled_registers(
        &self,
        assembler: &Assembler,
        factor: &Self,
    ) -> Result<[Option<Scaled>; 2]> {
        let factor = assembler
            .simplify(factor.value)
            .constant()
            .filter(|_| factor.registers[0].is_none());
        let factor = factor.ok_or("the scale of an index must be a constant")?;
        let scale = |scaled: Scaled| Scaled {
            scale: Some(scaled.scale.unwrap_or(1).wrapping_mul(factor)),
            ..scaled
        };
        Ok(self.registers.map(|scaled| scaled.map(scale)))
    }
}

/// What holds for the whole operand, wherever it is written.
#[derive(Default)]
struct Marks {
    bytes: Option<u8>,
    broadcasts: bool,
    segment: Option<u8>,
    has_brackets: bool,
    has_offset: bool,
}

impl Marks {
    /// Takes `dword ptr` or the like, if that is next.
    fn size(&mut self, cursor: &mut Cursor) -> bool {
        let mut ahead = *cursor;
        let word = ahead.word();
        let mut sizes = INTEL_SIZES.iter().chain(&[("xword", 10)]);
        let bytes = sizes
            .find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()))
            .map(|&(_, bytes)| bytes);
        if bytes.is_none() && !word.eq_ignore_ascii_case(b"near") {
            return false;
        }
        let broadcasts = ahead.eat_word("bcst");
        if !broadcasts && !ahead.eat_word("ptr") {
            return false;
        }
        self.broadcasts |= broadcasts;
        self.bytes = self.bytes.or(bytes);
        *cursor = ahead;
        true
    }
}

impl<'a> Semantics<'a> for Marks {
    type Value = Term;

    const HAS_INDEXING: bool = true;

    fn own_primary(
        &mut self,
        assembler: &mut Assembler<'a>,
        cursor: &mut Cursor<'a>,
        depth: u32,
    ) -> Result<Option<Term>> {
        if !cursor
            .peek()
            .is_some_and(|byte| byte.is_ascii_alphabetic() || b"%_".contains(&byte))
        {
            return Ok(None);
        }
        match register(assembler, cursor)? {
            Some(Named {
                class: Class::Special(Bank::Segment),
                number,
            }) if cursor.eat(b':') => {
                self.segment = self.segment.or(Some(number));
            }
            Some(register) => {
                let registers = [
                    Some(Scaled {
                        register,
                        scale: None,
                    }),
                    None,
                ];
                return Ok(Some(Term {
                    registers,
                    ..Expression::default().into()
                }));
            }
            None if cursor.eat_word("offset") => {
                self.has_offset = true;
                let segment = self.segment;
                let term = assembler.primary(self, cursor, depth + 1)?;
                self.segment = segment;
                return Ok(Some(Term {
                    nature: Nature::Number,
                    ..term.enclosed()
                }));
            }
            None if self.size(cursor) || cursor.eat_word("short") => {}
            None => return Ok(None),
        }
        Ok(Some(assembler.primary(self, cursor, depth + 1)?.enclosed()))
    }

    fn brackets(
        &mut self,
        assembler: &mut Assembler<'a>,
        before: Option<Term>,
        inside: Term,
    ) -> Result<Term> {
        self.has_brackets = true;
        match before {
            Some(before) => self.infix(assembler, Infix::Add, before.enclosed(), inside.enclosed()),
            None => Ok(inside.enclosed()),
        }
    }

    fn prefix(
        &mut self,
        assembler: &mut Assembler<'a>,
        prefix: Prefix,
        operand: Term,
    ) -> Result<Term> {
        if prefix == Prefix::Plus {
            return Ok(operand);
        }
        if operand.registers[0].is_some() {
            return Err(MISUSED_REGISTER.into());
        }
        if operand.is_plain() {
            return Ok(assembler.apply_prefix(prefix, operand.value).into());
        }
        let nature = if operand.names_memory(assembler, !operand.is_enclosed) {
            Nature::Memory
        } else {
            Nature::Number
        };
        let postponed = assembler.postpone(Infix::Add, operand.value, 0.into());
        Ok(Term {
            nature,
            ..assembler.apply_prefix(prefix, postponed).into()
        })
    }

    fn infix(
        &mut self,
        assembler: &mut Assembler<'a>,
        infix: Infix,
        left: Term,
        right: Term,
    ) -> Result<Term> {
        let registers = match (infix, left.registers[0], right.registers[0]) {
            (Infix::Add, ..) | (Infix::Subtract, _, None) | (_, None, None) => {
                left.joined_registers(&right)?
            }
            (Infix::Multiply, Some(_), _) => left.scaled_registers(assembler, &right)?,
            (Infix::Multiply, None, _) => right.scaled_registers(assembler, &left)?,
            _ => return Err(MISUSED_REGISTER.into()),
        };
        let is_sum = matches!(infix, Infix::Add | Infix::Subtract);
        let model = if registers[0].is_some() || left.is_plain() && right.is_plain() {
            Expression::default().into()
        } else if is_sum && right.is_plain_constant() {
            left
        } else if infix == Infix::Add && left.is_plain_constant() {
            right
        } else {
            let is_memory = [left, right]
                .iter()
                .any(|term| term.names_memory(assembler, !term.is_enclosed));
            let nature = if is_memory {
                Nature::Memory
            } else {
                Nature::Number
            };
            return Ok(Term {
                nature,
                ..assembler.postpone(infix, left.value, right.value).into()
            });
        };
        Ok(Term {
            value: assembler.combine(infix, left.value, right.value),
            registers,
            ..model
        })
    }

    fn expression(term: &mut Term) -> &mut Expression {
        &mut term.value
    }
}
