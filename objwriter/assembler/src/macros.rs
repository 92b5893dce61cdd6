//! Macros, repetition and includes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::cursor::is_name_byte;
use crate::scrub::{After, scrub};
use crate::source::Origin;
use crate::substitution::Substitution;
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
    /// How many macros have been expanded, which is the value of `\@`.
    expansions: u32,
    /// How many names `LOCAL` has made.
    locals: u32,
    /// Whether `.altmacro` is in force.
    pub is_alternate: bool,
}

/// Takes the first word after any labels.
fn keyword<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    loop {
        let word = cursor.take_while(|byte| is_name_byte(byte) || matches!(byte, b'\\' | b'@'));
        if word.is_empty() || !cursor.eat(b':') {
            return word;
        }
    }
}

/// The values of an `.irpc`: each byte, except for blanks outside strings and the quotes at either
/// end.
fn characters(text: &[u8]) -> Vec<&[u8]> {
    let mut is_in_string = text.starts_with(b"\"");
    let text = &text[usize::from(is_in_string)..];
    let is_value = |character: &&[u8]| {
        is_in_string ^= *character == b"\"";
        is_in_string || *character != b" "
    };
    text.strip_suffix(b"\"")
        .unwrap_or(text)
        .chunks(1)
        .filter(is_value)
        .collect()
}

impl Macros<'_> {
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }
}

