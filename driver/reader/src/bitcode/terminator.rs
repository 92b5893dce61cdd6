//! The records of terminators, phis and landing pads.

use super::body::Body;
use crate::build::{Label, Operand, SourceClause};
use crate::error::{Result, fail};
use crate::module::{Form, SourceType};

impl Body<'_> {
    #[inline]
    pub fn target(&mut self) -> Result<Label> {
        self.record.take().and_then(|number| self.label(number))
    }

    pub fn branch(&mut self) -> Result {
        let yes = self.target()?;
        if self.record.rest().is_empty() {
            self.builder.jump(yes);
            return Ok(());
        }
        let no = self.target()?;
        let condition = self.operand(SourceType::BOOLEAN)?;
        self.builder.branch(condition, yes, no)
    }

    pub fn switch(&mut self) -> Result {
        let ty = self.ty()?;
        let selector = self.operand(ty)?;
        let default = self.target()?;
        self.lists.cases.clear();
        while !self.record.rest().is_empty() {
            let id = self.record.take()?;
            let constant = self.constants().of_type(id, ty)?;
            if !matches!(constant.form, Form::Bits(_) | Form::Zero) {
                fail!(self.builder.offset, "the case of a switch must be a number");
            }
            let case = (
                self.builder.constant(&self.types, &constant)?.value,
                self.target()?,
            );
            self.lists.cases.push(case);
        }
        self.builder.switch(selector, default, &self.lists.cases)
    }

    pub fn indirect_branch(&mut self) -> Result {
        let ty = self.ty()?;
        let address = self.operand(ty)?;
        let targets = self
            .record
            .rest()
            .iter()
            .map(|&number| self.label(number))
            .collect::<Result<Vec<_>>>()?;
        self.builder.indirect_jump(address, &targets)
    }

    pub fn return_value(&mut self) -> Result {
        let value = if self.record.operands.is_empty() {
            Operand::VOID
        } else {
            self.typed_operand()?
        };
        self.types
            .check(value.ty, self.result, self.builder.offset)?;
        self.builder.return_value(&self.types, value);
        Ok(())
    }

    pub fn phi(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        let phi = self.builder.phi(&self.types, ty)?;
        // A last, odd operand holds fast-math flags.
        while self.record.rest().len() >= 2 {
            let input = self.phi_input(ty)?;
            let source = self.target()?;
            self.builder.phi_input(&self.types, input, source);
        }
        Ok(phi)
    }

    pub fn landing_pad(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        let is_cleanup = self.record.take()? != 0;
        let mut clauses = Vec::new();
        for _ in 0..self.record.take()? {
            let clause = if self.record.take()? == 0 {
                SourceClause::Catch
            } else {
                SourceClause::Filter
            };
            let id = self.value_id()?;
            clauses.push(clause(self.constant(id)?));
        }
        self.builder
            .landing_pad(&self.types, ty, is_cleanup, &clauses)
    }
}
