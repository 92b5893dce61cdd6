//! Expressions. They are folded while they are read, and the rest is kept as a tree of operations.
//!
//! An instruction gets a short form only for a value that is folded at once. So this folds exactly
//! what GNU as folds: constants, names that already stand for a constant, and the distance between
//! two labels with no fragment between them. `early` knows a little more, for the directives that
//! need a value immediately.

mod early;
mod infix;
mod parse;
mod semantics;
mod wide;

pub use self::infix::{Infix, Prefix};
pub use self::parse::INTEL_SIZES;
pub use self::semantics::Semantics;
use crate::Assembler;
use crate::sections::Place;
use crate::symbols::{State, SymbolIndex};
use crate::value::{Base, Expression};

/// How deeply parentheses, unfolded operations and equated names may nest.
pub(crate) const MAX_EXPRESSION_DEPTH: u32 = 200;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    pub infix: Infix,
    /// Whether it was written with a prefix operator.
    is_prefix: bool,
    pub operands: [(Base, i64); 2],
}

impl Operation {
    pub fn operands(&self) -> [Expression; 2] {
        self.operands.map(|(base, addend)| Expression {
            base,
            addend,
            operator: None,
        })
    }
}

impl Assembler<'_> {
    #[inline]
    pub fn combine(&mut self, infix: Infix, left: Expression, right: Expression) -> Expression {
        let folded = match (infix, left.base, right.base) {
            (_, Base::None, Base::None) => {
                if infix.divides_by_zero(right.addend) {
                    self.warn("division by zero".into());
                }
                infix.apply(left.addend, right.addend).into()
            }
            _ if self.is_in_formula && (self.is_formula(left) || self.is_formula(right)) => {
                return self.postpone(infix, left, right);
            }
            (Infix::Add, Base::None, _) => right.plus(left.addend),
            (Infix::Add, _, Base::None) => left.plus(right.addend),
            (Infix::Subtract, _, Base::None) => left.plus(right.addend.wrapping_neg()),
            (Infix::Subtract, Base::Symbol(end), Base::Symbol(start))
                if let Some(distance) = self.known_distance(start, end) =>
            {
                distance
                    .wrapping_add(left.addend)
                    .wrapping_sub(right.addend)
                    .into()
            }
            _ => return self.postpone(infix, left, right),
        };
        Expression {
            operator: left.operator.or(right.operator),
            ..folded
        }
    }

    fn is_formula(&self, expression: Expression) -> bool {
        expression
            .symbol()
            .is_some_and(|symbol| self.symbols[symbol].is_declared_formula)
    }

    /// Makes an operation that is carried out only at the end, whatever is known now.
    #[inline]
    pub fn postpone(&mut self, infix: Infix, left: Expression, right: Expression) -> Expression {
        let operands = [(left.base, left.addend), (right.base, right.addend)];
        let base = Base::Operation(self.operations.len() as u32);
        self.operations.push(Operation {
            infix,
            is_prefix: false,
            operands,
        });
        Expression {
            base,
            addend: 0,
            operator: left.operator.or(right.operator),
        }
    }

    pub fn apply_prefix(&mut self, prefix: Prefix, operand: Expression) -> Expression {
        let result = match prefix {
            Prefix::Plus => operand,
            Prefix::Negate => self.combine(Infix::Subtract, 0.into(), operand),
            Prefix::Complement => self.combine(Infix::Xor, operand, (-1).into()),
            Prefix::Not => {
                let truth = self.combine(Infix::LogicalOr, operand, 0.into());
                self.combine(Infix::Xor, truth, 1.into())
            }
        };
        if let Base::Operation(index) = result.base {
            self.operations[index as usize].is_prefix = true;
        }
        result
    }

    /// The operator and the operands of an operation that could not be folded.
    pub fn as_operation(&self, expression: Expression) -> Option<(Infix, [Expression; 2])> {
        let Base::Operation(index) = expression.base else {
            return None;
        };
        let operation = &self.operations[index as usize];
        Some((operation.infix, operation.operands()))
    }

    /// The distance between two symbols, if no fragment lies between them.
    #[inline]
    fn known_distance(&self, start: SymbolIndex, end: SymbolIndex) -> Option<i64> {
        if start == end {
            return Some(0);
        }
        let from = self.symbols[start].state.place()?;
        let to = self.symbols[end].state.place()?;
        fixed_distance(from, to)
    }

    /// Whether Intel syntax takes `expression` for a memory operand even without brackets. That is
    /// so if it, or a part of it, is a symbol plus a constant. A bare symbol that is an operand of
    /// an operation does not count.
    pub fn names_memory(&self, expression: Expression, is_operand: bool) -> bool {
        let mut pending = vec![(expression, is_operand)];
        for _ in 0..early::MAX_STEPS {
            let Some((part, is_operand)) = pending.pop() else {
                break;
            };
            if let Some((infix, operands)) = self.as_operation(part) {
                let [left, right] = Self::operands_as_written(infix, operands);
                pending.extend([(left, true), (right, true)]);
            } else if let Some(symbol) = part.symbol() {
                match self.symbols[symbol].state {
                    State::Equated(value)
                        if !self.symbols[symbol].is_unplaced()
                            || is_operand && part.addend == 0 =>
                    {
                        pending.push((value, false));
                    }
                    _ if is_operand && part.addend == 0 => {}
                    _ => return true,
                }
            }
        }
        false
    }

    /// In a sum or a difference of two symbols, the constants belong to the whole and not to either
    /// symbol.
    pub fn operands_as_written(infix: Infix, operands: [Expression; 2]) -> [Expression; 2] {
        let is_pair = matches!(infix, Infix::Add | Infix::Subtract)
            && operands.iter().all(|it| it.symbol().is_some());
        operands.map(|operand| {
            if is_pair {
                Expression {
                    addend: 0,
                    ..operand
                }
            } else {
                operand
            }
        })
    }

    /// Whether `expression` names a symbol that is in no section yet. Symbols after a prefix
    /// operator do not count.
    pub(crate) fn mentions_undefined(&self, expression: Expression) -> bool {
        let mut pending = vec![expression];
        while let Some(part) = pending.pop() {
            match part.base {
                Base::Symbol(symbol) if self.symbols[symbol].is_unplaced() => return true,
                Base::Operation(index) if !self.operations[index as usize].is_prefix => {
                    pending.extend(self.operations[index as usize].operands());
                }
                _ => {}
            }
        }
        false
    }

    /// Whether `value` is an operation, or a name for one.
    pub fn is_computed(&self, value: Expression) -> bool {
        match value.base {
            Base::None => false,
            Base::Symbol(symbol) => self.symbols[symbol].is_computed,
            Base::Operation(_) => true,
        }
    }
}

/// The distance between two places, each with an addend, if no fragment lies between them.
#[inline]
fn fixed_distance(
    (start, start_addend): (Place, i64),
    (end, end_addend): (Place, i64),
) -> Option<i64> {
    let is_fixed = (start.chunk, start.fragments_before) == (end.chunk, end.fragments_before);
    let distance = i64::from(end.offset) - i64::from(start.offset);
    is_fixed.then(|| distance.wrapping_add(end_addend).wrapping_sub(start_addend))
}
