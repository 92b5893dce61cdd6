//! The parser's state, and its tokens. Only `end_line` moves past a line break.

use std::str::FromStr;

use rcc_ir::{BlockId, Module, SymbolId};
use rustc_hash::FxHashMap;

use super::{Syntax, Version};
use crate::Context;
use crate::machine::{MachineFunction, MachineOpcode};
use crate::target::Machine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// The offset from the start of the function's text.
    pub offset: usize,
    pub message: String,
}

/// A function's numbers may reach this, and `INDICES_PER_BYTE` more for each byte of its text.
const BASE_INDEX_LIMIT: usize = 1 << 20;
const INDICES_PER_BYTE: usize = 16;

pub(super) type Parsed<T = ()> = Result<T, SyntaxError>;

/// What the functions of one file may name.
pub struct Names<'a> {
    pub(super) version: Version,
    pub(super) symbols: FxHashMap<&'a [u8], SymbolId>,
    pub(super) opcodes: FxHashMap<&'a str, MachineOpcode>,
}

impl<'a> Names<'a> {
    pub fn new(module: &'a Module, machine: &dyn Machine, version: Version) -> Self {
        let rows = machine.descriptions().iter().zip(0..);
        Self {
            version,
            symbols: module
                .symbols
                .iter()
                .map(|(id, symbol)| (&*symbol.name, id))
                .collect(),
            opcodes: rows
                .map(|(row, number)| (row.name, MachineOpcode(number)))
                .collect(),
        }
    }
}

pub(super) struct Parser<'a> {
    text: &'a [u8],
    position: usize,
    /// Where the latest token starts.
    pub token: usize,
    pub function: &'a mut MachineFunction,
    pub context: &'a Context<'a>,
    pub names: &'a Names<'a>,
    /// Each reference to a block, with its offset. Blocks may be named before they are defined.
    pub named_blocks: Vec<(BlockId, usize)>,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$')
}

impl<'a> Parser<'a> {
    pub fn new(
        text: &'a [u8],
        function: &'a mut MachineFunction,
        context: &'a Context,
        names: &'a Names,
    ) -> Self {
        let mut parser = Self {
            text,
            position: 0,
            token: 0,
            function,
            context,
            names,
            named_blocks: Vec::new(),
        };
        parser.skip_empty_lines();
        parser
    }

    pub fn parse<T: Syntax>(&mut self) -> Parsed<T> {
        T::parse(self)
    }

