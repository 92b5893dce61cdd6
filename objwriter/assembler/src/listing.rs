//! Records the lines of a listing as the source is read. `finish::listing` prints them.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::sections::Place;
use crate::source::Origin;
use crate::symbols::SymbolIndex;
use crate::{Assembler, Cursor, Result, lossy};

/// What `-a` and its letters ask for.
#[derive(Clone, Debug)]
pub struct ListingOptions {
    /// Text that comes before everything else.
    pub preface: String,
    pub has_assembly: bool,
    /// Whether the lines that `.loc` names are shown among the assembly.
    pub has_high_level_source: bool,
    pub has_expansions: bool,
    pub has_symbols: bool,
    pub has_pages: bool,
    pub omits_false_conditionals: bool,
    pub omits_debug_information: bool,
    /// How many words of four bytes are shown beside a line, and on each line that continues it.
    pub first_words: usize,
    pub further_words: usize,
    pub further_lines: usize,
    /// How much of a line's text is shown.
    pub text_width: usize,
}

impl Default for ListingOptions {
    fn default() -> Self {
        Self {
            preface: String::new(),
            has_assembly: false,
            has_high_level_source: false,
            has_expansions: false,
            has_symbols: false,
            has_pages: true,
            omits_false_conditionals: false,
            omits_debug_information: false,
            first_words: 1,
            further_words: 1,
            further_lines: 4,
            text_width: 100,
        }
    }
}

pub enum Entry<'a> {
    Assembly {
        number: u32,
        /// How many expansions the text lies in.
        depth: usize,
        text: &'a [u8],
        /// The start and the end of what each of its statements has emitted.
        spans: Vec<(Place, Place)>,
    },
    HighLevel {
        file: &'a [u8],
        number: usize,
        text: &'a [u8],
    },
    Title(&'a [u8]),
    Subtitle(&'a [u8]),
    PageLength(usize),
    NewPage,
}

#[derive(Default)]
pub struct Listing<'a> {
    pub entries: Vec<Entry<'a>>,
    pub definitions: FxHashMap<SymbolIndex, Origin>,
    /// The number of the latest line of a file.
    line: u32,
    /// How many more `.nolist` than `.list` there have been.
    suppressions: i32,
    /// For each high-level source: its lines, and how many have been shown.
    sources: FxHashMap<u32, (Vec<&'a [u8]>, usize)>,
}

/// The state before a statement.
pub struct Before {
    place: Place,
    entry_count: usize,
    was_skipping: bool,
}

impl<'a> Assembler<'a> {
    /// Lists a statement that has just been read.
    #[cold]
    pub(crate) fn list_statement(&mut self, text: &'a [u8], options: &ListingOptions) -> Before {
        let before = Before {
            place: self.sections.place(),
            entry_count: self.listing.entries.len(),
            was_skipping: self.is_skipping(),
        };
        self.list_lines_read();
        let depth = self.source.expansion_depth();
        if options.has_expansions && depth > 0 && !text.trim_ascii().is_empty() {
            self.list_line(depth, text);
        }
        before
    }

    /// Adds what a statement has emitted to its line, or takes the line back if it is not wanted.
    #[cold]
    pub(crate) fn list_outcome(&mut self, before: Before, options: &ListingOptions) {
        self.list_lines_read();
        let is_false = before.was_skipping && self.is_skipping();
        let name = self.sections.section().name;
        let is_debug = name.starts_with(b".debug") || name.starts_with(b".stab");
        let end = self.sections.place();
        let entries = &mut self.listing.entries;
        if self.listing.suppressions > 0
            || is_false && options.omits_false_conditionals
            || is_debug && options.omits_debug_information
        {
            let later = entries.split_off(before.entry_count).into_iter();
            entries.extend(later.filter(|entry| !matches!(entry, Entry::Assembly { .. })));
        } else if let Some(Entry::Assembly { spans, .. }) = entries.last_mut()
            && end.chunk == before.place.chunk
            && end != before.place
        {
            spans.push((before.place, end));
        }
    }

    fn list_lines_read(&mut self) {
        while let Some((number, text)) = self.source.next_unlisted_line() {
            self.listing.line = number;
            self.list_line(0, text);
        }
    }

    fn list_line(&mut self, depth: usize, text: &'a [u8]) {
        self.listing.entries.push(Entry::Assembly {
            number: self.listing.line,
            depth,
            text,
            spans: Vec::new(),
        });
    }

    /// Shows a high-level source up to `line`, before the `.loc` that names it. A file that cannot
    /// be read has no lines.
    #[cold]
    pub(crate) fn list_high_level_source(&mut self, file: u32, line: u32) {
        let Some(source) = self.lines.files[file as usize] else {
            return;
        };
        let (lines, shown) = self.listing.sources.entry(file).or_insert_with(|| {
            let path = Path::new(&*lossy(source.folder)).join(&*lossy(source.name));
            let text = std::fs::read(path).unwrap_or_default();
            let text: &[u8] = self.arena.alloc_slice_copy(&text);
            (text.split_inclusive(|&byte| byte == b'\n').collect(), 0)
        });
        // A line that has been shown is shown again on its own.
        let wanted = (line as usize).min(lines.len());
        let first = (*shown).min(wanted.saturating_sub(1));
        if *shown == wanted {
            return;
        }
        *shown = wanted.max(*shown);
        let entries = &mut self.listing.entries;
        let directive = entries.pop();
        entries.extend((first..wanted).map(|index| Entry::HighLevel {
            file: source.name,
            number: index + 1,
            text: lines[index].trim_ascii_end(),
        }));
        entries.extend(directive);
    }

    /// Carries out a directive that concerns only the listing. Its `name` is without its dot.
    pub(crate) fn listing_directive(&mut self, name: &[u8], cursor: &mut Cursor<'a>) -> Result<()> {
        let operands = &mut Cursor::new(cursor.take_rest());
        if self.options.listing.is_none() {
            return Ok(());
        }
        let title = |this: &Self, operands: &mut Cursor<'a>| match operands.peek() {
            Some(b'"') => this.string(operands),
            _ => Ok(operands.take_rest()),
        };
        let entry = match name {
            b"title" | b"ttl" => Entry::Title(title(self, operands)?),
            b"sbttl" => Entry::Subtitle(title(self, operands)?),
            b"psize" | b"plen" => Entry::PageLength(self.constant(operands)?.max(0) as usize),
            b"nopage" => Entry::PageLength(0),
            b"eject" | b"page" => Entry::NewPage,
            _ => {
                self.listing.suppressions += if name == b"list" { -1 } else { 1 };
                return Ok(());
            }
        };
        self.listing.entries.push(entry);
        Ok(())
    }
}
