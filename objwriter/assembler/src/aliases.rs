//! Names that stand for a register.

use rustc_hash::FxHashMap;

use crate::{Assembler, Cursor, Expression, Result};

#[derive(Default)]
pub struct Aliases<'a> {
    /// The register that each alias stands for, without its prefix.
    pub registers: FxHashMap<&'a [u8], &'a [u8]>,
}

impl<'a> Assembler<'a> {
    /// Takes an alias of a register, if one is next, and returns the register's own name.
    #[inline]
    pub fn aliased_register(&self, cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
        if self.aliases.registers.is_empty() {
            return None;
        }
        let mut ahead = *cursor;
        let register = *self.aliases.registers.get(ahead.word())?;
        *cursor = ahead;
        Some(register)
    }

    /// Takes a register or its alias, if one is next.
    #[inline]
    pub(crate) fn register(&self, cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
        if !cursor.eat(self.dialect.register_prefix?) {
            return self.aliased_register(cursor);
        }
        let start = cursor.rest;
        if cursor.word() == b"st" && cursor.rest.starts_with(b"(") {
            cursor.take_while(|byte| byte != b')');
            cursor.eat(b')');
        }
        Some(self.lower_case(&start[..start.len() - cursor.rest.len()]))
    }

    /// Like `register`, for a place where a register is expected. There, Intel syntax needs no
    /// prefix.
    fn expected_register(&self, cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
        let mut ahead = *cursor;
        let word = self
            .is_intel
            .then(|| self.lower_case(ahead.word()))
            .filter(|word| (self.dialect.is_register)(word));
        word.inspect(|_| *cursor = ahead)
            .or_else(|| self.register(cursor))
    }

    /// Reads the rest of a comparison of two registers, which is all that an expression can do with
    /// one.
    pub(crate) fn compare_register(
        &self,
        left: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Result<Expression> {
        let wants_equal = match cursor.take_while(|byte| b"=!<>".contains(&byte)) {
            b"==" => true,
            b"!=" | b"<>" => false,
            _ => return Err("a register has no value".into()),
        };
        let right = self
            .expected_register(cursor)
            .ok_or_else(|| cursor.expected("a register"))?;
        Ok((-i64::from((left == right) == wants_equal)).into())
    }

    /// Makes `name` an alias of a register, if the statement ends with one.
    pub(crate) fn assign_register(&mut self, name: &'a [u8], cursor: &mut Cursor<'a>) -> bool {
        let mut ahead = *cursor;
        let Some(register) = self
            .expected_register(&mut ahead)
            .filter(|_| ahead.is_at_end())
        else {
            return false;
        };
        *cursor = ahead;
        self.aliases.registers.insert(name, register);
        true
    }
}
