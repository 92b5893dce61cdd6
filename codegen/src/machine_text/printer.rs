//! The printer's state, and its tokens.

use std::fmt::{Display, Write};
use std::ops::Range;

use rcc_ir::{BlockId, Location};

use super::Syntax;
use crate::Context;
use crate::machine::MachineFunction;

/// What a range of a listing's text shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Block(BlockId),
    Instruction(Location),
    /// A position in `MachineFunction::operands`.
    Operand(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub text: String,
    /// The marked ranges of `text`, in the order of their ends.
    pub marks: Vec<(Range<usize>, Mark)>,
}

/// The blocks of `function`, without debug locations.
pub fn list_body(function: &MachineFunction, context: &Context) -> Listing {
    let mut printer = Printer {
        shows_locations: false,
        ..Printer::new(function, context)
    };
    printer.blocks();
    printer.listing
}

pub(super) struct Printer<'a> {
    pub function: &'a MachineFunction,
    pub context: &'a Context<'a>,
    pub shows_locations: bool,
    pub listing: Listing,
}

impl<'a> Printer<'a> {
    pub fn new(function: &'a MachineFunction, context: &'a Context<'a>) -> Self {
        Self {
            function,
            context,
            shows_locations: true,
            listing: Listing::default(),
        }
    }

    pub fn write(&mut self, text: impl Display) -> &mut Self {
        let _ = write!(self.listing.text, "{text}");
        self
    }

    pub fn print(&mut self, value: &impl Syntax) -> &mut Self {
        value.print(self);
        self
    }

    pub fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            self.write(if position == 0 { "" } else { ", " });
            print(self, item);
        }
        self
    }

    pub fn marked(&mut self, mark: Mark, print: impl FnOnce(&mut Self)) {
        let start = self.listing.text.len();
        print(self);
        self.listing
            .marks
            .push((start..self.listing.text.len(), mark));
    }

    /// Writes a string in quotes, with `\XX` for each byte that is not plain ASCII.
    pub fn quoted(&mut self, bytes: &[u8]) -> &mut Self {
        self.write('"');
        for &byte in bytes {
            match byte {
                b' '..=b'~' if !matches!(byte, b'"' | b'\\') => self.write(char::from(byte)),
                _ => self.write(format_args!("\\{byte:02X}")),
            };
        }
        self.write('"')
    }

    pub fn name(&mut self, sigil: char, name: &[u8]) -> &mut Self {
        let is_plain =
            !name.is_empty() && name.iter().all(|&byte| super::parser::is_word_byte(byte));
        if is_plain {
            self.write(sigil).write(name.escape_ascii())
        } else {
            self.write(sigil).quoted(name)
        }
    }
}