    /// Fails with an error at the latest token.
    pub fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError {
            offset: self.token,
            message: message.into(),
        })
    }

    pub fn require(&self, condition: bool, message: &str) -> Parsed {
        if condition {
            Ok(())
        } else {
            self.fail(message)
        }
    }

    /// Skips spaces and a comment, and returns the text from the next token on.
    pub fn rest(&mut self) -> &'a [u8] {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
        if matches!(self.text.get(self.position), Some(b';' | b'#')) {
            self.take_while(|byte| byte != b'\n');
        }
        &self.text[self.position..]
    }

    /// Starts a token, and returns its offset.
    pub fn offset(&mut self) -> usize {
        self.rest();
        self.token = self.position;
        self.token
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.position..];
        let length = rest.iter().take_while(|&&byte| accepts(byte)).count();
        self.position += length;
        &rest[..length]
    }

    pub fn at_end_of_line(&mut self) -> bool {
        self.rest().first().is_none_or(|&byte| byte == b'\n')
    }

    fn skip_empty_lines(&mut self) {
        while self.rest().starts_with(b"\n") {
            self.position += 1;
        }
    }

    pub fn end_line(&mut self) -> Parsed {
        self.offset();
        let is_over = self.at_end_of_line();
        self.require(is_over, "expected the end of the line")?;
        self.skip_empty_lines();
        Ok(())
    }

    pub fn sees(&mut self, start: &str) -> bool {
        self.rest().starts_with(start.as_bytes())
    }

    /// Takes `start` if it comes next, even as the beginning of a longer word.
    pub fn eat(&mut self, start: &str) -> bool {
        let is_there = self.sees(start);
        if is_there {
            self.position = self.offset() + start.len();
        }
        is_there
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.rest()
            .get(word.len())
            .is_none_or(|&next| !is_word_byte(next))
            && self.eat(word)
    }

    pub fn expect(&mut self, start: &str) -> Parsed {
        self.offset();
        if self.eat(start) {
            Ok(())
        } else {
            self.fail(format!("expected '{start}'"))
        }
    }

    /// Takes the rest of the word that `eat` or `expect` has begun.
    pub fn tail(&mut self) -> &'a [u8] {
        self.take_while(is_word_byte)
    }

    pub fn word(&mut self) -> &'a [u8] {
        self.offset();
        self.tail()
    }

    pub fn one_of(&mut self, words: &[&'static str]) -> Parsed<&'static str> {
        let word = self.word();
        let found = words.iter().copied().find(|known| known.as_bytes() == word);
        found.map_or_else(
            || self.fail(format!("expected one of: {}", words.join(", "))),
            Ok,
        )
    }

    /// Takes one of `keys`, and its colon.
    pub fn key(&mut self, keys: &[&'static str]) -> Parsed<&'static str> {
        let key = self.one_of(keys)?;
        self.expect(":").map(|()| key)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let word = self.word();
        self.convert(word)
    }

    fn convert<T: FromStr>(&self, digits: &[u8]) -> Parsed<T> {
        let number = str::from_utf8(digits)
            .ok()
            .and_then(|digits| digits.parse().ok());
        number.map_or_else(|| self.fail("expected a number that fits here"), Ok)
    }

    /// Takes `prefix` and the number after it. Tables grow to fit such numbers, so the length of
    /// the text bounds them.
    pub fn index(&mut self, prefix: &str) -> Parsed<u32> {
        self.expect(prefix)?;
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        let index: u32 = self.convert(digits)?;
        let limit = BASE_INDEX_LIMIT + INDICES_PER_BYTE * self.text.len();
        self.require(index as usize <= limit, "this number is too large")?;
        Ok(index)
    }

    /// Takes `prefix` and the number after it, which must be below `count`.
    pub fn known_index(&mut self, prefix: &str, count: usize) -> Parsed<u32> {
        let index = self.index(prefix)?;
        if (index as usize) < count {
            Ok(index)
        } else {
            self.fail(format!("{prefix}{index} is not defined"))
        }
    }

    pub fn quoted(&mut self) -> Parsed<Vec<u8>> {
        self.expect("\"")?;
        let body = self.take_while(|byte| !matches!(byte, b'"' | b'\n'));
        self.require(
            self.text.get(self.position) == Some(&b'"'),
            "this string does not end",
        )?;
        self.position += 1;
        unescape(body).map_or_else(|| self.fail("a backslash needs two hexadecimal digits"), Ok)
    }

    /// Takes `sigil` and the name after it, which may be in quotes.
    pub fn name(&mut self, sigil: &str) -> Parsed<Vec<u8>> {
        self.expect(sigil)?;
        if self.text.get(self.position) == Some(&b'"') {
            self.quoted()
        } else {
            Ok(self.tail().to_vec())
        }
    }

    /// Takes one or more items, with commas between.
    pub fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        Ok(())
    }

    pub fn delimited(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Parsed,
    ) -> Parsed {
        self.expect(open)?;
        if !self.sees(close) {
            self.separated(item)?;
        }
        self.expect(close)
    }
}

fn unescape(body: &[u8]) -> Option<Vec<u8>> {
    let mut parts = body.split(|&byte| byte == b'\\');
    let mut bytes = parts.next()?.to_vec();
    for part in parts {
        let (digits, plain) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
        bytes.extend(plain);
    }
    Some(bytes)
}
