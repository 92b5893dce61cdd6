//! Numbers for fields that can hold more than 64 bits: `.octa`, LEB128 and literals of 16 bytes.
//!
//! Arithmetic has 64 bits. What lies above them depends, as in GNU as, on how the value was
//! written.

use super::{Infix, Prefix, Semantics};
use crate::value::Expression;
use crate::{Assembler, Cursor, Result};

#[derive(Clone, Copy, Debug)]
pub struct WideNumber {
    /// The lower 64 bits.
    pub(crate) lower: Expression,
    /// The upper 64 bits of a literal that has them.
    upper: Option<u64>,
    /// Whether its first operand is negated. A field of 16 bytes is then filled up with ones.
    is_negated: bool,
    /// The 65th bit, which only negation, complement, sums and differences work out. It is the sign
    /// in LEB128.
    carry: bool,
}

impl From<Expression> for WideNumber {
    #[inline]
    fn from(lower: Expression) -> Self {
        Self {
            lower,
            upper: None,
            is_negated: false,
            carry: false,
        }
    }
}

impl WideNumber {
    fn with_upper(self, upper: u64) -> Option<u128> {
        Some(
            u128::from(self.upper.unwrap_or(upper)) << 64
                | u128::from(self.lower.constant()? as u64),
        )
    }

    pub(crate) fn is_large(self) -> bool {
        self.upper.is_some()
    }

    pub(crate) fn is_large_and_negated(self) -> bool {
        self.is_large() && self.is_negated
    }

    /// Its value in a field of 16 bytes.
    pub(crate) fn octaword(self) -> Option<u128> {
        self.with_upper(if self.is_negated { u64::MAX } else { 0 })
    }

    /// Its value in LEB128.
    #[inline]
    pub(crate) fn leb128(self, is_signed: bool) -> Option<u128> {
        self.with_upper(match is_signed && self.carry {
            false => 0,
            true if self.is_negated || self.lower.addend < 0 => u64::MAX,
            // GNU as adds 16 bits of sign, and then takes the whole for unsigned.
            true => u16::MAX.into(),
        })
    }

    /// Whether one entry of a literal pool serves for both.
    pub(crate) fn is_same(self, other: Self) -> bool {
        let key = |it: Self| {
            (
                it.lower.base,
                it.lower.addend,
                it.is_negated && it.lower.constant().is_some(),
            )
        };
        key(self) == key(other)
            && !self.is_large()
            && !other.is_large()
            && self.lower.base.is_simple()
    }
}

impl super::Base {
    fn is_simple(self) -> bool {
        !matches!(self, Self::Operation(_))
    }
}

struct Wide;

impl<'a> Semantics<'a> for Wide {
    type Value = WideNumber;

    fn large_number(&mut self, value: u128) -> Result<WideNumber> {
        Ok(WideNumber {
            upper: Some((value >> 64) as u64),
            ..Expression::from(value as i64).into()
        })
    }

    fn prefix(
        &mut self,
        assembler: &mut Assembler<'a>,
        prefix: Prefix,
        operand: WideNumber,
    ) -> Result<WideNumber> {
        if let Some(large) = operand.octaword().filter(|_| operand.is_large()) {
            return match prefix {
                Prefix::Negate => Ok(WideNumber {
                    is_negated: true,
                    ..self.large_number(large.wrapping_neg())?
                }),
                Prefix::Plus => Ok(operand),
                Prefix::Complement => self.large_number(!large),
                Prefix::Not => Ok(Expression::from(i64::from(large == 0)).into()),
            };
        }
        let lower = assembler.apply_prefix(prefix, operand.lower);
        Ok(match prefix {
            _ if lower.constant().is_none() => lower.into(),
            Prefix::Negate => WideNumber {
                lower,
                is_negated: true,
                carry: operand.carry ^ (lower.addend != 0),
                ..operand
            },
            Prefix::Complement => WideNumber {
                lower,
                carry: !operand.carry,
                ..operand
            },
            Prefix::Plus => operand,
            Prefix::Not => lower.into(),
        })
    }

    #[inline]
    fn infix(
        &mut self,
        assembler: &mut Assembler<'a>,
        infix: Infix,
        left: WideNumber,
        right: WideNumber,
    ) -> Result<WideNumber> {
        let [first, second] = [left, right].map(|operand| {
            if operand.is_large() {
                assembler.warn("an operand has more than 64 bits; zero assumed".into());
                return Expression::default();
            }
            operand.lower
        });
        let lower = assembler.combine(infix, first, second);
        let is_sum_of_labels = first.constant().is_none() && second.constant().is_none();
        let carry = left.carry
            ^ match infix {
                Infix::Add => {
                    right.carry
                        ^ (first.addend as u64)
                            .overflowing_add(second.addend as u64)
                            .1
                }
                Infix::Subtract if is_sum_of_labels => {
                    left.carry ^ (lower.addend < 0) ^ assembler.follows_fill(first, second)
                }
                Infix::Subtract => right.carry ^ ((first.addend as u64) < second.addend as u64),
                _ => false,
            };
        Ok(WideNumber {
            lower,
            upper: None,
            is_negated: left.is_negated,
            carry,
        })
    }

    fn expression(value: &mut WideNumber) -> &mut Expression {
        &mut value.lower
    }
}

impl<'a> Assembler<'a> {
    /// Whether the label of `end` lies behind a fill that lies behind that of `start`. GNU as then
    /// gets the sign of their difference wrong.
    fn follows_fill(&self, end: Expression, start: Expression) -> bool {
        let start_of_run = |label: Expression| {
            let (place, _) = self.symbols[label.symbol()?].state.place()?;
            Some(place.offset - self.sections.chunks[place.chunk as usize].offset_in_run(place))
        };
        start_of_run(end) > start_of_run(start)
    }

    pub fn wide_number(&mut self, cursor: &mut Cursor<'a>) -> Result<WideNumber> {
        self.expression_with(&mut Wide, cursor)
    }
}
