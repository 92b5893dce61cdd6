//! The one grammar of expressions, for directives and for the operands of every syntax.

use super::infix::Precedence;
use super::semantics::{Plain, Semantics};
use super::{Infix, MAX_EXPRESSION_DEPTH, Prefix};
use crate::cursor::parse_integer;
use crate::symbols::{GLOBAL_OFFSET_TABLE, State};
use crate::value::{Base, Expression};
use crate::{Assembler, Cursor, Operator, Result, lossy};

/// The names of sizes in Intel syntax. Unless `ptr` follows, each stands for its number of bytes.
pub const INTEL_SIZES: [(&str, u8); 11] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("fword", 6),
    ("qword", 8),
    ("mmword", 8),
    ("tbyte", 10),
    ("xmmword", 16),
    ("oword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
];

impl<'a> Assembler<'a> {
    #[inline(always)]
    pub fn expression(&mut self, cursor: &mut Cursor<'a>) -> Result<Expression> {
        match cursor.plain_number() {
            Some(number) if !self.is_intel || cursor.rest.first() != Some(&b' ') => {
                Ok(number.into())
            }
            Some(number) => {
                self.continue_from(&mut Plain, number.into(), cursor, Precedence::Any, 0)
            }
            None => self.parse(&mut Plain, cursor, Precedence::Any, 0),
        }
    }

