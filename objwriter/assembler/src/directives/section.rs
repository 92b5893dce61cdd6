//! Directives that choose the section.

use rcc_objwriter::{SectionFlags, SectionKind};

use crate::cursor::parse_integer;
use crate::sections::Section;
use crate::{Assembler, Cursor, Result, lossy};

const FLAG_LETTERS: [(u8, SectionFlags); 10] = [
    (b'l', SectionFlags::LARGE),
    (b'a', SectionFlags::ALLOCATED),
    (b'w', SectionFlags::WRITABLE),
    (b'x', SectionFlags::EXECUTABLE),
    (b'M', SectionFlags::MERGEABLE),
    (b'S', SectionFlags::STRINGS),
    (b'T', SectionFlags::THREAD_LOCAL),
    (b'R', SectionFlags::RETAINED),
    (b'e', SectionFlags::EXCLUDED),
    (b'o', SectionFlags::LINK_ORDER),
];

const KINDS: [(&str, SectionKind); 7] = [
    ("progbits", SectionKind::Data),
    ("nobits", SectionKind::Zeros),
    ("note", SectionKind::Note),
    ("init_array", SectionKind::InitArray),
    ("fini_array", SectionKind::FiniArray),
    ("preinit_array", SectionKind::PreinitArray),
    ("unwind", SectionKind::Other(0x7000_0001)),
];

/// Reads letters and numbers. The letters of groups stand for no flag here.
fn parse_flags(text: &[u8]) -> Result<SectionFlags> {
    let mut flags = SectionFlags::empty();
    let mut rest = Cursor::new(text);
    while let Some(letter) = rest.peek() {
        if letter.is_ascii_digit() {
            let is_hexadecimal = rest.rest.starts_with(b"0x");
            let prefix = if is_hexadecimal { 2 } else { 0 };
            let is_digit =
                |it: &&u8| it.is_ascii_digit() || is_hexadecimal && it.is_ascii_hexdigit();
            let length = prefix + rest.rest[prefix..].iter().take_while(is_digit).count();
            let bits = parse_integer(rest.advance(length)).and_then(|it| u32::try_from(it).ok());
            flags |= SectionFlags::from_bits_retain(bits.ok_or("bad number among the flags")?);
            continue;
        }
        rest.advance(1);
        match FLAG_LETTERS.iter().find(|(known, _)| *known == letter) {
            Some(&(_, flag)) => flags |= flag,
            None if b"G?".contains(&letter) => {}
            None => {
                return Err(format!(
                    "unknown section attribute `{}'",
                    char::from(letter)
                ));
            }
        }
    }
    Ok(flags)
}

impl<'a> Assembler<'a> {
    pub(super) fn standard_section(
        &mut self,
        name: &'static str,
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let subsection = self.optional_constant(cursor)?.unwrap_or(0);
        self.sections.switch_to_named(name, subsection);
        Ok(())
    }

    pub(super) fn subsection(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let number = self.constant(cursor)?;
        if self.sections.is_absolute() {
            return Err("the absolute section has no subsections".into());
        }
        let section = self.sections.chunk().section;
        self.sections.switch(section, number);
        Ok(())
    }

    pub(super) fn previous_section(&mut self) -> Result<()> {
        std::mem::swap(&mut self.sections.current, &mut self.sections.previous);
        Ok(())
    }

    pub(super) fn pop_section(&mut self) -> Result<()> {
        match self.sections.stack.pop() {
            Some(earlier) => (self.sections.current, self.sections.previous) = earlier,
            None => self.warn("ignoring `.popsection' without `.pushsection'".into()),
        }
        Ok(())
    }

    pub(super) fn attach_to_group(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let signature = self.symbols.named(self.section_name(cursor)?);
        let section = self.sections.section();
        let (group, _) = *section.group.get_or_insert((signature, false));
        if group != signature {
            let name = lossy(section.name);
            self.warn(format!("section {name} already has a group"));
        }
        Ok(())
    }

