//! Reads the arguments of a macro, and puts them into its body. All text here has been through
//! `scrub`.

use bumpalo::Bump;

use crate::cursor::is_name_byte;
use crate::scrub::{After, scrub};
use crate::{Assembler, Cursor, Result};

impl<'a> Assembler<'a> {
    /// Takes the rest of the statement, whose mnemonic has just been read, and gives it back
    /// scrubbed.
    pub(crate) fn scrub_operands(&self, cursor: &mut Cursor<'a>) -> Cursor<'a> {
        let mut scrubbed = Vec::with_capacity(cursor.rest.len());
        scrub(
            std::mem::take(&mut cursor.rest),
            After::Mnemonic,
            self.dialect,
            &mut scrubbed,
        );
        Cursor::new(self.arena.alloc_slice_copy(&scrubbed))
    }

    /// Reads one argument. After `.altmacro` it may also be `%expression` or `<text>`, and a string
    /// keeps its quotes.
    pub(crate) fn argument(&mut self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        let is_alternate = self.macros.is_alternate;
        let text = match cursor.peek() {
            Some(b'%') if is_alternate => {
                cursor.advance(1);
                self.constant(cursor)?.to_string().into_bytes()
            }
            Some(b'"') if is_alternate => [&b"\""[..], &delimited(cursor, true)?, b"\""].concat(),
            Some(b'"') => delimited(cursor, false)?,
            Some(b'<') if is_alternate => delimited(cursor, true)?,
            _ => return Ok(plain_argument(cursor, is_alternate)),
        };
        Ok(self.arena.alloc_slice_copy(&text))
    }
}

/// Takes the text up to a comma or a blank outside strings. Brackets protect blanks, but not
/// commas.
fn plain_argument<'a>(cursor: &mut Cursor<'a>, is_alternate: bool) -> &'a [u8] {
    let mut closers = Vec::new();
    let mut is_in_string = false;
    let ends = |&byte: &u8| {
        match byte {
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b',' => return true,
            b'<' => return is_alternate,
            b' ' | b'\t' => return closers.is_empty(),
            b'(' => closers.push(b')'),
            b'[' => closers.push(b']'),
            _ => drop(closers.pop_if(|closer| *closer == byte)),
        }
        false
    };
    cursor.advance(
        cursor
            .rest
            .iter()
            .position(ends)
            .unwrap_or(cursor.rest.len()),
    )
}

/// Takes the contents of any number of adjacent strings. In an alternate macro, `<text>` counts as
/// a string.
fn delimited(cursor: &mut Cursor, is_alternate: bool) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        cursor.rest = match cursor.rest {
            [b'"', rest @ ..] => {
                in_quotes(rest, is_alternate, &mut text).ok_or("missing closing `\"'")?
            }
            [b'<', rest @ ..] if is_alternate => {
                in_angle_brackets(rest, &mut text).ok_or("missing closing `>'")?
            }
            _ => return Ok(text),
        };
    }
}

/// Appends the rest of a string, in which two quotes stand for one. Returns what follows it.
fn in_quotes<'a>(mut rest: &'a [u8], is_alternate: bool, text: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        let (skipped, kept) = match rest {
            [] => return None,
            [b'\\', b'"' | b'\\', ..] => (0, 2),
            [b'"', b'"', ..] => (1, 1),
            [b'!', _, ..] if is_alternate => (1, 1),
            [b'"', after @ ..] => return Some(after),
            _ => (0, 1),
        };
        text.extend_from_slice(&rest[skipped..][..kept]);
        rest = &rest[skipped + kept..];
    }
}

/// Appends the text up to the matching `>`, in which `!` takes the next byte as it is. Returns what
/// follows it.
fn in_angle_brackets<'a>(rest: &'a [u8], text: &mut Vec<u8>) -> Option<&'a [u8]> {
    let mut bytes = rest.iter();
    let mut depth = 1;
    loop {
        let byte = *bytes.next()?;
        depth += i32::from(byte == b'<') - i32::from(byte == b'>');
        if depth == 0 {
            return Some(bytes.as_slice());
        }
        text.push(if byte == b'!' { *bytes.next()? } else { byte });
    }
}

