//! A short cut for lines that hold a data directive and one small number, such as `.byte 0x8`.
//!
//! They are most of a compiler's output with debug information. Whatever is in the least unusual is
//! left to the main loop.

use rcc_objwriter::leb128;

use crate::{Assembler, Cursor};

#[derive(Clone, Copy)]
enum Encoding {
    Bytes(usize),
    Leb128,
}

/// Reads such a line, with its line feed.
#[inline]
fn number_line(text: &[u8]) -> Option<(Encoding, u32, &[u8])> {
    let after = |directive: &[u8], encoding| Some((encoding, text.strip_prefix(directive)?));
    let (encoding, operand) = after(b"\t.uleb128 ", Encoding::Leb128)
        .or_else(|| after(b"\t.byte\t", Encoding::Bytes(1)))
        .or_else(|| after(b"\t.long\t", Encoding::Bytes(4)))
        .or_else(|| after(b"\t.4byte\t", Encoding::Bytes(4)))
        .or_else(|| after(b"\t.value\t", Encoding::Bytes(2)))
        .or_else(|| after(b"\t.2byte\t", Encoding::Bytes(2)))?;
    let mut cursor = Cursor::new(operand);
    let value = cursor.small_number()?;
    let is_truncated =
        matches!(encoding, Encoding::Bytes(size) if u64::from(value) >> (8 * size) != 0);
    let rest = cursor.rest.strip_prefix(b"\n").filter(|_| !is_truncated)?;
    Some((encoding, value, rest))
}

impl Assembler<'_> {
    /// Carries out all such lines that come next.
    #[inline]
    pub(crate) fn number_lines(&mut self) {
        let mut text = self.source.unread();
        let mut next = number_line(text);
        if next.is_none() || self.is_skipping() || self.sections.is_absolute() {
            return;
        }
        // A macro may have the name of a directive.
        if !self.macros.is_empty() {
            return;
        }
        let bytes = self.data();
        let mut lines = 0;
        while let Some((encoding, value, rest)) = next {
            match encoding {
                Encoding::Leb128 => leb128::push_unsigned(bytes, value.into()),
                Encoding::Bytes(size) => {
                    let end = bytes.len() + size;
                    bytes.extend_from_slice(&value.to_le_bytes());
                    bytes.truncate(end);
                }
            }
            (text, next) = (rest, number_line(rest));
            lines += 1;
        }
        self.source.skip_to(text, lines);
    }
}
