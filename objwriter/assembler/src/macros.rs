//! Macros, repetition, conditionals and includes: everything that decides which text is assembled.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::cursor::is_name_byte;
use crate::source::{InputKind, Origin};
use crate::{Assembler, Cursor, Result, lossy};

struct Parameter<'a> {
    name: &'a [u8],
    default: &'a [u8],
    is_required: bool,
    takes_rest: bool,
}

struct Macro<'a> {
    parameters: Vec<Parameter<'a>>,
    body: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Taken,
    /// No arm has been taken yet.
    Awaited,
    /// An earlier arm was taken, or the whole conditional is being skipped.
    Passed,
}

struct Conditional {
    arm: Arm,
    /// Of the input stack.
    depth: usize,
    origin: Origin,
}

#[derive(Default)]
pub struct Macros<'a> {
    by_name: FxHashMap<&'a [u8], Rc<Macro<'a>>>,
    /// What `\@` gives.
    expansions: u32,
    conditionals: Vec<Conditional>,
}

/// The first word after any labels.
fn keyword<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    loop {
        let word = cursor.take_while(|byte| is_name_byte(byte) || matches!(byte, b'\\' | b'@'));
        if word.is_empty() || !cursor.eat(b':') {
            return word;
        }
    }
}

/// One argument: a string, or text up to any comma, or to a blank that no operator or bracket spans.
fn argument<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
    if cursor.peek() == Some(b'"') {
        return cursor.quoted();
    }
    let joins = |byte: Option<&u8>| byte.is_some_and(|byte| b"+*/|&^<>=".contains(byte));
    let (text, mut depth) = (cursor.rest, 0);
    let ends = |&position: &usize| {
        depth += i32::from(b"([".contains(&text[position])) - i32::from(b")]".contains(&text[position]));
        let (before, after) = (text[..position].trim_ascii_end(), text[position..].trim_ascii_start());
        let is_joined =
            || joins(before.last()) || joins(after.first()) || before.ends_with(b"-") || after.starts_with(b"- ");
        text[position] == b',' || depth <= 0 && text[position].is_ascii_whitespace() && !is_joined()
    };
    Ok(cursor.advance((0..text.len()).find(ends).unwrap_or(text.len())))
}

/// Appends `body`, with each `\name` replaced by its value.
fn substitute(mut body: &[u8], bindings: &[(&[u8], &[u8])], serial: u32, text: &mut Vec<u8>) {
    while let Some(position) = memchr::memchr(b'\\', body) {
        text.extend_from_slice(&body[..position]);
        body = &body[position + 1..];
        let name = &body[..body.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(body.len())];
        let used = match (body, bindings.iter().find(|(known, _)| *known == name)) {
            (_, Some((_, value))) => text.write_all(value).map(|()| name.len()),
            ([b'@', ..], _) => write!(text, "{serial}").map(|()| 1),
            ([b'(', b')', ..], _) => Ok(2),
            _ => text.write_all(b"\\").map(|()| 0),
        };
        body = &body[used.expect("a vector takes any write")..];
    }
    text.extend_from_slice(body);
}

impl<'a> Assembler<'a> {
    /// The statements up to the `closer` that matches the one just read.
    fn collect_body(&mut self, openers: &[&str], closer: &str) -> Result<Vec<u8>> {
        let (mut body, mut depth) = (Vec::new(), 1);
        while let Some(statement) = self.source.next_statement() {
            let mut cursor = Cursor::new(statement);
            let word = keyword(&mut cursor);
            depth += i32::from(openers.iter().any(|opener| word.eq_ignore_ascii_case(opener.as_bytes())));
            depth -= i32::from(word.eq_ignore_ascii_case(closer.as_bytes()));
            if depth == 0 {
                let through_closer = statement[..statement.len() - cursor.rest.len()].trim_ascii_end();
                body.extend(through_closer[..through_closer.len() - closer.len()].iter().chain(b"\n"));
                return Ok(body);
            }
            body.extend(statement.iter().chain(b"\n"));
        }
        Err(format!("missing `{closer}'"))
    }

