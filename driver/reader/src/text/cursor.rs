//! A cursor in the source text. It always rests on the first byte of a token, or at the end.

use std::borrow::Cow;
use std::fmt;

use wide::{i8x16, u8x16};

use crate::error::{Error, Result, error, fail};
use crate::module::stated_alignment;

/// The name of a value, type or block, without its sigil.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    /// The name's text, which is empty for a number.
    pub fn text(&self) -> &[u8] {
        if let Self::Text(text) = self {
            text
        } else {
            &[]
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => write!(out, "{}", text.escape_ascii()),
        }
    }
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'$' | b'_');
        byte += 1;
    }
    table
};

/// White space, the starts of comments, and the zero that stands for the end.
const MAY_START_SPACE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = matches!(byte, 0..=b' ' | b';' | b'/');
        byte += 1;
    }
    table
};

#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// So many bytes of a name are tested at once. A loop over them would mostly be mispredicted at its end.
const CHUNK: usize = 16;

/// How many name bytes a chunk starts with.
#[inline(always)]
fn name_length(chunk: &[u8; CHUNK]) -> usize {
    let bytes = u8x16::from_array(*chunk);
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    let is_letter = is_between(bytes | u8x16::splat(b'a' - b'A'), b'a', b'z');
    let is_in_name = is_letter
        | is_between(bytes, b'0', b'9')
        | is_between(bytes, b'-', b'.')
        | is(b'$')
        | is(b'_');
    is_in_name.to_bitmask().trailing_ones() as usize
}

/// Shifts the range to the least signed numbers, where one compare tests it.
#[inline(always)]
fn is_between(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    let shifted = (bytes + u8x16::splat(0x80 - first)).cast_signed();
    let limit = i8x16::splat(i8::MIN + (last - first + 1) as i8);
    shifted.simd_lt(limit).cast_unsigned()
}

