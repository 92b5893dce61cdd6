//! Indexes a long module in chunks, which threads can share and which fit the processor's cache.
//!
//! Only a scan from the start can tell where an entity begins. So each cut is a guess: a line that looks
//! like the start of one. A chunk is scanned as if the source ended with it, which fails if the cut lies
//! in brackets, in a string or in a comment. If none fails, all cuts were right. Otherwise one scan takes
//! the whole source and finds the true error, so no byte is scanned more than twice.

use std::ops::Range;

use memchr::memchr_iter;

use super::Cursor;
use super::index::{Index, starts_entity};
use crate::error::Result;
use crate::{Crew, Task};

const CHUNK_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn index<'a>(source: &'a [u8], crew: Crew) -> Result<Vec<Index<'a>>> {
    let start = source.len() - source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source).len();
    index_in_chunks(source, start, CHUNK_BYTES, crew)
        .map_or_else(|| Ok(vec![Index::scan(source, start)?]), Ok)
}

fn index_in_chunks<'a>(
    source: &'a [u8],
    start: usize,
    size: usize,
    crew: Crew,
) -> Option<Vec<Index<'a>>> {
    let mut chunks = Vec::from_iter(cut(source, start, size).map(|range| (range, None)));
    let tasks = chunks.iter_mut().map(|(range, index)| {
        Box::new(|| *index = Index::scan(&source[..range.end], range.start).ok()) as Task
    });
    crew(tasks.collect());
    chunks.into_iter().map(|(_, index)| index).collect()
}

/// Each range but the last has more than `size` bytes.
fn cut(source: &[u8], mut start: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let least = (start < source.len()).then_some(source.len().min(start + size))?;
        let mut lines = memchr_iter(b'\n', &source[least..]).map(|end| least + end + 1);
        let end = lines.find(|&line| looks_like_entity(source, line));
        let end = end.unwrap_or(source.len());
        Some(std::mem::replace(&mut start, end)..end)
    })
}

/// Instructions may start with `%`, and labels may be any word.
fn looks_like_entity(source: &[u8], position: usize) -> bool {
    /// A test that could run on to the end of the source must not be repeated for each line.
    const LOOKAHEAD: usize = 1 << 10;
    let cursor = Cursor {
        source: &source[..source.len().min(position + LOOKAHEAD)],
        position,
    };
    match cursor.peek() {
        b'!' | b'@' | b'$' => starts_entity(&cursor),
        _ => cursor.rest().starts_with(b"define ") || cursor.rest().starts_with(b"declare "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ALONE;

    const ENTITIES: &str = "@a = global ptr\n@b\n@b = global i8 0\n!0 = !{}\n!1 = !{!0}\n\
        define void @f() {\nret void\n}\ndeclare void @g()\n@c = global i8 0\n";

    fn starts(chunks: &[Index]) -> Vec<usize> {
        let globals = chunks.iter().flat_map(|it| &it.globals).map(|it| it.start);
        let nodes = chunks.iter().flat_map(|it| &it.nodes);
        globals.chain(nodes.map(|it| it.start as usize)).collect()
    }

    #[test]
    fn chunks_hold_what_one_scan_finds() {
        let source = ENTITIES.as_bytes();
        let chunks = index_in_chunks(source, 0, 1, ALONE).unwrap();
        assert_eq!(chunks.len(), 7);
        assert_eq!(starts(&chunks), starts(&[Index::scan(source, 0).unwrap()]));
    }

    #[test]
    fn a_wrong_cut_is_noticed() {
        let traps = [
            "@s = global [9 x i8] c\"\n@t = 12\n\"\n",
            "@s = global i8 0 /*\n@t = global i8 0\n*/\n",
            "/*\n@t = global i8 0\n*/\n",
            "declare void @h() /*\ndefine void @t()\n*/\n",
            "define void @h() {\ndefine :\nret void\n}\n",
        ];
        for trap in traps {
            let source = [ENTITIES, trap, "@z = global i8 0"].concat();
            assert!(Index::scan(source.as_bytes(), 0).is_ok(), "{trap}");
            assert!(
                index_in_chunks(source.as_bytes(), 0, 1, ALONE).is_none(),
                "{trap}"
            );
        }
    }
}
