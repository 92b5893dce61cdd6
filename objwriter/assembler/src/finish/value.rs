//! Evaluates expressions in the current layout.

use super::layout::Layouts;
use crate::expression::{Infix, MAX_EXPRESSION_DEPTH, Operation};
use crate::symbols::{State, SymbolIndex};
use crate::value::Base;
use crate::{Expression, Result};

/// The value `plus - minus + constant`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    pub plus: Option<SymbolIndex>,
    pub minus: Option<SymbolIndex>,
    pub constant: i64,
}

impl From<i64> for Value {
    #[inline]
    fn from(constant: i64) -> Self {
        Self {
            constant,
            ..Self::default()
        }
    }
}

impl From<SymbolIndex> for Value {
    #[inline]
    fn from(symbol: SymbolIndex) -> Self {
        Self {
            plus: Some(symbol),
            ..Self::default()
        }
    }
}

impl Value {
    #[inline]
    pub fn absolute(self) -> Result<i64> {
        (self.plus.is_none() && self.minus.is_none())
            .then_some(self.constant)
            .ok_or_else(|| "the value is not a constant".into())
    }

    #[inline]
    fn add(self, constant: i64) -> Self {
        Self {
            constant: self.constant.wrapping_add(constant),
            ..self
        }
    }

    fn negated(self) -> Self {
        Self {
            plus: self.minus,
            minus: self.plus,
            constant: self.constant.wrapping_neg(),
        }
    }
}

impl Layouts<'_, '_> {
    #[inline]
    pub fn evaluate(&self, expression: Expression) -> Result<Value> {
        if let Some(value) = self.plain_value(expression.base) {
            return Ok(value.add(expression.addend));
        }
        self.meanings.borrow_mut().clear();
        self.value_of(expression, 0)
    }

    #[inline]
    pub fn constant(&self, expression: Expression) -> Result<i64> {
        self.evaluate(expression)?.absolute()
    }

    /// The section and the offset that `expression` stands for, if it is an address in this object.
    #[inline]
    pub fn address(&self, expression: Expression) -> Option<(usize, i64)> {
        self.address_of(self.evaluate(expression).ok()?, 0)
    }

    #[inline]
    fn address_of(&self, value: Value, depth: u32) -> Option<(usize, i64)> {
        let (section, offset) =
            self.locate(value.plus.filter(|_| value.minus.is_none())?, depth)?;
        Some((section, offset.wrapping_add(value.constant)))
    }

    /// The section and the offset of a label, or of a name for one.
    #[inline]
    fn locate(&self, symbol: SymbolIndex, depth: u32) -> Option<(usize, i64)> {
        let state = &self.assembler.symbols[symbol].state;
        if let State::Equated(definition) = *state {
            return self.address_of(self.meaning_of(symbol, definition, depth).ok()?, depth + 1);
        }
        let (place, addend) = state.place()?;
        Some((
            self.section_of(place),
            self.present_offset(place).wrapping_add(addend),
        ))
    }

    /// A fast path for a label, a view, or the distance between two labels. That is nearly all that
    /// debug information needs.
    #[inline]
    fn plain_value(&self, base: Base) -> Option<Value> {
        let state = |symbol: SymbolIndex| &self.assembler.symbols[symbol].state;
        match base {
            Base::Symbol(symbol) if let State::View(row) = state(symbol) => {
                Some(i64::from(self.view(*row)).into())
            }
            Base::Symbol(symbol) if let State::Label(_) = state(symbol) => Some(symbol.into()),
            Base::Operation(index)
                if let Operation {
                    infix: Infix::Subtract,
                    operands: [(Base::Symbol(end), 0), (Base::Symbol(start), 0)],
                    ..
                } = self.assembler.operations[index as usize]
                    && let (&State::Label(end), &State::Label(start)) =
                        (state(end), state(start))
                    && end.chunk == start.chunk =>
            {
                Some((self.present_offset(end) - self.present_offset(start)).into())
            }
            _ => None,
        }
    }

    fn value_of(&self, expression: Expression, depth: u32) -> Result<Value> {
        let value = match expression.base {
            _ if depth > MAX_EXPRESSION_DEPTH => {
                return Err("a symbol is defined by itself, or too deeply".into());
            }
            Base::None => Value::default(),
            Base::Symbol(symbol) => self.value_of_symbol(symbol, depth)?,
            Base::Operation(index) => {
                let operation = &self.assembler.operations[index as usize];
                let [left, right] = operation.operands();
                let left = self.value_of(left, depth + 1)?;
                let right = self.value_of(right, depth + 1)?;
                self.operate(operation.infix, left, right, depth)?
            }
        };
        Ok(value.add(expression.addend))
    }