    pub fn expression_with<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        cursor: &mut Cursor<'a>,
    ) -> Result<S::Value> {
        self.parse(semantics, cursor, Precedence::Any, 0)
    }

    /// Reads an expression whose value must be known now.
    #[inline(always)]
    pub fn constant(&mut self, cursor: &mut Cursor<'a>) -> Result<i64> {
        let value = self.expression(cursor)?;
        value
            .constant()
            .map_or_else(|| self.simplified_constant(value), Ok)
    }

    fn simplified_constant(&self, value: Expression) -> Result<i64> {
        self.simplify(value)
            .constant()
            .ok_or_else(|| "bad or irreducible absolute expression".into())
    }

    /// Reads an expression whose operators all bind more tightly than `floor`.
    #[inline]
    fn parse<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        cursor: &mut Cursor<'a>,
        floor: Precedence,
        depth: u32,
    ) -> Result<S::Value> {
        let first = self.primary(semantics, cursor, depth)?;
        match cursor.rest {
            [] | [b',', ..] => Ok(first),
            _ => self.continue_from(semantics, first, cursor, floor, depth),
        }
    }

    fn continue_from<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        mut left: S::Value,
        cursor: &mut Cursor<'a>,
        floor: Precedence,
        depth: u32,
    ) -> Result<S::Value> {
        loop {
            if S::HAS_INDEXING && floor == Precedence::Any && cursor.peek() == Some(b'[') {
                let inside = self.enclosed(semantics, cursor, b']', depth)?;
                left = semantics.brackets(self, Some(left), inside)?;
                continue;
            }
            let mut ahead = *cursor;
            let infix =
                Infix::read(&mut ahead, self.is_intel).filter(|infix| infix.precedence() > floor);
            let Some(infix) = infix else { return Ok(left) };
            *cursor = ahead;
            let right = if is_operand_missing(ahead) {
                self.missing_operand().into()
            } else {
                self.parse(semantics, cursor, infix.precedence(), depth + 1)?
            };
            left = semantics.infix(self, infix, left, right)?;
        }
    }

    /// Reads an operand of an infix operator. `depth` counts the operators and brackets around it.
    #[inline]
    pub fn primary<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        cursor: &mut Cursor<'a>,
        depth: u32,
    ) -> Result<S::Value> {
        if depth > MAX_EXPRESSION_DEPTH {
            return Err("the expression is too deep".into());
        }
        if let Some(value) = semantics.own_primary(self, cursor, depth)? {
            return Ok(value);
        }
        let mut value = match cursor.peek() {
            Some(b'0'..=b'9') => self.number(semantics, cursor)?,
            Some(b'(' | b'[' | b'-' | b'+' | b'~' | b'!' | b'\'') => {
                self.punctuated(semantics, cursor, depth)?
            }
            Some(b'.') if self.aliases.registers.is_empty() => {
                self.value_of(cursor.word(), depth)?.into()
            }
            _ if self.is_intel
                && let Some(value) = self.intel_word(semantics, cursor, depth)? =>
            {
                value
            }
            _ if let Some(register) = self.register(cursor) => {
                self.compare_register(register, cursor)?.into()
            }
            _ => {
                let name = self
                    .name(cursor)
                    .map_err(|_| cursor.expected("an expression"))?;
                self.value_of(name, depth)?.into()
            }
        };
        if cursor.peek() == Some(b'@') && !self.dialect.operators.is_empty() {
            S::expression(&mut value).operator = Some(self.relocation_operator(cursor)?);
        }
        Ok(value)
    }

    fn punctuated<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        cursor: &mut Cursor<'a>,
        depth: u32,
    ) -> Result<S::Value> {
        let prefix = match cursor.rest[0] {
            b'(' => return self.enclosed(semantics, cursor, b')', depth),
            b'[' => {
                let inside = self.enclosed(semantics, cursor, b']', depth)?;
                return semantics.brackets(self, None, inside);
            }
            b'\'' => {
                let character = cursor
                    .character_constant()
                    .ok_or("expected a character after `''")?;
                return Ok(Expression::from(i64::from(character)).into());
            }
            b'-' => Prefix::Negate,
            b'~' => Prefix::Complement,
            b'!' => Prefix::Not,
            _ => Prefix::Plus,
        };
        cursor.advance(1);
        self.prefixed(semantics, prefix, cursor, depth)
    }

    /// Reads the operand of a prefix operator that has just been taken, and applies the operator.
    fn prefixed<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        prefix: Prefix,
        cursor: &mut Cursor<'a>,
        depth: u32,
    ) -> Result<S::Value> {
        let mut ahead = *cursor;
        ahead.take_while(|byte| b"+-~! \t".contains(&byte));
        if is_operand_missing(ahead) {
            *cursor = ahead;
            return Ok(self.missing_operand().into());
        }
        let operand = self.primary(semantics, cursor, depth + 1)?;
        semantics.prefix(self, prefix, operand)
    }

    #[cold]
    pub(crate) fn missing_operand(&mut self) -> Expression {
        self.warn("missing operand; zero assumed".into());
        Expression::default()
    }

    /// Reads the expression between the next bracket and `closing`.
    fn enclosed<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        cursor: &mut Cursor<'a>,
        closing: u8,
        depth: u32,
    ) -> Result<S::Value> {
        cursor.advance(1);
        let inside = self.parse(semantics, cursor, Precedence::Any, depth + 1)?;
        cursor.expect(closing)?;
        Ok(inside)
    }

    /// Takes an operand that starts with one of the words that Intel syntax reserves, if one is
    /// next.
    fn intel_word<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        cursor: &mut Cursor<'a>,
        depth: u32,
    ) -> Result<Option<S::Value>> {
        let mut ahead = *cursor;
        let word = ahead.word();
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        let value = if word == b"$" {
            self.here().into()
        } else if is("not") {
            self.prefixed(semantics, Prefix::Complement, &mut ahead, depth)?
        } else if is("offset") || is("flat") && ahead.eat(b':') {
            self.primary(semantics, &mut ahead, depth + 1)?
        } else if let Some(&(_, bytes)) = INTEL_SIZES.iter().find(|(name, _)| is(name)) {
            Expression::from(i64::from(bytes)).into()
        } else {
            return Ok(None);
        };
        *cursor = ahead;
        Ok(Some(value))
    }

    #[inline]
    fn number<S: Semantics<'a>>(
        &mut self,
        semantics: &mut S,
        cursor: &mut Cursor<'a>,
    ) -> Result<S::Value> {
        let text = cursor.rest;
        let word = cursor.word();
        if let Some(value) = parse_integer(word) {
            return match u64::try_from(value) {
                Ok(value) => Ok(Expression::from(value as i64).into()),
                Err(_) => semantics.large_number(value),
            };
        }
        let label = word
            .split_last()
            .filter(|(direction, _)| matches!(direction, b'b' | b'f'));
        let label = label.and_then(|(direction, digits)| {
            Some((parse_integer(digits)? as u64, *direction == b'f'))
        });
        if let Some((number, is_forward)) = label {
            return Ok(Expression::from(self.symbols.numbered(number, is_forward)?).into());
        }
        // An operator of Intel syntax needs no blank before it, as in `1shl 4`.
        *cursor = Cursor::new(text);
        let value = parse_integer(cursor.take_while(|byte| byte.is_ascii_digit()))
            .and_then(|it| i64::try_from(it).ok());
        let value = value.filter(|_| Infix::read(&mut { *cursor }, self.is_intel).is_some());
        Ok(Expression::from(value.ok_or_else(|| format!("bad number `{}'", lossy(word)))?).into())
    }

    #[inline(always)]
    fn value_of(&mut self, name: &'a [u8], depth: u32) -> Result<Expression> {
        if name == b"." {
            return Ok(self.here());
        }
        let symbol = self.symbols.named(name);
        self.symbols[symbol].is_referenced = true;
        self.symbols[symbol].is_used |= !self.is_in_formula;
        Ok(match self.symbols[symbol].state {
            State::Equated(value) if value.base == Base::None && !self.is_in_formula => value,
            _ if self.symbols[symbol].is_formula && !self.is_in_formula => {
                self.instantiate(symbol, depth)?.into()
            }
            _ => symbol.into(),
        })
    }

    fn relocation_operator(&mut self, cursor: &mut Cursor<'a>) -> Result<&'static Operator> {
        cursor.advance(1);
        let name = cursor.word();
        let known = self
            .dialect
            .operators
            .iter()
            .find(|operator| name.eq_ignore_ascii_case(operator.name.as_bytes()));
        let operator = known.ok_or_else(|| format!("unknown relocation `@{}'", lossy(name)))?;
        if operator.needs_table {
            self.symbols.named(GLOBAL_OFFSET_TABLE);
        }
        Ok(operator)
    }
}

/// Whether the operand ends here, or the registers of an AT&T address come next, as in `4+(%rax)`.
#[inline]
fn is_operand_missing(mut cursor: Cursor) -> bool {
    match cursor.peek() {
        None | Some(b',') => true,
        Some(b'(') => {
            cursor.advance(1);
            cursor.eat(b',')
                || cursor.eat(b'%')
                    && !cursor.word().is_empty()
                    && matches!(cursor.peek(), Some(b',' | b')'))
        }
        Some(_) => false,
    }
}
