//! *Formulas*: the names that `.eqv` defines. A formula is evaluated anew at each use, with the
//! current location and the latest value of every other name.

use crate::expression::MAX_EXPRESSION_DEPTH;
use crate::symbols::{State, SymbolIndex};
use crate::value::Base;
use crate::{Assembler, Cursor, Expression, Result};

impl<'a> Assembler<'a> {
    pub(crate) fn define_formula(&mut self, name: &'a [u8], cursor: &mut Cursor<'a>) -> Result<()> {
        if self.assign_register(name, cursor) {
            return Ok(());
        }
        self.require_undefined(name)?;
        self.is_in_formula = true;
        let value = self.expression(cursor);
        self.is_in_formula = false;
        let value = value?;
        let symbol = self.define(name, State::Equated(value))?;
        self.symbols[symbol].is_computed = self.is_computed(value);
        // As in GNU as, a name that has been used already keeps one value: the one that it has at
        // the end of the text.
        self.symbols[symbol].is_formula = !self.symbols[symbol].is_used;
        self.symbols[symbol].is_declared_formula = true;
        if let Some(target) = value.symbol() {
            self.symbols.inherit(symbol, target);
        }
        Ok(())
    }

    /// The symbol that stands for the current location within a formula. It is finally defined as
    /// the end of the text.
    pub(crate) fn moving_location(&mut self) -> SymbolIndex {
        let symbol = self
            .symbols
            .moving_location
            .unwrap_or_else(|| self.symbols.add(b"", State::Undefined));
        self.symbols.moving_location = Some(symbol);
        self.symbols[symbol].is_declared_formula = true;
        symbol
    }

    /// Makes a nameless symbol for the value that a formula has here.
    pub(crate) fn instantiate(&mut self, formula: SymbolIndex, depth: u32) -> Result<SymbolIndex> {
        let State::Equated(value) = self.symbols[formula].state else {
            unreachable!("a formula has a value")
        };
        let value = self.update(value, depth + 1)?;
        let instance = self.symbols.add(b"", State::Equated(value));
        self.symbols[instance].is_computed = self.symbols[formula].is_computed;
        self.symbols[instance].is_superseded = true;
        self.symbols.inherit(instance, formula);
        Ok(instance)
    }

    /// Copies a part of a formula, giving each name its current meaning.
    fn update(&mut self, part: Expression, depth: u32) -> Result<Expression> {
        if depth > MAX_EXPRESSION_DEPTH {
            return Err("the expression is too deep".into());
        }
        // Formulas that share formulas can grow exponentially.
        self.source.charge(size_of::<Expression>() as u64, 1)?;
        let base = match part.base {
            Base::Symbol(symbol) if Some(symbol) == self.symbols.moving_location => {
                self.here().base
            }
            Base::Symbol(symbol) if self.symbols[symbol].is_formula => {
                Base::Symbol(self.instantiate(symbol, depth)?)
            }
            Base::Symbol(symbol) if self.symbols[symbol].may_change => {
                Base::Symbol(self.symbols.named(self.symbols[symbol].name))
            }
            Base::Operation(index) => {
                let mut operation = self.operations[index as usize];
                for (position, operand) in operation.operands().into_iter().enumerate() {
                    operation.operands[position].0 = self.update(operand, depth + 1)?.base;
                }
                self.operations.push(operation);
                Base::Operation(self.operations.len() as u32 - 1)
            }
            Base::Symbol(symbol) => {
                self.symbols[symbol].is_used = true;
                part.base
            }
            Base::None => Base::None,
        };
        Ok(Expression { base, ..part })
    }
}
