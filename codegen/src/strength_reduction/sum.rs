//! Sums of values that a loop does not change, modulo 2 to the 64.

use rcc_ir::Value;
use smallvec::{SmallVec, smallvec};

/// `value × times × factor`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub value: Value,
    pub times: Option<Value>,
    pub factor: i64,
}

/// Its terms are in order, and none is zero, so equal sums compare equal.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Sum {
    pub terms: SmallVec<[Term; 3]>,
    pub constant: i64,
}

impl Sum {
    pub fn constant(constant: i64) -> Self {
        Self {
            terms: SmallVec::new(),
            constant,
        }
    }

    pub fn offset_from(value: Value, constant: i64) -> Self {
        Self {
            terms: smallvec![Term {
                value,
                times: None,
                factor: 1
            }],
            constant,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + other × factor`.
    pub fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.constant = self
            .constant
            .wrapping_add(other.constant.wrapping_mul(factor));
        for &term in &other.terms {
            let factor = term.factor.wrapping_mul(factor);
            match self
                .terms
                .binary_search_by_key(&(term.value, term.times), |own| (own.value, own.times))
            {
                Ok(position) => {
                    self.terms[position].factor = self.terms[position].factor.wrapping_add(factor)
                }
                Err(position) => self.terms.insert(position, Term { factor, ..term }),
            }
        }
        self.terms.retain(|term| term.factor != 0);
        self
    }

    pub fn scaled(&self, factor: i64) -> Self {
        Self::default().plus(self, factor)
    }

    /// `None` if a term would be the product of three values.
    pub fn times(&self, value: Value) -> Option<Self> {
        let multiply = |term: &Term| {
            term.times.is_none().then_some(Term {
                times: Some(value),
                ..*term
            })
        };
        let terms = self.terms.iter().map(multiply).collect::<Option<_>>()?;
        Some(Self { terms, constant: 0 }.plus(&Self::offset_from(value, 0), self.constant))
    }

    /// About how many instructions compute it.
    pub fn cost(&self) -> usize {
        let products = self
            .terms
            .iter()
            .map(|term| usize::from(term.times.is_some()) + usize::from(term.factor != 1));
        (self.terms.len() + products.sum::<usize>() + usize::from(self.constant != 0))
            .saturating_sub(1)
    }
}
