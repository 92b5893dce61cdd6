//! The syntax of inline assembly.

use rcc_ir::InlineAssembly;

use super::Cursor;
use super::body::Body;
use crate::build::{Operand, number_exits};
use crate::error::{Result, fail};
use crate::module::SourceType;

impl Cursor<'_> {
    /// Takes a string that an assembler will read, and which must therefore be UTF-8.
    pub fn assembly_text(&mut self) -> Result<String> {
        let start = self.position;
        let Ok(text) = String::from_utf8(self.string()?.into_owned()) else {
            fail!(start, "assembly that is not UTF-8 is not supported");
        };
        Ok(text)
    }

    /// Parses from the word `asm` to the end of the constraints.
    fn inline_assembly(&mut self) -> Result<InlineAssembly> {
        self.expect_word("asm")?;
        let [has_side_effects, uses_stack, is_intel, may_unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let template = self.assembly_text()?;
        self.expect(b',')?;
        Ok(InlineAssembly {
            template,
            constraints: self.text()?,
            has_side_effects,
            is_intel,
            uses_stack,
            may_unwind,
            ..InlineAssembly::default()
        })
    }
}

impl Body<'_, '_> {
    /// Parses a call to inline assembly, starting at the word `asm`.
    pub fn assembly_call(&mut self, result: SourceType) -> Result<Operand> {
        let statement = self.assembly_and_arguments()?;
        self.builder
            .inline_assembly(&self.text.types, statement, result, &self.lists.arguments)
    }

    /// Parses a `callbr`, starting after that word.
    pub fn assembly_branch(&mut self) -> Result<Operand> {
        self.text.convention()?;
        self.text.parameter_attributes()?;
        let result = self.text.type_or_void()?;
        if self.text.peek() == b'(' {
            self.text.skip_parentheses()?;
        }
        let mut statement = self.assembly_and_arguments()?;
        self.text.expect_word("to")?;
        let next = self.target()?;
        let mut labels = Vec::new();
        self.text.expect(b'[')?;
        while self.text.has_item(b']', labels.is_empty())? {
            labels.push(self.target()?);
        }
        let labels = number_exits(&mut statement, next, &labels);
        let outputs = self.builder.inline_assembly(
            &self.text.types,
            statement,
            result,
            &self.lists.arguments,
        )?;
        self.builder.leave_assembly(next, &labels).map(|()| outputs)
    }

    fn assembly_and_arguments(&mut self) -> Result<InlineAssembly> {
        let statement = self.text.inline_assembly()?;
        self.arguments(usize::MAX)?;
        self.text.call_attributes()?;
        self.refuse_bundles().map(|()| statement)
    }
}