    fn operate(&self, infix: Infix, left: Value, right: Value, depth: u32) -> Result<Value> {
        match infix {
            Infix::Add => return self.sum(left, right, depth),
            Infix::Subtract => return self.sum(left, right.negated(), depth),
            _ => {}
        }
        if infix.is_comparison() && (left.plus.is_some() || right.plus.is_some()) {
            // Addresses that do not cancel are in different sections, and so they are not equal.
            return match self.sum(left, right.negated(), depth)?.absolute() {
                Err(_) if matches!(infix, Infix::Equal | Infix::NotEqual) => {
                    Ok(infix.apply(1, 0).into())
                }
                distance => Ok(infix.apply(distance?, 0).into()),
            };
        }
        // `!symbol` is kept as this operation. It looks only at the symbol's offset in its section.
        if infix == Infix::LogicalOr && left.plus.is_some() && left.minus.is_none() {
            let offset = self
                .address_of(left, depth + 1)
                .map_or(left.constant, |(_, offset)| offset);
            return Ok(infix.apply(offset, right.absolute()?).into());
        }
        let divisor = right.absolute()?;
        if self.is_settled && infix.divides_by_zero(divisor) {
            return Err("division by zero".into());
        }
        Ok(infix.apply(left.absolute()?, divisor).into())
    }

    /// Whether a name for an address is a symbol of its own, and does not merely stand for its
    /// definition. In GNU as, a computed name becomes a symbol only if relaxation has needed it.
    /// Here it also does if it is to be exported.
    pub fn is_own_symbol(&self, symbol: SymbolIndex) -> bool {
        let entry = &self.assembler.symbols[symbol];
        let is_kept = || {
            !entry.is_computed
                || entry.binding.is_some()
                || self.used_in_sizes.borrow().contains(&symbol)
        };
        !entry.is_superseded && is_kept()
    }

    #[inline]
    fn value_of_symbol(&self, symbol: SymbolIndex, depth: u32) -> Result<Value> {
        let entry = &self.assembler.symbols[symbol];
        Ok(match entry.state {
            State::View(row) => i64::from(self.view(row)).into(),
            State::Equated(definition) => {
                let value = self.meaning_of(symbol, definition, depth)?;
                let is_own =
                    self.is_own_symbol(symbol) && self.address_of(value, depth + 1).is_some();
                if is_own { symbol.into() } else { value }
            }
            _ => symbol.into(),
        })
    }

    fn meaning_of(&self, symbol: SymbolIndex, definition: Expression, depth: u32) -> Result<Value> {
        if let Some(known) = self
            .meanings
            .borrow()
            .get(&symbol)
            .filter(|_| depth <= MAX_EXPRESSION_DEPTH)
        {
            return known.clone();
        }
        if !self.is_settled {
            self.used_in_sizes.borrow_mut().insert(symbol);
        }
        let meaning = self.value_of(definition, depth + 1);
        self.meanings.borrow_mut().insert(symbol, meaning.clone());
        meaning
    }

    /// Adds two values, in which labels of one section cancel.
    fn sum(&self, left: Value, right: Value, depth: u32) -> Result<Value> {
        let mut added = [left.plus, right.plus];
        let mut subtracted = [left.minus, right.minus];
        let mut constant = left.constant.wrapping_add(right.constant);
        for plus in &mut added {
            for minus in &mut subtracted {
                let (Some(end), Some(start)) = (*plus, *minus) else {
                    continue;
                };
                let distance = match self
                    .locate(end, depth + 1)
                    .zip(self.locate(start, depth + 1))
                {
                    Some(((section, to), (other, from))) if section == other => {
                        to.wrapping_sub(from)
                    }
                    _ if end == start => 0,
                    _ => continue,
                };
                *plus = None;
                *minus = None;
                constant = constant.wrapping_add(distance);
            }
        }
        match (added, subtracted) {
            ([Some(_), Some(_)], _) | (_, [Some(_), Some(_)]) => {
                Err("the expression is too complex for a relocation".into())
            }
            _ => Ok(Value {
                plus: added[0].or(added[1]),
                minus: subtracted[0].or(subtracted[1]),
                constant,
            }),
        }
    }
}
