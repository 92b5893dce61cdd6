//! Numbers for fields that can hold more than 64 bits: `.octa`, LEB128 and literals of 16 bytes.
//!
//! Arithmetic has 64 bits. What lies above them depends, as in GNU as, on how the value was
//! written.

use crate::value::{Base, Expression};

#[derive(Clone, Copy, Debug)]
pub struct WideNumber {
    /// The lower 64 bits.
    pub(crate) lower: Expression,
    /// The upper 64 bits of a literal that has them.
    pub(crate) upper: Option<u64>,
    /// Whether its first operand is negated. A field of 16 bytes then has ones in its upper half.
    pub(crate) is_negated: bool,
    /// The 65th bit, which only negation, complement, sums and differences work out. It is the sign
    /// in LEB128.
    pub(crate) carry: bool,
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
            // GNU as adds 16 sign bits, and then treats the whole number as unsigned.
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

impl Base {
    fn is_simple(self) -> bool {
        !matches!(self, Self::Operation(_))
    }
}
