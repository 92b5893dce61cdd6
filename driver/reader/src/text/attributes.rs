//! The syntax of attributes and calling conventions.

use rcc_ir::Convention;

use super::constant::is_constant_keyword;
use super::types::is_type_keyword;
use super::{Cursor, Parser, Tables};
use crate::build::{ParameterAttributes, SourceType};
use crate::error::{Result, error};
use crate::module::{CallAttributes, FunctionAttributes, convention_named, convention_numbered};

/// The function attributes that can follow a call, where any other word starts the next instruction.
#[rustfmt::skip]
fn is_call_attribute(word: &[u8]) -> bool {
    matches!(word,
        b"nounwind" | b"noreturn" | b"cold" | b"hot" | b"returns_twice" | b"builtin" | b"nobuiltin" | b"noinline"
        | b"alwaysinline" | b"inlinehint" | b"memory" | b"readnone" | b"readonly" | b"writeonly" | b"argmemonly"
        | b"inaccessiblememonly" | b"willreturn" | b"mustprogress" | b"nofree" | b"nosync" | b"norecurse" | b"nomerge"
        | b"nocallback" | b"convergent" | b"noduplicate" | b"speculatable" | b"allocsize" | b"allockind" | b"optsize"
        | b"minsize" | b"optnone" | b"uwtable" | b"strictfp" | b"nocf_check" | b"noredzone" | b"nonlazybind" | b"ssp")
}

/// A numbered set of attributes.
#[derive(Clone, Copy)]
pub struct Group {
    /// That of its `{`.
    pub offset: usize,
    pub at_call: CallAttributes,
}

impl Cursor<'_> {
    /// Takes one attribute, or a reference to a group.
    pub(super) fn attribute_or_group(&mut self, tables: &Tables, attributes: &mut FunctionAttributes) -> Result {
        if self.peek() != b'#' {
            return self.function_attribute(attributes);
        }
        // LLVM takes a group that is never defined for an empty one.
        self.group(tables)?.map_or(Ok(()), |group| tables.cursor(group.offset).attribute_list(attributes))
    }

    pub fn attribute_list(mut self, attributes: &mut FunctionAttributes) -> Result {
        self.expect(b'{')?;
        while !self.eat(b'}') {
            self.function_attribute(attributes)?;
        }
        Ok(())
    }

    fn function_attribute(&mut self, attributes: &mut FunctionAttributes) -> Result {
        let start = self.position;
        if self.peek() == b'"' {
            let name = self.text()?;
            attributes.add_string(&name, if self.eat(b'=') { self.text()? } else { String::new() }, start);
            return Ok(());
        }
        let name = self.word();
        if name.is_empty() {
            return Err(self.expected("an attribute"));
        }
        attributes.add_keyword(name, self.attribute_argument(name)?, start);
        Ok(())
    }

    /// Takes what follows a keyword. Only an alignment has a value.
    #[inline]
    fn attribute_argument(&mut self, name: &[u8]) -> Result<u64> {
        let has_sign = self.eat(b'=');
        if !matches!(name, b"align" | b"alignstack") {
            return if has_sign || self.peek() == b'(' { self.skip_item().map(|()| 0) } else { Ok(0) };
        }
        let is_enclosed = self.eat(b'(');
        let alignment = self.alignment()?.into();
        if is_enclosed { self.expect(b')').map(|()| alignment) } else { Ok(alignment) }
    }

    fn group(&mut self, tables: &Tables) -> Result<Option<Group>> {
        let number = self.numbered(b'#').ok_or_else(|| self.expected("a group such as `#0`"))?;
        Ok(tables.groups.get(&number).copied())
    }
}

impl Parser<'_, '_> {
    /// What follows the arguments of a call.
    pub fn call_attributes(&mut self) -> Result<CallAttributes> {
        let mut all = CallAttributes::default();
        loop {
            if self.peek() == b'#' && self.peek_at(1).is_ascii_digit() {
                all.include(self.cursor.group(self.tables)?.map(|group| group.at_call).unwrap_or_default());
            } else if (self.peek() == b'"' || is_call_attribute(self.peek_word())) && !self.is_at_label() {
                let mut attributes = FunctionAttributes::default();
                self.function_attribute(&mut attributes)?;
                all.include(CallAttributes::of(&attributes.kept));
            } else {
                return Ok(all);
            }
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
            word if word.starts_with(b"aarch64_") || word.ends_with(b"_kernel") => convention_named(self.word()),
            _ => return Ok(Convention::C),
        };
        convention.map_err(|why| error(start, why))
    }

    /// Those of a parameter or result. They end where a type or a value starts.
    #[inline]
    pub fn parameter_attributes(&mut self) -> Result<ParameterAttributes> {
        let mut attributes = ParameterAttributes::default();
        while self.eat_word("noundef") || self.eat_word("nonnull") || self.parameter_attribute(&mut attributes)? {}
        Ok(attributes)
    }

    #[inline]
    fn parameter_attribute(&mut self, attributes: &mut ParameterAttributes) -> Result<bool> {
        match self.peek() {
            b'a'..=b'z' => self.parameter_keyword(attributes),
            b'"' => self.function_attribute(&mut FunctionAttributes::default()).map(|()| true),
            _ => Ok(false),
        }
    }

    fn parameter_keyword(&mut self, attributes: &mut ParameterAttributes) -> Result<bool> {
        let (start, word) = (self.position, self.peek_word());
        if is_type_keyword(word) || is_constant_keyword(word) {
            return Ok(false);
        }
        if word == b"addrspace" {
            return self.address_space().map(|()| true);
        }
        self.advance(word.len());
        let verdict = match word {
            b"byval" => {
                let ty = self.attribute_type()?.ok_or_else(|| error(start, "byval needs a type with a size"))?;
                attributes.pass_copy(&self.types, ty)
            }
            b"elementtype" => self.attribute_type()?.map_or(Ok(()), |ty| attributes.point_to(&self.types, ty)),
            _ => attributes.add_keyword(word, self.attribute_argument(word)?),
        };
        verdict.map(|()| true).map_err(|why| error(start, why))
    }

    /// A type in parentheses; `None` for that of a function.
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