/// Mangled names have hundreds of bytes.
#[inline(never)]
fn long_name_length(text: &[u8]) -> usize {
    let (chunks, rest) = text.as_chunks();
    for (chunk, start) in chunks.iter().zip((0..).step_by(CHUNK)) {
        if let length @ ..CHUNK = name_length(chunk) {
            return start + length;
        }
    }
    CHUNK * chunks.len() + rest.iter().take_while(|&&it| is_name_byte(it)).count()
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub source: &'a [u8],
    pub position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a [u8], position: usize) -> Self {
        let mut cursor = Self { source, position };
        cursor.advance(0);
        cursor
    }

    /// Returns 0 beyond the end of the source.
    #[inline(always)]
    pub fn byte_at(&self, position: usize) -> u8 {
        self.source.get(position).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte_at(self.position)
    }

    #[inline(always)]
    pub fn peek_at(&self, distance: usize) -> u8 {
        self.byte_at(self.position + distance)
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.source.get(self.position..).unwrap_or_default()
    }

    /// The bytes from `distance` ahead, unless the source ends among them. They need no further checks.
    #[inline(always)]
    pub fn window<const LENGTH: usize>(&self, distance: usize) -> Option<&'a [u8; LENGTH]> {
        self.ahead(distance, LENGTH)?.first_chunk()
    }

    #[inline(always)]
    fn ahead(&self, distance: usize, length: usize) -> Option<&'a [u8]> {
        // A source is smaller than 4 GiB. Saying so spares a check for overflow.
        let start = self.position as u32 as usize + distance;
        self.source.get(start..start + length)
    }

    pub fn is_at_end(&self) -> bool {
        self.position >= self.source.len()
    }

    /// Moves past `length` bytes and the space after them.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.position += length;
        let is_token = |byte: u8| !MAY_START_SPACE[usize::from(byte)];
        match self.window(0) {
            Some(&[b' ', next]) if is_token(next) => self.position += 1,
            Some(&[next, _]) if is_token(next) => {}
            _ => self.skip_space(),
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        // The usual cases are the indentation of an instruction, and that of a debug record.
        match self.window(0) {
            Some([b'\n', b' ', b' ', b'%' | b'a'..=b'z', _, _]) => self.position += 3,
            Some(b"\n    #") => self.position += 5,
            _ => self.skip_any_space(),
        }
    }

    #[inline(never)]
    fn skip_any_space(&mut self) {
        let mut rest = self.rest();
        loop {
            rest = match rest {
                // LLVM writes up to fifty spaces before the comment beside a label.
                _ if let Some(rest) = rest.strip_prefix(b"        ") => rest,
                [b' ' | b'\n' | b'\t' | b'\r', rest @ ..] => rest,
                [b';', rest @ ..] => {
                    &rest[memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())..]
                }
                [b'/', b'*', rest @ ..] if let Some(end) = memchr::memmem::find(rest, b"*/") => {
                    &rest[end + 2..]
                }
                _ => break,
            };
        }
        self.position = self.source.len() - rest.len();
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let matches = self.peek() == byte;
        if matches {
            self.advance(1);
        }
        matches
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result {
        if self.eat(byte) {
            Ok(())
        } else {
            Err(self.expected_byte(byte))
        }
    }

    /// Whether a list that ends in `close` has another item. Takes the comma, or the end.
    #[inline(always)]
    pub fn has_item(&mut self, close: u8, is_first: bool) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected_comma(close))
        }
    }

    /// The run of name bytes that starts here; it may be empty.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        let length = match rest.first_chunk().map(name_length) {
            Some(length @ ..CHUNK) => length,
            _ => long_name_length(rest),
        };
        &rest[..length]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn is_at_word(&self, word: &str) -> bool {
        match self.ahead(0, word.len() + 1) {
            Some([start @ .., next]) => start == word.as_bytes() && !is_name_byte(*next),
            _ => self.ends_with(word),
        }
    }

    #[cold]
    fn ends_with(self, word: &str) -> bool {
        self.rest() == word.as_bytes()
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let matches = self.is_at_word(word);
        if matches {
            self.advance(word.len());
        }
        matches
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result {
        if self.eat_word(word) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{word}`")))
        }
    }

    /// Takes the next word if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    /// Returns the value and the length of the number `distance` bytes ahead, if it has at most 18
    /// digits and is not part of a longer word.
    #[inline(always)]
    pub fn small_number(&self, distance: usize) -> Option<(u64, usize)> {
        let Some(window) = self.window::<8>(distance) else {
            return self.any_number(distance);
        };
        let mut value = 0;
        for (length, &byte) in window.iter().enumerate() {
            if !byte.is_ascii_digit() {
                return (length > 0 && !is_name_byte(byte)).then_some((value, length));
            }
            value = 10 * value + u64::from(byte - b'0');
        }
        self.any_number(distance)
    }

    /// The same for a long number, and near the end of the source.
    #[cold]
    fn any_number(self, distance: usize) -> Option<(u64, usize)> {
        let rest = self.rest().get(distance..)?;
        let digits = || rest.iter().take(19).take_while(|it| it.is_ascii_digit());
        let length = digits().count();
        let append = |value, digit: &u8| 10 * value + u64::from(digit - b'0');
        ((1..=18).contains(&length) && !is_name_byte(self.peek_at(distance + length)))
            .then(|| (digits().fold(0, append), length))
    }

    #[inline]
    pub fn unsigned(&mut self) -> Result<u64> {
        let Some((value, length)) = self.small_number(0) else {
            return Err(self.expected("a number below 10^18"));
        };
        self.advance(length);
        Ok(value)
    }

    /// Takes a number that directly follows `sigil`, as in `!12`.
    #[inline]
    pub fn numbered(&mut self, sigil: u8) -> Option<u32> {
        let (value, length) = self.small_number(1).filter(|_| self.peek() == sigil)?;
        u32::try_from(value)
            .ok()
            .inspect(|_| self.advance(1 + length))
    }

    /// Takes the operand of `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<u32> {
        let start = self.position;
        stated_alignment(self.unsigned()?, start)
    }

    /// Takes a string, and returns the text between its quotes with the escapes still in it.
    pub fn raw_string(&mut self) -> Result<&'a [u8]> {
        let [b'"', rest @ ..] = self.rest() else {
            return Err(self.expected("a string"));
        };
        let Some(length) = memchr::memchr(b'"', rest) else {
            fail!(self.position, "this string is never closed")
        };
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.raw_string().map(unescape)
    }

    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.string()?).into_owned())
    }

    /// Takes a name with its sigil, such as `%x` or `@0`.
    #[inline(always)]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected_name(sigil));
        }
        self.position += 1;
        self.bare_name()
    }

    #[inline(always)]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        match self.small_number(0) {
            Some((number, length)) if number < u32::MAX.into() => {
                self.advance(length);
                Ok(Name::Number(number as u32))
            }
            _ => self.text_name(),
        }
    }

    fn text_name(&mut self) -> Result<Name<'a>> {
        let start = self.position;
        let text = if self.peek() == b'"' {
            self.string()?
        } else {
            Cow::Borrowed(self.word())
        };
        if text.is_empty() || self.byte_at(start) == b'"' && text.contains(&0) {
            fail!(start, "a name must not be empty or hold a zero byte");
        }
        Ok(Name::Text(text))
    }

    #[cold]
    fn expected_name(&self, sigil: u8) -> Box<Error> {
        self.expected(&format!("a name that starts with `{}`", sigil as char))
    }

    #[cold]
    fn expected_comma(&self, close: u8) -> Box<Error> {
        self.expected(&format!("`,` or `{}`", close as char))
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Box<Error> {
        self.expected(&format!("`{}`", byte as char))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Error> {
        if self.is_at_end() {
            return error(
                self.source.len(),
                format_args!("expected {what}, found the end of the file"),
            );
        }
        let length = 1 + self.rest()[1..]
            .iter()
            .take(40)
            .take_while(|&&byte| is_name_byte(byte))
            .count();
        error(
            self.position,
            format_args!(
                "expected {what}, found `{}`",
                self.rest()[..length].escape_ascii()
            ),
        )
    }
}

pub fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}

fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return Cow::Borrowed(raw);
    }
    let mut bytes = Vec::with_capacity(raw.len());
    unescape_into(raw, &mut bytes);
    Cow::Owned(bytes)
}

pub fn unescape_into(mut raw: &[u8], bytes: &mut Vec<u8>) {
    if !raw.contains(&b'\\') {
        return bytes.extend_from_slice(raw);
    }
    loop {
        let (byte, rest) = match raw {
            [] => return,
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..]
                if let (Some(high), Some(low)) = (hex_digit(*high), hex_digit(*low)) =>
            {
                (high << 4 | low, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        raw = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_words_of_every_length_end_where_they_should() {
        const DIGITS: &str = "90817263544536271809";
        for (length, after) in
            (0..DIGITS.len()).flat_map(|it| (0..=255).map(move |byte| (it, byte)))
        {
            for padding in ["", "9999999999999999"] {
                let text = [&DIGITS.as_bytes()[..length], &[after], padding.as_bytes()].concat();
                let cursor = Cursor {
                    source: &text,
                    position: 0,
                };
                if is_name_byte(after) {
                    assert_eq!(cursor.peek_word(), text);
                    assert!(after.is_ascii_digit() || cursor.small_number(0).is_none());
                } else {
                    let number = DIGITS[..length].parse().ok().filter(|_| length <= 18);
                    assert_eq!(cursor.small_number(0), number.map(|it| (it, length)));
                    assert_eq!(cursor.peek_word().len(), length);
                }
            }
        }
    }

    #[test]
    fn chunks_and_the_table_agree_on_each_byte() {
        for byte in 0..=u8::MAX {
            let mut chunk = [b'x'; CHUNK];
            chunk[5] = byte;
            let expected = if is_name_byte(byte) { CHUNK } else { 5 };
            assert_eq!(name_length(&chunk), expected, "{byte}");
        }
    }
}
