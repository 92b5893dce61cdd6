//! Macros, repetition and includes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::cursor::is_name_byte;
use crate::source::{InputKind, Origin};
use crate::substitution::substitute;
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

#[derive(Default)]
pub struct Macros<'a> {
    by_name: FxHashMap<&'a [u8], Rc<Macro<'a>>>,
    /// What `\@` gives.
    expansions: u32,
    /// Set by `.altmacro`.
    pub is_alternate: bool,
}

/// The first word after any labels.
pub fn keyword<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    loop {
        let word = cursor.take_while(|byte| is_name_byte(byte) || matches!(byte, b'\\' | b'@'));
        if word.is_empty() || !cursor.eat(b':') {
            return word;
        }
    }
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
            let default = if cursor.eat(b'=') { self.argument(cursor)? } else { b"" };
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
            let value = if parameter.takes_rest { cursor.take_rest() } else { self.argument(cursor)? };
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
        let body = self.bind_locals(body, &mut bindings);
        substitute(body, &bindings, self.macros.expansions, self.macros.is_alternate, &mut text);
        self.macros.expansions += 1;
        self.push_expansion(InputKind::Macro, &text, 1, self.source.origin())
    }

    /// Gives a new name to each that the `LOCAL` lines at the start of an alternate macro list, and returns the rest.
    fn bind_locals<'b>(&self, mut body: &'b [u8], bindings: &mut Vec<(&'b [u8], &'b [u8])>) -> &'b [u8]
    where
        'a: 'b,
    {
        while self.macros.is_alternate
            && let mut cursor = Cursor::new(body.trim_ascii_start())
            && cursor.eat_word("local")
        {
            let names = cursor.take_while(|byte| byte != b'\n').split(|&byte| !is_name_byte(byte));
            for name in names.filter(|name| !name.is_empty()) {
                let unique = format!(".LL{}.{}", self.macros.expansions, bindings.len());
                bindings.push((name, self.arena.alloc_slice_copy(unique.as_bytes())));
            }
            body = cursor.rest;
        }
        body
    }

    fn push_expansion(&mut self, kind: InputKind, text: &[u8], times: u64, origin: Origin) -> Result<()> {
        self.source.push_expansion(kind, text, times, origin).inspect_err(|_| self.drop_inner_conditionals())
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
            let value = self.argument(cursor)?;
            values.extend(
                value
                    .chunks(if directive == b".irpc" { 1 } else { usize::MAX })
                    .chain(value.is_empty().then_some(value)),
            );
        }
        values.resize(values.len().max(1), b"");
        for value in values {
            substitute(&body, &[(name, value)], self.macros.expansions, self.macros.is_alternate, &mut text);
        }
        self.push_expansion(InputKind::Repetition, &text, 1, origin)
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
