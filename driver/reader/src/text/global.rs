//! Parses variables, aliases and ifuncs.

use rcc_ir::{Initializer, Symbol, SymbolKind};

use super::header::Trailer;
use super::index::GlobalEntity;
use super::{Parser, Source};
use crate::build::DataWriter;
use crate::error::Result;
use crate::module::{Presence, SourceType, describe_variable, indirect_kind};
use crate::{Definition, Scratch};

pub fn read_initializer(
    source: &Source,
    definition: &Definition,
    scratch: &mut Scratch,
) -> Result<Initializer> {
    let mut parser = source.parser(&mut scratch.types, definition.offset);
    parser.variable_qualifiers(&mut Symbol::default())?;
    parser.word();
    let ty = parser.ty()?;
    let start = parser.position;
    let mut writer = DataWriter::new(&source.declarations.module, parser.types.size(ty));
    parser.write_constant(&mut writer, ty, 0)?;
    if parser.position < definition.offset + definition.length
        && !matches!(parser.peek(), b',' | b'#' | b'"')
    {
        return Err(parser.expected("`,` or a top-level entity"));
    }
    source.declarations.check_initializer(
        definition.symbol,
        writer.finish(&parser.types, ty),
        start,
    )
}

impl Parser<'_, '_> {
    /// Parses from the variable's name to the end of its qualifiers.
    fn variable_qualifiers(&mut self, symbol: &mut Symbol) -> Result<Presence> {
        self.name(b'@')?;
        self.expect(b'=')?;
        self.qualifiers(symbol)
    }

    fn variable(&mut self, symbol: &mut Symbol, presence: Presence, end: usize) -> Result {
        let start = self.position;
        let ty = self.ty()?;
        describe_variable(symbol, &self.types, ty, presence, start)?;
        if presence == Presence::Declared {
            return Ok(());
        }
        if self.position >= end || self.peek() == b',' {
            return Err(self.expected("an initializer"));
        }
        while self.position < end && !matches!(self.peek(), b',' | b'#' | b'"') {
            self.skip_item()?;
        }
        Ok(())
    }

    /// Parses the target of an alias or ifunc, and records the size of its type.
    fn aliasee(&mut self, symbol: &mut Symbol, is_alias: bool) -> Result<SymbolKind> {
        let ty = self.type_or_void()?;
        if self.peek() == b'(' {
            self.skip_parentheses()?;
        } else {
            symbol.size = self.types.size(ty);
        }
        self.expect(b',')?;
        let start = self.position;
        let value = if super::constant::is_constant_keyword(self.peek_word()) {
            self.keyword_constant(SourceType::POINTER)?
        } else if self.peek() == b'@' {
            self.constant(SourceType::POINTER)?
        } else {
            self.typed_constant()?
        };
        if !value.ty.is_scalar_pointer() {
            return Err(self.types.mismatch(start, SourceType::POINTER, value.ty));
        }
        indirect_kind(&value, is_alias, start)
    }
}

impl<'a> Source<'a> {
    pub(super) fn variable_or_alias(
        &mut self,
        entity: &GlobalEntity<'a>,
        symbol: &mut Symbol,
    ) -> Result<Trailer<'a>> {
        let mut parser = self.module_parser(entity.start);
        let presence = parser.variable_qualifiers(symbol)?;
        let first = parser.cursor;
        match parser.word() {
            word @ (b"global" | b"constant") => {
                symbol.is_constant = word == b"constant";
                parser.variable(symbol, presence, entity.end)?;
                return parser.trailer(symbol, entity.end);
            }
            word @ (b"alias" | b"ifunc") => {
                symbol.kind = parser.aliasee(symbol, word == b"alias")?
            }
            _ => return Err(first.expected("`global`, `constant`, `alias` or `ifunc`")),
        }
        symbol.is_defined = true;
        parser.trailer(symbol, entity.end)
    }

    pub(super) fn special_variable(&mut self, entity: &GlobalEntity<'a>) -> Result {
        self.declarations
            .special_variable(entity.name.text(), entity.start, |declarations| {
                let mut parser =
                    Parser::new(&self.tables, declarations.module_types(), entity.start);
                parser.variable_qualifiers(&mut Symbol::default())?;
                parser.word();
                parser.typed_constant()
            })
    }
}
