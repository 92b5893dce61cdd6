//! Reads expressions whose value may have more than 64 bits.

use super::{Infix, Prefix, Semantics};
use crate::value::Expression;
use crate::{Assembler, Cursor, Result, WideNumber};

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
    /// Whether a fill or a fragment lies between the labels `start` and `end`. GNU as then gets the
    /// sign of their difference wrong.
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
