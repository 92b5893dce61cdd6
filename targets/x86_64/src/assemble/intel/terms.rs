//! Evaluates the parts of an operand in Intel syntax. Registers count as zero in the expression,
//! and are collected beside it.

use rcc_assembler::{Assembler, Cursor, Expression, INTEL_SIZES, Infix, Prefix, Result, Semantics};

use crate::assemble::register::{self, Class, Named};
use crate::assemble::settings::Settings;
use crate::instructions::Bank;

pub const MISUSED_REGISTER: &str = "invalid use of a register";

/// A register in an address, and the factor that was written with it.
#[derive(Clone, Copy)]
pub struct Scaled {
    pub register: Named,
    pub scale: Option<i64>,
}

/// Whether the symbols of a term make the operand one in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
    /// That is left to a look at the expression.
    Unexamined,
    Memory,
    Number,
}

/// The value of a part of an operand.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Expression,
    pub registers: [Option<Scaled>; 2],
    nature: Nature,
    /// It stands behind a keyword or in brackets, through which GNU as folds nothing but the
    /// addition of a constant.
    pub is_enclosed: bool,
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
    pub fn names_memory(&self, assembler: &Assembler, is_operand: bool) -> bool {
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
pub struct Marks<'s> {
    settings: &'s Settings,
    pub is_far: bool,
    pub bytes: Option<u8>,
    pub broadcasts: bool,
    pub segment: Option<u8>,
    pub has_brackets: bool,
    pub has_offset: bool,
}

impl<'s> Marks<'s> {
    pub fn new(settings: &'s Settings) -> Self {
        Self {
            settings,
            is_far: false,
            bytes: None,
            broadcasts: false,
            segment: None,
            has_brackets: false,
            has_offset: false,
        }
    }

    /// Takes `dword ptr` or the like, if that is next.
    fn size(&mut self, cursor: &mut Cursor) -> bool {
        let mut ahead = *cursor;
        let word = ahead.word();
        let mut sizes = INTEL_SIZES.iter().chain(&[("xword", 10)]);
        let bytes = sizes
            .find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()))
            .map(|&(_, bytes)| bytes);
        let is_far = word.eq_ignore_ascii_case(b"far");
        if bytes.is_none() && !is_far && !word.eq_ignore_ascii_case(b"near") {
            return false;
        }
        let broadcasts = ahead.eat_word("bcst");
        if !broadcasts && !ahead.eat_word("ptr") {
            return false;
        }
        self.is_far |= is_far;
        self.broadcasts |= broadcasts;
        self.bytes = self.bytes.or(bytes);
        *cursor = ahead;
        true
    }
}

impl<'a> Semantics<'a> for Marks<'_> {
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
        match register::take_operand(assembler, cursor, self.settings)? {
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
        // The result takes its nature from this term.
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
