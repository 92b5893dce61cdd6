//! Expressions. They are folded while they are read, as far as is known; the rest waits as a tree of operations.

use crate::cursor::parse_integer;
use crate::symbols::{State, SymbolIndex};
use crate::{Assembler, Cursor, Operator, Result, lossy};

/// How deeply parentheses, unfolded operations and equated names may nest.
pub(crate) const DEEPEST_EXPRESSION: u32 = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Base {
    #[default]
    None,
    Symbol(SymbolIndex),
    /// A position in `Assembler::operations`.
    Operation(u32),
}

/// Something not yet known, plus a constant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expression {
    pub(crate) base: Base,
    pub addend: i64,
    pub operator: Option<&'static Operator>,
}

impl From<i64> for Expression {
    #[inline]
    fn from(addend: i64) -> Self {
        Self { addend, ..Self::default() }
    }
}

impl From<SymbolIndex> for Expression {
    #[inline]
    fn from(symbol: SymbolIndex) -> Self {
        Self { base: Base::Symbol(symbol), ..Self::default() }
    }
}

impl Expression {
    /// Its value, if that is known already.
    #[inline]
    pub fn constant(self) -> Option<i64> {
        (self.base == Base::None).then_some(self.addend)
    }

    pub(crate) fn symbol(self) -> Option<SymbolIndex> {
        if let Base::Symbol(symbol) = self.base { Some(symbol) } else { None }
    }

    #[inline]
    pub fn plus(self, constant: i64) -> Self {
        Self { addend: self.addend.wrapping_add(constant), ..self }
    }
}

/// From the loosest binding to the tightest. Unlike in C, bitwise operators bind more tightly than sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Any,
    Or,
    And,
    Comparison,
    Sum,
    Bitwise,
    Product,
}

#[derive(Debug)]
pub(crate) struct Infix {
    pub text: &'static str,
    precedence: Precedence,
    apply: fn(i64, i64) -> Option<i64>,
}

impl Infix {
    pub fn apply(&self, left: i64, right: i64) -> Result<i64> {
        (self.apply)(left, right).ok_or_else(|| "division by zero".into())
    }
}

macro_rules! infixes {
    ($($text:literal $precedence:ident |$left:ident, $right:ident| $value:expr;)*) => {
        &[$(Infix { text: $text, precedence: Precedence::$precedence, apply: |$left, $right| Option::from($value) }),*]
    };
}

/// Longer spellings come before their prefixes. A true comparison gives -1.
const INFIXES: &[Infix] = infixes! {
    "+" Sum |left, right| left.wrapping_add(right);
    "-" Sum |left, right| left.wrapping_sub(right);
    "*" Product |left, right| left.wrapping_mul(right);
    "/" Product |left, right| (right != 0).then(|| left.wrapping_div(right));
    "%" Product |left, right| (right != 0).then(|| left.wrapping_rem(right));
    "<<" Product |left, right| if right as u64 >= 64 { 0 } else { left << right };
    ">>" Product |left, right| if right as u64 >= 64 { 0 } else { (left as u64 >> right) as i64 };
    "||" Or |left, right| i64::from(left != 0 || right != 0);
    "&&" And |left, right| i64::from(left != 0 && right != 0);
    "==" Comparison |left, right| -i64::from(left == right);
    "!=" Comparison |left, right| -i64::from(left != right);
    "<>" Comparison |left, right| -i64::from(left != right);
    "<=" Comparison |left, right| -i64::from(left <= right);
    ">=" Comparison |left, right| -i64::from(left >= right);
    "<" Comparison |left, right| -i64::from(left < right);
    ">" Comparison |left, right| -i64::from(left > right);
    "|" Bitwise |left, right| left | right;
    "&" Bitwise |left, right| left & right;
    "^" Bitwise |left, right| left ^ right;
    "!" Bitwise |left, right| left | !right;
};

