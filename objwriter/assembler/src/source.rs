//! The stack of files and expansions that are being read. It cuts them into statements, and removes
//! comments.

use bumpalo::Bump;

use crate::cursor::{closing_quote, parse_integer};
use crate::scrub::{has_only_labels, has_operands};
use crate::{Cursor, Dialect, Result};

/// How deeply macros, repetitions and includes may nest.
pub const MAX_NESTING: usize = 100;
/// How much text all expansions and includes together may give.
const MAX_EXPANDED_BYTES: u64 = if cfg!(fuzzing) { 1 << 20 } else { 1 << 28 };

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    file: u32,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum InputKind {
    File,
    /// The expansion of a macro or of a repetition.
    Expansion,
}

struct Input<'a> {
    text: &'a [u8],
    position: usize,
    kind: InputKind,
    /// The origin of the text at `position`. An expansion keeps the origin of the statement that
    /// made it.
    origin: Origin,
    repeats_left: u64,
    /// How many bytes and lines of a file the listing has taken.
    listed: (usize, u32),
}

pub struct Source<'a> {
    arena: &'a Bump,
    dialect: &'static Dialect,
    stack: Vec<Input<'a>>,
    file_names: Vec<&'a [u8]>,
    /// The origin of the latest statement.
    origin: Origin,
    expanded_bytes: u64,
}

/// The bytes that may end a statement, or hide its end.
const SPECIAL_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'\n' | b';' | b'#' | b'/' | b'"' | b'\'');
        byte += 1;
    }
    table
};

#[inline]
fn is_special(&byte: &u8) -> bool {
    SPECIAL_BYTES[usize::from(byte)]
}

/// Whether `text` is several lines to an editor but one to GNU as, so that its first comment would
/// swallow the rest.
fn has_lone_carriage_returns(text: &[u8]) -> bool {
    let text = text.trim_ascii_end();
    memchr::memchr(b'\n', text).is_none() && text.contains(&b'\r')
}

impl<'a> Source<'a> {
    pub fn new(arena: &'a Bump, dialect: &'static Dialect) -> Self {
        Self {
            arena,
            dialect,
            stack: Default::default(),
            file_names: Default::default(),
            origin: Default::default(),
            expanded_bytes: Default::default(),
        }
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    pub fn file_name(&self, origin: Origin) -> &'a [u8] {
        self.file_names
            .get(origin.file as usize)
            .copied()
            .unwrap_or_default()
    }

    /// The semicolon or the line feed that ended the latest statement.
    pub fn separator(&self) -> u8 {
        let last = self
            .stack
            .last()
            .and_then(|input| input.text.get(input.position.checked_sub(1)?));
        last.copied().unwrap_or(b'\n')
    }

    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    pub fn expansion_depth(&self) -> usize {
        let inputs = self.stack.iter().rev();
        inputs
            .take_while(|it| it.kind == InputKind::Expansion)
            .count()
    }

    /// The next line of an open file that has been read, at least in part, and not yet listed. It
    /// comes with its true number, whatever line markers say.
    pub fn next_unlisted_line(&mut self) -> Option<(u32, &'a [u8])> {
        let is_behind = |input: &&mut Input| {
            input.kind == InputKind::File && input.listed.0 < input.position.min(input.text.len())
        };
        let input = self.stack.iter_mut().find(is_behind)?;
        let (start, count) = input.listed;
        let line = input.text[start..].split(|&byte| byte == b'\n').next()?;
        input.listed = (start + line.len() + 1, count + 1);
        Some((count + 1, line.strip_suffix(b"\r").unwrap_or(line)))
    }

    fn start_of(&mut self, name: &'a [u8], line: u32) -> Origin {
        self.file_names.push(name);
        Origin {
            file: self.file_names.len() as u32 - 1,
            line,
        }
    }

