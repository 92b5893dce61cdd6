//! The operators: their spelling, their precedence, and their results on constants.

use crate::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Plus,
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    OrNot,
    Xor,
    And,
    Add,
    Subtract,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    LogicalAnd,
    LogicalOr,
}

/// The levels go from the loosest binding to the tightest. Unlike in C, bitwise operators bind more
/// tightly than sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Any,
    Or,
    And,
    Comparison,
    Sum,
    Bitwise,
    Product,
}

/// The operators that Intel syntax also spells as words.
const WORDS: [(&str, Infix); 12] = [
    ("and", Infix::And),
    ("or", Infix::Or),
    ("xor", Infix::Xor),
    ("shl", Infix::ShiftLeft),
    ("shr", Infix::ShiftRight),
    ("mod", Infix::Remainder),
    ("eq", Infix::Equal),
    ("ne", Infix::NotEqual),
    ("lt", Infix::Less),
    ("le", Infix::LessOrEqual),
    ("gt", Infix::Greater),
    ("ge", Infix::GreaterOrEqual),
];

impl Infix {
    /// Takes an operator, if one is next. Blanks may stand between its two characters.
    #[inline]
    pub(super) fn read(cursor: &mut Cursor, has_words: bool) -> Option<Self> {
        let first = match cursor.peek()? {
            b'+' => Self::Add,
            b'-' => Self::Subtract,
            b'*' => Self::Multiply,
            b'/' => Self::Divide,
            b'%' => Self::Remainder,
            b'^' => Self::Xor,
            b'|' => Self::Or,
            b'&' => Self::And,
            b'!' => Self::OrNot,
            b'<' => Self::Less,
            b'>' => Self::Greater,
            b'=' => Self::Equal,
            b'a'..=b'z' | b'A'..=b'Z' if has_words => return Self::read_word(cursor),
            _ => return None,
        };
        cursor.advance(1);
        let pair = match (first, cursor.peek()) {
            (Self::Or, Some(b'|')) => Self::LogicalOr,
            (Self::And, Some(b'&')) => Self::LogicalAnd,
            (Self::OrNot, Some(b'!')) => Self::Xor,
            (Self::OrNot, Some(b'=')) | (Self::Less, Some(b'>')) => Self::NotEqual,
            (Self::Less, Some(b'<')) => Self::ShiftLeft,
            (Self::Less, Some(b'=')) => Self::LessOrEqual,
            (Self::Greater, Some(b'>')) => Self::ShiftRight,
            (Self::Greater, Some(b'=')) => Self::GreaterOrEqual,
            (Self::Equal, Some(b'=')) => Self::Equal,
            (Self::Equal, _) => return None,
            _ => return Some(first),
        };
        cursor.advance(1);
        Some(pair)
    }

    fn read_word(cursor: &mut Cursor) -> Option<Self> {
        let word = cursor.word();
        WORDS
            .iter()
            .find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes()))
            .map(|&(_, infix)| infix)
    }

    #[inline]
    pub(super) fn precedence(self) -> Precedence {
        use Infix::*;
        match self {
            Multiply | Divide | Remainder | ShiftLeft | ShiftRight => Precedence::Product,
            Or | OrNot | Xor | And => Precedence::Bitwise,
            Add | Subtract => Precedence::Sum,
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => {
                Precedence::Comparison
            }
            LogicalAnd => Precedence::And,
            LogicalOr => Precedence::Or,
        }
    }

    pub(crate) fn is_comparison(self) -> bool {
        self.precedence() == Precedence::Comparison
    }

    pub(crate) fn divides_by_zero(self, right: i64) -> bool {
        matches!(self, Self::Divide | Self::Remainder) && right == 0
    }

    /// As in GNU as, a true comparison gives -1, a divisor of 0 counts as 1, and a shift by 64 or
    /// more gives 0.
    pub(crate) fn apply(self, left: i64, right: i64) -> i64 {
        let divisor = if right == 0 { 1 } else { right };
        let count = u32::try_from(right).unwrap_or(u32::MAX);
        match self {
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(divisor),
            Self::Remainder => left.wrapping_rem(divisor),
            Self::ShiftLeft => left.unbounded_shl(count),
            Self::ShiftRight => (left as u64).unbounded_shr(count) as i64,
            Self::Or => left | right,
            Self::OrNot => left | !right,
            Self::Xor => left ^ right,
            Self::And => left & right,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Equal => -i64::from(left == right),
            Self::NotEqual => -i64::from(left != right),
            Self::Less => -i64::from(left < right),
            Self::LessOrEqual => -i64::from(left <= right),
            Self::Greater => -i64::from(left > right),
            Self::GreaterOrEqual => -i64::from(left >= right),
            Self::LogicalAnd => i64::from(left != 0 && right != 0),
            Self::LogicalOr => i64::from(left != 0 || right != 0),
        }
    }
}
