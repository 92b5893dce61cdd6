//! The syntax of terminators and phis.

use super::body::Body;
use crate::build::{Label, Operand};
use crate::error::{Result, fail};
use crate::module::{Form, SourceType};

impl Body<'_, '_> {
    pub fn target(&mut self) -> Result<Label> {
        self.text.expect_word("label")?;
        self.block()
    }

    fn next_target(&mut self) -> Result<Label> {
        self.text.expect(b',')?;
        self.target()
    }

    pub fn branch(&mut self) -> Result {
        if self.text.eat_word("label") {
            return self.block().map(|target| self.builder.jump(target));
        }
        let condition = self.typed_operand()?;
        let yes = self.next_target()?;
        let no = self.next_target()?;
        self.builder.branch(condition, yes, no)
    }

    pub fn switch(&mut self) -> Result {
        let selector = self.typed_operand()?;
        let default = self.next_target()?;
        self.text.expect(b'[')?;
        self.lists.cases.clear();
        while !self.text.eat(b']') {
            self.text.expect_type(selector.ty)?;
            let start = self.text.position;
            let constant = self.text.constant(selector.ty)?;
            if !matches!(constant.form, Form::Bits(_) | Form::Zero) {
                fail!(start, "the case of a switch must be a number");
            }
            let case = (
                self.builder.constant(&self.text.types, &constant)?.value,
                self.next_target()?,
            );
            self.lists.cases.push(case);
        }
        self.builder.switch(selector, default, &self.lists.cases)
    }

    pub fn indirect_branch(&mut self) -> Result {
        let address = self.typed_operand()?;
        let mut targets = Vec::new();
        self.text.expect(b',')?;
        self.text.expect(b'[')?;
        while self.text.has_item(b']', targets.is_empty())? {
            targets.push(self.target()?);
        }
        self.builder.indirect_jump(address, &targets)
    }

    pub fn return_value(&mut self) -> Result {
        let start = self.text.position;
        let ty = self.text.type_or_void()?;
        if ty != self.result {
            return Err(self.text.types.mismatch(start, self.result, ty));
        }
        let value = if ty == SourceType::VOID {
            Operand::VOID
        } else {
            self.operand(ty)?
        };
        self.builder.return_value(&self.text.types, value);
        Ok(())
    }

    pub fn phi(&mut self) -> Result<Operand> {
        self.text.float_flags();
        let ty = self.text.ty()?;
        let phi = self.builder.phi(&self.text.types, ty)?;
        let mut has_input = self.text.peek() == b'[';
        while has_input {
            self.text.expect(b'[')?;
            let input = self.any_operand(ty, true)?;
            self.text.expect(b',')?;
            let source = self.block()?;
            self.text.expect(b']')?;
            self.builder.phi_input(&self.text.types, input, source);
            has_input = self.text.eat_operand_comma();
        }
        Ok(phi)
    }
}
