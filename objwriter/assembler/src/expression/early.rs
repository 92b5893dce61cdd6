//! Evaluates an expression as far as the text so far decides it, for conditions, counts and the
//! like.

use super::{Infix, MAX_EXPRESSION_DEPTH, fixed_distance};
use crate::Assembler;
use crate::symbols::State;
use crate::value::{Base, Expression};

/// The limit on the work for one expression. Names that are defined by shared names could take
/// exponential time.
pub(super) const MAX_STEPS: u32 = 100_000;

impl Assembler<'_> {
    /// Reduces `expression` to a constant, or to a symbol plus a constant, if it amounts to one by
    /// now. Otherwise it is returned as it is.
    #[inline]
    pub fn simplify(&self, expression: Expression) -> Expression {
        if expression.base == Base::None {
            return expression;
        }
        let simple = self.reduce(expression, 0, &mut 0);
        simple.map_or(expression, |simple| Expression {
            operator: expression.operator,
            ..simple
        })
    }

    fn reduce(&self, expression: Expression, depth: u32, steps: &mut u32) -> Option<Expression> {
        *steps += 1;
        if depth > MAX_EXPRESSION_DEPTH || *steps > MAX_STEPS {
            return None;
        }
        let reduced = match expression.base {
            Base::Symbol(symbol) if let State::Equated(value) = self.symbols[symbol].state => {
                self.reduce(value, depth + 1, steps)?
            }
            Base::None | Base::Symbol(_) => return Some(expression),
            Base::Operation(index) => {
                let operation = &self.operations[index as usize];
                let [left, right] = operation.operands();
                let left = self.reduce(left, depth + 1, steps)?;
                let right = self.reduce(right, depth + 1, steps)?;
                self.reduce_operation(operation.infix, left, right)?
            }
        };
        Some(reduced.plus(expression.addend))
    }

    /// Each operand is a constant, or a symbol plus a constant.
    fn reduce_operation(
        &self,
        infix: Infix,
        left: Expression,
        right: Expression,
    ) -> Option<Expression> {
        use Infix::*;
        let is_unknown = |symbol| matches!(self.symbols[symbol].state, State::Undefined);
        let is_same_unknown = || {
            (left.base, left.addend) == (right.base, right.addend)
                && left.symbol().is_some_and(is_unknown)
        };
        Some(match (infix, left.constant(), right.constant()) {
            (_, Some(_), Some(divisor)) if infix.divides_by_zero(divisor) => return None,
            // At this stage GNU as shifts as the host's processor does, by the count modulo 64.
            (ShiftLeft | ShiftRight, Some(left), Some(count)) => {
                infix.apply(left, count & 63).into()
            }
            (_, Some(left), Some(right)) => infix.apply(left, right).into(),
            (Add, Some(constant), _) => right.plus(constant),
            (Add, _, Some(constant)) => left.plus(constant),
            (Subtract, _, Some(constant)) => left.plus(constant.wrapping_neg()),
            (Equal | NotEqual, ..) => infix
                .apply(self.early_distance(right, left).unwrap_or(1), 0)
                .into(),
            (Subtract | Less | LessOrEqual | GreaterOrEqual, None, None) => {
                infix.apply(self.early_distance(right, left)?, 0).into()
            }
            (Greater, None, None) => {
                let distance = self
                    .early_distance(right, left)
                    .or_else(|| self.least_distance(right, left))?;
                infix.apply(distance, 0).into()
            }
            (Or | Xor, Some(0), _) | (Multiply, Some(1), _) => right,
            (Or | Xor | ShiftLeft | ShiftRight, _, Some(0)) | (Multiply | Divide, _, Some(1)) => {
                left
            }
            (Multiply | And | ShiftLeft | ShiftRight, Some(0), _)
            | (Multiply | And, _, Some(0)) => 0.into(),
            (OrNot, _, Some(0)) => (-1).into(),
            (And | Or, None, None) if is_same_unknown() => left,
            (Xor | OrNot, None, None) if is_same_unknown() => infix.apply(0, 0).into(),
            _ => return None,
        })
    }

    fn early_distance(&self, start: Expression, end: Expression) -> Option<i64> {
        let place = |expression: Expression| self.symbols[expression.symbol()?].state.place();
        let distance = if start.base == end.base {
            0
        } else {
            fixed_distance(place(start)?, place(end)?)?
        };
        Some(distance.wrapping_add(end.addend).wrapping_sub(start.addend))
    }

    /// The distance to a later label, if every fragment between them turns out empty. None if that
    /// would be zero.
    fn least_distance(&self, start: Expression, end: Expression) -> Option<i64> {
        let (from, from_addend) = self.symbols[start.symbol()?].state.place()?;
        let (to, to_addend) = self.symbols[end.symbol()?].state.place()?;
        let addend = to_addend
            .wrapping_add(end.addend)
            .wrapping_sub(from_addend)
            .wrapping_sub(start.addend);
        let distance = (i64::from(to.offset) - i64::from(from.offset)).wrapping_add(addend);
        (from.chunk == to.chunk && from.fragments_before < to.fragments_before && distance != 0)
            .then_some(distance)
    }
}
