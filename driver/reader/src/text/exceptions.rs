//! The syntax of `invoke` and `landingpad`.

use rcc_ir::Tail;

use super::body::Body;
use crate::build::{Operand, SourceClause};
use crate::error::Result;

impl Body<'_, '_> {
    pub fn invoke(&mut self) -> Result<Operand> {
        let result = self.call(Tail::No)?;
        self.text.expect_word("to")?;
        let next = self.target()?;
        self.text.expect_word("unwind")?;
        let pad = self.target()?;
        self.builder.leave_invoke(next, pad).map(|()| result)
    }

    pub fn landing_pad(&mut self) -> Result<Operand> {
        let ty = self.text.ty()?;
        let is_cleanup = self.text.eat_word("cleanup");
        let mut clauses = Vec::new();
        loop {
            let clause = if self.text.eat_word("catch") {
                SourceClause::Catch
            } else if self.text.eat_word("filter") {
                SourceClause::Filter
            } else {
                return self
                    .builder
                    .landing_pad(&self.text.types, ty, is_cleanup, &clauses);
            };
            clauses.push(clause(self.text.typed_constant()?));
        }
    }
}
