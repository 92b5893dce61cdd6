//! What the operators and operands of an expression mean, which differs between kinds of operand.

use super::{Infix, Prefix};
use crate::value::Expression;
use crate::{Assembler, Cursor, Result};

/// What the parts of an expression mean. Some operands hold more than numbers and symbols: an
/// address in Intel syntax has registers. `Value` carries those extra parts.
pub trait Semantics<'a>: Sized {
    type Value: From<Expression>;

    /// Whether `a[b]` is an operation.
    const HAS_INDEXING: bool = false;

    /// Takes an operand that the common grammar lacks, if one is next. It can read its parts with
    /// `Assembler::primary`.
    #[inline]
    fn own_primary(
        &mut self,
        _: &mut Assembler<'a>,
        _: &mut Cursor<'a>,
        _depth: u32,
    ) -> Result<Option<Self::Value>> {
        Ok(None)
    }

    /// The value of a literal of more than 64 bits.
    fn large_number(&mut self, _: u128) -> Result<Self::Value> {
        Err("the number is too large".into())
    }

    /// The value of `[inside]`, or of `before[inside]`.
    fn brackets(
        &mut self,
        _: &mut Assembler<'a>,
        _before: Option<Self::Value>,
        inside: Self::Value,
    ) -> Result<Self::Value> {
        Ok(inside)
    }

    fn prefix(
        &mut self,
        assembler: &mut Assembler<'a>,
        prefix: Prefix,
        operand: Self::Value,
    ) -> Result<Self::Value>;

    fn infix(
        &mut self,
        assembler: &mut Assembler<'a>,
        infix: Infix,
        left: Self::Value,
        right: Self::Value,
    ) -> Result<Self::Value>;

    /// The part of a value that is made of numbers and symbols.
    fn expression(value: &mut Self::Value) -> &mut Expression;
}

/// The semantics of an expression that has only numbers and symbols.
pub(super) struct Plain;

impl<'a> Semantics<'a> for Plain {
    type Value = Expression;

    fn prefix(
        &mut self,
        assembler: &mut Assembler<'a>,
        prefix: Prefix,
        operand: Expression,
    ) -> Result<Expression> {
        Ok(assembler.apply_prefix(prefix, operand))
    }

    #[inline]
    fn infix(
        &mut self,
        assembler: &mut Assembler<'a>,
        infix: Infix,
        left: Expression,
        right: Expression,
    ) -> Result<Expression> {
        Ok(assembler.combine(infix, left, right))
    }

    #[inline]
    fn expression(value: &mut Expression) -> &mut Expression {
        value
    }
}
