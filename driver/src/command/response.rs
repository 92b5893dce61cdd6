//! Response files (`@FILE`), as LLVM's and GNU's tools read them.
//!
//! They are no shell scripts: `#` is an ordinary character, and a backslash works within either
//! kind of quotes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// This limit stops response files that include each other.
const MAX_FILES: usize = 256;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The file that a word names, if it starts with `@`.
pub fn path_in(word: &OsStr) -> Option<&Path> {
    word.as_bytes()
        .strip_prefix(b"@")
        .map(|path| OsStr::from_bytes(path).as_ref())
}

/// Replaces each `@FILE` by its words. A file that cannot be read is an error.
pub fn expand(words: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, String> {
    expand_where(words, |_| true)
}

/// Like `expand`, for another program's arguments. A word such as `@origin` stays, and a pipe keeps
/// its contents for that program.
pub fn expand_regular_files(words: &[OsString]) -> Result<Vec<OsString>, String> {
    expand_where(words.iter().cloned(), Path::is_file)
}

fn expand_where(
    words: impl Iterator<Item = OsString>,
    is_read: fn(&Path) -> bool,
) -> Result<Vec<OsString>, String> {
    let mut pending: Vec<OsString> = words.collect();
    pending.reverse();
    let mut expanded = Vec::new();
    let mut file_count = 0;
    while let Some(word) = pending.pop() {
        let Some(path) = path_in(&word).filter(|path| is_read(path)) else {
            expanded.push(word);
            continue;
        };
        file_count += 1;
        if file_count > MAX_FILES {
            return Err(format!("too many response files at '{}'", path.display()));
        }
        let text = std::fs::read(path)
            .map_err(|error| format!("cannot read '{}': {error}", path.display()))?;
        let words = split(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text));
        pending.extend(words.into_iter().rev());
    }
    Ok(expanded)
}

pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut open_quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if open_quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.push(bytes.next().unwrap_or(byte)),
            b'"' | b'\'' if open_quote.is_none() => open_quote = Some(byte),
            _ if open_quote == Some(byte) => open_quote = None,
            _ => word.push(byte),
        }
    }
    words
        .into_iter()
        .chain(word)
        .map(OsString::from_vec)
        .collect()
}

/// The text that `split` turns into `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_llvm_splits_them() {
        let words = split(b"-o #x.o\r\n\"a\\ b\" 'c\\'d' e\\\\f \"\" 'open");
        assert_eq!(words, ["-o", "#x.o", "a b", "c'd", "e\\f", "", "open"]);
        assert_eq!(split(&join(&words)), words);
    }
}