#[inline]
fn infix_at(text: &[u8]) -> Option<&'static Infix> {
    match text {
        [] | [b',' | b')' | b'(' | b']' | b'a'..=b'z' | b'0'..=b'9', ..] => None,
        [b'-', ..] => Some(&INFIXES[1]),
        _ => INFIXES.iter().find(|infix| text.starts_with(infix.text.as_bytes())),
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    pub infix: &'static Infix,
    pub operands: [(Base, i64); 2],
}

impl<'a> Assembler<'a> {
    #[inline(always)]
    pub fn expression(&mut self, cursor: &mut Cursor<'a>) -> Result<Expression> {
        cursor.plain_number().map_or_else(|| self.parse(cursor, Precedence::Any, 0), |number| Ok(number.into()))
    }

    /// An expression of only such operators as bind more tightly than `floor`.
    pub fn expression_above(&mut self, cursor: &mut Cursor<'a>, floor: Precedence) -> Result<Expression> {
        self.parse(cursor, floor, 0)
    }

    /// An expression whose value must be known now.
    #[inline]
    pub fn constant(&mut self, cursor: &mut Cursor<'a>) -> Result<i64> {
        self.expression(cursor)?.constant().ok_or_else(|| "bad or irreducible absolute expression".into())
    }

    #[inline]
    pub(crate) fn parse(&mut self, cursor: &mut Cursor<'a>, floor: Precedence, depth: u32) -> Result<Expression> {
        let mut left = self.primary(cursor, depth)?;
        while let Some(infix) =
            cursor.peek().and_then(|_| infix_at(cursor.rest)).filter(|infix| infix.precedence > floor)
        {
            cursor.advance(infix.text.len());
            let right = self.parse(cursor, infix.precedence, depth + 1)?;
            left = self.operate(infix, left, right)?;
        }
        Ok(left)
    }

    #[inline]
    fn primary(&mut self, cursor: &mut Cursor<'a>, depth: u32) -> Result<Expression> {
        match cursor.peek() {
            Some(b'0'..=b'9') => self.number(cursor.word()),
            Some(b'(' | b'-' | b'+' | b'~' | b'!') if depth > DEEPEST_EXPRESSION => {
                Err("the expression is too deep".into())
            }
            Some(b'(') => {
                cursor.advance(1);
                let inner = self.parse(cursor, Precedence::Any, depth + 1)?;
                cursor.expect(b')').and_then(|()| self.with_operator(inner, cursor))
            }
            Some(sign @ (b'-' | b'+' | b'~' | b'!')) => {
                cursor.advance(1);
                let operand = self.primary(cursor, depth + 1)?;
                match sign {
                    b'-' => self.combine("-", 0.into(), operand),
                    b'~' => self.combine("^", operand, (-1).into()),
                    b'!' => self.combine("==", operand, 0.into()).and_then(|truth| self.combine("&", truth, 1.into())),
                    _ => Ok(operand),
                }
            }
            Some(b'\'') => {
                cursor.advance(1);
                let character = cursor.character().ok_or("expected a character after `''")?;
                cursor.rest = cursor.rest.strip_prefix(b"'").unwrap_or(cursor.rest);
                Ok(i64::from(character).into())
            }
            _ if let Some(register) = self.register(cursor) => self.compare_register(register, cursor),
            _ => {
                let name = self.name(cursor).map_err(|_| cursor.expected("an expression"))?;
                let value = match self.aliases.formulas.get(name) {
                    Some(formula) => self.work_out(formula, depth)?,
                    None => self.value_of(name),
                };
                self.with_operator(value, cursor)
            }
        }
    }

    #[inline]
    fn number(&mut self, word: &[u8]) -> Result<Expression> {
        if let Some(value) = parse_integer(word) {
            return u64::try_from(value)
                .map(|value| (value as i64).into())
                .map_err(|_| "the number is too large".into());
        }
        let label = word.split_last().filter(|(direction, _)| matches!(direction, b'b' | b'f'));
        let label = label.and_then(|(direction, digits)| Some((parse_integer(digits)? as u64, *direction == b'f')));
        let (number, is_forward) = label.ok_or_else(|| format!("bad number `{}'", lossy(word)))?;
        Ok(self.symbols.numbered(number, is_forward)?.into())
    }

