//! The syntax of metadata nodes, which are parsed only when something needs them.

use std::borrow::Cow;

use gimli::constants as dw;
use rcc_ir::{
    Field, MetadataId, MetadataKind, MetadataName, MetadataNode, MetadataSource, MetadataValue,
    Position, Type,
};

use super::keywords::keyword_number;
use super::{Cursor, Source};
use crate::error::Result;
use crate::module::TypeTable;

impl MetadataSource for Source<'_> {
    fn read(&self, id: MetadataId, node: &mut MetadataNode) -> Result {
        let mut cursor = self.tables.cursor(self.offset(id));
        cursor.eat_word("distinct");
        cursor.expect(b'!')?;
        node.fields.clear();
        if cursor.eat(b'{') {
            node.kind = MetadataKind::Tuple;
            return self.read_items(cursor, b'}', node);
        }
        let kind = cursor
            .word()
            .strip_prefix(b"DI")
            .and_then(MetadataKind::named);
        node.kind = kind.unwrap_or(MetadataKind::Unknown);
        cursor.expect(b'(')?;
        match node.kind {
            MetadataKind::Unknown => Ok(()),
            MetadataKind::Expression | MetadataKind::ArgList => self.read_items(cursor, b')', node),
            _ => self.read_fields(cursor, node),
        }
    }

    /// Knows only the spelling that LLVM writes.
    fn plain_position(&self, id: MetadataId) -> Option<Position> {
        let mut cursor = self.tables.cursor(self.offset(id));
        cursor.eat_word("distinct");
        let line = cursor.number_after(b"!DILocation(line: ")?;
        let column = cursor.number_after(b", column: ").unwrap_or(0);
        let scope = self
            .tables
            .metadata
            .id(cursor.number_after(b", scope: !")?)?;
        let inlined_at = match cursor.number_after(b", inlinedAt: !") {
            Some(number) => Some(self.tables.metadata.id(number)?),
            None => None,
        };
        // These fields only group the steps of a debugger.
        cursor.number_after(b", atomGroup: ");
        cursor.number_after(b", atomRank: ");
        (cursor.peek() == b')').then_some(Position {
            line,
            column,
            scope,
            inlined_at,
        })
    }

    fn string(&self, id: MetadataId) -> Result<Cow<'_, [u8]>> {
        let mut cursor = self.tables.cursor(self.offset(id));
        cursor.eat(b'!');
        cursor.string()
    }

    fn offset(&self, id: MetadataId) -> usize {
        id.0 as usize
    }

    fn name_of(&self, id: MetadataId) -> MetadataName {
        self.tables.metadata.name_of(id, self.tables.source)
    }

    fn named(&self, name: MetadataName) -> Option<MetadataId> {
        self.tables.metadata.named(name, self.tables.source)
    }
}

/// Returns the field of this kind of node whose default is not zero, and that default.
fn default_field(kind: MetadataKind) -> Option<(Field, u16)> {
    Some(match kind {
        MetadataKind::BasicType => (Field::Tag, dw::DW_TAG_base_type.0),

        MetadataKind::TemplateValueParameter => (Field::Tag, dw::DW_TAG_template_value_parameter.0),
        MetadataKind::MacroFile => (Field::Type, dw::DW_MACINFO_start_file.0.into()),
        MetadataKind::CompileUnit => (Field::SplitDebugInlining, 1),
        MetadataKind::GlobalVariable => (Field::IsDefinition, 1),
        _ => return None,
    })
}

impl<'a> Source<'a> {
    fn read_items(&self, mut cursor: Cursor<'a>, close: u8, node: &mut MetadataNode) -> Result {
        while cursor.has_item(close, node.fields.is_empty())? {
            node.fields
                .push((Field::Item, self.value(&mut cursor, close)?));
        }
        Ok(())
    }

