//! The main loop: labels, assignments, and the choice between a macro, a directive and an
//! instruction.

use crate::cursor::parse_integer;
use crate::{Assembler, Cursor, Result, Syntax, lossy};

impl<'a> Assembler<'a> {
    pub(crate) fn run(&mut self, syntax: &mut dyn Syntax) {
        let listing = self.options.listing.as_ref();
        while let Some(text) = self.source.next_statement() {
            let origin = self.source.origin();
            let listed = listing.map(|options| (self.list_statement(text, options), options));
            if let Err(problem) = self.whole_statement(syntax, text) {
                self.report(origin, true, problem);
            }
            if self.sections.is_absolute()
                && let Err(problem) = self.drain_absolute_section()
            {
                self.report(origin, true, problem);
            }
            match listed {
                Some((before, options)) => self.list_outcome(before, options),
                None => self.number_lines(),
            }
        }
        self.close_conditionals();
    }

    #[inline]
    fn whole_statement(&mut self, syntax: &mut dyn Syntax, text: &'a [u8]) -> Result<()> {
        let mut cursor = Cursor::new(text);
        self.statement(syntax, &mut cursor)?;
        if cursor.is_at_end() {
            return Ok(());
        }
        let junk = lossy(cursor.take_rest());
        Err(format!("junk at end of line: `{junk}'"))
    }

    /// Reads a word, or a name in quotes.
    #[inline]
    pub fn name(&self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        if cursor.peek() == Some(b'"') {
            return self.string(cursor);
        }
        Some(cursor.word())
            .filter(|word| !word.is_empty())
            .ok_or_else(|| cursor.expected("a name"))
    }

    pub(crate) fn string(&self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        Ok(match cursor.string()? {
            std::borrow::Cow::Borrowed(text) => text,
            unescaped => self.arena.alloc_slice_copy(&unescaped),
        })
    }

    #[inline]
    pub(crate) fn lower_case(&self, word: &'a [u8]) -> &'a [u8] {
        // Dots, digits and small letters all have this bit, so one quick pass settles most words.
        const SMALL: u8 = 0x20;
        if word.iter().fold(SMALL, |common, byte| common & byte) == 0
            && word.iter().any(u8::is_ascii_uppercase)
        {
            self.arena.alloc_slice_copy(&word.to_ascii_lowercase())
        } else {
            word
        }
    }

    #[inline]
    fn statement(&mut self, syntax: &mut dyn Syntax, cursor: &mut Cursor<'a>) -> Result<()> {
        if self.is_skipping() {
            return self.skip_statement(cursor);
        }
        let name = loop {
            let name = match cursor.peek() {
                None => return Ok(()),
                Some(b'"') => self.string(cursor)?,
                Some(_) => cursor.word(),
            };
            // The cursor must not skip the blank after a macro's name, which affects how the
            // arguments are split.
            let mut ahead = *cursor;
            match ahead.peek().filter(|_| !name.is_empty()) {
                Some(b':') => *cursor = Cursor::new(&ahead.rest[1..]),
                Some(b'=') => {
                    let has_blank = ahead.rest.len() < cursor.rest.len();
                    *cursor = Cursor::new(if has_blank {
                        &ahead.rest[1..]
                    } else {
                        self.keep_first_blank(&ahead.rest[1..])
                    });
                    let is_formula = cursor.eat(b'=');
                    return if is_formula {
                        self.define_formula(name, cursor)
                    } else {
                        self.assign(name, cursor, true)
                    };
                }
                _ => break name,
            }
            match name[0]
                .is_ascii_digit()
                .then(|| parse_integer(name))
                .flatten()
            {
                Some(number) => self.define_numbered_label(number as u64),
                None => self.define_label(name)?,
            }
        };
        self.operation(syntax, name, cursor)
    }

    /// Carries out the macro, instruction or directive that is called `name`.
    #[inline]
    fn operation(
        &mut self,
        syntax: &mut dyn Syntax,
        name: &'a [u8],
        cursor: &mut Cursor<'a>,
    ) -> Result<()> {
        let keyword = self.lower_case(name);
        if let Some(outcome) = self.invoke_macro(keyword, cursor) {
            return outcome;
        }
        if keyword.first() != Some(&b'.') {
            return syntax.instruction(self, keyword, cursor);
        }
        if self.is_alone && !crate::alone::is_harmless(keyword) {
            return Err(format!("`{}' concerns the whole module", lossy(name)));
        }
        let outcome = self
            .directive(syntax, keyword, cursor)
            .or_else(|| syntax.directive(self, keyword, cursor))
            .or_else(|| self.rare_directive(keyword, cursor));
        outcome.unwrap_or_else(|| Err(format!("unknown pseudo-op: `{}'", lossy(name))))
    }
}
