//! The value of an expression, as far as it is known.

use crate::Operator;
use crate::symbols::SymbolIndex;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Base {
    #[default]
    None,
    Symbol(SymbolIndex),
    /// A position in `Assembler::operations`.
    Operation(u32),
}

/// A constant, plus something that may not be known yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expression {
    pub(crate) base: Base,
    pub addend: i64,
    pub operator: Option<&'static Operator>,
}

impl From<i64> for Expression {
    #[inline]
    fn from(addend: i64) -> Self {
        Self {
            addend,
            ..Self::default()
        }
    }
}

impl From<SymbolIndex> for Expression {
    #[inline]
    fn from(symbol: SymbolIndex) -> Self {
        Self {
            base: Base::Symbol(symbol),
            ..Self::default()
        }
    }
}

impl Expression {
    /// Its value, if that is known already.
    #[inline]
    pub fn constant(self) -> Option<i64> {
        (self.base == Base::None && self.operator.is_none()).then_some(self.addend)
    }

    pub(crate) fn symbol(self) -> Option<SymbolIndex> {
        if let Base::Symbol(symbol) = self.base {
            Some(symbol)
        } else {
            None
        }
    }

    #[inline]
    pub fn plus(self, constant: i64) -> Self {
        Self {
            addend: self.addend.wrapping_add(constant),
            ..self
        }
    }
}
