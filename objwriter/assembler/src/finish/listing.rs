//! Prints a listing in the layout of GNU as: each line with its number, its address and its bytes,
//! and then the symbols.

use std::fmt::Write;

use rcc_objwriter::{Binding, Definition};

use super::Writer;
use crate::listing::{Entry, ListingOptions};
use crate::lossy;
use crate::sections::Place;
use crate::symbols::SymbolIndex;

const WORD_BYTES: usize = 4;
const DEFAULT_PAGE_LENGTH: usize = 60;
const HEADING_LINES: usize = 3;

/// Text, in pages with a heading each.
struct Pages<'a> {
    text: String,
    has_headings: bool,
    source_name: &'a [u8],
    title: &'a [u8],
    subtitle: &'a [u8],
    /// Zero means that pages end only on request.
    length: usize,
    number: usize,
    /// How many lines this page has. The heading comes with the first of them.
    used: usize,
}

impl Pages<'_> {
    fn line(&mut self, line: &str) {
        if self.used == 0 && self.has_headings {
            self.number += 1;
            let [name, title, subtitle] = [self.source_name, self.title, self.subtitle].map(lossy);
            let feed = if self.number > 1 { "\x0c" } else { "" };
            let number = self.number;
            let heading =
                format!("{feed}GAS LISTING {name} \t\t\tpage {number}\n{title}\n{subtitle}\n");
            self.text += &heading;
            self.used = HEADING_LINES;
        }
        self.text.extend([line, "\n"]);
        self.used += 1;
        if self.length > 0 && self.used >= self.length {
            self.used = 0;
        }
    }
}

/// Each whole word has a blank after it.
fn hexadecimal(bytes: &[u8]) -> String {
    let mut text = String::new();
    for (byte, count) in bytes.iter().zip(1..) {
        let blank = if count % WORD_BYTES == 0 { " " } else { "" };
        write!(text, "{byte:02X}{blank}").expect("a string takes any text");
    }
    text
}

impl Writer<'_, '_> {
    pub(super) fn print_listing(&self, options: &ListingOptions) -> String {
        let mut pages = Pages {
            text: options.preface.clone(),
            has_headings: options.has_pages,
            source_name: self.assembler.source.file_name(Default::default()),
            title: b"",
            subtitle: b"",
            length: DEFAULT_PAGE_LENGTH,
            number: 0,
            used: 0,
        };
        let contents: Vec<_> = (self.section_ids.iter())
            .map(|&section| self.object.preview(section))
            .collect();
        for entry in &self.assembler.listing.entries {
            match *entry {
                _ if !options.has_assembly => {}
                Entry::Title(title) => pages.title = title,
                Entry::Subtitle(subtitle) => pages.subtitle = subtitle,
                Entry::PageLength(length) => pages.length = length,
                Entry::NewPage => pages.used = 0,
                Entry::HighLevel { file, number, text } => {
                    pages.line(&format!(
                        "{number:4}:{:13} **** {}",
                        lossy(file),
                        lossy(text)
                    ));
                }
                Entry::Assembly {
                    number,
                    depth,
                    text,
                    ref spans,
                } => {
                    let text = lossy(&text[..text.len().min(options.text_width.saturating_sub(1))]);
                    let marks = ">".repeat(depth) + if depth > 0 { " " } else { "" };
                    let emitted = self.emitted(spans, &contents, options);
                    print_line(&mut pages, number, emitted, &(marks + &text), options);
                }
            }
        }
        if options.has_symbols {
            pages.used = 0;
            self.print_symbols(&mut pages);
        }
        pages.text
    }

    /// The address of a line's first byte, and as many of its bytes as can be shown.
    fn emitted(
        &self,
        spans: &[(Place, Place)],
        contents: &[Vec<u8>],
        options: &ListingOptions,
    ) -> Option<(u32, Vec<u8>)> {
        let most =
            WORD_BYTES * (options.first_words + options.further_words * options.further_lines);
        let addresses = spans.iter().flat_map(|&(start, end)| {
            let section = self.layouts.section_of(start);
            (self.layouts.offset(start)..self.layouts.offset(end))
                .map(move |offset| (section, offset))
        });
        let mut addresses = addresses.take(most).peekable();
        let &(_, first) = addresses.peek()?;
        // A section of zeros has no contents.
        let byte =
            |(section, offset): (usize, u32)| *contents[section].get(offset as usize).unwrap_or(&0);
        Some((first, addresses.map(byte).collect()))
    }

    fn print_symbols(&self, pages: &mut Pages) {
        let assembler = self.assembler;
        let digits = 2 * usize::from(assembler.address_size());
        let mut defined = Vec::new();
        let mut undefined = Vec::new();
        for (id, index) in self.symbol_ids.iter().zip((0..).map(SymbolIndex)) {
            let Some(symbol) = id.map(|id| self.object.symbol(id)) else {
                continue;
            };
            let name = lossy(&symbol.name);
            let (section, value) = match (self.layouts.address(index.into()), symbol.definition) {
                _ if symbol.binding == Binding::Temporary => continue,
                (Some((section, offset)), _) => (assembler.sections.all[section].name, offset),
                (_, Definition::Absolute(value)) => (&b"*ABS*"[..], value),
                (_, Definition::Common { .. } | Definition::LargeCommon { .. }) => {
                    (&b"*COM*"[..], symbol.size as i64)
                }
                _ => {
                    undefined.push(name.into_owned());
                    continue;
                }
            };
            let origin = assembler.listing.definitions.get(&index);
            let place = origin
                .filter(|_| section != b"*COM*")
                .map_or(String::new(), |&origin| {
                    format!(
                        "{:>20}:{:<5}  ",
                        lossy(assembler.source.file_name(origin)),
                        origin.line
                    )
                });
            defined.push(format!(
                "{place:28}{}:{value:0digits$x} {name}",
                lossy(section)
            ));
        }
        print_list(pages, "DEFINED SYMBOLS", &defined);
        pages.line("");
        print_list(pages, "UNDEFINED SYMBOLS", &undefined);
    }
}

fn print_line(
    pages: &mut Pages,
    number: u32,
    emitted: Option<(u32, Vec<u8>)>,
    text: &str,
    options: &ListingOptions,
) {
    let width = (2 * WORD_BYTES + 1) * options.first_words;
    let Some((address, bytes)) = emitted else {
        return pages.line(&format!("{number:4}     {:width$}\t{text}", ""));
    };
    let (first, rest) = bytes.split_at(bytes.len().min(WORD_BYTES * options.first_words));
    pages.line(&format!(
        "{number:4} {address:04x} {:width$}\t{text}",
        hexadecimal(first)
    ));
    for further in rest.chunks(WORD_BYTES * options.further_words.max(1)) {
        pages.line(&format!("{number:4}      {}", hexadecimal(further)));
    }
}

fn print_list(pages: &mut Pages, heading: &str, lines: &[String]) {
    let negation = if lines.is_empty() { "NO " } else { "" };
    pages.line(&format!("{negation}{heading}"));
    lines.iter().for_each(|line| pages.line(line));
}