    /// Reads a section's name, which may hold punctuation.
    fn section_name(&self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        match cursor.peek() {
            Some(b'"') => self.string(cursor),
            None | Some(b',') => Err(cursor.expected("a name")),
            _ => Ok(cursor.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace())),
        }
    }

    pub(super) fn section(&mut self, cursor: &mut Cursor<'a>, pushes: bool) -> Result<()> {
        let mut name = self.section_name(cursor)?;
        if self.options.substitutes_section_names {
            let current = lossy(self.sections.section().name);
            name = self
                .arena
                .alloc_str(&lossy(name).replace("%S", &current))
                .as_bytes();
        }
        let mut wanted = Section::new(name);
        let mut subsection = 0;
        let mut has_more = cursor.eat(b',');
        if has_more && pushes && cursor.peek() != Some(b'"') {
            subsection = self.constant(cursor)?;
            has_more = cursor.eat(b',');
        }
        if has_more && cursor.peek() == Some(b'#') {
            wanted.header.flags |= named_flags(cursor)?;
        } else if has_more {
            self.describe_section(&mut wanted, cursor)?;
        }
        let flags = wanted.header.flags;
        let section = self.sections.find(wanted);
        let known = &mut self.sections.all[section].header.flags;
        *known |= flags & SectionFlags::RETAINED;
        if !known.contains(flags) {
            self.warn(format!(
                "ignoring changed section attributes for {}",
                lossy(name)
            ));
        }
        if pushes {
            self.sections
                .stack
                .push((self.sections.current, self.sections.previous));
        }
        self.sections.switch(section, subsection);
        Ok(())
    }

    /// Reads `"flags", @type` and the operands that the flags call for.
    fn describe_section(
        &mut self,
        section: &mut Section<'a>,
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let letters = cursor.quoted()?;
        let header = &mut section.header;
        header.flags |= parse_flags(letters)?;
        let mut ahead = *cursor;
        if ahead.eat(b',') && (ahead.eat(b'@') || ahead.eat(b'%') || ahead.peek() == Some(b'"')) {
            *cursor = ahead;
            header.kind = self.section_kind(cursor)?;
        }
        if header.flags.contains(SectionFlags::MERGEABLE) {
            let size = self
                .further_constant(cursor)?
                .ok_or("a mergeable section needs an entry size")?;
            header.entry_size = size
                .try_into()
                .map_err(|_| "the entry size is out of range")?;
        }
        if header.flags.contains(SectionFlags::LINK_ORDER) {
            cursor.expect(b',')?;
            section.linked_to = Some(self.name(cursor)?)
                .filter(|name| name != b"0")
                .map(|name| self.symbols.named(name));
        }
        if letters.contains(&b'G') {
            cursor.expect(b',')?;
            section.group = Some((self.symbols.named(self.section_name(cursor)?), false));
        } else if letters.contains(&b'?') {
            section.group = self.sections.section().group;
        }
        self.section_keywords(section, cursor)
    }

    /// Reads the `comdat` and `unique` that may end a `.section` directive.
    fn section_keywords(
        &mut self,
        section: &mut Section<'a>,
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        while cursor.eat(b',') {
            match (cursor.word(), &mut section.group) {
                (b"comdat", Some((_, is_comdat))) => *is_comdat = true,
                (b"unique", _) => {
                    section.header.unique =
                        self.further_constant(cursor)?.map(|number| number as u32)
                }
                (word, _) => {
                    return Err(format!(
                        "unexpected `{}' among a section's attributes",
                        lossy(word)
                    ));
                }
            }
        }
        Ok(())
    }

    fn section_kind(&mut self, cursor: &mut Cursor<'a>) -> Result<SectionKind> {
        if cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return Ok(SectionKind::Other(self.constant(cursor)? as u32));
        }
        let name = self.name(cursor)?;
        let known = KINDS.iter().find(|(known, _)| known.as_bytes() == name);
        Ok(known
            .ok_or_else(|| format!("unknown section type `{}'", lossy(name)))?
            .1)
    }
}

/// Reads flags such as `#alloc, #write`, where `#` starts no comment.
fn named_flags(cursor: &mut Cursor<'_>) -> Result<SectionFlags> {
    let mut letters = Vec::new();
    while cursor.eat(b'#') {
        letters.push(match cursor.word() {
            b"alloc" => b'a',
            b"write" => b'w',
            b"execinstr" => b'x',
            b"exclude" => b'e',
            b"tls" => b'T',
            name => return Err(format!("unknown section attribute `{}'", lossy(name))),
        });
        cursor.eat(b',');
    }
    parse_flags(&letters)
}
