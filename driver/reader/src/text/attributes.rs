//! The syntax of attributes and calling conventions.

use rcc_ir::{Convention, Flags};

use super::constant::is_constant_keyword;
use super::types::is_type_keyword;
use super::{Cursor, Parser, Tables};
use crate::error::{Result, error};
use crate::module::verdicts::{Verdict, function_keyword};
use crate::module::{
    CallAttributes, FunctionAttributes, MEMORY_WRITES, ParameterAttributes, SourceType,
    convention_named, convention_numbered,
};

/// A numbered set of attributes.
#[derive(Clone, Copy)]
pub struct Group {
    /// The offset of the group's `{`.
    pub offset: usize,
    pub at_call: CallAttributes,
}

impl Cursor<'_> {
    /// Takes one attribute, or a reference to a group.
    pub(super) fn attribute_or_group(
        &mut self,
        tables: &Tables,
        attributes: &mut FunctionAttributes,
    ) -> Result {
        if self.peek() != b'#' {
            return self.function_attribute(tables, attributes);
        }
        // As in LLVM, a group that is never defined counts as empty.
        self.group(tables)?.map_or(Ok(()), |group| {
            tables
                .cursor(group.offset)
                .attribute_list(tables, attributes)
        })
    }

    pub(super) fn attribute_list(
        mut self,
        tables: &Tables,
        attributes: &mut FunctionAttributes,
    ) -> Result {
        self.expect(b'{')?;
        while !self.eat(b'}') {
            self.function_attribute(tables, attributes)?;
        }
        Ok(())
    }

    /// Takes a name in quotes, and its value if it has one.
    fn string_attribute(&mut self) -> Result<(String, String)> {
        Ok((
            self.text()?,
            if self.eat(b'=') {
                self.text()?
            } else {
                String::new()
            },
        ))
    }

    fn function_attribute(
        &mut self,
        tables: &Tables,
        attributes: &mut FunctionAttributes,
    ) -> Result {
        let start = self.position;
        if self.peek() == b'"' {
            let (name, value) = self.string_attribute()?;
            return attributes.add_string(&name, &value, start, tables.unknown);
        }
        let name = self.word();
        if name.is_empty() {
            return Err(self.expected("an attribute"));
        }
        let mut argument = self.attribute_argument(name)?;
        if name == b"memory"
            && memchr::memmem::find(&self.source[start..self.position], b"write").is_some()
        {
            argument = MEMORY_WRITES;
        }
        attributes.add_keyword(name, argument, start, tables.unknown)
    }

    /// Takes the argument of a keyword, if it has one. Returns the value of an alignment or a size,
    /// both ends of a range as bitcode has them, and 0 for anything else.
    #[inline]
    fn attribute_argument(&mut self, name: &[u8]) -> Result<u64> {
        let has_sign = self.eat(b'=');
        if name == b"dereferenceable" && self.eat(b'(') {
            let bytes = self.unsigned()?;
            return self.expect(b')').map(|()| bytes);
        }
        if name == b"vscale_range" && self.eat(b'(') {
            let least = self.unsigned()?;
            let most = if self.eat(b',') {
                self.unsigned()?
            } else {
                least
            };
            return self.expect(b')').map(|()| least << 32 | most);
        }
        if !matches!(name, b"align" | b"alignstack") {
            return if has_sign || self.peek() == b'(' {
                self.skip_item().map(|()| 0)
            } else {
                Ok(0)
            };
        }
        let is_enclosed = self.eat(b'(');
        let alignment = self.alignment()?.into();
        if is_enclosed {
            self.expect(b')').map(|()| alignment)
        } else {
            Ok(alignment)
        }
    }

    fn group(&mut self, tables: &Tables) -> Result<Option<Group>> {
        let number = self
            .numbered(b'#')
            .ok_or_else(|| self.expected("a group such as `#0`"))?;
        Ok(tables.groups.get(&number).copied())
    }
}