    pub fn push_file(&mut self, name: &'a [u8], text: &'a [u8]) -> Result<()> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let origin = self.start_of(name, 1);
        if has_lone_carriage_returns(text) {
            self.origin = origin;
            return Err(
                "lines end in a carriage return alone; they must end in a line feed".into(),
            );
        }
        self.push(Input {
            text,
            position: 0,
            kind: InputKind::File,
            origin,
            repeats_left: 0,
            listed: (0, 0),
        })
    }

    pub fn push_expansion(&mut self, text: &[u8], times: u64, origin: Origin) -> Result<()> {
        let (text, Some(repeats_left)) = (self.arena.alloc_slice_copy(text), times.checked_sub(1))
        else {
            return Ok(());
        };
        self.push(Input {
            text,
            position: 0,
            kind: InputKind::Expansion,
            origin,
            repeats_left,
            listed: (0, 0),
        })
    }

    fn push(&mut self, input: Input<'a>) -> Result<()> {
        if self.stack.len() > MAX_NESTING {
            return self.give_up(format!(
                "macros and includes are nested more than {MAX_NESTING} deep"
            ));
        }
        if !self.stack.is_empty() {
            self.charge(
                input.text.len() as u64,
                input.repeats_left.saturating_add(1),
            )?;
        }
        self.stack.push(input);
        Ok(())
    }

    /// Counts text that is about to be read `times` times against the limit.
    pub fn charge(&mut self, bytes: u64, times: u64) -> Result<()> {
        // Even an empty expansion takes time.
        const OVERHEAD: u64 = 16;
        let cost = (bytes + OVERHEAD).saturating_mul(times);
        self.expanded_bytes = self.expanded_bytes.saturating_add(cost);
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            return self.give_up(format!(
                "macros and includes expand to more than {} MiB",
                MAX_EXPANDED_BYTES >> 20
            ));
        }
        Ok(())
    }

    /// Ends all inputs but the outermost file. A runaway macro would otherwise hit the limit again
    /// and again.
    fn give_up(&mut self, problem: String) -> Result<()> {
        self.stack.truncate(1);
        Err(problem)
    }

    /// Leaves the innermost macro or repetition. Returns whether there is one.
    pub fn exit_expansion(&mut self) -> bool {
        let innermost = self
            .stack
            .iter()
            .rposition(|input| input.kind == InputKind::Expansion);
        innermost
            .inspect(|&position| self.stack.truncate(position))
            .is_some()
    }

    pub fn end(&mut self) {
        self.stack.clear();
    }

    /// The rest of the innermost input.
    #[inline]
    pub fn unread(&self) -> &'a [u8] {
        let rest = |input: &Input<'a>| input.text.get(input.position..);
        self.stack.last().and_then(rest).unwrap_or_default()
    }

    /// Leaves only `rest` of the innermost input unread, which is `lines` lines further on.
    #[inline]
    pub fn skip_to(&mut self, rest: &[u8], lines: u32) {
        let input = self.stack.last_mut().expect("an input is open");
        input.position = input.text.len() - rest.len();
        if input.kind == InputKind::File {
            input.origin.line = input.origin.line.wrapping_add(lines);
        }
    }

    #[inline]
    pub fn next_statement(&mut self) -> Option<&'a [u8]> {
        loop {
            let input = self.stack.last_mut()?;
            if input.position < input.text.len() {
                self.origin = input.origin;
                return Some(self.plain_line().unwrap_or_else(|| self.cut_statement()));
            }
            match input.repeats_left.checked_sub(1) {
                Some(fewer) => (input.position, input.repeats_left) = (0, fewer),
                None => drop(self.stack.pop()),
            }
        }
    }

    /// A fast path: takes a line that has no comment, quote or semicolon.
    #[inline]
    fn plain_line(&mut self) -> Option<&'a [u8]> {
        let text = self.unread();
        let (line, rest) = text.split_at(text.iter().position(is_special)?);
        self.skip_to(rest.strip_prefix(b"\n")?, 1);
        Some(line)
    }

    #[inline(never)]
    fn cut_statement(&mut self) -> &'a [u8] {
        let input = self.stack.last_mut().expect("an input is open");
        let text = &input.text[input.position..];
        // `earlier` is the text before the latest block comment, and `start` is where the text
        // after it begins.
        let mut earlier = Vec::new();
        let mut start = 0;
        let mut end = 0;
        let mut lines = 0;
        let mut is_in_operands = false;
        let next = loop {
            end += text[end..]
                .iter()
                .position(is_special)
                .unwrap_or(text.len() - end);
            let is_first = || has_only_labels(&earlier, &text[start..end], self.dialect);
            let line_end =
                || memchr::memchr(b'\n', &text[end..]).map_or(text.len(), |length| end + length);
            end += match text[end..] {
                [] | [b'\n' | b';', ..] => break end,
                [b'#', ..] if self.dialect.has_hash_comments || is_first() => break line_end(),
                [b'/', b'*', ref rest @ ..] => {
                    let length =
                        memchr::memmem::find(rest, b"*/").map_or(rest.len(), |length| length + 2);
                    lines += memchr::memchr_iter(b'\n', &rest[..length]).count() as u32;
                    earlier.extend_from_slice(&text[start..end]);
                    // Among the operands on x86-64, a comment takes the blanks around it along.
                    let mut after = Cursor::new(&rest[length..]);
                    is_in_operands = is_in_operands
                        || self.dialect.has_hash_comments && has_operands(&earlier, self.dialect);
                    if is_in_operands {
                        earlier.truncate(earlier.trim_ascii_end().len());
                        after.peek();
                    } else {
                        earlier.push(b' ');
                    }
                    start = text.len() - after.rest.len();
                    start - end
                }
                [b'/', b'/', ..] => break line_end(),
                [b'/', ..] if self.dialect.has_hash_comments && is_first() => break line_end(),
                [b'"', ref rest @ ..] => closing_quote(rest).map_or(1, |length| length + 2),
                // A character constant may hold a semicolon or a quote.
                [b'\'', b'\\', _, b'\'', ..] => 4,
                [b'\'', b'\\', b' '..=0xff, ..] | [b'\'', _, b'\'', ..] => 3,
                [b'\'', b' '..=0xff, ..] => 2,
                _ => 1,
            };
        };
        input.position += next + 1;
        if input.kind == InputKind::File {
            input.origin.line = input
                .origin
                .line
                .wrapping_add(lines + u32::from(text.get(next) == Some(&b'\n')));
            if let (0, [b'#', marker @ ..]) = (end, &text[..next]) {
                self.follow_line_marker(Cursor::new(marker));
            }
        }
        if start == 0 {
            return &text[..end];
        }
        earlier.extend(&text[start..end]);
        self.arena.alloc_slice_copy(&earlier)
    }

    /// Follows a line marker of the C preprocessor, `# 12 "file"`, which names the next line.
    pub fn follow_line_marker(&mut self, mut marker: Cursor<'a>) {
        if let Some((line, name)) = parse_integer(marker.word())
            .zip(marker.quoted().ok())
            .filter(|(_, name)| !name.is_empty())
        {
            let origin = self.start_of(name, line as u32);
            self.stack.last_mut().expect("an input is open").origin = origin;
        }
    }
}