/// One expansion of the body of a macro, an `.irp` or an `.irpc`.
pub struct Substitution<'a, 'b> {
    /// Each parameter, and its value.
    pub bindings: Vec<(&'b [u8], &'b [u8])>,
    /// The value of `\@`.
    pub serial: u32,
    pub is_alternate: bool,
    /// In an alternate macro: where the names that `LOCAL` makes are kept, and how many it has
    /// made.
    pub locals: Option<(&'a Bump, &'b mut u32)>,
}

impl<'a: 'b, 'b> Substitution<'a, 'b> {
    /// Appends `body`, with each `\name` or `&name` replaced by its value. An alternate macro needs
    /// neither mark.
    pub fn expand(&mut self, mut body: &'b [u8], text: &mut Vec<u8>) {
        let mut is_in_string = false;
        loop {
            let is_special =
                |byte| b"\\&\"".contains(&byte) || self.is_alternate && starts_name(byte);
            let (plain, rest) = body.split_at(
                body.iter()
                    .position(|&byte| is_special(byte))
                    .unwrap_or(body.len()),
            );
            text.extend_from_slice(plain);
            body = match rest {
                [] => return,
                [b'"', after @ ..] => {
                    is_in_string = !is_in_string;
                    text.push(b'"');
                    after
                }
                [b'\\', b'(', after @ ..] => {
                    let length = memchr::memchr(b')', after).unwrap_or(after.len());
                    text.extend_from_slice(&after[..length]);
                    after.get(length + 1..).unwrap_or_default()
                }
                [b'\\', b'@', after @ ..] => {
                    text.extend(self.serial.to_string().bytes());
                    after
                }
                [b'\\', b'&', after @ ..] => {
                    text.extend(b"\\&");
                    after
                }
                [b'\\' | b'&', ..] => self.replace(rest, 1, text),
                _ if !is_in_string && let Some(after) = self.bind_locals(rest) => after,
                _ => self.replace(rest, 0, text),
            };
        }
    }

    /// Appends the value of the name that follows a mark of `mark_length` bytes. A name that is no
    /// parameter is appended as it is, with its mark. Returns what follows.
    fn replace(&self, source: &'b [u8], mark_length: usize, text: &mut Vec<u8>) -> &'b [u8] {
        let (mark, rest) = source.split_at(mark_length);
        let (name, mut after) = split_name(rest);
        let mut has_ampersand = false;
        for terminator in [
            self.is_alternate.then_some(b'&'),
            Some(if mark == b"&" { b'&' } else { b'\'' }),
        ] {
            if after.first().is_some_and(|&next| Some(next) == terminator) {
                has_ampersand = after[0] == b'&';
                after = &after[1..];
            }
        }
        match self.bindings.iter().find(|(known, _)| *known == name) {
            Some((_, value)) => text.extend_from_slice(value),
            None => {
                text.extend(mark.iter().chain(name));
                text.extend((mark == b"&" && has_ampersand).then_some(b'&'));
            }
        }
        after
    }

    /// If `source` starts with `LOCAL`, gives a new name to each that it lists, and returns what
    /// follows the list.
    fn bind_locals(&mut self, source: &'b [u8]) -> Option<&'b [u8]> {
        let (arena, count) = self.locals.as_mut()?;
        let (keyword, rest) = split_name(source);
        if !keyword.eq_ignore_ascii_case(b"local") || !rest.starts_with(b" ") {
            return None;
        }
        let (list, after) = rest.split_at(memchr::memchr2(b'\n', b';', rest).unwrap_or(rest.len()));
        for name in list
            .split(|&byte| !is_name_byte(byte))
            .filter(|name| !name.is_empty())
        {
            **count += 1;
            self.bindings
                .push((name, arena.alloc_str(&format!(".LL{count:04x}")).as_bytes()));
        }
        Some(after)
    }
}

fn starts_name(byte: u8) -> bool {
    is_name_byte(byte) && !byte.is_ascii_digit()
}

/// The name at the start of `text`, which may be empty, and the rest.
fn split_name(text: &[u8]) -> (&[u8], &[u8]) {
    let has_name = text.first().copied().is_some_and(starts_name);
    text.split_at(
        text.iter()
            .position(|&byte| !has_name || !is_name_byte(byte))
            .unwrap_or(text.len()),
    )
}