impl<'a> Assembler<'a> {
    /// Reads the statements up to the `closer` that matches the directive just read.
    fn collect_body(&mut self, openers: &[&str], closer: &str) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        let mut depth = 1;
        while let Some(statement) = self.source.next_statement() {
            let mut cursor = Cursor::new(statement);
            let word = keyword(&mut cursor);
            depth += i32::from(
                openers
                    .iter()
                    .any(|opener| word.eq_ignore_ascii_case(opener.as_bytes())),
            );
            depth -= i32::from(word.eq_ignore_ascii_case(closer.as_bytes()));
            if depth == 0 {
                let through_closer =
                    statement[..statement.len() - cursor.rest.len()].trim_ascii_end();
                body.extend(
                    through_closer[..through_closer.len() - closer.len()]
                        .iter()
                        .chain(b"\n"),
                );
                return Ok(body);
            }
            scrub(statement, After::Start, self.dialect, &mut body);
            body.push(self.source.separator());
        }
        Err(format!("missing `{closer}'"))
    }

    pub(crate) fn define_macro(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let cursor = &mut self.scrub_operands(cursor);
        let body = self.collect_body(&[".macro"], ".endm")?;
        let name = self.lower_case(self.name(cursor)?);
        let mut parameters = Vec::new();
        while cursor.eat(b',') | !cursor.is_at_end() {
            let name = self.name(cursor)?;
            let qualifier = if cursor.eat(b':') { cursor.word() } else { b"" };
            let default = if cursor.eat(b'=') {
                self.argument(cursor)?
            } else {
                b""
            };
            parameters.push(Parameter {
                name,
                default,
                is_required: qualifier == b"req",
                takes_rest: qualifier == b"vararg",
            });
        }
        match self
            .macros
            .by_name
            .insert(name, Rc::new(Macro { parameters, body }))
        {
            Some(_) => Err(format!("macro `{}' was already defined", lossy(name))),
            None => Ok(()),
        }
    }

    pub(crate) fn forget_macro(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let name = self.lower_case(self.name(cursor)?);
        if self.macros.by_name.remove(name).is_none() {
            self.warn(format!(
                "attempt to purge non-existent macro `{}'",
                lossy(name)
            ));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn invoke_macro(
        &mut self,
        name: &[u8],
        cursor: &mut Cursor<'a>,
    ) -> Option<Result<()>> {
        let definition = Rc::clone(self.macros.by_name.get(name)?);
        let operands = &mut self.scrub_operands(cursor);
        Some(self.expand_macro(&definition, operands))
    }

    fn expand_macro(&mut self, definition: &Macro<'a>, cursor: &mut Cursor<'a>) -> Result<()> {
        let bindings = self.bind_arguments(&definition.parameters, cursor)?;
        let Macros {
            expansions,
            locals,
            is_alternate,
            ..
        } = &mut self.macros;
        let mut substitution = Substitution {
            bindings,
            serial: *expansions,
            is_alternate: *is_alternate,
            locals: Some((self.arena, locals)),
        };
        let mut text = Vec::with_capacity(definition.body.len());
        substitution.expand(&definition.body, &mut text);
        *expansions += 1;
        self.push_expansion(&text, 1, self.source.origin())
    }

    /// Gives each parameter its argument, or its default where that is absent or empty.
    fn bind_arguments(
        &mut self,
        parameters: &[Parameter<'a>],
        cursor: &mut Cursor<'a>,
    ) -> Result<Vec<(&'a [u8], &'a [u8])>> {
        let mut bindings: Vec<_> = parameters
            .iter()
            .map(|parameter| (parameter.name, parameter.default))
            .collect();
        let mut position = 0;
        while !cursor.is_at_end() {
            let named = self.named_parameter(parameters, cursor);
            position = named.unwrap_or(position);
            let parameter = parameters
                .get(position)
                .ok_or("too many positional arguments")?;
            let value = if parameter.takes_rest && named.is_none() {
                cursor.take_rest()
            } else {
                self.argument(cursor)?
            };
            bindings[position].1 = if value.is_empty() {
                parameter.default
            } else {
                value
            };
            cursor.eat(b',');
            position += 1;
        }
        let mut required = parameters
            .iter()
            .zip(&bindings)
            .filter(|(parameter, _)| parameter.is_required);
        match required.find(|(_, (_, value))| value.is_empty()) {
            Some((missing, _)) => Err(format!(
                "missing value for required parameter `{}'",
                lossy(missing.name)
            )),
            None => Ok(bindings),
        }
    }

    /// Takes `name=`, if that is next and names a parameter. An alternate macro has no such
    /// arguments.
    fn named_parameter(
        &self,
        parameters: &[Parameter<'a>],
        cursor: &mut Cursor<'a>,
    ) -> Option<usize> {
        let mut ahead = *cursor;
        let name = ahead.word();
        if self.macros.is_alternate || !ahead.eat(b'=') {
            return None;
        }
        parameters
            .iter()
            .position(|parameter| parameter.name == name)
            .inspect(|_| *cursor = ahead)
    }

    fn push_expansion(&mut self, text: &[u8], times: u64, origin: Origin) -> Result<()> {
        self.source
            .push_expansion(text, times, origin)
            .inspect_err(|_| self.drop_inner_conditionals())
    }

    pub(crate) fn exit_macro(&mut self) -> Result<()> {
        if !self.source.exit_expansion() {
            self.warn("ignoring `.exitm' outside a macro".into());
        }
        self.drop_inner_conditionals();
        Ok(())
    }

    /// Carries out `.rept`, `.irp` or `.irpc`.
    pub(crate) fn repetition(&mut self, directive: &[u8], cursor: &mut Cursor<'a>) -> Result<()> {
        let origin = self.source.origin();
        let body = self.collect_body(
            &[".rept", ".rep", ".irp", ".irpc", ".irep", ".irepc"],
            ".endr",
        )?;
        if directive.starts_with(b".rep") {
            let times = self
                .constant(cursor)?
                .try_into()
                .map_err(|_| "the count is negative")?;
            return self.push_expansion(&body, times, origin);
        }
        let cursor = &mut self.scrub_operands(cursor);
        let name = self.name(cursor)?;
        cursor.eat(b',');
        let values = match directive.last() {
            _ if cursor.is_at_end() => vec![&b""[..]],
            Some(b'c') => characters(cursor.rest),
            _ => self.arguments(cursor)?,
        };
        let mut text = Vec::new();
        for value in values {
            let Macros {
                expansions: serial,
                is_alternate,
                ..
            } = self.macros;
            Substitution {
                bindings: vec![(name, value)],
                serial,
                is_alternate,
                locals: None,
            }
            .expand(&body, &mut text);
        }
        self.push_expansion(&text, 1, origin)
    }

    fn arguments(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<&'a [u8]>> {
        let mut values = Vec::new();
        while !cursor.is_at_end() {
            values.push(self.argument(cursor)?);
            cursor.eat(b',');
        }
        Ok(values)
    }

    /// Reads the file that the next string names, from the current folder or an include folder.
    pub(crate) fn read_named_file(
        &mut self,
        cursor: &mut Cursor<'a>,
    ) -> Result<(&'a [u8], &'a [u8])> {
        let name = self.string(cursor)?;
        let path = PathBuf::from(&*lossy(name));
        let folders = [Path::new("")]
            .into_iter()
            .chain(self.options.include_folders.iter().map(PathBuf::as_path));
        let found = folders
            .map(|folder| folder.join(&path))
            .find(|candidate| candidate.is_file());
        let found = found.ok_or_else(|| format!("file not found: {}", path.display()))?;
        let contents = std::fs::read(&found)
            .map_err(|error| format!("cannot read {}: {error}", found.display()))?;
        self.included.push(found);
        Ok((name, self.arena.alloc_slice_copy(&contents)))
    }

    pub(crate) fn include(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let (name, text) = self.read_named_file(cursor)?;
        self.source
            .push_file(name, text)
            .inspect_err(|_| self.drop_inner_conditionals())
    }
}
