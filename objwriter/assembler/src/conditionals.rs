//! The `.if` family.

use crate::source::Origin;
use crate::{Assembler, Cursor, Result, lossy};

/// The state of a conditional.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Taken,
    /// No arm has been taken yet.
    Awaited,
    /// An earlier arm was taken, or the whole conditional lies in text that is being skipped.
    Passed,
}

pub struct Conditional {
    arm: Arm,
    /// The depth of the input stack at its `.if`.
    depth: usize,
    origin: Origin,
}

impl<'a> Assembler<'a> {
    #[inline]
    pub(crate) fn is_skipping(&self) -> bool {
        self.conditionals
            .last()
            .is_some_and(|conditional| conditional.arm != Arm::Taken)
    }

    pub(crate) fn skip_statement(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        // As in GNU as, a label hides the directive after it.
        let word = self.lower_case(cursor.word());
        let outcome = self.conditional(word, cursor);
        cursor.take_rest();
        outcome.unwrap_or(Ok(()))
    }

    /// Carries out `directive` if it is part of a conditional.
    pub(crate) fn conditional(
        &mut self,
        directive: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        let directive = match directive {
            b".elsec" => b".else",
            b".endc" => &b".endif"[..],
            _ => directive,
        };
        let test = if let Some(test) = directive.strip_prefix(b".if") {
            let arm = if self.is_skipping() {
                Arm::Passed
            } else {
                Arm::Awaited
            };
            self.conditionals.push(Conditional {
                arm,
                depth: self.source.depth(),
                origin: self.source.origin(),
            });
            Some(test)
        } else {
            match directive {
                b".elseif" => Some(&b""[..]),
                b".else" | b".endif" => None,
                _ => return None,
            }
        };
        let Some(mut open) = self.conditionals.pop() else {
            return Some(Err(format!("`{}' without `.if'", lossy(directive))));
        };
        let holds = test
            .filter(|_| open.arm == Arm::Awaited)
            .map_or(Ok(true), |test| self.test(test, cursor));
        open.arm = match (open.arm, &holds) {
            (Arm::Awaited, Ok(true)) => Arm::Taken,
            (Arm::Awaited, Ok(false)) => Arm::Awaited,
            _ => Arm::Passed,
        };
        if open.arm == Arm::Passed {
            cursor.take_rest();
        }
        self.conditionals
            .extend((directive != b".endif").then_some(open));
        Some(holds.map(drop))
    }

    /// `test` is what follows `.if` in the directive's name.
    fn test(&mut self, test: &[u8], cursor: &mut Cursor<'a>) -> Result<bool> {
        Ok(match test {
            b"" | b"ne" => self.constant(cursor)? != 0,
            b"eq" => self.constant(cursor)? == 0,
            b"gt" => self.constant(cursor)? > 0,
            b"ge" => self.constant(cursor)? >= 0,
            b"lt" => self.constant(cursor)? < 0,
            b"le" => self.constant(cursor)? <= 0,
            b"def" | b"ndef" | b"notdef" => self.is_defined(self.name(cursor)?) == (test == b"def"),
            b"b" | b"nb" => cursor.take_rest().is_empty() == (test == b"b"),
            b"c" | b"nc" => {
                let mut operands = self.scrub_operands(cursor);
                let first = operands.item();
                operands.expect(b',')?;
                (first == operands.take_rest()) == (test == b"c")
            }
            b"eqs" | b"nes" => {
                let first = cursor.string()?;
                cursor.expect(b',')?;
                (first == cursor.string()?) == (test == b"eqs")
            }
            _ => return Err(format!("unknown pseudo-op: `.if{}'", lossy(test))),
        })
    }

    pub(crate) fn close_conditionals(&mut self) {
        for conditional in std::mem::take(&mut self.conditionals) {
            self.report(
                conditional.origin,
                true,
                "end of file inside this conditional".into(),
            );
        }
    }

    pub(crate) fn drop_inner_conditionals(&mut self) {
        self.conditionals
            .retain(|conditional| conditional.depth <= self.source.depth());
    }
}
