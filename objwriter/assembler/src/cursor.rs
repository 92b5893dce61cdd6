//! Reads the tokens of one statement. Comments are gone already, and every method skips leading
//! blanks.

use std::borrow::Cow;

use crate::Result;

/// An error message quotes at most this much of a statement.
const MAX_QUOTED_BYTES: usize = 40;

pub fn lossy(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(text)
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | 0x80..);
        byte += 1;
    }
    table
};

/// The value of each hexadecimal digit. Other bytes have a value that no digit has.
const DIGIT_VALUES: [u8; 256] = {
    let mut table = [u8::MAX; 256];
    let mut byte = 0;
    while byte < 256 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

#[inline]
pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | 0x0c)
}

#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        while let [byte, rest @ ..] = self.rest
            && is_blank(*byte)
        {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    #[inline]
    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    #[inline]
    pub fn advance(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(count);
        self.rest = rest;
        taken
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.advance(is_next.into());
        is_next
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}'", char::from(byte))))
        }
    }

    #[cold]
    pub fn expected(&mut self, what: &str) -> String {
        match self.peek() {
            None => format!("expected {what} at the end of the statement"),
            Some(_) => format!(
                "expected {what} before `{}'",
                lossy(&self.rest[..self.rest.len().min(MAX_QUOTED_BYTES)]).trim_end()
            ),
        }
    }

    #[inline]
    pub fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        self.peek();
        self.advance(
            self.rest
                .iter()
                .position(|&byte| !accepts(byte))
                .unwrap_or(self.rest.len()),
        )
    }

    /// Takes letters, digits, `_`, `.` and `$`. The result may be empty.
    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        self.take_while(is_name_byte)
    }

    /// Takes the digits of a decimal or hexadecimal number of up to 32 bits, whatever follows them.
    /// It skips no blanks.
    #[inline(always)]
    pub(crate) fn small_number(&mut self) -> Option<u32> {
        let (radix, mut rest) = match self.rest {
            [b'0', b'x', digits @ ..] if digits.first().is_some_and(u8::is_ascii_hexdigit) => {
                (16, digits)
            }
            [b'0', b'0'..=b'9', ..] => return None,
            [b'0'..=b'9', ..] => (10, self.rest),
            _ => return None,
        };
        let mut value = 0_u32;
        while let [byte, after @ ..] = rest
            && let digit = u32::from(DIGIT_VALUES[usize::from(*byte)])
            && digit < radix
        {
            value = value.checked_mul(radix)?.checked_add(digit)?;
            rest = after;
        }
        self.rest = rest;
        Some(value)
    }

    /// A fast path: takes a small number if it is the whole expression, as most are.
    #[inline]
    pub(crate) fn plain_number(&mut self) -> Option<i64> {
        self.peek();
        let mut ahead = *self;
        let value = ahead.small_number()?;
        let is_whole = matches!(
            ahead.rest,
            [] | [b',' | b'(' | b']', ..] | [b' ', b'0'..=b'9' | b'a'..=b'z', ..]
        );
        is_whole.then(|| {
            *self = ahead;
            value.into()
        })
    }

    /// Like `plain_number`, but only if the operand ends with the number.
    #[inline]
    pub(crate) fn plain_number_alone(&mut self) -> Option<i64> {
        let mut ahead = *self;
        ahead
            .plain_number()
            .filter(|_| matches!(ahead.rest, [] | [b',', ..]))
            .inspect(|_| *self = ahead)
    }

    /// Takes the next word if it is `keyword`, in either case.
    pub fn eat_word(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let is_next = ahead.word().eq_ignore_ascii_case(keyword.as_bytes());
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// Takes everything up to the next comma, without the blanks around it.
    pub fn item(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte != b',').trim_ascii_end()
    }

    pub fn take_rest(&mut self) -> &'a [u8] {
        self.take_while(|_| true).trim_ascii_end()
    }

    /// Takes a string, and returns its contents with the escapes as written.
    pub fn quoted(&mut self) -> Result<&'a [u8]> {
        self.expect(b'"')?;
        let length = closing_quote(self.rest).ok_or("missing closing `\"'")?;
        Ok(&self.advance(length + 1)[..length])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let mut text = Cursor::new(self.quoted()?);
        if !text.rest.contains(&b'\\') {
            return Ok(text.rest.into());
        }
        Ok(std::iter::from_fn(|| text.character()).collect())
    }

    /// Takes `'c` or `'c'`, whose quote is next. It has fewer escapes than a string: `'\0'` is the
    /// digit.
    pub(crate) fn character_constant(&mut self) -> Option<u8> {
        let (character, rest) = match self.rest {
            [_, b'\\', b'b', rest @ ..] => (0x08, rest),
            [_, b'\\', b'f', rest @ ..] => (0x0c, rest),
            [_, b'\\', b'n', rest @ ..] => (b'\n', rest),
            [_, b'\\', b'r', rest @ ..] => (b'\r', rest),
            [_, b'\\', b't', rest @ ..] => (b'\t', rest),
            [_, b'\\', character, rest @ ..] | [_, character, rest @ ..] => (*character, rest),
            _ => return None,
        };
        self.rest = rest.strip_prefix(b"'").unwrap_or(rest);
        Some(character)
    }

    /// Takes the next byte, even if it is blank, or an escape.
    fn character(&mut self) -> Option<u8> {
        let (length, byte) = match *self.rest {
            [] => return None,
            [b'\\', b'0'..=b'9', ..] => self.escaped_number(1, 8, 3),
            [b'\\', b'x' | b'X', ..] => self.escaped_number(2, 16, usize::MAX),
            [b'\\', letter, ..] => {
                let control = b"btnvfr".iter().position(|&known| known == letter);
                (2, control.map_or(letter, |position| 8 + position as u8))
            }
            [byte, ..] => (1, byte),
        };
        self.advance(length);
        Some(byte)
    }

    /// The length and the value of a numeric escape. GNU as accepts 8 and 9 as octal digits.
    fn escaped_number(&self, start: usize, radix: u32, most: usize) -> (usize, u8) {
        let digits = self.rest[start..]
            .iter()
            .take(most)
            .map_while(|&byte| char::from(byte).to_digit(radix.max(10)));
        digits.fold((start, 0), |(length, value), digit| {
            (
                length + 1,
                value.wrapping_mul(radix as u8).wrapping_add(digit as u8),
            )
        })
    }
}

/// The position of the quote that ends a string whose opening quote came just before `text`.
pub(crate) fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut position = 0;
    loop {
        position += memchr::memchr3(b'"', b'\\', b'\n', text.get(position..)?)?;
        match text[position] {
            b'"' => return Some(position),
            b'\n' => return None,
            _ => position += 2,
        }
    }
}

/// Parses an integer literal in any base.
#[inline]
pub(crate) fn parse_integer(word: &[u8]) -> Option<u128> {
    let (radix, mut digits) = match word {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', ..] => (8, word),
        _ => (10, word),
    };
    while let [rest @ .., b'u' | b'U' | b'l' | b'L'] = digits {
        digits = rest;
    }
    let mut values = digits.iter().map(|&byte| char::from(byte).to_digit(radix));
    match digits.len() {
        0 => None,
        // So few digits cannot overflow 64 bits in any base.
        1..=15 => values
            .try_fold(0_u64, |value, digit| {
                Some(value * u64::from(radix) + u64::from(digit?))
            })
            .map(u128::from),
        _ => values.try_fold(0_u128, |value, digit| {
            value.checked_mul(radix.into())?.checked_add(digit?.into())
        }),
    }
}