    #[inline]
    fn value_of(&mut self, name: &'a [u8]) -> Expression {
        if name == b"." {
            return self.here();
        }
        let symbol = self.symbols.named(name);
        self.symbols[symbol].is_referenced = true;
        match self.symbols[symbol].state {
            State::Equated { value, .. } if value.base == Base::None => value,
            _ => symbol.into(),
        }
    }

    #[inline]
    fn with_operator(&mut self, value: Expression, cursor: &mut Cursor<'a>) -> Result<Expression> {
        if self.dialect.operators.is_empty() || cursor.rest.first() != Some(&b'@') {
            return Ok(value);
        }
        cursor.advance(1);
        let name = cursor.word();
        let operator =
            self.dialect.operators.iter().find(|operator| name.eq_ignore_ascii_case(operator.name.as_bytes()));
        Ok(Expression {
            operator: Some(operator.ok_or_else(|| format!("unknown relocation `@{}'", lossy(name)))?),
            ..value
        })
    }

    /// The two sides of a subtraction that could not be folded.
    pub fn as_difference(&self, expression: Expression) -> Option<(Expression, Expression)> {
        let Base::Operation(index) = expression.base else { return None };
        let Operation { infix, operands } = self.operations[index as usize];
        let [left, right] = operands.map(|(base, addend)| Expression { base, addend, operator: None });
        (infix.text == "-").then(|| (left.plus(expression.addend), right))
    }

    /// Applies the infix operator that is spelt `text`.
    pub fn combine(&mut self, text: &str, left: Expression, right: Expression) -> Result<Expression> {
        self.operate(infix_at(text.as_bytes()).expect("the operator exists"), left, right)
    }

    fn operate(&mut self, infix: &'static Infix, left: Expression, right: Expression) -> Result<Expression> {
        match (infix.text, left.base, right.base) {
            (_, Base::None, Base::None) => return infix.apply(left.addend, right.addend).map(Expression::from),
            ("+", Base::None, _) => return Ok(right.plus(left.addend)),
            ("+", _, Base::None) => return Ok(left.plus(right.addend)),
            ("-", _, Base::None) => return Ok(left.plus(right.addend.wrapping_neg())),
            ("-", Base::Symbol(end), Base::Symbol(start)) if let Some(distance) = self.known_distance(start, end) => {
                return Ok(distance.wrapping_add(left.addend).wrapping_sub(right.addend).into());
            }
            ("==" | "!=" | "<>", Base::Symbol(first), Base::Symbol(second))
                if let Some(distance) = self.known_distance(first, second).or((first == second).then_some(0)) =>
            {
                return infix.apply(left.addend, right.addend.wrapping_add(distance)).map(Expression::from);
            }
            _ => {}
        }
        self.operations.push(Operation { infix, operands: [(left.base, left.addend), (right.base, right.addend)] });
        Ok(Expression {
            base: Base::Operation(self.operations.len() as u32 - 1),
            addend: 0,
            operator: left.operator.or(right.operator),
        })
    }

    /// The distance between two labels, if nothing of open size lies between them.
    fn known_distance(&self, start: SymbolIndex, end: SymbolIndex) -> Option<i64> {
        let locate = |mut symbol: SymbolIndex| {
            let mut offset = 0_i64;
            for _ in 0..DEEPEST_EXPRESSION {
                match self.symbols[symbol].state {
                    State::Label(place) => return Some((place, offset.wrapping_add(place.offset.into()))),
                    State::Equated { value, .. } => {
                        (symbol, offset) = (value.symbol()?, offset.wrapping_add(value.addend))
                    }
                    _ => break,
                }
            }
            None
        };
        let ((start, from), (end, to)) = (locate(start)?, locate(end)?);
        ((start.chunk, start.fragments_before) == (end.chunk, end.fragments_before)).then(|| to.wrapping_sub(from))
    }
}