impl Parser<'_, '_> {
    /// Parses the attributes that follow the arguments of a call.
    pub fn call_attributes(&mut self) -> Result<CallAttributes> {
        let mut all = CallAttributes::default();
        loop {
            if self.peek() == b'#' && self.peek_at(1).is_ascii_digit() {
                all.include(
                    &self
                        .cursor
                        .group(self.tables)?
                        .map(|group| group.at_call)
                        .unwrap_or_default(),
                );
            } else if self.is_at_function_attribute() && !self.is_at_label() {
                let mut attributes = FunctionAttributes::default();
                self.cursor
                    .function_attribute(self.tables, &mut attributes)?;
                all.include(&attributes.at_call);
            } else {
                return Ok(all);
            }
        }
    }

    /// Whether a known function attribute follows. After a call, any other word starts the next
    /// instruction.
    #[inline]
    fn is_at_function_attribute(&self) -> bool {
        match self.peek() {
            b'a'..=b'z' => !matches!(function_keyword(self.peek_word()), Verdict::Unknown),
            first => first == b'"',
        }
    }

    pub fn convention(&mut self) -> Result<Convention> {
        let start = self.position;
        let convention = match self.peek_word() {
            [b'c', b'c'] | [b'c', b'c', b'0'..=b'9', ..] => {
                self.advance(2);
                convention_numbered(self.unsigned()?)
            }
            [.., b'c', b'c'] | [.., b'_', b'p', b'c', b's'] => convention_named(self.word()),
            word if word.starts_with(b"aarch64_") || word.ends_with(b"_kernel") => {
                convention_named(self.word())
            }
            _ => return Ok(Convention::C),
        };
        convention.map_err(|why| error(start, why))
    }

    /// Parses the attributes of a parameter or result. They end where a type or a value starts.
    #[inline]
    pub fn parameter_attributes(&mut self) -> Result<ParameterAttributes> {
        let mut attributes = ParameterAttributes::default();
        loop {
            if self.eat_word("noundef") {
                attributes.promises |= Flags::DEFINED;
            } else if self.eat_word("nonnull") {
                attributes.promises |= Flags::NON_ZERO;
            } else if !self.parameter_attribute(&mut attributes)? {
                return Ok(attributes);
            }
        }
    }

    #[inline]
    fn parameter_attribute(&mut self, attributes: &mut ParameterAttributes) -> Result<bool> {
        match self.peek() {
            b'a'..=b'z' => self.parameter_keyword(attributes),
            b'"' => {
                let start = self.position;
                let (name, _) = self.string_attribute()?;
                ParameterAttributes::check_string(&name, self.tables.unknown)
                    .map_err(|why| error(start, why))?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn parameter_keyword(&mut self, attributes: &mut ParameterAttributes) -> Result<bool> {
        let start = self.position;
        let word = self.peek_word();
        if is_type_keyword(word) || is_constant_keyword(word) {
            return Ok(false);
        }
        if word == b"addrspace" {
            return self.flat_address_space().map(|()| true);
        }
        self.advance(word.len());
        let verdict = match word {
            b"byval" => {
                let ty = self
                    .attribute_type()?
                    .ok_or_else(|| error(start, "byval needs a type with a size"))?;
                attributes.pass_copy(&self.types, ty)
            }
            b"elementtype" => self
                .attribute_type()?
                .map_or(Ok(()), |ty| attributes.point_to(&self.types, ty)),
            _ => attributes.add_keyword(word, self.attribute_argument(word)?, self.tables.unknown),
        };
        verdict.map(|()| true).map_err(|why| error(start, why))
    }

    /// Parses a type in parentheses. Returns `None` for a function type.
    fn attribute_type(&mut self) -> Result<Option<SourceType>> {
        self.expect(b'(')?;
        let ty = self.type_or_void()?;
        let is_function = self.peek() == b'(';
        if is_function {
            self.skip_parentheses()?;
        } else if ty == SourceType::VOID {
            return Err(self.expected("the parameters of a function"));
        }
        self.expect(b')').map(|()| (!is_function).then_some(ty))
    }
}
