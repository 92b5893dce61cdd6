//! Moves over text without understanding it, but never mistakes the inside of a string or comment
//! for syntax.

use memchr::{memchr, memchr2, memchr3, memmem, memrchr3};

use super::Cursor;
use crate::error::{Result, fail};

impl Cursor<'_> {
    /// Skips one token, or a whole group in brackets.
    pub fn skip_item(&mut self) -> Result {
        match self.peek() {
            b'(' => self.skip_parentheses(),
            b'[' => self.skip_long_group(b'[', b']'),
            b'{' => self.skip_long_group(b'{', b'}'),
            b'<' => self.skip_long_group(b'<', b'>'),
            _ => self.skip_token(),
        }
    }

    pub fn skip_token(&mut self) -> Result {
        match self.rest() {
            [] => return Err(self.expected("more text")),
            [b'"', ..] => return self.raw_string().map(drop),
            [b'/', b'*', ..] => fail!(self.position, "this comment is never closed"),
            [b'%' | b'@' | b'!' | b'$' | b'c', b'"', ..] => {
                self.position += 1;
                return self.raw_string().map(drop);
            }
            [b'%' | b'@' | b'!' | b'#' | b'^', ..] => {
                self.position += 1;
                self.word();
            }
            _ => self.advance(self.peek_word().len().max(1)),
        }
        Ok(())
    }

    /// Skips items until one of them would start with `,` or `close`.
    pub fn skip_list_item(&mut self, close: u8) -> Result {
        while self.peek() != b',' && self.peek() != close {
            self.skip_item()?;
        }
        Ok(())
    }

    pub fn skip_parentheses(&mut self) -> Result {
        if self.peek() != b'(' {
            return self.expect(b'(');
        }
        let mut position = self.position;
        let mut depth = 0usize;
        while let Some(&byte) = self.source.get(position) {
            position += 1;
            if byte > b')' && byte != b';' {
                continue;
            }
            match byte {
                b'(' => depth += 1,
                b')' if depth == 1 => {
                    self.advance(position - self.position);
                    return Ok(());
                }
                b')' => depth -= 1,
                b'"' => position = self.after(b'"', position),
                b';' => position = self.line_end(position),
                _ => {}
            }
        }
        fail!(self.position, "this `(` is never closed")
    }

    /// The position after the first `byte` from `start` on, or the end.
    fn after(&self, byte: u8, start: usize) -> usize {
        memchr(byte, &self.source[start..])
            .map_or(self.source.len(), |distance| start + distance + 1)
    }

    /// The end of the line. As in LLVM, a carriage return ends a comment too.
    fn line_end(&self, start: usize) -> usize {
        memchr2(b'\n', b'\r', &self.source[start..])
            .map_or(self.source.len(), |distance| start + distance)
    }

    /// Skips a group that may be very long, such as a function's body. It searches only for
    /// brackets and quotes, which are rare, and at each looks back to see whether it lies in a
    /// comment.
    fn skip_long_group(&mut self, open: u8, close: u8) -> Result {
        let mut position = self.position + 1;
        let mut depth = 1usize;
        while let Some(distance) = memchr3(open, close, b'"', &self.source[position..]) {
            let before = &self.source[position..][..distance];
            let byte = self.source[position + distance];
            position += distance + 1;
            if memrchr3(b';', b'\n', b'\r', before).is_some_and(|last| before[last] == b';') {
                position = self.line_end(position);
            } else if byte == b'"' {
                position = self.after(b'"', position);
            } else if byte == open {
                depth += 1;
            } else if depth > 1 {
                depth -= 1;
            } else {
                self.advance(position - self.position);
                return Ok(());
            }
        }
        fail!(self.position, "this `{}` is never closed", open as char)
    }
}

/// The offsets from `start` on at which `token` stands outside strings and comments.
pub fn occurrences(source: &[u8], start: usize, token: &str) -> impl Iterator<Item = usize> {
    let mut cursor = Cursor::new(source, start);
    memmem::find_iter(&source[start..], token).filter_map(move |distance| {
        let found = start + distance;
        if let Some(newline) = memchr::memrchr(b'\n', source.get(cursor.position..found)?) {
            cursor = Cursor::new(source, cursor.position + newline);
        }
        while cursor.position < found {
            if cursor.skip_token().is_err() {
                cursor.position = found + 1;
            }
        }
        (cursor.position == found && cursor.is_at_word(token)).then_some(found)
    })
}