    pub(crate) fn define_macro(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let body = self.collect_body(&[".macro"], ".endm")?;
        let (name, mut parameters) = (self.lower_case(self.name(cursor)?), Vec::new());
        while cursor.eat(b',') | !cursor.is_at_end() {
            let name = self.name(cursor)?;
            let qualifier = if cursor.eat(b':') { cursor.word() } else { b"" };
            let default = if cursor.eat(b'=') { argument(cursor)? } else { b"" };
            parameters.push(Parameter {
                name,
                default,
                is_required: qualifier == b"req",
                takes_rest: qualifier == b"vararg",
            });
        }
        match self.macros.by_name.insert(name, Rc::new(Macro { parameters, body })) {
            Some(_) => Err(format!("macro `{}' was already defined", lossy(name))),
            None => Ok(()),
        }
    }

    pub(crate) fn forget_macro(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let name = self.lower_case(self.name(cursor)?);
        if self.macros.by_name.remove(name).is_none() {
            self.warn(format!("attempt to purge non-existent macro `{}'", lossy(name)));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn invoke_macro(&mut self, name: &[u8], cursor: &mut Cursor<'a>) -> Option<Result<()>> {
        let definition = Rc::clone(self.macros.by_name.get(name)?);
        Some(self.expand_macro(&definition, cursor))
    }

    fn expand_macro(&mut self, Macro { parameters, body }: &Macro<'a>, cursor: &mut Cursor<'a>) -> Result<()> {
        let mut bindings: Vec<_> = parameters.iter().map(|parameter| (parameter.name, parameter.default)).collect();
        let mut position = 0;
        while !cursor.is_at_end() {
            let mut ahead = *cursor;
            let name = ahead.word();
            if let Some(named) = parameters.iter().position(|parameter| parameter.name == name)
                && ahead.eat(b'=')
                && ahead.rest.first() != Some(&b'=')
            {
                (*cursor, position) = (ahead, named);
            }
            let parameter = parameters.get(position).ok_or("too many positional arguments")?;
            let value = if parameter.takes_rest { cursor.take_rest() } else { argument(cursor)? };
            if !value.is_empty() {
                bindings[position].1 = value;
            }
            cursor.eat(b',');
            position += 1;
        }
        if let Some((missing, _)) =
            parameters.iter().zip(&bindings).find(|(parameter, bound)| parameter.is_required && bound.1.is_empty())
        {
            return Err(format!("missing value for required parameter `{}'", lossy(missing.name)));
        }
        let mut text = Vec::with_capacity(body.len());
        substitute(body, &bindings, self.macros.expansions, &mut text);
        self.macros.expansions += 1;
        self.push_expansion(InputKind::Macro, &text, 1, self.source.origin())
    }

    fn push_expansion(&mut self, kind: InputKind, text: &[u8], times: u64, origin: Origin) -> Result<()> {
        self.source.push_expansion(kind, text, times, origin).inspect_err(|_| self.drop_inner_conditionals())
    }

    fn drop_inner_conditionals(&mut self) {
        self.macros.conditionals.retain(|conditional| conditional.depth <= self.source.depth());
    }

    pub(crate) fn exit_macro(&mut self) -> Result<()> {
        let is_inside = self.source.exit_macro();
        self.drop_inner_conditionals();
        if is_inside { Ok(()) } else { Err("`.exitm' is outside a macro".into()) }
    }

    /// `.rept`, `.irp` and `.irpc`.
    pub(crate) fn repetition(&mut self, directive: &[u8], cursor: &mut Cursor<'a>) -> Result<()> {
        let origin = self.source.origin();
        let body = self.collect_body(&[".rept", ".rep", ".irp", ".irpc"], ".endr")?;
        if directive.starts_with(b".rep") {
            let times = self.constant(cursor)?.try_into().map_err(|_| "the count is negative")?;
            return self.push_expansion(InputKind::Repetition, &body, times, origin);
        }
        let (name, mut values, mut text) = (self.name(cursor)?, Vec::new(), Vec::new());
        while cursor.eat(b',') | !cursor.is_at_end() {
            let value = argument(cursor)?;
            values.extend(
                value
                    .chunks(if directive == b".irpc" { 1 } else { usize::MAX })
                    .chain(value.is_empty().then_some(value)),
            );
        }
        values.resize(values.len().max(1), b"");
        values.iter().for_each(|value| substitute(&body, &[(name, value)], self.macros.expansions, &mut text));
        self.push_expansion(InputKind::Repetition, &text, 1, origin)
    }

    #[inline]
    pub(crate) fn is_skipping(&self) -> bool {
        self.macros.conditionals.last().is_some_and(|conditional| conditional.arm != Arm::Taken)
    }

    pub(crate) fn skip_statement(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let word = self.lower_case(keyword(cursor));
        let outcome = self.conditional(word, cursor);
        cursor.take_rest();
        outcome.unwrap_or(Ok(()))
    }

    /// Carries out `directive` if it is part of a conditional.
    pub(crate) fn conditional(&mut self, directive: &[u8], cursor: &mut Cursor<'a>) -> Option<Result<()>> {
        let test = if let Some(test) = directive.strip_prefix(b".if") {
            let arm = if self.is_skipping() { Arm::Passed } else { Arm::Awaited };
            self.macros.conditionals.push(Conditional {
                arm,
                depth: self.source.depth(),
                origin: self.source.origin(),
            });
            Some(test)
        } else {
            match directive {
                b".elseif" => Some(&b""[..]),
                b".else" | b".endif" => None,
                _ => return None,
            }
        };
        let Some(mut open) = self.macros.conditionals.pop() else {
            return Some(Err(format!("`{}' without `.if'", lossy(directive))));
        };
        let holds = test.filter(|_| open.arm == Arm::Awaited).map_or(Ok(true), |test| self.test(test, cursor));
        open.arm = match (open.arm, &holds) {
            (Arm::Awaited, Ok(true)) => Arm::Taken,
            (Arm::Awaited, Ok(false)) => Arm::Awaited,
            _ => Arm::Passed,
        };
        if open.arm == Arm::Passed {
            cursor.take_rest();
        }
        self.macros.conditionals.extend((directive != b".endif").then_some(open));
        Some(holds.map(drop))
    }

    /// `test` is what follows `.if` in the directive's name.
    fn test(&mut self, test: &[u8], cursor: &mut Cursor<'a>) -> Result<bool> {
        Ok(match test {
            b"" | b"ne" => self.constant(cursor)? != 0,
            b"eq" => self.constant(cursor)? == 0,
            b"gt" => self.constant(cursor)? > 0,
            b"ge" => self.constant(cursor)? >= 0,
            b"lt" => self.constant(cursor)? < 0,
            b"le" => self.constant(cursor)? <= 0,
            b"def" | b"ndef" | b"notdef" => self.symbols.is_defined(self.name(cursor)?) == (test == b"def"),
            b"b" | b"nb" => cursor.take_rest().is_empty() == (test == b"b"),
            b"c" | b"nc" | b"eqs" | b"nes" => {
                let first = if cursor.peek() == Some(b'"') { cursor.quoted()? } else { cursor.item() };
                cursor.expect(b',')?;
                let second = if cursor.peek() == Some(b'"') { cursor.quoted()? } else { cursor.take_rest() };
                (first == second) != test.starts_with(b"n")
            }
            _ => return Err(format!("unknown pseudo-op: `.if{}'", lossy(test))),
        })
    }

    pub(crate) fn close_conditionals(&mut self) {
        for conditional in std::mem::take(&mut self.macros.conditionals) {
            self.report(conditional.origin, true, "end of file inside this conditional".into());
        }
    }

    /// Reads the file that the next string names, from the current folder or an include folder.
    pub(crate) fn read_named_file(&mut self, cursor: &mut Cursor<'a>) -> Result<(&'a [u8], &'a [u8])> {
        let name = self.string(cursor)?;
        let path = PathBuf::from(&*lossy(name));
        let folders = [Path::new("")].into_iter().chain(self.options.include_folders.iter().map(PathBuf::as_path));
        let found = folders.map(|folder| folder.join(&path)).find(|candidate| candidate.is_file());
        let found = found.ok_or_else(|| format!("file not found: {}", path.display()))?;
        let contents = std::fs::read(&found).map_err(|error| format!("cannot read {}: {error}", found.display()))?;
        self.included.push(found);
        Ok((name, self.arena.alloc_slice_copy(&contents)))
    }

    pub(crate) fn include(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let (name, text) = self.read_named_file(cursor)?;
        self.source.push_file(name, text).inspect_err(|_| self.drop_inner_conditionals())
    }
}