    #[inline]
    fn read_fields(&self, mut cursor: Cursor<'a>, node: &mut MetadataNode) -> Result {
        let mut is_first = true;
        while cursor.has_item(b')', std::mem::take(&mut is_first))? {
            match cursor.field()? {
                Some(field) => node.fields.push((field, self.value(&mut cursor, b')')?)),
                None => cursor.skip_list_item(b')')?,
            }
        }
        if let Some((field, number)) =
            default_field(node.kind).filter(|&(field, _)| node.get(field) == MetadataValue::Null)
        {
            node.fields
                .push((field, MetadataValue::Number(number.into())));
        }
        Ok(())
    }

    /// Parses one value of a list that ends in `close`.
    #[inline(always)]
    fn value(&self, cursor: &mut Cursor<'a>, close: u8) -> Result<MetadataValue> {
        if cursor.peek() == b'!' && cursor.peek_at(1) != b'"' {
            cursor.metadata(&self.tables).map(MetadataValue::Node)
        } else if let Some((number, length)) = cursor
            .small_number(0)
            .filter(|&(_, length)| cursor.peek_at(length) != b' ')
        {
            cursor.advance(length);
            Ok(MetadataValue::Number(number.into()))
        } else {
            self.rare_value(cursor, close)
        }
    }

    fn rare_value(&self, cursor: &mut Cursor<'a>, close: u8) -> Result<MetadataValue> {
        let id = MetadataId(cursor.position as u32);
        let value = match cursor.peek() {
            b'"' if cursor.peek_at(1) == b'"' => MetadataValue::Null,
            b'"' | b'!' => MetadataValue::String(id),
            b'0'..=b'9' | b'-' | b'A'..=b'Z' => cursor
                .numbers()
                .map_or(MetadataValue::Unknown, MetadataValue::Number),
            _ if cursor.eat_word("null") => MetadataValue::Null,
            _ if cursor.eat_word("true") => MetadataValue::Number(1),
            _ if cursor.eat_word("false") => MetadataValue::Number(0),
            _ if cursor.is_at_word("distinct") => MetadataValue::Node(id),
            _ if let Some(value) = cursor.small_word_constant() => value,
            _ => {
                let mut types = TypeTable::default();
                let constant = self.parser(&mut types, cursor.position).typed_constant();
                constant.map_or(MetadataValue::Unknown, |constant| constant.as_metadata())
            }
        };
        cursor.skip_list_item(close).map(|()| value)
    }
}

impl Cursor<'_> {
    /// Takes the name of a field and its colon.
    #[inline(always)]
    fn field(&mut self) -> Result<Option<Field>> {
        let field = Field::named(self.word());
        self.expect(b':').map(|()| field)
    }

    /// Takes exactly `text` and a number, or else nothing.
    #[inline(always)]
    fn number_after(&mut self, text: &[u8]) -> Option<u32> {
        self.rest().strip_prefix(text)?;
        let (number, length) = self.small_number(text.len())?;
        let number = number.try_into().ok()?;
        self.position += text.len() + length;
        Some(number)
    }

    /// Parses numbers and keywords that are joined by `|`.
    fn numbers(&mut self) -> Option<i128> {
        let mut all = 0;
        loop {
            all |= if self.peek().is_ascii_uppercase() {
                let word = self.word();
                // A flag that rcc does not know leaves the others as they are.
                keyword_number(word)
                    .or(word.starts_with(b"DI").then_some(0))?
                    .into()
            } else {
                self.integer(Type::I128)
                    .ok()?
                    .iter()
                    .rfold(0, |bits, &limb| bits << 64 | i128::from(limb))
            };
            if !self.eat(b'|') {
                return Some(all);
            }
        }
    }

    /// Parses a plain `i32` constant, such as a branch weight.
    fn small_word_constant(&mut self) -> Option<MetadataValue> {
        let mut ahead = *self;
        let number = ahead.eat_word("i32").then(|| ahead.small_integer())??;
        *self = ahead;
        Some(MetadataValue::Constant(Type::I32, (number as u32).into()))
    }
}
