//! Reading the arguments of a macro, and putting them into its body.

use crate::cursor::is_name_byte;
use crate::{Assembler, Cursor, Result};

impl<'a> Assembler<'a> {
    /// One argument. After `.altmacro`, it may also be `%expression` or `<text>`, and a string keeps its quotes.
    pub(crate) fn argument(&mut self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        match (cursor.peek(), cursor.rest, self.macros.is_alternate) {
            (Some(b'"'), _, false) => cursor.quoted(),
            (Some(b'"'), text, true) => cursor.quoted().map(|inside| &text[..inside.len() + 2]),
            (Some(b'%'), _, true) => {
                cursor.advance(1);
                let value = self.constant(cursor)?;
                Ok(self.arena.alloc_slice_copy(value.to_string().as_bytes()))
            }
            (Some(b'<'), _, true) => Ok(self.arena.alloc_slice_copy(&bracketed(cursor).ok_or("missing closing `>'")?)),
            _ => Ok(plain_argument(cursor)),
        }
    }
}

/// Text up to any comma, or to a blank that no operator or bracket spans.
fn plain_argument<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let joins = |byte: Option<&u8>| byte.is_some_and(|byte| b"+*/|&^<>=".contains(byte));
    let (text, mut depth) = (cursor.rest, 0);
    let ends = |&position: &usize| {
        if position > 0 && text[position - 1] == b'\'' && text.get(position + 1) == Some(&b'\'') {
            return false;
        }
        depth += i32::from(b"([".contains(&text[position])) - i32::from(b")]".contains(&text[position]));
        let is_joined = || {
            let (before, after) = (text[..position].trim_ascii_end(), text[position..].trim_ascii_start());
            joins(before.last()) || joins(after.first()) || before.ends_with(b"-") || after.starts_with(b"- ")
        };
        text[position] == b',' || depth <= 0 && text[position].is_ascii_whitespace() && !is_joined()
    };
    cursor.advance((0..text.len()).find(ends).unwrap_or(text.len()))
}

/// What stands between `<` and its `>`, where `!` takes the next byte as it is.
fn bracketed(cursor: &mut Cursor) -> Option<Vec<u8>> {
    let (mut bytes, mut text, mut depth) = (cursor.rest[1..].iter(), Vec::new(), 1);
    loop {
        let byte = *bytes.next()?;
        depth += i32::from(byte == b'<') - i32::from(byte == b'>');
        if depth == 0 {
            cursor.rest = bytes.as_slice();
            return Some(text);
        }
        text.push(if byte == b'!' { *bytes.next()? } else { byte });
    }
}

/// Appends `body`, with each `\name` replaced by its value. An alternate macro needs no backslash, and `&` ends a name.
pub fn substitute(mut body: &[u8], bindings: &[(&[u8], &[u8])], serial: u32, is_alternate: bool, text: &mut Vec<u8>) {
    while let Some(start) = body.iter().position(|&byte| byte == b'\\' || is_alternate && is_name_byte(byte)) {
        text.extend_from_slice(&body[..start]);
        let (mark, rest) = body[start..].split_at(usize::from(body[start] == b'\\'));
        let (name, after) = rest.split_at(rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len()));
        body = match (rest, bindings.iter().find(|(known, _)| *known == name)) {
            (_, Some((_, value))) => {
                text.pop_if(|last| mark.is_empty() && *last == b'&');
                text.extend_from_slice(value);
                after.strip_prefix(b"&").filter(|_| mark.is_empty()).unwrap_or(after)
            }
            ([b'@', rest @ ..], _) => {
                text.extend(serial.to_string().bytes());
                rest
            }
            ([b'(', b')', rest @ ..], _) => rest,
            _ => {
                text.extend(mark.iter().chain(name));
                after
            }
        };
    }
    text.extend_from_slice(body);
}
