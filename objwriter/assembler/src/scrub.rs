//! Drops the blanks that GNU as drops before it looks at a statement.
//!
//! Most blanks mean nothing, but these do: they separate the arguments of a macro, and they show
//! when an argument is put into a string or compared by `.ifc`. One blank stays after the mnemonic,
//! and one between two words. So `m 1 -2` has one argument where `-` is punctuation, and two on
//! x86-64, where `-` counts as part of a word. Character constants become decimal numbers on the
//! way.

use crate::cursor::{closing_quote, is_blank, is_name_byte};
use crate::{Assembler, Cursor, Dialect};

/// What the text so far ends with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum After {
    /// The start of the statement, or a label.
    Start,
    /// A part of the mnemonic, or of a label.
    Mnemonic,
    Punctuation,
    Word,
}

impl<'a> Assembler<'a> {
    /// In `name=value`, the first blank stays, like the one after a mnemonic. That matters only in
    /// `! !`, which would otherwise be read as `!!`. A prefix plus keeps the two apart.
    pub(crate) fn keep_first_blank(&self, value: &'a [u8]) -> &'a [u8] {
        let (before, after) =
            value.split_at(value.iter().position(|&byte| is_blank(byte)).unwrap_or(0));
        if before.ends_with(b"!") && after.trim_ascii_start().starts_with(b"!") {
            return self.arena.alloc_slice_copy(&[before, b"+", after].concat());
        }
        value
    }
}

/// Whether the start of a statement, given in two parts, holds nothing but labels.
#[inline]
pub fn has_only_labels(first: &[u8], second: &[u8], dialect: &Dialect) -> bool {
    match second.trim_ascii_end() {
        [] if first.is_empty() => true,
        [.., last] if *last != b':' => false,
        _ => {
            scrub(
                &[first, second].concat(),
                After::Start,
                dialect,
                &mut Vec::new(),
            ) == After::Start
        }
    }
}

/// Whether the start of a statement reaches into its operands.
pub fn has_operands(start: &[u8], dialect: &Dialect) -> bool {
    matches!(
        scrub(start, After::Start, dialect, &mut Vec::new()),
        After::Punctuation | After::Word
    )
}

/// Appends the scrubbed `text`, which is a statement or a part of one. Returns what it ends with.
pub fn scrub(text: &[u8], mut after: After, dialect: &Dialect, scrubbed: &mut Vec<u8>) -> After {
    let is_word_byte = |byte| is_name_byte(byte) || dialect.word_punctuation.contains(&byte);
    let mut cursor = Cursor::new(text);
    loop {
        let has_blank = cursor.rest.first().copied().is_some_and(is_blank);
        let Some(byte) = cursor.peek() else {
            return after;
        };
        match after {
            After::Mnemonic if has_blank && byte != b':' => {
                scrubbed.push(b' ');
                after = After::Punctuation;
            }
            After::Word if has_blank && (is_word_byte(byte) || b"\"'\\".contains(&byte)) => {
                scrubbed.push(b' ')
            }
            _ => {}
        }
        let length = if byte == b'"' {
            closing_quote(&cursor.rest[1..]).map_or(1, |length| length + 2)
        } else {
            1
        };
        if byte == b'\''
            && let Some(character) = cursor.character_constant()
        {
            scrubbed.extend(character.to_string().bytes());
        } else {
            scrubbed.extend_from_slice(cursor.advance(length));
        }
        after = match after {
            After::Start | After::Mnemonic if byte == b':' => After::Start,
            After::Start | After::Mnemonic => After::Mnemonic,
            _ if is_word_byte(byte) || byte == b'"' => After::Word,
            _ => After::Punctuation,
        };
    }
}
